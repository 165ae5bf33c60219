//! What is known about one message. The index and the evaluator of every part read this one table,
//! so each path is walked once and each expression computed once.
//!
//! Compiling interns a selector's paths (`shared_path`) and costly expressions (`sharing`). A path
//! is interned whole, from the top of the message: in `FOR ANY Body.a[] AS A (A.b = 1)`, `A.b` is
//! `Body.a[].b`. The members of a list are numbered through the whole message, and that number is
//! their *row*. So a path or an expression and a row name one value. What lies in no list has row 0.
//!
//! `places` holds where paths lead. `binding` fills it from the steps of a known layout, and `walk`
//! from the message's tree. `values` holds what expressions came to, and `texts` their bytes.

mod binding;
mod places;
mod shared_path;
mod sharing;
mod texts;
mod values;
mod walk;

use std::cell::RefCell;

pub(crate) use self::places::{Places, Reached};
pub(crate) use self::shared_path::{PathStep, SharedPath};
pub(crate) use self::sharing::{Dependence, Link, SharedExpr, share, with_key};
pub(crate) use self::texts::Texts;
pub(crate) use self::values::Values;

/// The table's memory, which a scratch keeps between messages.
#[derive(Debug, Default)]
pub(crate) struct KnownStorage {
    places: RefCell<Places>,
    texts: Texts,
}

pub(crate) struct Known<'a> {
    pub places: &'a RefCell<Places>,
    pub texts: &'a Texts,
    pub values: Values<'a>,
}

impl<'a> Known<'a> {
    /// Knows nothing yet.
    #[inline]
    pub fn new(storage: &'a mut KnownStorage) -> Known<'a> {
        storage.places.get_mut().start_message();
        storage.texts.start_message();
        let KnownStorage { places, texts } = storage;
        Known { places, texts, values: Values::new(texts) }
    }
}
