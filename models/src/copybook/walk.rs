//! Finding a record's items in a body. Only the counts of tables are decoded here.

use std::ops::Range;

use trommel_message::ContentError;
use trommel_message::internal::Quoted;
use trommel_message::internal::model::{Form, Span, Stored, Writer};

use super::record::{Item, Occurs, Record, Shape};
use super::value::{Content, Storage};
use crate::reader::{Read, Steps, with_stack};

/// In place of the start of an item that the body lacks.
const ABSENT: usize = usize::MAX;

/// What becomes of the fields that lie beyond a record's bytes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shortness {
    Refused,
    /// A line has lost its trailing blanks, so text is empty. A number is still missed.
    Trimmed,
    /// They are absent.
    Allowed,
}

pub(super) struct Walk<'a, 'w> {
    pub record: &'a Record,
    pub out: &'a mut Writer<'w>,
    pub form: &'a Form,
    /// Where the body or the line ends.
    pub length: usize,
    /// Where the current record starts.
    pub origin: usize,
    pub shortness: Shortness,
    /// For each slot, where its item last started and ended.
    pub places: &'a mut Vec<usize>,
    /// A table may have many occurrences that take no byte.
    pub steps: Steps,
}

impl Walk<'_, '_> {
    /// Gives its end, which lies beyond the body's if it is short.
    pub fn whole_record(&mut self, start: usize) -> Read<usize> {
        self.origin = start;
        self.steps.spend(self.record.slots as u64 / 16)?;
        self.places.clear();
        self.places.resize(2 * self.record.slots, ABSENT);
        let end = self.item(0, start)?;
        match end > self.length && self.shortness == Shortness::Refused {
            true => Err(self.short(self.record.item(0), start..end)),
            false => Ok(end),
        }
    }

    fn item(&mut self, tag: u32, mut at: usize) -> Read<usize> {
        let (item, mut left) = (self.record.item(tag), None);
        loop {
            self.steps.spend(1 + item.views.len() as u64)?;
            if self.shortness == Shortness::Allowed && at >= self.length {
                break;
            }
            let left = match &mut left {
                Some(left) => left,
                None => left.insert(item.occurs.map_or(Ok(1), |occurs| self.count(item, occurs))?),
            };
            let Some(fewer) = left.checked_sub(1) else { break };
            (*left, at) = (fewer, self.occurrence(tag, item, at)?);
        }
        Ok(at)
    }

    #[inline]
    fn occurrence(&mut self, tag: u32, item: &Item, start: usize) -> Read<usize> {
        let (node, end) = match item.shape {
            Shape::Field(storage, length) => {
                let end = start + length;
                let is_missed = || match self.shortness {
                    Shortness::Trimmed => !matches!(storage, Storage::Text { .. }),
                    other => other == Shortness::Refused,
                };
                if end > self.length && is_missed() {
                    return Err(self.short(item, start..end));
                }
                (self.field(tag, storage, start..end)?, end)
            }
            _ => {
                let (node, record) = (self.out.add_group(item.name, tag)?, self.record);
                let origin = self.origin;
                let members =
                    || record.lay_out(item, [origin, start], |tag, at| self.item(tag, at));
                (Some(node), with_stack(record.depth > 8, members)?)
            }
        };
        if let Some(slot) = item.slot {
            self.places[2 * slot..][..2].copy_from_slice(&[start, end]);
        }
        node.map_or(Ok(()), |node| self.finish(node, item, start..end))?;
        Ok(end)
    }

    /// Of a field that is cut, only text is kept.
    #[inline]
    fn field(&mut self, tag: u32, storage: Storage, place: Range<usize>) -> Read<Option<u32>> {
        let is_kept = place.end <= self.length
            || ((place.start < self.length || self.shortness == Shortness::Trimmed)
                && matches!(storage, Storage::Text { .. }));
        is_kept.then(|| self.add(tag, place)).transpose()
    }

    #[inline]
    fn add(&mut self, tag: u32, place: Range<usize>) -> Read<u32> {
        let span = Span::of(place.start.min(self.length)..place.end.min(self.length));
        self.out.add(self.record.item(tag).name, tag, Stored::encoded(span))
    }

    /// Adds the item's levels 88 and 66.
    fn finish(&mut self, node: u32, item: &Item, place: Range<usize>) -> Read {
        for &tag in &item.views {
            let view = self.record.item(tag);
            let Shape::Renames(storage, [first, last]) = view.shape else {
                self.add(tag, place.clone())?;
                continue;
            };
            let Some(first) = self.place_of(first) else { continue };
            let end = self.place_of(last).map_or(self.length, |last| last.end).max(first.start);
            if let Some(node) = self.field(tag, storage, first.start..end)? {
                self.finish(node, view, first.start..end)?;
            }
        }
        self.out.close(node);
        Ok(())
    }

    fn place_of(&self, tag: u32) -> Option<Range<usize>> {
        let slot = self.record.item(tag).slot?;
        Some(self.places[2 * slot]..self.places[2 * slot + 1]).filter(|place| place.start != ABSENT)
    }

    fn count(&self, table: &Item, Occurs { least, most, counter }: Occurs) -> Read<usize> {
        let Some(tag) = counter else { return Ok(most) };
        let (counter, place) = (self.record.item(tag), self.place_of(tag));
        let bytes =
            place.clone().filter(|it| it.end <= self.length).and_then(|it| self.out.source.get(it));
        let cause =
            match bytes.zip(counter.storage()).map(|(bytes, it)| it.content(bytes, self.form)) {
                Some(Content::Number(count)) => match usize::try_from(count.digits) {
                    Ok(count) if (least..=most).contains(&count) => return Ok(count),
                    _ if most == usize::MAX => &format!("is less than {least}"),
                    _ => &format!("is not {least} to {most}"),
                },
                Some(Content::Bad(cause)) => cause,
                Some(_) => "is blank",
                None => "is absent",
            };
        let at = place.map_or(String::new(), |place| format!(" at byte {}", place.start));
        let hint = match counter.storage() {
            Some(Storage::Binary { .. }) if self.form.encoding != Form::NO_ENCODING => {
                " (its byte order follows `encoding`)"
            }
            _ => "",
        };
        let (counter, table) = (Quoted(&counter.label), Quoted(&table.label));
        Err(ContentError::broken_body(format!(
            "{counter}{at}, which counts {table}, {cause}{hint}"
        )))
    }

    #[cold]
    fn short(&self, item: &Item, place: Range<usize>) -> ContentError {
        ContentError::broken_body(format!(
            "the record is short: {} takes {} bytes at byte {}, and {} {} (see `allow_short`)",
            Quoted(&item.label),
            place.len(),
            place.start,
            if self.shortness == Shortness::Trimmed { "its line ends at" } else { "the body has" },
            self.length
        ))
    }
}
