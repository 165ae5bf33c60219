//! Dividing a body into records, which stand back to back or on lines.

use trommel_message::ContentError;
use trommel_message::internal::model::{Encoded, Form, ModelInput, ModelReader, Stamp, Writer};
use trommel_message::internal::{Charset, Quoted, Scalar};

use super::framing::{Framing, looks_like_ebcdic};
use super::record::{Record, Shape};
use super::walk::{Shortness, Walk};
use crate::Model;
use crate::reader::{Read, Steps, check_depth};

pub(super) struct Copybook {
    record: Record,
    /// The nodes and the length of a record that always has the same.
    fixed: Option<(Stamp, usize)>,
    /// Whether it has only characters, so that a line end is hardly ever data.
    is_text: bool,
    has_ccsid: bool,
    allows_short: bool,
    allows_long: bool,
    repeats: bool,
    lines: Option<bool>,
}

impl Copybook {
    /// Larger records gain little from a stamp, which would take much memory.
    const MOST_STAMPED_NODES: usize = 10_000;

    pub fn new(model: &Model, record: Record) -> Copybook {
        let mut end = 0;
        let write = |out: &mut Writer<'_>| {
            let (form, places) = (&Form { ccsid: 0, charset: None, encoding: 0 }, &mut Vec::new());
            let (shortness, steps) = (Shortness::Refused, Steps::up_to(u64::MAX));
            let (record, length) = (&record, 1 << 31);
            let mut walk = Walk { record, out, form, length, origin: 0, shortness, places, steps };
            walk.whole_record(0).map(|length| end = length)
        };
        // With no body to count by, a table that varies fails.
        let stamp = Stamp::of(Copybook::MOST_STAMPED_NODES, write);
        Copybook {
            fixed: stamp.map(|stamp| (stamp, end)),
            is_text: record.items.iter().filter_map(|it| it.storage()).all(|it| it.is_display()),
            record,
            has_ccsid: model.ccsid.is_some(),
            allows_short: model.allow_short.unwrap_or(false),
            allows_long: model.allow_long.unwrap_or(false),
            repeats: model.repeat.unwrap_or(false),
            lines: model.lines,
        }
    }

    #[inline]
    fn one_record(&self, walk: &mut Walk<'_, '_>, start: usize) -> Read<usize> {
        match &self.fixed {
            Some((stamp, length))
                if start + length <= walk.length && walk.out.stamp(stamp, start) =>
            {
                walk.steps.spend(stamp.nodes() as u64).map(|()| start + length)
            }
            _ => walk.whole_record(start),
        }
    }

    fn shortness(&self, otherwise: Shortness) -> Shortness {
        if self.allows_short { Shortness::Allowed } else { otherwise }
    }

    #[inline]
    fn back_to_back(
        &self,
        walk: &mut Walk<'_, '_>,
        body: Framing<'_>,
        shortness: Shortness,
    ) -> Read {
        let length = body.bytes.len();
        (walk.length, walk.shortness) = (length, shortness);
        let mut end = self.one_record(walk, body.start)?;
        if end >= length || (self.allows_long && !self.repeats) {
            return Ok(());
        }
        let padding = body.padding_start(length);
        while self.repeats && end < length {
            let (start, before) = (end, walk.out.checkpoint());
            // What is left of the padding is a blank record only if it is a whole one.
            if start >= padding {
                walk.shortness = Shortness::Refused;
            }
            end = match self.one_record(walk, start) {
                Ok(end) if end > start => end,
                Err(cause) if start < padding => return Err(cause),
                _ => {
                    walk.out.rewind(before);
                    break;
                }
            };
        }
        match end < padding {
            true => Err(ContentError::broken_body(format!(
                "{} ends at byte {end}, and the body has {length} (see `allow_long` and `repeat`)",
                Quoted(&self.record.item(0).label)
            ))),
            false => Ok(()),
        }
    }

    fn on_lines(&self, walk: &mut Walk<'_, '_>, body: Framing<'_>) -> Read {
        let (mut at, mut number, mut has_trimmed) = (body.start, 0, false);
        let padding = match self.is_text {
            true => body.padding_start(body.bytes.len()),
            false => body.last_line_end().unwrap_or(body.bytes.len()),
        };
        while at < padding || (at < body.bytes.len() && number == 0) {
            number += 1;
            let on_line = |cause: &dyn std::fmt::Display| {
                ContentError::broken_body(format!(
                    "the body has line ends, and on line {number} {cause}"
                ))
            };
            // Only where a record ends can a binary field's byte be told from a line end.
            let line_end = self.is_text.then(|| body.next_line_end(at));
            if line_end == Some(at) {
                at = body.after_line_end(at).unwrap_or(body.bytes.len());
                continue;
            }
            // A last line that is shorter than all others is more likely cut than trimmed.
            let may_be_trimmed =
                line_end.is_some_and(|end| has_trimmed || body.after_line_end(end).is_some());
            walk.length = line_end.unwrap_or(body.bytes.len());
            walk.shortness = match may_be_trimmed {
                true => self.shortness(Shortness::Trimmed),
                false if self.is_text => self.shortness(Shortness::Refused),
                false => Shortness::Refused,
            };
            let end = self.one_record(walk, at).map_err(|cause| on_line(&cause))?;
            has_trimmed |= end > walk.length;
            let line_end = line_end.unwrap_or_else(|| body.next_line_end(end));
            let is_long = match self.is_text {
                true => !self.allows_long && body.padding_start(line_end) > end,
                false => line_end > end && padding > end,
            };
            if is_long {
                let name = Quoted(&self.record.item(0).label);
                return Err(on_line(&format!(
                    "{name} ends at byte {end}, where the line does not"
                )));
            }
            at = body.after_line_end(line_end).unwrap_or(body.bytes.len());
            if !self.repeats && at < padding && !self.allows_long {
                return Err(on_line(&"its one record ends (see `repeat`)"));
            } else if !self.repeats {
                break;
            }
        }
        Ok(())
    }

    /// Whether the body is one line, with its line end.
    #[inline]
    fn is_one_line(&self, body: Framing<'_>) -> bool {
        self.is_text
            && body.last_line_end().is_some_and(|end| body.next_line_end(body.start) == end)
    }

    /// Whether the body may be on lines. A lone record may hold line ends, and be followed by one.
    #[inline]
    fn has_lines(&self, walk: &mut Walk<'_, '_>, body: Framing<'_>) -> bool {
        if !self.repeats {
            return self.is_one_line(body);
        } else if self.is_text {
            return body.after_line_end(body.next_line_end(body.start)).is_some();
        }
        let before = walk.out.checkpoint();
        let end = self.one_record(walk, body.start);
        walk.out.rewind(before);
        end.is_ok_and(|end| body.after_line_end(end).is_some())
    }

    /// A line end is data only if the body fits exactly without lines, and not with them.
    #[inline(never)]
    fn either_way(&self, walk: &mut Walk<'_, '_>, body: Framing<'_>) -> Read {
        let before = walk.out.checkpoint();
        let is_last_line_ended = body.last_line_end().is_some();
        let fits_exactly = !(self.is_text && is_last_line_ended)
            && self.back_to_back(walk, body, Shortness::Refused).is_ok();
        walk.out.rewind(before);
        match self.on_lines(walk, body) {
            Ok(()) if fits_exactly && self.is_text => Err(ContentError::broken_body(
                "the body has line ends, which may part its records or lie in them; set `lines`",
            )),
            Err(_) if fits_exactly || self.is_one_line(body) => {
                walk.out.rewind(before);
                self.back_to_back(walk, body, self.shortness(Shortness::Refused))
            }
            result => result,
        }
    }
}

impl ModelReader for Copybook {
    fn takes_text(&self, _: &Form) -> bool {
        false
    }

    fn read(&self, out: &mut Writer<'_>, input: ModelInput<'_>) -> Read {
        let ModelInput { form, depth, work, steps } = input;
        check_depth(self.record.depth, depth)?;
        let charset = form.known_charset()?;
        if let Charset::Utf16 { .. } = charset {
            let text = format!("CCSID {} is UTF-16, which no record is in", form.ccsid);
            return Err(ContentError::broken_body(text));
        } else if form.encoding == Form::NO_ENCODING
            && !self.has_ccsid
            && looks_like_ebcdic(out.source)
        {
            return Err(ContentError::broken_body(
                "the body looks like EBCDIC; give the model a `ccsid`, such as 37",
            ));
        }
        let (body, record) = (Framing::new(out.source, charset, self.is_text), &self.record);
        let (length, places, steps) = (body.bytes.len(), &mut work.numbers, Steps::up_to(steps));
        let (form, shortness) = (&form, Shortness::Refused);
        let walk = &mut Walk { record, out, form, length, origin: 0, shortness, places, steps };
        match self.lines {
            Some(true) => self.on_lines(walk, body),
            None if self.has_lines(walk, body) => self.either_way(walk, body),
            _ => self.back_to_back(walk, body, self.shortness(Shortness::Refused)),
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
