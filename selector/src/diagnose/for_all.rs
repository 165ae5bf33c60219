//! The lists of a selector's FOR ALLs. One that a message lacks makes its test true.

use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;

use super::conjuncts::Lack;
use super::trace::Tracer;
use crate::Selector;
use crate::eval::Scoped;
use crate::expr::{Expr, ExprNode, LoopSource, with_stack};
use crate::session::Session;

/// Of a loop around a FOR ALL.
const MOST_MEMBERS: usize = 20;

/// Which of those lists no message so far has had.
#[doc(hidden)]
pub struct AbsentLists<'s> {
    selector: &'s Selector,
    /// Each by its place in the text, and with what it lacked if a message has got that far.
    lists: Vec<(Range<usize>, Option<Lack>)>,
}

impl<'s> AbsentLists<'s> {
    /// `None` if it has no FOR ALL over a path.
    pub fn of(selector: &'s Selector) -> Option<AbsentLists<'s>> {
        let has_word = |three: &[u8]| three.eq_ignore_ascii_case(b"FOR");
        selector.text().as_bytes().windows(3).any(has_word).then_some(())?;
        let mut lists = Vec::new();
        selector.with_tree(|tree| {
            tree.walk(&mut |node| {
                if matches!(&node.expr, Expr::For(quantified) if !quantified.is_any) {
                    let paths = node.expr.sources().iter().filter(|it| it.list.path().is_some());
                    lists.extend(paths.map(|it| (it.list.span.range(), None)));
                }
            })
        });
        (!lists.is_empty()).then_some(AbsentLists { selector, lists })
    }

    /// Whether every list has been seen.
    pub fn is_empty(&self) -> bool {
        self.lists.is_empty()
    }

    pub fn first(&self) -> Option<&Lack> {
        self.lists.iter().find_map(|(_, lack)| lack.as_ref())
    }

    pub fn meet(&mut self, session: &Session<'_>) {
        let selector = self.selector;
        if session.view().check(selector.needs()).is_ok() {
            let tracer = Tracer { evaluator: &session.evaluator(selector.needs()), selector };
            session.meter().on_the_side(|| self.visit(&tracer, selector.tree(), None));
        }
    }

    fn visit<'v>(
        &mut self,
        tracer: &Tracer<'_, 'v, '_>,
        node: &'v ExprNode,
        scope: Scoped<'_, 'v>,
    ) {
        let mut children = Vec::new();
        node.expr.for_each_child(&mut |child| children.push(child));
        let sources = node.expr.sources();
        with_stack(node.is_deep(), || {
            self.within(tracer, sources, &children[sources.len()..], scope)
        });
    }

    fn within<'v>(
        &mut self,
        tracer: &Tracer<'_, 'v, '_>,
        sources: &'v [LoopSource],
        nodes: &[&'v ExprNode],
        scope: Scoped<'_, 'v>,
    ) {
        let Some((LoopSource { list, .. }, rest)) = sources.split_first() else {
            return nodes.iter().for_each(|node| self.visit(tracer, node, scope));
        };
        let (span, mut members) = (list.span.range(), 0);
        _ = tracer.evaluator.combinations(&sources[..1], scope, &mut |scope| {
            self.lists.retain(|(other, _)| *other != span);
            self.within(tracer, rest, nodes, scope);
            members += 1;
            Ok(if members < MOST_MEMBERS && !self.is_empty() { Continue(()) } else { Break(()) })
        });
        if let Some((_, known)) = self.lists.iter_mut().find(|(other, _)| *other == span) {
            let found = tracer.trace(list, scope).findings.pop();
            let (hint, rank) = found.map(|it| (it.text, it.rank)).unwrap_or_default();
            let lack =
                Lack { field: self.selector.text()[span].into(), hint, is_repeat: false, rank };
            if known.as_ref().is_none_or(|known| lack.rank > known.rank) {
                *known = Some(lack);
            }
        }
    }
}
