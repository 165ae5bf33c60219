//! The plain paths of an index as one tree of names, so that one walk reads them all.

use std::collections::HashMap;

use hashbrown::HashTable;
use trommel_message::internal::{hash_bytes, may_be_alias};

use super::columns::Column;
use super::field::PlainStep;

/// Where a name leads: to the columns of a field, and to the names below it.
pub(super) struct Branch {
    pub step: PlainStep,
    pub counter: u32,
    pub columns: Vec<Column>,
    pub below: Option<Box<Level>>,
}

/// The steps that are wanted among the children of one node.
pub(super) struct Level {
    pub branches: Vec<Branch>,
    /// Whether some step might select a child by its second name.
    pub has_aliases: bool,
    /// For each slot, a bit for each branch whose name has it. Among many, any bit.
    slots: [u16; SLOTS],
    /// Indexes into `branches`, if there are more than bits.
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

impl Level {
    /// Takes paths that all have `depth` steps behind them. Gives the columns of those that have no
    /// more, and the level of the others.
    pub fn of(
        paths: Vec<(&[PlainStep], Vec<Column>)>,
        depth: usize,
        counters: &mut u32,
    ) -> (Vec<Column>, Option<Box<Level>>) {
        let (mut ended, mut groups, mut group_of) =
            (Vec::new(), Vec::<Vec<_>>::new(), HashMap::new());
        for (steps, columns) in paths {
            let Some(step) = steps.get(depth) else {
                ended.extend(columns);
                continue;
            };
            let group = *group_of.entry(step).or_insert(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push((steps, columns));
        }
        let (mut branches, mut slots, mut by_name) = (Vec::new(), [0; SLOTS], HashTable::new());
        for (group, number) in groups.into_iter().zip(0..) {
            let step = group[0].0[depth].clone();
            let (columns, below) = Level::of(group, depth + 1, counters);
            slots[slot(&step.name)] |= 1 << (number % u16::BITS);
            branches.push(Branch { step, counter: *counters, columns, below });
            *counters += 1;
        }
        if branches.len() > u16::BITS as usize {
            let hash = |index: &u32| hash_bytes(&branches[*index as usize].step.name);
            (0..branches.len() as u32)
                .for_each(|at| _ = by_name.insert_unique(hash(&at), at, hash));
        }
        let has_aliases = branches.iter().any(|branch| may_be_alias(&branch.step.name));
        let level = Level { branches, has_aliases, slots, by_name };
        (ended, (!level.branches.is_empty()).then(|| Box::new(level)))
    }

    /// The branches with this name, and perhaps a few others.
    #[inline(always)]
    pub fn candidates(&self, name: &[u8]) -> impl Iterator<Item = &Branch> {
        let mut bits = self.slots[slot(name)];
        let mut hashed = (bits != 0 && !self.by_name.is_empty())
            .then(|| self.by_name.iter_hash(hash_bytes(name)));
        std::iter::from_fn(move || {
            let index = match &mut hashed {
                Some(hashed) => *hashed.next()?,
                None if bits == 0 => return None,
                None => bits.trailing_zeros(),
            };
            bits &= bits.wrapping_sub(1);
            self.branches.get(index as usize)
        })
    }
}
