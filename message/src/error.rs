//! The errors of this crate. Their texts name places, never message content.

use std::sync::Arc;

use crate::Reason;

/// A message, or the part of it that was needed, cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.text())]
pub struct ContentError {
    detail: Reason,
    /// With a NUL behind it, as all texts of an outcome have.
    text: Arc<str>,
}

impl ContentError {
    #[cold]
    pub(crate) fn new(detail: Reason, text: impl AsRef<str>) -> ContentError {
        ContentError { detail, text: [text.as_ref(), "\0"].concat().into() }
    }

    #[cold]
    pub(crate) fn out_of_memory() -> ContentError {
        ContentError::new(Reason::STORAGE_NOT_AVAILABLE, "not enough memory to parse the message")
    }

    /// `MQRC_CONTENT_ERROR`, or `MQRC_MSG_TOO_BIG_FOR_Q_MGR` for a message over the size limit.
    pub fn reason(&self) -> Reason {
        match self.detail {
            Reason::MSG_TOO_BIG_FOR_Q_MGR => self.detail,
            _ => Reason::CONTENT_ERROR,
        }
    }

    /// The finer reason, such as `MQRC_RFH_ERROR`.
    pub fn detail(&self) -> Reason {
        self.detail
    }

    /// The cause and the place.
    pub fn text(&self) -> &str {
        &self.text[..self.text.len() - 1]
    }
}

/// A value does not fit a descriptor field, a property or a header.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct FieldError {
    reason: Reason,
    text: String,
}

impl FieldError {
    pub(crate) fn new(reason: Reason, text: impl Into<String>) -> FieldError {
        FieldError { reason, text: text.into() }
    }

    /// The nearest MQ reason code.
    pub fn reason(&self) -> Reason {
        self.reason
    }
}

/// A message in a file cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {text}")]
pub struct FileError {
    line: usize,
    text: String,
}

impl FileError {
    #[doc(hidden)]
    pub fn new(line: usize, text: impl ToString) -> FileError {
        FileError { line, text: text.to_string() }
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The cause, without the line.
    pub fn text(&self) -> &str {
        &self.text
    }
}
