//! Text into and out of the fields of MQ's structures.

use std::ffi::c_void;

use libmqm_sys as mq;
use trommel_message::internal::{Escaped, check_mq_name};

use crate::error::{Error, Result};

/// Pads with blanks. `what` names the field in the error for a text that MQ would cut.
pub(crate) fn padded<const N: usize>(text: &str, what: &str) -> Result<[mq::MQCHAR; N]> {
    if text.len() > N || text.contains('\0') {
        let text = format!("`{what}` has at most {N} bytes, and no NUL");
        return Err(Error::new(mq::MQRC_OPTIONS_ERROR, text));
    }
    Ok(std::array::from_fn(|at| *text.as_bytes().get(at).unwrap_or(&b' ') as mq::MQCHAR))
}

/// The name of a queue or a queue manager, which may be empty.
pub(crate) fn name(text: &str) -> Result<mq::MQCHAR48> {
    if !text.is_empty() {
        check_mq_name(text).map_err(|cause| {
            Error::new(mq::MQRC_OBJECT_NAME_ERROR, format_args!("`{}` {cause}", Escaped(text)))
        })?;
    }
    padded(text, "name")
}

pub(crate) fn unpadded(field: &[mq::MQCHAR]) -> String {
    let bytes: Vec<u8> = field.iter().map(|&c| c as u8).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(bytes.trim_ascii_end()).into()
}

/// MQ only reads through this pointer, which is null for an empty text.
pub(crate) fn pointer_and_length(bytes: &[u8]) -> Result<(*mut c_void, mq::MQLONG)> {
    let too_long = |_| Error::new(mq::MQRC_BUFFER_LENGTH_ERROR, "MQ takes no 2 GiB");
    let start = if bytes.is_empty() { std::ptr::null() } else { bytes.as_ptr() };
    Ok((start.cast_mut().cast(), bytes.len().try_into().map_err(too_long)?))
}

pub(crate) fn varying(text: &str) -> Result<mq::MQCHARV> {
    let (start, length) = pointer_and_length(text.as_bytes())?;
    Ok(mq::MQCHARV { VSPtr: start, VSOffset: 0, VSBufSize: 0, VSLength: length, VSCCSID: 1208 })
}
