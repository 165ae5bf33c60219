//! A definition that is accepted, but suspect.

use std::fmt;

use crate::place::Place;

/// A definition was accepted, but may not do what its author wants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    code: &'static str,
    text: String,
    /// How much of the text names the definition, before a colon and a blank.
    subject_length: Option<usize>,
    pub(crate) place: Place,
    pub(crate) carets: Option<String>,
    pub(crate) is_fault: bool,
}

#[doc(hidden)]
pub fn warning(code: &'static str, text: impl Into<String>, place: &Place) -> Warning {
    Warning {
        code,
        text: text.into(),
        subject_length: None,
        place: place.clone(),
        carets: None,
        is_fault: false,
    }
}

impl Warning {
    /// Makes it an error, unless it is [allowed](crate::internal::Allowed::judge_warning).
    #[doc(hidden)]
    pub fn into_fault(self) -> Warning {
        Warning { is_fault: true, ..self }
    }

    /// Says which definition it is about.
    #[doc(hidden)]
    pub fn about(self, subject: &str) -> Warning {
        let text = format!("{subject}: {}", self.text);
        Warning { text, subject_length: Some(subject.len()), ..self }
    }

    /// Its subject, if it has one, and the rest of its text.
    pub(crate) fn subject_and_rest(&self) -> (Option<&str>, &str) {
        let subject = self.subject_length.map(|length| &self.text[..length]);
        (subject, &self.text[self.subject_length.map_or(0, |length| length + 2)..])
    }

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
