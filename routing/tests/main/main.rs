//! The routing crate, through its public API.

mod exchanges;
mod filters;
mod queues;
mod routers;
mod support;
mod workers;
