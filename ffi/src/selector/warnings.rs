//! A list of warnings.

use crate::boundary::error::trommel_error;
use crate::boundary::{free, get, new_handle};

/// The warnings of a check.
pub struct trommel_warnings(pub(crate) Vec<trommel_error>);

impl trommel_warnings {
    pub(crate) fn of_engine(found: &[trommel_engine::Warning]) -> *mut trommel_warnings {
        new_handle(trommel_warnings(found.iter().map(trommel_error::of_engine_warning).collect()))
    }
}

/// How many warnings there are.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_warnings_count(warnings: Option<&trommel_warnings>) -> usize {
    get(0, || Some(warnings?.0.len()))
}

/// One warning, to be read with the trommel_error_ accessors. It belongs to the list.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_warnings_get(
    warnings: Option<&trommel_warnings>,
    index: usize,
) -> Option<&trommel_error> {
    get(None, || Some(warnings?.0.get(index)))
}

/// Frees a list and its warnings.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_warnings_free(warnings: Option<Box<trommel_warnings>>) {
    free(warnings);
}
