//! Building the tree.
//!
//! A crowded bucket files its conjunctions again, each under its rarest remaining equality. Those
//! that have none but a narrow range are filed under the one or two cells that it touches. The rest
//! stay, and if there are many they get bitsets.

use super::bands::{BLOCK, Band, WideEntry};
use super::code_tests::{Test, Tests};
use super::columns::LOWEST;
use super::tree::{Bucket, Cells, Crowd, Edge, FiledPlan, Survivor, Tree, hash};
use super::{Statistics, is_constant};

/// Up to this many entries are scanned faster than they could be looked up.
const CROWDED: usize = 32;
/// Below the root, a column is worth a lookup if this many conjunctions can be filed under it.
const WORTH_A_LOOKUP: usize = 6;
const DEEPEST: usize = 6;
/// An IN is filed under each of its values, so a second one multiplies.
const MOST_COPIES: usize = 24;
const WORTH_BITSETS: usize = 64;
/// A range is narrow if its column has room for so many of it.
const NARROW: u32 = 128;
/// The same for a column with many codes, on which bitsets can test only one end of a range.
const NARROW_AMONG_MANY: u32 = 8;

pub(crate) struct Conjunction {
    /// Its tests are in the order of their chances, the rarest first.
    pub first_test: u32,
    pub tag: u32,
}

pub(crate) fn file(conjunctions: &[Conjunction], tests: &Tests, statistics: &[Statistics]) -> Tree {
    let tree = Tree { crowds: vec![Crowd::default()], ..Tree::default() };
    let mut builder = Builder { tree, conjunctions, tests, statistics };
    let items =
        (0..conjunctions.len() as u32).map(|conjunction| Item { conjunction, used: 0, copies: 1 });
    builder.tree.root = builder.bucket(&items.collect::<Vec<_>>(), 0);
    builder.tree.entries.shrink_to_fit();
    builder.tree.wide_entries.shrink_to_fit();
    builder.tree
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
        (0..)
            .zip(self.tests.rest(self.conjunctions[item.conjunction as usize].first_test))
            .filter(move |(place, _)| {
                item.used.checked_shr(*place).is_none_or(|used| used & 1 == 0)
            })
            .map(|(place, test)| (place, Test { column: test.column & !Test::LAST, ..test }))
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

    /// The lowest and the highest code that pass.
    fn ends(&self, test: Test) -> Option<(u32, u32)> {
        match test.column & Test::SET {
            0 => Some((test.low, test.low + test.span)),
            _ => Some((self.intervals(test).first()?[0], self.intervals(test).last()?[1] - 1)),
        }
    }

    /// A range that holds whenever the test does. Of many codes, it tests the highest or the lowest.
    fn hull(&self, test: Test) -> Test {
        let (column, Some((low, high))) = (test.column & Test::COLUMN, self.ends(test)) else {
            return Test::ALWAYS;
        };
        match test.column & Test::MANY {
            0 => Test { column, low, span: high - low },
            _ if low > LOWEST => {
                Test { column, low, span: self.statistics[column as usize].highest_code - low }
            }
            _ => Test { column: column + 1, low: 0, span: high },
        }
    }

    /// If the item's rarest test is a narrow range: its size of cell, and its first and last cell.
    fn narrow_range(&self, item: Item) -> Option<(Cells, u32, u32)> {
        let (_, test) = self.unused(item).next()?;
        let (column, (low, high)) = (test.column & Test::COLUMN, self.ends(test)?);
        let Statistics { highest_code, has_many_codes, .. } = self.statistics[column as usize];
        // In steps, so that a message has few sizes to look up.
        let shift = (u32::BITS - (high - low).leading_zeros()).max(1).next_multiple_of(3);
        let room = if has_many_codes { NARROW_AMONG_MANY } else { NARROW };
        (highest_code.checked_shr(shift)? >= room).then_some((
            Cells { column, has_many_codes, shift },
            low >> shift,
            high >> shift,
        ))
    }

    /// Takes the items with narrow ranges out of `items`, and files them.
    fn file_in_cells(&mut self, crowd: u32, items: &mut Vec<Item>) -> Vec<Cells> {
        let mut narrow = Vec::new();
        items.retain(|&item| {
            self.narrow_range(item).map(|range| narrow.push((range, item))).is_none()
        });
        narrow.sort_by_key(|((cells, ..), _)| *cells);
        let mut sizes = Vec::new();
        for group in narrow.chunk_by(|a, b| a.0.0 == b.0.0) {
            if group.len() <= CROWDED {
                items.extend(group.iter().map(|(_, item)| item));
                continue;
            }
            let cells = group[0].0.0;
            let filed = group
                .iter()
                .flat_map(|&((_, first, last), item)| (first..=last).map(move |cell| (cell, item)));
            self.add_edges(filed.collect(), |cell| cells.key(crowd, cell), DEEPEST);
            sizes.push(cells);
        }
        sizes
    }

    /// Makes a bucket of the items that share a number.
    fn add_edges(
        &mut self,
        mut filed: Vec<(u32, Item)>,
        key_of: impl Fn(u32) -> [u32; 3],
        depth: usize,
    ) {
        filed.sort_unstable_by_key(|(number, _)| *number);
        let mut sharing = Vec::new();
        for same in filed.chunk_by(|a, b| a.0 == b.0) {
            sharing.clear();
            sharing.extend(same.iter().map(|filed| filed.1));
            let (key, bucket) = (key_of(same[0].0), self.bucket(&sharing, depth));
            self.tree.edges.insert_unique(hash(key), Edge { key, bucket }, |edge| hash(edge.key));
        }
    }

    fn bucket(&mut self, items: &[Item], depth: usize) -> Bucket {
        if depth > 0 && items.len() <= CROWDED {
            return self.scanned(items);
        }
        let (mut staying, mut moving) = (Vec::new(), Vec::with_capacity(items.len()));
        for &item in items {
            match self.equality(item).filter(|_| depth < DEEPEST) {
                Some((place, test, count)) => {
                    moving.push((test.column & Test::COLUMN, place, test, count, item))
                }
                None => staying.push(item),
            }
        }
        moving.sort_unstable_by_key(|moving| moving.0);
        let (number, mut crowd, mut low_columns) =
            (self.tree.crowds.len() as u32, Crowd::default(), 0);
        self.tree.crowds.push(Crowd::default());
        for group in moving.chunk_by(|a, b| a.0 == b.0) {
            // With very many columns the search goes by the message's codes, and lookups are free.
            if depth > 0 && group.len() < WORTH_A_LOOKUP && moving.len() < 16 * CROWDED {
                staying.extend(group.iter().map(|moving| moving.4));
                continue;
            }
            let column = group[0].0;
            match (column, self.statistics[column as usize].has_many_codes) {
                (..u64::BITS, false) => low_columns |= 1 << column,
                other => crowd.columns.push(other),
            }
            let mut filed = Vec::with_capacity(group.iter().map(|moving| moving.3).sum());
            for &(_, place, test, count, item) in group {
                let copies = item.copies.saturating_mul(count.try_into().unwrap_or(u16::MAX));
                let item = Item { used: item.used | 1 << place, copies, ..item };
                match test.column & Test::SET {
                    0 => filed.push((test.low, item)),
                    _ => filed.extend(self.intervals(test).iter().map(|&[code, _]| (code, item))),
                }
            }
            self.add_edges(filed, |code| [number, column, code], depth + 1);
        }
        if depth < DEEPEST && staying.len() > CROWDED {
            crowd.cells = self.file_in_cells(number, &mut staying);
        }
        if staying.len() >= WORTH_BITSETS {
            crowd.bands = self.bands(std::mem::take(&mut staying));
        }
        if !(crowd.columns.is_empty() && crowd.cells.is_empty() && crowd.bands.is_empty()) {
            low_columns |= Bucket::HAS_MORE;
        }
        self.tree.crowds[number as usize] = crowd;
        Bucket { crowd: number, low_columns, ..self.scanned(&staying) }
    }

    fn scanned(&mut self, items: &[Item]) -> Bucket {
        let first_entry = self.tree.entries.len() as u32;
        for &item in items {
            let (tests, Survivor { first_test, tag }) = self.carried(item, u32::MAX);
            self.tree.entries.push(FiledPlan { tests, first_test, tag });
        }
        Bucket { first_entry, entries: items.len() as u32, ..Bucket::default() }
    }

    /// The hulls of the item's first tests on columns up to `highest`, and what is left after them.
    fn carried<const COUNT: usize>(&self, item: Item, highest: u32) -> ([Test; COUNT], Survivor) {
        let Conjunction { first_test, tag } = self.conjunctions[item.conjunction as usize];
        let (mut tests, mut carried, mut left) = ([Test::ALWAYS; COUNT], 0, Tree::NO_MORE_TESTS);
        for (place, test) in self.unused(item) {
            let hull =
                Some(self.hull(test)).filter(|hull| carried < COUNT && hull.column <= highest);
            if hull.is_none() || test.column & Test::SET != 0 {
                left = left.min(first_test + place);
            }
            let Some(hull) = hull else { break };
            tests[carried] = hull;
            carried += usize::from(hull.column != 0);
        }
        (tests, Survivor { first_test: left, tag })
    }

    /// The hulls that say something, the rarest first.
    fn hulls(&self, item: Item) -> impl Iterator<Item = Test> {
        self.unused(item).map(|(_, test)| self.hull(test)).filter(|hull| hull.column != 0)
    }

    fn bands(&mut self, items: Vec<Item>) -> Vec<Band> {
        let rarest = |item: Item| self.hulls(item).next().unwrap_or(Test::ALWAYS);
        let mut items: Vec<_> = items.into_iter().map(|item| (rarest(item), item)).collect();
        items.sort_unstable_by_key(|(test, _)| test.column);
        let (mut bands, mut mixed) = (Vec::new(), Vec::new());
        for same_column in items.chunk_by_mut(|a, b| a.0.column == b.0.column) {
            if same_column.len() < BLOCK / 2 {
                mixed.extend(same_column.iter().map(|&(_, item)| (Test::ALWAYS, item)));
            } else {
                gather_neighbours(same_column);
                bands.push(self.band(same_column));
            }
        }
        bands.extend(mixed.chunks(BLOCK).map(|members| self.band(members)));
        bands
    }

    fn band(&mut self, members: &[(Test, Item)]) -> Band {
        let (guards, items): (Vec<_>, Vec<_>) = members.iter().copied().unzip();
        let first_entry = self.tree.wide_entries.len() as u32;
        for &item in &items {
            let (tests, rest) = self.carried(item, u16::MAX.into());
            self.tree.wide_entries.push(WideEntry::new(tests, rest));
        }
        let hulls =
            (0..).zip(items).flat_map(|(at, item)| self.hulls(item).map(move |hull| (hull, at)));
        Band::new(first_entry, &guards, hulls.collect(), self.statistics)
    }
}

/// Orders ranges so that each block's lie close at both ends, which keeps its guard narrow.
fn gather_neighbours(members: &mut [(Test, Item)]) {
    if members.len() <= BLOCK {
        return;
    }
    type End = fn(&(Test, Item)) -> u32;
    let ends: [End; 2] = [|(test, _)| test.low, |(test, _)| test.low + test.span];
    let middle = members.len().div_ceil(BLOCK) / 2 * BLOCK;
    let mut width_if_split_by = |end: End| {
        members.select_nth_unstable_by_key(middle, end);
        let (before, after) = members.split_at(middle);
        let width = |part: &[(Test, Item)]| {
            let (low, high) = (part.iter().map(ends[0]).min(), part.iter().map(ends[1]).max());
            u64::from(high.unwrap_or(0) - low.unwrap_or(0)) * part.len() as u64
        };
        width(before) + width(after)
    };
    if width_if_split_by(ends[0]) < width_if_split_by(ends[1]) {
        members.select_nth_unstable_by_key(middle, ends[0]);
    }
    let (before, after) = members.split_at_mut(middle);
    gather_neighbours(before);
    gather_neighbours(after);
}
