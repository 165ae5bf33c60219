//! Visiting the children of an expression, to read them or to change them.

use super::{Expr, ExprNode, What};

macro_rules! visitor {
    ($name:ident, $iter:ident, $of_step:ident $(, $mut:tt)?) => {
        /// In the order written, except that a SELECT's sources come first.
        pub fn $name<'n>(&'n $($mut)? self, visit: &mut dyn FnMut(&'n $($mut)? ExprNode)) {
            match self {
                Expr::Literal(_) | Expr::Property(_) | Expr::Jms(_) | Expr::Descriptor(_) => {}
                Expr::Path(path) => path.steps.$iter().flat_map(|it| it.$of_step()).for_each(visit),
                Expr::Not(operand)
                | Expr::Condition(_, operand)
                | Expr::Is { operand, .. }
                | Expr::Listed { operand, .. }
                | Expr::Sign { operand, .. } => visit(operand),
                Expr::And(nodes)
                | Expr::Or(nodes)
                | Expr::Special(_, nodes)
                | Expr::List(nodes) => nodes.$iter().for_each(visit),
                Expr::Compare { operands, .. }
                | Expr::In { operands, .. }
                | Expr::Difference(_, operands) => operands.$iter().for_each(visit),
                Expr::Between { operands, .. } => operands.$iter().for_each(visit),
                Expr::Like(like) => {
                    visit(&$($mut)? like.value);
                    visit(&$($mut)? like.pattern);
                    like.escape.$iter().for_each(visit)
                }
                Expr::For(quantified) => {
                    quantified.sources.$iter().for_each(|source| visit(&$($mut)? source.list));
                    visit(&$($mut)? quantified.predicate)
                }
                Expr::Arithmetic { first, rest, .. } => {
                    visit(first);
                    rest.$iter().for_each(|(_, node)| visit(node))
                }
                Expr::Call(_, arguments) => arguments.$iter().flatten().for_each(visit),
                Expr::Case(case) => {
                    let arms = case.arms.$iter().flatten();
                    case.operand.$iter().chain(arms).chain(case.otherwise.$iter()).for_each(visit)
                }
                Expr::Cast(cast) => {
                    cast.values.$iter().chain(cast.clauses.$iter().flatten()).for_each(visit)
                }
                Expr::Row(columns) => columns.$iter().for_each(|it| visit(&$($mut)? it.value)),
                Expr::Select(select) => {
                    select.sources.$iter().for_each(|source| visit(&$($mut)? source.list));
                    match &$($mut)? select.what {
                        What::Item(node) | What::Aggregate(_, Some(node)) => visit(node),
                        What::Columns(columns) => {
                            columns.$iter().for_each(|column| visit(&$($mut)? column.value))
                        }
                        What::Everything | What::Aggregate(_, None) => {}
                    }
                    select.condition.$iter().for_each(visit);
                }
            }
        }
    };
}

impl Expr {
    visitor!(for_each_child, iter, expressions);
    visitor!(for_each_child_mut, iter_mut, expressions_mut, mut);
}
