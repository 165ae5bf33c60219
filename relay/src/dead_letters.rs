//! Counting a relay's dead letters, and putting them back. It opens no state file, so the relay may
//! be running.

use std::collections::BTreeMap;
use std::path::Path;

use trommel_engine::Config;
use trommel_message::Reason;

use crate::error::{Error, Result};
use crate::relay::in_runtime;
use crate::settings::{BrokerSettings, Settings};
use crate::{amqp, mq};

/// What dead letters are counted by.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Category {
    /// `None` for a message that no relay has put there.
    pub reason: Option<Reason>,
    /// The input that it came from. On IBM MQ, that of a single copy is not known.
    pub source: Option<String>,
    /// The queue of the one copy that it stands for.
    pub destination: Option<String>,
}

/// The dead letters to put back.
#[derive(Clone, Copy, Debug, Default)]
pub struct Choice {
    /// Only those with this reason.
    pub reason: Option<Reason>,
    /// At most so many.
    pub limit: Option<u64>,
}

/// What a replay has done so far.
#[derive(Debug, Default)]
pub struct Replayed {
    /// How many it has put back.
    pub count: u64,
    /// How many of the chosen ones stay dead letters, by cause.
    pub left: BTreeMap<String, u64>,
}

/// One pass over the dead letters that are there when it begins.
#[derive(Default)]
pub(crate) struct Pass {
    /// `None` only counts.
    choice: Option<Choice>,
    counts: BTreeMap<Category, u64>,
    replayed: Replayed,
}

impl Pass {
    pub fn replays(&self) -> bool {
        self.choice.is_some()
    }

    pub fn is_at_limit(&self) -> bool {
        self.choice
            .and_then(|choice| choice.limit)
            .is_some_and(|limit| self.replayed.count >= limit)
    }

    /// Counts a letter, and says whether to put it back.
    pub fn wants(&mut self, category: &Category) -> bool {
        *self.counts.entry(category.clone()).or_default() += 1;
        let is_chosen =
            |choice: Choice| choice.reason.is_none() || choice.reason == category.reason;
        category.reason.is_some() && self.choice.is_some_and(is_chosen) && !self.is_at_limit()
    }

    pub fn note(&mut self, result: &Result) {
        match result {
            Ok(()) => self.replayed.count += 1,
            Err(cause) => *self.replayed.left.entry(cause.to_string()).or_default() += 1,
        }
    }

    fn run(&mut self, path: &Path) -> Result {
        let config = Config::load(path).map_err(Error::of_engine)?;
        let settings = Settings::required(Settings::of(&config))?;
        match &settings.broker {
            BrokerSettings::Mq(own) => mq::pass_over_dead_letters(&settings, own, self),
            BrokerSettings::Amqp(own) => {
                let broker = amqp::Broker::new(&settings, own)?;
                in_runtime(amqp::pass_over_dead_letters(&settings, &broker, &config, self))
            }
        }
    }
}

/// Counts the dead letters of the relay that has this configuration.
pub fn list_dead_letters(config: &Path) -> Result<BTreeMap<Category, u64>> {
    let mut pass = Pass::default();
    pass.run(config).map(|()| pass.counts)
}

/// Puts each chosen letter back on its input or, if it stands for one copy, on that copy's queue.
/// After an error, what it had done until then is returned too.
pub fn replay_dead_letters(config: &Path, choice: Choice) -> (Replayed, Result) {
    let mut pass = Pass { choice: Some(choice), ..Pass::default() };
    let result = pass.run(config);
    (pass.replayed, result)
}
