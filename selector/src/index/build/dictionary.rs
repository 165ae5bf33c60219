//! A table from texts to numbers, made for the short texts that names and codes nearly always are.

use hashbrown::HashTable;
use trommel_message::internal::hash_bytes;

/// Texts up to this long are compared as two integers, without a look at the pool.
const SHORT: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Term {
    ends: [u64; 2],
    start: u32,
    length: u32,
    pub value: u32,
}

pub(crate) struct Dictionary {
    terms: HashTable<Term>,
    pool: Vec<u8>,
    /// Random for each process, so that subscribers cannot plan collisions.
    seeds: [u64; 2],
}

/// The first and the last bytes. With the length they determine a short text.
#[inline(always)]
fn ends(text: &[u8]) -> [u64; 2] {
    if let (Some(first), Some(last)) = (text.first_chunk(), text.last_chunk()) {
        [u64::from_ne_bytes(*first), u64::from_ne_bytes(*last)]
    } else if let (Some(first), Some(last)) = (text.first_chunk(), text.last_chunk()) {
        [u32::from_ne_bytes(*first).into(), u32::from_ne_bytes(*last).into()]
    } else if let (Some(&first), Some(&last)) = (text.first(), text.last()) {
        [u64::from(first) | u64::from(text[text.len() / 2]) << 8, last.into()]
    } else {
        [0, 0]
    }
}

#[inline(always)]
fn hash(seeds: [u64; 2], ends: [u64; 2], text: &[u8]) -> u64 {
    if text.len() > SHORT {
        return hash_bytes(text);
    }
    let second = (ends[1] ^ seeds[1]).wrapping_add(text.len() as u64);
    let product = u128::from(ends[0] ^ seeds[0]) * u128::from(second);
    (product >> 64) as u64 ^ product as u64
}

impl Term {
    #[inline]
    fn text<'p>(&self, pool: &'p [u8]) -> &'p [u8] {
        &pool[self.start as usize..][..self.length as usize]
    }
}

impl Default for Dictionary {
    fn default() -> Dictionary {
        let seeds = [hash_bytes(b"first"), hash_bytes(b"last")];
        Dictionary { terms: HashTable::new(), pool: Vec::new(), seeds }
    }
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.terms.len()
    }

    #[inline(always)]
    pub fn get(&self, text: &[u8]) -> Option<u32> {
        let ends = ends(text);
        let is_it = |term: &Term| {
            (term.ends[0] == ends[0])
                & (term.ends[1] == ends[1])
                & (term.length as usize == text.len())
                && (text.len() <= SHORT || term.text(&self.pool) == text)
        };
        // `find` would not be inlined.
        for term in self.terms.iter_hash(hash(self.seeds, ends, text)) {
            if is_it(term) {
                return Some(term.value);
            }
        }
        None
    }

    /// The value of `text`, which is `value` if the text is new.
    pub fn get_or_insert(&mut self, text: &[u8], value: u32) -> u32 {
        self.get(text).unwrap_or_else(|| {
            let (start, length) = (self.pool.len() as u32, text.len() as u32);
            self.pool.extend_from_slice(text);
            let rehash = |term: &Term| hash(self.seeds, term.ends, term.text(&self.pool));
            let term = Term { ends: ends(text), start, length, value };
            self.terms.insert_unique(rehash(&term), term, rehash);
            value
        })
    }

    /// Gives each text the value of its rank, and returns the terms in that order.
    pub fn rank(&mut self, value_of_rank: fn(usize) -> u32) -> Vec<Term> {
        let mut terms: Vec<_> = self.terms.iter_mut().collect();
        terms.sort_unstable_by_key(|term| term.text(&self.pool));
        terms.iter_mut().enumerate().for_each(|(rank, term)| term.value = value_of_rank(rank));
        terms.into_iter().map(|term| *term).collect()
    }

    #[inline]
    pub fn text(&self, term: &Term) -> &[u8] {
        term.text(&self.pool)
    }
}
