//! One test of a selector as one atom.

use std::borrow::Cow;
use std::sync::Arc;

use super::field::Field;
use super::key::{self, Aspect, Key};
use super::plan::{Atom, Bound, Flags, Shape, push_constant};
use super::planner::{Formula, Planner, constant};
use crate::expr::{Class, Expr, ExprNode, IsTest, Like, Source, Span};
use crate::path::{Path, Start};
use crate::value::compare::Comparison;
use crate::value::{Rules, Value};
use crate::wildcard::Placement;

/// One test, before it is stored.
struct Test<'t> {
    subject: &'t ExprNode,
    rules: Rules,
    /// `<>`, NOT IN and the like, which a mismatch fails all the same.
    is_negative: bool,
    /// Whether the test must be true for the selector to be, and not false.
    wanted: bool,
}

const TRUE: [Option<Cow<'static, Value<'static>>>; 1] = [Some(Cow::Owned(Value::Boolean(true)))];

/// What a test compares with constants, and its [`Atom::manner`].
pub(super) fn subject_of(test: &ExprNode) -> Option<(&ExprNode, u8)> {
    let manner = |other: &ExprNode, is_mirrored: bool| {
        let kind = match *constant(other)? {
            Value::Integer(_) => 1,
            Value::Float(_) => 2,
            _ => 3,
        };
        Some(kind + 3 * u8::from(is_mirrored))
    };
    match &test.expr {
        Expr::Compare { operands, .. } => match manner(&operands[1], false) {
            Some(manner) => Some((&operands[0], manner)),
            None => Some((&operands[1], manner(&operands[0], true)?)),
        },
        Expr::Between { operands, .. } => Some((&operands[0], manner(&operands[1], false)?)),
        Expr::In { operands, .. } if let Expr::List(members) = &operands[1].expr => {
            Some((&operands[0], manner(members.first()?, false)?))
        }
        Expr::Condition(_, operand) if !matches!(operand.expr, Expr::Call(..)) => {
            Some((operand, 7))
        }
        _ => None,
    }
}

impl<'t> Planner<'t> {
    /// A test that is not one of a field against constants is itself a field, which is true or not.
    pub(super) fn test(&mut self, node: &'t ExprNode, wanted: bool) -> Option<Formula> {
        if let Some(formula) = self.test_of_field(node, wanted) {
            let atom = self.atoms.last_mut()?;
            if atom.rules() == Rules::Casting {
                atom.manner = subject_of(node).map_or(0, |(_, manner)| manner);
            }
            return Some(formula);
        }
        // It would be spelt as its operand is, which is another field.
        (!matches!(node.expr, Expr::Condition(..))).then_some(())?;
        let whole = Test { subject: node, rules: Rules::Casting, is_negative: false, wanted };
        let formula = self.against(&whole, Shape::OneOf, TRUE)?;
        self.atoms.last_mut()?.flags.set(Flags::OPAQUE);
        Some(formula)
    }

    fn test_of_field(&mut self, node: &'t ExprNode, wanted: bool) -> Option<Formula> {
        let test = |subject, rules: &Rules, is_negative: &bool| Test {
            subject,
            rules: *rules,
            is_negative: *is_negative,
            wanted,
        };
        match &node.expr {
            Expr::Compare { rules, comparison, operands } => {
                let [left, right] = &**operands;
                let (subject, value, comparison) = match constant(right) {
                    Some(value) => (left, value, *comparison),
                    None => (right, constant(left)?, comparison.mirrored()),
                };
                let shape = match comparison {
                    Comparison::Equal | Comparison::NotEqual => Shape::OneOf,
                    Comparison::Less => Shape::Range(Bound::Open, Bound::Exclusive),
                    Comparison::LessOrEqual => Shape::Range(Bound::Open, Bound::Inclusive),
                    Comparison::Greater => Shape::Range(Bound::Exclusive, Bound::Open),
                    Comparison::GreaterOrEqual => Shape::Range(Bound::Inclusive, Bound::Open),
                };
                self.against(
                    &test(subject, rules, &(comparison == Comparison::NotEqual)),
                    shape,
                    [Some(value)],
                )
            }
            Expr::Between { rules, negated, symmetric: false, operands } => {
                let shape = Shape::Range(Bound::Inclusive, Bound::Inclusive);
                self.against(
                    &test(&operands[0], rules, negated),
                    shape,
                    operands[1..].iter().map(constant),
                )
            }
            Expr::In { rules, negated, operands } => match &operands[1].expr {
                Expr::List(members) => self.against(
                    &test(&operands[0], rules, negated),
                    Shape::OneOf,
                    members.iter().map(constant),
                ),
                Expr::Path(_) | Expr::Select(_) if *negated != wanted => {
                    self.member(&operands[0], &operands[1])
                }
                _ => None,
            },
            Expr::Like(like) => self.like(&test(&like.value, &like.rules, &like.negated), like),
            Expr::Is { negated, test: IsTest::Null, operand } => self.atom(
                &test(operand, &Rules::Strict, &!negated),
                Aspect::Presence,
                Shape::OneOf,
                key::PRESENT,
            ),
            Expr::Condition(rules, operand) => self
                .text_function(operand, wanted)
                .or_else(|| self.against(&test(operand, rules, &false), Shape::OneOf, TRUE)),
            _ => None,
        }
    }

    /// `'x' IN (path[])`, as `FOR ANY path[] AS m (m = 'x')`.
    fn member(&mut self, value: &ExprNode, list: &ExprNode) -> Option<Formula> {
        let source = Source { list: (!list.is_deep()).then(|| list.clone())?, alias: "".into() };
        let member = Path { start: Start::Alias { name: "".into(), depth: 0 }, steps: Vec::new() };
        let subject = ExprNode::new(Expr::Path(Box::new(member)), Span::default());
        let loops: Vec<_> = self.loops.iter().copied().chain([&source]).collect();
        let (aspect, shape) =
            self.push_constants(Rules::Casting, Shape::OneOf, true, [constant(value)])?;
        let field = Field::of(&loops, &subject, self.dialect)?;
        let formula = self.push_atom(field, aspect, shape, Flags::CASTING);
        self.atoms.last_mut()?.member = Atom::ANY_MEMBER;
        Some(formula)
    }

    fn like(&mut self, test: &Test<'_>, like: &Like) -> Option<Formula> {
        let (placement, literal, is_all_it_takes) = like.compiled.as_ref()?.best_literal();
        if !is_all_it_takes {
            (test.is_negative != test.wanted && test.wanted && !literal.is_empty()).then_some(())?;
            self.is_exact = false;
        }
        self.holds_text(test, placement, literal)
    }

    fn text_function(&mut self, call: &'t ExprNode, wanted: bool) -> Option<Formula> {
        let Expr::Call(function, arguments) = &call.expr else { return None };
        let placements = [
            ("STARTSWITH", Placement::Start),
            ("ENDSWITH", Placement::End),
            ("CONTAINS", Placement::Anywhere),
        ];
        let (_, placement) = placements.into_iter().find(|(name, _)| *name == function.name)?;
        let [Some(subject), Some(part)] = arguments.as_slice() else { return None };
        self.holds_text(
            &Test { subject, rules: Rules::Casting, is_negative: false, wanted },
            placement,
            constant(part)?.as_text()?,
        )
    }

    fn holds_text(
        &mut self,
        test: &Test<'_>,
        placement: Placement,
        literal: &[u8],
    ) -> Option<Formula> {
        let length = u16::try_from(literal.len()).ok()?;
        let aspect = match placement {
            Placement::Whole => Aspect::Whole,
            Placement::End => Aspect::Suffix(length),
            // Holding no such constant is not something that any one key shows.
            Placement::Anywhere if length > 0 => {
                Some(Aspect::Infix).filter(|_| test.wanted && !test.is_negative)?
            }
            Placement::Start | Placement::Anywhere => Aspect::Prefix(length),
        };
        self.atom(test, aspect, Shape::OneOf, Key::Bytes(literal))
    }

    fn against<'c>(
        &mut self,
        test: &Test<'_>,
        shape: Shape,
        values: impl IntoIterator<Item = Option<Cow<'c, Value<'static>>>>,
    ) -> Option<Formula> {
        let may_widen = test.is_negative != test.wanted;
        let (aspect, shape) = self.push_constants(test.rules, shape, may_widen, values)?;
        self.store(test, aspect, shape)
    }

    /// Gives their aspect, and the shape, which is wider if some constant has no key of its own.
    fn push_constants<'c>(
        &mut self,
        rules: Rules,
        mut shape: Shape,
        may_widen: bool,
        values: impl IntoIterator<Item = Option<Cow<'c, Value<'static>>>>,
    ) -> Option<(Aspect, Shape)> {
        let (mut shared_aspect, mut is_exact) = (None, true);
        self.constants.truncate(self.stored);
        for value in values {
            let value = value?;
            let (aspect, key, has_own_key) = key::of_constant(&value, rules)?;
            (*shared_aspect.get_or_insert(aspect) == aspect).then_some(())?;
            push_constant(&mut self.constants, key);
            is_exact &= has_own_key;
        }
        if !is_exact {
            may_widen.then_some(())?;
            let widened = |bound| if bound == Bound::Exclusive { Bound::Inclusive } else { bound };
            if let Shape::Range(low, high) = shape {
                shape = Shape::Range(widened(low), widened(high));
            }
            self.is_exact = false;
        }
        Some((shared_aspect?, shape))
    }

    fn atom(
        &mut self,
        test: &Test<'_>,
        aspect: Aspect,
        shape: Shape,
        key: Key<'_>,
    ) -> Option<Formula> {
        self.constants.truncate(self.stored);
        push_constant(&mut self.constants, key);
        self.store(test, aspect, shape)
    }

    fn store(&mut self, test: &Test<'_>, aspect: Aspect, shape: Shape) -> Option<Formula> {
        if !test.subject.has_reference() || test.subject.class() == Class::Composite {
            return None;
        }
        let is_complement = test.is_negative == test.wanted;
        let flags = Flags::of(test.rules, test.wanted)
            .with(Flags::COMPLEMENT, is_complement)
            .with(Flags::PASSES_NULL, is_complement && aspect == Aspect::Presence);
        let field = Field::of(&self.loops, test.subject, self.dialect)?;
        Some(self.push_atom(field, aspect, shape, flags))
    }

    /// Its constants are those that no atom has yet.
    pub(super) fn push_atom(
        &mut self,
        field: Arc<Field>,
        aspect: Aspect,
        shape: Shape,
        flags: Flags,
    ) -> Formula {
        let start = std::mem::replace(&mut self.stored, self.constants.len()) as u32;
        let flags = flags.with(Flags::HINT, self.is_hinting);
        let member = if aspect == Aspect::Infix { Atom::ANY_MEMBER } else { self.member };
        self.atoms.push(Atom { field, start, aspect, shape, flags, member, manner: 0 });
        Formula::Atom(self.atoms.len() as u32 - 1)
    }
}
