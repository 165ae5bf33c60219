//! The text format of IBM's `dmpmqmsg` and `qload`.

use std::io::{self, Write};

use super::lines::{Lines, MOST_BYTES};
use crate::descriptor::mqmd::{FIELDS, Field, FieldKind};
use crate::tape::Scalar;
use crate::text::{Escaped, decode_hex, encode_hex};
use crate::{FileError, Message, Mqmd};

/// The key of each of [`FIELDS`].
const KEYS: [&str; 28] = [
    "VER", "RPT", "MST", "EXP", "FDB", "ENC", "CCS", "FMT", "PRI", "PER", "MSI", "COI", "BOC",
    "RTQ", "RTM", "USR", "ACC", "AIX", "PAT", "PAN", "PTD", "PTT", "AOX", "GRP", "MSQ", "OFF",
    "MSF", "ORL",
];

fn is_hex(key: &str, field: &Field) -> bool {
    field.kind == FieldKind::Bytes || matches!(key, "AIX" | "AOX")
}

pub(super) struct DumpReader<'r> {
    lines: Lines<'r>,
    /// Whether the current line starts the next message.
    line_is_pending: bool,
    queue: Option<String>,
}

impl<'r> DumpReader<'r> {
    pub fn new(lines: Lines<'r>) -> DumpReader<'r> {
        DumpReader { lines, line_is_pending: false, queue: None }
    }

    /// Reads a bad message to its end, so that the next one starts cleanly.
    pub fn next_message(&mut self) -> Option<Result<Message<'static>, FileError>> {
        let (mut message, mut buffer) = (Message::new(), Vec::new());
        let (mut started, mut has_data, mut failure) = (false, false, None);
        loop {
            if !std::mem::take(&mut self.line_is_pending) {
                match self.lines.advance() {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(error) => return Some(Err(error)),
                }
            }
            let line = self.lines.line.as_slice();
            let read = match (line, line.get(2..).unwrap_or_default()) {
                ([b'*', comment @ ..], _) => {
                    let queue = comment.trim_ascii().strip_prefix(b"Queue").and_then(|rest| rest.trim_ascii().strip_prefix(b"="));
                    if let Some(name) = queue {
                        let name = String::from_utf8_lossy(name.trim_ascii());
                        self.queue = (!name.is_empty()).then(|| name.into_owned());
                    }
                    continue;
                }
                _ if line.trim_ascii().is_empty() => continue,
                ([b'A' | b'N', ..], _) if has_data => {
                    self.line_is_pending = true;
                    break;
                }
                ([b'A', b' ', ..], attribute) => set_field(message.md_mut(), attribute),
                ([b'N'] | [b'N', b' ', ..], _) => Ok(()),
                ([kind @ (b'X' | b'S' | b'T')] | [kind @ (b'X' | b'S' | b'T'), b' ', ..], data) => {
                    has_data = true;
                    append_data(*kind, data, &mut buffer)
                }
                _ => Err("a line of a dmpmqmsg file starts with `A`, `N`, `X`, `S`, `T` or `*`, and a blank".to_owned()),
            };
            if !std::mem::replace(&mut started, true)
                && let Some(queue) = &self.queue
            {
                message.set_queue(queue);
            }
            failure = failure.or(read.err().map(|cause| FileError::new(self.lines.number, cause)));
        }
        message.set_buffer(buffer);
        started.then(|| failure.map_or(Ok(message), Err))
    }
}

fn set_field(md: &mut Mqmd, attribute: &[u8]) -> Result<(), String> {
    let key = String::from_utf8_lossy(&attribute[..attribute.len().min(3)]);
    // `dmpmqmsg -dc` writes two fields as text, under other keys.
    let usual_key = match &*key {
        "AID" => "AIX",
        "AOD" => "AOX",
        key => key,
    };
    let Some(field) = KEYS.iter().position(|known| *known == usual_key).map(|index| &FIELDS[index])
    else {
        return Err(format!("`{}` is not the key of an MQMD field", Escaped(&key)));
    };
    let value = attribute.get(4..).unwrap_or_default();
    let written =
        if value.trim_ascii().is_empty() && (value.is_empty() || field.kind != FieldKind::Text) {
            Ok(())
        } else if field.kind == FieldKind::Integer {
            let number = str::from_utf8(value.trim_ascii()).ok().and_then(|text| text.parse().ok());
            field.write_integer(
                md,
                number.ok_or_else(|| format!("{key} takes a 32-bit decimal number"))?,
            )
        } else if is_hex(&key, field) {
            let bytes = decode_hex(value.trim_ascii())
                .ok_or_else(|| format!("{key} takes hex digits, two a byte"))?;
            field.write(md, &bytes[..bytes.len().min(field.length)])
        } else {
            field.write(md, &value[..value.len().min(field.length)])
        };
    written.map_err(|error| error.to_string())
}

fn append_data(kind: u8, data: &[u8], buffer: &mut Vec<u8>) -> Result<(), String> {
    if buffer.len() > MOST_BYTES {
        return Err("the message is larger than any can be".to_owned());
    }
    match (kind, data) {
        (b'X', _) => {
            let digits = data.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
            buffer.extend(decode_hex(&data[..digits]).ok_or("the hex digits end in half a byte")?);
        }
        (b'T', _) => buffer.extend(data.iter().chain(b"\n")),
        (_, [b'"', text @ ..]) => {
            let mut bytes = text.iter();
            loop {
                buffer.push(match bytes.next().ok_or("the closing quote is missing")? {
                    b'"' if bytes.as_slice().trim_ascii().is_empty() => break,
                    b'"' => {
                        return Err(
                            "text follows the closing quote; a quote is written `~\"`".to_owned()
                        );
                    }
                    b'~' => *bytes
                        .next()
                        .filter(|byte| matches!(byte, b'"' | b'~'))
                        .ok_or("only `\"` and `~` may follow `~`")?,
                    byte => *byte,
                });
            }
        }
        _ if data.trim_ascii().is_empty() => {}
        _ => return Err("the text of an `S` line stands in double quotes".to_owned()),
    }
    Ok(())
}

/// Writes messages as a file that `dmpmqmsg` and `qload` can load onto a queue.
///
/// ```
/// use trommel_message::{DumpWriter, MessageReader, Mqmd};
///
/// let mut writer = DumpWriter::new(Vec::new(), Some("ORDERS"))?;
/// writer.write(&Mqmd::new(), b"<Order/>")?;
/// let file = writer.into_inner();
/// let message = MessageReader::new(file.as_slice(), None).next().unwrap()?;
/// assert_eq!((message.queue(), message.buffer()), (Some("ORDERS"), b"<Order/>".as_slice()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct DumpWriter<W> {
    out: W,
}

impl<W: Write> DumpWriter<W> {
    /// Starts a file, with the queue's name in a comment if there is one.
    pub fn new(mut out: W, queue: Option<&str>) -> io::Result<DumpWriter<W>> {
        if let Some(queue) = queue {
            writeln!(out, "* Queue = {}\n", Escaped(queue))?;
        }
        Ok(DumpWriter { out })
    }

    /// Adds a message. The format cannot hold a control character in a character field, so
    /// one is written as `?`.
    pub fn write(&mut self, md: &Mqmd, buffer: &[u8]) -> io::Result<()> {
        for (key, field) in KEYS.iter().zip(&FIELDS) {
            let value = match field.read(md) {
                _ if is_hex(key, field) => encode_hex(field.slice(md.whole()).unwrap_or_default())
                    .to_uppercase()
                    .into_bytes(),
                Scalar::Integer(number) => number.to_string().into_bytes(),
                Scalar::Text(text) => {
                    let printable =
                        text.iter().map(|&byte| if byte.is_ascii_control() { b'?' } else { byte });
                    printable.chain(std::iter::repeat(b' ')).take(field.length).collect()
                }
                _ => Vec::new(),
            };
            self.out.write_all(&[b"A ", key.as_bytes(), b" ", &value, b"\n"].concat())?;
        }
        for line in buffer.chunks(25).chain(buffer.is_empty().then_some(buffer)) {
            writeln!(self.out, "X {}", encode_hex(line).to_uppercase())?;
        }
        writeln!(self.out)
    }

    /// Gives back the output, which may still need flushing.
    pub fn into_inner(self) -> W {
        self.out
    }
}
