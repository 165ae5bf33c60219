#![doc = include_str!("../README.md")]

mod account;
mod digest;
mod error;
mod findings;
mod place;
mod takers;
mod warning;

pub use account::{Focus, Ruling};
pub use error::Error;
pub use warning::Warning;

/// Plumbing for the other trommel crates. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::account::Account;
    pub use crate::digest::Digest;
    pub use crate::error::error;
    pub use crate::findings::Findings;
    pub use crate::place::{Defined, Place};
    pub use crate::takers::{Key, Kind, Standing, Survey, Taker, tell_apart};
    pub use crate::warning::warning;
}
