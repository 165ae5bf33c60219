//! A definition that is accepted, but suspect.

use std::fmt;

use crate::place::Place;

/// A definition was accepted, but may not do what its author wants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    code: &'static str,
    text: String,
    pub(crate) place: Place,
    pub(crate) carets: Option<String>,
    pub(crate) is_fault: bool,
}

#[doc(hidden)]
pub fn warning(code: &'static str, text: impl Into<String>, place: &Place) -> Warning {
    Warning { code, text: text.into(), place: place.clone(), carets: None, is_fault: false }
}

/// One that is an error unless it is [allowed](crate::internal::Allowed::judge_warning).
#[doc(hidden)]
pub fn fault(code: &'static str, text: impl Into<String>, place: &Place) -> Warning {
    Warning { is_fault: true, ..warning(code, text, place) }
}

impl Warning {
    /// A stable name for the kind of warning, such as `AMQ5968` or `unsupported`.
    pub fn code(&self) -> &'static str {
        self.code
    }

    /// The cause and the cure, without file and line.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The file that holds the definition.
    pub fn file(&self) -> Option<&str> {
        self.place.file.as_deref()
    }

    /// The line of the definition, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.place.line
    }

    /// For a warning about a selector: the selector with carets under the place meant.
    pub fn carets(&self) -> Option<&str> {
        self.carets.as_deref()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.place, self.text)
    }
}
