//! Telling a file's format, and reading those that hold one message without a descriptor.

use std::io::{BufRead, Cursor, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use serde_json::{Map, Value};

use super::envelope::{KEYS, is_action};
use super::lines::{MOST_BYTES, as_utf8};
use super::{FileFormat, JsonRecords, read_rest};
use crate::body::model::Form;
use crate::charset::Charset;
use crate::text::Escaped;
use crate::{Domain, FileError, Message};

const EBCDIC_XML: &[u8] = b"\x4C\x6F\xA7\x94";
const EBCDIC_RFH: &[u8] = b"\xD9\xC6\xC8\x40";

/// Reads as little as it can, so that a pipe of envelopes flows. `seen` keeps what was read.
pub(super) fn detect(
    input: &mut impl BufRead,
    seen: &mut Vec<u8>,
    extension: Option<&str>,
) -> Result<FileFormat, FileError> {
    match extension {
        Some("jsonl" | "ndjson") => return Ok(FileFormat::Envelopes),
        Some("xml") => return Ok(FileFormat::Xml),
        Some("dmpmqmsg") => return Ok(FileFormat::Dump),
        _ => {}
    }
    let mut start = Vec::new();
    while start.trim_ascii_start().len() < 4 && seen.len() < 1 << 16 {
        let chunk = input.fill_buf().map_err(|error| FileError::new(1, error))?;
        let count = chunk.len();
        seen.extend_from_slice(chunk);
        input.consume(count);
        start.clear();
        // A character that the chunk cuts in two is no concern here.
        _ = as_utf8(seen.as_slice()).read_to_end(&mut start);
        if count == 0 {
            break;
        }
    }
    match start.trim_ascii_start() {
        [b'{', b'1'..=b'5', b':', ..] => {
            Err(FileError::new(1, "this is a SWIFT message; name its model"))
        }
        [b'{' | b'[', ..] => detect_json(input, seen, extension == Some("json")),
        _ if extension == Some("json") => Ok(FileFormat::Json),
        [] => Ok(FileFormat::Envelopes),
        [b'<', ..] => Ok(FileFormat::Xml),
        [b'*', ..] | [b'A' | b'X' | b'S' | b'T', b' ', ..] | [b'N', b'\r' | b'\n', ..] => {
            Ok(FileFormat::Dump)
        }
        _ if seen.starts_with(EBCDIC_XML) => Ok(FileFormat::Xml),
        _ if seen.starts_with(b"RFH ")
            || seen.contains(&0)
            || matches!(extension, Some("dat" | "bin")) =>
        {
            Ok(FileFormat::Buffer)
        }
        _ => {
            let text = "this is not an envelope, a dmpmqmsg file, XML or JSON; for a body of another \
                        kind, name its model or the format `buffer`";
            Err(FileError::new(1, text))
        }
    }
}

/// Copies what is read through it.
struct Recording<'a, R> {
    input: &'a mut R,
    seen: &'a mut Vec<u8>,
}

impl<R: Read> Read for Recording<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = if self.seen.len() < MOST_BYTES { self.input.read(buffer)? } else { 0 };
        self.seen.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}

/// A `.json` file is a body unless it is plainly an envelope; elsewhere it is the other way round.
fn detect_json(
    input: &mut impl BufRead,
    seen: &mut Vec<u8>,
    is_named_json: bool,
) -> Result<FileFormat, FileError> {
    let recorded =
        Cursor::new(seen.clone()).chain(std::io::BufReader::new(Recording { input, seen }));
    let first = JsonRecords::new(recorded).next().transpose()?;
    let is_envelope =
        match first.as_ref().and_then(|record| record.parse::<Map<String, Value>>().ok()) {
            None => !is_named_json && first.is_none_or(|record| record.is_object()),
            Some(object) if is_action(&object) && !is_named_json => true,
            Some(object) => {
                let only_known_keys = object.keys().all(|key| KEYS.contains(&key.as_str()));
                let has_content = object.iter().any(|(key, value)| match key.as_str() {
                    "md" | "properties" | "xi" => value.is_object(),
                    "body" | "body_base64" => value.is_string(),
                    "topic" | "queue" | "exchange" | "routing_key" => {
                        only_known_keys && value.is_string()
                    }
                    _ => false,
                });
                if is_named_json {
                    only_known_keys && has_content
                } else {
                    only_known_keys || has_content
                }
            }
        };
    Ok(if is_envelope { FileFormat::Envelopes } else { FileFormat::Json })
}

pub(super) fn starts_with_header(bytes: &[u8]) -> bool {
    bytes.starts_with(b"RFH ") || bytes.starts_with(EBCDIC_RFH)
}

pub(super) fn read(input: impl Read, format: FileFormat) -> Result<Message<'static>, FileError> {
    let (mut message, mut bytes) = (Message::new(), Vec::new());
    read_rest(input, &mut bytes)?;
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    let md = message.md_mut();
    if format == FileFormat::Buffer {
        md.set_encoding(Form::NO_ENCODING);
        if starts_with_header(&bytes) {
            md.set_format("MQHRF2").expect("it fits the field");
            md.set_encoding(if bytes.get(4) == Some(&0) { 273 } else { 546 });
            md.set_coded_char_set_id(if bytes[0] == b'R' { 1208 } else { 500 });
        }
    } else if encoding != UTF_8 {
        md.set_coded_char_set_id(1200);
        md.set_encoding(if encoding == UTF_16LE { 546 } else { 273 });
    } else {
        md.set_coded_char_set_id(if format == FileFormat::Xml && mark == 0 {
            declared_ccsid(&bytes)?
        } else {
            1208
        });
    }
    message.set_buffer(bytes).set_domain(match format {
        FileFormat::Xml => Some(Domain::Xml),
        FileFormat::Json => Some(Domain::Json),
        _ => None,
    });
    Ok(message)
}

/// A file has no MQMD, so here the XML declaration is all there is to go by.
fn declared_ccsid(bytes: &[u8]) -> Result<i32, FileError> {
    let mut start = bytes[..bytes.len().min(200)].to_vec();
    if let Some(ebcdic) = Charset::of(37, 0).filter(|_| bytes.starts_with(EBCDIC_XML)) {
        _ = ebcdic.decode(&std::mem::take(&mut start), &mut start);
    }
    let start = String::from_utf8_lossy(&start);
    let declaration = start.strip_prefix("<?xml").and_then(|rest| rest.split("?>").next());
    let Some(label) =
        declaration.and_then(|text| text.split_once("encoding")?.1.split(['"', '\'']).nth(1))
    else {
        return Ok(1208);
    };
    let ccsid = Charset::ccsid_named(label).map(|ccsid| match ccsid {
        // Bytes that read as ASCII this far are not UTF-16, whatever a serialiser declared.
        367 | 1200..=1202 => 1208,
        ccsid => ccsid,
    });
    ccsid.ok_or_else(|| {
        FileError::new(1, format!("the declared encoding `{}` is not supported", Escaped(label)))
    })
}
