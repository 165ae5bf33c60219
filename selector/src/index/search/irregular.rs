//! The selectors that read an irregular value, such as text where a number should be.
//!
//! The evaluator decides each, unless it is certain to fail in the same way as another did. So one
//! decimal comma costs one evaluation, however many selectors it leaves undecided.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use super::codes::Codes;
use super::{Filed, tag};
use crate::expr::{Expr, ExprNode, LoopSource, Span};
use crate::failure::{Blame, Culprit};
use crate::index::build::DROPPED;
use crate::index::build::code_tests::Test;
use crate::index::plan::Plan;
use crate::index::plan::key::{self, Aspect, Key};
use crate::index::plan::leaves::subject_of;
use crate::session::Session;
use crate::value::Rules;
use crate::value::cast::text_to_number;
use crate::{MatchError, Selector};

/// The selectors that read one column.
#[derive(Clone, Default)]
pub(crate) struct Users {
    positions: Vec<u32>,
    /// One for each position, or none under strict rules, where nothing fails.
    roles: Vec<Role>,
}

/// What a selector does with a column.
#[derive(Clone, Copy, Default)]
struct Role {
    /// The number of its first atom on the column.
    atom: u8,
    /// That atom's manner, if the selector can fail on the column only there. Else 0.
    manner: u8,
    /// Whether it reads no other column.
    is_alone: bool,
    is_conjunction: bool,
}

impl Users {
    /// `columns` has one for each atom of the plan, which may be exact in this index.
    pub fn note(
        all: &mut [Users],
        position: u32,
        (plan, is_exact): (&Plan, bool),
        columns: &[u32],
    ) {
        const MOST_ATOMS: usize = 64;
        for (number, (atom, &column)) in plan.atoms.iter().zip(columns).enumerate() {
            let users = &mut all[column as usize];
            if column == DROPPED || users.positions.last() == Some(&position) {
                continue;
            }
            users.positions.push(position);
            if atom.rules() == Rules::Strict {
                continue;
            }
            let mut role = Role::default();
            if is_exact && columns.len() <= MOST_ATOMS {
                let atoms = columns.iter().filter(|&&other| other == column).count();
                let is_single = !atom.field.has_many_values();
                let is_conjunction = is_single && plan.conjunctions.is_none();
                let is_reached_first = atoms == 1 || is_conjunction || (is_single && number == 0);
                let manner = if is_reached_first { atom.manner } else { 0 };
                let is_alone = is_conjunction && atoms == columns.len();
                role = Role { atom: number as u8, manner, is_alone, is_conjunction };
            }
            users.roles.push(role);
        }
    }

    pub fn shrink_to_fit(&mut self) {
        self.positions.shrink_to_fit();
        self.roles.shrink_to_fit();
    }

    fn iter(&self) -> impl Iterator<Item = (u32, Role)> {
        let role = |at: usize| self.roles.get(at).copied().unwrap_or_default();
        self.positions.iter().enumerate().map(move |(at, &position)| (position, role(at)))
    }
}

/// A selector that reads an irregular column.
#[derive(Clone, Copy)]
struct Use {
    position: u32,
    role: Role,
    /// The column's place among the irregular ones.
    irregular: u32,
}

/// For one irregular column and each manner: not yet tried, not certain to fail, or the number of
/// its failure.
type Trials = [Option<Option<u32>>; 8];

impl Filed {
    /// Adds the selectors that read an irregular value, if they would pass with it counted as
    /// passing. That covers all that are true or undecided, and all that the tree wrongly found.
    /// Those that are certainly undecided go to `failures`, if there is that list.
    #[cold]
    pub fn add_irregular(
        &self,
        session: &Session<'_>,
        codes: &mut Codes,
        is_live: &impl Fn(u32) -> bool,
        tags: &mut Vec<u32>,
        failures: Option<&mut Vec<(u32, MatchError)>>,
    ) {
        codes.irregular.sort_unstable();
        codes.irregular.dedup();
        let (codes, mut trials) = (&*codes, vec![Trials::default(); codes.irregular.len()]);
        let (mut blames, mut certain) = (Vec::new(), Vec::new());
        let judge = |uses: &[Use]| {
            let Use { position, role, .. } = uses[0];
            let (could_pass, passes) =
                if role.is_alone { (true, false) } else { self.prospects(position, codes) };
            if !could_pass || !is_live(position) {
                return;
            }
            let mut blame_of = |&Use { role, irregular, .. }: &Use| {
                (role.manner != 0).then_some(())?;
                *trials[irregular as usize][usize::from(role.manner)].get_or_insert_with(|| {
                    blames.push(self.blame(session, position, role)?);
                    Some(blames.len() as u32 - 1)
                })
            };
            let may_be_certain = failures.is_some()
                && !passes
                && (uses.len() == 1
                    || uses.iter().all(|it| it.role.is_conjunction && blame_of(it).is_some()));
            match may_be_certain.then(|| blame_of(&uses[0])).flatten() {
                Some(blame) => certain.push((position, role.atom, blame)),
                None => tags.push(tag(position, true)),
            }
        };
        let mut uses = Vec::new();
        for (irregular, &column) in (0..).zip(&codes.irregular) {
            let users = self.users[column as usize].iter();
            uses.extend(users.map(|(position, role)| Use { position, role, irregular }));
        }
        if codes.irregular.len() > 1 {
            uses.sort_by_key(|it| (it.position, it.role.atom));
        }
        uses.chunk_by(|a, b| a.position == b.position).for_each(judge);
        if let Some(failures) = failures {
            failures.extend(certain.iter().map(|&(position, atom, blame)| {
                (position, MatchError::shared(blames[blame as usize].clone(), position, atom))
            }));
        }
    }

    /// Whether some conjunction passes with the irregular columns counted as passing, and without.
    fn prospects(&self, position: u32, codes: &Codes) -> (bool, bool) {
        let is_irregular =
            |test: &Test| codes.irregular.binary_search(&(test.column & Test::COLUMN)).is_ok();
        self.tests.conjunctions_of(position).fold((false, false), |(could_pass, passes), tests| {
            let mut failing =
                tests.iter().filter(|test| !self.tests.passes(**test, codes)).peekable();
            let passes = passes || failing.peek().is_none();
            (could_pass || failing.all(is_irregular), passes)
        })
    }

    /// Makes one selector's test. Gives its failure if every test in that manner must share it.
    fn blame(&self, session: &Session<'_>, position: u32, role: Role) -> Option<Arc<Blame>> {
        let selector = &self.selectors[position as usize];
        let site = Plan::site_of(selector.tree(), selector.dialect(), role.atom.into())?;
        let (aspect, (subject, _)) =
            (selector.plan().atoms[usize::from(role.atom)].aspect, subject_of(site.test)?);
        let loops: Vec<LoopSource> = site.loops.into_iter().cloned().collect();
        let (evaluator, mut is_in_subject) = (session.evaluator(selector.needs()), true);
        let walked = evaluator.combinations(&loops, None, &mut |scope| {
            let value = evaluator.value(subject, scope)?;
            match key::of_value(&value, aspect, Rules::Casting, &evaluator.env) {
                Key::Irregular | Key::RoundedNumber(_) => {}
                _ => return Ok(Continue(())),
            }
            // A constant that is text is cast itself, and a huge number fails only beside a FLOAT.
            let depends_on_constant = !aspect.has_numeric_keys()
                || (aspect == Aspect::Number
                    && value.as_text().is_some_and(|text| text_to_number(text).is_ok()));
            is_in_subject = false;
            if depends_on_constant {
                Ok(Break(()))
            } else {
                evaluator.truth(site.test, scope).map(|_| Break(()))
            }
        });
        let fault = walked.err()?;
        let is_it = |span: &Span| fault.span.is_some_and(|failed| failed.range() == span.range());
        let node = match is_in_subject {
            true => Some(spans_in(subject).iter().rposition(is_it)?),
            false => is_it(&span_of_comparing(site.test)).then_some(None)?,
        };
        let culprit = Culprit::Among { selectors: self.selectors.clone(), node };
        Some(Arc::new(Blame { text: fault.text, culprit }))
    }
}

/// IN compares while it goes through its list.
fn span_of_comparing(test: &ExprNode) -> Span {
    if let Expr::In { operands, .. } = &test.expr { operands[1].span } else { test.span }
}

fn spans_in(subject: &ExprNode) -> Vec<Span> {
    let mut spans = Vec::new();
    subject.walk(&mut |node| spans.push(node.span));
    spans
}

/// Where a selector failed: in this atom's test or, with a `node`, at that place in its subject.
pub(crate) fn failing_span(selector: &Selector, atom: u8, node: Option<usize>) -> Option<Span> {
    selector.with_tree(|tree| {
        let test = Plan::site_of(tree, selector.dialect(), atom.into())?.test;
        node.map_or(Some(span_of_comparing(test)), |node| {
            spans_in(subject_of(test)?.0).get(node).copied()
        })
    })
}
