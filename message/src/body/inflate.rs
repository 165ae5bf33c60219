//! A body that is compressed with gzip.

use std::io::{self, BufRead, ErrorKind, Read};

use flate2::bufread::GzDecoder;

use crate::{ContentError, Gzip, Reason};

/// How every gzip member starts.
pub(crate) const GZIP_MAGIC: &[u8] = b"\x1F\x8B\x08";

/// Reads one member after another. Like `gzip`, it passes over the zeros that fill a last block,
/// which flate2's own reader of several members takes for damage.
pub(crate) struct Gunzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Gunzip<R> {
    pub fn new(input: R) -> Gunzip<R> {
        Gunzip(Some(GzDecoder::new(input)))
    }
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let rest = member.get_mut();
            let ahead = rest.fill_buf()?;
            match ahead.iter().take_while(|&&byte| byte == 0).count() {
                0 if ahead.is_empty() => self.0 = None,
                0 => self.0 = self.0.take().map(|done| GzDecoder::new(done.into_inner())),
                zeros => rest.consume(zeros),
            }
        }
        Ok(0)
    }
}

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
    let text = match Gunzip::new(bytes).take(most as u64 + 1).read_to_end(out) {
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

#[test]
fn zeros_after_a_member_are_padding_and_anything_else_is_damage() {
    use std::io::Write;

    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(b"ab").unwrap();
    let member = &encoder.finish().unwrap()[..];
    let read =
        |parts: &[&[u8]]| inflate(&parts.concat(), 9, &mut Vec::new()).ok().map(<[u8]>::to_vec);
    assert_eq!(read(&[member, &[0; 700]]).unwrap(), b"ab");
    assert_eq!(read(&[member, member, &[0]]).unwrap(), b"abab");
    assert_eq!([read(&[member, b"\0junk"]), read(&[member, &member[..12]])], [None, None]);
}
