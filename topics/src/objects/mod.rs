//! Topic objects.

pub(crate) mod alias;
pub(crate) mod definition;
pub(crate) mod inherited;
pub(crate) mod supplied;
