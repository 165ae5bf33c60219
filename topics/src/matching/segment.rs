//! One immutable segment of subscriptions, laid out for matching.

use std::ops::Range;
use std::sync::Arc;

use ahash::AHashMap;
use trommel_message::internal::{prefetch, prefetch_all};
use trommel_selector::internal::{Index, Key, Segment, Trie, TrieBuilder, WildcardSet};

use crate::subscriptions::label::{Label, Shape};
use crate::subscriptions::stored::LiveSubscription;

/// What a result shows of a subscription. `start` is where its label is in the roster.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    pub id: u64,
    pub user_data: u64,
    start: usize,
    /// Of its entry in the segment.
    pub position: u32,
    pub shape: Shape,
}

/// The part of a segment that results share, so that a match copies nothing.
#[derive(Debug, Default)]
pub(crate) struct Roster {
    pub records: Vec<Record>,
    labels: String,
}

impl Roster {
    #[inline]
    pub fn label<'a>(&'a self, record: &'a Record) -> Label<'a> {
        Label { shape: &record.shape, text: &self.labels[record.start..] }
    }

    #[inline]
    pub fn prefetch_label(&self, record: &Record) {
        prefetch(&self.labels.as_bytes()[record.start]);
        prefetch(&self.labels.as_bytes()[record.start + record.shape.texts_length() - 1]);
    }
}

/// The subscriptions that share a pattern: a run of records, those without a selector first.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Group {
    start: u32,
    plain_end: u32,
    end: u32,
    /// Its place in `indexes`, if it has selectors. Those of consumers come last, and have an index
    /// of their own.
    index: u32,
}

pub(crate) struct SubscriptionSegment {
    entries: Vec<LiveSubscription>,
    trie: Trie,
    /// One for each end of the trie.
    groups: Vec<Group>,
    /// Character patterns, under the end of their literal prefix.
    wildcards: AHashMap<u32, (WildcardSet, Vec<Group>)>,
    indexes: Vec<Index>,
    pub roster: Arc<Roster>,
    pub has_conditions: bool,
    pub has_content_filters: bool,
    /// Whether any is on another level than 1.
    pub has_levels: bool,
}

/// Sorting these brings each group together, in the order of its records.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Filing {
    end: u32,
    /// Numbers the distinct character patterns from 1.
    wildcard: u32,
    has_selector: bool,
    has_isolated_selector: bool,
    position: u32,
}

impl Segment for SubscriptionSegment {
    type Item = LiveSubscription;

    fn id(entry: &LiveSubscription) -> u64 {
        entry.id
    }

    fn items(&self) -> &[LiveSubscription] {
        &self.entries
    }

    fn build(mut entries: Vec<LiveSubscription>) -> SubscriptionSegment {
        entries.shrink_to_fit();
        let mut trie = TrieBuilder::default();
        let filings = file(&entries, &mut trie);
        let mut roster = Roster {
            records: Vec::with_capacity(entries.len()),
            labels: String::with_capacity(entries.iter().map(|e| e.shape.label_length()).sum()),
        };
        let (mut groups, mut indexes) = (vec![Group::default(); trie.end_count()], Vec::new());
        let mut wildcards = AHashMap::<u32, (Vec<_>, Vec<_>)>::new();
        for members in filings.chunk_by(|a, b| (a.end, a.wildcard) == (b.end, b.wildcard)) {
            let (first, group) = (&members[0], roster.add_group(members, &entries, &mut indexes));
            if first.wildcard == 0 {
                groups[first.end as usize] = group;
            } else {
                let wildcard = entries[first.position as usize].pattern().wildcard();
                wildcards.entry(first.end).or_default().extend([(wildcard, group)]);
            }
        }
        indexes.shrink_to_fit();
        let as_set = |(end, (patterns, groups))| (end, (WildcardSet::new(patterns), groups));
        SubscriptionSegment {
            trie: trie.finish(),
            groups,
            wildcards: wildcards.into_iter().map(as_set).collect(),
            indexes,
            roster: Arc::new(roster),
            has_conditions: entries.iter().any(LiveSubscription::is_conditional),
            has_content_filters: entries.iter().any(LiveSubscription::is_content_filter),
            has_levels: entries.iter().any(|entry| entry.shape.level != 1),
            entries,
        }
    }
}

fn file(entries: &[LiveSubscription], trie: &mut TrieBuilder) -> Vec<Filing> {
    let mut numbers = AHashMap::new();
    let mut filings = Vec::with_capacity(entries.len());
    for (entry, position) in entries.iter().zip(0..) {
        let (pattern, unused) = (entry.pattern(), numbers.len() as u32 + 1);
        let wildcard = match pattern.needs_wildcard() {
            true => *numbers.entry(entry.topic()).or_insert(unused),
            false => 0,
        };
        let has_selector = entry.selector.is_some();
        let (end, has_isolated_selector) =
            (pattern.insert_into(trie), has_selector && entry.is_isolated());
        filings.push(Filing { end, wildcard, has_selector, has_isolated_selector, position });
    }
    filings.sort_unstable();
    filings
}

impl Roster {
    fn add_group(
        &mut self,
        members: &[Filing],
        entries: &[LiveSubscription],
        indexes: &mut Vec<Index>,
    ) -> Group {
        let start = self.records.len() as u32;
        let mut selectors = Vec::new();
        for &Filing { position, .. } in members {
            let entry = &entries[position as usize];
            let LiveSubscription { id, user_data, shape, .. } = *entry;
            self.records.push(Record { id, user_data, start: self.labels.len(), position, shape });
            self.labels.push_str(entry.label().whole());
            selectors.extend(entry.selector.clone());
        }
        let end = self.records.len() as u32;
        let plain_end = end - selectors.len() as u32;
        let group = Group { start, plain_end, end, index: indexes.len() as u32 };
        let isolated = members.iter().filter(|member| member.has_isolated_selector).count();
        let isolated = selectors.split_off(selectors.len() - isolated);
        indexes.extend(
            [selectors, isolated].into_iter().filter(|it| !it.is_empty()).map(Index::build),
        );
        group
    }
}

impl SubscriptionSegment {
    /// Visits the groups whose pattern matches.
    #[inline]
    pub fn find(&self, key: &mut Key<'_>, mut visit: impl FnMut(&Group)) {
        let topic = key.text();
        let (ends, work) = self.trie.find_with_storage(key);
        if ends.len() > 1 {
            self.prefetch_groups(ends);
        }
        ends.iter().for_each(|&end| visit(&self.groups[end as usize]));
        if !self.wildcards.is_empty() {
            for (patterns, groups) in ends.iter().filter_map(|end| self.wildcards.get(end)) {
                patterns.find(topic, work).for_each(|at| visit(&groups[at]));
            }
        }
    }

    /// In a large table each group and its records are two waits for memory.
    #[inline]
    fn prefetch_groups(&self, ends: &[u32]) {
        ends.iter()
            .for_each(|&end| prefetch_all(self.without_selector(&self.groups[end as usize])));
    }

    #[inline]
    pub fn run(&self, range: Range<u32>) -> &[Record] {
        &self.roster.records[range.start as usize..range.end as usize]
    }

    /// With the place of each in the roster.
    pub fn members(&self, group: &Group) -> impl Iterator<Item = (u32, &Record)> {
        (group.start..).zip(self.run(group.start..group.end))
    }

    #[inline]
    fn without_selector(&self, group: &Group) -> &[Record] {
        self.run(group.start..group.plain_end)
    }

    /// Adds the members that have no selector to a list for [`in_order`](Self::in_order).
    #[inline]
    pub fn list_without_selector(&self, group: &Group, list: &mut Vec<u64>) {
        let records = self.without_selector(group).iter().zip(group.start..);
        list.extend(records.map(|(record, at)| u64::from(record.position) << 32 | u64::from(at)));
    }

    /// Their places in the roster, in the order they subscribed.
    #[inline]
    pub fn in_order(&self, list: &mut [u64]) -> impl Iterator<Item = u32> {
        list.sort_unstable();
        list.iter().map(|&listed| listed as u32)
    }

    /// Visits each index, with the places in the roster of its positions.
    #[inline]
    pub fn for_each_index(&self, group: &Group, mut visit: impl FnMut(&Index, Range<u32>)) {
        let (mut start, mut number) = (group.plain_end, group.index as usize);
        while start < group.end {
            let index = &self.indexes[number];
            let end = start + index.len() as u32;
            visit(index, start..end);
            (start, number) = (end, number + 1);
        }
    }

    #[inline]
    pub fn entry(&self, record: &Record) -> &LiveSubscription {
        &self.entries[record.position as usize]
    }
}
