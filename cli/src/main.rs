//! The `trommel` command.

mod actions;
mod commands;
mod configuration;
mod console;
mod dumps;
mod files;
mod messages;
mod options;
mod outcomes;
mod selector;
mod subscriptions;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::console::Console;

/// Try, explain, test and time filters and routing on IBM MQ messages
///
/// Messages come from JSON envelopes, dmpmqmsg files, bare XML or JSON bodies, folders of these,
/// or standard input (-). Results go to standard output, and diagnostics to standard error.
///
/// The exit status is 0 when all went well (no match is no failure), 1 when a message or a test
/// failed, and 2 for a bad call, selector or configuration.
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
  trommel run --config trommel.toml queue.dmpmqmsg"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let console = Console::new();
    // A command that stops early has told the console why.
    _ = command.run(&console);
    console.finish()
}
