//! A filter as selector text.

use trommel_engine::Dialect;

use super::filter::{Term, Test};
use super::values::Value;

/// How a workload's selectors name a field.
#[derive(Clone, Copy)]
pub struct Spelling {
    pub dialect: Dialect,
    pub root: &'static str,
    /// Goes before each step of a path.
    pub prefix: &'static str,
    /// Goes after a path to a value.
    pub suffix: &'static str,
}

impl Spelling {
    pub const PROPERTIES: Spelling =
        Spelling { dialect: Dialect::Sql92, root: "", prefix: "", suffix: "" };

    pub const fn esql(root: &'static str) -> Spelling {
        Spelling { dialect: Dialect::Esql, root, prefix: "", suffix: "" }
    }

    pub fn selector(&self, terms: &[Term]) -> String {
        join(terms, " AND ", |term| self.term(term))
    }

    fn term(&self, term: &Term) -> String {
        let Spelling { root, prefix, suffix, .. } = self;
        let steps = |path: &str| join(path.split('.'), ".", |step| format!("{prefix}{step}"));
        let name = format!("{root}{}{suffix}", steps(term.path));
        match &term.test {
            Test::Compare(operator, value) => format!("{name} {operator} {}", literal(value)),
            Test::Between(low, high) => format!("{name} BETWEEN {low} AND {high}"),
            Test::In(values) => format!("{name} IN ({})", join(values, ", ", literal)),
            Test::NotIn(values) => format!("{name} NOT IN ({})", join(values, ", ", literal)),
            Test::NotEqual(value) => format!("NOT ({name} = {})", literal(value)),
            Test::Prefix(start) => format!("{name} LIKE '{start}%'"),
            Test::Any(value) => {
                let (parent, leaf) = term.path.rsplit_once('.').expect("a nested field");
                let (parent, value) = (steps(parent), literal(value));
                format!("FOR ANY {root}{parent}[] AS L (L.{prefix}{leaf}{suffix} = {value})")
            }
            Test::Or(both) => format!("({} OR {})", self.term(&both[0]), self.term(&both[1])),
            Test::Verbatim(text) => text.clone(),
        }
    }
}

/// No generated value holds a quote.
pub fn literal(value: &Value) -> String {
    match value {
        Value::Text(text) => format!("'{text}'"),
        _ => value.to_string().to_uppercase(),
    }
}

pub fn join<T>(
    items: impl IntoIterator<Item = T>,
    separator: &str,
    spell: impl FnMut(T) -> String,
) -> String {
    items.into_iter().map(spell).collect::<Vec<_>>().join(separator)
}
