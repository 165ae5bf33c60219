//! Giving retained publications to a new subscription, on request, or to another node.

use std::collections::BTreeSet;
use std::sync::Arc;

use trommel_definitions::internal::error;
use trommel_message::{Message, Reason};
use trommel_selector::Scratch;
use trommel_selector::internal::{Segments, Session};

use super::store::{Arrival, Held};
use crate::matching::address::{Address, Occasion};
use crate::matching::publish::PublishWork;
use crate::state::snapshot::Snapshot;
use crate::subscriptions::label::ON_REQUEST;
use crate::subscriptions::life_cycle::unknown;
use crate::subscriptions::stored::{LiveSubscription, milliseconds};
use crate::topics::Owner;
use crate::{Error, Publication, PublishOptions, Subscription, SubscriptionId, Topics};

/// Marks a copy as replayed. IBM calls it `MQIsRetained`.
pub(crate) const IS_RETAINED: &str = "mqps.Ret";

/// Retained publications that the host is to deliver, in the order of their topics.
///
/// Each message has its topic, what is left of its `Expiry`, and the property `mqps.Ret`.
#[derive(Clone, Debug, Default)]
#[must_use = "the host makes the deliveries"]
pub struct Replay {
    copies: Vec<(Message<'static>, Publication)>,
    /// The subscriptions that are not to exist without them.
    new: Vec<SubscriptionId>,
}

impl Replay {
    /// Each message with its delivery.
    pub fn copies(
        &self,
    ) -> impl ExactSizeIterator<Item = (&Message<'static>, &Publication)> + Clone {
        self.copies.iter().map(|(message, publication)| (message, publication))
    }

    #[doc(hidden)]
    pub fn take_copies(&mut self) -> Vec<(Message<'static>, Publication)> {
        std::mem::take(&mut self.copies)
    }

    pub(crate) fn append(&mut self, other: Replay) {
        self.copies.extend(other.copies);
        self.new.extend(other.new);
    }
}

impl Arrival {
    fn options<'a>(&'a self, route: &'a [&'a str]) -> PublishOptions<'a> {
        let options = PublishOptions::new().route(route).local_only(self.is_local_only);
        match &self.neighbour {
            Some(name) => options.via_neighbour(name),
            None if self.via_cluster => options.via_cluster(),
            None => options,
        }
    }
}

impl Snapshot {
    /// Those that the levels before the pattern's first wildcard allow. No other is visited.
    pub(crate) fn retained_near(&self, entry: &LiveSubscription) -> Vec<(Arc<str>, Arc<Held>)> {
        let pattern = entry.pattern();
        self.retained.read().at(pattern.prefix(), pattern.is_wild)
    }

    fn with_only(
        &self,
        subscriptions: Vec<LiveSubscription>,
        proxies: Vec<LiveSubscription>,
    ) -> Snapshot {
        let [subscriptions, proxies] = [subscriptions, proxies].map(|entries| {
            let mut segments = Segments::default();
            segments.insert(entries);
            segments
        });
        Snapshot { subscriptions, proxies, ..self.clone() }
    }

    pub(crate) fn replay_for(&self, entry: &LiveSubscription) -> Result<Replay, Error> {
        self.replay_of(entry, self.retained_near(entry))
    }

    fn replay_of(
        &self,
        entry: &LiveSubscription,
        found: Vec<(Arc<str>, Arc<Held>)>,
    ) -> Result<Replay, Error> {
        let alone = self.with_only(vec![entry.clone()], Vec::new());
        alone.replay(found).map_err(|it| it.about("subscription", entry.name()))
    }

    fn replay_topics(
        &self,
        entry: &LiveSubscription,
        topics: BTreeSet<Arc<str>>,
    ) -> Result<Replay, Error> {
        let store = self.retained.read();
        let held = |topic: Arc<str>| store.get(&topic).cloned().map(|held| (topic, held));
        let found = topics.into_iter().filter_map(held).collect();
        drop(store);
        self.replay_of(entry, found)
    }

    /// Matches each as a publication on level 1.
    fn replay(&self, found: Vec<(Arc<str>, Arc<Held>)>) -> Result<Replay, Error> {
        let (mut scratch, mut work, mut out) =
            (Scratch::new(), PublishWork::default(), Publication::default());
        let (now, mut replay, blank) =
            (milliseconds(&self.settings().clock), Replay::default(), Message::new());
        for (topic, held) in found.iter().filter(|(_, held)| !held.has_expired(now)) {
            let message = held.message.as_ref().unwrap_or(&blank);
            let mut copy = message.borrowed();
            copy.set_topic(topic).set_retain(!self.proxies.is_empty()).set_pub_level(1).ok();
            copy.set_property(IS_RETAINED, true).expect("the name is valid");
            if let Some(end) = held.expires_at {
                copy.md_mut().set_expiry((end - now).div_ceil(100).try_into().unwrap_or(i32::MAX));
            }
            let route: Vec<&str> = held.arrival.route.iter().map(String::as_str).collect();
            let options = &held.arrival.options(&route);
            let address =
                Address { occasion: Occasion::Replay, ..Address::new(Some(topic), options, &copy) };
            let about = |cause: Error| cause.about("the retained publication on", topic);
            out.clear();
            match &held.message {
                Some(_) => {
                    let session = Session::new(&copy, self.settings(), &mut scratch);
                    self.replay_to(&address, &session, &mut work, &mut out);
                    out.settle(&[]).map_err(about)?;
                }
                None if self.reaches_any(&address) => {
                    let text = "the state file has it, but it cannot be read; clear or replace it";
                    return Err(about(error(Reason::RETAINED_MSG_Q_ERROR, text)));
                }
                None => {}
            }
            if !out.goes_nowhere() {
                replay.copies.push((copy.into_owned(), std::mem::take(&mut out)));
            }
        }
        Ok(replay)
    }
}

/// Replays.
impl Topics {
    /// The retained publications that a new subscription is owed, through its selector. Call it
    /// right after subscribing, and deliver them before anything published later.
    ///
    /// It is empty on a second call, after resuming or altering, and for a subscription that is on
    /// request, takes new publications only or has a level above 1. If a selector fails as it would
    /// in publishing, so does this, and a subscription made at run time is removed again.
    pub fn replay(&self, id: SubscriptionId) -> Result<Replay, Error> {
        let mut writer = self.lock();
        let (is_owed, missed) = (writer.owed.remove(&id.0), writer.missed.remove(&id.0));
        drop(writer);
        let state = self.current.load_full();
        let entry = state.subscriptions.get(id.0).ok_or_else(|| unknown(id))?;
        if !is_owed {
            return missed
                .map_or(Ok(Replay::default()), |topics| state.replay_topics(entry, topics));
        }
        let new = (!entry.is_configured).then_some(id);
        match state.replay_for(entry) {
            Ok(replay) => Ok(Replay { new: new.into_iter().collect(), ..replay }),
            Err(cause) => new.map_or(Ok(()), |id| self.unsubscribe(id)).and(Err(cause)),
        }
    }

    /// The retained publications that subscriptions have missed, because they were made and had
    /// their [`replay`](Topics::replay) between the publishing of one and its
    /// [`retain`](Topics::retain). Call it after `retain`. It is nearly always empty.
    ///
    /// A selector that fails on one is logged, and costs the others nothing.
    pub fn replay_missed(&self) -> Replay {
        let missed = std::mem::take(&mut self.lock().missed);
        let (state, mut all) = (self.current.load_full(), Replay::default());
        for (id, topics) in missed {
            match state.subscriptions.get(id).map(|entry| state.replay_topics(entry, topics)) {
                Some(Ok(replay)) => all.append(replay),
                Some(Err(cause)) => log::warn!("{cause} [{}]", cause.reason()),
                None => {}
            }
        }
        all
    }

    /// The retained publications of a subscription that is on request, as MQSUBRQ gives them.
    /// Fails with 2437 if there are none, and with 2046 for any other subscription.
    pub fn request(&self, id: SubscriptionId) -> Result<Replay, Error> {
        let state = self.current.load_full();
        let entry = state.subscriptions.get(id.0).ok_or_else(|| unknown(id))?;
        let refuse = |reason, text| Err(error(reason, text).about("subscription", entry.name()));
        if !entry.shape.has(ON_REQUEST) {
            return refuse(Reason::OPTIONS_ERROR, "it was not made with `on_request`");
        }
        match state.replay_for(entry)? {
            replay if replay.copies.is_empty() => {
                refuse(Reason::NO_RETAINED_MSG, "no retained publication matches it")
            }
            replay => Ok(replay),
        }
    }

    /// The retained publications that another node is owed for the proxies that it has sent since
    /// the last call. Each has that node as its one forward, and is to be retained there.
    pub fn replay_to_node(&self, node: &str) -> Result<Replay, Error> {
        let mut writer = self.lock();
        let state = self.current.load_full();
        let ids = writer.owed_to_nodes.remove(node).unwrap_or_default();
        drop(writer);
        let proxies: Vec<_> = ids.iter().filter_map(|&id| state.proxies.get(id)).cloned().collect();
        let mut found: Vec<_> =
            proxies.iter().flat_map(|proxy| state.retained_near(proxy)).collect();
        found.sort_by(|a, b| a.0.cmp(&b.0));
        found.dedup_by(|a, b| a.0 == b.0);
        state.with_only(Vec::new(), proxies).replay(found)
    }

    /// For a replay of which a copy could be neither put nor dead-lettered. It removes the
    /// subscription if that is new, and returns the error to give its owner: 2526.
    pub fn abandon(&self, replay: &Replay) -> Error {
        let text = "a retained publication could not be delivered";
        let removal = replay.new.iter().try_for_each(|&id| self.unsubscribe(id));
        removal.err().unwrap_or_else(|| error(Reason::RETAINED_NOT_DELIVERED, text))
    }
}

impl Owner<'_> {
    /// The subscriptions for which [`Topics::replay`] may have something, in order.
    pub fn owed_replays(self) -> Vec<SubscriptionId> {
        let mut ids: Vec<_> = self.0.lock().owed.iter().copied().map(SubscriptionId).collect();
        ids.sort_unstable();
        ids
    }
}

impl Owner<'_> {
    /// As [`Topics::replay`] for one of those, but it stays owed until [`settle_replay`].
    pub fn owed_replay(self, id: SubscriptionId) -> Result<Replay, Error> {
        let state = self.0.current.load_full();
        state.replay_for(state.subscriptions.get(id.0).ok_or_else(|| unknown(id))?)
    }
}

impl Owner<'_> {
    pub fn settle_replay(self, id: SubscriptionId) {
        self.0.lock().owed.remove(&id.0);
    }
}

impl Owner<'_> {
    /// What a subscription would be replayed if it were made. It fails as subscribing would, except for
    /// a name that is taken. Nothing changes.
    pub fn replay_in_advance(self, subscription: &Subscription) -> Result<Replay, Error> {
        let state = self.0.current.load_full();
        let mut entry = state.compile(subscription, |_| ())?;
        state.check_provider(&entry).and_then(|()| state.check_allowed(&entry))?;
        state.fix_blocks(&mut entry);
        if entry.wants_replay() { state.replay_for(&entry) } else { Ok(Replay::default()) }
    }
}
