//! Naming a node without borrowing it: by the part of the message that it is in, and its number.

use super::{Lazy, View};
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
    #[inline]
    fn tree(&self, part: Part) -> Option<&Tree<'a>> {
        match part {
            Part::Body => Some(&self.body.if_made()?.as_ref().ok()?.tree),
            Part::Headers => Some(&self.headers.if_made()?.as_ref().ok()?.tree),
            Part::Mqmd => self.mqmd.if_made(),
            Part::Properties => self.properties.if_made(),
            Part::LooseProperties => self.loose_properties.if_made(),
        }
    }

    /// The part that a node of this view is in.
    #[inline]
    pub fn part_of(&self, node: Node<'_>) -> Option<Part> {
        [Part::Body, Part::Headers, Part::Mqmd, Part::Properties, Part::LooseProperties]
            .into_iter()
            .find(|&part| self.tree(part).is_some_and(|tree| node.is_in(tree)))
    }

    /// `number` is that of a node in this part of this view.
    #[inline]
    pub fn node(&self, part: Part, number: u32) -> Option<Node<'_>> {
        Some(self.tree(part)?.node(number))
    }

    /// How many nodes a part has. None until something has read it.
    #[inline]
    pub fn nodes_in(&self, part: Part) -> usize {
        self.tree(part).map_or(0, |tree| tree.tape.entries.len())
    }
}
