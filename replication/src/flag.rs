//! A rule's switches.

use std::fmt;

macro_rules! flags {
    ($($(#[$doc:meta])* $variant:ident $key:literal,)*) => {
        /// A switch of a [`Rule`](crate::Rule). All are off by default. It displays as its key in
        /// a configuration.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Flag {
            $(#[doc = concat!("`", $key, "`:")] $(#[$doc])* $variant,)*
        }

        impl Flag {
            pub(crate) const ALL: &[Flag] = &[$(Flag::$variant),*];

            pub(crate) fn key(self) -> &'static str {
                match self {
                    $(Flag::$variant => $key,)*
                }
            }
        }
    };
}

flags! {
    /// the copy's `Report` is `MQRO_NONE`, whatever the other flags say.
    ClearRo "ClearRO",
    /// the copy asks for no exception report.
    ClearRoException "ClearROException",
    /// the copy asks for no expiration report.
    ClearRoExpiration "ClearROExpiration",
    /// the copy asks for no confirmation of arrival.
    ClearRoCoa "ClearROCOA",
    /// the copy asks for no confirmation of delivery.
    ClearRoCod "ClearROCOD",
    /// the copy asks for no positive action notification.
    ClearRoPan "ClearROPAN",
    /// the copy asks for no negative action notification.
    ClearRoNan "ClearRONAN",
    /// no copy if `Feedback` is `MQFB_EXPIRATION`.
    SkipExpiration "SkipExpiration",
    /// no copy if `Feedback` is `MQFB_COA`.
    SkipCoa "SkipCOA",
    /// no copy if `Feedback` is `MQFB_COD`.
    SkipCod "SkipCOD",
    /// no copy if `Feedback` is `MQFB_PAN`.
    SkipPan "SkipPAN",
    /// no copy if `Feedback` is `MQFB_NAN`.
    SkipNan "SkipNAN",
    /// the copy's `MsgId` is zero, so that MQPUT makes a new one.
    NewMsgId "NewMsgID",
    /// the copy has no `ReplyToQ` or `ReplyToQMgr`. MQPUT would refuse such a message if it asked
    /// for an answer, so a request also becomes a datagram, and no reports are asked for.
    ClearReplyToQ "ClearReplyToQ",
    /// the copy is a streaming queue's. It asks for no activity, exception, expiration, COA or
    /// COD report, and does not expire unless the rule has an expiry.
    Streaming "Streaming",
    /// a copy that cannot be made fails the original, as with `STRMQOS(MUSTDUP)`.
    MustDuplicate "MustDuplicate",
}

const ACTIVITY: u32 = 0x0000_0004;
const EXCEPTION: u32 = 0x0700_0000;
const EXPIRATION: u32 = 0x00E0_0000;
const COA: u32 = 0x0000_0700;
const COD: u32 = 0x0000_3800;
const PAN: u32 = 0x0000_0001;
const NAN: u32 = 0x0000_0002;

impl Flag {
    /// The bits of `Report` that a copy loses.
    fn cleared_bits(self) -> u32 {
        match self {
            Flag::ClearRo => u32::MAX,
            Flag::ClearRoException => EXCEPTION,
            Flag::ClearRoExpiration => EXPIRATION,
            Flag::ClearRoCoa => COA,
            Flag::ClearRoCod => COD,
            Flag::ClearRoPan => PAN,
            Flag::ClearRoNan => NAN,
            Flag::Streaming => ACTIVITY | EXCEPTION | EXPIRATION | COA | COD,
            Flag::ClearReplyToQ => Flag::Streaming.cleared_bits() | PAN | NAN,
            _ => 0,
        }
    }

    /// The flag that skips a message with this `Feedback`.
    pub(crate) fn skipping(feedback: i32) -> Option<Flag> {
        match feedback {
            258 => Some(Flag::SkipExpiration),
            259 => Some(Flag::SkipCoa),
            260 => Some(Flag::SkipCod),
            275 => Some(Flag::SkipPan),
            276 => Some(Flag::SkipNan),
            _ => None,
        }
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key())
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Flags(u32);

impl Flags {
    pub fn set(&mut self, flag: Flag, is_on: bool) {
        self.0 = self.0 & !(1 << flag as u32) | u32::from(is_on) << flag as u32;
    }

    pub fn has(self, flag: Flag) -> bool {
        self.0 & 1 << flag as u32 != 0
    }

    fn iter(self) -> impl Iterator<Item = Flag> {
        Flag::ALL.iter().copied().filter(move |&flag| self.has(flag))
    }

    /// What a copy's `Report` is ANDed with.
    pub fn report_mask(self) -> u32 {
        self.iter().fold(u32::MAX, |mask, flag| mask & !flag.cleared_bits())
    }
}

impl fmt::Debug for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
