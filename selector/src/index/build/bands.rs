//! Bitsets for conjunctions that have only ranges left.
//!
//! Each column is cut into slices. For each slice, a row of bits says which entries could pass
//! there, so a message ANDs one row for each column.

use trommel_message::internal::prefetch;

use super::Statistics;
use super::code_tests::Test;
use super::columns::LOWEST;
use super::tree::Survivor;

const SLICES: usize = 64;
const MOST_SLICERS: usize = 24;
/// A row is one cache line.
pub(crate) const BLOCK: usize = 512;
const WORDS: usize = BLOCK / 64;

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Row([u64; WORDS]);

#[derive(Clone, Copy)]
struct Slicer {
    column: u32,
    factor: u32,
}

impl Slicer {
    fn new(column: u32, statistics: &[Statistics]) -> Slicer {
        let codes = u64::from(statistics[column as usize].highest_code + 1);
        Slicer { column, factor: (((SLICES as u64 - 1) << 26) / codes) as u32 }
    }

    /// NULL and mismatch have slice 0 to themselves.
    #[inline]
    fn slice(self, code: u32) -> usize {
        match code {
            ..LOWEST => 0,
            _ => 1 + ((u64::from(code) * u64::from(self.factor)) >> 26) as usize,
        }
    }
}

/// A conjunction in one cache line. Most that the bits let through do pass, so it has room for all
/// their tests.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct WideEntry {
    columns: [u16; WideEntry::TESTS],
    ranges: [[u32; 2]; WideEntry::TESTS],
    pub rest: Survivor,
}

impl WideEntry {
    pub const TESTS: usize = 5;

    pub fn new(tests: [Test; WideEntry::TESTS], rest: Survivor) -> WideEntry {
        let (columns, ranges) =
            (tests.map(|it| it.column as u16), tests.map(|it| [it.low, it.span]));
        WideEntry { columns, ranges, rest }
    }

    #[inline(always)]
    pub fn passes(&self, codes: &[u32]) -> bool {
        let tests = self.columns.iter().zip(self.ranges);
        tests.fold(true, |all, (&column, [low, span])| {
            all & Test { column: 0, low, span }.admits(codes[usize::from(column)])
        })
    }
}

/// A run of wide entries, in blocks. A large one's entries share their rarest column.
pub(crate) struct Band {
    first_entry: u32,
    /// A bit for each entry that the last block has.
    last_block: Row,
    /// For each block, what all its entries demand.
    guards: Box<[Test]>,
    slicers: Box<[Slicer]>,
    /// By slicer, slice and block, so that what one message reads lies together.
    rows: Box<[Row]>,
}

/// Reusable storage for [`Band::search`].
#[derive(Debug, Default)]
pub(crate) struct BandWork {
    blocks: Vec<u32>,
    /// Words with a bit for each entry that passes, and the entry of their lowest bit.
    words: Vec<(u64, u32)>,
}

impl Band {
    /// `rarest` has a test for each entry, all on one column. `hulls` has every test with the
    /// number of its entry.
    pub fn new(
        first_entry: u32,
        rarest: &[Test],
        mut hulls: Vec<(Test, u32)>,
        statistics: &[Statistics],
    ) -> Band {
        let around = |block: &[Test]| {
            let (low, high) = block.iter().fold((u32::MAX, 0), |(low, high), test| {
                (low.min(test.low), high.max(test.low + test.span))
            });
            Test { column: block[0].column, low, span: high - low }
        };
        let guards: Box<[Test]> = rarest.chunks(BLOCK).map(around).collect();
        hulls.sort_by_key(|(hull, _)| hull.column);
        // One test a column and entry, since a second would undo the first's bits.
        hulls.dedup_by_key(|(hull, entry)| (hull.column, *entry));
        let columns = hulls.chunk_by(|a, b| a.0.column == b.0.column);
        let mut columns: Vec<_> =
            columns.filter(|tests| tests.len() >= rarest.len() / 64 + 2).collect();
        columns.sort_by_key(|tests| std::cmp::Reverse(tests.len()));
        columns.truncate(MOST_SLICERS);

        let slicers: Box<[_]> =
            columns.iter().map(|tests| Slicer::new(tests[0].0.column, statistics)).collect();
        let (blocks, size) = (guards.len(), SLICES * guards.len());
        let mut rows = vec![Row([0; WORDS]); slicers.len() * size].into_boxed_slice();
        for ((tests, slicer), rows) in columns.into_iter().zip(&slicers).zip(rows.chunks_mut(size))
        {
            // First the places where a bit flips, and then their running sum.
            rows[..blocks].fill(Row([u64::MAX; WORDS]));
            for &(hull, entry) in tests {
                let (block, bit) = (entry as usize / BLOCK, entry as usize % BLOCK);
                for slice in [0, slicer.slice(hull.low), slicer.slice(hull.low + hull.span) + 1] {
                    if let Some(row) = rows.get_mut(slice * blocks + block) {
                        row.0[bit / 64] ^= 1 << (bit % 64);
                    }
                }
            }
            for at in blocks..size {
                let before = rows[at - blocks].0;
                rows[at].0.iter_mut().zip(before).for_each(|(word, before)| *word ^= before);
            }
        }
        let mut last_block = Row([0; WORDS]);
        (0..=(rarest.len() - 1) % BLOCK).for_each(|bit| last_block.0[bit / 64] |= 1 << (bit % 64));
        Band { first_entry, last_block, guards, slicers, rows }
    }

    /// Adds the count of the blocks whose guards admit the message, those blocks, and for each
    /// slicer where the message's rows start. It asks memory for those rows.
    #[inline]
    fn admit(&self, codes: &[u32], blocks: &mut Vec<u32>) {
        let (code, first, mut count) = (codes[self.guards[0].column as usize], blocks.len() + 1, 0);
        blocks.resize(first + self.guards.len() + self.slicers.len(), 0);
        for (block, guard) in (0..).zip(&self.guards) {
            blocks[first + count] = block;
            count += usize::from(guard.admits(code));
        }
        blocks[first - 1] = count as u32;
        blocks.truncate(first + count + self.slicers.len());
        let (admitted, starts) = blocks[first..].split_at_mut(count);
        for (number, (slicer, start)) in self.slicers.iter().zip(starts).enumerate() {
            let slice = number * SLICES + slicer.slice(codes[slicer.column as usize]);
            *start = (slice * self.guards.len()) as u32;
            admitted.iter().for_each(|&block| prefetch(&self.rows[(*start + block) as usize]));
        }
    }

    /// Calls `found` with every entry of the bands that passes, and some that do not.
    #[inline]
    pub fn search(bands: &[Band], codes: &[u32], work: &mut BandWork, mut found: impl FnMut(u32)) {
        work.blocks.clear();
        // All bands wait for memory together.
        bands.iter().for_each(|band| band.admit(codes, &mut work.blocks));
        let (mut rest, mut count) = (&work.blocks[..], 0);
        let room = WORDS * rest.len() + 1;
        work.words.resize(work.words.len().max(room), (0, 0));
        for band in bands {
            let (blocks, starts);
            (blocks, rest) = rest[1..].split_at(rest[0] as usize);
            (starts, rest) = rest.split_at(band.slicers.len());
            count += band.sieve(blocks, starts, &mut work.words[count..]);
        }
        // No branch here depends on a bit, which no processor could guess.
        while count > 0 {
            let words = &mut work.words[..std::mem::take(&mut count)];
            for at in 0..words.len() {
                let (word, first) = words[at];
                found(first + word.trailing_zeros());
                words[count] = (word & (word - 1), first);
                count += usize::from(words[count].0 != 0);
            }
        }
    }

    /// Writes the words that are not 0, and gives their number.
    #[inline]
    fn sieve(&self, blocks: &[u32], starts: &[u32], words: &mut [(u64, u32)]) -> usize {
        let mut count = 0;
        for &block in blocks {
            let is_last = block as usize + 1 == self.guards.len();
            let mut passing = if is_last { self.last_block.0 } else { [u64::MAX; WORDS] };
            for &start in starts {
                let row = &self.rows[(start + block) as usize];
                passing.iter_mut().zip(row.0).for_each(|(all, word)| *all &= word);
            }
            for (word, at) in passing.into_iter().zip(0..) {
                words[count] = (word, self.first_entry + block * BLOCK as u32 + at * 64);
                count += usize::from(word != 0);
            }
        }
        count
    }
}
