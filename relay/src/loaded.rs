//! A configuration as a relay takes it, and what a relay refuses in it.

use std::path::Path;

use trommel_engine::Config;
use trommel_engine::internal::Outline;
use trommel_message::internal::Quoted;

use crate::error::{Error, Result};
use crate::settings::Settings;

/// A broken export can give every subscription a bad name.
const MOST_NAMES_LISTED: usize = 1000;

/// A configuration, with the parts of it that are the relay's business.
pub(crate) struct Loaded {
    pub config: Config,
    pub settings: Settings,
    pub name: String,
    pub outline: Outline,
}

impl Loaded {
    pub fn read(path: &Path) -> Result<Loaded> {
        Loaded::of(Config::load(path).map_err(Error::of_engine)?)
    }

    pub fn of(mut config: Config) -> Result<Loaded> {
        let settings = adapt(&mut config).map_err(Error::of_engine)?;
        let settings =
            settings.ok_or_else(|| Error::setting("the configuration has no [relay] table"))?;
        if let Some(first) = refusals(&config, &settings).into_iter().next() {
            return Err(Error::of_engine(first));
        }
        let name = config.options().map_err(Error::of_engine)?.node_name;
        Ok(Loaded { outline: config.outline(), config, settings, name })
    }
}

/// Makes a configuration that has a `[relay]` table mean what it does to a relay.
pub(crate) fn adapt(config: &mut Config) -> Result<Option<Settings>, trommel_engine::Error> {
    let Some(settings) = Settings::of(config)? else { return Ok(None) };
    config.route_directly();
    config.want_all_warnings();
    if settings.control_queue.is_some() {
        config.publish_all();
    }
    Ok(Some(settings))
}

/// What an engine would take, and a relay cannot.
pub(crate) fn refusals(config: &Config, settings: &Settings) -> Vec<trommel_engine::Error> {
    // The engine says what is wrong with these.
    let Ok(options) = config.options() else { return Vec::new() };
    let (has_name, has_neighbours) =
        (!options.node_name.is_empty(), !options.neighbours.is_empty());
    let faults = [
        (
            settings.is_mq() && (has_name || has_neighbours),
            "node",
            "on IBM MQ the queue manager joins other nodes; remove [node], and give a remote \
             subscriber a `queue_manager`",
        ),
        (
            !settings.is_mq() && has_neighbours,
            "node",
            "the relay joins nodes in clusters; remove `parent` and `children` from [node]",
        ),
        (
            settings.input.is_empty() && !has_name,
            "relay",
            "there is nothing to consume: add a [[relay.input]]",
        ),
    ];
    let faults = faults.into_iter().filter(|fault| fault.0);
    let mut found: Vec<_> = faults.map(|(_, key, text)| config.refusal_at(&[key], text)).collect();
    let declared = config.outline().exchanges;
    let named = settings.input.iter().filter_map(|input| input.exchange.as_deref());
    found.extend(named.filter(|&name| !declared.contains(name)).map(|unknown| {
        let text =
            format!("[[relay.input]] `exchange`: no [[exchange]] is named {}", Quoted(unknown));
        config.refusal_at(&["relay", "input"], text)
    }));
    if settings.is_mq() {
        found.extend(config.names_unfit_for_mq().take(MOST_NAMES_LISTED));
    }
    found
}
