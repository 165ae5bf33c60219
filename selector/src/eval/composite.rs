//! Comparing lists and rows.

use std::ops::ControlFlow::Continue;

use super::lists::EVERY_CHILD;
use super::{Evaluator, Item, Scoped};
use crate::Truth;
use crate::error::{Evaluated, Fault};
use crate::expr::{ExprNode, with_stack};
use crate::value::compare::{Comparison, compare};
use crate::value::{Rules, Value};

type Columns<'v> = Vec<(&'v [u8], Item<'v>)>;

impl<'v> Evaluator<'v, '_> {
    #[inline(never)]
    pub(super) fn compare_composites(
        &self,
        comparison: Comparison,
        left: &'v ExprNode,
        right: &'v ExprNode,
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<Truth> {
        if !comparison.is_equality() {
            return Err(Fault::wrong_type("lists and rows are compared only with `=` and `<>`"));
        }
        let equal = match (left.is_list(), right.is_list()) {
            (true, true) => {
                self.same_columns(&self.stored(left, scope)?, &self.stored(right, scope)?)?
            }
            (false, false) => self.same(&self.item(left, scope)?, &self.item(right, scope)?)?,
            _ => return Err(Fault::wrong_type("a list stands where a single value is needed")),
        };
        Ok(equal.negated_if(comparison == Comparison::NotEqual))
    }

    /// The members, as columns without names.
    fn stored(&self, list: &'v ExprNode, scope: Scoped<'_, 'v>) -> Evaluated<Columns<'v>> {
        fn size(item: &Item<'_>) -> usize {
            16 + match item {
                Item::Value(value) => value.size(),
                Item::Row(columns) => {
                    with_stack(true, || columns.iter().map(|(_, column)| size(column)).sum())
                }
                Item::Root | Item::Node(_) => 0,
            }
        }
        let (mut members, mut bytes) = (Columns::new(), 0);
        self.members(list, scope, &mut |member| {
            bytes += size(&member);
            self.env.check_size(bytes)?;
            self.env.charge(1)?;
            members.push((b"", member));
            Ok(Continue(()))
        })?;
        Ok(members)
    }

    /// A field beside a row is read as the row of its children.
    fn same(&self, left: &Item<'v>, right: &Item<'v>) -> Evaluated<Truth> {
        let columns = |item: &Item<'v>| {
            let mut columns = Columns::new();
            self.add_children(item, EVERY_CHILD, &mut columns).map(|()| columns)
        };
        match (left, right) {
            (Item::Value(Value::Null), _) | (_, Item::Value(Value::Null)) => Ok(Truth::Unknown),
            (Item::Row(_), Item::Row(_) | Item::Node(_)) | (Item::Node(_), Item::Row(_)) => {
                with_stack(true, || self.same_columns(&columns(left)?, &columns(right)?))
            }
            _ => compare(
                Rules::Casting,
                Comparison::Equal,
                &left.clone().into_value(&self.env)?,
                &right.clone().into_value(&self.env)?,
                &self.env,
            ),
        }
    }

    fn same_columns(&self, left: &Columns<'v>, right: &Columns<'v>) -> Evaluated<Truth> {
        let mut result =
            Truth::from(left.iter().map(|column| column.0).eq(right.iter().map(|column| column.0)));
        for ((_, left), (_, right)) in left.iter().zip(right) {
            if result == Truth::False {
                break;
            }
            result = result.join(self.same(left, right)?, Truth::False);
        }
        Ok(result)
    }
}
