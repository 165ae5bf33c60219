//! What tells people about a selector.

mod note;

pub(crate) use self::note::{Note, note_accessors};
