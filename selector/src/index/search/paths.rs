//! The paths that an index reads. A message costs only as many as it might have.

use std::sync::Arc;

use super::read::Reading;
use crate::index::build::columns::Column;
use crate::index::build::dictionary::Dictionary;
use crate::known::{Places, SharedPath};

pub(crate) struct PathField {
    pub path: Arc<SharedPath>,
    pub has_many_values: bool,
    pub columns: Vec<Column>,
}

/// Some paths that start alike.
#[derive(Default)]
pub(crate) struct Paths {
    /// Each of these is asked for.
    fields: Vec<PathField>,
    /// The others, by their next step. Those with one name lie together, after those without.
    groups: Vec<Group>,
    /// Among many groups, the first of each name.
    by_name: Option<Dictionary>,
}

struct Group {
    path: Arc<SharedPath>,
    counter: u32,
    paths: Paths,
}

fn name_of(path: &SharedPath) -> Option<&[u8]> {
    path.step().filter.name
}

impl Paths {
    /// Asking for so many is as quick as looking at what the message has.
    const FEW_FIELDS: usize = 64;
    const FEW_GROUPS: usize = 16;

    /// The fields' paths are the same up to `depth`.
    pub fn new(fields: Vec<PathField>, depth: usize, counters: &mut u32) -> Paths {
        if fields.len() <= Paths::FEW_FIELDS {
            return Paths { fields, ..Paths::default() };
        }
        let (mut paths, mut longer) = (Paths::default(), Vec::new());
        for field in fields {
            let next = field.path.and_parents().find(|path| path.depth == depth).cloned();
            match next {
                Some(next) => longer.push((next, field)),
                None => paths.fields.push(field),
            }
        }
        longer.sort_by(|(a, _), (b, _)| (name_of(a), a.id).cmp(&(name_of(b), b.id)));
        let mut longer = longer.into_iter().peekable();
        while let Some((path, first)) = longer.next() {
            let same = std::iter::from_fn(|| longer.next_if(|it| it.0 == path).map(|it| it.1));
            let below = Paths::new([first].into_iter().chain(same).collect(), depth + 1, counters);
            paths.groups.push(Group { path, counter: *counters, paths: below });
            *counters += 1;
        }
        if depth > 0 && paths.groups.len() > Paths::FEW_GROUPS {
            let by_name = paths.by_name.insert(Dictionary::default());
            for (at, group) in (0..).zip(&paths.groups) {
                name_of(&group.path).map(|name| by_name.get_or_insert(name, at));
            }
        }
        paths
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.groups.is_empty()
    }

    /// `present` is working storage.
    pub fn read<'r>(
        &'r self,
        places: &mut Places,
        reading: &mut Reading<'r, '_>,
        present: &mut Vec<u32>,
    ) {
        let view = reading.session.view();
        for (at, field) in self.fields.iter().enumerate() {
            // One walk can find all that the table has not heard of.
            let want_the_rest = |places: &mut Places| {
                self.fields[at..].iter().for_each(|field| _ = places.want(&field.path));
            };
            reading.path(field, places.reach_with(&field.path, view, &want_the_rest));
        }
        if self.groups.is_empty() {
            return;
        }
        let first = present.len();
        self.add_present(places, reading, present);
        present[first..].iter().for_each(|&at| _ = places.want(&self.groups[at as usize].path));
        for at in first..present.len() {
            let group = &self.groups[present[at] as usize];
            if !places.reach(&group.path, view).places.is_empty() {
                group.paths.read(places, reading, present);
            }
        }
        present.truncate(first);
    }

    /// Adds the groups that the message may have.
    fn add_present(
        &self,
        places: &mut Places,
        reading: &mut Reading<'_, '_>,
        present: &mut Vec<u32>,
    ) {
        let (Some(by_name), Some(parent)) = (&self.by_name, &self.groups[0].path.parent) else {
            return present.extend(0..self.groups.len() as u32);
        };
        let named = |first: u32, name: Option<&[u8]>| {
            let groups = self.groups[first as usize..].iter();
            first..first + groups.take_while(|group| name_of(&group.path) == name).count() as u32
        };
        present.extend(named(0, None));
        let (parents, visit) =
            (places.reach(parent, reading.session.view()), reading.codes.new_visit());
        let children =
            parents.places.iter().filter_map(|it| parents.node(it)).flat_map(|it| it.children());
        for name in children.flat_map(|child| [child.name(), child.alias()]) {
            if let Some(first) = by_name.get(name)
                && reading.codes.meets_first(self.groups[first as usize].counter, visit)
            {
                present.extend(named(first, Some(name)));
            }
        }
    }
}
