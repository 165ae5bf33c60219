//! Storage for the texts of a result.

use std::ops::Range;

/// Reusable storage for texts, each followed by a NUL so that C can use it in place.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Texts(String);

#[doc(hidden)]
pub type Span = Range<usize>;

impl Texts {
    #[inline]
    pub fn clear(&mut self) {
        const KEPT_BYTES: usize = 1 << 20;
        if self.0.capacity() > KEPT_BYTES && self.0.len() < self.0.capacity() / 8 {
            self.0 = String::new();
        }
        self.0.clear();
    }

    #[inline]
    pub fn add(&mut self, text: &str) -> Span {
        let start = self.add_terminated(text);
        self.0.push('\0');
        start..start + text.len()
    }

    /// Adds texts that have their NULs already, and returns where they start.
    #[inline]
    pub fn add_terminated(&mut self, texts: &str) -> usize {
        let start = self.0.len();
        self.0.push_str(texts);
        start
    }

    #[inline]
    pub fn get(&self, span: &Span) -> &str {
        &self.0[span.clone()]
    }

    #[inline]
    pub fn all(&self) -> &str {
        &self.0
    }
}
