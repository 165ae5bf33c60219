//! Measures trommel beside its peers, checks that their matches agree, and prints the ratios.

mod chart;
mod library;
mod options;
mod parsers;
#[cfg(feature = "peers")]
mod peers;
mod report;
mod sections;
mod subject;
mod timing;
mod workload;

use std::fs;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use options::{Options, Section};
use sections::Run;

fn main() -> Result<()> {
    let options = Options::parse();
    if options.child {
        return sections::answer_parent(&options);
    }
    // Before the run, so that a bad path does not cost its figures.
    if let Some(directory) = &options.report {
        fs::create_dir_all(directory).with_context(|| format!("{}", directory.display()))?;
    }

    let mut run = Run::new(&options);
    run.report.describe_machine();
    for section in Section::value_variants() {
        if options.sections.is_empty() || options.sections.contains(section) {
            run.section(*section).with_context(|| format!("section {}", section.name()))?;
        }
    }

    if let Some(directory) = &options.report {
        fs::write(directory.join("performance-tables.md"), &run.report.markdown)?;
        if !run.points.is_empty() {
            fs::write(directory.join("performance.svg"), chart::svg(&run.points))?;
        }
    }
    Ok(())
}
