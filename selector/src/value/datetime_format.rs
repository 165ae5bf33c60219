//! The FORMAT clause between text and datetimes.

use jiff::civil::Date;

use super::datetime::{
    Datetime, DatetimeKind, MICROS_A_DAY, MICROS_A_MINUTE, MICROS_A_SECOND, Written,
    date_from_fields, date_micros, fraction_micros, time_from_fields, zone,
};
use crate::error::{Evaluated, Fault};

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Literal(char),
    /// A letter, and how often it is repeated.
    Field(char, usize),
    /// `U`: the zone before it is `Z` when zero.
    ZeroIsZ,
}

fn pieces(format: &str) -> Evaluated<Vec<Piece>> {
    const LONGEST: usize = 1024;
    if format.len() > LONGEST {
        return Err(Fault::other("a FORMAT is longer than 1024 bytes"));
    }
    let (mut pieces, mut is_quoted, mut chars) = (Vec::new(), false, format.chars().peekable());
    while let Some(c) = chars.next() {
        pieces.push(match c {
            '\'' if chars.next_if_eq(&'\'').is_none() => {
                is_quoted = !is_quoted;
                continue;
            }
            _ if is_quoted || !c.is_ascii_alphabetic() => Piece::Literal(c),
            'U' => Piece::ZeroIsZ,
            _ if "adDeEFGhHIkKmMsSTwWyYzZ".contains(c) => {
                Piece::Field(c, 1 + std::iter::from_fn(|| chars.next_if_eq(&c)).count())
            }
            _ => {
                return Err(Fault::other(format!(
                    "`{c}` means nothing in a datetime FORMAT; put it in quotes"
                )));
            }
        });
    }
    if is_quoted { Err(Fault::other("a quote in a FORMAT is not closed")) } else { Ok(pieces) }
}

/// The year whose week it is, and that week. Week 1 holds the first of January.
fn week_date(value: Datetime) -> (i64, i64) {
    let date = value.civil().date();
    let days_to_saturday = 6 - i16::from(date.weekday().to_sunday_zero_offset());
    match date.day_of_year() + days_to_saturday > date.days_in_year() {
        true => (i64::from(date.year()) + 1, 1),
        false => (date.year().into(), value.weeks_of_year_and_month().0),
    }
}

pub(super) fn write(value: Datetime, offset: i64, format: &str) -> Evaluated<String> {
    let (pieces, civil, mut out) = (pieces(format)?, value.civil(), String::new());
    let (hour, weekday) = (i64::from(civil.hour()), civil.weekday().to_sunday_zero_offset());
    let has_week_year = pieces.iter().any(|piece| matches!(piece, Piece::Field('Y', _)));
    for (index, &piece) in pieces.iter().enumerate() {
        let (letter, width) = match piece {
            Piece::Field(letter, width) => (letter, width),
            Piece::Literal(c) => (c, 0),
            Piece::ZeroIsZ => continue,
        };
        let number = |number: i64| format!("{number:0width$}");
        let year = |year: i64| number(if width == 2 { year % 100 } else { year });
        let name = |name: &str| name[..if width < 4 { 3 } else { name.len() }].to_owned();
        let zone = |separator: &str| {
            let (sign, minutes) =
                (if offset < 0 { '-' } else { '+' }, offset.abs() / MICROS_A_MINUTE);
            match offset == 0 && pieces.get(index + 1) == Some(&Piece::ZeroIsZ) {
                true => "Z".to_owned(),
                false => format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60),
            }
        };
        let iso_time = || {
            format!(
                "{hour:02}:{:02}:{:02}.{:03}{}",
                civil.minute(),
                civil.second(),
                civil.millisecond(),
                zone(":")
            )
        };
        out += &match (letter, width) {
            (c, 0) => c.to_string(),
            ('y', _) => year(civil.year().into()),
            ('Y', _) => year(week_date(value).0),
            ('M', 3..) => name(MONTHS[civil.month() as usize - 1]),
            ('M', _) => number(civil.month().into()),
            ('d', _) => number(civil.day().into()),
            ('D', _) => number(civil.day_of_year().into()),
            ('e', _) => number(i64::from(weekday) + 1),
            ('E', _) => name(WEEKDAYS[weekday as usize]),
            ('F', _) => number((i64::from(civil.day()) + 6) / 7),
            ('w', _) => number(if has_week_year {
                week_date(value).1
            } else {
                value.weeks_of_year_and_month().0
            }),
            ('W', _) => number(value.weeks_of_year_and_month().1),
            ('G', _) => "AD".to_owned(),
            ('a', _) => if hour < 12 { "AM" } else { "PM" }.to_owned(),
            ('H', _) => number(hour),
            ('k', _) => number((hour + 23) % 24 + 1),
            ('K', _) => number(hour % 12),
            ('h', _) => number((hour + 11) % 12 + 1),
            ('m', _) => number(civil.minute().into()),
            ('s', _) => number(civil.second().into()),
            ('S', _) => format!(
                "{:0<width$.width$}",
                format!("{:06}", value.time_of_day() % MICROS_A_SECOND)
            ),
            ('I', _) if value.kind == DatetimeKind::Date => civil.date().to_string(),
            ('I', _) if value.kind.has_date() => format!("{}T{}", civil.date(), iso_time()),
            ('I' | 'T', _) => iso_time(),
            ('Z', 5) => zone(""),
            ('Z', 1) => {
                zone(":").trim_end_matches(":00").replacen("+0", "+", 1).replacen("-0", "-", 1)
            }
            ('Z', 2) => zone(":").trim_end_matches(":00").to_owned(),
            ('Z', 3) => zone(":"),
            _ if offset == 0 && letter == 'z' => "GMT".to_owned(),
            _ => format!("GMT{}", zone(":")),
        };
    }
    Ok(out)
}

/// The fields read so far, by their letter.
struct FormatReader<'t> {
    rest: &'t str,
    fields: [Option<i64>; 128],
    /// The earliest that a year of two digits can be.
    first_year: i64,
}

impl FormatReader<'_> {
    fn get(&self, letter: char) -> Option<i64> {
        self.fields[letter as usize]
    }

    fn skip(&mut self, c: char) -> Option<()> {
        self.rest.strip_prefix(c).map(|rest| self.rest = rest)
    }

    fn digits(&mut self, least: usize, most: usize) -> Option<&str> {
        let count = self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let digits;
        (digits, self.rest) = self.rest.split_at(count);
        (count >= least).then_some(digits)
    }

    /// The position, from 1, of the name that comes next, whole or cut to three letters.
    fn name(&mut self, names: &[&str]) -> Option<i64> {
        let starts = |name: &str| {
            self.rest.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
        };
        let found = |name: &&str| {
            [*name, name.get(..3).unwrap_or(name)]
                .into_iter()
                .find(|form| starts(form))
                .map(str::len)
        };
        let (index, length) =
            names.iter().enumerate().find_map(|(index, name)| Some((index, found(name)?)))?;
        self.rest = &self.rest[length..];
        Some(index as i64 + 1)
    }

    fn field(&mut self, letter: char, width: usize) -> Option<()> {
        let (key, value) = match (letter, width) {
            ('M', 3..) => ('M', self.name(&MONTHS)?),
            ('E', _) => ('e', self.name(&WEEKDAYS)?),
            ('a', _) => ('a', self.name(&["AM", "PM"])?),
            ('G', _) => ('G', self.name(&["AD"])?),
            ('S', _) => ('S', fraction_micros(self.digits(1, width)?)),
            ('Z' | 'z', _) => ('Z', self.zone()?),
            ('I' | 'T', _) => return self.iso(letter == 'I'),
            ('y' | 'Y', 2) => {
                let written = self.digits(2, 2)?.parse::<i64>().ok()?;
                (letter, self.first_year + (written - self.first_year).rem_euclid(100))
            }
            _ => {
                let most = match letter {
                    'y' | 'Y' => 4,
                    'D' => 3,
                    'e' | 'F' | 'W' => 1,
                    _ => 2,
                };
                (letter, self.digits(width, most.max(width))?.parse::<i16>().ok()?.into())
            }
        };
        self.fields[key as usize] = Some(value);
        Some(())
    }

    fn zone(&mut self) -> Option<i64> {
        let is_named = self.name(&["GMT", "UTC"]).is_some();
        if let Ok((rest, offset)) = zone(self.rest) {
            self.rest = rest;
            return Some(offset);
        }
        match self.name(&["-", "+"]) {
            Some(sign) => {
                Some((2 * sign - 3) * time_from_fields(self.digits(1, 1)?.parse().ok()?, 0, 0)?)
            }
            None => is_named.then_some(0),
        }
    }

    /// ISO 8601, which may stop after any field.
    fn iso(&mut self, with_date: bool) -> Option<()> {
        const FIELDS: [(char, char, usize); 7] = [
            (' ', 'y', 4),
            ('-', 'M', 2),
            ('-', 'd', 2),
            ('T', 'H', 2),
            (':', 'm', 2),
            (':', 's', 2),
            ('.', 'S', 9),
        ];
        let is_time = !with_date || self.rest.as_bytes().get(2) == Some(&b':');
        for (index, &(separator, letter, width)) in
            FIELDS[if is_time { 3 } else { 0 }..].iter().enumerate()
        {
            if index > 0 && self.skip(separator).is_none() {
                break;
            }
            self.field(letter, width)?;
        }
        if let Ok((rest, offset)) = zone(self.rest) {
            (self.rest, self.fields['Z' as usize]) = (rest, Some(offset));
        }
        Some(())
    }

    fn date(&self) -> Option<i64> {
        let year = self.get('y').or(self.get('Y')).unwrap_or(1970);
        let first_of =
            |month: i64| Date::new(year.try_into().ok()?, month.try_into().ok()?, 1).ok();
        let weekday_of = |date: Date| i64::from(date.weekday().to_sunday_one_offset());
        let month = self.get('M').unwrap_or(1);
        let (first, days_after) =
            match (self.get('d'), self.get('D'), self.get('w'), self.get('W'), self.get('F')) {
                (None, Some(day), ..) => (
                    first_of(1).filter(|first| (1..=first.days_in_year().into()).contains(&day))?,
                    day - 1,
                ),
                (None, _, Some(week @ 1..=54), ..) | (None, _, None, Some(week @ 1..=6), _) => {
                    let first = first_of(if self.get('w').is_some() { 1 } else { month })?;
                    let sunday = (week - 1) * 7 + 1 - weekday_of(first);
                    let days = if self.get('w').is_some() {
                        first.days_in_year()
                    } else {
                        first.days_in_month().into()
                    };
                    (sunday < days.into())
                        .then_some((first, sunday + self.get('e').unwrap_or(1) - 1))?
                }
                (None, _, None, None, Some(nth @ 1..=5)) => {
                    let first = first_of(month)?;
                    let after = (nth - 1) * 7 + (self.get('e')? - weekday_of(first)).rem_euclid(7);
                    (after < first.days_in_month().into()).then_some((first, after))?
                }
                (None, _, None, None, None) | (Some(_), ..) => {
                    return date_from_fields(year, month, self.get('d').unwrap_or(1));
                }
                _ => return None,
            };
        self.get('e')
            .is_none_or(|weekday| (1..=7).contains(&weekday))
            .then(|| date_micros(first) + days_after * MICROS_A_DAY)
    }

    fn time(&self) -> Option<i64> {
        let afternoon = if self.get('a') == Some(2) { 12 } else { 0 };
        let hour = match (self.get('H'), self.get('k'), self.get('h'), self.get('K')) {
            (Some(hour), ..) => hour,
            (_, Some(hour @ 1..=24), ..) => hour % 24,
            (_, None, Some(hour @ 1..=12), _) | (_, None, None, Some(hour @ 0..12)) => {
                hour % 12 + afternoon
            }
            (_, None, None, None) => afternoon,
            _ => return None,
        };
        let field = |letter: char| self.get(letter).unwrap_or(0);
        time_from_fields(hour, field('m'), field('s') * MICROS_A_SECOND + field('S'))
    }
}

/// A FORMAT, ready to read many texts. DFDL's calendar patterns have the same letters.
#[doc(hidden)]
pub struct DatetimeFormat {
    pieces: Vec<Piece>,
    first_year: i64,
}

impl DatetimeFormat {
    /// A year of two digits is `first_year` or one of the 99 after it.
    pub fn new(format: &str, first_year: i64) -> Result<DatetimeFormat, String> {
        let pieces = pieces(format).map_err(|fault| fault.text.to_string())?;
        Ok(DatetimeFormat { pieces, first_year })
    }

    /// The letter of each field, and how often it is repeated.
    pub fn fields(&self) -> impl Iterator<Item = (char, usize)> {
        self.pieces.iter().filter_map(|piece| match *piece {
            Piece::Field(letter, width) => Some((letter, width)),
            _ => None,
        })
    }

    /// Microseconds since 1970 as they are written, and the offset from GMT if the text has one.
    pub fn read(&self, text: &[u8]) -> Option<(i64, Option<i64>)> {
        let (rest, first_year) = (str::from_utf8(text).ok()?, self.first_year);
        let mut reader = FormatReader { rest, fields: [None; 128], first_year };
        self.pieces.iter().try_for_each(|&piece| match piece {
            Piece::Literal(c) => reader.skip(c),
            Piece::Field(letter, width) => reader.field(letter, width),
            Piece::ZeroIsZ => Some(()),
        })?;
        reader.rest.trim_ascii().is_empty().then_some(())?;
        Some((reader.date()? + reader.time()?, reader.get('Z')))
    }
}

/// `None` if the text does not fit the format.
pub(super) fn read(text: &[u8], format: &str) -> Evaluated<Option<Written>> {
    let format = DatetimeFormat { pieces: pieces(format)?, first_year: 1953 };
    Ok(format.read(text).map(|(micros, zone)| Written::with_zone(micros, zone)))
}
