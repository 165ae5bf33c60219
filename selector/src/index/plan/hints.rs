//! Hints: what follows from a test, said of fields that more selectors share.
//!
//! The field of `a * 7 > 100` is `a * 7`. If many selectors have that field it is computed once, and
//! decides them. If each has another factor it is not worth computing, and their hints on `a` find
//! the few that the evaluator must then decide.

use std::cmp::Ordering;
use std::sync::Arc;

use super::field::{Field, Loops, Origin, Subject};
use super::key::{self, Aspect};
use super::linear::Linear;
use super::logic::Plain;
use super::planner::{Formula, Planner};
use super::{Atom, Bound, Flags, Shape, push_constant};
use crate::Dialect;
use crate::expr::{Expr, ExprNode};
use crate::known::Dependence;
use crate::value::Rules;
use crate::value::compare::Comparison;

impl<'t> Planner<'t> {
    /// A formula that passes whenever the test is `wanted` or fails.
    pub(crate) fn hints(&mut self, test: &'t ExprNode, wanted: bool) -> Option<Formula> {
        let is_nested = self.is_hinting;
        let (mut has_case, mut has_arithmetic, mut may_select) = (false, false, false);
        test.expr.for_each_child(&mut |operand| match operand.expr {
            Expr::Case(_) => has_case = true,
            Expr::Arithmetic { .. } | Expr::Sign { .. } => has_arithmetic = true,
            Expr::Select(_) | Expr::Special(..) => may_select = true,
            _ => {}
        });
        let mut formula = None;
        if has_case {
            formula = self.watching(false, |planner| planner.by_arm(test, wanted));
        }
        if has_arithmetic && formula.is_none() {
            formula = self.watching(matches!(test.expr, Expr::Compare { .. }), |planner| {
                planner.whole_test((test, wanted), |planner| planner.solved(test, wanted))
            });
        }
        if may_select && formula.is_none() {
            formula =
                self.watching(false, |planner| planner.rows_selected(test, wanted, is_nested));
        }
        formula
    }

    /// A test fails as a whole if any part of it does, whatever the other parts come to. So the
    /// formula gains an atom for each of its columns, which passes only an irregular value. That
    /// is not needed with `is_one_test`, where every atom reads all that the test does.
    fn watching(
        &mut self,
        is_one_test: bool,
        make: impl FnOnce(&mut Self) -> Option<Formula>,
    ) -> Option<Formula> {
        const MOST_ATOMS: usize = 128;
        let (first, stored, mark) = (self.atoms.len(), self.stored, self.logic.mark());
        let outer = (self.is_exact, self.is_hinting, self.has_blind_spot);
        (self.is_hinting, self.has_blind_spot) = (true, false);
        let formula = make(self).filter(|_| {
            let atoms = &self.atoms[first..];
            let narrows = atoms.iter().any(|atom| !atom.flags.has(Flags::OPAQUE));
            narrows && atoms.len() <= MOST_ATOMS && !self.has_blind_spot
        });
        let formula = formula.and_then(|formula| {
            // An outer one watches these too, and nothing fails under strict rules.
            if outer.1 || is_one_test || self.dialect == Dialect::Sql92 {
                return Some(formula);
            }
            let mut columns = Vec::new();
            for atom in &self.atoms[first..] {
                let flags = Flags::of(atom.rules(), true)
                    .with(Flags::OPAQUE, atom.flags.has(Flags::OPAQUE));
                for field in self.watched(atom)? {
                    let column = (field, atom.aspect, flags);
                    columns.extend((!columns.contains(&column)).then_some(column));
                }
            }
            if columns.len() == 1 && !formula.conjunctions().is_empty() {
                return Some(formula);
            }
            self.constants.truncate(self.stored);
            let end = self.logic.mark();
            let watch = |(field, aspect, flags)| {
                let subject = Subject { field, dependence: Dependence::Mixed };
                self.push_atom(subject, aspect, Shape::OneOf, flags)
            };
            let formula =
                Formula::any(std::iter::once(formula).chain(columns.into_iter().map(watch)));
            self.logic.ops.truncate(end);
            Some(formula)
        });
        if formula.is_none() {
            self.atoms.truncate(first);
            self.logic.ops.truncate(mark);
            self.stored = stored;
        }
        (self.is_exact, self.is_hinting, self.has_blind_spot) = outer;
        formula
    }

    /// A comparison with arithmetic, solved for its fields.
    fn solved(&mut self, test: &ExprNode, wanted: bool) -> Option<Formula> {
        self.is_loose = true;
        match &test.expr {
            Expr::Compare { rules, comparison, operands } => {
                self.linear(*rules, (&operands[0], *comparison, &operands[1]), wanted)
            }
            Expr::Between { rules, negated, symmetric: false, operands } => {
                self.linear_between(*rules, *negated, operands, wanted)
            }
            _ => None,
        }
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
        let mark = self.logic.mark();
        let halves = [
            self.linear(rules, (value, from, low), wanted)?,
            self.linear(rules, (value, to, high), wanted)?,
        ];
        Some(if negated == wanted {
            self.logic.wrap(mark, Plain::Any);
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
        let (aspect, flags) = (Aspect::Bounded(solved.bits), Flags::of(rules, wanted));
        let is_exclusive = solved.is_sharp && !passes(Ordering::Equal);
        let mark = self.logic.mark();
        let sum = solved.subject.map(|subject| {
            let bounds =
                [(!passes_less).then_some(solved.low), (!passes_more).then_some(solved.high)];
            self.range(subject, (aspect, flags), bounds, is_exclusive)
        });
        let Some(ratio) = solved.ratio else { return sum };
        if sum.is_some() {
            self.atoms.last_mut()?.flags.set(Flags::HAS_HINTS);
        }
        let (second, flags) = (self.logic.mark(), flags.with(Flags::SECOND_CHOICE, sum.is_some()));
        let by_sign = [false, true].map(|is_negative| {
            let (first, [low, high]) = (self.logic.mark(), ratio.bounds(is_negative));
            let sides = [(passes_less, [Some(low), None]), (passes_more, [None, Some(high)])];
            let closed = sides.into_iter().zip(ratio.offsets).filter(|((is_open, _), _)| !is_open);
            let formula = self.all(closed, |planner, ((_, bounds), offset)| {
                let subject = ratio.subject(&planner.loops, offset, is_negative);
                planner.range(subject, (aspect, flags), bounds, false)
            });
            self.logic.wrap(first, Plain::All);
            formula
        });
        self.logic.wrap(second, Plain::Any);
        if sum.is_some() {
            self.logic.wrap(mark, Plain::Hinted);
        }
        Some(self.all(sum.into_iter().chain([Formula::any(by_sign)]), |_, formula| formula))
    }

    fn range(
        &mut self,
        subject: Subject,
        (aspect, flags): (Aspect, Flags),
        bounds: [Option<f64>; 2],
        is_exclusive: bool,
    ) -> Formula {
        self.constants.truncate(self.stored);
        let [low, high] = bounds.map(|bound| {
            let Some(bound) = bound else { return Bound::Open };
            push_constant(&mut self.constants, key::float_key(bound));
            if is_exclusive { Bound::Exclusive } else { Bound::Inclusive }
        });
        self.push_atom(subject, aspect, Shape::Range(low, high), flags)
    }

    /// The fields whose irregular values show that this atom's test might fail. For a sum those are
    /// its terms, which are read even if the sum is not.
    fn watched(&self, atom: &Atom) -> Option<Vec<Arc<Field>>> {
        let Origin::Sum { terms, .. } = &atom.field.origin else {
            return Some(vec![atom.field.clone()]);
        };
        let mut loops = Loops::default();
        atom.field.loops.iter().for_each(|source| loops.push(source));
        terms
            .iter()
            .map(|(term, _)| Some(Subject::of(&loops, term, self.dialect, false)?.field))
            .collect()
    }
}
