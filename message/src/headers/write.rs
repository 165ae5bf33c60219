//! Writing an MQRFH2.

use std::io::Write;

use crate::descriptor::mqmd::Description;
use crate::headers::chain::RFH2_FIXED_LENGTH;
use crate::headers::folder::always_holds_properties;
use crate::text::{Escaped, encode_hex};
use crate::{FieldError, Mqmd, Property, Reason};

/// Builds an MQRFH2 header to put before a buffer. Values are escaped, so they stay text.
///
/// ```
/// use trommel_message::{Message, Mqmd, Rfh2};
///
/// let mut header = Rfh2::new();
/// header.add("mcd.Msd", "json")?.add("region", "R&D")?.add("qty", 5)?;
/// let mut md = Mqmd::new();
/// let buffer = header.prepend(&mut md, br#"{"total": 12}"#);
/// assert_eq!(md.format(), b"MQHRF2");
/// let message = Message::from_mq(md, buffer);
/// # Ok::<(), trommel_message::FieldError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Rfh2 {
    /// Each folder's name and its content so far.
    folders: Vec<(String, Vec<u8>)>,
}

/// The place of an element's text, which is given when the header is written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    folder: usize,
    at: usize,
}

impl Rfh2 {
    /// A header without folders.
    pub fn new() -> Rfh2 {
        Rfh2::default()
    }

    /// Adds an element. `p` goes into the `usr` folder, `f.p` into folder `f`, and `f.g.p` into
    /// a group `g` of its own there. A name may be added more than once. Every folder but `psc`
    /// and `pscr` holds properties.
    ///
    /// Fails for a name that cannot be an element's, and for text that is not UTF-8.
    pub fn add<'v>(
        &mut self,
        name: &str,
        value: impl Into<Property<'v>>,
    ) -> Result<&mut Rfh2, FieldError> {
        if !parts(name).all(is_element_name) {
            let text = format!("`{}` cannot be the name of an MQRFH2 element", Escaped(name));
            return Err(FieldError::new(Reason::PROPERTY_NAME_ERROR, text));
        }
        let value = value.into();
        if matches!(value, Property::Text(text) if !text.is_ascii() && str::from_utf8(text).is_err())
        {
            let text = format!("the text of `{}` is not UTF-8", Escaped(name));
            return Err(FieldError::new(Reason::RFH_FORMAT_ERROR, text));
        }
        let (folder, path) = name.split_once(['.']).unwrap_or(("usr", name));
        let folder = self.folder(folder);
        let content = &mut self.folders[folder].1;
        for part in parts(path) {
            write_all(content, ["<", part, ">"]);
        }
        content.pop();
        // Writing to a vector cannot fail.
        let _ = match value {
            Property::Null => write!(content, " xsi:nil='true'>"),
            Property::Boolean(value) => write!(content, " dt='boolean'>{}", u8::from(value)),
            Property::Integer(value) => write!(content, " dt='i8'>{value}"),
            Property::Float(value) => write!(content, " dt='r8'>{value:E}"),
            Property::Bytes(bytes) => write!(content, " dt='bin.hex'>{}", encode_hex(bytes)),
            Property::Text(text) => content.write_all(b">").map(|()| write_escaped(content, text)),
        };
        for part in parts(path).rev() {
            write_all(content, ["</", part, ">"]);
        }
        Ok(self)
    }

    /// Adds an element without its text.
    pub(crate) fn add_gap(&mut self, folder: &str, element: &str) -> Gap {
        let folder = self.folder(folder);
        let content = &mut self.folders[folder].1;
        write_all(content, ["<", element, ">"]);
        let at = content.len();
        write_all(content, ["</", element, ">"]);
        Gap { folder, at }
    }

    fn folder(&mut self, name: &str) -> usize {
        self.folders.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
            self.folders.push((name.to_owned(), Vec::with_capacity(1000)));
            self.folders.len() - 1
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    /// Returns the header followed by `buffer`, and makes `md` describe the result.
    ///
    /// The header takes over what `md` said of `buffer`: its format, encoding and CCSID.
    pub fn prepend(&self, md: &mut Mqmd, buffer: &[u8]) -> Vec<u8> {
        let description = md.description();
        md.describe(description.with_rfh2());
        self.before(description, buffer, None)
    }

    /// The header and then `buffer`, of which the descriptor said `description`.
    pub(crate) fn before(
        &self,
        description: Description,
        buffer: &[u8],
        filled: Option<(Gap, &str)>,
    ) -> Vec<u8> {
        const FOLDER_FRAME: usize = 40;
        let folders = self.folders.iter().map(|it| 2 * it.0.len() + it.1.len() + FOLDER_FRAME);
        let room = folders.sum::<usize>() + filled.map_or(0, |(_, text)| text.len());
        let mut whole = Vec::with_capacity(RFH2_FIXED_LENGTH + room + buffer.len());
        let ccsid = if description.ccsid == 0 { -2 } else { description.ccsid };
        whole.extend(b"RFH ");
        whole.extend([2, 0, description.encoding, ccsid].map(i32::to_ne_bytes).as_flattened());
        whole.extend(description.format_with_blanks());
        whole.extend([0, 1208].map(i32::to_ne_bytes).as_flattened());
        for (number, (name, content)) in self.folders.iter().enumerate() {
            let is_known = always_holds_properties(name.as_bytes())
                || matches!(&**name, "psc" | "pscr" | "mq");
            let start = whole.len() + 4;
            whole.resize(start, 0);
            write_all(
                &mut whole,
                ["<", name, if is_known { ">" } else { " content='properties'>" }],
            );
            let filled = filled.filter(|(gap, _)| gap.folder == number);
            let (at, text) = filled.map_or((0, ""), |(gap, text)| (gap.at, text));
            whole.extend(&content[..at]);
            write_escaped(&mut whole, text.as_bytes());
            whole.extend(&content[at..]);
            write_all(&mut whole, ["</", name, ">"]);
            whole.resize(whole.len().next_multiple_of(4), b' ');
            let length = (whole.len() - start) as i32;
            whole[start - 4..start].copy_from_slice(&length.to_ne_bytes());
        }
        let length = whole.len() as i32;
        whole[8..12].copy_from_slice(&length.to_ne_bytes());
        whole.extend(buffer);
        whole
    }
}

/// A set of one character is searched without the set-up that a long text would repay.
#[inline]
fn parts(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(['.'])
}

fn is_element_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || matches!(c, '_' | '$'))
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$' | '-'))
}

#[inline]
fn write_all(out: &mut Vec<u8>, parts: [&str; 3]) {
    parts.iter().for_each(|part| out.extend(part.as_bytes()));
}

fn write_escaped(out: &mut Vec<u8>, text: &[u8]) {
    if !text.iter().any(|byte| matches!(byte, b'&' | b'<' | b'>' | 0)) {
        return out.extend(text);
    }
    for &byte in text {
        match byte {
            b'&' => out.extend(b"&amp;"),
            b'<' => out.extend(b"&lt;"),
            b'>' => out.extend(b"&gt;"),
            0 => out.extend(b"&#0;"),
            _ => out.push(byte),
        }
    }
}
