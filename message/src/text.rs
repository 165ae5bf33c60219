//! Small helpers on text that several crates share.

use std::fmt::{self, Write};
use std::sync::LazyLock;

/// Hashes with a key that is random for each process, so that senders cannot plan collisions.
#[inline]
pub fn hash_bytes(bytes: &[u8]) -> u64 {
    use std::hash::{BuildHasher, Hasher};
    static KEY: LazyLock<ahash::RandomState> = LazyLock::new(ahash::RandomState::new);
    let mut hasher = KEY.build_hasher();
    hasher.write(bytes);
    hasher.finish()
}

/// `a == b`, without the call to `memcmp` that dominates for short names.
#[inline]
pub fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    let length = a.len();
    length == b.len()
        && match length {
            0 => true,
            1..4 => {
                a[0] == b[0] && a[length / 2] == b[length / 2] && a[length - 1] == b[length - 1]
            }
            4..8 => {
                a.first_chunk::<4>() == b.first_chunk() && a.last_chunk::<4>() == b.last_chunk()
            }
            8..=16 => {
                a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk()
            }
            _ => a == b,
        }
}

/// Drops MQ's padding, and no other white space.
#[inline]
pub fn trim_blanks_end(mut text: &[u8]) -> &[u8] {
    while let [rest @ .., b' '] = text {
        text = rest;
    }
    text
}

/// Up to 15 digits with an optional sign and point: the digits as a number, and how many follow
/// the point.
#[inline]
fn short_number(text: &[u8]) -> Option<(i64, Option<usize>)> {
    let (sign, digits) = match text {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let (mut coefficient, mut scale) = (0_i64, None);
    for (at, &byte) in (1..16).contains(&digits.len()).then_some(digits)?.iter().enumerate() {
        match byte {
            b'0'..=b'9' => coefficient = coefficient * 10 + i64::from(byte - b'0'),
            b'.' if scale.is_none() && at > 0 => scale = Some(digits.len() - at - 1),
            _ => return None,
        }
    }
    // A negative zero is left to the general parsers.
    (coefficient != 0 || sign == 1).then_some((sign * coefficient, scale))
}

/// A quick way for most integers. `None` says only that the general parser must decide.
#[inline]
pub(crate) fn short_integer(text: &[u8]) -> Option<i64> {
    short_number(text).filter(|(_, scale)| scale.is_none()).map(|(number, _)| number)
}

/// Likewise for the nearest double: both operands are exact, so it is rounded once.
#[inline]
pub fn short_decimal(text: &[u8]) -> Option<f64> {
    const POWERS: [f64; 15] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    short_number(text).map(|(number, scale)| number as f64 / POWERS[scale.unwrap_or(0)])
}

/// `None` for an odd count of digits or any other character.
pub fn decode_hex(digits: &[u8]) -> Option<Vec<u8>> {
    let (pairs, []) = digits.as_chunks::<2>() else { return None };
    let digit = |byte: u8| char::from(byte).to_digit(16);
    pairs.iter().map(|&[high, low]| Some((digit(high)? * 16 + digit(low)?) as u8)).collect()
}

/// Lower-case digits.
pub fn encode_hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

/// Both count from 1; the column counts characters.
pub fn line_and_column(text: &[u8], offset: usize) -> (usize, usize) {
    let before = &text[..offset.min(text.len())];
    let line_start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
    let column = before[line_start..].iter().filter(|&&byte| byte & 0xC0 != 0x80).count();
    (memchr::memchr_iter(b'\n', before).count() + 1, column + 1)
}

/// The candidate that `word` is most likely a slip for.
pub fn closest<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    const LONGEST: usize = 64;
    if word.len() > LONGEST {
        return None;
    }
    let folded = word.to_lowercase();
    let tolerance = (word.chars().count() / 3).clamp(usize::from(word.len() > 2), 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len() <= LONGEST)
        .map(|candidate| {
            (strsim::osa_distance(&folded, &candidate.as_ref().to_lowercase()), candidate)
        })
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// "; did you mean `x`?", or nothing.
pub fn did_you_mean<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> String {
    closest(word, candidates)
        .map_or_else(String::new, |near| format!("; did you mean `{}`?", Escaped(near.as_ref())))
}

/// Displays text with the characters escaped that could steer a terminal or forge a log line.
#[doc(hidden)]
pub struct Escaped<'a>(pub &'a str);

impl Escaped<'_> {
    pub fn escapes(c: char) -> bool {
        c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    }
}

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match Escaped::escapes(c) {
            true => write!(f, "{}", c.escape_default()),
            false => f.write_char(c),
        })
    }
}
