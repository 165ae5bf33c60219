//! Hints for a test on a CASE whose results are constants, or are tests themselves.
//!
//! `x > CASE y WHEN 'a' THEN 5 ELSE 7 END` can be true only if `y = 'a' AND x > 5 OR x > 7`. The
//! logic also knows that the first arm whose condition holds is the one that counts.

use super::logic::Plain;
use super::planner::{Formula, Planner, constant};
use crate::eval::evaluate_constant;
use crate::expr::{Case, Expr, ExprNode};
use crate::value::compare::Comparison;
use crate::value::{Rules, Value};

const MOST_ARMS: usize = 60;

fn case_in(node: &ExprNode) -> Option<&Case> {
    if let Expr::Case(case) = &node.expr { Some(case) } else { None }
}

impl<'t> Planner<'t> {
    pub(crate) fn by_arm(&mut self, test: &'t ExprNode, wanted: bool) -> Option<Formula> {
        let (mut case, mut variables) = (None, 0);
        test.expr.for_each_child(&mut |operand| match case_in(operand) {
            Some(found) if case.is_none() => case = Some(found),
            _ => variables += usize::from(operand.has_reference() || case_in(operand).is_some()),
        });
        let case = case.filter(|case| case.arms.len() <= MOST_ARMS && !test.is_deep())?;
        let (mark, mut arms) = (self.logic.mark(), Vec::new());
        let mut reads_other_side = false;
        let mut result = |planner: &mut Self, result: Option<&'t ExprNode>| {
            if let (Expr::Condition(..), Some(inner)) = (&test.expr, result)
                && inner.is_predicate()
            {
                return Some(planner.formula(inner, wanted));
            }
            let value = result.map_or(Some(Value::Null), |it| Some(constant(it)?.into_owned()))?;
            match &test.expr {
                _ if variables == 0 => planner.with_result(test, value, wanted),
                Expr::Compare { .. } if value.is_null() => Some(planner.constant_test(false)),
                Expr::Compare { rules, comparison, operands } => {
                    reads_other_side = true;
                    let (other, comparison) = match case_in(&operands[0]) {
                        Some(_) => (&operands[1], comparison.mirrored()),
                        None => (&operands[0], *comparison),
                    };
                    planner.exactly(*rules, (other, comparison, &value), wanted)
                }
                _ => None,
            }
        };
        for [condition, then] in &case.arms {
            let is_chosen = match &case.operand {
                Some(operand) => {
                    let equal = (operand, Comparison::Equal, &*constant(condition)?);
                    self.exactly(Rules::Casting, equal, true)?
                }
                None => self.formula(condition, true),
            };
            let passes = result(self, Some(then))?;
            arms.push(self.all([is_chosen, passes], |_, half| half));
        }
        arms.push(result(self, case.otherwise.as_ref())?);
        self.logic.wrap(mark, Plain::Choice);
        // Without an atom on the other side, its failure would go unseen.
        (variables == 0 || reads_other_side).then(|| Formula::any(arms))
    }

    fn exactly(
        &mut self,
        rules: Rules,
        test: (&ExprNode, Comparison, &Value<'_>),
        wanted: bool,
    ) -> Option<Formula> {
        self.is_loose = false;
        self.compared(rules, test, wanted).filter(|_| !self.is_loose)
    }

    /// For a test that is constant once its CASE has this result.
    fn with_result(
        &mut self,
        test: &ExprNode,
        result: Value<'static>,
        wanted: bool,
    ) -> Option<Formula> {
        let mut test = test.clone();
        test.expr.for_each_child_mut(&mut |operand| {
            if case_in(operand).is_some() {
                *operand = ExprNode::new(Expr::Literal(result.clone()), operand.span);
            }
        });
        Some(self.constant_test(evaluate_constant(&test)? == Value::Boolean(wanted)))
    }
}
