//! XML bodies. In the general reader quick-xml finds the tokens, and this adds the checks that it
//! leaves to its caller. A known layout, and then the lean tokeniser, are tried before it.

mod dtd;
mod dtd_syntax;
mod layout;
mod lean;
mod names;
mod namespaces;
mod tag;

use std::error::Error;

use quick_xml::Reader;
use quick_xml::events::Event;

use self::dtd::{Dtd, Expansions};
use self::layout::Xml;
use self::lean::Lean;
pub(crate) use self::names::predefined_reference;
use self::names::{Scan, is_name, is_space, is_xml_char};
use self::namespaces::Namespaces;
use crate::layout::{Layouts, Readers, Trace};
use crate::tape::{FieldType, Shrink, Span, Stored, Writer};
use crate::text::{line_and_column, same_bytes};
use crate::vector;
use crate::{ContentError, Limits, Reason};

#[derive(Debug, Default)]
pub(crate) struct XmlStorage {
    /// A reader allocates its stack of names, so one that ended cleanly serves again.
    reader: Option<Reader<&'static [u8]>>,
    open: Vec<Open>,
    namespaces: Namespaces,
    prefixes: Vec<(u32, Span)>,
    order: Vec<u32>,
    /// Whether the prefix `xsi` needs no declaration.
    knows_xsi: bool,
}

impl XmlStorage {
    pub fn clear(&mut self) {
        self.open.clear_and_shrink();
        self.namespaces.clear();
        self.prefixes.clear_and_shrink();
        self.order.clear_and_shrink();
    }
}

/// An element whose end tag is still to come.
#[derive(Debug)]
struct Open {
    node: u32,
    /// As written, with any prefix.
    name: Span,
    /// How many namespace bindings were in force outside it.
    bindings: u32,
    marks: Marks,
}

/// What an element's attributes say about its value.
#[derive(Clone, Copy, Debug, Default)]
struct Marks {
    has_attributes: bool,
    is_nil: bool,
}

/// The text of the innermost element so far.
#[derive(Clone, Copy, PartialEq)]
enum Text {
    /// Outside the document element, or beside child elements.
    Dropped,
    Empty,
    Piece(Span),
    /// Pieces joined on the tape since this mark.
    Joined(u32),
}

enum Failure {
    Malformed(String),
    Storage(ContentError),
}

#[cold]
fn malformed<T>(cause: impl Into<String>) -> Result<T, Box<Failure>> {
    Err(Box::new(Failure::Malformed(cause.into())))
}

impl From<ContentError> for Box<Failure> {
    #[cold]
    fn from(error: ContentError) -> Box<Failure> {
        Box::new(Failure::Storage(error))
    }
}

type Step<T = ()> = Result<T, Box<Failure>>;

struct Parser<'p, 'w> {
    out: &'p mut Writer<'w>,
    storage: &'p mut XmlStorage,
    limits: &'p Limits,
    scan: Scan,
    text: Text,
    text_has_cdata: bool,
    seen_root: bool,
    expansions: Expansions,
}

impl<'p, 'w> Parser<'p, 'w> {
    fn new(
        out: &'p mut Writer<'w>,
        storage: &'p mut XmlStorage,
        limits: &'p Limits,
        scan: Scan,
    ) -> Parser<'p, 'w> {
        storage.clear();
        let (text, expansions) = (Text::Dropped, Expansions::default());
        Parser {
            out,
            storage,
            limits,
            scan,
            text,
            text_has_cdata: false,
            seen_root: false,
            expansions,
        }
    }
}

/// Whether the writer's source has a known layout.
pub(crate) fn replay(
    out: (&mut Writer<'_>, &mut Trace),
    layouts: &mut Layouts,
    most_depth: usize,
) -> bool {
    layouts.replay(&mut Xml, 0..without_last_spaces(out.0.source).len(), most_depth, out)
}

pub(crate) fn read(
    out: &mut Writer<'_>,
    storage: &mut XmlStorage,
    layouts: &mut Layouts,
    limits: &Limits,
) -> Result<(), ContentError> {
    let (source, before) = (without_last_spaces(out.source), out.checkpoint());
    let length = source.len();
    if layouts.readers != Readers::General
        && let Ok(text) = simdutf8::basic::from_utf8(source)
        && let Ok(scan) = Scan::of(source)
    {
        let lean = Lean { parser: &mut Parser::new(out, storage, limits, scan), source: text };
        if vector::run(layouts.readers == Readers::Portable, lean).is_some() {
            layouts.learn(&Xml, 0..length, before[0], out);
            return Ok(());
        }
        out.rewind(before);
    }
    read_generally(source, out, storage, limits)
}

/// A JMS map or stream, which marks a null with `xsi:nil` and may not declare that prefix.
pub(crate) fn read_jms(
    out: &mut Writer<'_>,
    storage: &mut XmlStorage,
    limits: &Limits,
) -> Result<(), ContentError> {
    storage.knows_xsi = true;
    let read = read_generally(without_last_spaces(out.source), out, storage, limits);
    storage.knows_xsi = false;
    read
}

/// quick-xml stops for good at the end of its input, so it must never be asked to read there.
#[inline]
fn without_last_spaces(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| !is_space(byte)).map_or(0, |last| last + 1)]
}

/// Of what stands before the end of a comment, unless the comment is faulty or odd.
fn comment_length(rest: &[u8]) -> Option<usize> {
    let length = memchr::memchr_iter(b'-', rest).find(|&at| rest.get(at + 1) == Some(&b'-'))?;
    let is_odd = rest.starts_with(b">") || rest.starts_with(b"->");
    (rest.get(length + 2) == Some(&b'>') && !is_odd).then_some(length)
}

fn cdata_length(rest: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b']', rest).find(|&at| rest[at..].starts_with(b"]]>"))
}

#[inline(never)]
fn read_generally<'w>(
    source: &'w [u8],
    out: &mut Writer<'w>,
    storage: &mut XmlStorage,
    limits: &Limits,
) -> Result<(), ContentError> {
    let located = |at: usize, cause: &str| {
        let (line, column) = line_and_column(source, at);
        let text =
            format!("the body is not well-formed XML at line {line}, column {column}: {cause}");
        ContentError::new(Reason::CONTENT_ERROR, text)
    };
    let scan = Scan::of(source).map_err(|at| located(at, "XML does not allow this character"))?;
    let mut reader: Reader<&[u8]> = storage.reader.take().unwrap_or_else(|| new_reader(&[]));
    *reader.get_mut() = source;
    let mut parser = Parser::new(out, storage, limits, scan);
    let mut left = source.len();
    match parser.document(&mut reader, &mut left).map_err(|failure| *failure) {
        Ok(()) => {
            // Its stack of names cannot be shrunk, and may be nearly as large as the body.
            storage.reader = (source.len() < 1 << 20).then(|| detach(reader));
            Ok(())
        }
        Err(Failure::Storage(error)) => Err(error),
        Err(Failure::Malformed(cause)) => Err(located(source.len() - left, &cause)),
    }
}

fn new_reader(text: &[u8]) -> Reader<&[u8]> {
    let mut reader = Reader::from_reader(text);
    reader.config_mut().check_comments = true;
    // `end_tag` compares the names, without the call to `memcmp` that costs more than they do.
    reader.config_mut().check_end_names = false;
    reader
}

/// Keeping the reader is what makes a message free of allocations (otherwise four to six).
#[allow(unsafe_code)]
fn detach(mut reader: Reader<&[u8]>) -> Reader<&'static [u8]> {
    *reader.get_mut() = &[];
    // SAFETY: `Reader<R>` has no lifetime of its own, so it borrows only through its `R`, which
    // has just been replaced with a static slice.
    unsafe { std::mem::transmute(reader) }
}

#[cold]
fn tokeniser_failure<T>(error: &quick_xml::Error) -> Step<T> {
    use quick_xml::errors::IllFormedError;
    // quick-xml's own texts for these quote the document.
    malformed(match error {
        quick_xml::Error::IllFormed(IllFormedError::UnmatchedEndTag(_)) => {
            "this end tag has no start tag".to_owned()
        }
        quick_xml::Error::Encoding(_) => {
            "it is not UTF-8; is the message's CCSID right?".to_owned()
        }
        _ => error.source().map_or_else(|| error.to_string(), ToString::to_string),
    })
}

impl Parser<'_, '_> {
    /// `left` follows the bytes that were unread before the current token.
    #[inline(never)]
    fn document(&mut self, reader: &mut Reader<&[u8]>, left: &mut usize) -> Step {
        let (whole, mut dtd) = (*left, None);
        let mut is_standalone = false;
        if reader.get_ref().starts_with(b"\xEF\xBB\xBF") {
            return malformed("text stands outside the document element");
        }
        while *left > 0 {
            match reader.read_event() {
                // Each arm takes its own kind, which spares every token a general destructor.
                Ok(Event::Start(tag)) => self.start(&tag, dtd.as_deref())?,
                Ok(Event::End(name)) => self.end_tag(name.as_bytes())?,
                Ok(Event::Text(text)) => self.character_data(text.as_bytes())?,
                Ok(Event::Decl(declaration)) if *left == whole => {
                    self.declaration(&declaration[3..])?;
                    is_standalone = declaration[3..]
                        .split("standalone")
                        .nth(1)
                        .is_some_and(|it| it.contains("yes"));
                }
                Ok(Event::DocType(_)) if !self.seen_root && dtd.is_none() => {
                    let token = &self.out.source[whole - *left..whole - reader.get_ref().len()];
                    dtd = Some(Box::new(Dtd::read(
                        token,
                        is_standalone,
                        &mut self.expansions,
                        self.limits,
                    )?));
                }
                Ok(event) => self.event(&event, dtd.as_deref())?,
                Err(error) => return tokeniser_failure(&error),
            }
            *left = reader.get_ref().len();
        }
        match (self.seen_root, self.storage.open.is_empty()) {
            (true, true) => Ok(()),
            (true, false) => malformed("it ends inside an element"),
            (false, _) => malformed("it has no element"),
        }
    }

    #[inline(never)]
    fn event(&mut self, event: &Event<'_>, dtd: Option<&Dtd>) -> Step {
        match event {
            Event::Start(tag) => self.start(tag, dtd),
            Event::End(name) => self.end_tag(name.as_bytes()),
            Event::Text(text) => self.character_data(text.as_bytes()),
            Event::Empty(tag) => self.start(tag, dtd).map(|()| self.end()),
            Event::CData(_) | Event::GeneralRef(_) if self.storage.open.is_empty() => {
                malformed("text stands outside the document element")
            }
            Event::CData(text) => {
                self.text_has_cdata = true;
                self.add_text(text.as_bytes())
            }
            Event::GeneralRef(name) => self.reference(name, dtd),
            Event::PI(instruction) => match instruction.target() {
                target if is_name(target) && !target.eq_ignore_ascii_case("xml") => Ok(()),
                _ => malformed("a processing instruction has an invalid target"),
            },
            Event::Decl(_) => {
                malformed("the XML declaration must come first, before any white space")
            }
            Event::DocType(_) => malformed("a DOCTYPE is out of place"),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn character_data(&mut self, text: &[u8]) -> Step {
        if self.scan.may_end_cdata && memchr::memmem::find(text, b"]]>").is_some() {
            return malformed("`]]>` stands in text");
        }
        match self.text {
            Text::Empty if !self.scan.has_carriage_return => {
                self.text = Text::Piece(self.out.span(text)?)
            }
            Text::Dropped
                if self.storage.open.is_empty() && !text.iter().all(|&byte| is_space(byte)) =>
            {
                return malformed("text stands outside the document element");
            }
            Text::Dropped => {}
            _ => self.add_text(text)?,
        }
        Ok(())
    }

    /// Adds literal text, turning each CR LF or CR into a line feed.
    fn add_text(&mut self, mut text: &[u8]) -> Step {
        // An entity's text was normalised where it was declared.
        while self.scan.has_carriage_return
            && self.expansions.depth == 0
            && let Some(at) = memchr::memchr(b'\r', text)
        {
            self.add_piece(&text[..at])?;
            self.add_piece(b"\n")?;
            text = text[at + 1..].strip_prefix(b"\n").unwrap_or(&text[at + 1..]);
        }
        self.add_piece(text)
    }

    fn add_piece(&mut self, piece: &[u8]) -> Step {
        match self.text {
            _ if piece.is_empty() => {}
            Text::Dropped => {}
            Text::Empty => self.text = Text::Piece(self.out.span(piece)?),
            Text::Piece(first) => {
                self.text = Text::Joined(self.out.mark());
                self.out.append_span(first)?;
                self.out.append(piece)?;
            }
            Text::Joined(_) => self.out.append(piece)?,
        }
        Ok(())
    }

    fn reference(&mut self, name: &str, dtd: Option<&Dtd>) -> Step {
        if let Some(c) = predefined_reference(name.as_bytes()).filter(|&c| is_xml_char(c)) {
            return self.add_piece(c.encode_utf8(&mut [0; 4]).as_bytes());
        }
        let replacement = self.expansions.enter(name, dtd, self.limits)?;
        // Character references in the declaration may have spelled what the scan did not see.
        self.scan.may_end_cdata |= replacement.contains("]]>");
        // A new reader would drop this as a byte order mark.
        let rest = replacement.trim_start_matches('\u{FEFF}');
        self.add_piece(&replacement.as_bytes()[..replacement.len() - rest.len()])?;
        let (mut reader, depth) = (new_reader(rest.as_bytes()), self.storage.open.len());
        // The copying call, so that the document's loop is the only user of the other and inlines it.
        let mut token = Vec::new();
        loop {
            token.clear();
            match reader.read_event_into(&mut token) {
                Ok(Event::Eof) if self.storage.open.len() == depth => break,
                Ok(Event::Eof) => return malformed("an entity leaves an element open"),
                Ok(event) => self.event(&event, dtd)?,
                Err(error) => return tokeniser_failure(&error),
            }
        }
        self.expansions.depth -= 1;
        Ok(())
    }

    #[inline(always)]
    fn end_tag(&mut self, name: &[u8]) -> Step {
        if !self
            .storage
            .open
            .last()
            .is_some_and(|open| same_bytes(self.out.resolve(open.name), name))
        {
            return malformed("this end tag does not match the open element");
        }
        self.end();
        Ok(())
    }

    #[inline(always)]
    fn end(&mut self) {
        let Some(open) = self.storage.open.pop() else { return };
        let value = match std::mem::replace(&mut self.text, Text::Dropped) {
            Text::Piece(span) => Some(span),
            Text::Dropped => None,
            Text::Joined(mark) => Some(self.out.since(mark)),
            Text::Empty => (!open.marks.has_attributes).then(Span::default),
        };
        if let Some(span) = value.filter(|_| !open.marks.is_nil) {
            let field_type =
                if self.text_has_cdata { FieldType::CData } else { FieldType::NameValue };
            self.out.set_value(open.node, field_type, Stored::text(span));
        }
        self.out.close(open.node);
        self.storage.namespaces.unbind_to(open.bindings);
    }
}
