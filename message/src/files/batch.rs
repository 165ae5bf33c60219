//! A file of one model's messages, such as a FIX log or a SWIFT batch. It holds one at a time.

use std::io::BufRead;

use super::lines::MOST_BYTES;
use crate::body::by_byte_order_mark;
use crate::body::model::{BodyModel, Form, NextMessage};
use crate::charset::Charset;
use crate::text::Quoted;
use crate::{FileError, Message, Mqmd};

pub(super) struct Batch<'r> {
    /// `None` once it has ended.
    input: Option<Box<dyn BufRead + 'r>>,
    model: &'r BodyModel,
    /// `None` until the file's first bytes are in.
    charset: Option<Charset>,
    bytes: Vec<u8>,
    /// That of `bytes`, and how much of it is done with.
    markup: Vec<u8>,
    used: usize,
    /// Of the first byte that is not used.
    line: usize,
    /// Whether it has given anything, and whether it has passed over any text.
    has_given: bool,
    has_skipped: bool,
}

impl<'r> Batch<'r> {
    pub fn new(input: Box<dyn BufRead + 'r>, model: &'r BodyModel) -> Batch<'r> {
        let (bytes, markup) = (Vec::new(), Vec::new());
        let (input, has_given, has_skipped) = (Some(input), false, false);
        Batch {
            input,
            model,
            charset: None,
            bytes,
            markup,
            used: 0,
            line: 1,
            has_given,
            has_skipped,
        }
    }

    fn unit_length(&self) -> usize {
        self.charset.map_or(1, Charset::unit_length)
    }

    /// Takes what the input has ready, so that a pipe flows. A long message is searched again only
    /// once it has grown by a quarter, which keeps the time linear.
    fn read_more(&mut self) -> std::io::Result<()> {
        self.bytes.drain(..self.used * self.unit_length());
        self.markup.drain(..std::mem::take(&mut self.used));
        let held = self.bytes.len();
        if held >= MOST_BYTES {
            return Err(std::io::Error::other("the message is larger than any can be"));
        }
        let wanted = if held > 64 << 10 { held + held / 4 } else { (held + 1).max(4) };
        while let Some(input) = self.input.as_mut().filter(|_| self.bytes.len() < wanted) {
            let ready = input.fill_buf()?;
            let count = ready.len().min(64 << 10);
            self.bytes.extend_from_slice(&ready[..count]);
            input.consume(count);
            self.input.take_if(|_| count == 0);
        }
        let charset = *self.charset.get_or_insert_with(|| {
            let encoding = self.model.encoding.unwrap_or(Mqmd::NATIVE_ENCODING);
            let stated = self.model.ccsid.and_then(|ccsid| Charset::of(ccsid, encoding));
            let (charset, mark) = by_byte_order_mark(stated.unwrap_or(Charset::Utf8), &self.bytes);
            self.bytes.drain(..mark);
            charset
        });
        let new = &self.bytes[self.markup.len() * charset.unit_length()..];
        charset.add_markup(new, &mut self.markup);
        Ok(())
    }

    fn pass(&mut self, units: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.markup[self.used..][..units]).count();
        self.used += units;
    }

    fn message(&mut self, units: usize) -> Message<'static> {
        let (mut message, unit) = (Message::new(), self.unit_length());
        message.set_buffer(self.bytes[self.used * unit..][..units * unit].to_vec());
        let md = message.md_mut();
        md.set_encoding(Form::NO_ENCODING);
        if let Some(Charset::Utf16 { little_endian }) = self.charset {
            md.set_coded_char_set_id(1200);
            md.set_encoding(if little_endian { 546 } else { 273 });
        }
        self.pass(units);
        message
    }

    fn read(&mut self) -> Result<Option<Message<'static>>, FileError> {
        loop {
            let (text, is_all) = (&self.markup[self.used..], self.input.is_none());
            let NextMessage { start, end } = self.model.reader.next_message(text, is_all);
            let skipped = if is_all && end.is_none() { text } else { &text[..start] };
            self.has_skipped |= !skipped.trim_ascii().is_empty();
            self.pass(start);
            match end {
                Some(end) => return Ok(Some(self.message(end - start))),
                None if is_all && self.has_skipped && !self.has_given => {
                    let text =
                        format!("no message of the model {} is here", Quoted(&self.model.name));
                    return Err(FileError::new(1, text));
                }
                None if is_all => return Ok(None),
                None => self.read_more().map_err(|error| FileError::new(self.line, error))?,
            }
        }
    }
}

impl Iterator for Batch<'_> {
    type Item = Result<Message<'static>, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.read().transpose()?;
        self.has_given = true;
        if next.is_err() {
            (self.input, self.used) = (None, self.markup.len());
        }
        Some(next)
    }
}
