//! Why a call failed.

use std::fmt::Display;

use libmqm_sys as mq;
use trommel_message::Reason;

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// A failed call. Its text holds no password, no CCDT URL and no message content.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{text}")]
pub struct Error {
    reason: Reason,
    text: String,
}

impl Error {
    /// The reason code that the call gave, or would have given.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// Whether the connection is lost, or cannot be made for now. Only a new one can help.
    pub fn is_disconnection(&self) -> bool {
        matches!(
            self.reason.code(),
            mq::MQRC_CONNECTION_BROKEN
                | mq::MQRC_HCONN_ERROR
                | mq::MQRC_MAX_CONNS_LIMIT_REACHED
                | mq::MQRC_Q_MGR_NOT_AVAILABLE
                | mq::MQRC_Q_MGR_QUIESCING
                | mq::MQRC_Q_MGR_STOPPING
                | mq::MQRC_CONNECTION_QUIESCING
                | mq::MQRC_CONNECTION_STOPPING
                | mq::MQRC_CHANNEL_NOT_AVAILABLE
                | mq::MQRC_HOST_NOT_AVAILABLE
                | mq::MQRC_STANDBY_Q_MGR
                | mq::MQRC_RECONNECT_FAILED
                | mq::MQRC_CALL_INTERRUPTED
        )
    }

    pub(crate) fn new(reason: i32, text: impl Display) -> Error {
        Error { reason: Reason::new(reason), text: text.to_string() }
    }

    #[cold]
    fn of_call(call: impl Display, reason: i32) -> Error {
        match name_of(reason) {
            Some(name) => Error::new(reason, format_args!("{call} failed with {name} ({reason})")),
            None => Error::new(reason, format_args!("{call} failed with {}", Reason::new(reason))),
        }
    }
}

/// The last two arguments of every call.
#[derive(Default)]
pub(crate) struct Status {
    pub code: mq::MQLONG,
    pub reason: mq::MQLONG,
}

impl Status {
    /// For calls that have taken effect after a warning.
    #[inline]
    pub fn unless_failed(&self, call: impl Display) -> Result {
        if self.code == mq::MQCC_WARNING { Ok(()) } else { self.unless_warned(call) }
    }

    #[inline]
    pub fn unless_warned(&self, call: impl Display) -> Result {
        if self.code == mq::MQCC_OK { Ok(()) } else { Err(Error::of_call(call, self.reason)) }
    }
}

/// The reasons that only a queue manager gives. [`Reason`] knows trommel's own.
fn name_of(reason: i32) -> Option<&'static str> {
    macro_rules! names {
        ($($name:ident)*) => {
            match reason {
                $(mq::$name => Some(stringify!($name)),)*
                _ => None,
            }
        };
    }
    names! {
        MQRC_DATA_LENGTH_ERROR MQRC_GET_INHIBITED MQRC_HANDLE_NOT_AVAILABLE
        MQRC_SYNCPOINT_LIMIT_REACHED MQRC_MAX_CONNS_LIMIT_REACHED MQRC_OBJECT_CHANGED
        MQRC_OPTION_NOT_VALID_FOR_TYPE MQRC_PERSISTENT_NOT_ALLOWED MQRC_Q_DELETED
        MQRC_Q_SPACE_NOT_AVAILABLE MQRC_Q_MGR_NAME_ERROR MQRC_Q_MGR_NOT_AVAILABLE
        MQRC_SECURITY_ERROR MQRC_UNKNOWN_REMOTE_Q_MGR
        MQRC_Q_MGR_QUIESCING MQRC_CLUSTER_RESOLUTION_ERROR MQRC_STORAGE_MEDIUM_FULL
        MQRC_CONNECTION_QUIESCING MQRC_CONNECTION_STOPPING MQRC_MSG_TOO_BIG_FOR_CHANNEL
        MQRC_CLUSTER_PUT_INHIBITED MQRC_KEY_REPOSITORY_ERROR MQRC_SSL_INITIALIZATION_ERROR
        MQRC_SSL_PEER_NAME_MISMATCH MQRC_UNSUPPORTED_CIPHER_SUITE MQRC_CHANNEL_NOT_AVAILABLE
        MQRC_HOST_NOT_AVAILABLE MQRC_CHANNEL_CONFIG_ERROR MQRC_UNKNOWN_CHANNEL_NAME
        MQRC_INCONSISTENT_CCSIDS MQRC_INCONSISTENT_ENCODINGS MQRC_MSG_NOT_ALLOWED_IN_GROUP
        MQRC_SEGMENTATION_NOT_ALLOWED MQRC_SELECTOR_ERROR MQRC_SELECTOR_NOT_FOR_TYPE
        MQRC_STANDBY_Q_MGR MQRC_RECONNECT_FAILED MQRC_CALL_INTERRUPTED MQRC_CCDT_URL_ERROR
    }
}
