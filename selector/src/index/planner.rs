//! Making a selector's [`Plan`].

use std::borrow::Cow;

use super::field::Field;
use super::key::{self, Aspect, Key};
use super::plan::{Atom, Bound, END, Flags, Plan, Shape, push_constant};
use crate::Dialect;
use crate::eval::evaluate_constant;
use crate::expr::{Expr, ExprNode, IsTest, Like, Source, Span, with_stack};
use crate::path::{Path, Start};
use crate::value::compare::Comparison;
use crate::value::{Rules, Value};
use crate::wildcard::Placement;

enum Formula {
    /// No test that the index can make. Also what a constant true comes to.
    Always,
    Never,
    Atom(u32),
    /// Conjunctions, each followed by [`END`].
    Any(Vec<u32>),
}

impl Formula {
    fn conjunctions(&self) -> Cow<'_, [u32]> {
        match self {
            Formula::Always => Cow::Borrowed(&[END]),
            Formula::Never => Cow::Borrowed(&[]),
            Formula::Atom(atom) => Cow::Owned(vec![*atom, END]),
            Formula::Any(conjunctions) => Cow::Borrowed(conjunctions),
        }
    }
}

fn each(conjunctions: &[u32]) -> impl Iterator<Item = &[u32]> {
    conjunctions.split_inclusive(|&atom| atom == END)
}

struct Planner<'t> {
    dialect: Dialect,
    atoms: Vec<Atom>,
    constants: Vec<u8>,
    is_exact: bool,
    /// The sources of the FORs around the current test.
    loops: Vec<&'t Source>,
}

/// One test, before it is stored.
struct Test<'t> {
    subject: &'t ExprNode,
    rules: Rules,
    /// `<>`, NOT IN and the like, which a mismatch fails all the same.
    is_negative: bool,
    /// Whether the test must be true for the selector to be, and not false.
    wanted: bool,
}

impl Plan {
    pub fn of(tree: &ExprNode, dialect: Dialect) -> Plan {
        let (atoms, constants) = (Vec::with_capacity(8), Vec::with_capacity(128));
        let mut planner = Planner { dialect, atoms, constants, is_exact: true, loops: Vec::new() };
        let formula = planner.formula(tree, true);
        let conjunctions = formula.conjunctions();
        let is_all_atoms =
            conjunctions.iter().copied().eq((0..planner.atoms.len() as u32).chain([END]));
        Plan {
            conjunctions: (!is_all_atoms).then(|| conjunctions.as_ref().into()),
            // Copied, since shrinking in place would leave holes all over the heap.
            atoms: planner.atoms.drain(..).collect(),
            constants: planner.constants.as_slice().into(),
            is_exact: planner.is_exact,
        }
    }
}

fn constant(node: &ExprNode) -> Option<Cow<'_, Value<'static>>> {
    node.literal().map(Cow::Borrowed).or_else(|| evaluate_constant(node).map(Cow::Owned))
}

impl<'t> Planner<'t> {
    /// How far multiplying out may grow a formula, beyond a few times its atoms.
    const MOST_GROWTH: usize = 96;

    /// What must pass for `node` to be `wanted`.
    fn formula(&mut self, node: &'t ExprNode, wanted: bool) -> Formula {
        let formula = with_stack(node.is_deep(), || match &node.expr {
            Expr::Not(operand) => Some(self.formula(operand, !wanted)),
            Expr::And(operands) | Expr::Or(operands)
                if matches!(node.expr, Expr::And(_)) == wanted =>
            {
                Some(self.all(operands, wanted))
            }
            Expr::And(operands) | Expr::Or(operands) => Some(Formula::Any(
                operands
                    .iter()
                    .flat_map(|operand| self.formula(operand, wanted).conjunctions().into_owned())
                    .collect(),
            )),
            Expr::For(quantified) if quantified.is_any == wanted => {
                let outer = self.loops.len();
                self.loops.extend(&quantified.sources);
                let formula = self.formula(&quantified.predicate, wanted);
                self.loops.truncate(outer);
                Some(formula)
            }
            _ => self.test(node, wanted).or_else(|| {
                // Inside a FOR, a constant still depends on there being a member.
                let value = self.loops.is_empty().then(|| evaluate_constant(node))??;
                Some(if value == Value::Boolean(wanted) { Formula::Always } else { Formula::Never })
            }),
        });
        formula.unwrap_or_else(|| {
            self.is_exact = false;
            Formula::Always
        })
    }

    fn all(&mut self, operands: &'t [ExprNode], wanted: bool) -> Formula {
        // Some member may pass each atom, and yet none pass all.
        self.is_exact &= self.loops.is_empty();
        let first_atom = self.atoms.len();
        let (mut shared, mut choices) = (Vec::with_capacity(operands.len() + 1), Vec::new());
        for operand in operands {
            match self.formula(operand, wanted) {
                Formula::Always => {}
                Formula::Atom(atom) => shared.push(atom),
                Formula::Any(conjunctions) if each(&conjunctions).count() == 1 => {
                    shared.extend(&conjunctions[..conjunctions.len() - 1])
                }
                other => choices.push(other.conjunctions().into_owned()),
            }
        }
        shared.push(END);
        choices.sort_by_key(Vec::len);
        // A long OR is worth multiplying by a few tests, for it is often the selective part.
        let most = Self::MOST_GROWTH + 4 * (self.atoms.len() - first_atom);
        Formula::Any(choices.into_iter().fold(shared, |product, choice| {
            let size =
                each(&product).count() * choice.len() + each(&choice).count() * product.len();
            if size > most {
                self.is_exact = false;
                return product;
            }
            each(&product)
                .flat_map(|left| {
                    each(&choice).flat_map(move |right| left[..left.len() - 1].iter().chain(right))
                })
                .copied()
                .collect()
        }))
    }

    fn test(&mut self, node: &'t ExprNode, wanted: bool) -> Option<Formula> {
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
                Expr::Path(_) if *negated != wanted => self.member(&operands[0], &operands[1]),
                _ => None,
            },
            Expr::Like(like) => self.like(&test(&like.value, &like.rules, &like.negated), like),
            Expr::Is { negated, test: IsTest::Null, operand } => self.atom(
                &test(operand, &Rules::Strict, &!negated),
                Aspect::Presence,
                Shape::OneOf,
                key::PRESENT,
            ),
            Expr::Condition(rules, operand) => {
                let truth = [Some(Cow::Owned(Value::Boolean(true)))];
                self.text_function(operand, wanted)
                    .or_else(|| self.against(&test(operand, rules, &false), Shape::OneOf, truth))
            }
            _ => None,
        }
    }

    /// `'x' IN (path[])`, as `FOR ANY path[] AS m (m = 'x')`.
    fn member(&mut self, value: &ExprNode, list: &ExprNode) -> Option<Formula> {
        let source = Source { list: (!list.is_deep()).then(|| list.clone())?, alias: "".into() };
        let member = Path { start: Start::Alias { name: "".into(), depth: 0 }, steps: Vec::new() };
        let subject = ExprNode::new(Expr::Path(Box::new(member)), Span::default());
        let loops = self.loops.iter().copied().chain([&source]).collect();
        let (atoms, constants) =
            (std::mem::take(&mut self.atoms), std::mem::take(&mut self.constants));
        let mut inner =
            Planner { dialect: self.dialect, atoms, constants, is_exact: self.is_exact, loops };
        let formula = inner.against(
            &Test { subject: &subject, rules: Rules::Casting, is_negative: false, wanted: true },
            Shape::OneOf,
            [constant(value)],
        );
        (self.atoms, self.constants, self.is_exact) =
            (inner.atoms, inner.constants, inner.is_exact);
        formula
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
        mut shape: Shape,
        values: impl IntoIterator<Item = Option<Cow<'c, Value<'static>>>>,
    ) -> Option<Formula> {
        let (start, mut shared_aspect, mut is_exact) = (self.constants.len(), None, true);
        for value in values {
            let value = value?;
            let (aspect, key, has_own_key) = key::of_constant(&value, test.rules)?;
            (*shared_aspect.get_or_insert(aspect) == aspect).then_some(())?;
            push_constant(&mut self.constants, key);
            is_exact &= has_own_key;
        }
        if !is_exact {
            (test.is_negative != test.wanted).then_some(())?;
            let widened = |bound| if bound == Bound::Exclusive { Bound::Inclusive } else { bound };
            if let Shape::Range(low, high) = shape {
                shape = Shape::Range(widened(low), widened(high));
            }
            self.is_exact = false;
        }
        self.store(test, shared_aspect?, shape, start)
    }

    fn atom(
        &mut self,
        test: &Test<'_>,
        aspect: Aspect,
        shape: Shape,
        key: Key<'_>,
    ) -> Option<Formula> {
        let start = self.constants.len();
        push_constant(&mut self.constants, key);
        self.store(test, aspect, shape, start)
    }

    /// Its constants are those from `start` on.
    fn store(
        &mut self,
        test: &Test<'_>,
        aspect: Aspect,
        shape: Shape,
        start: usize,
    ) -> Option<Formula> {
        if !test.subject.has_reference() || test.subject.class() == crate::expr::Class::Composite {
            return None;
        }
        let is_complement = test.is_negative == test.wanted;
        let flags = Flags::default()
            .with(Flags::COMPLEMENT, is_complement)
            .with(Flags::PASSES_NULL, is_complement && aspect == Aspect::Presence)
            .with(Flags::PASSES_MISMATCH, !test.wanted && test.rules == Rules::Strict)
            .with(Flags::CASTING, test.rules == Rules::Casting);
        let field = Field::of(&self.loops, test.subject, self.dialect)?;
        self.atoms.push(Atom {
            field,
            start: start as u32,
            end: self.constants.len() as u32,
            aspect,
            shape,
            flags,
        });
        Some(Formula::Atom(self.atoms.len() as u32 - 1))
    }
}
