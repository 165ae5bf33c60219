#![doc = include_str!("../README.md")]

mod descriptor;
mod exclusions;
mod explain;
mod flag;
mod group;
mod ini;
mod keys;
mod lint;
mod loops;
mod replicas;
mod replicator;
mod rule;
mod sources;
mod table;

pub use flag::Flag;
pub use ini::read_ini;
pub use replicas::{Failure, Replica, Replicas};
pub use replicator::{Replicator, Scratch};
pub use rule::{Context, Rule};
pub use trommel_definitions::{Error, Explanation};
pub use trommel_message::{self as message, Message, Mqmd, Reason};
#[cfg(feature = "proptest")]
pub use trommel_selector::strategies;
pub use trommel_selector::{self as selector, CompileOptions, Dialect, MatchError, Settings};

/// Plumbing for the other trommel crates. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::descriptor::{MQOO_OUTPUT, MQPMO_NEW_MSG_ID, SET_ALL_CONTEXT};
    pub use crate::table::{ReplicationWork, Table};
}
