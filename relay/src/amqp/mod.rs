//! The transport for RabbitMQ, over AMQP 0-9-1.
//!
//! A `session` runs on a `connection`. It takes deliveries through `receiving`, and publishes their
//! copies through `sending`. It acknowledges a delivery only once the broker has confirmed every copy.
//! `cluster` joins several relays, and `requests` lets consumers subscribe.

mod cluster;
mod connection;
mod dead_letter_pass;
mod headers;
mod receiving;
pub(crate) mod requests;
mod sending;
mod session;
mod settings;

pub(crate) use connection::connect::Broker;
pub(crate) use dead_letter_pass::pass_over_dead_letters;
pub(crate) use settings::{AmqpSettings, QueueType};
