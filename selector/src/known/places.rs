//! Where each path leads in one message.
//!
//! The table remembers which paths were asked for. When the next message is first asked for one,
//! a single walk finds them all. It is only a cache: rows follow from the message alone, so it can
//! be emptied at any moment.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashTable;
use trommel_message::internal::{Node, Part, Scalar, View};

use super::SharedPath;
use super::walk::{Branch, Walk};
use crate::interner::hash_id;

/// A node that a path leads to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    /// The row of the nearest list above it.
    pub row: u32,
    pub(super) node: u32,
}

/// What one path has in the present message.
#[derive(Debug, Default)]
pub(super) struct Found {
    /// In the message's order. A list's members have their own rows as their positions.
    pub places: Vec<Place>,
    /// The visit to a parent that last met its step, and how often.
    pub met: (u64, u32),
    /// For a path without a parent: the paths below it have been walked, up to this number.
    walked: u32,
    part: Part,
}

/// Paths are known here by their numbers. A parent's is lower than its children's.
#[derive(Debug, Default)]
pub(crate) struct Places {
    numbers: HashTable<(u64, u32)>,
    branches: Vec<Branch>,
    found: Vec<Found>,
    usage: Usage,
    /// How often the present message has emptied the table, and the work that was lost by it.
    emptied: u32,
    lost_work: u64,
}

#[derive(Debug, Default)]
pub(super) struct Usage {
    /// The paths that have something to forget.
    pub touched: Vec<u32>,
    /// How many places the present message has, and how many there is memory for.
    pub places: usize,
    pub capacity: usize,
    pub visits: u64,
}

/// What the table keeps between messages. During one, it may hold more in proportion to its nodes.
const KEPT_PATHS: usize = 8192;
const KEPT_PLACES: usize = (1 << 20) / size_of::<Place>();
const PLACES_A_NODE: usize = 4;

/// All that one path leads to.
#[derive(Clone, Copy)]
pub(crate) struct Reached<'t, 'v> {
    pub places: &'t [Place],
    is_list: bool,
    /// Any node of the tree that they are in.
    tree: Option<Node<'v>>,
}

impl<'t, 'v> Reached<'t, 'v> {
    /// For a list, the member with this row.
    #[inline(always)]
    pub fn in_row(self, row: u32) -> Option<&'t Place> {
        match self.places.get(row as usize) {
            Some(place) if self.is_list || place.row == row => Some(place),
            _ => self.places.get(self.places.binary_search_by_key(&row, |it| it.row).ok()?),
        }
    }

    /// The rows of the list's members that lie in this row of the list above.
    #[inline]
    pub fn members(self, row: u32) -> Range<u32> {
        match self.places {
            [first, ..] if first.row == row && self.places[self.places.len() - 1].row == row => {
                0..self.places.len() as u32
            }
            places => {
                let start = places.partition_point(|place| place.row < row);
                let count = places[start..].partition_point(|place| place.row == row);
                start as u32..(start + count) as u32
            }
        }
    }

    /// Each place with the row in which its value stands.
    #[inline]
    pub fn rows(self) -> impl Iterator<Item = (u32, &'t Place)> {
        (0..)
            .zip(self.places)
            .map(move |(at, place)| (if self.is_list { at } else { place.row }, place))
    }

    #[inline(always)]
    pub fn node(self, place: &Place) -> Option<Node<'v>> {
        Some(self.tree?.relative(place.node))
    }

    #[inline(always)]
    pub fn value(self, place: &Place) -> Scalar<'v> {
        self.node(place).map_or(Scalar::Null, Node::value)
    }
}

impl Places {
    #[inline]
    pub fn start_message(&mut self) {
        if !self.usage.touched.is_empty() {
            self.forget_message();
        }
    }

    fn forget_message(&mut self) {
        let Usage { touched, places, capacity, .. } = &mut self.usage;
        // A run of large messages keeps its storage; it goes once a small one has followed.
        if self.branches.len() > KEPT_PATHS || (*capacity > KEPT_PLACES && *places < *capacity / 8)
        {
            *self = Places::default();
            return;
        }
        for number in touched.drain(..) {
            let found = &mut self.found[number as usize];
            found.places.clear();
            found.walked = 0;
        }
        (*places, self.emptied, self.lost_work) = (0, 0, 0);
    }

    #[inline(always)]
    fn number_of(&self, path: &SharedPath) -> Option<u32> {
        // `find` would not be inlined.
        self.numbers.iter_hash(hash_id(path.id)).find(|it| it.0 == path.id).map(|it| it.1)
    }

    /// Has the next walk look for this path too. Gives its number.
    pub fn want(&mut self, path: &Arc<SharedPath>) -> u32 {
        self.number_of(path).unwrap_or_else(|| {
            let parent = path.parent.as_ref().map(|parent| self.want(parent));
            let number = Branch::add(&mut self.branches, path, parent);
            self.found.push(Found::default());
            self.numbers.insert_unique(hash_id(path.id), (path.id, number), |it| hash_id(it.0));
            number
        })
    }

    #[inline(always)]
    pub fn reach<'v>(&mut self, path: &Arc<SharedPath>, view: &'v View<'_>) -> Reached<'_, 'v> {
        self.reach_with(path, view, |_| {})
    }

    /// Calls `if_new` first if it has not heard of the path.
    #[inline(always)]
    pub fn reach_with<'v>(
        &mut self,
        path: &Arc<SharedPath>,
        view: &'v View<'_>,
        if_new: impl FnOnce(&mut Places),
    ) -> Reached<'_, 'v> {
        let top_of = |number: u32| &self.found[self.branches[number as usize].top as usize];
        let number = match self.number_of(path) {
            Some(number) if number < top_of(number).walked => number,
            Some(_) => self.fill(path, view),
            None => {
                if_new(self);
                self.fill(path, view)
            }
        } as usize;
        let part = self.found[self.branches[number].top as usize].part;
        Reached {
            places: &self.found[number].places,
            is_list: path.is_list(),
            tree: view.node(part, 0),
        }
    }

    /// The walking that had to be done again because too much was asked for, since the last call.
    #[inline(always)]
    pub fn take_lost_work(&mut self) -> u64 {
        std::mem::take(&mut self.lost_work)
    }

    #[inline(never)]
    fn fill(&mut self, path: &Arc<SharedPath>, view: &View<'_>) -> u32 {
        loop {
            let number = self.want(path);
            if self.walk_below(self.branches[number as usize].top, view).is_some() {
                return number;
            }
            // One path alone always fits. The first time, earlier messages' paths may be to blame.
            let lost = (self.usage.places + self.branches.len()) as u64;
            let lost_work = self.lost_work + if self.emptied > 0 { lost } else { 0 };
            *self = Places { emptied: self.emptied + 1, lost_work, ..Places::default() };
        }
    }

    /// Finds the paths below `top` that this message has not been walked for. `None` if the table
    /// grows too large.
    fn walk_below(&mut self, top: u32, view: &View<'_>) -> Option<()> {
        let Places { branches, found, usage, .. } = self;
        let from = std::mem::replace(&mut found[top as usize].walked, branches.len() as u32);
        if from == 0 {
            usage.touched.push(top);
            let Some(node) = branches[top as usize].path.top(view) else { return Some(()) };
            found[top as usize].part = view.part_of(node).unwrap_or_default();
            found[top as usize].places.push(Place { row: 0, node: node.number() });
        }
        let part = found[top as usize].part;
        let Some(top_node) =
            found[top as usize].places.first().and_then(|it| view.node(part, it.node))
        else {
            return Some(());
        };
        let nodes = view.nodes_in(part).max(view.nodes_in(Part::Body));
        (branches.len() <= KEPT_PATHS + nodes).then_some(())?;
        let most_places = KEPT_PLACES + PLACES_A_NODE * nodes;
        let mut walk = Walk { branches, found, usage, from, most_places };
        if from == 0 {
            return walk.children(top, top_node, 0);
        }
        let new = branches[from as usize..].iter().filter(|branch| branch.top == top);
        let mut parents: Vec<_> = new.map(|branch| branch.parent).filter(|&it| it < from).collect();
        parents.sort_unstable();
        parents.dedup();
        for parent in parents {
            let is_list = branches[parent as usize].path.is_list();
            for at in 0..walk.found[parent as usize].places.len() {
                let Place { row, node } = walk.found[parent as usize].places[at];
                let row = if is_list { at as u32 } else { row };
                walk.children(parent, top_node.relative(node), row)?;
            }
        }
        Some(())
    }
}
