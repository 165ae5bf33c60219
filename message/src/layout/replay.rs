//! Reading a text by the steps that are known.

use std::ops::Range;

use super::nodes::NodeWriter;
use super::{END, Effect, Grammar, Layouts, Step, Stops, Trace, Visit};
use crate::tape::{Stored, Writer};
use crate::vector::{Block, Job, Padded, Vectors, WIDTH};

pub(super) struct Replay<'r, 'w, G> {
    pub layouts: &'r Layouts,
    pub grammar: &'r mut G,
    pub text: Range<usize>,
    pub out: &'r mut Writer<'w>,
    pub trace: &'r mut Trace,
}

impl<G: Grammar> Job for Replay<'_, '_, G> {
    type Output = Option<()>;

    #[inline(always)]
    fn run(self, vectors: impl Vectors) -> Option<()> {
        let Replay { layouts, grammar, text: range, out, trace } = self;
        let (steps, is_traced) = (&*layouts.steps, G::STOPS.is_some());
        let text = Padded::new(vectors, &out.source[..range.end]);
        let (stops, is_ascii) = match &G::STOPS {
            Some(stops) => Stops::of((vectors, &text), stops, &mut trace.stops)?,
            None => (Stops::default(), false),
        };
        let own = &text.bytes[range.start..];
        (is_ascii || (simdutf8::basic::from_utf8(own).is_ok() && G::allows(own))).then_some(())?;
        trace.own_names = out.mark();
        out.append(G::OWN_NAMES).ok()?;
        let (mut writer, visits, mut nodes) =
            (NodeWriter::new(trace.own_names), &mut trace.visits, 0);
        let (mut at, mut number) = (range.start, G::START);
        // Trying many steps for each short run would be slower than the reader.
        let mut patience = 64 + range.len() / 4;
        loop {
            let (block, mut step) = (text.block(at), steps.get(usize::from(number))?);
            while !block.agrees_with(&step.first_block).bits() & step.counted != 0
                || (step.length as usize > WIDTH && !rest_agrees(step, &layouts.markup, &text, at))
            {
                (patience, number) = (patience.checked_sub(1)?, step.otherwise);
                step = steps.get(usize::from(number))?;
            }
            if !is_traced {
                writer.run(layouts, step, at as u32, out)?;
            }
            let after = at + step.length as usize;
            let (value, effect, end) = match step.kind {
                END => (Stored::NULL, Effect::None, after),
                kind => grammar.value((&text, stops), after, kind, out)?,
            };
            if is_traced {
                if visits.len() == visits.capacity() {
                    std::hint::cold_path();
                    out.check_room(nodes).ok().and(visits.try_reserve(1).ok())?;
                }
                visits.push(Visit::new(number, at, value, effect));
                nodes += usize::from(step.nodes);
            } else {
                writer.value(step, value, effect, out);
            }
            if step.kind == END {
                trace.nodes = nodes;
                return (end == range.end).then_some(());
            }
            (at, number) = (end, step.next_state);
        }
    }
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
