//! Why rules are refused.

use trommel_message::Reason;
use trommel_selector::CompileError;

/// A rule or an ini file cannot be used. It displays as its line, if it has one, and its text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{text}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct Error {
    text: String,
    line: Option<usize>,
    selector: Option<Box<(CompileError, String)>>,
}

impl Error {
    pub(crate) fn new(line: impl Into<Option<usize>>, text: impl Into<String>) -> Error {
        Error { text: text.into(), line: line.into(), selector: None }
    }

    pub(crate) fn caused_by(self, cause: CompileError, selector: &str) -> Error {
        Error { selector: Some(Box::new((cause, selector.to_owned()))), ..self }
    }

    /// That of a selector's error, and else `MQRC_OPTIONS_ERROR`.
    pub fn reason(&self) -> Reason {
        self.compile_error().map_or(Reason::OPTIONS_ERROR, CompileError::reason)
    }

    /// The cause, without the line.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line of the ini file, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// What is wrong with a selector, if that is the cause.
    pub fn compile_error(&self) -> Option<&CompileError> {
        self.selector.as_ref().map(|failed| &failed.0)
    }

    /// The text of that selector.
    pub fn selector(&self) -> Option<&str> {
        self.selector.as_ref().map(|failed| failed.1.as_str())
    }
}
