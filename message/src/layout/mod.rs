//! Speculating on markup. Programs write messages, so one looks like the last.
//!
//! A text is runs of markup with values between them. `<a x="1"><b>2</b></a>` has the runs
//! `<a x="`, `"><b>` and `</b></a>`. Once a reader has accepted a text, a [`Learner`] keeps each run
//! as a [`Step`], with what it wrote to the tape. A later text is compared with the steps, and only
//! its values are checked (`replay`). At the first difference the reader starts afresh.
//!
//! Steps lead from state to state. A state stands for all that a reader knows at a value: the heads
//! of the nodes that are open around it. So a run that was sound after a state is sound whenever
//! that state comes, and repeats, optional parts and several kinds of message cost only their own
//! steps.
//!
//! The replay of a body writes no tape. It leaves a `trace` of its steps and values, from which the
//! paths that selectors want are read. `nodes` writes the tape, if something needs the tree.
//! `budget` decides when any of this pays.

mod budget;
mod learner;
mod nodes;
mod replay;
mod stops;
mod trace;

use hashbrown::HashTable;

pub(crate) use self::learner::Learner;
pub(crate) use self::stops::Stops;
pub(crate) use self::trace::Trace;
pub use self::trace::{Replayed, Visit};
use crate::tape::{Stored, TapeEntry, Writer};
use crate::vector::{self, ByteSet, Padded, Vectors, WIDTH};

/// Which readers may be used. Tests compare them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub enum Readers {
    #[default]
    Fastest,
    /// The fast ones, with only the instructions that every processor has.
    Portable,
    General,
}

/// What is particular to a format.
pub(crate) trait Grammar {
    /// The state in which its texts start, which no other format on the same tape has.
    const START: u16;
    /// The names that its reader makes up, end to end.
    const OWN_NAMES: &'static [u8] = b"";
    /// Beside control characters, the bytes that end a value or need a closer look. A format that
    /// has them leaves a trace, and another writes its tape at once.
    const STOPS: Option<ByteSet> = None;

    /// Whether UTF-8 that is not all ASCII has only characters that the format allows.
    fn allows(_text: &[u8]) -> bool {
        true
    }

    /// Tells `learner` where the nodes and values are, in a text that the reader has accepted.
    /// `None` if it has something that a layout cannot or must not hold.
    fn outline(&self, learner: &mut Learner<'_>) -> Option<()>;

    /// Checks the value at `at`, and returns it and where it ends. `kind` is what the outline said.
    /// `None` leaves the text to the reader.
    fn value<V: Vectors>(
        &mut self,
        text: (&Padded<'_, V>, Stops<'_>),
        at: usize,
        kind: u8,
        out: &mut Writer<'_>,
    ) -> Option<(Stored, Effect, usize)>;
}

/// What a value makes of its node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effect {
    /// The node has no value after all.
    None,
    KeepsType,
    NameValue,
    CData,
}

/// In place of a value's kind: the text ends.
const END: u8 = u8::MAX;
const START_STATES: usize = 2;
const NO_STEP: u16 = u16::MAX;
const DEEPEST: usize = 64;
/// In place of the depth of the node that gets a value: none does.
const NO_NODE: u8 = u8::MAX;

/// A run of markup, and the value after it. A state is the place of its first step.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Step {
    first_block: [u8; WIDTH],
    /// A bit for each byte of that block which counts.
    counted: u32,
    length: u32,
    /// Where the run is in [`Layouts::markup`].
    markup: u32,
    first_node: u16,
    nodes: u16,
    first_closing: u16,
    closings: u16,
    /// The step to try if this one differs.
    otherwise: u16,
    next_state: u16,
    kind: u8,
    /// That of the node which gets the value.
    depth: u8,
}

impl Step {
    /// Of a state that has no step yet. No UTF-8 agrees with it.
    const NONE: Step = Step {
        first_block: [0xFF; WIDTH],
        counted: u32::MAX,
        length: u32::MAX,
        markup: 0,
        first_node: 0,
        nodes: 0,
        first_closing: 0,
        closings: 0,
        otherwise: NO_STEP,
        next_state: NO_STEP,
        kind: END,
        depth: 0,
    };
}

/// A node that a run starts. Its spans count from the run, and its end from the run's first node.
#[derive(Clone, Copy, Debug)]
struct Template {
    entry: TapeEntry,
    depth: u8,
    /// Whether its name counts from [`Grammar::OWN_NAMES`] instead.
    has_own_name: bool,
}

/// A node of an earlier run that this one ends.
#[derive(Clone, Copy, Debug)]
struct Closing {
    depth: u8,
    end: u32,
}

/// What has been learnt of the texts on one tape. It holds no values, and under 1.5 MB.
#[derive(Debug, Default)]
pub(crate) struct Layouts {
    steps: Vec<Step>,
    /// Runs, and the heads that tell states apart.
    markup: Vec<u8>,
    templates: Vec<Template>,
    closings: Vec<Closing>,
    /// As the tape has them, which is out of reach while a trace stands in for it.
    namespaces: Vec<Box<[u8]>>,
    contexts: HashTable<learner::Context>,
    deepest: usize,
    /// Changes whenever a step's number comes to mean another step.
    edition: u64,
    /// The next learner starts afresh.
    is_full: bool,
    budget: budget::Budget,
    pub readers: Readers,
    /// How many texts were read by their layout.
    pub replayed: u64,
}

impl Layouts {
    /// Reads `text`, a part of the writer's source, if it is UTF-8 and its layout is known. The
    /// nodes go to the tape or, if the format has stops, into `trace`. If not, the tape is as before.
    #[inline]
    pub fn replay<G: Grammar>(
        &mut self,
        grammar: &mut G,
        text: std::ops::Range<usize>,
        most_depth: usize,
        (out, trace): (&mut Writer<'_>, &mut Trace),
    ) -> bool {
        let length = text.len();
        if !self.budget.allows_trying(length) || self.steps.is_empty() || self.deepest > most_depth
        {
            return false;
        }
        let (before, is_portable) = (out.checkpoint(), self.readers == Readers::Portable);
        let job = replay::Replay { layouts: self, grammar, text, out, trace };
        let is_known = vector::run(is_portable, job).is_some();
        self.budget.note_replay(length, is_known);
        if is_known {
            self.replayed += 1;
        } else {
            out.rewind(before);
        }
        is_known
    }

    /// For a text that the reader has just written, as the nodes from `first_node` on.
    #[inline]
    pub fn learn<G: Grammar>(
        &mut self,
        grammar: &G,
        text: std::ops::Range<usize>,
        first_node: usize,
        out: &mut Writer<'_>,
    ) {
        if self.readers != Readers::General && self.budget.pays_for_learning(text.len()) {
            Learner::take(self, grammar, text, first_node, out);
        }
    }
}
