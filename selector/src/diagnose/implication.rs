//! Whether one selector takes every message that another takes.

use crate::expr::{Expr, ExprNode, with_stack};
use crate::index::Plan;
use crate::{Dialect, Selector};

impl Selector {
    /// True proves that `wide` is true or fails whenever `narrow` is true. False proves nothing.
    #[doc(hidden)]
    pub fn implies(&self, wide: &Selector) -> bool {
        let mut proof = Proof { dialect: self.dialect(), steps_left: 2000 };
        self.dialect() == wide.dialect() && proof.implies(self.tree(), wide.tree())
    }
}

struct Proof {
    dialect: Dialect,
    steps_left: usize,
}

impl Proof {
    fn implies(&mut self, narrow: &ExprNode, wide: &ExprNode) -> bool {
        let Some(steps_left) = self.steps_left.checked_sub(1) else { return false };
        self.steps_left = steps_left;
        with_stack(narrow.is_deep() || wide.is_deep(), || match (&narrow.expr, &wide.expr) {
            (_, Expr::And(all)) => all.iter().all(|wide| self.implies(narrow, wide)),
            (Expr::Or(any), _) => any.iter().all(|narrow| self.implies(narrow, wide)),
            (Expr::And(all), _) if all.iter().any(|narrow| self.implies(narrow, wide)) => true,
            (_, Expr::Or(any)) if any.iter().any(|wide| self.implies(narrow, wide)) => true,
            _ => narrow == wide || self.by_values(narrow, wide),
        })
    }

    /// No value passes `narrow` and makes `wide` false, and `narrow` leaves `wide` no NULL.
    fn by_values(&self, narrow: &ExprNode, wide: &ExprNode) -> bool {
        if !Plan::of(narrow, self.dialect).settles(&Plan::of(wide, self.dialect)) {
            return false;
        }
        let negation = ExprNode::new(Expr::Not(Box::new(wide.clone())), wide.span);
        let both = ExprNode::new(Expr::And(vec![narrow.clone(), negation]), wide.span);
        Plan::of(&both, self.dialect).is_contradictory()
    }
}
