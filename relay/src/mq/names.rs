//! Finding the names that MQ cannot open, before any message needs them.

use trommel_engine::Config;

use crate::settings::Settings;

/// A broken export can give every subscription a bad name.
const MOST_LISTED: usize = 1000;

pub(crate) fn unopenable_names(config: &Config, settings: &Settings) -> Vec<trommel_engine::Error> {
    match settings.is_mq() {
        true => config.names_unfit_for_mq().take(MOST_LISTED).collect(),
        false => Vec::new(),
    }
}
