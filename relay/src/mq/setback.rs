//! What helps after a call has failed.

use libmqm_sys as mq;

use crate::error::Error;

/// Each of these begins with a backout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Remedy {
    Reconnect,
    /// The unit of work is lost, or too large. Its messages are tried one by one.
    Retry,
    /// A queue takes nothing for now.
    Wait,
    /// The message can never be put.
    SetAside,
    /// Nothing is known of the reason. It is tried again, but the unit of work is still whole.
    RetryInPlace,
    /// The message can be neither put nor set aside.
    Stall,
}

pub(super) struct Setback {
    pub remedy: Remedy,
    pub cause: Error,
}

impl Setback {
    pub fn is_about_header(&self) -> bool {
        matches!(self.cause.reason().code(), mq::MQRC_RFH_ERROR | mq::MQRC_RFH_FORMAT_ERROR)
    }

    /// Whether the unit of work can go on without the call that failed.
    pub fn spares_the_work(&self) -> bool {
        !matches!(self.remedy, Remedy::Reconnect | Remedy::Retry)
    }
}

impl From<trommel_mqi::Error> for Setback {
    fn from(cause: trommel_mqi::Error) -> Setback {
        let remedy = match cause.reason().code() {
            _ if cause.is_disconnection() => Remedy::Reconnect,
            mq::MQRC_BACKED_OUT | mq::MQRC_SYNCPOINT_LIMIT_REACHED => Remedy::Retry,
            mq::MQRC_Q_FULL
            | mq::MQRC_PUT_INHIBITED
            | mq::MQRC_PUBLICATION_FAILURE
            | mq::MQRC_CLUSTER_PUT_INHIBITED
            | mq::MQRC_CLUSTER_RESOLUTION_ERROR
            | mq::MQRC_Q_SPACE_NOT_AVAILABLE
            | mq::MQRC_STORAGE_MEDIUM_FULL
            | mq::MQRC_STORAGE_NOT_AVAILABLE
            | mq::MQRC_RESOURCE_PROBLEM => Remedy::Wait,
            mq::MQRC_MSG_TOO_BIG_FOR_Q
            | mq::MQRC_MSG_TOO_BIG_FOR_Q_MGR
            | mq::MQRC_MSG_TOO_BIG_FOR_CHANNEL
            | mq::MQRC_DATA_LENGTH_ERROR
            | mq::MQRC_PERSISTENT_NOT_ALLOWED
            | mq::MQRC_MISSING_REPLY_TO_Q
            | mq::MQRC_RFH_ERROR
            | mq::MQRC_RFH_FORMAT_ERROR
            | mq::MQRC_SEGMENTATION_NOT_ALLOWED
            | mq::MQRC_MSG_NOT_ALLOWED_IN_GROUP
            | mq::MQRC_OBJECT_NAME_ERROR
            | mq::MQRC_UNKNOWN_OBJECT_NAME
            | mq::MQRC_UNKNOWN_ALIAS_BASE_Q
            | mq::MQRC_UNKNOWN_REMOTE_Q_MGR
            | mq::MQRC_NOT_AUTHORIZED => Remedy::SetAside,
            _ => Remedy::RetryInPlace,
        };
        Setback { remedy, cause: Error::of_mq(cause) }
    }
}
