#![doc = include_str!("../README.md")]

mod amqp;
mod backoff;
mod control;
mod error;
mod http;
mod metrics;
mod mq;
mod node;
mod order;
mod reconnect;
mod relay;
mod requests;
mod settings;
mod transport;
mod work;

pub use amqp::keys::{binding_key, routing_key};
pub use control::Control;
pub use error::Error;
pub use relay::Relay;
pub use trommel_message::Reason;

/// Plumbing for the other trommel crates. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::relay::run_until_signal;

    /// Checks the `[relay]` table, if there is one.
    pub fn check(config: &trommel_engine::Config) -> Result<(), trommel_engine::Error> {
        crate::settings::Settings::of(config).map(drop)
    }

    /// The destinations that the relay's broker could not open.
    pub fn unopenable_names(config: &trommel_engine::Config) -> Vec<trommel_engine::Error> {
        let settings = crate::settings::Settings::of(config).ok().flatten();
        settings.map(|settings| crate::mq::unopenable_names(config, &settings)).unwrap_or_default()
    }
}

/// Properties try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(8);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
