//! Counters that many threads add to without sharing a cache line.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crossbeam::utils::CachePadded;
use serde::{Serialize, Serializer};
use trommel_message::Reason;
use trommel_routing::RouterCounts;
use trommel_topics::internal::Ledger;

use crate::state::{HitCounts, Parts};
use crate::{Fate, Outcome};

const LANES: usize = 64;

/// What an engine has done since it was made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counters {
    /// Messages processed.
    pub messages: u64,
    /// Messages whose verdict was not to commit.
    pub refused: u64,
    /// Messages that were [discarded on purpose](crate::Fate::Discarded).
    pub discarded: u64,
    /// Subscribers, summed over all messages.
    pub matches: u64,
    /// The errors of all outcomes, fatal or not, by reason.
    #[serde(serialize_with = "by_code")]
    pub errors: BTreeMap<Reason, u64>,
    /// Copies that replication rules asked for.
    pub copies: u64,
    /// How often a Skip flag kept a rule from copying.
    pub skips: u64,
    /// For each replication rule in force, the messages that it copied.
    pub rules: BTreeMap<String, u64>,
    /// For each priority filter in force, the messages that it placed.
    pub filters: BTreeMap<String, u64>,
    /// For each router and message filter in force, by source, what it decided.
    pub routers: BTreeMap<String, RouterCounts>,
}

fn by_code<S: Serializer>(
    errors: &BTreeMap<Reason, u64>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(errors.iter().map(|(reason, count)| (reason.code(), count)))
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
    /// Each message counts here or as discarded, so that it takes one atomic write.
    undiscarded: AtomicU64,
    refused: AtomicU64,
    discarded: AtomicU64,
    matches: AtomicU64,
    copies: AtomicU64,
    skips: AtomicU64,
    errors: Mutex<BTreeMap<Reason, u64>>,
}

impl Shard {
    fn errors(&self) -> MutexGuard<'_, BTreeMap<Reason, u64>> {
        self.errors.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn count_hits(&self, parts: &Parts, outcome: &Outcome) {
        let hit =
            |counts: &HitCounts, name: &str| counts.get(name).map(|n| n.fetch_add(1, Relaxed));
        if let Some(filter) = outcome.priority().and_then(|placement| placement.filter()) {
            hit(&parts.filter_hits, filter);
        }
        let mut last = "";
        for rule in outcome.replicas().map(|replica| replica.rule()) {
            if std::mem::replace(&mut last, rule) != rule {
                hit(&parts.rule_hits, rule);
            }
        }
        self.copies.fetch_add(outcome.replicas().len() as u64, Relaxed);
        self.skips.fetch_add(outcome.replicas.skips() as u64, Relaxed);
    }

    #[cold]
    fn count_errors(&self, outcome: &Outcome) {
        self.refused.fetch_add((outcome.reason() != Reason::NONE).into(), Relaxed);
        let mut errors = self.errors();
        let mut reasons = outcome.errors().map(|problem| problem.reason()).peekable();
        while let Some(reason) = reasons.next() {
            let repeats = std::iter::from_fn(|| reasons.next_if_eq(&reason)).count();
            *errors.entry(reason).or_default() += 1 + repeats as u64;
        }
    }
}

pub(crate) struct Tally {
    shards: Box<[CachePadded<Shard>]>,
    pub ledger: Ledger,
}

impl Default for Tally {
    fn default() -> Tally {
        Tally {
            shards: (0..LANES).map(|_| CachePadded::default()).collect(),
            ledger: Ledger::default(),
        }
    }
}

impl Tally {
    #[inline]
    pub fn count(&self, lane: Lane, parts: &Parts, outcome: &Outcome) {
        let (shard, matches) = (&self.shards[lane.0], outcome.subscribers().len());
        let is_discarded = outcome.fate() == Fate::Discarded;
        if is_discarded { &shard.discarded } else { &shard.undiscarded }.fetch_add(1, Relaxed);
        if matches > 0 {
            shard.matches.fetch_add(matches as u64, Relaxed);
        }
        if outcome.is_placed || outcome.shows_replicas {
            shard.count_hits(parts, outcome);
        }
        if outcome.errors().len() > 0 {
            shard.count_errors(outcome);
        }
    }

    pub fn read(&self, parts: &Parts) -> Counters {
        let read = |counts: &HitCounts| {
            counts.iter().map(|(name, count)| (name.clone(), count.load(Relaxed))).collect()
        };
        let sources = parts.routers.iter().map(|router| &router.source);
        let routers = sources.flat_map(|at| parts.routers.counts(at).map(|n| (at.clone(), n)));
        let mut total = Counters {
            rules: read(&parts.rule_hits),
            filters: read(&parts.filter_hits),
            routers: routers.collect(),
            ..Counters::default()
        };
        for shard in &self.shards {
            let discarded = shard.discarded.load(Relaxed);
            total.messages += shard.undiscarded.load(Relaxed) + discarded;
            total.refused += shard.refused.load(Relaxed);
            total.discarded += discarded;
            total.matches += shard.matches.load(Relaxed);
            total.copies += shard.copies.load(Relaxed);
            total.skips += shard.skips.load(Relaxed);
            for (&reason, count) in shard.errors().iter() {
                *total.errors.entry(reason).or_default() += count;
            }
        }
        total
    }
}
