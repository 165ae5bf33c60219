//! When a field that takes evaluating need not be read.
//!
//! A *guard* of a field is a conjunction of a selector that reads it, less its tests on that field
//! and on later ones. If no guard of a live selector passes, none of those selectors can be true or
//! undecided, whatever the field's value.

use ahash::AHashMap;

use super::code_tests::{Test, Tests};
use crate::index::search::codes::Codes;

#[derive(Default)]
pub(crate) struct Guards {
    /// Those that many selectors have in common stand once. `None` if there are too many.
    guards: Option<Vec<Guard>>,
    users: u64,
}

struct Guard {
    tests: Box<[Test]>,
    positions: Vec<u32>,
}

pub(crate) struct GuardsBuilder {
    guards: Guards,
    /// By the codes that their tests pass.
    numbers: AHashMap<Vec<u32>, usize>,
    key: Vec<u32>,
}

impl GuardsBuilder {
    const MOST_GUARDS: usize = 256;

    pub fn new() -> GuardsBuilder {
        let guards = Guards { guards: Some(Vec::new()), users: 0 };
        GuardsBuilder { guards, numbers: AHashMap::new(), key: Vec::new() }
    }

    /// Adds a selector that reads the field. `is_earlier` tells the columns that are read before.
    pub fn add(&mut self, position: u32, tests: &Tests, is_earlier: impl Fn(u32) -> bool) {
        self.guards.users += 1;
        for conjunction in tests.conjunctions_of(position) {
            let Some(guards) = &mut self.guards.guards else { return };
            let earlier =
                || conjunction.iter().filter(|test| is_earlier(test.column & Test::COLUMN));
            self.key.clear();
            for &test in earlier() {
                self.key.extend([test.column & !Test::LAST, test.span]);
                match tests.edges_of(test) {
                    Some(edges) if edges.len() <= 64 => self.key.extend(edges),
                    _ => self.key.push(test.low),
                }
            }
            let number = self.numbers.get(&self.key).copied().unwrap_or_else(|| {
                guards.push(Guard { tests: earlier().copied().collect(), positions: Vec::new() });
                self.numbers.insert(self.key.clone(), guards.len() - 1);
                guards.len() - 1
            });
            guards[number].positions.push(position);
            if guards.len() > GuardsBuilder::MOST_GUARDS {
                self.guards.guards = None;
            }
        }
    }

    pub fn finish(mut self) -> Guards {
        self.guards.guards.iter_mut().for_each(|all| all.sort_by_key(|guard| guard.tests.len()));
        self.guards
    }
}

impl Guards {
    /// False proves that nobody needs the field. It gives up once reading that would be quicker.
    #[inline]
    pub fn is_wanted(
        &self,
        tests: &Tests,
        codes: &Codes,
        is_live: &dyn Fn(u32) -> bool,
        nodes: usize,
    ) -> bool {
        let Some(guards) = self.guards.as_ref().filter(|all| all.len() <= 16 + nodes / 8) else {
            return true;
        };
        let passes = |&test: &Test| {
            tests.passes(test, codes) || codes.irregular.contains(&(test.column & Test::COLUMN))
        };
        guards.iter().any(|guard| {
            guard.tests.iter().all(passes) && guard.positions.iter().any(|&at| is_live(at))
        })
    }

    /// How much work the field is worth before anybody is known to need it. What takes more is left
    /// to the evaluator, which goes through a selector from the left.
    #[inline]
    pub fn steps_allowed(&self, nodes: usize) -> u64 {
        (self.users << 14) + 32 * nodes as u64
    }
}
