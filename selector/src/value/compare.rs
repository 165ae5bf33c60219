//! Comparing two values.

use std::cmp::Ordering;

use trommel_message::internal::{same_bytes, trim_blanks_end};

use super::cast::text_like;
use super::datetime::{Datetime, DatetimeKind, MICROS_A_DAY};
use super::{Rules, StringKind, Value};
use crate::Truth;
use crate::error::{Evaluated, Fault};
use crate::eval::Env;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    const ALL: [Comparison; 6] = [
        Self::Equal,
        Self::NotEqual,
        Self::Less,
        Self::LessOrEqual,
        Self::Greater,
        Self::GreaterOrEqual,
    ];

    pub fn symbol(self) -> &'static str {
        ["=", "<>", "<", "<=", ">", ">="][self as usize]
    }

    pub fn from_symbol(symbol: &str) -> Option<Comparison> {
        Self::ALL.into_iter().find(|comparison| comparison.symbol() == symbol)
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }

    /// The same test with its operands swapped.
    pub fn mirrored(self) -> Comparison {
        [
            Self::Equal,
            Self::NotEqual,
            Self::Greater,
            Self::GreaterOrEqual,
            Self::Less,
            Self::LessOrEqual,
        ][self as usize]
    }

    /// There is no order where one side is NaN.
    #[inline]
    pub fn holds(self, order: Option<Ordering>) -> bool {
        order.map_or(self == Self::NotEqual, |order| match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        })
    }
}

#[inline]
pub(crate) fn compare(
    rules: Rules,
    comparison: Comparison,
    left: &Value<'_>,
    right: &Value<'_>,
    env: &Env<'_>,
) -> Evaluated<Truth> {
    env.work_on_bytes(left.size() + right.size())?;
    match (left.as_text(), right.as_text()) {
        (Some(left), Some(right)) if rules == Rules::Casting && comparison.is_equality() => {
            let is_equal = same_bytes(trim_blanks_end(left), trim_blanks_end(right));
            Ok((is_equal == (comparison == Comparison::Equal)).into())
        }
        _ => compare_any(rules, comparison, left, right, env),
    }
}

#[inline(never)]
fn compare_any(
    rules: Rules,
    comparison: Comparison,
    left: &Value<'_>,
    right: &Value<'_>,
    env: &Env<'_>,
) -> Evaluated<Truth> {
    let order = match (rules, left, right) {
        (_, Value::Null, _) | (_, _, Value::Null) => return Ok(Truth::Unknown),
        _ if left.is_number() && right.is_number() => order_numbers(left, right),
        (Rules::Strict, ..) => {
            let is_comparable = comparison.is_equality()
                && left.type_of().is_some_and(|kind| Some(kind) == right.type_of());
            return Ok(
                (is_comparable && (left == right) == (comparison == Comparison::Equal)).into()
            );
        }
        (Rules::Casting, ..) => match (left.as_text(), right.as_text()) {
            (Some(left), Some(right)) => Some(trim_blanks_end(left).cmp(trim_blanks_end(right))),
            (Some(text), None) => {
                return compare_any(rules, comparison, &text_like(text, right, env)?, right, env);
            }
            (None, Some(text)) => {
                return compare_any(rules, comparison, left, &text_like(text, left, env)?, env);
            }
            (None, None) => Some(order_others(left, right, env)?),
        },
    };
    Ok(comparison.holds(order).into())
}

#[inline]
fn order_numbers(left: &Value<'_>, right: &Value<'_>) -> Option<Ordering> {
    match (left, right) {
        (Value::Integer(left), Value::Integer(right)) => Some(left.cmp(right)),
        (Value::Float(_), _) | (_, Value::Float(_)) => {
            left.as_float()?.partial_cmp(&right.as_float()?)
        }
        _ => left.as_decimal()?.compare(right.as_decimal()?),
    }
}

fn order_others(left: &Value<'_>, right: &Value<'_>, env: &Env<'_>) -> Evaluated<Ordering> {
    let order = match (left, right) {
        (Value::Boolean(left), Value::Boolean(right)) => Some(left.cmp(right)),
        (
            Value::String(kind @ (StringKind::Blob | StringKind::Bit), left),
            Value::String(other, right),
        ) => (kind == other).then(|| left.cmp(right)),
        (Value::Datetime(left), Value::Datetime(right)) => {
            on_one_scale(*left, *right, env).map(|(left, right)| left.cmp(&right))
        }
        (Value::Interval(left), Value::Interval(right)) => (left.qualifier.counts_months()
            == right.qualifier.counts_months())
        .then(|| left.amount.cmp(&right.amount)),
        _ => None,
    };
    order.ok_or_else(|| {
        Fault::wrong_type(format!(
            "{} cannot be compared with {}",
            left.type_name(),
            right.type_name()
        ))
    })
}

/// Both in microseconds, in local time if only one is GMT. `None` for a time with a date.
pub(crate) fn on_one_scale(left: Datetime, right: Datetime, env: &Env<'_>) -> Option<(i64, i64)> {
    let micros = |value: Datetime, other: DatetimeKind| match value.kind {
        _ if other.is_gmt() || other == DatetimeKind::Date => value.micros,
        DatetimeKind::GmtTime => (value.micros + env.local_offset()).rem_euclid(MICROS_A_DAY),
        DatetimeKind::GmtTimestamp => value.micros + env.local_offset_at(value),
        _ => value.micros,
    };
    (left.kind.has_date() == right.kind.has_date())
        .then(|| (micros(left, right.kind), micros(right, left.kind)))
}
