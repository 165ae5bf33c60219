//! Replication on its own, without an engine.

use std::fmt;

use trommel_definitions::Focus;
use trommel_definitions::internal::Survey;
use trommel_message::Message;
use trommel_message::internal::View;
use trommel_selector::internal::Session;
use trommel_selector::{CompileOptions, Settings};

use crate::table::{ReplicationWork, Table};
use crate::{Error, Explanation, Replicas, Rule};

/// One thread's working storage, which also holds the copies of its last message.
#[derive(Debug, Default)]
pub struct Scratch {
    parse: trommel_selector::Scratch,
    work: ReplicationWork,
    replicas: Replicas,
}

impl Scratch {
    /// An empty scratch. It works with any replicator.
    pub fn new() -> Scratch {
        Scratch::default()
    }
}

/// A fixed list of rules. Any number of threads may use it.
///
/// Every rule that fits a message makes its copies. A copy is not replicated again.
pub struct Replicator {
    table: Table,
    settings: Settings,
}

impl Replicator {
    /// Fails if a rule is invalid, or if some would copy in a loop.
    pub fn new(rules: impl IntoIterator<Item = Rule>) -> Result<Replicator, Error> {
        Replicator::with_options(rules, &CompileOptions::new(), Settings::default())
    }

    /// As [`new`](Replicator::new), with namespaces, limits and the like for selectors.
    pub fn with_options(
        rules: impl IntoIterator<Item = Rule>,
        options: &CompileOptions,
        settings: Settings,
    ) -> Result<Replicator, Error> {
        match Table::new(rules.into_iter().collect(), options, &settings, &[]) {
            Ok(table) => Ok(Replicator { table, settings }),
            Err(mut errors) => Err(errors.swap_remove(0)),
        }
    }

    /// The copies of a message that was put to [`Message::queue`]. Without a queue it has none.
    ///
    /// In steady state it allocates nothing.
    pub fn replicate<'s>(&self, message: &Message<'_>, scratch: &'s mut Scratch) -> &'s Replicas {
        let Scratch { parse, work, replicas } = scratch;
        match View::admit(message, &self.settings.read) {
            Ok(()) => {
                self.table.replicate(&Session::new(message, &self.settings, parse), work, replicas)
            }
            // It is too large to parse, which only rules with a selector need to do.
            Err(refusal) => {
                let queues = self.settings.read.queue_names(message);
                self.table.run(message, queues, Err(&refusal.into()), work, replicas)
            }
        }
        replicas
    }

    /// Says, for people, why each rule does or does not copy the message.
    pub fn explain(&self, message: &Message<'_>) -> Explanation {
        let (mut survey, mut scratch) = (Survey::default(), trommel_selector::Scratch::new());
        self.table.survey(message, self.settings.read.queue_names(message), &mut survey);
        let session = View::admit(message, &self.settings.read).map_err(Into::into);
        let session = session.map(|()| Session::new(message, &self.settings, &mut scratch));
        Explanation::new(&self.table.takers(), survey, session.as_ref(), &Focus::all())
    }
}

impl fmt::Debug for Replicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.table.entries.iter().map(|entry| &entry.rule)).finish()
    }
}
