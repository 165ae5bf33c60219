//! A column is one aspect of one field, with the constants that selectors compare it with.
//!
//! Its codes are [`NULL`], [`MISMATCH`], and then in turn a gap and a constant, in the constants'
//! order: 2 is below the first, 3 is the first, 4 is between it and the second, and so on.

use aho_corasick::AhoCorasick;
use trommel_message::internal::{prefetch, prefetch_all};

use super::dictionary::{Dictionary, Term};
use crate::index::plan::key::{Aspect, Key};
use crate::value::Rules;

pub(crate) const NULL: u32 = 0;
pub(crate) const MISMATCH: u32 = 1;
pub(crate) const LOWEST: u32 = 2;

#[inline]
pub(crate) fn code_of_rank(rank: usize) -> u32 {
    LOWEST + 1 + 2 * rank as u32
}

pub(crate) struct Column {
    /// From 1. Column 0 is NULL for every message.
    pub id: u32,
    pub aspect: Aspect,
    pub rules: Rules,
    pub has_many_codes: bool,
    /// Whether some check asks which member has which of those.
    pub keeps_rows: bool,
    /// Whether a range is tested, so that the gaps must be told apart.
    pub is_ordered: bool,
    numbers: Vec<u64>,
    guide: Guide,
    texts: Dictionary,
    /// In order, if that matters.
    ranked: Vec<Term>,
    pub finder: Option<Box<AhoCorasick>>,
}

/// Spares a binary search over many numbers all but its last steps, and their cache misses.
#[derive(Default)]
struct Guide {
    lowest: u64,
    shift: u32,
    /// The rank at which each cell starts, and the last one ends. Empty for few numbers.
    starts: Box<[u32]>,
}

impl Guide {
    fn to(numbers: &[u64]) -> Guide {
        if numbers.len() < 16 {
            return Guide::default();
        }
        // An outlier, such as 0, would leave all the others in a few cells.
        let (outliers, cells) = (numbers.len().div_ceil(64), numbers.len() / 2);
        let (lowest, highest) = (numbers[outliers], numbers[numbers.len() - 1 - outliers]);
        let shift = u64::BITS - ((highest - lowest) / cells as u64).leading_zeros();
        let mut guide = Guide { lowest, shift, starts: vec![0; cells + 1].into() };
        for &number in numbers {
            guide.starts[guide.cell(number) + 1] += 1;
        }
        (0..cells).for_each(|cell| guide.starts[cell + 1] += guide.starts[cell]);
        guide
    }

    #[inline]
    fn cell(&self, number: u64) -> usize {
        (number.saturating_sub(self.lowest) >> self.shift).min(self.starts.len() as u64 - 2)
            as usize
    }

    /// How many of `numbers` are below `number`.
    #[inline(always)]
    fn rank(&self, numbers: &[u64], number: u64) -> usize {
        let (mut start, mut end) = (0, numbers.len());
        if !self.starts.is_empty() {
            let cell = self.cell(number);
            (start, end) = (self.starts[cell] as usize, self.starts[cell + 1] as usize);
            // A search of a fixed length takes no guess at how many there are.
            let first = start.min(numbers.len() - 8);
            if let Some(few) = numbers[first..].first_chunk::<8>().filter(|_| end - first <= 8) {
                return first + few.partition_point(|&known| known < number);
            }
        }
        start + numbers[start..end].partition_point(|&known| known < number)
    }
}

impl Column {
    pub fn new(id: u32, aspect: Aspect, rules: Rules, has_many_values: bool) -> Column {
        Column {
            id,
            aspect,
            rules,
            has_many_codes: has_many_values || aspect == Aspect::Infix,
            keeps_rows: false,
            is_ordered: false,
            numbers: Vec::new(),
            guide: Guide::default(),
            texts: Dictionary::default(),
            ranked: Vec::new(),
            finder: None,
        }
    }

    pub fn add(&mut self, constant: Key<'_>) {
        match constant {
            Key::Number(bits) => {
                // Most constants repeat, so this keeps the list, and the final sort, small.
                if self.numbers.len() == self.numbers.capacity() && self.numbers.len() >= 1024 {
                    self.sort_numbers();
                    self.numbers.reserve(2 * self.numbers.len());
                }
                self.numbers.push(bits);
            }
            Key::Bytes(bytes) => {
                _ = self.texts.get_or_insert(bytes, code_of_rank(self.texts.len()))
            }
            _ => {}
        }
    }

    fn sort_numbers(&mut self) {
        self.numbers.sort_unstable();
        self.numbers.dedup();
    }

    /// To be called once all constants are added.
    pub fn finish(&mut self) {
        self.sort_numbers();
        self.numbers.shrink_to_fit();
        self.guide = Guide::to(&self.numbers);
        if self.is_ordered || self.aspect == Aspect::Infix {
            self.ranked = self.texts.rank(code_of_rank);
        }
        if self.aspect == Aspect::Infix {
            // If it cannot be built, the column's values all count as irregular.
            self.finder = AhoCorasick::new(self.ranked.iter().map(|term| self.texts.text(term)))
                .ok()
                .map(Box::new);
        }
    }

    pub fn highest_code(&self) -> u32 {
        code_of_rank(self.numbers.len() + self.texts.len()) - 1
    }

    /// Whether its numbers are likely to be out of cache.
    #[inline(always)]
    pub fn has_many_numbers(&self) -> bool {
        self.numbers.len() >= 2048
    }

    /// For one with many numbers: asks memory for the first thing that ranking this one will read,
    /// or else for the second.
    #[inline(always)]
    pub fn prefetch(&self, number: u64, is_first: bool) {
        let start = &self.guide.starts[self.guide.cell(number)];
        if is_first {
            prefetch(start)
        } else {
            prefetch_all(self.numbers[*start as usize..].get(..8).unwrap_or(&[]))
        }
    }

    #[inline(never)]
    fn gap_of(&self, text: &[u8]) -> u32 {
        code_of_rank(self.ranked.partition_point(|term| self.texts.text(term) < text)) - 1
    }

    /// `None` if the key is irregular.
    #[inline(always)]
    pub fn code(&self, key: Key<'_>) -> Option<u32> {
        Some(match key {
            Key::Bytes(bytes) => match self.texts.get(bytes) {
                Some(code) => code,
                None if self.is_ordered => self.gap_of(bytes),
                None => LOWEST,
            },
            Key::Number(bits) | Key::RoundedNumber(bits) => {
                let rank = self.guide.rank(&self.numbers, bits);
                let is_constant = self.numbers.get(rank) == Some(&bits);
                if is_constant && matches!(key, Key::RoundedNumber(_)) {
                    return None;
                }
                code_of_rank(rank) - u32::from(!is_constant)
            }
            Key::Null => NULL,
            Key::Mismatch => MISMATCH,
            Key::Short => LOWEST,
            Key::Irregular => return None,
        })
    }
}
