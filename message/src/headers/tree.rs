//! The header chain as a tree, with the properties that its MQRFH2s hold.

use crate::charset::Charset;
use crate::descriptor::mqmd::{FIELDS, Field, FieldKind, unpadded};
use crate::descriptor::tree::typed_text;
use crate::headers::chain::{Header, Payload, RFH2_FIXED_LENGTH, XQH_DESCRIPTOR_OFFSET, layout_of};
use crate::headers::folder::{self, Folders};
use crate::tape::{Scalar, Shrink, Tape, Writer};
use crate::{ContentError, Limits, Reason};

#[derive(Debug, Default)]
pub(crate) struct HeaderStorage {
    pub tape: Tape,
    pub folders: Folders,
    transcoded: Vec<u8>,
}

impl HeaderStorage {
    pub fn clear(&mut self) {
        self.tape.clear();
        self.folders.clear();
        self.transcoded.clear_and_shrink();
    }

    /// Reads every header, and returns the description of the body.
    pub fn read(
        &mut self,
        buffer: &[u8],
        mut payload: Payload,
        limits: &Limits,
    ) -> Result<Payload, ContentError> {
        self.folders.clear();
        let mut out = Writer::new(&mut self.tape, buffer, limits.nodes);
        let mut count = 0;
        while let Some(layout) = layout_of(payload.format()) {
            count += 1;
            if count > limits.headers {
                let text = format!(
                    "the message has more than {} headers (limit `headers`)",
                    limits.headers
                );
                return Err(ContentError::new(Reason::HEADER_ERROR, text));
            }
            let header = Header::read(layout, buffer, &mut payload)?;
            let node = out.open(layout.name.as_bytes())?;
            write_fields(&header, layout.fields, 0, &mut out, &mut self.transcoded)?;
            match layout.name {
                "MQRFH2" => read_folders(
                    &header,
                    limits,
                    &mut out,
                    &mut self.folders,
                    &mut self.transcoded,
                )?,
                "MQXQH" => {
                    let descriptor = out.open(b"MsgDesc")?;
                    write_fields(
                        &header,
                        &FIELDS,
                        XQH_DESCRIPTOR_OFFSET,
                        &mut out,
                        &mut self.transcoded,
                    )?;
                    out.close(descriptor);
                }
                "MQRFH" => {
                    let pairs = decoded(&header, &header.bytes[32..], &mut self.transcoded);
                    out.leaf(b"NameValueString", Scalar::Text(pairs))?;
                }
                _ => {}
            }
            out.close(node);
        }
        Ok(payload)
    }
}

fn write_fields(
    header: &Header<'_>,
    fields: &[Field],
    base: usize,
    out: &mut Writer<'_>,
    transcoded: &mut Vec<u8>,
) -> Result<(), ContentError> {
    for field in fields {
        let Some(bytes) = field.slice(&header.bytes[base..]) else { break };
        let value = match field.kind {
            FieldKind::Integer => Scalar::Integer(header.integer(base + field.offset).into()),
            FieldKind::Bytes => Scalar::Bytes(bytes),
            FieldKind::Text => typed_text(field.name, decoded(header, bytes, transcoded)),
        };
        out.leaf(field.name.as_bytes(), value)?;
    }
    Ok(())
}

/// A character field in UTF-8, or as it is where that cannot be done.
fn decoded<'t>(header: &Header<'_>, field: &'t [u8], transcoded: &'t mut Vec<u8>) -> &'t [u8] {
    transcoded.clear();
    match header.charset {
        Some(charset)
            if !charset.leaves_unchanged(field) && charset.decode(field, transcoded).is_ok() =>
        {
            unpadded(transcoded)
        }
        _ => unpadded(field),
    }
}

fn read_folders(
    header: &Header<'_>,
    limits: &Limits,
    out: &mut Writer<'_>,
    folders: &mut Folders,
    transcoded: &mut Vec<u8>,
) -> Result<(), ContentError> {
    let ccsid = header.integer(32);
    let mut at = RFH2_FIXED_LENGTH;
    while at < header.bytes.len() {
        let text = (at + 4 <= header.bytes.len())
            .then(|| header.bytes[at + 4..].get(..usize::try_from(header.integer(at)).ok()?))
            .flatten()
            .ok_or_else(|| {
                header.error(&format!("the NameValueLength at its byte {at} runs past StrucLength"))
            })?;
        let start = header.start + at + 4;
        at += 4 + text.len();
        let text = match ccsid {
            1208 => text,
            1200 | 13488 | 17584 => {
                transcoded.clear();
                let units = text.chunks_exact(2).take_while(|unit| unit != &[0, 0]).count();
                Charset::Utf16 { little_endian: header.little_endian }
                    .decode(&text[..2 * units], transcoded)
                    .map_err(|_| {
                        header.error(&format!("the folder at byte {start} is not UTF-16"))
                    })?;
                &transcoded[..]
            }
            _ => {
                return Err(
                    header.error(&format!("its NameValueCCSID is {ccsid}, not UTF-8 or UTF-16"))
                );
            }
        };
        folder::read(text, start, limits.depth, out, folders)?;
    }
    folders.past_first_header = true;
    Ok(())
}
