//! The transport for RabbitMQ, over AMQP 0-9-1.

pub(crate) mod cluster;
pub(crate) mod connect;
pub(crate) mod frames;
pub(crate) mod headers;
pub(crate) mod incoming;
pub(crate) mod keys;
pub(crate) mod outgoing;
pub(crate) mod publisher;
pub(crate) mod session;
pub(crate) mod topology;
