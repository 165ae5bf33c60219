//! All that is wrong with a set of definitions.

use trommel_selector::{Selector, Settings};

use crate::place::Place;
use crate::warning::warning;
use crate::{Error, Warning};

#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Findings {
    pub errors: Vec<Error>,
    pub warnings: Vec<Warning>,
    /// Whether to look for selectors' warnings and for shadowed definitions, which takes time.
    pub lints_selectors: bool,
}

impl Findings {
    pub fn note<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|cause| self.errors.push(cause)).ok()
    }

    /// The warnings about a selector, which belongs to what `owner` names.
    pub fn lint(
        selector: &Selector,
        settings: &Settings,
        owner: &str,
        place: &Place,
    ) -> Vec<Warning> {
        Findings::about(selector.warnings_with(settings), selector, owner, place)
    }

    pub fn about(
        found: Vec<trommel_selector::Warning>,
        selector: &Selector,
        owner: &str,
        place: &Place,
    ) -> Vec<Warning> {
        let convert = |found: trommel_selector::Warning| {
            let mut warning = warning(found.code(), found.to_string(), place).about(owner);
            warning.carets = Some(found.render(selector.text()));
            warning
        };
        found.into_iter().map(convert).collect()
    }
}
