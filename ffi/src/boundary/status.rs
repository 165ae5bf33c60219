//! Status codes and MQ reason codes.
#![allow(dead_code, reason = "some constants exist only for the header")]

use std::ffi::c_char;

use trommel_message::Reason;

use crate::boundary::get;

/// What a call returns: TROMMEL_OK, or the kind of failure. The error object has the details.
pub type trommel_status = i32;

/// Success.
pub const TROMMEL_OK: trommel_status = 0;
/// A NULL pointer, a wrong size, an unknown constant, text that is not UTF-8, or a bad MQMD.
pub const TROMMEL_INVALID_ARGUMENT: trommel_status = 1;
/// A selector does not compile.
pub const TROMMEL_SELECTOR_ERROR: trommel_status = 2;
/// A message, or the part of it that was needed, cannot be read.
pub const TROMMEL_CONTENT_ERROR: trommel_status = 3;
/// A selector's evaluation failed, on a CAST for one.
pub const TROMMEL_EVAL_ERROR: trommel_status = 4;
/// Nothing has this id or name. Ids are never reused.
pub const TROMMEL_NOT_FOUND: trommel_status = 5;
/// Another call is using the scratch, or the call is one that a callback may not make.
pub const TROMMEL_IN_USE: trommel_status = 6;
/// A file or a configuration cannot be read, written or accepted.
pub const TROMMEL_FILE_ERROR: trommel_status = 7;
/// The engine refused a message or a request. The MQ reason code says why.
pub const TROMMEL_REFUSED: trommel_status = 8;
/// There are no more messages.
pub const TROMMEL_NO_MESSAGE: trommel_status = 9;
/// The caller's buffer is too small. The call reports the size it needs.
pub const TROMMEL_BUFFER_TOO_SMALL: trommel_status = 10;
/// A bug in trommel stopped the call. Every handle can still be used.
pub const TROMMEL_INTERNAL_ERROR: trommel_status = 11;
/// The priority queues are closed, and have nothing more for this worker.
pub const TROMMEL_CLOSED: trommel_status = 12;

/// An IBM MQ reason code. Any `MQRC_*` value may appear; these are the ones that handlers test.
pub type trommel_reason = i32;

/// MQRC_NONE.
pub const TROMMEL_RC_NONE: trommel_reason = 0;
/// MQRC_Q_FULL.
pub const TROMMEL_RC_Q_FULL: trommel_reason = 2053;
/// MQRC_SELECTOR_SYNTAX_ERROR.
pub const TROMMEL_RC_SELECTOR_SYNTAX_ERROR: trommel_reason = 2459;
/// MQRC_PUBLICATION_FAILURE: a delivery failed that had to succeed.
pub const TROMMEL_RC_PUBLICATION_FAILURE: trommel_reason = 2502;
/// MQRC_SELECTION_NOT_AVAILABLE: content filtering is off, or a selector is undecided.
pub const TROMMEL_RC_SELECTION_NOT_AVAILABLE: trommel_reason = 2551;
/// MQRC_CONTENT_ERROR: the message cannot be parsed.
pub const TROMMEL_RC_CONTENT_ERROR: trommel_reason = 2554;

/// Above every reason that trommel gives.
const HIGHEST_REASON: i32 = 6999;

const NAME_COUNT: usize = {
    let (mut code, mut count) = (0, 0);
    while code <= HIGHEST_REASON {
        count += Reason::new(code).name().is_some() as usize;
        code += 1;
    }
    count
};

/// The names that [`Reason`] knows, padded with NULs.
static NAMES: [(trommel_reason, [u8; 40]); NAME_COUNT] = {
    let mut names = [(0, [0; 40]); NAME_COUNT];
    let (mut code, mut count) = (0, 0);
    while code <= HIGHEST_REASON {
        if let Some(name) = Reason::new(code).name() {
            let (used, padding) = names[count].1.split_at_mut(name.len());
            assert!(!padding.is_empty());
            used.copy_from_slice(name.as_bytes());
            names[count].0 = code;
            count += 1;
        }
        code += 1;
    }
    names
};

/// IBM's name for a reason code, such as "MQRC_CONTENT_ERROR", or "" for one that trommel never
/// gives. The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_reason_name(reason: trommel_reason) -> *const c_char {
    get(c"".as_ptr(), || Some(NAMES.iter().find(|(code, _)| *code == reason)?.1.as_ptr().cast()))
}
