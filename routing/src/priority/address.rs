//! Sender and receiver IDs.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use trommel_message::Address;

use crate::Error;
use crate::options::{builders, invalid};

/// A sender or receiver ID. A field that is left out or `*` matches anything; any other must
/// equal the message's, letter case included.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of address fields")]
#[non_exhaustive]
pub struct AddressPattern {
    /// The communication party, up to 60 characters.
    pub party: Option<String>,
    /// The agency that issued the party's name, up to 120 characters.
    pub agency: Option<String>,
    /// The agency's identification scheme, up to 120 characters.
    pub scheme: Option<String>,
    /// The communication component, up to 60 characters.
    pub service: Option<String>,
    /// The interface's name, up to 120 characters.
    pub interface: Option<String>,
    /// The interface's namespace, up to 255 characters.
    pub namespace: Option<String>,
    /// Alternative identifiers. Each stands in for party, agency, scheme and service together,
    /// and has this ID's interface and namespace unless it gives its own.
    pub aliases: Vec<AddressPattern>,
    #[serde(skip)]
    pub(super) place: trommel_definitions::internal::Place,
}

impl AddressPattern {
    /// The pattern that matches every address.
    pub fn new() -> AddressPattern {
        AddressPattern::default()
    }

    builders!(
        party: String, agency: String, scheme: String,
        service: String, interface: String, namespace: String
    );

    /// Adds to `aliases`.
    #[must_use]
    pub fn alias(mut self, alias: AddressPattern) -> AddressPattern {
        self.aliases.push(alias);
        self
    }
}

/// How a filter names a sender or receiver. In a file it is a string or a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum AddressId {
    /// An ID that is defined under this name.
    Named(String),
    /// An ID of the filter's own.
    Inline(Box<AddressPattern>),
}

impl From<&str> for AddressId {
    fn from(name: &str) -> AddressId {
        AddressId::Named(name.into())
    }
}

impl From<AddressPattern> for AddressId {
    fn from(pattern: AddressPattern) -> AddressId {
        AddressId::Inline(Box::new(pattern))
    }
}

/// An untagged derive would hide which key of the table is misspelt.
impl<'de> Deserialize<'de> for AddressId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<AddressId, D::Error> {
        struct NameOrTable;

        impl<'de> Visitor<'de> for NameOrTable {
            type Value = AddressId;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("the name of an ID, or a table of address fields")
            }

            fn visit_str<E>(self, name: &str) -> Result<AddressId, E> {
                Ok(name.into())
            }

            fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<AddressId, M::Error> {
                AddressPattern::deserialize(MapAccessDeserializer::new(map)).map(AddressId::from)
            }
        }
        deserializer.deserialize_any(NameOrTable)
    }
}

/// Each field's name and width.
const FIELDS: [(&str, usize); 6] = [
    ("party", 60),
    ("agency", 120),
    ("scheme", 120),
    ("service", 60),
    ("interface", 120),
    ("namespace", 255),
];

pub(super) const FIELD_COUNT: usize = FIELDS.len();

pub(super) fn field_of(address: &Address, field: usize) -> &str {
    let Address { party, agency, scheme, service, interface, namespace, .. } = address;
    [party, agency, scheme, service, interface, namespace][field]
}

/// The fields that are not `*`, with the values they demand.
type Demands = Vec<(usize, String)>;

/// An ID and then its aliases. With none at all, it matches every address.
#[derive(Clone, Debug, Default)]
pub(super) struct Addresses(Vec<Demands>);

/// A field in which an address differs from an ID.
#[derive(Clone, Copy)]
pub(super) struct Difference<'a> {
    pub field: &'static str,
    pub wanted: &'a str,
    pub found: &'a str,
    pub has_aliases: bool,
}

fn demands(pattern: &AddressPattern, main: &AddressPattern) -> Result<Demands, Error> {
    let values = [
        pattern.party.as_ref(),
        pattern.agency.as_ref(),
        pattern.scheme.as_ref(),
        pattern.service.as_ref(),
        pattern.interface.as_ref().or(main.interface.as_ref()),
        pattern.namespace.as_ref().or(main.namespace.as_ref()),
    ];
    let mut demands = Demands::new();
    for (field, (value, (name, width))) in values.into_iter().zip(FIELDS).enumerate() {
        let Some(value) = value.filter(|value| *value != "*") else { continue };
        if value.contains('*') {
            return Err(invalid(format!("`{name}` may be `*` alone, but no partial wildcard")));
        }
        if value.chars().count() > width {
            return Err(invalid(format!("`{name}` is longer than {width} characters")));
        }
        demands.push((field, value.clone()));
    }
    Ok(demands)
}

impl Addresses {
    pub fn of(pattern: &AddressPattern) -> Result<Addresses, Error> {
        let mut all = vec![demands(pattern, pattern)?];
        for alias in &pattern.aliases {
            if !alias.aliases.is_empty() {
                return Err(invalid("an alias cannot have aliases of its own"));
            }
            let demands = demands(alias, pattern)?;
            if !demands.iter().any(|(field, _)| *field < 4) {
                return Err(invalid("an alias needs a party, agency, scheme or service"));
            }
            all.push(demands);
        }
        Ok(Addresses(if all[0].is_empty() { Vec::new() } else { all }))
    }

    /// For the ID and each alias, what each field must be. One that matches every address has one.
    pub fn patterns(&self) -> impl Iterator<Item = [Option<&str>; FIELD_COUNT]> + Clone {
        let patterns = self.0.iter().map(|demands| {
            let mut pattern = [None; FIELD_COUNT];
            demands.iter().for_each(|(field, value)| pattern[*field] = Some(&**value));
            pattern
        });
        patterns.chain(self.is_any().then_some([None; FIELD_COUNT]))
    }

    pub fn is_any(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` if the address matches.
    #[inline]
    pub fn difference<'a>(&'a self, address: &'a Address) -> Option<Difference<'a>> {
        let differs = |(field, wanted): &&(usize, String)| field_of(address, *field) != wanted;
        let (main, aliases) = self.0.split_first()?;
        let (field, wanted) = main.iter().find(differs)?;
        aliases.iter().all(|alias| alias.iter().any(|demand| differs(&demand))).then(|| {
            let (found, has_aliases) = (field_of(address, *field), !aliases.is_empty());
            Difference { field: FIELDS[*field].0, wanted, found, has_aliases }
        })
    }

    /// Whether it matches every address that `other` does.
    pub fn covers(&self, other: &Addresses) -> bool {
        let is_covered = |narrow: &Demands| {
            self.0.iter().any(|wide| wide.iter().all(|demand| narrow.contains(demand)))
        };
        self.is_any() || (!other.is_any() && other.0.iter().all(is_covered))
    }
}
