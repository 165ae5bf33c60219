//! The scalar values of both dialects, and the operations on them.

pub(crate) mod arithmetic;
pub(crate) mod cast;
pub(crate) mod compare;
pub(crate) mod datetime;
pub(crate) mod datetime_format;
pub(crate) mod decimal;
pub(crate) mod interval;
pub(crate) mod literals;
mod number_format;

use std::borrow::Cow;
use std::fmt;

use trommel_message::internal::{FloatText, Scalar, TextType, encode_hex};

use self::datetime::{Datetime, DatetimeKind, MICROS_A_DAY};
use self::decimal::Decimal;
use self::interval::{Interval, Qualifier};
use crate::Truth;
use crate::error::{Evaluated, Fault};
use crate::eval::Env;

/// What to do with operands of unlike types: the main difference between the dialects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rules {
    /// SQL92: nothing converts, a mismatch is false, and nothing fails.
    Strict,
    /// ESQL: text is cast to the other type, trailing blanks are ignored, and a mismatch fails.
    Casting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum StringKind {
    /// UTF-8, unless a property held something else.
    Character,
    Blob,
    /// One byte a bit: `b'0'` or `b'1'`.
    Bit,
}

impl StringKind {
    /// Whether this byte starts a character, byte or bit.
    #[inline]
    pub fn starts_unit(self, byte: u8) -> bool {
        self != StringKind::Character || byte & 0xC0 != 0x80
    }

    pub fn count(self, bytes: &[u8]) -> usize {
        bytes.iter().filter(|&&byte| self.starts_unit(byte)).count()
    }

    /// The offset after the first `units`, or the length if there are fewer.
    pub fn offset(self, bytes: &[u8], units: usize) -> usize {
        if self != StringKind::Character || units == 0 {
            return units.min(bytes.len());
        }
        let mut starts = bytes.iter().enumerate().filter(|(_, byte)| self.starts_unit(**byte));
        starts.nth(units).map_or(bytes.len(), |(offset, _)| offset)
    }

    pub fn units(self, bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
        bytes.chunk_by(move |_, &next| !self.starts_unit(next))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    Null,
    /// Arithmetic on a non-number under [`Rules::Strict`]. Any comparison with it is false.
    Mismatch,
    Boolean(bool),
    Integer(i64),
    Decimal(Decimal),
    Float(f64),
    String(StringKind, Cow<'a, [u8]>),
    Datetime(Datetime),
    Interval(Interval),
}

/// A type that a value can be cast to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Type {
    Boolean,
    Integer,
    /// With a precision and a scale, if they were given.
    Decimal(Option<(u8, u8)>),
    Float,
    String(StringKind),
    Datetime(DatetimeKind),
    Interval(Qualifier),
}

pub(crate) const CHARACTER: Type = Type::String(StringKind::Character);

#[cold]
fn bad_field(offset: u32, cause: &str) -> Box<Fault> {
    Fault::other(match offset {
        Scalar::NO_OFFSET => format!("the field {cause}"),
        _ => format!("the field at byte {offset} of the body {cause}"),
    })
}

impl<'a> Value<'a> {
    #[inline]
    pub fn text(bytes: impl Into<Cow<'a, [u8]>>) -> Value<'a> {
        Value::String(StringKind::Character, bytes.into())
    }

    pub fn owned_text(text: String) -> Value<'static> {
        Value::text(text.into_bytes())
    }

    /// As [`from_scalar`](Value::from_scalar), for a field that may be text with a type.
    #[inline]
    pub fn from_field(scalar: Scalar<'a>, env: &Env<'_>) -> Evaluated<Value<'a>> {
        let Scalar::Typed { to, text, offset } = scalar else { return Value::from_scalar(scalar) };
        let to = match to {
            TextType::Integer => Type::Integer,
            TextType::Decimal => Type::Decimal(None),
            TextType::Float => Type::Float,
            TextType::Boolean => Type::Boolean,
            TextType::Date => Type::Datetime(DatetimeKind::Date),
            TextType::Time => Type::Datetime(DatetimeKind::Time),
            TextType::Timestamp => Type::Datetime(DatetimeKind::Timestamp),
        };
        cast::from_text(text, to, env).ok_or_else(|| bad_field(offset, &format!("is no {to}")))
    }

    /// Fails for a bad field, and for a JSON number whose exponent no DECIMAL has.
    #[inline]
    pub fn from_scalar(scalar: Scalar<'a>) -> Evaluated<Value<'a>> {
        let datetime = |kind, micros| Value::Datetime(Datetime { kind, micros });
        Ok(match scalar {
            Scalar::Text(text) => Value::text(text),
            Scalar::Null => Value::Null,
            Scalar::Boolean(value) => Value::Boolean(value),
            Scalar::Integer(value) => Value::Integer(value),
            Scalar::Float(value) => Value::Float(value),
            Scalar::Number(text) => cast::exact_number(text)
                .ok_or_else(|| Fault::other("a JSON number is out of range"))?,
            Scalar::Decimal(digits, places) => Value::Decimal(Decimal::scaled(digits, places)),
            Scalar::Typed { text, .. } => Value::text(text),
            Scalar::Bad { cause, offset } => return Err(bad_field(offset, cause)),
            Scalar::Bytes(bytes) => Value::String(StringKind::Blob, bytes.into()),
            Scalar::Date(days) => datetime(DatetimeKind::Date, days * MICROS_A_DAY),
            Scalar::GmtTime(micros) => datetime(DatetimeKind::GmtTime, micros),
            Scalar::GmtTimestamp(micros) => datetime(DatetimeKind::GmtTimestamp, micros),
        })
    }

    #[inline]
    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Value::String(kind, bytes) => Value::String(*kind, Cow::Borrowed(bytes)),
            other => other.clone(),
        }
    }

    pub fn into_owned(mut self) -> Value<'static> {
        let bytes =
            if let Value::String(_, it) = &mut self { std::mem::take(it) } else { b"".into() };
        self.with_bytes(bytes.into_owned().into())
    }

    /// The same value, but that a string has these bytes.
    #[inline]
    pub fn with_bytes<'b>(&self, bytes: Cow<'b, [u8]>) -> Value<'b> {
        match *self {
            Value::String(kind, _) => Value::String(kind, bytes),
            Value::Null => Value::Null,
            Value::Mismatch => Value::Mismatch,
            Value::Boolean(value) => Value::Boolean(value),
            Value::Integer(value) => Value::Integer(value),
            Value::Decimal(value) => Value::Decimal(value),
            Value::Float(value) => Value::Float(value),
            Value::Datetime(value) => Value::Datetime(value),
            Value::Interval(value) => Value::Interval(value),
        }
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    #[inline]
    pub fn as_text(&self) -> Option<&[u8]> {
        if let Value::String(StringKind::Character, text) = self { Some(text) } else { None }
    }

    #[inline]
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Value::Integer(value) => Some(*value as f64),
            Value::Float(value) => Some(*value),
            Value::Decimal(value) => Some(value.to_f64()),
            _ => None,
        }
    }

    pub fn as_decimal(&self) -> Option<Decimal> {
        match self {
            Value::Integer(value) => Some((*value).into()),
            Value::Decimal(value) => Some(*value),
            Value::Float(value) => Decimal::from_f64(*value),
            _ => None,
        }
    }

    #[inline]
    pub fn is_number(&self) -> bool {
        matches!(self, Value::Integer(_) | Value::Decimal(_) | Value::Float(_))
    }

    /// The bytes it takes beyond itself.
    #[inline]
    pub fn size(&self) -> usize {
        if let Value::String(_, bytes) = self { bytes.len() } else { 0 }
    }

    pub fn type_of(&self) -> Option<Type> {
        Some(match self {
            Value::Null | Value::Mismatch => return None,
            Value::Boolean(_) => Type::Boolean,
            Value::Integer(_) => Type::Integer,
            Value::Decimal(_) => Type::Decimal(None),
            Value::Float(_) => Type::Float,
            Value::String(kind, _) => Type::String(*kind),
            Value::Datetime(value) => Type::Datetime(value.kind),
            Value::Interval(value) => Type::Interval(value.qualifier),
        })
    }

    pub fn type_name(&self) -> &'static str {
        self.type_of().map_or("NULL", Type::name)
    }
}

impl Type {
    pub fn name(self) -> &'static str {
        match self {
            Type::Boolean => "BOOLEAN",
            Type::Integer => "INTEGER",
            Type::Decimal(_) => "DECIMAL",
            Type::Float => "FLOAT",
            Type::String(StringKind::Character) => "CHARACTER",
            Type::String(StringKind::Blob) => "BLOB",
            Type::String(StringKind::Bit) => "BIT",
            Type::Datetime(kind) => kind.name(),
            Type::Interval(_) => "INTERVAL",
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Decimal(Some((precision, scale))) => write!(f, "DECIMAL({precision}, {scale})"),
            Type::Interval(qualifier) => write!(f, "INTERVAL {qualifier}"),
            _ => f.write_str(self.name()),
        }
    }
}

/// As an ESQL literal.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => f.write_str("NULL"),
            Value::Mismatch => f.write_str("not a number"),
            Value::Boolean(value) => f.write_str(if *value { "TRUE" } else { "FALSE" }),
            Value::Integer(value) => write!(f, "{value}"),
            Value::Decimal(value) => write!(f, "DECIMAL '{value}'"),
            Value::Float(value) => FloatText(*value).fmt(f),
            Value::String(StringKind::Character, text) => {
                write!(f, "'{}'", String::from_utf8_lossy(text).replace('\'', "''"))
            }
            Value::String(StringKind::Blob, bytes) => write!(f, "X'{}'", encode_hex(bytes)),
            Value::String(StringKind::Bit, bits) => {
                write!(f, "B'{}'", String::from_utf8_lossy(bits))
            }
            Value::Datetime(value) => value.fmt(f),
            Value::Interval(value) => value.fmt(f),
        }
    }
}

impl From<Truth> for Value<'_> {
    #[inline]
    fn from(truth: Truth) -> Self {
        if truth == Truth::Unknown { Value::Null } else { Value::Boolean(truth.is_true()) }
    }
}
