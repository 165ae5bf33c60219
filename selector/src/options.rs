//! How a selector is compiled.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use trommel_message::internal::Escaped;

use crate::SettingError;

/// The language of a selector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Dialect {
    /// IBM MQ's own selectors, on properties and the MQMD.
    #[serde(alias = "SQL92")]
    Sql92,
    /// App Connect's filters, which also read headers and the body.
    #[serde(alias = "ESQL")]
    Esql,
}

/// `sql92` or `esql`.
impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["sql92", "esql"][*self as usize])
    }
}

impl FromStr for Dialect {
    type Err = SettingError;

    fn from_str(name: &str) -> Result<Dialect, SettingError> {
        let found = [Dialect::Sql92, Dialect::Esql]
            .into_iter()
            .find(|dialect| dialect.to_string().eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            SettingError(format!("`{}` is no dialect; they are `sql92` and `esql`", Escaped(name)))
        })
    }
}

/// Options for [`Selector::compile_with`](crate::Selector::compile_with). Cloning is cheap.
///
/// ```
/// use trommel_selector::{CompileOptions, Selector};
///
/// let options = CompileOptions::new().namespace("pain", "urn:iso:std:iso:20022:tech:xsd:pain.001.001.03");
/// let selector = Selector::compile_with("EXISTS(Body.pain:Document[])", &options)?;
/// assert!(selector.to_string().contains("{'urn:iso:std:iso:20022:tech:xsd:pain.001.001.03'}:Document"));
/// # Ok::<(), trommel_selector::CompileError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CompileOptions {
    dialect: Option<Dialect>,
    /// `None` for the defaults. A million selectors share one, whatever their dialects.
    rest: Option<Arc<Rest>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
struct Rest {
    namespaces: BTreeMap<String, String>,
    any_namespace: bool,
    max_length: usize,
    max_nesting: usize,
}

static DEFAULTS: Rest = Rest {
    namespaces: BTreeMap::new(),
    any_namespace: false,
    max_length: 10_240,
    max_nesting: 100,
};

impl Default for Rest {
    fn default() -> Rest {
        DEFAULTS.clone()
    }
}

impl CompileOptions {
    /// Automatic choice of dialect, IBM's rule for namespaces, and IBM MQ's limit on length.
    pub fn new() -> CompileOptions {
        CompileOptions::default()
    }

    /// With `None`, a selector is SQL92 if it is valid as that, and else ESQL.
    #[must_use]
    pub fn dialect(self, dialect: impl Into<Option<Dialect>>) -> CompileOptions {
        CompileOptions { dialect: dialect.into(), ..self }
    }

    /// Declares a prefix for ESQL paths, as in `Body.prefix:Document`.
    #[must_use]
    pub fn namespace(self, prefix: &str, uri: &str) -> CompileOptions {
        self.changed(|rest| _ = rest.namespaces.insert(prefix.to_owned(), uri.to_owned()))
    }

    /// Makes a name without a namespace match in any, as `*:name` does. By default it matches
    /// only fields in no namespace, as in App Connect.
    #[must_use]
    pub fn any_namespace(self, enabled: bool) -> CompileOptions {
        self.changed(|rest| rest.any_namespace = enabled)
    }

    /// The most bytes in a selector: 10,240. More than 1 MiB is never accepted.
    #[must_use]
    pub fn max_length(self, bytes: usize) -> CompileOptions {
        self.changed(|rest| rest.max_length = bytes)
    }

    /// How deep a selector may nest: 100. More than 10,000 is never accepted.
    #[must_use]
    pub fn max_nesting(self, depth: usize) -> CompileOptions {
        self.changed(|rest| rest.max_nesting = depth)
    }

    fn changed(self, change: impl FnOnce(&mut Rest)) -> CompileOptions {
        let mut rest = self.rest.unwrap_or_default();
        change(Arc::make_mut(&mut rest));
        CompileOptions { dialect: self.dialect, rest: Some(rest).filter(|rest| **rest != DEFAULTS) }
    }

    fn rest(&self) -> &Rest {
        self.rest.as_deref().unwrap_or(&DEFAULTS)
    }

    pub(crate) fn chosen_dialect(&self) -> Option<Dialect> {
        self.dialect
    }

    pub(crate) fn namespace_of(&self, prefix: &str) -> Option<&str> {
        self.rest().namespaces.get(prefix).map(String::as_str)
    }

    pub(crate) fn prefix_of(&self, uri: &[u8]) -> Option<&str> {
        self.rest()
            .namespaces
            .iter()
            .find(|(_, known)| known.as_bytes() == uri)
            .map(|(prefix, _)| prefix.as_str())
    }

    pub(crate) fn matches_any_namespace(&self) -> bool {
        self.rest().any_namespace
    }

    pub(crate) fn length_limit(&self) -> usize {
        self.rest().max_length.min(1 << 20)
    }

    pub(crate) fn nesting_limit(&self) -> usize {
        self.rest().max_nesting.min(10_000)
    }
}

/// The stored form: one flat object. State files hold it, so its keys never change.
#[derive(Deserialize, Serialize)]
struct Stored {
    dialect: Option<Dialect>,
    #[serde(flatten)]
    rest: Rest,
}

impl Serialize for CompileOptions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored { dialect: self.dialect, rest: self.rest().clone() }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for CompileOptions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<CompileOptions, D::Error> {
        let stored = Stored::deserialize(deserializer)?;
        Ok(CompileOptions::new().dialect(stored.dialect).changed(|rest| *rest = stored.rest))
    }
}
