#![doc = include_str!("../README.md")]

mod diagnose;
mod error;
mod eval;
mod expr;
mod failure;
mod fields;
mod functions;
mod index;
mod interner;
mod jms;
mod known;
mod lists;
mod options;
mod path;
mod pool;
mod segments;
mod selector;
mod session;
mod set;
mod settings;
#[cfg(feature = "proptest")]
pub mod strategies;
mod syntax;
mod truth;
mod value;
mod wildcard;

pub use diagnose::{Explanation, Warning, paths};
pub use error::{CompileError, SettingError, UnknownId};
pub use failure::MatchError;
pub use lists::{List, ListBuilder, ListType, Lists};
pub use options::{CompileOptions, Dialect};
pub use selector::Selector;
pub use session::Scratch;
pub use set::{Batch, Match, Matches, SelectorId, SelectorSet};
pub use settings::{Clock, Settings, TimeZone};
pub use trommel_message::{self as message, Message, Mqmd, Property, ReadOptions, Reason};
pub use truth::Truth;

/// Plumbing for the other trommel crates. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::diagnose::{AbsentLists, Conjunct, Lack, model_paths};
    pub use crate::index::{Hits, Index};
    pub use crate::pool::Pool;
    pub use crate::segments::{Part, Segment, Segments};
    pub use crate::session::Session;
    pub use crate::value::datetime::{MICROS_A_DAY, civil_text, date_from_fields, fraction_micros};
    pub use crate::value::datetime_format::DatetimeFormat;
    pub use crate::wildcard::trie::{Key, Level, Syntax, Trie, TrieBuilder, Walk};
    pub use crate::wildcard::{Token, Wildcard, WildcardSet};
}
