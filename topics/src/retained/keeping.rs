//! Storing and clearing retained publications.

use std::sync::Arc;

use trommel_definitions::internal::error;
use trommel_message::{Message, Reason};
use trommel_selector::internal::{Key, Segment, Syntax, Walk};

use super::store::Held;
use crate::matching::pattern::Pattern;
use crate::matching::segment::SubscriptionSegment;
use crate::options::NO_STORE;
use crate::state::change::Writer;
use crate::state::snapshot::Snapshot;
use crate::subscriptions::stored::{LiveSubscription, milliseconds};
use crate::{Error, Publication, Scheme, Subscription, Topics};

impl Snapshot {
    pub(crate) fn check_room(&self, publication: &Publication, size: usize) -> Result<(), Error> {
        let (topics, now) = (publication.retained_topics(), milliseconds(&self.settings().clock));
        if publication.terms.is_persistent && self.options.lacks_store {
            let text = format!("the retained publication is persistent, but {NO_STORE}");
            return Err(error(Reason::PUT_NOT_RETAINED, text));
        }
        self.retained.read().check_room(&topics, size, now, &self.options)
    }

    /// Those that came between publishing and retaining have had neither a copy nor a replay of it.
    fn note_latecomers(
        &self,
        writer: &mut Writer,
        last_id_seen: u64,
        added: &[(Arc<str>, Arc<Held>)],
    ) {
        for id in last_id_seen + 1..=self.last_id {
            if let Some(proxy) = self.proxies.get(id) {
                writer.owed_to_nodes.entry(proxy.name().into()).or_default().insert(id);
            }
            let has_asked =
                |entry: &&LiveSubscription| entry.wants_replay() && !writer.owed.contains(&id);
            let Some(entry) = self.subscriptions.get(id).filter(has_asked) else { continue };
            let pattern = entry.pattern();
            let prefix = pattern.prefix().unwrap_or_default();
            for (topic, _) in added.iter().filter(|(topic, _)| topic.starts_with(prefix)) {
                writer.missed.entry(id).or_default().insert(topic.clone());
            }
        }
    }

    /// First on disk, where that is concerned, and then in memory.
    fn edit_retained(
        &self,
        writer: &mut Writer,
        removed: &[Arc<str>],
        added: &[(Arc<str>, Arc<Held>)],
    ) -> Result<(), Error> {
        if let Some(journal) = &mut writer.journal {
            let store = self.retained.read();
            let replaced = removed.iter().chain(added.iter().map(|(topic, _)| topic));
            let is_on_disk =
                |topic: &&Arc<str>| store.get(topic).is_some_and(|it| it.is_persistent());
            let gone: Vec<&str> = replaced.filter(is_on_disk).map(|topic| &**topic).collect();
            drop(store);
            let lasting = added.iter().filter(|(_, held)| held.is_persistent());
            let lasting: Vec<_> = lasting.map(|(topic, held)| (&**topic, &**held)).collect();
            if !(gone.is_empty() && lasting.is_empty()) {
                journal.write_retained(&gone, &lasting)?;
            }
        }
        for some in removed.chunks(1024) {
            let mut store = self.retained.write();
            some.iter().for_each(|topic| store.remove(topic));
        }
        let mut store = self.retained.write();
        added.iter().for_each(|(topic, held)| store.insert(topic.clone(), held.clone()));
        Ok(())
    }
}

/// Retained publications.
impl Topics {
    /// Stores `message`, if its `publication` [is to be retained](Publication::is_to_be_retained).
    /// Call it once the deliveries are committed. With a state file, a persistent one is on disk
    /// when this returns. If others may subscribe meanwhile, call
    /// [`replay_missed`](Topics::replay_missed) next.
    ///
    /// Publishing has checked that there is room. This fails with 2479 only if others have taken
    /// that since.
    pub fn retain(&self, message: &Message<'_>, publication: &Publication) -> Result<(), Error> {
        if !publication.is_to_be_retained() {
            return Ok(());
        }
        let mut copy = message.clone().into_owned();
        copy.md_mut().set_persistence(publication.terms.is_persistent.into());
        // A replay knows the topic's defaults, but not those of an alias.
        if publication.alias_topic().is_some() && message.md().priority() < 0 {
            copy.md_mut().set_priority(publication.terms.default_priority.into());
        }
        let mut writer = self.lock();
        let state = self.current.load_full();
        state.check_room(publication, message.size())?;
        let now = milliseconds(&state.settings().clock);
        let tenths = u64::try_from(publication.terms.expiry_of(message.md()))
            .ok()
            .filter(|&tenths| tenths > 0);
        let held = Arc::new(Held {
            message: Some(copy),
            expires_at: tenths.map(|tenths| now.saturating_add(tenths * 100)),
            arrival: publication.arrival().clone(),
        });
        let topics = publication.retained_topics().into_iter();
        let added: Vec<_> = topics.map(|topic| (topic.into(), held.clone())).collect();
        let expired: Vec<_> = state.retained.read().expired(now).cloned().collect();
        state.edit_retained(&mut writer, &expired, &added)?;
        state.note_latecomers(&mut writer, publication.last_id_seen, &added);
        Ok(())
    }

    /// Removes this node's retained publications on the topics that `pattern` matches, as `CLEAR
    /// TOPICSTR` does, and returns how many there were. `#` and `+` are its wildcards.
    pub fn clear_retained(&self, pattern: &str) -> Result<usize, Error> {
        let mut writer = self.lock();
        let state = self.current.load_full();
        let pattern = state.tree.full_string(None, pattern)?;
        Pattern::check(&pattern, Scheme::Topic)?;
        let clock = &state.settings().clock;
        let entry = LiveSubscription::new(&Subscription::default(), &pattern, None, clock)?;
        let mut found = state.retained_near(&entry);
        let (table, mut walk) = (SubscriptionSegment::build(vec![entry]), Walk::default());
        found.retain(|(topic, _)| {
            let mut matches = false;
            table.find(&mut Key::new(Syntax::MQ, topic.as_bytes(), &mut walk), |_| matches = true);
            matches
        });
        let now = milliseconds(clock);
        let count = found.iter().filter(|(_, held)| !held.has_expired(now)).count();
        let topics: Vec<_> = found.into_iter().map(|(topic, _)| topic).collect();
        state.edit_retained(&mut writer, &topics, &[]).map(|()| count)
    }

    /// How many topics have a retained publication that has not expired.
    pub fn retained_count(&self) -> usize {
        let state = self.current.load();
        let (now, store) = (milliseconds(&state.settings().clock), state.retained.read());
        store.len() - store.expired(now).count()
    }
}
