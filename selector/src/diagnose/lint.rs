//! Warnings: selectors that compile, but probably do not say what was meant.

use std::sync::LazyLock;

use serde::Serialize;
use trommel_message::Message;
use trommel_message::internal::model::BodyModel;
use trommel_message::internal::{Escaped, FIELDS, Field, FieldKind, Storage, View, closest};

use super::note::{Note, note_accessors};
use super::outlines::ModelCheck;
use super::trace::Rank;
use crate::expr::{Aggregate, Class, Expr, ExprNode, Span, What, with_stack};
use crate::index::Plan;
use crate::path::{Index, Path, Space, Start};
use crate::syntax::{HYPHEN_HINT, is_plain_identifier, parse};
use crate::value::arithmetic::Operator;
use crate::value::compare::Comparison;
use crate::value::decimal::Decimal;
use crate::value::{Rules, StringKind, Value};
use crate::{CompileError, Selector, Settings};

impl Warning {
    /// The kinds of warning that show that a selector cannot do what it says.
    pub const FAULT_CODES: [&'static str; 11] = [
        "chained-comparison",
        "double-quoted-string",
        "flow-name",
        "hyphenated-name",
        "input-root",
        "mq-constant",
        "never-true",
        "not-in-model",
        "null-comparison",
        "undeclared-prefix",
        "unknown-jms-name",
    ];
}

/// A likely mistake in a selector.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Warning {
    pub(super) code: &'static str,
    #[serde(flatten)]
    note: Note,
    #[serde(skip)]
    is_fault: bool,
    /// Of a warning about a sample.
    #[serde(skip)]
    pub(super) rank: Rank,
}

impl Warning {
    /// Its kind, such as `hyphenated-name`. Later releases may add kinds.
    pub fn code(&self) -> &'static str {
        self.code
    }

    /// Whether it shows that the selector cannot do what it says. A subscription, filter, route or
    /// rule with such a selector is refused, unless its `allow` has the [`code`](Warning::code).
    pub fn is_fault(&self) -> bool {
        self.is_fault
    }

    #[doc(hidden)]
    pub fn into_error(self, selector: &Selector) -> CompileError {
        CompileError::dead(selector.dialect(), self.note)
    }

    note_accessors!("warning");
}

impl std::fmt::Display for Warning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.note.fmt(f)
    }
}

impl Selector {
    /// The likely mistakes that can be seen without a message, in the order of the text.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings_of(None)
    }

    /// As [`warnings`](Selector::warnings), and the paths that none of the settings' models has.
    pub fn warnings_with(&self, settings: &Settings) -> Vec<Warning> {
        self.warnings_of(Some(ModelCheck::new(settings.read.models.all(), false)))
    }

    /// For bodies that all have this model.
    #[doc(hidden)]
    pub fn warnings_under(&self, model: &BodyModel) -> Vec<Warning> {
        self.warnings_of(Some(ModelCheck::new(std::slice::from_ref(model), true)))
    }

    fn warnings_of(&self, models: Option<ModelCheck<'_>>) -> Vec<Warning> {
        let mut linter = Linter::new(self);
        if let Some(mut models) = models.filter(|_| self.reads_body()) {
            models.visit(self.tree(), &mut linter);
        }
        let typographic = (!self.text().is_ascii())
            .then(|| parse(self.text(), Some(self.dialect()), self.options()).ok())
            .flatten();
        for span in typographic.into_iter().flat_map(|parsed| parsed.typographic) {
            linter.warn(
                "typographic-quote",
                span,
                "this string starts with a typographic quote",
                "it is read as a straight quote ('), which is what IBM's products need",
            );
        }
        self.tree().walk(&mut |node| linter.node(node));
        if !linter.warnings.iter().any(Warning::is_fault) {
            linter.never_true(self.tree(), false);
        }
        linter.finish()
    }
}

pub(super) struct Linter<'l> {
    pub selector: &'l Selector,
    pub warnings: Vec<Warning>,
    /// Whether some path leads into JSON, so that an alias probably does too.
    pub reads_json: bool,
    /// Whether some path leads into a model, whose values have types.
    pub reads_model: bool,
}

fn first_name(node: &ExprNode) -> Option<&str> {
    let Expr::Path(path) = &node.expr else { return None };
    path.steps.first()?.name.fixed()
}

fn is_in_json(node: &ExprNode) -> bool {
    matches!(first_name(node), Some("JSON" | "Data"))
}

/// The byte field of the MQMD that an ESQL path names.
pub(super) fn byte_field(path: &Path) -> Option<&'static Field> {
    let [part, name] = &path.steps[..] else { return None };
    let is_it =
        |field: &&Field| field.kind == FieldKind::Bytes && name.name.fixed() == Some(field.name);
    FIELDS
        .iter()
        .find(is_it)
        .filter(|_| path.start == Start::Root && part.name.fixed() == Some("MQMD"))
}

static NAMES_UNDER_PROPERTIES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let (message, settings, mut storage) =
        (Message::new(), Settings::default(), Box::<Storage>::default());
    let view = View::new(&message, &settings.read, &mut storage);
    let fields = view.root_children(Some(b"Properties")).flat_map(|folder| folder.children());
    fields.map(|field| String::from_utf8_lossy(field.name()).into_owned()).collect()
});

impl<'l> Linter<'l> {
    const MOST_WARNINGS: usize = 100;

    pub fn new(selector: &'l Selector) -> Linter<'l> {
        let (mut reads_json, mut reads_model) = (false, false);
        selector.tree().walk(&mut |node| {
            reads_json |= is_in_json(node);
            reads_model |= matches!(first_name(node), Some("DFDL" | "MRM"));
        });
        Linter { selector, warnings: Vec::new(), reads_json, reads_model }
    }

    fn is_in_xml(&self, node: &ExprNode) -> bool {
        match &node.expr {
            Expr::Path(path) if !is_in_json(node) && !self.reads_model => match path.start {
                Start::Root => {
                    first_name(node).is_some_and(|name| View::is_body_name(name.as_bytes()))
                }
                Start::Body => true,
                Start::Alias { .. } => !self.reads_json,
            },
            _ => false,
        }
    }

    pub fn warn(&mut self, code: &'static str, span: Span, text: &str, hint: &str) {
        self.add(code, Warning::FAULT_CODES.contains(&code), span, text, hint);
    }

    /// For what has a sound reading too, and so is no fault whatever its kind.
    pub fn suspect(&mut self, code: &'static str, span: Span, text: &str, hint: &str) {
        self.add(code, false, span, text, hint);
    }

    fn add(&mut self, code: &'static str, is_fault: bool, span: Span, text: &str, hint: &str) {
        // Lesser warnings must not crowd out a fault.
        let alike = self.warnings.iter().filter(|known| known.is_fault == is_fault);
        if alike.count() < Self::MOST_WARNINGS
            && !self
                .warnings
                .iter()
                .any(|known| known.note.span == span.range() && known.text() == text)
        {
            let hint = (!hint.is_empty()).then(|| Escaped(hint).to_string());
            self.warnings.push(Warning {
                rank: Rank::default(),
                code,
                is_fault,
                note: Note::new(
                    self.selector.text(),
                    span.range(),
                    Escaped(text).to_string(),
                    hint,
                ),
            });
        }
    }

    pub fn finish(mut self) -> Vec<Warning> {
        self.warnings.sort_by_key(|warning| warning.note.span.start);
        self.warnings
    }

    fn source(&self, node: &ExprNode) -> &str {
        &self.selector.text()[node.span.range()]
    }

    fn node(&mut self, node: &ExprNode) {
        match &node.expr {
            Expr::Property(name) => {
                // Quotes that a name does not need were meant as a string's.
                if is_plain_identifier(name) && !matches!(&**name, "Root" | "Body" | "Properties") {
                    self.double_quoted(node);
                }
                self.property(name, node.span)
            }
            Expr::Call(_, arguments) => {
                arguments.iter().skip(1).flatten().for_each(|argument| self.double_quoted(argument))
            }
            Expr::Case(case) if case.operand.is_some() => {
                case.arms.iter().for_each(|[when, _]| self.double_quoted(when))
            }
            Expr::Path(path) => self.path(path, node.span),
            Expr::Arithmetic { first, rest, .. } => {
                let lefts = [&**first].into_iter().chain(rest.iter().map(|(_, node)| node));
                for (left, (operator, right)) in lefts.zip(rest) {
                    let is_joined =
                        *operator == Operator::Subtract && left.span.end + 1 == right.span.start;
                    let continues_name = match (&left.expr, right.literal()) {
                        (Expr::Path(_), Some(Value::Integer(_))) => {
                            !self.source(left).ends_with([']', '"'])
                        }
                        _ => left.is_reference() && matches!(right.expr, Expr::Property(_)),
                    };
                    if is_joined && continues_name {
                        self.warn(
                            "hyphenated-name",
                            left.span.to(right.span),
                            "this is read as a subtraction",
                            HYPHEN_HINT,
                        );
                    }
                }
            }
            Expr::Compare { rules, comparison, operands } => {
                let [left, right] = &**operands;
                if matches!(left.expr, Expr::Compare { .. }) && left.span.start == node.span.start {
                    let is_meant = matches!(right.literal(), Some(Value::Boolean(_)));
                    self.add(
                        "chained-comparison",
                        !is_meant,
                        node.span,
                        "this compares the result of a comparison",
                        "join the tests with AND or OR; `||` joins text",
                    );
                }
                self.comparison(node, *rules, *comparison, left, right);
                self.comparison(node, *rules, comparison.mirrored(), right, left);
            }
            Expr::Between { rules, operands, .. } => {
                self.comparison(node, *rules, Comparison::Less, &operands[0], &operands[1])
            }
            Expr::In { rules, operands, .. } if let Expr::List(members) = &operands[1].expr => {
                members.iter().for_each(|member| {
                    self.comparison(node, *rules, Comparison::Equal, &operands[0], member)
                });
            }
            Expr::Like(like) => {
                self.double_quoted(&like.pattern);
                self.id_pattern(&like.value, &like.pattern);
            }
            Expr::Cast(cast) => self.cast(cast, node.span),
            Expr::Select(select) if matches!(&select.what, What::Aggregate(Aggregate::Sum | Aggregate::Min | Aggregate::Max, Some(value)) if self.is_in_xml(value)) =>
            {
                self.warn(
                    "text-comparison",
                    node.span,
                    "XML values are text, which SUM refuses and MIN and MAX order as text",
                    "CAST them AS DECIMAL",
                );
            }
            _ => {}
        }
    }

    fn path(&mut self, path: &Path, span: Span) {
        for step in &path.steps {
            if let Space::Stated(space) = &step.space
                && let Some(prefix) =
                    space.fixed().filter(|uri| !uri.is_empty() && !uri.contains([':', '/', '.']))
            {
                let text = format!(
                    "the prefix `{prefix}` is not declared, so it is taken for the namespace's URI"
                );
                self.warn(
                    "undeclared-prefix",
                    span,
                    &text,
                    "declare it, or write *:name; the document's own prefixes play no part",
                );
            }
            if matches!(&step.index, Index::Nth { position, .. } if matches!(position.literal(), Some(Value::Integer(..1))))
            {
                self.warn(
                    "never-true",
                    span,
                    "an index below 1 is an error",
                    "indexes count from 1",
                );
            }
        }
        let names = [0, 1].map(|at| path.steps.get(at).and_then(|step| step.name.fixed()));
        let (name, known): (_, Vec<_>) = match names {
            _ if path.start != Start::Root => return,
            [Some("MQMD"), Some(field)] => (
                field,
                FIELDS
                    .iter()
                    .map(|field| field.name)
                    .chain(["SourceQueue", "Transactional"])
                    .collect(),
            ),
            [Some("Properties"), Some(field)] => {
                (field, NAMES_UNDER_PROPERTIES.iter().map(String::as_str).collect())
            }
            [Some(part), _] if View::is_body_name(part.as_bytes()) => return,
            [Some(part), _] => (part, View::root_names().collect()),
            _ => return,
        };
        if !known.contains(&name) {
            let hint = closest(name, known)
                .map_or("`trommel paths` lists the paths of a message".to_owned(), |near| {
                    format!("did you mean {near}?")
                });
            self.warn(
                "never-true",
                span,
                &format!("no message has `{name}` there, so this is always NULL"),
                &hint,
            );
        }
    }

    fn double_quoted(&mut self, node: &ExprNode) {
        if matches!(node.expr, Expr::Property(_)) && self.source(node).starts_with('"') {
            self.warn(
                "double-quoted-string",
                node.span,
                "double quotes make a name, so this is read as a message property",
                match self.source(node).starts_with("\"0x") {
                    true => "in ESQL a byte string is written X'0AFF'",
                    false => "put text in single quotes",
                },
            );
        }
    }

    /// What is wrong with `other`, as something to compare `subject` with.
    fn comparison(
        &mut self,
        test: &ExprNode,
        rules: Rules,
        comparison: Comparison,
        subject: &ExprNode,
        other: &ExprNode,
    ) {
        if subject.has_reference() && subject.span.start < other.span.start {
            self.double_quoted(other);
        }
        let text = other.literal().and_then(Value::as_text);
        let never_equal = match (&subject.expr, other.literal()) {
            (_, Some(Value::Null)) => {
                return self.warn(
                    "null-comparison",
                    test.span,
                    "a comparison with NULL is never true",
                    "write IS NULL or IS NOT NULL",
                );
            }
            (Expr::Descriptor(field), Some(value)) if rules == Rules::Strict => match field.kind {
                FieldKind::Integer => {
                    (!value.is_number()).then(|| format!("{} is a number", field.name))
                }
                FieldKind::Text => text.is_none().then(|| format!("{} is a string", field.name)),
                FieldKind::Bytes => (text.is_some() || value.size() != field.length)
                    .then(|| format!("{} is a byte string of {} bytes", field.name, field.length)),
            },
            (Expr::Path(path), Some(value @ Value::String(StringKind::Blob, _)))
                if comparison.is_equality() =>
            {
                let field = byte_field(path).filter(|field| field.length != value.size());
                field.map(|field| {
                    format!("{} is a byte string of {} bytes", field.name, field.length)
                })
            }
            (Expr::Jms(jms), _)
                if let Some(text) = text.filter(|_| comparison.is_equality())
                    && let Some(cause) = self.jms_text(jms, text, other) =>
            {
                Some(cause.into())
            }
            (Expr::Jms(jms), Some(value)) if rules == Rules::Strict => match jms.name {
                "JMSDeliveryMode" => {
                    text.is_none().then(|| "it is 'PERSISTENT' or 'NON_PERSISTENT'".into())
                }
                "JMSPriority" | "JMSTimestamp" | "JMSExpiration" | "JMSXDeliveryCount" => {
                    (!value.is_number()).then(|| format!("{} is a number", jms.name))
                }
                "JMSMessageID" | "JMSCorrelationID" | "JMSType" | "JMSXUserID" | "JMSXAppID" => {
                    text.is_none().then(|| format!("{} is a string", jms.name))
                }
                _ => None,
            },
            (Expr::Call(function, _), _)
                if let Some(text) = text.filter(|_| comparison == Comparison::Equal) =>
            {
                match function.name {
                    "UPPER" | "UCASE" => text
                        .iter()
                        .any(u8::is_ascii_lowercase)
                        .then(|| "the text has lower-case letters".to_owned()),
                    "LOWER" | "LCASE" => text
                        .iter()
                        .any(u8::is_ascii_uppercase)
                        .then(|| "the text has upper-case letters".to_owned()),
                    _ => None,
                }
            }
            (_, Some(_))
                if rules == Rules::Strict
                    && subject.class() == Class::Number
                    && other.class() != Class::Number
                    && subject.literal().is_none() =>
            {
                let is_explained =
                    self.source(subject).contains('-') && !self.source(subject).contains(' ');
                (!is_explained).then(|| "arithmetic gives a number".to_owned())
            }
            _ => None,
        };
        if let Some(cause) = never_equal {
            self.warn("never-true", test.span, "these two are never equal", &cause);
        }
        let could_be_text = self.is_in_xml(subject) || matches!(subject.expr, Expr::Property(_));
        if rules == Rules::Casting && !comparison.is_equality() {
            if could_be_text && text.is_some_and(|text| Decimal::parse(text).is_some()) {
                self.warn(
                    "text-comparison",
                    test.span,
                    "this compares a number as text, where '10' is less than '9'",
                    "drop the quotes",
                );
            } else if self.is_in_xml(subject) && self.is_in_xml(other) {
                self.warn(
                    "text-comparison",
                    test.span,
                    "two XML values compare as text, where '10' is less than '9'",
                    "for numbers, CAST one of them AS DECIMAL",
                );
            }
        }
    }

    /// Warns of the innermost clauses that no message can make true, and says whether it did.
    /// `is_possible` says that an AND around `node` can be true, which saves planning it.
    fn never_true(&mut self, node: &ExprNode, is_possible: bool) -> bool {
        let is_contradictory = match node.expr {
            _ if is_possible => false,
            Expr::Or(_) => false,
            _ if std::ptr::eq(node, self.selector.tree()) => {
                self.selector.plan().is_contradictory()
            }
            _ => Plan::of(node, self.selector.dialect()).is_contradictory(),
        };
        let mut has_warned = false;
        if matches!(node.expr, Expr::And(_) | Expr::Or(_) | Expr::For(_)) {
            let are_possible = matches!(node.expr, Expr::And(_)) && !is_contradictory;
            with_stack(node.is_deep(), || {
                node.expr.for_each_child(&mut |child| {
                    has_warned |= child.is_predicate() && self.never_true(child, are_possible)
                })
            });
        }
        if has_warned || !is_contradictory {
            return has_warned;
        }
        let hint = match node.expr {
            Expr::And(_) => {
                "a field has one value, and these tests exclude each other; should an AND be OR?"
            }
            Expr::Between { .. } => "the lower bound comes first",
            _ => "correct the test, or remove it",
        };
        self.warn("never-true", node.span, "this can never be true", hint);
        true
    }
}
