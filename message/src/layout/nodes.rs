//! Writing the nodes of steps to a tape.

use std::ops::Range;

use super::{DEEPEST, Effect, Layouts, Step, Template};
use crate::tape::{FieldType, Stored, Writer};

pub(super) struct NodeWriter {
    /// The latest node of each depth.
    open: [u32; DEEPEST],
    /// Where the grammar's own names are on the tape.
    own_names: u32,
}

#[inline(always)]
fn part(first: u16, count: u16) -> Range<usize> {
    usize::from(first)..usize::from(first) + usize::from(count)
}

impl Layouts {
    #[inline(always)]
    pub(super) fn templates_of(&self, step: &Step) -> Option<&[Template]> {
        self.templates.get(part(step.first_node, step.nodes))
    }
}

impl NodeWriter {
    #[inline(always)]
    pub fn new(own_names: u32) -> NodeWriter {
        NodeWriter { open: [0; DEEPEST], own_names }
    }

    /// For a run of markup that starts at `at`. `None` past a limit.
    #[inline(always)]
    pub fn run(
        &mut self,
        layouts: &Layouts,
        step: &Step,
        at: u32,
        out: &mut Writer<'_>,
    ) -> Option<()> {
        let entries = out.room_for(step.nodes.into())?;
        let first = entries.len() as u32;
        if step.closings > 0 {
            for closing in layouts.closings.get(part(step.first_closing, step.closings))? {
                let node = self.open[usize::from(closing.depth) % DEEPEST];
                entries.get_mut(node as usize)?.end = first + closing.end;
            }
        }
        for template in layouts.templates_of(step)? {
            self.open[usize::from(template.depth) % DEEPEST] = entries.len() as u32;
            let mut entry = template.entry;
            entry.name.start += if template.has_own_name { self.own_names } else { at };
            entry.value.start += at;
            entry.end += first;
            entries.push(entry);
        }
        Some(())
    }

    /// For the value after that run.
    #[inline(always)]
    pub fn value(&self, step: &Step, value: Stored, effect: Effect, out: &mut Writer<'_>) {
        let node = self.open[usize::from(step.depth) % DEEPEST];
        let field_type = match effect {
            Effect::None => return,
            Effect::KeepsType => out.tape.entries[node as usize].field_type,
            Effect::NameValue => FieldType::NameValue,
            Effect::CData => FieldType::CData,
        };
        out.set_value(node, field_type, value);
    }
}
