//! The engine: the parts that a configuration defines, behind one call.

use std::borrow::Borrow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use trommel_definitions::internal::error;
use trommel_message::{Message, Reason};
use trommel_routing::PriorityQueues;
use trommel_selector::{List, Lists, SettingError};
use trommel_topics::internal::Owner;
use trommel_topics::{Reply, Topics};

use crate::counters::Tally;
use crate::decide::Worker;
use crate::state::Live;
use crate::{
    Batch, Config, Counters, Error, Explanation, Focus, Outcome, PublishOptions, Scratch,
    Subscription, SubscriptionCounts, SubscriptionId, Warning, load,
};

/// Decides where messages go. Any number of threads may use it while others change it.
///
/// A message sees the engine as it was at one moment, and never waits for a change.
pub struct Engine {
    pub(crate) live: Live,
    pub(crate) queues: Arc<PriorityQueues<u64>>,
    /// Keeps two reloads from leaving the queues with the settings of the earlier one.
    configuring_queues: Mutex<()>,
    tally: Tally,
    state_file: Option<PathBuf>,
}

impl Engine {
    /// An engine with this configuration and the durable subscriptions of its state file.
    pub fn new(config: Config) -> Result<Engine, Error> {
        Engine::start(config, false)
    }

    /// As [`new`](Engine::new), but the state file is only read, and may be in use.
    #[doc(hidden)]
    pub fn rehearse(config: Config) -> Result<Engine, Error> {
        Engine::start(config, true)
    }

    #[cfg_attr(not(feature = "durable"), expect(unused_variables))]
    fn start(config: Config, is_rehearsal: bool) -> Result<Engine, Error> {
        let live = Live::new();
        let state_file = config.state_file();
        match &state_file {
            None => load::apply(&live, &config)?,
            #[cfg(feature = "durable")]
            Some(path) => {
                let configure = || load::apply(&live, &config);
                crate::store::start(path, &live.topics, is_rehearsal, configure)?
            }
            #[cfg(not(feature = "durable"))]
            Some(_) => {
                let text = "`state_file` needs a build with the Cargo feature `durable`";
                return Err(error(Reason::FUNCTION_NOT_SUPPORTED, text));
            }
        }
        let queues = live.parts().filters.queue_options();
        let (queues, tally) = (Arc::new(PriorityQueues::new(queues)?), Tally::default());
        Ok(Engine { live, queues, configuring_queues: Mutex::default(), tally, state_file })
    }

    /// [`Config::load`], then [`Engine::new`].
    pub fn open(path: impl AsRef<Path>) -> Result<Engine, Error> {
        Engine::new(Config::load(path)?)
    }

    /// Replaces what the last configuration defined, atomically. On an error nothing changes.
    ///
    /// Whatever was added at run time stays, and so do counters and queued messages. A configured
    /// subscription keeps its id as long as it keeps its name. A blank file or text is refused, and
    /// so is the loss of a list that something added at run time uses.
    pub fn reload(&self, config: Config) -> Result<(), Error> {
        if self.reload_lists_alone(&config)? {
            return Ok(());
        }
        load::apply(&self.live, &config)?;
        let _alone = self.configuring_queues.lock().unwrap_or_else(PoisonError::into_inner);
        self.queues.set_options(self.priority_filters().queue_options())
    }

    /// The first half of a reload. It returns false if more than the lists' entries would change.
    #[doc(hidden)]
    pub fn reload_lists_alone(&self, config: &Config) -> Result<bool, Error> {
        // An editor or a deployment may have emptied the file, and not yet written it.
        if let Some(place) = config.place_if_blank() {
            let text = "the configuration is empty, and would remove every definition; \
                if that is meant, put a comment in it";
            return Err(place.mark(error(Reason::OPTIONS_ERROR, text)));
        }
        if config.state_file() != self.state_file {
            let text = "`state_file` cannot change while the engine runs";
            return Err(error(Reason::OPTIONS_ERROR, text));
        }
        self.live.state.load().topics.check_lists_stay(&config.options()?.settings.lists)?;
        load::apply_lists_alone(&self.live, config)
    }

    /// Replaces the entries of a configured list, which keeps its type. Numbers are given as text.
    ///
    /// A message is judged wholly by the old entries or wholly by the new, and does not wait. On an
    /// error the old ones stay. The next reload brings back those of its configuration.
    pub fn replace_list(
        &self,
        name: &str,
        entries: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<(), Error> {
        let unknown = |cause: SettingError| error(Reason::UNKNOWN_OBJECT_NAME, cause.to_string());
        let unfit =
            |cause: SettingError| error(cause.reason(), cause.to_string()).about("list", name);
        let list_type = self.lists().get(name).map_err(unknown)?.list_type();
        let list = List::new(list_type, entries).map_err(unfit)?;
        Owner(&self.live.topics)
            .while_unchanged(|| self.lists().replace(name, list.clone()))
            .map_err(unknown)?;
        load::log_replacement(name, &list);
        Ok(())
    }

    /// The lists of the configuration in force.
    pub fn lists(&self) -> Lists {
        self.live.state.load().lists().clone()
    }

    /// A hash of the configuration in force, included files and lists and all.
    ///
    /// Layout and comments do not count. Equal configurations give equal hashes in every process
    /// of one release on one platform.
    pub fn config_hash(&self) -> u64 {
        self.live.state.load().hash()
    }

    /// The warnings that the configuration in force gave. They were also logged.
    pub fn warnings(&self) -> Vec<Warning> {
        self.live.parts().warnings.to_vec()
    }

    /// What the engine has done since it was made.
    pub fn counters(&self) -> Counters {
        self.tally.read(&self.live.parts())
    }

    /// What each subscription has met, in the order they subscribed. `None` unless the
    /// configuration [asks for that](Config::set_subscription_counts).
    pub fn subscription_counts(&self) -> Option<Vec<SubscriptionCounts>> {
        let state = self.live.state.load_full();
        state.parts.counts_subscriptions.then(|| self.tally.ledger.read(&state.topics))
    }

    /// All of publish/subscribe: resuming and altering, topic objects, providers and proxies.
    pub fn topics(&self) -> &Topics {
        &self.live.topics
    }

    /// As [`Topics::subscribe`].
    pub fn subscribe(&self, subscription: Subscription) -> Result<SubscriptionId, Error> {
        self.live.topics.subscribe(subscription)
    }

    /// As [`Topics::subscribe_all`].
    pub fn subscribe_all(
        &self,
        subscriptions: impl IntoIterator<Item = Subscription>,
    ) -> Vec<Result<SubscriptionId, Error>> {
        self.live.topics.subscribe_all(subscriptions)
    }

    /// As [`Topics::unsubscribe`].
    pub fn unsubscribe(&self, id: SubscriptionId) -> Result<(), Error> {
        self.live.topics.unsubscribe(id)
    }

    /// Decides where `message` goes, on the caller's thread. Call [`Outcome::check`], and then
    /// carry out [`Outcome::puts`].
    #[must_use = "a refused message has no puts, and must be backed out"]
    pub fn process<'s>(&self, message: &Message<'_>, scratch: &'s mut Scratch) -> &'s Outcome {
        self.process_with(message, &PublishOptions::new(), scratch)
    }

    /// As [`process`](Engine::process), for a publication from another node or with options.
    #[must_use = "a refused message has no puts, and must be backed out"]
    pub fn process_with<'s>(
        &self,
        message: &Message<'_>,
        options: &PublishOptions<'_>,
        scratch: &'s mut Scratch,
    ) -> &'s Outcome {
        let Scratch { worker, outcome } = scratch;
        worker.run(&self.live.state.load(), &self.tally, message, options, outcome);
        outcome
    }

    /// Decides once more on a message that has been processed, and counts nothing.
    #[doc(hidden)]
    pub fn reconsider(&self, message: &Message<'_>, options: &PublishOptions<'_>) -> Outcome {
        let mut outcome = Outcome::default();
        Worker::for_rehearsal().decide(&self.live.state.load(), message, options, &mut outcome);
        outcome
    }

    /// Spreads `messages` over the evaluation threads. The outcomes are in their order.
    #[must_use = "a refused message has no puts, and must be backed out"]
    pub fn process_batch<'b, 'm, M: Borrow<Message<'m>> + Sync>(
        &self,
        messages: &[M],
        batch: &'b mut Batch,
    ) -> &'b [Outcome] {
        self.process_batch_with(messages, &PublishOptions::new(), batch)
    }

    /// As [`process_batch`](Engine::process_batch), with the same options for every message.
    #[must_use = "a refused message has no puts, and must be backed out"]
    pub fn process_batch_with<'b, 'm, M: Borrow<Message<'m>> + Sync>(
        &self,
        messages: &[M],
        options: &PublishOptions<'_>,
        batch: &'b mut Batch,
    ) -> &'b [Outcome] {
        let (state, Batch { workers, outcomes }) = (self.live.state.load_full(), batch);
        state.topics.spread(messages.len(), workers, outcomes, |worker, at, out| {
            worker.run(&state, &self.tally, messages[at].borrow(), options, out);
        })
    }

    /// Carries out the `psc` command in `message`. A valid `Publish` also has an outcome.
    ///
    /// After a `Publish`, call [`retain`](Engine::retain) once it is committed. After any other
    /// command, deliver the [`Replay`](crate::Replay) that is made from the reply's. To make the
    /// reply depend on the deliveries too, use [`Topics::command`].
    pub fn command<'s>(
        &self,
        message: &Message<'_>,
        scratch: &'s mut Scratch,
    ) -> (Reply, Option<&'s Outcome>) {
        let mut published = None;
        let reply = self
            .live
            .topics
            .command(message, || published.insert(self.process(message, scratch)).check());
        (reply, published)
    }

    /// Says why each definition does or does not take the message. It changes no counter.
    pub fn explain(&self, message: &Message<'_>) -> Explanation {
        self.explain_with(message, &Focus::all())
    }

    /// As [`explain`](Engine::explain), for some of the definitions.
    pub fn explain_with(&self, message: &Message<'_>, focus: &Focus) -> Explanation {
        Explanation::new(&self.live.state.load_full(), message, focus)
    }
}

impl Drop for Engine {
    /// Workers may share the queues, and would otherwise wait for ever.
    fn drop(&mut self) {
        self.queues.close();
    }
}
