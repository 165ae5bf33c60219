//! Which rules watch a queue.

use ahash::AHashMap;
use trommel_selector::internal::{Wildcard, WildcardSet};

use crate::Rule;

/// A list of patterns, of which any may fit.
#[derive(Debug)]
pub(crate) struct Patterns(Vec<Wildcard>);

impl Patterns {
    pub fn new(patterns: &[String]) -> Patterns {
        Patterns(patterns.iter().map(|pattern| Wildcard::glob(pattern)).collect())
    }

    /// `name` is only read if there is a pattern.
    pub fn fit<'n>(&self, name: impl Fn() -> &'n [u8]) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name()))
    }
}

/// The queues of one rule.
#[derive(Debug)]
pub(crate) struct SourcePattern {
    pub pattern: Wildcard,
    pub excluded: Patterns,
}

/// Active rules with the same source are a *group*.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    sources: Vec<SourcePattern>,
    /// The rules of each group, ascending.
    pub groups: Vec<Vec<usize>>,
    /// The groups whose source has no wildcard. The others come first, in the order of `patterns`.
    by_name: AHashMap<Box<[u8]>, usize>,
    patterns: WildcardSet,
}

impl Sources {
    pub fn new(rules: &[Rule]) -> Sources {
        let source = |rule: &Rule| SourcePattern {
            pattern: Wildcard::glob(&rule.source),
            excluded: Patterns::new(&rule.excluded_queues),
        };
        let mut all = Sources { sources: rules.iter().map(source).collect(), ..Sources::default() };
        let key = |&rule: &usize| (!rules[rule].source.contains(['*', '?']), &rules[rule].source);
        let mut active: Vec<_> = (0..rules.len()).filter(|&rule| rules[rule].is_active).collect();
        active.sort_by_cached_key(key);
        let mut patterns = Vec::new();
        for group in active.chunk_by(|a, b| key(a) == key(b)) {
            match key(&group[0]) {
                (true, name) => _ = all.by_name.insert(name.as_bytes().into(), all.groups.len()),
                (false, _) => patterns.push(all.get(group[0]).pattern.clone()),
            }
            all.groups.push(group.into());
        }
        Sources { patterns: WildcardSet::new(patterns), ..all }
    }

    pub fn get(&self, rule: usize) -> &SourcePattern {
        &self.sources[rule]
    }

    /// The groups whose source fits. `work` is working storage.
    pub fn groups_for(&self, queue: &[u8], work: &mut Vec<u32>) -> impl Iterator<Item = usize> {
        self.patterns.find(queue, work).chain(self.by_name.get(queue).copied())
    }

    pub fn excludes(&self, rule: usize, queue: &[u8]) -> bool {
        self.get(rule).excluded.fit(|| queue)
    }

    /// The active rules that watch `queue`, in order.
    pub fn watching(&self, queue: &str) -> Vec<usize> {
        self.first_watching(queue, usize::MAX, |group| &self.groups[group])
    }

    /// As [`watching`](Sources::watching), with at most `most` from a part of each group.
    pub fn first_watching<'s>(
        &self,
        queue: &str,
        most: usize,
        part_of: impl Fn(usize) -> &'s [usize],
    ) -> Vec<usize> {
        let watches = |&&rule: &&usize| !self.excludes(rule, queue.as_bytes());
        let first = |group| part_of(group).iter().filter(watches).take(most);
        let mut rules: Vec<usize> =
            self.groups_for(queue.as_bytes(), &mut Vec::new()).flat_map(first).copied().collect();
        rules.sort_unstable();
        rules
    }
}
