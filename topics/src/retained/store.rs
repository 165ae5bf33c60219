//! The retained publications of one node, in the order of their topics.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Included, Unbounded};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use serde::{Deserialize, Serialize};
use trommel_definitions::internal::error;
use trommel_message::internal::Quoted;
use trommel_message::{Message, Reason};

use crate::{Error, Options};

/// How a publication came to this node, which decides who may have it later.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Arrival {
    pub via_cluster: bool,
    pub neighbour: Option<String>,
    pub route: Vec<String>,
    pub is_local_only: bool,
}

/// A retained publication. Every later release must read what this serialises to.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
#[doc(hidden)]
pub struct Held {
    /// `None` for one that the state file had, but that could not be read.
    #[serde(deserialize_with = "envelope")]
    pub(crate) message: Option<Message<'static>>,
    /// In milliseconds since 1970.
    pub(crate) expires_at: Option<u64>,
    pub(crate) arrival: Arrival,
}

fn envelope<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> Result<Option<Message<'static>>, D::Error> {
    let message = Message::from_envelope_value(Deserialize::deserialize(from)?);
    message.map(Some).map_err(serde::de::Error::custom)
}

impl Held {
    pub fn unreadable() -> Held {
        Held { message: None, expires_at: None, arrival: Arrival::default() }
    }

    pub(crate) fn is_persistent(&self) -> bool {
        self.message.as_ref().is_none_or(|message| message.md().persistence() == 1)
    }

    pub(crate) fn has_expired(&self, now: u64) -> bool {
        self.expires_at.is_some_and(|end| end <= now)
    }

    fn size(&self, topic: &str) -> usize {
        topic.len() + self.message.as_ref().map_or(0, Message::size)
    }
}

#[derive(Default)]
pub(crate) struct Store {
    by_topic: BTreeMap<Arc<str>, Arc<Held>>,
    by_expiry: BTreeSet<(u64, Arc<str>)>,
    bytes: usize,
}

/// The lock is never held during I/O or the evaluation of a selector.
#[derive(Default)]
pub(crate) struct SharedStore(RwLock<Store>);

impl SharedStore {
    pub fn read(&self) -> RwLockReadGuard<'_, Store> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self) -> RwLockWriteGuard<'_, Store> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store {
    pub fn len(&self) -> usize {
        self.by_topic.len()
    }

    pub fn get(&self, topic: &str) -> Option<&Arc<Held>> {
        self.by_topic.get(topic)
    }

    pub fn insert(&mut self, topic: Arc<str>, held: Arc<Held>) {
        self.remove(&topic);
        self.bytes += held.size(&topic);
        self.by_expiry.extend(held.expires_at.map(|end| (end, topic.clone())));
        self.by_topic.insert(topic, held);
    }

    pub fn remove(&mut self, topic: &str) {
        if let Some((topic, held)) = self.by_topic.remove_entry(topic) {
            self.bytes -= held.size(&topic);
            held.expires_at.map(|end| self.by_expiry.remove(&(end, topic)));
        }
    }

    pub fn expired(&self, now: u64) -> impl Iterator<Item = &Arc<str>> {
        self.by_expiry.iter().take_while(move |(end, _)| *end <= now).map(|(_, topic)| topic)
    }

    /// Those on `prefix` and, if `and_below`, in its subtree. `None` is the root.
    pub fn at(&self, prefix: Option<&str>, and_below: bool) -> Vec<(Arc<str>, Arc<Held>)> {
        let start = prefix.map_or_else(String::new, |prefix| format!("{prefix}/"));
        let below = self.by_topic.range::<str, _>((Included(start.as_str()), Unbounded));
        let below = below.take_while(|(topic, _)| and_below && topic.starts_with(&start));
        let own = prefix.and_then(|prefix| self.by_topic.get_key_value(prefix));
        own.into_iter().chain(below).map(|(topic, held)| (topic.clone(), held.clone())).collect()
    }

    /// Whether a message of `size` fits on each of `topics`, once what it replaces and what has
    /// expired are gone.
    pub fn check_room(
        &self,
        topics: &[&str],
        size: usize,
        now: u64,
        options: &Options,
    ) -> Result<(), Error> {
        let mut count = self.len() + topics.len();
        let mut bytes = self.bytes + topics.iter().map(|topic| topic.len() + size).sum::<usize>();
        let expired = self.expired(now).map(|topic| &**topic).filter(|it| !topics.contains(it));
        let mut leaving = topics.iter().copied().chain(expired);
        let (most, most_bytes) = (options.retained_publications, options.retained_bytes);
        while count > most || bytes > most_bytes {
            let Some(topic) = leaving.next() else {
                let (key, limit) = match count > most {
                    true => ("retained_publications", most),
                    false => ("retained_bytes", most_bytes),
                };
                let text = format!(
                    "the publication on {} cannot be retained: the limit `{key}` is {limit}",
                    Quoted(topics[0])
                );
                return Err(error(Reason::PUT_NOT_RETAINED, text));
            };
            if let Some(held) = self.get(topic) {
                (count, bytes) = (count - 1, bytes - held.size(topic));
            }
        }
        Ok(())
    }
}

#[test]
fn a_subtree_is_found_without_its_neighbours() {
    let mut store = Store::default();
    for topic in ["a", "a!", "a.b", "a/", "a/x", "a/x/y", "a0", "ab/x", "b/a"] {
        store.insert(topic.into(), Arc::new(Held::unreadable()));
    }
    let at = |prefix, and_below| {
        store.at(prefix, and_below).iter().map(|it| &*it.0).collect::<Vec<_>>().join(" ")
    };
    assert_eq!([at(Some("a"), true), at(Some("a"), false)], ["a a/ a/x a/x/y", "a"]);
    assert_eq!(store.at(None, true).len(), 9);
}
