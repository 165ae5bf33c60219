//! JSON as runs of markup and values.

use super::Reader;
use crate::layout::{Effect, Grammar, Learner, Stops};
use crate::tape::{Span, Stored, ValueKind, Writer};
use crate::vector::{Block, ByteSet, Padded, Vectors};

/// Its quotes are markup.
const STRING: u8 = 0;
/// A number, `true`, `false` or `null`.
const BARE: u8 = 1;

pub(super) struct Json;

/// The place of the quote that ends the string which opens at `start`.
fn string_end(text: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', text.get(at..)?)?;
        if text[at] == b'"' {
            return Some(at);
        }
        at += 2;
    }
}

impl Grammar for Json {
    const START: u16 = 1;
    const OWN_NAMES: &'static [u8] = b"DataItem";
    const STOPS: Option<ByteSet> = Some(ByteSet::of(b"\"\\"));

    fn outline(&self, learner: &mut Learner<'_>) -> Option<()> {
        let (text, mut at, mut key) = (learner.text, 0, None);
        while let Some(&byte) = text.get(at) {
            let (value, kind) = match byte {
                b'{' | b'[' => {
                    learner.open(key.take().unwrap_or(at))?;
                    at += 1;
                    learner.head(at)?;
                    continue;
                }
                b'}' | b']' | b',' | b':' | ..=b' ' => {
                    matches!(byte, b'}' | b']').then(|| learner.close()).unwrap_or(Some(()))?;
                    at += 1;
                    continue;
                }
                b'"' => (at + 1..string_end(text, at)?, STRING),
                _ => (
                    at..at + text[at..].iter().position(|byte| b",]} \t\r\n".contains(byte))?,
                    BARE,
                ),
            };
            let (start, end) = (at, value.end + usize::from(kind == STRING));
            at = end;
            if text[end..].trim_ascii_start().starts_with(b":") {
                (!text[value].contains(&b'\\')).then_some(())?;
                key = Some(start);
                continue;
            }
            learner.open(key.take().unwrap_or(start))?;
            learner.head(value.start)?;
            learner.value(value, kind)?;
            learner.close()?;
        }
        Some(())
    }

    #[inline(always)]
    fn value<V: Vectors>(
        &mut self,
        (text, stops): (&Padded<'_, V>, Stops<'_>),
        at: usize,
        kind: u8,
        out: &mut Writer<'_>,
    ) -> Option<(Stored, Effect, usize)> {
        let (value_kind, end, is_plain) = if kind == STRING {
            let end = stops.next(at)?;
            (ValueKind::Text, end, text.byte(end) == b'"')
        } else {
            let length = plain_number_length(text.block(at));
            (ValueKind::Number, at + length, length > 0)
        };
        let (value, end) = match is_plain {
            true => (Stored { kind: value_kind, span: Span::of(at..end) }, end),
            false => any_value(at, kind, out)?,
        };
        Some((value, Effect::NameValue, end))
    }
}

/// Of a number without sign or exponent that ends in the block; else 0.
#[inline(always)]
fn plain_number_length(block: impl Block) -> usize {
    let (digits, zeros) = (block.within(b'0', b'9').bits(), block.equals(b'0').bits());
    // A point counts if it is the first byte that is no digit, and a digit follows.
    let point = block.equals(b'.').bits() & !digits & digits.wrapping_add(1) & digits >> 1;
    let length = (digits | point).trailing_ones();
    let exponents = u64::from((block.equals(b'e') | block.equals(b'E')).bits()) | 1 << 32;
    let is_plain = digits & !(zeros & digits >> 1) & !(exponents >> length) as u32 & 1 == 1;
    if is_plain { length as usize } else { 0 }
}

#[inline(never)]
fn any_value(at: usize, kind: u8, out: &mut Writer<'_>) -> Option<(Stored, usize)> {
    let mut reader = Reader { text: out.source, at, out };
    match (kind, *reader.text.get(at)?) {
        (STRING, _) => Some((Stored::text(reader.escaped_string(at).ok()?), reader.at - 1)),
        (_, first @ (b'-' | b'0'..=b'9' | b't' | b'f' | b'n')) => {
            Some((reader.scalar(first).ok()?, reader.at))
        }
        _ => None,
    }
}
