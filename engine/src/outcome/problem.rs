//! The errors of an outcome.

use std::fmt;

use trommel_message::Reason;
use trommel_topics::Failure;

use crate::Subscriber;

/// The part of the engine that met an error. It displays in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Part {
    /// The message as a whole.
    Message,
    /// Publish/subscribe.
    Topics,
    /// Priority filters.
    Priority,
    /// Exchanges, routers and message filters.
    Routing,
    /// Replication rules.
    Replication,
}

impl Part {
    /// The name in an outcome's JSON.
    pub fn name(self) -> &'static str {
        match self {
            Part::Message => "message",
            Part::Topics => "topics",
            Part::Priority => "priority",
            Part::Routing => "routing",
            Part::Replication => "replication",
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One error of an [`Outcome`](crate::Outcome).
#[derive(Clone, Copy, Debug)]
pub struct Problem<'a> {
    pub(super) part: Part,
    pub(super) id: &'a str,
    pub(super) subscriber: Option<Subscriber<'a>>,
    pub(super) reason: Reason,
    pub(super) text: &'a str,
    pub(super) is_fatal: bool,
}

impl<'a> Problem<'a> {
    pub(super) fn of_topics(failure: Failure<'a>) -> Problem<'a> {
        // Even the empty text has its NUL behind it.
        let nameless = &"\0"[..0];
        Problem {
            part: Part::Topics,
            id: failure.subscriber().map_or(nameless, |subscriber| subscriber.name()),
            subscriber: failure.subscriber(),
            reason: failure.reason(),
            text: failure.text(),
            is_fatal: failure.is_fatal(),
        }
    }

    /// Where it arose.
    pub fn part(&self) -> Part {
        self.part
    }

    /// The name of the subscription, filter or rule concerned. It is empty if there is none.
    pub fn id(&self) -> &'a str {
        self.id
    }

    /// The subscription concerned, if there is one.
    pub fn subscriber(&self) -> Option<Subscriber<'a>> {
        self.subscriber
    }

    /// The MQ reason code.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The cause. It names paths and positions, never the message's content.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// Whether it fails the message.
    pub fn is_fatal(&self) -> bool {
        self.is_fatal
    }
}
