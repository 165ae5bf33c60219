//! A body's text in UTF-8.

use crate::charset::Charset;
use crate::headers::chain::Payload;
use crate::{ContentError, Reason};

/// Drops a byte order mark. UTF-8 is left for the parsers to validate.
pub(super) fn to_utf8<'a>(
    bytes: &'a [u8],
    payload: &Payload,
    transcoded: &'a mut Vec<u8>,
) -> Result<&'a [u8], ContentError> {
    let ccsid = payload.ccsid;
    let charset = match (Charset::of(ccsid, payload.encoding), bytes) {
        (_, []) => return Ok(bytes),
        (Some(Charset::Utf16 { .. }), [0xFF, 0xFE, ..]) => Charset::Utf16 { little_endian: true },
        (Some(Charset::Utf16 { .. }), [0xFE, 0xFF, ..]) => Charset::Utf16 { little_endian: false },
        (Some(charset), _) => charset,
        (None, _) => {
            let text = format!("the body's CCSID {ccsid} is not supported");
            return Err(ContentError::new(Reason::SOURCE_CCSID_ERROR, text));
        }
    };
    let text = if charset.leaves_unchanged(bytes) {
        bytes
    } else {
        // In pieces, so that running out of memory is an error and not an abort.
        let piece = if matches!(charset, Charset::SingleByte(_)) { 1 << 16 } else { bytes.len() };
        for (index, chunk) in bytes.chunks(piece).enumerate() {
            transcoded.try_reserve(3 * chunk.len()).map_err(|_| ContentError::out_of_memory())?;
            charset.decode(chunk, transcoded).map_err(|offset| {
                let text = format!(
                    "byte {} of the body is invalid in CCSID {ccsid}",
                    index * piece + offset
                );
                ContentError::new(Reason::NOT_CONVERTED, text)
            })?;
        }
        transcoded
    };
    Ok(text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text))
}
