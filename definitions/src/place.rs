//! Where in a user's files something was defined.

use std::fmt;
use std::sync::Arc;

use trommel_message::internal::Escaped;

use crate::Error;

/// Where something was defined. Either part may be unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Place {
    pub file: Option<Arc<str>>,
    pub line: Option<usize>,
}

impl Place {
    pub fn on_line(&self, line: impl Into<Option<usize>>) -> Place {
        Place { file: self.file.clone(), line: line.into() }
    }

    /// Gives this place to an error that has none.
    pub fn mark(&self, error: Error) -> Error {
        error.or_at(self)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}, line {line}: ", Escaped(file)),
            (Some(file), None) => write!(f, "{}: ", Escaped(file)),
            (None, Some(line)) => write!(f, "line {line}: "),
            (None, None) => Ok(()),
        }
    }
}

/// A definition and where it stands.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Defined<T> {
    pub value: T,
    pub place: Place,
    /// It describes what exists elsewhere, perhaps from before `SUB` or `DURSUB` forbade it.
    pub is_imported: bool,
}

/// One that a call has made, and that has no place.
impl<T> From<T> for Defined<T> {
    fn from(value: T) -> Defined<T> {
        Defined::new(value, Place::default())
    }
}

impl<T> Defined<T> {
    pub fn new(value: T, place: Place) -> Defined<T> {
        Defined { value, place, is_imported: false }
    }
}
