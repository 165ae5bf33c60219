//! Building an [`Explanation`] by evaluating each clause on its own.

use std::ops::ControlFlow::{Break, Continue};

use trommel_message::Message;
use trommel_message::internal::View;

use super::explanation::{Cause, Clause, Explanation, Observed};
use super::trace::{Tracer, shortened};
use crate::error::{Evaluated, FaultKind};
use crate::eval::{Evaluator, Scoped};
use crate::expr::{Expr, ExprNode, For, LoopSource, with_stack};
use crate::session::Session;
use crate::value::{Rules, Value};
use crate::{MatchError, Scratch, Selector, Settings, Truth};

impl Selector {
    /// Evaluates it on a message and says why each clause came out as it did.
    pub fn explain(&self, message: &Message<'_>, settings: &Settings) -> Explanation {
        match View::admit(message, &settings.read) {
            Ok(()) => Session::new(message, settings, &mut Box::new(Scratch::new())).explain(self),
            Err(error) => Explanation::without_clauses(self, Err(error.into())),
        }
    }
}

impl Session<'_> {
    /// As [`Selector::explain`].
    pub fn explain(&self, selector: &Selector) -> Explanation {
        let mut explanation = Explanation::without_clauses(selector, self.evaluate(selector));
        if !explanation.answer.as_ref().is_err_and(MatchError::is_content_error) {
            // Explaining repeats work, which must not count against the message.
            self.meter().on_the_side(|| {
                let evaluator = self.evaluator(selector.needs());
                let tracer = Tracer { evaluator: &evaluator, selector };
                Explainer { evaluator: &evaluator, tracer, explanation: &mut explanation }.clause(
                    selector.tree(),
                    None,
                    0,
                    true,
                );
            });
        }
        explanation
    }
}

impl Explanation {
    fn without_clauses(selector: &Selector, answer: Result<Truth, MatchError>) -> Explanation {
        let error = answer.as_ref().err();
        Explanation {
            selector: selector.text().to_owned(),
            dialect: selector.dialect(),
            result: match &answer {
                Ok(truth) => truth.word(),
                Err(error) if error.is_content_error() => "content-error",
                Err(_) => "eval-error",
            },
            undecided: error.is_some_and(MatchError::is_undecided),
            reason: error.map_or(0, |error| error.reason().code()),
            error: error.map(ToString::to_string),
            clauses: Vec::new(),
            truncated: false,
            answer,
        }
    }
}

struct Explainer<'e, 'v, 'a> {
    evaluator: &'e Evaluator<'v, 'a>,
    tracer: Tracer<'e, 'v, 'a>,
    explanation: &'e mut Explanation,
}

impl<'v> Explainer<'_, 'v, '_> {
    const MOST_CLAUSES: usize = 2000;
    const MOST_MEMBERS: usize = 3;
    const MOST_VALUES: usize = 16;

    fn truth(&self, node: &'v ExprNode, scope: Scoped<'_, 'v>) -> Evaluated<Truth> {
        self.evaluator.env.renew();
        self.evaluator.truth(node, scope)
    }

    fn push(
        &mut self,
        node: &ExprNode,
        text: String,
        result: &Evaluated<Truth>,
        depth: usize,
        reached: bool,
    ) -> usize {
        let result = result.as_ref().map_or("error", |truth| truth.word());
        let clauses = &mut self.explanation.clauses;
        clauses.push(Clause {
            depth,
            text,
            span: node.span.range(),
            result,
            reached,
            cause: None,
            values: Vec::new(),
            notes: Vec::new(),
        });
        clauses.len() - 1
    }

    /// Returns the clause's truth; `None` if it fails.
    fn clause(
        &mut self,
        node: &'v ExprNode,
        scope: Scoped<'_, 'v>,
        depth: usize,
        reached: bool,
    ) -> Option<Truth> {
        if self.explanation.clauses.len() >= Self::MOST_CLAUSES {
            self.explanation.truncated = true;
            return None;
        }
        let result = self.truth(node, scope);
        let text = match &node.expr {
            Expr::And(_) => "all of (AND)".to_owned(),
            Expr::Or(_) => "any of (OR)".to_owned(),
            Expr::Not(_) => "the opposite of (NOT)".to_owned(),
            _ => self.tracer.selector.quote(node),
        };
        let at = self.push(node, text, &result, depth, reached);
        with_stack(node.is_deep(), || match &node.expr {
            Expr::Not(operand) => _ = self.clause(operand, scope, depth + 1, reached),
            Expr::And(operands) | Expr::Or(operands) => {
                let decisive = Truth::from(matches!(node.expr, Expr::Or(_)));
                let mut reached = reached;
                for operand in operands {
                    reached &= self
                        .clause(operand, scope, depth + 1, reached)
                        .is_some_and(|truth| truth != decisive);
                }
            }
            Expr::For(quantified) => self.members(quantified, scope, at, &result),
            _ => self.test(node, scope, at, &result),
        });
        result.ok()
    }

    /// Shows the member that decided or, if none did, the first few.
    fn members(
        &mut self,
        quantified: &'v For,
        scope: Scoped<'_, 'v>,
        at: usize,
        result: &Evaluated<Truth>,
    ) {
        let Clause { depth, reached, .. } = self.explanation.clauses[at];
        let (decisive, evaluator) = (Truth::from(quantified.is_any), self.evaluator);
        let is_decided = !matches!(result, Ok(truth) if *truth != decisive);
        self.sources(&quantified.sources, scope, at);
        let (mut number, mut is_shown) = (0, false);
        let walked = evaluator.combinations(&quantified.sources, scope, &mut |scope| {
            number += 1;
            let truth = self.truth(&quantified.predicate, scope);
            let decides = !matches!(truth, Ok(truth) if truth != decisive);
            if decides || (!is_decided && number <= Self::MOST_MEMBERS) {
                self.push(
                    &quantified.predicate,
                    format!("member {number}"),
                    &truth,
                    depth + 1,
                    reached,
                );
                self.clause(&quantified.predicate, scope, depth + 2, reached);
                is_shown = true;
            }
            Ok(if decides || self.explanation.truncated { Break(()) } else { Continue(()) })
        });
        let clause = &mut self.explanation.clauses[at];
        match walked {
            Err(fault) if !is_shown => {
                clause.cause = Some(Cause::Error);
                clause.notes.push(fault.text.into_owned());
            }
            _ if number == 0 => clause.cause = Some(Cause::Absent),
            _ if !is_decided && number > Self::MOST_MEMBERS => {
                clause.notes.push(format!(
                    "none of the {number} members decides it; the first {} follow",
                    Self::MOST_MEMBERS
                ));
            }
            _ => {}
        }
    }

    fn sources(&mut self, sources: &'v [LoopSource], scope: Scoped<'_, 'v>, at: usize) {
        if let Some(first) = sources.first() {
            self.observe(&first.list, scope, at, true);
        }
    }

    fn test(
        &mut self,
        node: &'v ExprNode,
        scope: Scoped<'_, 'v>,
        at: usize,
        result: &Evaluated<Truth>,
    ) {
        node.expr.for_each_child(&mut |operand| self.observe(operand, scope, at, true));
        let mismatch = self.tracer.mismatch(node, scope);
        let listing = self.listing(node, result).filter(|_| mismatch.is_none());
        let clause = &mut self.explanation.clauses[at];
        let met = |kind: &str| clause.values.iter().any(|observed| observed.kind == kind);
        clause.cause = match result {
            Err(fault) => Some(match fault.kind {
                FaultKind::FailedCast => Cause::FailedCast,
                FaultKind::WrongType => Cause::WrongType,
                FaultKind::Other => Cause::Error,
            }),
            Ok(Truth::Unknown) => Some(if met("absent") { Cause::Absent } else { Cause::Null }),
            Ok(Truth::False) => mismatch.is_some().then_some(Cause::WrongType),
            Ok(Truth::True) => None,
        };
        let note = result.as_ref().map_or_else(
            |fault| Some(fault.text.to_string()),
            |truth| mismatch.filter(|_| *truth == Truth::False),
        );
        clause.notes.splice(..0, note.or(listing));
    }

    /// Whether the value is in a named list.
    fn listing(&self, node: &ExprNode, result: &Evaluated<Truth>) -> Option<String> {
        let Expr::Listed { negated, name, .. } = &node.expr else { return None };
        let verdict = match result.as_ref().ok()?.negated_if(*negated) {
            Truth::True => "listed",
            Truth::False => "not listed",
            Truth::Unknown => return None,
        };
        let count = self.evaluator.env.list(name).ok()?.count();
        let entries = if count == 1 { "entry" } else { "entries" };
        Some(format!("the value is {verdict} in ${name}, which has {count} {entries}"))
    }

    /// Records the value of an operand, and of the references in it.
    fn observe(&mut self, node: &'v ExprNode, scope: Scoped<'_, 'v>, at: usize, is_operand: bool) {
        let (expression, known) =
            (self.tracer.selector.quote(node), &self.explanation.clauses[at].values);
        if node.literal().is_some()
            || known.len() >= Self::MOST_VALUES
            || known.iter().any(|known| known.expression == expression)
        {
            return;
        }
        let trace = self.tracer.trace(node, scope);
        let value = match &node.expr {
            _ if trace.is_absent => Some(("absent", None)),
            Expr::List(_) | Expr::Row(_) => None,
            _ if node.is_list() => self.list(node, scope).map(|members| ("LIST", Some(members))),
            _ if is_operand || node.is_reference() => {
                self.evaluator.value(node, scope).ok().map(|value| match value {
                    Value::Null => ("NULL", None),
                    Value::Mismatch => ("not a number", None),
                    value => (value.type_name(), Some(shortened(&value))),
                })
            }
            _ => None,
        };
        let clause = &mut self.explanation.clauses[at];
        clause.values.extend(value.map(|(kind, value)| Observed { expression, kind, value }));
        for finding in trace.findings {
            if !clause.notes.contains(&finding.text) {
                clause.notes.push(finding.text);
            }
        }
        let sources = match &node.expr {
            Expr::For(quantified) => &quantified.sources,
            Expr::Select(select) => &select.sources,
            expr => {
                return with_stack(node.is_deep(), || {
                    expr.for_each_child(&mut |child| self.observe(child, scope, at, false))
                });
            }
        };
        with_stack(node.is_deep(), || {
            self.sources(sources, scope, at);
            // What is read of the first member stands for all.
            _ = self.evaluator.combinations(sources, scope, &mut |scope| {
                let mut children = 0;
                node.expr.for_each_child(&mut |child| {
                    children += 1;
                    if children > sources.len() {
                        self.observe(child, scope, at, false);
                    }
                });
                Ok(Break(()))
            });
        });
    }

    fn list(&self, node: &'v ExprNode, scope: Scoped<'_, 'v>) -> Option<String> {
        let (mut count, mut shown) = (0, Vec::new());
        let listed = self.evaluator.members(node, scope, &mut |member| {
            count += 1;
            if count <= 5 {
                shown.extend(
                    member
                        .into_value(&self.evaluator.env)
                        .ok()
                        .filter(|value| !value.is_null())
                        .map(|value| shortened(&value)),
                );
            }
            Ok(Continue(()))
        });
        let values = if shown.is_empty() {
            String::new()
        } else {
            format!(": {}{}", shown.join(", "), if count > shown.len() { ", ..." } else { "" })
        };
        listed.ok().map(|()| format!("{count} member{}{values}", if count == 1 { "" } else { "s" }))
    }
}

impl<'v> Tracer<'_, 'v, '_> {
    /// Under strict rules a mismatch is silently false, so it must be looked for.
    pub fn mismatch(&self, node: &'v ExprNode, scope: Scoped<'_, 'v>) -> Option<String> {
        let kind = |node: &'v ExprNode| {
            self.evaluator.value(node, scope).ok().filter(|value| !value.is_null()).map(|value| {
                match value {
                    Value::Mismatch => "the result of arithmetic on something other than a number",
                    Value::Boolean(_) => "a boolean",
                    _ if value.is_number() => "a number",
                    _ if value.as_text().is_some() => "a string",
                    _ => "a byte string",
                }
            })
        };
        let (found, wanted) = match &node.expr {
            Expr::Compare { rules: Rules::Strict, comparison, operands }
                if comparison.is_equality() =>
            {
                (kind(&operands[0])?, kind(&operands[1])?)
            }
            Expr::Compare { rules: Rules::Strict, operands, .. } => {
                (operands.iter().filter_map(kind).find(|kind| *kind != "a number")?, "a number")
            }
            Expr::Between { rules: Rules::Strict, operands, .. } => {
                (operands.iter().filter_map(kind).find(|kind| *kind != "a number")?, "a number")
            }
            Expr::In { rules: Rules::Strict, operands, .. } => (kind(&operands[0])?, "a string"),
            Expr::Listed { rules, operand, name, .. }
                if self.evaluator.env.list(name).ok()?.rules(*rules) == Rules::Strict =>
            {
                (kind(operand)?, "a string")
            }
            Expr::Like(like) if like.rules == Rules::Strict => (kind(&like.value)?, "a string"),
            Expr::Condition(Rules::Strict, operand) => (kind(operand)?, "a boolean"),
            _ => return None,
        };
        (found != wanted).then(|| {
            format!("this is {found} where {wanted} is needed, and SQL92 converts nothing")
        })
    }
}
