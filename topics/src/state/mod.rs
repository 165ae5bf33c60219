//! The state that readers see, and the ways to change it.

pub(crate) mod change;
pub(crate) mod reconfigure;
pub(crate) mod snapshot;
