//! Characters in a DFDL body: delimiters, padding and escapes.

use std::ops::Range;

use trommel_message::internal::{Charset, Scalar};

use super::failure::{Cause, Step};
use super::grammar::{Delimiter, DelimiterText, Encoding, Escape, Padding};
use super::literal::Piece;
use super::parse::Parser;

/// In other sets a character's start cannot be told from where it stands.
pub(super) fn can_scan(charset: &Charset) -> bool {
    matches!(charset, Charset::Utf8 | Charset::SingleByte(_))
}

/// The separators and terminators around a place, the innermost first.
pub(super) struct Scope<'s> {
    pub delimiter: &'s Delimiter,
    pub outer: Scoped<'s>,
}

pub(super) type Scoped<'s> = Option<&'s Scope<'s>>;

pub(super) fn within<T>(
    delimiter: Option<&Delimiter>,
    outer: Scoped<'_>,
    run: impl FnOnce(Scoped<'_>) -> T,
) -> T {
    match delimiter {
        Some(delimiter) => run(Some(&Scope { delimiter, outer })),
        None => run(outer),
    }
}

/// Some of the body, as characters.
#[derive(Clone, Copy)]
pub(super) struct Text<'t> {
    /// Up to where the text ends.
    pub bytes: &'t [u8],
    pub charset: Charset,
    pub ignores_case: bool,
}

impl Text<'_> {
    /// With its end. A byte that is no character counts as one that equals nothing.
    #[inline]
    pub fn char_at(self, at: usize) -> Option<(Option<char>, usize)> {
        let byte = *self.bytes.get(at)?;
        Some(match self.charset {
            Charset::SingleByte(table) => (char::from_u32(table[usize::from(byte)].into()), at + 1),
            _ if byte.is_ascii() => (Some(byte.into()), at + 1),
            _ => {
                let bytes = self.bytes.get(at..at + byte.leading_ones() as usize);
                let c = bytes.and_then(|bytes| str::from_utf8(bytes).ok()?.chars().next());
                (c, at + c.map_or(1, char::len_utf8))
            }
        })
    }

    fn take(self, at: usize, fits: impl FnOnce(char) -> bool) -> Option<usize> {
        self.char_at(at).filter(|(c, _)| c.is_some_and(fits)).map(|(_, end)| end)
    }

    /// Where the pieces end if they stand at `at`. `steps` grows by the work.
    pub fn end_of(
        self,
        pieces: impl IntoIterator<Item = Piece>,
        at: usize,
        steps: &mut u64,
    ) -> Option<usize> {
        pieces.into_iter().try_fold(at, |mut at, piece| {
            *steps += 1;
            match piece {
                Piece::Char(wanted) if self.ignores_case => {
                    self.take(at, |c| c == wanted || c.to_lowercase().eq(wanted.to_lowercase()))
                }
                Piece::Char(wanted) => self.take(at, |c| c == wanted),
                Piece::Byte(byte) => (self.bytes.get(at) == Some(&byte)).then_some(at + 1),
                Piece::LineEnd => match self.take(at, |c| c == '\r') {
                    Some(end) => self.take(end, |c| c == '\n').or(Some(end)),
                    None => self.take(at, |c| matches!(c, '\n' | '\u{85}' | '\u{2028}')),
                },
                Piece::Space => self.take(at, char::is_whitespace),
                Piece::AnySpaces => {
                    while let Some(end) = self.take(at, char::is_whitespace) {
                        (at, *steps) = (end, *steps + 1);
                    }
                    Some(at)
                }
            }
        })
    }

    /// As [`end_of`](Self::end_of), if the literal takes something.
    pub fn after(self, literal: &[Piece], at: usize, steps: &mut u64) -> Option<usize> {
        self.end_of(literal.iter().copied(), at, steps).filter(|&end| end > at)
    }

    /// Where a run of the literal ends.
    pub fn after_all(self, literal: &[Piece], mut at: usize, steps: &mut u64) -> usize {
        while let Some(end) = self.after(literal, at, steps) {
            at = end;
        }
        at
    }

    /// What is left of the text from `start` on without its padding.
    pub fn trimmed(self, start: usize, padding: Option<&Padding>, steps: &mut u64) -> Range<usize> {
        let Some(Padding { character, on_left, on_right }) = padding else {
            return start..self.bytes.len();
        };
        let start = if *on_left { self.after_all(character, start, steps) } else { start };
        let (mut at, mut end) = (start, if *on_right { start } else { self.bytes.len() });
        while let Some((_, next)) = self.char_at(at).filter(|_| *on_right) {
            end = if self.after(character, at, steps).is_some() { end } else { next };
            at = next;
        }
        start..end
    }
}

impl<'p> Parser<'p, '_> {
    /// Up to the current limit.
    pub fn text(&self, encoding: Encoding) -> Step<Text<'p>> {
        let charset = encoding
            .or(self.form.charset.filter(can_scan))
            .ok_or_else(|| self.unreadable_charset())?;
        Ok(Text { bytes: &self.bytes[..self.limit], charset, ignores_case: false })
    }

    /// The end of its longest alternative that stands at `at`.
    fn end_of(&mut self, delimiter: &Delimiter, at: usize) -> Step<Option<usize>> {
        let (text, mut steps) =
            (Text { ignores_case: delimiter.ignores_case, ..self.text(delimiter.encoding)? }, 0);
        let end = match &delimiter.text {
            DelimiterText::OneOf(literals) => literals
                .iter()
                .filter_map(|literal| text.end_of(literal.iter().copied(), at, &mut steps))
                .max(),
            DelimiterText::ValueOf(reference) => match self.value_of(*reference) {
                Some(Scalar::Text(value)) if let Ok(value) = str::from_utf8(value) => {
                    text.end_of(value.chars().map(Piece::Char), at, &mut steps)
                }
                _ => None,
            },
        };
        self.spend(steps)?;
        Ok(end)
    }

    /// The end of the longest delimiter in scope that stands at `at` and takes something.
    fn end_in_scope(&mut self, scope: Scoped<'_>, at: usize) -> Step<Option<usize>> {
        std::iter::successors(scope, |scope| scope.outer).try_fold(None, |longest, scope| {
            Ok(longest.max(self.end_of(scope.delimiter, at)?.filter(|&end| end > at)))
        })
    }

    /// Where the delimiter ends, if it comes next and no longer one of `outer` does.
    pub fn peek(&mut self, delimiter: &Delimiter, outer: Scoped<'_>) -> Step<Option<usize>> {
        let Some(end) = self.end_of(delimiter, self.at)? else { return Ok(None) };
        Ok((end == self.at || self.end_in_scope(outer, self.at)? <= Some(end)).then_some(end))
    }

    pub fn eat(&mut self, delimiter: &Delimiter, outer: Scoped<'_>) -> Step<bool> {
        Ok(self.peek(delimiter, outer)?.map(|end| self.at = end).is_some())
    }

    /// Whether a delimited field would end here.
    pub fn is_at_end(&mut self, scope: Scoped<'_>) -> Step<bool> {
        Ok(self.at == self.limit || self.end_in_scope(scope, self.at)?.is_some())
    }

    /// Moves to the end of a delimited field. Without a `text`, it goes byte by byte.
    pub fn scan(&mut self, text: Option<Text<'_>>, scope: Scoped<'_>) -> Step {
        if scope.is_none() {
            self.spend((self.limit - self.at) as u64 / 16)?;
            self.at = self.limit;
        }
        while !self.is_at_end(scope)? {
            self.at =
                text.and_then(|text| text.char_at(self.at)).map_or(self.at + 1, |(_, end)| end);
        }
        Ok(())
    }

    /// As [`scan`](Self::scan). Leaves the value, without padding and escapes, in `work.copy`.
    pub fn scan_escaped(
        &mut self,
        text: Text<'_>,
        escape: &Escape,
        padding: Option<&Padding>,
        scope: Scoped<'_>,
        tag: u32,
    ) -> Step {
        let (mut steps, mut kept) = (0, 0);
        self.work.copy.clear();
        if let Some(padding) = padding.filter(|padding| padding.on_left) {
            self.at = text.after_all(&padding.character, self.at, &mut steps);
        }
        let opening = escape.end.as_ref().zip(text.after(&escape.start, self.at, &mut steps));
        self.at = opening.map_or(self.at, |(_, start)| start);
        // What the escape-escape character turns into text.
        let special =
            opening.map(|(end, _)| end).or(Some(&escape.start).filter(|_| escape.end.is_none()));
        loop {
            self.spend(std::mem::take(&mut steps) + 1)?;
            let mut after = |literal: Option<&Vec<Piece>>, at| text.after(literal?, at, &mut steps);
            let literally = after(escape.of_escape.as_ref(), self.at)
                .and_then(|from| Some(from..after(special, from)?));
            let char_from = |from: usize| text.char_at(from).map(|(_, end)| from..end);
            let (taken, may_be_padding) = match (literally, after(special, self.at)) {
                (Some(literally), _) => (Some(literally), false),
                (None, Some(end)) if opening.is_some() => {
                    self.at = padding
                        .map_or(end, |padding| text.after_all(&padding.character, end, &mut steps));
                    return if self.is_at_end(scope)? {
                        Ok(())
                    } else {
                        Err(self.fail(tag, Cause::TextAfterEscape))
                    };
                }
                (None, Some(from)) => (char_from(from), false),
                (None, None) if opening.is_none() && self.is_at_end(scope)? => break,
                (None, None) => (char_from(self.at), opening.is_none()),
            };
            let taken = taken.ok_or_else(|| self.fail(tag, Cause::OpenEscape))?;
            self.work.copy.extend_from_slice(&text.bytes[taken.clone()]);
            let pads = |padding: &Padding| {
                padding.on_right && text.after(&padding.character, taken.start, &mut 0).is_some()
            };
            if !(may_be_padding && padding.is_some_and(pads)) {
                kept = self.work.copy.len();
            }
            self.at = taken.end;
        }
        self.work.copy.truncate(kept);
        Ok(())
    }
}
