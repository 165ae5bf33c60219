//! What evaluation depends on beside the selector and the message.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset};
use trommel_message::internal::Escaped;
use trommel_message::{Message, ReadOptions};

use crate::{Lists, SettingError};

/// How messages are read, what time it is, and how much work a selector may do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The default domain and CCSID, and the limits on a message.
    pub read: ReadOptions,
    /// What `LOCAL_TIMEZONE` and `CURRENT_TIME` go by: UTC.
    pub time_zone: TimeZone,
    /// It is read at most once a message.
    pub clock: Clock,
    /// What `IN $name` looks in.
    pub lists: Lists,
    /// The steps that one selector may take in FOR, SELECT, LIKE and functions: a million.
    pub steps: u64,
    /// More steps for each node of the message: 100.
    pub steps_per_node: u64,
    /// The size of a computed value, beyond twice the message's: 1 MiB.
    pub value_bytes: usize,
    /// How many times one selector's steps all selectors together may take on a message: 100.
    pub message_steps_factor: u64,
}

pub(crate) static DEFAULT_SETTINGS: Settings = Settings {
    read: ReadOptions::DEFAULT,
    time_zone: TimeZone(None),
    clock: Clock(TimeSource::System),
    lists: Lists::NONE,
    steps: 1_000_000,
    steps_per_node: 100,
    value_bytes: 1 << 20,
    message_steps_factor: 100,
};

impl Default for Settings {
    fn default() -> Settings {
        DEFAULT_SETTINGS.clone()
    }
}

/// A time zone. The default is UTC, whatever the host's is.
#[derive(Clone, Debug, Default)]
pub struct TimeZone(Option<jiff::tz::TimeZone>);

impl TimeZone {
    /// `UTC`, an offset such as `+05:30`, or a name in the system's database, such as `Europe/Berlin`.
    pub fn named(name: &str) -> Result<TimeZone, SettingError> {
        if name.eq_ignore_ascii_case("UTC") {
            return Ok(TimeZone(None));
        }
        let zone = match crate::value::datetime::zone(name) {
            Ok(("", micros)) => {
                Offset::from_seconds((micros / 1_000_000) as i32).map(jiff::tz::TimeZone::fixed)
            }
            _ => jiff::tz::TimeZone::get(name),
        };
        let unknown = |_| {
            SettingError(format!(
                "the time zone `{}` is not in the system's database; one such is Europe/Berlin",
                Escaped(name)
            ))
        };
        zone.map(|zone| TimeZone(Some(zone))).map_err(unknown)
    }

    /// Local time less GMT at an instant. Both are in microseconds.
    pub(crate) fn offset_at(&self, instant: impl FnOnce() -> i64) -> i64 {
        self.0.as_ref().map_or(0, |zone| {
            let range = [Timestamp::MIN, Timestamp::MAX].map(Timestamp::as_microsecond);
            let instant = Timestamp::from_microsecond(instant().clamp(range[0], range[1]));
            in_micros(zone.to_offset(instant.unwrap_or_default()))
        })
    }

    /// The same when local clocks show `time`. One that they skip or repeat has the earlier offset.
    pub(crate) fn offset_when_clocks_show(&self, time: DateTime) -> i64 {
        self.0.as_ref().map_or(0, |zone| match zone.to_ambiguous_timestamp(time).offset() {
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Gap { before: offset, .. }
            | AmbiguousOffset::Fold { before: offset, .. } => in_micros(offset),
        })
    }
}

fn in_micros(offset: Offset) -> i64 {
    i64::from(offset.seconds()) * 1_000_000
}

/// Where the time comes from. The default is the system's clock.
#[derive(Clone, Default)]
pub struct Clock(TimeSource);

#[derive(Clone, Default)]
enum TimeSource {
    #[default]
    System,
    PutTime,
    Injected(Arc<dyn Fn() -> SystemTime + Send + Sync>),
}

impl Clock {
    /// A clock that calls `now`.
    pub fn new(now: impl Fn() -> SystemTime + Send + Sync + 'static) -> Clock {
        Clock(TimeSource::Injected(Arc::new(now)))
    }

    /// A clock that stands still.
    pub fn fixed(time: SystemTime) -> Clock {
        Clock::new(move || time)
    }

    /// For recorded traffic: to a selector, the time is the message's `PutDate` and `PutTime`. Where
    /// there are none, it is the system's.
    pub fn put_time() -> Clock {
        Clock(TimeSource::PutTime)
    }

    /// Whether it goes by a put time that this message lacks.
    #[doc(hidden)]
    pub fn lacks_time_of(&self, message: &Message<'_>) -> bool {
        matches!(self.0, TimeSource::PutTime) && message.md().put_timestamp().is_none()
    }

    /// Reads it.
    pub fn now(&self) -> SystemTime {
        if let TimeSource::Injected(now) = &self.0 { now() } else { SystemTime::now() }
    }

    /// What it shows to the selectors of this message.
    pub fn now_for(&self, message: &Message<'_>) -> SystemTime {
        let put = matches!(self.0, TimeSource::PutTime).then(|| message.md().put_timestamp());
        let time = |micros| Timestamp::from_microsecond(micros).and_then(SystemTime::try_from).ok();
        put.flatten().and_then(time).unwrap_or_else(|| self.now())
    }

    /// Since 1970, and small enough that adding an offset cannot overflow.
    pub(crate) fn micros(&self, message: &Message<'_>) -> i64 {
        let micros = |duration: Duration| duration.as_micros().min(1 << 60) as i64;
        self.now_for(message)
            .duration_since(UNIX_EPOCH)
            .map_or_else(|before| -micros(before.duration()), micros)
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            TimeSource::System => "Clock(system)",
            TimeSource::PutTime => "Clock(put time)",
            TimeSource::Injected(_) => "Clock(injected)",
        })
    }
}
