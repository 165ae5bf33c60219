//! What a publication gives.

pub(crate) mod failure;
pub(crate) mod publication;
pub(crate) mod subscriber;
pub(crate) mod terms;
