//! One test of a selector as one atom.

use std::borrow::Borrow;

use super::field::Subject;
use super::key::{self, Aspect, Key};
use super::logic::{OpKind, Plain};
use super::planner::{Formula, Planner, constant};
use super::{Atom, Bound, Flags, Shape, push_constant};
use crate::expr::{Class, Expr, ExprNode, IsTest, Like, LoopSource, Span};
use crate::known::Dependence;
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

const TRUE: [Option<Value<'static>>; 1] = [Some(Value::Boolean(true))];

/// What a test compares with constants, and its [`Atom::manner`].
pub(crate) fn subject_of(test: &ExprNode) -> Option<(&ExprNode, u8)> {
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
    pub(crate) fn test(&mut self, node: &'t ExprNode, wanted: bool) -> Option<Formula> {
        if let Some(formula) = self.test_of_field(node, wanted) {
            let atom = self.atoms.last_mut()?;
            if atom.rules() == Rules::Casting {
                atom.manner = subject_of(node).map_or(0, |(_, manner)| manner);
            }
            return Some(formula);
        }
        self.is_loose = false;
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
                self.compared(*rules, (subject, comparison, &value), wanted)
            }
            Expr::Between { rules, negated, symmetric: false, operands } => {
                let shape = Shape::Range(Bound::Inclusive, Bound::Inclusive);
                self.against(
                    &test(&operands[0], rules, negated),
                    shape,
                    operands[1..].iter().map(constant),
                )
            }
            Expr::In { rules, negated, operands, .. } => match &operands[1].expr {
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
            // One lookup is as cheap as reading a field, and all who make the same test share it.
            Expr::Listed { .. } => {
                self.against(&test(node, &Rules::Casting, &false), Shape::OneOf, TRUE)
            }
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

    pub(crate) fn compared(
        &mut self,
        rules: Rules,
        (subject, comparison, value): (&ExprNode, Comparison, &Value<'_>),
        wanted: bool,
    ) -> Option<Formula> {
        let shape = match comparison {
            Comparison::Equal | Comparison::NotEqual => Shape::OneOf,
            Comparison::Less => Shape::Range(Bound::Open, Bound::Exclusive),
            Comparison::LessOrEqual => Shape::Range(Bound::Open, Bound::Inclusive),
            Comparison::Greater => Shape::Range(Bound::Exclusive, Bound::Open),
            Comparison::GreaterOrEqual => Shape::Range(Bound::Inclusive, Bound::Open),
        };
        let test = Test { subject, rules, is_negative: comparison == Comparison::NotEqual, wanted };
        self.against(&test, shape, [Some(value)])
    }

    /// `'x' IN (path[])`, as `FOR ANY path[] AS m (m = 'x')`.
    fn member(&mut self, value: &ExprNode, list: &ExprNode) -> Option<Formula> {
        let source =
            LoopSource { list: (!list.is_deep()).then(|| list.clone())?, alias: "".into() };
        let (start, path) = (Start::Alias { name: "".into(), depth: 0 }, list.path());
        let shared = path.and_then(Path::shared_list).cloned();
        let member = Path { start, steps: Vec::new(), shared: shared.clone() };
        let member = ExprNode::new(Expr::Path(Box::new(member)), Span::default());
        let mut loops = self.loops.clone();
        loops.push(&source);
        let (aspect, shape) =
            self.push_constants(Rules::Casting, Shape::OneOf, true, [constant(value)])?;
        let subject = Subject::of(&loops, &member, self.dialect, false)?;
        let (mark, dependence) = (self.logic.mark(), subject.dependence);
        self.is_exact &= (0..loops.len()).all(|depth| loops.counts(depth, dependence));
        let subject = Subject { dependence: Dependence::Mixed, ..subject };
        let formula = self.push_atom(subject, aspect, shape, Flags::CASTING);
        self.atoms.last_mut()?.member = Atom::ANY_MEMBER;
        if let (Some(list), Dependence::Row(_), &Formula::Atom(atom)) =
            (shared, dependence, &formula)
        {
            self.logic.ops.truncate(mark);
            self.logic.push(OpKind::Test(atom, Some(0)));
            let outer = path?.alias_depth().map(|depth| depth as u8);
            self.logic.wrap(mark, Plain::Members { list, outer, has_next_source: false });
        }
        Some(formula)
    }

    /// A pattern with more to it than one literal is filed under its longest few.
    fn like(&mut self, test: &Test<'_>, like: &Like) -> Option<Formula> {
        const MOST_LITERALS: usize = 3;
        /// Most texts hold a shorter one somewhere.
        const TELLING_LENGTH: usize = 3;
        let pattern = like.compiled.as_ref()?;
        if let Some((skipped @ 1.., literal)) = pattern.as_prefix()
            && let (Ok(skipped), Ok(length)) = (skipped.try_into(), literal.len().try_into())
        {
            return self.atom(
                test,
                Aspect::Inner(skipped, length),
                Shape::OneOf,
                Key::Bytes(literal),
            );
        }
        let (placement, best, is_all_it_takes) = pattern.best_literal();
        if is_all_it_takes {
            return self.holds_text(test, placement, best);
        }
        (test.is_negative != test.wanted && test.wanted && !best.is_empty()).then_some(())?;
        let first = self.holds_text(test, placement, best)?;
        self.is_loose = true;
        let mut others: Vec<_> = pattern.literals().filter(|it| *it != (placement, best)).collect();
        others.retain(|it| it.0 != Placement::Anywhere || it.1.len() >= TELLING_LENGTH);
        others.sort_by_key(|it| std::cmp::Reverse(it.1.len()));
        let others = others.into_iter().take(MOST_LITERALS - 1);
        let others: Vec<_> = others.filter_map(|it| self.holds_text(test, it.0, it.1)).collect();
        Some(self.all([first].into_iter().chain(others), |_, formula| formula))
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
        values: impl IntoIterator<Item = Option<impl Borrow<Value<'c>>>>,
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
        values: impl IntoIterator<Item = Option<impl Borrow<Value<'c>>>>,
    ) -> Option<(Aspect, Shape)> {
        let (mut shared_aspect, mut is_exact) = (None, true);
        self.constants.truncate(self.stored);
        for value in values {
            let value = value?;
            let (aspect, key, has_own_key) = key::of_constant(value.borrow(), rules)?;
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
            self.is_loose = true;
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
        let minds_absence = flags.has(Flags::PASSES_NULL);
        let subject = Subject::of(&self.loops, test.subject, self.dialect, minds_absence)?;
        Some(self.push_atom(subject, aspect, shape, flags))
    }

    /// Its constants are those that no atom has yet.
    pub(crate) fn push_atom(
        &mut self,
        Subject { field, dependence }: Subject,
        aspect: Aspect,
        shape: Shape,
        flags: Flags,
    ) -> Formula {
        let start = std::mem::replace(&mut self.stored, self.constants.len()) as u32;
        let flags = flags.with(Flags::HINT, self.is_hinting);
        let atom = self.atoms.len() as u32;
        // A loop that has no say in the value might still have no member.
        self.is_exact &= (0..self.loops.len()).all(|depth| self.loops.counts(depth, dependence));
        let (depth, op) = match dependence {
            Dependence::None => (usize::MAX, OpKind::Test(atom, None)),
            Dependence::Row(depth) => (depth.into(), OpKind::Test(atom, Some(depth))),
            Dependence::Mixed => (0, OpKind::Plain(Plain::Unseen)),
        };
        self.logic.push(op);
        let member = match aspect {
            Aspect::Infix => Atom::ANY_MEMBER,
            _ => self.members.iter().nth_back(depth).copied().unwrap_or(Atom::NO_MEMBER),
        };
        self.atoms.push(Atom { field, start, aspect, shape, flags, member, manner: 0 });
        Formula::Atom(atom)
    }
}
