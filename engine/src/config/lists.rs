//! The `[[list]]` tables of a configuration.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::Deserialize;
use trommel_definitions::internal::{Defined, Place, error};
use trommel_message::Reason;
use trommel_selector::{List, ListBuilder, ListType, Lists, SettingError};

use super::list_file::{add_column, add_lines};
use super::text::{extension, malformed, place_of_file, read_text};
use crate::Error;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table that defines a list")]
pub(super) struct ListTable {
    name: String,
    pub file: Option<PathBuf>,
    column: Option<String>,
    values: Option<Vec<Written>>,
    #[serde(rename = "type")]
    list_type: Option<ListType>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "`values` holds texts and numbers")]
enum Written {
    Text(String),
    Integer(i64),
    Fraction(f64),
}

fn refusal(text: impl ToString) -> Error {
    error(Reason::OPTIONS_ERROR, text.to_string())
}

impl ListTable {
    fn read(&self) -> Result<List, Error> {
        match (&self.file, &self.column, &self.values) {
            (Some(path), _, None) => self.read_file(path),
            (None, None, Some(values)) => self.read_values(values).map_err(refusal),
            (None, Some(_), _) => Err(refusal("`column` needs a `file`")),
            _ => Err(refusal("give either `file` or `values`")),
        }
    }

    /// Without a type, numbers make a list of numbers, as they do when they are written out.
    fn read_values(&self, values: &[Written]) -> Result<List, SettingError> {
        let implied =
            values.iter().fold(ListType::Integer, |so_far, value| match (so_far, value) {
                (ListType::Character, _) | (_, Written::Text(_)) => ListType::Character,
                (_, Written::Fraction(_)) => ListType::Decimal,
                (_, Written::Integer(_)) => so_far,
            });
        let texts = values.iter().map(|value| match value {
            Written::Text(text) => text.clone(),
            Written::Integer(number) => number.to_string(),
            Written::Fraction(number) => number.to_string(),
        });
        List::new(self.list_type.unwrap_or(implied), texts)
    }

    fn read_file(&self, path: &Path) -> Result<List, Error> {
        let (text, file) = (read_text(path)?, place_of_file(path));
        let lines = text.bytes().filter(|&byte| byte == b'\n').count();
        let mut list = ListBuilder::new(self.list_type.unwrap_or_default(), lines + 1);
        let added = match &self.column {
            _ if text.trim().is_empty() => Ok(()),
            Some(column) => add_column(&mut list, &text, column),
            None => add_lines(&mut list, &text, extension(path) == "csv"),
        };
        added.map_err(|cause| malformed(&file, &cause))?;
        list.finish().map_err(|cause| file.mark(refusal(cause)))
    }
}

#[derive(Clone, Default)]
pub(super) struct DefinedLists {
    tables: Vec<Defined<ListTable>>,
    /// Each takes the place of a table with its name.
    given: Vec<(String, List)>,
    /// The files are read once, so that all parts of an engine have the same.
    read: OnceLock<Result<Vec<(String, List)>, Error>>,
}

impl DefinedLists {
    pub fn add(&mut self, table: Defined<ListTable>) {
        self.tables.push(table);
        self.read.take();
    }

    pub fn set(&mut self, name: &str, list: List) {
        self.tables.retain(|table| table.value.name != name);
        self.given.retain(|(other, _)| other != name);
        self.given.push((name.to_owned(), list));
        self.read.take();
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        let given = self.given.iter().map(|(name, _)| name);
        self.tables.iter().map(|table| &table.value.name).chain(given)
    }

    /// Each call gives lists that can be replaced without changing those of another.
    pub fn lists(&self) -> Result<Lists, Error> {
        Lists::new(self.read.get_or_init(|| self.read_all()).clone()?).map_err(refusal)
    }

    fn read_all(&self) -> Result<Vec<(String, List)>, Error> {
        let mut all = self.given.clone();
        for Defined { value: table, place, .. } in &self.tables {
            all.push((table.name.clone(), read_new(table, place, &all)?));
        }
        Ok(all)
    }
}

fn read_new(table: &ListTable, place: &Place, others: &[(String, List)]) -> Result<List, Error> {
    Lists::check_name(&table.name).map_err(|cause| place.mark(refusal(cause)))?;
    let list = match others.iter().any(|(name, _)| *name == table.name) {
        true => Err(error(Reason::OBJECT_ALREADY_EXISTS, "it is defined twice")),
        false => table.read(),
    };
    list.map_err(|cause| place.mark(cause.about("list", &table.name)))
}
