//! What a message model adds to a tape: names that are its own, tags, and values that stay encoded
//! until a selector reads them.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use super::{
    FieldType, MODEL_NAMES, Node, Scalar, Shrink, Span, Stored, TAGGED, Tape, TapeEntry, Tree,
    ValueKind, Writer,
};
use crate::ContentError;
use crate::body::model::Form;

impl Span {
    /// The most bytes of names that a model can have.
    pub const MOST_NAMES: usize = (u32::MAX - MODEL_NAMES) as usize;

    /// A range of the model's `names`.
    pub fn in_model(range: Range<usize>) -> Span {
        let span = Span::of(range);
        Span { start: MODEL_NAMES + span.start, ..span }
    }

    pub fn is_in_model(self) -> bool {
        self.start >= MODEL_NAMES
    }
}

impl Stored {
    /// For the model's reader to make a value of, if it is asked for.
    #[inline]
    pub fn encoded(span: Span) -> Stored {
        Stored { kind: ValueKind::Encoded, span }
    }
}

/// Nodes that are the same in every record, but for where the record starts.
#[derive(Debug)]
#[doc(hidden)]
pub struct Stamp(Box<[TapeEntry]>);

impl Stamp {
    /// What `write` writes for a record at byte 0. It must give only names in the model, and only
    /// encoded values.
    pub fn of(
        most_nodes: usize,
        write: impl FnOnce(&mut Writer<'_>) -> Result<(), ContentError>,
    ) -> Option<Stamp> {
        let mut tape = Tape::default();
        write(&mut Writer::new(&mut tape, &[], most_nodes)).ok()?;
        Some(Stamp(tape.entries.into()))
    }

    #[inline]
    pub fn nodes(&self) -> usize {
        self.0.len()
    }
}

impl Writer<'_> {
    /// Adds a node without children. A tag is below 2 to the 30.
    #[inline]
    pub fn add(&mut self, name: Span, tag: u32, value: Stored) -> Result<u32, ContentError> {
        self.push_numbered(FieldType::NameValue, name, value, TAGGED + tag)
    }

    /// Adds a node without a value, which is to be [closed](Self::close).
    #[inline]
    pub fn add_group(&mut self, name: Span, tag: u32) -> Result<u32, ContentError> {
        self.push_numbered(FieldType::Name, name, Stored::NULL, TAGGED + tag)
    }

    /// False, and nothing is written, if a limit is in the way.
    #[inline]
    pub fn stamp(&mut self, stamp: &Stamp, start: usize) -> bool {
        let Some(entries) = self.room_for(stamp.0.len()) else { return false };
        let first = entries.len() as u32;
        entries.extend(stamp.0.iter().map(|entry| TapeEntry {
            value: Span { start: entry.value.start + start as u32, ..entry.value },
            end: entry.end + first,
            ..*entry
        }));
        true
    }

    /// The value of the node at `index`, if there is one and it has this tag.
    pub fn tagged(&self, index: usize, tag: u32) -> Option<Scalar<'_>> {
        let entry = self.tape.entries.get(index).filter(|it| it.namespace == TAGGED + tag)?;
        let stored = Stored { kind: entry.value_kind, span: entry.value };
        Some(Tree::new(self.tape, self.source).scalar(stored))
    }

    /// The tags of the children of the node at `index`. If it is not closed yet, also those below
    /// its last child.
    pub fn tags_below(&self, index: usize, is_closed: bool) -> impl Iterator<Item = u32> {
        let entries = &self.tape.entries;
        let end = if is_closed { entries[index].end as usize } else { entries.len() };
        let within = move |at: usize| (at < end).then_some(at);
        std::iter::successors(within(index + 1), move |&at| within(entries[at].end as usize))
            .map(|at| entries[at].namespace.wrapping_sub(TAGGED))
    }
}

/// What decoding has made, by node. Each text lasts as long as the tree, and its buffer longer.
#[derive(Debug, Default)]
pub(super) struct Decoded {
    form: Option<Form>,
    texts: Vec<OnceCell<(Vec<u8>, bool)>>,
    filled: RefCell<Vec<u32>>,
    spare: RefCell<Vec<Vec<u8>>>,
}

impl Decoded {
    #[inline]
    pub fn clear(&mut self) {
        if self.form.is_some() {
            self.recycle();
        }
    }

    fn recycle(&mut self) {
        const KEPT_BUFFERS: usize = 1024;
        const KEPT_BYTES: usize = 1024;
        let (filled, spare) = (self.filled.get_mut(), self.spare.get_mut());
        let buffers = filled.iter().filter_map(|&index| self.texts[index as usize].take());
        for (buffer, _) in buffers {
            if spare.len() < KEPT_BUFFERS && buffer.capacity() <= KEPT_BYTES {
                spare.push(buffer);
            }
        }
        filled.clear_and_shrink();
        if self.texts.len() > 1 << 15 {
            self.texts = Vec::new();
        }
        self.form = None;
    }
}

impl Tape {
    pub(crate) fn finish_modelled(&mut self, form: Form) -> Result<(), ContentError> {
        let (Decoded { texts, .. }, nodes) = (&mut self.decoded, self.entries.len());
        if let Some(more @ 1..) = nodes.checked_sub(texts.len()) {
            texts.try_reserve(more).map_err(|_| ContentError::out_of_memory())?;
            texts.resize_with(nodes, OnceCell::new);
        }
        self.decoded.form = Some(form);
        Ok(())
    }
}

/// A field whose value is asked for.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Encoded<'a> {
    pub tag: u32,
    pub bytes: &'a [u8],
    pub form: &'a Form,
    /// Where it starts in the body, unless it is a copy.
    offset: u32,
    index: u32,
    decoded: &'a Decoded,
}

impl<'a> Encoded<'a> {
    /// What `fill` writes, unless it fails. It runs only the first time that the field is read.
    pub fn kept(self, fill: impl FnOnce(&mut Vec<u8>) -> Option<()>) -> Option<&'a [u8]> {
        let (text, is_good) = self.decoded.texts[self.index as usize].get_or_init(|| {
            let mut buffer = self.decoded.spare.borrow_mut().pop().unwrap_or_default();
            buffer.clear();
            self.decoded.filled.borrow_mut().push(self.index);
            let is_good = fill(&mut buffer).is_some();
            (buffer, is_good)
        });
        is_good.then_some(text)
    }

    /// `cause` goes on from "the field".
    pub fn bad(self, cause: &'static str) -> Scalar<'a> {
        Scalar::Bad { cause, offset: self.offset }
    }

    pub fn typed(self, to: TextType, text: &'a [u8]) -> Scalar<'a> {
        Scalar::Typed { to, text, offset: self.offset }
    }
}

/// What a text is to be cast to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum TextType {
    Integer,
    Decimal,
    Float,
    Boolean,
    Date,
    Time,
    Timestamp,
}

impl Scalar<'_> {
    /// The offset of a field that lies nowhere in the body.
    pub const NO_OFFSET: u32 = u32::MAX;
}

impl<'a> Node<'a> {
    #[inline]
    fn tag(self) -> Option<u32> {
        self.entry().namespace.checked_sub(TAGGED)
    }

    pub(super) fn modelled_namespace(self) -> &'a [u8] {
        self.tree.model.zip(self.tag()).map_or(&[], |(model, tag)| model.reader.namespace(tag))
    }

    /// Its second name. Empty for none.
    #[inline]
    pub fn alias(self) -> &'a [u8] {
        self.tree.model.zip(self.tag()).map_or(&[], |(model, tag)| model.reader.alias(tag))
    }

    /// Whether a step with this name selects it.
    #[inline]
    pub fn answers_to(self, name: &[u8]) -> bool {
        self.is_named(name) || (Node::may_be_alias(name) && self.alias() == name)
    }

    #[inline(never)]
    pub(super) fn decoded(self) -> Scalar<'a> {
        let (tree, span, decoded) = (self.tree, self.entry().value, &self.tree.tape.decoded);
        let (Some(model), Some(tag), Some(form)) = (tree.model, self.tag(), &decoded.form) else {
            return Scalar::Null;
        };
        let offset =
            if (span.start as usize) < tree.source.len() { span.start } else { Scalar::NO_OFFSET };
        let (bytes, index) = (tree.bytes(span), self.index);
        model.reader.value(Encoded { tag, bytes, form, offset, index, decoded })
    }
}
