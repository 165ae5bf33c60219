//! Why a message is copied or not, for people.

use std::fmt::{self, Write};

use trommel_definitions::internal::{Key, Kind, Standing, Survey, Taker};
use trommel_message::internal::hash_value;
use trommel_message::internal::{Escaped, FIELDS, QueueNames, Scalar};
use trommel_message::{Message, Mqmd};

use crate::Rule;
use crate::table::{CompiledRule, Table, Verdict};

impl Table {
    pub fn takers(&self) -> Vec<Taker> {
        let taker = |(entry, position): (&CompiledRule, u64)| Taker {
            key: Key(Kind::Rule, position),
            id: entry.rule.name.clone(),
            heading: format!("rule `{}`", Escaped(&entry.rule.name)),
            scope: entry.rule.source.clone(),
            destinations: entry.rule.targets.clone(),
            other_keys: {
                let (source, targets, selector, dialect, allow) = Default::default();
                hash_value(&Rule {
                    source,
                    targets,
                    selector,
                    dialect,
                    allow,
                    ..entry.rule.clone()
                })
            },
            selector: entry.selector.clone(),
            place: entry.rule.place().clone(),
        };
        self.entries.iter().zip(0..).map(taker).collect()
    }

    pub fn survey(&self, message: &Message<'_>, queues: QueueNames<'_>, survey: &mut Survey) {
        let Some(queue) = queues.own() else {
            let note = "replication rules are passed over, as the message names no queue";
            return survey.notes.extend((!self.is_empty()).then(|| note.into()));
        };
        for (position, entry) in self.entries.iter().enumerate() {
            let source = self.sources.get(position);
            let (standing, why) = if !entry.rule.is_active {
                (Standing::Barred, "the rule is not active".into())
            } else if !queues.iter().any(|queue| source.pattern.matches(queue.as_bytes())) {
                let [queue, source] = [queue, &entry.rule.source].map(Escaped);
                (Standing::Elsewhere, format!("the queue `{queue}` does not fit `{source}`"))
            } else if self.excludes(position, queues) {
                (Standing::Barred, "the queue is in ExcludeQueues".into())
            } else {
                standing_of(entry, message)
            };
            survey.hear(Key(Kind::Rule, position as u64), standing, why);
        }
    }
}

fn standing_of(entry: &CompiledRule, message: &Message<'_>) -> (Standing, String) {
    let why = match entry.judge(message) {
        Verdict::Skipped(flag) => format!("it has {flag}, and this is such a report"),
        Verdict::ExcludedApplication => "the application is in ExcludeApplications".into(),
        Verdict::ExcludedUser => "the user is in ExcludeUserIDs".into(),
        Verdict::Copied => {
            let mut text = format!("it copies to {}\n", entry.rule.targets.join(", "));
            let mut copy = message.md().clone();
            entry.changes.apply(&mut copy);
            write_differences(message.md(), &copy, &mut text)
                .expect("writing to a string cannot fail");
            return (Standing::Asked, text.trim_end().into());
        }
    };
    (Standing::Barred, why)
}

fn write_differences(original: &Mqmd, copy: &Mqmd, out: &mut String) -> fmt::Result {
    for field in &FIELDS {
        let name = field.name;
        match (field.read(original), field.read(copy)) {
            (Scalar::Integer(old), Scalar::Integer(new)) if old != new && name == "Report" => {
                writeln!(out, "{name} {:#010X} becomes {:#010X}", old as i32, new as i32)?;
            }
            (Scalar::Integer(old), Scalar::Integer(new)) if old != new => {
                writeln!(out, "{name} {old} becomes {new}")?;
            }
            (Scalar::Text(old), Scalar::Text(new)) | (Scalar::Bytes(old), Scalar::Bytes(new))
                if old != new =>
            {
                writeln!(out, "{name} is cleared")?;
            }
            _ => {}
        }
    }
    Ok(())
}
