//! The result of one publication. It holds all it shows, and so outlives any later change.

use std::fmt;
use std::sync::Arc;

use trommel_definitions::internal::error;
use trommel_message::internal::{Quoted, Shrink, Span, Texts};
use trommel_message::{Mqmd, Reason};
use trommel_selector::MatchError;

use super::subscriber::{Forward, Subscriber};
use crate::matching::segment::Roster;
use crate::objects::inherited::Attributes;
use crate::{DeliveryRule, Error, SubscriptionId};

/// How much a failure weighs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Weight {
    Skipped,
    Fatal,
    /// Fatal for a cause that many subscriptions share, so only the first is listed.
    FatalOnce,
}

/// A subscription: one of the publication's rosters, and a place in that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Listed {
    pub roster: u32,
    pub record: u32,
}

#[derive(Clone, Debug)]
struct Fault {
    subscriber: Option<Listed>,
    reason: Reason,
    cause: Cause,
    weight: Weight,
}

#[derive(Clone, Debug)]
enum Cause {
    Text(Span),
    Selector(MatchError),
}

/// What the topic's attributes make of this message.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Terms {
    pub rule: DeliveryRule,
    pub use_dlq: bool,
    pub is_persistent: bool,
    pub default_priority: u8,
}

impl Terms {
    /// Of several topics the first gives the defaults, and the strictest the rule.
    #[inline]
    pub fn take(&mut self, topic: &Attributes, md: &Mqmd, is_first: bool) {
        if is_first {
            self.is_persistent = match md.persistence() {
                stated @ (0 | 1) => stated == 1,
                _ => topic.default_persistence,
            };
            (self.use_dlq, self.default_priority) = (topic.use_dlq, topic.default_priority);
        }
        self.rule = self.rule.max(match self.is_persistent {
            true => topic.persistent_delivery,
            false => topic.non_persistent_delivery,
        });
    }

    pub fn requires(&self, is_durable: bool) -> bool {
        self.rule == DeliveryRule::All || (self.rule == DeliveryRule::AllDurable && is_durable)
    }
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
    texts: Texts,
    faults: Vec<Fault>,
    forwards: Vec<Listed>,
    clusters: Vec<(Span, Span)>,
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

    /// Whether a copy that its queue refuses may go to the dead-letter queue (`USEDLQ`).
    ///
    /// A copy that did go there counts as delivered.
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
    fn show(&self, Listed { roster, record }: Listed) -> Subscriber<'_> {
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

    pub(crate) fn add_forward(&mut self, listed: Listed) {
        if !self.forwards().any(|known| known.node() == self.show(listed).name()) {
            self.forwards.push(listed);
        }
    }

    pub(crate) fn add_cluster(&mut self, cluster: &str, topic: &str) {
        self.clusters.push((self.texts.add(cluster), self.texts.add(topic)));
    }

    /// For a cause that many subscriptions share, and that fails the publication.
    #[cold]
    pub(crate) fn add_failure(&mut self, listed: Listed, reason: Reason, text: &str) {
        let (cause, weight) = (Cause::Text(self.texts.add(text)), Weight::FatalOnce);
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
        let failed = self.faults.iter().filter_map(|fault| fault.subscriber.as_ref());
        self.subscribers.iter().chain(failed).map(|&listed| id_of(&self.rosters, listed))
    }

    #[inline]
    pub(crate) fn goes_nowhere(&self) -> bool {
        self.subscribers.is_empty() && self.forwards.is_empty()
    }

    /// Puts what was found in order, and gives the verdict.
    #[inline]
    pub(crate) fn finish(&mut self) {
        self.rosters.truncate(self.enrolled);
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

/// Something that went wrong with a publication.
#[derive(Clone, Copy)]
pub struct Failure<'a> {
    fault: &'a Fault,
    publication: &'a Publication,
}

impl<'a> Failure<'a> {
    /// The subscription concerned, unless the cause is the message's alone.
    pub fn subscriber(&self) -> Option<Subscriber<'a>> {
        self.fault.subscriber.map(|listed| self.publication.show(listed))
    }

    /// The MQ reason code.
    pub fn reason(&self) -> Reason {
        self.fault.reason
    }

    /// The cause. It names paths and positions, never the message's content.
    pub fn text(&self) -> &'a str {
        match &self.fault.cause {
            Cause::Text(text) => self.publication.texts.get(text),
            Cause::Selector(cause) => cause.text(),
        }
    }

    /// The selector's own error, if that is the cause.
    #[doc(hidden)]
    #[inline]
    pub fn selector_error(&self) -> Option<&'a MatchError> {
        if let Cause::Selector(cause) = &self.fault.cause { Some(cause) } else { None }
    }

    /// Whether it failed the whole publication.
    pub fn is_fatal(&self) -> bool {
        self.fault.weight != Weight::Skipped
    }
}

impl fmt::Debug for Failure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_tuple("Failure");
        out.field(&self.subscriber()).field(&self.reason()).field(&self.text()).finish()
    }
}
