//! The relay as a process, against a real RabbitMQ. `make test-relay` runs these.

mod cluster;
mod copies;
mod dead_letters;
mod destinations;
mod every_step;
mod failover;
mod forgery;
mod hub;
mod login;
mod losses;
mod manual;
mod operation;
mod raw;
mod replaying;
mod requests;
mod retained;
mod support;
mod three_nodes;
