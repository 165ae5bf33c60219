//! From a topic string to the subscriptions that take it.

pub(crate) mod pattern;
pub(crate) mod publish;
pub(crate) mod segment;
