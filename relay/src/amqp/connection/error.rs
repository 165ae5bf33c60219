//! The broker's refusals as the relay's errors.

use lapin::ErrorKind;
use trommel_message::Reason;
use trommel_message::internal::Escaped;

use crate::error::{Error, NOT_AUTHORIZED, Result};

pub(crate) const REPLY_SUCCESS: u16 = 200;
pub(crate) const ACCESS_REFUSED: u16 = 403;
pub(crate) const NOT_FOUND: u16 = 404;
pub(crate) const RESOURCE_LOCKED: u16 = 405;
pub(crate) const PRECONDITION_FAILED: u16 = 406;
const NOT_ALLOWED: u16 = 530;

impl Error {
    pub(crate) fn of_broker(cause: lapin::Error) -> Error {
        let reason = match reply_code(&cause) {
            Some(ACCESS_REFUSED | NOT_ALLOWED) => NOT_AUTHORIZED,
            Some(NOT_FOUND) => Reason::UNKNOWN_OBJECT_NAME,
            Some(PRECONDITION_FAILED) if cause.to_string().contains("message size") => {
                Reason::MSG_TOO_BIG_FOR_Q_MGR
            }
            Some(PRECONDITION_FAILED) => Reason::OPTIONS_ERROR,
            _ => Reason::CONNECTION_BROKEN,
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
}

pub(crate) fn reply_code(cause: &lapin::Error) -> Option<u16> {
    match cause.kind() {
        ErrorKind::ProtocolError(reply) => Some(reply.get_id()),
        _ => None,
    }
}

/// The queue exists, but its node or its process is down.
pub(crate) fn is_node_away(cause: &lapin::Error) -> bool {
    reply_code(cause) == Some(NOT_FOUND) && !cause.to_string().contains("NOT_FOUND - no queue")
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
