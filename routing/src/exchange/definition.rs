//! Exchanges and bindings as they are written.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::{Discriminant, discriminant};

use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize};
use trommel_definitions::internal::Place;

use crate::Dialect;
use crate::options::{allow_builder, builders};

/// How an exchange compares a message with its bindings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ExchangeType {
    /// The binding's key equals the routing key.
    #[default]
    Direct,
    /// Every binding matches.
    Fanout,
    /// The binding's key is a pattern of words between dots: `*` takes one, `#` any number.
    Topic,
    /// The binding's arguments are compared with the message's properties.
    Headers,
}

/// An exchange.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table that defines an exchange")]
#[non_exhaustive]
pub struct Exchange {
    /// Its name, of 1 to 255 bytes.
    pub name: String,
    /// Its type: direct.
    #[serde(default, rename = "type")]
    pub exchange_type: ExchangeType,
    /// The exchange that takes the messages which none of this one's bindings match.
    #[serde(alias = "alternate_exchange", alias = "alternate-exchange")]
    pub alternate: Option<String>,
    #[serde(skip)]
    pub(super) place: Place,
}

impl Exchange {
    /// An exchange without an alternate.
    pub fn new(name: impl Into<String>, exchange_type: ExchangeType) -> Exchange {
        Exchange { name: name.into(), exchange_type, alternate: None, place: Place::default() }
    }

    builders!(alternate: String);
}

/// The value of a binding's argument.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Argument {
    /// Asks only that the header be present. It is `null` in JSON and `{}` in TOML.
    Void,
    /// A boolean.
    Boolean(bool),
    /// An integer.
    Integer(i64),
    /// A floating-point number, which equals an integer of the same value.
    Float(f64),
    /// A string.
    Text(String),
}

macro_rules! arguments_from {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Argument {
            fn from(value: $type) -> Argument {
                Argument::$variant(value.into())
            }
        }
    )*};
}
arguments_from!(bool => Boolean, i32 => Integer, i64 => Integer, f64 => Float, &str => Text);

struct AnyArgument;

impl<'de> Visitor<'de> for AnyArgument {
    type Value = Argument;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, a number, a boolean, or `{}` for any value")
    }

    fn visit_unit<E>(self) -> Result<Argument, E> {
        Ok(Argument::Void)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Argument, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Argument, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Argument, E> {
        Ok(i64::try_from(value).map_or(Argument::Float(value as f64), Argument::Integer))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Argument, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Argument, E> {
        Ok(value.into())
    }

    fn visit_map<M: serde::de::MapAccess<'de>>(self, mut map: M) -> Result<Argument, M::Error> {
        match map.next_key::<serde::de::IgnoredAny>()? {
            None => Ok(Argument::Void),
            Some(_) => Err(serde::de::Error::invalid_type(serde::de::Unexpected::Map, &self)),
        }
    }
}

impl<'de> Deserialize<'de> for Argument {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Argument, D::Error> {
        deserializer.deserialize_any(AnyArgument)
    }
}

/// A binding from an exchange to a queue or to another exchange.
///
/// Bindings that agree in every field are one binding.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table that defines a binding")]
#[non_exhaustive]
pub struct Binding {
    /// The source.
    pub exchange: String,
    /// The queue that it leads to.
    pub queue: Option<String>,
    /// Or else the exchange that it leads to.
    pub to_exchange: Option<String>,
    /// The binding key of a direct or topic exchange: empty.
    #[serde(default, alias = "routing_key")]
    pub key: String,
    /// The headers that a headers exchange compares, and `x-match`.
    #[serde(default)]
    pub arguments: BTreeMap<String, Argument>,
    /// A selector that must be true as well.
    pub selector: Option<String>,
    /// The selector's dialect, if it is not to be chosen automatically.
    pub dialect: Option<Dialect>,
    /// The codes of the [faults](trommel_selector::Warning::is_fault) that its selector may have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    #[serde(skip)]
    pub(super) place: Place,
}

impl Binding {
    fn from_exchange(exchange: String) -> Binding {
        let (queue, to_exchange, key, arguments, selector, dialect, allow, place) =
            Default::default();
        Binding { exchange, queue, to_exchange, key, arguments, selector, dialect, allow, place }
    }

    /// A binding to a queue.
    pub fn queue(exchange: impl Into<String>, queue: impl Into<String>) -> Binding {
        Binding { queue: Some(queue.into()), ..Binding::from_exchange(exchange.into()) }
    }

    /// A binding to another exchange.
    pub fn exchange(source: impl Into<String>, destination: impl Into<String>) -> Binding {
        Binding { to_exchange: Some(destination.into()), ..Binding::from_exchange(source.into()) }
    }

    /// Sets `key`.
    #[must_use]
    pub fn key(self, key: impl Into<String>) -> Binding {
        Binding { key: key.into(), ..self }
    }

    /// Adds to `arguments`.
    #[must_use]
    pub fn argument(mut self, name: impl Into<String>, value: impl Into<Argument>) -> Binding {
        self.arguments.insert(name.into(), value.into());
        self
    }

    builders!(selector: String, dialect: Dialect);
    allow_builder!();

    pub(super) fn destination(&self) -> &str {
        self.queue.as_deref().or(self.to_exchange.as_deref()).unwrap_or_default()
    }

    pub(super) fn identity(&self) -> Identity<'_> {
        let selector = self.selector.as_deref().filter(|text| !text.trim().is_empty());
        Identity {
            destination: (self.queue.as_deref(), self.to_exchange.as_deref()),
            key: &self.key,
            arguments: ArgumentBits(&self.arguments),
            selector: selector.map(|text| (text, self.dialect)),
        }
    }
}

impl Hash for Binding {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.exchange, self.identity()).hash(state);
    }
}

/// Equal for two bindings of one exchange exactly if they are one binding.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Identity<'b> {
    destination: (Option<&'b str>, Option<&'b str>),
    key: &'b str,
    arguments: ArgumentBits<'b>,
    selector: Option<(&'b str, Option<Dialect>)>,
}

/// Arguments whose doubles compare by their bits, so that a NaN equals itself.
struct ArgumentBits<'b>(&'b BTreeMap<String, Argument>);

impl ArgumentBits<'_> {
    fn iter(&self) -> impl Iterator<Item = (&str, Discriminant<Argument>, u64, &str)> {
        self.0.iter().map(|(name, argument)| {
            let (bits, text) = match argument {
                Argument::Void => (0, ""),
                Argument::Boolean(value) => (u64::from(*value), ""),
                Argument::Integer(value) => (value.cast_unsigned(), ""),
                Argument::Float(value) => (value.to_bits(), ""),
                Argument::Text(text) => (0, text.as_str()),
            };
            (name.as_str(), discriminant(argument), bits, text)
        })
    }
}

impl PartialEq for ArgumentBits<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for ArgumentBits<'_> {}

impl Hash for ArgumentBits<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.len().hash(state);
        self.iter().for_each(|argument| argument.hash(state));
    }
}
