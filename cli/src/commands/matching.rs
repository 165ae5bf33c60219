//! `trommel match`

use std::path::PathBuf;

use clap::Args;

use crate::console::{Console, Flow};
use crate::messages::MessageFiles;
use crate::options::{Options, SettingsFile};
use crate::outcomes;
use crate::subscriptions::Subscriptions;

/// Find the subscribers of messages
///
/// A subscription is a JSON line such as {"id":"s1","topic":"orders/#","selector":"qty > 3"}.
/// Prints a JSON line for each message, with its `reason`, `subscribers` and `errors`.
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel match --subscriptions subscriptions.jsonl queue.dmpmqmsg
  trommel match --subscriptions subscriptions.jsonl --topic payments/sepa/de payment.xml")]
pub struct Match {
    #[command(flatten)]
    subscriptions: Subscriptions,
    /// Message files, folders of them, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    config: SettingsFile,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    messages: MessageFiles,
}

impl Match {
    pub fn run(self, console: &Console) -> Flow {
        let config = self.options.settings(self.config.path(), console);
        self.messages.check_model(&config, console)?;
        let engine = self.subscriptions.engine(config?, console)?;
        let (threads, input) = (self.subscriptions.threads, (&self.messages, &self.files[..]));
        outcomes::for_each(&engine, threads, input, console, |entry, outcome| {
            console.print_json(&entry.with_id(outcomes::line(entry, outcome)))
        })
    }
}
