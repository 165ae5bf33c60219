//! The errors of an outcome.

use std::collections::HashMap;
use std::fmt;

use trommel_message::Reason;

use crate::{Outcome, Subscriber};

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

/// One error of an [`Outcome`].
#[derive(Clone, Copy, Debug)]
pub struct Problem<'a>(pub(super) Origin<'a>);

/// Nothing is read from it until it is asked for, since one message can have thousands.
#[derive(Clone, Copy, Debug)]
pub(super) enum Origin<'a> {
    Topics(trommel_topics::Failure<'a>),
    Rule(trommel_replication::Failure<'a>),
    Refusal { part: Part, id: &'a str, reason: Reason, text: &'a str, is_fatal: bool },
}

impl<'a> Problem<'a> {
    /// Where it arose.
    pub fn part(&self) -> Part {
        match self.0 {
            Origin::Topics(_) => Part::Topics,
            Origin::Rule(_) => Part::Replication,
            Origin::Refusal { part, .. } => part,
        }
    }

    /// The name of the subscription, filter or rule concerned. It is empty if there is none.
    pub fn id(&self) -> &'a str {
        // Even the empty text has its NUL behind it.
        let nameless = &"\0"[..0];
        match self.0 {
            Origin::Topics(failure) => failure.subscriber().map_or(nameless, |it| it.name()),
            Origin::Rule(failure) => failure.rule(),
            Origin::Refusal { id, .. } => id,
        }
    }

    /// The subscription concerned, if there is one.
    pub fn subscriber(&self) -> Option<Subscriber<'a>> {
        if let Origin::Topics(failure) = self.0 { failure.subscriber() } else { None }
    }

    /// The MQ reason code.
    #[inline]
    pub fn reason(&self) -> Reason {
        match self.0 {
            Origin::Topics(failure) => failure.reason(),
            Origin::Rule(failure) => failure.cause().reason(),
            Origin::Refusal { reason, .. } => reason,
        }
    }

    /// The cause. It names paths and positions, never the message's content.
    pub fn text(&self) -> &'a str {
        match self.0 {
            Origin::Topics(failure) => failure.text(),
            Origin::Rule(failure) => failure.cause().text(),
            Origin::Refusal { text, .. } => text,
        }
    }

    /// The text without its quote of a selector.
    fn bare_text(&self) -> &'a str {
        match self.0 {
            Origin::Topics(failure) if let Some(cause) = failure.selector_error() => {
                cause.bare_text()
            }
            Origin::Rule(failure) => failure.cause().bare_text(),
            _ => self.text(),
        }
    }

    /// Whether it fails the message.
    pub fn is_fatal(&self) -> bool {
        match self.0 {
            Origin::Topics(failure) => failure.is_fatal(),
            Origin::Rule(failure) => failure.is_fatal(),
            Origin::Refusal { is_fatal, .. } => is_fatal,
        }
    }
}

/// The errors of an outcome that differ only in whom they befell.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct CommonCause<'a> {
    pub first: Problem<'a>,
    pub count: usize,
}

impl CommonCause<'_> {
    /// What to write behind the first one's text.
    pub fn others(&self) -> String {
        match self.count {
            1 => String::new(),
            count => format!(" (the first of {count} with this cause)"),
        }
    }
}

impl Outcome {
    /// For a log or a terminal, which should get one line for each.
    #[doc(hidden)]
    pub fn causes(&self) -> Vec<CommonCause<'_>> {
        let (mut causes, mut places) = (Vec::<CommonCause<'_>>::new(), HashMap::new());
        let mut last = None;
        for first in self.errors() {
            let key = (first.part(), first.reason(), first.is_fatal(), first.bare_text());
            let place = match last {
                Some((same, place)) if same == key => place,
                _ => *places.entry(key).or_insert(causes.len()),
            };
            causes.extend((place == causes.len()).then_some(CommonCause { first, count: 0 }));
            causes[place].count += 1;
            last = Some((key, place));
        }
        causes
    }
}
