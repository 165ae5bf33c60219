//! The calls with which a host's parser builds a tree.
//!
//! C's pointer is only a ticket, and is never followed. So one that is kept, or is used by another
//! thread, gives an error.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicUsize, Ordering};

use ::trommel_engine::models::{Builder, ParseError, Value};

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::status::trommel_status;
use crate::boundary::text::trommel_text;
use crate::boundary::{array, call, choose};

/// Builds what stands under `Body`, in document order. It is valid only inside its callback, on that
/// thread. Names and values are copied.
///
/// Once a call has failed, the body is a content error that gives that first cause. So a parser
/// need not check each status.
pub struct trommel_builder(());

thread_local! {
    /// The ticket of the callback that is running, and its builder.
    static LENT: Cell<Option<(usize, NonNull<c_void>)>> = const { Cell::new(None) };
    /// The next ticket. A thread takes them in blocks, so that threads share no write.
    static NEXT_TICKET: Cell<usize> = const { Cell::new(0) };
}

fn new_ticket() -> usize {
    const BLOCK: usize = 1 << 12;
    static NEXT_BLOCK: AtomicUsize = AtomicUsize::new(0);
    if NEXT_TICKET.get().is_multiple_of(BLOCK) {
        NEXT_TICKET.set(NEXT_BLOCK.fetch_add(BLOCK, Ordering::Relaxed) + 1);
    }
    NEXT_TICKET.replace(NEXT_TICKET.get().wrapping_add(1))
}

/// `host` cannot unwind.
pub(super) fn lend_builder<T>(
    tree: &mut Builder<'_, '_>,
    host: impl FnOnce(*mut trommel_builder) -> T,
) -> T {
    let ticket = new_ticket();
    let outer = LENT.replace(Some((ticket, NonNull::from(tree).cast())));
    let result = host(ptr::without_provenance_mut(ticket));
    LENT.set(outer);
    result
}

/// Runs `build` with the call's `arguments`. If they are wrong, that fails the body too.
fn with_builder<A>(
    builder: *mut trommel_builder,
    arguments: Result<A, Failure>,
    build: impl FnOnce(&mut Builder<'_, '_>, A) -> Result<(), ParseError>,
) -> Result<(), Failure> {
    let Some((_, tree)) = LENT.get().filter(|(ticket, _)| *ticket == builder.addr()) else {
        arguments?;
        return Err(trommel_error::invalid(
            "`builder` is not that of the callback that this thread is in",
        ));
    };
    // SAFETY: `lend_builder` is still running below, and does not touch the builder meanwhile.
    let tree = unsafe { tree.cast::<Builder<'_, '_>>().as_mut() };
    let arguments = arguments.inspect_err(|wrong| tree.refuse(&wrong.text.to_string_lossy()))?;
    build(tree, arguments).map_err(trommel_error::invalid)
}

fn add<'v>(
    builder: *mut trommel_builder,
    name: trommel_text,
    value: impl FnOnce() -> Result<Value<'v>, Failure>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let arguments = name.str("name").and_then(|name| Ok((name, value()?)));
        with_builder(builder, arguments, |tree, (name, value)| tree.field(name, value))
    })
}

/// Starts a group. What follows is in it, until trommel_builder_close.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_builder_open(
    builder: *mut trommel_builder,
    name: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || with_builder(builder, name.str("name"), |tree, name| tree.open(name)))
}

/// Ends the innermost group. Every group must be ended before the callback returns.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_builder_close(
    builder: *mut trommel_builder,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || with_builder(builder, Ok(()), |tree, ()| tree.close()))
}

/// The type of a field that is given as text.
pub type trommel_field_type = u32;

/// A CHARACTER.
pub const TROMMEL_FIELD_CHARACTER: trommel_field_type = 0;
/// A DECIMAL, such as "-12.50".
pub const TROMMEL_FIELD_DECIMAL: trommel_field_type = 1;
/// A DATE, such as "2024-02-29".
pub const TROMMEL_FIELD_DATE: trommel_field_type = 2;
/// A TIMESTAMP, such as "2024-02-29 13:05:00".
pub const TROMMEL_FIELD_TIMESTAMP: trommel_field_type = 3;
/// NULL, whatever the text.
pub const TROMMEL_FIELD_NULL: trommel_field_type = 4;
/// A bad field, whatever the text. It fails only the selectors that read it.
pub const TROMMEL_FIELD_BAD: trommel_field_type = 5;

/// Adds a field from UTF-8 text. Text that does not fit its type makes a bad field.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_builder_add_text(
    builder: *mut trommel_builder,
    name: trommel_text,
    field_type: trommel_field_type,
    text: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    let value = || {
        let text = text.str("text")?;
        let values = [
            (TROMMEL_FIELD_CHARACTER, Value::Text(text)),
            (TROMMEL_FIELD_DECIMAL, Value::Decimal(text)),
            (TROMMEL_FIELD_DATE, Value::Date(text)),
            (TROMMEL_FIELD_TIMESTAMP, Value::Timestamp(text)),
            (TROMMEL_FIELD_NULL, Value::Null),
            (TROMMEL_FIELD_BAD, Value::Bad),
        ];
        choose(field_type, &values, "field_type")
    };
    add(builder, name, value, error)
}

/// Adds an INTEGER.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_builder_add_integer(
    builder: *mut trommel_builder,
    name: trommel_text,
    value: i64,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    add(builder, name, || Ok(Value::Integer(value)), error)
}

/// Adds a FLOAT.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_builder_add_double(
    builder: *mut trommel_builder,
    name: trommel_text,
    value: f64,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    add(builder, name, || Ok(Value::Float(value)), error)
}

/// Adds a BOOLEAN.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_builder_add_boolean(
    builder: *mut trommel_builder,
    name: trommel_text,
    value: bool,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    add(builder, name, || Ok(Value::Boolean(value)), error)
}

/// Adds a BLOB.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_builder_add_bytes(
    builder: *mut trommel_builder,
    name: trommel_text,
    bytes: *const c_void,
    length: usize,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    // SAFETY: C lends the bytes for the call.
    add(builder, name, || unsafe { array(bytes.cast(), length, "bytes") }.map(Value::Bytes), error)
}

/// Says that the body is broken at the byte `offset`. `cause` is logged, so it should quote no
/// content.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_builder_fail(
    builder: *mut trommel_builder,
    offset: usize,
    cause: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        with_builder(builder, cause.str("cause"), |tree, cause| {
            tree.fail(ParseError::new(offset, cause));
            Ok(())
        })
    })
}
