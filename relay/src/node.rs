//! What outlives connections: the engine, the settings and the counters.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use trommel_engine::internal::{Outline, subscription_queue};
use trommel_engine::{Config, Engine};
use trommel_message::internal::Escaped;

use crate::error::{Error, Result};
use crate::metrics::Metrics;
use crate::requests::Requests;
use crate::settings::Settings;
use crate::{mq, order};

pub(crate) struct Node {
    path: PathBuf,
    pub engine: Engine,
    pub settings: Settings,
    /// Empty for a relay that is in no cluster.
    pub name: String,
    pub metrics: Metrics,
    /// Of the configuration in force.
    outline: Mutex<Outline>,
    requests: Mutex<Requests>,
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A configuration, with the parts of it that are the relay's business.
struct Loaded {
    config: Config,
    settings: Settings,
    name: String,
    outline: Outline,
}

impl Loaded {
    fn read(path: &Path) -> Result<Loaded> {
        let mut config = Config::load(path).map_err(Error::of_engine)?;
        for name in config.route_directly() {
            let name = Escaped(&name);
            log::warn!(
                "topic object `{name}`: the relay has no topic hosts, and routes it directly"
            );
        }
        let options = config.options().map_err(Error::of_engine)?;
        let Some(settings) = Settings::of(&config).map_err(Error::of_engine)? else {
            return Err(Error::setting("the configuration has no [relay] table"));
        };
        if settings.is_mq() && !(options.node_name.is_empty() && options.neighbours.is_empty()) {
            return Err(Error::setting(
                "on IBM MQ the queue manager joins other nodes; remove [node], and give a remote \
                 subscriber a `queue_manager`",
            ));
        }
        if let Some(name) = mq::unopenable_names(&config, &settings).into_iter().next() {
            return Err(Error::of_engine(name));
        }
        if !options.neighbours.is_empty() {
            return Err(Error::setting(
                "the relay joins nodes in clusters; remove `parent` and `children` from [node]",
            ));
        }
        if settings.input.is_empty() && options.node_name.is_empty() {
            return Err(Error::setting("there is nothing to consume: add a [[relay.input]]"));
        }
        let outline = config.outline();
        let mut exchanges = settings.input.iter().filter_map(|input| input.exchange.as_deref());
        if let Some(unknown) = exchanges.find(|&name| !outline.exchanges.contains(name)) {
            return Err(Error::setting(format_args!(
                "[[relay.input]] `exchange`: no [[exchange]] is named `{}`",
                Escaped(unknown)
            )));
        }
        Ok(Loaded { config, settings, name: options.node_name, outline })
    }
}

impl Node {
    pub fn open(path: &Path) -> Result<Node> {
        let Loaded { config, settings, name, outline } = Loaded::read(path)?;
        let engine = Engine::new(config).map_err(Error::of_engine)?;
        let metrics = Metrics::new(if settings.is_mq() { settings.input.len() } else { 1 });
        order::warn_of_splits(&outline);
        let (path, outline) = (path.into(), Mutex::new(outline));
        let requests = Mutex::new(Requests::new());
        let node = Node { path, engine, settings, name, metrics, outline, requests };
        node.check_name()?;
        node.survey();
        Ok(node)
    }

    pub fn requests(&self) -> MutexGuard<'_, Requests> {
        locked(&self.requests)
    }

    /// Gives the engine the subscriptions that consumers have made.
    pub fn enforce_requests(&self) {
        let mut requests = self.requests();
        requests.enforce(&self.engine, &self.settings);
        self.metrics.subscriptions.set(requests.count_in_force() as i64);
    }

    fn survey(&self) {
        let topics = self.engine.topics();
        self.metrics.retained.set(topics.retained_count() as i64);
        for idle in topics.subscriptions().iter().filter(|it| it.is_on_request()) {
            let name = Escaped(idle.name());
            log::warn!(
                "subscription `{name}` gets nothing: it is on request, and the relay takes none"
            );
        }
    }

    fn check_name(&self) -> Result {
        match self.name.is_empty() && !self.engine.topics().proxies().is_empty() {
            true if self.settings.is_mq() => {
                log::warn!(
                    "topics have a cluster, but the relay publishes only to its own subscriptions"
                );
                Ok(())
            }
            true => Err(Error::setting("subscriptions in a cluster need a `name` in [node]")),
            false => Ok(()),
        }
    }

    /// Reads the file again. Returns whether it is now in force; if not, the log says why.
    pub fn reload(&self) -> bool {
        let result = self.try_reload();
        match &result {
            Ok(()) => self.metrics.reloads.inc(),
            Err(cause) => {
                log::error!("reload refused, the former configuration stays: {cause}");
                self.metrics.refused_reloads.inc()
            }
        };
        result.is_ok()
    }

    fn try_reload(&self) -> Result {
        let Loaded { config, settings, name, outline } = Loaded::read(&self.path)?;
        if settings != self.settings || name != self.name {
            return Err(Error::setting("a change to [relay] or [node] needs a restart"));
        }
        // Held to the end, so that two reloads take turns.
        let mut in_force = locked(&self.outline);
        order::check_change(&in_force, &outline)?;
        self.requests().withdraw(&self.engine);
        let reloaded = self.engine.reload(config);
        self.enforce_requests();
        reloaded.map_err(Error::of_engine)?;
        order::warn_of_splits(&outline);
        *in_force = outline;
        self.survey();
        if let Err(cause) = self.check_name() {
            log::warn!("nothing arrives from other nodes: {cause}");
        }
        Ok(())
    }

    /// The queues that the configuration names, so that consumers find them before any message.
    pub fn destinations(&self) -> BTreeSet<String> {
        let mut queues = locked(&self.outline).queues.clone();
        let (mut subscriptions, requests) = (self.engine.topics().subscriptions(), self.requests());
        subscriptions.retain(|subscription| !requests.has_in_force(subscription.name()));
        queues.extend(
            subscriptions.iter().map(|to| subscription_queue(to.destination(), to.name()).into()),
        );
        queues
    }
}
