//! An immutable index over some bindings of one exchange.

use std::sync::Arc;

use ahash::AHashMap;
use hashbrown::HashTable;
use trommel_message::internal::hash_value;
use trommel_selector::internal::{
    Hits, Index, Key, Part, Segment, Session, Syntax, Trie, TrieBuilder, Walk,
};
use trommel_selector::{MatchError, Selector};

use super::headers::{HeaderIndex, HeaderWork};
use crate::{Binding, ExchangeType};

pub(super) struct Bound {
    /// Ascends in the order of binding.
    pub id: u64,
    pub exchange_type: ExchangeType,
    pub definition: Binding,
    pub identity_hash: u64,
    pub selector: Option<Selector>,
}

/// From a message to the groups whose key or arguments it matches.
enum Lookup<T = Trie> {
    Direct(AHashMap<Box<str>, u32>),
    Fanout,
    Topic(T),
    Headers(HeaderIndex),
}

/// The positions of the bindings that share a key or arguments.
struct Group {
    plain: Box<[u32]>,
    selective: Option<(Index, Box<[u32]>)>,
}

pub(super) struct BindingSegment {
    items: Vec<Arc<Bound>>,
    by_identity: HashTable<u32>,
    lookup: Lookup,
    groups: Vec<Group>,
}

#[derive(Debug, Default)]
pub(super) struct TableWork {
    walk: Walk,
    headers: HeaderWork,
    groups: Vec<u32>,
}

impl Lookup<TrieBuilder> {
    fn new(exchange_type: ExchangeType) -> Self {
        match exchange_type {
            ExchangeType::Direct => Lookup::Direct(AHashMap::new()),
            ExchangeType::Fanout => Lookup::Fanout,
            ExchangeType::Topic => Lookup::Topic(TrieBuilder::default()),
            ExchangeType::Headers => Lookup::Headers(HeaderIndex::default()),
        }
    }

    /// Returns the binding's group. Groups count up from 0.
    fn insert(&mut self, binding: &Binding) -> u32 {
        match self {
            Lookup::Direct(keys) => {
                let next = keys.len() as u32;
                *keys.entry(binding.key.as_str().into()).or_insert(next)
            }
            Lookup::Fanout => 0,
            Lookup::Topic(trie) => trie.insert(Syntax::AMQP.levels(binding.key.as_bytes())),
            Lookup::Headers(index) => index.insert(&binding.arguments),
        }
    }

    fn finish(self) -> Lookup {
        match self {
            Lookup::Direct(keys) => Lookup::Direct(keys),
            Lookup::Fanout => Lookup::Fanout,
            Lookup::Topic(trie) => Lookup::Topic(trie.finish()),
            Lookup::Headers(index) => Lookup::Headers(index.finish()),
        }
    }
}

impl Segment for BindingSegment {
    type Item = Arc<Bound>;

    fn id(item: &Arc<Bound>) -> u64 {
        item.id
    }

    fn build(items: Vec<Arc<Bound>>) -> BindingSegment {
        let mut lookup = Lookup::new(items.first().map(|b| b.exchange_type).unwrap_or_default());
        let mut members: Vec<(Vec<u32>, Vec<u32>, Vec<Selector>)> = Vec::new();
        let mut by_identity = HashTable::with_capacity(items.len());
        let hash = |position: &u32| items[*position as usize].identity_hash;
        for (position, bound) in (0..).zip(&items) {
            by_identity.insert_unique(hash(&position), position, hash);
            let group = lookup.insert(&bound.definition) as usize;
            members.resize_with(members.len().max(group + 1), Default::default);
            let (plain, selective, selectors) = &mut members[group];
            selectors.extend(bound.selector.clone());
            if bound.selector.is_some() { selective } else { plain }.push(position);
        }
        let groups = members.into_iter().map(|(plain, selective, selectors)| Group {
            plain: plain.into(),
            selective: (!selectors.is_empty()).then(|| (Index::build(selectors), selective.into())),
        });
        BindingSegment { groups: groups.collect(), items, by_identity, lookup: lookup.finish() }
    }

    fn items(&self) -> &[Arc<Bound>] {
        &self.items
    }
}

/// The live binding that is one with `binding`.
pub(super) fn find_identical<'p>(
    part: &'p Part<BindingSegment>,
    binding: &Binding,
) -> Option<&'p Bound> {
    let (BindingSegment { items, by_identity, .. }, identity) =
        (part.segment(), binding.identity());
    let is_it =
        |&at: &u32| items[at as usize].definition.identity() == identity && part.is_live(at);
    by_identity.find(hash_value(&identity), is_it).map(|&at| &*items[at as usize])
}

impl BindingSegment {
    /// Leaves in `work.groups` the groups that the keys or the headers match.
    fn find_groups<'k>(
        &self,
        session: &Session<'_>,
        keys: impl Iterator<Item = &'k str>,
        TableWork { walk, headers, groups }: &mut TableWork,
    ) -> Result<(), MatchError> {
        groups.clear();
        match &self.lookup {
            Lookup::Direct(known) => groups.extend(keys.filter_map(|key| known.get(key))),
            Lookup::Fanout => groups.push(0),
            Lookup::Topic(trie) => keys.for_each(|key| {
                groups.extend(trie.find(&mut Key::new(Syntax::AMQP, key.as_bytes(), walk)));
            }),
            Lookup::Headers(index) => index.find(session.view(), headers, groups)?,
        }
        groups.sort_unstable();
        groups.dedup();
        Ok(())
    }

    /// The positions of the bindings, live or not, that match but for their selectors.
    pub fn candidates(&self, session: &Session<'_>, key: &str) -> Result<Vec<u32>, MatchError> {
        let mut work = TableWork::default();
        self.find_groups(session, std::iter::once(key), &mut work)?;
        let mut positions = Vec::new();
        for Group { plain, selective } in work.groups.iter().map(|&at| &self.groups[at as usize]) {
            positions.extend(plain.iter().chain(selective.iter().flat_map(|(_, all)| all)));
        }
        positions.sort_unstable();
        Ok(positions)
    }
}

/// Replaces `matched` with the ascending positions of the live bindings that match. An error
/// comes with the binding whose selector caused it, if one did.
pub(super) fn find_matches<'p, 'k>(
    part: &'p Part<BindingSegment>,
    session: &Session<'_>,
    keys: impl Iterator<Item = &'k str>,
    (work, hits): (&mut TableWork, &mut Hits),
    matched: &mut Vec<u32>,
) -> Result<(), (Option<&'p Bound>, MatchError)> {
    let table = part.segment();
    matched.clear();
    table.find_groups(session, keys, work).map_err(|cause| (None, cause))?;
    for group in work.groups.iter().map(|&at| &table.groups[at as usize]) {
        matched.extend(group.plain.iter().filter(|&&position| part.is_live(position)));
        if let Some((index, positions)) = &group.selective {
            index.find(session, |at| part.is_live(positions[at as usize]), hits);
            if let Some((at, cause)) = hits.failures.first() {
                return Err((Some(&table.items[positions[*at as usize] as usize]), cause.clone()));
            }
            matched.extend(hits.matches.iter().map(|&at| positions[at as usize]));
        }
    }
    matched.sort_unstable();
    Ok(())
}
