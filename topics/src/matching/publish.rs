//! Matching one publication against a snapshot.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use ahash::AHashSet;
use trommel_definitions::internal::error;
use trommel_message::internal::{Quoted, Shrink, View};
use trommel_message::{ContentError, Reason};
use trommel_selector::internal::{Hits, Index, Key, Part, Session, Syntax, Walk};

use crate::matching::pattern::{check_length, join};
use crate::matching::segment::{Record, SubscriptionSegment};
use crate::objects::inherited::Attributes;
use crate::options::Source;
use crate::outcome::publication::{Listed, Weight};
use crate::provider::NO_PROVIDER;
use crate::psc::{Publish, Recipient};
use crate::state::snapshot::Snapshot;
use crate::subscriptions::stored::{LiveSubscription, milliseconds};
use crate::{Error, ErrorPolicy, Publication, PublishOptions, Scope};

/// Each costs a whole match, and the sender chooses how many there are.
const MOST_TOPICS: usize = 256;

/// Reusable storage for [`Snapshot::publish`].
#[derive(Default)]
#[doc(hidden)]
pub struct PublishWork {
    walk: Walk,
    hits: Hits,
    plain: Vec<u64>,
}

/// Why a subscription whose pattern matches is passed by.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Exclusion<'a> {
    /// With the string of the object that blocks.
    Blocked(&'a str),
    Expired,
    OutOfScope,
    IsPublisher,
    AnsweredBefore,
}

/// One of the topics that a message is published to.
pub(crate) struct Address<'a> {
    /// `None` for a message without a topic.
    pub topic: Option<&'a str>,
    pub options: &'a PublishOptions<'a>,
    /// The publisher, if it does not want its own publication.
    pub not_for: Option<&'a Recipient>,
    /// The subscriptions that the message's earlier topics reached.
    pub answered: Option<&'a AHashSet<u64>>,
}

impl Address<'_> {
    /// Whether even a subscription that is not conditional may be passed by.
    #[inline]
    fn is_choosy(&self) -> bool {
        self.options.source != Source::Local || self.not_for.is_some() || self.answered.is_some()
    }

    pub fn excludes(
        &self,
        entry: &LiveSubscription,
        state: &Snapshot,
        now: &OnceCell<u64>,
    ) -> Option<Exclusion<'_>> {
        let now = || *now.get_or_init(|| milliseconds(&state.settings().clock));
        let is_local_only = || {
            entry.scope == Scope::Qmgr
                || (state.tree.has_local_scopes
                    && state.tree.at(entry.pattern().prefix()).sub_scope == Scope::Qmgr)
        };
        if let Some((blocks, topic)) = entry.blocks().zip(self.topic)
            && let Some(blocker) = blocks.hiding(topic, entry.pattern().prefix())
        {
            Some(Exclusion::Blocked(blocker))
        } else if entry.expires_at().is_some_and(|end| end <= now()) {
            Some(Exclusion::Expired)
        } else if self.options.source != Source::Local && is_local_only() {
            Some(Exclusion::OutOfScope)
        } else if self.not_for.is_some_and(|publisher| publisher.owns(entry)) {
            Some(Exclusion::IsPublisher)
        } else {
            self.answered.filter(|ids| ids.contains(&entry.id)).map(|_| Exclusion::AnsweredBefore)
        }
    }
}

/// The topics that a message's buffer or properties name, and any `psc` options.
pub(crate) fn topics_of<'v>(
    state: &'v Snapshot,
    view: &'v View<'_>,
) -> Result<(impl Iterator<Item = Result<Cow<'v, str>, Error>>, Publish), Error> {
    let unreadable = |cause: &ContentError| {
        if cause.reason() == Reason::CONTENT_ERROR {
            log::warn!("a publication's topic cannot be read: {cause} [{}]", cause.reason());
        }
        error(cause.reason(), cause.text())
    };
    let topics = view.topics().map_err(unreadable)?;
    let (prefix, command) = match view.message().topic() {
        Some(_) => (None, Publish::default()),
        None => Publish::read(view, &state.tree)?,
    };
    let topics = topics.enumerate().map(move |(count, topic)| match str::from_utf8(topic) {
        _ if count >= MOST_TOPICS => {
            Err(error(Reason::TOPIC_STRING_ERROR, "the command has more than 256 topics"))
        }
        Ok(topic) => Ok(prefix.map_or(topic.into(), |prefix| join(prefix, topic))),
        Err(_) => Err(error(Reason::TOPIC_STRING_ERROR, "the topic string is not UTF-8")),
    });
    Ok((topics, command))
}

impl Snapshot {
    /// Fills `out`, which must be clear. It runs before anything else reads the body.
    #[inline]
    pub fn publish(
        &self,
        session: &Session<'_>,
        options: &PublishOptions<'_>,
        work: &mut PublishWork,
        out: &mut Publication,
    ) {
        let result = match session.view().message().topic() {
            // Where topics are not used, a broken header is no business of theirs.
            None if self.is_unused() => Ok(()),
            None if session.view().may_hold_topic() => {
                self.publish_by_buffer(session, options, work, out)
            }
            topic => {
                let address = Address { topic, options, not_for: None, answered: None };
                self.publish_to(&address, session, work, out)
            }
        };
        match (result, session.exhausted()) {
            (Ok(()), None) => out.finish(),
            (Err(refusal), _) => out.refuse(refusal.reason(), refusal.text()),
            (_, Some(limit)) => out.refuse(limit.reason(), limit.text()),
        }
        if options.warns_if_unmatched && out.reason() == Reason::NONE && out.goes_nowhere() {
            out.warning = Reason::NO_SUBS_MATCHED;
        }
    }

    pub(crate) fn is_unused(&self) -> bool {
        self.subscriptions.parts().is_empty()
            && self.proxies.parts().is_empty()
            && self.tree.objects.is_empty()
    }

    fn publish_by_buffer(
        &self,
        session: &Session<'_>,
        options: &PublishOptions<'_>,
        work: &mut PublishWork,
        out: &mut Publication,
    ) -> Result<(), Error> {
        let (mut topics, command) = topics_of(self, session.view())?;
        let options = &options.local_only(options.is_local_only || command.is_local);
        let (first, not_for) = (topics.next().transpose()?, command.not_for.as_ref());
        let address = Address { topic: first.as_deref(), options, not_for, answered: None };
        self.publish_to(&address, session, work, out)?;
        topics.try_for_each(|topic| {
            let (topic, answered) = (topic?, out.answered().collect());
            let address =
                Address { topic: Some(&topic), options, not_for, answered: Some(&answered) };
            self.publish_to(&address, session, work, out)
        })
    }

    /// Checks that the topic may be published to, and lets it choose the body's parser.
    #[inline]
    pub(crate) fn admit(
        &self,
        address: &Address<'_>,
        view: &View<'_>,
    ) -> Result<&Attributes, Error> {
        if let Some(topic) = address.topic {
            check_length(topic)?;
            if topic.is_empty() {
                return Err(error(Reason::UNKNOWN_OBJECT_NAME, "the topic string is empty"));
            }
            if topic.starts_with("$SYS/MQ/") {
                let text = "topics under `$SYS/MQ/` are the queue manager's own";
                return Err(error(Reason::ADMIN_TOPIC_STRING_ERROR, text));
            }
        }
        if address.options.route.contains(&self.options.node_name.as_str()) {
            return Err(self.looped());
        }
        let attributes = self.tree.at(address.topic);
        // A message without a topic may be ordinary queue traffic, which no topic object governs.
        if let (Some(object), Some(_), Source::Local) =
            (&attributes.publish_ban, address.topic, address.options.source)
        {
            let text = format!("topic object {} forbids publishing (PUB)", Quoted(object));
            return Err(error(Reason::PUT_INHIBITED, text));
        }
        if let Some(domain) = attributes.default_domain {
            view.set_default_domain(domain);
        }
        Ok(attributes)
    }

    #[cold]
    fn looped(&self) -> Error {
        let text = format!(
            "a publication has come back to node {}; remove the loop from the network",
            Quoted(&self.options.node_name)
        );
        log::error!("{text} [{}]", Reason::LOOPING_PUBLICATION);
        error(Reason::LOOPING_PUBLICATION, text)
    }

    fn publish_to(
        &self,
        address: &Address<'_>,
        session: &Session<'_>,
        work: &mut PublishWork,
        out: &mut Publication,
    ) -> Result<(), Error> {
        let attributes = self.admit(address, session.view())?;
        out.terms.take(attributes, session.view().message().md(), address.answered.is_none());
        let topic = address.topic.unwrap_or("");
        let mut key = Key::new(Syntax::MQ, topic.as_bytes(), &mut work.walk);
        let now = OnceCell::new();
        for part in self.subscriptions.parts() {
            let table = part.segment();
            let is_choosy = table.has_conditions || address.is_choosy();
            let roster = out.enrol(&table.roster);
            let search = Search { state: self, address, part, table, roster, now: &now, is_choosy };
            work.plain.clear_and_shrink();
            table.find(&mut key, |group| {
                table.list_without_selector(group, &mut work.plain);
                if let Some((index, records)) = table.with_selector(group) {
                    search.select(index, records, session, &mut work.hits, out);
                }
            });
            let plain = table.in_order(&mut work.plain);
            match search.admits_all() {
                true => out.add_subscribers(roster, plain),
                false => out
                    .add_subscribers(roster, plain.filter(|&at| search.admits(search.record(at)))),
            }
        }
        let may_leave = attributes.pub_scope == Scope::All && !address.options.is_local_only;
        if may_leave && (attributes.cluster.is_some() || !self.proxies.parts().is_empty()) {
            self.forward(&mut key, topic, attributes, address.options.source, out);
        }
        Ok(())
    }
}

/// One topic against one segment.
struct Search<'a> {
    state: &'a Snapshot,
    address: &'a Address<'a>,
    part: &'a Part<SubscriptionSegment>,
    table: &'a SubscriptionSegment,
    /// The table's, as the publication knows it.
    roster: u32,
    now: &'a OnceCell<u64>,
    is_choosy: bool,
}

impl Search<'_> {
    #[inline]
    fn record(&self, place: u32) -> &Record {
        &self.table.roster.records[place as usize]
    }

    #[inline]
    fn listed(&self, record: u32) -> Listed {
        Listed { roster: self.roster, record }
    }

    #[inline]
    fn admits_all(&self) -> bool {
        self.part.is_whole() && !self.is_choosy
    }

    #[inline]
    fn admits(&self, record: &Record) -> bool {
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
    fn select(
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
        if has_content_filters && self.state.options.strict {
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
