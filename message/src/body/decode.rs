//! A body's text in UTF-8.

use super::model::Form;
use crate::charset::Charset;
use crate::headers::chain::Payload;
use crate::{ContentError, Reason};

/// The character set of a text that is said to be in `stated`, and the length of its byte order
/// mark. A spreadsheet's "Unicode text" is UTF-16, and no UTF-8 starts as that does.
pub(crate) fn by_byte_order_mark(stated: Charset, bytes: &[u8]) -> (Charset, usize) {
    match (stated, bytes) {
        (Charset::Utf8 | Charset::Utf16 { .. }, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) => {
            (Charset::Utf16 { little_endian: bytes[0] == 0xFF }, 2)
        }
        (Charset::Utf8, [0xEF, 0xBB, 0xBF, ..]) => (stated, 3),
        _ => (stated, 0),
    }
}

/// Drops a byte order mark. UTF-8 is left for the parsers to validate.
pub(super) fn to_utf8<'a>(
    bytes: &'a [u8],
    payload: &Payload,
    transcoded: &'a mut Vec<u8>,
) -> Result<&'a [u8], ContentError> {
    let Payload { ccsid, encoding, .. } = *payload;
    let form = Form { ccsid, charset: Charset::of(ccsid, encoding), encoding };
    let charset = match (form.charset, bytes) {
        (_, []) => return Ok(bytes),
        (Some(stated @ Charset::Utf16 { .. }), _) => by_byte_order_mark(stated, bytes).0,
        _ => form.known_charset()?,
    };
    let text = if charset.leaves_unchanged(bytes) {
        bytes
    } else {
        // In pieces, so that running out of memory is an error and not an abort.
        let piece = if matches!(charset, Charset::SingleByte(_)) { 1 << 16 } else { bytes.len() };
        for (index, chunk) in bytes.chunks(piece).enumerate() {
            transcoded.try_reserve(3 * chunk.len()).map_err(|_| ContentError::out_of_memory())?;
            charset
                .decode(chunk, transcoded)
                .map_err(|at| ContentError::invalid_byte(index * piece + at, ccsid))?;
        }
        transcoded
    };
    Ok(text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text))
}

/// As [`to_utf8`], for a reader that does not validate.
pub(super) fn to_checked_utf8<'a>(
    bytes: &'a [u8],
    mut payload: Payload,
    transcoded: &'a mut Vec<u8>,
) -> Result<&'a [u8], ContentError> {
    if payload.ccsid == 1208 && matches!(by_byte_order_mark(Charset::Utf8, bytes), (_, 2)) {
        payload.ccsid = 1200;
    }
    if payload.ccsid == 1208 {
        simdutf8::compat::from_utf8(bytes)
            .map_err(|at| ContentError::invalid_byte(at.valid_up_to(), 1208))?;
    }
    to_utf8(bytes, &payload, transcoded)
}

impl ContentError {
    #[cold]
    #[doc(hidden)]
    pub fn invalid_byte(offset: usize, ccsid: i32) -> ContentError {
        let text = format!("byte {offset} of the body is invalid in CCSID {ccsid}");
        ContentError::new(Reason::NOT_CONVERTED, text)
    }
}
