//! The result of one publication. It holds all it shows, and so outlives any later change.

use std::fmt;
use std::sync::Arc;

use trommel_definitions::internal::error;
use trommel_message::Reason;
use trommel_message::internal::{Quoted, Shrink, Span, Texts};
use trommel_selector::MatchError;

use super::failure::{Cause, Failure, Fault, Weight};
use super::subscriber::{Forward, Subscriber};
use super::terms::Terms;
use crate::matching::segment::Roster;
use crate::retained::store::Arrival;
use crate::{Error, SubscriptionId};

/// A subscription: one of the publication's rosters, and a place in that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Listed {
    pub roster: u32,
    pub record: u32,
}

/// Who gets a message, or why nobody does.
///
/// Every text that it returns is followed by a NUL in its storage.
#[derive(Clone, Default)]
pub struct Publication {
    reason: Reason,
    pub(crate) warning: Reason,
    pub(crate) terms: Terms,
    /// Those past `enrolled` are the last message's. The next one nearly always has the same, so
    /// threads need not write to their shared counts.
    rosters: Vec<Arc<Roster>>,
    enrolled: usize,
    subscribers: Vec<Listed>,
    /// Whether some run of `subscribers` starts before the one before it ends.
    has_overlapping_runs: bool,
    pub(super) texts: Texts,
    faults: Vec<Fault>,
    forwards: Vec<Listed>,
    clusters: Vec<(Span, Span)>,
    /// Whether the subscribers may be on different levels.
    pub(crate) has_levels: bool,
    /// The topic, if it is that of an alias queue.
    alias_topic: Option<Span>,
    /// Whether it has a topic, or without one has reached a cluster or a subscription to `#`.
    pub(crate) is_published: bool,
    /// The object that governs its topic, if it goes nowhere.
    unwanted_under: Option<Span>,
    /// The topics on which it is to be retained.
    retained: Vec<Span>,
    arrival: Arrival,
    /// For one that is to be retained: subscriptions with higher ids came too late for it.
    pub(crate) last_id_seen: u64,
}

impl Publication {
    /// [`Reason::NONE`], or why the publication failed; then nobody gets it.
    #[inline]
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// [`Reason::NO_SUBS_MATCHED`] if that was asked for and applies, else [`Reason::NONE`].
    pub fn warning(&self) -> Reason {
        self.warning
    }

    /// The subscriptions that get a copy, in the order they subscribed.
    #[inline]
    pub fn subscribers(&self) -> impl ExactSizeIterator<Item = Subscriber<'_>> + Clone {
        self.subscribers.iter().map(|&listed| self.show(listed))
    }

    /// One of [`subscribers`](Publication::subscribers).
    #[inline]
    pub fn subscriber(&self, index: usize) -> Option<Subscriber<'_>> {
        self.subscribers.get(index).map(|&listed| self.show(listed))
    }

    /// For one who reads the subscribers in order and has come to `index`. Among many
    /// subscriptions each one's texts are a wait for memory, and so the waits overlap.
    #[doc(hidden)]
    #[inline]
    pub fn read_ahead(&self, index: usize) {
        const STRIDE: usize = 16;
        if index.is_multiple_of(STRIDE) {
            let start = if index == 0 { 0 } else { index + STRIDE };
            for &listed in self.subscribers.iter().take(index + 2 * STRIDE).skip(start) {
                let Subscriber { record, roster, .. } = self.show(listed);
                roster.prefetch_label(record);
            }
        }
    }

    /// What went wrong, whether or not it failed the publication, in the order of subscribing.
    #[inline]
    pub fn failures(&self) -> impl ExactSizeIterator<Item = Failure<'_>> + Clone {
        self.faults.iter().map(|fault| Failure { fault, publication: self })
    }

    /// One of [`failures`](Publication::failures).
    #[inline]
    pub fn failure(&self, index: usize) -> Option<Failure<'_>> {
        self.faults.get(index).map(|fault| Failure { fault, publication: self })
    }

    /// The nodes that get one copy each, because a proxy subscription of theirs matches.
    pub fn forwards(&self) -> impl ExactSizeIterator<Item = Forward<'_>> + Clone {
        self.forwards.iter().map(|&listed| Forward(self.show(listed)))
    }

    /// One of [`forwards`](Publication::forwards).
    pub fn forward(&self, index: usize) -> Option<Forward<'_>> {
        self.forwards.get(index).map(|&listed| Forward(self.show(listed)))
    }

    /// Pairs of cluster and topic string under which the message may leave this node.
    ///
    /// This is for a host whose network matches proxy subscriptions itself, as RabbitMQ does.
    pub fn clusters(&self) -> impl ExactSizeIterator<Item = (&str, &str)> + Clone {
        self.clusters.iter().map(|(name, topic)| (self.texts.get(name), self.texts.get(topic)))
    }

    /// Whether the host is to call [`Topics::retain`](crate::Topics::retain) once it has committed.
    ///
    /// A publication that is intercepted is not retained until it is published again.
    #[inline]
    pub fn is_to_be_retained(&self) -> bool {
        !self.retained.is_empty()
    }

    #[doc(hidden)]
    #[inline]
    pub fn alias_topic(&self) -> Option<&str> {
        self.alias_topic.as_ref().map(|topic| self.texts.get(topic))
    }

    #[doc(hidden)]
    #[inline]
    pub fn is_published(&self) -> bool {
        self.is_published
    }

    /// For one that goes nowhere.
    #[doc(hidden)]
    pub fn topic_object(&self) -> &str {
        const BASE: &str = "SYSTEM.BASE.TOPIC\0";
        self.unwanted_under.as_ref().map_or(&BASE[..BASE.len() - 1], |name| self.texts.get(name))
    }

    pub(crate) fn set_unwanted_under(&mut self, object: &str) {
        self.unwanted_under = Some(self.texts.add(object));
    }

    pub(crate) fn set_alias_topic(&mut self, topic: &str) {
        self.alias_topic = Some(self.texts.add(topic));
    }

    /// Each once.
    pub(crate) fn retained_topics(&self) -> Vec<&str> {
        let mut topics: Vec<_> = self.retained.iter().map(|topic| self.texts.get(topic)).collect();
        topics.sort_unstable();
        topics.dedup();
        topics
    }

    pub(crate) fn arrival(&self) -> &Arrival {
        &self.arrival
    }

    pub(crate) fn add_retained(&mut self, topic: &str, arrival: Arrival) {
        self.retained.push(self.texts.add(topic));
        self.arrival = arrival;
    }

    /// Whether a copy that its queue refuses may go to the dead-letter queue (`USEDLQ`).
    ///
    /// A copy that did go there counts as delivered.
    #[inline]
    pub fn uses_dead_letter_queue(&self) -> bool {
        self.terms.use_dlq
    }

    /// Takes the ids of the subscribers and forwards whose copy could not be put.
    ///
    /// `Ok` means commit. An error means back out: 2502 if `PMSGDLV` or `NPMSGDLV` demands one
    /// of those deliveries, 2428 for an id that is not of this publication, or the reason for
    /// which the publication had failed already.
    pub fn settle(&self, failed: &[SubscriptionId]) -> Result<(), Error> {
        if self.reason != Reason::NONE {
            let cause = self.failures().find(Failure::is_fatal);
            let text = cause.map_or("the message was refused", |cause| cause.text());
            return Err(error(self.reason, text));
        }
        for id in failed {
            let found = self
                .subscribers
                .binary_search_by_key(&id.0, |&listed| id_of(&self.rosters, listed))
                .ok();
            let subscriber = found
                .and_then(|index| self.subscriber(index))
                .or_else(|| self.forwards().map(|forward| forward.0).find(|to| to.id() == *id))
                .ok_or_else(|| {
                    let text = format!("this publication has no delivery with the id {id}");
                    error(Reason::NO_SUBSCRIPTION, text)
                })?;
            if subscriber.is_required() {
                let rule = if self.terms.is_persistent { "PMSGDLV" } else { "NPMSGDLV" };
                let name = Quoted(subscriber.name());
                let text = format!("the delivery to {name} failed, and {rule} demands it");
                return Err(error(Reason::PUBLICATION_FAILURE, text));
            }
        }
        Ok(())
    }

    #[doc(hidden)]
    #[inline]
    pub fn clear(&mut self) {
        (self.reason, self.warning, self.terms) = (Reason::NONE, Reason::NONE, Terms::default());
        (self.enrolled, self.has_overlapping_runs) = (0, false);
        self.subscribers.clear_and_shrink();
        self.faults.clear_and_shrink();
        self.texts.clear();
        (self.has_levels, self.alias_topic) = (false, None);
        (self.is_published, self.unwanted_under) = (false, None);
        self.retained.clear();
        self.forwards.clear();
        self.clusters.clear();
    }

    /// Nobody gets the message after all. The first reason given stays.
    #[doc(hidden)]
    pub fn withdraw(&mut self, reason: Reason) {
        if self.reason == Reason::NONE {
            self.reason = reason;
        }
        self.warning = Reason::NONE;
        self.subscribers.clear();
        self.retained.clear();
        self.forwards.clear();
        self.clusters.clear();
    }

    /// Fails the publication for a cause that is no one subscription's.
    #[cold]
    pub(crate) fn refuse(&mut self, reason: Reason, text: &str) {
        self.clear();
        let cause = Cause::Text(self.texts.add(text));
        self.faults.push(Fault { subscriber: None, reason, cause, weight: Weight::Fatal });
        self.reason = reason;
    }

    /// Gives the number by which its subscriptions are listed.
    #[inline]
    pub(crate) fn enrol(&mut self, roster: &Arc<Roster>) -> u32 {
        let is_it = |known: &Arc<Roster>| Arc::ptr_eq(known, roster);
        if !self.rosters.get(self.enrolled).is_some_and(is_it) {
            if let Some(number) = self.rosters[..self.enrolled].iter().position(is_it) {
                return number as u32;
            }
            self.rosters.insert(self.enrolled, roster.clone());
        }
        self.enrolled += 1;
        self.enrolled as u32 - 1
    }

    #[inline]
    pub(super) fn show(&self, Listed { roster, record }: Listed) -> Subscriber<'_> {
        let roster = &*self.rosters[roster as usize];
        Subscriber { record: &roster.records[record as usize], roster, publication: self }
    }

    /// Adds a run, which is in the order of subscribing.
    #[inline]
    pub(crate) fn add_subscribers(&mut self, roster: u32, records: impl Iterator<Item = u32>) {
        let start = self.subscribers.len();
        self.subscribers.extend(records.map(|record| Listed { roster, record }));
        if let Some(&[before, first]) = self.subscribers.get(start.wrapping_sub(1)..=start) {
            self.has_overlapping_runs |= id_of(&self.rosters, before) > id_of(&self.rosters, first);
        }
    }

    #[inline]
    pub(crate) fn listings(&self) -> (&[Arc<Roster>], &[Listed]) {
        (&self.rosters[..self.enrolled], &self.subscribers)
    }

    #[inline]
    pub(crate) fn failed(&self) -> impl Iterator<Item = Listed> {
        self.faults.iter().filter_map(|fault| fault.subscriber)
    }

    pub(crate) fn add_forward(&mut self, listed: Listed) {
        if !self.forwards().any(|known| known.node() == self.show(listed).name()) {
            self.forwards.push(listed);
        }
    }

    pub(crate) fn add_cluster(&mut self, cluster: &str, topic: &str) {
        self.is_published = true;
        self.clusters.push((self.texts.add(cluster), self.texts.add(topic)));
    }

    /// For a cause that is no selector's.
    #[cold]
    pub(crate) fn add_fault(&mut self, listed: Listed, reason: Reason, text: &str, weight: Weight) {
        let cause = Cause::Text(self.texts.add(text));
        self.faults.push(Fault { subscriber: Some(listed), reason, cause, weight });
    }

    #[inline]
    pub(crate) fn add_unanswered(
        &mut self,
        all: impl Iterator<Item = (Listed, MatchError, Weight)>,
    ) {
        self.faults.extend(all.map(|(listed, cause, weight)| {
            let (reason, cause) = (cause.reason(), Cause::Selector(cause));
            Fault { subscriber: Some(listed), reason, cause, weight }
        }));
    }

    /// The subscriptions that have had their answer.
    pub(crate) fn answered(&self) -> impl Iterator<Item = u64> {
        let listed = self.subscribers.iter().copied().chain(self.failed());
        listed.map(|listed| id_of(&self.rosters, listed))
    }

    #[doc(hidden)]
    #[inline]
    pub fn goes_nowhere(&self) -> bool {
        self.subscribers.is_empty() && self.forwards.is_empty()
    }

    /// Puts what was found in order, and gives the verdict.
    #[inline]
    pub(crate) fn finish(&mut self) {
        self.rosters.truncate(self.enrolled);
        if self.has_levels {
            self.keep_highest_level();
        }
        if !self.faults.is_empty() {
            self.weigh_faults();
        }
        if self.has_overlapping_runs {
            self.subscribers.sort_unstable_by_key(|&listed| id_of(&self.rosters, listed));
        }
        if self.forwards.len() > 1 {
            let mut forwards = std::mem::take(&mut self.forwards);
            forwards.sort_unstable_by_key(|&listed| self.show(listed).name());
            self.forwards = forwards;
        }
    }

    /// Other nodes count as level 1. Below the level that takes it, errors no longer matter.
    #[inline(never)]
    fn keep_highest_level(&mut self) {
        let rosters = &self.rosters;
        let level =
            |it: &Listed| rosters[it.roster as usize].records[it.record as usize].shape.level;
        let highest = self.subscribers.iter().chain(&self.forwards).map(level).max().unwrap_or(0);
        self.subscribers.retain(|listed| level(listed) == highest);
        self.faults.retain(|fault| fault.subscriber.is_none_or(|it| level(&it) >= highest));
        if highest > 1 {
            self.forwards.clear();
            self.clusters.clear();
            self.retained.clear();
        }
    }

    #[cold]
    fn weigh_faults(&mut self) {
        let id = |fault: &Fault| fault.subscriber.map(|listed| id_of(&self.rosters, listed));
        if !self.faults.is_sorted_by_key(id) {
            self.faults.sort_unstable_by_key(id);
        }
        let is_mild =
            |it: &Fault| it.weight == Weight::Skipped && it.reason != Reason::CONTENT_ERROR;
        if self.faults.iter().all(is_mild) {
            return;
        }
        let mut listed = Vec::new();
        self.faults.retain(|fault| {
            let is_repeat = fault.weight == Weight::FatalOnce && listed.contains(&fault.reason);
            if fault.weight == Weight::FatalOnce && !is_repeat {
                listed.push(fault.reason);
            }
            !is_repeat
        });
        if let Some(broken) = self.failures().find(|found| found.reason() == Reason::CONTENT_ERROR)
        {
            log::warn!("a publication cannot be parsed: {} [{}]", broken.text(), broken.reason());
        }
        if let Some(fatal) = self.faults.iter().find(|fault| fault.weight != Weight::Skipped) {
            self.withdraw(fatal.reason);
        }
    }
}

#[inline]
fn id_of(rosters: &[Arc<Roster>], Listed { roster, record }: Listed) -> u64 {
    rosters[roster as usize].records[record as usize].id
}

impl fmt::Debug for Publication {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Publication")
            .field("reason", &self.reason)
            .field("subscribers", &Vec::from_iter(self.subscribers()))
            .field("forwards", &Vec::from_iter(self.forwards()))
            .field("failures", &Vec::from_iter(self.failures()))
            .finish_non_exhaustive()
    }
}
