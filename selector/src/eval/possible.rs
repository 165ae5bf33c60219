//! Whether a selector whose evaluation failed could have been true.

use std::ops::ControlFlow::{Break, Continue};

use super::{Evaluator, Scoped};
use crate::Truth;
use crate::expr::{Expr, ExprNode, with_stack};

impl<'v> Evaluator<'v, '_> {
    /// Each test that fails may come out as it likes; the others stay as they are.
    pub fn could_be_true(&self, tree: &'v ExprNode) -> bool {
        self.env.renew();
        self.could_be(true, tree, None)
    }

    fn could_be(&self, wanted: bool, node: &'v ExprNode, scope: Scoped<'_, 'v>) -> bool {
        with_stack(node.is_deep(), || match &node.expr {
            Expr::Not(operand) => self.could_be(!wanted, operand, scope),
            Expr::And(operands) | Expr::Or(operands) => {
                let mut each = operands.iter().map(|operand| self.could_be(wanted, operand, scope));
                if matches!(node.expr, Expr::Or(_)) == wanted {
                    each.any(|could| could)
                } else {
                    each.all(|could| could)
                }
            }
            Expr::For(quantified) => {
                let one_decides = quantified.is_any == wanted;
                let mut result = !one_decides;
                let walked = self.combinations(&quantified.sources, scope, &mut |scope| {
                    result = self.could_be(wanted, &quantified.predicate, scope);
                    Ok(if result == one_decides { Break(()) } else { Continue(()) })
                });
                result || walked.is_err()
            }
            _ => self.truth(node, scope).ok().is_none_or(|truth| truth == Truth::from(wanted)),
        })
    }
}
