//! The headers at the start of a buffer. All but `write` and `copies` read them.

pub(crate) mod chain;
pub(crate) mod copies;
pub(crate) mod folder;
mod strip;
pub(crate) mod tree;
pub(crate) mod write;
