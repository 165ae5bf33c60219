//! Reading a date, a time or both, in text or in packed digits.

use std::io::Write;

use trommel_message::internal::{Scalar, TextType};
use trommel_selector::internal::{DatetimeFormat, MICROS_A_DAY, civil_text};

use super::properties::{Properties, Setting};
use crate::error::Loaded;
use crate::number;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CalendarType {
    Date,
    Time,
    Timestamp,
}

impl CalendarType {
    /// That of a value in no zone.
    pub fn local(self) -> TextType {
        [TextType::Date, TextType::Time, TextType::Timestamp][self as usize]
    }
}

type Unpack = fn(&[u8]) -> Option<i128>;

pub(super) struct Calendar {
    kind: CalendarType,
    format: DatetimeFormat,
    /// The offset from GMT, in microseconds, of a value that states none.
    zone: Option<i64>,
    /// For packed digits, how they are read, and how many the pattern has.
    pub packing: Option<(Unpack, usize)>,
}

/// `UTC`, with an optional offset. `None` if it is empty.
fn zone(setting: Setting<'_>) -> Loaded<Option<i64>> {
    let text = setting.constant()?;
    let read = || DatetimeFormat::new("z", 0).ok()?.read(text.as_bytes())?.1;
    let refuse = || setting.error("is not supported: write `UTC`, with or without an offset");
    (!text.is_empty()).then(|| read().ok_or_else(refuse)).transpose()
}

impl Calendar {
    pub fn new(kind: CalendarType, properties: &Properties<'_>) -> Loaded<Calendar> {
        let pattern_kind = properties.get("calendarPatternKind")?;
        let is_explicit = pattern_kind.choice(&[("explicit", true), ("implicit", false)])?;
        let setting = if is_explicit { properties.get("calendarPattern")? } else { pattern_kind };
        let pattern = match kind {
            _ if is_explicit => setting.text,
            CalendarType::Date => "yyyy-MM-dd",
            CalendarType::Time => "T",
            CalendarType::Timestamp => "I",
        };
        let first_year = 1900 + i64::from(properties.get("calendarCenturyStart")?.number::<u8>()?);
        let format = DatetimeFormat::new(pattern, first_year)
            .map_err(|cause| setting.error(&format!("is not supported: {cause}")))?;
        let language = properties.get("calendarLanguage")?;
        if format.fields().any(|(letter, _)| "wWeYF".contains(letter)) {
            return Err(setting.error("is not supported: it counts weeks"));
        } else if format.fields().any(|it| matches!(it, ('M', 3..) | ('E', _)))
            && !language.text.starts_with("en")
        {
            return Err(language.unsupported());
        }
        let packings = [
            ("packed", (|bytes| Some(number::packed(bytes)?.0)) as Unpack),
            ("bcd", number::bcd),
            ("ibm4690Packed", number::till_packed),
        ];
        let packing = (!properties.is_text()?)
            .then(|| properties.get("binaryCalendarRep")?.choice(&packings));
        let digits = format.fields().map(|(_, width)| width).sum();
        let packing = packing.transpose()?.map(|unpack| (unpack, digits));
        Ok(Calendar { kind, format, zone: zone(properties.get("calendarTimeZone")?)?, packing })
    }

    /// `bytes` are UTF-8 for text. A time in no zone is left in `work`, as CAST reads it.
    pub fn read<'w>(&self, bytes: &[u8], work: &'w mut Vec<u8>) -> Option<Scalar<'w>> {
        work.clear();
        if let Some((unpack, digits)) = self.packing {
            write!(work, "{:0digits$}", unpack(bytes)?).ok()?;
        }
        let (written, zone) =
            self.format.read(if self.packing.is_some() { work } else { bytes })?;
        work.clear();
        Some(match (self.kind, zone.or(self.zone)) {
            (CalendarType::Date, _) => Scalar::Date(written.div_euclid(MICROS_A_DAY)),
            (CalendarType::Time, Some(offset)) => {
                Scalar::GmtTime((written - offset).rem_euclid(MICROS_A_DAY))
            }
            (CalendarType::Timestamp, Some(offset)) => Scalar::GmtTimestamp(written - offset),
            (kind, None) => {
                write!(work, "{}", civil_text(written, kind == CalendarType::Timestamp)).ok()?;
                Scalar::Text(work)
            }
        })
    }
}
