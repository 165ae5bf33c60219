//! Numbers as mainframes store them. Copybooks and DFDL share these.

use std::cmp::Ordering;
use std::fmt;
use std::io::{Cursor, Write};

use trommel_message::internal::Scalar;

/// `digits`, of which `places` follow the point. With fewer than none, zeros follow the digits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Number {
    pub digits: i128,
    pub places: i32,
}

impl Number {
    /// An optional sign, and digits with an optional point.
    pub fn parse(text: &[u8]) -> Option<Number> {
        let (is_minus, text) = match text {
            [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
            _ => (false, text),
        };
        let (whole, fraction) = match text.iter().position(|&byte| byte == b'.') {
            Some(point) => (&text[..point], &text[point + 1..]),
            None => (text, &[][..]),
        };
        (whole.len() + fraction.len() > 0).then_some(())?;
        let digits = fold(whole.iter().chain(fraction).map(|byte| byte.wrapping_sub(b'0')))?;
        Some(Number { digits: signed(is_minus, digits), places: fraction.len().try_into().ok()? })
    }

    /// A number that a reader has stored.
    pub fn of_scalar(scalar: Scalar<'_>) -> Option<Number> {
        match scalar {
            Scalar::Integer(number) => Some(Number { digits: number.into(), places: 0 }),
            Scalar::Typed { text, .. } => Number::from_displayed(text),
            Scalar::Float(number) => Number::parse(number.to_string().as_bytes()),
            _ => None,
        }
    }

    /// Without its fraction.
    pub fn truncated(self) -> Number {
        let Ok(places @ 1..) = u32::try_from(self.places) else { return self };
        Number {
            digits: 10_i128.checked_pow(places).map_or(0, |unit| self.digits / unit),
            places: 0,
        }
    }

    /// As XPath writes it, unless it is too large or too fine for that.
    pub fn plain(mut self) -> impl fmt::Display {
        while self.places > 0 && self.digits != 0 && self.digits % 10 == 0 {
            self = Number { digits: self.digits / 10, places: self.places - 1 };
        }
        fmt::from_fn(move |f| match (self.with_places(0), usize::try_from(self.places)) {
            (Some(whole), _) => write!(f, "{whole}"),
            (_, Ok(places @ ..=38)) => {
                let (unit, size) = (10_u128.pow(places as u32), self.digits.unsigned_abs());
                let sign = if self.digits < 0 { "-" } else { "" };
                write!(f, "{sign}{}.{:0places$}", size / unit, size % unit)
            }
            _ => write!(f, "{self}"),
        })
    }

    /// What `Display` wrote.
    fn from_displayed(text: &[u8]) -> Option<Number> {
        let (digits, power) = str::from_utf8(text).ok()?.split_once('E')?;
        Some(Number {
            digits: digits.parse().ok()?,
            places: power.parse::<i32>().ok()?.checked_neg()?,
        })
    }

    /// The nearest.
    pub fn to_float(self) -> Option<f64> {
        let mut text = Cursor::new([0; 64]);
        write!(text, "{self}").ok()?;
        str::from_utf8(&text.get_ref()[..text.position() as usize]).ok()?.parse().ok()
    }

    /// The digits that it has with so many places, if that loses nothing.
    pub fn with_places(self, places: i32) -> Option<i128> {
        let unit = 10_i128.checked_pow(places.abs_diff(self.places));
        match places >= self.places {
            _ if self.digits == 0 => Some(0),
            true => self.digits.checked_mul(unit?),
            false => (self.digits % unit? == 0).then_some(self.digits / unit?),
        }
    }

    pub fn compare(self, other: Number) -> Ordering {
        let places = self.places.max(other.places);
        match (self.with_places(places), other.with_places(places)) {
            (Some(own), Some(others)) => own.cmp(&others),
            (None, _) => self.digits.cmp(&0),
            (_, None) => 0.cmp(&other.digits),
        }
    }
}

/// As CAST reads it.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}E{}", self.digits, -i64::from(self.places))
    }
}

/// The digits of a field, and its sign.
#[derive(Clone, Copy)]
pub(crate) struct Signed {
    pub is_minus: bool,
    pub digits: i128,
}

impl Signed {
    pub fn value(self) -> i128 {
        signed(self.is_minus, self.digits)
    }
}

fn signed(is_minus: bool, digits: i128) -> i128 {
    if is_minus { -digits } else { digits }
}

/// `None` for a digit above 9, and for more than 38 of them.
#[inline]
fn fold(mut digits: impl Iterator<Item = u8>) -> Option<i128> {
    let mut short = 0_u64;
    for digit in digits.by_ref().take(19) {
        short = (digit <= 9).then(|| short * 10 + u64::from(digit))?;
    }
    digits.try_fold(i128::from(short), |long, digit| {
        (digit <= 9 && long < 10_i128.pow(37)).then(|| long * 10 + i128::from(digit))
    })
}

/// Whether a sign nibble is a minus.
pub(crate) fn is_minus_nibble(nibble: u8) -> Option<bool> {
    (nibble >= 0xA).then_some(matches!(nibble, 0xB | 0xD))
}

/// How a zoned number writes its digits, and a sign that shares a byte with one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Zones {
    Ebcdic,
    /// `p` to `y` are minus.
    AsciiStandard,
    /// What EBCDIC's bytes become as text: `{` and `A` to `I` are plus, `}` and `J` to `R` minus.
    AsciiTranslated,
    AnyAscii,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum End {
    Leading,
    Trailing,
}

impl End {
    /// The byte at this end, and the others.
    pub fn split(self, bytes: &[u8]) -> Option<(u8, &[u8])> {
        let split = if self == End::Leading { bytes.split_first() } else { bytes.split_last() };
        split.map(|(byte, others)| (*byte, others))
    }
}

impl Zones {
    fn signed_digit(self, byte: u8) -> Option<(bool, u8)> {
        Some(match (self, byte) {
            (Zones::Ebcdic, _) => (is_minus_nibble(byte >> 4)?, byte & 0xF),
            (_, b'0'..=b'9') => (false, byte - b'0'),
            (Zones::AsciiStandard | Zones::AnyAscii, b'p'..=b'y') => (true, byte - b'p'),
            (Zones::AsciiStandard, _) => return None,
            (_, b'{' | b'}') => (byte == b'}', 0),
            (_, b'A'..=b'I') => (false, byte - b'A' + 1),
            (_, b'J'..=b'R') => (true, byte - b'J' + 1),
            _ => return None,
        })
    }

    /// With no `sign`, every byte is a plain digit.
    #[inline]
    pub fn read(self, bytes: &[u8], sign: Option<End>) -> Option<Signed> {
        let (end, zero) =
            (sign.unwrap_or(End::Trailing), if self == Zones::Ebcdic { 0xF0 } else { b'0' });
        let (byte, others) = end.split(bytes)?;
        let (is_minus, digit) = match sign {
            Some(_) => self.signed_digit(byte)?,
            None => (false, byte.wrapping_sub(zero)),
        };
        let others = others.iter().map(|byte| byte.wrapping_sub(zero));
        let digits = match end {
            End::Leading => fold([digit].into_iter().chain(others)),
            End::Trailing => fold(others.chain([digit])),
        };
        Some(Signed { is_minus, digits: digits? })
    }
}

#[inline]
fn nibbles(bytes: &[u8], count: usize) -> Option<i128> {
    fold((0..count).map(|at| bytes[at / 2] >> (4 - at % 2 * 4) & 0xF))
}

/// The digits, and the sign nibble.
#[inline]
pub(crate) fn packed(bytes: &[u8]) -> Option<(i128, u8)> {
    let sign = bytes.last()? & 0xF;
    Some((nibbles(bytes, 2 * bytes.len() - 1)?, sign))
}

pub(crate) fn bcd(bytes: &[u8]) -> Option<i128> {
    nibbles(bytes, 2 * bytes.len()).filter(|_| !bytes.is_empty())
}

/// IBM's 4690 tills put `D` before a negative number, and fill a half byte before it with `F`.
pub(crate) fn till_packed(bytes: &[u8]) -> Option<i128> {
    let halves = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
    let mut digits = halves.skip_while(|&half| half == 0xF).peekable();
    let is_minus = digits.next_if_eq(&0xD).is_some();
    digits.peek()?;
    Some(signed(is_minus, fold(digits)?))
}

/// Of 1 to 16 bytes.
#[inline]
pub(crate) fn binary(bytes: &[u8], is_little_endian: bool, is_signed: bool) -> Option<i128> {
    let unused = 128_u32.checked_sub(8 * u32::try_from(bytes.len().min(17)).ok()?)?;
    let add = |bits: u128, byte: &u8| bits << 8 | u128::from(*byte);
    let bits = match is_little_endian {
        true => bytes.iter().rfold(0, add),
        false => bytes.iter().fold(0, add),
    };
    let highest = bits.checked_shl(unused)?;
    if is_signed { Some(highest.cast_signed() >> unused) } else { bits.try_into().ok() }
}

/// What an MQ encoding says of integers.
pub(crate) fn is_little_endian(encoding: i32) -> bool {
    encoding & 0xF == 2
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FloatForm {
    BigEndian,
    LittleEndian,
    /// System/390's: a sign bit, a power of 16 and a fraction.
    Hexadecimal,
}

impl FloatForm {
    pub fn of(encoding: i32) -> FloatForm {
        match encoding & 0xF00 {
            0x300 => FloatForm::Hexadecimal,
            0x200 => FloatForm::LittleEndian,
            0 if is_little_endian(encoding) => FloatForm::LittleEndian,
            _ => FloatForm::BigEndian,
        }
    }

    /// Of 4 or 8 bytes.
    pub fn read(self, bytes: &[u8]) -> Option<f64> {
        let bits = binary(bytes, self == FloatForm::LittleEndian, false)? as u64;
        Some(match (self, bytes.len()) {
            (FloatForm::Hexadecimal, length @ (4 | 8)) => {
                let fraction_bits = 8 * length as i32 - 8;
                let fraction = (bits & ((1 << fraction_bits) - 1)) as f64;
                let power = 4 * (i32::from(bytes[0] & 0x7F) - 64) - fraction_bits;
                fraction * 2_f64.powi(power) * if bytes[0] < 0x80 { 1.0 } else { -1.0 }
            }
            (_, 4) => f32::from_bits(bits as u32).into(),
            (_, 8) => f64::from_bits(bits),
            _ => return None,
        })
    }
}
