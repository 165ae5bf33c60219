#![doc = include_str!("../README.md")]

mod destination;
mod digest;
mod error;
mod explanation;
mod faults;
mod findings;
mod place;
mod takers;
mod unindexed;
mod warning;

pub use error::Error;
pub use explanation::{Explanation, Focus, Ruling};
pub use warning::Warning;

/// Plumbing for the other trommel crates. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::destination::Way;
    pub use crate::digest::Digest;
    pub use crate::error::error;
    pub use crate::faults::{Allowed, compile_selector};
    pub use crate::findings::Findings;
    pub use crate::place::{Defined, Place};
    pub use crate::takers::{Key, Kind, Standing, Survey, Taker};
    pub use crate::warning::warning;
}
