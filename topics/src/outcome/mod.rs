//! What a publication gives.

pub(crate) mod publication;
pub(crate) mod subscriber;
