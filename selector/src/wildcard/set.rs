//! Which of many patterns fit a text.

use std::cmp::Reverse;
use std::ops::Range;

use ahash::AHashMap;

use super::{Placement, Wildcard};

/// Each pattern is filed under its rarest literal, and tried only if the text holds that.
#[derive(Debug, Default)]
pub struct WildcardSet {
    patterns: Vec<Wildcard>,
    /// The positions of the patterns, with those of one literal together.
    filed: Vec<u32>,
    /// Empty for so few patterns that trying each is as quick.
    shelves: Vec<Shelf>,
}

/// The literals of one length that stand in one place.
#[derive(Debug)]
struct Shelf {
    placement: Placement,
    length: usize,
    /// Each leads to a run of [`WildcardSet::filed`].
    literals: AHashMap<Box<[u8]>, Range<u32>>,
}

impl Shelf {
    /// Where in a text of this length one of its literals could start.
    fn starts(&self, text_length: usize) -> Range<usize> {
        match (self.placement, text_length.checked_sub(self.length)) {
            (Placement::Whole, Some(0)) | (Placement::Start, Some(_)) => 0..1,
            (Placement::End, Some(last)) => last..last + 1,
            (Placement::Anywhere, Some(last)) => 0..last + 1,
            _ => 0..0,
        }
    }
}

impl WildcardSet {
    const FEW: usize = 8;

    /// It knows the patterns by their positions.
    pub fn new(patterns: Vec<Wildcard>) -> WildcardSet {
        if patterns.len() <= WildcardSet::FEW {
            return WildcardSet { patterns, ..WildcardSet::default() };
        }
        let mut uses = AHashMap::<_, usize>::new();
        for literal in patterns.iter().flat_map(Wildcard::literals) {
            *uses.entry(literal).or_default() += 1;
        }
        let rarest = patterns.iter().map(|pattern| {
            let rarest = pattern.literals().min_by_key(|placed @ (placement, literal)| {
                (uses[placed], *placement == Placement::Anywhere, Reverse(literal.len()))
            });
            // Every text starts with nothing.
            let (placement, literal) = rarest.unwrap_or((Placement::Start, &[]));
            ((placement, literal.len()), literal)
        });
        let mut keyed: Vec<_> = rarest.zip(0..).collect();
        keyed.sort_unstable();
        let (mut filed, mut shelves) = (Vec::with_capacity(keyed.len()), Vec::new());
        for shelved in keyed.chunk_by(|a, b| a.0.0 == b.0.0) {
            let literals = shelved.chunk_by(|a, b| a.0 == b.0).map(|same| {
                let start = filed.len() as u32;
                filed.extend(same.iter().map(|(_, position)| position));
                (same[0].0.1.into(), start..filed.len() as u32)
            });
            let (placement, length) = shelved[0].0.0;
            shelves.push(Shelf { placement, length, literals: literals.collect() });
        }
        WildcardSet { patterns, filed, shelves }
    }

    /// Gives up once that is more work than trying every pattern.
    fn candidates(&self, text: &[u8], found: &mut Vec<u32>) -> Option<()> {
        let mut lookups_left = self.filed.len().checked_sub(1)?;
        for shelf in &self.shelves {
            for start in shelf.starts(text.len()) {
                lookups_left = lookups_left.checked_sub(1)?;
                if let Some(run) = shelf.literals.get(&text[start..][..shelf.length]) {
                    found.extend(&self.filed[run.start as usize..run.end as usize]);
                    (found.len() <= self.filed.len()).then_some(())?;
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        Some(())
    }

    /// The positions of the patterns that fit, ascending. `work` is working storage.
    pub fn find(&self, text: &[u8], work: &mut Vec<u32>) -> impl Iterator<Item = usize> {
        work.clear();
        if self.candidates(text, work).is_none() {
            work.clear();
            work.extend(0..self.patterns.len() as u32);
        }
        work.iter().map(|&at| at as usize).filter(|&at| self.patterns[at].matches(text))
    }
}
