//! Typed properties that the caller sets beside the buffer.

use ahash::AHashSet;
use serde_json::Value;

use crate::prefetch::prefetch_all;
use crate::tape::{Scalar, Shrink};
use crate::{FieldError, Reason};

/// The value of a message property. Narrower MQ types are widened to these.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Property<'a> {
    /// Set to null, which selectors cannot tell from absent.
    Null,
    /// A boolean.
    Boolean(bool),
    /// An integer.
    Integer(i64),
    /// A floating-point number.
    Float(f64),
    /// A string. It should be UTF-8; any other bytes are compared as they are.
    Text(&'a [u8]),
    /// A byte string.
    Bytes(&'a [u8]),
}

impl From<bool> for Property<'_> {
    fn from(value: bool) -> Self {
        Property::Boolean(value)
    }
}

macro_rules! from_numbers {
    ($variant:ident: $($type:ty),*) => {$(
        impl From<$type> for Property<'_> {
            fn from(value: $type) -> Self {
                Property::$variant(value.into())
            }
        }
    )*};
}

from_numbers!(Integer: i8, i16, i32, i64, u8, u16, u32);
from_numbers!(Float: f32, f64);

impl<'a> From<&'a str> for Property<'a> {
    fn from(value: &'a str) -> Self {
        Property::Text(value.as_bytes())
    }
}

impl<'a> From<&'a String> for Property<'a> {
    fn from(value: &'a String) -> Self {
        value.as_str().into()
    }
}

impl<'a, T: Into<Property<'a>>> From<Option<T>> for Property<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Property::Null, T::into)
    }
}

/// Fails for an array, an object, and an integer beyond 64 signed bits.
impl<'a> TryFrom<&'a Value> for Property<'a> {
    type Error = FieldError;

    fn try_from(value: &'a Value) -> Result<Self, FieldError> {
        let property = match value {
            Value::Null => Some(Property::Null),
            Value::Bool(value) => Some(Property::Boolean(*value)),
            Value::Number(number) if number.is_f64() => number.as_f64().map(Property::Float),
            Value::Number(number) => number.as_i64().map(Property::Integer),
            Value::String(text) => Some(text.into()),
            Value::Array(_) | Value::Object(_) => None,
        };
        let text = "a property must be a string, a 64-bit number, a boolean or null";
        property.ok_or_else(|| FieldError::new(Reason::OPTIONS_ERROR, text))
    }
}

impl<'a> From<Property<'a>> for Scalar<'a> {
    #[inline]
    fn from(property: Property<'a>) -> Scalar<'a> {
        match property {
            Property::Null => Scalar::Null,
            Property::Boolean(value) => Scalar::Boolean(value),
            Property::Integer(value) => Scalar::Integer(value),
            Property::Float(value) => Scalar::Float(value),
            Property::Text(value) => Scalar::Text(value),
            Property::Bytes(value) => Scalar::Bytes(value),
        }
    }
}

impl Property<'_> {
    /// `usr.flag` and `flag` are one property, known by the shorter name.
    #[inline]
    pub fn canonical_name(name: &str) -> &str {
        name.strip_prefix("usr.").filter(|rest| !rest.contains('.')).unwrap_or(name)
    }
}

#[derive(Clone, Copy, Debug)]
enum Stored {
    Plain(Plain),
    Text { length: u32 },
    Bytes { length: u32 },
}

#[derive(Clone, Copy, Debug)]
enum Plain {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
}

/// The name starts at `start` in the list's bytes, and any text or byte value follows it.
#[derive(Clone, Copy, Debug)]
struct PropertySlot {
    start: u32,
    name_length: u32,
    value: Stored,
}

/// Setting only appends, and the latest entry of a name counts, so that it needs no search.
#[derive(Clone, Debug, Default)]
pub(crate) struct PropertyList {
    bytes: Vec<u8>,
    entries: Vec<PropertySlot>,
    size_after_compacting: usize,
    /// Whether any name is in a folder other than `usr`.
    pub(crate) has_dotted_name: bool,
}

impl PropertyList {
    const LONGEST_NAME: usize = 4095;
    const MOST_BYTES: usize = 1 << 30;

    #[inline]
    pub(crate) fn set(&mut self, name: &str, value: Property<'_>) -> Result<(), FieldError> {
        let dotted = name.as_bytes().contains(&b'.');
        let name = if dotted { Property::canonical_name(name) } else { name };
        if name.is_empty() {
            return Err(FieldError::new(Reason::PROPERTY_NAME_ERROR, "a property's name is empty"));
        }
        if name.len() > Self::LONGEST_NAME && name.chars().count() > Self::LONGEST_NAME {
            let text = "a property's name is longer than 4095 characters";
            return Err(FieldError::new(Reason::PROPERTY_NAME_LENGTH_ERR, text));
        }
        if self.bytes.len() > 2 * self.size_after_compacting + (64 << 10) {
            self.compact()?;
        }
        self.has_dotted_name |= dotted && name.contains('.');
        self.push(name.as_bytes(), value)
    }

    #[inline]
    fn push(&mut self, name: &[u8], value: Property<'_>) -> Result<(), FieldError> {
        let (value, tail): (_, &[u8]) = match value {
            Property::Null => (Stored::Plain(Plain::Null), &[]),
            Property::Boolean(value) => (Stored::Plain(Plain::Boolean(value)), &[]),
            Property::Integer(value) => (Stored::Plain(Plain::Integer(value)), &[]),
            Property::Float(value) => (Stored::Plain(Plain::Float(value)), &[]),
            Property::Text(text) => (Stored::Text { length: text.len() as u32 }, text),
            Property::Bytes(bytes) => (Stored::Bytes { length: bytes.len() as u32 }, bytes),
        };
        let (start, added) = (self.bytes.len(), name.len() + tail.len());
        if start + added > Self::MOST_BYTES
            || self.bytes.try_reserve(added).is_err()
            || self.entries.try_reserve(1).is_err()
        {
            return Err(FieldError::new(
                Reason::STORAGE_NOT_AVAILABLE,
                "the properties are too large",
            ));
        }
        self.bytes.extend_from_slice(name);
        self.bytes.extend_from_slice(tail);
        self.entries.push(PropertySlot {
            start: start as u32,
            name_length: name.len() as u32,
            value,
        });
        Ok(())
    }

    /// Drops replaced values, so that a message set again and again does not grow.
    #[cold]
    fn compact(&mut self) -> Result<(), FieldError> {
        let mut kept = PropertyList { has_dotted_name: self.has_dotted_name, ..Default::default() };
        for (name, value) in self.current() {
            kept.push(name, value)?;
        }
        kept.size_after_compacting = kept.bytes.len();
        *self = kept;
        Ok(())
    }

    /// Each name once, with its latest value, in the order set.
    pub(crate) fn current(&self) -> Vec<(&[u8], Property<'_>)> {
        let mut seen = AHashSet::with_capacity(self.len());
        let mut current = Vec::with_capacity(self.len());
        current.extend(self.latest_first().filter(|(name, _)| seen.insert(*name)));
        current.reverse();
        current
    }

    #[inline]
    pub(crate) fn latest_first(&self) -> impl Iterator<Item = (&[u8], Property<'_>)> {
        self.entries.iter().rev().map(|entry| self.read(entry))
    }

    /// The entry at this position of [`Self::latest_first`].
    pub(crate) fn get(&self, position: usize) -> (&[u8], Property<'_>) {
        self.read(&self.entries[self.entries.len() - 1 - position])
    }

    #[inline]
    fn read(&self, entry: &PropertySlot) -> (&[u8], Property<'_>) {
        let (name, tail) = self.bytes[entry.start as usize..].split_at(entry.name_length as usize);
        let value = match entry.value {
            Stored::Plain(Plain::Null) => Property::Null,
            Stored::Plain(Plain::Boolean(value)) => Property::Boolean(value),
            Stored::Plain(Plain::Integer(value)) => Property::Integer(value),
            Stored::Plain(Plain::Float(value)) => Property::Float(value),
            Stored::Text { length } => Property::Text(&tail[..length as usize]),
            Stored::Bytes { length } => Property::Bytes(&tail[..length as usize]),
        };
        (name, value)
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch_all(&self.entries);
        prefetch_all(&self.bytes);
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn size(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.clear_and_shrink();
        self.entries.clear_and_shrink();
        self.size_after_compacting = 0;
        self.has_dotted_name = false;
    }
}

impl<'a> crate::tape::Scalar<'a> {
    /// For the value of a property.
    pub fn to_property(self) -> Property<'a> {
        match self {
            Self::Boolean(value) => Property::Boolean(value),
            Self::Integer(value) => Property::Integer(value),
            Self::Float(value) => Property::Float(value),
            Self::Text(text) => Property::Text(text),
            Self::Bytes(bytes) => Property::Bytes(bytes),
            _ => Property::Null,
        }
    }
}
