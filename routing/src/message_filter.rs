//! The Message Filter pattern: one input, one output, a selector.

use std::borrow::Borrow;

use serde::{Deserialize, Serialize};
use trommel_definitions::internal::Place;
use trommel_message::Message;

use crate::options::{allow_builder, builders};
use crate::router::Counters;
use crate::routes::open;
use crate::{Dialect, Error, Options, Route, RouteError, Router, RouterCounts, Scratch};

/// A message filter between named queues. [`Routers`](crate::Routers) runs it, as a router with
/// one route.
#[derive(Clone, Debug, PartialEq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table that defines a message filter")]
#[non_exhaustive]
pub struct MessageFilter {
    /// The input queue, or a pattern with `*` and `?`.
    pub source: String,
    /// What must be true of a message for it to pass.
    pub selector: String,
    /// The selector's dialect, if it is not to be chosen automatically.
    pub dialect: Option<Dialect>,
    /// The output queue.
    pub queue: String,
    /// Where the rest goes. Without this it is discarded, and counted.
    pub discard: Option<String>,
    /// The codes of the [faults](trommel_selector::Warning::is_fault) that its selector may have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    #[serde(skip)]
    place: Place,
}

impl MessageFilter {
    /// Passes the messages of `source` that `selector` takes to `queue`.
    pub fn new(source: &str, selector: &str, queue: &str) -> MessageFilter {
        let [source, selector, queue] = [source, selector, queue].map(String::from);
        let (dialect, discard, allow, place) = Default::default();
        MessageFilter { source, selector, dialect, queue, discard, allow, place }
    }

    builders!(dialect: Dialect, discard: String);
    allow_builder!();
}

impl From<MessageFilter> for Router {
    fn from(filter: MessageFilter) -> Router {
        let MessageFilter { source, selector, dialect, queue, discard, allow, place } = filter;
        let routes = vec![Route { dialect, ..Route::new(selector, queue) }];
        let otherwise = discard.or_else(|| Some(Route::DISCARD.into()));
        Router { source, routes, otherwise, on_error: None, allow, place }
    }
}

/// A message filter between channels, or any iterator and closures. Threads can share it.
///
/// ```
/// use std::sync::mpsc::channel;
/// use trommel_routing::{Message, RunningFilter};
///
/// let input = [5, 500].map(|amount| {
///     let mut message = Message::new();
///     message.set_property("amount", amount).unwrap();
///     message
/// });
/// let (output, passed) = channel();
/// let filter = RunningFilter::new("amount > 100")?;
/// filter.run(input, |message| output.send(message)).unwrap();
/// assert_eq!(passed.try_iter().count(), 1);
/// assert_eq!(filter.counts().unmatched, 1);
/// # Ok::<(), trommel_routing::Error>(())
/// ```
#[derive(Debug)]
pub struct RunningFilter {
    selector: trommel_selector::Selector,
    options: Options,
    counters: Counters,
}

/// Why a [`RunningFilter`] stopped before its input ended. Given the input by reference, it can
/// go on where it stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Interruption<M, E> {
    /// The selector gave no answer for this message, so it was neither passed nor discarded.
    #[error("{1}")]
    Unanswered(M, RouteError),
    /// The output or the discard channel gave this error.
    #[error("a channel refused a message")]
    Refused(E),
}

impl RunningFilter {
    /// A filter that passes what `selector` takes.
    pub fn new(selector: &str) -> Result<RunningFilter, Error> {
        RunningFilter::with_options(selector, Options::default())
    }

    /// As [`new`](RunningFilter::new), with a dialect, namespaces or limits.
    pub fn with_options(selector: &str, options: Options) -> Result<RunningFilter, Error> {
        let selector = options.selector(selector, None, [&[]; 2])?;
        Ok(RunningFilter { selector, options, counters: Counters::default() })
    }

    /// Whether one message passes. It is counted.
    pub fn passes(&self, message: &Message<'_>, scratch: &mut Scratch) -> Result<bool, RouteError> {
        let answer = open(message, &self.options, &mut scratch.parse).and_then(|session| {
            let answer = session.decide(&self.selector);
            answer.map_err(|cause| RouteError::new(cause.reason(), "", cause.text()))
        });
        self.counters.count(answer.as_ref().ok().copied());
        answer
    }

    /// Gives `output` the messages of `input` that pass, and drops the rest.
    pub fn run<'m, M: Borrow<Message<'m>>, E>(
        &self,
        input: impl IntoIterator<Item = M>,
        output: impl FnMut(M) -> Result<(), E>,
    ) -> Result<(), Interruption<M, E>> {
        self.run_with_discard(input, output, |_| Ok(()))
    }

    /// As [`run`](RunningFilter::run), giving `discard` the rest.
    pub fn run_with_discard<'m, M: Borrow<Message<'m>>, E>(
        &self,
        input: impl IntoIterator<Item = M>,
        mut output: impl FnMut(M) -> Result<(), E>,
        mut discard: impl FnMut(M) -> Result<(), E>,
    ) -> Result<(), Interruption<M, E>> {
        let mut scratch = Scratch::new();
        input.into_iter().try_for_each(|message| {
            match self.passes(message.borrow(), &mut scratch) {
                Ok(true) => output(message).map_err(Interruption::Refused),
                Ok(false) => discard(message).map_err(Interruption::Refused),
                Err(cause) => Err(Interruption::Unanswered(message, cause)),
            }
        })
    }

    /// How many messages passed, were discarded and had no answer.
    pub fn counts(&self) -> RouterCounts {
        self.counters.read()
    }
}
