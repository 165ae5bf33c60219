//! FIX in tag=value form.
//!
//! `dictionary` says what tags mean, `fields` finds the messages in a text and steps through their
//! fields, and `tree` writes those with their groups.

mod dictionary;
mod fields;
mod tree;

use std::collections::BTreeMap;

use trommel_message::internal::model::{
    Encoded, Form, ModelInput, ModelReader, NextMessage, Span, Writer,
};
use trommel_message::internal::{Charset, Scalar, TextType};
use trommel_selector::internal::fraction_micros;

use self::dictionary::{Dictionary, Type};
use crate::Model;
use crate::error::Loaded;
use crate::reader::{Compiled, Names, Read, check_depth, days, is_number, small_number};
use crate::schema::Schema;

const BEGIN_STRING: u32 = 8;
const BODY_LENGTH: u32 = 9;
const CHECK_SUM: u32 = 10;
const MSG_TYPE: u32 = 35;
const SOH: u8 = 1;

struct Known {
    /// Empty if that is its name.
    alias: String,
    field_type: Type,
}

/// What reading needs to know of a tag.
#[derive(Clone, Copy, Default)]
struct Meaning {
    /// Empty for a high tag that is unknown.
    name: Span,
    /// Its place in [`Fix::known`].
    known: u32,
    role: Role,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Text,
    Typed,
    /// Its value may hold the delimiter.
    Data,
    /// It frames the message, or counts a group in some message.
    Structure,
}

struct Fix {
    root: Span,
    /// A node's tag is its place here. The first stands for every unknown field.
    known: Vec<Known>,
    /// By FIX's tags: the usual ones, and the rest.
    low_tags: Vec<Meaning>,
    high_tags: BTreeMap<u32, Meaning>,
    dictionary: Dictionary,
    verifies: bool,
}

pub(crate) fn compile(
    model: &Model,
    schema: Option<&Schema>,
    names: &mut Names,
) -> Loaded<Compiled> {
    let (dictionary, mut high_tags) = (Dictionary::new(schema)?, BTreeMap::new());
    let unknown = |tag| Meaning { name: names.add(&format!("T{tag}")), ..Meaning::default() };
    let mut low_tags: Vec<_> = (0..2048).map(unknown).collect();
    let mut known = vec![Known { alias: String::new(), field_type: Type::Character }];
    for (&tag, &(ref name, field_type)) in &dictionary.fields {
        let mut scopes = dictionary.messages.values().chain([&dictionary.common]);
        let role = match (tag, field_type) {
            (BEGIN_STRING | BODY_LENGTH | CHECK_SUM | MSG_TYPE, _) => Role::Structure,
            (_, Type::Data(_)) => Role::Data,
            _ if scopes.any(|groups| groups.contains_key(&tag)) => Role::Structure,
            (_, Type::Character) => Role::Text,
            _ => Role::Typed,
        };
        let meaning = Meaning { name: names.add(name), known: known.len() as u32, role };
        match low_tags.get_mut(tag as usize) {
            Some(place) => *place = meaning,
            None => _ = high_tags.insert(tag, meaning),
        }
        let alias = Some(format!("T{tag}")).filter(|alias| alias != name).unwrap_or_default();
        known.push(Known { alias, field_type });
    }
    let (root, verifies) = (Some(dictionary.outline()), model.verify.unwrap_or(false));
    let reader = Fix { root: names.add("FIX"), known, low_tags, high_tags, dictionary, verifies };
    Ok(Compiled { root, reader: Box::new(reader) })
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

    fn read(&self, out: &mut Writer<'_>, input: ModelInput<'_>) -> Read {
        check_depth(2, input.depth)?;
        tree::write(self, out, input)
    }

    fn has_batches(&self) -> bool {
        true
    }

    fn next_message(&self, text: &[u8], is_all: bool) -> NextMessage {
        fields::next_message(self, text, is_all)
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
