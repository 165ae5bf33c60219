//! What the replay of a body leaves in place of a tape.

use super::nodes::NodeWriter;
use super::{Effect, Layouts, NO_NODE, Template};
use crate::tape::{LEARNT, Shrink, Span, Stored, ValueKind, Writer};

/// A step that was taken, and the value after it.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Visit {
    /// Where its run starts in the text.
    pub at: u32,
    pub step: u16,
    kind: ValueKind,
    effect: Effect,
    span: Span,
}

impl Visit {
    #[inline(always)]
    pub(super) fn new(step: u16, at: usize, value: Stored, effect: Effect) -> Visit {
        Visit { at: at as u32, step, kind: value.kind, effect, span: value.span }
    }

    #[inline(always)]
    pub fn value(&self) -> Stored {
        Stored { kind: self.kind, span: self.span }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Trace {
    pub(super) visits: Vec<Visit>,
    pub(super) stops: Vec<[u8; 4]>,
    pub(super) own_names: u32,
    /// How many nodes its steps have.
    pub nodes: usize,
}

impl Trace {
    #[inline]
    pub fn clear(&mut self) {
        self.visits.clear_and_shrink();
    }

    /// Gives back what a huge text took.
    pub fn tidy_up(&mut self) {
        self.clear();
        self.stops.truncate(1 << 14);
        self.stops.shrink_to(1 << 14);
    }

    /// So that the first replay of a text like this one need not allocate.
    pub fn reserve(&mut self, bytes: usize, nodes: usize) {
        self.visits.reserve((nodes + 1).saturating_sub(self.visits.len()));
        self.stops.reserve((bytes / 32 + 3).saturating_sub(self.stops.len()));
    }
}

/// A body as the steps of its layout. A step's number always stands for the same nodes, under nodes
/// of the same names, until the edition changes.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Replayed<'a> {
    pub(crate) layouts: &'a Layouts,
    pub(crate) trace: &'a Trace,
}

impl<'a> Replayed<'a> {
    #[inline]
    pub fn edition(self) -> u64 {
        self.layouts.edition
    }

    #[inline]
    pub fn visits(self) -> &'a [Visit] {
        &self.trace.visits
    }

    /// The nodes that a step opens, in order: how many lie between each and the body's top node, and
    /// its value unless a later one replaces that. See [`Stored::moved`].
    pub fn nodes_of(self, step: u16) -> impl Iterator<Item = (u8, Stored)> {
        let templates = self.layouts.templates_of(&self.layouts.steps[usize::from(step)]);
        let stored =
            |entry: crate::tape::TapeEntry| Stored { kind: entry.value_kind, span: entry.value };
        templates
            .into_iter()
            .flatten()
            .map(move |template| (template.depth, stored(template.entry)))
    }

    /// The value after a step is that of the latest node of this depth.
    pub fn depth_of_value(self, step: u16) -> Option<u8> {
        Some(self.layouts.steps[usize::from(step)].depth).filter(|&depth| depth != NO_NODE)
    }

    /// The name and the namespace of a node, if it is among the first few. The top node has none here.
    pub(crate) fn names_of(self, number: u32) -> Option<(Span, &'a [u8])> {
        const FIRST_VISITS: usize = 16;
        let mut left = number.checked_sub(1)? as usize;
        for visit in self.visits().iter().take(FIRST_VISITS) {
            let templates =
                self.layouts.templates_of(&self.layouts.steps[usize::from(visit.step)])?;
            let Some(Template { entry, has_own_name, .. }) = templates.get(left) else {
                left -= templates.len();
                continue;
            };
            let start =
                entry.name.start + if *has_own_name { self.trace.own_names } else { visit.at };
            let learnt = entry.namespace.checked_sub(LEARNT);
            let namespace = learnt.map_or(&[][..], |at| &self.layouts.namespaces[at as usize]);
            return Some((Span { start, ..entry.name }, namespace));
        }
        None
    }

    /// `out` has the bytes that the replay wrote, and room for its nodes.
    pub(crate) fn write_tape(self, out: &mut Writer<'_>) -> Option<()> {
        let mut nodes = NodeWriter::new(self.trace.own_names);
        for visit in self.visits() {
            let step = &self.layouts.steps[usize::from(visit.step)];
            nodes.run(self.layouts, step, visit.at, out)?;
            nodes.value(step, visit.value(), visit.effect, out);
        }
        Some(())
    }
}
