//! A model's `starts_with`.

use std::io::Read;

use super::decode::by_byte_order_mark;
use super::model::BodyModel;
use super::{GZIP_MAGIC, Gunzip};
use crate::Gzip;
use crate::charset::Charset;
use crate::headers::chain::Payload;

/// A body that has yet to find its model.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct BodyStart<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) payload: &'a Payload,
}

impl BodyStart<'_> {
    /// Whether it starts as the model's bodies do, when it is read as the model would read it.
    #[inline]
    pub fn fits(self, model: &BodyModel) -> bool {
        model.starts_with.is_empty() || self.starts_as(model)
    }

    fn starts_as(self, model: &BodyModel) -> bool {
        let (text, mut bytes, mut inflated) = (&model.starts_with, self.bytes, Vec::new());
        if model.gzip != Gzip::Never && bytes.starts_with(GZIP_MAGIC) {
            // Damage further on is for the reader to report.
            _ = Gunzip::new(bytes).take(4 * text.len() as u64 + 4).read_to_end(&mut inflated);
            bytes = &inflated;
        }
        let ccsid = model.ccsid.unwrap_or(self.payload.ccsid);
        let charset = Charset::of(ccsid, model.encoding.unwrap_or(self.payload.encoding));
        let Some((charset, mark)) = charset.map(|it| by_byte_order_mark(it, bytes)) else {
            return false;
        };
        match (charset, &bytes[mark..]) {
            (Charset::Utf8, bytes) => bytes.starts_with(text.as_bytes()),
            (Charset::SingleByte(table), bytes) => {
                let units = bytes.iter().map(|&byte| u32::from(table[usize::from(byte)]));
                units.take(text.chars().count()).eq(text.chars().map(u32::from))
            }
            (_, bytes) => charset.encode(text).is_some_and(|start| bytes.starts_with(&start)),
        }
    }
}
