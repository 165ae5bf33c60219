//! Matching one message against a filed index.

use trommel_message::internal::{Needs, Shrink, prefetch};

use super::Hits;
use super::read::{Codes, Readers};
use super::tree::{Tree, Walk};
use crate::Selector;
use crate::session::Session;

/// Working memory, shared by all indexes that a thread searches.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    codes: Codes,
    walk: Walk,
    /// Conjunctions that are yet to pass some tests: where those start, and their tag.
    unfinished: Vec<(u32, u32)>,
    tags: Vec<u32>,
}

/// A selector's position, and below it a bit that says whether the evaluator must confirm it.
pub(super) fn tag(position: u32, needs_confirming: bool) -> u32 {
    position << 1 | u32::from(needs_confirming)
}

/// A test on a column's code. The top bits of `column` are flags.
#[derive(Clone, Copy, Debug)]
pub(super) struct Test {
    pub column: u32,
    pub low: u32,
    pub span: u32,
}

impl Test {
    /// `low` and `span` locate a set in [`Tests::edges`], and are no range.
    pub const SET: u32 = 1 << 31;
    /// With `SET`: the column has many codes.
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
pub(super) struct Tests {
    pub tests: Vec<Test>,
    /// Sets of codes, each as the ascending codes at which membership flips.
    pub edges: Vec<u32>,
}

impl Tests {
    #[inline]
    fn passes(&self, test: Test, codes: &Codes) -> bool {
        let column = test.column & Test::COLUMN;
        if test.column & Test::SET == 0 {
            return test.admits(codes.single[column as usize]);
        }
        let edges = &self.edges[test.low as usize..][..test.span as usize];
        let holds = |code: u32| edges.partition_point(|&edge| edge <= code) % 2 == 1;
        if test.column & Test::MANY == 0 {
            holds(codes.single[column as usize])
        } else {
            codes.many(column).any(holds)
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
    fn ranges_pass(&self, first: u32, codes: &Codes) -> (bool, bool) {
        self.rest(first).fold((true, false), |(passes, has_sets), test| {
            if test.column & Test::SET == 0 {
                return (passes & self.passes(test, codes), has_sets);
            }
            self.edges.get(test.low as usize).into_iter().for_each(prefetch);
            (passes, true)
        })
    }

    #[inline]
    fn sets_pass(&self, first: u32, codes: &Codes) -> bool {
        self.rest(first).all(|test| test.column & Test::SET == 0 || self.passes(test, codes))
    }
}

pub(super) struct Filed {
    pub selectors: Box<[Selector]>,
    /// Covers what any of them needs.
    pub needs: Needs,
    pub readers: Readers,
    pub tree: Tree,
    pub tests: Tests,
    /// Where each selector's tests start, and where the last one's end.
    pub first_tests: Vec<u32>,
    /// For each column, the positions of the selectors that read it.
    pub users: Vec<Vec<u32>>,
}

impl Filed {
    #[inline]
    pub fn find<R>(
        &self,
        session: &Session<'_>,
        records: &[R],
        is_live: impl Fn(u32) -> bool,
        hits: &mut Hits,
    ) {
        let mut workspace = session.workspace.borrow_mut();
        self.find_candidates(session, &mut workspace);
        workspace.tags.iter().filter_map(|tag| records.get(*tag as usize >> 1)).for_each(prefetch);
        workspace.tags.sort_unstable();
        let mut last = u32::MAX;
        // Of two tags for one selector, the one that asks for confirming comes last, and counts.
        for &tag in workspace.tags.iter().rev() {
            let position = tag >> 1;
            if std::mem::replace(&mut last, position) != position && is_live(position) {
                if tag & 1 == 0 {
                    hits.matches.push(position)
                } else {
                    hits.decide(session, position, &self.selectors[position as usize])
                }
            }
        }
        hits.matches.reverse();
        hits.failures.reverse();
    }

    /// Leaves the tags of the candidates in the workspace.
    fn find_candidates(&self, session: &Session<'_>, workspace: &mut Workspace) {
        let Workspace { codes, walk, unfinished, tags } = workspace;
        tags.clear_and_shrink();
        unfinished.clear();
        if session.view().check(&self.needs).is_err() {
            let broken = (0..)
                .zip(&self.selectors)
                .filter(|(_, selector)| session.view().check(selector.needs()).is_err());
            tags.extend(broken.map(|(position, _)| tag(position, true)));
        }
        self.readers.read(session, &self.needs, codes);
        for survivor in self.tree.search(codes, walk) {
            match survivor.first_test {
                Tree::NO_MORE_TESTS => tags.push(survivor.tag),
                first => {
                    prefetch(&self.tests.tests[first as usize]);
                    unfinished.push((first, survivor.tag));
                }
            }
        }
        // Sets lie elsewhere in memory, so they wait for a second round.
        unfinished.retain(|&(first, tag)| {
            let (passes, has_sets) = self.tests.ranges_pass(first, codes);
            if passes && !has_sets {
                tags.push(tag);
            }
            passes && has_sets
        });
        let passing = unfinished.iter().filter(|(first, _)| self.tests.sets_pass(*first, codes));
        tags.extend(passing.map(|(_, tag)| tag));
        if !codes.irregular.is_empty() {
            self.add_doubtful(codes, tags);
        }
    }

    /// Adds the selectors that read an irregular value, if they would pass with it counted as
    /// passing. That covers all that are true or undecided, and all that the tree wrongly found.
    #[cold]
    fn add_doubtful(&self, codes: &mut Codes, tags: &mut Vec<u32>) {
        codes.irregular.sort_unstable();
        codes.irregular.dedup();
        let mut doubtful: Vec<u32> = codes
            .irregular
            .iter()
            .flat_map(|&column| &self.users[column as usize])
            .copied()
            .collect();
        if codes.irregular.len() > 1 {
            doubtful.sort_unstable();
            doubtful.dedup();
        }
        let may_pass = |test: &Test| {
            self.tests.passes(*test, codes)
                || codes.irregular.binary_search(&(test.column & Test::COLUMN)).is_ok()
        };
        for position in doubtful {
            let tests = &self.tests.tests[self.first_tests[position as usize] as usize
                ..self.first_tests[position as usize + 1] as usize];
            if tests
                .split_inclusive(|test| test.column & Test::LAST != 0)
                .any(|conjunction| conjunction.iter().all(may_pass))
            {
                tags.push(tag(position, true));
            }
        }
    }
}
