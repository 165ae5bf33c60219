//! Rows and their values.

use std::io::Write;

use trommel_message::ContentError;
use trommel_message::internal::line_and_column;
use trommel_message::internal::model::{Span, Stored, Writer};

use super::Delimited;
use crate::reader::Read;

pub(super) struct Rows<'r, 'w> {
    pub model: &'r Delimited,
    pub out: &'r mut Writer<'w>,
    pub text: &'w [u8],
    pub at: usize,
    /// The model's, unless the text names its own.
    pub separator: &'r [u8],
}

impl Rows<'_, '_> {
    #[inline(always)]
    fn eat(&mut self, token: &[u8]) -> bool {
        let is_there = match token {
            [] => false,
            [only] => self.text.get(self.at) == Some(only),
            _ => self.text[self.at..].starts_with(token),
        };
        self.at += if is_there { token.len() } else { 0 };
        is_there
    }

    /// Passes line ends, and says whether a row follows.
    pub fn next_row(&mut self) -> bool {
        while self.eat(b"\n") || self.eat(b"\r") {}
        self.at < self.text.len()
    }

    #[inline(always)]
    fn skip_spaces(&mut self) {
        while self.model.trims && self.separator != b" " && self.eat(b" ") {}
    }

    /// The next value, and whether its row has more.
    #[inline(always)]
    pub fn value(&mut self) -> Read<(Span, bool)> {
        self.skip_spaces();
        let (start, model, separator) = (self.at, self.model, self.separator);
        if self.eat(&model.quote) {
            return self.quoted(start);
        }
        let first = separator[0];
        loop {
            let rest = &self.text[self.at..];
            let stop = rest.iter().position(|&byte| matches!(byte, b'\n' | b'\r') || byte == first);
            self.at += stop.unwrap_or(rest.len());
            let mut end = self.at;
            let has_more = self.eat(separator);
            if has_more || self.text.get(end) != Some(&first) {
                while model.trims && end > start && self.text[end - 1] == b' ' {
                    end -= 1;
                }
                return Ok((Span::of(start..end), has_more));
            }
            // Another character that starts with the same byte.
            self.at += 1;
        }
    }

    /// `start` is that of the opening quote.
    fn quoted(&mut self, start: usize) -> Read<(Span, bool)> {
        let (quote, mark, mut from) = (&self.model.quote[..], self.out.mark(), self.at);
        let value = loop {
            let rest = &self.text[self.at..];
            let found =
                memchr::memchr_iter(quote[0], rest).find(|&at| rest[at..].starts_with(quote));
            let end =
                self.at + found.ok_or_else(|| self.broken(start, "the quote is not closed"))?;
            self.at = end + quote.len();
            if self.eat(quote) {
                self.out.append(&self.text[from..end + quote.len()])?;
                from = self.at;
            } else if mark == self.out.mark() {
                break Span::of(from..end);
            } else {
                self.out.append(&self.text[from..end])?;
                break self.out.since(mark);
            }
        };
        self.skip_spaces();
        let is_last = matches!(self.text.get(self.at), None | Some(b'\n' | b'\r'));
        match is_last || self.eat(self.separator) {
            true => Ok((value, !is_last)),
            false => Err(self.broken(self.at, "text follows a closing quote")),
        }
    }

    #[cold]
    fn broken(&self, at: usize, cause: &str) -> ContentError {
        let (line, column) = line_and_column(self.text, at);
        ContentError::broken_body(format!("at byte {at} (line {line}, column {column}): {cause}"))
    }

    /// Adds a column. An empty name stands for the one that its position gives it.
    pub fn add_column(&mut self, mut name: Span, columns: &mut Vec<(Span, u32)>) -> Read {
        // A header's columns take no node, so they must count against that limit here.
        self.out.check_room(columns.len())?;
        if name.length == 0 {
            let mut text = std::io::Cursor::new([0; 32]);
            _ = write!(text, "field{}", columns.len() + 1);
            name = self.out.span(&text.get_ref()[..text.position() as usize])?;
        }
        columns.push((name, 0));
        Ok(())
    }

    pub fn record(&mut self, columns: &mut Vec<(Span, u32)>) -> Read {
        let record = self.out.add_group(self.model.record, 0)?;
        for position in 0.. {
            let (value, has_more) = self.value()?;
            if position == columns.len() {
                self.add_column(Span::default(), columns)?;
            }
            let (name, tag) = columns[position];
            let value = match (tag, value.length) {
                (0, _) => Stored::text(value),
                (_, 0) => Stored::NULL,
                _ => Stored::encoded(value),
            };
            self.out.add(name, tag, value)?;
            if !has_more {
                break;
            }
        }
        self.out.close(record);
        Ok(())
    }
}
