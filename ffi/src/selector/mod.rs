//! One selector: evaluating, explaining and checking it.

pub(crate) mod options;

pub(crate) mod set;

pub(crate) mod warnings;

use std::borrow::Borrow;
use std::ffi::c_char;

use ::trommel_selector::internal::Pool;
use ::trommel_selector::{Selector, Settings, Truth};

use crate::boundary::error::trommel_error;
use crate::boundary::status::trommel_status;
use crate::boundary::text::{new_report, trommel_format, trommel_text};
use crate::boundary::{array_mut, call, free, get, new_handle, output, required};
use crate::message::{batch, trommel_message};
use crate::scratch::{Lease, trommel_scratch};
use crate::selector::options::{
    DIALECTS, TROMMEL_DIALECT_AUTO, compile, compile_options, read_settings,
    trommel_compile_options, trommel_dialect, trommel_settings,
};
use crate::selector::warnings::trommel_warnings;

/// A compiled selector.
pub struct trommel_selector {
    pub(crate) inner: Selector,
    pub(crate) settings: Settings,
}

/// A selector's answer. A message matches only on TROMMEL_TRUE, so compare with that.
pub type trommel_truth = u32;

/// No match.
pub const TROMMEL_FALSE: trommel_truth = 0;
/// A match.
pub const TROMMEL_TRUE: trommel_truth = 1;
/// No match, because a value is NULL or absent.
pub const TROMMEL_UNKNOWN: trommel_truth = 2;
/// No answer: the message cannot be read, or the evaluation failed.
pub const TROMMEL_FAILED: trommel_truth = 3;

fn constant_for(truth: Truth) -> trommel_truth {
    match truth {
        Truth::False => TROMMEL_FALSE,
        Truth::True => TROMMEL_TRUE,
        Truth::Unknown => TROMMEL_UNKNOWN,
    }
}

/// Compiles a selector. `options` may be NULL. On TROMMEL_SELECTOR_ERROR the error has the place
/// and often a hint; trommel_error_rendered shows both.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_selector_compile(
    text: trommel_text,
    options: *const trommel_compile_options,
    selector: Option<&mut *mut trommel_selector>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let selector = output(selector, "selector")?;
        // SAFETY: C passes options as the header describes them.
        let inner = compile(&text, &unsafe { compile_options(options) }?)?;
        *selector = new_handle(trommel_selector { inner, settings: Settings::default() });
        Ok(())
    })
}

/// Sets how the selector reads messages. `settings` may be NULL, for the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_selector_configure(
    selector: Option<&mut trommel_selector>,
    settings: *const trommel_settings,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        // SAFETY: C passes settings as the header describes them.
        required(selector, "selector")?.settings = unsafe { read_settings(settings) }?;
        Ok(())
    })
}

/// Frees a selector.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_selector_free(selector: Option<Box<trommel_selector>>) {
    free(selector);
}

/// The dialect that the selector was compiled in.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_selector_dialect(selector: Option<&trommel_selector>) -> trommel_dialect {
    get(TROMMEL_DIALECT_AUTO, || {
        let dialect = Some(selector?.inner.dialect());
        Some(DIALECTS.iter().find(|(_, meaning)| *meaning == dialect)?.0)
    })
}

/// Whether the selector needs the message's body.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_selector_reads_body(selector: Option<&trommel_selector>) -> bool {
    get(false, || Some(selector?.inner.reads_body()))
}

/// Evaluates the selector on one message. On TROMMEL_CONTENT_ERROR and TROMMEL_EVAL_ERROR, `*truth`
/// is TROMMEL_FAILED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_selector_evaluate(
    selector: Option<&trommel_selector>,
    message: Option<&trommel_message>,
    scratch: *mut trommel_scratch,
    truth: Option<&mut trommel_truth>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let truth = required(truth, "truth")?;
        *truth = TROMMEL_FAILED;
        let trommel_selector { inner, settings } = required(selector, "selector")?;
        let message = &required(message, "message")?.inner;
        // SAFETY: C passes a scratch.
        let mut scratch = unsafe { Lease::take(scratch) }?;
        *truth = constant_for(inner.evaluate_with(message, settings, &mut scratch.selector)?);
        Ok(())
    })
}

/// Evaluates the selector on `count` messages and fills `truths` in their order. A message that
/// fails gets TROMMEL_FAILED and does not fail the call; evaluate it alone to learn why.
///
/// `threads` is at most 32; with 0 or 1 the caller's thread does the work. The threads belong to
/// the scratch, and last until it is freed or asked for another number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_selector_evaluate_batch(
    selector: Option<&trommel_selector>,
    messages: *const *mut trommel_message,
    count: usize,
    threads: u32,
    scratch: *mut trommel_scratch,
    truths: *mut trommel_truth,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let trommel_selector { inner, settings } = required(selector, "selector")?;
        // SAFETY: C passes a scratch and two arrays of `count` items.
        let (messages, truths, mut scratch) = unsafe {
            (batch(messages, count)?, array_mut(truths, count, "truths")?, Lease::take(scratch)?)
        };
        let parts = &mut *scratch;
        let pool = parts.selector_pool.get(threads, Pool::new)?;
        pool.for_each(&mut parts.selector_workers, truths, |worker, index, truth| {
            let answer = inner.evaluate_with(messages[index].borrow(), settings, worker);
            *truth = answer.map_or(TROMMEL_FAILED, constant_for);
        });
        Ok(())
    })
}

/// Explains the selector's answer on a message: each clause with its result and the values it saw.
/// The report shows message content. Free it with trommel_string_free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_selector_explain(
    selector: Option<&trommel_selector>,
    message: Option<&trommel_message>,
    format: trommel_format,
    report: Option<&mut *mut c_char>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let report = output(report, "report")?;
        let trommel_selector { inner, settings } = required(selector, "selector")?;
        *report =
            new_report(&inner.explain(&required(message, "message")?.inner, settings), format)?;
        Ok(())
    })
}

/// Looks for likely mistakes in a selector. `sample` may be NULL; with one, there are also warnings
/// of paths that it lacks or repeats. Free the list with trommel_warnings_free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_selector_check(
    selector: Option<&trommel_selector>,
    sample: Option<&trommel_message>,
    warnings: Option<&mut *mut trommel_warnings>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let warnings = output(warnings, "warnings")?;
        let trommel_selector { inner, settings } = required(selector, "selector")?;
        let mut found = inner.warnings_with(settings);
        found.extend(sample.iter().flat_map(|sample| inner.warnings_for(&sample.inner, settings)));
        let listed = found.iter().map(|warning| trommel_error::of_warning(warning, inner.text()));
        *warnings = new_handle(trommel_warnings(listed.collect()));
        Ok(())
    })
}
