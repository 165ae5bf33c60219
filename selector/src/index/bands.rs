//! Bitsets for conjunctions that have only ranges left.
//!
//! Each column is cut into slices. For each slice, a row of bits says which entries could pass
//! there, so a message ANDs one row for each column.

use super::build::Statistics;
use super::code_tests::Test;
use super::columns::LOWEST;

const SLICES: usize = 64;
/// A row is one cache line.
pub(super) const BLOCK: usize = 512;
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

/// A run of entries, in blocks. A large one's entries share their rarest column.
pub(super) struct Band {
    first_entry: u32,
    entries: u32,
    /// For each block, what all its entries demand.
    guards: Box<[Test]>,
    slicers: Box<[Slicer]>,
    /// By slicer, slice and block, so that what one message reads lies together.
    rows: Box<[Row]>,
}

/// Reusable storage for [`Band::search`].
#[derive(Debug, Default)]
pub(super) struct BandWork {
    blocks: Vec<u32>,
    passing: Vec<Row>,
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
        const MOST_SLICERS: usize = 24;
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
        Band { first_entry, entries: rarest.len() as u32, guards, slicers, rows }
    }

    /// Calls `found` with every entry that passes, and some that do not.
    #[inline]
    pub fn search(&self, codes: &[u32], band_work: &mut BandWork, mut found: impl FnMut(u32)) {
        let BandWork { blocks, passing } = band_work;
        let (code, mut count) = (codes[self.guards[0].column as usize], 0);
        blocks.resize(self.guards.len().max(blocks.len()), 0);
        for (block, guard) in (0..).zip(&self.guards) {
            blocks[count] = block;
            count += usize::from(guard.admits(code));
        }
        passing.clear();
        passing.resize(count, Row([u64::MAX; WORDS]));
        // No branch here depends on a row, so that many can be on their way from memory.
        for (number, slicer) in self.slicers.iter().enumerate() {
            let slice = number * SLICES + slicer.slice(codes[slicer.column as usize]);
            let rows = &self.rows[slice * self.guards.len()..];
            for (passing, &block) in passing.iter_mut().zip(&*blocks) {
                let row = rows[block as usize].0;
                passing.0.iter_mut().zip(row).for_each(|(passing, word)| *passing &= word);
            }
        }
        for (Row(words), &block) in passing.iter().zip(&*blocks) {
            let mut filled =
                (0..WORDS).fold(0_u32, |all, at| all | u32::from(words[at] != 0) << at);
            while let Some(&(mut word)) = words.get(filled.trailing_zeros() as usize) {
                let first = block * BLOCK as u32 + filled.trailing_zeros() * 64;
                while word != 0 && first + word.trailing_zeros() < self.entries {
                    found(self.first_entry + first + word.trailing_zeros());
                    word &= word - 1;
                }
                filled &= filled - 1;
            }
        }
    }
}
