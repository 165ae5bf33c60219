//! What the first rows say of the others: a `sep=` line, the separator, and the header.
//!
//! A wrong guess at these fails nowhere else. Every filter would only be unknown.

use trommel_message::ContentError;
use trommel_message::internal::model::{ModelWork, Span};

use super::rows::Rows;
use crate::reader::Read;

const SEPARATORS: [u8; 4] = *b",;\t|";

/// Leaves in `key` what is left of a column's name without its case and its blanks.
pub(super) fn loosely(name: &[u8], key: &mut Vec<u8>) {
    key.clear();
    let characters = name.utf8_chunks().flat_map(|chunk| chunk.valid().chars());
    for c in characters.filter(|c| !c.is_whitespace()).flat_map(char::to_lowercase) {
        key.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

/// How often a character stands outside the quotes of a row.
#[derive(Clone, Copy, Default)]
struct Tally {
    all: usize,
    between_digits: usize,
}

impl<'r, 'w: 'r> Rows<'r, 'w> {
    /// Takes the line by which a file tells a spreadsheet its separator, and says if there is one.
    pub fn take_stated_separator(&mut self) -> bool {
        let start = usize::from(self.text.starts_with(b"\""));
        match self.text[start..] {
            [
                b's' | b'S',
                b'e' | b'E',
                b'p' | b'P',
                b'=',
                separator @ (b'\t' | b' '..0x80),
                ref rest @ ..,
            ] => {
                let padding = rest.iter().take_while(|&&it| it == separator || it == b'"').count();
                if !matches!(rest.get(padding), None | Some(b'\n' | b'\r')) {
                    return false;
                }
                (self.separator, self.at) = (&self.text[start + 4..start + 5], start + 5 + padding);
                true
            }
            _ => false,
        }
    }

    /// Of each of [`SEPARATORS`] in the row at `start`, and last of its own.
    fn tally(&self, start: usize) -> [Tally; 5] {
        let (mut tallies, mut is_quoted) = ([Tally::default(); 5], false);
        let (text, quote) = (&self.text[start..], &self.model.quote);
        // A quote opens a field only at its start, or right after a quote that closed it.
        let mut may_open_at = 0;
        for (at, &byte) in text.iter().enumerate().filter(|it| !it.1.is_ascii_alphanumeric()) {
            let is_digit = |at: usize| text.get(at).is_some_and(u8::is_ascii_digit);
            let which = match byte {
                _ if quote.first() == Some(&byte) && text[at..].starts_with(quote) => {
                    if is_quoted || at == may_open_at {
                        (is_quoted, may_open_at) = (!is_quoted, at + quote.len());
                    }
                    None
                }
                b' ' if self.model.trims && self.separator[0] != b' ' && at == may_open_at => {
                    may_open_at += 1;
                    None
                }
                b'\n' | b'\r' => break,
                _ if is_quoted => None,
                _ if byte == self.separator[0] && text[at..].starts_with(self.separator) => Some(4),
                _ => SEPARATORS.iter().position(|&other| other == byte),
            };
            if let Some(tally) = which.map(|which| &mut tallies[which]) {
                may_open_at = at + if which == Some(4) { self.separator.len() } else { 1 };
                tally.all += 1;
                tally.between_digits +=
                    usize::from(is_digit(at.wrapping_sub(1)) && is_digit(at + 1));
            }
        }
        tallies
    }

    /// Refuses a first row that another separator divides better.
    pub fn check_separator(&self, start: usize) -> Read {
        let row = &self.text[start..];
        let row = &row[..memchr::memchr2(b'\n', b'\r', row).unwrap_or(row.len())];
        if self.separator == b"," && memchr::memchr3(b';', b'\t', b'|', row).is_none() {
            return Ok(());
        }
        let ([others @ .., own], model) = (self.tally(start), self.model);
        let expected = model.columns.len().checked_sub(1).filter(|_| !model.has_header);
        let is_better = |&(separator, other): &(u8, Tally)| match model.is_separator_stated {
            _ if other.all == 0 => false,
            true => {
                other.all > own.all
                    && Some(own.all) != expected
                    && (own.all == 0 || Some(other.all) == expected)
            }
            // Commas that all lie in numbers are decimal commas.
            false if own.all == own.between_digits && separator != b'|' => other.all + 1 >= own.all,
            false => other.all > own.all && (own.all == 0 || Some(own.all) != expected),
        };
        match SEPARATORS.into_iter().zip(others).filter(is_better).max_by_key(|it| it.1.all) {
            Some((other, _)) => Err(ContentError::broken_body(format!(
                "the first row is divided by {:?}, which is not the `separator`",
                char::from(other)
            ))),
            None => Ok(()),
        }
    }

    /// A column that the model names gets that name, whatever case and blanks the header gives it.
    pub fn header(&mut self, work: &mut ModelWork) -> Read {
        let ModelWork { spans: columns, numbers: matches, text: key, .. } = work;
        let (model, mut has_more, mut filled) = (self.model, true, 0);
        matches.clear();
        matches.resize(model.columns.len(), 0);
        while has_more {
            let written;
            (written, has_more) = self.value()?;
            let name = self.out.resolve(written);
            let (blanks, length) =
                (name.len() - name.trim_ascii_start().len(), name.trim_ascii().len());
            let known = model.by_name.get(name);
            self.add_column(
                Span { start: written.start + blanks as u32, length: length as u32 },
                columns,
            )?;
            if let Some((column, &known)) = columns.last_mut().zip(known) {
                (*column, matches[known]) = (model.columns[known], 1);
            }
            filled = if length > 0 { columns.len() } else { filled };
        }
        if matches.contains(&0) {
            for column in columns.iter_mut().filter(|it| !it.0.is_in_model()) {
                loosely(self.out.resolve(column.0), key);
                if let Some(&known) = model.by_loose_name.get(key).filter(|&&it| matches[it] == 0) {
                    (*column, matches[known]) = (model.columns[known], 1);
                }
            }
        }
        if !matches.is_empty() && !matches.contains(&1) {
            let text = "the header row names none of the `columns`; is it a title, or missing?";
            return Err(ContentError::broken_body(text));
        }
        match model.columns.is_empty()
            && filled == 1
            && self.next_row()
            && self.tally(self.at)[4].all > 0
        {
            true => Err(ContentError::broken_body(
                "the header row has one name, and the next row several values; is it a title?",
            )),
            false => Ok(()),
        }
    }
}
