//! What recorded traffic shows about a configuration.
//!
//! A host puts each entry through an engine, and hands over the [`Step`]. A [`Census`] counts what
//! one configuration does, and says why a definition never matches. A [`Comparison`] finds what two
//! configurations do differently, and which of their differences no message has reached.

mod actions;
mod census;
mod comparison;
mod examples;
mod fates;
mod reach;
mod step;

pub use self::actions::Answer;
pub use self::census::Census;
pub use self::comparison::Comparison;
pub use self::fates::Fates;
pub use self::step::Step;
