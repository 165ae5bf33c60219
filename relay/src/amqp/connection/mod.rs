//! Reaching the broker, and making sure that its queues and permissions are as the relay needs them.

pub(crate) mod connect;
pub(crate) mod error;
pub(crate) mod frames;
pub(crate) mod permission;
pub(crate) mod tls;
pub(crate) mod topology;
pub(crate) mod watch;
