//! CSV and its like.
//!
//! csv-core would take an unclosed quote, or text after a closing one, for part of a value.

mod heading;
mod rows;

use std::io::Write;

use ahash::AHashMap;
use trommel_message::internal::model::{Encoded, Form, ModelInput, ModelReader, Span, Writer};
use trommel_message::internal::{Outline, Quoted, Scalar, TextType};

use self::rows::Rows;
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
    is_separator_stated: bool,
    /// The name and the tag of each column.
    columns: Vec<(Span, u32)>,
    /// Their places there, for a header.
    by_name: AHashMap<Vec<u8>, usize>,
    by_loose_name: AHashMap<Vec<u8>, usize>,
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
    let (mut columns, mut fields) = (Vec::<(Span, u32)>::new(), Vec::new());
    let (mut by_name, mut by_loose_name) = (AHashMap::new(), AHashMap::new());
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
        let (namesake, mut key) = (by_name.insert(name.into(), columns.len()), Vec::new());
        if namesake.is_some_and(|other| has_header && columns[other].1 != tag) {
            return Err(ModelError::new(format!("the column {} has two types", Quoted(name))));
        }
        heading::loosely(name.as_bytes(), &mut key);
        by_loose_name.entry(key).or_insert(columns.len());
        columns.push((names.add(name), tag));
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
        is_separator_stated: model.separator.is_some(),
        by_name,
        by_loose_name,
    };
    Ok(Compiled { root: Some(group(root, vec![repeating(record)])), reader: Box::new(reader) })
}

impl ModelReader for Delimited {
    fn takes_text(&self, _: &Form) -> bool {
        true
    }

    fn read(&self, out: &mut Writer<'_>, input: ModelInput<'_>) -> Read {
        check_depth(3, input.depth)?;
        let (root, work) = (out.add_group(self.root, 0)?, input.work);
        // MS-DOS's mark for the end of a file.
        let text = out.source.strip_suffix(b"\x1A").unwrap_or(out.source);
        let mut rows = Rows { model: self, text, out, at: 0, separator: &self.separator };
        let is_separator_known = rows.take_stated_separator();
        work.spans.clear();
        let has_rows = rows.next_row();
        let first = rows.at;
        let check = |rows: &Rows<'_, '_>| match is_separator_known {
            true => Ok(()),
            false => rows.check_separator(first),
        };
        if !(self.has_header && has_rows) {
            check(&rows).map(|()| work.spans.extend(&self.columns))?;
        } else if self.columns.is_empty() {
            check(&rows).and_then(|()| rows.header(work))?;
        } else {
            // A header that names one of the columns has shown its separator to be right.
            rows.header(work).or_else(|cause| check(&rows).and(Err(cause)))?;
        }
        while rows.next_row() {
            rows.record(&mut work.spans)?;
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
