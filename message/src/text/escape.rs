//! Users' text in errors and logs.

use std::fmt::{self, Write};

/// Displays text with the characters escaped that could steer a terminal or forge a log line.
#[doc(hidden)]
pub struct Escaped<'a>(pub &'a str);

impl Escaped<'_> {
    pub fn escapes(c: char) -> bool {
        c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    }
}

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match Escaped::escapes(c) {
            true => write!(f, "{}", c.escape_default()),
            false => f.write_char(c),
        })
    }
}

/// A name between backticks, escaped, and cut if it would drown the sentence around it.
#[doc(hidden)]
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = &self.0[..self.0.floor_char_boundary(120)];
        write!(f, "`{}{}`", Escaped(shown), if shown.len() < self.0.len() { "..." } else { "" })
    }
}
