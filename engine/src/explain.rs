//! Why a message goes where it does, for people.

use std::fmt;

use trommel_message::internal::{Escaped, View};
use trommel_message::{Message, Reason};
use trommel_selector::internal::Session;

use crate::decide::Worker;
use crate::state::State;
use crate::{Outcome, PublishOptions};

/// The outcome of a message with the reasons for it. It displays as text, which shows values
/// from the message.
#[derive(Clone, Debug)]
pub struct Explanation {
    outcome: Outcome,
    text: String,
}

impl Explanation {
    pub(crate) fn new(state: &State, message: &Message<'_>) -> Explanation {
        let mut outcome = Outcome::default();
        Worker::for_rehearsal().decide(state, message, &PublishOptions::new(), &mut outcome);
        let mut lines = Vec::new();
        if View::admit(message, &state.topics.settings().read).is_ok() {
            let mut scratch = trommel_selector::Scratch::new();
            explain_parts(
                state,
                &Session::new(message, state.topics.settings(), &mut scratch),
                &mut lines,
            );
        }
        Explanation { outcome, text: lines.iter().flat_map(|line| [line, "\n"]).collect() }
    }

    /// What [`Engine::process`](crate::Engine::process) gives for the message.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }
}

/// In the order of the pipeline, and on one parse, since a topic may choose the body's parser.
fn explain_parts(state: &State, session: &Session<'_>, lines: &mut Vec<String>) {
    let (parts, message) = (&state.parts, session.view().message());
    state.topics.explain_in(session, lines);
    if parts.places(message) {
        parts.filters.explain_in(session, lines);
    }
    if parts.exchanges_apply(message) {
        parts.exchanges.explain_in(session, lines);
    }
    parts.routers.explain_in(session, lines);
    lines.extend(parts.rules.explain(session).to_string().lines().map(String::from));
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        for cause in self.outcome.causes() {
            let problem = cause.first;
            write!(f, "error in {}", problem.part())?;
            if !problem.id().is_empty() {
                write!(f, " (`{}`)", Escaped(problem.id()))?;
            }
            writeln!(f, ": {}{} [{}]", problem.text(), cause.others(), problem.reason())?;
        }
        let outcome = &self.outcome;
        if outcome.reason() != Reason::NONE {
            let reason = outcome.reason();
            return writeln!(f, "verdict: back out with {reason}; nobody gets the message");
        }
        let mut gets = vec![counted(outcome.subscribers().len(), "subscriber", "subscribers")];
        gets.extend(outcome.priority().map(|placed| format!("priority queue {}", placed.queue())));
        gets.extend(
            outcome.shows_queues.then(|| counted(outcome.queues().len(), "queue", "queues")),
        );
        gets.extend(
            outcome.shows_replicas.then(|| counted(outcome.replicas().len(), "copy", "copies")),
        );
        writeln!(f, "verdict: commit, with {}", gets.join(", "))
    }
}
