//! Which fields are worth reading for every message.
//!
//! A field that takes evaluating costs every message, so one that few selectors share is better
//! evaluated for the candidates alone.

use ahash::{AHashMap, AHashSet};

use crate::Selector;
use crate::index::Index;
use crate::index::plan::Flags;
use crate::index::plan::field::Field;
use crate::known::Dependence;

#[derive(Default)]
struct Uses {
    plain: usize,
    with_hints: usize,
    opaque: usize,
    /// Opaque ones in selectors that every message would have to evaluate.
    unfiled: usize,
}

const ALWAYS_KEPT: usize = 32;
const ENOUGH_USES: usize = 16;

/// A whole test on each member is as good as a plain field: with it a check needs no evaluator,
/// which would go through all members again.
fn is_on_members(field: &Field) -> bool {
    matches!(field.dependence, Dependence::Row(_))
}

pub(crate) fn unprofitable_fields(selectors: &[Selector]) -> AHashSet<&Field> {
    let mut uses = AHashMap::<&Field, Uses>::new();
    for plan in selectors.iter().map(Selector::plan) {
        let mut is_unfiled = None;
        for atom in plan.atoms.iter().filter(|atom| atom.field.is_evaluated()) {
            let uses = uses.entry(&atom.field).or_default();
            if atom.flags.has(Flags::HAS_HINTS) {
                uses.with_hints += 1;
            } else if atom.flags.has(Flags::OPAQUE) && !is_on_members(&atom.field) {
                uses.opaque += 1;
                uses.unfiled += usize::from(*is_unfiled.get_or_insert_with(|| plan.is_unfiled()));
            } else {
                uses.plain += 1;
            }
        }
    }
    let mut counts: Vec<_> = uses.values().map(|uses| uses.plain).collect();
    counts.sort_unstable_by(|a, b| b.cmp(a));
    let too_few = counts.get(ALWAYS_KEPT).map_or(0, |&count| count.min(ENOUGH_USES - 1));
    let with_hints: usize = uses.values().map(|uses| uses.with_hints).sum();
    let pays = |field: &Field, uses: &Uses| {
        // A join may take long, and its one selector might not even get that far.
        uses.plain > too_few.max(usize::from(field.dependence == Dependence::Mixed && field.loops.len() > 1))
            // Computing n such fields costs what confirming the n selectors of one of them does.
            || uses.with_hints > with_hints.isqrt()
            || uses.unfiled > 1
            || uses.opaque >= ENOUGH_USES
    };
    uses.into_iter().filter(|(field, uses)| !pays(field, uses)).map(|(field, _)| field).collect()
}

impl Index {
    /// For each, whether an index of them all would spare most messages its evaluation.
    pub fn are_indexed(selectors: &[Selector]) -> Vec<bool> {
        let left_out = unprofitable_fields(selectors);
        let is_indexed = |selector: &Selector| {
            let (plan, mut is_filed) = (selector.plan(), true);
            plan.for_each_conjunction(|atoms| {
                let mut narrowing =
                    atoms.map(|at| &plan.atoms[at]).filter(|it| it.narrows()).peekable();
                is_filed &= narrowing.peek().is_none()
                    || narrowing.any(|it| !left_out.contains(&*it.field));
            });
            is_filed && selector.is_indexed()
        };
        selectors.iter().map(is_indexed).collect()
    }
}
