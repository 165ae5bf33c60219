//! `trommel eval`

use std::path::PathBuf;

use clap::Args;
use trommel_selector::Scratch;

use crate::console::{Console, Flow};
use crate::messages::MessageFiles;
use crate::options::{Options, SettingsFile};
use crate::selector::{SelectorArgument, result_name};

/// Evaluate one selector on messages
///
/// Prints a line for each message: true, false, unknown, content-error or eval-error.
#[derive(Args)]
#[command(
    override_usage = "trommel eval [OPTIONS] <SELECTOR> <FILE>...\n       \
                      trommel eval [OPTIONS] --selector-file <FILE> <FILE>...",
    after_help = "\
Examples:
  trommel eval \"region = 'EU' AND amount > 1000\" queue.dmpmqmsg
  trommel eval --any-namespace 'Body.Document.CstmrCdtTrfInitn.GrpHdr.NbOfTxs > 2' payments/
  trommel eval --config bank.toml --model customer 'Body.CUSTOMER_REC.BALANCE > 1000' record.bin
  trommel eval --selector-file filter.esql - < messages.jsonl"
)]
pub struct Eval {
    #[command(flatten)]
    selector: SelectorArgument,
    /// Message files, folders of them, or - for standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    config: SettingsFile,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    messages: MessageFiles,
}

impl Eval {
    pub fn run(self, console: &Console) -> Flow {
        let (selector, settings) =
            self.selector.prepare(self.config.path(), &self.options, &self.messages, console)?;
        let mut scratch = Scratch::new();
        self.messages.for_each(&self.selector.files(&self.files, false), console, |entry| {
            let Some(message) = entry.readable(console) else {
                return console.print("content-error");
            };
            let result = selector.evaluate_with(message, &settings, &mut scratch);
            if let Err(error) = &result {
                entry.report(error.reason(), error.text(), console);
            }
            console.print(result_name(&result))
        })
    }
}
