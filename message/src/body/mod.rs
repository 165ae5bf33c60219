//! Choosing a body's parser and character set.

pub(crate) mod json;
pub(crate) mod xml;

use crate::body::xml::XmlStorage;
use crate::charset::Charset;
use crate::headers::chain::Payload;
use crate::tape::{Scalar, Shrink, Tape, Tree, Writer};
use crate::{ContentError, DefaultDomain, Domain, Limits, Reason};

/// How the parser is chosen.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Choice {
    Named(Domain),
    Default(DefaultDomain),
    /// It needs a message model or a parser that only App Connect has.
    Unsupported,
}

impl Choice {
    pub fn from_msd(msd: &[u8]) -> Choice {
        let any_of =
            |names: &[&str]| names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(msd));
        if any_of(&["xmlnsc", "xmlns", "xml"]) {
            Choice::Named(Domain::Xml)
        } else if any_of(&["json"]) {
            Choice::Named(Domain::Json)
        } else if any_of(&["jms_text", "jms_bytes"]) {
            Choice::Default(DefaultDomain::Auto)
        } else if any_of(&["mrm", "dfdl", "idoc"]) {
            Choice::Unsupported
        } else {
            Choice::Named(Domain::Blob)
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct BodyStorage {
    tape: Tape,
    transcoded: Vec<u8>,
    xml: XmlStorage,
    open_json: Vec<u32>,
}

impl BodyStorage {
    pub fn clear(&mut self) {
        self.tape.clear();
        self.transcoded.clear_and_shrink();
        self.xml.clear();
    }

    /// The tree's one top node is named for the domain.
    pub fn read<'a>(
        &'a mut self,
        bytes: &'a [u8],
        payload: &Payload,
        choice: Choice,
        limits: &Limits,
    ) -> Result<Tree<'a>, ContentError> {
        self.transcoded.clear_and_shrink();
        let source = match choice {
            Choice::Unsupported if !bytes.is_empty() => {
                let text = "the body's mcd.Msd names a parser that needs a message model; \
                            set the message's domain to read it as XML, JSON or BLOB";
                return Err(ContentError::new(Reason::FORMAT_ERROR, text));
            }
            Choice::Named(Domain::Blob) => bytes,
            _ => to_utf8(bytes, payload, &mut self.transcoded)?,
        };
        let first = || source.trim_ascii_start().first();
        let domain = match choice {
            Choice::Named(domain) => domain,
            Choice::Unsupported => Domain::Blob,
            Choice::Default(DefaultDomain::Json) => Domain::Json,
            Choice::Default(DefaultDomain::Auto) if matches!(first(), Some(b'{' | b'[')) => {
                Domain::Json
            }
            Choice::Default(_) => Domain::Xml,
        };
        let mut out = Writer::new(&mut self.tape, source, limits.nodes);
        let top = out.open_uncounted(match domain {
            Domain::Xml => b"XMLNSC",
            Domain::Json => b"JSON",
            Domain::Blob => b"BLOB",
        })?;
        let parsed = match domain {
            _ if source.is_empty() => Ok(()),
            Domain::Xml => xml::read(&mut out, &mut self.xml, limits),
            Domain::Json => json::read(&mut out, &mut self.open_json, limits.depth),
            Domain::Blob => out.leaf(b"BLOB", Scalar::Bytes(source)).map(drop),
        };
        parsed.map_err(|error| {
            let (looks_like, setting) = match (domain, first()) {
                (Domain::Xml, Some(b'{' | b'[')) => ("JSON", "json"),
                (Domain::Json, Some(b'<')) => ("XML", "xml"),
                _ => return error,
            };
            let cure = match choice {
                Choice::Named(_) => "its domain or mcd.Msd says otherwise".to_owned(),
                _ => format!("set `default_domain` to \"{setting}\" or \"auto\", or give the message a domain"),
            };
            ContentError::new(error.detail(), format!("{error} (it looks like {looks_like}: {cure})"))
        })?;
        out.close(top);
        Ok(Tree { tape: &self.tape, source })
    }
}

/// Drops a byte order mark. UTF-8 is left for the parsers to validate.
fn to_utf8<'a>(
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
