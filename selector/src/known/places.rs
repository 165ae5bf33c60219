//! Where each path leads in one message.
//!
//! The table remembers which paths were asked for. When the next message is first asked for one,
//! a single walk finds them all. It is only a cache: rows follow from the message alone, so it can
//! be emptied at any moment.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashTable;
use trommel_message::internal::{Node, Part, Scalar, Stored, View};

use super::binding::Binding;
use super::walk::{Branch, Walk};
use super::{PathStep, SharedPath};
use crate::interner::hash_id;
use crate::path::Filter;

/// A node that a path leads to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    /// The row of the nearest list above it.
    pub row: u32,
    pub(super) node: u32,
    pub(super) value: Stored,
}

/// What one path has in the present message.
#[derive(Debug, Default)]
pub(super) struct Found {
    /// In the message's order. A list's members have their own rows as their positions.
    pub places: Vec<Place>,
    /// The visit to a parent that last met its step, and how often.
    met: (u64, u32),
    /// While a layout's steps are followed: the visit to the latest node with its names, and the row
    /// below that. The visit is 0 unless the path leads to that node.
    pub open: (u64, u32),
    /// The number of its first step. There, the paths below have been found up to `walked`.
    top: u32,
    walked: u32,
    part: Part,
}

impl Found {
    /// Counts a child that passes the step's filter, and gives whether it has the step's position.
    #[inline(always)]
    pub fn is_in_turn(&mut self, position: u32, visit: u64) -> bool {
        let count = if self.met.0 == visit { self.met.1 + 1 } else { 1 };
        self.met = (visit, count);
        (count == position) | (position == PathStep::EVERY)
    }

    /// To be called before a place is added. `None` if the table is full.
    #[inline(always)]
    pub fn make_room(&mut self, number: u32, usage: &mut Usage) -> Option<()> {
        if self.places.is_empty() {
            usage.touched.push(number);
        }
        if self.places.len() == self.places.capacity() {
            usage.grow(&mut self.places)?;
        }
        Some(())
    }

    /// The row below the place that is about to be added in this row.
    #[inline(always)]
    pub fn row_below(&self, position: u32, row: u32) -> u32 {
        if position == PathStep::EVERY { self.places.len() as u32 } else { row }
    }
}

/// Paths are known here by their numbers. A parent's is lower than its children's.
#[derive(Debug, Default)]
pub(crate) struct Places {
    numbers: HashTable<(u64, u32)>,
    /// The paths asked for last, by the low bits of their ids. Empty until there is one.
    recent: Vec<Recent>,
    branches: Vec<Branch>,
    found: Vec<Found>,
    /// For the first steps that lead to a body, with their numbers.
    bindings: Vec<(u32, Binding)>,
    usage: Usage,
    /// How often the present message has emptied the table, and the work that was lost by it.
    emptied: u32,
    lost_work: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Recent {
    id: u64,
    number: u32,
    top: u32,
}

const RECENT: usize = 512;

#[derive(Debug, Default)]
pub(super) struct Usage {
    /// The paths that have something to forget.
    touched: Vec<u32>,
    /// How many places there is memory for, and how many there may be.
    capacity: usize,
    most: usize,
    is_full: bool,
    visits: u64,
}

impl Usage {
    #[cold]
    fn grow(&mut self, places: &mut Vec<Place>) -> Option<()> {
        self.is_full |= self.capacity > self.most;
        (!self.is_full).then_some(())?;
        places.reserve(1);
        self.capacity += places.capacity() - places.len();
        Some(())
    }

    /// A pass over the children of a node is a visit. Gives the first of so many new numbers, none 0.
    #[inline(always)]
    pub fn new_visits(&mut self, count: u64) -> u64 {
        self.visits += count;
        self.visits - count + 1
    }
}

/// What the table keeps between messages. During one, it may hold more in proportion to its nodes.
const KEPT_PATHS: usize = 8192;
const KEPT_PLACES: usize = (1 << 20) / size_of::<Place>();
const PLACES_A_NODE: usize = 4;

/// All that one path leads to.
#[derive(Clone, Copy)]
pub(crate) struct Reached<'t, 'v, 'a> {
    pub places: &'t [Place],
    is_list: bool,
    part: Part,
    view: &'v View<'a>,
}

impl<'t, 'v> Reached<'t, 'v, '_> {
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

    /// This has the tape written.
    #[inline]
    pub fn node(self, place: &Place) -> Option<Node<'v>> {
        self.view.node(self.part, place.node)
    }

    /// Its name and its namespace.
    pub fn names(self, place: &Place) -> Option<(&'v [u8], &'v [u8])> {
        self.view.names_of(self.part, place.node)
    }

    /// A quick way to the [`value`](Reached::value), if that is text.
    #[inline(always)]
    pub fn text(self, place: &Place) -> Option<&'v [u8]> {
        self.view.values_of(self.part)?.text_at(&place.value)
    }

    #[inline(always)]
    pub fn value(self, place: &Place) -> Scalar<'v> {
        self.view
            .values_of(self.part)
            .map_or(Scalar::Null, |it| it.value_at(place.node, place.value))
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
        let mut places = 0;
        for number in self.usage.touched.drain(..) {
            let found = &mut self.found[number as usize];
            places += found.places.len();
            found.places.clear();
            found.walked = 0;
        }
        (self.emptied, self.lost_work) = (0, 0);
        // A run of large messages keeps its storage; it goes once a small one has followed.
        let capacity = self.usage.capacity;
        if self.branches.len() > KEPT_PATHS || (capacity > KEPT_PLACES && places < capacity / 8) {
            *self = Places::default();
        }
    }

    fn number_of(&self, path: &SharedPath) -> Option<u32> {
        self.numbers.find(hash_id(path.id), |it| it.0 == path.id).map(|it| it.1)
    }

    /// Has the next walk look for this path too. Gives its number.
    pub fn want(&mut self, path: &Arc<SharedPath>) -> u32 {
        self.number_of(path).unwrap_or_else(|| {
            let parent = path.parent.as_ref().map(|parent| self.want(parent));
            let number = Branch::add(&mut self.branches, path, parent);
            let top = parent.map_or(number, |parent| self.found[parent as usize].top);
            self.found.push(Found { top, ..Found::default() });
            self.bindings.iter_mut().filter(|it| it.0 == top).for_each(|it| it.1.clear());
            self.numbers.insert_unique(hash_id(path.id), (path.id, number), |it| hash_id(it.0));
            number
        })
    }

    #[inline(always)]
    pub fn reach<'v, 'a>(
        &mut self,
        path: &Arc<SharedPath>,
        view: &'v View<'a>,
    ) -> Reached<'_, 'v, 'a> {
        self.reach_with(path, view, &|_| {})
    }

    /// Calls `if_new` first if it has not heard of the path.
    #[inline(always)]
    pub fn reach_with<'v, 'a>(
        &mut self,
        path: &Arc<SharedPath>,
        view: &'v View<'a>,
        if_new: &dyn Fn(&mut Places),
    ) -> Reached<'_, 'v, 'a> {
        let Recent { number, top, .. } = match self.recent.get(path.id as usize % RECENT) {
            Some(&it) if it.id == path.id && it.number < self.found[it.top as usize].walked => it,
            _ => self.fill(path, view, if_new),
        };
        let (places, part) = (&self.found[number as usize].places, self.found[top as usize].part);
        Reached { places, is_list: path.is_list(), part, view }
    }

    /// The walking that had to be done again because too much was asked for, since the last call.
    #[inline(always)]
    pub fn take_lost_work(&mut self) -> u64 {
        if self.lost_work == 0 { 0 } else { std::mem::take(&mut self.lost_work) }
    }

    #[inline(never)]
    fn fill(
        &mut self,
        path: &Arc<SharedPath>,
        view: &View<'_>,
        if_new: &dyn Fn(&mut Places),
    ) -> Recent {
        let mut known = self.number_of(path);
        if known.is_none() {
            if_new(self);
        }
        loop {
            let number = known.take().unwrap_or_else(|| self.want(path));
            let top = self.found[number as usize].top;
            if number >= self.found[top as usize].walked {
                self.find_below(top, view);
            }
            if !self.usage.is_full {
                self.recent.resize(RECENT, Recent::default());
                self.recent[path.id as usize % RECENT] = Recent { id: path.id, number, top };
                return Recent { id: path.id, number, top };
            }
            // One path alone always fits. The first time, earlier messages' paths may be to blame.
            let lost = (self.usage.capacity + self.branches.len()) as u64;
            let lost_work = self.lost_work + if self.emptied > 0 { lost } else { 0 };
            *self = Places { emptied: self.emptied + 1, lost_work, ..Places::default() };
        }
    }

    /// Finds the paths below `top` that have not been found in this message yet.
    fn find_below(&mut self, top: u32, view: &View<'_>) {
        let all = self.branches.len() as u32;
        let from = std::mem::replace(&mut self.found[top as usize].walked, all);
        if from == 0 {
            self.usage.touched.push(top);
            if self.follow_layout(top, view).is_some() {
                return;
            }
            let Some(node) = self.branches[top as usize].path.top(view) else { return };
            let found = &mut self.found[top as usize];
            found.part = view.part_of(node).unwrap_or_default();
            found.places.push(Place { row: 0, node: node.number(), value: node.stored() });
        }
        self.allow_for(self.found[top as usize].part, view);
        let Places { branches, found, usage, .. } = self;
        let part = found[top as usize].part;
        if from == 0 {
            let node = view.node(part, found[top as usize].places[0].node);
            let mut walk = Walk { branches, found, usage, from };
            return node.into_iter().for_each(|node| walk.children(top, node, 0));
        }
        let new = (from as usize..branches.len()).filter(|&it| found[it].top == top);
        let mut parents: Vec<_> =
            new.map(|it| branches[it].parent).filter(|&it| it < from).collect();
        parents.sort_unstable();
        parents.dedup();
        let mut walk = Walk { branches, found, usage, from };
        for parent in parents {
            let is_list = branches[parent as usize].path.is_list();
            for at in 0..walk.found[parent as usize].places.len() {
                let Place { row, node, .. } = walk.found[parent as usize].places[at];
                let row = if is_list { at as u32 } else { row };
                view.node(part, node).into_iter().for_each(|node| walk.children(parent, node, row));
            }
        }
    }

    #[inline]
    fn allow_for(&mut self, part: Part, view: &View<'_>) {
        let nodes = view.nodes_in(part).max(view.nodes_in(Part::Body));
        self.usage.most = KEPT_PLACES + PLACES_A_NODE * nodes;
        self.usage.is_full |= self.branches.len() > KEPT_PATHS + nodes;
    }

    /// `None` if it takes the tree. Nothing has then been found.
    fn follow_layout(&mut self, top: u32, view: &View<'_>) -> Option<()> {
        let Filter { field_type: None, space: None | Some([]), name } =
            self.branches[top as usize].path.step().filter
        else {
            return None;
        };
        let known = self.bindings.iter().position(|it| it.0 == top);
        (known.is_some() || name.is_none_or(View::is_body_name)).then_some(())?;
        let (replayed, has_blob) = view.replayed_body(name)?;
        (!(has_blob && self.branches[top as usize].may_want(b"BLOB", &self.branches)))
            .then_some(())?;
        self.allow_for(Part::Body, view);
        let Places { branches, found, usage, bindings, .. } = self;
        let at = known.unwrap_or_else(|| {
            bindings.push((top, Binding::default()));
            bindings.len() - 1
        });
        let first_touched = usage.touched.len();
        let top_found = &mut found[top as usize];
        (top_found.part, top_found.open) = (Part::Body, (usage.new_visits(1), 0));
        if bindings[at].1.follow((replayed, view), top, branches, found, usage).is_none() {
            let touched = usage.touched.drain(first_touched..);
            touched.for_each(|number| found[number as usize].places.clear());
            return None;
        }
        found[top as usize].places.push(Place { row: 0, node: 0, value: Stored::NULL });
        Some(())
    }
}
