//! `trommel paths`

use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;
use trommel_message::internal::Escaped;

use crate::console::{Console, Flow};
use crate::messages::MessageFiles;
use crate::options::Options;

/// List every path of a message with its value, ready to paste into a filter
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel paths payment.xml
  trommel paths queue.dmpmqmsg | grep Amount")]
pub struct Paths {
    /// Message files, folders of them, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    messages: MessageFiles,
}

impl Paths {
    pub fn run(self, console: &Console) -> Flow {
        let settings = self.options.setup(None, console)?.settings;
        self.messages.for_each_headed(&self.files, console, |entry, message| {
            let mut printed = Ok(());
            let listed = trommel_selector::paths(message, &settings, |path, value| {
                printed = match value {
                    "NULL" => console.print(format_args!("{} IS NULL", Escaped(path))),
                    _ => console.print(format_args!("{} = {}", Escaped(path), Escaped(value))),
                };
                if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            if let Err(error) = listed {
                entry.report(error.reason(), error.text(), console);
            }
            printed
        })
    }
}
