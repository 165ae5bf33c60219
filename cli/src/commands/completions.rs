//! `trommel completions`

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::Arguments;
use crate::console::{Console, Flow};

/// Print a completion script for a shell
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel completions bash > ~/.local/share/bash-completion/completions/trommel")]
pub struct Completions {
    /// The shell that is to read it
    shell: Shell,
}

impl Completions {
    pub fn run(self, console: &Console) -> Flow {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "trommel", &mut script);
        console.write(&script)
    }
}
