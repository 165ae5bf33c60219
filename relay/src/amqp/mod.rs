//! The transport for RabbitMQ, over AMQP 0-9-1.

mod cluster;
mod connect;
mod error;
mod frames;
mod headers;
mod incoming;
pub(crate) mod keys;
mod outgoing;
mod publisher;
mod session;
mod topology;

pub(crate) use connect::Broker;
