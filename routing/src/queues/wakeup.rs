//! Waiting for a condition that others change without a lock.

use std::cell::OnceCell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, Sender, bounded};
use crossbeam::utils::{Backoff, CachePadded};

/// A few microseconds in which the other side gets a run of messages ahead. Threads that follow
/// each other message by message pass every cache line back and forth, which halves their rate.
const HEAD_START_SPINS: u32 = 128;

/// A timeout that starts when it is first needed, so that a call that need not wait reads no clock.
pub(super) struct Deadline {
    timeout: Duration,
    start: OnceCell<Instant>,
}

impl Deadline {
    #[inline]
    pub fn after(timeout: Duration) -> Deadline {
        Deadline { timeout, start: OnceCell::new() }
    }

    /// `None` once it has passed.
    pub fn left(&self) -> Option<Duration> {
        let left = self.timeout.checked_sub(self.start.get_or_init(Instant::now).elapsed());
        left.filter(|left| !left.is_zero())
    }
}

/// Its sleepers must all wait for the same thing, since one is woken for all. Whoever makes that
/// thing true does so with a `SeqCst` operation and then rings.
pub(super) struct Wakeup {
    sleepers: CachePadded<AtomicUsize>,
    sender: Sender<()>,
    receiver: Receiver<()>,
}

impl Wakeup {
    pub fn new() -> Wakeup {
        let (sender, receiver) = bounded(1);
        Wakeup { sleepers: CachePadded::default(), sender, receiver }
    }

    #[inline]
    pub fn ring(&self) {
        if self.sleepers.load(SeqCst) > 0 {
            // If the channel is full, a sleeper is already due to wake.
            let _ = self.sender.try_send(());
        }
    }

    /// Repeats `attempt` until it gives something or the deadline passes.
    #[inline]
    pub fn until<R>(
        &self,
        deadline: &Deadline,
        mut attempt: impl FnMut() -> Option<R>,
    ) -> Option<R> {
        attempt().or_else(|| self.wait(deadline, &mut attempt))
    }

    #[cold]
    fn wait<R>(&self, deadline: &Deadline, attempt: &mut dyn FnMut() -> Option<R>) -> Option<R> {
        if deadline.timeout.is_zero() {
            return None;
        }
        (0..HEAD_START_SPINS).for_each(|_| std::hint::spin_loop());
        let backoff = Backoff::new();
        while !backoff.is_completed() {
            backoff.snooze();
            if let Some(result) = attempt() {
                return Some(result);
            }
        }
        self.sleepers.fetch_add(1, SeqCst);
        let mut result = attempt();
        while result.is_none()
            && let Some(left) = deadline.left()
        {
            let _ = self.receiver.recv_timeout(left);
            result = attempt();
        }
        self.sleepers.fetch_sub(1, SeqCst);
        if result.is_some() {
            // Several rings may have counted as one, so there may be more for the next sleeper.
            self.ring();
        }
        result
    }
}
