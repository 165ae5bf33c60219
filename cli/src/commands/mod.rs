//! One module for each command.

mod bench;
mod check;
mod completions;
#[cfg(feature = "relay")]
mod dead_letters;
mod diff;
mod eval;
mod explain;
mod grep;
mod manpage;
mod matching;
mod paths;
mod proxies;
#[cfg(feature = "relay")]
mod relay;
mod report;
mod run;
mod state;
mod test;

use clap::Subcommand;

use crate::console::{Console, Flow};

#[derive(Subcommand)]
pub enum Command {
    Eval(eval::Eval),
    Match(matching::Match),
    Run(run::Run),
    Grep(grep::Grep),
    Diff(diff::Diff),
    Report(report::Report),
    Explain(explain::Explain),
    Check(check::Check),
    Paths(paths::Paths),
    Test(test::Test),
    Proxies(proxies::Proxies),
    State(state::State),
    Bench(bench::Bench),
    #[cfg(feature = "relay")]
    Relay(relay::Relay),
    #[cfg(feature = "relay")]
    DeadLetters(dead_letters::DeadLetters),
    Completions(completions::Completions),
    Manpage(manpage::Manpage),
}

impl Command {
    pub fn run(self, console: &Console) -> Flow {
        match self {
            Command::Eval(command) => command.run(console),
            Command::Match(command) => command.run(console),
            Command::Run(command) => command.run(console),
            Command::Grep(command) => command.run(console),
            Command::Diff(command) => command.run(console),
            Command::Report(command) => command.run(console),
            Command::Explain(command) => command.run(console),
            Command::Check(command) => command.run(console),
            Command::Paths(command) => command.run(console),
            Command::Test(command) => command.run(console),
            Command::Proxies(command) => command.run(console),
            Command::State(command) => command.run(console),
            Command::Bench(command) => command.run(console),
            #[cfg(feature = "relay")]
            Command::Relay(command) => command.run(console),
            #[cfg(feature = "relay")]
            Command::DeadLetters(command) => command.run(console),
            Command::Completions(command) => command.run(console),
            Command::Manpage(command) => command.run(console),
        }
    }
}
