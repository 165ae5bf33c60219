//! The way of one message through the parts, which all read one parse of it.

use trommel_message::internal::View;
use trommel_message::{Message, Reason};
use trommel_selector::internal::Session;
use trommel_topics::internal::{PublishWork, Sheets};

use crate::carry::{account_for_uncarried, carry};
use crate::counters::{Lane, Tally};
use crate::state::State;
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
    topics: PublishWork,
    routing: trommel_routing::internal::RoutingWork,
    replication: trommel_replication::internal::ReplicationWork,
    lane: Lane,
    sheets: Sheets,
}

impl Worker {
    /// One that leaves the routers' counts alone.
    pub fn for_rehearsal() -> Worker {
        let mut worker = Worker::default();
        worker.routing.is_rehearsal = true;
        worker
    }

    #[inline]
    pub fn run(
        &mut self,
        state: &State,
        tally: &Tally,
        message: &Message<'_>,
        options: &PublishOptions<'_>,
        outcome: &mut Outcome,
    ) {
        self.decide(state, message, options, outcome);
        tally.count(self.lane, &state.parts, outcome);
        if state.parts.counts_subscriptions {
            self.sheets.count(&outcome.publication, &tally.ledger, &state.topics);
        }
    }

    #[inline]
    pub fn decide(
        &mut self,
        state: &State,
        message: &Message<'_>,
        options: &PublishOptions<'_>,
        outcome: &mut Outcome,
    ) {
        let State { topics, parts } = state;
        outcome.clear();
        outcome.original.clone_from(message.md());
        outcome.shows_queues = !(parts.exchanges.is_empty() && parts.routers.is_empty());
        outcome.shows_replicas = !parts.rules.is_empty();
        outcome.keeps_coa_cod = parts.keeps_coa_cod;
        if let Err(refusal) = View::admit(message, &topics.settings().read) {
            return outcome.fail(Part::Message, "", refusal.reason(), refusal.text());
        }
        let session = Session::new(message, topics.settings(), &mut self.parse);
        // Topics come first, because a topic may choose the body's parser.
        topics.publish(&session, options, &mut self.topics, &mut outcome.publication);
        if outcome.publication.reason() != Reason::NONE {
            return outcome.withdraw(outcome.publication.reason());
        }
        if !carry(parts, &session, &mut self.routing, outcome) {
            account_for_uncarried(state, &session, &mut self.replication, outcome);
        }
        // Last, because a refused message is not copied.
        if outcome.reason() == Reason::NONE && !parts.rules.is_empty() {
            parts.rules.replicate(&session, &mut self.replication, &mut outcome.replicas);
            if outcome.replicas.reason() != Reason::NONE {
                outcome.withdraw(outcome.replicas.reason());
            }
        }
    }
}
