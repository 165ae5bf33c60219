//! Which of many patterns fit a text.

use ahash::AHashMap;
use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::Wildcard;

/// Each pattern is filed under its rarest literal, and tried only if the text holds that.
#[derive(Debug, Default)]
pub struct WildcardSet {
    patterns: Vec<Wildcard>,
    /// `None` for so few patterns that trying each is as quick.
    finder: Option<Box<Finder>>,
}

#[derive(Debug)]
struct Finder {
    literals: AhoCorasick,
    /// The patterns without a literal, and then those of each literal in turn.
    filed: Vec<u32>,
    /// Where each of those runs starts, and the last one ends.
    starts: Vec<u32>,
}

impl Wildcard {
    fn literals(&self) -> impl Iterator<Item = &[u8]> {
        let parts = self.pieces.iter().flatten();
        parts.map(|part| &*part.literal).filter(|literal| !literal.is_empty())
    }
}

impl Finder {
    fn new(patterns: &[Wildcard]) -> Option<Finder> {
        let mut uses = AHashMap::<&[u8], usize>::new();
        patterns
            .iter()
            .flat_map(Wildcard::literals)
            .for_each(|it| *uses.entry(it).or_default() += 1);
        let rarest = patterns.iter().map(|pattern| {
            let rank = |literal: &&[u8]| (uses[literal], std::cmp::Reverse(literal.len()));
            pattern.literals().min_by_key(rank).unwrap_or_default()
        });
        let mut filed: Vec<(&[u8], u32)> = rarest.zip(0..).collect();
        filed.sort_unstable();
        let without = filed.partition_point(|(literal, _)| literal.is_empty());
        let (mut literals, mut starts) = (Vec::new(), vec![0, without as u32]);
        for same in filed[without..].chunk_by(|a, b| a.0 == b.0) {
            literals.push(same[0].0);
            starts.push(starts[literals.len()] + same.len() as u32);
        }
        let mut builder = AhoCorasick::builder();
        let literals = builder.kind(Some(AhoCorasickKind::ContiguousNFA)).build(literals).ok()?;
        Some(Finder { literals, filed: filed.into_iter().map(|filed| filed.1).collect(), starts })
    }

    /// Gives up once there are more than `most`, counting repeats.
    fn candidates(&self, text: &[u8], most: usize, found: &mut Vec<u32>) -> Option<()> {
        let runs = self.literals.find_overlapping_iter(text).map(|it| it.pattern().as_usize() + 1);
        for run in std::iter::once(0).chain(runs) {
            found.extend(&self.filed[self.starts[run] as usize..self.starts[run + 1] as usize]);
            (found.len() <= most).then_some(())?;
        }
        found.sort_unstable();
        found.dedup();
        Some(())
    }
}

impl WildcardSet {
    const FEW: usize = 8;

    /// It knows the patterns by their positions.
    pub fn new(patterns: Vec<Wildcard>) -> WildcardSet {
        let finder = (patterns.len() > WildcardSet::FEW).then(|| Finder::new(&patterns));
        WildcardSet { finder: finder.flatten().map(Box::new), patterns }
    }

    /// The positions of the patterns that fit, ascending. `work` is working storage.
    pub fn find(&self, text: &[u8], work: &mut Vec<u32>) -> impl Iterator<Item = usize> {
        let count = self.patterns.len();
        work.clear();
        if self.finder.as_ref().and_then(|finder| finder.candidates(text, count, work)).is_none() {
            work.clear();
            work.extend(0..count as u32);
        }
        work.iter().map(|&at| at as usize).filter(|&at| self.patterns[at].matches(text))
    }
}
