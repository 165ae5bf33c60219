//! The order of EOIO messages.
//!
//! A context is one FIFO whose messages each name their queue. Only its first message is offered
//! to workers, under that message's prefix. So when a filter change moves the context, the new
//! queue stands still until the former one has drained, and the queues need not know of filters.

use std::collections::VecDeque;

use ahash::AHashMap;

use super::lanes::{Lanes, Queued, Ticket};
use super::status::{QueueState, QueueStatus};
use crate::priority::ContextKey;
use crate::{Prefix, QueueName};

/// Where a context's first message is.
enum Head<T> {
    Offered,
    InFlight,
    Failed(Queued<T>),
}

struct Context<T> {
    head: Head<T>,
    head_prefix: Prefix,
    behind: VecDeque<Queued<T>>,
    /// One for each prefix it has had. Empty while the slot is free.
    queues: Vec<QueueStatus>,
}

impl<T> Context<T> {
    fn queue(&mut self, name: &QueueName) -> &mut QueueStatus {
        let known = self.queues.iter().position(|queue| queue.name.prefix() == name.prefix());
        let position = known.unwrap_or_else(|| {
            self.queues.push(QueueStatus::empty(*name));
            self.queues.len() - 1
        });
        &mut self.queues[position]
    }

    fn statuses(&self) -> impl Iterator<Item = QueueStatus> {
        self.queues.iter().filter(|queue| queue.depth > 0).map(|queue| match self.head {
            _ if queue.name.prefix() != self.head_prefix => {
                QueueStatus { state: QueueState::Stopped, ..*queue }
            }
            Head::Offered => QueueStatus { state: QueueState::Ready, ..*queue },
            Head::InFlight => QueueStatus { state: QueueState::Running, in_flight: 1, ..*queue },
            Head::Failed(_) => QueueStatus { state: QueueState::Failed, failed: 1, ..*queue },
        })
    }
}

pub(super) struct Contexts<T> {
    slot_of: AHashMap<ContextKey, u32>,
    slots: Vec<Context<T>>,
    free: Vec<u32>,
    /// For each prefix, how many of its messages are in flight and how many have failed.
    busy: [[u64; 2]; Prefix::COUNT],
    pub most: usize,
    /// How many callers wait for a context to be freed.
    pub sleepers: usize,
}

impl<T> Contexts<T> {
    pub fn new() -> Contexts<T> {
        let (slot_of, slots, free, busy) = Default::default();
        Contexts { slot_of, slots, free, busy, most: 0, sleepers: 0 }
    }

    pub fn len(&self) -> usize {
        self.slot_of.len()
    }

    pub fn busy(&self, prefix: Prefix) -> [u64; 2] {
        self.busy[prefix.position()]
    }

    /// Gives the entry back if its context is new and there is no room for another.
    pub fn append(&mut self, mut entry: Queued<T>, lanes: &Lanes<T>) -> Result<(), Queued<T>> {
        let name = entry.ticket.queue;
        let known = self.slot_of.get(&name.context_key()).copied();
        entry.ticket.slot = match known {
            Some(slot) => slot,
            None if self.len() < self.most => self.open(&name),
            None => return Err(entry),
        };
        let context = &mut self.slots[entry.ticket.slot as usize];
        let queue = context.queue(&name);
        queue.accepted += 1;
        queue.depth += 1;
        lanes.accept(name.prefix());
        match known {
            Some(_) => context.behind.push_back(entry),
            None => self.offer(entry, lanes),
        }
        Ok(())
    }

    fn open(&mut self, name: &QueueName) -> u32 {
        let slot = self.free.pop().unwrap_or_else(|| {
            let (behind, queues) = (VecDeque::new(), Vec::with_capacity(1));
            self.slots.push(Context {
                head: Head::Offered,
                head_prefix: name.prefix(),
                behind,
                queues,
            });
            self.slots.len() as u32 - 1
        });
        self.slot_of.insert(name.context_key(), slot);
        slot
    }

    fn close(&mut self, ticket: &Ticket) {
        let context = &mut self.slots[ticket.slot as usize];
        context.queues.clear();
        context.behind.shrink_to(4);
        self.slot_of.remove(&ticket.queue.context_key());
        self.free.push(ticket.slot);
    }

    /// Returns the former head.
    fn set_head(&mut self, slot: u32, head: Head<T>) -> Head<T> {
        let context = &mut self.slots[slot as usize];
        let counts = |head: &Head<T>| {
            [matches!(head, Head::InFlight), matches!(head, Head::Failed(_))].map(u64::from)
        };
        let (busy, old, new) =
            (&mut self.busy[context.head_prefix.position()], counts(&context.head), counts(&head));
        *busy = [0, 1].map(|kind| busy[kind] + new[kind] - old[kind]);
        std::mem::replace(&mut context.head, head)
    }

    fn offer(&mut self, entry: Queued<T>, lanes: &Lanes<T>) {
        self.set_head(entry.ticket.slot, Head::Offered);
        self.slots[entry.ticket.slot as usize].head_prefix = entry.ticket.queue.prefix();
        lanes.offer(entry);
    }

    pub fn start(&mut self, ticket: &Ticket) {
        self.set_head(ticket.slot, Head::InFlight);
    }

    pub fn retry(&mut self, entry: Queued<T>, lanes: &Lanes<T>) {
        self.slots[entry.ticket.slot as usize].queue(&entry.ticket.queue).retried += 1;
        self.offer(entry, lanes);
    }

    pub fn fail(&mut self, entry: Queued<T>) {
        self.set_head(entry.ticket.slot, Head::Failed(entry));
    }

    /// Offers the next message. Returns whether there was one; if not, the context is freed.
    pub fn finish(&mut self, ticket: &Ticket, is_acknowledged: bool, lanes: &Lanes<T>) -> bool {
        let context = &mut self.slots[ticket.slot as usize];
        let queue = context.queue(&ticket.queue);
        queue.depth -= 1;
        *if is_acknowledged { &mut queue.acknowledged } else { &mut queue.cancelled } += 1;
        let Some(next) = context.behind.pop_front() else {
            self.set_head(ticket.slot, Head::Offered);
            self.close(ticket);
            return false;
        };
        // A context that never empties would otherwise keep the memory of its longest backlog.
        if context.behind.capacity() > 64 + 8 * context.behind.len() {
            context.behind.shrink_to(2 * context.behind.len());
        }
        self.offer(next, lanes);
        true
    }

    /// Frees the context whose first message the caller holds, and returns the others.
    pub fn evict(&mut self, head: &Ticket) -> VecDeque<Queued<T>> {
        let behind = std::mem::take(&mut self.slots[head.slot as usize].behind);
        self.close(head);
        behind
    }

    fn slot(&self, name: &QueueName) -> Option<u32> {
        self.slot_of.get(&name.context_key()).copied()
    }

    /// The failed message in this queue.
    pub fn failed(&self, name: &QueueName) -> Option<&Queued<T>> {
        match &self.slots[self.slot(name)? as usize].head {
            Head::Failed(entry) if entry.ticket.queue == *name => Some(entry),
            _ => None,
        }
    }

    /// The caller must go on to retry, finish or evict it.
    pub fn take_failed(&mut self, name: &QueueName) -> Option<Queued<T>> {
        match self.set_head(self.failed(name)?.ticket.slot, Head::Offered) {
            Head::Failed(entry) => Some(entry),
            _ => None,
        }
    }

    pub fn status(&self, name: &QueueName) -> Option<QueueStatus> {
        self.slots[self.slot(name)? as usize].statuses().find(|queue| queue.name == *name)
    }

    pub fn statuses(&self) -> impl Iterator<Item = QueueStatus> {
        self.slots.iter().flat_map(Context::statuses)
    }
}
