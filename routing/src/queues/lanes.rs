//! For each prefix, the messages that a worker may take now; and whose turn it is.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use crossbeam::queue::SegQueue;
use crossbeam::utils::CachePadded;

use crate::{Prefix, QueueName, QueueOptions};

pub(super) struct Queued<T> {
    pub token: T,
    pub ticket: Ticket,
}

/// All that the queues know of a message.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ticket {
    pub queue: QueueName,
    pub earlier_attempts: u32,
    /// Where an EOIO message's context is kept.
    pub slot: u32,
}

/// What workers write, away from the cache lines that producers write.
#[derive(Default)]
pub(super) struct WorkerCounts {
    pub acknowledged: AtomicU64,
    pub cancelled: AtomicU64,
    pub retried: AtomicU64,
    /// Counted only for large messages.
    pub in_flight: AtomicU32,
    weight: AtomicU32,
    /// Turns left in this round. Workers update it without synchronising: a lost update only
    /// lengthens or shortens one round.
    credit: AtomicU32,
    /// Asking is cheaper than popping in vain, and dearer than popping with success.
    was_empty: AtomicBool,
}

impl WorkerCounts {
    pub fn finished(&self) -> u64 {
        self.acknowledged.load(SeqCst) + self.cancelled.load(SeqCst)
    }
}

pub(super) struct Lane<T> {
    /// Of an EOIO context only the first message is ever here. It grows in blocks, so a high
    /// bound on messages costs no memory until it is used.
    pub ready: SegQueue<Queued<T>>,
    pub accepted: CachePadded<AtomicU64>,
    pub tally: CachePadded<WorkerCounts>,
    /// Failed EO messages. A failed EOIO message stays with its context.
    pub failed: Mutex<VecDeque<Queued<T>>>,
}

pub(super) struct Lanes<T> {
    lanes: Box<[Lane<T>]>,
    /// A bit for each prefix that has had a message.
    used: AtomicU32,
    large_parallel: AtomicU32,
}

const _: () = assert!(Prefix::COUNT <= u32::BITS as usize);

impl<T> Lanes<T> {
    pub fn new() -> Lanes<T> {
        let lane = |_| {
            let (ready, accepted, tally, failed) = Default::default();
            Lane { ready, accepted, tally, failed }
        };
        Lanes { lanes: Prefix::all().map(lane).collect(), used: 0.into(), large_parallel: 1.into() }
    }

    pub fn configure(&self, options: &QueueOptions) {
        self.large_parallel.store(options.large_message_parallel, SeqCst);
        for prefix in Prefix::all() {
            let weight = options.weights.get(&prefix).copied().unwrap_or(prefix.default_weight());
            self.of(prefix).tally.weight.store(weight, Relaxed);
            self.of(prefix).tally.credit.store(weight, Relaxed);
        }
    }

    #[inline]
    pub fn of(&self, prefix: Prefix) -> &Lane<T> {
        &self.lanes[prefix.position()]
    }

    /// The lanes that have had a message, from high priority to low.
    #[inline]
    pub fn used(&self) -> impl Iterator<Item = (Prefix, &Lane<T>)> {
        let mut bits = self.used.load(SeqCst);
        std::iter::from_fn(move || {
            let prefix = (bits != 0).then(|| Prefix::at(bits.trailing_zeros() as usize))?;
            bits &= bits - 1;
            Some((prefix, self.of(prefix)))
        })
    }

    /// Counts a new message. That comes before it can be taken.
    #[inline]
    pub fn accept(&self, prefix: Prefix) {
        let bit = 1 << prefix.position();
        if self.used.load(SeqCst) & bit == 0 {
            self.used.fetch_or(bit, SeqCst);
        }
        self.of(prefix).accepted.fetch_add(1, Relaxed);
    }

    #[inline]
    pub fn offer(&self, entry: Queued<T>) {
        self.of(entry.ticket.queue.prefix()).ready.push(entry);
    }

    /// Weighted round robin: the highest lane that has both a message and a turn left is served,
    /// and when there is none a new round begins.
    #[inline]
    pub fn next(&self) -> Option<Queued<T>> {
        let mut is_new_round = false;
        loop {
            let mut has_skipped = false;
            for (prefix, lane) in self.used() {
                let credit = lane.tally.credit.load(Relaxed);
                // In a new round, only another worker can have spent the credit. To skip the lane
                // then could leave this worker asleep beside a message.
                if credit == 0 && !is_new_round {
                    has_skipped = true;
                } else if let Some(entry) = self.pop(prefix, lane) {
                    lane.tally.credit.store(credit.saturating_sub(1), Relaxed);
                    return Some(entry);
                }
            }
            if !has_skipped {
                return None;
            }
            for (_, Lane { tally, .. }) in self.used() {
                tally.credit.store(tally.weight.load(Relaxed), Relaxed);
            }
            is_new_round = true;
        }
    }

    #[inline]
    fn pop(&self, prefix: Prefix, lane: &Lane<T>) -> Option<Queued<T>> {
        if prefix.is_large() {
            return self.pop_large(lane);
        }
        if lane.tally.was_empty.load(Relaxed) && lane.ready.is_empty() {
            return None;
        }
        let entry = lane.ready.pop();
        lane.tally.was_empty.store(entry.is_none(), Relaxed);
        entry
    }

    #[inline(never)]
    fn pop_large(&self, lane: &Lane<T>) -> Option<Queued<T>> {
        let (in_flight, most) = (&lane.tally.in_flight, self.large_parallel.load(SeqCst));
        // A place held in vain may have turned another worker away, so look again after it.
        while !lane.ready.is_empty() {
            in_flight.fetch_update(SeqCst, SeqCst, |now| (now < most).then_some(now + 1)).ok()?;
            if let Some(entry) = lane.ready.pop() {
                return Some(entry);
            }
            in_flight.fetch_sub(1, SeqCst);
        }
        None
    }
}
