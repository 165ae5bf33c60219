//! Why a message goes where it does.

use std::fmt;

use serde::Serialize;
use trommel_definitions::Explanation as Account;
use trommel_message::Message;
use trommel_message::internal::{Escaped, Quoted};

use crate::decide::Worker;
use crate::state::State;
use crate::{Fate, Focus, Outcome, PublishOptions, Ruling};

const MOST_QUEUES_SHOWN: usize = 10;

/// The outcome of a message with the reasons for it. It displays as text, and serialises as a line
/// of `trommel explain --config --json`. Both show values from the message.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    outcome: Outcome,
    /// The queues of its puts.
    destinations: Vec<String>,
    #[serde(flatten)]
    account: Account,
}

impl Explanation {
    pub(crate) fn new(state: &State, message: &Message<'_>, focus: &Focus) -> Explanation {
        let mut outcome = Outcome::default();
        Worker::for_rehearsal().decide(state, message, &PublishOptions::new(), &mut outcome);
        let account = state.survey(message, &mut Default::default(), |survey, session| {
            Account::new(&state.takers(), survey, Ok(session), focus)
        });
        let destinations = outcome.puts(message).map(|put| put.queue().to_owned()).collect();
        Explanation { outcome, destinations, account: account.unwrap_or_default() }
    }

    /// What [`Engine::process`](crate::Engine::process) gives for the message.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// One for each definition in its [`Focus`].
    pub fn rulings(&self) -> &[Ruling] {
        self.account.rulings()
    }

    fn write_verdict(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = &self.outcome;
        if outcome.fate() == Fate::Refused {
            let reason = outcome.reason();
            return writeln!(
                f,
                "verdict: refused, so back out with {reason}; nobody gets the message"
            );
        }
        let mut gets = vec![counted(outcome.subscribers().len(), "subscriber", "subscribers")];
        let placed = outcome.priority().filter(|_| outcome.has_priority_put);
        gets.extend(placed.map(|placed| format!("priority queue {}", placed.queue())));
        gets.extend(
            outcome.shows_queues.then(|| counted(outcome.queues().len(), "queue", "queues")),
        );
        gets.extend(
            outcome.shows_replicas.then(|| counted(outcome.replicas().len(), "copy", "copies")),
        );
        let retention =
            if outcome.publication().is_to_be_retained() { ", and retain it" } else { "" };
        writeln!(f, "verdict: {}, so commit, with {}{retention}", outcome.fate(), gets.join(", "))?;
        if let Some(discarder) = outcome.discarded_by() {
            writeln!(f, "it is discarded by {discarder}")?;
        }
        let queues = self.destinations.iter().take(MOST_QUEUES_SHOWN);
        let mut queues: Vec<_> = queues.map(|queue| Quoted(queue).to_string()).collect();
        queues.extend((self.destinations.len() > MOST_QUEUES_SHOWN).then(|| "...".into()));
        match (queues.is_empty(), outcome.fate()) {
            (true, _) => writeln!(f, "it goes to no queue"),
            (_, Fate::Discarded) => writeln!(f, "only copies go to {}", queues.join(", ")),
            _ => writeln!(f, "it goes to {}", queues.join(", ")),
        }
    }
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_verdict(f)?;
        for cause in self.outcome.causes() {
            let problem = cause.first;
            write!(f, "error in {}", problem.part())?;
            if !problem.id().is_empty() {
                write!(f, " (`{}`)", Escaped(problem.id()))?;
            }
            writeln!(f, ": {}{} [{}]", problem.text(), cause.others(), problem.reason())?;
        }
        self.account.fmt(f)
    }
}
