//! Pauses that grow between attempts.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(100);
const LONGEST: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Backoff(Duration);

impl Backoff {
    pub fn next_pause(&mut self) -> Duration {
        self.0 = (self.0 * 2).clamp(FIRST, LONGEST);
        self.0
    }

    /// Starts again from the shortest pause after an attempt that held for a while.
    pub fn note_success(&mut self, lasted: Duration) {
        if lasted > LONGEST {
            self.0 = Duration::ZERO;
        }
    }
}
