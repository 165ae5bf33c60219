//! Reading a tape as a tree.

use std::fmt;

use super::{
    FieldType, LEARNT, MODEL_NAMES, Scalar, Span, Stored, TAGGED, Tape, TapeEntry, TextType,
    ValueKind,
};
use crate::body::model::BodyModel;
use crate::text::same_bytes;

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
            ValueKind::Decimal => Scalar::Typed {
                to: TextType::Decimal,
                text: self.bytes(span),
                offset: Scalar::NO_OFFSET,
            },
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
    pub(super) tree: &'a Tree<'a>,
    pub(super) index: u32,
}

impl<'a> Node<'a> {
    #[inline]
    pub(super) fn entry(self) -> &'a TapeEntry {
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
