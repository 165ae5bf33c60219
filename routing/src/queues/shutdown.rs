//! Ending without losing a message.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::lanes::Queued;
use super::wakeup::Deadline;
use super::{CLOSED, PriorityQueues, QueueState, lock};
use crate::QueueName;

/// What [`PriorityQueues::shutdown`] hands back.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "these messages were never finished"]
#[non_exhaustive]
pub struct Leftovers<T> {
    /// The messages that were waiting or had failed, those of each context in order.
    pub messages: Vec<(QueueName, T)>,
    /// How many are still in flight, or behind one that is. If any, shut down again later.
    pub outstanding: usize,
}

impl<T> PriorityQueues<T> {
    /// Refuses further messages. Workers go on with those accepted, and are told
    /// [`Closed`](crate::TakeError::Closed) when there is none for them.
    pub fn close(&self) {
        // Under the lock, so that nobody is between deciding to wait for a context and waiting.
        let contexts = lock(&self.contexts);
        self.admission.admitted.fetch_or(CLOSED, SeqCst);
        self.is_closed.store(true, SeqCst);
        drop(contexts);
        self.wake_everyone();
    }

    /// Closes the queues, lets no more messages be taken, waits up to `timeout` for those in
    /// flight, and hands back all that is unfinished. Those count as cancelled.
    pub fn shutdown(&self, timeout: Duration) -> Leftovers<T> {
        self.is_shut_down.store(true, SeqCst);
        self.close();
        let mut messages = Vec::new();
        self.settled.until(&Deadline::after(timeout), || {
            self.collect(&mut messages);
            self.is_empty().then_some(())
        });
        Leftovers { messages, outstanding: self.len() }
    }

    fn collect(&self, messages: &mut Vec<(QueueName, T)>) {
        let mut hand_back = |Queued { token, ticket }| {
            self.lanes.of(ticket.queue.prefix()).tally.cancelled.fetch_add(1, SeqCst);
            messages.push((ticket.queue, token));
        };
        let mut contexts = lock(&self.contexts);
        let blocked = contexts.statuses().filter(|queue| queue.state == QueueState::Failed);
        let blocked: Vec<_> = blocked.map(|queue| queue.name).collect();
        let mut heads: Vec<_> = blocked.iter().filter_map(|at| contexts.take_failed(at)).collect();
        for (_, lane) in self.lanes.used() {
            heads.extend(lock(&lane.failed).drain(..));
            heads.extend(std::iter::from_fn(|| lane.ready.pop()));
        }
        for head in heads {
            let is_ordered = head.ticket.queue.prefix().is_ordered();
            let behind = is_ordered.then(|| contexts.evict(&head.ticket));
            std::iter::once(head).chain(behind.into_iter().flatten()).for_each(&mut hand_back);
        }
    }
}

impl<T> Drop for PriorityQueues<T> {
    fn drop(&mut self) {
        if !self.is_empty() {
            log::warn!("priority queues were dropped with {} unfinished messages", self.len());
        }
    }
}
