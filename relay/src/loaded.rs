//! A configuration as a relay takes it, and what a relay refuses in it.

use std::collections::BTreeSet;
use std::path::Path;

use trommel_engine::Config;
use trommel_engine::internal::{Destination, Outline};
use trommel_message::internal::Quoted;

use crate::error::{Error, Result};
use crate::mq::refusal_of;
use crate::settings::Settings;

/// A broken export can give every subscription a bad name.
const MOST_NAMES_LISTED: usize = 1000;

/// A configuration, with the parts of it that are the relay's business.
pub(crate) struct Loaded {
    pub config: Config,
    pub settings: Settings,
    pub name: String,
    pub outline: Outline,
    pub targets: BTreeSet<Target>,
}

/// A queue or an exchange that the configuration names.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target {
    pub queue: String,
    pub queue_manager: String,
    pub open_options: i32,
}

impl Loaded {
    pub fn read(path: &Path) -> Result<Loaded> {
        Loaded::of(Config::load(path).map_err(Error::of_engine)?)
    }

    pub fn of(mut config: Config) -> Result<Loaded> {
        let settings = Settings::required(adapt(&mut config))?;
        if let Some(first) = refusals(&config, &settings).into_iter().next() {
            return Err(Error::of_engine(first));
        }
        let name = config.options().map_err(Error::of_engine)?.node_name;
        let target = |Destination { queue, queue_manager, open_options, .. }| Target {
            queue,
            queue_manager,
            open_options,
        };
        let targets = config.destinations().map(target).collect();
        Ok(Loaded { outline: config.outline(), targets, config, settings, name })
    }
}

/// Makes a configuration that has a `[relay]` table mean what it does to a relay.
pub(crate) fn adapt(config: &mut Config) -> Result<Option<Settings>, trommel_engine::Error> {
    let Some(settings) = Settings::of(config)? else { return Ok(None) };
    config.route_directly();
    config.want_all_warnings();
    config.set_inputs(settings.input.iter().map(|input| input.source().into()).collect());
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
        (
            settings.is_mq() && settings.control_queue.is_some() && options.lacks_store,
            "relay",
            "the registrations of `control_queue` would not outlive a restart; under [durable], \
             set `state_file`, or `in_memory = true` if that is meant",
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
        let unfit = config.destinations().filter_map(|to| refusal_of(&to, settings));
        found.extend(unfit.take(MOST_NAMES_LISTED));
    }
    let unreached =
        settings.input.iter().filter(|it| it.exchange.is_none() && !config.reaches(it.source()));
    found.extend(unreached.map(|input| {
        let text = format!(
            "no definition can take the messages of the input {0}; add a subscription, a [priority] \
             table, or a router or replication rule with {0} as its `source`",
            Quoted(input.source())
        );
        config.refusal_at(&["relay", "input"], text)
    }));
    found
}
