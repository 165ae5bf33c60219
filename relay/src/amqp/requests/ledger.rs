//! Who has which subscription, as it follows from the log's records alone.
//!
//! Every relay must come to the same result, at any later time and under any configuration. So a
//! record carries the limit and the time that it is judged by. Records are stored data.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use trommel_message::Reason;
use trommel_message::internal::Escaped;

use super::Refusal;
use crate::error::NOT_AUTHORIZED;
use crate::metrics::Metrics;

/// A subscription line.
pub(super) type Definition = Map<String, Value>;

pub(super) fn text_of<'d>(definition: &'d Definition, key: &str) -> &'d str {
    definition.get(key).and_then(Value::as_str).unwrap_or_default()
}

#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Record {
    /// Who wrote it, and how many that one had written.
    pub relay: String,
    pub serial: u64,
    pub event: Event,
}

/// `at` is in milliseconds since 1970.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Event {
    Subscribe {
        user: String,
        definition: Definition,
        limit: u32,
        at: u64,
    },
    Unsubscribe {
        user: String,
        id: String,
        at: u64,
    },
    /// The destination of the subscription that was made at `position` has gone.
    End {
        id: String,
        position: u64,
    },
    /// The author takes no message before it has read this far.
    Joined,
    /// The author has all changes up to `position` in force.
    Seen {
        position: u64,
    },
    Left {
        relay: String,
    },
}

impl Event {
    pub fn is_change(&self) -> bool {
        matches!(self, Event::Subscribe { .. } | Event::Unsubscribe { .. } | Event::End { .. })
    }

    pub fn announce(&self, metrics: &Metrics) {
        match self {
            Event::Subscribe { user, definition, .. } => {
                log::info!(
                    "`{}` subscribed as `{}`",
                    Escaped(user),
                    Escaped(text_of(definition, "id"))
                );
            }
            Event::Unsubscribe { user, id, .. } => {
                log::info!("`{}` unsubscribed `{}`", Escaped(user), Escaped(id));
            }
            Event::End { id, .. } => {
                log::warn!("the subscription `{}` has ended: its destination is gone", Escaped(id));
                metrics.ended_subscriptions.inc();
            }
            _ => {}
        }
    }
}

#[derive(PartialEq)]
pub(super) struct Granted {
    pub user: String,
    pub definition: Definition,
    pub position: u64,
    pub ends_at: Option<u64>,
}

impl Granted {
    pub fn id(&self) -> &str {
        text_of(&self.definition, "id")
    }

    fn lives_at(&self, time: u64) -> bool {
        self.ends_at.is_none_or(|end| time < end)
    }
}

#[derive(Default)]
pub(crate) struct Ledger {
    by_id: BTreeMap<String, Arc<Granted>>,
    ids_by_user: BTreeMap<String, BTreeSet<String>>,
    /// How far each relay has come.
    readers: BTreeMap<String, u64>,
}

impl Ledger {
    pub(super) fn get(&self, id: &str, time: u64) -> Option<&Arc<Granted>> {
        self.by_id.get(id).filter(|granted| granted.lives_at(time))
    }

    pub(super) fn live(&self, time: u64) -> impl Iterator<Item = &Arc<Granted>> {
        self.by_id.values().filter(move |granted| granted.lives_at(time))
    }

    pub(super) fn behind(&self, position: u64) -> impl Iterator<Item = &str> {
        self.readers.iter().filter(move |(_, seen)| **seen < position).map(|(relay, _)| &**relay)
    }

    fn ids_of(&self, user: &str) -> impl Iterator<Item = &String> {
        self.ids_by_user.get(user).into_iter().flatten()
    }

    /// What would become of the event if it were the next.
    pub(super) fn judge(&self, event: &Event) -> Result<(), Refusal> {
        let refuse = |reason, text: &str| Err(Refusal::new(reason, text));
        match event {
            Event::Subscribe { user, definition, limit, at } => {
                let count = || self.ids_of(user).filter_map(|id| self.get(id, *at)).count();
                match self.get(text_of(definition, "id"), *at) {
                    Some(old) if old.user != *user => {
                        refuse(Reason::SUB_ALREADY_EXISTS, "another user has this id")
                    }
                    None if count() >= *limit as usize => refuse(
                        Reason::RESOURCE_PROBLEM,
                        &format!("a user may have {limit} subscriptions (limit `control_limit`)"),
                    ),
                    _ => Ok(()),
                }
            }
            Event::Unsubscribe { user, id, at } => match self.get(id, *at) {
                None => refuse(Reason::NO_SUBSCRIPTION, "there is no such subscription"),
                Some(old) if old.user != *user => refuse(NOT_AUTHORIZED, "it is another user's"),
                Some(_) => Ok(()),
            },
            Event::End { id, position }
                if self.by_id.get(id).is_none_or(|it| it.position != *position) =>
            {
                refuse(Reason::NO_SUBSCRIPTION, "it has ended or been replaced")
            }
            _ => Ok(()),
        }
    }

    pub fn enter(&mut self, position: u64, record: &Record) -> Result<(), Refusal> {
        self.judge(&record.event)?;
        match &record.event {
            Event::Subscribe { user, definition, at, .. } => {
                let tenths = definition.get("expiry").and_then(Value::as_u64);
                let ends_at = tenths.map(|tenths| at.saturating_add(tenths.saturating_mul(100)));
                self.grant(
                    Granted {
                        user: user.clone(),
                        definition: definition.clone(),
                        position,
                        ends_at,
                    },
                    *at,
                );
            }
            Event::Unsubscribe { id, .. } | Event::End { id, .. } => self.remove(id),
            Event::Joined => _ = self.readers.insert(record.relay.clone(), position),
            Event::Seen { position } => _ = self.readers.insert(record.relay.clone(), *position),
            Event::Left { relay } => _ = self.readers.remove(relay),
        }
        Ok(())
    }

    fn grant(&mut self, granted: Granted, time: u64) {
        let expired = self.ids_of(&granted.user).filter(|id| self.get(id, time).is_none());
        let id = granted.id().to_owned();
        for old in expired.chain([&id]).cloned().collect::<Vec<_>>() {
            self.remove(&old);
        }
        self.ids_by_user.entry(granted.user.clone()).or_default().insert(id.clone());
        self.by_id.insert(id, Arc::new(granted));
    }

    fn remove(&mut self, id: &str) {
        let owner = self.by_id.remove(id).and_then(|old| self.ids_by_user.get_mut(&old.user));
        owner.map(|ids| ids.remove(id));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use serde_json::json;

    use super::*;

    fn owners(ledger: &Ledger, time: u64) -> Vec<(String, String)> {
        ledger.live(time).map(|granted| (granted.id().into(), granted.user.clone())).collect()
    }

    #[test]
    fn the_records_of_every_release_are_read() {
        let log = r#"{"relay":"r","serial":1,"event":"joined"}
            {"relay":"q","serial":1,"event":"joined"}
            {"relay":"r","serial":2,"event":{"subscribe":{"user":"u","definition":{"id":"a"},"limit":9,"at":5}}}
            {"relay":"r","serial":3,"event":{"subscribe":{"user":"u","definition":{"id":"b"},"limit":9,"at":5}}}
            {"relay":"r","serial":4,"event":{"subscribe":{"user":"v","definition":{"id":"c","expiry":1},"limit":9,"at":5}}}
            {"relay":"r","serial":5,"event":{"unsubscribe":{"user":"u","id":"a","at":6}}}
            {"relay":"r","serial":6,"event":{"end":{"id":"b","position":3}}}
            {"relay":"q","serial":2,"event":{"seen":{"position":5}}}
            {"relay":"q","serial":3,"event":{"left":{"relay":"r"}}}"#;
        let mut ledger = Ledger::default();
        for (line, position) in log.lines().zip(0..) {
            assert!(ledger.enter(position, &serde_json::from_str(line).unwrap()).is_ok(), "{line}");
        }
        assert_eq!(owners(&ledger, 104), [("c".into(), "v".into())]);
        assert_eq!(owners(&ledger, 105), []);
        assert!(ledger.behind(5).eq([""; 0]) && ledger.behind(6).eq(["q"]));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn nobody_changes_anothers_subscription_or_passes_the_limit(
            steps in prop::collection::vec(
                (select(&["u", "v"][..]), select(&["a", "b", "c", "d"][..]), any::<bool>(), prop::option::of(1..4u64)),
                0..40,
            ),
        ) {
            let mut ledger = Ledger::default();
            for ((user, id, subscribes, expiry), position) in steps.into_iter().zip(0..) {
                let at = position * 100;
                let definition = json!({"id": id, "expiry": expiry}).as_object().unwrap().clone();
                let event = match subscribes {
                    true => Event::Subscribe { user: user.into(), definition, limit: 2, at },
                    false => Event::Unsubscribe { user: user.into(), id: id.into(), at },
                };
                let split = |ledger: &Ledger| -> (Vec<_>, Vec<_>) {
                    owners(ledger, at).into_iter().partition(|(_, owner)| owner == user)
                };
                let (own, others) = split(&ledger);
                let has = |list: &[(String, String)]| list.iter().any(|(known, _)| known == id);
                let is_allowed = has(&own) || (subscribes && own.len() < 2 && !has(&others));
                let verdict = ledger.enter(position, &Record { relay: "r".into(), serial: 0, event });
                let (own_after, others_after) = split(&ledger);
                prop_assert_eq!((verdict.is_ok(), others_after), (is_allowed, others));
                prop_assert_eq!(has(&own_after), subscribes && is_allowed);
            }
        }
    }
}
