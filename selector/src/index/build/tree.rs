//! Where conjunctions are filed. A bucket holds those whose equalities so far all hold.
//!
//! A large index is mostly out of cache, so the search goes in waves: each asks memory for all
//! that the next will read.

use hashbrown::HashTable;
use trommel_message::internal::{prefetch, prefetch_all};

use super::bands::{Band, BandWork, WideEntry};
use super::code_tests::Test;
use super::is_constant;
use crate::index::search::codes::Codes;

/// Carries two tests, so that most are turned away without a second look into memory.
#[derive(Clone, Copy)]
pub(crate) struct FiledPlan {
    pub tests: [Test; 2],
    /// Where the tests start that are left to make.
    pub first_test: u32,
    pub tag: u32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed(4))]
pub(crate) struct Bucket {
    pub first_entry: u32,
    pub entries: u32,
    /// An index into [`Tree::crowds`], if it is split further.
    pub crowd: u32,
    /// A bit for each column below 64, with one code, that it is split by.
    pub low_columns: u64,
}

impl Bucket {
    /// In `low_columns`, where no bucket is split by column 0: its [`Crowd`] is not empty.
    pub const HAS_MORE: u64 = 1;
}

#[derive(Default)]
pub(crate) struct Crowd {
    /// The other columns that it is split by, ascending, and whether each has many codes.
    pub columns: Vec<(u32, bool)>,
    /// The sizes of cell in which it has narrow ranges.
    pub cells: Vec<Cells>,
    pub bands: Vec<Band>,
}

/// A column's codes, cut into cells of one size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cells {
    pub column: u32,
    pub has_many_codes: bool,
    /// A cell has two to this power of codes.
    pub shift: u32,
}

impl Cells {
    /// It is that of no equality.
    #[inline]
    pub fn key(self, crowd: u32, cell: u32) -> [u32; 3] {
        [crowd, self.column | 1 << 31, cell << 5 | self.shift]
    }
}

#[repr(align(32))]
pub(crate) struct Edge {
    /// Crowd, column and code.
    pub key: [u32; 3],
    pub bucket: Bucket,
}

#[derive(Default)]
pub(crate) struct Tree {
    pub root: Bucket,
    pub crowds: Vec<Crowd>,
    pub edges: HashTable<Edge>,
    pub entries: Vec<FiledPlan>,
    /// Those of the bands.
    pub wide_entries: Vec<WideEntry>,
}

/// Reusable storage for [`Tree::search`].
#[derive(Debug, Default)]
pub(crate) struct Walk {
    buckets: Vec<Bucket>,
    /// Keys, each with a place in [`Tree::edges`] that may hold it.
    probes: Vec<([u32; 3], usize)>,
    band_work: BandWork,
    /// The entries that bands let through.
    sieved: Vec<u32>,
    /// Only grows; a search says how many count.
    survivors: Vec<Survivor>,
}

/// An entry that passed the tests it carries.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Survivor {
    pub first_test: u32,
    pub tag: u32,
}

/// The keys are small numbers that this index gave out, so no sender can choose them.
#[inline]
pub(crate) fn hash([crowd, column, code]: [u32; 3]) -> u64 {
    let product = u128::from((u64::from(crowd) << 32 | u64::from(code)) ^ u64::from(column) << 20)
        * 0x9E37_79B9_7F4A_7C15;
    (product >> 64) as u64 ^ product as u64
}

impl Tree {
    pub const NO_MORE_TESTS: u32 = u32::MAX;

    /// Every conjunction that passes, and some that do not.
    pub fn search<'w>(&self, codes: &Codes, walk: &'w mut Walk) -> &'w [Survivor] {
        walk.buckets.clear();
        walk.sieved.clear();
        walk.buckets.push(self.root);
        let (mut done, mut offered) = (0, self.root.entries as usize);
        while done < walk.buckets.len() {
            walk.probes.clear();
            for at in std::mem::replace(&mut done, walk.buckets.len())..done {
                self.probe_below(walk.buckets[at], codes, walk);
            }
            for &(key, place) in &walk.probes {
                if let Some(edge) = self.edges.get_bucket(place).filter(|edge| edge.key == key) {
                    prefetch_all(self.entries_of(&edge.bucket));
                    offered += edge.bucket.entries as usize;
                    walk.buckets.push(edge.bucket);
                }
            }
        }
        let Walk { buckets, sieved, survivors, .. } = walk;
        survivors.resize(survivors.len().max(offered + sieved.len()), Survivor::default());
        let (codes, survivors, mut count) = (&*codes.single, &mut **survivors, 0);
        let mut offer = |&FiledPlan { tests: [first, second], first_test, tag }: &FiledPlan| {
            survivors[count] = Survivor { first_test, tag };
            let passes = |test: Test| test.admits(codes[test.column as usize]);
            count += usize::from(passes(first) & passes(second));
        };
        buckets.iter().for_each(|bucket| self.entries_of(bucket).iter().for_each(&mut offer));
        for entry in sieved.iter().map(|&at| &self.wide_entries[at as usize]) {
            survivors[count] = entry.rest;
            count += usize::from(entry.passes(codes));
        }
        &survivors[..count]
    }

    #[inline]
    fn entries_of(&self, bucket: &Bucket) -> &[FiledPlan] {
        &self.entries[bucket.first_entry as usize..][..bucket.entries as usize]
    }

    #[inline]
    fn probe_below(&self, bucket: Bucket, codes: &Codes, walk: &mut Walk) {
        let mut look_up = |key: [u32; 3]| {
            for place in self.edges.iter_hash_buckets(hash(key)) {
                self.edges.get_bucket(place).inspect(|edge| prefetch(*edge));
                walk.probes.push((key, place));
            }
        };
        let mut low_columns = bucket.low_columns & codes.low_constants;
        while low_columns != 0 {
            let column = low_columns.trailing_zeros();
            look_up([bucket.crowd, column, codes.single[column as usize]]);
            low_columns &= low_columns - 1;
        }
        if bucket.low_columns & Bucket::HAS_MORE == 0 {
            return;
        }
        let mut probe = |column: u32, code: u32| {
            if is_constant(code) {
                look_up([bucket.crowd, column, code]);
            }
        };
        let Crowd { columns, cells, bands } = &self.crowds[bucket.crowd as usize];
        if columns.len() > codes.count() {
            let is_done = |column| (bucket.low_columns).checked_shr(column).unwrap_or(0) & 1 == 1;
            let others = codes.found().filter(|found| !is_done(found.0));
            others.for_each(|(column, code)| probe(column, code));
        } else {
            for &(column, has_many) in columns {
                match has_many {
                    true => codes.many(column).iter().for_each(|&code| probe(column, code)),
                    false => probe(column, codes.single[column as usize]),
                }
            }
        }
        for cells in cells {
            let mut last = None;
            let mut probe = |code: u32| {
                let cell = code >> cells.shift;
                if last.replace(cell) != Some(cell) {
                    look_up(cells.key(bucket.crowd, cell));
                }
            };
            match cells.has_many_codes {
                true => codes.many(cells.column).iter().copied().for_each(probe),
                false => probe(codes.single[cells.column as usize]),
            }
        }
        Band::search(bands, &codes.single, &mut walk.band_work, |entry| {
            prefetch(&self.wide_entries[entry as usize]);
            walk.sieved.push(entry);
        });
    }
}
