//! Subscriptions, from the request to the state file.

pub(crate) mod definition;
pub(crate) mod journal;
pub(crate) mod label;
pub(crate) mod life_cycle;
pub(crate) mod stored;
