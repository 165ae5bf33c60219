//! A model that is refused when it is loaded.

use std::path::{Path, PathBuf};

use trommel_message::internal::{Escaped, Quoted};

/// A model's keys or schema are faulty, or use what trommel does not offer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.describe())]
pub struct ModelError {
    position: usize,
    file: Option<PathBuf>,
    line: Option<usize>,
    text: String,
}

pub(crate) type Loaded<T> = Result<T, ModelError>;

impl ModelError {
    /// About the model's keys.
    pub(crate) fn new(text: impl Into<String>) -> ModelError {
        ModelError { position: 0, file: None, line: None, text: text.into() }
    }

    /// About its schema.
    pub(crate) fn at(line: usize, text: impl Into<String>) -> ModelError {
        ModelError { line: Some(line), ..ModelError::new(text) }
    }

    /// Has no effect on an error without a line, or with a file.
    pub(crate) fn in_file(self, file: Option<&Path>) -> ModelError {
        let file = self.file.or_else(|| self.line.and(file).map(Path::to_owned));
        ModelError { file, ..self }
    }

    pub(crate) fn of_model(self, position: usize, name: &str) -> ModelError {
        let within = match (&self.file, self.line) {
            (None, Some(line)) => format!(", line {line} of its `text`"),
            _ => String::new(),
        };
        let text = format!("model {}{within}: {}", Quoted(name), self.text);
        ModelError { position, text, ..self }
    }

    /// The model's place among those given, counted from 0.
    pub fn position(&self) -> usize {
        self.position
    }

    /// The schema file at fault, if it is one.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The line in that file, or else in the model's `text`, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// The model and the cause, without the file.
    pub fn text(&self) -> &str {
        &self.text
    }

    fn describe(&self) -> String {
        match self.file.as_ref().zip(self.line) {
            Some((file, line)) => {
                format!("{}, line {line}: {}", Escaped(&file.to_string_lossy()), self.text)
            }
            None => self.text.clone(),
        }
    }
}
