//! Lists and SELECT. A list is never stored: its members are visited as they are found.

use std::ops::ControlFlow::{self, Continue};
use std::rc::Rc;
use std::sync::Arc;

use trommel_message::internal as message;

use super::shared::shared_start;
use super::walk::{SIBLINGS_A_STEP, until_break};
use super::{Env, Evaluator};
use crate::error::{Evaluated, Fault};
use crate::expr::{
    Aggregate, Column, Expr, ExprNode, LoopSource, Select, Special, What, with_stack,
};
use crate::known::SharedPath;
use crate::path::{Filter, Name};
use crate::value::arithmetic::{Operator, apply};
use crate::value::compare::{Comparison, compare};
use crate::value::{Rules, Value};

/// A member of a list, or where a path has led.
#[derive(Clone)]
pub(crate) enum Item<'v> {
    Root,
    Node(message::Node<'v>),
    Value(Value<'v>),
    Row(Rc<[(&'v [u8], Item<'v>)]>),
}

impl<'v> Item<'v> {
    /// A row of one column is that column.
    #[inline]
    pub fn into_value(self, env: &Env<'_>) -> Evaluated<Value<'v>> {
        match self {
            Item::Node(node) => Value::from_field(node.value(), env),
            Item::Value(value) => Ok(value),
            Item::Root => Ok(Value::Null),
            Item::Row(columns) => only_column(&columns, env),
        }
    }
}

fn only_column<'v>(columns: &[(&[u8], Item<'v>)], env: &Env<'_>) -> Evaluated<Value<'v>> {
    match columns {
        [(_, only)] if !matches!(only, Item::Row(_)) => only.clone().into_value(env),
        _ => Err(Fault::wrong_type("a row stands where a single value is needed")),
    }
}

/// What an alias stands for.
pub(crate) enum Member<'v> {
    /// The member of a shared list that has this row.
    Row(&'v Arc<SharedPath>, u32),
    Item(Item<'v>),
}

/// The current member of the innermost source, and of those around it.
pub(crate) struct Scope<'s, 'v> {
    pub member: Member<'v>,
    pub outer: Scoped<'s, 'v>,
}

pub(crate) type Scoped<'s, 'v> = Option<&'s Scope<'s, 'v>>;
pub(crate) type Flow = Evaluated<ControlFlow<()>>;
pub(crate) type Visit<'f, T> = &'f mut dyn FnMut(T) -> Flow;
type VisitScope<'f, 'v> = &'f mut dyn FnMut(Scoped<'_, 'v>) -> Flow;

pub(super) const EVERY_CHILD: Filter<'static> =
    Filter { field_type: None, space: None, name: None };

impl<'v> Evaluator<'v, '_> {
    /// Visits the members of a list until `visit` breaks. A path without `[]` has one or none.
    pub fn members(
        &self,
        list: &'v ExprNode,
        scope: Scoped<'_, 'v>,
        visit: Visit<'_, Item<'v>>,
    ) -> Evaluated<()> {
        self.flow_of_members(list, scope, visit).map(drop)
    }

    fn flow_of_members(
        &self,
        list: &'v ExprNode,
        scope: Scoped<'_, 'v>,
        visit: Visit<'_, Item<'v>>,
    ) -> Flow {
        // `visit` runs on top of this, and it may be the deep part.
        let flow = with_stack(list.is_deep() || self.env.loops.get() > 3, || match &list.expr {
            Expr::Path(path)
                if path.is_list()
                    && let Some((list, row)) = shared_start(path, scope) =>
            {
                until_break((1..).zip(self.rows_of(list, row)?), |(count, row)| {
                    self.env.work(u64::from(count % SIBLINGS_A_STEP == 0))?;
                    visit(self.item_of(&Member::Row(list, row))?)
                })
            }
            Expr::Path(path) => match path.steps.split_last().filter(|_| path.is_list()) {
                Some((last, before)) => self
                    .follow(path, before.len(), scope)?
                    .map_or(Ok(Continue(())), |parent| self.selected(&parent, last, scope, visit)),
                None => until_break(self.locate(path, scope)?, visit),
            },
            Expr::List(members) => until_break(members, |member| {
                self.env.work(u64::from(scope.is_some()))?;
                visit(self.item(member, scope)?)
            }),
            Expr::Select(select) if list.is_list() => {
                self.rows(select, scope, &mut |scope| visit(self.projection(select, scope)?))
            }
            _ => visit(self.item(list, scope)?),
        });
        flow.map_err(|fault| fault.at(list.span))
    }

    /// How many members a list has, or `most`. They are made only if that could fail.
    pub(super) fn count_up_to(
        &self,
        most: i64,
        list: &'v ExprNode,
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<i64> {
        let path = list.path().filter(|path| path.is_list());
        if let Some((list, row)) = path.and_then(|path| shared_start(path, scope)) {
            return Ok((self.rows_of(list, row)?.len() as i64).min(most));
        }
        let mut count = 0;
        let mut add_one = || {
            count += 1;
            self.env.work(u64::from(count % 8 == 0))?;
            Ok(if count == most { ControlFlow::Break(()) } else { Continue(()) })
        };
        match &list.expr {
            Expr::Select(select) if list.is_list() && select.has_plain_rows() => {
                let rows = || self.rows(select, scope, &mut |_| add_one());
                _ = with_stack(list.is_deep(), rows).map_err(|fault| fault.at(list.span))?;
            }
            _ => self.members(list, scope, &mut |_| add_one())?,
        }
        Ok(count)
    }

    /// As [`value`](Evaluator::value), but a field stays a field and a row a row.
    pub fn item(&self, node: &'v ExprNode, scope: Scoped<'_, 'v>) -> Evaluated<Item<'v>> {
        match &node.expr {
            Expr::Path(path) if !path.is_list() => {
                Ok(self.locate(path, scope)?.unwrap_or(Item::Value(Value::Null)))
            }
            Expr::Row(columns) => with_stack(node.is_deep(), || self.row(columns, scope)),
            Expr::Special(Special::The, list) => self.first_member(&list[0], scope),
            _ => self.value(node, scope).map(Item::Value),
        }
    }

    /// NULL if there is none.
    pub fn first_member(&self, list: &'v ExprNode, scope: Scoped<'_, 'v>) -> Evaluated<Item<'v>> {
        let mut first = Item::Value(Value::Null);
        self.members(list, scope, &mut |member| {
            first = member;
            Ok(ControlFlow::Break(()))
        })?;
        Ok(first)
    }

    /// Visits each way to choose one member of every source.
    pub fn combinations(
        &self,
        sources: &'v [LoopSource],
        scope: Scoped<'_, 'v>,
        visit: VisitScope<'_, 'v>,
    ) -> Evaluated<()> {
        self.flow_of_combinations(sources, scope, visit).map(drop)
    }

    fn flow_of_combinations(
        &self,
        sources: &'v [LoopSource],
        scope: Scoped<'_, 'v>,
        visit: VisitScope<'_, 'v>,
    ) -> Flow {
        let Some((first, rest)) = sources.split_first() else { return visit(scope) };
        self.env.loops.set(self.env.loops.get() + 1);
        let mut enter = |member| {
            self.env.charge(1)?;
            self.flow_of_combinations(rest, Some(&Scope { member, outer: scope }), visit)
        };
        let list = first.list.path().filter(|path| path.is_list());
        let flow = match list.and_then(|path| shared_start(path, scope)) {
            Some((list, row)) => with_stack(self.env.loops.get() > 3, || {
                until_break(self.rows_of(list, row)?, |row| enter(Member::Row(list, row)))
            })
            .map_err(|fault| fault.at(first.list.span)),
            None => self.flow_of_members(&first.list, scope, &mut |item| enter(Member::Item(item))),
        };
        self.env.loops.set(self.env.loops.get() - 1);
        flow
    }

    /// The combinations that pass WHERE.
    fn rows(&self, select: &'v Select, scope: Scoped<'_, 'v>, visit: VisitScope<'_, 'v>) -> Flow {
        self.flow_of_combinations(&select.sources, scope, &mut |scope| match &select.condition {
            Some(condition) if !self.truth(condition, scope)?.is_true() => Ok(Continue(())),
            _ => visit(scope),
        })
    }

    fn projection(&self, select: &'v Select, scope: Scoped<'_, 'v>) -> Evaluated<Item<'v>> {
        match &select.what {
            What::Item(node) => self.item(node, scope),
            What::Columns(columns) => self.row(columns, scope),
            _ => {
                let (mut columns, scopes) =
                    (Vec::new(), std::iter::successors(scope, |scope| scope.outer));
                for scope in scopes.take(select.sources.len()).collect::<Vec<_>>().into_iter().rev()
                {
                    self.add_children(&self.item_of(&scope.member)?, EVERY_CHILD, &mut columns)?;
                }
                Ok(Item::Row(columns.into()))
            }
        }
    }

    fn row(&self, columns: &'v [Column], scope: Scoped<'_, 'v>) -> Evaluated<Item<'v>> {
        let (mut row, mut bytes) = (Vec::new(), 0);
        for Column { value, name } in columns {
            let path = if let Expr::Path(path) = &value.expr { Some(path) } else { None };
            if let Some((path, (last, before))) =
                path.zip(path.and_then(|path| path.steps.split_last()))
                && name.is_none()
                && (path.is_list()
                    || (matches!(last.name, Name::Any) && last.expressions().next().is_none()))
            {
                // `alias.*` and `path[]` stand for a column each.
                if let Some(parent) = self.follow(path, before.len(), scope)? {
                    self.with_filter(last, scope, |filter| {
                        self.add_children(&parent, filter, &mut row)
                    })?;
                }
                continue;
            }
            let item = self.item(value, scope)?;
            if let Item::Value(value) = &item {
                bytes += value.size();
                self.env.check_size(bytes)?;
            }
            row.push((
                name.as_deref()
                    .or(path.and_then(|path| path.last_name()))
                    .unwrap_or_default()
                    .as_bytes(),
                item,
            ));
        }
        self.env.work(row.len() as u64)?;
        Ok(Item::Row(row.into()))
    }

    pub(super) fn add_children(
        &self,
        parent: &Item<'v>,
        filter: Filter<'_>,
        row: &mut Vec<(&'v [u8], Item<'v>)>,
    ) -> Evaluated<()> {
        let mut add = |name: &'v [u8], child: Item<'v>| {
            self.env.charge(1)?;
            row.push((name, child));
            // Rows are the one thing that is stored, so their size is limited as a value's is.
            self.env.check_size(16 * row.len())
        };
        if let Item::Row(columns) = parent {
            let mut selected =
                columns.iter().filter(|(name, _)| filter.name.is_none_or(|wanted| wanted == *name));
            return selected.try_for_each(|(name, child)| add(name, child.clone()));
        }
        let flow = self.filtered(parent, filter, &mut |child| {
            add(if let Item::Node(node) = child { node.name() } else { b"" }, child).map(Continue)
        });
        flow.map(drop)
    }

    #[inline(never)]
    pub(super) fn aggregate(
        &self,
        select: &'v Select,
        aggregate: Aggregate,
        operand: Option<&'v ExprNode>,
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<Value<'v>> {
        let (mut count, mut result) = (0, Value::Null);
        _ = self.rows(select, scope, &mut |scope| {
            let value =
                operand.map_or(Ok(Value::Boolean(true)), |operand| self.value(operand, scope))?;
            let beats = |comparison| {
                compare(Rules::Casting, comparison, &value, &result, &self.env)
                    .map(crate::Truth::is_true)
            };
            match aggregate {
                _ if value.is_null() => {}
                Aggregate::Count => count += 1,
                Aggregate::Sum if !value.is_number() && !matches!(value, Value::Interval(_)) => {
                    return Err(Fault::wrong_type(format!(
                        "SUM takes numbers, not {}; CAST it AS DECIMAL",
                        value.type_name()
                    )));
                }
                _ if result.is_null() => result = value,
                Aggregate::Sum => {
                    result = apply(Rules::Casting, Operator::Add, result.clone(), value, &self.env)?
                }
                Aggregate::Min if beats(Comparison::Less)? => result = value,
                Aggregate::Max if beats(Comparison::Greater)? => result = value,
                Aggregate::Min | Aggregate::Max => {}
            }
            Ok(Continue(()))
        })?;
        Ok(if aggregate == Aggregate::Count { Value::Integer(count) } else { result })
    }
}
