//! What every export goes through: the panic boundary, and the checks on pointers.

pub(crate) mod sized;

pub(crate) mod status;

pub(crate) mod text;

pub(crate) mod error;

pub(crate) mod callback;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use trommel_message::Reason;

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::status::{TROMMEL_INTERNAL_ERROR, TROMMEL_OK, trommel_status};

/// The body of an export that returns a status.
#[inline(always)]
pub(crate) fn call(
    mut error: Option<&mut *mut trommel_error>,
    body: impl FnOnce() -> Result<(), Failure>,
) -> trommel_status {
    if let Some(error) = &mut error {
        **error = ptr::null_mut();
    }
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => TROMMEL_OK,
        Ok(Err(failure)) => report(failure, error),
        Err(panic) => report(internal_error(&*panic), error),
    }
}

/// The body of an export that returns a value. `fallback` stands for `None` and for a panic.
#[inline(always)]
pub(crate) fn get<T>(fallback: T, body: impl FnOnce() -> Option<T>) -> T {
    catch_unwind(AssertUnwindSafe(body)).ok().flatten().unwrap_or(fallback)
}

/// The body of a `_free`.
pub(crate) fn free<T>(handle: Option<Box<T>>) {
    get((), || handle.map(drop));
}

#[cold]
fn report(failure: Failure, error: Option<&mut *mut trommel_error>) -> trommel_status {
    let status = failure.status;
    if let Some(error) = error {
        *error = Box::into_raw(failure);
    }
    status
}

#[cold]
fn internal_error(panic: &(dyn Any + Send)) -> Failure {
    // A formatted panic text could quote the message, so only a constant one is passed on.
    let cause = panic.downcast_ref::<&str>().unwrap_or(&"a panic");
    let text = format!("a bug in trommel stopped the call: {cause}");
    trommel_error::new(TROMMEL_INTERNAL_ERROR, Reason::UNEXPECTED_ERROR, text)
}

/// A pointer that must not be NULL. `name` is the parameter's.
#[inline]
pub(crate) fn required<T>(pointer: Option<T>, name: &str) -> Result<T, Failure> {
    pointer.ok_or_else(|| trommel_error::invalid(format_args!("`{name}` is NULL")))
}

/// An output pointer, which is NULL from here until the call succeeds.
#[inline]
pub(crate) fn output<'a, P: Nullable>(
    place: Option<&'a mut P>,
    name: &str,
) -> Result<&'a mut P, Failure> {
    let place = required(place, name)?;
    *place = P::NULL;
    Ok(place)
}

pub(crate) trait Nullable {
    const NULL: Self;
}

impl<T> Nullable for *const T {
    const NULL: Self = ptr::null();
}

impl<T> Nullable for *mut T {
    const NULL: Self = ptr::null_mut();
}

/// Hands a new handle to the caller, who gives it back to its `_free`.
pub(crate) fn new_handle<T>(handle: T) -> *mut T {
    Box::into_raw(Box::new(handle))
}

/// Writes an output that the caller may not want.
#[inline]
pub(crate) fn write_optional<T>(place: Option<&mut T>, value: T) {
    if let Some(place) = place {
        *place = value;
    }
}

/// An array of the caller's. NULL is fine for an empty one.
///
/// # Safety
/// `start` is NULL or points to `count` items that nobody changes during `'a`.
#[inline]
pub(crate) unsafe fn array<'a, T>(
    start: *const T,
    count: usize,
    name: &str,
) -> Result<&'a [T], Failure> {
    if count == 0 {
        return Ok(&[]);
    }
    check_array(start, count, name)?;
    // SAFETY: the caller vouches for the items, and the pointer and size were just checked.
    Ok(unsafe { slice::from_raw_parts(start, count) })
}

/// An array of the caller's, to be filled.
///
/// # Safety
/// `start` is NULL or points to room for `count` items that nobody else uses during `'a`.
#[inline]
pub(crate) unsafe fn array_mut<'a, T>(
    start: *mut T,
    count: usize,
    name: &str,
) -> Result<&'a mut [T], Failure> {
    if count == 0 {
        return Ok(&mut []);
    }
    check_array(start, count, name)?;
    // SAFETY: the caller vouches for the room, and the pointer and size were just checked.
    Ok(unsafe { slice::from_raw_parts_mut(start, count) })
}

#[inline]
fn check_array<T>(start: *const T, count: usize, name: &str) -> Result<(), Failure> {
    required((!start.is_null()).then_some(()), name)?;
    // This is what a negative MQLONG becomes as a size_t.
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(trommel_error::invalid(format_args!("`{name}` has an impossible length")));
    }
    Ok(())
}

/// The meaning of an enum's integer. `meanings` pairs each constant with its own.
#[inline]
pub(crate) fn choose<T: Copy>(value: u32, meanings: &[(u32, T)], name: &str) -> Result<T, Failure> {
    let known = meanings.iter().find(|(constant, _)| *constant == value);
    known.map(|&(_, meaning)| meaning).ok_or_else(|| {
        trommel_error::invalid(format_args!("`{name}` is {value}, which is none of its constants"))
    })
}

/// Refuses bits that a later release may give a meaning.
pub(crate) fn check_flags(flags: u32, known: u32, name: &str) -> Result<(), Failure> {
    match flags & !known {
        0 => Ok(()),
        rest => Err(trommel_error::invalid(format_args!("`{name}` has unknown bits: {rest:#x}"))),
    }
}

/// The item that the caller's `index` gave, if it gave one.
#[inline]
pub(crate) fn in_range<T>(item: Option<T>, index: usize) -> Result<T, Failure> {
    item.ok_or_else(|| trommel_error::invalid(format_args!("`index` is {index}, past the end")))
}

#[test]
fn a_panic_becomes_a_status_that_does_not_quote_values() {
    let mut error = ptr::null_mut();
    let secret = String::from("IBAN");
    assert_eq!(call(Some(&mut error), || panic!("{secret}")), TROMMEL_INTERNAL_ERROR);
    // SAFETY: `call` has just made it from a box.
    let error = unsafe { Box::from_raw(error) };
    assert_eq!(error.text.to_str(), Ok("a bug in trommel stopped the call: a panic"));
    assert_eq!(get(7, || panic!()), 7);
}
