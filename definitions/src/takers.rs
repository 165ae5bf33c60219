//! The definitions that can take a message, in the one form that explanations and reports read.

use std::borrow::Cow;
use std::collections::HashMap;

use trommel_selector::Selector;

use crate::place::Place;

/// In the order of the pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(hidden)]
pub enum Kind {
    Subscription,
    Filter,
    Binding,
    Route,
    /// What a router does with the rest.
    Otherwise,
    /// What it does with a message on which a selector fails.
    OnError,
    Rule,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["subscription", "filter", "binding", "route", "otherwise", "on_error", "rule"]
            [self as usize]
    }

    /// Whether it takes what no route does.
    pub fn is_fallback(self) -> bool {
        matches!(self, Kind::Otherwise | Kind::OnError)
    }

    /// Why one that a [`Survey`] does not mention is passed by.
    pub fn why_elsewhere(self) -> &'static str {
        match self {
            Kind::Subscription => "the topic does not match",
            Kind::Filter => "its criteria do not fit",
            Kind::Binding => "the exchange, key or arguments do not fit",
            Kind::Route | Kind::Otherwise | Kind::OnError | Kind::Rule => {
                "the queue is not its source"
            }
        }
    }
}

/// Names a taker within one engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Key(pub Kind, pub u64);

#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Taker {
    pub key: Key,
    /// Names it among those of its kind, also in another configuration.
    pub id: String,
    /// Introduces it to people.
    pub heading: String,
    /// What it asks of a message beside its selector: a topic, a source, or the like.
    pub scope: String,
    /// For a filter without a destination, the prefix of its queues.
    pub destinations: Vec<String>,
    /// A hash of its keys beside the scope, the selector and the destinations.
    pub other_keys: u64,
    pub selector: Option<Selector>,
    /// Where it is written. A live subscription no longer knows that.
    pub place: Place,
}

impl Taker {
    pub fn leads_to(&self, queue: &str) -> bool {
        let is_prefix = |it: &str| self.key.0 == Kind::Filter && queue.starts_with(it);
        self.destinations.iter().any(|it| it == queue || is_prefix(it))
    }

    /// Numbers the second and later of those that have no name of their own, and so share an id.
    pub fn tell_apart(mut takers: Vec<Taker>) -> Vec<Taker> {
        let mut counts = HashMap::<(Kind, String), usize>::new();
        for taker in &mut takers {
            let count = counts.entry((taker.key.0, taker.id.clone())).or_default();
            *count += 1;
            taker.id.extend((*count > 1).then(|| format!("#{count}")));
        }
        takers
    }
}

/// How far a message gets with a taker, before its selector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Standing {
    /// It is outside the scope.
    Elsewhere,
    /// It is in the scope, and something else keeps it away. The reason has no message content.
    Barred,
    /// The selector cannot be asked.
    Unanswerable,
    /// The selector decides. The reason, if any, says what a match does.
    Asked,
}

/// What the parts of an engine say of one message.
#[derive(Default)]
#[doc(hidden)]
pub struct Survey {
    pub notes: Vec<String>,
    /// A taker that is not here stands elsewhere.
    pub heard: Vec<(Key, Standing, Cow<'static, str>)>,
}

impl Survey {
    pub fn hear(&mut self, key: Key, standing: Standing, why: impl Into<Cow<'static, str>>) {
        self.heard.push((key, standing, why.into()));
    }
}
