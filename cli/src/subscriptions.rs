//! An engine made from files of subscriptions.

use std::cell::Cell;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use trommel_engine::{Config, Engine, Error, ErrorPolicy, read_subscriptions};

use crate::configuration::{error_text, refuse};
use crate::console::{Console, Flow, Status, Stop};
use crate::files::{self, shown};
use crate::options;

/// More would bury the first, which is usually the cause of the rest.
const MOST_ERRORS_SHOWN: usize = 20;

#[derive(Clone, Copy, ValueEnum)]
enum Policy {
    /// Nobody gets the message
    Fail,
    /// Only the subscriptions concerned go without
    Skip,
}

impl From<Policy> for ErrorPolicy {
    fn from(policy: Policy) -> ErrorPolicy {
        match policy {
            Policy::Fail => ErrorPolicy::Fail,
            Policy::Skip => ErrorPolicy::Skip,
        }
    }
}

#[derive(Args)]
pub struct Subscriptions {
    /// Subscriptions as JSON lines: a file, a folder of them, or -; may be repeated
    #[arg(long, value_name = "FILE", required = true)]
    subscriptions: Vec<PathBuf>,
    /// Threads for loading and for matching: 1 to 32
    #[arg(long, value_name = "N", default_value = "1", value_parser = options::threads())]
    pub threads: usize,
    /// When a selector needs a part of the message that cannot be parsed
    #[arg(long, value_enum, value_name = "POLICY", default_value = "fail")]
    on_content_error: Policy,
    /// When an evaluation error leaves a selector undecided
    #[arg(long, value_enum, value_name = "POLICY", default_value = "fail")]
    on_eval_error: Policy,
}

impl Subscriptions {
    /// The lines stream into one bulk call, so that the index is built once and no file is held.
    /// As with `eval`, a selector is tried as it is written, whatever its faults.
    pub fn engine(&self, mut config: Config, console: &Console) -> Flow<Engine> {
        config
            .allow_all()
            .publish_all()
            .set_state_file(None)
            .set_content_filtering(true)
            .set_evaluation_threads(self.threads)
            .set_validation_threads(self.threads)
            .set_on_content_error(self.on_content_error.into())
            .set_on_eval_error(self.on_eval_error.into());
        let engine = Engine::new(config).map_err(|error| refuse(&error, console))?;

        let paths: Vec<_> = files::list_json_lines(&self.subscriptions, console).collect();
        let errors = Cell::new(0);
        let report = |file: usize, line: usize, error: &Error| {
            errors.set(errors.get() + 1);
            console.set_status(Status::Refused);
            if errors.get() <= MOST_ERRORS_SHOWN {
                let line =
                    if error.line().is_some() { String::new() } else { format!("line {line}: ") };
                console.diagnose(error_text(&format!("{}, {line}", shown(&paths[file])), error));
            }
        };
        let (mut places, mut progress) = (Vec::new(), console.progress("subscriptions read"));
        let lines = paths.iter().enumerate().flat_map(|(file, path)| {
            let lines = files::open(path, console).into_iter().flat_map(read_subscriptions);
            lines.map(move |line| (file, line))
        });
        let results = engine.subscribe_all(lines.filter_map(|(file, line)| {
            let (line, subscription) = line.inspect_err(|error| report(file, 0, error)).ok()?;
            places.push((file as u32, line as u32));
            progress.add(1);
            Some(subscription)
        }));
        for (result, &(file, line)) in results.iter().zip(&places) {
            result.as_ref().err().inspect(|error| report(file as usize, line as usize, error));
        }
        if errors.get() > MOST_ERRORS_SHOWN {
            console.diagnose(format_args!("and {} more errors", errors.get() - MOST_ERRORS_SHOWN));
        }
        if console.status() == Status::Refused {
            return Err(Stop);
        }
        if results.is_empty() {
            console.diagnose("warning: there are no subscriptions");
        }
        Ok(engine)
    }
}
