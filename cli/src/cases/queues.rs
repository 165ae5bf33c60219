//! A case that expects the queues to which a configuration puts a message.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use serde::Deserialize;
use serde::de::IgnoredAny;
use trommel_engine::{Clock, Config, Message, Scratch};
use trommel_message::internal::JsonRecord;

use super::{Context, check_other_keys, label};
use crate::configuration::{DryRun, State};
use crate::console::{Console, Flow};

#[derive(Deserialize)]
struct WrittenCase {
    name: Option<String>,
    message: serde_json::Value,
    now: Option<String>,
    expect: Expected,
    /// Notes such as `source`.
    #[serde(flatten)]
    other: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expected {
    /// In any order, and once for each put.
    #[serde(default)]
    queues: Vec<String>,
    #[serde(default)]
    reason: i32,
}

pub struct QueueCase {
    label: String,
    message: Message<'static>,
    now: SystemTime,
    expect: Expected,
}

/// The configuration's engine, with a clock that each case sets.
pub struct Rehearsal {
    dry_run: DryRun,
    now: Arc<Mutex<SystemTime>>,
    scratch: Scratch,
}

impl Rehearsal {
    pub fn new(mut config: Config, console: &Console) -> Flow<Rehearsal> {
        let now = Arc::new(Mutex::new(SystemTime::now()));
        let shown = now.clone();
        config.set_clock(Clock::new(move || *shown.lock().unwrap_or_else(PoisonError::into_inner)));
        let dry_run = State::default().dry_run(Ok(config), console)?;
        Ok(Rehearsal { dry_run, now, scratch: Scratch::new() })
    }
}

impl QueueCase {
    pub fn read(record: &JsonRecord, context: &Context<'_>) -> Result<QueueCase, String> {
        let written: WrittenCase = record.parse().map_err(|error| error.to_string())?;
        let label = label(record, written.name.as_deref());
        let checked = match written.other.contains_key("selector") {
            true => Err("a case that expects queues has no `selector`".into()),
            false => check_other_keys(&written.other, &["now"]),
        };
        let (message, clock) = checked
            .and_then(|()| context.message(Some(written.message), written.now.as_deref()))
            .map_err(|cause| format!("{label}: {cause}"))?;
        let now = clock.as_ref().unwrap_or(&context.setup.settings.clock).now_for(&message);
        let mut expect = written.expect;
        expect.queues.sort();
        Ok(QueueCase { label, message, now, expect })
    }

    pub fn run(&self, rehearsal: &mut Rehearsal) -> Result<(), String> {
        let QueueCase { label, message, now, expect } = self;
        *rehearsal.now.lock().unwrap_or_else(PoisonError::into_inner) = *now;
        let outcome = rehearsal.dry_run.engine.process(message, &mut rehearsal.scratch);
        let mut queues: Vec<_> = outcome.puts(message).map(|put| put.queue().to_owned()).collect();
        queues.sort();
        let got = Expected { queues, reason: outcome.reason().code() };
        if (&got.queues, got.reason) == (&expect.queues, expect.reason) {
            return Ok(());
        }
        let fatal = outcome.errors().find(|error| error.is_fatal());
        let cause = fatal.or(outcome.error(0)).map(|error| format!(": {}", error.text()));
        Err(format!("{label}: expected {expect}, got {got}{}", cause.unwrap_or_default()))
    }
}

impl std::fmt::Display for Expected {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.queues[..], self.reason) {
            ([], 0) => f.write_str("no put"),
            ([], reason) => write!(f, "reason {reason}"),
            (queues, 0) => f.write_str(&queues.join(" and ")),
            (queues, reason) => write!(f, "{} with reason {reason}", queues.join(" and ")),
        }
    }
}
