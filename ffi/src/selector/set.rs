//! A set of selectors, and what it finds for a message.

use std::ptr;

use trommel_selector::{Batch, Match, Matches, SelectorId, SelectorSet};

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::status::trommel_status;
use crate::boundary::text::trommel_text;
use crate::boundary::{
    array, array_mut, call, free, get, new_handle, output, required, write_optional,
};
use crate::message::{batch, trommel_message};
use crate::scratch::{Lease, trommel_scratch};
use crate::selector::options::{
    compile, compile_options, read_settings, trommel_compile_options, trommel_settings,
};

/// Indexed selectors. Any thread may add, remove and match at any time, and matching never waits.
pub struct trommel_set(SelectorSet);

/// What a set found for one message. It lasts until the next use of the scratch that holds it,
/// whatever happens to the set or the message.
#[cfg_attr(true, repr(transparent))] // Out of cbindgen's sight, so that C sees an opaque type.
pub struct trommel_matches(Matches);

/// One selector of a set. This struct never grows.
#[repr(C)]
pub struct trommel_match {
    /// The id that adding it gave.
    id: u64,
    /// The caller's own 64 bits.
    user_data: u64,
}

const _: () = assert!(size_of::<trommel_match>() == size_of::<Match>());

/// Makes an empty set. `settings` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_set_new(
    settings: *const trommel_settings,
    set: Option<&mut *mut trommel_set>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let set = output(set, "set")?;
        // SAFETY: C passes settings as the header describes them.
        let settings = unsafe { read_settings(settings) }?;
        *set = new_handle(trommel_set(SelectorSet::with_settings(settings)));
        Ok(())
    })
}

/// Frees a set, once no call is using it.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_set_free(set: Option<Box<trommel_set>>) {
    free(set);
}

/// Compiles a selector and adds it. Its id is never 0 and never reused. `options` and `id` may be
/// NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_set_add(
    set: Option<&trommel_set>,
    text: trommel_text,
    options: *const trommel_compile_options,
    user_data: u64,
    id: Option<&mut u64>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let set = &required(set, "set")?.0;
        // SAFETY: C passes options as the header describes them.
        let selector = compile(&text, &unsafe { compile_options(options) }?)?;
        write_optional(id, set.add(selector, user_data).get());
        Ok(())
    })
}

/// Compiles `count` selectors and adds all or none, faster than one by one. trommel_error_index
/// names the first that does not compile.
///
/// `options`, `user_data` and `ids` may be NULL. Without `user_data`, each selector has its index
/// in `texts`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_set_add_all(
    set: Option<&trommel_set>,
    texts: *const trommel_text,
    count: usize,
    options: *const trommel_compile_options,
    user_data: *const u64,
    ids: *mut u64,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let set = &required(set, "set")?.0;
        // SAFETY: C passes options as the header describes them, and arrays of `count` items.
        let (options, texts, user_data) = unsafe {
            (
                compile_options(options)?,
                array(texts, count, "texts")?,
                array(user_data, count, "user_data").unwrap_or_default(),
            )
        };
        let compiled = texts.iter().enumerate().map(|(index, text)| {
            let selector = compile(text, &options).map_err(|failure| failure.at_index(index))?;
            Ok((selector, user_data.get(index).copied().unwrap_or(index as u64)))
        });
        let added = set.add_all(compiled.collect::<Result<Vec<_>, Failure>>()?);
        // SAFETY: C passes NULL or room for `count` ids.
        let ids = unsafe { array_mut(ids, count, "ids") }.unwrap_or_default();
        ids.iter_mut().zip(added).for_each(|(place, id)| *place = id.get());
        Ok(())
    })
}

/// Removes a selector, or returns TROMMEL_NOT_FOUND. Only a match that began before this call
/// returned can still report it.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_set_remove(
    set: Option<&trommel_set>,
    id: u64,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || Ok(required(set, "set")?.0.remove(SelectorId::from_raw(id))?))
}

/// How many selectors the set holds.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_set_count(set: Option<&trommel_set>) -> usize {
    get(0, || Some(set?.0.len()))
}

/// Finds the selectors that match a message. Those that give no answer, on a broken body or a
/// failed CAST, do not fail the call: see trommel_matches_failure_count. A message over the limit
/// on size or work does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_set_match(
    set: Option<&trommel_set>,
    message: Option<&trommel_message>,
    scratch: *mut trommel_scratch,
    matches: Option<&mut *const trommel_matches>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let matches = output(matches, "matches")?;
        let (set, message) = (required(set, "set")?, required(message, "message")?);
        // SAFETY: C passes a scratch.
        let mut scratch = unsafe { Lease::take(scratch) }?;
        let found = set.0.matches(&message.inner, &mut scratch.selector);
        if let Some(refusal) = found.error() {
            return Err(refusal.clone().into());
        }
        *matches = ptr::from_ref(found).cast();
        Ok(())
    })
}

/// Matches `count` messages and fills `results` in their order. One bad message does not fail the
/// call: see trommel_matches_status. `threads` is as for trommel_selector_evaluate_batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_set_match_batch(
    set: Option<&trommel_set>,
    messages: *const *mut trommel_message,
    count: usize,
    threads: u32,
    scratch: *mut trommel_scratch,
    results: *mut *const trommel_matches,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        // SAFETY: C passes room for `count` results.
        let results = unsafe { array_mut(results, count, "results") }?;
        results.fill(ptr::null());
        let set = &required(set, "set")?.0;
        // SAFETY: C passes a scratch and `count` messages.
        let (messages, mut scratch) = unsafe { (batch(messages, count)?, Lease::take(scratch)?) };
        let found = set.match_batch(messages, scratch.set_batch.get(threads, Batch::new)?);
        results.iter_mut().zip(found).for_each(|(place, one)| *place = ptr::from_ref(one).cast());
        Ok(())
    })
}

/// What trommel_set_match would have returned for this message of a batch.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_matches_status(
    matches: Option<&trommel_matches>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        required(matches, "matches")?
            .0
            .error()
            .map_or(Ok(()), |refusal| Err(refusal.clone().into()))
    })
}

/// How many selectors matched.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_matches_count(matches: Option<&trommel_matches>) -> usize {
    get(0, || Some(matches?.0.matched().len()))
}

/// The array of the selectors that matched, in the order they were added. It is NULL when empty.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_matches_array(matches: Option<&trommel_matches>) -> *const trommel_match {
    get(ptr::null(), || {
        let matched = matches?.0.matched();
        (!matched.is_empty()).then(|| matched.as_ptr().cast())
    })
}

/// How many selectors gave no answer: those that need a part of the message that cannot be read,
/// and those whose evaluation failed and that might have matched.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_matches_failure_count(matches: Option<&trommel_matches>) -> usize {
    get(0, || Some(matches?.0.failed().len()))
}

/// One selector that gave no answer, or NULL. `cause` may be NULL; otherwise it receives an error
/// for the caller to free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_matches_failure(
    matches: Option<&trommel_matches>,
    index: usize,
    mut cause: Option<&mut *mut trommel_error>,
) -> *const trommel_match {
    write_optional(cause.as_deref_mut(), ptr::null_mut());
    get(ptr::null(), || {
        let (selector, error) = matches?.0.failed().get(index)?;
        if let Some(cause) = cause {
            *cause = Box::into_raw(Failure::from(error.clone()));
        }
        Some(ptr::from_ref(selector).cast())
    })
}
