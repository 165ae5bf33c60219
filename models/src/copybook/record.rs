//! One record of a copybook, as a tree of items.

use ahash::{AHashMap, AHashSet};
use trommel_message::internal::model::Span;
use trommel_message::internal::{Outline, Quoted, did_you_mean};

use super::condition::Condition;
use super::entry::{Entry, Qualified};
use super::value::{Inherited, Storage};
use crate::error::Loaded;
use crate::reader::{Names, field};
use crate::{Model, ModelError};

/// The first item is the root. An item's place is its tag.
pub(super) struct Record {
    pub items: Vec<Item>,
    /// How many items have a [`slot`](Item::slot).
    pub slots: usize,
    pub depth: usize,
}

pub(super) struct Item {
    /// As the copybook has it.
    pub label: String,
    pub name: Span,
    pub shape: Shape,
    pub occurs: Option<Occurs>,
    pub is_redefinition: bool,
    /// Of a group, the largest in it.
    pub alignment: usize,
    pub members: Vec<u32>,
    /// Its levels 88 and 66, which take no room.
    pub views: Vec<u32>,
    /// Where a reader notes its place in the body, if another item needs that.
    pub slot: Option<usize>,
    parent: Option<u32>,
    line: usize,
}

pub(super) enum Shape {
    Group,
    Field(Storage, usize),
    Condition(Condition),
    /// The bytes from one item to another.
    Renames(Storage, [u32; 2]),
}

#[derive(Clone, Copy)]
pub(super) struct Occurs {
    pub least: usize,
    pub most: usize,
    pub counter: Option<u32>,
}

fn in_tree(name: &str) -> String {
    name.replace('-', "_")
}

fn starts_record(entry: &Entry) -> bool {
    matches!(entry.level, 1 | 77)
}

/// The entries of the record that the model asks for, after the one that starts it.
fn choose<'e>(model: &Model, entries: &'e [Entry]) -> Loaded<(Option<&'e Entry>, &'e [Entry])> {
    let Some(first) = entries.first() else {
        return Err(ModelError::at(1, "the copybook has no entry; is all of it a comment?"));
    };
    let records: Vec<_> = entries.chunk_by(|_, next| !starts_record(next)).collect();
    let is_wanted = |record: &&&[Entry]| match &model.root {
        Some(root) => in_tree(&record[0].name).eq_ignore_ascii_case(&in_tree(root)),
        None => record[0].level == 1,
    };
    match records.iter().filter(|record| starts_record(&record[0])).find(is_wanted) {
        _ if !starts_record(first) && records.len() == 1 => Ok((None, entries)),
        _ if !starts_record(first) => Err(first.error("it stands before the first level 01")),
        Some(record) => Ok((record.first(), &record[1..])),
        None if let Some(root) = &model.root => {
            let near = did_you_mean(root, records.iter().map(|record| &record[0].name));
            Err(ModelError::new(format!("the copybook has no level 01 {}{near}", Quoted(root))))
        }
        None => Ok((Some(first), &records[0][1..])),
    }
}

/// `sharers` are the names of the items just before it, which take the same room.
fn check_redefinition(entry: &Entry, sharers: &mut AHashSet<String>) -> Loaded<()> {
    match &entry.redefines {
        None => *sharers = AHashSet::new(),
        Some(name) if sharers.contains(&name.to_ascii_uppercase()) => {}
        Some(name) => {
            let name = Quoted(name);
            return Err(entry
                .error(format_args!("it REDEFINES {name}, which is not the item just before it")));
        }
    }
    sharers.insert(entry.name.to_ascii_uppercase());
    Ok(())
}

struct Builder<'b> {
    model: &'b Model,
    names: &'b mut Names,
    record: Record,
    /// Those that are still to come.
    entries: &'b [Entry],
    /// The fields and groups so far, in order, by their names in capitals.
    by_name: AHashMap<String, Vec<u32>>,
}

impl Record {
    const MOST_ITEMS: usize = 100_000;
    const MOST_BYTES: usize = 1 << 30;

    pub fn new(model: &Model, entries: &[Entry], names: &mut Names) -> Loaded<Record> {
        let (root, entries) = choose(model, entries)?;
        let name = model.root.as_ref().unwrap_or(&model.name).clone();
        let made_up = Entry { line: 1, level: 1, name, ..Entry::default() };
        let record = Record { items: Vec::new(), slots: 0, depth: 0 };
        let mut builder = Builder { model, names, record, entries, by_name: AHashMap::new() };
        builder.item(root.unwrap_or(&made_up), None, Inherited::default(), 1)?;
        while let Some(entry) = builder.next_if(|_| true) {
            builder.renames(entry)?;
        }
        Ok(builder.record)
    }

    pub fn item(&self, tag: u32) -> &Item {
        &self.items[tag as usize]
    }

    fn ancestors(&self, tag: u32) -> impl Iterator<Item = &Item> {
        std::iter::successors(Some(self.item(tag)), |item| item.parent.map(|tag| self.item(tag)))
    }

    /// Has `place` lay out each member from a start, and gives where the group ends. SYNC counts
    /// from `origin`.
    #[inline]
    pub fn lay_out<E>(
        &self,
        group: &Item,
        [origin, start]: [usize; 2],
        mut place: impl FnMut(u32, usize) -> Result<usize, E>,
    ) -> Result<usize, E> {
        let (mut shared_start, mut end) = (start, start);
        for &tag in &group.members {
            let member = self.item(tag);
            if !member.is_redefinition {
                shared_start = origin + member.aligned(end - origin);
            }
            end = end.max(place(tag, shared_start)?);
        }
        // Slack bytes keep every occurrence aligned as the first is.
        Ok(if group.occurs.is_some() {
            start + (end - start).next_multiple_of(group.alignment)
        } else {
            end
        })
    }

    pub fn outline(&self) -> Loaded<Outline> {
        self.measure(0, 0, &mut false).map(|(outline, _)| outline)
    }

    /// With the item's end, where every table has its least length. `moves` says whether what came
    /// before can have another.
    fn measure(&self, tag: u32, start: usize, moves: &mut bool) -> Loaded<(Outline, usize)> {
        let (item, mut children, was_moving) = (self.item(tag), Vec::new(), *moves);
        let (type_name, end) = match &item.shape {
            Shape::Field(storage, length) => (storage.type_name(), start + length),
            Shape::Condition(_) => ("BOOLEAN", start),
            Shape::Renames(storage, _) => (storage.type_name(), start),
            Shape::Group => {
                let mut measure = |tag, start| {
                    let (outline, end) = self.measure(tag, start, moves)?;
                    children.push(outline);
                    Loaded::Ok(end)
                };
                ("", self.lay_out(item, [0, start], &mut measure)?)
            }
        };
        for &view in &item.views {
            children.push(self.measure(view, start, &mut false)?.0);
        }
        let or_more = |varies: bool| if varies { " or more" } else { "" };
        let (length, is_variable) = (end - start, *moves && self.is_variable(item));
        let mut note = match &item.shape {
            Shape::Condition(_) => "level 88".to_owned(),
            Shape::Renames(..) => "level 66".to_owned(),
            _ => format!(
                "offset {start}{}, length {length}{}",
                or_more(was_moving),
                or_more(is_variable)
            ),
        };
        let count = match item.occurs {
            Some(Occurs { least, most, counter: Some(counter) }) => {
                let most = if most == usize::MAX { "any".to_owned() } else { most.to_string() };
                note +=
                    &format!(", {least} to {most} times by {}", in_tree(&self.item(counter).label));
                *moves = true;
                least
            }
            Some(Occurs { most, .. }) => {
                note += &format!(", {most} times");
                most
            }
            None => 1,
        };
        let end = length.saturating_mul(count).saturating_add(start);
        if end.max(length) > Record::MOST_BYTES {
            let text = format!("{} ends beyond 1 GiB, which no message does", Quoted(&item.label));
            return Err(ModelError::at(item.line, text));
        }
        let repeats = item.occurs.is_some();
        Ok((Outline { repeats, note, children, ..field(&in_tree(&item.label), type_name) }, end))
    }

    /// Whether one occurrence's length depends on a count.
    pub fn is_variable(&self, item: &Item) -> bool {
        item.members.iter().map(|&tag| self.item(tag)).any(|member| {
            member.occurs.is_some_and(|occurs| occurs.counter.is_some()) || self.is_variable(member)
        })
    }
}

impl Item {
    /// A group starts where it comes, and its members align themselves.
    #[inline]
    fn aligned(&self, at: usize) -> usize {
        if self.alignment == 1 || !self.members.is_empty() {
            at
        } else {
            at.next_multiple_of(self.alignment)
        }
    }

    pub fn storage(&self) -> Option<Storage> {
        match self.shape {
            Shape::Field(storage, _) | Shape::Renames(storage, _) => Some(storage),
            Shape::Group | Shape::Condition(_) => None,
        }
    }
}

impl<'b> Builder<'b> {
    fn next_if(&mut self, fits: impl FnOnce(u32) -> bool) -> Option<&'b Entry> {
        self.entries.first().filter(|next| fits(next.level))?;
        self.entries.split_off_first()
    }

    fn item_mut(&mut self, tag: u32) -> &mut Item {
        &mut self.record.items[tag as usize]
    }

    fn add(&mut self, entry: &Entry, parent: Option<u32>, shape: Shape) -> Loaded<u32> {
        if self.record.items.len() == Record::MOST_ITEMS {
            return Err(
                entry.error(format_args!("a record has at most {} items", Record::MOST_ITEMS))
            );
        }
        self.record.items.push(Item {
            label: entry.name.clone(),
            name: self.names.add(&in_tree(&entry.name)),
            shape,
            occurs: None,
            is_redefinition: entry.redefines.is_some(),
            alignment: 1,
            members: Vec::new(),
            views: Vec::new(),
            slot: None,
            parent,
            line: entry.line,
        });
        Ok(self.record.items.len() as u32 - 1)
    }

    /// Levels rise from 1 to at most 49, which bounds the recursion.
    fn item(
        &mut self,
        entry: &Entry,
        parent: Option<u32>,
        outer: Inherited,
        depth: usize,
    ) -> Loaded<u32> {
        let (clauses, occurs) = (outer.and(entry), self.occurs(entry)?);
        let is_member = |level: u32| (entry.level + 1..=49).contains(&level);
        let next = self.entries.iter().find(|next| next.level != 88);
        let (shape, mut alignment) = match next.filter(|next| is_member(next.level)) {
            Some(_) if entry.picture.is_some() => {
                return Err(entry.error("it has both a picture and members"));
            }
            Some(_) => (Shape::Group, 1),
            None => {
                let (storage, length, alignment) = Storage::of(entry, clauses, self.model)?;
                (Shape::Field(storage, length), alignment)
            }
        };
        let tag = self.add(entry, parent, shape)?;
        self.by_name.entry(entry.name.to_ascii_uppercase()).or_default().push(tag);
        self.item_mut(tag).occurs = occurs;
        self.conditions(tag, depth)?;
        let mut sharers = AHashSet::new();
        while let Some(member) = self.next_if(is_member) {
            check_redefinition(member, &mut sharers)?;
            let member = self.item(member, Some(tag), clauses, depth + 1)?;
            alignment = alignment.max(self.record.item(member).alignment);
            self.item_mut(tag).members.push(member);
        }
        self.item_mut(tag).alignment = alignment;
        Ok(tag)
    }

    fn conditions(&mut self, owner: u32, depth: usize) -> Loaded<()> {
        let item = self.record.item(owner);
        let storage = item.storage().unwrap_or(Storage::PLAIN_TEXT);
        let length = if let Shape::Field(_, length) = item.shape { length } else { 0 };
        self.record.depth = self.record.depth.max(depth);
        while let Some(entry) = self.next_if(|level| level == 88) {
            let shape = Shape::Condition(Condition::new(entry, storage, length)?);
            let tag = self.add(entry, Some(owner), shape)?;
            self.item_mut(owner).views.push(tag);
            self.record.depth = self.record.depth.max(depth + 1);
        }
        Ok(())
    }

    fn occurs(&mut self, entry: &Entry) -> Loaded<Option<Occurs>> {
        let Some(written) = &entry.occurs else { return Ok(None) };
        let (least, most) = (written.least, written.most);
        let counter =
            written.depending_on.as_ref().map(|name| self.find(name, entry)).transpose()?;
        let counts = |tag| {
            let numeric = self.record.item(tag).storage().and_then(Storage::numeric);
            numeric.is_some_and(|numeric| numeric.places == 0)
        };
        let cause = match counter {
            _ if most == 0 || least > most => "its OCCURS allows no occurrence",
            None if least > 0 || most == usize::MAX => "OCCURS with a range needs DEPENDING ON",
            Some(counter) if !counts(counter) => "what it is DEPENDING ON is no whole number",
            _ => return Ok(Some(Occurs { least, most, counter })),
        };
        Err(entry.error(cause))
    }

    /// Up to two of them. Only the items under the rarest of the names are tried.
    fn items_named(&self, names: &Qualified) -> Vec<u32> {
        let record = &self.record;
        let named = |name: &String| {
            self.by_name.get(&name.to_ascii_uppercase()).map_or(&[][..], Vec::as_slice)
        };
        let (own, rarest) = (named(&names[0]), names.iter().map(named).min_by_key(|it| it.len()));
        let under = |&outer: &u32| {
            let is_inside = move |&&tag: &&u32| {
                record.ancestors(tag).any(|item| std::ptr::eq(item, record.item(outer)))
            };
            own[own.partition_point(|&tag| tag < outer)..].iter().take_while(is_inside).copied()
        };
        let mut found = rarest.unwrap_or_default().iter().flat_map(under).filter(|&tag| {
            let mut around = record.ancestors(tag);
            names.iter().all(|name| around.any(|item| item.label.eq_ignore_ascii_case(name)))
        });
        let first = found.next();
        first.into_iter().chain(found.find(|&other| Some(other) != first)).collect()
    }

    /// An earlier item, which gets a slot.
    fn find(&mut self, names: &Qualified, asker: &Entry) -> Loaded<u32> {
        let (found, name) = (self.items_named(names), names.join(" OF "));
        let [tag] = found[..] else {
            let cause = match found.is_empty() {
                true => "is no earlier item of this record",
                false => "names several items; say which with OF",
            };
            return Err(asker.error(format_args!("{} {cause}", Quoted(&name))));
        };
        if self.record.item(tag).slot.is_none() {
            self.item_mut(tag).slot = Some(self.record.slots);
            self.record.slots += 1;
        }
        Ok(tag)
    }

    fn renames(&mut self, entry: &Entry) -> Loaded<()> {
        let Some((first, last)) = &entry.renames else {
            return Err(entry.error(match entry.level {
                66 => "level 66 needs RENAMES",
                _ => "its level does not fit those before it",
            }));
        };
        let ends = [self.find(first, entry)?, self.find(last.as_ref().unwrap_or(first), entry)?];
        if ends.iter().any(|&end| self.record.ancestors(end).any(|item| item.occurs.is_some())) {
            return Err(entry.error("it RENAMES an item of a table"));
        } else if ends[0] > ends[1] || ends[0] == 0 {
            return Err(entry.error("it must RENAME members of the record, in their order"));
        }
        let storage = self.record.item(ends[0]).storage().filter(|_| last.is_none());
        let shape = Shape::Renames(storage.unwrap_or(Storage::PLAIN_TEXT), ends);
        let tag = self.add(entry, Some(0), shape)?;
        self.item_mut(0).views.push(tag);
        self.conditions(tag, 2)
    }
}
