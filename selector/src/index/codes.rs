//! What one message's fields come to in each column.

use super::columns::{Column, MISMATCH, NULL, code_of_rank};
use super::key::{self, Aspect, Key};
use crate::session::Session;

/// The codes of one message.
#[derive(Debug, Default)]
pub(super) struct Codes {
    /// By column. One with many codes has its highest there, and its lowest in the next place.
    pub single: Vec<u32>,
    /// Each column with one code, and that code unless it is NULL.
    ones: Vec<(u32, u32)>,
    /// The columns with many codes, and all of those. Sorted in the end.
    several: Vec<(u32, u32)>,
    /// The columns for which a value has no code.
    pub irregular: Vec<u32>,
    /// For each property or step, the visit that last met it, and how often.
    met: Vec<(u64, u32)>,
    visits: u64,
}

impl Codes {
    pub fn reset(&mut self, columns: usize, counters: usize) {
        self.ones.drain(..).for_each(|(column, _)| self.single[column as usize] = NULL);
        for (column, _) in self.several.drain(..) {
            self.single[column as usize..][..2].fill(NULL);
        }
        self.irregular.drain(..).for_each(|column| self.single[column as usize] = NULL);
        if self.single.len() < columns || self.met.len() < counters {
            self.single.resize(columns.max(self.single.len()), NULL);
            self.met.resize(counters.max(self.met.len()), (0, 0));
        }
    }

    /// Numbers one pass over the properties, or over the children of a node.
    #[inline]
    pub fn new_visit(&mut self) -> u64 {
        self.visits += 1;
        self.visits
    }

    /// How often this visit has now met it.
    #[inline]
    pub fn meet(&mut self, counter: u32, visit: u64) -> u32 {
        let met = &mut self.met[counter as usize];
        *met = (visit, if met.0 == visit { met.1 + 1 } else { 1 });
        met.1
    }

    #[inline(always)]
    pub fn record(&mut self, column: &Column, key: Key<'_>, session: &Session<'_>) {
        if column.has_many_codes {
            return self.record_one_of_many(column, key, session);
        }
        match column.code(key) {
            Some(NULL) => {}
            Some(code) => {
                self.single[column.id as usize] = code;
                self.ones.push((column.id, code));
            }
            None => self.irregular.push(column.id),
        }
    }

    #[inline(never)]
    fn record_one_of_many(&mut self, column: &Column, key: Key<'_>, session: &Session<'_>) {
        if self.has_ended(column) {
            return;
        }
        let is_regular = match (key, column.aspect) {
            (Key::Bytes(text), Aspect::Infix) => column.finder.as_ref().is_some_and(|finder| {
                finder.find_overlapping_iter(text).all(|found| {
                    self.add_one_of_many(column.id, code_of_rank(found.pattern().as_usize()));
                    session.meter().spend(1).is_ok()
                })
            }),
            _ => column.code(key).map(|code| self.add_one_of_many(column.id, code)).is_some(),
        };
        if !is_regular {
            self.end(column);
        }
    }

    /// A column with many codes ends at its first irregular value, as an evaluation would.
    fn end(&mut self, column: &Column) {
        self.single[column.id as usize] = MISMATCH;
        self.irregular.push(column.id);
    }

    fn has_ended(&self, column: &Column) -> bool {
        self.single[column.id as usize] != NULL
    }

    /// For a number that is known only within its rounding.
    pub fn record_near(&mut self, column: &Column, (number, error): (f64, f64)) {
        const MOST_CODES: u32 = 1024;
        match [number - error, number + error].map(|end| column.code(key::float_key(end))) {
            _ if self.has_ended(column) => {}
            [Some(low), Some(high)] if high - low < MOST_CODES => {
                (low..=high).for_each(|code| self.add_one_of_many(column.id, code));
            }
            _ => self.end(column),
        }
    }

    #[inline]
    pub fn finish(&mut self) {
        if self.several.is_empty() {
            return;
        }
        self.sort();
        for codes in self.several.chunk_by(|a, b| a.0 == b.0) {
            let (column, lowest) = codes[0];
            // A column that has ended keeps its mark.
            if self.single[column as usize] == NULL {
                self.single[column as usize] = codes[codes.len() - 1].1;
                self.single[column as usize + 1] = lowest;
            }
        }
    }

    fn add_one_of_many(&mut self, column: u32, code: u32) {
        // A million members may share a few codes.
        if self.several.len() == self.several.capacity() && self.several.len() >= 1024 {
            self.sort();
            self.several.reserve(self.several.len());
        }
        self.several.push((column, code));
    }

    fn sort(&mut self) {
        self.several.sort_unstable();
        self.several.dedup();
    }

    /// Every column that has a code, with each of its codes.
    #[inline]
    pub fn found(&self) -> impl Iterator<Item = (u32, u32)> {
        self.ones.iter().chain(&self.several).copied()
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.ones.len() + self.several.len()
    }

    /// The codes of a column that has many, ascending.
    #[inline]
    pub fn many(&self, column: u32) -> impl Iterator<Item = u32> {
        let first = self.several.partition_point(|found| found.0 < column);
        self.several[first..].iter().take_while(move |found| found.0 == column).map(|found| found.1)
    }
}
