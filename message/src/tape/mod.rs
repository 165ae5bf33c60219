//! A tree stored flat, in document order, as offsets into the text it was parsed from.

mod modelled;

use std::fmt;
use std::ops::Range;

use self::modelled::Decoded;
pub use self::modelled::{Encoded, NO_OFFSET, Stamp, TextType};
use crate::body::model::BodyModel;
use crate::text::same_bytes;
use crate::{ContentError, Reason};

/// A value that a message holds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub enum Scalar<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    /// A JSON number, as written.
    Number(&'a [u8]),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    /// Days since 1970.
    Date(i64),
    /// Microseconds since midnight.
    GmtTime(i64),
    /// Microseconds since 1970.
    GmtTimestamp(i64),
    /// A DECIMAL: these digits, of which so many follow the point.
    Decimal(i64, u8),
    /// Text that is to be cast. The field is bad if that fails.
    Typed {
        to: TextType,
        text: &'a [u8],
        offset: u32,
    },
    /// A field whose bytes do not fit its type. Reading it is an evaluation error.
    Bad {
        cause: &'static str,
        offset: u32,
    },
}

/// App Connect's field types, as far as these trees use them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum FieldType {
    Name,
    NameValue,
    CData,
    Attribute,
    SingleAttribute,
    NamespaceDecl,
    SingleNamespaceDecl,
    XmlDeclaration,
    Array,
}

impl FieldType {
    pub fn code(self) -> i64 {
        match self {
            FieldType::Name => 0x0100_0000,
            FieldType::NameValue => 0x0300_0000,
            FieldType::CData => 0x0300_0001,
            FieldType::Attribute => 0x0300_0100,
            FieldType::SingleAttribute => 0x0300_0101,
            FieldType::SingleNamespaceDecl => 0x0300_0102,
            FieldType::NamespaceDecl => 0x0300_0103,
            FieldType::XmlDeclaration => 0x0100_0400,
            FieldType::Array => 0x0100_1000,
        }
    }

    pub fn is_attribute(self) -> bool {
        matches!(self, FieldType::Attribute | FieldType::SingleAttribute)
    }

    pub fn is_namespace_declaration(self) -> bool {
        matches!(self, FieldType::NamespaceDecl | FieldType::SingleNamespaceDecl)
    }
}

/// Emptying a reused vector, and giving back what one huge message made it take.
#[doc(hidden)]
pub trait Shrink {
    fn clear_and_shrink(&mut self);
}

impl<T> Shrink for Vec<T> {
    #[inline]
    fn clear_and_shrink(&mut self) {
        const KEPT_BYTES: usize = 1 << 20;
        // A run of large messages keeps its storage; it goes once a small one has followed.
        if self.capacity() * size_of::<T>() > KEPT_BYTES && self.len() < self.capacity() / 8 {
            *self = Vec::new();
        }
        self.clear();
    }
}

/// A range of the source or, past the source's length, of the tape's own bytes, and from
/// [`MODEL_NAMES`] on, of a model's names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Span {
    pub start: u32,
    pub length: u32,
}

const MODEL_NAMES: u32 = 0xF000_0000;

impl Span {
    #[inline(always)]
    pub fn of(range: Range<usize>) -> Span {
        Span { start: range.start as u32, length: (range.end - range.start) as u32 }
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValueKind {
    Null,
    False,
    True,
    Integer,
    Float,
    Number,
    Text,
    Bytes,
    Date,
    GmtTime,
    GmtTimestamp,
    /// As text.
    Decimal,
    /// See [`Node::decoded`].
    Encoded,
}

/// A [`Scalar`] without a lifetime. Numbers are packed into the span.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Stored {
    pub(crate) kind: ValueKind,
    pub(crate) span: Span,
}

impl Stored {
    pub const NULL: Stored = Stored { kind: ValueKind::Null, span: Span { start: 0, length: 0 } };

    pub fn text(span: Span) -> Stored {
        Stored { kind: ValueKind::Text, span }
    }

    /// `span` holds a number as CAST reads it.
    pub fn decimal(span: Span) -> Stored {
        Stored { kind: ValueKind::Decimal, span }
    }

    /// For the value that a step of a layout gives a node, if the step's run starts at `at`.
    #[inline(always)]
    pub fn moved(self, at: u32) -> Stored {
        Stored { span: Span { start: self.span.start + at, ..self.span }, ..self }
    }

    pub(crate) fn packed(kind: ValueKind, bits: i64) -> Stored {
        Stored { kind, span: Span { start: bits as u32, length: (bits >> 32) as u32 } }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct TapeEntry {
    pub name: Span,
    pub value: Span,
    /// The index after the last descendant.
    pub end: u32,
    /// 0 for none, one more than an index into [`Tape::namespaces`], or see [`LEARNT`] and
    /// [`TAGGED`].
    pub namespace: u32,
    pub field_type: FieldType,
    pub value_kind: ValueKind,
}

/// Marks the number of a namespace as an index into [`Tape::learnt_namespaces`].
pub(crate) const LEARNT: u32 = 1 << 31;
/// From here on the number is a model's tag.
const TAGGED: u32 = 3 << 30;

#[derive(Debug, Default)]
pub(crate) struct Tape {
    pub entries: Vec<TapeEntry>,
    /// Text that the source does not hold as it is: unescaped, transcoded or made up.
    pub bytes: Vec<u8>,
    pub namespaces: Vec<Span>,
    /// The namespaces of layouts, as places in `learnt_uris`. They outlast the message.
    pub learnt_namespaces: Vec<Span>,
    pub learnt_uris: Vec<u8>,
    decoded: Decoded,
}

impl Tape {
    pub fn clear(&mut self) {
        self.entries.clear_and_shrink();
        self.bytes.clear_and_shrink();
        self.namespaces.clear_and_shrink();
        self.decoded.clear();
    }

    #[inline]
    pub fn learnt_uri(&self, index: usize) -> &[u8] {
        &self.learnt_uris[self.learnt_namespaces[index].range()]
    }

    #[inline]
    pub fn resolve<'a>(&'a self, source: &'a [u8], span: Span) -> &'a [u8] {
        let (start, length) = (span.start as usize, span.length as usize);
        match start.checked_sub(source.len()) {
            None => &source[start..start + length],
            Some(own) => &self.bytes[own..own + length],
        }
    }
}

/// Appends to a tape.
#[doc(hidden)]
pub struct Writer<'w> {
    pub(crate) tape: &'w mut Tape,
    pub source: &'w [u8],
    most_nodes: usize,
    /// Nodes that are ours and not the message's, which the limit leaves out.
    uncounted: usize,
    /// How many entries fit before either the limit or the capacity must be looked at.
    room: usize,
}

impl<'w> Writer<'w> {
    pub(crate) fn new(tape: &'w mut Tape, source: &'w [u8], most_nodes: usize) -> Writer<'w> {
        tape.clear();
        let most_nodes = most_nodes.min(1 << 30);
        let room = tape.entries.capacity().min(most_nodes);
        Writer { tape, source, most_nodes, uncounted: 0, room }
    }

    /// Goes on from a copy of `start`, on a tape that is empty, and without a limit.
    pub(crate) fn after(tape: &'w mut Tape, start: Tree<'w>) -> Writer<'w> {
        tape.entries.extend_from_slice(&start.tape.entries);
        tape.bytes.extend_from_slice(&start.tape.bytes);
        let room = tape.entries.capacity();
        Writer { tape, source: start.source, most_nodes: 1 << 31, uncounted: 0, room }
    }

    /// As [`open`](Self::open), for a node that does not count against the limit.
    pub fn open_uncounted(&mut self, name: &[u8]) -> Result<u32, ContentError> {
        self.uncounted += 1;
        self.open(name)
    }

    #[inline]
    pub fn resolve(&self, span: Span) -> &[u8] {
        self.tape.resolve(self.source, span)
    }

    /// Refers to `bytes` if they lie in the source, and copies them otherwise.
    #[inline]
    pub fn span(&mut self, bytes: &[u8]) -> Result<Span, ContentError> {
        let offset = bytes.as_ptr().addr().wrapping_sub(self.source.as_ptr().addr());
        if offset < self.source.len() {
            return Ok(Span { start: offset as u32, length: bytes.len() as u32 });
        }
        let mark = self.mark();
        self.append(bytes)?;
        Ok(self.since(mark))
    }

    /// Where the next appended byte goes.
    #[inline]
    pub fn mark(&self) -> u32 {
        (self.source.len() + self.tape.bytes.len()) as u32
    }

    #[inline]
    pub fn since(&self, mark: u32) -> Span {
        Span { start: mark, length: self.mark() - mark }
    }

    #[inline]
    pub fn append(&mut self, bytes: &[u8]) -> Result<(), ContentError> {
        self.reserve_bytes(bytes.len())?;
        self.tape.bytes.extend_from_slice(bytes);
        Ok(())
    }

    pub fn append_span(&mut self, span: Span) -> Result<(), ContentError> {
        let (start, length) = (span.start as usize, span.length as usize);
        self.reserve_bytes(length)?;
        match start.checked_sub(self.source.len()) {
            None => self.tape.bytes.extend_from_slice(&self.source[start..start + length]),
            Some(own) => self.tape.bytes.extend_from_within(own..own + length),
        }
        Ok(())
    }

    pub fn append_char(&mut self, c: char) -> Result<(), ContentError> {
        self.append(c.encode_utf8(&mut [0; 4]).as_bytes())
    }

    #[inline]
    fn reserve_bytes(&mut self, count: usize) -> Result<(), ContentError> {
        let addressable = self.mark() as usize + count < MODEL_NAMES as usize;
        match addressable && self.tape.bytes.try_reserve(count).is_ok() {
            true => Ok(()),
            false => Err(ContentError::out_of_memory()),
        }
    }

    pub fn store(&mut self, value: Scalar<'_>) -> Result<Stored, ContentError> {
        Ok(match value {
            Scalar::Null => Stored::NULL,
            Scalar::Boolean(true) => Stored::packed(ValueKind::True, 0),
            Scalar::Boolean(false) => Stored::packed(ValueKind::False, 0),
            Scalar::Integer(value) => Stored::packed(ValueKind::Integer, value),
            Scalar::Float(value) => Stored::packed(ValueKind::Float, value.to_bits() as i64),
            Scalar::Date(value) => Stored::packed(ValueKind::Date, value),
            Scalar::GmtTime(value) => Stored::packed(ValueKind::GmtTime, value),
            Scalar::GmtTimestamp(value) => Stored::packed(ValueKind::GmtTimestamp, value),
            Scalar::Number(text) => Stored { kind: ValueKind::Number, span: self.span(text)? },
            Scalar::Text(text) => Stored::text(self.span(text)?),
            Scalar::Decimal(..) | Scalar::Typed { .. } | Scalar::Bad { .. } => {
                unreachable!("only reading an encoded field gives these")
            }
            Scalar::Bytes(bytes) => Stored { kind: ValueKind::Bytes, span: self.span(bytes)? },
        })
    }

    /// Adds a node without children; [`close`](Self::close) gives it those added since.
    #[inline]
    pub fn push(
        &mut self,
        field_type: FieldType,
        name: Span,
        value: Stored,
    ) -> Result<u32, ContentError> {
        self.push_numbered(field_type, name, value, 0)
    }

    #[inline(always)]
    fn push_numbered(
        &mut self,
        field_type: FieldType,
        name: Span,
        value: Stored,
        namespace: u32,
    ) -> Result<u32, ContentError> {
        let index = self.tape.entries.len();
        if index >= self.room {
            self.grow()?;
        }
        self.tape.entries.push(TapeEntry {
            name,
            value: value.span,
            end: index as u32 + 1,
            namespace,
            field_type,
            value_kind: value.kind,
        });
        Ok(index as u32)
    }

    /// The entries, to which `count` more may be pushed; `None` past a limit.
    #[inline(always)]
    pub(crate) fn room_for(&mut self, count: usize) -> Option<&mut Vec<TapeEntry>> {
        if self.tape.entries.len() + count > self.room {
            std::hint::cold_path();
            self.tape.entries.try_reserve(count).ok()?;
            self.room = self.tape.entries.capacity().min(self.most_nodes + self.uncounted);
            (self.tape.entries.len() + count <= self.room).then_some(())?;
        }
        Some(&mut self.tape.entries)
    }

    /// How much has been written.
    #[inline]
    pub fn checkpoint(&self) -> [usize; 3] {
        [self.tape.entries.len(), self.tape.bytes.len(), self.tape.namespaces.len()]
    }

    pub fn rewind(&mut self, [entries, bytes, namespaces]: [usize; 3]) {
        self.tape.entries.truncate(entries);
        self.tape.bytes.truncate(bytes);
        self.tape.namespaces.truncate(namespaces);
    }

    /// Fails if so many nodes leave no room for another.
    #[inline]
    pub fn check_room(&self, nodes: usize) -> Result<(), ContentError> {
        if nodes >= self.most_nodes {
            let text =
                format!("the message has more than {} nodes (limit `nodes`)", self.most_nodes);
            return Err(ContentError::new(Reason::CONTENT_ERROR, text));
        }
        Ok(())
    }

    #[cold]
    fn grow(&mut self) -> Result<(), ContentError> {
        if let Some(counted) = self.tape.entries.len().checked_sub(self.uncounted) {
            self.check_room(counted)?;
        }
        self.tape.entries.try_reserve(64).map_err(|_| ContentError::out_of_memory())?;
        self.room = self.tape.entries.capacity().min(self.most_nodes + self.uncounted);
        Ok(())
    }

    #[inline]
    pub fn close(&mut self, index: u32) {
        self.tape.entries[index as usize].end = self.tape.entries.len() as u32;
    }

    #[inline]
    pub fn set_value(&mut self, index: u32, field_type: FieldType, value: Stored) {
        let entry = &mut self.tape.entries[index as usize];
        (entry.field_type, entry.value_kind, entry.value) = (field_type, value.kind, value.span);
    }

    pub fn open(&mut self, name: &[u8]) -> Result<u32, ContentError> {
        let name = self.span(name)?;
        self.push(FieldType::Name, name, Stored::NULL)
    }

    pub fn leaf(&mut self, name: &[u8], value: Scalar<'_>) -> Result<u32, ContentError> {
        let (name, value) = (self.span(name)?, self.store(value)?);
        self.push(FieldType::NameValue, name, value)
    }
}

/// A finished tape with its source.
#[derive(Clone, Copy)]
pub(crate) struct Tree<'a> {
    pub tape: &'a Tape,
    pub source: &'a [u8],
    pub model: Option<&'a BodyModel>,
}

impl<'a> Tree<'a> {
    #[inline]
    pub fn new(tape: &'a Tape, source: &'a [u8]) -> Tree<'a> {
        Tree { tape, source, model: None }
    }

    #[inline(always)]
    pub fn bytes(self, span: Span) -> &'a [u8] {
        if let Some(bytes) = self.source.get(span.range()) {
            return bytes;
        }
        if let Some(start) = span.start.checked_sub(MODEL_NAMES)
            && let Some(model) = self.model
        {
            return &model.names[Span { start, ..span }.range()];
        }
        self.tape.resolve(self.source, span)
    }

    #[inline(always)]
    pub fn scalar(self, Stored { kind, span }: Stored) -> Scalar<'a> {
        let bits = i64::from(span.start) | i64::from(span.length) << 32;
        match kind {
            ValueKind::Text => Scalar::Text(self.bytes(span)),
            ValueKind::Null | ValueKind::Encoded => Scalar::Null,
            ValueKind::Decimal => {
                Scalar::Typed { to: TextType::Decimal, text: self.bytes(span), offset: NO_OFFSET }
            }
            ValueKind::False => Scalar::Boolean(false),
            ValueKind::True => Scalar::Boolean(true),
            ValueKind::Integer => Scalar::Integer(bits),
            ValueKind::Float => Scalar::Float(f64::from_bits(bits as u64)),
            ValueKind::Number => Scalar::Number(self.bytes(span)),
            ValueKind::Bytes => Scalar::Bytes(self.bytes(span)),
            ValueKind::Date => Scalar::Date(bits),
            ValueKind::GmtTime => Scalar::GmtTime(bits),
            ValueKind::GmtTimestamp => Scalar::GmtTimestamp(bits),
        }
    }

    /// The nodes that have no parent.
    #[inline]
    pub fn top(&self) -> Children<'_> {
        Children { tree: self, next: 0, end: self.tape.entries.len() as u32 }
    }

    pub fn node(&self, index: u32) -> Node<'_> {
        Node { tree: self, index }
    }
}

/// A node of a message's tree.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Node<'a> {
    tree: &'a Tree<'a>,
    index: u32,
}

impl<'a> Node<'a> {
    #[inline]
    fn entry(self) -> &'a TapeEntry {
        &self.tree.tape.entries[self.index as usize]
    }

    #[inline]
    pub fn name(self) -> &'a [u8] {
        self.tree.bytes(self.entry().name)
    }

    #[inline]
    pub fn name_length(self) -> usize {
        self.entry().name.length as usize
    }

    #[inline]
    pub fn is_named(self, name: &[u8]) -> bool {
        self.name_length() == name.len() && same_bytes(self.name(), name)
    }

    /// Whether a name without a namespace passes it by.
    #[inline]
    pub fn has_namespace(self) -> bool {
        (1..TAGGED).contains(&self.entry().namespace)
    }

    /// The URI; empty for none.
    #[inline]
    pub fn namespace(self) -> &'a [u8] {
        match self.entry().namespace {
            0 => &[],
            TAGGED.. => self.modelled_namespace(),
            number @ LEARNT.. => self.tree.tape.learnt_uri((number - LEARNT) as usize),
            number => self.tree.bytes(self.tree.tape.namespaces[number as usize - 1]),
        }
    }

    #[inline]
    pub fn field_type(self) -> FieldType {
        self.entry().field_type
    }

    #[inline]
    pub fn value(self) -> Scalar<'a> {
        let entry = self.entry();
        match entry.value_kind {
            ValueKind::Encoded => self.decoded(),
            kind => self.tree.scalar(Stored { kind, span: entry.value }),
        }
    }

    /// The value without its borrow. See [`value_at`](Node::value_at).
    #[inline]
    pub fn stored(self) -> Stored {
        Stored { kind: self.entry().value_kind, span: self.entry().value }
    }

    /// As [`value_at`](Node::value_at), if the value is text.
    #[inline(always)]
    pub fn text_at(self, stored: &Stored) -> Option<&'a [u8]> {
        (stored.kind == ValueKind::Text).then(|| self.tree.bytes(stored.span))
    }

    /// The value of the node of the same tree that has this number and has stored this.
    #[inline(always)]
    pub fn value_at(self, number: u32, stored: Stored) -> Scalar<'a> {
        match stored.kind {
            ValueKind::Text => Scalar::Text(self.tree.bytes(stored.span)),
            ValueKind::Number => Scalar::Number(self.tree.bytes(stored.span)),
            _ => self.other_value_at(number, stored),
        }
    }

    #[inline(never)]
    fn other_value_at(self, number: u32, stored: Stored) -> Scalar<'a> {
        match stored.kind {
            ValueKind::Encoded => self.relative(number).decoded(),
            _ => self.tree.scalar(stored),
        }
    }

    /// The value, if it is text.
    pub fn text(self) -> Option<&'a [u8]> {
        if let Scalar::Text(text) = self.value() { Some(text) } else { None }
    }

    #[inline]
    pub fn children(self) -> Children<'a> {
        Children { tree: self.tree, next: self.index + 1, end: self.entry().end }
    }

    /// Its place in its tree.
    #[inline]
    pub fn number(self) -> u32 {
        self.index
    }

    /// The node of the same tree that has this number.
    #[inline]
    pub fn relative(self, number: u32) -> Node<'a> {
        Node { tree: self.tree, index: number }
    }

    pub(crate) fn is_in(self, tree: &Tree<'_>) -> bool {
        std::ptr::eq(self.tree.tape, tree.tape)
    }

    pub fn child(self, name: &[u8]) -> Option<Node<'a>> {
        self.children().find(|child| child.is_named(name))
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node {} ({})", self.index, self.name().escape_ascii())
    }
}

/// A run of siblings.
#[derive(Clone)]
pub struct Children<'a> {
    tree: &'a Tree<'a>,
    next: u32,
    end: u32,
}

impl<'a> Iterator for Children<'a> {
    type Item = Node<'a>;

    #[inline]
    fn next(&mut self) -> Option<Node<'a>> {
        (self.next < self.end).then(|| {
            let node = Node { tree: self.tree, index: self.next };
            self.next = node.entry().end;
            node
        })
    }
}
