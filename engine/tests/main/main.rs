//! Tests of `trommel-engine` as its users call it.

mod config;
mod mqsc;
mod outcomes;
mod pipeline;
mod reload;
#[cfg(feature = "durable")]
mod store;
mod support;
