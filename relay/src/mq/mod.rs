//! The transport for IBM MQ. Its calls block, so each input has a thread and a connection.

mod history;
mod input;
mod manager;
mod outlet;
mod session;
mod setback;
mod settings;

pub(crate) use manager::QueueManager;
pub(crate) use settings::MqSettings;
