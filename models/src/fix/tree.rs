//! Writing the fields of messages, with their groups.

use std::ops::Range;

use trommel_message::ContentError;
use trommel_message::internal::Charset;
use trommel_message::internal::model::{Form, ModelInput, Span, Stored, Writer};

use super::dictionary::{Members, Type};
use super::fields::{Cursor, Field, next_start, no_start, tag_at};
use super::{BEGIN_STRING, BODY_LENGTH, CHECK_SUM, Fix, MSG_TYPE, Meaning, Role, SOH};
use crate::reader::{Read, broken, check_depth, short_search, small_number};

pub(super) fn write(model: &Fix, out: &mut Writer<'_>, input: ModelInput<'_>) -> Read {
    let ModelInput { form, depth: most_depth, work, .. } = input;
    let (charset, mut text) = (form.known_charset()?, out.source);
    let converted = Some(charset).filter(|charset| charset.is_ebcdic() || !text.is_ascii());
    if charset.is_ebcdic() {
        work.copy.clear();
        charset.add_markup(text, &mut work.copy);
        text = &work.copy;
    }
    let mut next = Some(next_start(text, 0).map_err(no_start)?.ok_or_else(|| no_start(0))?);
    while let Some(start) = next {
        let (cursor, buffer) = (Cursor::new(model, text, start)?, &mut work.text);
        let end = Message { cursor, out, form, converted, buffer, most_depth }.write()?;
        next = next_start(text, end).map_err(no_start)?;
    }
    Ok(())
}

struct Message<'r, 'w> {
    /// Its field is read, but not yet in the tree.
    cursor: Cursor<'r>,
    out: &'r mut Writer<'w>,
    form: Form,
    /// `None` if the body's text needs neither converting nor checking.
    converted: Option<Charset>,
    buffer: &'r mut Vec<u8>,
    most_depth: usize,
}

impl<'r> Message<'r, '_> {
    #[inline(always)]
    fn name(&mut self) -> Read<Span> {
        let Field { meaning, start, ref value, .. } = self.cursor.field;
        if meaning.name.length > 0 {
            return Ok(meaning.name);
        }
        let (mark, digits) = (self.out.mark(), &self.cursor.text[start..value.start - 1]);
        self.out.append(b"T")?;
        self.out.append(&digits[digits.iter().take_while(|&&digit| digit == b'0').count()..])?;
        Ok(self.out.since(mark))
    }

    #[inline(always)]
    fn add_field(&mut self) -> Read {
        let (name, Field { meaning, value, .. }) = (self.name()?, self.cursor.field.clone());
        let field_type = self.cursor.model.known[meaning.known as usize].field_type;
        let value = match (field_type, Span::of(value)) {
            (Type::Data(_), span) => Stored::encoded(span),
            (Type::Character, span) => Stored::text(self.in_utf8(span)?),
            (_, span) => Stored::encoded(self.in_utf8(span)?),
        };
        self.out.add(name, meaning.known, value).map(drop)
    }

    #[inline(always)]
    fn in_utf8(&mut self, span: Span) -> Read<Span> {
        let Some(charset) = self.converted else { return Ok(span) };
        self.buffer.clear();
        let invalid =
            |at: usize| ContentError::invalid_byte(span.range().start + at, self.form.ccsid);
        charset.decode(&self.out.source[span.range()], self.buffer).map_err(invalid)?;
        self.out.span(self.buffer)
    }

    /// Adds the ordinary fields that follow the present one, and moves to the first other. Most
    /// fields go this way, which keeps its place in registers.
    #[inline(always)]
    fn add_ordinary_fields(&mut self) -> Read {
        let Cursor { model, text, delimiter, .. } = self.cursor;
        let mut last = (self.cursor.field.tag, self.cursor.field.value.clone());
        while self.converted.is_none()
            && let Some((tag, from)) = tag_at(text, last.1.end + 1)
            && let Some(&Meaning { name, known, role: role @ (Role::Text | Role::Typed) }) =
                model.low_tags.get(tag as usize)
            && let Some(length @ 1..) = short_search([delimiter], &text[from..])
        {
            last = (tag, from..from + length);
            let span = Span::of(from..from + length);
            let value = if role == Role::Text { Stored::text(span) } else { Stored::encoded(span) };
            self.out.add(name, known, value)?;
        }
        (self.cursor.field.tag, self.cursor.field.value) = last;
        self.cursor.advance()
    }

    /// Where the group goes on after the unknown tags that start here, or 0 if it does not.
    #[cold]
    fn resumption(&self, members: &Members) -> usize {
        let mut ahead = self.cursor.clone();
        while ahead.field.meaning.known == 0 && ahead.advance().is_ok() {}
        if members.tags.contains_key(&ahead.field.tag) { ahead.field.start } else { 0 }
    }

    /// The current field is its count. A dictionary bounds the depth.
    ///
    /// An unknown tag is in the entry if the group goes on after it, or an earlier entry had it.
    fn group(&mut self, members: &'r Members, depth: usize) -> Read {
        let (counter, name, mut entries) = (self.cursor.field.clone(), self.name()?, 0);
        let (mut resumes_at, mut unknown_members) = (0, [None; 16]);
        self.cursor.advance()?;
        while self.cursor.field.tag == members.first {
            check_depth(depth + 1, self.most_depth)?;
            let node = self.out.add_group(name, counter.meaning.known)?;
            let first = self.cursor.field.start;
            loop {
                let Field { tag, meaning, start, .. } = self.cursor.field;
                match members.tags.get(&tag) {
                    Some(_) if tag == members.first && start != first => break,
                    Some(&Some(inner)) => {
                        self.group(&self.cursor.model.dictionary.groups[inner], depth + 1)?;
                        continue;
                    }
                    Some(None) => {}
                    None if meaning.known != 0 => break,
                    None if unknown_members.contains(&Some(tag)) => {}
                    None => {
                        if start >= resumes_at {
                            resumes_at = self.resumption(members);
                        }
                        if start >= resumes_at {
                            break;
                        }
                        unknown_members.rotate_right(1);
                        unknown_members[0] = Some(tag);
                    }
                }
                self.add_field()?;
                self.cursor.advance()?;
            }
            self.out.close(node);
            entries += 1;
        }
        if small_number(&self.cursor.text[counter.value]) != Some(entries) {
            let cause =
                format!("tag {} does not count the {entries} entries of its group", counter.tag);
            return Err(broken(counter.start, &cause));
        }
        Ok(())
    }

    /// Gives its end.
    #[inline(always)]
    fn write(&mut self) -> Read<usize> {
        let Cursor { model, text, field: Field { start, .. }, .. } = self.cursor;
        let node = self.out.add_group(model.root, 0)?;
        let (mut message_type, mut length) = (0..0, None);
        while self.cursor.field.tag != CHECK_SUM {
            let Field { tag, meaning, start: at, ref value } = self.cursor.field;
            let mut group = None;
            match tag {
                BEGIN_STRING if at == start => {}
                BODY_LENGTH if length.is_none() => length = Some(value.clone()),
                // In a log, the next message's tag 8 can pass for the end of a cut value.
                BEGIN_STRING | BODY_LENGTH => {
                    return Err(broken(at, "a message starts, but the last lacks tag 10"));
                }
                MSG_TYPE if message_type.is_empty() => message_type = value.clone(),
                _ if meaning.role == Role::Structure => {
                    let own = model.dictionary.messages.get(&text[message_type.clone()]);
                    group = own.and_then(|it| it.get(&tag)).or(model.dictionary.common.get(&tag));
                }
                _ => {}
            }
            match group {
                Some(&group) => self.group(&model.dictionary.groups[group], 2)?,
                None => self.add_field().and_then(|()| self.add_ordinary_fields())?,
            }
        }
        self.add_field()?;
        self.out.close(node);
        if model.verifies {
            self.verify(start, length)?;
        }
        Ok(self.cursor.end())
    }

    /// The current field is the checksum.
    fn verify(&self, start: usize, length: Option<Range<usize>>) -> Read {
        let (end, delimiter) = (self.cursor.field.start, self.cursor.delimiter);
        let length = length.ok_or_else(|| broken(start, "the message lacks tag 9 (`verify`)"))?;
        let actual = end - length.end - 1;
        if small_number(&self.cursor.text[length.clone()]) != Some(actual as u32) {
            return Err(broken(length.start, &format!("BodyLength should be {actual} (`verify`)")));
        }
        let add =
            |sum: u8, &byte: &u8| sum.wrapping_add(if byte == delimiter { SOH } else { byte });
        let sum = self.cursor.text[start..end].iter().fold(0, add);
        match small_number(&self.cursor.text[self.cursor.field.value.clone()]) == Some(sum.into()) {
            true => Ok(()),
            false => Err(broken(end, &format!("CheckSum should be {sum:03} (`verify`)"))),
        }
    }
}
