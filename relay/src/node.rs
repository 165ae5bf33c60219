//! What outlives connections: the engine, the settings and the counters.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use trommel_engine::internal::Outline;
use trommel_engine::topics::internal::subscription_queue;
use trommel_engine::{Config, Engine};
use trommel_message::internal::Escaped;

use crate::error::{Error, Result};
use crate::loaded::Loaded;
use crate::metrics::Metrics;
use crate::order;
use crate::requests::Requests;
use crate::settings::Settings;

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

/// How an engine is made: to run, or to see whether it would.
pub(crate) type Start = fn(Config) -> Result<Engine, trommel_engine::Error>;

impl Node {
    /// A reload reads `path`.
    pub fn new(path: &Path, loaded: Loaded, start: Start) -> Result<Node> {
        let Loaded { config, settings, name, outline } = loaded;
        let engine = start(config).map_err(Error::of_engine)?;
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

    pub fn keeps_coa_cod(&self) -> bool {
        locked(&self.outline).keeps_coa_cod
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
