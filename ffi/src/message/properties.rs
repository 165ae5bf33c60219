//! Typed properties, set beside the buffer.

use std::ffi::c_void;

use ::trommel_message::Property;

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::status::trommel_status;
use crate::boundary::text::trommel_text;
use crate::boundary::{array, call, required};
use crate::message::trommel_message;

#[inline]
fn set(
    message: Option<&mut trommel_message>,
    name: trommel_text,
    value: Property<'_>,
) -> Result<(), Failure> {
    required(message, "message")?.inner.set_property(name.str("name")?, value)?;
    Ok(())
}

/// Sets a string property. Like every property it is copied, replaces an earlier value, and hides
/// one of the same name in the buffer. A name without a dot is in the `usr` folder.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_string(
    message: Option<&mut trommel_message>,
    name: trommel_text,
    value: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || set(message, name, Property::Text(value.bytes("value")?)))
}

/// Sets an integer property, of any MQ width.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_integer(
    message: Option<&mut trommel_message>,
    name: trommel_text,
    value: i64,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || set(message, name, Property::Integer(value)))
}

/// Sets a floating-point property.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_double(
    message: Option<&mut trommel_message>,
    name: trommel_text,
    value: f64,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || set(message, name, Property::Float(value)))
}

/// Sets a boolean property: true unless `value` is 0.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_boolean(
    message: Option<&mut trommel_message>,
    name: trommel_text,
    value: i32,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || set(message, name, Property::Boolean(value != 0)))
}

/// Sets a byte-string property. `value` may be NULL if `length` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_message_set_bytes(
    message: Option<&mut trommel_message>,
    name: trommel_text,
    value: *const c_void,
    length: usize,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        // SAFETY: C lends the bytes for the call.
        let bytes = unsafe { array(value.cast(), length, "value") }?;
        set(message, name, Property::Bytes(bytes))
    })
}

/// Sets a property to null, which selectors cannot tell from absent.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_null(
    message: Option<&mut trommel_message>,
    name: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || set(message, name, Property::Null))
}
