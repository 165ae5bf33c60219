//! Three-valued logic.

use std::fmt;

/// What a selector says of a message. Only [`Truth::True`] selects it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Truth {
    /// The message is selected.
    True,
    /// It is not.
    False,
    /// It is not, because something that the answer depends on is absent or NULL.
    Unknown,
}

impl Truth {
    /// Whether the message is selected.
    pub fn is_true(self) -> bool {
        self == Truth::True
    }

    pub(crate) fn word(self) -> &'static str {
        ["true", "false", "unknown"][self as usize]
    }

    #[inline]
    pub(crate) fn negated_if(self, negated: bool) -> Truth {
        if self == Truth::Unknown { self } else { (self.is_true() != negated).into() }
    }

    /// AND when `decisive` is false, and OR when it is true.
    #[inline]
    pub(crate) fn join(self, other: Truth, decisive: Truth) -> Truth {
        if self == decisive || (self == Truth::Unknown && other != decisive) { self } else { other }
    }
}

impl From<bool> for Truth {
    #[inline]
    fn from(value: bool) -> Truth {
        if value { Truth::True } else { Truth::False }
    }
}

/// `true`, `false` or `unknown`.
impl fmt::Display for Truth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.word())
    }
}
