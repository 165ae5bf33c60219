//! Arithmetic and concatenation.

use std::borrow::Cow;

use super::cast::{text_like, text_to_number};
use super::compare::on_one_scale;
use super::datetime::{Datetime, MICROS_A_DAY};
use super::decimal::{Decimal, Rounding};
use super::interval::{Interval, Qualifier};
use super::{Rules, Value};
use crate::error::{Evaluated, Fault};
use crate::eval::Env;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Concatenate,
}

impl Operator {
    const ALL: [Operator; 5] =
        [Self::Add, Self::Subtract, Self::Multiply, Self::Divide, Self::Concatenate];

    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "||"][self as usize]
    }

    pub fn from_symbol(symbol: &str) -> Option<Operator> {
        Self::ALL.into_iter().find(|operator| operator.symbol() == symbol)
    }
}

pub(crate) fn out_of_range() -> Box<Fault> {
    Fault::other("the result is out of range")
}

pub(crate) fn apply<'v>(
    rules: Rules,
    operator: Operator,
    left: Value<'v>,
    right: Value<'v>,
    env: &Env<'v>,
) -> Evaluated<Value<'v>> {
    let is_numeric = operator != Operator::Concatenate;
    match (rules, &left, &right) {
        (_, Value::Null, _) | (_, _, Value::Null) => Ok(Value::Null),
        _ if is_numeric && left.is_number() && right.is_number() => {
            match (numbers(operator, &left, &right), rules) {
                (Some(result), _) => Ok(result),
                (None, Rules::Strict) => Ok(Value::Null),
                (None, _) if operator == Operator::Divide && right.as_float() == Some(0.0) => {
                    Err(Fault::other("division by zero"))
                }
                (None, _) => Err(out_of_range()),
            }
        }
        (Rules::Strict, ..) => Ok(Value::Mismatch),
        _ => match (left.as_text(), right.as_text()) {
            (Some(text), None) if is_numeric && right.is_number() => {
                apply(rules, operator, text_like(text, &right, env)?, right, env)
            }
            (None, Some(text)) if is_numeric && left.is_number() => {
                let right = text_like(text, &left, env)?;
                apply(rules, operator, left, right, env)
            }
            _ => others(operator, left, right, env),
        },
    }
}

fn numbers(operator: Operator, left: &Value<'_>, right: &Value<'_>) -> Option<Value<'static>> {
    match (left, right) {
        (Value::Integer(left), Value::Integer(right)) => match operator {
            Operator::Add => left.checked_add(*right),
            Operator::Subtract => left.checked_sub(*right),
            Operator::Multiply => left.checked_mul(*right),
            _ => left.checked_div(*right),
        }
        .map(Value::Integer),
        (Value::Float(_), _) | (_, Value::Float(_)) => {
            let (left, right) = (left.as_float()?, right.as_float()?);
            let result = match operator {
                Operator::Add => left + right,
                Operator::Subtract => left - right,
                Operator::Multiply => left * right,
                _ => left / right,
            };
            result.is_finite().then_some(Value::Float(result))
        }
        _ => decimals(operator, left.as_decimal()?, right.as_decimal()?).map(Value::Decimal),
    }
}

fn decimals(operator: Operator, left: Decimal, right: Decimal) -> Option<Decimal> {
    match operator {
        Operator::Add => left.add(right),
        Operator::Subtract => left.add(right.negate()),
        Operator::Multiply => left.multiply(right),
        _ => left.divide(right),
    }
}

fn others<'v>(
    operator: Operator,
    left: Value<'v>,
    right: Value<'v>,
    env: &Env<'v>,
) -> Evaluated<Value<'v>> {
    use Operator::{Add, Concatenate, Divide, Multiply, Subtract};
    let signed =
        |interval: Interval| if operator == Subtract { interval.negate() } else { interval };
    let result = match (operator, left, right) {
        (Concatenate, Value::String(kind, left), Value::String(other, right)) if kind == other => {
            env.admit_value(left.len() + right.len())?;
            let joined = match left {
                Cow::Borrowed(left) => env.make_text(|out| {
                    [left, &right].iter().for_each(|part| out.extend_from_slice(part))
                }),
                Cow::Owned(mut left) => {
                    left.extend_from_slice(&right);
                    left.into()
                }
            };
            Some(Value::String(kind, joined))
        }
        (Add | Subtract, Value::Datetime(datetime), Value::Interval(interval))
        | (Add, Value::Interval(interval), Value::Datetime(datetime))
            if datetime.kind.has_date() || !interval.qualifier.counts_months() =>
        {
            shift(datetime, signed(interval)).map(Value::Datetime)
        }
        (Add | Subtract, Value::Interval(left), Value::Interval(right))
            if left.qualifier.counts_months() == right.qualifier.counts_months() =>
        {
            let (a, b) = (left.qualifier, right.qualifier);
            let qualifier = Qualifier { first: a.first.min(b.first), last: a.last.max(b.last) };
            left.amount
                .checked_add(signed(right).amount)
                .and_then(|sum| Interval::new(qualifier, sum))
                .map(Value::Interval)
        }
        (Multiply | Divide, Value::Interval(interval), number)
        | (Multiply, number, Value::Interval(interval))
            if number.is_number() =>
        {
            let scaled = number
                .as_decimal()
                .and_then(|number| decimals(operator, interval.amount.into(), number));
            scaled
                .and_then(|amount| {
                    Interval::new(interval.qualifier, amount.to_i64(Rounding::Down)?)
                })
                .map(Value::Interval)
        }
        (Subtract, Value::Datetime(_), Value::Datetime(_)) => {
            return Err(Fault::wrong_type(
                "the difference of two datetimes needs a qualifier, as in (a - b) DAY",
            ));
        }
        (_, left, right) => {
            let (left, symbol, right) = (left.type_name(), operator.symbol(), right.type_name());
            return Err(Fault::wrong_type(format!("there is no {left} {symbol} {right}")));
        }
    };
    result.ok_or_else(out_of_range)
}

fn shift(datetime: Datetime, interval: Interval) -> Option<Datetime> {
    if interval.qualifier.counts_months() {
        return datetime.add_months(interval.amount);
    }
    let part_of_a_day = interval.amount % MICROS_A_DAY;
    let amount = match (datetime.kind.has_date(), datetime.kind.has_time()) {
        (true, false) => interval.amount - part_of_a_day,
        (false, _) => part_of_a_day,
        _ => interval.amount,
    };
    Datetime::new(datetime.kind, datetime.micros.checked_add(amount)?)
}

/// `(left - right) qualifier`.
pub(crate) fn difference(
    left: &Value<'_>,
    right: &Value<'_>,
    qualifier: Qualifier,
    env: &Env<'_>,
) -> Evaluated<Value<'static>> {
    let scaled = match (left, right) {
        (Value::Null, _) | (_, Value::Null) => return Ok(Value::Null),
        (Value::Datetime(left), Value::Datetime(right))
            if left.kind.has_date() || !qualifier.counts_months() =>
        {
            on_one_scale(*left, *right, env)
                .map(|(a, b)| (Datetime { micros: a, ..*left }, Datetime { micros: b, ..*right }))
        }
        _ => None,
    };
    let Some((left, right)) = scaled else {
        return Err(Fault::wrong_type(format!(
            "there is no ({} - {}) {qualifier}",
            left.type_name(),
            right.type_name()
        )));
    };
    let amount = if qualifier.counts_months() {
        let within_month = |value: Datetime| (value.civil().day(), value.time_of_day());
        let months = left.months() - right.months();
        let last_is_incomplete =
            within_month(left).cmp(&within_month(right)) as i64 == -months.signum();
        months - if last_is_incomplete { months.signum() } else { 0 }
    } else {
        left.micros - right.micros
    };
    Interval::new(qualifier, amount).map(Value::Interval).ok_or_else(out_of_range)
}

/// Unary plus or minus.
pub(crate) fn sign<'v>(rules: Rules, is_minus: bool, value: Value<'v>) -> Evaluated<Value<'v>> {
    Ok(match value {
        Value::Null => value,
        _ if value.is_number() && !is_minus => value,
        Value::Integer(number) => match (number.checked_neg(), rules) {
            (Some(negated), _) => Value::Integer(negated),
            (None, Rules::Strict) => Value::Null,
            (None, Rules::Casting) => return Err(out_of_range()),
        },
        Value::Float(number) => Value::Float(-number),
        Value::Decimal(number) => Value::Decimal(number.negate()),
        Value::Interval(interval) => {
            Value::Interval(if is_minus { interval.negate() } else { interval })
        }
        _ if rules == Rules::Strict => Value::Mismatch,
        _ => match value.as_text() {
            Some(text) => return sign(rules, is_minus, text_to_number(text)?),
            None => return Err(Fault::wrong_type(format!("{} has no sign", value.type_name()))),
        },
    })
}
