//! Characters in a DFDL body: delimiters and padding.

use std::ops::Range;

use trommel_message::internal::Charset;

use super::failure::Step;
use super::grammar::{Delimiter, Encoding, Padding};
use super::literal::{Pattern, Piece, Starts};
use super::parse::Parser;

/// In other sets a character's start cannot be told from where it stands.
pub(super) fn can_scan(charset: &Charset) -> bool {
    matches!(charset, Charset::Utf8 | Charset::SingleByte(_))
}

pub(super) fn is_same(word: &str, text: &str, ignores_case: bool) -> bool {
    let lower = |text| str::chars(text).flat_map(char::to_lowercase);
    word == text || (ignores_case && lower(word).eq(lower(text)))
}

/// A delimiter, as it is in this body from its term's start on.
#[derive(Clone, Copy)]
pub(super) struct Active {
    pattern: Pattern,
    charset: Charset,
    ignores_case: bool,
}

/// The separators and terminators around a place, the innermost first.
pub(super) struct Scope<'s> {
    delimiter: &'s Active,
    outer: Scoped<'s>,
    /// Of them all.
    starts: Starts,
}

pub(super) type Scoped<'s> = Option<&'s Scope<'s>>;

#[inline]
pub(super) fn within<T>(
    delimiter: Option<&Active>,
    outer: Scoped<'_>,
    run: impl FnOnce(Scoped<'_>) -> T,
) -> T {
    let scope = delimiter.map(|delimiter| {
        let starts = delimiter.pattern.starts.or(outer.map_or(Starts::default(), |it| it.starts));
        Scope { delimiter, outer, starts }
    });
    run(scope.as_ref().or(outer))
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
                    self.take(at, |c| match c.is_ascii() && wanted.is_ascii() {
                        true => c.eq_ignore_ascii_case(&wanted),
                        false => c.to_lowercase().eq(wanted.to_lowercase()),
                    })
                }
                Piece::Char(wanted) => self.take(at, |c| c == wanted),
                Piece::Byte(byte) => (self.bytes.get(at) == Some(&byte)).then_some(at + 1),
                Piece::LineEnd => match self.take(at, |c| c == '\r') {
                    Some(end) => self.take(end, |c| c == '\n').or(Some(end)),
                    None => self.take(at, |c| matches!(c, '\n' | '\u{85}' | '\u{2028}')),
                },
                Piece::Or => None,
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

    /// `None` if the data has made it empty.
    #[inline]
    pub fn activate(&mut self, delimiter: Option<&Delimiter>, tag: u32) -> Step<Option<Active>> {
        let Some(&Delimiter { ref text, ignores_case, encoding }) = delimiter else {
            return Ok(None);
        };
        let Some(mut pattern) = self.pattern(text, tag)? else { return Ok(None) };
        let charset = self.text(encoding)?.charset;
        if charset.is_ebcdic() {
            pattern.starts = Starts::ANY;
        }
        Ok(Some(Active { pattern, charset, ignores_case }))
    }

    /// The end of its longest alternative that stands here.
    #[inline]
    fn end_of(&mut self, delimiter: &Active) -> Step<Option<usize>> {
        let (&Active { pattern, charset, ignores_case }, bytes) =
            (delimiter, &self.bytes[..self.limit]);
        if !pattern.may_be_empty && !bytes.get(self.at).is_some_and(|&it| pattern.starts.may_be(it))
        {
            return Ok(None);
        }
        let (text, mut steps) = (Text { bytes, charset, ignores_case }, 0);
        let alternatives = self.pieces(pattern).split(|piece| *piece == Piece::Or);
        let end = alternatives
            .filter_map(|it| text.end_of(it.iter().copied(), self.at, &mut steps))
            .max();
        self.spend(steps).map(|()| end)
    }

    /// The end of the longest delimiter in scope that stands here and takes something.
    #[inline]
    fn end_in_scope(&mut self, mut scope: Scoped<'_>) -> Step<Option<usize>> {
        let (mut longest, next) = (None, self.bytes[..self.limit].get(self.at));
        while let Some(inner) = scope.filter(|it| next.is_some_and(|&byte| it.starts.may_be(byte)))
        {
            longest = longest.max(self.end_of(inner.delimiter)?.filter(|&end| end > self.at));
            scope = inner.outer;
        }
        Ok(longest)
    }

    /// Where the delimiter ends, if it comes next and no longer one of `outer` does.
    #[inline]
    pub fn peek(&mut self, delimiter: &Active, outer: Scoped<'_>) -> Step<Option<usize>> {
        let Some(end) = self.end_of(delimiter)? else { return Ok(None) };
        Ok((end == self.at || self.end_in_scope(outer)? <= Some(end)).then_some(end))
    }

    #[inline]
    pub fn eat(&mut self, delimiter: &Active, outer: Scoped<'_>) -> Step<bool> {
        Ok(self.peek(delimiter, outer)?.map(|end| (self.at, self.spare_bits) = (end, 0)).is_some())
    }

    /// Whether a delimited field would end here.
    #[inline]
    pub fn is_at_end(&mut self, scope: Scoped<'_>) -> Step<bool> {
        Ok(self.at == self.limit || self.end_in_scope(scope)?.is_some())
    }

    /// Moves to the end of a delimited field, or to a byte before it that may be one of `stops`, and
    /// says whether it is the end. Without a `text`, it goes byte by byte.
    pub fn scan(
        &mut self,
        text: Option<Text<'_>>,
        scope: Scoped<'_>,
        stops: Option<Starts>,
    ) -> Step<bool> {
        let starts = scope.map(|it| it.starts).into_iter().chain(stops).reduce(Starts::or);
        loop {
            let rest = &self.bytes[self.at..self.limit];
            let plain = starts.and_then(|starts| rest.iter().position(|&byte| starts.may_be(byte)));
            self.at += plain.unwrap_or(rest.len());
            self.spend(plain.unwrap_or(rest.len()) as u64 / 16)?;
            if self.is_at_end(scope)? {
                return Ok(true);
            } else if stops.is_some_and(|stops| stops.may_be(self.bytes[self.at])) {
                return Ok(false);
            }
            self.at =
                text.and_then(|text| text.char_at(self.at)).map_or(self.at + 1, |(_, end)| end);
            self.spend(1)?;
        }
    }
}
