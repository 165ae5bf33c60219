//! Reading a text by the steps that are known.

use std::ops::Range;

use super::{DEEPEST, END, Grammar, Layouts, Step};
use crate::tape::Writer;
use crate::vector::{Block, Job, Padded, Vectors, WIDTH};

pub(super) struct Replay<'r, 'w, G> {
    pub layouts: &'r Layouts,
    pub grammar: &'r mut G,
    pub text: Range<usize>,
    pub out: &'r mut Writer<'w>,
}

impl<G: Grammar> Job for Replay<'_, '_, G> {
    type Output = Option<()>;

    #[inline(always)]
    fn run(self, vectors: impl Vectors) -> Option<()> {
        let Replay { layouts, grammar, text: range, out } = self;
        let Layouts { steps, markup, templates, closings, .. } = layouts;
        let (steps, templates, closings) = (&**steps, &**templates, &**closings);
        let text = Padded::new(vectors, &out.source[..range.end]);
        let own_names = out.mark();
        out.append(G::OWN_NAMES).ok()?;
        // The latest node of each depth.
        let mut open = [0_u32; DEEPEST];
        let (mut at, mut state) = (range.start, G::START);
        // Trying many steps for each short run would be slower than the reader.
        let mut patience = 64 + range.len() / 4;
        loop {
            let (block, mut step) = (text.block(at), steps.get(usize::from(state))?);
            while !block.agrees_with(&step.first_block).bits() & step.counted != 0
                || (step.length as usize > WIDTH && !rest_agrees(step, markup, &text, at))
            {
                patience = patience.checked_sub(1)?;
                step = steps.get(usize::from(step.otherwise))?;
            }
            let entries = out.room_for(step.nodes.into())?;
            let first = entries.len() as u32;
            if step.closings > 0 {
                for closing in closings.get(part(step.first_closing, step.closings))? {
                    let node = open[usize::from(closing.depth) % DEEPEST];
                    entries.get_mut(node as usize)?.end = first + closing.end;
                }
            }
            for template in templates.get(part(step.first_node, step.nodes))? {
                open[usize::from(template.depth) % DEEPEST] = entries.len() as u32;
                let mut entry = template.entry;
                entry.name.start += if template.has_own_name { own_names } else { at as u32 };
                entry.value.start += at as u32;
                entry.end += first;
                entries.push(entry);
            }
            at += step.length as usize;
            if step.kind == END {
                return (at == range.end).then_some(());
            }
            let node = open[usize::from(step.depth) % DEEPEST];
            (at, state) = (grammar.value(&text, at, step.kind, node, out)?, step.next_state);
        }
    }
}

#[inline(always)]
fn part(first: u16, count: u16) -> Range<usize> {
    usize::from(first)..usize::from(first) + usize::from(count)
}

/// Compares what follows the first block. The last block overlaps the one before it.
#[inline(always)]
fn rest_agrees(step: &Step, markup: &[u8], text: &Padded<'_, impl Vectors>, at: usize) -> bool {
    let (last, mut offset) = (step.length as usize - WIDTH, 0);
    while offset < last {
        offset = last.min(offset + WIDTH);
        let known = markup.get(step.markup as usize + offset..).and_then(<[u8]>::first_chunk);
        match known {
            Some(known) if text.block(at + offset).agrees_with(known).bits() == u32::MAX => {}
            _ => return false,
        }
    }
    true
}
