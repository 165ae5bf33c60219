//! The clauses that a selector joins by AND, each of which a match needs.

use super::lint::Linter;
use super::trace::{Rank, Tracer};
use crate::Selector;
use crate::expr::{Expr, ExprNode};
use crate::fields::fields_of;
use crate::session::Session;

#[doc(hidden)]
pub struct Conjunct<'s> {
    selector: &'s Selector,
    node: &'s ExprNode,
}

/// A field that a message does not have, has without a value, or repeats.
#[derive(Clone)]
#[doc(hidden)]
pub struct Lack {
    pub field: String,
    /// It has names from the message, but no value.
    pub hint: String,
    pub is_repeat: bool,
    /// Of two hints, the higher helps more.
    pub rank: Rank,
}

/// The operands of `node`, through any nesting of the operator that `split` takes apart.
pub(super) fn operands(node: &ExprNode, split: fn(&Expr) -> Option<&[ExprNode]>) -> Vec<&ExprNode> {
    let (mut waiting, mut found) = (vec![node], Vec::new());
    while let Some(node) = waiting.pop() {
        match split(&node.expr) {
            Some(inner) => waiting.extend(inner.iter().rev()),
            None => found.push(node),
        }
    }
    found
}

pub(super) fn split_and(expr: &Expr) -> Option<&[ExprNode]> {
    if let Expr::And(all) = expr { Some(all) } else { None }
}

pub(super) fn split_or(expr: &Expr) -> Option<&[ExprNode]> {
    if let Expr::Or(any) = expr { Some(any) } else { None }
}

impl Conjunct<'_> {
    pub fn all_of(selector: &Selector) -> Vec<Conjunct<'_>> {
        let nodes = operands(selector.tree(), split_and).into_iter();
        nodes.map(|node| Conjunct { selector, node }).collect()
    }
}

impl Conjunct<'_> {
    pub fn text(&self) -> String {
        self.selector.quote(self.node)
    }

    pub fn fields(&self) -> Vec<String> {
        fields_of(self.node, self.selector.dialect(), None)
    }

    pub fn holds(&self, session: &Session<'_>) -> bool {
        let needs = self.selector.needs();
        let is_true =
            || session.evaluator(needs).truth(self.node, None).is_ok_and(|it| it.is_true());
        session.view().check(needs).is_ok() && session.meter().on_the_side(is_true)
    }

    /// Says so if a value has a type that SQL92 takes for no match. The message must be readable.
    pub fn mismatch(&self, session: &Session<'_>) -> Option<String> {
        let tracer = Tracer {
            evaluator: &session.evaluator(self.selector.needs()),
            selector: self.selector,
        };
        operands(self.node, split_or).into_iter().find_map(|test| tracer.mismatch(test, None))
    }

    /// `None` if the message cannot be read.
    pub fn lacks(&self, session: &Session<'_>) -> Option<Vec<Lack>> {
        let (selector, mut linter) = (self.selector, Linter::new(self.selector));
        session.view().check(selector.needs()).ok()?;
        session.meter().on_the_side(|| {
            let tracer = Tracer { evaluator: &session.evaluator(selector.needs()), selector };
            linter.sample(&tracer, self.node, None);
        });
        let lack = |found: super::Warning| Lack {
            field: selector.text()[found.span()].to_owned(),
            rank: found.rank,
            is_repeat: found.code == "repeated-in-sample",
            hint: found.hint().unwrap_or_default().to_owned(),
        };
        Some(linter.finish().into_iter().map(lack).collect())
    }
}
