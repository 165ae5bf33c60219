//! The error object, which also serves for warnings.

use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::ops::Range;

use trommel_engine::Problem;
use trommel_message::{FieldError, Reason};
use trommel_selector::{CompileError, MatchError, SettingError, UnknownId, Warning};

use crate::boundary::status::{
    TROMMEL_CONTENT_ERROR, TROMMEL_EVAL_ERROR, TROMMEL_FILE_ERROR, TROMMEL_INVALID_ARGUMENT,
    TROMMEL_NOT_FOUND, TROMMEL_OK, TROMMEL_REFUSED, TROMMEL_SELECTOR_ERROR, trommel_reason,
    trommel_status,
};
use crate::boundary::text::terminated;
use crate::boundary::{free, get};

/// Why a call failed, or one warning. Its texts name paths and positions, never message content,
/// and they last as long as the object.
#[derive(Clone, Default)]
pub struct trommel_error {
    pub(crate) status: trommel_status,
    reason: Reason,
    pub(crate) text: CString,
    hint: CString,
    code: CString,
    subject: CString,
    id: u64,
    rendered: Option<CString>,
    span: Range<usize>,
    pub(crate) line: usize,
    column: usize,
    index: usize,
}

/// Boxed, so that a `Result` costs the good path one register.
pub(crate) type Failure = Box<trommel_error>;

impl trommel_error {
    #[cold]
    pub(crate) fn new(status: trommel_status, reason: Reason, text: impl ToString) -> Failure {
        Box::new(trommel_error { status, reason, text: terminated(text), ..Default::default() })
    }

    #[cold]
    pub(crate) fn invalid(text: impl ToString) -> Failure {
        trommel_error::new(TROMMEL_INVALID_ARGUMENT, Reason::OPTIONS_ERROR, text)
    }

    /// `source` is the selector's text, for the carets.
    pub(crate) fn of_selector(error: &CompileError, source: &str) -> Failure {
        Box::new(trommel_error {
            hint: terminated(error.hint().unwrap_or_default()),
            rendered: Some(terminated(error.render(source).trim_end())),
            span: error.span(),
            line: error.line(),
            column: error.column(),
            ..*trommel_error::new(TROMMEL_SELECTOR_ERROR, error.reason(), error)
        })
    }

    pub(crate) fn of_warning(warning: &Warning, source: &str) -> trommel_error {
        trommel_error {
            hint: terminated(warning.hint().unwrap_or_default()),
            code: terminated(warning.code()),
            rendered: Some(terminated(warning.render(source).trim_end())),
            span: warning.span(),
            line: warning.line(),
            column: warning.column(),
            ..*trommel_error::new(TROMMEL_OK, Reason::NONE, warning.text())
        }
    }

    pub(crate) fn of_engine_warning(warning: &trommel_engine::Warning) -> trommel_error {
        trommel_error {
            code: terminated(warning.code()),
            rendered: warning.carets().map(|carets| with_carets(warning, carets)),
            line: warning.line().unwrap_or(0),
            ..*trommel_error::new(TROMMEL_OK, Reason::NONE, warning)
        }
    }

    pub(crate) fn of_problem(problem: Problem<'_>) -> Failure {
        Box::new(trommel_error {
            code: terminated(problem.part()),
            subject: terminated(problem.id()),
            id: problem.subscriber().map_or(0, |subscriber| subscriber.id().get()),
            ..*trommel_error::new(TROMMEL_REFUSED, problem.reason(), problem.text())
        })
    }

    /// For whatever is wrong with a configuration or a state file.
    pub(crate) fn of_file(error: trommel_engine::Error) -> Failure {
        Box::new(trommel_error { status: TROMMEL_FILE_ERROR, ..*Failure::from(error) })
    }

    /// Says which item of an array failed.
    pub(crate) fn at_index(mut self: Failure, index: usize) -> Failure {
        self.index = index;
        self
    }
}

fn with_carets(headline: &impl Display, carets: &str) -> CString {
    terminated(format_args!("{headline}\n{}", carets.trim_end()))
}

impl From<trommel_engine::Error> for Failure {
    fn from(error: trommel_engine::Error) -> Failure {
        let status = match error.reason() {
            Reason::SELECTOR_SYNTAX_ERROR | Reason::SELECTION_STRING_ERROR => {
                TROMMEL_SELECTOR_ERROR
            }
            Reason::NO_SUBSCRIPTION | Reason::UNKNOWN_OBJECT_NAME => TROMMEL_NOT_FOUND,
            _ => TROMMEL_REFUSED,
        };
        let mut failure = trommel_error::new(status, error.reason(), &error);
        if let Some(cause) = error.compile_error() {
            failure.hint = terminated(cause.hint().unwrap_or_default());
            (failure.span, failure.line, failure.column) =
                (cause.span(), cause.line(), cause.column());
        }
        failure.line = error.line().unwrap_or(failure.line);
        failure.rendered = error.carets().map(|carets| with_carets(&error, &carets));
        failure
    }
}

impl From<FieldError> for Failure {
    fn from(error: FieldError) -> Failure {
        trommel_error::new(TROMMEL_INVALID_ARGUMENT, error.reason(), error)
    }
}

impl From<SettingError> for Failure {
    fn from(error: SettingError) -> Failure {
        trommel_error::new(TROMMEL_INVALID_ARGUMENT, error.reason(), error)
    }
}

impl From<UnknownId> for Failure {
    fn from(error: UnknownId) -> Failure {
        trommel_error::new(TROMMEL_NOT_FOUND, error.reason(), error)
    }
}

impl From<MatchError> for Failure {
    fn from(error: MatchError) -> Failure {
        let status =
            if error.is_content_error() { TROMMEL_CONTENT_ERROR } else { TROMMEL_EVAL_ERROR };
        let mut failure = trommel_error::new(status, error.reason(), error.text());
        failure.span = error.span().unwrap_or_default();
        failure
    }
}

/// The status that the call returned. For a warning it is TROMMEL_OK.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_error_status(error: Option<&trommel_error>) -> trommel_status {
    get(TROMMEL_OK, || Some(error?.status))
}

/// The nearest MQ reason code.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_error_reason(error: Option<&trommel_error>) -> trommel_reason {
    get(0, || Some(error?.reason.code()))
}

/// The cause and the place.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_error_text(error: Option<&trommel_error>) -> *const c_char {
    get(c"".as_ptr(), || Some(error?.text.as_ptr()))
}

/// What to write instead, or "".
#[unsafe(no_mangle)]
pub extern "C" fn trommel_error_hint(error: Option<&trommel_error>) -> *const c_char {
    get(c"".as_ptr(), || Some(error?.hint.as_ptr()))
}

/// The text with the selector's line, carets and the hint, over several lines. Where there is no
/// selector to show, it is trommel_error_text.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_error_rendered(error: Option<&trommel_error>) -> *const c_char {
    get(c"".as_ptr(), || Some(error?.rendered.as_ref().unwrap_or(&error?.text).as_ptr()))
}

/// A name for programs to test: a warning's kind, such as "hyphenated-name", or the part of the
/// engine that an outcome's error comes from. Otherwise "".
#[unsafe(no_mangle)]
pub extern "C" fn trommel_error_code(error: Option<&trommel_error>) -> *const c_char {
    get(c"".as_ptr(), || Some(error?.code.as_ptr()))
}

/// The name of the subscription or rule that an outcome's error is about, or "".
#[unsafe(no_mangle)]
pub extern "C" fn trommel_error_subject(error: Option<&trommel_error>) -> *const c_char {
    get(c"".as_ptr(), || Some(error?.subject.as_ptr()))
}

/// The id of the subscription that an outcome's error is about, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_error_id(error: Option<&trommel_error>) -> u64 {
    get(0, || Some(error?.id))
}

/// Where the cause starts in the selector's text, in bytes from 0.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_error_offset(error: Option<&trommel_error>) -> usize {
    get(0, || Some(error?.span.start))
}

/// How many bytes of the selector's text the cause covers.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_error_length(error: Option<&trommel_error>) -> usize {
    get(0, || Some(error?.span.len()))
}

/// The line in the file, or else in the selector, from 1. It is 0 where there is none.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_error_line(error: Option<&trommel_error>) -> usize {
    get(0, || Some(error?.line))
}

/// The column in the selector, in characters from 1. It is 0 where there is none.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_error_column(error: Option<&trommel_error>) -> usize {
    get(0, || Some(error?.column))
}

/// Which item failed, from 0, in a call that takes an array.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_error_index(error: Option<&trommel_error>) -> usize {
    get(0, || Some(error?.index))
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_error_free(error: Option<Box<trommel_error>>) {
    free(error);
}
