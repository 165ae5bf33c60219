#![doc = include_str!("../README.md")]
#![allow(unsafe_code)]

mod connect;
mod connection;
mod dead_letter;
mod error;
mod fields;
mod library;
mod queue;

pub use connect::ConnectOptions;
pub use connection::{Connection, ManagerAttributes, Streaming};
pub use dead_letter::DeadLetter;
pub use error::Error;
pub use library::Library;
pub use queue::{BackoutPolicy, Queue};
pub use trommel_message::{Mqmd, Reason};
