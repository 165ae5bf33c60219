//! `trommel diff`

use std::path::{Path, PathBuf};

use clap::Args;
use trommel_engine::internal::{Comparison, SelectorSettings};

use crate::configuration::{self, DryRun, State};
use crate::console::{Console, Flow, Status};
use crate::messages::MessageFiles;
use crate::options::{Options, Threads};
use crate::outcomes::{Host, for_each_group};

/// Show which queues gain and lose messages from one configuration to another, and why
///
/// The exit status is 0 if every message has the same puts and the same reason under both, 1 if
/// any differs, and 2 after an error or if no message reaches any changed definition. A message that
/// both refuse alike is no difference.
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel diff live.toml next.toml yesterday.jsonl.gz
  trommel diff --queue RECORDED=PAYMENTS.IN --now put-time live.toml next.toml queue.dmpmqmsg
  trommel diff --json live.toml next.toml queue.dmpmqmsg")]
pub struct Diff {
    /// The configuration as it is
    old: PathBuf,
    /// The configuration as it will be
    new: PathBuf,
    /// Message files, folders of them, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Print a JSON line for each message that differs instead
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    messages: MessageFiles,
}

impl Diff {
    pub fn run(self, console: &Console) -> Flow {
        console.count_failures_as_trouble();
        let (old, old_settings) = self.load(&self.old, true, console)?;
        let (new, new_settings) = self.load(&self.new, false, console)?;
        let engines = [&old.engine, &new.engine];
        let [mut before, mut after] = engines.map(Host::new);
        let mut comparison = Comparison::new(engines, old_settings != new_settings);
        let mut count = 0u64;
        for_each_group(self.threads.count, (&self.messages, &self.files), console, |group| {
            let steps = before.take(group).into_iter().zip(after.take(group));
            group.iter().zip(steps).try_for_each(|(entry, (before, after))| {
                if entry.action.is_none() && entry.readable(console).is_none() {
                    return Ok(());
                }
                count += 1;
                let Some(difference) = comparison.add(entry.id(), [before, after]) else {
                    return Ok(());
                };
                console.set_status(Status::Failed);
                if self.json { console.print_json(&entry.with_id(difference)) } else { Ok(()) }
            })
        })?;
        // An export that came out empty must not pass a gate.
        if count == 0 {
            return Err(console.refuse("there is no message to compare"));
        }
        if !self.json && !comparison.proves_nothing() {
            return console.print(comparison.to_string().trim_end());
        }
        comparison.notes().iter().for_each(|note| console.diagnose(note));
        match comparison.proves_nothing() {
            true => Err(console.refuse(
                "no message reaches any changed definition, so this traffic proves nothing; if it was \
                 recorded on another queue, give --queue OLD=NEW",
            )),
            false => Ok(()),
        }
    }

    fn load(
        &self,
        path: &Path,
        is_old: bool,
        console: &Console,
    ) -> Flow<(DryRun, Option<SelectorSettings>)> {
        let mut config = configuration::load(path, &self.options, console)?;
        // The change may be the very one that mends a fault.
        if is_old && let Ok(config) = &mut config {
            config.allow_all();
        }
        let settings = config.as_ref().ok().map(|config| config.outline().selector_settings);
        Ok((State::default().dry_run_on(config, &self.threads, &self.messages, console)?, settings))
    }
}
