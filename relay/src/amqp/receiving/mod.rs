//! From a delivery to the engine's message, and on to its acknowledgement.

pub(crate) mod claims;
pub(crate) mod incoming;
pub(crate) mod intake;
