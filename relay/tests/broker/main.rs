//! The relay as a process, against a real RabbitMQ. `make test-relay` runs these.

mod cluster;
mod copies;
mod dead_letters;
mod destinations;
mod failover;
mod login;
mod losses;
mod manual;
mod operation;
mod raw;
mod requests;
mod support;
mod three_nodes;
