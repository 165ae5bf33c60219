//! `trommel manpage`

use std::io::{self, Write};

use clap::{Args, Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::Arguments;
use crate::console::{Console, Flow};

/// Print the manual page, in roff
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel manpage | man -l -")]
pub struct Manpage {}

impl Manpage {
    pub fn run(self, console: &Console) -> Flow {
        console.write(&page().map_err(|error| console.refuse(error))?)
    }
}

/// One page for all commands, where clap_mangen alone would refer to a page for each.
fn page() -> io::Result<Vec<u8>> {
    let mut command = Arguments::command().disable_help_subcommand(true);
    command.build();
    let (man, mut page) = (Man::new(command.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    page.extend(sections(&mut command)?);
    for subcommand in command.get_subcommands_mut() {
        writeln!(page, ".SH \"TROMMEL {}\"", subcommand.get_name().to_uppercase())?;
        page.extend(
            String::from_utf8_lossy(&sections(subcommand)?).replace("\n.SH ", "\n.SS ").bytes(),
        );
    }
    Ok(page)
}

fn sections(command: &mut Command) -> io::Result<Vec<u8>> {
    let (man, mut text) = (Man::new(command.clone()), Vec::new());
    verbatim("SYNOPSIS", &command.render_usage().to_string(), "Usage:", &mut text)?;
    man.render_description_section(&mut text)?;
    man.render_options_section(&mut text)?;
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    verbatim("EXAMPLES", &examples, "Examples:", &mut text)?;
    Ok(text)
}

/// A section of the lines that follow `caption` in a help text.
fn verbatim(heading: &str, help: &str, caption: &str, out: &mut Vec<u8>) -> io::Result<()> {
    let mut roff = Roff::new();
    roff.control("SH", [heading]).control("nf", []);
    for line in help.trim_start_matches(caption).trim().lines() {
        roff.text([roman(line.trim())]);
    }
    out.write_all(roff.control("fi", []).render().as_bytes())
}
