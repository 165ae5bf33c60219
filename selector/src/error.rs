//! The errors of this crate. Their texts quote selectors, but never messages.

use std::borrow::Cow;

use trommel_message::Reason;

use crate::diagnose::Note;
use crate::expr::Span;
use crate::{Dialect, SelectorId};

/// A selector cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{note}")]
pub struct CompileError {
    reason: Reason,
    dialect: Dialect,
    note: Box<Note>,
}

impl CompileError {
    pub(crate) fn syntax(source: &str, dialect: Dialect, error: SyntaxError) -> CompileError {
        let note = Box::new(Note::new(source, error.span.range(), error.text, error.hint));
        CompileError { reason: Reason::SELECTOR_SYNTAX_ERROR, dialect, note }
    }

    pub(crate) fn too_long(source: &str, dialect: Dialect, most: usize) -> CompileError {
        let (at, text) = (
            source.floor_char_boundary(most),
            format!(
                "the selector has {} bytes, more than {most} (limit `selector_bytes`)",
                source.len()
            ),
        );
        CompileError {
            reason: Reason::SELECTION_STRING_ERROR,
            dialect,
            note: Box::new(Note::new(source, at..source.len(), text, None)),
        }
    }

    pub(crate) fn dead(dialect: Dialect, note: Note) -> CompileError {
        CompileError { reason: Reason::SELECTOR_ALWAYS_FALSE, dialect, note: Box::new(note) }
    }

    pub(crate) fn unknown_name(dialect: Dialect, note: Note) -> CompileError {
        CompileError { reason: Reason::UNKNOWN_OBJECT_NAME, dialect, note: Box::new(note) }
    }

    /// `MQRC_SELECTOR_SYNTAX_ERROR`, `MQRC_SELECTION_STRING_ERROR` if it is too long, or
    /// `MQRC_UNKNOWN_OBJECT_NAME` for an unknown list. A definition
    /// whose selector [cannot do what it says](crate::Warning::is_fault) has
    /// `MQRC_SELECTOR_ALWAYS_FALSE`.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The dialect that was asked for or, of the two, the one that got further.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    crate::diagnose::note_accessors!("error");
}

/// What the parsers return. It is cheap, since trying SQL92 first fails for every ESQL filter.
#[derive(Debug)]
pub(crate) struct SyntaxError {
    pub span: Span,
    /// The offset that the parser had come to.
    pub reached: u32,
    pub text: String,
    pub hint: Option<String>,
    /// Whether SQL92 has met something that ESQL has.
    pub wants_esql: bool,
}

impl SyntaxError {
    /// `esql_can` starts the hint.
    pub fn for_esql(mut self: Box<Self>, esql_can: &str) -> Box<SyntaxError> {
        self.wants_esql = true;
        self.hint(format!("{esql_can}; choose that dialect, or none"))
    }

    /// An empty hint is none.
    pub fn hint(mut self: Box<Self>, hint: impl Into<String>) -> Box<SyntaxError> {
        self.hint = Some(hint.into()).filter(|hint| !hint.is_empty());
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FaultKind {
    FailedCast,
    WrongType,
    Other,
}

/// Why evaluation failed.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub kind: FaultKind,
    pub text: Cow<'static, str>,
    /// The innermost expression that failed.
    pub span: Option<Span>,
}

pub(crate) type Evaluated<T> = Result<T, Box<Fault>>;

impl Fault {
    #[cold]
    fn new(kind: FaultKind, text: Cow<'static, str>) -> Box<Fault> {
        Box::new(Fault { kind, text, span: None })
    }

    pub fn cast(text: impl Into<Cow<'static, str>>) -> Box<Fault> {
        Fault::new(FaultKind::FailedCast, text.into())
    }

    pub fn wrong_type(text: impl Into<Cow<'static, str>>) -> Box<Fault> {
        Fault::new(FaultKind::WrongType, text.into())
    }

    pub fn other(text: impl Into<Cow<'static, str>>) -> Box<Fault> {
        Fault::new(FaultKind::Other, text.into())
    }

    #[cold]
    pub fn at(mut self: Box<Self>, span: Span) -> Box<Fault> {
        self.span.get_or_insert(span);
        self
    }
}

/// A setting cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SettingError(pub(crate) String);

impl SettingError {
    /// `MQRC_OPTIONS_ERROR`.
    pub fn reason(&self) -> Reason {
        Reason::OPTIONS_ERROR
    }
}

/// The set has no selector with this id.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the set has no selector with the id {0}; it was removed, or never added")]
pub struct UnknownId(pub(crate) SelectorId);

impl UnknownId {
    /// `MQRC_NO_SUBSCRIPTION`.
    pub fn reason(&self) -> Reason {
        Reason::NO_SUBSCRIPTION
    }
}
