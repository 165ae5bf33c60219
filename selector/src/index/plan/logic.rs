//! A selector's logic over its atoms, with its loops: all that an OR of ANDs leaves out.

use std::sync::Arc;

use crate::expr::ExprNode;
use crate::known::SharedPath;

/// An operator is followed by its operands. Each comes to a count, and holds if that is not 0.
#[derive(Clone)]
pub(crate) struct Op<T> {
    /// How many places it takes with its operands.
    pub size: u32,
    pub kind: OpKind<T>,
}

/// A depth is that of an alias: 0 is the innermost [`OpKind::Members`].
#[derive(Clone)]
pub(crate) enum OpKind<T> {
    /// On the member at this depth, if any.
    Test(T, Option<u8>),
    Plain(Plain),
}

#[derive(Clone)]
pub(crate) enum Plain {
    All,
    Any,
    /// Conditions and results in turn, and then the result if no condition holds.
    Choice,
    /// For how many members its operand holds. If that goes on with the next source of the same
    /// loop, its counts are added up.
    Members {
        list: Arc<SharedPath>,
        outer: Option<u8>,
        has_next_source: bool,
    },
    /// Whether its operand's count is from the one to the other.
    Between(u32, u32),
    /// A test that the atoms before it only narrow down, and what it must be. It cannot fail while
    /// they are regular.
    Confirm(Arc<ExprNode>, bool),
    /// What only the evaluator can tell. It holds.
    Unseen,
    /// A test, and the hints that stand in for it if its field is not read.
    Hinted,
}

impl Plain {
    pub const NOT: Plain = Plain::Between(0, 0);
}

/// The operands of the operator that `ops` starts with.
#[inline]
pub(crate) fn operands<T>(ops: &[Op<T>]) -> impl Iterator<Item = &[Op<T>]> {
    let mut rest = &ops[1..ops[0].size as usize];
    std::iter::from_fn(move || {
        let operand;
        (operand, rest) = rest.split_at(rest.first()?.size as usize);
        Some(operand)
    })
}

/// Logic as it is written down: first the operands, and then their operator is put before them.
pub(crate) struct Logic {
    pub ops: Vec<Op<u32>>,
    /// Whoever reads it recurses, so a deep selector has none.
    pub is_kept: bool,
}

impl Logic {
    pub const HIGHEST: u32 = 40;
    pub const MOST_LOOPS: usize = 6;

    /// Where the next operand starts.
    pub fn mark(&self) -> usize {
        self.ops.len()
    }

    pub fn push(&mut self, kind: OpKind<u32>) {
        self.ops.push(Op { size: 1, kind });
    }

    pub fn push_constant(&mut self, holds: bool) {
        self.push(OpKind::Plain(if holds { Plain::All } else { Plain::Any }));
    }

    /// Makes all since `mark` the operands of this operator.
    pub fn wrap(&mut self, mark: usize, kind: Plain) {
        let size = (self.ops.len() - mark) as u32;
        let is_only_operand = self.ops.get(mark).is_some_and(|first| first.size == size);
        if self.is_kept && !(is_only_operand && matches!(kind, Plain::All | Plain::Any)) {
            self.ops.insert(mark, Op { size: size + 1, kind: OpKind::Plain(kind) });
        }
    }

    /// Drops all since `mark`, as something that only the evaluator can tell.
    pub fn give_up(&mut self, mark: usize) {
        self.ops.truncate(mark);
        self.push(OpKind::Plain(Plain::Unseen));
    }
}

/// Appends `ops` with a test for each atom that has one. Gives whether they then hold exactly when
/// the selector is true. If not, they hold at least when it is true or undecided.
pub(crate) fn compile<T>(
    ops: &[Op<u32>],
    test_of: &mut impl FnMut(u32, Option<u8>) -> Option<T>,
    out: &mut Vec<Op<T>>,
) -> bool {
    let start = out.len();
    let unseen = || Op { size: 1, kind: OpKind::Plain(Plain::Unseen) };
    match &ops[0].kind {
        &OpKind::Test(atom, depth) => {
            let test =
                test_of(atom, depth).map(|test| Op { size: 1, kind: OpKind::Test(test, depth) });
            let is_exact = test.is_some();
            out.push(test.unwrap_or_else(unseen));
            is_exact
        }
        // A test fails if any part of it does, so hints that are not exact cannot even rule it out.
        OpKind::Plain(Plain::Hinted) => {
            let is_exact = operands(ops).any(|operand| {
                out.truncate(start);
                compile(operand, test_of, out)
            });
            if !is_exact {
                out.truncate(start);
                out.push(unseen());
            }
            is_exact
        }
        OpKind::Plain(kind) => {
            out.push(Op { size: 1, kind: OpKind::Plain(kind.clone()) });
            let is_seen = !matches!(kind, Plain::Unseen);
            let is_exact = operands(ops).fold(is_seen, |all, it| compile(it, test_of, out) & all);
            out[start].size = (out.len() - start) as u32;
            is_exact
        }
    }
}
