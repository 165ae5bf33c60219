//! What a saved file has around its records: a byte order mark, line ends and padding.

use trommel_message::internal::Charset;

#[derive(Clone, Copy)]
pub(super) struct Framing<'b> {
    pub bytes: &'b [u8],
    /// Of the first record.
    pub start: usize,
    space: u8,
    /// EBCDIC has two, NL and LF.
    line_feeds: [u8; 2],
    /// MS-DOS's mark for the end of a file.
    end_mark: u8,
}

impl<'b> Framing<'b> {
    /// Only a record of text is taken to have been through an editor.
    #[inline]
    pub fn new(bytes: &'b [u8], charset: Charset, is_text: bool) -> Framing<'b> {
        let start = if is_text && bytes.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
        match charset.is_ebcdic() {
            true => {
                Framing { bytes, start: 0, space: 0x40, line_feeds: [0x15, 0x25], end_mark: 0x3F }
            }
            false => Framing { bytes, start, space: b' ', line_feeds: [b'\n'; 2], end_mark: 0x1A },
        }
    }

    #[inline]
    fn ends_line(&self, byte: u8) -> bool {
        byte == b'\r' || self.line_feeds.contains(&byte)
    }

    /// Where the line ends that `at` is in.
    #[inline]
    pub fn next_line_end(&self, at: usize) -> usize {
        let [first, second] = self.line_feeds;
        let found = memchr::memchr3(b'\r', first, second, &self.bytes[at..]);
        found.map_or(self.without_end_mark().len().max(at), |found| at + found)
    }

    /// The start of the next line, if a line end stands at `at`.
    #[inline]
    pub fn after_line_end(&self, at: usize) -> Option<usize> {
        match *self.bytes.get(at..)? {
            [b'\r', next, ..] if self.line_feeds.contains(&next) => Some(at + 2),
            [byte, ..] if self.ends_line(byte) => Some(at + 1),
            _ => None,
        }
    }

    #[inline]
    fn without_end_mark(&self) -> &[u8] {
        self.bytes.strip_suffix(&[self.end_mark]).unwrap_or(self.bytes)
    }

    /// Where the line ends start that the body ends in, if it does.
    #[inline]
    pub fn last_line_end(&self) -> Option<usize> {
        let bytes = self.without_end_mark();
        let count = bytes.iter().rev().take_while(|&&byte| self.ends_line(byte)).count();
        (count > 0).then(|| bytes.len() - count)
    }

    /// Where the spaces, low-values and line ends start that stand before `end`. It looks no further
    /// back than the line's start, unless `end` is the body's.
    pub fn padding_start(&self, end: usize) -> usize {
        let is_blank = |byte: u8| [self.space, 0].contains(&byte);
        let is_padding = |byte: u8| {
            is_blank(byte)
                || (end == self.bytes.len() && (self.ends_line(byte) || byte == self.end_mark))
        };
        self.bytes[..end].iter().rposition(|&byte| !is_padding(byte)).map_or(0, |last| last + 1)
    }
}

/// Whether most of it is EBCDIC's blanks, capitals and digits. Its blanks would read as `@`.
#[cold]
pub(super) fn looks_like_ebcdic(bytes: &[u8]) -> bool {
    let count = |is_it: fn(&&u8) -> bool| bytes.iter().filter(is_it).count();
    let usual =
        count(|it| matches!(it, 0x40 | 0xC1..=0xC9 | 0xD1..=0xD9 | 0xE2..=0xE9 | 0xF0..=0xF9));
    let in_ascii = count(|it| matches!(it, b' ' | b'0'..=b'9' | b'A'..=b'Z'));
    bytes.windows(2).any(|pair| pair == b"@@")
        && usual > 2 * in_ascii
        && 2 * usual > count(|it| **it != 0)
}
