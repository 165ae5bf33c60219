//! Why a term does not parse.

use trommel_message::ContentError;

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
pub(super) enum Cause {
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
}

impl Cause {
    pub fn text(self) -> &'static str {
        match self {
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
        }
    }
}
