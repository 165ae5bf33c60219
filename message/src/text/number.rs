//! Reading the usual numbers quickly, and writing doubles.

use std::fmt;

/// Up to 15 digits with an optional sign and point: the digits as a number, and how many follow
/// the point.
#[inline]
pub fn short_number(text: &[u8]) -> Option<(i64, Option<usize>)> {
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

/// Displays a double in the fewest digits that read back as it, and never as an integer.
#[doc(hidden)]
pub struct FloatText(pub f64);

impl fmt::Display for FloatText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            value if value != 0.0 && !(1e-4..1e16).contains(&value.abs()) => write!(f, "{value:e}"),
            value if value.fract() == 0.0 => write!(f, "{value}.0"),
            value => write!(f, "{value}"),
        }
    }
}

#[test]
fn a_double_is_written_with_a_point_or_an_exponent() {
    let values = [0.0, -0.0, 5.0, 0.1, 1e-4, 9e-5, 1e15, 1e16, -1.5e300, f64::INFINITY, f64::NAN];
    assert_eq!(
        values.map(|value| FloatText(value).to_string()).join(" "),
        "0.0 -0.0 5.0 0.1 0.0001 9e-5 1000000000000000.0 1e16 -1.5e300 inf NaN"
    );
}
