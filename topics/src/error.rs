//! Errors and warnings, with the place in a file that caused them.

use std::fmt;
use std::sync::Arc;

use trommel_message::Reason;
use trommel_message::internal::Escaped;
use trommel_selector::CompileError;

/// Where something was defined. Either part may be unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
    pub fn mark(&self, mut error: Error) -> Error {
        if error.0.place == Place::default() {
            error.0.place = self.clone();
        }
        error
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

/// A call or a definition was refused, and nothing changed.
///
/// It displays as its file and line, where it has them, and its text.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    reason: Reason,
    text: String,
    place: Place,
    selector: Option<(CompileError, String)>,
}

#[cold]
#[doc(hidden)]
pub fn error(reason: Reason, text: impl Into<String>) -> Error {
    Error(Box::new(Details { reason, text: text.into(), place: Place::default(), selector: None }))
}

impl Error {
    #[doc(hidden)]
    pub fn with_selector(mut self, cause: CompileError, selector: &str) -> Error {
        self.0.selector = Some((cause, selector.to_owned()));
        self
    }

    pub(crate) fn with_reason(mut self, reason: Reason) -> Error {
        self.0.reason = reason;
        self
    }

    #[doc(hidden)]
    pub fn noting(mut self, note: &str) -> Error {
        self.0.text = format!("{} ({note})", self.0.text);
        self
    }

    /// Says which subscription or topic object is meant.
    #[doc(hidden)]
    pub fn about(mut self, kind: &str, name: &str) -> Error {
        if !name.is_empty() {
            self.0.text = format!("{kind} {}: {}", Quoted(name), self.0.text);
        }
        self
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

/// A definition was accepted, but may not do what its author wants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    code: &'static str,
    text: String,
    pub(crate) place: Place,
    pub(crate) carets: Option<String>,
}

#[doc(hidden)]
pub fn warning(code: &'static str, text: impl Into<String>, place: &Place) -> Warning {
    Warning { code, text: text.into(), place: place.clone(), carets: None }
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

/// A name between backticks, escaped, and cut if it would drown the sentence around it.
#[doc(hidden)]
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = &self.0[..self.0.floor_char_boundary(120)];
        write!(f, "`{}{}`", Escaped(shown), if shown.len() < self.0.len() { "..." } else { "" })
    }
}
