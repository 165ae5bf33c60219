//! Writing a tape, node by node.

use super::{FieldType, MODEL_NAMES, Scalar, Span, Stored, Tape, TapeEntry, Tree, ValueKind};
use crate::{ContentError, Reason};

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
    pub(super) fn push_numbered(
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
