//! The transport for RabbitMQ, over AMQP 0-9-1.

mod address;
mod claims;
mod cluster;
mod connect;
mod control;
mod dead_letter_pass;
mod dead_letters;
mod error;
mod frames;
mod headers;
mod incoming;
mod intake;
pub(crate) mod keys;
mod log;
mod outgoing;
mod outlet;
mod permission;
mod publisher;
mod replay;
mod session;
mod tls;
mod topology;
mod watch;

pub(crate) use connect::Broker;
pub(crate) use dead_letter_pass::pass_over_dead_letters;
