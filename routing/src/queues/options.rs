//! The bounds and weights of the queues.

use std::collections::BTreeMap;

use crate::options::invalid;
use crate::{Error, Prefix};

/// The settings of [`PriorityQueues`](crate::PriorityQueues).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueOptions {
    /// The most unfinished messages in all queues together: 1,000,000.
    pub max_messages: usize,
    /// The most EOIO contexts with unfinished messages: 100,000.
    pub max_contexts: usize,
    /// How many messages of XBTL, and how many of XBTM, are in flight at most, 1 to 10,000: 1.
    pub large_message_parallel: u32,
    /// How many messages of a prefix are taken in each round, 1 to 1,000,000. Prefixes not
    /// named have 16 if high, 4 if normal, and 1 if low or for large messages.
    pub weights: BTreeMap<Prefix, u32>,
}

impl Default for QueueOptions {
    fn default() -> QueueOptions {
        QueueOptions {
            max_messages: 1_000_000,
            max_contexts: 100_000,
            large_message_parallel: 1,
            weights: BTreeMap::new(),
        }
    }
}

impl QueueOptions {
    pub(crate) fn check(&self) -> Result<(), Error> {
        let within = |key: &str, value: usize, most: usize| match (1..=most).contains(&value) {
            true => Ok(()),
            false => Err(invalid(format!("`{key}` is {value}, not 1 to {most}"))),
        };
        within("max_messages", self.max_messages, 1_000_000_000)?;
        within("max_contexts", self.max_contexts, 1_000_000_000)?;
        within("large_message_parallel", self.large_message_parallel as usize, 10_000)?;
        self.weights.iter().try_for_each(|(prefix, &weight)| {
            within(&format!("weights.{prefix}"), weight as usize, 1_000_000)
        })
    }
}
