//! Tests on the codes of a message, and the conjunctions of all selectors as such tests.

use trommel_message::internal::prefetch;

use crate::index::search::codes::Codes;

/// A test on a column's code. The top bits of `column` are flags.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Test {
    pub column: u32,
    pub low: u32,
    pub span: u32,
}

impl Test {
    /// `low` and `span` locate a set in [`Tests::edges`], and are no range.
    pub const SET: u32 = 1 << 31;
    /// The column has many codes. Such a test is stored as a set.
    pub const MANY: u32 = 1 << 30;
    /// The last of its conjunction.
    pub const LAST: u32 = 1 << 29;
    pub const COLUMN: u32 = Test::LAST - 1;
    pub const ALWAYS: Test = Test { column: 0, low: 0, span: u32::MAX };

    #[inline]
    pub fn admits(self, code: u32) -> bool {
        code.wrapping_sub(self.low) <= self.span
    }
}

/// Every conjunction in full, selector by selector.
#[derive(Default)]
pub(crate) struct Tests {
    pub tests: Vec<Test>,
    /// Sets of codes, each as the ascending codes at which membership flips.
    pub edges: Vec<u32>,
    /// Where each selector's tests start, and where the last one's end.
    pub first_tests: Vec<u32>,
}

/// The runs of `sorted` whose codes are in a set. It leaps over whichever of the two is longer.
#[inline]
pub(crate) fn passing_runs<'s, T>(
    mut edges: &[u32],
    mut sorted: &'s [T],
    code_of: impl Fn(&T) -> u32,
) -> impl Iterator<Item = &'s [T]> {
    std::iter::from_fn(move || {
        loop {
            let lowest = code_of(sorted.first()?);
            edges = &edges[edges.partition_point(|&edge| edge <= lowest) & !1..];
            let run;
            let [low, end] = *edges.first_chunk()?;
            sorted = &sorted[sorted.partition_point(|it| code_of(it) < low)..];
            (run, sorted) = sorted.split_at(sorted.partition_point(|it| code_of(it) < end));
            if !run.is_empty() {
                return Some(run);
            }
        }
    })
}

impl Tests {
    pub fn push_conjunction(&mut self, tests: impl ExactSizeIterator<Item = Test>) {
        let is_empty = tests.len() == 0;
        for test in tests.chain(is_empty.then_some(Test::ALWAYS)) {
            let test = self.on_any_member(test);
            self.tests.push(test);
        }
        self.tests.last_mut().into_iter().for_each(|last| last.column |= Test::LAST);
    }

    /// The test in the form in which [`passes`](Tests::passes) is quick on many codes.
    #[inline]
    pub fn on_any_member(&mut self, test: Test) -> Test {
        if test.column & (Test::MANY | Test::SET) != Test::MANY {
            return test;
        }
        let low = self.edges.len() as u32;
        self.edges.extend([test.low, test.low + test.span + 1]);
        Test { column: test.column | Test::SET, low, span: 2 }
    }

    pub fn conjunctions_of(&self, position: u32) -> impl Iterator<Item = &[Test]> {
        let [first, end] =
            [position, position + 1].map(|at| self.first_tests[at as usize] as usize);
        self.tests[first..end].split_inclusive(|test| test.column & Test::LAST != 0)
    }

    /// `None` for a range.
    #[inline]
    pub fn edges_of(&self, test: Test) -> Option<&[u32]> {
        (test.column & Test::SET != 0)
            .then(|| &self.edges[test.low as usize..][..test.span as usize])
    }

    /// A range gets its edges in `room`.
    pub fn any_edges_of<'e>(&'e self, test: Test, room: &'e mut [u32; 2]) -> &'e [u32] {
        *room = [test.low, test.low.saturating_add(test.span).saturating_add(1)];
        self.edges_of(test).unwrap_or(room)
    }

    #[inline]
    pub fn admits(&self, test: Test, code: u32) -> bool {
        match self.edges_of(test) {
            Some(edges) => edges.partition_point(|&edge| edge <= code) % 2 == 1,
            None => test.admits(code),
        }
    }

    #[inline]
    pub fn passes(&self, test: Test, codes: &Codes) -> bool {
        let column = test.column & Test::COLUMN;
        if test.column & Test::MANY == 0 {
            return self.admits(test, codes.single[column as usize]);
        }
        match (codes.many(column), self.edges_of(test)) {
            (many, Some(edges)) if many.len() > 4 => {
                passing_runs(edges, many, |it| *it).next().is_some()
            }
            (few, _) => few.iter().any(|&code| self.admits(test, code)),
        }
    }

    /// From `first` to the end of its conjunction.
    #[inline]
    pub fn rest(&self, first: u32) -> impl Iterator<Item = Test> {
        let mut is_past_last = false;
        self.tests[first as usize..].iter().copied().take_while(move |test| {
            !std::mem::replace(&mut is_past_last, test.column & Test::LAST != 0)
        })
    }

    /// Whether those of the rest pass that are ranges, and whether there are sets too.
    #[inline]
    pub fn ranges_pass(&self, first: u32, codes: &Codes) -> (bool, bool) {
        self.rest(first).fold((true, false), |(passes, has_sets), test| {
            if test.column & Test::SET == 0 {
                return (passes & self.passes(test, codes), has_sets);
            }
            self.edges.get(test.low as usize).into_iter().for_each(prefetch);
            (passes, true)
        })
    }

    #[inline]
    pub fn sets_pass(&self, first: u32, codes: &Codes) -> bool {
        self.rest(first).all(|test| test.column & Test::SET == 0 || self.passes(test, codes))
    }
}
