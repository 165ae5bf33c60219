//! The wanted paths as one tree of names, and the one walk through a message that finds them all.

use std::sync::Arc;

use hashbrown::HashTable;
use trommel_message::internal::{Node, hash_bytes, same_bytes};

use super::places::{Found, Place, Usage};
use super::{PathStep, SharedPath};

/// A wanted path, with the number of its parent.
#[derive(Debug)]
pub(super) struct Branch {
    pub path: Arc<SharedPath>,
    pub parent: u32,
    below: Option<Box<Level>>,
}

/// The steps that are wanted among the children of one node.
#[derive(Debug)]
struct Level {
    /// The numbers of the branches that have a name, and of those that take any.
    named: Vec<u32>,
    nameless: Vec<u32>,
    /// Whether some step might select a child by its second name.
    has_aliases: bool,
    /// For each slot, a bit for each of `named` whose name has it. Among many, any bit.
    slots: [u16; SLOTS],
    /// The same as `named`, once there are more than bits.
    by_name: HashTable<u32>,
}

const SLOTS: usize = 64;

/// Tells most names apart at a glance.
#[inline(always)]
fn slot(name: &[u8]) -> usize {
    let ends = name.first().zip(name.last());
    ends.map_or(0, |(&first, &last)| name.len() * 11 + usize::from(first) + usize::from(last) * 5)
        % SLOTS
}

impl Branch {
    /// Gives its number.
    pub fn add(all: &mut Vec<Branch>, path: &Arc<SharedPath>, parent: Option<u32>) -> u32 {
        let number = all.len() as u32;
        all.push(Branch { path: path.clone(), parent: parent.unwrap_or(number), below: None });
        if let Some(parent) = parent {
            let mut level = all[parent as usize].below.take().unwrap_or_else(Level::empty);
            level.add(number, all);
            all[parent as usize].below = Some(level);
        }
        number
    }

    /// The branches below it whose names a child with this name has, and perhaps a few others.
    pub fn candidates(&self, name: &[u8]) -> impl Iterator<Item = u32> {
        self.below
            .iter()
            .flat_map(move |level| level.candidates(name).chain(level.nameless.iter().copied()))
    }

    /// False proves that no path goes on from here to a child with this name.
    pub fn may_want(&self, name: &[u8], all: &[Branch]) -> bool {
        let name_of = |number: u32| all[number as usize].path.step().filter.name;
        self.candidates(name).any(|number| name_of(number).is_none_or(|wanted| wanted == name))
    }
}

impl Level {
    fn empty() -> Box<Level> {
        let (named, nameless, by_name) = Default::default();
        Box::new(Level { named, nameless, has_aliases: false, slots: [0; SLOTS], by_name })
    }

    fn add(&mut self, number: u32, branches: &[Branch]) {
        let name_of = |number: &u32| branches[*number as usize].path.step().filter.name;
        let Some(name) = name_of(&number) else { return self.nameless.push(number) };
        self.slots[slot(name)] |= 1 << (self.named.len() as u32 % u16::BITS);
        self.has_aliases |= Node::may_be_alias(name);
        self.named.push(number);
        if self.named.len() > u16::BITS as usize {
            let hash = |number: &u32| hash_bytes(name_of(number).unwrap_or_default());
            for number in &self.named[self.by_name.len()..] {
                self.by_name.insert_unique(hash(number), *number, hash);
            }
        }
    }

    /// The branches with this name, and perhaps a few others.
    #[inline(always)]
    fn candidates(&self, name: &[u8]) -> impl Iterator<Item = u32> {
        let mut bits = self.slots[slot(name)];
        let mut hashed = (bits != 0 && !self.by_name.is_empty())
            .then(|| self.by_name.iter_hash(hash_bytes(name)));
        std::iter::from_fn(move || match &mut hashed {
            Some(hashed) => hashed.next().copied(),
            None if bits == 0 => None,
            None => {
                let at = bits.trailing_zeros();
                bits &= bits - 1;
                self.named.get(at as usize).copied()
            }
        })
    }
}

pub(super) struct Walk<'w> {
    pub branches: &'w [Branch],
    pub found: &'w mut [Found],
    pub usage: &'w mut Usage,
    /// The branches below this number have been found already.
    pub from: u32,
}

/// One pass over the children of a node.
struct Visit {
    number: u64,
    row: u32,
    /// How many branches may still want a child.
    open: usize,
}

impl Walk<'_> {
    /// Finds what lies below `parent`, which is in this row.
    pub fn children(&mut self, branch: u32, parent: Node<'_>, row: u32) {
        let Some(level) = &self.branches[branch as usize].below else { return };
        let open = level.named.len() + level.nameless.len();
        let mut visit = Visit { number: self.usage.new_visits(1), row, open };
        let has_other_names = level.has_aliases || !level.nameless.is_empty();
        for child in parent.children() {
            self.by_name(level, child, child.name(), &mut visit);
            if has_other_names {
                self.by_other_names(level, child, &mut visit);
            }
            if visit.open == 0 {
                break;
            }
        }
    }

    #[inline(always)]
    fn by_name(&mut self, level: &Level, child: Node<'_>, name: &[u8], visit: &mut Visit) {
        for number in level.candidates(name) {
            let wanted = self.branches[number as usize].path.step().filter.name;
            if wanted.is_some_and(|wanted| same_bytes(wanted, name)) {
                self.offer(number, child, visit);
            }
        }
    }

    #[inline(never)]
    fn by_other_names(&mut self, level: &Level, child: Node<'_>, visit: &mut Visit) {
        let alias = child.alias();
        if Node::may_be_alias(alias) && alias != child.name() {
            self.by_name(level, child, alias, visit);
        }
        level.nameless.iter().for_each(|&number| self.offer(number, child, visit));
    }

    /// `child` answers to the branch's name.
    #[inline(always)]
    fn offer(&mut self, number: u32, child: Node<'_>, visit: &mut Visit) {
        let (branch, found) = (&self.branches[number as usize], &mut self.found[number as usize]);
        let PathStep { filter, position } = branch.path.step();
        if number < self.from || !filter.selects_whatever_its_name(child) {
            return;
        }
        if found.is_in_turn(position, visit.number) && found.make_room(number, self.usage).is_some()
        {
            let row = found.row_below(position, visit.row);
            found.places.push(Place {
                row: visit.row,
                node: child.number(),
                value: child.stored(),
            });
            visit.open -= usize::from(position != PathStep::EVERY);
            if branch.below.is_some() {
                self.children(number, child, row);
            }
        }
    }
}
