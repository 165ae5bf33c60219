//! Room for the texts that evaluation makes, so that an ordinary message allocates nothing.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use bumpalo::Bump;

/// Everything in it lasts until the next message.
#[derive(Default)]
pub(crate) struct Texts {
    pub(super) arena: Bump,
    /// How many bytes of text the arena holds, and one more once it holds anything.
    used: Cell<usize>,
    /// Where a text is put together.
    buffer: Cell<Vec<u8>>,
}

impl Texts {
    /// A loop can make any number of texts. Past so many bytes they go to the heap, and are freed.
    const PASSING_BYTES: usize = 128 << 10;
    const KEPT_BYTES: usize = 1 << 20;

    #[inline]
    pub(super) fn start_message(&mut self) {
        if self.used.take() > 0 {
            match self.arena.allocated_bytes() {
                ..=Texts::KEPT_BYTES => self.arena.reset(),
                _ => self.arena = Bump::new(),
            }
        }
    }

    /// The text that `write` puts together.
    #[inline]
    pub fn make(&self, write: impl FnOnce(&mut Vec<u8>)) -> Cow<'_, [u8]> {
        let mut buffer = self.buffer.take();
        buffer.clear();
        write(&mut buffer);
        let Some(text) = self.copy(&buffer, Texts::PASSING_BYTES) else {
            return Cow::Owned(buffer);
        };
        self.buffer.set(buffer);
        Cow::Borrowed(text)
    }

    /// `None` if the arena would then hold more than `most` bytes of text.
    #[inline]
    pub(super) fn copy(&self, text: &[u8], most: usize) -> Option<&[u8]> {
        let used = Some(self.used.get().max(1) + text.len()).filter(|&used| used <= most)?;
        self.used.set(used);
        Some(self.arena.alloc_slice_copy(text))
    }
}

impl fmt::Debug for Texts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Texts").field("used", &self.used.get()).finish_non_exhaustive()
    }
}
