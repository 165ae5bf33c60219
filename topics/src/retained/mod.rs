//! Retained publications: keeping them, and replaying them to those who come later.

mod keeping;
pub(crate) mod replay;
pub(crate) mod store;
