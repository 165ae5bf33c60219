//! Following a path through the message's tree, where the table of shared paths does not have it.

use std::ops::ControlFlow::{Break, Continue};

use trommel_message::internal as message;

use super::lists::{Flow, Visit};
use super::shared::shared_start;
use super::{Evaluator, Item, Member, Scoped};
use crate::error::{Evaluated, Fault};
use crate::expr::ExprNode;
use crate::path::{Filter, Index, Name, Path, Space, Start, Step};
use crate::value::Value;
use crate::value::cast::text_to_number;
use crate::value::decimal::Rounding;

/// How many siblings can be passed over for the price of a step.
pub(super) const SIBLINGS_A_STEP: u64 = 8;

impl<'v> Evaluator<'v, '_> {
    /// Where a path without `[]` leads.
    #[inline]
    pub fn locate(&self, path: &'v Path, scope: Scoped<'_, 'v>) -> Evaluated<Option<Item<'v>>> {
        match shared_start(path, scope) {
            Some((shared, row)) => Ok(self.node_in_row(shared, row)?.map(Item::Node)),
            None => self.follow(path, path.steps.len(), scope),
        }
    }

    pub(super) fn item_of(&self, member: &Member<'v>) -> Evaluated<Item<'v>> {
        Ok(match member {
            Member::Row(list, row) => {
                self.node_in_row(list, *row)?.map_or(Item::Value(Value::Null), Item::Node)
            }
            Member::Item(item) => item.clone(),
        })
    }

    /// Where the first `steps` steps lead, taking the first member of a `[]`.
    pub fn follow(
        &self,
        path: &'v Path,
        steps: usize,
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<Option<Item<'v>>> {
        let start = match path.start {
            Start::Root => Some(Item::Root),
            Start::Body => self.view.body().map(Item::Node),
            Start::Alias { depth, .. } => std::iter::successors(scope, |scope| scope.outer)
                .nth(depth)
                .map(|scope| self.item_of(&scope.member))
                .transpose()?,
        };
        let Some(mut item) = start else { return Ok(None) };
        for step in &path.steps[..steps] {
            let Some(next) = self.pick(&item, step, scope)? else { return Ok(None) };
            item = next;
        }
        Ok(Some(item))
    }

    pub fn pick(
        &self,
        parent: &Item<'v>,
        step: &'v Step,
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<Option<Item<'v>>> {
        let (from_end, mut left) = match &step.index {
            Index::Nth { from_end, position } => (*from_end, self.position(position, scope)?),
            _ => (false, 1),
        };
        if from_end {
            left = self.count_selected(parent, step, scope)? as i64 + 1 - left;
        }
        let mut found = None;
        if left > 0 {
            _ = self.selected(parent, step, scope, &mut |child| {
                left -= 1;
                found = (left == 0).then_some(child);
                Ok(if left == 0 { Break(()) } else { Continue(()) })
            })?;
        }
        Ok(found)
    }

    pub fn count_selected(
        &self,
        parent: &Item<'v>,
        step: &'v Step,
        scope: Scoped<'_, 'v>,
    ) -> Evaluated<usize> {
        let mut count = 0;
        _ = self.selected(parent, step, scope, &mut |_| {
            count += 1;
            Ok(Continue(()))
        })?;
        Ok(count)
    }

    fn position(&self, node: &'v ExprNode, scope: Scoped<'_, 'v>) -> Evaluated<i64> {
        let value = self.value(node, scope)?;
        let position = match value
            .as_text()
            .map_or_else(|| Ok(value.borrowed()), |text| text_to_number(text))?
        {
            Value::Integer(position) => Some(position),
            Value::Decimal(number) => number
                .to_i64(Rounding::Floor)
                .filter(|&floor| Some(floor) == number.to_i64(Rounding::Ceiling)),
            _ => None,
        };
        position
            .filter(|&position| position > 0)
            .ok_or_else(|| Fault::other("an index must be an INTEGER of 1 or more"))
    }

    /// Calls `then` with the step's type, namespace and name.
    #[inline]
    pub fn with_filter<T>(
        &self,
        step: &'v Step,
        scope: Scoped<'_, 'v>,
        then: impl FnOnce(Filter<'_>) -> Evaluated<T>,
    ) -> Evaluated<T> {
        let text = |name: &'v Name| match name {
            Name::Any => Ok(None),
            Name::Fixed(name) => Ok(Some(name.as_bytes().into())),
            Name::Computed(node) => match self.value(node, scope)? {
                Value::String(crate::value::StringKind::Character, text) => Ok(Some(text)),
                other => Err(Fault::wrong_type(format!(
                    "a computed name must be CHARACTER, not {}",
                    other.type_name()
                ))),
            },
        };
        let space = match &step.space {
            Space::Stated(space) => text(space)?,
            Space::Unstated => (!matches!(step.name, Name::Any)).then(Default::default),
        };
        then(Filter {
            field_type: step.field_type,
            space: space.as_deref(),
            name: text(&step.name)?.as_deref(),
        })
    }

    /// Visits the children that a step selects, whatever its index.
    pub fn selected(
        &self,
        parent: &Item<'v>,
        step: &'v Step,
        scope: Scoped<'_, 'v>,
        visit: Visit<'_, Item<'v>>,
    ) -> Flow {
        self.with_filter(step, scope, |filter| self.filtered(parent, filter, visit))
    }

    pub fn filtered(
        &self,
        parent: &Item<'v>,
        filter: Filter<'_>,
        visit: Visit<'_, Item<'v>>,
    ) -> Flow {
        let mut passed = 0;
        let mut offer = |is_selected: bool, child: &dyn Fn() -> Item<'v>| {
            passed += 1;
            self.env.work(u64::from(passed % SIBLINGS_A_STEP == 0))?;
            if is_selected { visit(child()) } else { Ok(Continue(())) }
        };
        match parent {
            Item::Node(node) => until_break(node.children(), |child| {
                offer(filter.selects(child), &|| Item::Node(child))
            }),
            Item::Root => {
                let known = |name: &[u8]| {
                    message::View::root_names().map(str::as_bytes).find(|known| *known == name)
                };
                let children = self
                    .view
                    .root_children(filter.name.map(|name| known(name).unwrap_or_default()));
                until_break(children, |child| {
                    offer(filter.selects_whatever_its_name(child), &|| Item::Node(child))
                })
            }
            Item::Row(columns) => until_break(columns.iter(), |(name, child)| {
                offer(filter.name.is_none_or(|wanted| wanted == *name), &|| child.clone())
            }),
            Item::Value(_) => Ok(Continue(())),
        }
    }
}

#[inline]
pub(super) fn until_break<T>(
    items: impl IntoIterator<Item = T>,
    mut visit: impl FnMut(T) -> Flow,
) -> Flow {
    for item in items {
        if visit(item)?.is_break() {
            return Ok(Break(()));
        }
    }
    Ok(Continue(()))
}
