//! Finding the first filter that takes a message, without trying each.
//!
//! A filter's envelope is a pattern in the trie: a level for its kind, one for each address field,
//! and one for each character of its context. The filters that share an envelope share an index.

use std::sync::Arc;

use ahash::AHashMap;
use trommel_message::{MessageType, UsageSite};
use trommel_selector::internal::{
    Hits, Index, Key, Level, Segment, Segments, Syntax, Trie, TrieBuilder, Walk,
};
use trommel_selector::{MatchError, Truth};

use super::address::{FIELD_COUNT, field_of};
use super::filter::{Compiled, Subject};
use crate::RouteError;

/// No text holds its separator.
const SYNTAX: Syntax = Syntax { separator: 0xFF, ..Syntax::MQ };
/// Beyond this many pairs of aliases, a filter is filed as if it took any receiver.
const MOST_PAIRS: usize = 64;

/// The sender's fields, then the receiver's.
type Fields<'a> = [[Option<&'a str>; FIELD_COUNT]; 2];

#[derive(Debug, Default)]
pub(crate) struct FilterWork {
    key: Vec<u8>,
    walk: Walk,
    ends: Vec<u32>,
}

/// The filters that share an envelope, by their positions.
struct Group {
    first: u32,
    plain: Vec<u32>,
    selecting: Vec<u32>,
    index: Index,
}

pub(super) struct FilterSegment {
    filters: Vec<Arc<Compiled>>,
    trie: Trie,
    /// The sides and fields that some filter demands. The others have no level.
    fields: Vec<(usize, usize)>,
    groups: Vec<Group>,
}

fn kind(site: UsageSite, message_type: MessageType, is_ordered: bool) -> [u8; 3] {
    [site as u8, message_type as u8, is_ordered.into()]
}

impl Compiled {
    fn kind(&self) -> [u8; 3] {
        kind(self.site, self.definition.message_type, self.definition.eoio_queue.is_some())
    }

    fn context_start(&self) -> &str {
        self.definition.eoio_queue.as_deref().unwrap_or_default().trim_end_matches('*')
    }

    fn envelopes(&self) -> impl Iterator<Item = Fields<'_>> {
        let is_filed =
            self.sender.patterns().count() * self.receiver.patterns().count() <= MOST_PAIRS;
        let receivers = self.receiver.patterns().take(if is_filed { MOST_PAIRS } else { 0 });
        let receivers = receivers.chain((!is_filed).then_some([None; FIELD_COUNT]));
        let pairs = move |sender| receivers.clone().map(move |receiver| [sender, receiver]);
        self.sender.patterns().flat_map(pairs).filter(|_| self.definition.active && !self.is_off())
    }
}

impl Segment for FilterSegment {
    type Item = Arc<Compiled>;

    fn id(filter: &Arc<Compiled>) -> u64 {
        filter.rank
    }

    fn items(&self) -> &[Arc<Compiled>] {
        &self.filters
    }

    fn build(filters: Vec<Arc<Compiled>>) -> FilterSegment {
        let is_demanded = |&(side, field): &(usize, usize)| {
            filters.iter().flat_map(|filter| filter.envelopes()).any(|it| it[side][field].is_some())
        };
        let fields = (0..2).flat_map(|side| (0..FIELD_COUNT).map(move |field| (side, field)));
        let fields: Vec<_> = fields.filter(is_demanded).collect();
        let (mut trie, mut filed) = (TrieBuilder::default(), Vec::new());
        for (position, filter) in (0_u32..).zip(&filters) {
            let kind = filter.kind();
            let is_open = filter.definition.eoio_queue.as_ref().is_some_and(|it| it.ends_with('*'));
            for envelope in filter.envelopes() {
                let demands = fields.iter().map(|&(side, field)| envelope[side][field]);
                let levels = std::iter::once(Level::Word(&kind))
                    .chain(demands.map(|it| it.map_or(Level::One, |it| Level::Word(it.as_bytes()))))
                    .chain(filter.context_start().as_bytes().chunks(1).map(Level::Word))
                    .chain(is_open.then_some(Level::Many));
                filed.push((trie.insert(levels), position));
            }
        }
        filed.sort_unstable();
        filed.dedup();
        let group = |members: &[(u32, u32)]| {
            let selector = |position: &u32| filters[*position as usize].selector.clone();
            let (selecting, plain): (Vec<u32>, _) =
                members.iter().map(|member| member.1).partition(|at| selector(at).is_some());
            let index = Index::build(selecting.iter().filter_map(selector).collect());
            Group { first: members[0].1, plain, selecting, index }
        };
        let groups = filed.chunk_by(|a, b| a.0 == b.0).map(group).collect();
        FilterSegment { trie: trie.finish(), fields, groups, filters }
    }
}

impl FilterSegment {
    /// The groups whose envelope fits, the one with the earliest filter first.
    fn groups_for<'w>(
        &self,
        (kind, context): ([u8; 3], &str),
        value_of: impl Fn(usize, usize) -> &'w str,
        FilterWork { key, walk, ends }: &mut FilterWork,
    ) -> impl Iterator<Item = &Group> {
        key.clear();
        key.extend(kind);
        let values = self.fields.iter().map(|&(side, field)| value_of(side, field).as_bytes());
        for level in values.chain(context.as_bytes().chunks(1)) {
            key.push(SYNTAX.separator);
            key.extend_from_slice(level);
        }
        ends.clear();
        ends.extend(self.trie.find(&mut Key::new(SYNTAX, key, walk)));
        ends.sort_unstable_by_key(|&end| self.groups[end as usize].first);
        ends.iter().map(|&end| &self.groups[end as usize])
    }

    /// For each filter, the earliest that takes every message that it could.
    pub fn shadows(&self) -> impl Iterator<Item = Option<&Compiled>> {
        // Only a filter without a selector, or with the same, is looked for.
        let spelling = |filter: &Arc<Compiled>| {
            let selector = filter.selector.as_ref().filter(|it| it.constant() != Some(Truth::True));
            selector.map(ToString::to_string)
        };
        let (spellings, mut rivals): (Vec<_>, _) =
            (self.filters.iter().map(spelling).collect(), AHashMap::new());
        for group in &self.groups {
            let mut members = [&*group.plain, &group.selecting].concat();
            members.sort_unstable();
            for at in members {
                let key = (std::ptr::from_ref(group), spellings[at as usize].clone());
                rivals.entry(key).or_insert_with(Vec::new).push(at as usize);
            }
        }
        let mut work = FilterWork::default();
        self.filters.iter().zip(spellings).enumerate().map(move |(position, (filter, spelling))| {
            let ids = [&filter.sender, &filter.receiver].map(|id| id.patterns().next());
            let value_of =
                |side: usize, field: usize| ids[side].and_then(|id| id[field]).unwrap_or("*");
            let groups =
                self.groups_for((filter.kind(), filter.context_start()), value_of, &mut work);
            let keys = groups.flat_map(|group| {
                [None, spelling.clone()].map(|it| (std::ptr::from_ref(group), it))
            });
            let earliest = keys.filter_map(|key| {
                let mut earlier = rivals.get(&key)?.iter().take_while(|&&at| at < position);
                earlier.find(|&&at| self.filters[at].shadows(filter)).copied()
            });
            earliest.min().map(|at| &*self.filters[at])
        })
    }
}

/// What trying each filter in turn gives.
pub(super) fn first_match<'s>(
    segments: &'s Segments<FilterSegment>,
    subject: &Subject<'_, '_>,
    work: &mut FilterWork,
    hits: &mut Hits,
) -> Result<Option<&'s Compiled>, RouteError> {
    let Subject { session, xi, site, context, .. } = *subject;
    let envelope = (kind(site, xi.message_type, context.is_some()), context.unwrap_or_default());
    let value_of = |side: usize, field| field_of([&xi.sender, &xi.receiver][side], field);
    let mut best: Option<(&Compiled, Option<MatchError>)> = None;
    for part in segments.parts() {
        let filter = |position: u32| &*part.segment().filters[position as usize];
        let fits = |at: u32| part.is_live(at) && filter(at).test_envelope(subject).is_ok();
        for group in part.segment().groups_for(envelope, value_of, work) {
            let is_before = |at: u32, best: &Option<(&Compiled, _)>| {
                best.as_ref().is_none_or(|(best, _)| filter(at).rank < best.rank)
            };
            let mut plain = group.plain.iter().take_while(|&&at| is_before(at, &best));
            if let Some(&at) = plain.find(|&&at| fits(at)) {
                best = Some((filter(at), None));
            }
            if !group.selecting.first().is_some_and(|&at| is_before(at, &best)) {
                continue;
            }
            let position = |number: u32| group.selecting[number as usize];
            let is_live = |number| is_before(position(number), &best) && fits(position(number));
            if let Some((number, failure)) = group.index.first(session, is_live, hits) {
                best = Some((filter(position(number)), failure));
            }
        }
    }
    match best {
        Some((filter, Some(cause))) => Err(filter.unanswered(&cause)),
        best => Ok(best.map(|(filter, _)| filter)),
    }
}
