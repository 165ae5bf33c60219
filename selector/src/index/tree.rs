//! Where conjunctions are filed.
//!
//! A bucket holds the conjunctions whose equalities so far all hold. A crowded bucket files them
//! again, each under its rarest remaining equality. Those that have none stay, and if there are
//! many they get bitsets over slices of their columns.

use std::ops::Range;

use hashbrown::HashTable;

use super::build::{Statistics, is_constant};
use super::columns::LOWEST;
use super::read::Codes;
use super::search::{Test, Tests};

/// Up to this many entries are scanned faster than they could be looked up.
const CROWDED: usize = 32;
/// Below the root, a column is worth a lookup if this many conjunctions can be filed under it.
const WORTH_A_LOOKUP: usize = 6;
const DEEPEST: usize = 6;
/// An IN is filed under each of its values, so a second one multiplies.
const MOST_COPIES: usize = 24;
const WORTH_BITSETS: usize = 64;
const SLICES: usize = 64;
/// One cache line.
const BLOCK: usize = 512;

pub(super) struct Conjunction {
    /// Its tests are in the order of their chances, the rarest first.
    pub first_test: u32,
    pub tag: u32,
}

/// Carries two tests, so that most are turned away without a second look into memory.
#[derive(Clone, Copy)]
struct Entry {
    tests: [Test; 2],
    first_test: u32,
    tag: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bucket {
    first_entry: u32,
    entries: u32,
    /// An index into [`Tree::crowds`]; 0 for none.
    crowd: u32,
}

#[derive(Default)]
struct Crowd {
    /// The columns that it is split by, ascending, and whether each has many codes.
    columns: Vec<(u32, bool)>,
    blocks: Vec<Block>,
}

struct Edge {
    key: [u32; 3],
    bucket: Bucket,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Row([u64; BLOCK / 64]);

/// Up to [`BLOCK`] entries. For each slice of some columns, a row says which could pass there.
struct Block {
    /// What all of them demand.
    guard: Test,
    entries: Range<u32>,
    slicers: Range<u32>,
}

#[derive(Clone, Copy)]
struct Slicer {
    column: u32,
    factor: u32,
}

impl Slicer {
    fn new(column: u32, statistics: &[Statistics]) -> Slicer {
        Slicer {
            column,
            factor: (((SLICES as u64 - 1) << 26)
                / u64::from(statistics[column as usize].highest_code + 1))
                as u32,
        }
    }

    /// NULL and mismatch have slice 0 to themselves.
    #[inline]
    fn slice(self, code: u32) -> usize {
        if code < LOWEST {
            0
        } else {
            1 + ((u64::from(code) * u64::from(self.factor)) >> 26) as usize
        }
    }
}

#[derive(Default)]
pub(super) struct Tree {
    root: Bucket,
    crowds: Vec<Crowd>,
    /// By crowd, column and code.
    edges: HashTable<Edge>,
    entries: Vec<Entry>,
    slicers: Vec<Slicer>,
    /// [`SLICES`] for each slicer.
    rows: Vec<Row>,
}

/// The keys are small numbers that this index gave out, so no sender can choose them.
#[inline]
fn hash([crowd, column, code]: [u32; 3]) -> u64 {
    let product = u128::from((u64::from(crowd) << 32 | u64::from(code)) ^ u64::from(column) << 20)
        * 0x9E37_79B9_7F4A_7C15;
    (product >> 64) as u64 ^ product as u64
}

impl Tree {
    pub const NO_MORE_TESTS: u32 = u32::MAX;

    /// Adds to `survivors` every conjunction that passes, and some that do not.
    pub fn search(
        &self,
        codes: &Codes,
        buckets: &mut Vec<Bucket>,
        survivors: &mut Vec<(u32, u32)>,
    ) {
        buckets.clear();
        buckets.push(self.root);
        // Breadth first, so that the processor can wait for many cache misses at once.
        let mut next = 0;
        while let Some(&Bucket { crowd: number, .. }) = buckets.get(next) {
            next += 1;
            if number == 0 {
                continue;
            }
            let crowd = &self.crowds[number as usize];
            let mut follow = |column: u32, code: u32| {
                let key = [number, column, code];
                if is_constant(code)
                    && let Some(edge) = self.edges.find(hash(key), |edge| edge.key == key)
                {
                    buckets.push(edge.bucket);
                }
            };
            if crowd.columns.len() > codes.found.len() {
                codes.found.iter().for_each(|&(column, code)| follow(column, code));
            } else {
                for &(column, has_many) in &crowd.columns {
                    if has_many {
                        codes.many(column).for_each(|code| follow(column, code))
                    } else {
                        follow(column, codes.single[column as usize])
                    }
                }
            }
            for block in crowd
                .blocks
                .iter()
                .filter(|block| block.guard.admits(codes.single[block.guard.column as usize]))
            {
                self.search_block(block, &codes.single, survivors);
            }
        }
        for bucket in buckets.iter() {
            for entry in &self.entries[bucket.first_entry as usize..][..bucket.entries as usize] {
                entry.offer(&codes.single, survivors);
            }
        }
    }

    #[inline]
    fn search_block(&self, block: &Block, codes: &[u32], survivors: &mut Vec<(u32, u32)>) {
        let mut passing = [u64::MAX; BLOCK / 64];
        for number in block.slicers.start as usize..block.slicers.end as usize {
            let slicer = self.slicers[number];
            let row = &self.rows[number * SLICES + slicer.slice(codes[slicer.column as usize])];
            passing.iter_mut().zip(row.0).for_each(|(passing, word)| *passing &= word);
        }
        let entries = &self.entries[block.entries.start as usize..block.entries.end as usize];
        for (mut word, entries) in passing.into_iter().zip(entries.chunks(64)) {
            while let Some(entry) = entries.get(word.trailing_zeros() as usize) {
                entry.offer(codes, survivors);
                word &= word - 1;
            }
        }
    }

    pub fn build(conjunctions: &[Conjunction], tests: &Tests, statistics: &[Statistics]) -> Tree {
        let tree = Tree { crowds: vec![Crowd::default()], ..Tree::default() };
        let mut builder = Builder { tree, conjunctions, tests, statistics };
        let items = (0..conjunctions.len() as u32).map(|conjunction| Item {
            conjunction,
            used: 0,
            copies: 1,
        });
        builder.tree.root = builder.bucket(items, 0);
        builder.tree.entries.shrink_to_fit();
        builder.tree.rows.shrink_to_fit();
        builder.tree
    }
}

impl Entry {
    #[inline]
    fn offer(&self, codes: &[u32], survivors: &mut Vec<(u32, u32)>) {
        let [first, second] = self.tests;
        if first.admits(codes[first.column as usize]) & second.admits(codes[second.column as usize])
        {
            survivors.push((self.first_test, self.tag));
        }
    }
}

/// A conjunction on its way down the tree.
#[derive(Clone, Copy)]
struct Item {
    conjunction: u32,
    /// A bit for each of its first tests that the way here has made.
    used: u16,
    copies: u16,
}

struct Builder<'b> {
    tree: Tree,
    conjunctions: &'b [Conjunction],
    tests: &'b Tests,
    statistics: &'b [Statistics],
}

impl<'b> Builder<'b> {
    /// The tests still to make, with their places in the conjunction.
    fn unused(&self, item: Item) -> impl Iterator<Item = (u32, Test)> + use<'b> {
        let mut is_past_last = false;
        let tests = self.tests.tests
            [self.conjunctions[item.conjunction as usize].first_test as usize..]
            .iter();
        (0..)
            .zip(tests.take_while(move |test| {
                !std::mem::replace(&mut is_past_last, test.column & Test::LAST != 0)
            }))
            .filter(move |(place, _)| {
                item.used.checked_shr(*place).is_none_or(|used| used & 1 == 0)
            })
            .map(|(place, test)| (place, Test { column: test.column & !Test::LAST, ..*test }))
    }

    fn intervals(&self, set: Test) -> &'b [[u32; 2]] {
        self.tests.edges[set.low as usize..][..set.span as usize].as_chunks().0
    }

    /// The rarest test that the item can be filed under, its place, and how many codes pass it.
    fn equality(&self, item: Item) -> Option<(u32, Test, usize)> {
        self.unused(item).take_while(|(place, _)| *place < u16::BITS).find_map(|(place, test)| {
            let count = match test.column & Test::SET {
                0 => (test.span == 0 && is_constant(test.low)).then_some(1)?,
                _ => self
                    .intervals(test)
                    .iter()
                    .all(|&[low, end]| end == low + 1 && is_constant(low))
                    .then_some(test.span as usize / 2)?,
            };
            (count == 1 || item.copies == 1 || count * usize::from(item.copies) <= MOST_COPIES)
                .then_some((place, test, count))
        })
    }

    /// The range around what passes, where the column has one code; else a test that always passes.
    fn hull(&self, test: Test) -> Test {
        if test.column & Test::SET == 0 {
            return test;
        }
        match (self.intervals(test).first(), self.intervals(test).last()) {
            (Some(&[low, _]), Some(&[_, end])) if test.column & Test::MANY == 0 => {
                Test { column: test.column & Test::COLUMN, low, span: end - 1 - low }
            }
            _ => Test::ALWAYS,
        }
    }

    fn bucket(&mut self, items: impl ExactSizeIterator<Item = Item>, depth: usize) -> Bucket {
        if depth > 0 && items.len() <= CROWDED {
            return self.scanned(items, 0);
        }
        let (mut staying, mut moving) = (Vec::new(), Vec::new());
        for item in items {
            match self.equality(item).filter(|_| depth < DEEPEST) {
                Some((place, test, count)) => {
                    moving.push((test.column & Test::COLUMN, place, test, count, item))
                }
                None => staying.push(item),
            }
        }
        moving.sort_unstable_by_key(|moving| moving.0);
        let (number, mut crowd) = (self.tree.crowds.len() as u32, Crowd::default());
        self.tree.crowds.push(Crowd::default());
        for group in moving.chunk_by(|a, b| a.0 == b.0) {
            let (column, has_many) =
                (group[0].0, self.statistics[group[0].0 as usize].has_many_codes);
            // With very many columns the search goes by the message's codes, and lookups are free.
            if depth > 0 && group.len() < WORTH_A_LOOKUP && moving.len() < 16 * CROWDED {
                staying.extend(group.iter().map(|moving| moving.4));
                continue;
            }
            crowd.columns.push((column, has_many));
            let mut filed = Vec::with_capacity(group.iter().map(|moving| moving.3).sum());
            for &(_, place, test, count, item) in group {
                let copies = item.copies.saturating_mul(count.try_into().unwrap_or(u16::MAX));
                let item = Item { used: item.used | 1 << place, copies, ..item };
                match test.column & Test::SET {
                    0 => filed.push((test.low, item)),
                    _ => filed.extend(self.intervals(test).iter().map(|&[code, _]| (code, item))),
                }
            }
            filed.sort_unstable_by_key(|(code, _)| *code);
            for same_code in filed.chunk_by(|a, b| a.0 == b.0) {
                let (key, bucket) = (
                    [number, column, same_code[0].0],
                    self.bucket(
                        same_code.iter().map(|filed| filed.1).collect::<Vec<_>>().into_iter(),
                        depth + 1,
                    ),
                );
                self.tree
                    .edges
                    .insert_unique(hash(key), Edge { key, bucket }, |edge| hash(edge.key));
            }
        }
        if staying.len() >= WORTH_BITSETS {
            crowd.blocks = self.blocks(std::mem::take(&mut staying));
        }
        self.tree.crowds[number as usize] = crowd;
        self.scanned(staying.into_iter(), number)
    }

    fn scanned(&mut self, items: impl ExactSizeIterator<Item = Item>, crowd: u32) -> Bucket {
        let bucket = Bucket {
            first_entry: self.tree.entries.len() as u32,
            entries: items.len() as u32,
            crowd,
        };
        for item in items {
            let Conjunction { first_test, tag } = self.conjunctions[item.conjunction as usize];
            let (mut entry, mut carried) =
                (Entry { tests: [Test::ALWAYS; 2], first_test: Tree::NO_MORE_TESTS, tag }, 0);
            for (_, test) in self.unused(item) {
                if carried == 2 || test.column & Test::SET != 0 {
                    entry.first_test = first_test;
                }
                if carried == 2 {
                    break;
                }
                entry.tests[carried] = self.hull(test);
                carried += usize::from(entry.tests[carried].column != 0);
            }
            self.tree.entries.push(entry);
        }
        bucket
    }

    /// Neighbours in a block share their rarest column, and lie close on it, so that its guard
    /// turns most messages away.
    fn blocks(&mut self, items: Vec<Item>) -> Vec<Block> {
        let rarest = |item: Item| {
            self.unused(item)
                .map(|(_, test)| self.hull(test))
                .find(|hull| hull.column != 0)
                .unwrap_or(Test::ALWAYS)
        };
        let mut items: Vec<_> = items.into_iter().map(|item| (rarest(item), item)).collect();
        items.sort_unstable_by_key(|(test, _)| {
            (test.column, u64::from(test.low) * 2 + u64::from(test.span))
        });
        let mut blocks = Vec::new();
        let mut rest = items.as_slice();
        while let Some(&(first, _)) = rest.first() {
            let same_column =
                rest.iter().take(BLOCK).take_while(|(test, _)| test.column == first.column).count();
            let members;
            (members, rest) = rest.split_at(if same_column >= BLOCK / 2 {
                same_column
            } else {
                BLOCK.min(rest.len())
            });
            let (low, high) = members.iter().fold((u32::MAX, 0), |(low, high), (test, _)| {
                (low.min(test.low), high.max(test.low + test.span))
            });
            let guard = if same_column == members.len() {
                Test { column: first.column, low, span: high - low }
            } else {
                Test::ALWAYS
            };
            let slicers = self.slice(members.iter().map(|(_, item)| *item));
            let Bucket { first_entry, entries, .. } =
                self.scanned(members.iter().map(|(_, item)| *item), 0);
            blocks.push(Block { guard, entries: first_entry..first_entry + entries, slicers });
        }
        blocks
    }

    fn slice(&mut self, members: impl ExactSizeIterator<Item = Item>) -> Range<u32> {
        const MOST_SLICERS: usize = 24;
        let worth_a_row = members.len() / 64 + 2;
        let hulls_of = |(bit, item)| {
            self.unused(item).map(|(_, test)| self.hull(test)).map(move |hull| (hull, bit))
        };
        let mut hulls: Vec<(Test, usize)> =
            members.enumerate().flat_map(hulls_of).filter(|(hull, _)| hull.column != 0).collect();
        hulls.sort_by_key(|(hull, _)| hull.column);
        // One test a column and entry, since a second would undo the first's bits.
        hulls.dedup_by_key(|(hull, bit)| (hull.column, *bit));
        let mut columns: Vec<_> = hulls
            .chunk_by(|a, b| a.0.column == b.0.column)
            .filter(|column| column.len() >= worth_a_row)
            .collect();
        columns.sort_by_key(|column| std::cmp::Reverse(column.len()));
        let first = self.tree.slicers.len() as u32;
        for column in columns.into_iter().take(MOST_SLICERS) {
            let slicer = Slicer::new(column[0].0.column, self.statistics);
            let (mut row, mut flips) =
                ([u64::MAX; BLOCK / 64], vec![[0_u64; BLOCK / 64]; SLICES + 1]);
            for &(hull, bit) in column {
                for slice in [0, slicer.slice(hull.low), slicer.slice(hull.low + hull.span) + 1] {
                    flips[slice][bit / 64] ^= 1 << (bit % 64);
                }
            }
            self.tree.slicers.push(slicer);
            self.tree.rows.extend(flips[..SLICES].iter().map(|flips| {
                row.iter_mut().zip(flips).for_each(|(word, flip)| *word ^= flip);
                Row(row)
            }));
        }
        first..self.tree.slicers.len() as u32
    }
}
