#![doc = include_str!("../README.md")]

mod digest;
mod error;
mod findings;
mod place;
mod warning;

pub use error::Error;
pub use warning::Warning;

/// Plumbing for the other trommel crates. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::digest::{Alike, Digest};
    pub use crate::error::error;
    pub use crate::findings::Findings;
    pub use crate::place::{Defined, Place};
    pub use crate::warning::warning;
}
