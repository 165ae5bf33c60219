//! What to write in place of a selector that the index cannot file.

use super::lint::{Linter, Warning};
use crate::Selector;
use crate::expr::{Expr, ExprNode};
use crate::value::Value;
use crate::value::arithmetic::Operator;
use crate::value::interval::Unit;

const GENERAL_HINT: &str = "compare a constant with one field, or with an expression that many \
                            selectors share; or join the selector by AND with such a test";

impl Selector {
    /// For one of which [`are_indexed`](crate::index::are_indexed) says no.
    #[doc(hidden)]
    pub fn not_indexed(&self) -> Vec<Warning> {
        let (mut linter, mut hint) = (Linter::new(self), None);
        self.tree().walk(&mut |node| hint = hint.take().or_else(|| as_difference(self, node)));
        let text = "the index cannot file this self, so it is evaluated for every message";
        linter.warn("not-indexed", self.tree().span, text, hint.as_deref().unwrap_or(GENERAL_HINT));
        linter.finish()
    }
}

/// `d = s + INTERVAL '3' DAY` computes another value in each selector. `d - s` is the same in all.
fn as_difference(selector: &Selector, node: &ExprNode) -> Option<String> {
    let Expr::Compare { comparison, operands, .. } = &node.expr else { return None };
    let source = |node: &ExprNode| match &node.expr {
        Expr::Arithmetic { .. } => format!("({})", &selector.text()[node.span.range()]),
        _ => selector.text()[node.span.range()].to_owned(),
    };
    let [left, right] = &**operands;
    let (later, comparison, (start, unit, count)) = match (shifted(left), shifted(right)) {
        (None, Some(shifted)) => (left, *comparison, shifted),
        (Some(shifted), None) => (right, comparison.mirrored(), shifted),
        _ => return None,
    };
    let (later, start, unit) = (source(later), source(start), unit.name());
    let form =
        format!("CAST(({later} - {start}) {unit} AS INTEGER) {} {count}", comparison.symbol());
    Some(format!("if the two differ by whole units, write `{form}`, which is indexed"))
}

/// A value plus or less a constant interval: the value, and the interval in its finest unit.
fn shifted(node: &ExprNode) -> Option<(&ExprNode, Unit, i64)> {
    let Expr::Arithmetic { first, rest, .. } = &node.expr else { return None };
    let [(operator, operand)] = &rest[..] else { return None };
    let Value::Interval(interval) = operand.literal()? else { return None };
    let (unit, count) = (interval.qualifier.last, interval.amount / interval.qualifier.last.size());
    match operator {
        // A month has no one length, so that a difference would say something else.
        _ if interval.qualifier.counts_months() => None,
        Operator::Add => Some((first, unit, count)),
        Operator::Subtract => Some((first, unit, -count)),
        _ => None,
    }
}
