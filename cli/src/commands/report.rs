//! `trommel report`

use std::fs::File;
use std::path::PathBuf;

use clap::Args;

use crate::configuration::{self, State};
use crate::console::{Console, Flow};
use crate::files::{has_extension, shown};
use crate::messages::MessageFiles;
use crate::options::{Options, Threads};
use crate::outcomes;
use crate::report_page::page;
use trommel_engine::internal::Census;

/// Show what each subscription, filter, route, binding and rule does with some traffic
///
/// Names those that never match, with the likely reason; those that fail; those that are the same;
/// those that are not indexed; and the messages that are discarded.
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel report --config trommel.toml yesterday.jsonl.gz
  trommel report --config trommel.toml --html report.html dumps/")]
pub struct Report {
    /// The configuration, in TOML or JSON
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Message files, folders of them, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Print one JSON object instead
    #[arg(long)]
    json: bool,
    /// List every definition, not the first 20 of each finding, and seek every one's reason
    #[arg(long)]
    all: bool,
    /// Also write a page with charts and a table to sort and search
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Let the page show message content: the names that messages have in place of a missing field,
    /// and the topics, ids and starts of the discarded messages
    #[arg(long, requires = "html")]
    content: bool,
    #[command(flatten)]
    state: State,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    messages: MessageFiles,
}

impl Report {
    pub fn run(self, console: &Console) -> Flow {
        let config = configuration::load(&self.config, &self.options, console)?;
        let dry_run = self.state.dry_run_on(config, &self.threads, &self.messages, console)?;
        let unwritable =
            |path, cause| console.refuse(format_args!("cannot write {}: {cause}", shown(path)));
        // A wrong path shows before the long run, and the last page stays until there is a new one.
        if let Some(path) = &self.html {
            // With the page's name left out, the first message file would take its place.
            if path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0)
                && !has_extension(path, &["html", "htm"])
            {
                return Err(console
                    .refuse(format_args!("--html: {} exists, and is no .html file", shown(path))));
            }
            File::options()
                .append(true)
                .create(true)
                .open(path)
                .map_err(|it| unwritable(path, it))?;
        }
        console.show_few_failures();
        let mut census = Census::new(&dry_run.engine);
        let input = (&self.messages, &self.files[..]);
        outcomes::for_each(&dry_run.engine, self.threads.count, input, console, |entry, step| {
            census.add(entry.id(), step);
            Ok(())
        })?;
        let findings = console.while_busy("looking for reasons", || census.findings(self.all));
        if let Some(path) = &self.html {
            let page = page(&findings.page_data(&shown(&self.config), self.content));
            std::fs::write(path, page).map_err(|cause| unwritable(path, cause))?;
        }
        if self.json {
            console.print_json(&findings)
        } else {
            console.print(findings.text(self.all).trim_end())
        }
    }
}
