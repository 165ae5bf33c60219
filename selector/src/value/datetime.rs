//! Dates, times and timestamps, all counted in microseconds.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use nom::branch::alt;
use nom::bytes::complete::take_while_m_n;
use nom::character::complete::{char, digit0, one_of};
use nom::combinator::{all_consuming, opt, value};
use nom::sequence::preceded;
use nom::{IResult, Parser};

pub(crate) const MICROS_A_SECOND: i64 = 1_000_000;
pub(crate) const MICROS_A_MINUTE: i64 = 60 * MICROS_A_SECOND;
pub(crate) const MICROS_AN_HOUR: i64 = 60 * MICROS_A_MINUTE;
#[doc(hidden)]
pub const MICROS_A_DAY: i64 = 24 * MICROS_AN_HOUR;
/// 0001-01-01, in days since 1970.
pub(crate) const FIRST_DAY: i64 = -719_162;
const LAST_DAY: i64 = 2_932_896;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum DatetimeKind {
    Date,
    Time,
    GmtTime,
    Timestamp,
    GmtTimestamp,
}

impl DatetimeKind {
    pub const ALL: [DatetimeKind; 5] =
        [Self::Date, Self::Time, Self::GmtTime, Self::Timestamp, Self::GmtTimestamp];

    pub fn name(self) -> &'static str {
        ["DATE", "TIME", "GMTTIME", "TIMESTAMP", "GMTTIMESTAMP"][self as usize]
    }

    pub fn named(word: &str) -> Option<DatetimeKind> {
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(word))
    }

    pub fn has_date(self) -> bool {
        !matches!(self, Self::Time | Self::GmtTime)
    }

    pub fn has_time(self) -> bool {
        self != Self::Date
    }

    pub fn is_gmt(self) -> bool {
        matches!(self, Self::GmtTime | Self::GmtTimestamp)
    }
}

/// Since 1970 for a kind with a date, else since midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Datetime {
    pub kind: DatetimeKind,
    pub micros: i64,
}

impl Datetime {
    /// Keeps the part of `micros` that `kind` has. `None` outside the years 1 to 9999.
    pub fn new(kind: DatetimeKind, micros: i64) -> Option<Datetime> {
        let (day, time) = (micros.div_euclid(MICROS_A_DAY), micros.rem_euclid(MICROS_A_DAY));
        let micros = match kind {
            _ if !kind.has_date() => time,
            _ if !(FIRST_DAY..=LAST_DAY).contains(&day) => return None,
            DatetimeKind::Date => micros - time,
            _ => micros,
        };
        Some(Datetime { kind, micros })
    }

    /// A time of day falls on 1970-01-01.
    pub fn civil(self) -> DateTime {
        EPOCH.saturating_add(SignedDuration::from_micros(self.micros))
    }

    pub fn days(self) -> i64 {
        self.micros.div_euclid(MICROS_A_DAY)
    }

    pub fn time_of_day(self) -> i64 {
        self.micros.rem_euclid(MICROS_A_DAY)
    }

    /// Months since the year 0.
    pub fn months(self) -> i64 {
        let civil = self.civil();
        i64::from(civil.year()) * 12 + i64::from(civil.month()) - 1
    }

    /// Clamps to the month's last day.
    pub fn add_months(self, months: i64) -> Option<Datetime> {
        let total = self.months().checked_add(months)?;
        let first =
            Date::new(total.div_euclid(12).try_into().ok()?, total.rem_euclid(12) as i8 + 1, 1)
                .ok()?;
        let day = i64::from(self.civil().day().min(first.days_in_month()));
        Datetime::new(self.kind, date_micros(first) + (day - 1) * MICROS_A_DAY + self.time_of_day())
    }

    /// Which week of its year and of its month it is in. Weeks start on Sunday.
    pub fn weeks_of_year_and_month(self) -> (i64, i64) {
        let date = self.civil().date();
        let week = |first: Date, day: i64| {
            (day - 1 + i64::from(first.weekday().to_sunday_zero_offset())) / 7 + 1
        };
        (
            week(date.first_of_year(), date.day_of_year().into()),
            week(date.first_of_month(), date.day().into()),
        )
    }

    /// The text between a literal's quotes.
    pub fn parse_literal(kind: DatetimeKind, text: &str) -> Option<Datetime> {
        let written = Written::parse(kind, text)?;
        Datetime::new(kind, written.micros).filter(|_| written.is_literal)
    }
}

pub(crate) fn date_micros(date: Date) -> i64 {
    date.duration_since(EPOCH.date()).as_micros() as i64
}

/// In microseconds since 1970.
#[doc(hidden)]
pub fn date_from_fields(year: i64, month: i64, day: i64) -> Option<i64> {
    Some(date_micros(
        Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?,
    ))
}

pub(crate) fn time_from_fields(hour: i64, minute: i64, micros: i64) -> Option<i64> {
    let is_valid = (0..24).contains(&hour)
        && (0..60).contains(&minute)
        && (0..MICROS_A_MINUTE).contains(&micros);
    is_valid.then(|| hour * MICROS_AN_HOUR + minute * MICROS_A_MINUTE + micros)
}

/// The digits after a point, cut to microseconds.
#[doc(hidden)]
pub fn fraction_micros(digits: &str) -> i64 {
    digits
        .bytes()
        .chain([b'0'; 6])
        .take(6)
        .fold(0, |micros, digit| micros * 10 + i64::from(digit - b'0'))
}

/// `.25` for a quarter of a second, and nothing for none.
pub(crate) fn fraction_text(micros: i64) -> String {
    format!(".{:06}", micros % MICROS_A_SECOND)
        .trim_end_matches('0')
        .trim_end_matches('.')
        .to_owned()
}

/// Microseconds since 1970, as CAST reads a TIMESTAMP or, without the date, a TIME.
pub fn civil_text(micros: i64, has_date: bool) -> impl std::fmt::Display {
    let civil = Datetime { kind: DatetimeKind::Timestamp, micros }.civil();
    std::fmt::from_fn(move |f| match has_date {
        true => write!(f, "{} {}", civil.date(), civil.time()),
        false => write!(f, "{}", civil.time()),
    })
}

/// A datetime as text gives it.
pub(crate) struct Written {
    pub micros: i64,
    /// The offset from GMT, if the text has one.
    pub zone: Option<i64>,
    /// Whether it needs none of what only ISO 8601 allows.
    is_literal: bool,
}

type Parsed<'t, T> = IResult<&'t str, T, ()>;

fn digits<'t>(count: usize) -> impl Parser<&'t str, Output = i64, Error = ()> {
    take_while_m_n(count, count, |c: char| c.is_ascii_digit())
        .map_opt(|text: &str| text.parse().ok())
}

fn date(input: &str) -> Parsed<'_, i64> {
    (digits(4), char('-'), digits(2), char('-'), digits(2))
        .map_opt(|(year, _, month, _, day)| date_from_fields(year, month, day))
        .parse(input)
}

/// With the number of digits in its fraction.
fn time(input: &str) -> Parsed<'_, (i64, usize)> {
    (digits(2), char(':'), digits(2), char(':'), digits(2), opt(preceded(char('.'), digit0)))
        .map_opt(|(hour, _, minute, _, second, fraction): (_, _, _, _, _, Option<&str>)| {
            let fraction = fraction.unwrap_or("");
            Some((
                time_from_fields(
                    hour,
                    minute,
                    second * MICROS_A_SECOND + fraction_micros(fraction),
                )?,
                fraction.len(),
            ))
        })
        .parse(input)
}

/// `Z`, `+01`, `+0100` or `+01:00`.
pub(crate) fn zone(input: &str) -> Parsed<'_, i64> {
    let offset = (one_of("+-"), digits(2), opt(preceded(opt(char(':')), digits(2)))).map_opt(
        |(sign, hours, minutes)| {
            time_from_fields(hours, minutes.unwrap_or(0), 0)
                .map(|micros| if sign == '-' { -micros } else { micros })
        },
    );
    alt((value(0, char('Z')), offset)).parse(input)
}

impl Written {
    pub fn parse(kind: DatetimeKind, text: &str) -> Option<Written> {
        let fields = |input| match (kind.has_date(), kind.has_time()) {
            (true, false) => date.map(|micros| (micros, true)).parse(input),
            (false, _) => time.map(|(micros, places)| (micros, places <= 6)).parse(input),
            (true, true) => (date, one_of(" T"), time)
                .map(|(date, separator, (time, places))| {
                    (date + time, separator == ' ' && places <= 6)
                })
                .parse(input),
        };
        let (_, ((micros, is_literal), zone)) =
            all_consuming((fields, opt(zone))).parse(text).ok()?;
        Some(Written { micros, zone, is_literal: is_literal && zone.is_none() })
    }

    pub fn with_zone(micros: i64, zone: Option<i64>) -> Written {
        Written { micros, zone, is_literal: false }
    }

    /// Moves a time with a zone to GMT or to local time, as `kind` asks. A date stays as written.
    pub fn resolve(
        self,
        kind: DatetimeKind,
        local_offset_at: impl FnOnce(Datetime) -> i64,
    ) -> Option<Datetime> {
        let shift = match self.zone.filter(|_| kind.has_time()) {
            Some(zone) if kind.is_gmt() => -zone,
            Some(zone) => {
                let kind = if kind.has_date() {
                    DatetimeKind::GmtTimestamp
                } else {
                    DatetimeKind::GmtTime
                };
                local_offset_at(Datetime { kind, micros: self.micros - zone }) - zone
            }
            None => 0,
        };
        Datetime::new(kind, self.micros + shift)
    }
}

/// As a literal.
impl fmt::Display for Datetime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (date, time): (Date, Time) = (self.civil().date(), self.civil().time());
        write!(f, "{} '", self.kind.name())?;
        if self.kind.has_date() {
            write!(f, "{date}{}", if self.kind.has_time() { " " } else { "" })?;
        }
        if self.kind.has_time() {
            write!(
                f,
                "{:02}:{:02}:{:02}{}",
                time.hour(),
                time.minute(),
                time.second(),
                fraction_text(self.time_of_day())
            )?;
        }
        f.write_str("'")
    }
}
