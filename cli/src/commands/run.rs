//! `trommel run`

use std::path::PathBuf;

use clap::Args;
use trommel_engine::Outcome;
use trommel_message::{Message, Mqmd};

use crate::configuration::{self, State};
use crate::console::{Console, Flow};
use crate::dumps::Dumps;
use crate::messages::{FileMessage, MessageFiles};
use crate::options::{self, Options};
use crate::outcomes;

/// Put messages through everything that a configuration defines, as a dry run
///
/// Prints a JSON line for each message. Its `reason` is the verdict: 0 to commit, or else the MQ
/// reason code of the first fatal error.
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel run --config trommel.toml queue.dmpmqmsg
  trommel run --config trommel.toml --out queues/ messages.jsonl")]
pub struct Run {
    /// The configuration, in TOML or JSON
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Write each destination's messages to a dmpmqmsg file in this folder
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    #[command(flatten)]
    state: State,
    /// Threads for matching: 1 to 32
    #[arg(long, value_name = "N", default_value = "1", value_parser = options::threads())]
    threads: usize,
    /// Message files, folders of them, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    messages: MessageFiles,
}

impl Run {
    pub fn run(self, console: &Console) -> Flow {
        let mut config = configuration::load(&self.config, &self.options, console)?;
        if let Ok(config) = &mut config {
            config.set_evaluation_threads(self.threads);
        }
        let dry_run = self.state.dry_run(config, console)?;
        let mut dumps = self
            .out
            .as_deref()
            .map(Dumps::create)
            .transpose()
            .map_err(|cause| console.refuse(cause))?;
        let input = (&self.messages, &self.files[..]);
        outcomes::for_each(&dry_run.engine, self.threads, input, console, |entry, outcome| {
            let printed = outcomes::print(entry, outcome, console);
            // The files are finished even if nobody reads the outcomes.
            match (&mut dumps, &entry.message, outcome) {
                (None, ..) => printed,
                (Some(dumps), Ok(message), Some(outcome)) => {
                    write_deliveries(entry, message, outcome, dumps, console)
                }
                _ => Ok(()),
            }
        })?;
        dumps.map_or(Ok(()), |mut dumps| dumps.flush()).map_err(|cause| console.refuse(cause))
    }
}

/// A message for one queue.
struct Delivery<'a> {
    queue: &'a str,
    /// Empty for the local one.
    manager: &'a str,
    md: Mqmd,
}

/// Everything that the host would put.
fn deliveries<'a>(
    message: &'a Message<'_>,
    outcome: &'a Outcome,
) -> impl Iterator<Item = Delivery<'a>> {
    let local = |queue, md| Delivery { queue, manager: "", md };
    let subscribers = outcome.subscribers().map(|subscriber| Delivery {
        queue: Some(subscriber.destination())
            .filter(|queue| !queue.is_empty())
            .unwrap_or(subscriber.name()),
        manager: subscriber.queue_manager(),
        md: subscriber.md(message.md()),
    });
    let placed = outcome.priority().map(|placement| {
        let mut md = message.md().clone();
        md.set_priority(placement.priority().unwrap_or(md.priority()));
        local(placement.destination().unwrap_or(placement.queue().as_str()), md)
    });
    let routed = outcome.queues().iter().map(move |queue| local(queue, message.md().clone()));
    let copies = outcome.replicas().map(move |copy| local(copy.queue(), copy.md().clone()));
    subscribers.chain(placed).chain(routed).chain(copies)
}

fn write_deliveries(
    entry: &FileMessage,
    message: &Message<'_>,
    outcome: &Outcome,
    dumps: &mut Dumps,
    console: &Console,
) -> Flow {
    for Delivery { queue, manager, mut md } in deliveries(message, outcome) {
        match message.to_mq(&mut md) {
            Ok(buffer) => {
                dumps.add(queue, manager, &md, &buffer).map_err(|cause| console.refuse(cause))?
            }
            Err(error) => {
                entry.report(
                    error.reason(),
                    format_args!("it is written to no file: {error}"),
                    console,
                );
                break;
            }
        }
    }
    Ok(())
}
