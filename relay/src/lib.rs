#![doc = include_str!("../README.md")]

mod backoff;
mod cluster;
mod copies;
mod error;
mod frames;
mod headers;
mod incoming;
mod keys;
mod metrics;
mod node;
mod order;
mod outgoing;
mod publisher;
mod relay;
mod session;
mod topology;
mod transport;

pub use error::Error;
pub use keys::{binding_key, routing_key};
pub use relay::{Control, Relay};
pub use trommel_message::Reason;

/// Properties try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(8);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
