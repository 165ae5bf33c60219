//! Reading a message's topic, properties and fields.

use ::trommel_message::internal::{Scalar, Storage, View};
use ::trommel_message::{ContentError, Property, ReadOptions, Reason};
use ::trommel_selector::MatchError;

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::{TROMMEL_NOT_FOUND, trommel_status};
use crate::boundary::text::trommel_text;
use crate::boundary::{call, required};
use crate::message::trommel_message;
use crate::scratch::{Lease, trommel_scratch};
use crate::selector::trommel_selector;

/// Which member of a trommel_value holds it.
pub type trommel_value_kind = u32;

/// None: it is NULL or absent.
pub const TROMMEL_VALUE_NULL: trommel_value_kind = 0;
/// `integer`, which is 0 or 1.
pub const TROMMEL_VALUE_BOOLEAN: trommel_value_kind = 1;
/// `integer`.
pub const TROMMEL_VALUE_INTEGER: trommel_value_kind = 2;
/// `real`.
pub const TROMMEL_VALUE_DOUBLE: trommel_value_kind = 3;
/// `text`, in UTF-8. So is every value in XML, and an exact decimal, a date or a time.
pub const TROMMEL_VALUE_STRING: trommel_value_kind = 4;
/// `text`, which holds any bytes.
pub const TROMMEL_VALUE_BYTES: trommel_value_kind = 5;

/// A value from a message. Its texts are followed by a NUL, and last until the next value is read
/// with their scratch.
#[repr(C)]
pub struct trommel_value {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// Which member holds it.
    kind: trommel_value_kind,
    /// Zero.
    reserved: u32,
    /// A boolean or an integer.
    integer: i64,
    /// A double.
    real: f64,
    /// A string or bytes. Otherwise it is empty.
    text: trommel_text,
    /// From trommel_message_property_at, the property's name. Otherwise it is empty.
    name: trommel_text,
}

// SAFETY: it starts with `size`, and holds only numbers and texts.
unsafe impl SizePrefixed for trommel_value {}

/// What a scratch keeps for these calls.
#[derive(Default)]
pub(crate) struct Reading {
    storage: Storage,
    texts: Vec<u8>,
}

fn keep(name: &[u8], value: Property<'_>, texts: &mut Vec<u8>) -> trommel_value {
    let (kind, integer, real, bytes) = match value {
        Property::Boolean(value) => (TROMMEL_VALUE_BOOLEAN, value.into(), 0.0, &[][..]),
        Property::Integer(value) => (TROMMEL_VALUE_INTEGER, value, 0.0, &[][..]),
        Property::Float(value) => (TROMMEL_VALUE_DOUBLE, 0, value, &[][..]),
        Property::Text(text) => (TROMMEL_VALUE_STRING, 0, 0.0, text),
        Property::Bytes(bytes) => (TROMMEL_VALUE_BYTES, 0, 0.0, bytes),
        _ => (TROMMEL_VALUE_NULL, 0, 0.0, &[][..]),
    };
    texts.clear();
    [bytes, b"\0", name, b"\0"].into_iter().for_each(|part| texts.extend_from_slice(part));
    let (text, name) = (&texts[..bytes.len()], &texts[bytes.len() + 1..][..name.len()]);
    let [text, name] = [text, name].map(trommel_text::lent_bytes);
    trommel_value { size: 0, kind, reserved: 0, integer, real, text, name }
}

fn unreadable(cause: &ContentError) -> Failure {
    MatchError::from(cause.clone()).into()
}

/// # Safety
/// `scratch` is NULL or a scratch, and `value` is NULL or as long as it says.
unsafe fn read(
    message: Option<&trommel_message>,
    scratch: *mut trommel_scratch,
    value: *mut trommel_value,
    find: impl for<'v> FnOnce(&'v View<'_>) -> Result<(&'v [u8], Scalar<'v>), Failure>,
) -> Result<(), Failure> {
    // SAFETY: the caller vouches for the scratch.
    let mut lease = unsafe { Lease::take(scratch) }?;
    let (message, Reading { storage, texts }) =
        (&required(message, "message")?.inner, &mut lease.reading);
    View::admit(message, &ReadOptions::DEFAULT).map_err(|cause| unreadable(&cause))?;
    let view = View::new(message, &ReadOptions::DEFAULT, storage);
    let (name, found) = find(&view)?;
    // SAFETY: the caller vouches for the struct.
    unsafe { keep(name, found.to_property(), texts).write(value, "value") }
}

/// Reads the topic that a message is published to: the one that was set, or else the first in its
/// headers. Without one, the value is NULL. Initialise `value` with TROMMEL_INIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_message_topic(
    message: Option<&trommel_message>,
    scratch: *mut trommel_scratch,
    value: *mut trommel_value,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    // SAFETY: C passes a scratch, and a struct as long as it says.
    call(error, || unsafe {
        read(message, scratch, value, |view| {
            Ok((b"", view.topic().map_err(unreadable)?.map_or(Scalar::Null, Scalar::Text)))
        })
    })
}

/// Reads a property, set beside the buffer or in an MQRFH2: `region`, or `jms.Cid`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_message_property(
    message: Option<&trommel_message>,
    name: trommel_text,
    scratch: *mut trommel_scratch,
    value: *mut trommel_value,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let name = name.str("name")?;
        let name = name.strip_prefix("usr.").filter(|rest| !rest.contains('.')).unwrap_or(name);
        let folder = name.split_once('.').map_or("usr", |(folder, _)| folder).as_bytes();
        // SAFETY: C passes a scratch, and a struct as long as it says.
        unsafe {
            read(message, scratch, value, |view| {
                view.check_folders(|it| it == folder).map_err(unreadable)?;
                Ok((b"", view.property(name.as_bytes())))
            })
        }
    })
}

/// Reads a message's properties one by one, each with its name. After the last it returns
/// TROMMEL_NOT_FOUND. Each call reads the headers anew.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_message_property_at(
    message: Option<&trommel_message>,
    index: usize,
    scratch: *mut trommel_scratch,
    value: *mut trommel_value,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    // SAFETY: C passes a scratch, and a struct as long as it says.
    call(error, || unsafe {
        read(message, scratch, value, |view| {
            view.check_folders(|_| true).map_err(unreadable)?;
            let mut all = Vec::new();
            view.for_each_property(|name, value| all.push((name, value)));
            let end = || {
                trommel_error::new(
                    TROMMEL_NOT_FOUND,
                    Reason::PROPERTY_NOT_AVAILABLE,
                    "there is no further property",
                )
            };
            all.get(index).copied().ok_or_else(end)
        })
    })
}

/// Reads a field of a message. Compile its path alone as the selector, such as `Body.Order.Qty`;
/// its namespaces and settings then apply. Any other selector gives its truth, as a boolean or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_selector_value(
    selector: Option<&trommel_selector>,
    message: Option<&trommel_message>,
    scratch: *mut trommel_scratch,
    value: *mut trommel_value,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let (selector, message) = (required(selector, "selector")?, required(message, "message")?);
        // SAFETY: C passes a scratch.
        let parts = &mut *unsafe { Lease::take(scratch) }?;
        let take = |found: Property<'_>| keep(b"", found, &mut parts.reading.texts);
        let found = selector.inner.read_value(
            &message.inner,
            &selector.settings,
            &mut parts.selector,
            take,
        )?;
        // SAFETY: C passes a struct as long as it says.
        unsafe { found.write(value, "value") }
    })
}
