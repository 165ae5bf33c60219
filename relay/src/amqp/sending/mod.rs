//! From a put to a copy that the broker has confirmed, or to a dead letter.

pub(crate) mod address;
pub(crate) mod dead_letters;
pub(crate) mod outgoing;
pub(crate) mod outlet;
pub(crate) mod publisher;
pub(crate) mod replay;
