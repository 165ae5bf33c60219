//! Making a selector's [`Plan`]: AND, OR and NOT. `leaves` has the tests, and `loops` has FOR.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::field::Loops;
use super::logic::{Logic, OpKind, Plain};
use super::{Atom, END, Flags, Plan};
use crate::Dialect;
use crate::eval::evaluate_constant;
use crate::expr::{Expr, ExprNode, LoopSource, with_stack};
use crate::value::Value;

pub(crate) enum Formula {
    /// No test that the index can make. Also what a constant true comes to.
    Always,
    Never,
    Atom(u32),
    /// Conjunctions, each followed by [`END`].
    Any(Vec<u32>),
}

impl Formula {
    pub fn conjunctions(&self) -> Cow<'_, [u32]> {
        match self {
            Formula::Always => Cow::Borrowed(&[END]),
            Formula::Never => Cow::Borrowed(&[]),
            Formula::Atom(atom) => Cow::Owned(vec![*atom, END]),
            Formula::Any(conjunctions) => Cow::Borrowed(conjunctions),
        }
    }

    pub fn constant(passes: bool) -> Formula {
        if passes { Formula::Always } else { Formula::Never }
    }

    pub fn any(formulas: impl IntoIterator<Item = Formula>) -> Formula {
        let mut all = Vec::new();
        formulas.into_iter().for_each(|formula| match formula {
            Formula::Atom(atom) => all.extend([atom, END]),
            other => all.extend_from_slice(&other.conjunctions()),
        });
        Formula::Any(all)
    }
}

fn each(conjunctions: &[u32]) -> impl Iterator<Item = &[u32]> {
    conjunctions.split_inclusive(|&atom| atom == END)
}

pub(crate) struct Planner<'t> {
    pub dialect: Dialect,
    pub atoms: Vec<Atom>,
    pub constants: Vec<u8>,
    /// How many bytes of `constants` belong to atoms.
    pub stored: usize,
    /// See [`Plan::is_exact`].
    pub is_exact: bool,
    /// Each formula that is made adds one operand to it.
    pub logic: Logic,
    pub loops: Loops<'t>,
    /// For each of those, its [`Atom::member`].
    pub members: Vec<u8>,
    pub last_member: u8,
    /// Whether the atoms of the current test only narrow it down.
    pub is_loose: bool,
    tree: &'t ExprNode,
    has_loop: OnceCell<bool>,
    has_constant_test: bool,
    /// Whether the atoms that are being made are hints.
    pub is_hinting: bool,
    /// Whether some test may fail with no atom's value being irregular.
    pub has_blind_spot: bool,
    /// If it is asked for: for each atom, its test and the loops around that.
    pub sites: Option<Vec<Site<'t>>>,
}

/// Where in a selector an atom comes from.
#[derive(Clone)]
pub(crate) struct Site<'t> {
    pub loops: Vec<&'t LoopSource>,
    pub test: &'t ExprNode,
}

impl Plan {
    pub fn of(tree: &ExprNode, dialect: Dialect) -> Plan {
        let mut planner = Planner::new(tree, dialect);
        let formula = planner.formula(tree, true);
        if planner.has_constant_test {
            // It may keep the evaluator from some test, which the conjunctions do not show.
            planner.atoms.iter_mut().for_each(|atom| atom.manner = 0);
        }
        let conjunctions = formula.conjunctions();
        let is_all_atoms =
            conjunctions.iter().copied().eq((0..planner.atoms.len() as u32).chain([END]));
        let tells_more = |kind: &OpKind<_>| match kind {
            OpKind::Plain(Plain::Members { .. }) => !planner.is_exact,
            OpKind::Plain(Plain::Between(..) | Plain::Choice | Plain::Confirm(..)) => true,
            _ => false,
        };
        let Logic { ops, is_kept } = &mut planner.logic;
        let has_logic = *is_kept && ops.iter().any(|op| tells_more(&op.kind));
        Plan {
            logic: has_logic.then(|| ops.drain(..).collect()),
            conjunctions: (!is_all_atoms).then(|| conjunctions.as_ref().into()),
            // Copied, since shrinking in place would leave holes all over the heap.
            atoms: planner.atoms.drain(..).collect(),
            constants: planner.constants[..planner.stored].into(),
            is_exact: planner.is_exact,
        }
    }

    /// The site of the atom with this number in the plan of `tree`.
    pub(crate) fn site_of(tree: &ExprNode, dialect: Dialect, atom: usize) -> Option<Site<'_>> {
        let mut planner = Planner { sites: Some(Vec::new()), ..Planner::new(tree, dialect) };
        planner.formula(tree, true);
        planner.sites?.into_iter().nth(atom)
    }
}

pub(crate) fn constant(node: &ExprNode) -> Option<Cow<'_, Value<'static>>> {
    node.literal().map(Cow::Borrowed).or_else(|| evaluate_constant(node).map(Cow::Owned))
}

impl<'t> Planner<'t> {
    /// How far multiplying out may grow a formula, beyond a few times its atoms.
    const MOST_GROWTH: usize = 96;

    fn new(tree: &'t ExprNode, dialect: Dialect) -> Planner<'t> {
        Planner {
            dialect,
            atoms: Vec::with_capacity(8),
            constants: Vec::with_capacity(128),
            stored: 0,
            is_exact: true,
            logic: Logic { ops: Vec::with_capacity(12), is_kept: tree.height <= Logic::HIGHEST },
            loops: Loops::default(),
            members: Vec::new(),
            last_member: Atom::NO_MEMBER,
            is_loose: false,
            tree,
            has_loop: OnceCell::new(),
            has_constant_test: false,
            is_hinting: false,
            has_blind_spot: false,
            sites: None,
        }
    }

    /// What must pass for `node` to be `wanted`.
    pub fn formula(&mut self, node: &'t ExprNode, wanted: bool) -> Formula {
        let mark = self.logic.mark();
        with_stack(node.is_deep(), || match &node.expr {
            Expr::Not(operand) => self.formula(operand, !wanted),
            Expr::And(operands) | Expr::Or(operands)
                if matches!(node.expr, Expr::And(_)) == wanted =>
            {
                // Some member may pass each atom, and yet none pass all.
                self.is_exact &= self.loops.is_empty();
                let formula = self.all(operands, |planner, it| planner.formula(it, wanted));
                self.logic.wrap(mark, Plain::All);
                formula
            }
            Expr::And(operands) | Expr::Or(operands) => {
                let formula = Formula::any(operands.iter().map(|it| self.formula(it, wanted)));
                self.logic.wrap(mark, Plain::Any);
                formula
            }
            Expr::For(quantified) if quantified.is_any == wanted => {
                self.for_some_member(&quantified.sources, &quantified.predicate, wanted)
            }
            Expr::For(quantified) if self.have_rows(&quantified.sources) => {
                self.for_every_member(&quantified.sources, &quantified.predicate, wanted)
            }
            _ => self.leaf(node, wanted),
        })
    }

    fn leaf(&mut self, node: &'t ExprNode, wanted: bool) -> Formula {
        let mark = self.logic.mark();
        let formula = self.test_with_hints(node, wanted).or_else(|| {
            // Other sources might fail.
            let value = self.loops.have_rows().then(|| evaluate_constant(node))??;
            Some(self.constant_test(value == Value::Boolean(wanted)))
        });
        self.note_site(node);
        formula.unwrap_or_else(|| {
            (self.is_exact, self.has_blind_spot) = (false, true);
            self.logic.give_up(mark);
            Formula::Always
        })
    }

    /// The atoms that have no site yet come from this test.
    pub fn note_site(&mut self, test: &'t ExprNode) {
        if let Some(sites) = self.sites.as_mut().filter(|_| !self.is_hinting) {
            sites.resize(self.atoms.len(), Site { loops: self.loops.sources.clone(), test });
        }
    }

    pub fn constant_test(&mut self, passes: bool) -> Formula {
        // Inside a FOR, it still depends on there being a member.
        self.is_exact &= self.loops.is_empty();
        self.has_constant_test = true;
        self.logic.push_constant(passes);
        Formula::constant(passes)
    }

    /// Makes one operand of the atoms that `make` gives a test, and of what else it takes.
    pub fn whole_test(
        &mut self,
        (test, wanted): (&ExprNode, bool),
        make: impl FnOnce(&mut Self) -> Option<Formula>,
    ) -> Option<Formula> {
        let mark = self.logic.mark();
        self.is_loose = false;
        let formula = make(self)?;
        if std::mem::take(&mut self.is_loose) {
            self.is_exact = false;
            // Without a loop, evaluating the whole selector is as quick.
            let has_loop = *self.has_loop.get_or_init(|| self.tree.has_loop());
            self.logic.push(OpKind::Plain(match has_loop && !test.is_deep() {
                true => Plain::Confirm(test.clone().into(), wanted),
                false => Plain::Unseen,
            }));
        }
        self.logic.wrap(mark, Plain::All);
        Some(formula)
    }

    fn test_with_hints(&mut self, node: &'t ExprNode, wanted: bool) -> Option<Formula> {
        let test =
            |planner: &mut Self| planner.whole_test((node, wanted), |it| it.test(node, wanted));
        if self.is_hinting {
            return self.hints(node, wanted).or_else(|| test(self));
        }
        let mark = self.logic.mark();
        let (test, principal) = (test(self)?, self.atoms.len() - 1);
        let Some(hints) = self.hints(node, wanted) else { return Some(test) };
        self.atoms[principal].flags.set(Flags::HAS_HINTS);
        self.logic.wrap(mark, Plain::Hinted);
        Some(self.all([test, hints], |_, formula| formula))
    }

    pub fn all<T>(
        &mut self,
        operands: impl IntoIterator<Item = T>,
        mut formula_of: impl FnMut(&mut Self, T) -> Formula,
    ) -> Formula {
        let first_atom = self.atoms.len();
        let (mut shared, mut choices) = (Vec::with_capacity(8), Vec::new());
        for operand in operands {
            match formula_of(self, operand) {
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
}
