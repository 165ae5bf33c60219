//! Why a relay, or one message, cannot go on.

use std::fmt::Display;

use lapin::ErrorKind;
use trommel_message::Reason;
use trommel_message::internal::Escaped;

/// `MQRC_CONNECTION_BROKEN`.
const CONNECTION_BROKEN: Reason = Reason::new(2009);
/// `MQRC_NOT_AUTHORIZED`.
const NOT_AUTHORIZED: Reason = Reason::new(2035);

pub(crate) const ACCESS_REFUSED: u16 = 403;
pub(crate) const NOT_FOUND: u16 = 404;
pub(crate) const RESOURCE_LOCKED: u16 = 405;
pub(crate) const PRECONDITION_FAILED: u16 = 406;
const NOT_ALLOWED: u16 = 530;

pub(crate) type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why a relay cannot start or go on. Its text holds no password and no message content.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{text}")]
pub struct Error {
    reason: Reason,
    text: String,
}

impl Error {
    /// The nearest MQ reason code.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    pub(crate) fn new(reason: Reason, text: impl Display) -> Error {
        Error { reason, text: text.to_string() }
    }

    pub(crate) fn setting(text: impl Display) -> Error {
        Error::new(Reason::OPTIONS_ERROR, text)
    }

    pub(crate) fn broken(text: impl Display) -> Error {
        Error::new(CONNECTION_BROKEN, text)
    }

    pub(crate) fn of_engine(cause: trommel_engine::Error) -> Error {
        Error::new(cause.reason(), format_args!("{cause} [{}]", cause.reason()))
    }

    pub(crate) fn of_broker(cause: lapin::Error) -> Error {
        let reason = match reply_code(&cause) {
            Some(ACCESS_REFUSED | NOT_ALLOWED) => NOT_AUTHORIZED,
            Some(NOT_FOUND) => Reason::UNKNOWN_OBJECT_NAME,
            Some(PRECONDITION_FAILED) => Reason::OPTIONS_ERROR,
            _ => CONNECTION_BROKEN,
        };
        match cause.kind() {
            ErrorKind::ProtocolError(reply) => {
                let text = Escaped(reply.get_message().as_str());
                Error::new(reason, format_args!("the broker says: {text}"))
            }
            ErrorKind::IOError(cause) => Error::new(reason, cause),
            _ => Error::new(reason, cause),
        }
    }

    pub(crate) fn about(self, subject: impl Display) -> Error {
        Error::new(self.reason, format_args!("{subject}: {}", self.text))
    }

    /// Whether trying again may help with nothing changed.
    pub(crate) fn is_passing(&self) -> bool {
        self.reason == CONNECTION_BROKEN
    }
}

pub(crate) fn reply_code(cause: &lapin::Error) -> Option<u16> {
    match cause.kind() {
        ErrorKind::ProtocolError(reply) => Some(reply.get_id()),
        _ => None,
    }
}

/// A `From` would put lapin's error type into the public API.
pub(crate) trait OrBroker<T> {
    fn or_broker(self) -> Result<T>;
}

impl<T> OrBroker<T> for lapin::Result<T> {
    fn or_broker(self) -> Result<T> {
        self.map_err(Error::of_broker)
    }
}
