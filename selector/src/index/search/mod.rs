//! Matching one message against a filed index.
//!
//! `read` and `paths` fetch each field once, and give each column its code (`codes`). Those codes lead
//! through the tree to the candidates. A candidate with loops has its logic run on the codes of each
//! member (`check`), and the plain evaluator confirms what is still open then. It also decides the
//! selectors on a value that has no code, such as text where a number should be (`irregular`).

pub(crate) mod check;
pub(crate) mod codes;
pub(crate) mod irregular;
pub(crate) mod paths;
pub(crate) mod read;

use std::sync::Arc;

use trommel_message::internal::{Needs, Shrink, prefetch, prefetch_whole};

use self::check::{Checker, Checks};
use self::codes::Codes;
use self::irregular::Users;
use self::read::Readers;
use crate::Selector;
use crate::index::build::code_tests::Tests;
use crate::index::build::tree::{Tree, Walk};
use crate::index::{Extent, Hits};
use crate::session::Session;

/// Working memory, shared by all indexes that a thread searches.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    codes: Codes,
    walk: Walk,
    /// Conjunctions that are yet to pass some tests: where those start, and their tag.
    unfinished: Vec<(u32, u32)>,
    tags: Vec<u32>,
    /// For whoever needs a list of numbers for a moment.
    numbers: Vec<u32>,
}

/// A selector's position, and below it a bit that says whether its check or the evaluator must
/// confirm it.
pub(crate) fn tag(position: u32, needs_confirming: bool) -> u32 {
    position << 1 | u32::from(needs_confirming)
}

pub(crate) struct Filed {
    pub selectors: Arc<[Selector]>,
    /// Covers what any of them needs.
    pub needs: Needs,
    pub readers: Readers,
    pub tree: Tree,
    pub tests: Tests,
    pub checks: Checks,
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
        let is_readable = self.find_candidates(session, &is_live, workspace);
        let Workspace { codes, tags, numbers, .. } = workspace;
        tags.iter().filter_map(|tag| records.get(*tag as usize >> 1)).for_each(prefetch_whole);
        if !codes.irregular.is_empty() {
            let can_blame = is_readable && !codes.is_cut_short && extent == Extent::All;
            let failures = can_blame.then_some(&mut hits.failures);
            self.add_irregular(session, codes, &is_live, tags, failures);
        }
        let shared_failures = hits.failures.len();
        tags.sort_unstable();
        let mut evaluator = None;
        for (at, &tag) in tags.iter().enumerate() {
            let position = tag >> 1;
            // Of two tags for one selector, the one that asks for confirming comes last, and counts.
            if tags.get(at + 1).is_some_and(|next| next >> 1 == position) || !is_live(position) {
                continue;
            }
            let verdict = match tag & 1 {
                0 => Some(true),
                _ if is_readable && self.checks.has(position) => {
                    let evaluator = evaluator.get_or_insert_with(|| session.evaluator(&self.needs));
                    evaluator.env.restart(evaluator.env.steps());
                    let mut checker =
                        Checker { evaluator, tests: &self.tests, codes, rows: numbers };
                    self.checks.decide(position, &mut checker)
                }
                _ => None,
            };
            match verdict {
                Some(true) => hits.matches.push(position),
                Some(false) => {}
                None => hits.decide(session, position, &self.selectors[position as usize]),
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
    fn find_candidates(
        &self,
        session: &Session<'_>,
        is_live: &dyn Fn(u32) -> bool,
        workspace: &mut Workspace,
    ) -> bool {
        let Workspace { codes, walk, unfinished, tags, numbers, .. } = workspace;
        tags.clear_and_shrink();
        numbers.clear_and_shrink();
        unfinished.clear();
        let is_readable = session.view().check(&self.needs).is_ok();
        if !is_readable {
            let broken = (0..)
                .zip(&*self.selectors)
                .filter(|(_, selector)| session.view().check(selector.needs()).is_err());
            tags.extend(broken.map(|(position, _)| tag(position, true)));
        }
        session.meter().ahead(|| {
            self.readers.read_plain(session, codes, numbers);
            self.readers.read_evaluated((session, &self.needs), &self.tests, is_live, codes);
        });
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
