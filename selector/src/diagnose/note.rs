//! A remark on a stretch of a selector's text.

use std::fmt;
use std::ops::Range;

use serde::Serialize;
use trommel_message::internal::{Escaped, line_and_column};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Note {
    pub text: String,
    pub hint: Option<String>,
    pub line: usize,
    pub column: usize,
    pub span: Range<usize>,
}

impl Note {
    pub fn new(source: &str, span: Range<usize>, text: String, hint: Option<String>) -> Note {
        let (line, column) = line_and_column(source.as_bytes(), span.start);
        Note { text, hint, line, column, span }
    }

    pub fn render(&self, severity: &str, source: &str) -> String {
        const CONTEXT: usize = 60;
        let start = source.floor_char_boundary(self.span.start);
        let line_start = source[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = source[start..].find(['\r', '\n']).map_or(source.len(), |at| start + at);
        let end = source
            .floor_char_boundary(self.span.end.min(line_end).min(start + 2 * CONTEXT))
            .max(start);
        let (from, to) = (
            source.floor_char_boundary(start.saturating_sub(CONTEXT)).max(line_start),
            source.floor_char_boundary(end + CONTEXT).min(line_end),
        );
        let shown = |range: Range<usize>| Escaped(&source[range].replace('\t', " ")).to_string();
        let before = if from > line_start { "..." } else { "" }.to_owned() + &shown(from..start);
        let (marked, after) =
            (shown(start..end), shown(end..to) + if to < line_end { "..." } else { "" });
        let (margin, indent, carets) = (
            " ".repeat(self.line.to_string().len()),
            " ".repeat(width(&before)),
            "^".repeat(width(&marked).max(1)),
        );
        let mut out = format!(
            "{severity}: {}\n{margin}--> line {}, column {}\n",
            self.text, self.line, self.column
        );
        out += &format!("{} | {before}{marked}{after}\n{margin} | {indent}{carets}\n", self.line);
        out + &self
            .hint
            .as_ref()
            .map(|hint| format!("{margin} = hint: {hint}\n"))
            .unwrap_or_default()
    }
}

/// The cells that a terminal gives it.
fn width(text: &str) -> usize {
    unicode_width::UnicodeWidthStr::width(text)
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.text)?;
        self.hint.iter().try_for_each(|hint| write!(f, " ({hint})"))
    }
}

/// The public methods of a type that has a `note`.
macro_rules! note_accessors {
    ($severity:literal) => {
        /// What is wrong.
        pub fn text(&self) -> &str {
            &self.note.text
        }

        /// What to do about it.
        pub fn hint(&self) -> Option<&str> {
            self.note.hint.as_deref()
        }

        /// The bytes of the selector that it is about.
        pub fn span(&self) -> std::ops::Range<usize> {
            self.note.span.clone()
        }

        /// The line on which the span starts, from 1.
        pub fn line(&self) -> usize {
            self.note.line
        }

        /// The character of that line at which it starts, from 1.
        pub fn column(&self) -> usize {
            self.note.column
        }

        /// Several lines for people, with carets under the place in `selector`.
        pub fn render(&self, selector: &str) -> String {
            self.note.render($severity, selector)
        }
    };
}

pub(crate) use note_accessors;
