//! A body that has been read and checked. If its layout was known, its tree is made on first use.

use std::cell::{Cell, OnceCell};

use super::format::BodyFormat;
use crate::ContentError;
use crate::layout::{Replayed, Trace};
use crate::tape::{FieldType, Node, Scalar, Span, Stored, Tape, Tree, Writer};

pub(crate) struct ParsedBody<'a> {
    /// Its one top node is named for the format. With a trace it has no other, but all the texts.
    pub first_tree: Tree<'a>,
    traced: Option<Traced<'a>>,
    /// What the top node answers to under `Root`.
    roots: &'static [&'static str],
    /// Whether `Body` is `Root.MRM`.
    is_mrm: bool,
    /// Why the tree has only `BLOB`, where it should have more.
    pub unparsed: Option<ContentError>,
}

struct Traced<'a> {
    replayed: Replayed<'a>,
    blob: Blob,
    tape: Cell<Option<&'a mut Tape>>,
    tree: OnceCell<Tree<'a>>,
}

/// The name and the value of a last node `BLOB`, which no step has.
type Blob = Option<(Span, Stored)>;

/// Makes sure that the tape can be written later without failing. `None` past a limit.
#[inline]
pub(super) fn make_room(
    stub: &mut Writer<'_>,
    trace: &Trace,
    bytes: Option<&[u8]>,
    tape: &mut Tape,
) -> Option<Blob> {
    let blob = match bytes {
        Some(bytes) => Some((stub.span(b"BLOB").ok()?, stub.store(Scalar::Bytes(bytes)).ok()?)),
        None => None,
    };
    let nodes = trace.nodes + usize::from(blob.is_some());
    stub.check_room(nodes.checked_sub(1)?).ok()?;
    tape.clear();
    tape.entries.try_reserve(1 + nodes).and(tape.bytes.try_reserve(stub.tape.bytes.len())).ok()?;
    Some(blob)
}

impl<'a> ParsedBody<'a> {
    #[inline]
    pub(super) fn new(tree: Tree<'a>, format: &BodyFormat) -> ParsedBody<'a> {
        ParsedBody {
            first_tree: tree,
            traced: None,
            roots: format.roots,
            is_mrm: false,
            unparsed: None,
        }
    }

    pub(super) fn with_mrm(self, is_mrm: bool) -> ParsedBody<'a> {
        ParsedBody { is_mrm, ..self }
    }

    /// `tape` has had [`make_room`].
    #[inline]
    pub(super) fn with_trace(
        self,
        replayed: Replayed<'a>,
        blob: Blob,
        tape: &'a mut Tape,
    ) -> ParsedBody<'a> {
        let traced = Traced { replayed, blob, tape: Cell::new(Some(tape)), tree: OnceCell::new() };
        ParsedBody { traced: Some(traced), ..self }
    }

    #[inline]
    pub fn tree(&self) -> &Tree<'a> {
        match &self.traced {
            Some(traced) => traced.tree.get_or_init(|| traced.written(self.first_tree)),
            None => &self.first_tree,
        }
    }

    #[inline]
    pub fn node_count(&self) -> usize {
        let traced = self.traced.as_ref();
        self.first_tree.tape.entries.len()
            + traced.map_or(0, |it| it.replayed.trace.nodes + usize::from(it.blob.is_some()))
    }

    /// The steps, and whether a node `BLOB` follows theirs.
    #[inline]
    pub fn replayed(&self) -> Option<(Replayed<'a>, bool)> {
        self.traced.as_ref().map(|traced| (traced.replayed, traced.blob.is_some()))
    }

    /// Whether a node is one of its own.
    pub fn has(&self, node: Node<'_>) -> bool {
        node.is_in(self.traced.as_ref().and_then(|it| it.tree.get()).unwrap_or(&self.first_tree))
    }

    #[inline]
    pub fn answers_to(&self, name: &[u8]) -> bool {
        self.roots.iter().any(|root| root.as_bytes() == name)
    }

    /// Where `Body` leads.
    #[inline]
    pub fn body(&self) -> Option<Node<'_>> {
        if self.is_mrm { self.named(Some(b"MRM")) } else { self.tree().top().next() }
    }

    /// As a child of `Root`.
    #[inline]
    pub fn named(&self, name: Option<&[u8]>) -> Option<Node<'_>> {
        match name {
            Some(name) if !self.answers_to(name) => None,
            // MRM paths leave out the message's own name.
            Some(b"MRM") => self.tree().top().next()?.children().next(),
            _ => self.tree().top().next(),
        }
    }
}

impl<'a> Traced<'a> {
    #[inline(never)]
    fn written(&self, stub: Tree<'a>) -> Tree<'a> {
        let Some(tape) = self.tape.take() else { return stub };
        let mut out = Writer::after(tape, stub);
        let written = self.replayed.write_tape(&mut out).and_then(|()| match self.blob {
            Some((name, value)) => out.push(FieldType::NameValue, name, value).ok(),
            None => Some(0),
        });
        debug_assert!(written.is_some(), "there was room");
        out.close(0);
        Tree::new(tape, stub.source)
    }
}
