//! What becomes of a message.

use std::fmt;

use serde::Serialize;
use trommel_message::internal::Quoted;

use crate::Part;

/// What becomes of the message itself, whatever copies are made of it. It displays in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    /// A router, an exchange or a priority queue carries it. Or none of them applies, and a
    /// subscriber or another node gets it, or it is retained.
    #[default]
    Delivered,
    /// It goes nowhere, and [a definition says so](crate::Outcome::discarded_by). There may still
    /// be copies to put.
    Discarded,
    /// It has no puts, and is to be backed out.
    Refused,
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Fate::Delivered => "delivered",
            Fate::Discarded => "discarded",
            Fate::Refused => "refused",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum DiscarderKind {
    Router,
    Exchange,
    TopicObject,
    Rule,
}

/// The definition that discards a message. It displays as its kind and its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Discarder<'a> {
    pub(super) kind: DiscarderKind,
    pub(super) name: &'a str,
}

impl<'a> Discarder<'a> {
    /// The part of the engine that it belongs to.
    pub fn part(&self) -> Part {
        match self.kind {
            DiscarderKind::Router | DiscarderKind::Exchange => Part::Routing,
            DiscarderKind::TopicObject => Part::Topics,
            DiscarderKind::Rule => Part::Replication,
        }
    }

    /// One of these:
    /// - `router`: a route leads to `discard:`, or a message filter does not pass the message.
    /// - `exchange`: no binding takes it.
    /// - `topic object`: it is a publication that no subscriber wants.
    /// - `replication rule`: its queue is only replicated.
    pub fn kind(&self) -> &'static str {
        let terminated = match self.kind {
            DiscarderKind::Router => "router\0",
            DiscarderKind::Exchange => "exchange\0",
            DiscarderKind::TopicObject => "topic object\0",
            DiscarderKind::Rule => "replication rule\0",
        };
        terminated.trim_end_matches('\0')
    }

    /// Its name, which for a router is its source. It is empty for the nameless exchange, and where
    /// an engine that only replicates has no rule for the queue.
    pub fn name(&self) -> &'a str {
        self.name
    }
}

impl fmt::Display for Discarder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.name) {
            (DiscarderKind::Rule, "") => {
                f.write_str("replication, which has no rule for the queue")
            }
            (DiscarderKind::TopicObject, name) => {
                write!(f, "topic object {}, for lack of a subscriber", Quoted(name))
            }
            (_, name) => write!(f, "{} {}", self.kind(), Quoted(name)),
        }
    }
}
