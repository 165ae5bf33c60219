//! One topic against the selectors of one segment.

use std::cell::OnceCell;
use std::ops::Range;

use ahash::AHashMap;
use trommel_message::Reason;
use trommel_selector::internal::{Hits, Index, Part, Session};

use crate::matching::address::{Address, Occasion};
use crate::matching::segment::{Record, SubscriptionSegment};
use crate::outcome::failure::Weight;
use crate::outcome::publication::Listed;
use crate::provider::NO_PROVIDER;
use crate::state::snapshot::Snapshot;
use crate::subscriptions::label::ISOLATED;
use crate::{ErrorPolicy, Publication};

/// Reusable storage for [`Search::select`].
#[derive(Default)]
pub(super) struct SelectionWork {
    hits: Hits,
    /// The steps that consumers' selectors have taken in their indexes, on this message.
    spent_in_common: u64,
    /// Once that is too many, those that each owner's have taken one by one.
    spent_by_owner: Option<AHashMap<u64, u64>>,
}

impl SelectionWork {
    #[inline]
    pub fn begin_message(&mut self) {
        (self.spent_in_common, self.spent_by_owner) = (0, None);
    }
}

pub(super) struct Search<'a> {
    pub state: &'a Snapshot,
    pub address: &'a Address<'a>,
    pub part: &'a Part<SubscriptionSegment>,
    pub table: &'a SubscriptionSegment,
    /// The table's, as the publication knows it.
    pub roster: u32,
    pub now: &'a OnceCell<u64>,
    pub is_choosy: bool,
}

impl Search<'_> {
    #[inline]
    pub fn record(&self, place: u32) -> &Record {
        &self.table.roster.records[place as usize]
    }

    #[inline]
    fn listed(&self, record: u32) -> Listed {
        Listed { roster: self.roster, record }
    }

    #[inline]
    pub fn admits_all(&self) -> bool {
        self.part.is_whole() && !self.is_choosy
    }

    #[inline]
    pub fn admits(&self, record: &Record) -> bool {
        self.part.is_live(record.position) && !(self.is_choosy && self.excludes(record))
    }

    #[inline(never)]
    fn excludes(&self, record: &Record) -> bool {
        self.address.excludes(self.table.entry(record), self.state, self.now).is_some()
    }

    fn is_live_content_filter(&self, record: &Record) -> bool {
        self.table.entry(record).is_content_filter() && self.admits(record)
    }

    /// `places` has one for each position of the index.
    pub fn select(
        &self,
        index: &Index,
        places: Range<u32>,
        session: &Session<'_>,
        work: &mut SelectionWork,
        out: &mut Publication,
    ) {
        if self.record(places.start).shape.has(ISOLATED) {
            return self.select_isolated(index, places, session, work, out);
        }
        let (has_content_filters, hits) = (self.table.has_content_filters, &mut work.hits);
        if has_content_filters
            && self.state.providers.active().is_none()
            && let Some(place) =
                places.clone().find(|&at| self.is_live_content_filter(self.record(at)))
        {
            let reason = Reason::SELECTION_NOT_AVAILABLE;
            return out.add_fault(self.listed(place), reason, NO_PROVIDER, Weight::FatalOnce);
        }
        let (admits_all, records) = (self.admits_all(), self.table.run(places.clone()));
        let admits = |position| admits_all || self.admits(&records[position as usize]);
        index.find_among(session, records, admits, hits);
        out.add_subscribers(
            self.roster,
            hits.matches.iter().map(|position| places.start + position),
        );
        if has_content_filters
            && self.state.options.strict
            && self.address.occasion != Occasion::Replay
        {
            self.demand_matches(places.clone(), hits, out);
        }
        if !hits.failures.is_empty() {
            self.report(places.start, hits, out);
        }
    }

    /// Consumers' selectors fail nothing but their own subscriptions, and spend nobody else's steps.
    #[inline(never)]
    fn select_isolated(
        &self,
        index: &Index,
        places: Range<u32>,
        session: &Session<'_>,
        work: &mut SelectionWork,
        out: &mut Publication,
    ) {
        let SelectionWork { hits, spent_in_common, spent_by_owner } = work;
        let records = self.table.run(places.clone());
        let lacks_provider =
            self.table.has_content_filters && self.state.providers.active().is_none();
        if lacks_provider {
            for place in places.clone().filter(|&at| self.is_live_content_filter(self.record(at))) {
                let reason = Reason::SELECTION_NOT_AVAILABLE;
                out.add_fault(self.listed(place), reason, NO_PROVIDER, Weight::Skipped);
            }
        }
        let admits = |position: u32| {
            let record = &records[position as usize];
            self.admits(record) && !(lacks_provider && self.table.entry(record).is_content_filter())
        };
        let search = || index.find_among(session, records, admits, hits);
        // The index shares work among owners, so it cannot say whose selectors are the costly ones.
        if spent_by_owner.is_some() || session.on_account(spent_in_common, search) {
            let accounts = spent_by_owner.get_or_insert_default();
            *hits = Hits::default();
            for (position, record) in (0..).zip(records).filter(|&(position, _)| admits(position)) {
                let owner = self.table.entry(record).owner().unwrap_or_default();
                let decide = || hits.decide(session, position, index.selector(position));
                session.on_account(accounts.entry(owner).or_default(), decide);
            }
        }
        out.add_subscribers(
            self.roster,
            hits.matches.iter().map(|position| places.start + position),
        );
        out.add_unanswered(hits.failures.drain(..).map(|(position, cause)| {
            (self.listed(places.start + position), cause, Weight::Skipped)
        }));
    }

    #[cold]
    fn report(&self, first: u32, hits: &mut Hits, out: &mut Publication) {
        let options = &self.state.options;
        out.add_unanswered(hits.failures.drain(..).map(|(position, cause)| {
            let place = first + position;
            let weight =
                match (cause.is_content_error(), options.on_content_error, options.on_eval_error) {
                    (true, ErrorPolicy::Skip, _) | (false, _, ErrorPolicy::Skip) => Weight::Skipped,
                    (false, ..) => Weight::Fatal,
                    (true, ..) => Weight::FatalOnce,
                };
            (self.listed(place), cause, weight)
        }));
    }

    /// In strict mode a content filter that does not match counts as a failed delivery.
    #[cold]
    fn demand_matches(&self, places: Range<u32>, hits: &Hits, out: &mut Publication) {
        let is_answered = |position: &u32| {
            hits.matches.binary_search(position).is_ok()
                || hits.failures.binary_search_by_key(position, |failure| failure.0).is_ok()
        };
        let missed = places.zip(0..).find(|&(place, position)| {
            let record = self.record(place);
            out.terms.requires(record.shape.is_durable)
                && !is_answered(&position)
                && self.is_live_content_filter(record)
        });
        if let Some((place, _)) = missed {
            let text =
                "the content filter does not match, which `strict` counts as a failed delivery";
            out.add_fault(self.listed(place), Reason::PUBLICATION_FAILURE, text, Weight::FatalOnce);
        }
    }
}
