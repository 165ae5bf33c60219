//! SAP's table of queue prefixes.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use trommel_message::internal::Quoted;
use trommel_message::{MessageType, UsageSite};

use crate::Error;
use crate::options::invalid;

/// The first four characters of a queue's name, which alone decide its share of the workers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Prefix(u8);

/// The leg of its way that a message is on. A filter moves a context only within one leg.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Leg {
    Inward,
    Outward,
    Back,
}

macro_rules! prefixes {
    ($($weight:literal: $($name:ident $leg:ident),*;)*) => {
        #[allow(clippy::upper_case_acronyms)]
        enum Position { $($($name,)*)* }

        /// The name with a NUL after it, the leg and the default weight, in the order served.
        const TABLE: &[(&str, Leg, u32)] =
            &[$($((concat!(stringify!($name), "\0"), Leg::$leg, $weight),)*)*];

        impl Prefix {$($(
            #[doc = concat!("`", stringify!($name), "`, with a default weight of ", $weight, ".")]
            pub const $name: Prefix = Prefix(Position::$name as u8);
        )*)*}
    };
}

prefixes! {
    16: XBT1 Inward, XBQ1 Inward, XBTA Outward, XBQA Outward, XBTX Back, XBQX Back;
    4: XBTS Inward, XBQS Inward, XBTI Inward, XBQI Inward, XBTO Outward, XBQO Outward,
        XBTR Outward, XBQR Outward, XBTB Back, XBQB Back;
    1: XBTL Inward, XBTM Outward;
    1: XBT9 Inward, XBQ9 Inward, XBTZ Outward, XBQZ Outward, XBTY Back, XBQY Back;
}

impl Prefix {
    pub(crate) const COUNT: usize = TABLE.len();

    /// Every prefix, from high priority to low.
    pub fn all() -> impl Iterator<Item = Prefix> {
        (0..Prefix::COUNT).map(Prefix::at)
    }

    #[inline]
    pub(crate) fn at(position: usize) -> Prefix {
        Prefix(position as u8)
    }

    #[inline]
    pub(crate) fn position(self) -> usize {
        self.0.into()
    }

    /// The four characters.
    #[inline]
    pub fn as_str(self) -> &'static str {
        &TABLE[self.position()].0[..4]
    }

    /// Whether its queues are for EOIO messages.
    #[inline]
    pub fn is_ordered(self) -> bool {
        TABLE[self.position()].0.as_bytes()[2] == b'Q'
    }

    /// Whether its queues are for large messages.
    #[inline]
    pub fn is_large(self) -> bool {
        self == Prefix::XBTL || self == Prefix::XBTM
    }

    pub(crate) fn leg(self) -> Leg {
        TABLE[self.position()].1
    }

    pub(crate) fn default_weight(self) -> u32 {
        TABLE[self.position()].2
    }

    /// The prefixes that such a message can have, the usual one first.
    pub(crate) fn choices(site: UsageSite, kind: MessageType, ordered: bool) -> &'static [Prefix] {
        use Prefix as P;
        match (kind, site, ordered) {
            (MessageType::Acknowledgment, _, false) => &[P::XBTB, P::XBTX, P::XBTY],
            (MessageType::Acknowledgment, _, true) => &[P::XBQB, P::XBQX, P::XBQY],
            (_, UsageSite::Sender, false) => &[P::XBTS, P::XBT1, P::XBT9],
            (_, UsageSite::Sender, true) => &[P::XBQS, P::XBQ1, P::XBQ9],
            (_, UsageSite::ServerOutbound, false) => &[P::XBTO, P::XBTA, P::XBTZ, P::XBTM],
            (_, UsageSite::ServerOutbound, true) => &[P::XBQO, P::XBQA, P::XBQZ],
            (_, UsageSite::Receiver, false) => &[P::XBTR, P::XBTA, P::XBTZ],
            (_, UsageSite::Receiver, true) => &[P::XBQR, P::XBQA, P::XBQZ],
            (_, _, false) => &[P::XBTI, P::XBT1, P::XBT9, P::XBTL],
            (_, _, true) => &[P::XBQI, P::XBQ1, P::XBQ9],
        }
    }
}

impl FromStr for Prefix {
    type Err = Error;

    fn from_str(text: &str) -> Result<Prefix, Error> {
        Prefix::all().find(|prefix| prefix.as_str() == text).ok_or_else(|| {
            let all: Vec<_> = Prefix::all().map(Prefix::as_str).collect();
            invalid(format!("{} is no queue prefix; these are: {}", Quoted(text), all.join(", ")))
        })
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Prefix {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Prefix {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Prefix, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
