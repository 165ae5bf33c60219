//! The one way to change the state.
//!
//! A writer takes the mutex, edits a cheap copy of the [`Snapshot`], writes the journal and then
//! swaps the copy in. Until then nothing is visible, so a change that fails leaves no trace.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, MutexGuard, PoisonError};

use ahash::{AHashMap, AHashSet};
use hashbrown::HashTable;
use trommel_message::internal::hash_bytes;
use trommel_selector::internal::Segments;

use crate::matching::segment::SubscriptionSegment;
use crate::proxies::demand::Demand;
use crate::state::snapshot::Snapshot;
use crate::subscriptions::journal::{Journal, Stored};
use crate::subscriptions::stored::LiveSubscription;
use crate::topics::Owner;
use crate::{Error, Topics};

type Follower = Box<dyn Fn(Arc<Snapshot>) + Send>;

impl Owner<'_> {
    /// Gives `follower` every later snapshot, in order and under the writers' lock. That is how an
    /// owner keeps them beside state of its own.
    pub fn follow(self, follower: impl Fn(Arc<Snapshot>) + Send + 'static) {
        self.0.lock().follower = Some(Box::new(follower));
    }
}

impl Owner<'_> {
    /// Runs `work` under the writers' lock.
    pub fn while_unchanged<T>(self, work: impl FnOnce() -> T) -> T {
        let _writer = self.0.lock();
        work()
    }
}

/// What only writers need.
#[derive(Default)]
pub(crate) struct Writer {
    pub last_id: u64,
    /// The hash of each name, and its subscription's id.
    names: HashTable<(u64, u64)>,
    /// The subscriptions that somebody has open.
    pub held: AHashSet<u64>,
    /// The new subscriptions that have not yet asked for their retained publications.
    pub owed: AHashSet<u64>,
    /// The topics that were retained after a subscription had asked, and published before it came.
    pub missed: BTreeMap<u64, BTreeSet<Arc<str>>>,
    /// As `owed`, for proxies, by their node.
    pub owed_to_nodes: AHashMap<String, BTreeSet<u64>>,
    pub configured_objects: BTreeSet<String>,
    pub journal: Option<Box<dyn Journal>>,
    follower: Option<Follower>,
    /// Kept from the first time that somebody asks for proxy actions.
    pub demand: Option<Demand>,
    /// The id of each proxy held here, by its entry's text.
    pub received: AHashMap<Arc<str>, u64>,
    /// What readers were still using at the last change. It is kept until the next, so that it is
    /// not one of them who has to free it.
    retired: Segments<SubscriptionSegment>,
}

#[derive(Default)]
pub(crate) struct Edits {
    pub removed: Vec<LiveSubscription>,
    pub added: Vec<LiveSubscription>,
}

pub(crate) struct Change<'t> {
    topics: &'t Topics,
    pub writer: MutexGuard<'t, Writer>,
    /// Removals show here at once, additions only on commit.
    pub draft: Snapshot,
    subscriptions: Edits,
    /// Positions in `subscriptions.added`.
    added_names: HashTable<usize>,
    pub proxies: Edits,
    /// Ids with whether they are open from now on.
    pub holds: Vec<(u64, bool)>,
    /// New names for [`Writer::configured_objects`].
    pub configured_objects: Option<BTreeSet<String>>,
    /// Objects or neighbours have changed, and with them which proxies anything needs.
    pub is_reshaped: bool,
}

impl Topics {
    pub(crate) fn lock(&self) -> MutexGuard<'_, Writer> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn begin(&self) -> Change<'_> {
        Change {
            topics: self,
            writer: self.lock(),
            draft: Snapshot::clone(&self.current.load()),
            subscriptions: Edits::default(),
            added_names: HashTable::new(),
            proxies: Edits::default(),
            holds: Vec::new(),
            configured_objects: None,
            is_reshaped: false,
        }
    }

    pub(crate) fn change<T>(
        &self,
        edit: impl FnOnce(&mut Change<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut change = self.begin();
        let result = edit(&mut change)?;
        change.commit().map(|()| result)
    }
}

fn name_hash(entry: &LiveSubscription) -> u64 {
    hash_bytes(entry.name().as_bytes())
}

impl Change<'_> {
    pub fn new_id(&mut self) -> u64 {
        self.writer.last_id += 1;
        self.writer.last_id
    }

    pub fn named(&self, name: &str) -> Option<&LiveSubscription> {
        let (hash, added) = (hash_bytes(name.as_bytes()), &self.subscriptions.added);
        let new = self.added_names.iter_hash(hash).map(|&at| &added[at]);
        let old = self.writer.names.iter_hash(hash).filter(|known| known.0 == hash);
        new.chain(old.filter_map(|known| self.draft.subscriptions.get(known.1)))
            .find(|entry| entry.name() == name)
    }

    /// The entry must have its id, and a name that is free.
    pub fn add(&mut self, entry: LiveSubscription) {
        let added = &mut self.subscriptions.added;
        if !entry.name().is_empty() {
            let rehash = |&at: &usize| name_hash(&added[at]);
            self.added_names.insert_unique(name_hash(&entry), added.len(), rehash);
        }
        added.push(entry);
    }

    /// Puts `entry` in the place of the one with its id.
    pub fn replace(&mut self, entry: LiveSubscription) {
        self.subscriptions.removed.extend(self.draft.subscriptions.remove_untidily(entry.id));
        self.add(entry);
    }

    /// Returns whether there was such a subscription.
    pub fn remove(&mut self, id: u64) -> bool {
        let Some(entry) = self.draft.subscriptions.remove_untidily(id) else { return false };
        self.subscriptions.removed.push(entry);
        self.holds.push((id, false));
        true
    }

    pub fn commit(self) -> Result<(), Error> {
        self.commit_to(|writer, snapshot| {
            if let Some(follower) = &writer.follower {
                follower(snapshot);
            }
        })
    }

    /// `announce` is given the new snapshot under the writers' lock.
    pub fn commit_to(mut self, announce: impl FnOnce(&Writer, Arc<Snapshot>)) -> Result<(), Error> {
        self.write_journal()?;
        if self.is_reshaped {
            self.drop_proxies_of_strangers();
        }
        let Change { topics, mut writer, mut draft, subscriptions, proxies, .. } = self;
        let departs = self.is_reshaped || subscriptions.removed.iter().any(|it| it.is_configured);
        draft.is_as_configured =
            self.configured_objects.is_some() || (draft.is_as_configured && !departs);
        drop(self.added_names);
        writer.rename(&subscriptions);
        writer.note_debts(&draft, &subscriptions, &proxies);
        for (id, is_open) in self.holds {
            match is_open {
                true => writer.held.insert(id),
                false => writer.held.remove(&id),
            };
        }
        if let Some(names) = self.configured_objects {
            writer.configured_objects = names;
        }
        if let Some(demand) = writer.demand.as_mut().filter(|_| !self.is_reshaped) {
            demand.follow(&draft, &subscriptions, &proxies);
        }
        for (segments, mut added) in
            [(&mut draft.subscriptions, subscriptions.added), (&mut draft.proxies, proxies.added)]
        {
            added.sort_unstable_by_key(|entry| entry.id);
            segments.insert(added);
        }
        if let Some(demand) = writer.demand.as_mut().filter(|_| self.is_reshaped) {
            demand.recount(&draft);
        }
        draft.last_id = writer.last_id;
        let draft = Arc::new(draft);
        let before = topics.current.swap(draft.clone());
        announce(&writer, draft.clone());
        let is_in_use = Arc::strong_count(&before) > 1;
        let retired = if is_in_use { before.subscriptions.clone() } else { Segments::default() };
        let former = std::mem::replace(&mut writer.retired, retired);
        // The host's logger may call back in.
        drop((writer, former));
        if let Some((level, text)) = draft.providers.change_since(&before.providers) {
            log::log!(level, "{text}");
        }
        Ok(())
    }

    fn write_journal(&mut self) -> Result<(), Error> {
        let last_id = self.writer.last_id;
        let Some(journal) = &mut self.writer.journal else { return Ok(()) };
        let [removed, added] = [&self.subscriptions.removed, &self.subscriptions.added]
            .map(|entries| entries.iter().filter(|entry| entry.belongs_in_journal()));
        if removed.clone().chain(added.clone()).next().is_none() {
            return Ok(());
        }
        let mut added = added.map(|entry| (entry.id, Stored::of(entry)));
        journal.write(&mut removed.map(|entry| entry.id), &mut added, last_id)
    }
}

impl Writer {
    /// What is retained from now on reaches the new ones as it is published.
    fn note_debts(&mut self, state: &Snapshot, subscriptions: &Edits, proxies: &Edits) {
        if self.owed.is_empty() && self.owed_to_nodes.is_empty() && state.retained.read().len() == 0
        {
            return;
        }
        let ids = |entries: &[LiveSubscription]| entries.iter().map(|entry| entry.id).collect();
        let [removed, added]: [AHashSet<u64>; 2] =
            [ids(&subscriptions.removed), ids(&subscriptions.added)];
        for id in removed.difference(&added) {
            self.owed.remove(id);
            self.missed.remove(id);
        }
        let is_new =
            |entry: &&LiveSubscription| entry.wants_replay() && !removed.contains(&entry.id);
        self.owed.extend(subscriptions.added.iter().filter(is_new).map(|entry| entry.id));
        for proxy in &proxies.removed {
            self.owed_to_nodes.get_mut(proxy.name()).map(|ids| ids.remove(&proxy.id));
        }
        for proxy in &proxies.added {
            self.owed_to_nodes.entry(proxy.name().into()).or_default().insert(proxy.id);
        }
        self.owed_to_nodes.retain(|_, ids| !ids.is_empty());
    }

    fn rename(&mut self, edits: &Edits) {
        let key = |entry: &LiveSubscription| {
            (!entry.name().is_empty()).then(|| (name_hash(entry), entry.id))
        };
        for gone in edits.removed.iter().filter_map(key) {
            if let Ok(found) = self.names.find_entry(gone.0, |known| *known == gone) {
                found.remove();
            }
        }
        self.names.reserve(edits.added.len(), |known| known.0);
        for new in edits.added.iter().filter_map(key) {
            self.names.insert_unique(new.0, new, |known| known.0);
        }
    }
}
