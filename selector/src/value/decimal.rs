//! DECIMAL: 34 digits, rounded half to even. Big integers are used only where `i128` overflows.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::BigInt;
use trommel_message::internal::short_number;

const DIGITS: u32 = 34;
const LARGEST_EXPONENT: i64 = 999_999_999;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    Finite,
    /// The coefficient gives the sign.
    Infinite,
    NotANumber,
}

/// `coefficient` times ten to the `exponent`. `==` tells 1.0 from 1.00; `compare` does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(Rust, packed(8))] // Keeps a `Value` at 32 bytes.
pub(crate) struct Decimal {
    coefficient: i128,
    exponent: i32,
    class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    Up,
    Down,
    Ceiling,
    Floor,
    HalfUp,
    HalfDown,
    HalfEven,
}

fn power(exponent: u32) -> i128 {
    10_i128.pow(exponent)
}

fn big_power(exponent: i64) -> BigInt {
    BigInt::from(10).pow(exponent as u32)
}

fn digit_count(coefficient: i128) -> u32 {
    coefficient.unsigned_abs().checked_ilog10().map_or(1, |log| log + 1)
}

/// Drops the last `count` digits.
fn shed(coefficient: i128, count: i64, mode: Rounding) -> i128 {
    let (kept, dropped, against_half) = match u32::try_from(count).ok().filter(|&count| count <= 38)
    {
        Some(count) => {
            let (unit, dropped) = (power(count), coefficient % power(count));
            (coefficient / unit, dropped, (2 * dropped.unsigned_abs()).cmp(&unit.unsigned_abs()))
        }
        None => (0, coefficient, Ordering::Less),
    };
    let moves_outwards = match mode {
        Rounding::Up => true,
        Rounding::Down => false,
        Rounding::Ceiling => dropped > 0,
        Rounding::Floor => dropped < 0,
        Rounding::HalfUp => against_half.is_ge(),
        Rounding::HalfDown => against_half.is_gt(),
        Rounding::HalfEven => against_half.is_gt() || (against_half.is_eq() && kept % 2 != 0),
    };
    kept + if moves_outwards { dropped.signum() } else { 0 }
}

impl From<i64> for Decimal {
    fn from(value: i64) -> Decimal {
        Decimal { coefficient: value.into(), exponent: 0, class: Class::Finite }
    }
}

impl Decimal {
    /// So many of the digits follow the point.
    pub fn scaled(digits: i64, places: u8) -> Decimal {
        Decimal { exponent: -i32::from(places), ..digits.into() }
    }

    /// Rounds to 34 digits. `None` if the exponent is out of range.
    pub fn new(mut coefficient: i128, mut exponent: i64) -> Option<Decimal> {
        while coefficient.unsigned_abs() >= const { 10_u128.pow(DIGITS) } {
            let excess = i64::from(digit_count(coefficient) - DIGITS);
            (coefficient, exponent) =
                (shed(coefficient, excess, Rounding::HalfEven), exponent + excess);
        }
        (exponent.abs() <= LARGEST_EXPONENT).then_some(Decimal {
            coefficient,
            exponent: exponent as i32,
            class: Class::Finite,
        })
    }

    /// Keeps 36 digits or more, and one that says whether anything but zeros followed them.
    fn from_big(
        mut coefficient: BigInt,
        mut exponent: i64,
        mut is_inexact: bool,
    ) -> Option<Decimal> {
        let sign = if coefficient < BigInt::ZERO { -1 } else { 1 };
        if let excess @ 1.. = coefficient.magnitude().to_string().len() as i64 - 36 {
            is_inexact |= &coefficient % big_power(excess) != BigInt::ZERO;
            coefficient /= big_power(excess);
            exponent += excess;
        }
        let coefficient = i128::try_from(coefficient).ok()?;
        if is_inexact {
            Decimal::new(coefficient * 10 + sign, exponent - 1)
        } else {
            Decimal::new(coefficient, exponent)
        }
    }

    /// An optional sign, digits with an optional point, and an optional exponent.
    pub fn parse(text: &[u8]) -> Option<Decimal> {
        if let Some((digits, places)) = short_number(text) {
            return Some(Decimal::scaled(digits, places.unwrap_or(0) as u8));
        }
        let (sign, text) = split_sign(text);
        let (mantissa, written_exponent) = match text
            .iter()
            .position(|byte| matches!(byte, b'e' | b'E'))
        {
            Some(at) => (&text[..at], str::from_utf8(&text[at + 1..]).ok()?.parse::<i32>().ok()?),
            None => (text, 0),
        };
        let (mut coefficient, mut exponent) = (0_i128, i64::from(written_exponent));
        let (mut seen_point, mut seen_digit, mut is_inexact) = (false, false, false);
        for &byte in mantissa {
            match byte {
                b'.' if !seen_point => seen_point = true,
                b'0'..=b'9' if coefficient < const { 10_i128.pow(35) } => {
                    coefficient = coefficient * 10 + i128::from(byte - b'0');
                    exponent -= i64::from(seen_point);
                    seen_digit = true;
                }
                b'0'..=b'9' => {
                    exponent += i64::from(!seen_point);
                    is_inexact |= byte != b'0';
                }
                _ => return None,
            }
        }
        if is_inexact {
            (coefficient, exponent) = (coefficient * 10 + 1, exponent - 1);
        }
        seen_digit.then(|| Decimal::new(i128::from(sign) * coefficient, exponent))?
    }

    /// As [`parse`](Decimal::parse), and the words that only a literal may hold.
    pub fn parse_literal(text: &str) -> Option<Decimal> {
        let special = |coefficient, exponent, class| Some(Decimal { coefficient, exponent, class });
        let largest = LARGEST_EXPONENT as i32 - 33;
        match text.trim().to_ascii_uppercase().as_str() {
            "NAN" => special(0, 0, Class::NotANumber),
            "INF" | "+INF" | "INFINITY" | "+INFINITY" => special(1, 0, Class::Infinite),
            "-INF" | "-INFINITY" => special(-1, 0, Class::Infinite),
            "MAX" => special(power(DIGITS) - 1, largest, Class::Finite),
            "MIN" => special(1 - power(DIGITS), largest, Class::Finite),
            digits => Decimal::parse(digits.as_bytes()),
        }
    }

    /// Keeps 15 significant digits at most.
    pub fn from_f64(value: f64) -> Option<Decimal> {
        Some(Decimal::parse(format!("{value:.14e}").as_bytes())?.without_zeros(0))
    }

    /// Drops trailing zeros until the exponent reaches `ideal`.
    pub fn without_zeros(mut self, ideal: i64) -> Decimal {
        while i64::from(self.exponent) < ideal.min(LARGEST_EXPONENT)
            && self.coefficient % 10 == 0
            && self.coefficient != 0
        {
            (self.coefficient, self.exponent) = (self.coefficient / 10, self.exponent + 1);
        }
        if self.coefficient == 0 {
            self.exponent = ideal.clamp(-LARGEST_EXPONENT, LARGEST_EXPONENT) as i32;
        }
        self
    }

    /// The nearest double.
    pub fn to_f64(self) -> f64 {
        let (coefficient, exponent) = (self.coefficient, self.exponent);
        match self.class {
            Class::NotANumber => f64::NAN,
            Class::Infinite => coefficient as f64 * f64::INFINITY,
            // Both operands are exact, so the one division rounds correctly.
            Class::Finite if coefficient.abs() < 1 << 53 && (-18..=0).contains(&exponent) => {
                coefficient as i64 as f64 / 10_i64.pow(exponent.unsigned_abs()) as f64
            }
            Class::Finite => format!("{coefficient}e{exponent}").parse().unwrap_or(f64::NAN),
        }
    }

    pub fn to_i64(self, mode: Rounding) -> Option<i64> {
        self.rescale(0, mode)?.coefficient.try_into().ok()
    }

    pub fn is_finite(self) -> bool {
        self.class == Class::Finite
    }

    pub fn is_zero(self) -> bool {
        self.is_finite() && self.coefficient == 0
    }

    pub fn signum(self) -> i64 {
        self.coefficient.signum() as i64
    }

    /// The digits without a sign, and the exponent of the last.
    pub fn parts(self) -> (u128, i64) {
        (self.coefficient.unsigned_abs(), self.exponent.into())
    }

    /// How many digits count, trailing zeros apart.
    pub fn significant_digits(self) -> u32 {
        digit_count(self.without_zeros(i64::MAX).coefficient)
    }

    /// Whether doubles tell it apart from all others like it, and keep them in order.
    pub fn survives_rounding(self) -> bool {
        let is_short = self.coefficient.unsigned_abs() < const { 10_u128.pow(15) };
        (is_short || self.significant_digits() <= 15)
            && (self.exponent > -290 || self.is_zero() || self.magnitude() > -290)
    }

    /// The power of ten just above it.
    pub fn magnitude(self) -> i64 {
        i64::from(digit_count(self.coefficient)) + i64::from(self.exponent)
    }

    /// To `places` after the point, if it has more.
    pub fn round(self, places: i64, mode: Rounding) -> Option<Decimal> {
        let exponent = -places.clamp(-2 * LARGEST_EXPONENT, 2 * LARGEST_EXPONENT);
        match exponent - i64::from(self.exponent) {
            _ if !self.is_finite() => None,
            ..=0 => Some(self),
            excess => match shed(self.coefficient, excess, mode) {
                0 => Decimal::new(0, exponent.min(0)),
                coefficient => Decimal::new(coefficient, exponent),
            },
        }
    }

    /// To exactly `places` after the point. `None` if that takes over 34 digits.
    pub fn rescale(self, places: u8, mode: Rounding) -> Option<Decimal> {
        let (rounded, exponent) = (self.round(places.into(), mode)?, -i64::from(places));
        let coefficient = rounded
            .coefficient_at(exponent)
            .filter(|&coefficient| digit_count(coefficient) <= DIGITS)?;
        Decimal::new(coefficient, exponent)
    }

    /// The coefficient for an exponent no larger than its own, if that fits.
    fn coefficient_at(self, exponent: i64) -> Option<i128> {
        if self.coefficient == 0 {
            return Some(0);
        }
        let zeros = u32::try_from(i64::from(self.exponent) - exponent).ok()?;
        match (i64::try_from(self.coefficient), zeros) {
            (Ok(small), ..=18) => Some(i128::from(small) * i128::from(10_i64.pow(zeros))),
            _ => 10_i128.checked_pow(zeros)?.checked_mul(self.coefficient),
        }
    }

    pub fn negate(self) -> Decimal {
        Decimal { coefficient: -self.coefficient, ..self }
    }

    /// `None` if either is not a number.
    pub fn compare(self, other: Decimal) -> Option<Ordering> {
        if !self.is_finite() || !other.is_finite() {
            let level = |value: Decimal| if value.is_finite() { 0.0 } else { value.to_f64() };
            return level(self).partial_cmp(&level(other));
        }
        let exponent = i64::from(self.exponent.min(other.exponent));
        Some(match (self.coefficient_at(exponent), other.coefficient_at(exponent)) {
            (Some(left), Some(right)) => left.cmp(&right),
            // The one that overflowed is the further from zero.
            (None, _) => self.signum().cmp(&0),
            (_, None) => 0.cmp(&other.signum()),
        })
    }

    pub fn add(self, other: Decimal) -> Option<Decimal> {
        let (high, low) =
            if self.exponent >= other.exponent { (self, other) } else { (other, self) };
        (high.is_finite() && low.is_finite()).then_some(())?;
        if let Some(sum) = high
            .coefficient_at(low.exponent.into())
            .and_then(|high| high.checked_add(low.coefficient))
        {
            return Decimal::new(sum, low.exponent.into());
        }
        // So far below, only its sign can bear on the result.
        const FARTHEST: i64 = 80;
        let gap = i64::from(high.exponent) - i64::from(low.exponent);
        let (gap, addend) = if gap > FARTHEST {
            (FARTHEST, low.coefficient.signum())
        } else {
            (gap, low.coefficient)
        };
        Decimal::from_big(
            big_power(gap) * { high.coefficient } + addend,
            i64::from(high.exponent) - gap,
            false,
        )
    }

    pub fn multiply(self, other: Decimal) -> Option<Decimal> {
        (self.is_finite() && other.is_finite()).then_some(())?;
        let exponent = i64::from(self.exponent) + i64::from(other.exponent);
        match self.coefficient.checked_mul(other.coefficient) {
            Some(product) => Decimal::new(product, exponent),
            None => Decimal::from_big(
                BigInt::from(self.coefficient) * { other.coefficient },
                exponent,
                false,
            ),
        }
    }

    pub fn divide(self, other: Decimal) -> Option<Decimal> {
        (self.is_finite() && other.is_finite() && !other.is_zero()).then_some(())?;
        let ideal = i64::from(self.exponent) - i64::from(other.exponent);
        if self.coefficient % other.coefficient == 0 {
            return Decimal::new(self.coefficient / other.coefficient, ideal);
        }
        let shift = 36 + i64::from(digit_count(other.coefficient))
            - i64::from(digit_count(self.coefficient));
        let (dividend, divisor) =
            (big_power(shift) * { self.coefficient }, BigInt::from(other.coefficient));
        let is_inexact = &dividend % &divisor != BigInt::ZERO;
        let quotient = Decimal::from_big(dividend / divisor, ideal - shift, is_inexact)?;
        Some(if is_inexact { quotient } else { quotient.without_zeros(ideal) })
    }
}

pub(crate) fn split_sign(text: &[u8]) -> (i64, &[u8]) {
    match text {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] => (1, rest),
        _ => (1, text),
    }
}

/// Plain digits that keep the scale, or an exponent where those would be mostly zeros.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, (digits, exponent)) = (if self.signum() < 0 { "-" } else { "" }, self.parts());
        match (self.class, exponent) {
            (Class::NotANumber, _) => f.write_str("NAN"),
            (Class::Infinite, _) => write!(f, "{sign}INF"),
            (_, 0) => write!(f, "{sign}{digits}"),
            (_, -100..0) => {
                let places = exponent.unsigned_abs() as usize;
                let digits = format!("{digits:00$}", places + 1);
                let (whole, fraction) = digits.split_at(digits.len() - places);
                write!(f, "{sign}{whole}.{fraction}")
            }
            _ => write!(f, "{sign}{digits}E{exponent:+}"),
        }
    }
}
