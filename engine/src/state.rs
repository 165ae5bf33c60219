//! All that a message depends on, which one atomic load gives.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use arc_swap::ArcSwap;
use trommel_message::Message;
use trommel_replication::internal::Table;
use trommel_routing::{Exchanges, PriorityFilters, Routers};
use trommel_selector::Lists;
use trommel_topics::Topics;
use trommel_topics::internal::{Owner, Snapshot};

use crate::config::HostChoices;
use crate::{Error, Warning};

#[derive(Default)]
pub(crate) struct State {
    pub topics: Arc<Snapshot>,
    pub parts: Arc<Parts>,
}

impl State {
    pub fn lists(&self) -> &Lists {
        &self.topics.settings().lists
    }

    pub fn hash(&self) -> u64 {
        self.parts.hash ^ self.lists().fingerprint().unwrap_or(0)
    }
}

/// Topics, and the [`State`] that follows them. Every swap happens under their writers' lock.
pub(crate) struct Live {
    pub topics: Topics,
    pub state: Arc<ArcSwap<State>>,
}

impl Live {
    pub fn new() -> Live {
        let live = Live { topics: Topics::new(), state: Arc::default() };
        let state = live.state.clone();
        Owner(&live.topics).follow(move |topics| {
            let parts = state.load().parts.clone();
            state.store(Arc::new(State { topics, parts }));
        });
        live
    }

    pub fn parts(&self) -> Arc<Parts> {
        self.state.load().parts.clone()
    }

    /// Puts an edited copy of the parts in force, if `edit` succeeds.
    pub fn edit<T>(&self, edit: impl FnOnce(&mut Parts) -> Result<T, Error>) -> Result<T, Error> {
        Owner(&self.topics).while_unchanged(|| {
            let before = self.state.load_full();
            let mut parts = Parts { host_choices: None, ..Parts::clone(&before.parts) };
            let result = edit(&mut parts)?;
            let (topics, parts) = (before.topics.clone(), Arc::new(parts.follow(&before.parts)));
            self.state.store(Arc::new(State { topics, parts }));
            Ok(result)
        })
    }
}

/// How often each filter or rule has applied. A name keeps its count through changes.
pub(crate) type HitCounts = HashMap<String, Arc<AtomicU64>>;

/// What an engine holds beside topics. A clone is cheap.
#[derive(Clone, Default)]
pub(crate) struct Parts {
    /// Without the lists' entries.
    pub hash: u64,
    /// `None` once a call has edited the parts, or if they cannot be compared with a configuration.
    pub host_choices: Option<HostChoices>,
    pub warnings: Arc<[Warning]>,
    pub filters: PriorityFilters,
    /// Whether the configuration has a `[priority]` table.
    pub configures_priority: bool,
    pub exchanges: Exchanges,
    pub routers: Routers,
    pub rules: Arc<Table>,
    pub filter_hits: Arc<HitCounts>,
    pub rule_hits: Arc<HitCounts>,
    /// Whether even a message without XI attributes gets a priority queue.
    pub places_all: bool,
    pub counts_subscriptions: bool,
    pub keeps_coa_cod: bool,
    /// Whether a message without a topic is a publication even while nobody subscribes to `#`.
    pub publishes_all: bool,
}

impl Parts {
    #[inline]
    pub fn places(&self, message: &Message<'_>) -> bool {
        self.places_all || message.xi().is_some()
    }

    pub fn can_carry(&self) -> bool {
        self.places_all || !(self.routers.is_empty() && self.exchanges.is_empty())
    }

    /// Where no exchange is declared, a message's exchange is only a fact about its past.
    #[inline]
    pub fn exchanges_apply(&self, message: &Message<'_>) -> bool {
        !self.exchanges.is_empty() && message.exchange().is_some()
    }

    /// Brings what is derived up to date. Counts are carried over from `previous`.
    pub fn follow(mut self, previous: &Parts) -> Parts {
        fn carry<'n>(names: impl Iterator<Item = &'n str>, old: &HitCounts) -> Arc<HitCounts> {
            let count = |name: &str| (name.to_owned(), old.get(name).cloned().unwrap_or_default());
            Arc::new(names.map(count).collect())
        }
        self.places_all = self.configures_priority || self.filters.can_apply();
        let filters = self.filters.iter().filter(|_| self.places_all);
        self.filter_hits = carry(filters.map(|filter| &*filter.name), &previous.filter_hits);
        let rules = (0..self.rules.len()).map(|rule| self.rules.name(rule));
        self.rule_hits = carry(rules, &previous.rule_hits);
        self
    }
}
