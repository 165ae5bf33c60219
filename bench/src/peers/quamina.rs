//! quamina, for `json`.

use anyhow::Result;
use quamina::Quamina;
use serde_json::json;
use trommel_message::Message;

use crate::sections::Peer;
use crate::timing::{Clock, Side};
use crate::workload::events::json_value;
use crate::workload::filter::{Filter, Test};

/// It panics when over 255 patterns end on one state, so several instances each read the body.
const PATTERNS_AN_INSTANCE: usize = 5_000;

fn spell(filter: Filter) -> String {
    let mut pattern = json!({});
    for term in filter.terms {
        let (group, leaf) = term.path.split_once('.').expect("a nested field");
        pattern[group][leaf] = match &term.test {
            Test::Compare("=", value) => json!([json_value(value)]),
            Test::In(values) => values.iter().map(json_value).collect(),
            Test::Prefix(start) => json!([{"prefix": json_value(start)}]),
            _ => unreachable!("not in the json workload"),
        };
    }
    pattern.to_string()
}

pub fn load<'a>(
    filters: impl Iterator<Item = Filter>,
    messages: &'a [Message<'a>],
) -> Result<Peer<'a>> {
    let patterns: Vec<(String, u64)> = filters.map(spell).zip(0..).collect();
    let instance = |patterns: &[(String, u64)]| {
        let mut instance = Quamina::<u64>::new();
        for (pattern, number) in patterns {
            instance.add_pattern(*number, pattern)?;
        }
        Ok(instance)
    };
    let (instances, load_seconds) = Clock::Thread
        .time(|| patterns.chunks(PATTERNS_AN_INSTANCE).map(instance).collect::<Result<Vec<_>>>());
    let instances = instances?;
    let side = Side::new(messages.len(), move |at, found| {
        for instance in &instances {
            found.extend(instance.matches_for_event(messages[at].buffer()).expect("JSON"));
        }
    });
    Ok(Peer { name: "quamina", side, load_seconds })
}
