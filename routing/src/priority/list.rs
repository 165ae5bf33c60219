//! The filters in their order, with an index that follows every change.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use ahash::AHashMap;
use trommel_selector::internal::Segments;

use super::filter::Compiled;
use super::index::FilterSegment;
use crate::AddressPattern;

#[derive(Clone, Default)]
pub(super) struct Sequence {
    pub ids: BTreeMap<String, AddressPattern>,
    pub filters: Vec<Arc<Compiled>>,
    pub index: Segments<FilterSegment>,
    ranks: AHashMap<Arc<str>, u64>,
}

impl Sequence {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.filters.binary_search_by_key(self.ranks.get(name)?, |filter| filter.rank).ok()
    }

    pub fn next_rank(&self) -> u64 {
        self.filters.last().map_or(0, |last| last.rank + 1)
    }

    /// It is not found until it is [indexed](Sequence::index_from).
    pub fn push(&mut self, filter: Arc<Compiled>) {
        self.ranks.insert(filter.name().into(), filter.rank);
        self.filters.push(filter);
    }

    pub fn index_from(&mut self, position: usize) {
        self.index.insert(self.filters[position..].to_vec());
    }

    /// The new one has the name and the rank of the old.
    pub fn replace(&mut self, position: usize, filter: Compiled) {
        self.index.remove_untidily(filter.rank);
        self.filters[position] = Arc::new(filter);
        self.index.insert(vec![self.filters[position].clone()]);
    }

    pub fn remove(&mut self, position: usize) {
        let filter = self.filters.remove(position);
        self.ranks.remove(filter.name());
        self.index.remove(filter.rank);
    }

    /// Replaces all the filters, whatever their ranks.
    pub fn arrange(&mut self, filters: Vec<Arc<Compiled>>) {
        *self = Sequence { ids: std::mem::take(&mut self.ids), ..Sequence::default() };
        for (rank, mut filter) in (0..).zip(filters) {
            if filter.rank != rank {
                Arc::make_mut(&mut filter).rank = rank;
            }
            self.push(filter);
        }
        self.index_from(0);
    }
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sequence").field(&self.ids).field(&self.filters).finish()
    }
}
