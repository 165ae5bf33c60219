//! Functions on datetimes and intervals.

use super::{Arguments, FIRST, Form, Function, Slot, function};
use crate::error::Evaluated;
use crate::expr::Class::{Any, Other};
use crate::value::Value;
use crate::value::arithmetic::out_of_range;
use crate::value::datetime::DatetimeKind::{self, Date, GmtTime, GmtTimestamp, Time, Timestamp};
use crate::value::datetime::{Datetime, FIRST_DAY, MICROS_A_MINUTE, MICROS_A_SECOND};
use crate::value::interval::{Interval, Qualifier, Unit};

const PARTS: &[&str] = &[
    "YEAR",
    "MONTH",
    "DAY",
    "HOUR",
    "MINUTE",
    "SECOND",
    "ISLEAPYEAR",
    "DAYOFYEAR",
    "DAYOFWEEK",
    "QUARTEROFYEAR",
    "WEEKOFYEAR",
    "WEEKOFMONTH",
    "DAYS",
    "WEEKS",
    "MONTHS",
    "QUARTERS",
];

pub(super) static FUNCTIONS: &[Function] = &[
    function("CURRENT_DATE", Form::Bare, Other, |call| now(call, Date, false)),
    function("CURRENT_TIME", Form::Bare, Other, |call| now(call, Time, false)),
    function("CURRENT_TIMESTAMP", Form::Bare, Other, |call| now(call, Timestamp, false)),
    function("CURRENT_GMTDATE", Form::Bare, Other, |call| now(call, Date, true)),
    function("CURRENT_GMTTIME", Form::Bare, Other, |call| now(call, GmtTime, true)),
    function("CURRENT_GMTTIMESTAMP", Form::Bare, Other, |call| now(call, GmtTimestamp, true)),
    function("LOCAL_TIMEZONE", Form::Bare, Other, local_time_zone),
    function("EXTRACT", Form::Slots(&[FIRST.one_of(PARTS), Slot::after("FROM")]), Any, extract),
];

fn now<'v>(call: &Arguments<'v, '_>, kind: DatetimeKind, in_gmt: bool) -> Evaluated<Value<'v>> {
    let offset = if in_gmt { 0 } else { call.env.local_offset() };
    Datetime::new(kind, call.env.now() + offset).map(Value::Datetime).ok_or_else(out_of_range)
}

fn local_time_zone<'v>(call: &mut Arguments<'v, '_>) -> Evaluated<Value<'v>> {
    Ok(Value::Interval(Interval {
        qualifier: Qualifier { first: Unit::Hour, last: Unit::Minute },
        amount: call.env.local_offset(),
    }))
}

fn extract<'v>(call: &mut Arguments<'v, '_>) -> Evaluated<Value<'v>> {
    let (part, value) = (call.word(0, PARTS).unwrap_or_default(), call.take(1));
    let found = match value {
        Value::Datetime(datetime) => part_of_datetime(part, datetime),
        Value::Interval(interval) => Unit::named(part).and_then(|unit| {
            let amount = interval.field(unit)?;
            Some(if unit == Unit::Second {
                seconds(amount)
            } else {
                Value::Integer(amount / unit.size())
            })
        }),
        _ => return call.wrong("a datetime or an interval", &value),
    };
    found.map_or_else(|| call.refuse(&format!("finds no {part} in this {}", value.type_name())), Ok)
}

fn seconds(micros: i64) -> Value<'static> {
    Value::Float(micros as f64 / MICROS_A_SECOND as f64)
}

fn part_of_datetime(part: &str, value: Datetime) -> Option<Value<'static>> {
    let is_of_time = matches!(part, "HOUR" | "MINUTE" | "SECOND");
    if is_of_time { value.kind.has_time() } else { value.kind.has_date() }.then_some(())?;
    let (civil, days, months) = (value.civil(), value.days() - FIRST_DAY + 1, value.months() - 11);
    Some(Value::Integer(match part {
        "SECOND" => return Some(seconds(value.time_of_day() % MICROS_A_MINUTE)),
        "ISLEAPYEAR" => return Some(Value::Boolean(civil.date().in_leap_year())),
        "YEAR" => civil.year().into(),
        "MONTH" => civil.month().into(),
        "DAY" => civil.day().into(),
        "HOUR" => civil.hour().into(),
        "MINUTE" => civil.minute().into(),
        "DAYOFYEAR" => civil.day_of_year().into(),
        "DAYOFWEEK" => civil.weekday().to_sunday_one_offset().into(),
        "QUARTEROFYEAR" => (i64::from(civil.month()) + 2) / 3,
        "WEEKOFYEAR" => value.weeks_of_year_and_month().0,
        "WEEKOFMONTH" => value.weeks_of_year_and_month().1,
        "DAYS" => days,
        // Day 1 was a Monday, and a week starts on Sunday.
        "WEEKS" => days / 7 + 1,
        "MONTHS" => months,
        _ => (months + 2) / 3,
    }))
}
