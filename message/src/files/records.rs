//! Splitting a file into JSON objects: one a line, pretty-printed, or in an array.

use std::io::BufRead;

use serde::Deserialize;

use super::lines::{Lines, MOST_BYTES, as_utf8};
use crate::FileError;
use crate::text::{Escaped, did_you_mean};

/// The text of one record. It is not yet known to be JSON.
#[doc(hidden)]
pub struct JsonRecord {
    pub line: usize,
    text: Vec<u8>,
}

impl JsonRecord {
    pub(super) fn is_object(&self) -> bool {
        self.text.starts_with(b"{")
    }

    pub fn parse<'r, T: Deserialize<'r>>(&'r self) -> Result<T, FileError> {
        if !self.is_object() {
            return Err(FileError::new(self.line, "expected a JSON object, which starts with `{`"));
        }
        serde_json::from_slice(&self.text).map_err(|error| {
            let text = format!("{} (column {})", JsonRecord::error_text(&error), error.column());
            FileError::new(self.line + error.line().saturating_sub(1), text)
        })
    }
}

impl JsonRecord {
    /// What serde says, without its position, and with a suggestion in place of a list of names.
    pub fn error_text(error: &impl ToString) -> String {
        let text = error.to_string();
        let text = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
        let mut quoted = text.split('`').skip(1).step_by(2);
        match quoted.next() {
            Some(key) if text.starts_with("unknown field") => {
                format!("unknown key `{}`{}", Escaped(key), did_you_mean(key, quoted))
            }
            _ if text.starts_with("invalid unicode code point") => {
                "the text is not UTF-8".to_owned()
            }
            _ => Escaped(text).to_string(),
        }
    }
}

/// A broken record never swallows the next one, if that starts a line.
#[doc(hidden)]
pub struct JsonRecords<'r> {
    lines: Lines<'r>,
    /// How much of the current line is used.
    at: usize,
}

impl<'r> JsonRecords<'r> {
    pub fn new(input: impl BufRead + 'r) -> JsonRecords<'r> {
        JsonRecords { lines: Lines::new(as_utf8(input)), at: 0 }
    }

    fn advance(&mut self) -> Result<bool, FileError> {
        self.at = 0;
        self.lines.advance().inspect_err(|_| self.lines.line.clear())
    }

    fn read(&mut self) -> Result<Option<JsonRecord>, FileError> {
        loop {
            // Files that were joined have a byte order mark in the middle.
            match self.lines.line[self.at..] {
                [b' ' | b'\t' | b',' | b'[' | b']', ..] => self.at += 1,
                [0xEF, 0xBB, 0xBF, ..] => self.at += 3,
                [] => match self.advance()? {
                    true => {}
                    false => return Ok(None),
                },
                _ => break,
            }
        }
        let mut record = JsonRecord { line: self.lines.number, text: Vec::new() };
        let (indent, mut depth) = (self.at, 0);
        loop {
            let rest = &self.lines.line[self.at..];
            let end = if depth == 0 && rest[0] != b'{' {
                Some(rest.len())
            } else {
                end_of_value(rest, &mut depth)
            };
            record.text.extend_from_slice(&rest[..end.unwrap_or(rest.len())]);
            if let Some(end) = end {
                self.at += end;
                return Ok(Some(record));
            }
            if !self.advance()? || record.text.len() > MOST_BYTES {
                return Ok(Some(record));
            }
            let content = self.lines.line.trim_ascii_start();
            let value_is_due = || matches!(record.text.trim_ascii_end().last(), Some(b':' | b'['));
            let is_whole_record = || {
                content.len() > 1
                    && end_of_value(content, &mut 0) == Some(content.trim_ascii_end().len())
            };
            if content.starts_with(b"{")
                && self.lines.line.len() - content.len() <= indent
                && (!value_is_due() || is_whole_record())
            {
                return Ok(Some(record));
            }
            record.text.push(b'\n');
        }
    }
}

/// Where `depth` returns to zero in this line. No JSON string spans lines.
fn end_of_value(line: &[u8], depth: &mut usize) -> Option<usize> {
    let mut at = 0;
    while let Some(&byte) = line.get(at) {
        at += 1;
        match byte {
            b'"' => loop {
                at += memchr::memchr2(b'"', b'\\', line.get(at..)?)? + 1;
                if line[at - 1] == b'"' {
                    break;
                }
                at += 1;
            },
            b'{' | b'[' => *depth += 1,
            b'}' | b']' if *depth <= 1 => return Some(at),
            b'}' | b']' => *depth -= 1,
            _ => {}
        }
    }
    None
}

impl Iterator for JsonRecords<'_> {
    type Item = Result<JsonRecord, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
