//! One immutable segment of subscriptions, laid out for matching.

use std::ops::Range;

use ahash::AHashMap;
use trommel_message::internal::{prefetch, prefetch_all};
use trommel_selector::internal::{Index, Segment, Wildcard};

use crate::matching::trie::{Key, Trie, TrieBuilder};
use crate::subscriptions::stored::{Label, LiveSubscription, Shape};

/// What a match needs of a subscription. `start` is where its label is in the owner's text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    pub id: u64,
    pub user_data: u64,
    pub start: usize,
    /// Of its entry in the segment.
    pub position: u32,
    pub shape: Shape,
}

impl Record {
    #[inline]
    pub fn label<'a>(&'a self, texts: &'a str) -> Label<'a> {
        Label { shape: &self.shape, text: &texts[self.start..] }
    }
}

/// The subscriptions that share a pattern: a run of records, those without a selector first.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Group {
    start: u32,
    plain_end: u32,
    end: u32,
    /// Its place in `indexes`, if it has selectors.
    index: u32,
}

pub(crate) struct SubscriptionSegment {
    entries: Vec<LiveSubscription>,
    trie: Trie,
    /// One for each end of the trie.
    groups: Vec<Group>,
    /// Character patterns, under the end of their literal prefix.
    wildcards: AHashMap<u32, Vec<(Wildcard, Group)>>,
    indexes: Vec<Index>,
    records: Vec<Record>,
    pub labels: String,
    pub has_conditions: bool,
    pub has_content_filters: bool,
}

/// Sorting these brings each group together, in the order of its records.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Filing {
    end: u32,
    /// Numbers the distinct character patterns from 1.
    wildcard: u32,
    has_selector: bool,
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
        let mut table = SubscriptionSegment {
            groups: vec![Group::default(); trie.end_count()],
            trie: trie.finish(),
            wildcards: AHashMap::new(),
            indexes: Vec::new(),
            records: Vec::with_capacity(entries.len()),
            labels: String::with_capacity(entries.iter().map(|e| e.shape.label_length()).sum()),
            has_conditions: entries.iter().any(LiveSubscription::is_conditional),
            has_content_filters: entries.iter().any(LiveSubscription::is_content_filter),
            entries,
        };
        for members in filings.chunk_by(|a, b| (a.end, a.wildcard) == (b.end, b.wildcard)) {
            let (first, group) = (&members[0], table.add_group(members));
            if first.wildcard == 0 {
                table.groups[first.end as usize] = group;
            } else {
                let wildcard = table.entries[first.position as usize].pattern().wildcard();
                table.wildcards.entry(first.end).or_default().push((wildcard, group));
            }
        }
        table.indexes.shrink_to_fit();
        table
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
        filings.push(Filing { end: pattern.insert_into(trie), wildcard, has_selector, position });
    }
    filings.sort_unstable();
    filings
}

impl SubscriptionSegment {
    fn add_group(&mut self, members: &[Filing]) -> Group {
        let start = self.records.len() as u32;
        let mut selectors = Vec::new();
        for &Filing { position, .. } in members {
            let entry = &self.entries[position as usize];
            let LiveSubscription { id, user_data, shape, .. } = *entry;
            self.records.push(Record { id, user_data, start: self.labels.len(), position, shape });
            self.labels.push_str(entry.label().whole());
            selectors.extend(entry.selector.clone());
        }
        let end = self.records.len() as u32;
        let plain_end = end - selectors.len() as u32;
        let group = Group { start, plain_end, end, index: self.indexes.len() as u32 };
        if !selectors.is_empty() {
            self.indexes.push(Index::build(selectors));
        }
        group
    }

    /// Visits the groups whose pattern matches.
    #[inline]
    pub fn find(&self, key: &mut Key<'_>, mut visit: impl FnMut(&Group)) {
        let topic = key.text();
        let ends = self.trie.find(key);
        if ends.len() > 1 {
            self.prefetch_groups(ends);
        }
        ends.iter().for_each(|&end| visit(&self.groups[end as usize]));
        if !self.wildcards.is_empty() {
            let candidates = ends.iter().filter_map(|end| self.wildcards.get(end)).flatten();
            candidates.filter(|found| found.0.matches(topic)).for_each(|found| visit(&found.1));
        }
    }

    /// In a large table each group and its records are two waits for memory.
    #[inline]
    fn prefetch_groups(&self, ends: &[u32]) {
        ends.iter()
            .for_each(|&end| prefetch_all(self.without_selector(&self.groups[end as usize])));
    }

    #[inline]
    fn run(&self, range: Range<u32>) -> &[Record] {
        &self.records[range.start as usize..range.end as usize]
    }

    pub fn members(&self, group: &Group) -> &[Record] {
        self.run(group.start..group.end)
    }

    #[inline]
    fn without_selector(&self, group: &Group) -> &[Record] {
        self.run(group.start..group.plain_end)
    }

    /// Adds the members that have no selector to a list for [`in_order`](Self::in_order).
    #[inline]
    pub fn list_without_selector(&self, group: &Group, list: &mut Vec<u64>) {
        list.extend(self.without_selector(group).iter().zip(group.start..).map(|(record, at)| {
            prefetch(&self.labels.as_bytes()[record.start]);
            u64::from(record.position) << 32 | u64::from(at)
        }));
    }

    /// In the order they subscribed. Integers sort far faster than the copies of records would.
    #[inline]
    pub fn in_order(&self, list: &mut [u64]) -> impl Iterator<Item = &Record> {
        list.sort_unstable();
        list.iter().map(|&listed| &self.records[listed as u32 as usize])
    }

    /// The index, and a record for each of its positions.
    #[inline]
    pub fn with_selector(&self, group: &Group) -> Option<(&Index, &[Record])> {
        (group.plain_end < group.end)
            .then(|| (&self.indexes[group.index as usize], self.run(group.plain_end..group.end)))
    }

    #[inline]
    pub fn entry(&self, record: &Record) -> &LiveSubscription {
        &self.entries[record.position as usize]
    }
}
