//! Why a message goes where it does, for people.

use std::fmt;

use trommel_message::internal::Escaped;
use trommel_message::{Message, Reason};
use trommel_topics::internal::Snapshot;

use crate::pipeline::Worker;
use crate::{Outcome, PublishOptions};

/// The outcome of a message with the reasons for it. It displays as text, which shows values
/// from the message.
#[derive(Clone, Debug)]
pub struct Explanation {
    outcome: Outcome,
    topics: trommel_topics::Explanation,
}

impl Explanation {
    pub(crate) fn new(state: &Snapshot, message: &Message<'_>) -> Explanation {
        let mut outcome = Outcome::default();
        Worker::default().decide(state, message, &PublishOptions::new(), &mut outcome);
        Explanation { outcome, topics: state.explain(message) }
    }

    /// What [`Engine::process`](crate::Engine::process) gives for the message.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.topics)?;
        for problem in self.outcome.errors() {
            write!(f, "error in {}", problem.part())?;
            if !problem.id().is_empty() {
                write!(f, " (`{}`)", Escaped(problem.id()))?;
            }
            writeln!(f, ": {} [{}]", problem.text(), problem.reason())?;
        }
        match (self.outcome.reason(), self.outcome.subscribers().len()) {
            (Reason::NONE, 1) => writeln!(f, "verdict: commit, with 1 subscriber"),
            (Reason::NONE, count) => writeln!(f, "verdict: commit, with {count} subscribers"),
            (reason, _) => writeln!(f, "verdict: back out with {reason}; nobody gets the message"),
        }
    }
}
