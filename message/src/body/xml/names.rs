//! XML's classes of characters, and its references to them.

#[inline]
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

pub(super) fn is_xml_char(c: char) -> bool {
    matches!(c, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

fn is_name_start(c: char) -> bool {
    matches!(c, 'A'..='Z' | 'a'..='z' | '_' | '\u{C0}'..='\u{D6}' | '\u{D8}'..='\u{F6}'
        | '\u{F8}'..='\u{2FF}' | '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}'
        | '\u{200C}'..='\u{200D}' | '\u{2070}'..='\u{218F}' | '\u{2C00}'..='\u{2FEF}'
        | '\u{3001}'..='\u{D7FF}' | '\u{F900}'..='\u{FDCF}' | '\u{FDF0}'..='\u{FFFD}'
        | '\u{10000}'..='\u{EFFFF}')
}

pub(super) fn is_name_char(c: char) -> bool {
    is_name_start(c)
        || matches!(c, '-' | '.' | '0'..='9' | '\u{B7}' | '\u{300}'..='\u{36F}' | '\u{203F}'..='\u{2040}')
}

/// A name without a colon.
pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(is_name_start) && text.chars().all(is_name_char)
}

const START: u8 = 1;
const PART: u8 = 2;

static ASCII_CLASSES: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte] = match byte as u8 {
            b'A'..=b'Z' | b'a'..=b'z' | b'_' => START | PART,
            b'0'..=b'9' | b'-' | b'.' => PART,
            _ => 0,
        };
        byte += 1;
    }
    table
};

#[inline(always)]
pub(super) fn is_ascii_name_start(byte: u8) -> bool {
    ASCII_CLASSES[usize::from(byte)] & START != 0
}

/// The length of the name without a colon at `start`; 0 if there is none.
#[inline(always)]
pub(super) fn name_length(text: &str, start: usize) -> usize {
    let bytes = &text.as_bytes()[start..];
    let length =
        bytes.iter().position(|&byte| ASCII_CLASSES[usize::from(byte)] == 0).unwrap_or(bytes.len());
    if bytes.get(length).is_some_and(|byte| !byte.is_ascii()) {
        return unicode_name_length(&text[start..]);
    }
    match bytes.first() {
        Some(&first) if ASCII_CLASSES[usize::from(first)] & START != 0 => length,
        _ => 0,
    }
}

#[cold]
fn unicode_name_length(text: &str) -> usize {
    if text.starts_with(is_name_start) {
        text.find(|c| !is_name_char(c)).unwrap_or(text.len())
    } else {
        0
    }
}

/// What stands between `&` and `;`, if it is a character reference or one of the five entities.
pub(crate) fn predefined_reference(name: &[u8]) -> Option<char> {
    let number = |digits: &[u8], radix: u32| {
        let add = |code: u32, digit: &u8| {
            code.checked_mul(radix)?.checked_add(char::from(*digit).to_digit(radix)?)
        };
        digits.first().and(digits.iter().try_fold(0, add)).and_then(char::from_u32)
    };
    match name {
        b"amp" => Some('&'),
        b"lt" => Some('<'),
        b"gt" => Some('>'),
        b"quot" => Some('"'),
        b"apos" => Some('\''),
        [b'#', b'x', digits @ ..] => number(digits, 16),
        [b'#', digits @ ..] => number(digits, 10),
        _ => None,
    }
}

/// What one pass over the whole document found, which spares most texts a pass of their own.
#[derive(Clone, Copy)]
pub(super) struct Scan {
    pub has_carriage_return: bool,
    pub may_end_cdata: bool,
}

impl Scan {
    /// Fails with the offset of a character that XML forbids.
    pub fn of(text: &[u8]) -> Result<Scan, usize> {
        let is_control =
            |byte: u8| (byte < b' ') & (byte != b'\n') & (byte != b'\t') & (byte != b'\r');
        // No early exit and no branches, so that the compiler uses vector instructions.
        let mut has_control = false;
        for &byte in text {
            has_control |= is_control(byte);
        }
        if has_control {
            return Err(text.iter().position(|&byte| is_control(byte)).unwrap_or(0));
        }
        if memchr::memchr3(b'\r', b']', 0xEF, text).is_none() {
            return Ok(Scan { has_carriage_return: false, may_end_cdata: false });
        }
        let is_noncharacter = |&at: &usize| matches!(text[at..], [_, 0xBF, 0xBE | 0xBF, ..]);
        match memchr::memchr_iter(0xEF, text).find(is_noncharacter) {
            Some(at) => Err(at),
            None => Ok(Scan {
                has_carriage_return: memchr::memchr(b'\r', text).is_some(),
                may_end_cdata: memchr::memmem::find(text, b"]]>").is_some(),
            }),
        }
    }
}
