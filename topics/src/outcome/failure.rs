//! What went wrong with a publication.

use std::fmt;

use trommel_message::Reason;
use trommel_message::internal::Span;
use trommel_selector::MatchError;

use super::publication::{Listed, Publication};
use super::subscriber::Subscriber;

/// How much a failure weighs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Weight {
    Skipped,
    Fatal,
    /// Fatal for a cause that many subscriptions share, so only the first is listed.
    FatalOnce,
}

#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub subscriber: Option<Listed>,
    pub reason: Reason,
    pub cause: Cause,
    pub weight: Weight,
}

#[derive(Clone, Debug)]
pub(super) enum Cause {
    Text(Span),
    Selector(MatchError),
}

/// Something that went wrong with a publication.
#[derive(Clone, Copy)]
pub struct Failure<'a> {
    pub(super) fault: &'a Fault,
    pub(super) publication: &'a Publication,
}

impl<'a> Failure<'a> {
    /// The subscription concerned, unless the cause is the message's alone.
    pub fn subscriber(&self) -> Option<Subscriber<'a>> {
        self.fault.subscriber.map(|listed| self.publication.show(listed))
    }

    /// The MQ reason code.
    pub fn reason(&self) -> Reason {
        self.fault.reason
    }

    /// The cause. It names paths and positions, never the message's content.
    pub fn text(&self) -> &'a str {
        match &self.fault.cause {
            Cause::Text(text) => self.publication.texts.get(text),
            Cause::Selector(cause) => cause.text(),
        }
    }

    /// The selector's own error, if that is the cause.
    #[doc(hidden)]
    #[inline]
    pub fn selector_error(&self) -> Option<&'a MatchError> {
        if let Cause::Selector(cause) = &self.fault.cause { Some(cause) } else { None }
    }

    /// Whether it failed the whole publication.
    pub fn is_fatal(&self) -> bool {
        self.fault.weight != Weight::Skipped
    }
}

impl fmt::Debug for Failure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_tuple("Failure");
        out.field(&self.subscriber()).field(&self.reason()).field(&self.text()).finish()
    }
}
