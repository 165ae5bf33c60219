//! `trommel explain`

use std::cell::Cell;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;
use serde_json::Value;
use trommel_engine::internal::{Answer, Inventory};
use trommel_engine::routing::QueueName;
use trommel_engine::{Engine, Focus, Reason};
use trommel_message::internal::{Quoted, did_you_mean};

use crate::configuration::{self, State};
use crate::console::{Console, Flow, Status};
use crate::messages::{FileMessage, MessageFiles};
use crate::options::Options;
use crate::selector::SelectorArgument;

/// Show why a selector does or does not match, or why a message goes where it does
///
/// For a selector, prints each clause with its result and the values that it met. For a
/// configuration, prints the verdict, what takes the message and the nearest misses, and counts the
/// rest.
#[derive(Args)]
#[command(
    override_usage = "trommel explain [OPTIONS] <SELECTOR> <FILE>...\n       \
                      trommel explain [OPTIONS] --selector-file <FILE> <FILE>...\n       \
                      trommel explain [OPTIONS] --config <FILE> <FILE>...",
    after_help = "\
Examples:
  trommel explain \"Body.Payment.Amount > 10000 AND region = 'EU'\" payment.xml
  trommel explain --config trommel.toml --id 'queue.dmpmqmsg#7' queue.dmpmqmsg
  trommel explain --config trommel.toml --destination DESK.EU --msg-id 414D5120 queue.dmpmqmsg"
)]
pub struct Explain {
    #[command(flatten)]
    selector: SelectorArgument,
    /// Explain this configuration or, beside a selector, take its models, lists and message settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    state: State,
    /// Show only this subscription, or the filter, route, binding or rule with this id; may be repeated
    #[arg(long, value_name = "ID", requires = "config")]
    subscription: Vec<String>,
    /// Show only what leads to this queue; may be repeated
    #[arg(long, value_name = "QUEUE", requires = "config")]
    destination: Vec<String>,
    /// Show every subscription, filter and rule
    #[arg(long, requires = "config", conflicts_with_all = ["subscription", "destination"])]
    all: bool,
    /// Print a JSON line for each message
    #[arg(long)]
    json: bool,
    /// Message files, folders of them, or - for standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    messages: MessageFiles,
}

impl Explain {
    pub fn run(self, console: &Console) -> Flow {
        let config = self.config.as_deref().filter(|_| !self.selector.is_meant());
        let files = self.selector.files(&self.files, config.is_some());
        match config {
            Some(config) => self.explain_configuration(config, &files, console),
            None if self.all || !self.subscription.is_empty() || !self.destination.is_empty() => {
                Err(console.refuse("--subscription, --destination and --all take no selector"))
            }
            None => self.explain_selector(&files, console),
        }
    }

    fn explain_selector(&self, files: &[PathBuf], console: &Console) -> Flow {
        let (selector, settings) = self.selector.prepare(
            self.config.as_deref(),
            &self.options,
            &self.messages,
            console,
        )?;
        self.messages.for_each_headed(
            (files, !self.json),
            console,
            |_, _| false,
            |entry, message| {
                let explanation = selector.explain(message, &settings);
                self.print(entry, &explanation, explanation.result().is_ok(), console)
            },
        )
    }

    fn explain_configuration(&self, config: &Path, files: &[PathBuf], console: &Console) -> Flow {
        let config = configuration::load(config, &self.options, console)?;
        self.messages.check_model(&config, console)?;
        let dry_run = self.state.dry_run(config, console)?;
        let (engine, focus) = (&dry_run.engine, self.focus());
        // Checking lists every definition, and only an action can change those.
        let names_are_checked = Cell::new(false);
        let act = |entry: &FileMessage, action: &Value| {
            names_are_checked.set(false);
            // Nothing is retained here, and a request changes nothing for later messages.
            let answer = action.get("request").is_none().then(|| Answer::to(action, engine));
            if let Some((reason, text)) = answer.and_then(|it| it.refusal) {
                entry.report(reason, text, console);
            }
            true
        };
        self.messages.for_each_headed((files, !self.json), console, act, |entry, message| {
            if !names_are_checked.replace(true) {
                self.check_names(engine, console)?;
            }
            let explanation = engine.explain_with(message, &focus);
            self.print(entry, &explanation, explanation.outcome().reason() == Reason::NONE, console)
        })
    }

    fn focus(&self) -> Focus {
        let focus = if self.all { Focus::all() } else { Focus::brief() };
        let focus = self.subscription.iter().fold(focus, Focus::subscription);
        self.destination.iter().fold(focus, Focus::destination)
    }

    /// A misspelt name would explain nothing, and look like an answer.
    fn check_names(&self, engine: &Engine, console: &Console) -> Flow {
        if self.subscription.is_empty() && self.destination.is_empty() {
            return Ok(());
        }
        let takers = Inventory::of(engine).takers;
        if let Some(id) = self.subscription.iter().find(|id| takers.iter().all(|it| it.id != **id))
        {
            let hint = did_you_mean(id, takers.iter().map(|it| &it.id));
            return Err(
                console.refuse(format_args!("there is no subscription {}{hint}", Quoted(id)))
            );
        }
        let is_known = |queue: &String| {
            queue.parse::<QueueName>().is_ok() || takers.iter().any(|it| it.leads_to(queue))
        };
        let unknown = self.destination.iter().find(|queue| !is_known(queue));
        unknown.map_or(Ok(()), |queue| {
            let hint = did_you_mean(queue, takers.iter().flat_map(|it| &it.destinations));
            Err(console.refuse(format_args!("nothing leads to {}{hint}", Quoted(queue))))
        })
    }

    fn print(
        &self,
        entry: &FileMessage,
        explanation: &(impl Display + Serialize),
        is_fine: bool,
        console: &Console,
    ) -> Flow {
        console.set_status(if is_fine { Status::Fine } else { Status::Failed });
        if self.json {
            console.print_json(&entry.with_id(explanation))
        } else {
            console.print(explanation)
        }
    }
}
