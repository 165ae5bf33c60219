//! Naming a node without borrowing it: by the part of the message that it is in, and its number.

use super::{Lazy, View};
use crate::body::ParsedBody;
use crate::layout::Replayed;
use crate::tape::{Node, Tree};

/// Each of these is a tree of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub enum Part {
    #[default]
    Body,
    Headers,
    Mqmd,
    Properties,
    LooseProperties,
}

impl<S, T> Lazy<'_, S, T> {
    #[inline]
    fn if_made(&self) -> Option<&T> {
        self.value.get()?.as_ref()
    }
}

impl<'a> View<'a> {
    #[inline(always)]
    fn body_if_read(&self) -> Option<&ParsedBody<'a>> {
        self.body.if_made()?.as_ref().ok()
    }

    /// For a body with a known layout, it has only the top node and the texts.
    #[inline(always)]
    fn first_tree(&self, part: Part) -> Option<&Tree<'a>> {
        if part == Part::Body {
            return Some(&self.body_if_read()?.first_tree);
        }
        match part {
            Part::Mqmd => self.mqmd.if_made(),
            Part::Properties => self.properties.if_made(),
            Part::LooseProperties => self.loose_properties.if_made(),
            _ => Some(&self.headers.if_made()?.as_ref().ok()?.tree),
        }
    }

    /// The part that a node of this view is in.
    #[inline]
    pub fn part_of(&self, node: Node<'_>) -> Option<Part> {
        if self.body_if_read().is_some_and(|body| body.has(node)) {
            return Some(Part::Body);
        }
        [Part::Headers, Part::Mqmd, Part::Properties, Part::LooseProperties]
            .into_iter()
            .find(|&part| self.first_tree(part).is_some_and(|tree| node.is_in(tree)))
    }

    /// `number` is that of a node in this part of this view.
    #[inline]
    pub fn node(&self, part: Part, number: u32) -> Option<Node<'_>> {
        match part {
            Part::Body => Some(self.body_if_read()?.tree().node(number)),
            _ => Some(self.first_tree(part)?.node(number)),
        }
    }

    /// The name and the namespace of a node. Those of a document's first nodes need no tape.
    pub fn names_of(&self, part: Part, number: u32) -> Option<(&[u8], &[u8])> {
        let learnt = self.body_if_read().filter(|_| part == Part::Body).and_then(|body| {
            let (name, namespace) = body.replayed()?.0.names_of(number)?;
            Some((body.first_tree.bytes(name), namespace))
        });
        learnt.or_else(|| self.node(part, number).map(|node| (node.name(), node.namespace())))
    }

    /// A node that is good only for [`Node::value_at`]. No tape is written for it.
    #[inline(always)]
    pub fn values_of(&self, part: Part) -> Option<Node<'_>> {
        Some(self.first_tree(part)?.node(0))
    }

    /// How many nodes a part has. None until something has read it.
    #[inline]
    pub fn nodes_in(&self, part: Part) -> usize {
        match part {
            Part::Body => self.body_if_read().map_or(0, ParsedBody::node_count),
            _ => self.first_tree(part).map_or(0, |tree| tree.tape.entries.len()),
        }
    }

    /// The body as the steps of a known layout, if it answers to `name` under `Root` or there is
    /// none. Its top node has the number 0. Also whether a last child `BLOB` follows the steps.
    #[inline]
    pub fn replayed_body(&self, name: Option<&[u8]>) -> Option<(Replayed<'a>, bool)> {
        let body = self.parsed_body()?.as_ref().ok()?;
        body.replayed().filter(|_| name.is_none_or(|name| body.answers_to(name)))
    }
}
