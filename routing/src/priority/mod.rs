//! Priority filters: which queue a message waits in.

mod address;
mod config;
mod filter;
mod index;
mod list;
mod name;
mod place;
mod prefix;
mod sequence;
mod simulate;

pub use address::{AddressId, AddressPattern};
pub use config::{Filter, PriorityConfig, Size, SizeOperator};
pub(crate) use index::FilterWork;
pub(crate) use name::ContextKey;
pub use name::QueueName;
pub use place::Placement;
pub(crate) use place::Turn;
pub use prefix::Prefix;
pub use sequence::PriorityFilters;
pub use simulate::{Rejection, Simulation};
