//! Hints: what follows from a test, said of fields that more selectors share.
//!
//! The field of `a * 7 > 100` is `a * 7`. If many selectors have that field it is computed once, and
//! decides them. If each has another factor it is not worth computing, and their hints on `a` find
//! the few that the evaluator must then decide.

use std::cmp::Ordering;

use super::key::{self, Aspect};
use super::linear::Linear;
use super::plan::{Bound, Flags, Shape, push_constant};
use super::planner::{Formula, Planner, constant};
use crate::Dialect;
use crate::expr::{Aggregate, Expr, ExprNode, Select, Special, What};
use crate::value::compare::Comparison;
use crate::value::{Rules, Value};

fn is_arithmetic(node: &ExprNode) -> bool {
    matches!(node.expr, Expr::Arithmetic { .. } | Expr::Sign { .. })
}

fn select_in(node: &ExprNode) -> Option<&Select> {
    if let Expr::Select(select) = &node.expr { Some(select) } else { None }
}

/// A SELECT without whose rows the test neither fails nor is `wanted`.
fn needed_rows(test: &ExprNode, wanted: bool) -> Option<&Select> {
    match &test.expr {
        Expr::Condition(_, operand) if wanted => match &operand.expr {
            Expr::Special(Special::Exists | Special::Singular, list) if list[0].is_list() => {
                select_in(&list[0])
            }
            _ => None,
        },
        Expr::In { negated, operands, .. } if *negated != wanted && operands[1].is_list() => {
            select_in(&operands[1]).filter(|_| operands[0].literal().is_some())
        }
        Expr::Compare { comparison, operands, .. } => {
            let [left, right] = &**operands;
            rows_compared(left, *comparison, right, wanted)
                .or_else(|| rows_compared(right, comparison.mirrored(), left, wanted))
        }
        _ => None,
    }
}

fn rows_compared<'t>(
    subject: &'t ExprNode,
    comparison: Comparison,
    other: &ExprNode,
    wanted: bool,
) -> Option<&'t Select> {
    let (select, is_count) = match &subject.expr {
        Expr::Special(special @ (Special::Cardinality | Special::The), list)
            if list[0].is_list() =>
        {
            (select_in(&list[0])?, *special == Special::Cardinality)
        }
        Expr::Select(select) if let What::Aggregate(aggregate, _) = select.what => {
            (&**select, aggregate == Aggregate::Count)
        }
        _ => return None,
    };
    // Without rows a count is 0, and all else is NULL.
    match *constant(other)? {
        Value::Integer(number) if comparison.holds(Some(0.cmp(&number))) != wanted => Some(select),
        _ => (!is_count).then_some(select),
    }
}

/// Whether only its sources and its condition can make it fail.
fn is_plain_exists(test: &ExprNode, select: &Select) -> bool {
    let is_plain = |node: &ExprNode| match &node.expr {
        Expr::Path(path) => {
            !path.is_list() && path.steps.iter().all(|step| step.expressions().next().is_none())
        }
        _ => node.literal().is_some(),
    };
    matches!(test.expr, Expr::Condition(..))
        && match &select.what {
            What::Item(node) => is_plain(node),
            What::Columns(columns) => columns.iter().all(|column| is_plain(&column.value)),
            _ => true,
        }
}

impl<'t> Planner<'t> {
    /// A formula that passes whenever the test is `wanted` or fails.
    pub(super) fn hints(&mut self, test: &'t ExprNode, wanted: bool) -> Option<Formula> {
        match &test.expr {
            Expr::Compare { rules, comparison, operands } if operands.iter().any(is_arithmetic) => {
                let [left, right] = &**operands;
                self.watching(|planner| planner.linear(*rules, (left, *comparison, right), wanted))
            }
            Expr::Between { rules, negated, symmetric: false, operands }
                if operands.iter().any(is_arithmetic) =>
            {
                self.watching(|planner| planner.linear_between(*rules, *negated, operands, wanted))
            }
            _ => {
                let select = needed_rows(test, wanted)?;
                let condition = select.condition.as_ref()?;
                (!self.is_hinting || is_plain_exists(test, select)).then_some(())?;
                self.watching(|planner| {
                    Some(planner.for_some_member(&select.sources, condition, true))
                })
            }
        }
    }

    /// A test fails as a whole if any part of it does, whatever the other parts come to. So the
    /// formula gains an atom for each of its columns, which passes only an irregular value.
    fn watching(&mut self, make: impl FnOnce(&mut Self) -> Option<Formula>) -> Option<Formula> {
        const MOST_ATOMS: usize = 32;
        let (first, stored) = (self.atoms.len(), self.stored);
        let outer = (self.is_exact, self.is_hinting, self.has_blind_spot);
        (self.is_hinting, self.has_blind_spot) = (true, false);
        let formula = make(self).filter(|_| {
            let atoms = &self.atoms[first..];
            let narrows = atoms.iter().any(|atom| !atom.flags.has(Flags::OPAQUE));
            narrows && atoms.len() <= MOST_ATOMS && !self.has_blind_spot
        });
        let formula = formula.map(|formula| {
            let mut columns = Vec::new();
            for atom in &self.atoms[first..] {
                let flags = Flags::of(atom.rules(), true)
                    .with(Flags::OPAQUE, atom.flags.has(Flags::OPAQUE));
                let column = (atom.field.clone(), atom.aspect, flags);
                columns.extend((!columns.contains(&column)).then_some(column));
            }
            // An outer one watches these too, and nothing fails under strict rules.
            if outer.1 || columns.len() == 1 || self.dialect == Dialect::Sql92 {
                return formula;
            }
            self.constants.truncate(self.stored);
            let watch = |(field, aspect, flags)| self.push_atom(field, aspect, Shape::OneOf, flags);
            Formula::any(std::iter::once(formula).chain(columns.into_iter().map(watch)))
        });
        if formula.is_none() {
            self.atoms.truncate(first);
            self.stored = stored;
        }
        (self.is_exact, self.is_hinting, self.has_blind_spot) = outer;
        formula
    }

    fn linear_between(
        &mut self,
        rules: Rules,
        negated: bool,
        [value, low, high]: &[ExprNode; 3],
        wanted: bool,
    ) -> Option<Formula> {
        let (from, to) = match negated {
            true => (Comparison::Less, Comparison::Greater),
            false => (Comparison::GreaterOrEqual, Comparison::LessOrEqual),
        };
        let halves = [
            self.linear(rules, (value, from, low), wanted)?,
            self.linear(rules, (value, to, high), wanted)?,
        ];
        Some(if negated == wanted {
            Formula::any(halves)
        } else {
            self.all(halves, |_, half| half)
        })
    }

    fn linear(
        &mut self,
        rules: Rules,
        (left, comparison, right): (&ExprNode, Comparison, &ExprNode),
        wanted: bool,
    ) -> Option<Formula> {
        let solved = Linear::solve(left, right, &self.loops, self.dialect)?;
        let comparison = if solved.is_mirrored { comparison.mirrored() } else { comparison };
        let passes = |order| comparison.holds(Some(order)) == wanted;
        let (passes_less, passes_more) = (passes(Ordering::Less), passes(Ordering::Greater));
        (!(passes_less && passes_more)).then_some(())?;
        self.constants.truncate(self.stored);
        let [low, high] =
            [(passes_less, solved.low), (passes_more, solved.high)].map(|(is_open, bound)| {
                if is_open {
                    return Bound::Open;
                }
                push_constant(&mut self.constants, key::float_key(bound));
                let is_exclusive = solved.is_sharp && !passes(Ordering::Equal);
                if is_exclusive { Bound::Exclusive } else { Bound::Inclusive }
            });
        let aspect = Aspect::Bounded(solved.bits);
        Some(self.push_atom(
            solved.field,
            aspect,
            Shape::Range(low, high),
            Flags::of(rules, wanted),
        ))
    }
}
