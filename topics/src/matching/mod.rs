//! From a topic string to the subscriptions that take it.

pub(crate) mod address;
pub(crate) mod pattern;
pub(crate) mod publish;
mod search;
pub(crate) mod segment;
