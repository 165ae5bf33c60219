//! Intervals: a count of months, or of microseconds. The two families never mix.

use std::fmt;

use super::datetime::{
    MICROS_A_DAY, MICROS_A_MINUTE, MICROS_A_SECOND, MICROS_AN_HOUR, fraction_micros, fraction_text,
};
use super::decimal::split_sign;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Unit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

impl Unit {
    const ALL: [Unit; 6] =
        [Unit::Year, Unit::Month, Unit::Day, Unit::Hour, Unit::Minute, Unit::Second];

    pub fn name(self) -> &'static str {
        ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"][self as usize]
    }

    pub fn named(word: &str) -> Option<Unit> {
        Unit::ALL.into_iter().find(|unit| unit.name().eq_ignore_ascii_case(word))
    }

    /// In months or in microseconds.
    pub fn size(self) -> i64 {
        [12, 1, MICROS_A_DAY, MICROS_AN_HOUR, MICROS_A_MINUTE, MICROS_A_SECOND][self as usize]
    }

    /// What stands before it when it is not the first field.
    fn separator(self) -> char {
        match self {
            Unit::Month => '-',
            Unit::Hour => ' ',
            _ => ':',
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Qualifier {
    pub first: Unit,
    pub last: Unit,
}

impl Qualifier {
    pub fn single(unit: Unit) -> Qualifier {
        Qualifier { first: unit, last: unit }
    }

    /// `first TO last`, if there is such a qualifier.
    pub fn spanning(first: Unit, last: Unit) -> Option<Qualifier> {
        (first < last && (first >= Unit::Day || last == Unit::Month))
            .then_some(Qualifier { first, last })
    }

    pub fn counts_months(self) -> bool {
        self.first <= Unit::Month
    }

    pub fn units(self) -> &'static [Unit] {
        &Unit::ALL[self.first as usize..=self.last as usize]
    }
}

impl fmt::Display for Qualifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.first.name())?;
        if self.first == self.last { Ok(()) } else { write!(f, " TO {}", self.last.name()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub qualifier: Qualifier,
    /// Never `i64::MIN`, so that it can be negated.
    pub amount: i64,
}

impl Interval {
    /// Drops what is finer than the qualifier.
    pub fn new(qualifier: Qualifier, amount: i64) -> Option<Interval> {
        let finer = if qualifier.last == Unit::Second { 0 } else { amount % qualifier.last.size() };
        (amount != i64::MIN).then_some(Interval { qualifier, amount: amount - finer })
    }

    /// The text between a literal's quotes.
    pub fn parse(qualifier: Qualifier, text: &str) -> Option<Interval> {
        let (sign, unsigned) = split_sign(text.as_bytes());
        let (mut rest, mut amount, mut above) =
            (&text[text.len() - unsigned.len()..], 0_i64, None::<Unit>);
        for &unit in qualifier.units() {
            if above.is_some() {
                rest = rest.strip_prefix(unit.separator())?;
            }
            let digits;
            (digits, rest) =
                rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
            let part = digits.parse::<i64>().ok()?.checked_mul(unit.size())?;
            above.replace(unit).is_none_or(|above| part < above.size()).then_some(())?;
            amount = amount.checked_add(part)?;
        }
        if let Some(fraction) = rest.strip_prefix('.').filter(|_| qualifier.last == Unit::Second) {
            (fraction.len() <= 6 && fraction.bytes().all(|byte| byte.is_ascii_digit()))
                .then_some(())?;
            (amount, rest) = (amount.checked_add(fraction_micros(fraction))?, "");
        }
        rest.is_empty().then(|| Interval::new(qualifier, sign * amount))?
    }

    /// The part of the amount that one field shows, with all that is finer.
    pub fn field(self, unit: Unit) -> Option<i64> {
        let position = self.qualifier.units().iter().position(|&known| known == unit)?;
        Some(
            position
                .checked_sub(1)
                .map_or(self.amount, |above| self.amount % self.qualifier.units()[above].size()),
        )
    }

    pub fn negate(self) -> Interval {
        Interval { amount: -self.amount, ..self }
    }
}

/// As a literal.
impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.amount < 0 { "INTERVAL '-" } else { "INTERVAL '" })?;
        for &unit in self.qualifier.units() {
            let count = self.field(unit).unwrap_or(0).abs() / unit.size();
            if unit == self.qualifier.first {
                write!(f, "{count}")
            } else {
                write!(f, "{}{count:02}", unit.separator())
            }?;
        }
        if self.qualifier.last == Unit::Second {
            f.write_str(&fraction_text(self.amount.abs()))?;
        }
        write!(f, "' {}", self.qualifier)
    }
}
