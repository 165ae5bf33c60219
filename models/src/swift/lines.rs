//! The lines of block 4, and the tags that start its fields.

use std::ops::Range;

use crate::reader::short_search;

/// The tag that a line starts with, without its colons. `NS` is that of German banks' statements.
#[inline]
pub(super) fn tag_of(line: &[u8]) -> Option<&[u8]> {
    let length = match line {
        [b':', b'0'..=b'9', b'0'..=b'9', b':', ..] | [b':', b'N', b'S', b':', ..] => 2,
        [b':', b'0'..=b'9', b'0'..=b'9', b'A'..=b'Z' | b'0'..=b'9', b':', ..] => 3,
        _ => return None,
    };
    Some(&line[1..=length])
}

/// Without the blanks and the control characters that a transfer leaves around a line.
pub(super) fn visible(line: &[u8]) -> &[u8] {
    let start = line.iter().take_while(|&&byte| byte <= b' ').count();
    &line[start..line.iter().rposition(|&byte| byte > b' ').map_or(start, |last| last + 1)]
}

/// Fields on lines, and how those are written.
#[derive(Clone)]
pub(super) struct FieldLines {
    pub place: Range<usize>,
    /// Whether it is of a statement file, and so has no braces around it.
    pub is_statement: bool,
    /// How many blanks stand before its first tag.
    pub indent: usize,
    /// Whether `@@` ends a line, as in old banking terminals' files.
    has_at_signs: bool,
}

impl FieldLines {
    #[inline]
    pub fn of_block(text: &[u8], place: Range<usize>) -> FieldLines {
        let first = place.end - text[place.clone()].trim_ascii_start().len();
        FieldLines { place: place.clone(), ..FieldLines::from(&text[..place.end], first) }
    }

    /// With its end, if a line shows that. Its first tag is at `first`.
    pub fn of_statement(text: &[u8], first: usize) -> (FieldLines, Option<usize>) {
        let mut lines = FieldLines { is_statement: true, ..FieldLines::from(text, first) };
        let mut at = lines.line(text, first).1;
        while at < text.len() {
            let (line, next) = lines.line(text, at);
            let end = match visible(&text[line.clone()]) {
                [b':', b'2', b'0', b':', ..] | [b'{', b'1', b':', ..] => Some(at),
                [b':', b'9', b'0'..=b'9', b'0'..=b'9', b':'] if line.end < text.len() => Some(at),
                b"-" | b"-XXX" | b"-}" | b"$" => (line.end < text.len()).then_some(line.end),
                _ => {
                    at = next;
                    continue;
                }
            };
            lines.place.end = at;
            return (lines, end);
        }
        (lines, None)
    }

    /// Up to the end of `text`. The first field shows how all are written.
    #[inline]
    fn from(text: &[u8], first: usize) -> FieldLines {
        let indent = text[..first].iter().rev().take_while(|it| matches!(it, b' ' | b'\t')).count();
        let mut stops = memchr::memchr3_iter(b'\n', b'\r', b'@', &text[first..]);
        let has_at_signs = stops.find_map(|found| match &text[first + found..] {
            [b'@', b'@', next @ ..] if tag_of(next).is_some() => Some(true),
            [b'@', ..] => None,
            _ => Some(false),
        });
        let (place, has_at_signs) = (first - indent..text.len(), has_at_signs == Some(true));
        FieldLines { place, is_statement: false, indent, has_at_signs }
    }

    /// The line at `start`, and the start of the next.
    #[inline(always)]
    pub fn line(&self, text: &[u8], start: usize) -> (Range<usize>, usize) {
        let rest = &text[start..self.place.end];
        let length = match self.has_at_signs {
            true => memchr::memchr3_iter(b'\n', b'\r', b'@', rest)
                .find(|&at| rest[at] != b'@' || rest[at..].starts_with(b"@@")),
            false => short_search([b'\n', b'\r'], rest),
        };
        let length = length.unwrap_or(rest.len());
        let line_end = match rest[length..] {
            [] => 0,
            // CRLF that was converted once more.
            [b'\r', b'\r', b'\n', ..] => 3,
            [b'\r', b'\n', ..] | [b'@', ..] => 2,
            _ => 1,
        };
        (start..start + length, start + length + line_end)
    }
}
