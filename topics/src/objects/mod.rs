//! Topic objects.

pub(crate) mod definition;
pub(crate) mod inherited;
