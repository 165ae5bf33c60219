//! The cases that `trommel test` runs.

mod queues;
mod selector;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use trommel_message::internal::{JsonRecord, closest};
use trommel_message::{FileError, Message};
use trommel_selector::Clock;

pub use self::queues::{QueueCase, Rehearsal};
pub use self::selector::SelectorCase;
use crate::messages::QueueNames;
use crate::options::{self, Setup};

pub enum Case {
    Selector(Box<SelectorCase>),
    Queues(Box<QueueCase>),
}

/// What the command's options say for all cases.
pub struct Context<'c> {
    pub setup: &'c Setup,
    pub queues: &'c QueueNames,
}

impl Case {
    /// The files that it names are relative to `folder`.
    pub fn read(
        record: Result<JsonRecord, FileError>,
        context: &Context<'_>,
        folder: &Path,
    ) -> Result<Case, String> {
        #[derive(Deserialize)]
        struct Expectation {
            #[serde(default)]
            expect: Value,
        }
        let record = record.map_err(|error| error.to_string())?;
        match record.parse::<Expectation>().is_ok_and(|it| it.expect.is_object()) {
            true => QueueCase::read(&record, context).map(|it| Case::Queues(it.into())),
            false => {
                SelectorCase::read(&record, context, folder).map(|it| Case::Selector(it.into()))
            }
        }
    }
}

impl Context<'_> {
    /// With the case's own clock, if it has one.
    fn message(
        &self,
        envelope: Option<Value>,
        now: Option<&str>,
    ) -> Result<(Message<'static>, Option<Clock>), String> {
        let mut message = envelope.map_or(Ok(Message::new()), Message::from_envelope_value)?;
        self.queues.apply(&mut message);
        let clock =
            now.map(options::clock).transpose().map_err(|cause| format!("`now`: {cause}"))?;
        match clock.as_ref().unwrap_or(&self.setup.settings.clock).lacks_time_of(&message) {
            true => Err("the message has no PutDate, which put-time needs".into()),
            false => Ok((message, clock)),
        }
    }
}

fn label(record: &JsonRecord, name: Option<&str>) -> String {
    format!("line {}{}", record.line, name.map_or(String::new(), |name| format!(" ({name})")))
}

/// Other keys are free, but a slip in an optional one would test something else.
fn check_other_keys(other: &BTreeMap<String, IgnoredAny>, optional: &[&str]) -> Result<(), String> {
    let slip = other.keys().find_map(|key| Some((key, closest(key, optional.iter().copied())?)));
    slip.map_or(Ok(()), |(key, meant)| Err(format!("unknown key `{key}`; did you mean `{meant}`?")))
}
