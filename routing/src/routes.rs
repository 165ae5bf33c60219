//! What routing a message gives, and the storage it works in.

use std::fmt;

use hashbrown::HashTable;
use serde::{Serialize, Serializer};
use trommel_definitions::internal::Key;
use trommel_message::internal::{Quoted, Shrink, Span, Texts, View, hash_bytes};
use trommel_message::{Message, Reason};
use trommel_selector::MatchError;
use trommel_selector::internal::{Hits, Session};

use crate::exchange::Search;
use crate::priority::{FilterWork, Turn};
use crate::{Options, Placement, Route};

/// The queues that take a message, each once. It serialises as a list of names.
#[derive(Clone, Default)]
pub struct Routes {
    texts: Texts,
    queues: Vec<Span>,
    positions: HashTable<usize>,
    /// The router's source, or the exchange that the message was published to.
    source: Span,
    /// The bindings and the route that took the message.
    takers: Vec<Key>,
    /// Those of the route.
    name: Option<Span>,
    priority: Option<i32>,
    /// Why the message goes to `on_error`.
    pub(crate) cause: Option<RouteError>,
}

impl Routes {
    /// How many queues there are.
    pub fn len(&self) -> usize {
        self.queues.len()
    }

    /// Whether the message goes nowhere.
    pub fn is_empty(&self) -> bool {
        self.queues.is_empty()
    }

    /// The queue at this position.
    pub fn get(&self, position: usize) -> Option<&str> {
        self.queues.get(position).map(|queue| self.texts.get(queue))
    }

    /// The queues, in the order they were bound, nearer exchanges first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.queues.iter().map(|queue| self.texts.get(queue))
    }

    #[doc(hidden)]
    pub fn source(&self) -> &str {
        self.texts.get(&self.source)
    }

    /// The name of the route that took the message, if it has one.
    pub fn route(&self) -> Option<&str> {
        self.name.as_ref().map(|name| self.texts.get(name))
    }

    /// The priority that this route gives.
    pub fn priority(&self) -> Option<i32> {
        self.priority
    }

    #[doc(hidden)]
    #[inline]
    pub fn take_cause(&mut self) -> Option<RouteError> {
        self.cause.take()
    }

    #[inline]
    pub(crate) fn note_route(&mut self, route: &Route) {
        self.name = route.name.as_ref().map(|name| self.texts.add(name));
        self.priority = route.priority;
    }

    #[doc(hidden)]
    #[inline]
    pub fn clear(&mut self) {
        (self.name, self.priority, self.cause) = (None, None, None);
        self.takers.clear_and_shrink();
        self.texts.clear();
        self.source = Span::default();
        if !self.is_empty() {
            // Clearing a table costs its capacity, which one large fan-out would leave high.
            let kept = self.len().max(64) * 4;
            self.positions.clear();
            self.positions.shrink_to(kept, |_| 0);
            self.queues.clear_and_shrink();
        }
    }

    #[doc(hidden)]
    pub fn takers(&self) -> &[Key] {
        &self.takers
    }

    pub(crate) fn note_taker(&mut self, key: Key) {
        self.takers.push(key);
    }

    pub(crate) fn add(&mut self, queue: &str) {
        let Routes { texts, queues, positions, .. } = self;
        let hash = hash_bytes(queue.as_bytes());
        if positions.find(hash, |&at| texts.get(&queues[at]) == queue).is_none() {
            let rehash = |&at: &usize| hash_bytes(texts.get(&queues[at]).as_bytes());
            positions.insert_unique(hash, queues.len(), rehash);
            queues.push(texts.add(queue));
        }
    }

    pub(crate) fn note_source(&mut self, name: &str) {
        self.source = self.texts.add(name);
    }
}

impl fmt::Debug for Routes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for Routes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

/// Where a message goes cannot be decided, so it must go nowhere.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct RouteError {
    reason: Reason,
    id: Box<str>,
    text: Box<str>,
    taker: Option<Key>,
}

impl RouteError {
    #[cold]
    pub(crate) fn new(reason: Reason, id: &str, text: impl Into<Box<str>>) -> RouteError {
        RouteError { reason, id: id.into(), text: text.into(), taker: None }
    }

    /// The selector of the `kind` of thing called `id` gave no answer.
    #[cold]
    pub(crate) fn unanswered(kind: &str, id: &str, cause: &MatchError) -> RouteError {
        RouteError::new(cause.reason(), id, format!("{kind} {}: {cause}", Quoted(id)))
    }

    pub(crate) fn of(self, taker: Key) -> RouteError {
        RouteError { taker: Some(taker), ..self }
    }

    /// The binding or route whose selector gave no answer.
    #[doc(hidden)]
    pub fn taker(&self) -> Option<Key> {
        self.taker
    }

    /// The MQ reason code: 2551 for an undecided selector, 2554 for a message that cannot be
    /// parsed, 2031 for one too large, 2085 for an unknown exchange, 2152 for a name that no queue
    /// can have, and 2270 for a message that fits no route of a router without `otherwise`.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The filter's name, the binding's destination or the router's source. It may be empty.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The cause and the place.
    pub fn text(&self) -> &str {
        &self.text
    }
}

pub(crate) const BAD_NAME: Reason = Reason::OBJECT_NAME_ERROR;

#[derive(Debug, Default)]
#[doc(hidden)]
pub struct RoutingWork {
    pub(crate) hits: Hits,
    pub(crate) search: Search,
    pub(crate) turn: Turn,
    pub(crate) filters: FilterWork,
    pub(crate) candidates: Vec<u32>,
    /// Routers count nothing.
    pub is_rehearsal: bool,
}

/// One thread's working storage, which also holds its last result.
#[derive(Debug, Default)]
pub struct Scratch {
    pub(crate) parse: trommel_selector::Scratch,
    pub(crate) work: RoutingWork,
    pub(crate) routes: Routes,
    pub(crate) placement: Placement,
}

impl Scratch {
    /// An empty scratch.
    pub fn new() -> Scratch {
        Scratch::default()
    }

    pub(crate) fn routes_from(
        &mut self,
        message: &Message<'_>,
        options: &Options,
        route: impl FnOnce(&Session<'_>, &mut RoutingWork, &mut Routes) -> Result<(), RouteError>,
    ) -> Result<&Routes, RouteError> {
        self.routes.clear();
        route(&open(message, options, &mut self.parse)?, &mut self.work, &mut self.routes)?;
        Ok(&self.routes)
    }
}

pub(crate) fn open<'a>(
    message: &'a Message<'a>,
    options: &'a Options,
    parse: &'a mut trommel_selector::Scratch,
) -> Result<Session<'a>, RouteError> {
    View::admit(message, &options.settings.read)
        .map_err(|cause| RouteError::new(cause.reason(), "", cause.text()))?;
    Ok(Session::new(message, &options.settings, parse))
}
