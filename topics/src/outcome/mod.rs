//! What a publication gives.

pub(crate) mod publication;
