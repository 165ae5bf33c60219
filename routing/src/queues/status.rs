//! Depth, state and counts.

use std::sync::atomic::Ordering::SeqCst;

use serde::Serialize;

use super::{PriorityQueues, lock};
use crate::{Prefix, QueueName};

/// What a queue is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum QueueState {
    /// It has no unfinished message.
    Empty,
    /// Its messages wait for a worker.
    Ready,
    /// A message is in flight.
    Running,
    /// It waits until earlier messages of its EOIO context, in another queue, have finished.
    Stopped,
    /// A message has failed. That blocks an EOIO queue, but no other.
    Failed,
}

/// A queue's depth, state and counts. While workers run, the figures may be a moment apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct QueueStatus {
    /// The queue, or only a prefix.
    pub name: QueueName,
    /// What it is doing.
    pub state: QueueState,
    /// Its unfinished messages: waiting, in flight or failed.
    pub depth: u64,
    /// How many of those workers hold.
    pub in_flight: u64,
    /// How many of those have failed.
    pub failed: u64,
    /// How many messages it has accepted. An EOIO queue's counts end when its context is freed.
    pub accepted: u64,
    /// How many were acknowledged.
    pub acknowledged: u64,
    /// How many were cancelled, or handed back at shutdown.
    pub cancelled: u64,
    /// How many retries there were.
    pub retried: u64,
}

impl QueueStatus {
    pub(super) fn empty(name: QueueName) -> QueueStatus {
        let [depth, in_flight, failed, accepted, acknowledged, cancelled, retried] = [0; 7];
        let state = QueueState::Empty;
        QueueStatus {
            name,
            state,
            depth,
            in_flight,
            failed,
            accepted,
            acknowledged,
            cancelled,
            retried,
        }
    }
}

impl<T> PriorityQueues<T> {
    /// The status of a queue. EO queues that differ only after the prefix are one queue here,
    /// named by the prefix.
    pub fn status(&self, queue: &QueueName) -> QueueStatus {
        match queue.prefix().is_ordered() {
            true => lock(&self.contexts).status(queue).unwrap_or(QueueStatus::empty(*queue)),
            false => self.prefix_status(queue.prefix()),
        }
    }

    /// The sum of all the queues that this prefix has had.
    pub fn prefix_status(&self, prefix: Prefix) -> QueueStatus {
        let lane = self.lanes.of(prefix);
        let [acknowledged, cancelled, retried, accepted] =
            [&lane.tally.acknowledged, &lane.tally.cancelled, &lane.tally.retried, &*lane.accepted]
                .map(|count| count.load(SeqCst));
        let (depth, ready) = (accepted - acknowledged - cancelled, lane.ready.len() as u64);
        let [in_flight, failed] = if prefix.is_ordered() {
            lock(&self.contexts).busy(prefix)
        } else {
            let failed = lock(&lane.failed).len() as u64;
            [depth.saturating_sub(ready + failed), failed]
        };
        let state = match (failed, in_flight, ready, depth) {
            (1.., ..) => QueueState::Failed,
            (_, 1.., ..) => QueueState::Running,
            (_, _, 1.., _) => QueueState::Ready,
            (.., 1..) => QueueState::Stopped,
            _ => QueueState::Empty,
        };
        let name = QueueName::of(prefix);
        QueueStatus {
            name,
            state,
            depth,
            in_flight,
            failed,
            accepted,
            acknowledged,
            cancelled,
            retried,
        }
    }

    /// The EOIO queues that hold messages of the context with this name, at any site and for any
    /// receiver, ordered by name.
    pub fn find_context(&self, context: &str) -> Vec<QueueStatus> {
        self.ordered_queues(|queue| queue.name.has_context(context))
    }

    fn ordered_queues(&self, is_wanted: impl Fn(&QueueStatus) -> bool) -> Vec<QueueStatus> {
        let mut queues: Vec<_> = lock(&self.contexts).statuses().filter(is_wanted).collect();
        queues.sort_unstable_by(|a, b| a.name.as_str().cmp(b.name.as_str()));
        queues
    }

    /// Each prefix that has had a message, from high priority to low, and then each EOIO queue
    /// that has one now, ordered by name.
    pub fn statuses(&self) -> Vec<QueueStatus> {
        let prefixes = self.lanes.used().map(|(prefix, _)| self.prefix_status(prefix));
        prefixes.chain(self.ordered_queues(|_| true)).collect()
    }
}
