//! Matching one message against a filed index.

use std::sync::Arc;

use trommel_message::internal::{Needs, Shrink, prefetch};

use super::codes::Codes;
use super::doubt::Users;
use super::order::Order;
use super::read::Readers;
use super::tree::{Tree, Walk};
use super::{Extent, Hits};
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
    order: Order,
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
pub(super) struct Tests {
    pub tests: Vec<Test>,
    /// Sets of codes, each as the ascending codes at which membership flips.
    pub edges: Vec<u32>,
}

impl Tests {
    pub fn push_conjunction(&mut self, tests: impl ExactSizeIterator<Item = Test>) {
        let is_empty = tests.len() == 0;
        for mut test in tests.chain(is_empty.then_some(Test::ALWAYS)) {
            if test.column & (Test::MANY | Test::SET) == Test::MANY {
                let low = self.edges.len() as u32;
                self.edges.extend([test.low, test.low + test.span + 1]);
                test = Test { column: test.column | Test::SET, low, span: 2 };
            }
            self.tests.push(test);
        }
        self.tests.last_mut().into_iter().for_each(|last| last.column |= Test::LAST);
    }

    #[inline]
    pub fn passes(&self, test: Test, codes: &Codes) -> bool {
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
    pub selectors: Arc<[Selector]>,
    /// Covers what any of them needs.
    pub needs: Needs,
    pub readers: Readers,
    pub tree: Tree,
    pub tests: Tests,
    /// Where each selector's tests start, and where the last one's end.
    pub first_tests: Vec<u32>,
    /// By column.
    pub users: Vec<Users>,
}

impl Filed {
    #[inline]
    pub fn find<R>(
        &self,
        session: &Session<'_>,
        records: &[R],
        is_live: impl Fn(u32) -> bool,
        extent: Extent,
        hits: &mut Hits,
    ) {
        let workspace = &mut *session.workspace.borrow_mut();
        let is_readable = self.find_candidates(session, workspace);
        let Workspace { codes, tags, order, .. } = workspace;
        tags.iter().filter_map(|tag| records.get(*tag as usize >> 1)).for_each(prefetch);
        if !codes.irregular.is_empty() {
            let failures = (is_readable && extent == Extent::All).then_some(&mut hits.failures);
            self.add_doubtful(session, codes, &is_live, tags, failures);
        }
        let shared_failures = hits.failures.len();
        order.sort(tags, 2 * self.selectors.len());
        for (at, &tag) in tags.iter().enumerate() {
            let position = tag >> 1;
            // Of two tags for one selector, the one that asks for confirming comes last, and counts.
            if tags.get(at + 1).is_some_and(|next| next >> 1 == position) || !is_live(position) {
                continue;
            }
            match tag & 1 {
                0 => hits.matches.push(position),
                _ => hits.decide(session, position, &self.selectors[position as usize]),
            }
            if hits.is_complete(extent) {
                break;
            }
        }
        if (1..hits.failures.len()).contains(&shared_failures) {
            hits.failures.sort_by_key(|failure| failure.0);
        }
    }

    /// Leaves the tags of the candidates in the workspace. False if a part of the message is broken.
    fn find_candidates(&self, session: &Session<'_>, workspace: &mut Workspace) -> bool {
        let Workspace { codes, walk, unfinished, tags, .. } = workspace;
        tags.clear_and_shrink();
        unfinished.clear();
        let is_readable = session.view().check(&self.needs).is_ok();
        if !is_readable {
            let broken = (0..)
                .zip(&*self.selectors)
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
        is_readable
    }
}
