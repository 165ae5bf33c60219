//! CAST, and the casts that comparisons and arithmetic make by themselves.

use std::io::Write;

use trommel_message::internal::{Charset, decode_hex, short_number};

use super::datetime::{
    Datetime, DatetimeKind, MICROS_A_DAY, MICROS_A_SECOND, Written, date_from_fields,
    time_from_fields,
};
use super::decimal::{Decimal, Rounding, split_sign};
use super::interval::{Interval, Qualifier, Unit};
use super::{CHARACTER, StringKind, Type, Value, datetime_format, number_format};
use crate::error::{Evaluated, Fault};
use crate::eval::Env;
use crate::syntax::esql::typed_literal;

/// The clauses of a CAST that bear on the conversion.
#[derive(Default)]
pub(crate) struct Clauses<'a> {
    pub charset: Option<Charset>,
    pub format: Option<&'a str>,
}

#[cold]
fn failed(from: &str, to: Type) -> Box<Fault> {
    let article = if from.starts_with('I') { "an" } else { "a" };
    Fault::cast(format!("{article} {from} value cannot be cast to {to}"))
}

/// INTEGER if it is one, else DECIMAL.
#[inline]
pub(crate) fn exact_number(text: &[u8]) -> Option<Value<'static>> {
    match short_number(text) {
        Some((digits, None)) => Some(Value::Integer(digits)),
        Some((digits, Some(places))) => Some(Value::Decimal(Decimal::scaled(digits, places as u8))),
        None => parse_integer(text)
            .map(Value::Integer)
            .or_else(|| Decimal::parse(text).map(Value::Decimal)),
    }
}

pub(crate) fn text_to_number(text: &[u8]) -> Evaluated<Value<'static>> {
    exact_number(text.trim_ascii())
        .ok_or_else(|| Fault::cast("a CHARACTER value cannot be cast to a number"))
}

#[inline]
fn parse_integer(text: &[u8]) -> Option<i64> {
    let (sign, digits) = split_sign(text);
    let add = |total: i64, digit: &u8| {
        total.checked_mul(10)?.checked_add(sign * i64::from(char::from(*digit).to_digit(10)?))
    };
    digits.first().and(digits.iter().try_fold(0, add))
}

/// Casts text for use beside `other`.
pub(crate) fn text_like(
    text: &[u8],
    other: &Value<'_>,
    env: &Env<'_>,
) -> Evaluated<Value<'static>> {
    match other.type_of() {
        None => Ok(Value::Null),
        Some(Type::Integer) => text_to_number(text),
        Some(to @ Type::Interval(_)) => {
            let literal = str::from_utf8(text).ok().and_then(typed_literal);
            literal
                .filter(|literal| matches!(literal, Value::Interval(_)))
                .ok_or_else(|| failed("CHARACTER", to))
        }
        Some(to) => from_text(text, to, env).ok_or_else(|| failed("CHARACTER", to)),
    }
}

pub(crate) fn cast<'v>(
    value: Value<'v>,
    to: Type,
    clauses: &Clauses<'_>,
    env: &Env<'v>,
) -> Evaluated<Value<'v>> {
    let Some(from) = value.type_of() else { return Ok(Value::Null) };
    if from == to {
        return Ok(value);
    }
    // Hex digits and bits make a value at most eight times its size.
    if matches!(to, Type::String(_)) {
        env.admit_value(value.size() * if to == Type::String(StringKind::Bit) { 8 } else { 1 })?;
    }
    env.work_on_bytes(value.size())?;
    let result = match (&value, to, clauses.format, clauses.charset) {
        (
            Value::String(StringKind::Character, text),
            Type::Integer | Type::Decimal(_) | Type::Float,
            Some(format),
            _,
        ) => number_format::read(text, format)?
            .filter(|number| {
                to != Type::Integer
                    || number.to_i64(Rounding::Floor) == number.to_i64(Rounding::Ceiling)
            })
            .and_then(|number| convert(&Value::Decimal(number), to, env)),
        (Value::String(StringKind::Character, text), Type::Datetime(kind), Some(format), _) => {
            let written = datetime_format::read(text, format)?;
            written
                .and_then(|written| written.resolve(kind, |at| env.local_offset_at(at)))
                .map(Value::Datetime)
        }
        // ISO 20022 writes most dates as timestamps.
        (
            Value::String(StringKind::Character, _),
            Type::Datetime(DatetimeKind::Date | DatetimeKind::Time),
            None,
            _,
        ) => convert(&value, to, env).or_else(|| {
            convert(&convert(&value, Type::Datetime(DatetimeKind::Timestamp), env)?, to, env)
        }),
        (Value::Datetime(datetime), CHARACTER, Some(format), _) => {
            let offset = if datetime.kind.is_gmt() { 0 } else { env.local_offset_at(*datetime) };
            Some(Value::owned_text(datetime_format::write(*datetime, offset, format)?))
        }
        (number, CHARACTER, Some(format), _) if number.is_number() => number
            .as_decimal()
            .map(|number| number_format::write(number, format))
            .transpose()?
            .map(Value::owned_text),
        (Value::String(StringKind::Character, text), Type::String(kind), _, Some(charset)) => {
            str::from_utf8(text)
                .ok()
                .and_then(|text| charset.encode(text))
                .map(|bytes| from_bytes(bytes, kind))
        }
        (Value::String(kind, bytes), CHARACTER, _, Some(charset)) => {
            let mut text = Vec::new();
            to_bytes(*kind, bytes)
                .and_then(|bytes| charset.decode(&bytes, &mut text).ok())
                .map(|()| Value::text(text))
        }
        (Value::Integer(number), CHARACTER, ..) => {
            Some(Value::text(env.make_text(|out| _ = write!(out, "{number}"))))
        }
        _ => convert(&value, to, env),
    };
    let result = result.ok_or_else(|| failed(from.name(), to))?;
    env.admit_value(result.size())?;
    Ok(result)
}

fn convert(value: &Value<'_>, to: Type, env: &Env<'_>) -> Option<Value<'static>> {
    match (value, to) {
        (Value::String(StringKind::Character, text), _) => from_text(text, to, env),
        (Value::Decimal(number), CHARACTER) => {
            let written = number.to_string();
            Some(Value::owned_text(match (written.split_once('E'), number.parts().1) {
                (Some(("0", _)), 1..) => "0".to_owned(),
                (Some((digits, _)), zeros @ 1..=100) => {
                    digits.to_owned() + &"0".repeat(zeros as usize)
                }
                _ => written,
            }))
        }
        (Value::Float(number), CHARACTER) => {
            let rounded = Decimal::from_f64(*number)?.to_f64();
            let text = format!("{:E}", if rounded.is_finite() { rounded } else { *number });
            Some(Value::owned_text(if text.contains("E-") {
                text
            } else {
                text.replace('E', "E+")
            }))
        }
        (_, CHARACTER) => Some(Value::owned_text(value.to_string())),
        (Value::Boolean(value), Type::Integer) => Some(Value::Integer((*value).into())),
        (Value::Float(number), Type::Integer) => (i64::MIN as f64..-(i64::MIN as f64))
            .contains(number)
            .then_some(Value::Integer(*number as i64)),
        (Value::Decimal(number), Type::Integer) => {
            number.to_i64(Rounding::HalfEven).map(Value::Integer)
        }
        (Value::Integer(number), Type::String(kind)) => {
            Some(from_bytes(number.to_be_bytes().into(), kind))
        }
        (Value::String(kind, bytes), Type::Integer) => {
            Some(Value::Integer(i64::from_be_bytes(to_bytes(*kind, bytes)?.try_into().ok()?)))
        }
        (Value::String(kind, bytes), Type::String(to)) => {
            Some(from_bytes(to_bytes(*kind, bytes)?, to))
        }
        (Value::Datetime(datetime), Type::Datetime(kind)) => {
            between_datetimes(*datetime, kind, env).map(Value::Datetime)
        }
        (Value::Interval(interval), Type::Interval(qualifier)) => {
            let same_family = interval.qualifier.counts_months() == qualifier.counts_months();
            Interval::new(qualifier, interval.amount).filter(|_| same_family).map(Value::Interval)
        }
        (
            Value::Interval(Interval { qualifier, amount }),
            Type::Integer | Type::Decimal(_) | Type::Float,
        ) if qualifier.first == qualifier.last => {
            let count = Decimal::from(*amount).divide(qualifier.first.size().into())?;
            let count = if to == Type::Integer { count.round(0, Rounding::Down)? } else { count };
            convert(&Value::Decimal(count), to, env)
        }
        (_, Type::Interval(qualifier @ Qualifier { first, last })) if first == last => {
            let amount =
                value.as_decimal()?.multiply(first.size().into())?.to_i64(Rounding::Down)?;
            Interval::new(qualifier, amount).map(Value::Interval)
        }
        (_, Type::Float) => value.as_float().filter(|number| number.is_finite()).map(Value::Float),
        (_, Type::Decimal(None)) => value.as_decimal().map(Value::Decimal),
        (_, Type::Decimal(Some((precision, scale)))) => {
            let number = value.as_decimal()?.rescale(scale, Rounding::HalfEven)?;
            (number.is_zero() || number.magnitude() <= i64::from(precision - scale))
                .then_some(Value::Decimal(number))
        }
        _ => None,
    }
}

pub(crate) fn from_text(text: &[u8], to: Type, env: &Env<'_>) -> Option<Value<'static>> {
    let text = text.trim_ascii();
    let digits_of = |letter: u8| match text {
        [first, b'\'', digits @ .., b'\''] if first.eq_ignore_ascii_case(&letter) => digits,
        _ => text,
    };
    let whole_literal = || convert(&typed_literal(str::from_utf8(text).ok()?)?, to, env);
    match to {
        Type::Integer => parse_integer(text).map(Value::Integer),
        Type::Decimal(_) | Type::Float => convert(&Value::Decimal(Decimal::parse(text)?), to, env),
        Type::Boolean => [
            (&b"true"[..], Value::Boolean(true)),
            (b"false", Value::Boolean(false)),
            (b"unknown", Value::Null),
        ]
        .into_iter()
        .find_map(|(word, value)| word.eq_ignore_ascii_case(text).then_some(value)),
        Type::String(StringKind::Character) => Some(Value::text(text.to_vec())),
        Type::String(StringKind::Blob) => {
            Some(Value::String(StringKind::Blob, decode_hex(digits_of(b'X'))?.into()))
        }
        Type::String(StringKind::Bit) => {
            let bits = digits_of(b'B');
            bits.iter()
                .all(|bit| matches!(bit, b'0' | b'1'))
                .then(|| Value::String(StringKind::Bit, bits.to_vec().into()))
        }
        Type::Datetime(kind) => match Written::parse(kind, str::from_utf8(text).ok()?) {
            Some(written) => {
                written.resolve(kind, |at| env.local_offset_at(at)).map(Value::Datetime)
            }
            None => whole_literal(),
        },
        Type::Interval(qualifier) => Interval::parse(qualifier, str::from_utf8(text).ok()?)
            .map(Value::Interval)
            .or_else(whole_literal),
    }
}

fn from_bytes(bytes: Vec<u8>, kind: StringKind) -> Value<'static> {
    let bits = |byte: u8| (0..8).rev().map(move |bit| b'0' + (byte >> bit & 1));
    Value::String(
        kind,
        if kind == StringKind::Bit {
            bytes.into_iter().flat_map(bits).collect()
        } else {
            bytes.into()
        },
    )
}

fn to_bytes(kind: StringKind, units: &[u8]) -> Option<Vec<u8>> {
    match (kind, units.as_chunks::<8>()) {
        (StringKind::Bit, (bytes, [])) => Some(
            bytes.iter().map(|bits| bits.iter().fold(0, |byte, bit| byte << 1 | bit & 1)).collect(),
        ),
        (StringKind::Bit, _) => None,
        _ => Some(units.to_vec()),
    }
}

fn between_datetimes(from: Datetime, to: DatetimeKind, env: &Env<'_>) -> Option<Datetime> {
    let now = |gmt: bool| env.now() + if gmt { 0 } else { env.local_offset() };
    let micros = match (from.kind.has_date(), from.kind.has_time()) {
        (true, false) => {
            return Datetime::new(to, from.micros + now(to.is_gmt()).rem_euclid(MICROS_A_DAY))
                .filter(|_| to.has_date());
        }
        (false, _) if to == DatetimeKind::Date => return None,
        (false, _) if to.has_date() => {
            now(from.kind.is_gmt()).div_euclid(MICROS_A_DAY) * MICROS_A_DAY + from.micros
        }
        _ => from.micros,
    };
    let shift = match (from.kind.is_gmt(), to.is_gmt()) {
        (true, false) => env.local_offset_at(from),
        (false, true) => -env.local_offset_at(from),
        _ => 0,
    };
    Datetime::new(to, micros + shift)
}

/// `CAST(2024, 2, 9 AS DATE)` and the like. No value is NULL.
pub(crate) fn from_fields(
    values: &[Value<'_>],
    to: Type,
    env: &Env<'_>,
) -> Evaluated<Value<'static>> {
    let number = |value: &Value<'_>, scale: i64| {
        let number = value
            .as_text()
            .map_or_else(|| value.as_decimal(), |text| Decimal::parse(text.trim_ascii()))?;
        number.multiply(scale.into())?.to_i64(Rounding::Down)
    };
    let date = |fields: &[Value<'_>]| {
        date_from_fields(number(&fields[0], 1)?, number(&fields[1], 1)?, number(&fields[2], 1)?)
    };
    let time = |fields: &[Value<'_>]| {
        time_from_fields(
            number(&fields[0], 1)?,
            number(&fields[1], 1)?,
            number(&fields[2], MICROS_A_SECOND)?,
        )
    };
    let build = || match (to, values) {
        (Type::Datetime(kind), _) => match (kind.has_date(), kind.has_time(), values) {
            (true, false, [_, _, _]) => Datetime::new(kind, date(values)?),
            (false, _, [_, _, _]) => Datetime::new(kind, time(values)?),
            (true, true, [_, _, _, _, _, _]) => {
                Datetime::new(kind, date(values)? + time(&values[3..])?)
            }
            (true, true, [Value::Datetime(date), Value::Datetime(time)])
                if !date.kind.has_time() && !time.kind.has_date() =>
            {
                let joined = if time.kind.is_gmt() {
                    DatetimeKind::GmtTimestamp
                } else {
                    DatetimeKind::Timestamp
                };
                between_datetimes(Datetime::new(joined, date.micros + time.micros)?, kind, env)
            }
            _ => None,
        }
        .map(Value::Datetime),
        (Type::Interval(qualifier), _) if qualifier.units().len() == values.len() => {
            let part = |(unit, value): (&Unit, &Value<'_>)| number(value, unit.size());
            let amount = qualifier
                .units()
                .iter()
                .zip(values)
                .map(part)
                .try_fold(0_i64, |sum, part| sum.checked_add(part?))?;
            Interval::new(qualifier, amount).map(Value::Interval)
        }
        _ => None,
    };
    build().ok_or_else(|| Fault::cast(format!("these {} values do not make a {to}", values.len())))
}
