//! `trommel explain`

use std::path::{Path, PathBuf};

use clap::Args;
use trommel_message::{Message, Reason};

use crate::configuration::{self, State};
use crate::console::{Console, Flow, Status};
use crate::messages::MessageFiles;
use crate::options::Options;
use crate::selector::SelectorArgument;

/// Show why a selector does or does not match, or why a message goes where it does
///
/// For a selector, prints each clause with its result and the values that it met. For a
/// configuration, prints why each subscription, filter and rule did or did not apply.
#[derive(Args)]
#[command(
    override_usage = "trommel explain [OPTIONS] <SELECTOR> <FILE>...\n       \
                      trommel explain [OPTIONS] --selector-file <FILE> <FILE>...\n       \
                      trommel explain [OPTIONS] --config <FILE> <FILE>...",
    after_help = "\
Examples:
  trommel explain \"Body.Payment.Amount > 10000 AND region = 'EU'\" payment.xml
  trommel explain --config trommel.toml --id 'queue.dmpmqmsg#7' queue.dmpmqmsg"
)]
pub struct Explain {
    #[command(flatten)]
    selector: SelectorArgument,
    /// Explain this configuration or, beside a selector, take its models and message settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    state: State,
    /// Print a selector's explanation as a JSON line for each message
    #[arg(long)]
    json: bool,
    /// Message files, folders of them, or - for standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    messages: MessageFiles,
}

impl Explain {
    pub fn run(self, console: &Console) -> Flow {
        let config = self.config.as_deref().filter(|_| !self.selector.is_meant());
        let files = self.selector.files(&self.files, config.is_some());
        match config {
            Some(_) if self.json => Err(console.refuse("--json needs a selector")),
            Some(config) => self.explain_configuration(config, &files, console),
            None => self.explain_selector(&files, console),
        }
    }

    fn explain_selector(&self, files: &[PathBuf], console: &Console) -> Flow {
        let (selector, settings) = self.selector.prepare(
            self.config.as_deref(),
            &self.options,
            &self.messages,
            console,
        )?;
        let explain = |message: &Message<'_>| {
            let explanation = selector.explain(message, &settings);
            if explanation.result().is_err() {
                console.set_status(Status::Failed);
            }
            explanation
        };
        if !self.json {
            return self
                .messages
                .for_each_headed(files, console, |_, message| console.print(explain(message)));
        }
        self.messages.for_each(files, console, |entry| match entry.readable(console) {
            Some(message) => console.print_json(&entry.with_id(explain(message))),
            None => Ok(()),
        })
    }

    fn explain_configuration(&self, config: &Path, files: &[PathBuf], console: &Console) -> Flow {
        let config = configuration::load(config, &self.options, console)?;
        self.messages.check_model(&config, console)?;
        let dry_run = self.state.dry_run(config, console)?;
        self.messages.for_each_headed(files, console, |_, message| {
            let explanation = dry_run.engine.explain(message);
            if explanation.outcome().reason() != Reason::NONE {
                console.set_status(Status::Failed);
            }
            console.print(explanation)
        })
    }
}
