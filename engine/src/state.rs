//! What an engine holds beside topics. It is swapped in together with them, in one snapshot.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use trommel_message::Message;
use trommel_replication::internal::Table;
use trommel_routing::{Exchanges, PriorityFilters, Routers};
use trommel_topics::internal::Snapshot;

use crate::Warning;

/// How often each filter or rule has applied. A name keeps its count through changes.
pub(crate) type HitCounts = BTreeMap<String, Arc<AtomicU64>>;

/// A clone is cheap.
#[derive(Clone, Default)]
pub(crate) struct Parts {
    pub hash: u64,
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
}

impl Parts {
    #[inline]
    pub fn of(state: &Snapshot) -> &Parts {
        state.attachment().expect("an engine is configured before anybody can use it")
    }

    #[inline]
    pub fn places(&self, message: &Message<'_>) -> bool {
        self.places_all || message.xi().is_some()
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
