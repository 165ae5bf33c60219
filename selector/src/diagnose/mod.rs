//! What tells people about a selector: errors with carets, warnings, explanations and paths.

mod conjuncts;
mod explain;
mod explanation;
mod for_all;
mod implication;
mod lint;
mod listing;
mod names;
mod normal_form;
mod note;
mod outlines;
mod sample;
mod trace;
mod unindexed;

pub use self::conjuncts::{Conjunct, Lack};
pub use self::explanation::Explanation;
pub use self::for_all::AbsentLists;
pub use self::lint::Warning;
pub use self::listing::paths;
pub(crate) use self::note::{Note, note_accessors};
pub use self::outlines::model_paths;
