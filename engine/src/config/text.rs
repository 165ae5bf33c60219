//! The text of a configuration, and the lines on which its values stand.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use toml::de::{DeTable, DeValue};
use trommel_definitions::internal::{Defined, Place, error};
use trommel_message::internal::{Escaped, JsonRecord, decode_text_file, line_and_column};
use trommel_message::{FileError, Reason};

use crate::Error;

#[derive(Clone, Copy, Default)]
pub(super) enum Format {
    #[default]
    Toml,
    Json,
}

#[derive(Clone, Default)]
pub(super) struct ConfigText {
    path: Option<PathBuf>,
    text: String,
    format: Format,
    /// Whether there is a text at all, and not only calls.
    is_given: bool,
    forgotten: Vec<&'static str>,
}

pub(super) fn place_of_file(path: &Path) -> Place {
    Place { file: Some(path.to_string_lossy().into()), line: None }
}

pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// It has no place, so that it can be given that of the line which names the file.
pub(super) fn unreadable(path: &Path, cause: &io::Error) -> Error {
    let text = format!("cannot read `{}`: {cause}", Escaped(&path.to_string_lossy()));
    error(Reason::RESOURCE_PROBLEM, text)
}

pub(super) fn malformed(file: &Place, cause: &FileError) -> Error {
    file.on_line(cause.line()).mark(error(Reason::OPTIONS_ERROR, cause.text()))
}

pub(super) fn read_text(path: &Path) -> Result<String, Error> {
    let bytes = fs::read(path).map_err(|cause| unreadable(path, &cause))?;
    decode_text_file(&bytes).map_err(|cause| malformed(&place_of_file(path), &cause))
}

impl ConfigText {
    pub fn load(path: &Path) -> Result<ConfigText, Error> {
        let format = match extension(path).as_str() {
            "json" => Format::Json,
            "mqsc" | "ini" | "jsonl" => {
                let text = "this is no configuration; name it in the `include` of a TOML file";
                return Err(place_of_file(path).mark(error(Reason::OPTIONS_ERROR, text)));
            }
            _ => Format::Toml,
        };
        Ok(ConfigText {
            path: Some(path.to_owned()),
            text: read_text(path)?,
            format,
            is_given: true,
            ..ConfigText::default()
        })
    }

    pub fn from_text(text: &str, format: Format) -> ConfigText {
        let text = text.trim_start_matches('\u{FEFF}').to_owned();
        ConfigText { text, format, is_given: true, ..ConfigText::default() }
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn place(&self) -> Place {
        self.path.as_deref().map(place_of_file).unwrap_or_default()
    }

    pub fn place_if_blank(&self) -> Option<Place> {
        (self.is_given && self.text.trim().is_empty()).then(|| self.place())
    }

    /// A path that the text names.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).join(path)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let parsed = match self.format {
            Format::Toml => toml::from_str(&self.text).map_err(|cause| {
                let line = cause.span().map(|at| line_and_column(self.text.as_bytes(), at.start).0);
                (line, JsonRecord::error_text(&cause.message()) + toml_hint(cause.message()))
            }),
            Format::Json => serde_json::from_str(&self.text)
                .map_err(|cause| (Some(cause.line()), JsonRecord::error_text(&cause))),
        };
        parsed.map_err(|(line, text)| {
            self.place().on_line(line).mark(error(Reason::OPTIONS_ERROR, text))
        })
    }

    /// What stands under this top-level key is no longer what the text says.
    pub fn forget(&mut self, key: &'static str) {
        self.forgotten.push(key);
    }

    /// The place of the value that these keys lead to.
    pub fn place_of(&self, keys: &[&str]) -> Place {
        self.place().on_line(self.lines(keys).first().copied())
    }

    /// Gives each element of the array that these keys lead to its place; or each member of the
    /// table, in the order of their keys.
    pub fn locate<T>(&self, keys: &[&str], elements: Vec<T>) -> Vec<Defined<T>> {
        let lines = if elements.is_empty() { Vec::new() } else { self.lines(keys) };
        let (file, mut lines) = (self.place(), lines.into_iter().skip(1));
        elements.into_iter().map(|value| Defined::new(value, file.on_line(lines.next()))).collect()
    }

    /// The line of a value, and then those of its elements or members.
    fn lines(&self, keys: &[&str]) -> Vec<usize> {
        let offsets = match self.format {
            _ if self.forgotten.contains(&keys[0]) => None,
            Format::Toml => toml_offsets(&self.text, keys),
            Format::Json => json_offsets(&self.text, keys),
        };
        let starts: Vec<usize> = self.text.match_indices('\n').map(|(at, _)| at + 1).collect();
        let line_of = |offset: usize| starts.partition_point(|&start| start <= offset) + 1;
        offsets.into_iter().flatten().map(line_of).collect()
    }
}

fn toml_hint(cause: &str) -> &'static str {
    if cause.starts_with("invalid type: map, expected a sequence") {
        "; a section that can be repeated has double brackets, as in `[[subscription]]`"
    } else if ["unknown field `include`", "unknown field `allow`"]
        .iter()
        .any(|it| cause.starts_with(it))
    {
        "; for the whole file, it must stand before the first section"
    } else if cause.starts_with("unknown field `keep_coa_cod`") {
        "; it belongs in [messages]"
    } else {
        ""
    }
}

fn toml_offsets(text: &str, keys: &[&str]) -> Option<Vec<usize>> {
    let root = DeTable::parse(text).ok()?;
    let (first, rest) = keys.split_first()?;
    let value =
        rest.iter().try_fold(root.get_ref().get(*first)?, |at, key| at.get_ref().get(*key))?;
    let inside: Vec<_> = match value.get_ref() {
        DeValue::Array(elements) => elements.iter().collect(),
        DeValue::Table(members) => {
            let members = members.iter().map(|(key, member)| (key.get_ref(), member));
            members.collect::<BTreeMap<_, _>>().into_values().collect()
        }
        _ => Vec::new(),
    };
    Some([value].into_iter().chain(inside).map(|part| part.span().start).collect())
}

fn json_offsets(text: &str, keys: &[&str]) -> Option<Vec<usize>> {
    let members = |at| serde_json::from_str::<BTreeMap<String, &RawValue>>(at).ok();
    let value = keys.iter().try_fold(text, |at, key| Some(members(at)?.get(*key)?.get()))?;
    let inside = serde_json::from_str::<Vec<&RawValue>>(value)
        .unwrap_or_else(|_| members(value).unwrap_or_default().into_values().collect());
    // A raw value borrows from `text`.
    let offset = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
    Some([value].into_iter().chain(inside.iter().map(|part| part.get())).map(offset).collect())
}
