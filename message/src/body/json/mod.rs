//! JSON bodies (RFC 8259), read straight onto the tape without recursion or allocation.

mod layout;

use self::layout::Json;
use crate::layout::{Layouts, Trace};
use crate::tape::{FieldType, Span, Stored, ValueKind, Writer};
use crate::text::line_and_column;
use crate::{ContentError, Reason};

/// Whether the writer's source has a known layout.
pub(crate) fn replay(
    out: (&mut Writer<'_>, &mut Trace),
    layouts: &mut Layouts,
    most_depth: usize,
) -> bool {
    layouts.replay(&mut Json, 0..out.0.source.len(), most_depth, out)
}

pub(crate) fn read(
    out: &mut Writer<'_>,
    open: &mut Vec<u32>,
    layouts: &mut Layouts,
    most_depth: usize,
) -> Result<(), ContentError> {
    let (text, first_node) = (out.source, out.tape.entries.len());
    let mut reader = Reader { text, at: 0, out };
    open.clear();
    reader.document(open, most_depth)?;
    if let Err(error) = simdutf8::compat::from_utf8(text) {
        reader.at = error.valid_up_to();
        return reader.fail("it is not UTF-8; is the message's CCSID right?");
    }
    layouts.learn(&Json, 0..text.len(), first_node, out);
    Ok(())
}

struct Reader<'r, 'w> {
    text: &'w [u8],
    at: usize,
    out: &'r mut Writer<'w>,
}

const EVERY_BYTE: u64 = 0x0101_0101_0101_0101;
const HIGH_BITS: u64 = 0x8080_8080_8080_8080;

impl Reader<'_, '_> {
    fn document(&mut self, open: &mut Vec<u32>, most_depth: usize) -> Result<(), ContentError> {
        if !matches!(self.peek(), b'{' | b'[') {
            return self.fail("it does not start with `{` or `[`");
        }
        let item = self.out.span(b"Item")?;
        let mut name = self.out.span(b"Data")?;
        let mut in_array = false;
        loop {
            let mut expects_comma = true;
            match self.peek() {
                bracket @ (b'{' | b'[') => {
                    if open.len() >= most_depth {
                        return self
                            .fail(&format!("it nests deeper than {most_depth} (limit `depth`)"));
                    }
                    self.at += 1;
                    (in_array, expects_comma) = (bracket == b'[', false);
                    let field_type = if in_array { FieldType::Array } else { FieldType::Name };
                    open.push(self.out.push(field_type, name, Stored::NULL)?);
                }
                first => {
                    let value = self.scalar(first)?;
                    self.out.push(FieldType::NameValue, name, value)?;
                }
            }
            while self.peek() == if in_array { b']' } else { b'}' } {
                self.at += 1;
                expects_comma = true;
                if let Some(closed) = open.pop() {
                    self.out.close(closed);
                }
                let Some(&parent) = open.last() else {
                    self.peek();
                    return if self.at < self.text.len() {
                        self.fail("something follows the value")
                    } else {
                        Ok(())
                    };
                };
                in_array = self.out.tape.entries[parent as usize].field_type == FieldType::Array;
            }
            if expects_comma {
                self.expect(b',', "expected `,` or a closing bracket")?;
            }
            name = if in_array { item } else { self.key()? };
        }
    }

    #[inline(always)]
    fn key(&mut self) -> Result<Span, ContentError> {
        self.expect(b'"', "expected a key in double quotes")?;
        let key = self.string()?;
        self.expect(b':', "expected `:`")?;
        Ok(key)
    }

    #[inline(always)]
    fn scalar(&mut self, first: u8) -> Result<Stored, ContentError> {
        let (word, kind): (&[u8], _) = match first {
            b'"' => {
                self.at += 1;
                return self.string().map(Stored::text);
            }
            b'-' | b'0'..=b'9' => return self.number(),
            b't' => (b"true", ValueKind::True),
            b'f' => (b"false", ValueKind::False),
            _ => (b"null", ValueKind::Null),
        };
        if !self.text[self.at..].starts_with(word) {
            return self.fail("expected a value");
        }
        self.at += word.len();
        Ok(Stored::packed(kind, 0))
    }

    fn number(&mut self) -> Result<Stored, ContentError> {
        let start = self.at;
        self.skip(b"-");
        if !self.skip(b"0") {
            self.digits()?;
        }
        if self.skip(b".") {
            self.digits()?;
        }
        if self.skip(b"eE") {
            self.skip(b"+-");
            self.digits()?;
        }
        Ok(Stored { kind: ValueKind::Number, span: self.span_from(start) })
    }

    #[inline]
    fn skip<const N: usize>(&mut self, any_of: &[u8; N]) -> bool {
        let found =
            self.text.get(self.at).is_some_and(|byte| any_of.iter().any(|wanted| wanted == byte));
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn digits(&mut self) -> Result<(), ContentError> {
        let count = self.text[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { self.fail("expected a digit") } else { Ok(()) }
    }

    /// Reads from after the opening quote.
    #[inline(always)]
    fn string(&mut self) -> Result<Span, ContentError> {
        let start = self.at;
        if self.skip_plain() != b'"' {
            return self.escaped_string(start);
        }
        let span = self.span_from(start);
        self.at += 1;
        Ok(span)
    }

    /// Moves to the next quote, backslash or control character and returns it; 0 at the end.
    #[inline(always)]
    fn skip_plain(&mut self) -> u8 {
        while let Some(chunk) = self.text[self.at..].first_chunk() {
            let word = u64::from_le_bytes(*chunk);
            // The lowest set bit of each term marks the first byte below the given value.
            let below =
                |word: u64, value: u64| word.wrapping_sub(EVERY_BYTE * value) & !word & HIGH_BITS;
            let stops = below(word, 0x20)
                | below(word ^ (EVERY_BYTE * 0x22), 1)
                | below(word ^ (EVERY_BYTE * 0x5C), 1);
            if stops != 0 {
                let offset = stops.trailing_zeros() / 8;
                self.at += offset as usize;
                return (word >> (8 * offset)) as u8;
            }
            self.at += 8;
        }
        while let Some(&byte) = self.text.get(self.at) {
            if matches!(byte, b'"' | b'\\' | 0..0x20) {
                return byte;
            }
            self.at += 1;
        }
        0
    }

    #[inline(never)]
    fn escaped_string(&mut self, mut start: usize) -> Result<Span, ContentError> {
        let mark = self.out.mark();
        loop {
            let stop = self.skip_plain();
            self.out.append(&self.text[start..self.at])?;
            match stop {
                b'"' => break,
                b'\\' => {
                    let c = self.escape()?;
                    self.out.append_char(c)?;
                }
                _ => return self.fail("a string holds a control character or is not closed"),
            }
            start = self.at;
        }
        self.at += 1;
        Ok(self.out.since(mark))
    }

    fn escape(&mut self) -> Result<char, ContentError> {
        let c = match self.text.get(self.at + 1) {
            Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => {
                let units =
                    [self.at, self.at + 6].into_iter().map_while(|at| self.unicode_escape(at));
                let Some(Ok(c)) = char::decode_utf16(units).next() else {
                    return self.fail("a string holds an invalid escape");
                };
                self.at += 6 * c.len_utf16();
                return Ok(c);
            }
        };
        self.at += 2;
        Ok(c)
    }

    fn unicode_escape(&self, at: usize) -> Option<u16> {
        let digits = self.text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits
            .iter()
            .try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)? as u16))
    }

    /// The next byte that is not white space; 0 at the end.
    #[inline(always)]
    fn peek(&mut self) -> u8 {
        loop {
            match self.text.get(self.at) {
                Some(&byte) if byte > b' ' => return byte,
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                _ => return 0,
            }
        }
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8, cause: &str) -> Result<(), ContentError> {
        if self.peek() != byte {
            return self.fail(cause);
        }
        self.at += 1;
        Ok(())
    }

    #[inline(always)]
    fn span_from(&self, start: usize) -> Span {
        Span { start: start as u32, length: (self.at - start) as u32 }
    }

    #[cold]
    fn fail<T>(&self, cause: &str) -> Result<T, ContentError> {
        let (line, column) = line_and_column(self.text, self.at);
        let cause = if self.at >= self.text.len() { "it ends too early" } else { cause };
        let text = format!("the body is not valid JSON at line {line}, column {column}: {cause}");
        Err(ContentError::new(Reason::CONTENT_ERROR, text))
    }
}
