//! A router as its owner writes it.

use serde::{Deserialize, Serialize};
use trommel_definitions::internal::{Place, Way};

use crate::Dialect;
use crate::options::{allow_builder, builders};

/// One choice of a [`Router`].
#[derive(Clone, Debug, PartialEq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table with `selector` and `queue`")]
#[non_exhaustive]
pub struct Route {
    /// What puts, explanations and reports call it. The routes of one router have different names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// What must be true of the message.
    pub selector: String,
    /// The selector's dialect, if it is not to be chosen automatically.
    pub dialect: Option<Dialect>,
    /// Where the message then goes: a queue, [`Route::PRIORITY`] or [`Route::DISCARD`].
    pub queue: String,
    /// The MQMD's Priority for the message, 0 to 9. It comes before that of a priority filter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    /// The codes of the [faults](trommel_selector::Warning::is_fault) that its selector may have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
}

impl Route {
    /// The destination that stands for the message's priority queue.
    pub const PRIORITY: &str = Way::PRIORITY;
    /// The destination that discards a message on purpose.
    pub const DISCARD: &str = Way::DISCARD;

    /// A route to `queue` for the messages that `selector` takes.
    pub fn new(selector: impl Into<String>, queue: impl Into<String>) -> Route {
        let (name, dialect, priority, allow) = Default::default();
        Route { name, selector: selector.into(), dialect, queue: queue.into(), priority, allow }
    }

    /// Sets `name`.
    #[must_use]
    pub fn name(self, name: impl Into<String>) -> Route {
        Route { name: Some(name.into()), ..self }
    }

    /// Sets `priority`.
    #[must_use]
    pub fn priority(self, priority: i32) -> Route {
        Route { priority: Some(priority), ..self }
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
    /// Where a message goes on which a route's selector fails. Without this it is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_error: Option<String>,
    /// The codes of the [faults](trommel_selector::Warning::is_fault) that its selectors may have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    #[serde(skip)]
    pub(crate) place: Place,
}

impl Router {
    /// A router without routes.
    pub fn new(source: impl Into<String>) -> Router {
        let (routes, otherwise, on_error, allow, place) = Default::default();
        Router { source: source.into(), routes, otherwise, on_error, allow, place }
    }

    /// Adds a route at the end.
    #[must_use]
    pub fn route(mut self, selector: impl Into<String>, queue: impl Into<String>) -> Router {
        self.routes.push(Route::new(selector, queue));
        self
    }

    /// Adds a route at the end, which may have a name or a priority.
    #[must_use]
    pub fn with_route(mut self, route: Route) -> Router {
        self.routes.push(route);
        self
    }

    #[doc(hidden)]
    pub fn destinations(&self) -> impl Iterator<Item = &String> {
        self.routes.iter().map(|route| &route.queue).chain(&self.otherwise).chain(&self.on_error)
    }

    builders!(otherwise: String, on_error: String);
    allow_builder!();
}
