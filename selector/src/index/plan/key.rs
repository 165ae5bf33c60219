//! Turning a value into a key that compares with constants just as the evaluator would.

use trommel_message::internal::{Scalar, TextType, short_decimal, trim_blanks_end};

use super::linear::is_zero;
use crate::eval::Env;
use crate::value::cast::{exact_number, from_text};
use crate::value::datetime::DatetimeKind;
use crate::value::decimal::Decimal;
use crate::value::{Rules, StringKind, Type, Value};
use crate::wildcard::skip;

/// How a field is looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Aspect {
    Number,
    /// A number near enough, and irregular from two to this power on.
    Bounded(u8),
    Boolean,
    Datetime(DatetimeKind),
    /// Whether it is NULL.
    Presence,
    /// Without its trailing blanks under casting rules.
    Text,
    Blob,
    /// The rest are for LIKE, where blanks count.
    Whole,
    Prefix(u16),
    /// After so many characters, so many bytes.
    Inner(u8, u8),
    Suffix(u16),
    /// Has a key for each constant that the text holds.
    Infix,
}

impl Aspect {
    pub fn has_numeric_keys(self) -> bool {
        matches!(
            self,
            Aspect::Number
                | Aspect::Bounded(_)
                | Aspect::Boolean
                | Aspect::Datetime(_)
                | Aspect::Presence
        )
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Key<'k> {
    Null,
    /// Of another type, under strict rules.
    Mismatch,
    /// Only the evaluator can tell what tests on it give. They may well fail.
    Irregular,
    /// Ordered as the numbers are.
    Number(u64),
    /// Rounded, so it says nothing about a constant with the very same key.
    RoundedNumber(u64),
    Bytes(&'k [u8]),
    /// Too short to have the prefix or suffix.
    Short,
}

/// From here on not every integer is a double.
const EXACT_INTEGERS: f64 = (1_u64 << 53) as f64;

#[inline]
fn ordered_bits(number: f64) -> u64 {
    // Adding zero turns -0 into +0.
    let bits = (number + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

#[inline]
pub(crate) fn float_key(number: f64) -> Key<'static> {
    if number.is_nan() { Key::Irregular } else { Key::Number(ordered_bits(number)) }
}

/// Constants beyond [`EXACT_INTEGERS`] are doubles or get confirmed, so rounding is harmless there.
fn decimal_key(number: Decimal) -> Key<'static> {
    match number.to_f64() {
        float if !float.is_finite() => Key::Irregular,
        float if number.survives_rounding() || float.abs() > EXACT_INTEGERS => {
            Key::Number(ordered_bits(float))
        }
        float => Key::RoundedNumber(ordered_bits(float)),
    }
}

#[inline]
pub(crate) fn text_number_key(text: &[u8]) -> Key<'static> {
    short_decimal(text).map_or_else(
        || Decimal::parse(text.trim_ascii()).map_or(Key::Irregular, decimal_key),
        float_key,
    )
}

/// A constant's aspect and key, and whether no other value shares that key.
pub(crate) fn of_constant<'c>(
    constant: &'c Value<'_>,
    rules: Rules,
) -> Option<(Aspect, Key<'c>, bool)> {
    let number = |aspect, float: f64, is_exact| {
        float.is_finite().then(|| (aspect, Key::Number(ordered_bits(float)), is_exact))
    };
    match constant {
        Value::Float(float) => number(Aspect::Number, *float, true),
        Value::Integer(integer) => {
            number(Aspect::Number, *integer as f64, (*integer as f64).abs() < EXACT_INTEGERS)
        }
        Value::Decimal(decimal) => number(
            Aspect::Number,
            decimal.to_f64(),
            decimal.survives_rounding() && decimal.to_f64().abs() < EXACT_INTEGERS,
        ),
        Value::Boolean(value) => number(Aspect::Boolean, u8::from(*value).into(), true),
        Value::Datetime(value) => number(
            Aspect::Datetime(value.kind),
            value.micros as f64,
            (value.micros as f64).abs() < EXACT_INTEGERS,
        ),
        Value::String(StringKind::Character, text) => {
            Some((Aspect::Text, of_text(text, Aspect::Text, rules), true))
        }
        Value::String(StringKind::Blob, bytes) => Some((Aspect::Blob, Key::Bytes(bytes), true)),
        _ => None,
    }
}

pub(crate) const PRESENT: Key<'static> = Key::Number(0);

#[inline]
fn other_type(rules: Rules) -> Key<'static> {
    if rules == Rules::Strict { Key::Mismatch } else { Key::Irregular }
}

#[inline(always)]
pub(crate) fn of_text(text: &[u8], aspect: Aspect, rules: Rules) -> Key<'_> {
    match aspect {
        Aspect::Text if rules == Rules::Casting => Key::Bytes(trim_blanks_end(text)),
        Aspect::Text | Aspect::Whole | Aspect::Infix => Key::Bytes(text),
        Aspect::Prefix(length) => text.get(..length.into()).map_or(Key::Short, Key::Bytes),
        Aspect::Inner(skipped, length) => skip(text, skipped.into())
            .and_then(|rest| rest.get(..length.into()))
            .map_or(Key::Short, Key::Bytes),
        Aspect::Suffix(length) => text
            .len()
            .checked_sub(length.into())
            .map_or(Key::Short, |start| Key::Bytes(&text[start..])),
        Aspect::Number if rules == Rules::Casting => text_number_key(text),
        Aspect::Presence => PRESENT,
        _ => other_type(rules),
    }
}

/// As [`of_value`], without making a value in the usual cases. `None` in the others.
#[inline]
pub(crate) fn of_scalar(scalar: Scalar<'_>, aspect: Aspect, rules: Rules) -> Option<Key<'_>> {
    Some(match (scalar, aspect) {
        (Scalar::Text(_), Aspect::Boolean | Aspect::Datetime(_) | Aspect::Bounded(_)) => {
            return None;
        }
        (Scalar::Text(text), _) => of_text(text, aspect, rules),
        (Scalar::Integer(number), Aspect::Number) => Key::Number(ordered_bits(number as f64)),
        (Scalar::Float(number), Aspect::Number) => float_key(number),
        (Scalar::Number(digits), Aspect::Number) => float_key(short_decimal(digits)?),
        (Scalar::Decimal(digits, places), Aspect::Number) => {
            decimal_key(Decimal::scaled(digits, places))
        }
        (Scalar::Typed { to: TextType::Decimal, text, .. }, Aspect::Number) => {
            text_number_key(text)
        }
        (Scalar::Boolean(value), Aspect::Boolean) => float_key(u8::from(value).into()),
        (Scalar::Null, _) => Key::Null,
        _ => return None,
    })
}

/// A number on which arithmetic cannot overflow.
#[derive(Clone, Copy)]
pub(crate) struct Bounded {
    pub number: f64,
    /// Its decimal places. A FLOAT has the most.
    pub places: u8,
}

/// The number that arithmetic would make of a value, or else the value's key.
pub(crate) fn bounded(value: &Value<'_>, bits: u8, rules: Rules) -> Result<Bounded, Key<'static>> {
    const SMALLEST: f64 = 1e-60;
    if let Some(text) = value.as_text().filter(|_| rules == Rules::Casting) {
        return bounded(&exact_number(text.trim_ascii()).ok_or(Key::Irregular)?, bits, rules);
    }
    let number =
        value.as_float().ok_or(if value.is_null() { Key::Null } else { other_type(rules) })?;
    let is_tame = (SMALLEST..(1_u64 << bits) as f64).contains(&number.abs()) || is_zero(value);
    let places = match value {
        Value::Integer(_) => 0,
        Value::Decimal(number) => (-number.parts().1).clamp(0, u8::MAX.into()) as u8,
        _ => u8::MAX,
    };
    is_tame.then_some(Bounded { number, places }).ok_or(Key::Irregular)
}

pub(crate) fn of_value<'k>(
    value: &'k Value<'_>,
    aspect: Aspect,
    rules: Rules,
    env: &Env<'_>,
) -> Key<'k> {
    let cast = |text: &[u8], to: Type| match from_text(text, to, env)
        .as_ref()
        .map(|cast| of_value(cast, aspect, rules, env))
    {
        Some(Key::Number(bits)) => Key::Number(bits),
        Some(Key::Null) => Key::Null,
        _ => Key::Irregular,
    };
    match (value, aspect) {
        (Value::Null, _) => Key::Null,
        (_, Aspect::Presence) => PRESENT,
        (_, Aspect::Bounded(bits)) => {
            bounded(value, bits, rules).map_or_else(|key| key, |it| float_key(it.number))
        }
        (Value::String(StringKind::Character, text), Aspect::Boolean)
            if rules == Rules::Casting =>
        {
            cast(text, Type::Boolean)
        }
        (Value::String(StringKind::Character, text), Aspect::Datetime(kind)) => {
            cast(text, Type::Datetime(kind))
        }
        (Value::String(StringKind::Character, text), _) => of_text(text, aspect, rules),
        (Value::String(StringKind::Blob, bytes), Aspect::Blob) => Key::Bytes(bytes),
        (Value::Integer(number), Aspect::Number) => float_key(*number as f64),
        (Value::Float(number), Aspect::Number) => float_key(*number),
        (Value::Decimal(number), Aspect::Number) => decimal_key(*number),
        (Value::Boolean(value), Aspect::Boolean) => float_key(u8::from(*value).into()),
        (Value::Datetime(value), Aspect::Datetime(kind)) if value.kind == kind => {
            float_key(value.micros as f64)
        }
        _ => other_type(rules),
    }
}
