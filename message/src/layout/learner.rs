//! Learning the steps of a text from the tape that its reader wrote.

use std::ops::Range;

use super::{
    Closing, DEEPEST, END, Grammar, Layouts, NO_NODE, NO_STEP, START_STATES, Step, Template,
};
use crate::tape::{FieldType, LEARNT, Span, Tape, TapeEntry, ValueKind, Writer};
use crate::text::{hash_bytes, hash_value};
use crate::vector::WIDTH;

const MOST_STEPS: usize = 4096;
const MOST_TEMPLATES: usize = 8192;
const MOST_CONTEXTS: usize = 14_000;
const MOST_MARKUP: usize = 256 << 10;
const MOST_NAMESPACES: usize = 256;
const MOST_STEPS_OF_A_STATE: usize = 64;

/// Numbers what a reader knows: all that it knew in `outer`, and one thing more.
#[derive(Debug)]
pub(super) struct Context {
    outer: u32,
    /// A place in [`Layouts::markup`], and what else tells it apart.
    head: Span,
    mark: u32,
    hash: u64,
    /// For one that is at a value, its state.
    number: u32,
}

/// A node that is open.
#[derive(Clone, Copy, Default)]
struct Scope {
    node: usize,
    context: u32,
    /// The first byte and the first node of its head that the context lacks.
    head_start: usize,
    head_node: usize,
}

/// What a grammar's outline is told to. Any `None` ends the learning, and the steps so far stay.
pub(crate) struct Learner<'l> {
    layouts: &'l mut Layouts,
    tape: &'l mut Tape,
    /// The source, up to the text's end.
    pub text: &'l [u8],
    pub start: usize,
    source: &'l [u8],
    own_names: &'static [u8],
    /// The first stands for the text itself.
    scopes: [Scope; DEEPEST],
    depth: usize,
    next_node: usize,
    state: u16,
    /// Where the run that is being gathered starts: in the text, on the tape, and in the lists of
    /// templates and closings.
    run: [usize; 4],
    is_full: bool,
}

impl<'l> Learner<'l> {
    #[cold]
    pub(super) fn take<G: Grammar>(
        layouts: &mut Layouts,
        grammar: &G,
        text: Range<usize>,
        first_node: usize,
        out: &mut Writer<'_>,
    ) {
        // So that the first replay need not allocate.
        out.tape.bytes.reserve(G::OWN_NAMES.len());
        if std::mem::take(&mut layouts.is_full) {
            let Layouts { steps, markup, templates, closings, contexts, deepest, .. } = layouts;
            (_, _, _) = (steps.clear(), markup.clear(), templates.clear());
            (_, _, *deepest) = (closings.clear(), contexts.clear(), 0);
            layouts.edition += 1;
        }
        if layouts.steps.is_empty() {
            layouts.steps.resize(START_STATES, Step::NONE);
            out.tape.learnt_namespaces.clear();
            out.tape.learnt_uris.clear();
            layouts.namespaces.clear();
        }
        let mut learner = Learner {
            run: [text.start, first_node, layouts.templates.len(), layouts.closings.len()],
            layouts,
            tape: out.tape,
            text: &out.source[..text.end],
            start: text.start,
            source: out.source,
            own_names: G::OWN_NAMES,
            scopes: [Scope { context: G::START.into(), ..Scope::default() }; DEEPEST],
            depth: 0,
            next_node: first_node,
            state: G::START,
            is_full: false,
        };
        if grammar.outline(&mut learner).is_some()
            && learner.next_node == learner.tape.entries.len()
        {
            learner.end_run(text.end, END, NO_NODE, NO_STEP);
        }
        learner.drop_run();
        if learner.is_full {
            layouts.is_full = true;
            layouts.budget.pause();
        }
    }

    fn has_room(&mut self, is_within_bounds: bool) -> Option<()> {
        self.is_full |= !is_within_bounds;
        is_within_bounds.then_some(())
    }

    /// The innermost open node, as the reader left it.
    pub fn innermost(&self) -> &TapeEntry {
        &self.tape.entries[self.scopes[self.depth].node]
    }

    /// The next node on the tape opens, and its head starts at `start`.
    pub fn open(&mut self, start: usize) -> Option<()> {
        let (node, context) = (self.next_node, self.scopes[self.depth].context);
        self.node()?;
        self.depth += 1;
        self.layouts.deepest = self.layouts.deepest.max(self.depth);
        self.scopes[self.depth] = Scope { node, context, head_start: start, head_node: node };
        Some(())
    }

    /// The next node on the tape is a child of the innermost, and has none itself.
    pub fn node(&mut self) -> Option<()> {
        (self.depth + 1 < DEEPEST).then_some(())?;
        self.has_room(self.layouts.templates.len() < MOST_TEMPLATES)?;
        let mut entry = *self.tape.entries.get(self.next_node)?;
        let (name, run_start) = (entry.name, self.run[0] as u32);
        let has_own_name = name.start as usize >= self.source.len();
        entry.name.start = match has_own_name {
            true => {
                let name = self.tape.resolve(self.source, name);
                self.own_names.windows(name.len().max(1)).position(|own| own == name)? as u32
            }
            false => name.start.checked_sub(run_start)?,
        };
        // An outline calls any value that is not in the source a value, which replaces this.
        entry.value.start = entry.value.start.saturating_sub(run_start);
        if entry.value_kind != ValueKind::Text || entry.value.length == 0 {
            entry.value = Span::default();
        }
        entry.namespace = self.lasting_namespace(entry.namespace)?;
        self.next_node += 1;
        entry.end = (self.next_node - self.run[1]) as u32;
        self.layouts.templates.push(Template { entry, depth: self.depth as u8, has_own_name });
        Some(())
    }

    /// The tape's numbers hold for one text only.
    fn lasting_namespace(&mut self, number: u32) -> Option<u32> {
        let Some(index) = number.checked_sub(1) else { return Some(0) };
        let uri = self.tape.namespaces[index as usize];
        let is_it = |at| self.tape.learnt_uri(at) == self.tape.resolve(self.source, uri);
        let count = self.tape.learnt_namespaces.len();
        if let Some(known) = (0..count).find(|&at| is_it(at)) {
            return Some(LEARNT | known as u32);
        }
        let start = self.tape.learnt_uris.len();
        self.has_room(count < MOST_NAMESPACES && start + (uri.length as usize) < 64 << 10)?;
        let range = uri.start as usize..(uri.start + uri.length) as usize;
        let Tape { learnt_uris, learnt_namespaces, bytes, .. } = self.tape;
        learnt_uris.extend_from_slice(match range.start.checked_sub(self.source.len()) {
            None => &self.source[range],
            Some(own) => &bytes[own..][..range.len()],
        });
        learnt_namespaces.push(Span { start: start as u32, length: uri.length });
        self.layouts.namespaces.push(learnt_uris[start..].into());
        Some(LEARNT | count as u32)
    }

    /// The reader remembers the innermost node's head up to `end`.
    pub fn head(&mut self, end: usize) -> Option<()> {
        let Scope { mut context, head_start, head_node, .. } = self.scopes[self.depth];
        context = self.context(context, head_start..end, 0, None)?;
        // A declaration later in a tag can decide these, so the markup so far does not imply them.
        for node in head_node..self.next_node {
            let namespace = self.lasting_namespace(self.tape.entries[node].namespace)?;
            if namespace != 0 {
                context = self.context(
                    context,
                    0..0,
                    namespace + ((node - head_node) << 8) as u32,
                    None,
                )?;
            }
        }
        let scope = &mut self.scopes[self.depth];
        (scope.context, scope.head_start, scope.head_node) = (context, end, self.next_node);
        Some(())
    }

    /// With a `state`, it numbers a state and makes room for that one's first step.
    fn context(
        &mut self,
        outer: u32,
        head: Range<usize>,
        mark: u32,
        state: Option<()>,
    ) -> Option<u32> {
        let head = &self.text[head];
        let hash = hash_value(&(outer, mark, hash_bytes(head)));
        let Layouts { contexts, markup, steps, .. } = &*self.layouts;
        let is_it = |known: &Context| {
            let known_head = &markup[known.head.start as usize..][..known.head.length as usize];
            (known.outer, known.mark, known_head) == (outer, mark, head)
        };
        if let Some(known) = contexts.find(hash, is_it) {
            return Some(known.number);
        }
        let has_room = contexts.len() < MOST_CONTEXTS
            && markup.len() + head.len() <= MOST_MARKUP
            && steps.len() < MOST_STEPS;
        self.has_room(has_room)?;
        let Layouts { contexts, markup, steps, .. } = self.layouts;
        let number = state.map_or(START_STATES + contexts.len(), |()| steps.len()) as u32;
        steps.extend(state.map(|()| Step::NONE));
        let span = Span { start: markup.len() as u32, length: head.len() as u32 };
        markup.extend_from_slice(head);
        contexts
            .insert_unique(hash, Context { outer, head: span, mark, hash, number }, |it| it.hash);
        Some(number)
    }

    /// The value of the innermost node.
    pub fn value(&mut self, value: Range<usize>, kind: u8) -> Option<()> {
        self.gap(value, kind, self.depth - 1)
    }

    /// A value inside the innermost node's head, which is that of the latest [`node`](Self::node).
    pub fn value_in_head(&mut self, value: Range<usize>, kind: u8) -> Option<()> {
        self.head(value.start)?;
        self.scopes[self.depth].head_start = value.end;
        self.blank(self.next_node - 1);
        self.gap(value, kind, self.depth)
    }

    /// Text that may vary, and is no node's value.
    pub fn ignored(&mut self, text: Range<usize>, kind: u8) -> Option<()> {
        self.gap(text, kind, NO_NODE.into())
    }

    /// Takes the node's value out of its template, if that is of this run.
    fn blank(&mut self, node: usize) {
        let Some(index) = node.checked_sub(self.run[1]) else { return };
        let entry = &mut self.layouts.templates[self.run[2] + index].entry;
        (entry.value, entry.value_kind) = (Span::default(), ValueKind::Null);
        if matches!(entry.field_type, FieldType::NameValue | FieldType::CData) {
            entry.field_type = FieldType::Name;
        }
    }

    fn gap(&mut self, gap: Range<usize>, kind: u8, depth: usize) -> Option<()> {
        // What follows the gap decides whether the nodes that are open get a value.
        (1..=self.depth).for_each(|depth| self.blank(self.scopes[depth].node));
        let context = self.scopes[self.depth].context;
        let next_state = self.context(context, 0..0, u32::from(kind) + 1, Some(()))? as u16;
        self.end_run(gap.start, kind, depth as u8, next_state)?;
        let Layouts { templates, closings, .. } = &self.layouts;
        self.run = [gap.end, self.next_node, templates.len(), closings.len()];
        self.state = next_state;
        Some(())
    }

    /// The innermost node ends.
    pub fn close(&mut self) -> Option<()> {
        let (node, end) = (self.scopes[self.depth].node, (self.next_node - self.run[1]) as u32);
        self.depth = self.depth.checked_sub(1)?;
        (self.tape.entries[node].end as usize == self.next_node).then_some(())?;
        match node.checked_sub(self.run[1]) {
            Some(index) => self.layouts.templates[self.run[2] + index].entry.end = end,
            None if node + 1 == self.next_node => {}
            None => {
                self.has_room(self.layouts.closings.len() < MOST_TEMPLATES)?;
                self.layouts.closings.push(Closing { depth: self.depth as u8, end });
            }
        }
        Some(())
    }

    fn drop_run(&mut self) {
        self.layouts.templates.truncate(self.run[2]);
        self.layouts.closings.truncate(self.run[3]);
    }

    /// Makes a step of the run, unless its state has it.
    fn end_run(&mut self, end: usize, kind: u8, depth: u8, next_state: u16) -> Option<()> {
        let run = &self.text[self.run[0]..end];
        let Layouts { steps, markup, .. } = &*self.layouts;
        // The first that agrees is taken, so a run goes before any that is the start of it.
        let (mut place, mut last, mut count) = (self.state, None, 0);
        while let Some(step) = steps.get(usize::from(place)) {
            let known = markup[step.markup as usize..].get(..step.length as usize);
            match known {
                Some(known) if known == run => {
                    self.drop_run();
                    return Some(());
                }
                Some(known) if !run.starts_with(known) => {}
                _ => break,
            }
            (last, place, count) = (Some(place), step.otherwise, count + 1);
        }
        (count < MOST_STEPS_OF_A_STATE).then_some(())?;
        self.has_room(steps.len() < MOST_STEPS && markup.len() + run.len() <= MOST_MARKUP)?;

        let Layouts { steps, markup, templates, closings, edition, .. } = self.layouts;
        let (mut first_block, shown) = ([0; WIDTH], run.len().min(WIDTH));
        first_block[..shown].copy_from_slice(&run[..shown]);
        let step = Step {
            first_block,
            counted: ((1_u64 << shown) - 1) as u32,
            length: run.len() as u32,
            markup: markup.len() as u32,
            first_node: self.run[2] as u16,
            nodes: (templates.len() - self.run[2]) as u16,
            first_closing: self.run[3] as u16,
            closings: (closings.len() - self.run[3]) as u16,
            otherwise: NO_STEP,
            next_state,
            kind,
            depth,
        };
        markup.extend_from_slice(run);
        (self.run[2], self.run[3]) = (templates.len(), closings.len());
        let unused = steps.len() as u16;
        match steps.get_mut(usize::from(place)) {
            Some(empty) if empty.length == Step::NONE.length => *empty = step,
            Some(shorter) => {
                let moved = std::mem::replace(shorter, Step { otherwise: unused, ..step });
                steps.push(moved);
                *edition += 1;
            }
            None => {
                steps[usize::from(last?)].otherwise = unused;
                steps.push(step);
            }
        }
        Some(())
    }
}
