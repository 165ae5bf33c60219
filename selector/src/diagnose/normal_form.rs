//! What a selector means, spelling and order aside.

use super::conjuncts::{operands, split_and, split_or};
use crate::expr::{Expr, ExprNode, with_stack};
use crate::syntax::print::Printer;
use crate::{Dialect, Selector};

impl Selector {
    /// Selectors with the same text take the same messages, unless an evaluation fails.
    #[doc(hidden)]
    pub fn normal_form(&self) -> String {
        let dialect = self.dialect();
        self.with_tree(|tree| format!("{dialect} {}", ordered(tree, dialect)))
    }
}

fn ordered(node: &ExprNode, dialect: Dialect) -> String {
    let as_set = |nodes: Vec<&ExprNode>, between: &str| {
        let mut texts: Vec<_> = nodes.into_iter().map(|node| ordered(node, dialect)).collect();
        texts.sort_unstable();
        texts.dedup();
        if texts.len() == 1 { texts.remove(0) } else { format!("({})", texts.join(between)) }
    };
    with_stack(node.is_deep(), || match &node.expr {
        Expr::And(_) => as_set(operands(node, split_and), " AND "),
        Expr::Or(_) => as_set(operands(node, split_or), " OR "),
        Expr::Not(operand) => format!("NOT ({})", ordered(operand, dialect)),
        Expr::Compare { comparison, operands, .. } => {
            let [left, right] = operands.each_ref().map(|operand| ordered(operand, dialect));
            match left <= right {
                true => format!("({left}) {} ({right})", comparison.symbol()),
                false => format!("({right}) {} ({left})", comparison.mirrored().symbol()),
            }
        }
        Expr::In { negated, operands, .. } if let Expr::List(members) = &operands[1].expr => {
            let (value, members) = (ordered(&operands[0], dialect), members.iter().collect());
            format!("({value}) {negated} IN ({})", as_set(members, ", "))
        }
        Expr::For(quantified) => {
            let lists = quantified.sources.iter().map(|source| ordered(&source.list, dialect));
            let (lists, test) = (Vec::from_iter(lists), ordered(&quantified.predicate, dialect));
            format!("FOR {} {} ({test})", quantified.is_any, lists.join(", "))
        }
        _ => {
            let mut text = String::new();
            Printer::for_key(&mut text, dialect, None).node(node);
            text
        }
    })
}
