//! Proxy subscriptions between nodes.

pub(crate) mod demand;
pub(crate) mod hosts;
pub(crate) mod network;
