//! Filling the table from the steps of a known layout, without a tape.
//!
//! A step always opens nodes of the same names, under nodes of the same names. So the first time
//! that it comes, the tree shows which wanted paths those nodes are on. After that only positions
//! are counted. A binding holds no values.

use std::ops::Range;

use trommel_message::internal::{FieldType, Node, Part, Replayed, Stored, View};

use super::places::{Found, Place, Usage};
use super::walk::Branch;
use crate::path::Filter;

/// What the steps of one scratch's layouts mean for the paths below one first step.
#[derive(Debug, Default)]
pub(super) struct Binding {
    edition: u64,
    /// By step.
    bound: Vec<Option<Bound>>,
    actions: Vec<Action>,
    /// For each step, a run of the latest nodes at its end: their depths, and the paths that they
    /// are on.
    latest: Vec<(u8, u32)>,
    latest_of: Vec<Range<u32>>,
    /// Set once it has proved to take the tree.
    has_given_up: bool,
}

#[derive(Clone, Copy, Debug)]
struct Bound {
    first_action: u32,
    actions: u16,
    nodes: u16,
}

/// A node that passes the filter of a path's last step.
#[derive(Clone, Copy, Debug)]
struct Action {
    path: u32,
    parent: u32,
    position: u32,
    /// Among the step's nodes.
    node: u16,
    kind: ActionKind,
    /// The value that the step itself gives it.
    value: Stored,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum ActionKind {
    Opens,
    /// The value that follows the step is this node's.
    OpensWithValue,
    /// The same, for a node that an earlier step opened.
    GivesValue,
}

/// A binding that grows past this is worth no more than walking.
const MOST_ENTRIES: usize = 1 << 15;

/// Whether the filter selects the node. `None` if that depends on the node's value.
fn selects(filter: Filter<'_>, node: Node<'_>) -> Option<bool> {
    const BY_VALUE: [FieldType; 3] = [FieldType::Name, FieldType::NameValue, FieldType::CData];
    let is_named = Filter { field_type: None, ..filter }.selects(node);
    let Some(wanted) = filter.field_type.filter(|_| is_named) else { return Some(is_named) };
    let is_wanted = wanted.includes(node.field_type());
    let is_fixed = !BY_VALUE.contains(&node.field_type())
        || BY_VALUE.iter().all(|&other| wanted.includes(other) == is_wanted);
    is_fixed.then_some(is_wanted)
}

impl Binding {
    pub fn clear(&mut self) {
        self.bound.clear();
        self.actions.clear();
        self.latest.clear();
        self.has_given_up = false;
    }

    /// `None` if it takes the tree.
    #[inline(never)]
    pub fn follow(
        &mut self,
        (replayed, view): (Replayed<'_>, &View<'_>),
        top: u32,
        branches: &[Branch],
        found: &mut [Found],
        usage: &mut Usage,
    ) -> Option<()> {
        if std::mem::replace(&mut self.edition, replayed.edition()) != replayed.edition() {
            self.clear();
        }
        (!self.has_given_up).then_some(())?;
        let (visits, mut first_node) = (replayed.visits(), 1);
        let mut visit_number = usage.new_visits(visits.len() as u64 * MOST_ENTRIES as u64);
        for (at, visit) in visits.iter().enumerate() {
            let bound = match self.bound.get(usize::from(visit.step)) {
                Some(&Some(bound)) => bound,
                _ => {
                    let before = at.checked_sub(1).map(|before| visits[before].step);
                    let first = view.node(Part::Body, first_node)?;
                    let bound = self.bind((replayed, first), (before, visit.step), top, branches);
                    self.has_given_up = bound.is_none();
                    bound?
                }
            };
            for action in &self.actions[bound.first_action as usize..][..bound.actions.into()] {
                let (parent_visit, row) = found[action.parent as usize].open;
                let found = &mut found[action.path as usize];
                if action.kind == ActionKind::GivesValue {
                    if let Some(place) = found.places.last_mut().filter(|_| found.open.0 != 0) {
                        place.value = visit.value();
                    }
                    continue;
                }
                let is_taken = parent_visit != 0 && found.is_in_turn(action.position, parent_visit);
                if !is_taken || found.make_room(action.path, usage).is_none() {
                    found.open.0 = 0;
                    continue;
                }
                visit_number += 1;
                found.open = (visit_number, found.row_below(action.position, row));
                let node = first_node + u32::from(action.node);
                match action.kind {
                    ActionKind::Opens => {
                        found.places.push(Place { row, node, value: action.value.moved(visit.at) })
                    }
                    _ => found.places.push(Place { row, node, value: visit.value() }),
                }
            }
            first_node += u32::from(bound.nodes);
        }
        Some(())
    }

    /// `first` has the number of the step's first node. The step `before` it is bound.
    #[cold]
    fn bind(
        &mut self,
        (replayed, first): (Replayed<'_>, Node<'_>),
        (before, step): (Option<u16>, u16),
        top: u32,
        branches: &[Branch],
    ) -> Option<Bound> {
        let (first_action, first_latest, mut nodes) = (self.actions.len(), self.latest.len(), 0);
        if let Some(Range { start, end }) = before.map(|it| self.latest_of[usize::from(it)].clone())
        {
            self.latest.extend_from_within(start as usize..end as usize);
        }
        let action = |path: u32, kind, node, value| {
            let Branch { parent, path: shared, .. } = &branches[path as usize];
            Action { path, parent: *parent, position: shared.step().position, node, kind, value }
        };
        let (depth_of_value, mut of_value) = (replayed.depth_of_value(step), None);
        for (depth, value) in replayed.nodes_of(step) {
            let (node, first_new) =
                (first.relative(first.number() + u32::from(nodes)), self.actions.len());
            let above = self.latest[first_latest..].partition_point(|it| it.0 < depth);
            self.latest.truncate(first_latest + above);
            let parents = self.latest[first_latest..].iter().filter(|it| it.0 + 1 == depth);
            for parent in parents.map(|it| it.1).chain((depth == 0).then_some(top)) {
                for path in branches[parent as usize].candidates(node.name()) {
                    if selects(branches[path as usize].path.step().filter, node)? {
                        self.actions.push(action(path, ActionKind::Opens, nodes, value));
                    }
                }
            }
            self.latest.extend(self.actions[first_new..].iter().map(|action| (depth, action.path)));
            (self.actions.len() + self.latest.len() <= MOST_ENTRIES).then_some(())?;
            if Some(depth) == depth_of_value {
                of_value = Some(first_new..self.actions.len());
            }
            nodes += 1;
        }
        match of_value {
            Some(opened) => self.actions[opened]
                .iter_mut()
                .for_each(|action| action.kind = ActionKind::OpensWithValue),
            None => {
                let open =
                    self.latest[first_latest..].iter().filter(|it| Some(it.0) == depth_of_value);
                self.actions
                    .extend(open.map(|it| action(it.1, ActionKind::GivesValue, 0, Stored::NULL)));
            }
        }
        let (step, actions) =
            (usize::from(step), (self.actions.len() - first_action).try_into().ok()?);
        (self.actions.len() + self.latest.len() <= MOST_ENTRIES).then_some(())?;
        self.bound.resize(self.bound.len().max(step + 1), None);
        self.latest_of.resize(self.bound.len(), 0..0);
        self.latest_of[step] = first_latest as u32..self.latest.len() as u32;
        Some(*self.bound[step].insert(Bound { first_action: first_action as u32, actions, nodes }))
    }
}
