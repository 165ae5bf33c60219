//! The one expression form that both dialects compile to.

mod children;

use std::ops::Range;
use std::sync::Arc;

use trommel_message::internal::Field;

use crate::functions::Function;
use crate::jms::JmsName;
use crate::known::SharedExpr;
use crate::path::Path;
use crate::value::arithmetic::Operator;
use crate::value::compare::Comparison;
use crate::value::interval::Qualifier;
use crate::value::literals::Lookup;
use crate::value::{Rules, StringKind, Type, Value};
use crate::wildcard::Wildcard;

/// Bytes of the selector's text.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct ExprNode {
    pub expr: Expr,
    pub span: Span,
    /// How many levels of recursion it takes to walk.
    pub height: u32,
    /// Set if its value is worth keeping for others.
    pub shared: Option<Arc<SharedExpr>>,
    /// With `shared`: the depth of the alias whose row its value depends on.
    pub row_depth: Option<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expr {
    Literal(Value<'static>),
    /// By its canonical name.
    Property(Box<str>),
    Jms(&'static JmsName),
    /// An MQMD field as it is in the structure.
    Descriptor(&'static Field),
    Path(Box<Path>),

    Not(Box<ExprNode>),
    And(Vec<ExprNode>),
    Or(Vec<ExprNode>),
    /// A value used where a truth is needed.
    Condition(Rules, Box<ExprNode>),
    Compare {
        rules: Rules,
        comparison: Comparison,
        operands: Box<[ExprNode; 2]>,
    },
    /// The value, and its two bounds.
    Between {
        rules: Rules,
        negated: bool,
        symmetric: bool,
        operands: Box<[ExprNode; 3]>,
    },
    /// The value, and a list.
    In {
        rules: Rules,
        negated: bool,
        operands: Box<[ExprNode; 2]>,
        lookup: Lookup,
    },
    /// `IN $name`.
    Listed {
        rules: Rules,
        negated: bool,
        operand: Box<ExprNode>,
        name: Box<str>,
    },
    Like(Box<Like>),
    Is {
        negated: bool,
        test: IsTest,
        operand: Box<ExprNode>,
    },
    For(Box<For>),

    /// Operators of one level, applied from the left.
    Arithmetic {
        rules: Rules,
        first: Box<ExprNode>,
        rest: Vec<(Operator, ExprNode)>,
    },
    Sign {
        rules: Rules,
        is_minus: bool,
        operand: Box<ExprNode>,
    },
    Difference(Qualifier, Box<[ExprNode; 2]>),
    /// One argument for each of the function's slots.
    Call(&'static Function, Vec<Option<ExprNode>>),
    /// A function that does not simply take values.
    Special(Special, Vec<ExprNode>),
    Case(Box<Case>),
    Cast(Box<Cast>),

    Select(Box<Select>),
    List(Vec<ExprNode>),
    Row(Vec<Column>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IsTest {
    Null,
    True,
    False,
    Number,
    NotANumber,
    Infinite,
    PlusInfinity,
    MinusInfinity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Special {
    Coalesce,
    NullIf,
    Exists,
    Singular,
    Cardinality,
    The,
    FieldName,
    FieldNamespace,
    FieldType,
    FieldValue,
}

impl Special {
    pub const ALL: [(&str, Special); 10] = [
        ("COALESCE", Special::Coalesce),
        ("NULLIF", Special::NullIf),
        ("EXISTS", Special::Exists),
        ("SINGULAR", Special::Singular),
        ("CARDINALITY", Special::Cardinality),
        ("THE", Special::The),
        ("FIELDNAME", Special::FieldName),
        ("FIELDNAMESPACE", Special::FieldNamespace),
        ("FIELDTYPE", Special::FieldType),
        ("FIELDVALUE", Special::FieldValue),
    ];

    pub fn name(self) -> &'static str {
        Special::ALL[self as usize].0
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Like {
    pub rules: Rules,
    pub negated: bool,
    pub value: ExprNode,
    pub pattern: ExprNode,
    pub escape: Option<ExprNode>,
    /// Set when the pattern and the escape are literals that make a valid pattern.
    pub compiled: Option<Wildcard>,
}

/// A list, and the name by which its current member is known.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LoopSource {
    pub list: ExprNode,
    pub alias: Box<str>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct For {
    pub is_any: bool,
    pub sources: Vec<LoopSource>,
    pub predicate: ExprNode,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Case {
    pub operand: Option<ExprNode>,
    pub arms: Vec<[ExprNode; 2]>,
    pub otherwise: Option<ExprNode>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cast {
    pub values: Vec<ExprNode>,
    pub to: Type,
    /// In the order of [`Cast::CLAUSES`].
    pub clauses: [Option<ExprNode>; 4],
}

impl Cast {
    pub const CLAUSES: [&str; 4] = ["CCSID", "ENCODING", "FORMAT", "DEFAULT"];
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Column {
    pub value: ExprNode,
    pub name: Option<Box<str>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Select {
    pub what: What,
    pub sources: Vec<LoopSource>,
    pub condition: Option<ExprNode>,
}

impl Select {
    /// Whether only its sources and its condition can make it fail.
    pub fn has_plain_rows(&self) -> bool {
        let is_plain = |node: &ExprNode| match &node.expr {
            Expr::Path(path) => {
                !path.is_list() && path.steps.iter().all(|step| step.expressions().next().is_none())
            }
            _ => node.literal().is_some(),
        };
        match &self.what {
            What::Item(node) => is_plain(node),
            What::Columns(columns) => columns.iter().all(|column| is_plain(&column.value)),
            What::Everything => true,
            What::Aggregate(..) => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum What {
    Item(ExprNode),
    Columns(Vec<Column>),
    /// `*`: the children of each source's member.
    Everything,
    /// Without a node it is `COUNT(*)`.
    Aggregate(Aggregate, Option<ExprNode>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aggregate {
    Count,
    Sum,
    Min,
    Max,
}

impl Aggregate {
    pub const ALL: [(&str, Aggregate); 4] = [
        ("COUNT", Aggregate::Count),
        ("SUM", Aggregate::Sum),
        ("MIN", Aggregate::Min),
        ("MAX", Aggregate::Max),
    ];
}

/// What is known of a type without a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Any,
    Boolean,
    Number,
    Text,
    /// CHARACTER, BLOB or BIT.
    String,
    /// A list or a row.
    Composite,
    /// Not BOOLEAN, and no more is known.
    Other,
}

impl Class {
    pub fn of(kind: Type) -> Class {
        match kind {
            Type::Boolean => Class::Boolean,
            Type::Integer | Type::Decimal(_) | Type::Float => Class::Number,
            Type::String(StringKind::Character) => Class::Text,
            Type::String(_) => Class::String,
            _ => Class::Other,
        }
    }
}

/// Runs `walk` with enough stack for a few more levels, taking it from the heap if need be.
/// An overflow would kill the host, whose thread may have as little as 256 KiB.
#[inline(always)]
pub(crate) fn with_stack<T>(is_deep: bool, walk: impl FnOnce() -> T) -> T {
    #[cold]
    #[inline(never)]
    fn grown<T>(walk: impl FnOnce() -> T) -> T {
        stacker::maybe_grow(128 << 10, 1 << 20, walk)
    }
    if is_deep { grown(walk) } else { walk() }
}

impl ExprNode {
    /// Trees below this height are walked, and cloned, without a look at the stack.
    const DEEP: u32 = 12;

    pub fn new(expr: Expr, span: Span) -> ExprNode {
        let mut height = 0;
        expr.for_each_child(&mut |child| height = height.max(child.height));
        let height = height + 1 + 2 * expr.sources().len() as u32;
        ExprNode { expr, span, height, shared: None, row_depth: None }
    }

    #[inline]
    pub fn is_deep(&self) -> bool {
        self.height >= ExprNode::DEEP
    }

    pub fn into_expr(mut self) -> Expr {
        std::mem::replace(&mut self.expr, Expr::Literal(Value::Null))
    }

    #[inline]
    pub fn literal(&self) -> Option<&Value<'static>> {
        if let Expr::Literal(value) = &self.expr { Some(value) } else { None }
    }

    #[inline]
    pub fn path(&self) -> Option<&Path> {
        if let Expr::Path(path) = &self.expr { Some(path) } else { None }
    }

    pub fn class(&self) -> Class {
        match &self.expr {
            Expr::Literal(value) => value.type_of().map_or(Class::Any, Class::of),
            _ if self.is_list() => Class::Composite,
            Expr::Row(_) => Class::Composite,
            Expr::Arithmetic { rules: Rules::Strict, .. }
            | Expr::Sign { rules: Rules::Strict, .. } => Class::Number,
            Expr::Arithmetic { rest, .. }
                if rest.iter().all(|(operator, _)| *operator == Operator::Concatenate) =>
            {
                Class::String
            }
            Expr::Arithmetic { .. } | Expr::Sign { .. } | Expr::Difference(..) => Class::Other,
            Expr::Call(function, _) => function.returns,
            Expr::Cast(cast) if cast.clauses[3].is_none() => Class::of(cast.to),
            Expr::Special(Special::Exists | Special::Singular, _) => Class::Boolean,
            Expr::Special(Special::Cardinality | Special::FieldType, _) => Class::Number,
            Expr::Special(Special::FieldName | Special::FieldNamespace, _) => Class::Text,
            Expr::Select(select)
                if matches!(select.what, What::Aggregate(Aggregate::Count | Aggregate::Sum, _)) =>
            {
                Class::Number
            }
            _ if self.is_predicate() => Class::Boolean,
            _ => Class::Any,
        }
    }

    /// Whether it yields a truth rather than a value.
    #[inline]
    pub fn is_predicate(&self) -> bool {
        use Expr::{And, Between, Compare, Condition, For, In, Is, Like, Listed, Not, Or};
        matches!(
            self.expr,
            Not(_)
                | And(_)
                | Or(_)
                | Condition(..)
                | Compare { .. }
                | Between { .. }
                | In { .. }
                | Listed { .. }
                | Like(_)
                | Is { .. }
                | For(_)
        )
    }

    #[inline]
    pub fn is_list(&self) -> bool {
        match &self.expr {
            Expr::Path(path) => path.is_list(),
            Expr::Select(select) => !matches!(select.what, What::Aggregate(..)),
            Expr::List(_) => true,
            _ => false,
        }
    }

    /// Whether it reads the message by itself.
    pub fn is_reference(&self) -> bool {
        matches!(self.expr, Expr::Property(_) | Expr::Jms(_) | Expr::Descriptor(_) | Expr::Path(_))
    }

    /// Visits this node and all below it, parents first.
    pub fn walk<'n>(&'n self, visit: &mut impl FnMut(&'n ExprNode)) {
        visit(self);
        with_stack(self.is_deep(), || self.expr.for_each_child(&mut |child| child.walk(visit)));
    }

    pub fn has_loop(&self) -> bool {
        let mut found = false;
        self.walk(&mut |node| found |= !node.expr.sources().is_empty());
        found
    }

    pub fn has_reference(&self) -> bool {
        let mut found = self.is_reference();
        if !found {
            self.walk(&mut |node| found |= node.is_reference());
        }
        found
    }
}

impl Expr {
    /// The lists that it loops over. They are its first children.
    #[inline]
    pub fn sources(&self) -> &[LoopSource] {
        match self {
            Expr::For(quantified) => &quantified.sources,
            Expr::Select(select) => &select.sources,
            _ => &[],
        }
    }
}

/// Spans do not count.
impl PartialEq for ExprNode {
    fn eq(&self, other: &ExprNode) -> bool {
        with_stack(self.is_deep(), || self.expr == other.expr)
    }
}

impl Drop for ExprNode {
    #[inline]
    fn drop(&mut self) {
        if self.is_deep() {
            let expr = std::mem::replace(&mut self.expr, Expr::Literal(Value::Null));
            with_stack(true, move || drop(expr));
        }
    }
}
