//! Definitions that cannot do what they say. Each is an error, unless an `allow` names its code.

use trommel_message::Reason;
use trommel_message::internal::{Quoted, did_you_mean};
use trommel_selector::{CompileError, CompileOptions, Dialect, Selector, Settings};

use crate::error::error;
use crate::{Error, Warning};

/// Of MQSC scripts and replication rules.
const OTHER_FAULT_CODES: [&str; 4] =
    ["dead-exclusion", "skipped-command", "typographic-quote", "unknown-keyword"];

impl Allowed<'_> {
    /// The codes that `allow` takes.
    pub fn codes() -> impl Iterator<Item = &'static str> {
        trommel_selector::Warning::FAULT_CODES.into_iter().chain(OTHER_FAULT_CODES)
    }
}

/// The `allow` lists that cover one definition: its own, and those of what it stands in.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Allowed<'a>(pub &'a [&'a [String]]);

impl Allowed<'_> {
    fn has(self, code: &str) -> bool {
        self.0.iter().any(|list| list.iter().any(|name| name == code))
    }

    /// Refuses a code that no fault has.
    pub fn check(list: &[String]) -> Result<(), Error> {
        let Some(name) = list.iter().find(|name| !Allowed::codes().any(|code| code == *name))
        else {
            return Ok(());
        };
        let hint = did_you_mean(name, Allowed::codes());
        let text = format!("`allow`: {} is not the code of an error{hint}", Quoted(name));
        Err(error(Reason::OPTIONS_ERROR, text))
    }

    /// The error for a fault, unless it is allowed.
    pub fn judge(self, code: &str, reason: Reason, text: &str) -> Result<(), Error> {
        if self.has(code) {
            return Ok(());
        }
        let stop = if text.ends_with('?') { "" } else { "." };
        Err(error(reason, format!("{text}{stop} To keep it as it is, add `allow = [\"{code}\"]`")))
    }

    /// The same for a warning that may be a fault.
    pub fn judge_warning(self, warning: &Warning) -> Result<(), Error> {
        let judge = || self.judge(warning.code(), Reason::OPTIONS_ERROR, warning.text());
        if warning.is_fault { judge().map_err(|cause| warning.place.mark(cause)) } else { Ok(()) }
    }

    /// Refuses a selector with an unknown list, or with a fault that is not allowed.
    pub fn vet(self, selector: &Selector, settings: &Settings) -> Result<(), Error> {
        selector
            .check_lists(&settings.lists)
            .map_err(|cause| in_selector(cause, selector.text()))?;
        if trommel_selector::Warning::FAULT_CODES.iter().all(|code| self.has(code)) {
            return Ok(());
        }
        let mut faults = selector.warnings_with(settings).into_iter().filter(|it| it.is_fault());
        faults.try_for_each(|fault| {
            let (code, cause) = (fault.code(), fault.into_error(selector));
            let judged = self.judge(code, cause.reason(), &format!("in its selector, {cause}"));
            judged.map_err(|refusal| refusal.with_selector(cause, selector.text()))
        })
    }
}

/// Compiles a definition's selector, in its own dialect if it names one.
#[doc(hidden)]
pub fn compile_selector(
    text: &str,
    dialect: Option<Dialect>,
    options: &CompileOptions,
) -> Result<Selector, Error> {
    let compiled = match dialect {
        Some(_) => Selector::compile_with(text, &options.clone().dialect(dialect)),
        None => Selector::compile_with(text, options),
    };
    compiled.map_err(|cause| in_selector(cause, text))
}

fn in_selector(cause: CompileError, text: &str) -> Error {
    error(cause.reason(), format!("in its selector, {cause}")).with_selector(cause, text)
}
