//! A call or a definition that is refused.

use std::fmt;

use trommel_message::Reason;
use trommel_message::internal::Quoted;
use trommel_selector::CompileError;

use crate::Warning;
use crate::place::Place;
use crate::warning::warning;

/// A call or a definition was refused, and nothing changed.
///
/// It displays as its file and line, where it has them, and its text.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    reason: Reason,
    text: String,
    /// What the text starts with, and the rest of it.
    parts: Option<(String, String)>,
    place: Place,
    selector: Option<(CompileError, String)>,
}

#[cold]
#[doc(hidden)]
pub fn error(reason: Reason, text: impl Into<String>) -> Error {
    Error(Box::new(Details {
        reason,
        text: text.into(),
        parts: None,
        place: Place::default(),
        selector: None,
    }))
}

impl Error {
    #[doc(hidden)]
    pub fn with_selector(mut self, cause: CompileError, selector: &str) -> Error {
        self.0.selector = Some((cause, selector.to_owned()));
        self
    }

    pub(crate) fn or_at(mut self, place: &Place) -> Error {
        if self.0.place == Place::default() {
            self.0.place = place.clone();
        }
        self
    }

    #[doc(hidden)]
    pub fn with_reason(mut self, reason: Reason) -> Error {
        self.0.reason = reason;
        self
    }

    #[doc(hidden)]
    pub fn noting(mut self, note: &str) -> Error {
        let rest = self.0.parts.as_mut().map(|(_, rest)| rest);
        rest.into_iter().chain([&mut self.0.text]).for_each(|text| *text += &format!(" ({note})"));
        self
    }

    /// Says which subscription or topic object is meant.
    #[doc(hidden)]
    pub fn about(mut self, kind: &str, name: &str) -> Error {
        if !name.is_empty() {
            let (subject, rest) =
                (format!("{kind} {}", Quoted(name)), std::mem::take(&mut self.0.text));
            self.0.text = format!("{subject}: {rest}");
            self.0.parts = Some((subject, rest));
        }
        self
    }

    /// For a definition that is kept all the same. `sequel` follows the text.
    #[doc(hidden)]
    pub fn to_warning(&self, code: &'static str, sequel: &str, place: &Place) -> Warning {
        match &self.0.parts {
            Some((subject, rest)) => warning(code, format!("{rest}{sequel}"), place).about(subject),
            None => warning(code, format!("{}{sequel}", self.text()), place),
        }
    }

    /// The nearest MQ reason code.
    pub fn reason(&self) -> Reason {
        self.0.reason
    }

    /// The cause, without file and line.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The file that holds the faulty definition.
    pub fn file(&self) -> Option<&str> {
        self.0.place.file.as_deref()
    }

    /// The line of the faulty definition, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.place.line
    }

    /// What is wrong with a selector, if that is the cause.
    pub fn compile_error(&self) -> Option<&CompileError> {
        self.0.selector.as_ref().map(|(cause, _)| cause)
    }

    /// The selector of [`compile_error`](Error::compile_error), with carets under the fault.
    pub fn carets(&self) -> Option<String> {
        self.0.selector.as_ref().map(|(cause, selector)| cause.render(selector))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0.place, self.0.text)
    }
}

impl std::error::Error for Error {}
