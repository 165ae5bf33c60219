//! The transport for IBM MQ. Its calls block, so each input has a thread and a connection.

mod dead_letters;
mod history;
mod input;
mod loops;
mod manager;
mod outlet;
mod refusals;
mod session;
mod setback;
mod settings;

pub(crate) use dead_letters::pass_over_dead_letters;
pub(crate) use manager::QueueManager;
pub(crate) use refusals::refusal_of;
pub(crate) use settings::MqSettings;
