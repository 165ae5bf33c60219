//! Planning FOR, and the tests on how many rows a SELECT has.

use super::Atom;
use super::logic::{Logic, Plain};
use super::planner::{Formula, Planner, constant};
use crate::expr::{Aggregate, Expr, ExprNode, LoopSource, Select, Special, What};
use crate::known::Link;
use crate::value::compare::Comparison;
use crate::value::{Rules, Value};

impl<'t> Planner<'t> {
    /// Whether the logic can follow these loops inside the present ones.
    pub(crate) fn have_rows(&self, sources: &[LoopSource]) -> bool {
        self.loops.have_rows()
            && self.loops.len() + sources.len() <= Logic::MOST_LOOPS
            && sources.iter().all(|source| Link::of(&source.list).is_some())
    }

    /// In the logic it comes to the number of combinations for which `predicate` is `wanted`.
    pub(crate) fn for_some_member(
        &mut self,
        sources: &'t [LoopSource],
        predicate: &'t ExprNode,
        wanted: bool,
    ) -> Formula {
        self.in_loops(sources, |planner| planner.formula(predicate, wanted))
    }

    /// If every member passes, then some member does or there is none.
    pub(crate) fn for_every_member(
        &mut self,
        sources: &'t [LoopSource],
        predicate: &'t ExprNode,
        wanted: bool,
    ) -> Formula {
        self.is_exact = false;
        let mark = self.logic.mark();
        let is_empty = if let [only] = sources { self.has_no_member(&only.list) } else { None };
        self.note_site(predicate);
        self.logic.ops.truncate(mark);
        let some_passes = self.in_loops(sources, |planner| {
            let formula = planner.formula(predicate, wanted);
            planner.logic.wrap(mark, Plain::NOT);
            formula
        });
        self.logic.wrap(mark, Plain::NOT);
        is_empty.map_or(Formula::Always, |is_empty| Formula::any([is_empty, some_passes]))
    }

    fn has_no_member(&mut self, list: &ExprNode) -> Option<Formula> {
        let count = Expr::Special(Special::Cardinality, vec![list.clone()]);
        let test = (&ExprNode::new(count, list.span), Comparison::Equal, &Value::Integer(0));
        self.compared(Rules::Casting, test, true)
    }

    fn in_loops(
        &mut self,
        sources: &'t [LoopSource],
        plan: impl FnOnce(&mut Self) -> Formula,
    ) -> Formula {
        let (outer, mark, have_rows) =
            (self.loops.len(), self.logic.mark(), self.have_rows(sources));
        for source in sources {
            self.loops.push(source);
            self.last_member = self.last_member.saturating_add(1);
            self.members.push(if self.last_member == u8::MAX {
                Atom::ANY_MEMBER
            } else {
                self.last_member
            });
        }
        let formula = plan(self);
        self.loops.truncate(outer);
        self.members.truncate(outer);
        if !have_rows {
            self.logic.give_up(mark);
            return formula;
        }
        for (number, path) in sources.iter().rev().filter_map(|it| it.list.path()).enumerate() {
            if let Some(list) = path.shared.clone() {
                let outer = path.alias_depth().map(|depth| depth as u8);
                self.logic.wrap(mark, Plain::Members { list, outer, has_next_source: number > 0 });
            }
        }
        formula
    }

    /// Hints for a test on a SELECT, from its WHERE.
    pub(crate) fn rows_selected(
        &mut self,
        test: &'t ExprNode,
        wanted: bool,
        is_nested: bool,
    ) -> Option<Formula> {
        let mark = self.logic.mark();
        let Some(Counted { select, low, high, holds_inside }) =
            Counted::of(test, wanted).filter(|counted| self.have_rows(&counted.select.sources))
        else {
            // Inside another test, a failure on a row that is selected would fail that as well.
            let can_fail = |select: &Select| {
                !matches!(test.expr, Expr::Condition(..)) || !select.has_plain_rows()
            };
            let select = needed_rows(test, wanted).filter(|it| !(is_nested && can_fail(it)))?;
            let formula = self.for_some_member(&select.sources, select.condition.as_ref()?, true);
            self.logic.give_up(mark);
            return Some(formula);
        };
        let formula = self.for_some_member(&select.sources, select.condition.as_ref()?, true);
        self.logic.wrap(mark, Plain::Between(low, high));
        if !holds_inside {
            self.logic.wrap(mark, Plain::NOT);
        }
        Some(if (low == 0) == holds_inside { Formula::Always } else { formula })
    }
}

/// A test that says no more than how many rows a SELECT has: a number in a range, or outside it.
struct Counted<'t> {
    select: &'t Select,
    low: u32,
    high: u32,
    holds_inside: bool,
}

impl<'t> Counted<'t> {
    fn of(test: &'t ExprNode, wanted: bool) -> Option<Counted<'t>> {
        let number = |node| match *constant(node)? {
            Value::Integer(number) => u32::try_from(number).ok().filter(|&it| it < u32::MAX - 1),
            _ => None,
        };
        let (select, low, high, holds_inside) = match &test.expr {
            Expr::Condition(_, operand) => match &operand.expr {
                Expr::Special(Special::Exists, list) => (plain_list(&list[0])?, 1, u32::MAX, true),
                Expr::Special(Special::Singular, list) => (plain_list(&list[0])?, 1, 1, true),
                _ => return None,
            },
            Expr::Between { negated, symmetric: false, operands, .. } => {
                (counted(&operands[0])?, number(&operands[1])?, number(&operands[2])?, !negated)
            }
            Expr::Compare { comparison, operands, .. } => {
                let [left, right] = &**operands;
                let (select, comparison, other) = match counted(left) {
                    Some(select) => (select, *comparison, number(right)?),
                    None => (counted(right)?, comparison.mirrored(), number(left)?),
                };
                match comparison {
                    Comparison::Equal => (select, other, other, true),
                    Comparison::NotEqual => (select, other, other, false),
                    Comparison::Less => (select, other, u32::MAX, false),
                    Comparison::LessOrEqual => (select, other + 1, u32::MAX, false),
                    Comparison::Greater => (select, other + 1, u32::MAX, true),
                    Comparison::GreaterOrEqual => (select, other, u32::MAX, true),
                }
            }
            _ => return None,
        };
        Some(Counted { select, low, high, holds_inside: holds_inside == wanted })
    }
}

/// The SELECT whose rows this counts.
fn counted(node: &ExprNode) -> Option<&Select> {
    match &node.expr {
        Expr::Special(Special::Cardinality, list) => plain_list(&list[0]),
        _ => select_in(node).filter(|it| matches!(it.what, What::Aggregate(_, None))),
    }
}

fn plain_list(node: &ExprNode) -> Option<&Select> {
    select_in(node).filter(|select| node.is_list() && select.has_plain_rows())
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
