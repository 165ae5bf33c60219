//! The `trommel` command.

mod cases;
mod colour;
mod commands;
mod configuration;
mod console;
mod dumps;
mod files;
mod messages;
mod options;
mod outcomes;
mod report_page;
mod selector;
mod subscriptions;

use std::process::ExitCode;

use clap::{Arg, CommandFactory, FromArgMatches, Parser};

use crate::commands::Command;
use crate::console::Console;

/// Try, explain, test and time filters and routing on IBM MQ messages
///
/// Messages come from JSON envelopes, dmpmqmsg files, bare XML or JSON bodies, folders of these,
/// or standard input (-). Results go to standard output, and diagnostics to standard error.
///
/// The exit status is 0 when all went well (no match is no failure), 1 when a message or a test
/// failed, and 2 for a bad call, selector or configuration. grep and diff exit as their namesakes do.
#[derive(Parser)]
#[command(
    name = "trommel",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  trommel paths payment.xml
  trommel eval 'Body.Payment.Amount > 10000' payment.xml
  trommel explain 'Body.Payment.Amount > 10000' payment.xml
  trommel run --config trommel.toml queue.dmpmqmsg
  trommel diff live.toml next.toml queue.dmpmqmsg"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

/// A selector may start with a minus sign. Allowing that only where one does leaves a misspelt
/// option to be named as one.
fn arguments() -> Arguments {
    let has_signed =
        std::env::args_os().any(|text| selector::starts_with_sign(&text.to_string_lossy()));
    let allow =
        |it: Arg| if it.get_id() == "selector" { it.allow_hyphen_values(has_signed) } else { it };
    let matches =
        Arguments::command().mut_subcommands(|command| command.mut_args(allow)).get_matches();
    Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

fn main() -> ExitCode {
    let command = arguments().command;
    let console = Console::new();
    // A command that stops early has told the console why.
    _ = command.run(&console);
    console.finish()
}
