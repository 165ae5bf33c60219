//! Putting messages through an engine, and printing an outcome for each.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use trommel_engine::{Batch, Engine, Fate, Outcome, Scratch};
use trommel_message::Reason;
use trommel_message::internal::Escaped;

use crate::console::{Console, Flow};
use crate::messages::{FileMessage, MessageFiles};
use trommel_engine::internal::{Answer, Step};

/// Enough messages to keep all threads busy, and few enough for their outcomes to stay in cache.
pub const BATCH_LENGTH: usize = 1024;
const BATCH_BYTES: usize = 64 << 20;

/// The files that the user named, and how to read them.
pub type Input<'i> = (&'i MessageFiles, &'i [PathBuf]);

/// Gives `visit` the entries in groups that one batch can take. An action is alone in its group.
///
/// With one thread each is answered before the next is read.
pub fn for_each_group(
    threads: usize,
    (files, paths): Input<'_>,
    console: &Console,
    mut visit: impl FnMut(&[FileMessage]) -> Flow,
) -> Flow {
    let (mut waiting, mut bytes) = (Vec::new(), 0);
    let mut answer = |waiting: &mut Vec<FileMessage>| visit(waiting).map(|()| waiting.clear());
    files.for_each(paths, console, |entry| {
        let is_action = entry.action.is_some();
        if is_action {
            answer(&mut waiting)?;
        }
        bytes += entry.message.as_ref().map_or(0, |message| message.buffer().len());
        waiting.push(entry);
        if !is_action && threads > 1 && waiting.len() < BATCH_LENGTH && bytes < BATCH_BYTES {
            return Ok(());
        }
        bytes = 0;
        answer(&mut waiting)
    })?;
    answer(&mut waiting)
}

/// Plays the host of an engine: it commits every message that may be, and so retains.
pub struct Host<'e> {
    engine: &'e Engine,
    batch: Batch,
    scratch: Scratch,
    /// By their places in the group.
    decided_again: HashMap<usize, Outcome>,
    answer: Answer,
}

impl<'e> Host<'e> {
    pub fn new(engine: &'e Engine) -> Host<'e> {
        let (batch, scratch, decided_again, answer) = Default::default();
        Host { engine, batch, scratch, decided_again, answer }
    }

    /// One step for each entry of a group.
    pub fn take<'a>(&'a mut self, group: &'a [FileMessage]) -> Vec<Step<'a>> {
        if let [FileMessage { action: Some(action), .. }] = group {
            self.answer = Answer::to(action, self.engine);
            return vec![Step::Acted(&self.answer)];
        }
        let readable =
            || group.iter().filter_map(|entry| Some((entry, entry.message.as_ref().ok()?)));
        let messages: Vec<_> = readable().map(|(_, message)| message).collect();
        let outcomes = self.engine.process_batch(&messages, &mut self.batch);
        self.decided_again.clear();
        for (at, ((entry, message), mut outcome)) in readable().zip(outcomes).enumerate() {
            if !outcome.publication().is_to_be_retained()
                && outcome.reason() != Reason::PUT_NOT_RETAINED
            {
                continue;
            }
            // Whether there is room depends on those before it in the batch.
            if at > 0 {
                let again = self.engine.process(message, &mut self.scratch).clone();
                outcome = self.decided_again.entry(at).or_insert(again);
            }
            // It has just found room, and has no state file but a copy.
            _ = self.engine.retain(message.borrowed().set_id(entry.id()), outcome);
        }
        let mut outcomes = outcomes.iter().enumerate();
        let step = |entry: &'a FileMessage| match entry.message.as_ref().ok() {
            Some(message) if let Some((at, outcome)) = outcomes.next() => {
                Step::Decided(message, self.decided_again.get(&at).unwrap_or(outcome))
            }
            _ => Step::Unreadable,
        };
        group.iter().map(step).collect()
    }
}

/// Gives `visit` each entry with its step, in order, and reports those that fail.
pub fn for_each(
    engine: &Engine,
    threads: usize,
    input: Input<'_>,
    console: &Console,
    mut visit: impl FnMut(&FileMessage, Step<'_>) -> Flow,
) -> Flow {
    let mut host = Host::new(engine);
    for_each_group(threads, input, console, |group| {
        group.iter().zip(host.take(group)).try_for_each(|(entry, step)| {
            match step {
                Step::Decided(_, outcome) => report(entry, outcome, console),
                Step::Acted(Answer { refusal: Some((reason, text)), .. }) => {
                    entry.report(*reason, text, console)
                }
                Step::Acted(_) => {}
                Step::Unreadable => drop(entry.readable(console)),
            }
            visit(entry, step)
        })
    })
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
    Matches(#[serde(serialize_with = "matches_only")] &'a Outcome),
    Answer(&'a Answer),
    Unreadable(Value),
}

fn matches_only<S: Serializer>(outcome: &&Outcome, serializer: S) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(None)?;
    outcome.serialize_matches(&mut map).and_then(|()| map.end())
}

/// A message that could not be read has its line too, so that lines and messages stay in step.
/// Unless it `is_whole`, a line tells only of subscribers.
pub fn line<'a>(entry: &FileMessage, step: Step<'a>, is_whole: bool) -> Line<'a> {
    match step {
        Step::Decided(_, outcome) if is_whole => Line::Outcome(outcome),
        Step::Decided(_, outcome) => Line::Matches(outcome),
        Step::Acted(answer) => Line::Answer(answer),
        Step::Unreadable => {
            let (reason, text) = (step.reason().code(), entry.message.as_ref().err());
            let error = json!({ "part": "file", "id": null, "reason": reason, "text": text });
            let mut line = json!({ "reason": reason, "subscribers": [], "errors": [error] });
            if is_whole {
                line["fate"] = json!(Fate::Refused);
            }
            Line::Unreadable(line)
        }
    }
}
