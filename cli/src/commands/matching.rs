//! `trommel match`

use std::path::PathBuf;

use clap::Args;
use trommel_definitions::internal::{Findings, Place};
use trommel_engine::Engine;
use trommel_message::internal::Quoted;
use trommel_selector::Settings;

use crate::configuration::{refuse, warning_texts};
use crate::console::{Console, Flow};
use crate::messages::MessageFiles;
use crate::options::{Options, SettingsFile};
use crate::outcomes;
use crate::selector::warnings;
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
        let config = config?;
        let settings = config.options().map_err(|error| refuse(&error, console))?.settings;
        let engine = self.subscriptions.engine(config, console)?;
        warn_of_selectors(&engine, self.config.path().map(|_| &settings), console);
        let (threads, input) = (self.subscriptions.threads, (&self.messages, &self.files[..]));
        outcomes::for_each(&engine, threads, input, console, |entry, step| {
            console.print_json(&entry.with_id(outcomes::line(entry, step, false)))
        })
    }
}

fn warn_of_selectors(engine: &Engine, settings: Option<&Settings>, console: &Console) {
    let all = engine.topics().subscriptions();
    let with_selectors = all.iter().filter_map(|it| Some((it.name(), it.selector()?)));
    let found = with_selectors.flat_map(|(name, selector)| {
        let owner = format!("subscription {}", Quoted(name));
        Findings::about(warnings(selector, settings, None), selector, &owner, &Place::default())
    });
    warning_texts(found.collect()).for_each(|text| console.diagnose(text));
}
