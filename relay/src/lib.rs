#![doc = include_str!("../README.md")]

mod amqp;
mod backoff;
mod control;
mod control_destinations;
mod dead_letters;
mod error;
mod http;
mod loaded;
mod metrics;
mod mq;
mod node;
mod order;
mod reconnect;
mod relay;
mod secret;
mod settings;
mod transport;
mod work;
mod xi;

pub use control::Control;
pub use error::Error;
pub use relay::Relay;
pub use trommel_message::Reason;

/// Plumbing for the other trommel crates. It may change in any release.
#[doc(hidden)]
pub mod internal {
    use trommel_engine::{Config, Error};

    pub use crate::dead_letters::{Category, Choice, list_dead_letters, replay_dead_letters};
    pub use crate::relay::{rehearse, run_until_signal};

    /// Checks the `[relay]` table, if there is one, and makes the rest mean what it does to a relay.
    pub fn adapt(config: &mut Config) -> Result<(), Error> {
        crate::loaded::adapt(config).map(drop)
    }

    /// What an engine would take, and a relay cannot. `None` without a `[relay]` table.
    pub fn refusals(config: &Config) -> Option<Vec<Error>> {
        let settings = crate::settings::Settings::of(config).ok()??;
        Some(crate::loaded::refusals(config, &settings))
    }
}

/// Properties try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(8);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
