//! The MQMD, as bytes and as part of the tree.

pub(crate) mod mqmd;
pub(crate) mod tree;
