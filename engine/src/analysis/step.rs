//! One entry of recorded traffic, once an engine has had it.

use super::Answer;
use crate::{Fate, Message, Outcome, Put, Reason, Replay, SubscriptionId};

/// What an engine made of one entry of a file.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub enum Step<'a> {
    Decided(&'a Message<'static>, &'a Outcome),
    Acted(&'a Answer),
    Unreadable,
}

impl<'a> Step<'a> {
    /// All that a handler would put.
    pub fn puts(self) -> Vec<Put<'a>> {
        match self {
            Step::Decided(message, outcome) => outcome.puts(message).collect(),
            Step::Acted(answer) => answer.replay.iter().flat_map(Replay::puts).collect(),
            Step::Unreadable => Vec::new(),
        }
    }

    pub fn outcome(self) -> Option<&'a Outcome> {
        if let Step::Decided(_, outcome) = self { Some(outcome) } else { None }
    }

    pub fn new_subscription(self) -> Option<SubscriptionId> {
        if let Step::Acted(answer) = self { answer.subscribed } else { None }
    }

    /// `None` for an action.
    pub fn fate(self) -> Option<Fate> {
        match self {
            Step::Decided(_, outcome) => Some(outcome.fate()),
            Step::Acted(_) => None,
            Step::Unreadable => Some(Fate::Refused),
        }
    }

    pub fn reason(self) -> Reason {
        match self {
            Step::Decided(_, outcome) => outcome.reason(),
            Step::Acted(answer) => answer.refusal.as_ref().map_or(Reason::NONE, |it| it.0),
            Step::Unreadable => Reason::CONTENT_ERROR,
        }
    }
}
