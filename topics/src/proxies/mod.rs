//! Proxy subscriptions between nodes.

pub(crate) mod demand;
pub(crate) mod network;
