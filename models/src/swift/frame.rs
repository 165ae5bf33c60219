//! Where a text's messages and their blocks lie. Nothing is written here.

use std::ops::Range;

use trommel_message::internal::model::NextMessage;

use super::lines::{FieldLines, tag_of};
use crate::reader::short_search;

/// One message, or one statement.
#[derive(Default)]
pub(super) struct Frame {
    pub place: Range<usize>,
    /// What blocks 1 to 5 hold. Block 4 is here if it is made of braces.
    pub blocks: [Option<Range<usize>>; 5],
    /// Block 4 otherwise.
    pub fields: Option<FieldLines>,
    /// What block 4 holds of the acknowledgment that it is, or that stands before it.
    pub acknowledgment: Option<Range<usize>>,
    /// Whether the text shows that nothing further belongs to it.
    is_complete: bool,
}

/// A block that is not closed.
pub(super) struct Unclosed {
    pub message: usize,
    pub block: usize,
    pub cause: &'static str,
    /// Whether the text ended first, and not the message.
    is_cut: bool,
}

enum Item {
    Block(u8),
    Field,
    /// The `$` between the messages of a batch.
    Separator,
}

/// The first thing from `at` on that means something. Banks put all sorts of text around those.
#[inline]
fn next_item(text: &[u8], at: usize) -> Option<(usize, Item)> {
    let mut starts_line = true;
    for place in at..text.len() {
        match text[place..] {
            [b'{', id @ (b'1'..=b'5' | b'A'..=b'Z'), b':', ..] => {
                return Some((place, Item::Block(id)));
            }
            [b':', ..] if starts_line && tag_of(&text[place..]).is_some_and(is_of_statement) => {
                return Some((place, Item::Field));
            }
            [b'$', ..] if starts_line => return Some((place, Item::Separator)),
            [b'\n' | b'\r', ..] | [b'@', b'@', ..] => starts_line = true,
            // A byte order mark is there if files were joined.
            [..=b' ' | b'@' | 0xEF | 0xBB | 0xBF | 0xFF, ..] => {}
            _ => starts_line = false,
        }
    }
    None
}

/// Some banks head a file with its type, as in `:940:`.
fn is_of_statement(tag: &[u8]) -> bool {
    !matches!(tag, [_, _, b'0'..=b'9'])
}

fn starts_line(text: &[u8], at: usize) -> bool {
    let is_filler = |byte: &u8| matches!(byte, b' ' | b'\t' | b'$' | 1..=3);
    let before = &text[..text[..at].iter().rposition(|it| !is_filler(it)).map_or(0, |it| it + 1)];
    matches!(before, [.., b'\n' | b'\r'] | [.., b'@', b'@'])
}

/// The place of the brace that closes the one at `start`. An `Err` says whether the text is cut.
#[inline]
pub(super) fn closing_brace(text: &[u8], start: usize) -> Result<usize, bool> {
    let may_hold_message = !matches!(text[start + 1..], [b'2' | b'3' | b'5' | b'1', b':', ..]);
    let (mut depth, mut from) = (0_usize, start);
    while let Some(at) = short_search([b'{', b'}'], &text[from..]).map(|found| from + found) {
        from = at + 1;
        match text[at..] {
            [b'}', ..] if depth == 1 => return Ok(at),
            [b'}', ..] => depth -= 1,
            [_, b'1', b':', ..] if depth > 0 && (!may_hold_message || starts_line(text, at)) => {
                return Err(false);
            }
            _ => depth += 1,
        }
    }
    Err(true)
}

/// The place of the `-}` that ends a block of fields. Within a line, it must be followed as an end is.
#[inline]
fn end_of_fields(text: &[u8], from: usize) -> Result<usize, bool> {
    for at in memchr::memchr2_iter(b'{', b'}', &text[from..]).map(|found| from + found) {
        let is_followed_as_end = || match text[at + 1..].trim_ascii_start() {
            [b'{', b'1'..=b'5' | b'S', b':', ..] => true,
            rest => matches!(rest, [] | [b'$' | ..b' ', ..]),
        };
        match text[at - 1..] {
            [b'-', b'}', ..] if starts_line(text, at - 1) || is_followed_as_end() => {
                return Ok(at - 1);
            }
            [_, b'{', b'1', b':', ..] if starts_line(text, at) => return Err(false),
            _ => {}
        }
    }
    Err(true)
}

/// Whether what block 1 holds starts here and names service 21.
fn acknowledges(text: &[u8], content: usize) -> bool {
    text.get(content + 1..content + 3) == Some(b"21")
}

impl Frame {
    /// The first from `at` on.
    #[inline]
    pub fn next(text: &[u8], mut at: usize) -> Result<Option<Frame>, Unclosed> {
        let mut frame = Frame::default();
        while let Some((start, item)) = next_item(text, at) {
            if frame.place.is_empty() {
                if let Item::Separator | Item::Block(b'A'..) = item {
                    at = start + 1;
                    continue;
                }
                frame.place.start = start;
            } else if matches!(item, Item::Block(b'1'))
                && frame.is_acknowledgment(text)
                && !acknowledges(text, start + 3)
            {
                frame.blocks = Default::default();
            } else if frame.ends_at(&item) {
                frame.is_complete = true;
                break;
            }
            let Item::Block(id) = item else {
                let (fields, end) = FieldLines::of_statement(text, start);
                frame.place = frame.place.start..end.unwrap_or(text.len());
                frame.place.start = frame.place.start.min(fields.place.start);
                (frame.fields, frame.is_complete) = (Some(fields), end.is_some());
                break;
            };
            at = frame.add_block(text, id, start)?;
            frame.place.end = at;
        }
        Ok(Some(frame).filter(|frame| !frame.place.is_empty()))
    }

    fn is_acknowledgment(&self, text: &[u8]) -> bool {
        self.blocks[0].as_ref().is_some_and(|basic| acknowledges(text, basic.start))
    }

    fn ends_at(&self, item: &Item) -> bool {
        let has_text = self.fields.is_some() || self.blocks[3].is_some();
        match *item {
            Item::Separator | Item::Block(b'1') => true,
            Item::Field | Item::Block(b'2' | b'4') if has_text => true,
            Item::Block(id @ b'2'..=b'5') => self.blocks[usize::from(id - b'1')].is_some(),
            _ => false,
        }
    }

    /// Gives its end.
    #[inline]
    fn add_block(&mut self, text: &[u8], id: u8, block: usize) -> Result<usize, Unclosed> {
        let (message, from) = (self.place.start, block + 3);
        let unclosed = |cause| move |is_cut| Unclosed { message, block, cause, is_cut };
        if id == b'4' && !matches!(text[from..].trim_ascii_start(), [b'{' | b'}', ..]) {
            let end =
                end_of_fields(text, from).map_err(unclosed("block 4 is not closed by `-}`"))?;
            self.fields = Some(FieldLines::of_block(text, from..end));
            return Ok(end + 2);
        }
        let end = closing_brace(text, block).map_err(unclosed("the block is not closed"))?;
        if let Some(content) = self.blocks.get_mut(usize::from(id - b'1')) {
            *content = Some(from..end);
        }
        if id == b'4' && self.is_acknowledgment(text) {
            self.acknowledgment = Some(from..end);
        }
        Ok(end + 1)
    }
}

/// A broken message ends where the next block 1 starts.
pub(super) fn next_message(text: &[u8], is_all: bool) -> NextMessage {
    match Frame::next(text, 0) {
        Ok(Some(Frame { place, is_complete, .. })) => {
            NextMessage { start: place.start, end: (is_complete || is_all).then_some(place.end) }
        }
        Ok(None) => NextMessage::after_last_line(text),
        Err(Unclosed { message, is_cut: true, .. }) if !is_all => {
            NextMessage { start: message, end: None }
        }
        Err(Unclosed { message, block, .. }) => {
            let next = memchr::memmem::find(&text[block + 1..], b"{1:");
            NextMessage { start: message, end: Some(next.map_or(text.len(), |it| block + 1 + it)) }
        }
    }
}
