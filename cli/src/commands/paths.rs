//! `trommel paths`

use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;
use trommel_message::internal::Escaped;
use trommel_message::internal::model::BodyModel;
use trommel_selector::internal::model_paths;

use crate::console::{Console, Flow};
use crate::messages::MessageFiles;
use crate::options::{Options, SettingsFile};

/// List every path of a message with its value, ready to paste into a filter
///
/// With --model and no file, lists the model's fields and their types.
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel paths payment.xml
  trommel paths queue.dmpmqmsg | grep Amount
  trommel paths --config bank.toml --model customer")]
pub struct Paths {
    /// Message files, folders of them, or - for standard input
    #[arg(value_name = "FILE", required_unless_present = "model")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    config: SettingsFile,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    messages: MessageFiles,
}

impl Paths {
    pub fn run(self, console: &Console) -> Flow {
        let settings = self.options.setup(self.config.path(), None, console)?.settings;
        if let Some(model) =
            self.messages.model(&settings, console)?.filter(|_| self.files.is_empty())
        {
            return list_fields(model, console);
        }
        self.messages.for_each_headed(
            (&self.files, true),
            console,
            |_, _| false,
            |entry, message| {
                let mut printed = Ok(());
                let listed = trommel_selector::paths(message, &settings, |path, value| {
                    printed = match value {
                        "NULL" => console.print(format_args!("{} IS NULL", Escaped(path))),
                        _ if value.starts_with("/*") => {
                            console.print(format_args!("{} {value}", Escaped(path)))
                        }
                        _ => console.print(format_args!("{} = {}", Escaped(path), Escaped(value))),
                    };
                    if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                });
                if let Err(error) = listed {
                    entry.report(error.reason(), error.text(), console);
                }
                printed
            },
        )
    }
}

fn list_fields(model: &BodyModel, console: &Console) -> Flow {
    const WIDEST: usize = 60;
    let paths = model_paths(model);
    if paths.is_empty() {
        console.diagnose("warning: only the host's parser knows this model's fields");
    }
    let lengths = paths.iter().map(|(path, _)| path.chars().count());
    let width = lengths.filter(|&length| length <= WIDEST).max().unwrap_or(0);
    paths.iter().try_for_each(|(path, field)| {
        let type_name = if field.type_name.is_empty() { "group" } else { field.type_name };
        let line = format!("{path:width$}  {type_name:12}  {}", field.note);
        console.print(Escaped(line.trim_end()))
    })
}
