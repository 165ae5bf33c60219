//! `trommel run`

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use trommel_engine::Put;

use crate::configuration::{self, State};
use crate::console::{Console, Flow};
use crate::dumps::Dumps;
use crate::messages::{FileMessage, MessageFiles};
use crate::options::{Options, Threads};
use crate::outcomes;
use trommel_engine::internal::Fates;
use trommel_message::internal::counted;

const MOST_DISCARDERS_SHOWN: usize = 20;

/// Put messages through everything that a configuration defines, as a dry run
///
/// Prints a JSON line for each message. Its `reason` is the verdict: 0 to commit, or else the MQ
/// reason code of the first fatal error. Its `fate` is delivered, discarded or refused. Its `puts`
/// are all that a handler would put.
///
/// Between envelopes, a line may be an action: {"subscribe":{"id":"s1","topic":"a/#"}},
/// {"unsubscribe":"s1"}, {"request":"s1"} or {"clear_retained":"a/#"}.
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
    #[command(flatten)]
    threads: Threads,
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
        let config = configuration::load(&self.config, &self.options, console)?;
        let dry_run = self.state.dry_run_on(config, &self.threads, &self.messages, console)?;
        let mut dumps = self
            .out
            .as_deref()
            .map(Dumps::create)
            .transpose()
            .map_err(|cause| console.refuse(cause))?;
        let (mut fates, mut put_count) = (Fates::default(), 0);
        let input = (&self.messages, &self.files[..]);
        outcomes::for_each(&dry_run.engine, self.threads.count, input, console, |entry, step| {
            let puts = step.puts();
            fates.add(step);
            put_count += puts.len();
            let line = WithPuts { outcome: outcomes::line(entry, step, true), puts: &puts };
            let printed = console.print_json(&entry.with_id(line));
            // The files are finished even if nobody reads the outcomes.
            let write = |dumps| write_puts(entry, puts.into_iter(), dumps, console);
            dumps.as_mut().map_or(printed, write)
        })?;
        dumps.map_or(Ok(()), |mut dumps| dumps.flush()).map_err(|cause| console.refuse(cause))?;
        let (messages, puts) = (counted(fates.messages(), "message"), counted(put_count, "put"));
        console.diagnose(format_args!("{messages}, {puts}; {fates}"));
        for discards in fates.discards().iter().take(MOST_DISCARDERS_SHOWN) {
            console.diagnose(format_args!("  {discards}"));
        }
        Ok(())
    }
}

fn write_puts<'p>(
    entry: &FileMessage,
    puts: impl Iterator<Item = Put<'p>>,
    dumps: &mut Dumps,
    console: &Console,
) -> Flow {
    for put in puts {
        match put.to_mq() {
            Ok((md, bytes)) => dumps
                .add(put.queue(), put.queue_manager(), &md, &bytes)
                .map_err(|cause| console.refuse(cause))?,
            Err(error) => {
                let text = format_args!("it is written to no file: {error}");
                entry.report(error.reason(), text, console);
                break;
            }
        }
    }
    Ok(())
}

#[derive(Serialize)]
struct WithPuts<'a, O> {
    #[serde(flatten)]
    outcome: O,
    puts: &'a [Put<'a>],
}
