//! CSV and its like.
//!
//! csv-core would take an unclosed quote, or text after a closing one, for part of a value.

use std::io::Write;

use ahash::AHashMap;
use trommel_message::ContentError;
use trommel_message::internal::model::{
    Encoded, Form, ModelInput, ModelReader, Span, Stored, Writer, broken_body,
};
use trommel_message::internal::{Outline, Quoted, Scalar, TextType, line_and_column};

use crate::error::Loaded;
use crate::reader::{Compiled, Names, Read, check_depth, field, group, is_number, repeating};
use crate::{Model, ModelError};

/// In the order of [`ColumnType`](crate::ColumnType). A field's tag is its place here.
const TYPES: [(&str, Option<TextType>); 7] = [
    ("CHARACTER", None),
    ("INTEGER", Some(TextType::Integer)),
    ("DECIMAL", Some(TextType::Decimal)),
    ("FLOAT", Some(TextType::Float)),
    ("BOOLEAN", Some(TextType::Boolean)),
    ("DATE", Some(TextType::Date)),
    ("TIMESTAMP", Some(TextType::Timestamp)),
];

struct Delimited {
    root: Span,
    record: Span,
    separator: Vec<u8>,
    /// Empty for none.
    quote: Vec<u8>,
    /// `None` for a point.
    decimal_separator: Option<char>,
    has_header: bool,
    trims: bool,
    /// The name and the tag of each column, unless there is a header.
    columns: Vec<(Span, u32)>,
    tags: AHashMap<Vec<u8>, u32>,
}

fn one_character(key: &str, text: &str) -> Loaded<char> {
    text.parse().ok().filter(|c| !matches!(c, '\r' | '\n')).ok_or_else(|| {
        let hint = if text == "\\t" { "; a tab is \"\\t\", in double quotes" } else { "" };
        ModelError::new(format!("`{key}` must be one character, and no line end{hint}"))
    })
}

pub(crate) fn compile(model: &Model, names: &mut Names) -> Loaded<Compiled> {
    let (separator, quote) =
        (model.separator.as_deref().unwrap_or(","), model.quote.as_deref().unwrap_or("\""));
    one_character("separator", separator)?;
    if !quote.is_empty() && one_character("quote", quote)?.to_string() == separator {
        return Err(ModelError::new("`separator` and `quote` are the same"));
    }
    let point =
        one_character("decimal_separator", model.decimal_separator.as_deref().unwrap_or("."))?;
    let (mut columns, mut tags, mut fields) = (Vec::new(), AHashMap::new(), Vec::new());
    let has_header = model.header.unwrap_or(false);
    for (column, position) in model.columns.iter().zip(1..) {
        let name = match column.name.as_str() {
            "" if has_header => {
                return Err(ModelError::new("with `header`, a column needs a `name`"));
            }
            "" => &format!("field{position}"),
            name => name,
        };
        let tag = column.column_type as u32;
        if tags
            .insert(name.as_bytes().to_vec(), tag)
            .is_some_and(|other| has_header && other != tag)
        {
            return Err(ModelError::new(format!("the column {} has two types", Quoted(name))));
        }
        columns.extend((!has_header).then(|| (names.add(name), tag)));
        fields.push(field(name, TYPES[tag as usize].0));
    }
    let (others, note): (fn(&str) -> bool, _) = match has_header {
        true => (|_| true, "and the other columns of the header row"),
        false => (
            |name| name.strip_prefix("field").is_some_and(|number| is_number(number.as_bytes())),
            "unnamed columns are field1, field2 and so on",
        ),
    };
    let record = Outline { others: Some(others), note: note.into(), ..group("record", fields) };
    let root = model.root.as_ref().unwrap_or(&model.name);
    let reader = Delimited {
        root: names.add(root),
        record: names.add("record"),
        separator: separator.into(),
        quote: quote.into(),
        decimal_separator: Some(point).filter(|&point| point != '.'),
        has_header,
        trims: model.trim.unwrap_or(false),
        columns,
        tags,
    };
    Ok(Compiled { root: Some(group(root, vec![repeating(record)])), reader: Box::new(reader) })
}

struct Rows<'r, 'w> {
    model: &'r Delimited,
    out: &'r mut Writer<'w>,
    text: &'w [u8],
    at: usize,
}

impl Rows<'_, '_> {
    #[inline(always)]
    fn eat(&mut self, token: &[u8]) -> bool {
        let is_there = match token {
            [] => false,
            [only] => self.text.get(self.at) == Some(only),
            _ => self.text[self.at..].starts_with(token),
        };
        self.at += if is_there { token.len() } else { 0 };
        is_there
    }

    /// Passes line ends, and says whether a row follows.
    fn next_row(&mut self) -> bool {
        while self.eat(b"\n") || self.eat(b"\r") {}
        self.at < self.text.len()
    }

    #[inline(always)]
    fn skip_spaces(&mut self) {
        while self.model.trims && self.model.separator != b" " && self.eat(b" ") {}
    }

    /// The next value, and whether its row has more.
    #[inline(always)]
    fn value(&mut self) -> Read<(Span, bool)> {
        self.skip_spaces();
        let (start, model) = (self.at, self.model);
        if self.eat(&model.quote) {
            return self.quoted(start);
        }
        let first = model.separator[0];
        loop {
            let rest = &self.text[self.at..];
            let stop = rest.iter().position(|&byte| matches!(byte, b'\n' | b'\r') || byte == first);
            self.at += stop.unwrap_or(rest.len());
            let mut end = self.at;
            let has_more = self.eat(&model.separator);
            if has_more || self.text.get(end) != Some(&first) {
                while model.trims && end > start && self.text[end - 1] == b' ' {
                    end -= 1;
                }
                return Ok((Span::of(start..end), has_more));
            }
            // Another character that starts with the same byte.
            self.at += 1;
        }
    }

    /// `start` is that of the opening quote.
    fn quoted(&mut self, start: usize) -> Read<(Span, bool)> {
        let (quote, mark, mut from) = (&self.model.quote[..], self.out.mark(), self.at);
        let value = loop {
            let rest = &self.text[self.at..];
            let found =
                memchr::memchr_iter(quote[0], rest).find(|&at| rest[at..].starts_with(quote));
            let end =
                self.at + found.ok_or_else(|| self.broken(start, "the quote is not closed"))?;
            self.at = end + quote.len();
            if self.eat(quote) {
                self.out.append(&self.text[from..end + quote.len()])?;
                from = self.at;
            } else if mark == self.out.mark() {
                break Span::of(from..end);
            } else {
                self.out.append(&self.text[from..end])?;
                break self.out.since(mark);
            }
        };
        self.skip_spaces();
        let (is_last, model) =
            (matches!(self.text.get(self.at), None | Some(b'\n' | b'\r')), self.model);
        match is_last || self.eat(&model.separator) {
            true => Ok((value, !is_last)),
            false => Err(self.broken(self.at, "text follows a closing quote")),
        }
    }

    #[cold]
    fn broken(&self, at: usize, cause: &str) -> ContentError {
        let (line, column) = line_and_column(self.text, at);
        broken_body(format!("at byte {at} (line {line}, column {column}): {cause}"))
    }

    /// Adds a column. An empty name stands for the one that its position gives it.
    fn add_column(&mut self, mut name: Span, columns: &mut Vec<(Span, u32)>) -> Read {
        // A header's columns take no node, so they must count against that limit here.
        self.out.check_room(columns.len())?;
        if name.length == 0 {
            let mut text = std::io::Cursor::new([0; 32]);
            _ = write!(text, "field{}", columns.len() + 1);
            name = self.out.span(&text.get_ref()[..text.position() as usize])?;
        }
        let tag = self.model.tags.get(self.out.resolve(name)).filter(|_| self.model.has_header);
        columns.push((name, tag.copied().unwrap_or(0)));
        Ok(())
    }

    /// With the wrong separator a header is one column, and every filter would quietly be unknown.
    fn check_separator(&self, columns: &[(Span, u32)]) -> Read {
        let &[(name, 0)] = columns else { return Ok(()) };
        let name = self.out.resolve(name);
        let is_known = |name: &[u8]| self.model.tags.contains_key(name);
        let divides = |other: &&u8| name.split(|byte| byte == *other).any(is_known);
        match b",;\t|".iter().find(divides).filter(|_| !is_known(name)) {
            Some(&other) => Err(broken_body(format!(
                "the header row is divided by {:?}, which is not the `separator`",
                char::from(other)
            ))),
            None => Ok(()),
        }
    }

    fn record(&mut self, columns: &mut Vec<(Span, u32)>) -> Read {
        let record = self.out.add_group(self.model.record, 0)?;
        for position in 0.. {
            let (value, has_more) = self.value()?;
            if position == columns.len() {
                self.add_column(Span::default(), columns)?;
            }
            let (name, tag) = columns[position];
            let value = match (tag, value.length) {
                (0, _) => Stored::text(value),
                (_, 0) => Stored::NULL,
                _ => Stored::encoded(value),
            };
            self.out.add(name, tag, value)?;
            if !has_more {
                break;
            }
        }
        self.out.close(record);
        Ok(())
    }
}

impl ModelReader for Delimited {
    fn takes_text(&self, _: &Form) -> bool {
        true
    }

    fn read(&self, out: &mut Writer<'_>, input: ModelInput<'_>) -> Read {
        check_depth(3, input.depth)?;
        let (root, columns) = (out.add_group(self.root, 0)?, &mut input.work.spans);
        columns.clone_from(&self.columns);
        let mut rows = Rows { model: self, text: out.source, out, at: 0 };
        let mut has_more = self.has_header && rows.next_row();
        while has_more {
            let name;
            (name, has_more) = rows.value()?;
            rows.add_column(name, columns)?;
        }
        if self.has_header {
            rows.check_separator(columns)?;
        }
        while rows.next_row() {
            rows.record(columns)?;
        }
        out.close(root);
        Ok(())
    }

    fn value<'a>(&self, field: Encoded<'a>) -> Scalar<'a> {
        let Some(to) = TYPES[field.tag as usize].1 else { return Scalar::Text(field.bytes) };
        let has_point = matches!(to, TextType::Decimal | TextType::Float);
        let Some(separator) = self.decimal_separator.filter(|_| has_point) else {
            return field.typed(to, field.bytes);
        };
        let with_point = field.kept(|text| {
            let written = str::from_utf8(field.bytes).ok().filter(|it| !it.contains('.'))?;
            let (whole, fraction) = written.split_once(separator).unzip();
            text.extend_from_slice(whole.unwrap_or(written).as_bytes());
            fraction.map_or(Some(()), |digits| write!(text, ".{digits}").ok())
        });
        with_point.map_or(field.bad("has a point, which is not the `decimal_separator`"), |text| {
            field.typed(to, text)
        })
    }
}
