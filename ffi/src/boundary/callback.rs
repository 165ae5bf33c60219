//! Knowing when the host calls back in from one of its own callbacks.

use std::cell::Cell;

use trommel_message::Reason;

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::status::TROMMEL_IN_USE;

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn is_inside() -> bool {
    IS_INSIDE.get()
}

/// Runs a callback of the host's, which cannot unwind.
pub(crate) fn enter<T>(callback: impl FnOnce() -> T) -> T {
    let was_inside = IS_INSIDE.replace(true);
    let result = callback();
    IS_INSIDE.set(was_inside);
    result
}

/// For a call that would wait for the callback that makes it.
pub(crate) fn forbid() -> Result<(), Failure> {
    let text = "this call cannot be made from inside a callback";
    match is_inside() {
        true => Err(trommel_error::new(TROMMEL_IN_USE, Reason::CALL_IN_PROGRESS, text)),
        false => Ok(()),
    }
}
