//! MQRFH2 folders. They look like XML, but real ones break its rules: `xsi:` is never declared,
//! names may hold `$`, and padding may be NUL.

mod layout;
mod types;

use self::layout::UserFolder;
use self::types::{DATA_TYPES, DataType, number_of};
use crate::body::xml::predefined_reference;
use crate::layout::{Layouts, Trace};
use crate::tape::{FieldType, Shrink, Span, Stored, Writer};
use crate::text::{Escaped, same_bytes, trim_blanks_end};
use crate::{ContentError, Reason};

/// What the folders of a chain hold beside their tree.
#[derive(Debug, Default)]
pub(crate) struct Folders {
    /// Canonical names and typed values, nearest the start first.
    pub properties: Vec<(Span, Stored)>,
    pub broken: Vec<(Span, ContentError)>,
    pub last_mcd: Option<u32>,
    pub past_first_header: bool,
    pub layouts: Layouts,
    seen_mq: bool,
    open: Vec<u32>,
}

impl Folders {
    pub fn clear(&mut self) {
        self.properties.clear_and_shrink();
        self.broken.clear_and_shrink();
        (self.last_mcd, self.past_first_header, self.seen_mq) = (None, false, false);
    }
}

enum Failure {
    Syntax(&'static str, Reason),
    /// Fails the whole chain.
    Storage(ContentError),
}

impl From<ContentError> for Failure {
    fn from(error: ContentError) -> Failure {
        Failure::Storage(error)
    }
}

fn malformed<T>(cause: &'static str) -> Result<T, Failure> {
    Err(Failure::Syntax(cause, Reason::RFH_FORMAT_ERROR))
}

/// Adds one folder to the tree. A malformed one is left out and recorded in `folders.broken`.
pub(crate) fn read(
    text: &[u8],
    start_in_buffer: usize,
    most_depth: usize,
    out: &mut Writer<'_>,
    folders: &mut Folders,
) -> Result<(), ContentError> {
    // With more, only names could differ, and millions of errors would take gigabytes.
    const MOST_BROKEN: usize = 1024;
    let text = &text[..memchr::memchr(0, text).unwrap_or(text.len())];
    let (entries, properties) = (out.tape.entries.len(), folders.properties.len());
    // A folder in UTF-16 is read from a copy, which a layout cannot refer to.
    let is_in_place =
        std::ptr::eq(text.as_ptr(), out.source.as_ptr().wrapping_add(start_in_buffer));
    let may_have_layout = is_in_place && text.starts_with(UserFolder::START_TAG);
    let place = start_in_buffer..start_in_buffer + trim_blanks_end(text).len();
    if may_have_layout {
        let grammar = &mut UserFolder { properties: &mut folders.properties };
        if folders.layouts.replay(grammar, place.clone(), most_depth, (out, &mut Trace::default()))
        {
            return Ok(());
        }
        folders.properties.truncate(properties);
    }
    let mut reader = Reader { text, at: 0, name: &[], out, folders };
    let (cause, reason) = match reader.folder(most_depth) {
        Ok(()) if may_have_layout => {
            let grammar = &UserFolder { properties: &mut folders.properties };
            folders.layouts.learn(grammar, place, entries, out);
            return Ok(());
        }
        Ok(()) => return Ok(()),
        Err(Failure::Storage(error)) => return Err(error),
        Err(Failure::Syntax(cause, reason)) => (cause, reason),
    };
    let (name, at) = (reader.name, reader.at);
    out.tape.entries.truncate(entries);
    folders.properties.truncate(properties);
    let shown = String::from_utf8_lossy(&name[..name.len().min(64)]);
    let shown = Escaped(&shown);
    let text = format!(
        "the MQRFH2 folder <{shown}> at byte {start_in_buffer} is broken at its byte {at}: {cause} [{reason}]"
    );
    let error = ContentError::new(reason, text);
    if folders.broken.len() == MOST_BROKEN {
        return Err(error);
    }
    folders.broken.push((out.span(name)?, error));
    Ok(())
}

struct Reader<'t, 'r, 'w> {
    text: &'t [u8],
    at: usize,
    /// The folder's own name, once read.
    name: &'t [u8],
    out: &'r mut Writer<'w>,
    folders: &'r mut Folders,
}

#[derive(Default)]
struct Tag<'t> {
    name: &'t [u8],
    dt: &'t [u8],
    is_nil: bool,
    holds_properties: bool,
    is_empty: bool,
}

static NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        let c = byte as u8;
        table[byte] = c > b' ' && !matches!(c, b'<' | b'>' | b'/' | b'=' | b'&' | b'\'' | b'"');
        byte += 1;
    }
    table
};

impl<'t> Reader<'t, '_, '_> {
    fn folder(&mut self, most_depth: usize) -> Result<(), Failure> {
        self.skip_blanks();
        if self.at == self.text.len() {
            return Ok(());
        }
        let tag = self.start_tag()?;
        let holds_properties = tag.holds_properties || self.is_property_folder();
        let folder = self.out.open(tag.name)?;
        self.folders.open.clear();
        if !tag.is_empty {
            self.folders.open.push(folder);
        }
        while let Some(&parent) = self.folders.open.last() {
            self.skip_blanks();
            match self.text[self.at..] {
                [] => return malformed("an element is not closed"),
                [b'<', b'/', ..] => {
                    self.end_tag(self.out.tape.entries[parent as usize].name)?;
                    self.out.close(parent);
                    self.folders.open.pop();
                }
                [b'<', ..] if self.folders.open.len() > most_depth => {
                    return malformed("its groups nest too deep (limit `depth`)");
                }
                [b'<', ..] => self.element(holds_properties)?,
                _ => {
                    return Err(Failure::Syntax(
                        "text stands beside elements",
                        Reason::MIXED_CONTENT_NOT_ALLOWED,
                    ));
                }
            }
        }
        self.skip_blanks();
        if self.at < self.text.len() {
            return malformed("something follows the folder's end tag");
        }
        if !self.text.is_ascii()
            && let Err(error) = str::from_utf8(self.text)
        {
            self.at = error.valid_up_to();
            return malformed("it is not UTF-8");
        }
        if self.name == b"mcd" {
            self.folders.last_mcd = Some(folder);
        }
        Ok(())
    }

    fn is_property_folder(&mut self) -> bool {
        match self.name {
            b"mq" => !std::mem::replace(&mut self.folders.seen_mq, true),
            b"sib" | b"sib_usr" | b"sib_context" => !self.folders.past_first_header,
            name => always_holds_properties(name),
        }
    }

    /// Reads a value whole, or the start of a group.
    #[inline]
    fn element(&mut self, is_property: bool) -> Result<(), Failure> {
        let tag = self.start_tag()?;
        let name = self.out.span(tag.name)?;
        let mut value = Span::default();
        if !tag.is_empty {
            let rest = &self.text[self.at..];
            let plain =
                rest.iter().position(|&byte| matches!(byte, b'<' | b'&')).unwrap_or(rest.len());
            let escaped = rest.get(plain) == Some(&b'&');
            let length =
                if escaped { memchr::memchr(b'<', rest).unwrap_or(rest.len()) } else { plain };
            if !rest[length..].starts_with(b"</") {
                self.folders.open.push(self.out.push(FieldType::Name, name, Stored::NULL)?);
                return Ok(());
            }
            value = if escaped {
                unescape(&rest[..length], self.out)?
            } else {
                self.out.span(&rest[..length])?
            };
            self.at += length;
            self.end_tag(name)?;
        }
        let (text, typed) = match tag.is_nil {
            true => (Stored::NULL, Stored::NULL),
            false => (Stored::text(value), self.typed(&tag, value)?),
        };
        self.out.push(FieldType::NameValue, name, text)?;
        if is_property && let Some(name) = self.property_name(tag.name, name)? {
            self.folders.properties.try_reserve(1).map_err(|_| ContentError::out_of_memory())?;
            self.folders.properties.push((name, typed));
        }
        Ok(())
    }

    /// `None` for an element that parses but is no property.
    #[inline]
    fn property_name(&mut self, name: &[u8], span: Span) -> Result<Option<Span>, Failure> {
        // Names are too short for `contains`, which calls `memchr`.
        if name.iter().fold(false, |has_dot, &byte| has_dot | (byte == b'.')) {
            return Ok(None);
        }
        if self.name == b"usr" {
            return Ok((self.folders.open.len() == 1 && !is_reserved(name)).then_some(span));
        }
        let name_of = |out: &Writer<'_>, group: u32| out.tape.entries[group as usize].name;
        let prefix: usize = self
            .folders
            .open
            .iter()
            .map(|&group| name_of(self.out, group).length as usize + 1)
            .sum();
        if prefix + name.len() > 4095 {
            return Ok(None);
        }
        // Each name repeats its groups' names, so a small folder could spell gigabytes.
        if self.out.tape.bytes.len() > 8 * self.out.source.len() + (1 << 20) {
            return malformed("the full names of its properties are too large");
        }
        let mark = self.out.mark();
        for &group in &self.folders.open {
            self.out.append_span(name_of(self.out, group))?;
            self.out.append(b".")?;
        }
        self.out.append(name)?;
        Ok(Some(self.out.since(mark)))
    }

    #[inline]
    fn typed(&mut self, tag: &Tag<'_>, span: Span) -> Result<Stored, Failure> {
        // JMS clients write these numbers without a type.
        let untyped_number = || {
            self.name == b"jms" && matches!(tag.name, b"Dlv" | b"Exp" | b"Pri" | b"Tms" | b"Seq")
        };
        let data_type = match tag.dt {
            [] if untyped_number() => DataType::IntegerOrText,
            dt => DATA_TYPES[number_of(dt)].1,
        };
        let misfit =
            Failure::Syntax("a value does not fit its type", Reason::PROP_NUMBER_FORMAT_ERROR);
        data_type.convert(span, self.out)?.ok_or(misfit)
    }

    #[inline]
    fn start_tag(&mut self) -> Result<Tag<'t>, Failure> {
        self.expect(b'<', "`<` is missing")?;
        let mut tag = Tag { name: self.word()?, ..Tag::default() };
        if self.name.is_empty() {
            self.name = tag.name;
        }
        loop {
            self.skip_blanks();
            match self.text[self.at..] {
                [b'>', ..] => {}
                [b'/', b'>', ..] => tag.is_empty = true,
                _ => {
                    match (self.word()?, self.attribute_value()?) {
                        (b"dt", dt) => tag.dt = dt,
                        (b"xsi:nil", b"true" | b"1") => tag.is_nil = true,
                        (b"content", b"properties") => tag.holds_properties = true,
                        _ => {}
                    }
                    continue;
                }
            }
            self.at += 1 + usize::from(tag.is_empty);
            return Ok(tag);
        }
    }

    #[inline]
    fn attribute_value(&mut self) -> Result<&'t [u8], Failure> {
        self.skip_blanks();
        self.expect(b'=', "an attribute has no value")?;
        self.skip_blanks();
        let [quote @ (b'\'' | b'"'), rest @ ..] = &self.text[self.at..] else {
            return malformed("an attribute's value is not quoted");
        };
        let Some(length) = rest.iter().position(|byte| byte == quote) else {
            return malformed("an attribute's value is not closed");
        };
        self.at += length + 2;
        Ok(&rest[..length])
    }

    /// The caller has seen `</`.
    #[inline]
    fn end_tag(&mut self, name: Span) -> Result<(), Failure> {
        let (start, end) = (self.at + 2, self.at + 2 + name.length as usize);
        if !self.text.get(start..end).is_some_and(|found| same_bytes(found, self.out.resolve(name)))
        {
            return malformed("an end tag does not match its start tag");
        }
        self.at = end;
        self.skip_blanks();
        self.expect(b'>', "an end tag does not match its start tag")
    }

    #[inline]
    fn word(&mut self) -> Result<&'t [u8], Failure> {
        let rest = &self.text[self.at..];
        let length =
            rest.iter().position(|&byte| !NAME_BYTES[usize::from(byte)]).unwrap_or(rest.len());
        self.at += length;
        if length == 0 { malformed("a name is missing") } else { Ok(&rest[..length]) }
    }

    #[inline]
    fn expect(&mut self, byte: u8, cause: &'static str) -> Result<(), Failure> {
        if self.text.get(self.at) != Some(&byte) {
            return malformed(cause);
        }
        self.at += 1;
        Ok(())
    }

    #[inline]
    fn skip_blanks(&mut self) {
        while self.text.get(self.at).is_some_and(|&byte| byte <= b' ') {
            self.at += 1;
        }
    }
}

fn unescape(mut text: &[u8], out: &mut Writer<'_>) -> Result<Span, Failure> {
    let mark = out.mark();
    while let Some(start) = memchr::memchr(b'&', text) {
        out.append(&text[..start])?;
        let end = start + memchr::memchr(b';', &text[start..]).unwrap_or(0);
        let Some(c) = text.get(start + 1..end).and_then(predefined_reference) else {
            return malformed("`&` starts no known escape");
        };
        out.append_char(c)?;
        text = &text[end + 1..];
    }
    out.append(text)?;
    Ok(out.since(mark))
}

/// The folders that need no `content='properties'`, wherever they stand.
#[inline]
pub(crate) fn always_holds_properties(folder: &[u8]) -> bool {
    matches!(
        folder,
        b"usr"
            | b"mcd"
            | b"jms"
            | b"mqps"
            | b"mq_usr"
            | b"mqext"
            | b"mqema"
            | b"mq_svc"
            | b"mqtt"
            | b"ibm"
    )
}

#[inline]
fn is_reserved(name: &[u8]) -> bool {
    let any_of = |words: &[&[u8]]| words.iter().any(|word| word.eq_ignore_ascii_case(name));
    name.starts_with(b"JMS")
        || match name.len() {
            2 => any_of(&[b"OR", b"IN", b"IS"]),
            3 => any_of(&[b"NOT", b"AND"]),
            4 => any_of(&[b"NULL", b"TRUE", b"LIKE"]),
            5 => any_of(&[b"FALSE"]),
            6 => any_of(&[b"ESCAPE"]),
            7 => any_of(&[b"BETWEEN"]),
            _ => false,
        }
}
