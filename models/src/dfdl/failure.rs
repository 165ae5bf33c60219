//! Why a term does not parse.

use std::fmt;

use trommel_message::ContentError;
use trommel_message::internal::Escaped;

pub(super) enum Failure {
    /// The data is not what this term describes, but may be something else.
    Mismatch,
    Fatal(Box<ContentError>),
}

impl Failure {
    pub fn is_mismatch(&self) -> bool {
        matches!(self, Failure::Mismatch)
    }
}

impl From<ContentError> for Failure {
    fn from(error: ContentError) -> Failure {
        Failure::Fatal(Box::new(error))
    }
}

pub(super) type Step<T = ()> = Result<T, Failure>;

#[derive(Clone, Copy)]
pub(super) enum Cause<'g> {
    Short,
    NoInitiator,
    NoSeparator,
    NoTerminator,
    TrailingSeparator,
    OpenEscape,
    TextAfterEscape,
    NoText,
    NoNumber,
    NoCount,
    NoBranch,
    Discriminator,
    /// With the schema's message.
    Assert(&'g str),
    NoBoolean,
    NoCalendar,
    NoElement,
    NoVariable,
    NoValue,
}

impl fmt::Display for Cause<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Cause::Short => "needs more bytes than are left",
            Cause::NoInitiator => "lacks an initiator",
            Cause::NoSeparator => "lacks a separator",
            Cause::NoTerminator => "lacks a terminator",
            Cause::TrailingSeparator => "ends in a separator",
            Cause::OpenEscape => "ends within an escape",
            Cause::TextAfterEscape => "has text after its escape block",
            Cause::NoText => "is no text in its encoding",
            Cause::NoNumber => "is no number that its type and pattern allow",
            Cause::NoCount => "has a length or a count that is absent or out of range",
            Cause::NoBranch => "fits no branch of a choice",
            Cause::Discriminator => "fails a discriminator",
            Cause::Assert("") => "fails an assert",
            Cause::Assert(message) => return write!(f, "fails an assert: {}", Escaped(message)),
            Cause::NoBoolean => "is neither of the values for true and false",
            Cause::NoCalendar => "is no date or time that its pattern allows",
            Cause::NoElement => "has an expression that reads an absent element",
            Cause::NoVariable => "has an expression that reads a variable without a value",
            Cause::NoValue => "has an expression whose cast or arithmetic fails",
        })
    }
}
