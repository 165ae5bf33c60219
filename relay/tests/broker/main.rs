//! The relay as a process, against a real RabbitMQ. `make test-relay` runs these.

mod cluster;
mod copies;
mod dead_letters;
mod failover;
mod login;
mod manual;
mod operation;
mod raw;
mod support;
