//! A router as its owner writes it.

use serde::{Deserialize, Serialize};
use trommel_definitions::internal::{DISCARD, PRIORITY, Place};

use crate::Dialect;
use crate::options::{allow_builder, builders};

/// One choice of a [`Router`].
#[derive(Clone, Debug, PartialEq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table with `selector` and `queue`")]
#[non_exhaustive]
pub struct Route {
    /// What must be true of the message.
    pub selector: String,
    /// The selector's dialect, if it is not to be chosen automatically.
    pub dialect: Option<Dialect>,
    /// Where the message then goes: a queue, [`Route::PRIORITY`] or [`Route::DISCARD`].
    pub queue: String,
    /// The codes of the [faults](trommel_selector::Warning::is_fault) that its selector may have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
}

impl Route {
    /// The destination that stands for the message's priority queue.
    pub const PRIORITY: &str = PRIORITY;
    /// The destination that discards a message on purpose.
    pub const DISCARD: &str = DISCARD;

    /// A route to `queue` for the messages that `selector` takes.
    pub fn new(selector: impl Into<String>, queue: impl Into<String>) -> Route {
        Route { selector: selector.into(), dialect: None, queue: queue.into(), allow: Vec::new() }
    }

    allow_builder!();
}

/// Sends each message of a source queue along the first route that matches, and only that one.
#[derive(Clone, Debug, PartialEq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table that defines a router")]
#[non_exhaustive]
pub struct Router {
    /// The queue whose messages it routes, or a pattern with `*` and `?`.
    pub source: String,
    /// The routes, in order.
    #[serde(default)]
    pub routes: Vec<Route>,
    /// Where a message goes that matches no route. Without this it is refused.
    pub otherwise: Option<String>,
    /// The codes of the [faults](trommel_selector::Warning::is_fault) that its selectors may have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    #[serde(skip)]
    pub(crate) place: Place,
}

impl Router {
    /// A router without routes.
    pub fn new(source: impl Into<String>) -> Router {
        let (routes, otherwise, allow, place) = Default::default();
        Router { source: source.into(), routes, otherwise, allow, place }
    }

    /// Adds a route at the end.
    #[must_use]
    pub fn route(mut self, selector: impl Into<String>, queue: impl Into<String>) -> Router {
        self.routes.push(Route::new(selector, queue));
        self
    }

    builders!(otherwise: String);
    allow_builder!();
}
