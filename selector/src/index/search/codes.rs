//! What one message's fields come to in each column.

use std::ops::Range;

use trommel_message::internal::Shrink;

use crate::index::build::columns::{Column, NULL, code_of_rank};
use crate::index::build::is_constant;
use crate::index::plan::key::{self, Aspect, Key};
use crate::session::Session;

/// The codes of one message.
#[derive(Debug, Default)]
pub(crate) struct Codes {
    /// By column. One with many codes has its highest there, and its lowest in the next place.
    pub single: Vec<u32>,
    /// Each column with one code, and that code unless it is NULL.
    ones: Vec<(u32, u32)>,
    /// A bit for each of those below 64 whose code is that of a constant.
    pub low_constants: u64,
    /// The columns with many codes that have been read.
    several: Vec<u32>,
    /// By column, for those.
    spreads: Vec<Spread>,
    /// A run for each of them: its codes, ascending.
    distinct: Vec<u32>,
    /// A run for each that keeps rows: row and code, ascending.
    by_row: Vec<(u32, u32)>,
    /// The same by code and row, for the columns that somebody has asked this of.
    by_code: Vec<(u32, u32)>,
    /// The columns for which a value has no code.
    pub irregular: Vec<u32>,
    /// Whether one of those is there only because reading it took too much.
    pub is_cut_short: bool,
    /// For each property or step, the visit that last met it.
    met: Vec<u64>,
    visits: u64,
}

/// Where a column's runs are.
#[derive(Clone, Debug, Default)]
struct Spread {
    distinct: Range<u32>,
    by_row: Range<u32>,
    by_code: Range<u32>,
}

#[inline(always)]
fn run<'r, T>(all: &'r [T], range: &Range<u32>) -> &'r [T] {
    &all[range.start as usize..range.end as usize]
}

impl Codes {
    pub fn reset(&mut self, columns: usize, counters: usize) {
        self.ones.drain(..).for_each(|(column, _)| self.single[column as usize] = NULL);
        if !self.several.is_empty() {
            for column in self.several.drain(..).map(|column| column as usize) {
                self.single[column..][..2].fill(NULL);
                self.spreads[column] = Spread::default();
            }
            self.distinct.clear_and_shrink();
            self.by_row.clear_and_shrink();
            self.by_code.clear_and_shrink();
        }
        self.irregular.clear();
        (self.is_cut_short, self.low_constants) = (false, 0);
        if self.single.len() < columns || self.met.len() < counters {
            self.single.resize(columns.max(self.single.len()), NULL);
            self.spreads.resize(self.single.len(), Spread::default());
            self.met.resize(counters.max(self.met.len()), 0);
        }
    }

    /// Numbers one pass over the properties, or over some children.
    #[inline]
    pub fn new_visit(&mut self) -> u64 {
        self.visits += 1;
        self.visits
    }

    /// Whether this visit meets it for the first time.
    #[inline]
    pub fn meets_first(&mut self, counter: u32, visit: u64) -> bool {
        std::mem::replace(&mut self.met[counter as usize], visit) != visit
    }

    /// For a field with one value.
    #[inline(always)]
    pub fn record(&mut self, column: &Column, key: Key<'_>, session: &Session<'_>) {
        if column.has_many_codes {
            return self.record_many(column, session, |many| many.add(0, key));
        }
        match column.code(key) {
            Some(_) if matches!(key, Key::Null) => {}
            Some(code) => {
                self.single[column.id as usize] = code;
                self.ones.push((column.id, code));
                self.low_constants |=
                    u64::from(is_constant(code) & (column.id < 64)) << (column.id % 64);
            }
            None => self.irregular.push(column.id),
        }
    }

    /// `read` adds the column's values, by ascending rows. It ends at the first irregular one, as
    /// an evaluation would, and then gives `None`.
    #[inline(always)]
    pub fn record_many(
        &mut self,
        column: &Column,
        session: &Session<'_>,
        read: impl FnOnce(&mut Many<'_, '_>) -> Option<()>,
    ) {
        let (first, first_row) = (self.distinct.len(), self.by_row.len());
        if read(&mut Many { codes: self, column, session, first }).is_none() {
            self.irregular.push(column.id);
        }
        if self.distinct.len() > first + 1 {
            self.sort_from(first);
        }
        let codes = &self.distinct[first..];
        if let (Some(&lowest), Some(&highest)) = (codes.first(), codes.last()) {
            self.single[column.id as usize..][..2].copy_from_slice(&[highest, lowest]);
            self.several.push(column.id);
            let spread = &mut self.spreads[column.id as usize];
            spread.distinct = first as u32..self.distinct.len() as u32;
            spread.by_row = first_row as u32..self.by_row.len() as u32;
        }
    }

    #[inline(never)]
    fn sort_from(&mut self, first: usize) {
        let codes = &mut self.distinct[first..];
        codes.sort_unstable();
        let mut kept = 1;
        for at in 1..codes.len() {
            codes[kept] = codes[at];
            kept += usize::from(codes[at] != codes[kept - 1]);
        }
        self.distinct.truncate(first + kept);
    }

    /// Every column that has a code, with each of its codes.
    #[inline]
    pub fn found(&self) -> impl Iterator<Item = (u32, u32)> {
        let codes_of = |&column: &u32| self.many(column).iter().map(move |&code| (column, code));
        self.ones.iter().copied().chain(self.several.iter().flat_map(codes_of))
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.ones.len() + self.distinct.len()
    }

    /// The codes of a column that has many, ascending.
    #[inline]
    pub fn many(&self, column: u32) -> &[u32] {
        run(&self.distinct, &self.spreads[column as usize].distinct)
    }

    /// The codes of one member, in a column that keeps rows.
    #[inline]
    pub fn in_row(&self, column: u32, row: u32) -> impl Iterator<Item = u32> {
        let all = run(&self.by_row, &self.spreads[column as usize].by_row);
        // Mostly each member has one.
        let is_first = |at: usize| {
            all.get(at).is_some_and(|it| it.0 == row) && (at == 0 || all[at - 1].0 < row)
        };
        let first = if is_first(row as usize) {
            row as usize
        } else {
            all.partition_point(|it| it.0 < row)
        };
        all[first..].iter().take_while(move |it| it.0 == row).map(|it| it.1)
    }

    /// Each code of a column that keeps rows, with its row. Ascending.
    pub fn by_code(&mut self, column: u32) -> &[(u32, u32)] {
        let spread = &mut self.spreads[column as usize];
        if spread.by_code.len() != spread.by_row.len() {
            let first = self.by_code.len();
            self.by_code.extend(run(&self.by_row, &spread.by_row).iter().map(|it| (it.1, it.0)));
            self.by_code[first..].sort_unstable();
            spread.by_code = first as u32..self.by_code.len() as u32;
        }
        run(&self.by_code, &spread.by_code)
    }
}

/// A column with many codes, while it is read. Its calls give `None` for an irregular value.
pub(crate) struct Many<'m, 'a> {
    codes: &'m mut Codes,
    column: &'m Column,
    session: &'m Session<'a>,
    /// Where its run of [`Codes::distinct`] starts.
    first: usize,
}

impl Many<'_, '_> {
    #[inline(always)]
    pub fn add(&mut self, row: u32, key: Key<'_>) -> Option<()> {
        match key {
            Key::Bytes(text) if self.column.aspect == Aspect::Infix => self.add_parts(row, text),
            _ => self.add_code(row, self.column.code(key)?),
        }
    }

    #[inline(never)]
    fn add_parts(&mut self, row: u32, text: &[u8]) -> Option<()> {
        for found in self.column.finder.as_ref()?.find_overlapping_iter(text) {
            self.add_code(row, code_of_rank(found.pattern().as_usize()))?;
            self.session.meter().spend(1).ok()?;
        }
        Some(())
    }

    /// For a number that is known only within its rounding.
    pub fn add_near(&mut self, row: u32, (number, error): (f64, f64)) -> Option<()> {
        const MOST_CODES: u32 = 1024;
        let code = |end: f64| self.column.code(key::float_key(end));
        let (low, high) = (code(number - error)?, code(number + error)?);
        (high - low < MOST_CODES).then_some(())?;
        (low..=high).try_for_each(|code| self.add_code(row, code))
    }

    #[inline(always)]
    fn add_code(&mut self, row: u32, code: u32) -> Option<()> {
        let Codes { distinct, by_row, .. } = self.codes;
        if distinct.len() == distinct.capacity() || by_row.len() == by_row.capacity() {
            self.make_room()?;
        }
        self.codes.distinct.push(code);
        if self.column.keeps_rows {
            self.codes.by_row.push((row, code));
        }
        Some(())
    }

    /// Keeps the memory in proportion to the message.
    #[cold]
    fn make_room(&mut self) -> Option<()> {
        let codes = &mut *self.codes;
        if codes.distinct.len() == codes.distinct.capacity() {
            // A million members may share a few codes.
            if codes.distinct.len() > self.first {
                codes.sort_from(self.first);
            }
            codes.distinct.reserve(codes.distinct.len() + 64);
        }
        let most_rows = (1 << 20) + self.session.view().size();
        if self.column.keeps_rows && codes.by_row.len() >= most_rows {
            codes.is_cut_short = true;
            return None;
        }
        codes.by_row.reserve(1);
        Some(())
    }
}
