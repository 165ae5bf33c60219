//! Putting messages through an engine, and printing an outcome for each.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};
use trommel_engine::{Batch, Engine, Outcome};
use trommel_message::internal::Escaped;
use trommel_message::{Message, Reason};

use crate::console::{Console, Flow};
use crate::messages::{FileMessage, MessageFiles};

/// Enough messages to keep all threads busy, and few enough for their outcomes to stay in cache.
pub const BATCH_LENGTH: usize = 1024;
const BATCH_BYTES: usize = 64 << 20;

/// Gives `visit` each message with its outcome, in order; an unreadable one has none.
///
/// With one thread each is answered before the next is read.
pub fn for_each(
    engine: &Engine,
    threads: usize,
    (files, paths): (&MessageFiles, &[PathBuf]),
    console: &Console,
    mut visit: impl FnMut(&FileMessage, Option<&Outcome>) -> Flow,
) -> Flow {
    let mut batch = Batch::new();
    let mut answer = |entries: &mut Vec<FileMessage>| {
        let messages: Vec<&Message<'_>> = entries.iter().flat_map(|entry| &entry.message).collect();
        let mut outcomes = engine.process_batch(&messages, &mut batch).iter();
        entries.drain(..).try_for_each(|entry| {
            let outcome = entry.readable(console).and_then(|_| outcomes.next());
            outcome.inspect(|outcome| report(&entry, outcome, console));
            visit(&entry, outcome)
        })
    };
    let (mut waiting, mut bytes) = (Vec::new(), 0);
    files.for_each(paths, console, |entry| {
        bytes += entry.message.as_ref().map_or(0, |message| message.buffer().len());
        waiting.push(entry);
        if threads > 1 && waiting.len() < BATCH_LENGTH && bytes < BATCH_BYTES {
            return Ok(());
        }
        bytes = 0;
        answer(&mut waiting)
    })?;
    answer(&mut waiting)
}

/// Reports each cause that failed the message.
pub fn report(entry: &FileMessage, outcome: &Outcome, console: &Console) {
    if outcome.reason() == Reason::NONE {
        return;
    }
    for cause in outcome.causes().iter().filter(|cause| cause.first.is_fatal()) {
        let (error, others) = (cause.first, cause.others());
        let name = match error.id() {
            "" => String::new(),
            id => format!("`{}`: ", Escaped(id)),
        };
        entry.report(error.reason(), format_args!("{name}{}{others}", error.text()), console);
    }
}

/// What is printed for a message, beside its id.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Line<'a> {
    Outcome(&'a Outcome),
    Unreadable(Value),
}

/// A message that could not be read has its line too, so that lines and messages stay in step.
pub fn line<'a>(entry: &FileMessage, outcome: Option<&'a Outcome>) -> Line<'a> {
    outcome.map(Line::Outcome).unwrap_or_else(|| {
        let (reason, text) = (Reason::CONTENT_ERROR.code(), entry.message.as_ref().err());
        let error = json!({ "part": "file", "id": null, "reason": reason, "text": text });
        Line::Unreadable(json!({ "reason": reason, "subscribers": [], "errors": [error] }))
    })
}
