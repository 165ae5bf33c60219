//! The subscriptions that consumers make themselves.

mod answer;
pub(crate) mod control;
mod ledger;
pub(crate) mod log;
mod request;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use trommel_definitions::internal::Allowed;
use trommel_engine::{Engine, Subscription, SubscriptionId};
use trommel_message::internal::Escaped;

pub(crate) use self::answer::{Answer, Refusal};
use self::ledger::Granted;
pub(crate) use self::ledger::{Event, Ledger, Record};
pub(crate) use self::request::Request;
use crate::control_destinations::Occasion;
use crate::settings::Settings;

/// In milliseconds since 1970.
fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

/// The ledger, and what of it is in this relay's engine.
pub(crate) struct Requests {
    pub ledger: Ledger,
    /// This relay's name in the log.
    pub relay: String,
    records_signed: u64,
    /// One without an id is dormant: today's configuration does not allow it.
    taken_up: BTreeMap<String, (Arc<Granted>, Option<SubscriptionId>)>,
    next_expiry: Option<u64>,
}

impl Requests {
    pub fn new() -> Requests {
        use std::hash::{BuildHasher, RandomState};
        let relay = format!("{}-{:016x}", std::process::id(), RandomState::new().hash_one(now()));
        let (ledger, records_signed, taken_up, next_expiry) = Default::default();
        Requests { ledger, relay, records_signed, taken_up, next_expiry }
    }

    pub fn sign(&mut self, event: Event) -> Record {
        self.records_signed += 1;
        Record { relay: self.relay.clone(), serial: self.records_signed, event }
    }

    pub fn has_in_force(&self, id: &str) -> bool {
        matches!(self.taken_up.get(id), Some((_, Some(_))))
    }

    pub fn count_in_force(&self) -> usize {
        self.taken_up.values().filter(|(_, id)| id.is_some()).count()
    }

    /// Whether the engine holds one that has expired.
    pub fn has_expired(&self) -> bool {
        self.next_expiry.is_some_and(|end| end <= now())
    }

    /// The event that ends a subscription whose destination has gone, unless it has been replaced.
    pub fn ending(&self, id: String) -> Option<Event> {
        let position = self.taken_up.get(&id)?.0.position;
        Some(Event::End { id, position })
    }

    /// Takes one out of the engine at once, before the log says that it has ended.
    pub fn suspend(&mut self, name: &str, engine: &Engine) {
        if let Some(id) = self.taken_up.get_mut(name).and_then(|(_, id)| id.take()) {
            _ = engine.unsubscribe(id);
        }
    }

    /// The other relays that have not yet seen this position.
    pub fn others_behind(&self, position: u64) -> Vec<String> {
        self.ledger.behind(position).filter(|relay| *relay != self.relay).map(Into::into).collect()
    }

    /// Takes them all out of the engine, so that a new configuration can have any name.
    pub fn withdraw(&mut self, engine: &Engine) {
        for id in std::mem::take(&mut self.taken_up).into_values().filter_map(|(_, id)| id) {
            _ = engine.unsubscribe(id);
        }
    }

    /// Makes the engine agree with the ledger.
    pub fn enforce(&mut self, engine: &Engine, settings: &Settings) {
        let now = now();
        let is_stale = |name: &String, (taken, _): &mut (Arc<Granted>, _)| {
            self.ledger.get(name, now) != Some(taken)
        };
        for id in self.taken_up.extract_if(.., is_stale).filter_map(|(_, (_, id))| id) {
            _ = engine.unsubscribe(id);
        }
        let mut new: Vec<_> =
            self.ledger.live(now).filter(|it| !self.taken_up.contains_key(it.id())).collect();
        new.sort_unstable_by_key(|granted| granted.position);
        let (mut allowed, mut subscriptions, mut results) = (Vec::new(), Vec::new(), Vec::new());
        for granted in new {
            match request::permitted(
                &granted.definition,
                &granted.user,
                settings,
                Occasion::Restoring,
            ) {
                Ok(subscription) => {
                    let rest = granted.ends_at.map(|end| Duration::from_millis(end - now));
                    let subscription = rest.into_iter().fold(subscription, Subscription::expiry);
                    // It was judged when it was asked for, by the release of that day.
                    subscriptions.push(Allowed::codes().fold(subscription, Subscription::allow));
                    allowed.push(granted);
                }
                Err(refusal) => results.push((granted, Err(refusal))),
            }
        }
        let made =
            engine.subscribe_all(subscriptions).into_iter().map(|made| made.map_err(Refusal::from));
        for (granted, result) in allowed.into_iter().zip(made).chain(results) {
            if let Err(refusal) = &result {
                let (id, user) = (Escaped(granted.id()), Escaped(&granted.user));
                ::log::error!(
                    "the subscription `{id}` of `{user}` is not in force: {}",
                    refusal.text
                );
            }
            self.taken_up.insert(granted.id().into(), (granted.clone(), result.ok()));
        }
        self.next_expiry = self.taken_up.values().filter_map(|(granted, _)| granted.ends_at).min();
    }
}
