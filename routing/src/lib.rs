#![doc = include_str!("../README.md")]

mod exchange;
mod message_filter;
mod options;
mod priority;
mod queues;
mod router;
mod routes;

pub use exchange::{Argument, Binding, Exchange, ExchangeType, Exchanges};
pub use message_filter::{Interruption, MessageFilter, RunningFilter};
pub use options::Options;
pub use priority::{
    AddressId, AddressPattern, Filter, Placement, Prefix, PriorityConfig, PriorityFilters,
    QueueName, Rejection, Simulation, Size, SizeOperator,
};
pub use queues::{
    Delivery, Leftovers, PriorityQueues, PutError, QueueOptions, QueueState, QueueStatus, TakeError,
};
pub use router::{Route, Router, RouterCounts, Routers};
pub use routes::{RouteError, Routes, Scratch};
pub use trommel_definitions::{Error, Warning};
pub use trommel_message::{
    self as message, Address, Message, MessageType, QualityOfService, Reason, UsageSite, Xi,
};
#[cfg(feature = "proptest")]
pub use trommel_selector::strategies;
pub use trommel_selector::{self as selector, CompileOptions, Dialect, Settings};

/// Plumbing for the other trommel crates. It may change in any release.
///
/// [`PriorityFilters`], [`Exchanges`] and [`Routers`] also have hidden methods:
/// - `place_in` and `route_in` read a shared session and write into reused storage. Those that
///   write [`Routes`] append, so the caller clears it first.
/// - `takers` and `survey` serve explanations and reports.
/// - `adopt(&previous)`, on a value just built from a configuration, marks what it holds as
///   configured and carries over what was added to `previous` at run time. For the first load,
///   `previous` is the default value.
#[doc(hidden)]
#[allow(missing_docs)]
pub mod internal {
    pub use crate::queues::Detached;
    pub use crate::routes::RoutingWork;
}
