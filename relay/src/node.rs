//! What outlives connections: the engine, the settings and the counters.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{Notify, oneshot, watch};
use trommel_engine::internal::Outline;
use trommel_engine::{Config, Engine};
use trommel_message::Reason;
use trommel_message::internal::Escaped;

use crate::amqp::requests::Requests;
use crate::backoff::Backoff;
use crate::error::{Error, Result};
use crate::loaded::{Loaded, Target};
use crate::metrics::Metrics;
use crate::settings::Settings;
use crate::{Control, order};

pub(crate) struct Node {
    path: PathBuf,
    pub engine: Engine,
    pub settings: Settings,
    /// Empty for a relay that is in no cluster.
    pub name: String,
    pub metrics: Metrics,
    /// Held from a look at the retained publications, or a change to them, until its commit. So a
    /// new subscription misses none, and gets none after a later one.
    pub retaining: tokio::sync::Mutex<()>,
    /// These three are of the configuration in force.
    outline: Mutex<Outline>,
    targets: Mutex<BTreeSet<Target>>,
    has_priority_table: AtomicBool,
    requests: Mutex<Requests>,
    next: Mutex<Option<NextConfiguration>>,
    has_next: Notify,
    /// Changes with each reload that is put in force.
    pub reloaded: watch::Sender<()>,
}

/// The file is not read again until the sender is dropped, so reloads keep their order.
type NextConfiguration = (Result<Loaded>, oneshot::Sender<()>);

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How an engine is made: to run, or to see whether it would.
pub(crate) type Start = fn(Config) -> Result<Engine, trommel_engine::Error>;

impl Node {
    /// A reload reads `path`.
    pub fn new(path: &Path, loaded: Loaded, start: Start) -> Result<Node> {
        let Loaded { config, settings, name, outline, targets } = loaded;
        let engine = start(config).map_err(Error::of_engine)?;
        let queues = settings.input.len() + usize::from(settings.control_queue.is_some());
        order::warn_of_splits(&outline);
        let node = Node {
            path: path.into(),
            engine,
            metrics: Metrics::new(if settings.is_mq() { queues } else { 1 }),
            settings,
            name,
            retaining: Default::default(),
            next: Mutex::default(),
            has_next: Notify::new(),
            reloaded: watch::Sender::new(()),
            has_priority_table: outline.has_priority_table.into(),
            outline: Mutex::new(outline),
            targets: Mutex::new(targets),
            requests: Mutex::new(Requests::new()),
        };
        node.check_name()?;
        node.survey();
        Ok(node)
    }

    pub fn requests(&self) -> MutexGuard<'_, Requests> {
        locked(&self.requests)
    }

    pub fn outline(&self) -> MutexGuard<'_, Outline> {
        locked(&self.outline)
    }

    pub fn targets(&self) -> BTreeSet<Target> {
        locked(&self.targets).clone()
    }

    pub fn has_priority_table(&self) -> bool {
        self.has_priority_table.load(Relaxed)
    }

    pub fn has_been_ready(&self) -> bool {
        self.metrics.connections.get() > 0
    }

    /// Repeats a change until the state file takes it. Its message stays uncommitted meanwhile.
    pub async fn until_written<T>(
        &self,
        mut change: impl FnMut() -> Result<T, trommel_engine::Error>,
    ) -> Result<T> {
        let (mut backoff, mut _trouble) = (Backoff::default(), None);
        loop {
            let cause = match change() {
                Err(cause) if cause.reason() == Reason::RESOURCE_PROBLEM => Error::of_engine(cause),
                result => return result.map_err(Error::of_engine),
            };
            let pause = backoff.next_pause();
            log::error!("{cause}; trying again in {pause:?}");
            self.metrics.count_error(cause.reason());
            _trouble = Some(self.metrics.trouble(&self.metrics.unwritten, cause.to_string()));
            tokio::time::sleep(pause).await;
        }
    }

    /// Brings the gauges of what the engine holds up to date.
    pub fn take_stock(&self) {
        let topics = self.engine.topics();
        self.metrics.retained.set(topics.retained_count() as i64);
        let consumers = topics.subscriptions().iter().filter(|it| it.is_isolated()).count();
        self.metrics.subscriptions.set(consumers as i64);
    }

    /// Gives the engine the subscriptions that consumers have made, if a broker keeps them.
    pub fn enforce_requests(&self) {
        if self.settings.is_mq() {
            return;
        }
        let mut requests = self.requests();
        requests.enforce(&self.engine, &self.settings);
        self.metrics.subscriptions.set(requests.count_in_force() as i64);
    }

    fn survey(&self) {
        self.take_stock();
        self.metrics.note_configuration(self.engine.config_hash());
        let all = self.engine.topics().subscriptions();
        for idle in all.iter().filter(|it| it.is_on_request() && !it.is_isolated()) {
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

    /// Reads the file whenever a reload is wanted. Another thread does that, so that no message waits
    /// for a large list.
    pub async fn read_for_reloads(self: Arc<Node>, control: Control) {
        loop {
            control.reload_wanted().await;
            let path = self.path.clone();
            let read = tokio::task::spawn_blocking(move || Loaded::read(&path)).await;
            let loaded = read.unwrap_or_else(|cause| Err(Error::setting(cause)));
            let (turn, is_over) = oneshot::channel();
            *locked(&self.next) =
                Some((loaded.and_then(|it| self.check_needs_no_restart(it)), turn));
            self.has_next.notify_one();
            _ = is_over.await;
        }
    }

    /// Waits for what has been read. Dropping the wait loses nothing.
    pub async fn next_configuration(&self) -> NextConfiguration {
        loop {
            if let Some(next) = locked(&self.next).take() {
                return next;
            }
            self.has_next.notified().await;
        }
    }

    fn check_needs_no_restart(&self, loaded: Loaded) -> Result<Loaded> {
        match loaded.settings == self.settings && loaded.name == self.name {
            true => Ok(loaded),
            false => Err(Error::setting("a change to [relay] or [node] needs a restart")),
        }
    }

    /// Returns whether it is now in force; if not, the log says why.
    pub fn reload(&self, loaded: Result<Loaded>) -> bool {
        let result = loaded.and_then(|loaded| self.put_in_force(loaded));
        match &result {
            Ok(()) => {
                self.reloaded.send_replace(());
                self.metrics.reloads.inc()
            }
            Err(cause) => {
                log::error!("reload refused, the former configuration stays: {cause}");
                self.metrics.refused_reloads.inc()
            }
        };
        result.is_ok()
    }

    fn put_in_force(&self, Loaded { config, outline, targets, .. }: Loaded) -> Result {
        // Held to the end, so that two reloads take turns.
        let mut in_force = locked(&self.outline);
        order::check_change(&in_force, &outline)?;
        if !self.engine.reload_lists_alone(&config).map_err(Error::of_engine)? {
            self.requests().withdraw(&self.engine);
            let reloaded = self.engine.reload(config);
            self.enforce_requests();
            reloaded.map_err(Error::of_engine)?;
        }
        order::warn_of_splits(&outline);
        self.has_priority_table.store(outline.has_priority_table, Relaxed);
        (*in_force, *locked(&self.targets)) = (outline, targets);
        self.survey();
        if let Err(cause) = self.check_name() {
            log::warn!("nothing arrives from other nodes: {cause}");
        }
        Ok(())
    }
}
