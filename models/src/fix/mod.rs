//! FIX in tag=value form.

mod dictionary;

use std::collections::BTreeMap;
use std::ops::Range;

use trommel_message::ContentError;
use trommel_message::internal::model::{
    Encoded, Form, ModelInput, ModelReader, Span, Stored, Writer, invalid_byte,
};
use trommel_message::internal::{Charset, Scalar, TextType};
use trommel_selector::internal::fraction_micros;

use self::dictionary::{Dictionary, Members, Type};
use crate::Model;
use crate::error::Loaded;
use crate::reader::{Compiled, Names, Read, broken, check_depth, days, is_number, small_number};
use crate::schema::Schema;

const BEGIN_STRING: u32 = 8;
const BODY_LENGTH: u32 = 9;
const CHECK_SUM: u32 = 10;
const MSG_TYPE: u32 = 35;
const SOH: u8 = 1;

struct Known {
    name: Span,
    /// Empty if that is its name.
    alias: String,
    field_type: Type,
    /// Whether it counts a group in some message.
    may_count: bool,
}

struct Fix {
    root: Span,
    /// A node's tag is its place here. The first stands for every unknown field.
    known: Vec<Known>,
    /// The places in `known`, by FIX's tags: the usual ones, and the rest.
    low_tags: Vec<u32>,
    high_tags: BTreeMap<u32, u32>,
    dictionary: Dictionary,
    verifies: bool,
}

pub(crate) fn compile(
    model: &Model,
    schema: Option<&Schema>,
    names: &mut Names,
) -> Loaded<Compiled> {
    let (dictionary, mut low_tags, mut high_tags) =
        (Dictionary::new(schema)?, vec![0; 2048], BTreeMap::new());
    let unknown = Known {
        name: Span::default(),
        alias: String::new(),
        field_type: Type::Character,
        may_count: false,
    };
    let mut known = vec![unknown];
    for (&tag, (name, field_type)) in &dictionary.fields {
        match low_tags.get_mut(tag as usize) {
            Some(place) => *place = known.len() as u32,
            None => _ = high_tags.insert(tag, known.len() as u32),
        }
        let mut scopes = dictionary.messages.values().chain([&dictionary.common]);
        known.push(Known {
            name: names.add(name),
            alias: Some(format!("T{tag}")).filter(|alias| alias != name).unwrap_or_default(),
            field_type: *field_type,
            may_count: scopes.any(|groups| groups.contains_key(&tag)),
        });
    }
    let (root, verifies) = (Some(dictionary.outline()), model.verify.unwrap_or(false));
    let reader = Fix { root: names.add("FIX"), known, low_tags, high_tags, dictionary, verifies };
    Ok(Compiled { root, reader: Box::new(reader) })
}

#[derive(Clone, Default)]
struct Field {
    tag: u32,
    /// Its place in [`Fix::known`].
    known: u32,
    start: usize,
    value: Range<usize>,
}

struct Reader<'r, 'w> {
    model: &'r Fix,
    out: &'r mut Writer<'w>,
    /// The body with its markup in ASCII, byte for byte.
    text: &'r [u8],
    form: Form,
    /// `None` if the body's text needs neither converting nor checking.
    converted: Option<Charset>,
    buffer: &'r mut Vec<u8>,
    most_depth: usize,
    delimiter: u8,
    /// The field that is read, but not yet in the tree.
    field: Field,
}

impl<'r> Reader<'r, '_> {
    /// Reads the field at `start`.
    #[inline(always)]
    fn read_field(&mut self, start: usize) -> Read {
        let rest = self.text.get(start..).unwrap_or_default();
        let (mut tag, mut digits) = (0, 0);
        while let Some(digit @ b'0'..=b'9') = rest.get(digits).filter(|_| digits < 9) {
            (tag, digits) = (tag * 10 + u32::from(digit - b'0'), digits + 1);
        }
        let (Some(b'='), 1..) = (rest.get(digits), digits) else {
            return Err(self.no_field(start));
        };
        let (from, rest, model) = (start + digits + 1, &rest[digits + 1..], self.model);
        let known = model
            .low_tags
            .get(tag as usize)
            .or_else(|| model.high_tags.get(&tag))
            .copied()
            .unwrap_or(0);
        let length = match model.known[known as usize].field_type {
            Type::Data(length_tag) => Some(self.data_length(tag, length_tag, from)?),
            _ if tag == CHECK_SUM => rest
                .iter()
                .position(|&byte| byte == self.delimiter || matches!(byte, b'\r' | b'\n')),
            _ => rest.iter().position(|&byte| byte == self.delimiter),
        };
        let value = from..from + length.unwrap_or(rest.len());
        if value.is_empty() {
            return Err(broken(start, &format!("tag {tag} has no value")));
        }
        self.field = Field { tag, known, start, value };
        Ok(())
    }

    #[cold]
    fn no_field(&self, at: usize) -> ContentError {
        let rest = self.text.get(at..).unwrap_or_default();
        let field = rest.split(|&byte| byte == self.delimiter).next().unwrap_or_default();
        broken(
            at.min(self.text.len()),
            match field.contains(&b'=') {
                _ if rest.trim_ascii().is_empty() => "the message ends without tag 10",
                true => "a tag is not a number",
                false => "a field has no `=`",
            },
        )
    }

    fn data_length(&self, tag: u32, length_tag: Option<u32>, from: usize) -> Read<usize> {
        let before =
            Some(&self.field).filter(|field| length_tag.is_none_or(|tag| tag == field.tag));
        let length = before.and_then(|field| small_number(&self.text[field.value.clone()]));
        match length.map(|length| length as usize) {
            Some(length) if self.text.get(from + length) == Some(&self.delimiter) => Ok(length),
            Some(_) => {
                Err(broken(from, &format!("tag {tag} is not as long as the field before it says")))
            }
            None => Err(broken(from, &format!("tag {tag} does not follow its length"))),
        }
    }

    #[inline(always)]
    fn advance(&mut self) -> Read {
        self.read_field(self.field.value.end + 1)
    }

    #[inline(always)]
    fn name(&mut self) -> Read<Span> {
        if self.field.known != 0 {
            return Ok(self.model.known[self.field.known as usize].name);
        }
        let (mark, digits) =
            (self.out.mark(), &self.text[self.field.start..self.field.value.start - 1]);
        let zeros = digits[..digits.len() - 1].iter().take_while(|&&digit| digit == b'0').count();
        self.out.append(b"T")?;
        self.out.append(&digits[zeros..])?;
        Ok(self.out.since(mark))
    }

    #[inline(always)]
    fn add_field(&mut self) -> Read {
        let (name, Field { known, value, .. }) = (self.name()?, self.field.clone());
        let value = match (self.model.known[known as usize].field_type, Span::of(value)) {
            (Type::Data(_), span) => Stored::encoded(span),
            (Type::Character, span) => Stored::text(self.in_utf8(span)?),
            (_, span) => Stored::encoded(self.in_utf8(span)?),
        };
        self.out.add(name, known, value).map(drop)
    }

    #[inline(always)]
    fn in_utf8(&mut self, span: Span) -> Read<Span> {
        let Some(charset) = self.converted else { return Ok(span) };
        self.buffer.clear();
        let invalid = |at: usize| invalid_byte(span.range().start + at, self.form.ccsid);
        charset.decode(&self.out.source[span.range()], self.buffer).map_err(invalid)?;
        self.out.span(self.buffer)
    }

    /// The current field is its count. A dictionary bounds the depth.
    fn group(&mut self, members: &'r Members, depth: usize) -> Read {
        let (counter, name, mut entries) = (self.field.clone(), self.name()?, 0);
        self.advance()?;
        while self.field.tag == members.first {
            check_depth(depth + 1, self.most_depth)?;
            let (node, start) = (self.out.add_group(name, counter.known)?, self.field.start);
            while (self.field.tag != members.first || self.field.start == start)
                && let Some(&inner) = members.tags.get(&self.field.tag)
            {
                match inner {
                    Some(inner) => self.group(&self.model.dictionary.groups[inner], depth + 1)?,
                    None => self.add_field().and_then(|()| self.advance())?,
                }
            }
            self.out.close(node);
            entries += 1;
        }
        if small_number(&self.text[counter.value]) != Some(entries) {
            let cause =
                format!("tag {} does not count the {entries} entries of its group", counter.tag);
            return Err(broken(counter.start, &cause));
        }
        Ok(())
    }

    /// Gives its end.
    fn message(&mut self, start: usize) -> Read<usize> {
        let (text, dictionary) = (self.text, &self.model.dictionary);
        let delimiter = text[start..].iter().find(|&&byte| matches!(byte, SOH | b'|'));
        self.delimiter =
            *delimiter.filter(|_| text[start..].starts_with(b"8=")).ok_or_else(|| {
                broken(
                    start,
                    "a message must start with `8=`, and have SOH or `|` after each field",
                )
            })?;
        let node = self.out.add_group(self.model.root, 0)?;
        self.read_field(start)?;
        let (mut message_type, mut length) = (0..0, None);
        while self.field.tag != CHECK_SUM {
            let Field { tag, known, .. } = self.field;
            match tag {
                BEGIN_STRING if self.field.start > start => {
                    return Err(broken(
                        self.field.start,
                        "a message starts, but the last lacks tag 10",
                    ));
                }
                BODY_LENGTH if length.is_none() => length = Some(self.field.value.clone()),
                MSG_TYPE if message_type.is_empty() => message_type = self.field.value.clone(),
                _ => {}
            }
            let group = self.model.known[known as usize].may_count.then(|| {
                let own = dictionary.messages.get(&text[message_type.clone()]);
                own.and_then(|groups| groups.get(&tag)).or(dictionary.common.get(&tag))
            });
            match group.flatten() {
                Some(&group) => self.group(&dictionary.groups[group], 2)?,
                None => self.add_field().and_then(|()| self.advance())?,
            }
        }
        self.add_field()?;
        self.out.close(node);
        if self.model.verifies {
            self.verify(start, length)?;
        }
        Ok(self.field.value.end
            + usize::from(text.get(self.field.value.end) == Some(&self.delimiter)))
    }

    /// The current field is the checksum.
    fn verify(&self, start: usize, length: Option<Range<usize>>) -> Read {
        let (end, delimiter) = (self.field.start, self.delimiter);
        let length = length.ok_or_else(|| broken(start, "the message lacks tag 9 (`verify`)"))?;
        let actual = end - length.end - 1;
        if small_number(&self.text[length.clone()]) != Some(actual as u32) {
            return Err(broken(length.start, &format!("BodyLength should be {actual} (`verify`)")));
        }
        let add =
            |sum: u8, &byte: &u8| sum.wrapping_add(if byte == delimiter { SOH } else { byte });
        let sum = self.text[start..end].iter().fold(0, add);
        match small_number(&self.text[self.field.value.clone()]) == Some(sum.into()) {
            true => Ok(()),
            false => Err(broken(end, &format!("CheckSum should be {sum:03} (`verify`)"))),
        }
    }
}

/// `YYYYMMDD-HH:MM:SS`, with an optional fraction. In microseconds since 1970.
fn timestamp(text: &[u8]) -> Option<i64> {
    let (whole, fraction) = text.split_at_checked(17)?;
    let digits = match fraction {
        [] => &[][..],
        [b'.', digits @ ..] if is_number(digits) => digits,
        _ => return None,
    };
    ([whole[8], whole[11], whole[14]] == *b"-::").then_some(())?;
    let part = |at: usize, width: usize, most: u32| {
        small_number(&whole[at..at + width]).filter(|&part| part <= most)
    };
    // FIX allows a leap second.
    let seconds = part(9, 2, 23)? * 3600 + part(12, 2, 59)? * 60 + part(15, 2, 60)?;
    let seconds =
        days(part(0, 4, 9999)?, part(4, 2, 12)?, part(6, 2, 31)?)? * 86_400 + i64::from(seconds);
    Some(seconds * 1_000_000 + fraction_micros(str::from_utf8(digits).ok()?))
}

impl ModelReader for Fix {
    /// Otherwise its data fields, and their lengths, are of the bytes as they came.
    fn takes_text(&self, form: &Form) -> bool {
        matches!(form.charset, Some(Charset::Utf16 { .. }))
    }

    fn read(
        &self,
        out: &mut Writer<'_>,
        ModelInput { form, depth, work, .. }: ModelInput<'_>,
    ) -> Read {
        check_depth(2, depth)?;
        let (charset, mut text) = (form.known_charset()?, out.source);
        let converted = Some(charset).filter(|charset| charset.is_ebcdic() || !text.is_ascii());
        if let Some(table) = charset.single_bytes().filter(|_| charset.is_ebcdic()) {
            work.copy.clear();
            work.copy.extend(text.iter().map(|&byte| match table[usize::from(byte)] {
                0x85 => b'\n',
                unit => u8::try_from(unit).unwrap_or(b'?'),
            }));
            text = &work.copy;
        }
        let mut at = if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
        let (buffer, field) = (&mut work.text, Field::default());
        let mut reader = Reader {
            model: self,
            out,
            text,
            form,
            converted,
            buffer,
            most_depth: depth,
            delimiter: SOH,
            field,
        };
        loop {
            at += text[at..]
                .iter()
                .take_while(|byte| byte.is_ascii_whitespace() || **byte == 0)
                .count();
            if at == text.len() {
                return Ok(());
            }
            at = reader.message(at)?;
        }
    }

    fn value<'a>(&self, field: Encoded<'a>) -> Scalar<'a> {
        match self.known[field.tag as usize].field_type {
            Type::Character => Scalar::Text(field.bytes),
            Type::Data(_) => Scalar::Bytes(field.bytes),
            Type::Integer => field.typed(TextType::Integer, field.bytes),
            Type::Decimal => field.typed(TextType::Decimal, field.bytes),
            Type::Timestamp => timestamp(field.bytes)
                .map_or(field.bad("is no timestamp of FIX"), Scalar::GmtTimestamp),
        }
    }

    fn alias(&self, tag: u32) -> &[u8] {
        self.known[tag as usize].alias.as_bytes()
    }
}
