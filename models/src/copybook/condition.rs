//! Level 88: whether a field holds one of some values.

use std::borrow::Cow;
use std::cmp::Ordering;

use trommel_message::internal::model::{Encoded, Form};
use trommel_message::internal::{Charset, Quoted, Scalar};

use super::entry::{Entry, Literal};
use super::value::{self, Content, Storage};
use crate::error::Loaded;
use crate::number::Number;

pub(super) struct Condition {
    storage: Storage,
    /// Of the field in a whole record. A group's may vary, and counts as 0.
    length: usize,
    ranges: Vec<(Constant, Option<Constant>)>,
}

enum Constant {
    Number(Number),
    Float(f64),
    /// Filled up with spaces, or else repeated.
    Text {
        text: String,
        is_repeated: bool,
    },
    Bytes {
        bytes: Vec<u8>,
        is_repeated: bool,
    },
}

impl Constant {
    fn of(literal: &Literal, storage: Storage, is_repeated: bool) -> Result<Constant, String> {
        let text = |text: &str, is_repeated| Constant::Text { text: text.to_owned(), is_repeated };
        let misfit = |written| format!("{} is no number that can be compared", Quoted(written));
        Ok(match (literal, storage) {
            (Literal::All(repeated), _) => return Constant::of(repeated, storage, true),
            (Literal::Hex(bytes), _) => Constant::Bytes { bytes: bytes.clone(), is_repeated },
            (Literal::Text(written), _) | (Literal::Number(written), Storage::Text { .. }) => {
                text(written, is_repeated)
            }
            (Literal::Zero, Storage::Text { .. }) => text("0", true),
            (Literal::Zero, _) => {
                return Constant::of(&Literal::Number("0".into()), storage, false);
            }
            (Literal::Number(written), Storage::Float) => {
                Constant::Float(written.parse().map_err(|_| misfit(written))?)
            }
            (Literal::Number(written), _) => {
                Constant::Number(Number::parse(written.as_bytes()).ok_or_else(|| misfit(written))?)
            }
        })
    }
}

impl Condition {
    pub fn new(entry: &Entry, storage: Storage, length: usize) -> Loaded<Condition> {
        if entry.values.is_empty() || entry.picture.is_some() || entry.occurs.is_some() {
            return Err(entry.error("level 88 takes a VALUE, and nothing else"));
        }
        let has_fraction = storage.numeric().is_some_and(|numeric| numeric.places > 0);
        let constant = |literal: &Literal| {
            Constant::of(literal, storage, false).map_err(|cause| entry.error(cause))
        };
        let mut ranges = Vec::new();
        for (first, last) in &entry.values {
            match (first, last) {
                // In a field with a fraction, `1,5` may be one number, and is refused.
                (Literal::Number(list), None) if !has_fraction => {
                    for number in list.split(',') {
                        ranges.push((constant(&Literal::Number(number.to_owned()))?, None));
                    }
                }
                _ => ranges.push((constant(first)?, last.as_ref().map(constant).transpose()?)),
            }
        }
        Ok(Condition { storage, length, ranges })
    }

    pub fn value<'a>(&self, field: Encoded<'a>) -> Scalar<'a> {
        let content = self.storage.content(field.bytes, field.form);
        match content {
            Content::Null => return Scalar::Null,
            Content::Bad(cause) => return field.bad(cause),
            // A group may hold packed numbers, and so is never bad.
            Content::Text { .. } if self.length > 0 => {
                if let bad @ Scalar::Bad { .. } = value::text(field, false) {
                    return bad;
                }
            }
            _ => {}
        }
        let order = |constant: &Constant| match (&content, constant) {
            (Content::Number(own), Constant::Number(other)) => Some(own.compare(*other)),
            (Content::Float(own), Constant::Float(other)) => own.partial_cmp(other),
            (_, Constant::Bytes { bytes, is_repeated }) => {
                self.order(field, bytes.iter().copied().map(Unit::Byte), *is_repeated)
            }
            (_, Constant::Text { text, is_repeated }) => match field.form.charset? {
                Charset::SingleByte(_) => {
                    self.order(field, text.chars().map(Unit::Char), *is_repeated)
                }
                charset => {
                    let bytes = encoded(text, charset)?;
                    self.order(field, bytes.iter().copied().map(Unit::Byte), *is_repeated)
                }
            },
            _ => None,
        };
        Scalar::Boolean(self.ranges.iter().any(|(first, last)| match last {
            None => order(first) == Some(Ordering::Equal),
            Some(last) => {
                order(first).is_some_and(Ordering::is_ge)
                    && order(last).is_some_and(Ordering::is_le)
            }
        }))
    }

    /// As COBOL compares: byte by byte in the record's code page, the shorter side filled up.
    fn order(
        &self,
        field: Encoded<'_>,
        units: impl Iterator<Item = Unit> + Clone,
        is_repeated: bool,
    ) -> Option<Ordering> {
        let (space, own_length) = (value::space(field.form), self.length.max(field.bytes.len()));
        let own = field.bytes.iter().copied().chain(std::iter::repeat(space));
        let count = units.clone().count();
        let (length, written) =
            if is_repeated { (own_length, own_length) } else { (own_length.max(count), count) };
        let others = units.cycle().take(written).chain(std::iter::repeat(Unit::Byte(space)));
        let mut orders =
            own.zip(others).take(length).map(|(byte, unit)| unit.order(byte, field.form));
        orders.find(|order| *order != Some(Ordering::Equal)).unwrap_or(Some(Ordering::Equal))
    }
}

fn encoded(text: &str, charset: Charset) -> Option<Cow<'_, [u8]>> {
    match charset.leaves_unchanged(text.as_bytes()) {
        true => Some(text.as_bytes().into()),
        false => charset.encode(text).map(Cow::Owned),
    }
}

#[derive(Clone, Copy)]
enum Unit {
    Byte(u8),
    Char(char),
}

impl Unit {
    /// How `byte` compares with it. `None` if the code page lacks it.
    fn order(self, byte: u8, form: &Form) -> Option<Ordering> {
        match self {
            Unit::Byte(other) => Some(byte.cmp(&other)),
            Unit::Char(c) => Some(byte.cmp(&form.charset?.single_byte(c)?)),
        }
    }
}
