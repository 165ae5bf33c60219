//! Finding a record's items in a body. Only the counts of tables are decoded here.

use std::ops::Range;

use trommel_message::ContentError;
use trommel_message::internal::model::{
    Encoded, Form, ModelInput, ModelReader, Span, Stamp, Stored, Writer, broken_body,
};
use trommel_message::internal::{Charset, Quoted, Scalar};

use super::record::{Item, Occurs, Record, Shape};
use super::value::{Content, Storage, space};
use crate::Model;
use crate::reader::{Read, check_depth, with_stack};

pub(super) struct Copybook {
    record: Record,
    /// The nodes and the length of a record that always has the same.
    fixed: Option<(Stamp, usize)>,
    allows_short: bool,
    allows_long: bool,
    repeats: bool,
}

/// In place of the start of an item that the body lacks.
const ABSENT: usize = usize::MAX;

struct Walk<'a, 'w> {
    record: &'a Record,
    out: &'a mut Writer<'w>,
    form: &'a Form,
    /// Of the body.
    length: usize,
    /// Where the current record starts.
    origin: usize,
    allows_short: bool,
    /// For each slot, where its item last started and ended.
    places: &'a mut Vec<usize>,
}

impl Walk<'_, '_> {
    /// Gives its end, which lies beyond the body's if it is short.
    fn whole_record(&mut self, start: usize) -> Read<usize> {
        self.origin = start;
        self.places.clear();
        self.places.resize(2 * self.record.slots, ABSENT);
        let end = self.item(0, start)?;
        match end > self.length && !self.allows_short {
            true => Err(self.short(self.record.item(0), start..end)),
            false => Ok(end),
        }
    }

    fn item(&mut self, tag: u32, mut at: usize) -> Read<usize> {
        let (item, mut left) = (self.record.item(tag), None);
        while !(self.allows_short && at >= self.length) {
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
                if end > self.length && !self.allows_short {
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
            || (place.start < self.length && matches!(storage, Storage::Text { .. }));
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
        let bytes = place.clone().and_then(|place| self.out.source.get(place));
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
            Some(Storage::Binary { .. }) => " (its byte order follows `encoding`)",
            _ => "",
        };
        let (counter, table) = (Quoted(&counter.label), Quoted(&table.label));
        Err(broken_body(format!("{counter}{at}, which counts {table}, {cause}{hint}")))
    }

    #[cold]
    fn short(&self, item: &Item, place: Range<usize>) -> ContentError {
        broken_body(format!(
            "the record is short: {} takes {} bytes at byte {}, and the body has {} (see `allow_short`)",
            Quoted(&item.label),
            place.len(),
            place.start,
            self.length
        ))
    }
}

impl Copybook {
    /// Larger records gain little from a stamp, which would take much memory.
    const MOST_STAMPED_NODES: usize = 10_000;

    pub fn new(model: &Model, record: Record) -> Copybook {
        let mut end = 0;
        let write = |out: &mut Writer<'_>| {
            let (form, places) = (&Form { ccsid: 0, charset: None, encoding: 0 }, &mut Vec::new());
            let mut walk = Walk {
                record: &record,
                out,
                form,
                length: 1 << 31,
                origin: 0,
                allows_short: false,
                places,
            };
            walk.whole_record(0).map(|length| end = length)
        };
        // With no body to count by, a table that varies fails.
        let stamp = Stamp::of(Copybook::MOST_STAMPED_NODES, write);
        Copybook {
            fixed: stamp.map(|stamp| (stamp, end)),
            record,
            allows_short: model.allow_short.unwrap_or(false),
            allows_long: model.allow_long.unwrap_or(false),
            repeats: model.repeat.unwrap_or(false),
        }
    }

    #[inline]
    fn one_record(&self, walk: &mut Walk<'_, '_>, start: usize) -> Read<usize> {
        match &self.fixed {
            Some((stamp, length))
                if start + length <= walk.length && walk.out.stamp(stamp, start) =>
            {
                Ok(start + length)
            }
            _ => walk.whole_record(start),
        }
    }
}

/// Where the spaces, low-values and line ends start that a body ends in.
fn padding_start(body: &[u8], form: &Form) -> usize {
    let padding = match space(form) {
        b' ' => [b' ', 0, b'\r', b'\n', b'\n'],
        space => [space, 0, 0x0D, 0x15, 0x25],
    };
    body.iter().rposition(|byte| !padding.contains(byte)).map_or(0, |last| last + 1)
}

impl ModelReader for Copybook {
    fn takes_text(&self, _: &Form) -> bool {
        false
    }

    fn read(&self, out: &mut Writer<'_>, input: ModelInput<'_>) -> Read {
        let ModelInput { form, depth, work, .. } = input;
        check_depth(self.record.depth, depth)?;
        if let Charset::Utf16 { .. } = form.known_charset()? {
            return Err(broken_body(format!(
                "CCSID {} is UTF-16, which no record is in",
                form.ccsid
            )));
        }
        let (body, record, allows_short) = (out.source, &self.record, self.allows_short);
        let (length, places) = (body.len(), &mut work.numbers);
        let mut walk = Walk { record, out, form: &form, length, origin: 0, allows_short, places };
        let mut end = self.one_record(&mut walk, 0)?;
        if end >= length || (self.allows_long && !self.repeats) {
            return Ok(());
        }
        let padding = padding_start(body, &form);
        while self.repeats && end < length {
            let (start, before) = (end, walk.out.checkpoint());
            // What is left of the padding is a blank record only if it is a whole one.
            walk.allows_short &= start < padding;
            end = match self.one_record(&mut walk, start) {
                Ok(end) if end > start => end,
                Err(cause) if start < padding => return Err(cause),
                _ => {
                    walk.out.rewind(before);
                    break;
                }
            };
        }
        match end < padding {
            true => Err(broken_body(format!(
                "{} ends at byte {end}, and the body has {length} (see `allow_long` and `repeat`)",
                Quoted(&record.item(0).label)
            ))),
            false => Ok(()),
        }
    }

    fn value<'a>(&self, field: Encoded<'a>) -> Scalar<'a> {
        match &self.record.item(field.tag).shape {
            Shape::Field(storage, _) | Shape::Renames(storage, _) => storage.value(field),
            Shape::Condition(condition) => condition.value(field),
            Shape::Group => Scalar::Null,
        }
    }
}
