//! Which rules watch a queue.

use ahash::AHashMap;
use trommel_selector::internal::Wildcard;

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
pub(crate) struct Source {
    pub pattern: Wildcard,
    pub excluded: Patterns,
}

/// Active rules are filed under what their source has before its first wildcard.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    sources: Vec<Source>,
    by_prefix: AHashMap<Box<[u8]>, Vec<usize>>,
    /// The lengths of those prefixes, ascending.
    lengths: Vec<usize>,
}

impl Sources {
    pub fn new(rules: &[Rule]) -> Sources {
        let mut all = Sources::default();
        for (position, rule) in rules.iter().enumerate() {
            let excluded = Patterns::new(&rule.excluded_queues);
            all.sources.push(Source { pattern: Wildcard::glob(&rule.source), excluded });
            if rule.is_active {
                let prefix = rule.source.split(['*', '?']).next().unwrap_or_default().as_bytes();
                all.by_prefix.entry(prefix.into()).or_default().push(position);
                all.lengths.push(prefix.len());
            }
        }
        all.lengths.sort_unstable();
        all.lengths.dedup();
        all
    }

    pub fn get(&self, rule: usize) -> &Source {
        &self.sources[rule]
    }

    /// Replaces `rules` with the active ones that watch `queue`, in order.
    pub fn find(&self, queue: &[u8], rules: &mut Vec<usize>) {
        let prefixes = self.lengths.iter().map_while(|&length| queue.get(..length));
        let filed = prefixes.filter_map(|prefix| self.by_prefix.get(prefix)).flatten();
        rules.clear();
        rules.extend(filed.filter(|&&rule| {
            let Source { pattern, excluded } = self.get(rule);
            pattern.matches(queue) && !excluded.fit(|| queue)
        }));
        rules.sort_unstable();
    }

    pub fn watching(&self, queue: &str) -> Vec<usize> {
        let mut rules = Vec::new();
        self.find(queue.as_bytes(), &mut rules);
        rules
    }
}
