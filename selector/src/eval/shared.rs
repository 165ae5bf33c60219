//! Reading paths and expressions from the table of what is known about the message.

use std::ops::Range;
use std::sync::Arc;

use trommel_message::internal::{self as message, Scalar};

use super::{Evaluator, Member, Scoped};
use crate::error::Evaluated;
use crate::expr::ExprNode;
use crate::known::{Reached, SharedPath};
use crate::path::Path;
use crate::value::Value;

/// The row of the member at this depth, if it has one. Without a depth it is 0.
#[inline(always)]
pub(crate) fn row_at(scope: Scoped<'_, '_>, depth: Option<usize>) -> Option<u32> {
    let Some(depth) = depth else { return Some(0) };
    match (0..depth).try_fold(scope?, |scope, _| scope.outer)?.member {
        Member::Row(_, row) => Some(row),
        Member::Item(_) => None,
    }
}

/// The shared path, and the row in which it starts.
#[inline(always)]
pub(super) fn shared_start<'v>(
    path: &'v Path,
    scope: Scoped<'_, '_>,
) -> Option<(&'v Arc<SharedPath>, u32)> {
    Some((path.shared.as_ref()?, row_at(scope, path.alias_depth())?))
}

impl<'v, 'a> Evaluator<'v, 'a> {
    /// The walk is shared, and takes no longer than parsing. So it costs no steps.
    #[inline(always)]
    pub fn reach<T>(
        &self,
        path: &Arc<SharedPath>,
        read: impl FnOnce(Reached<'_, 'v, 'a>) -> T,
    ) -> Evaluated<T> {
        let mut places = self.known.places.borrow_mut();
        let result = read(places.reach(path, self.view));
        match places.take_lost_work() {
            0 => Ok(result),
            steps => self.env.charge(steps).map(|()| result),
        }
    }

    #[inline]
    pub(super) fn node_in_row(
        &self,
        path: &Arc<SharedPath>,
        row: u32,
    ) -> Evaluated<Option<message::Node<'v>>> {
        self.reach(path, |reached| reached.node(reached.in_row(row)?))
    }

    #[inline(always)]
    pub(super) fn value_in_row(&self, path: &Arc<SharedPath>, row: u32) -> Evaluated<Value<'v>> {
        let text = self.reach(path, |reached| reached.in_row(row).map(|it| reached.text(it)))?;
        match text {
            Some(Some(text)) => Ok(Value::text(text)),
            Some(None) => self.other_value_in_row(path, row),
            None => Ok(Value::Null),
        }
    }

    #[inline(never)]
    fn other_value_in_row(&self, path: &Arc<SharedPath>, row: u32) -> Evaluated<Value<'v>> {
        let scalar = self.reach(path, |reached| reached.in_row(row).map(|it| reached.value(it)))?;
        Value::from_field(scalar.unwrap_or(Scalar::Null), &self.env)
    }

    /// The rows of a list's members in this row of the list above.
    #[inline]
    pub fn rows_of(&self, list: &Arc<SharedPath>, row: u32) -> Evaluated<Range<u32>> {
        self.reach(list, |reached| reached.members(row))
    }

    /// The value of `node`, computed unless somebody has done so for this message and row.
    #[inline(always)]
    pub(super) fn once(
        &self,
        node: &ExprNode,
        scope: Scoped<'_, 'v>,
        compute: impl FnOnce() -> Evaluated<Value<'v>>,
    ) -> Evaluated<Value<'v>> {
        let key =
            node.shared.as_ref().filter(|shared| shared.is_repeated()).and_then(|shared| {
                Some((shared.id, row_at(scope, node.row_depth.map(usize::from))?))
            });
        if let Some(value) = key.and_then(|(id, row)| self.known.values.get(id, row)) {
            return Ok(value);
        }
        let value = compute()?;
        if let Some((id, row)) = key {
            self.known.values.keep(id, row, &value, self.env.value_bytes());
        }
        Ok(value)
    }
}
