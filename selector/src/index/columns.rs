//! A column is one aspect of one field, with the constants that selectors compare it with.
//!
//! Its codes are [`NULL`], [`MISMATCH`], and then in turn a gap and a constant, in the constants'
//! order: 2 is below the first, 3 is the first, 4 is between it and the second, and so on.

use aho_corasick::AhoCorasick;
use hashbrown::HashTable;
use trommel_message::internal::{hash_bytes, same_bytes};

use super::key::{Aspect, Key};
use crate::value::Rules;

pub(super) const NULL: u32 = 0;
pub(super) const MISMATCH: u32 = 1;
pub(super) const LOWEST: u32 = 2;

#[inline]
pub(super) fn code_of_rank(rank: usize) -> u32 {
    LOWEST + 1 + 2 * rank as u32
}

pub(super) struct Column {
    /// From 1. Column 0 is NULL for every message.
    pub id: u32,
    pub aspect: Aspect,
    pub rules: Rules,
    pub has_many_codes: bool,
    /// Whether a range is tested, so that the gaps must be told apart.
    pub is_ordered: bool,
    numbers: Vec<u64>,
    texts: Vec<Text>,
    table: HashTable<Text>,
    pool: Vec<u8>,
    pub finder: Option<Box<AhoCorasick>>,
}

#[derive(Clone, Copy)]
struct Text {
    start: u32,
    length: u32,
    code: u32,
}

impl Text {
    #[inline]
    fn bytes<'p>(&self, pool: &'p [u8]) -> &'p [u8] {
        &pool[self.start as usize..][..self.length as usize]
    }
}

impl Column {
    pub fn new(id: u32, aspect: Aspect, rules: Rules, has_many_values: bool) -> Column {
        Column {
            id,
            aspect,
            rules,
            has_many_codes: has_many_values || aspect == Aspect::Infix,
            is_ordered: false,
            numbers: Vec::new(),
            texts: Vec::new(),
            table: HashTable::new(),
            pool: Vec::new(),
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
                let (pool, code) = (&self.pool, code_of_rank(self.table.len()));
                let entry = self.table.entry(
                    hash_bytes(bytes),
                    |known| same_bytes(known.bytes(pool), bytes),
                    |known| hash_bytes(known.bytes(pool)),
                );
                if entry
                    .or_insert(Text { start: pool.len() as u32, length: bytes.len() as u32, code })
                    .get()
                    .code
                    == code
                {
                    self.pool.extend_from_slice(bytes);
                }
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
        if self.is_ordered || self.aspect == Aspect::Infix {
            let mut texts: Vec<_> = self.table.iter_mut().collect();
            texts.sort_unstable_by_key(|text| text.bytes(&self.pool));
            texts.iter_mut().enumerate().for_each(|(rank, text)| text.code = code_of_rank(rank));
            self.texts = texts.into_iter().map(|text| *text).collect();
        }
        if self.aspect == Aspect::Infix {
            // If it cannot be built, the column's values all count as irregular.
            self.finder = AhoCorasick::new(self.texts.iter().map(|text| text.bytes(&self.pool)))
                .ok()
                .map(Box::new);
        }
    }

    pub fn highest_code(&self) -> u32 {
        code_of_rank(self.numbers.len() + self.table.len()) - 1
    }

    /// `None` if the key is irregular.
    #[inline]
    pub fn code(&self, key: Key<'_>) -> Option<u32> {
        Some(match key {
            Key::Bytes(bytes) => match self
                .table
                .find(hash_bytes(bytes), |known| same_bytes(known.bytes(&self.pool), bytes))
            {
                Some(text) => text.code,
                None if self.is_ordered => {
                    code_of_rank(self.texts.partition_point(|text| text.bytes(&self.pool) < bytes))
                        - 1
                }
                None => LOWEST,
            },
            Key::Number(bits) | Key::RoundedNumber(bits) => {
                let rank = self.numbers.partition_point(|&known| known < bits);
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
