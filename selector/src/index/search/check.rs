//! Deciding a candidate by its logic, from the codes of each member.

use std::sync::Arc;

use super::codes::Codes;
use crate::Truth;
use crate::error::Evaluated;
use crate::eval::{Evaluator, Member, Scope, Scoped, row_at};
use crate::index::build::code_tests::{Test, Tests, passing_runs};
use crate::index::plan::Plan;
use crate::index::plan::logic::{Op, OpKind, Plain, compile, operands};
use crate::known::SharedPath;

/// The logic of those selectors of an index whose conjunctions do not decide them.
#[derive(Default)]
pub(crate) struct Checks {
    /// By position, up to the last that has one.
    checks: Vec<Option<Check>>,
    ops: Vec<Op<Test>>,
}

#[derive(Clone, Copy)]
struct Check {
    first_op: u32,
    is_exact: bool,
}

impl Checks {
    /// `test_of` gives an atom's test, for the member at a depth or for the whole message.
    pub fn add(
        &mut self,
        position: u32,
        plan: &Plan,
        mut test_of: impl FnMut(u32, Option<u8>) -> Option<Test>,
    ) {
        let Some(logic) = &plan.logic else { return };
        let first = self.ops.len();
        let is_exact = compile(logic, &mut test_of, &mut self.ops);
        let is_on_member = |op: &Op<Test>| matches!(op.kind, OpKind::Test(_, Some(_)));
        if is_exact || self.ops[first..].iter().any(is_on_member) {
            self.checks.resize(position as usize, None);
            self.checks.push(Some(Check { first_op: first as u32, is_exact }));
        } else {
            self.ops.truncate(first);
        }
    }

    /// The columns that must keep their rows.
    pub fn columns_on_members(&self) -> impl Iterator<Item = u32> {
        self.ops.iter().filter_map(|op| match op.kind {
            OpKind::Test(test, Some(_)) => Some(test.column & Test::COLUMN),
            _ => None,
        })
    }

    #[inline]
    pub fn has(&self, position: u32) -> bool {
        matches!(self.checks.get(position as usize), Some(Some(_)))
    }

    /// Whether the selector is true. `None` if it takes the evaluator to tell.
    pub fn decide<'v>(&'v self, position: u32, checker: &mut Checker<'_, 'v, '_>) -> Option<bool> {
        let Check { first_op, is_exact } = (*self.checks.get(position as usize)?)?;
        let ops = &self.ops[first_op as usize..];
        let (ops, irregular) = (&ops[..ops[0].size as usize], &checker.codes.irregular);
        let is_irregular = |op: &Op<Test>| matches!(op.kind, OpKind::Test(test, _) if irregular.binary_search(&(test.column & Test::COLUMN)).is_ok());
        if !irregular.is_empty() && ops.iter().any(is_irregular) {
            return None;
        }
        checker.rows.clear();
        let holds = checker.holds(ops, None).ok()?;
        (is_exact || !holds).then_some(holds)
    }
}

pub(crate) struct Checker<'c, 'v, 'a> {
    pub evaluator: &'c Evaluator<'v, 'a>,
    pub tests: &'c Tests,
    pub codes: &'c mut Codes,
    /// The rows that the loops which are running have yet to look at.
    pub rows: &'c mut Vec<u32>,
}

/// So many members are tried before the codes are asked which others might pass.
const FIRST_ROWS: u32 = 12;
/// A member's codes are tested in a fraction of the time of one of the evaluator's steps.
const ROWS_A_STEP: usize = 4;

impl<'v> Checker<'_, 'v, '_> {
    #[inline(always)]
    fn holds(&mut self, ops: &'v [Op<Test>], scope: Scoped<'_, 'v>) -> Evaluated<bool> {
        match &ops[0].kind {
            &OpKind::Test(test, None) => Ok(self.tests.passes(test, self.codes)),
            &OpKind::Test(test, Some(depth)) => {
                let row = row_at(scope, Some(depth.into())).unwrap_or(u32::MAX);
                let mut codes = self.codes.in_row(test.column & Test::COLUMN, row);
                Ok(codes.any(|code| self.tests.admits(test, code)))
            }
            OpKind::Plain(_) => Ok(self.count(ops, scope, 1)? > 0),
        }
    }

    /// It may stop counting at `enough`.
    fn count(&mut self, ops: &'v [Op<Test>], scope: Scoped<'_, 'v>, enough: u32) -> Evaluated<u32> {
        let OpKind::Plain(kind) = &ops[0].kind else {
            return self.holds(ops, scope).map(u32::from);
        };
        let holds = match kind {
            Plain::All | Plain::Any => {
                let decisive = matches!(kind, Plain::Any);
                for operand in operands(ops) {
                    if self.holds(operand, scope)? == decisive {
                        return Ok(decisive.into());
                    }
                }
                !decisive
            }
            Plain::Choice => {
                let mut operands = operands(ops);
                loop {
                    match (operands.next(), operands.next()) {
                        (Some(condition), Some(_)) if !self.holds(condition, scope)? => {}
                        (_, Some(result)) | (Some(result), None) => {
                            break self.holds(result, scope)?;
                        }
                        (None, None) => break false,
                    }
                }
            }
            Plain::Members { list, outer, has_next_source } => {
                let row = row_at(scope, outer.map(usize::from)).unwrap_or(u32::MAX);
                let pass = Pass { list, body: &ops[1..], has_next_source: *has_next_source, scope };
                return self.members(&pass, row, enough);
            }
            &Plain::Between(low, high) => {
                let enough = high.checked_add(1).unwrap_or(low).max(1);
                (low..=high).contains(&self.count(&ops[1..], scope, enough)?)
            }
            Plain::Confirm(test, wanted) => {
                self.evaluator.truth(test, scope)? == Truth::from(*wanted)
            }
            Plain::Unseen | Plain::Hinted => true,
        };
        Ok(holds.into())
    }

    fn members(&mut self, pass: &Pass<'_, 'v>, outer_row: u32, enough: u32) -> Evaluated<u32> {
        let (rows, mut count) = (self.evaluator.rows_of(pass.list, outer_row)?, 0);
        let mut next = rows.end.min(rows.start + FIRST_ROWS);
        self.add_up(pass, rows.start..next, &mut count, enough)?;
        if next == rows.end || count >= enough {
            return Ok(count);
        }
        // Gathering the likely rows pays if they are few, and if no match comes soon anyway.
        let likely =
            self.likely(pass.body, 0).filter(|&likely| likely < (rows.end - next) as usize / 2);
        let soon = likely.map_or(rows.end, |likely| next + likely as u32 / 4);
        self.add_up(pass, std::mem::replace(&mut next, soon)..soon, &mut count, enough)?;
        if next < rows.end && count < enough {
            let first = self.rows.len();
            self.gather(pass.body, 0)?;
            self.rows[first..].sort_unstable();
            self.evaluator.env.charge(((self.rows.len() - first) / ROWS_A_STEP) as u64)?;
            for at in first..self.rows.len() {
                if let row = self.rows[at]
                    && (next..rows.end).contains(&row)
                    && count < enough
                {
                    next = row + 1;
                    self.add_up(pass, row..next, &mut count, enough)?;
                }
            }
            self.rows.truncate(first);
        }
        Ok(count)
    }

    #[inline]
    fn add_up(
        &mut self,
        pass: &Pass<'_, 'v>,
        rows: std::ops::Range<u32>,
        count: &mut u32,
        enough: u32,
    ) -> Evaluated<()> {
        let mut tried = 0_usize;
        for row in rows {
            if *count >= enough {
                break;
            }
            let scope = Scope { member: Member::Row(pass.list, row), outer: pass.scope };
            *count = count.saturating_add(match pass.has_next_source {
                true => self.count(pass.body, Some(&scope), enough - *count)?,
                false => self.holds(pass.body, Some(&scope))?.into(),
            });
            tried += 1;
        }
        self.evaluator.env.charge(tried.div_ceil(ROWS_A_STEP) as u64)
    }

    /// For at most how many members at this depth `ops` can hold, if the codes tell.
    fn likely(&mut self, ops: &[Op<Test>], depth: u8) -> Option<usize> {
        match &ops[0].kind {
            &OpKind::Test(test, on) if on == Some(depth) => {
                let (edges, mut own) = (self.tests, [0; 2]);
                let by_code = self.codes.by_code(test.column & Test::COLUMN);
                Some(
                    passing_runs(edges.any_edges_of(test, &mut own), by_code, |it| it.0)
                        .map(<[_]>::len)
                        .sum(),
                )
            }
            OpKind::Plain(Plain::Any) => operands(ops).map(|it| self.likely(it, depth)).sum(),
            _ => self.rarest_way(ops, depth).map(|way| way.0),
        }
    }

    /// Of the operands that must hold for `ops` to, the one that fewest members pass: their number,
    /// the operand, and the depth of those members in it.
    fn rarest_way<'o>(
        &mut self,
        ops: &'o [Op<Test>],
        depth: u8,
    ) -> Option<(usize, &'o [Op<Test>], u8)> {
        let depths = match &ops[0].kind {
            OpKind::Plain(Plain::All | Plain::Between(1.., _)) => [Some(depth), None],
            // A member of an inner list tells the one that it lies in.
            OpKind::Plain(Plain::Members { outer, .. }) => {
                [Some(depth + 1), (*outer == Some(depth)).then_some(0)]
            }
            _ => return None,
        };
        let ways = operands(ops)
            .flat_map(|operand| depths.into_iter().flatten().map(move |it| (operand, it)));
        let counted = ways
            .filter_map(|(operand, depth)| Some((self.likely(operand, depth)?, operand, depth)));
        counted.min_by_key(|way| way.0)
    }

    /// Adds the rows that [`likely`](Checker::likely) has counted.
    fn gather(&mut self, ops: &[Op<Test>], depth: u8) -> Evaluated<()> {
        match &ops[0].kind {
            &OpKind::Test(test, _) => {
                let (by_code, mut own) = (self.codes.by_code(test.column & Test::COLUMN), [0; 2]);
                let runs =
                    passing_runs(self.tests.any_edges_of(test, &mut own), by_code, |it| it.0);
                self.rows.extend(runs.flatten().map(|it| it.1));
            }
            OpKind::Plain(Plain::Any) => operands(ops).try_for_each(|it| self.gather(it, depth))?,
            OpKind::Plain(kind) => {
                let first = self.rows.len();
                let Some((_, operand, inner)) = self.rarest_way(ops, depth) else { return Ok(()) };
                self.gather(operand, inner)?;
                if let (Plain::Members { list, .. }, 0) = (kind, inner) {
                    self.evaluator.reach(list, |members| {
                        let rows = self.rows[first..].iter_mut();
                        rows.for_each(|row| *row = members.places[*row as usize].row);
                    })?;
                }
            }
        }
        Ok(())
    }
}

/// One pass through the members of a list.
struct Pass<'p, 'v> {
    list: &'v Arc<SharedPath>,
    body: &'v [Op<Test>],
    has_next_source: bool,
    scope: Scoped<'p, 'v>,
}
