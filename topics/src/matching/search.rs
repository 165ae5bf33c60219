//! One topic against the selectors of one segment.

use std::cell::OnceCell;
use std::ops::Range;

use trommel_message::Reason;
use trommel_selector::internal::{Hits, Index, Part, Session};

use crate::matching::address::{Address, Occasion};
use crate::matching::segment::{Record, SubscriptionSegment};
use crate::outcome::failure::Weight;
use crate::outcome::publication::Listed;
use crate::provider::NO_PROVIDER;
use crate::state::snapshot::Snapshot;
use crate::{ErrorPolicy, Publication};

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
        hits: &mut Hits,
        out: &mut Publication,
    ) {
        let has_content_filters = self.table.has_content_filters;
        if has_content_filters
            && self.state.providers.active().is_none()
            && let Some(place) =
                places.clone().find(|&at| self.is_live_content_filter(self.record(at)))
        {
            return out.add_failure(
                self.listed(place),
                Reason::SELECTION_NOT_AVAILABLE,
                NO_PROVIDER,
            );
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

    #[cold]
    fn report(&self, first: u32, hits: &mut Hits, out: &mut Publication) {
        let options = &self.state.options;
        out.add_unanswered(hits.failures.drain(..).map(|(position, cause)| {
            let place = first + position;
            let weight =
                match (cause.is_content_error(), options.on_content_error, options.on_eval_error) {
                    _ if self.table.has_isolated
                        && self.table.entry(self.record(place)).is_isolated() =>
                    {
                        Weight::Skipped
                    }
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
                && !self.table.entry(record).is_isolated()
        });
        if let Some((place, _)) = missed {
            let text =
                "the content filter does not match, which `strict` counts as a failed delivery";
            out.add_failure(self.listed(place), Reason::PUBLICATION_FAILURE, text);
        }
    }
}
