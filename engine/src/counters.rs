//! Counters that many threads add to without sharing a cache line.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crossbeam::utils::CachePadded;
use trommel_message::Reason;

use crate::Outcome;

const LANES: usize = 64;

/// What an engine has done since it was made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Messages processed.
    pub messages: u64,
    /// Messages whose verdict was not to commit.
    pub refused: u64,
    /// Subscribers, summed over all messages.
    pub matches: u64,
    /// The errors of all outcomes, fatal or not, by reason.
    pub errors: BTreeMap<Reason, u64>,
}

/// The shard that one scratch counts in. Scratches take them in turn.
#[derive(Clone, Copy)]
pub(crate) struct Lane(usize);

impl Default for Lane {
    fn default() -> Lane {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Lane(NEXT.fetch_add(1, Relaxed) % LANES)
    }
}

#[derive(Default)]
struct Shard {
    messages: AtomicU64,
    refused: AtomicU64,
    matches: AtomicU64,
    errors: Mutex<BTreeMap<Reason, u64>>,
}

impl Shard {
    fn errors(&self) -> MutexGuard<'_, BTreeMap<Reason, u64>> {
        self.errors.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cold]
    fn count_errors(&self, outcome: &Outcome) {
        self.refused.fetch_add((outcome.reason() != Reason::NONE).into(), Relaxed);
        let mut errors = self.errors();
        for problem in outcome.errors() {
            *errors.entry(problem.reason()).or_default() += 1;
        }
    }
}

pub(crate) struct Tally(Box<[CachePadded<Shard>]>);

impl Default for Tally {
    fn default() -> Tally {
        Tally((0..LANES).map(|_| CachePadded::default()).collect())
    }
}

impl Tally {
    #[inline]
    pub fn count(&self, lane: Lane, outcome: &Outcome) {
        let (shard, matches) = (&self.0[lane.0], outcome.subscribers().len());
        shard.messages.fetch_add(1, Relaxed);
        if matches > 0 {
            shard.matches.fetch_add(matches as u64, Relaxed);
        }
        if outcome.errors().len() > 0 {
            shard.count_errors(outcome);
        }
    }

    pub fn read(&self) -> Counters {
        let mut total = Counters::default();
        for shard in &self.0 {
            total.messages += shard.messages.load(Relaxed);
            total.refused += shard.refused.load(Relaxed);
            total.matches += shard.matches.load(Relaxed);
            for (&reason, count) in shard.errors().iter() {
                *total.errors.entry(reason).or_default() += count;
            }
        }
        total
    }
}
