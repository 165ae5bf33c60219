//! Functions on numbers.

use super::{Arguments, FIRST, Form, Function, NEXT, ONE, Slot, TWO, function};
use crate::error::{Evaluated, Fault};
use crate::expr::Class::Number;
use crate::value::arithmetic::{out_of_range, sign};
use crate::value::decimal::{Decimal, Rounding};
use crate::value::{Rules, Value};

const MODES: &[&str] = &[
    "ROUND_UP",
    "ROUND_DOWN",
    "ROUND_CEILING",
    "ROUND_FLOOR",
    "ROUND_HALF_UP",
    "ROUND_HALF_DOWN",
    "ROUND_HALF_EVEN",
];

pub(super) static FUNCTIONS: &[Function] = &[
    function("MOD", TWO, Number, modulo),
    function(
        "ROUND",
        Form::Slots(&[FIRST, NEXT, Slot::after("MODE").one_of(MODES).optional()]),
        Number,
        round,
    ),
    function("TRUNCATE", TWO, Number, |call| to_places(call, Rounding::Down)),
    function("CEIL", ONE, Number, |call| to_whole(call, Rounding::Ceiling, f64::ceil)),
    function("CEILING", ONE, Number, |call| to_whole(call, Rounding::Ceiling, f64::ceil)),
    function("FLOOR", ONE, Number, |call| to_whole(call, Rounding::Floor, f64::floor)),
    function("ABS", ONE, Number, absolute),
    function("ABSVAL", ONE, Number, absolute),
    function("SIGN", ONE, Number, sign_of),
    function("SQRT", ONE, Number, |call| float(call, f64::sqrt)),
    function("EXP", ONE, Number, |call| float(call, f64::exp)),
    function("LN", ONE, Number, |call| float(call, f64::ln)),
    function("LOG", ONE, Number, |call| float(call, f64::ln)),
    function("LOG10", ONE, Number, |call| float(call, f64::log10)),
    function("POWER", TWO, Number, |call| two_floats(call, f64::powf)),
    function("SIN", ONE, Number, |call| float(call, f64::sin)),
    function("COS", ONE, Number, |call| float(call, f64::cos)),
    function("TAN", ONE, Number, |call| float(call, f64::tan)),
    function("COT", ONE, Number, |call| float(call, |angle| 1.0 / angle.tan())),
    function("ASIN", ONE, Number, |call| float(call, f64::asin)),
    function("ACOS", ONE, Number, |call| float(call, f64::acos)),
    function("ATAN", ONE, Number, |call| float(call, f64::atan)),
    function("ATAN2", TWO, Number, |call| two_floats(call, f64::atan2)),
    function("SINH", ONE, Number, |call| float(call, f64::sinh)),
    function("COSH", ONE, Number, |call| float(call, f64::cosh)),
    function("TANH", ONE, Number, |call| float(call, f64::tanh)),
    function("DEGREES", ONE, Number, |call| float(call, f64::to_degrees)),
    function("RADIANS", ONE, Number, |call| float(call, f64::to_radians)),
    function("BITAND", Form::Fold, Number, |call| {
        Ok(Value::Integer(call.integer(0)? & call.integer(1)?))
    }),
    function("BITOR", Form::Fold, Number, |call| {
        Ok(Value::Integer(call.integer(0)? | call.integer(1)?))
    }),
    function("BITXOR", Form::Fold, Number, |call| {
        Ok(Value::Integer(call.integer(0)? ^ call.integer(1)?))
    }),
    function("BITNOT", ONE, Number, |call| Ok(Value::Integer(!call.integer(0)?))),
];

fn modulo<'v>(call: &mut Arguments<'v, '_>) -> Evaluated<Value<'v>> {
    match (call.integer(0)?, call.integer(1)?) {
        (_, 0) => Err(Fault::other("division by zero")),
        (dividend, divisor) => Ok(Value::Integer(dividend.wrapping_rem(divisor))),
    }
}

fn round<'v>(call: &mut Arguments<'v, '_>) -> Evaluated<Value<'v>> {
    to_places(
        call,
        match call.word(2, MODES) {
            Some("ROUND_UP") => Rounding::Up,
            Some("ROUND_DOWN") => Rounding::Down,
            Some("ROUND_CEILING") => Rounding::Ceiling,
            Some("ROUND_FLOOR") => Rounding::Floor,
            Some("ROUND_HALF_UP") => Rounding::HalfUp,
            Some("ROUND_HALF_DOWN") => Rounding::HalfDown,
            _ => Rounding::HalfEven,
        },
    )
}

fn to_places<'v>(call: &mut Arguments<'v, '_>, mode: Rounding) -> Evaluated<Value<'v>> {
    let (number, places) = (call.number(0)?, call.integer(1)?);
    let rounded = number.as_decimal().and_then(|exact| exact.round(places, mode));
    match number {
        Value::Integer(_) => rounded.and_then(|rounded| rounded.to_i64(mode)).map(Value::Integer),
        Value::Float(_) => {
            rounded.map(Decimal::to_f64).filter(|rounded| rounded.is_finite()).map(Value::Float)
        }
        _ => rounded.map(Value::Decimal),
    }
    .ok_or_else(out_of_range)
}

fn to_whole<'v>(
    call: &mut Arguments<'v, '_>,
    mode: Rounding,
    of_float: fn(f64) -> f64,
) -> Evaluated<Value<'v>> {
    match call.number(0)? {
        Value::Float(number) => Ok(Value::Float(of_float(number))),
        Value::Decimal(number) => {
            number.round(0, mode).map(Value::Decimal).ok_or_else(out_of_range)
        }
        integer => Ok(integer),
    }
}

fn signum(number: &Value<'_>) -> i64 {
    match number {
        Value::Decimal(number) => number.signum(),
        _ => number
            .as_float()
            .and_then(|number| number.partial_cmp(&0.0))
            .map_or(0, |order| order as i64),
    }
}

/// In the type of its argument.
fn sign_of<'v>(call: &mut Arguments<'v, '_>) -> Evaluated<Value<'v>> {
    Ok(match call.number(0)? {
        number @ Value::Decimal(_) => Value::Decimal(signum(&number).into()),
        number @ Value::Float(_) => Value::Float(signum(&number) as f64),
        number => Value::Integer(signum(&number)),
    })
}

fn absolute<'v>(call: &mut Arguments<'v, '_>) -> Evaluated<Value<'v>> {
    let number = call.number(0)?;
    sign(Rules::Casting, signum(&number) < 0, number)
}

fn finite<'v>(call: &Arguments<'v, '_>, result: f64) -> Evaluated<Value<'v>> {
    match result.is_finite() {
        true => Ok(Value::Float(result)),
        false => Err(Fault::other(format!("{} has no finite result for this argument", call.name))),
    }
}

fn float<'v>(call: &mut Arguments<'v, '_>, compute: fn(f64) -> f64) -> Evaluated<Value<'v>> {
    let result = compute(call.float(0)?);
    finite(call, result)
}

fn two_floats<'v>(
    call: &mut Arguments<'v, '_>,
    compute: fn(f64, f64) -> f64,
) -> Evaluated<Value<'v>> {
    let result = compute(call.float(0)?, call.float(1)?);
    finite(call, result)
}
