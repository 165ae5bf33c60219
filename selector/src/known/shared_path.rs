//! A path that is written out, from the top of the message. There is one of each in the process.

use std::sync::Arc;

use trommel_message::internal::{Node, View, hash_value};

use crate::interner::Interner;
use crate::path::{Filter, Index, Name, Space, Step, TypeName};
use crate::value::Value;

#[derive(Debug)]
pub(crate) struct SharedPath {
    pub id: u64,
    /// `None` for `Body`, and for a child of `Root`.
    pub parent: Option<Arc<SharedPath>>,
    /// How many parents it has.
    pub depth: usize,
    hash: u64,
    name: Option<Box<[u8]>>,
    space: Option<Box<[u8]>>,
    field_type: Option<&'static TypeName>,
    position: u32,
}

/// Which children a step selects.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) struct PathStep<'s> {
    pub filter: Filter<'s>,
    /// Which of those, from 1, or [`PathStep::EVERY`].
    pub position: u32,
}

impl<'s> PathStep<'s> {
    pub const EVERY: u32 = 0;
    /// No step from `Root` is like it, since those have names.
    pub const BODY: PathStep<'static> =
        PathStep { filter: Filter { field_type: None, space: None, name: None }, position: 1 };

    /// `None` if something in it is computed, or counted from the end.
    pub fn of(step: &'s Step) -> Option<PathStep<'s>> {
        // A scratch keeps the paths that it has met.
        const LONGEST_NAME: usize = 512;
        let written = |name: &'s Name| match name {
            Name::Any => Some(None),
            Name::Fixed(name) if name.len() <= LONGEST_NAME => Some(Some(name.as_bytes())),
            _ => None,
        };
        let name = written(&step.name)?;
        let space = match &step.space {
            Space::Unstated => name.map(|_| &[][..]),
            Space::Stated(space) => written(space)?,
        };
        let position = match &step.index {
            Index::Unstated => 1,
            Index::All => PathStep::EVERY,
            Index::Nth { from_end: false, position }
                if let Some(&Value::Integer(position @ 1..)) = position.literal() =>
            {
                position.try_into().ok()?
            }
            _ => return None,
        };
        Some(PathStep { filter: Filter { field_type: step.field_type, space, name }, position })
    }
}

static PATHS: Interner<SharedPath> = Interner::new();

impl SharedPath {
    /// Walking recurses once a step.
    const DEEPEST: usize = 32;

    /// Without a base, the first step is [`PathStep::BODY`] or leads to one child of `Root`.
    pub fn of(base: Option<&Arc<SharedPath>>, steps: &[PathStep<'_>]) -> Option<Arc<SharedPath>> {
        let depth = base.map_or(0, |base| base.depth + 1) + steps.len();
        (depth <= SharedPath::DEEPEST).then(|| SharedPath::interned(base, steps))?
    }

    fn interned(base: Option<&Arc<SharedPath>>, steps: &[PathStep<'_>]) -> Option<Arc<SharedPath>> {
        let Some((last, before)) = steps.split_last() else { return base.cloned() };
        let first_hash = base.map_or(0, |base| base.hash);
        let hash = steps.iter().fold(first_hash, |hash, step| hash_value(&(hash, step)));
        let is_it = |known: &SharedPath| {
            let above = steps.iter().rev().try_fold(Some(known), |known, step| {
                known.filter(|known| known.step() == *step).map(|known| known.parent.as_deref())
            });
            above.is_some_and(|above| above.map(|it| it.id) == base.map(|it| it.id))
        };
        Some(PATHS.get(hash, is_it, || {
            let parent = SharedPath::interned(base, before);
            SharedPath {
                id: PATHS.new_id(),
                depth: parent.as_ref().map_or(0, |parent| parent.depth + 1),
                parent,
                hash,
                name: last.filter.name.map(Box::from),
                space: last.filter.space.map(Box::from),
                field_type: last.filter.field_type,
                position: last.position,
            }
        }))
    }

    /// Its last step.
    #[inline(always)]
    pub fn step(&self) -> PathStep<'_> {
        let (space, name) = (self.space.as_deref(), self.name.as_deref());
        PathStep {
            filter: Filter { field_type: self.field_type, space, name },
            position: self.position,
        }
    }

    #[inline(always)]
    pub fn is_list(&self) -> bool {
        self.position == PathStep::EVERY
    }

    /// Itself, and then each shorter path up to the top.
    pub fn and_parents(self: &Arc<SharedPath>) -> impl Iterator<Item = &Arc<SharedPath>> {
        std::iter::successors(Some(self), |path| path.parent.as_ref())
    }

    /// Where a path without a parent leads.
    #[inline]
    pub(super) fn top<'v>(&self, view: &'v View<'_>) -> Option<Node<'v>> {
        let filter = self.step().filter;
        let Some(name) = filter.name else { return view.body() };
        let is_selected = |node: &Node<'_>| filter.selects_whatever_its_name(*node);
        if View::is_body_name(name) {
            return view.body_named(Some(name)).filter(is_selected);
        }
        let name = View::root_names().map(str::as_bytes).find(|known| *known == name)?;
        view.root_children(Some(name)).find(is_selected)
    }
}

impl PartialEq for SharedPath {
    fn eq(&self, other: &SharedPath) -> bool {
        self.id == other.id
    }
}
