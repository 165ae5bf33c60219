//! Taking a message, and the ways to be done with it.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use trommel_message::Reason;

use super::lanes::{Queued, Ticket};
use super::wakeup::Deadline;
use super::{PriorityQueues, lock};
use crate::QueueName;

/// No message was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TakeError {
    /// None came in time.
    #[error("no message came in time")]
    Timeout,
    /// The queues are closed and have nothing for this worker, or are shut down. It should end.
    #[error("the priority queues are closed")]
    Closed,
}

impl TakeError {
    /// `MQRC_NO_MSG_AVAILABLE` or `MQRC_Q_MGR_STOPPING`.
    pub fn reason(&self) -> Reason {
        match self {
            TakeError::Timeout => Reason::NO_MSG_AVAILABLE,
            TakeError::Closed => Reason::Q_MGR_STOPPING,
        }
    }
}

/// A message in flight. One that is dropped, as by a worker's panic, has [failed](Delivery::fail).
#[must_use = "a delivery that is dropped has failed"]
pub struct Delivery<'q, T> {
    queues: &'q PriorityQueues<T>,
    /// `None` only while it is being consumed.
    entry: Option<Queued<T>>,
}

/// A delivery without its borrow, for owners that share the queues. It must be attached again.
#[doc(hidden)]
pub struct Detached<T>(Queued<T>);

impl<T> Detached<T> {
    /// `queues` must be those that it was taken from.
    pub fn attach(self, queues: &PriorityQueues<T>) -> Delivery<'_, T> {
        Delivery { queues, entry: Some(self.0) }
    }

    pub fn token(&self) -> &T {
        &self.0.token
    }

    pub fn queue(&self) -> &QueueName {
        &self.0.ticket.queue
    }

    pub fn attempt(&self) -> u32 {
        self.0.ticket.earlier_attempts.saturating_add(1)
    }
}

const HELD: &str = "a delivery holds its message until it is consumed";

impl<T> Delivery<'_, T> {
    #[inline]
    fn entry(&self) -> &Queued<T> {
        self.entry.as_ref().expect(HELD)
    }

    #[inline]
    fn into_entry(mut self) -> Queued<T> {
        self.entry.take().expect(HELD)
    }

    /// The token that was put.
    #[inline]
    pub fn token(&self) -> &T {
        &self.entry().token
    }

    /// The queue it was put to.
    #[inline]
    pub fn queue(&self) -> &QueueName {
        &self.entry().ticket.queue
    }

    /// How often it has been taken, this time included.
    pub fn attempt(&self) -> u32 {
        self.entry().ticket.earlier_attempts.saturating_add(1)
    }

    /// Finishes it as done. The next message of its context can start.
    #[inline]
    pub fn acknowledge(self) -> T {
        self.finish(true)
    }

    /// Finishes it as given up. The next message of its context can start.
    pub fn cancel(self) -> T {
        self.finish(false)
    }

    #[inline]
    fn finish(self, is_acknowledged: bool) -> T {
        let (queues, entry) = (self.queues, self.into_entry());
        queues.finish(&entry.ticket, is_acknowledged);
        queues.land(&entry.ticket);
        entry.token
    }

    /// Lets it be taken again, without delay. An EOIO message stays first in its context, and an
    /// EO message goes to the end of its queue.
    pub fn retry(self) {
        let (queues, entry) = (self.queues, self.into_entry());
        let ticket = entry.ticket;
        queues.offer_again(entry);
        queues.land(&ticket);
    }

    /// Sets it aside until [`retry_failed`](PriorityQueues::retry_failed) or
    /// [`cancel_failed`](PriorityQueues::cancel_failed). It keeps its place among `max_messages`,
    /// and an EOIO message blocks its own context.
    pub fn fail(self) {
        drop(self);
    }

    #[doc(hidden)]
    pub fn detach(self) -> Detached<T> {
        Detached(self.into_entry())
    }
}

impl<T> Drop for Delivery<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(entry) = self.entry.take() {
            self.queues.set_aside(entry);
        }
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for Delivery<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Delivery").field(self.queue()).field(self.token()).finish()
    }
}

impl<T> PriorityQueues<T> {
    /// The message whose turn it is. It waits up to `timeout` for one: `Duration::ZERO` does not
    /// wait, and `Duration::MAX` waits for ever.
    #[inline]
    pub fn take(&self, timeout: Duration) -> Result<Delivery<'_, T>, TakeError> {
        let attempt = || {
            // Read first, so that whatever was put before closing is found.
            let is_closed = self.is_closed.load(SeqCst);
            if is_closed && self.is_shut_down.load(SeqCst) {
                return Some(None);
            }
            let entry = self.lanes.next();
            (entry.is_some() || is_closed).then_some(entry)
        };
        let found = self.work.until(&Deadline::after(timeout), attempt);
        let entry = found.ok_or(TakeError::Timeout)?.ok_or(TakeError::Closed)?;
        if entry.ticket.queue.prefix().is_ordered() {
            lock(&self.contexts).start(&entry.ticket);
        }
        Ok(Delivery { queues: self, entry: Some(entry) })
    }

    #[inline]
    fn finish(&self, ticket: &Ticket, is_acknowledged: bool) {
        if ticket.queue.prefix().is_ordered() {
            self.finish_in_order(ticket, is_acknowledged);
        }
        let tally = &self.lanes.of(ticket.queue.prefix()).tally;
        if is_acknowledged { &tally.acknowledged } else { &tally.cancelled }.fetch_add(1, SeqCst);
    }

    fn finish_in_order(&self, ticket: &Ticket, is_acknowledged: bool) {
        let mut contexts = lock(&self.contexts);
        let has_next = contexts.finish(ticket, is_acknowledged, &self.lanes);
        let has_sleepers = contexts.sleepers > 0;
        drop(contexts);
        if has_next {
            self.work.ring();
        } else if has_sleepers {
            self.context_freed.notify_all();
        }
    }

    /// The last step of every flight.
    #[inline]
    fn land(&self, ticket: &Ticket) {
        if ticket.queue.prefix().is_large() {
            self.lanes.of(ticket.queue.prefix()).tally.in_flight.fetch_sub(1, SeqCst);
            self.work.ring();
        }
        self.settled.ring();
    }

    fn offer_again(&self, mut entry: Queued<T>) {
        let prefix = entry.ticket.queue.prefix();
        entry.ticket.earlier_attempts = entry.ticket.earlier_attempts.saturating_add(1);
        self.lanes.of(prefix).tally.retried.fetch_add(1, Relaxed);
        match prefix.is_ordered() {
            true => lock(&self.contexts).retry(entry, &self.lanes),
            false => self.lanes.offer(entry),
        }
        self.work.ring();
    }

    #[cold]
    fn set_aside(&self, entry: Queued<T>) {
        let ticket = entry.ticket;
        match ticket.queue.prefix() {
            prefix if prefix.is_ordered() => lock(&self.contexts).fail(entry),
            prefix => lock(&self.lanes.of(prefix).failed).push_back(entry),
        }
        self.land(&ticket);
    }

    /// The oldest first.
    fn take_failed(&self, queue: &QueueName, most: usize) -> Vec<Queued<T>> {
        if queue.prefix().is_ordered() {
            let mut contexts = lock(&self.contexts);
            return (most > 0).then(|| contexts.take_failed(queue)).flatten().into_iter().collect();
        }
        let mut failed = lock(&self.lanes.of(queue.prefix()).failed);
        let count = failed.len().min(most);
        failed.drain(..count).collect()
    }

    /// The tokens of a queue's failed messages, the oldest first. An EOIO queue has one at most.
    pub fn failed(&self, queue: &QueueName) -> Vec<T>
    where
        T: Clone,
    {
        let token = |entry: &Queued<T>| entry.token.clone();
        match queue.prefix().is_ordered() {
            true => lock(&self.contexts).failed(queue).map(token).into_iter().collect(),
            false => lock(&self.lanes.of(queue.prefix()).failed).iter().map(token).collect(),
        }
    }

    /// Lets the failed messages of a queue be taken again. Returns how many there were.
    pub fn retry_failed(&self, queue: &QueueName) -> usize {
        let failed = self.take_failed(queue, usize::MAX);
        let count = failed.len();
        failed.into_iter().for_each(|entry| self.offer_again(entry));
        self.settled.ring();
        count
    }

    /// Cancels the oldest failed message of a queue, if it has one, and returns its token.
    pub fn cancel_failed(&self, queue: &QueueName) -> Option<T> {
        let entry = self.take_failed(queue, 1).pop()?;
        self.finish(&entry.ticket, false);
        self.settled.ring();
        Some(entry.token)
    }
}
