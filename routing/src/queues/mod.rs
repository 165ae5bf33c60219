//! Bounded in-memory priority queues.
//!
//! An EO message passes through crossbeam's lock-free queues alone. EOIO contexts are kept under
//! one mutex, which is never held while a caller's work runs.

mod contexts;
mod delivery;
mod lanes;
mod options;
mod shutdown;
mod status;
mod wakeup;

use std::fmt;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crossbeam::utils::CachePadded;
use trommel_message::Reason;

use self::contexts::Contexts;
pub use self::delivery::{Delivery, Detached, TakeError};
use self::lanes::{Lanes, Queued, Ticket};
pub use self::options::QueueOptions;
pub use self::shutdown::Leftovers;
pub use self::status::{QueueState, QueueStatus};
use self::wakeup::{Deadline, Wakeup};
use crate::{Error, QueueName};

/// Queues of the caller's tokens, from which any number of worker threads take.
///
/// They are not durable: what is in them when the process ends is gone.
pub struct PriorityQueues<T> {
    lanes: Lanes<T>,
    admission: CachePadded<Admission>,
    contexts: CachePadded<Mutex<Contexts<T>>>,
    context_freed: Condvar,
    /// Rung when a message can be taken.
    work: Wakeup,
    /// Rung when a worker is done with a message, one way or another.
    settled: Wakeup,
    is_closed: AtomicBool,
    is_shut_down: AtomicBool,
}

/// The bound on messages, in the producers' cache line.
#[derive(Default)]
struct Admission {
    /// How many messages were ever given a place, and [`CLOSED`].
    admitted: AtomicU64,
    /// At most how many have finished. Workers' counts are read only when this says "full".
    known_finished: AtomicU64,
    most: AtomicU64,
}

/// Shares a word with the count, so that no message is admitted once it is set.
const CLOSED: u64 = 1 << 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Refusal {
    #[error("the priority queues are full (setting `max_messages`)")]
    Messages,
    #[error("the priority queues have no room for another EOIO context (setting `max_contexts`)")]
    Contexts,
    #[error("the priority queues are closed")]
    Closed,
}

/// A message was not accepted. It holds the caller's token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{refusal}")]
pub struct PutError<T> {
    refusal: Refusal,
    token: T,
}

impl<T> PutError<T> {
    /// `MQRC_Q_FULL`, or `MQRC_Q_MGR_STOPPING` once the queues are closed.
    pub fn reason(&self) -> Reason {
        if self.refusal == Refusal::Closed { Reason::Q_MGR_STOPPING } else { Reason::Q_FULL }
    }

    /// The token that was not accepted.
    pub fn into_token(self) -> T {
        self.token
    }
}

/// A panic can come only from a token's `clone`, which leaves what the mutex guards whole.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<T> PriorityQueues<T> {
    /// Empty queues. It fails if an option is out of range.
    pub fn new(options: QueueOptions) -> Result<PriorityQueues<T>, Error> {
        let queues = PriorityQueues {
            lanes: Lanes::new(),
            admission: CachePadded::default(),
            contexts: Mutex::new(Contexts::new()).into(),
            context_freed: Condvar::new(),
            work: Wakeup::new(),
            settled: Wakeup::new(),
            is_closed: false.into(),
            is_shut_down: false.into(),
        };
        queues.set_options(options)?;
        Ok(queues)
    }

    /// Changes the bounds and weights. Messages beyond a lowered bound stay.
    pub fn set_options(&self, options: QueueOptions) -> Result<(), Error> {
        options.check()?;
        let mut contexts = lock(&self.contexts);
        contexts.most = options.max_contexts;
        self.admission.most.store(options.max_messages as u64, SeqCst);
        self.lanes.configure(&options);
        drop(contexts);
        self.wake_everyone();
        Ok(())
    }

    fn wake_everyone(&self) {
        self.context_freed.notify_all();
        self.work.ring();
        self.settled.ring();
    }

    /// Adds a message to the end of a queue.
    ///
    /// If there is no room it waits up to `timeout`: `Duration::ZERO` refuses at once, and
    /// `Duration::MAX` waits for ever. The order of an EOIO context is the order of these calls.
    #[inline]
    pub fn put(&self, queue: &QueueName, token: T, timeout: Duration) -> Result<(), PutError<T>> {
        let deadline = Deadline::after(timeout);
        let entry =
            Queued { token, ticket: Ticket { queue: *queue, earlier_attempts: 0, slot: 0 } };
        if queue.prefix().is_ordered() {
            self.put_in_order(entry, &deadline)?;
        } else if let Err(refusal) = self.admit(&deadline) {
            return Err(PutError { refusal, token: entry.token });
        } else {
            self.lanes.accept(queue.prefix());
            self.lanes.offer(entry);
        }
        self.work.ring();
        if self.is_closed.load(SeqCst) {
            // A shutdown that began after this message was admitted is waiting for it.
            self.settled.ring();
        }
        Ok(())
    }

    fn put_in_order(&self, mut entry: Queued<T>, deadline: &Deadline) -> Result<(), PutError<T>> {
        loop {
            if let Err(refusal) = self.admit(deadline) {
                return Err(PutError { refusal, token: entry.token });
            }
            let mut contexts = lock(&self.contexts);
            let Err(refused) = contexts.append(entry, &self.lanes) else { return Ok(()) };
            entry = refused;
            // Its place must not be kept from messages whose contexts exist.
            let is_closed = self.admission.admitted.fetch_sub(1, SeqCst) & CLOSED != 0;
            self.settled.ring();
            match deadline.left() {
                _ if is_closed => {}
                None => return Err(PutError { refusal: Refusal::Contexts, token: entry.token }),
                Some(left) => {
                    contexts.sleepers += 1;
                    let woken = self.context_freed.wait_timeout(contexts, left);
                    woken.unwrap_or_else(PoisonError::into_inner).0.sleepers -= 1;
                }
            }
        }
    }

    /// Takes one of the `max_messages` places.
    #[inline]
    fn admit(&self, deadline: &Deadline) -> Result<(), Refusal> {
        self.settled.until(deadline, || self.try_admit()).unwrap_or(Err(Refusal::Messages))
    }

    #[inline]
    fn try_admit(&self) -> Option<Result<(), Refusal>> {
        let Admission { admitted, known_finished, most } = &*self.admission;
        let mut count = admitted.load(SeqCst);
        while count & CLOSED == 0 {
            let most = most.load(SeqCst);
            if count >= known_finished.load(Relaxed) + most {
                let finished = self.finished();
                known_finished.store(finished, Relaxed);
                if count >= finished + most {
                    return None;
                }
            }
            match admitted.compare_exchange_weak(count, count + 1, SeqCst, SeqCst) {
                Ok(_) => return Some(Ok(())),
                Err(now) => count = now,
            }
        }
        Some(Err(Refusal::Closed))
    }

    fn finished(&self) -> u64 {
        self.lanes.used().map(|(_, lane)| lane.tally.finished()).sum()
    }

    /// How many messages are unfinished: waiting, in flight or failed.
    pub fn len(&self) -> usize {
        let finished = self.finished();
        ((self.admission.admitted.load(SeqCst) & !CLOSED) - finished) as usize
    }

    /// Whether every accepted message has finished.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many EOIO contexts have unfinished messages. The others take no room.
    #[doc(hidden)]
    pub fn context_count(&self) -> usize {
        lock(&self.contexts).len()
    }
}

impl<T> fmt::Debug for PriorityQueues<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PriorityQueues").field("len", &self.len()).finish_non_exhaustive()
    }
}
