//! A body that is compressed with gzip.

use std::io::{ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;

use crate::{ContentError, Gzip, Reason};

/// How every gzip member starts.
pub(crate) const GZIP_MAGIC: &[u8] = b"\x1F\x8B\x08";

#[inline]
pub(super) fn inflated<'a>(
    bytes: &'a [u8],
    gzip: Gzip,
    most: usize,
    storage: &'a mut Vec<u8>,
) -> Result<&'a [u8], ContentError> {
    let is_compressed = match gzip {
        Gzip::Auto => bytes.starts_with(GZIP_MAGIC),
        Gzip::Always => !bytes.is_empty(),
        Gzip::Never => false,
    };
    if is_compressed { inflate(bytes, most, storage) } else { Ok(bytes) }
}

fn inflate<'a>(bytes: &[u8], most: usize, out: &'a mut Vec<u8>) -> Result<&'a [u8], ContentError> {
    // As for a whole message: offsets are 32 bits.
    let most = most.min(1 << 30);
    let text = match MultiGzDecoder::new(bytes).take(most as u64 + 1).read_to_end(out) {
        Ok(length) if length <= most => return Ok(out),
        Ok(_) => {
            format!("the body inflates to more than {most} bytes (limit `max_inflated_bytes`)")
        }
        Err(cause) if cause.kind() == ErrorKind::OutOfMemory => {
            return Err(ContentError::out_of_memory());
        }
        Err(cause) => {
            format!("the body's gzip is cut or damaged after {} inflated bytes: {cause}", out.len())
        }
    };
    Err(ContentError::new(Reason::FORMAT_ERROR, text))
}
