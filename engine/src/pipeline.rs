//! The way of one message through the parts, which all read one parse of it.

use trommel_message::Message;
use trommel_message::internal::View;
use trommel_selector::internal::Session;
use trommel_topics::internal::{Snapshot, Work};

use crate::counters::{Lane, Tally};
use crate::{Outcome, Part, PublishOptions};

/// One thread's working storage, which also holds its last outcome. It grows as needed.
#[derive(Default)]
pub struct Scratch {
    pub(crate) worker: Worker,
    pub(crate) outcome: Outcome,
}

impl Scratch {
    /// An empty scratch. It works with any engine.
    pub fn new() -> Scratch {
        Scratch::default()
    }

    /// The outcome of the last message.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }
}

/// Working storage for batches, which also holds the last one's outcomes.
#[derive(Default)]
pub struct Batch {
    pub(crate) workers: Vec<Worker>,
    pub(crate) outcomes: Vec<Outcome>,
}

impl Batch {
    /// An empty batch. It works with any engine; the threads are the engine's.
    pub fn new() -> Batch {
        Batch::default()
    }
}

#[derive(Default)]
pub(crate) struct Worker {
    parse: trommel_selector::Scratch,
    topics: Work,
    lane: Lane,
}

impl Worker {
    #[inline]
    pub fn run(
        &mut self,
        state: &Snapshot,
        tally: &Tally,
        message: &Message<'_>,
        options: &PublishOptions<'_>,
        outcome: &mut Outcome,
    ) {
        self.decide(state, message, options, outcome);
        tally.count(self.lane, outcome);
    }

    #[inline]
    pub fn decide(
        &mut self,
        state: &Snapshot,
        message: &Message<'_>,
        options: &PublishOptions<'_>,
        outcome: &mut Outcome,
    ) {
        outcome.clear();
        if let Err(refusal) = View::admit(message, &state.settings().read) {
            return outcome.fail(Part::Message, "", refusal.reason(), refusal.text());
        }
        let session = Session::new(message, state.settings(), &mut self.parse);
        // Topics come first, because a topic may choose the body's parser.
        state.publish(&session, options, &mut self.topics, &mut outcome.publication);
    }
}
