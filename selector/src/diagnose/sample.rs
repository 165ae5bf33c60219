//! Warnings about the paths that a sample message lacks or repeats.

use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;

use trommel_message::Message;
use trommel_message::internal::View;

use super::lint::{Linter, Warning};
use super::trace::{FindingKind, Tracer};
use crate::eval::Scoped;
use crate::expr::{Expr, ExprNode, Special, with_stack};
use crate::session::Session;
use crate::{Scratch, Selector, Settings};

impl Selector {
    /// The paths and properties that `sample` lacks or repeats.
    pub fn warnings_for(&self, sample: &Message<'_>, settings: &Settings) -> Vec<Warning> {
        let (mut linter, mut scratch) = (Linter::new(self), Box::new(Scratch::new()));
        let checked = View::admit(sample, &settings.read).and_then(|()| {
            let session = Session::new(sample, settings, &mut scratch);
            session.view().check(self.needs()).map_err(Clone::clone)?;
            linter.sample(
                &Tracer { evaluator: &session.evaluator(self.needs()), selector: self },
                self.tree(),
                None,
            );
            Ok(())
        });
        if let Err(error) = checked {
            linter.warn(
                "sample-unreadable",
                self.tree().span,
                "the sample cannot be read",
                error.text(),
            );
        }
        linter.finish()
    }
}

/// The stretch of a call in which paths stand for their presence, and not for a value.
fn unread_values(node: &ExprNode) -> Option<Range<usize>> {
    let Expr::Special(special, arguments) = &node.expr else { return None };
    let Range { start, end } = arguments.first()?.span.range();
    match (special, &arguments[0].expr) {
        (Special::FieldType | Special::FieldName | Special::FieldNamespace, _) => Some(start..end),
        (Special::Exists | Special::Singular | Special::Cardinality, Expr::Select(select)) => {
            Some(start..select.sources.first()?.list.span.range().start)
        }
        _ => None,
    }
}

impl Linter<'_> {
    pub(super) fn sample<'v>(
        &mut self,
        tracer: &Tracer<'_, 'v, '_>,
        node: &'v ExprNode,
        scope: Scoped<'_, 'v>,
    ) {
        for finding in tracer.trace(node, scope).findings {
            let (code, text) = match finding.kind {
                FindingKind::Missing => ("missing-in-sample", "the sample lacks this"),
                FindingKind::Repeated => {
                    ("repeated-in-sample", "the sample repeats an element of this path")
                }
                FindingKind::NoValue => ("no-value-in-sample", "in the sample, this has no value"),
            };
            let known = self.warnings.len();
            self.warn(code, node.span, text, &finding.text);
            self.warnings[known..].iter_mut().for_each(|it| it.rank = finding.rank);
        }
        let sources = match &node.expr {
            Expr::For(quantified) => quantified.sources.as_slice(),
            Expr::Select(select) => &select.sources,
            _ => &[],
        };
        let mut children = Vec::new();
        node.expr.for_each_child(&mut |child| children.push(child));
        with_stack(node.is_deep(), || self.sample_within(tracer, sources, &children, scope));
        if let Some(unread) = unread_values(node) {
            let is_unread = |warning: &Warning| unread.contains(&warning.span().start);
            self.warnings.retain(|found| !(found.code == "no-value-in-sample" && is_unread(found)));
        }
    }

    /// `nodes` start with the lists of `sources`. Inside a loop, a warning stands only if it
    /// holds for each of the first members.
    fn sample_within<'v>(
        &mut self,
        tracer: &Tracer<'_, 'v, '_>,
        sources: &'v [crate::expr::LoopSource],
        nodes: &[&'v ExprNode],
        scope: Scoped<'_, 'v>,
    ) {
        const MOST_MEMBERS: usize = 20;
        let Some((first, rest)) = sources.split_first() else {
            return nodes.iter().for_each(|node| self.sample(tracer, node, scope));
        };
        self.sample(tracer, &first.list, scope);
        let (mut standing, mut members) = (None::<Vec<Warning>>, 0);
        _ = tracer.evaluator.combinations(&sources[..1], scope, &mut |scope| {
            let mut inner = Linter { warnings: Vec::new(), ..*self };
            inner.sample_within(tracer, rest, &nodes[1..], scope);
            let standing = standing.get_or_insert_with(|| inner.warnings.clone());
            let is_repeat = |warning: &Warning| warning.code == "repeated-in-sample";
            standing.retain(|known| {
                is_repeat(known)
                    || inner
                        .warnings
                        .iter()
                        .any(|found| found.span() == known.span() && found.code == known.code)
            });
            for found in inner.warnings.into_iter().filter(is_repeat) {
                if !standing.iter().any(|known| is_repeat(known) && known.span() == found.span()) {
                    standing.push(found);
                }
            }
            members += 1;
            Ok(if members < MOST_MEMBERS { Continue(()) } else { Break(()) })
        });
        self.warnings.extend(standing.into_iter().flatten());
    }
}
