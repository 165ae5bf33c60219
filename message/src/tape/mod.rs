//! A tree stored flat, in document order, as offsets into the text it was parsed from.

mod modelled;
mod reader;
mod writer;

use std::ops::Range;

use self::modelled::Decoded;
pub use self::modelled::{Encoded, Stamp, TextType};
pub use self::reader::Node;
pub(crate) use self::reader::Tree;
pub use self::writer::Writer;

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
