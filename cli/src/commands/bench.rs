//! `trommel bench`

use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use rustix::time::{ClockId, clock_gettime};
use serde::Serialize;
use trommel_engine::{Batch, Engine, Scratch};
use trommel_message::Message;

use crate::configuration::{self, State};
use crate::console::{Console, Flow};
use crate::messages::MessageFiles;
use crate::options::{Options, Threads};
use crate::outcomes::{self, BATCH_LENGTH};
use crate::subscriptions::Subscriptions;

/// Time the matching of messages against subscriptions, or a whole configuration
///
/// Files are decoded beforehand; headers and bodies are parsed anew on every pass. Prints one JSON
/// line: `messages_per_second`, `load_seconds`, `peak_rss_mb`, and the `matches` of one pass. For
/// a configuration, those are its puts. One thread is timed by its CPU time, and more by the clock.
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel bench --subscriptions subscriptions.jsonl --messages messages.jsonl
  trommel bench --subscriptions subscriptions.jsonl --messages queue.dmpmqmsg --threads 4
  trommel bench --config trommel.toml --messages messages.jsonl")]
#[command(mut_arg("subscriptions", |arg| arg.required(false).required_unless_present("config")))]
pub struct Bench {
    #[command(flatten)]
    subscriptions: Subscriptions,
    /// Time this configuration instead, as a dry run
    #[arg(long, value_name = "FILE", conflicts_with_all = ["subscriptions", "on_content_error", "on_eval_error"])]
    config: Option<PathBuf>,
    #[command(flatten)]
    state: State,
    /// Messages: a file, a folder of them, or -; may be repeated
    #[arg(long = "messages", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Make whole passes over the messages for at least this long
    #[arg(long, value_name = "T", default_value = "2", value_parser = seconds)]
    seconds: Duration,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    messages: MessageFiles,
}

#[derive(Serialize)]
struct Figures {
    messages_per_second: f64,
    load_seconds: f64,
    peak_rss_mb: Option<f64>,
    matches: usize,
}

impl Bench {
    pub fn run(self, console: &Console) -> Flow {
        let start = Instant::now();
        let (dry_run, loaded);
        let engine = match &self.config {
            Some(path) => {
                let config = configuration::load(path, &self.options, console)?;
                let threads = Threads { count: self.subscriptions.threads };
                dry_run = self.state.dry_run_on(config, &threads, &self.messages, console)?;
                &dry_run.engine
            }
            None => {
                let config = self.options.settings(None, console);
                self.messages.check_model(&config, console)?;
                loaded = self.subscriptions.engine(config?, console)?;
                &loaded
            }
        };
        let load_seconds = start.elapsed().as_secs_f64();

        let mut entries = Vec::new();
        self.messages.for_each(&self.files, console, |entry| {
            entries.extend(entry.readable(console).is_some().then_some(entry));
            Ok(())
        })?;
        if entries.is_empty() {
            return Err(console.refuse("there is no message to time"));
        }
        // This pass also warms the caches.
        let (mut scratch, mut matches, start) = (Scratch::new(), 0, Instant::now());
        for entry in &entries {
            if let Ok(message) = &entry.message {
                let outcome = engine.process(message, &mut scratch);
                matches += match self.config {
                    Some(_) => outcome.put_count(),
                    None => outcome.subscribers().len(),
                };
                outcomes::report(entry, outcome, console);
            }
        }
        // So that reading the clock costs nothing beside a short pass.
        let passes_a_round = (1_000_000 / start.elapsed().as_nanos().max(1)).max(1) as usize;
        let messages: Vec<_> = entries.into_iter().flat_map(|entry| entry.message).collect();
        let rate = console
            .while_busy("timing", || self.rate(engine, &messages, passes_a_round, &mut scratch));

        let rounded = |value: f64, scale: f64| (value * scale).round() / scale;
        console.print_json(&Figures {
            messages_per_second: rounded(rate, 100.0),
            load_seconds: rounded(load_seconds, 1e6),
            peak_rss_mb: peak_rss_kib().map(|size| rounded(size / 1024.0, 10.0)),
            matches,
        })
    }

    fn rate(
        &self,
        engine: &Engine,
        messages: &[Message<'_>],
        passes_a_round: usize,
        scratch: &mut Scratch,
    ) -> f64 {
        let (mut batch, mut passes, start) = (Batch::new(), 0, Instant::now());
        let on_processor = thread_time();
        loop {
            for _ in 0..passes_a_round {
                if self.subscriptions.threads == 1 {
                    messages
                        .iter()
                        .for_each(|message| _ = black_box(engine.process(message, scratch)));
                } else {
                    messages
                        .chunks(BATCH_LENGTH)
                        .for_each(|some| _ = black_box(engine.process_batch(some, &mut batch)));
                }
            }
            passes += passes_a_round;
            let elapsed = start.elapsed();
            if elapsed > self.seconds {
                // Time that other programs have taken from the thread is not the engine's.
                let spent = if self.subscriptions.threads == 1 {
                    thread_time() - on_processor
                } else {
                    elapsed
                };
                return (passes * messages.len()) as f64 / spent.as_secs_f64();
            }
        }
    }
}

fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("write a number of seconds, such as 0.5")
}

/// Only Linux tells it this way.
fn peak_rss_kib() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}
