//! Why a relay, or one message, cannot go on.

use std::fmt::Display;

use trommel_message::Reason;

/// `Reason::NOT_AUTHORIZED` is the code of a command's reply, 3081.
pub(crate) const NOT_AUTHORIZED: Reason = Reason::new(2035);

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
        Error::new(Reason::CONNECTION_BROKEN, text)
    }

    pub(crate) fn of_engine(cause: trommel_engine::Error) -> Error {
        Error::new(cause.reason(), format_args!("{cause} [{}]", cause.reason()))
    }

    pub(crate) fn of_mq(cause: trommel_mqi::Error) -> Error {
        if cause.is_disconnection() {
            Error::broken(cause)
        } else {
            Error::new(cause.reason(), cause)
        }
    }

    pub(crate) fn about(self, subject: impl Display) -> Error {
        Error::new(self.reason, format_args!("{subject}: {}", self.text))
    }

    pub(crate) fn is_missing(&self) -> bool {
        self.reason == Reason::UNKNOWN_OBJECT_NAME
    }

    pub(crate) fn is_missing_client(&self) -> bool {
        self.reason.code() == libmqm_sys::MQRC_ENVIRONMENT_ERROR
    }

    pub(crate) fn is_oversized(&self) -> bool {
        self.reason == Reason::MSG_TOO_BIG_FOR_Q_MGR
    }

    /// Whether trying again may help with nothing changed.
    pub(crate) fn is_passing(&self) -> bool {
        self.reason == Reason::CONNECTION_BROKEN
    }
}
