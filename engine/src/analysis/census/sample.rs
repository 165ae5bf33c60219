//! A bounded choice of the messages, the same in every run.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use trommel_message::Message;

/// Of addresses, and in the reservoir.
const MOST_MESSAGES: usize = 1000;
const MOST_WITNESSES: usize = 10_000;
const MOST_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Sample {
    /// The first from each address, and the witnesses, so that rare traffic is not drowned.
    firsts: Vec<Message<'static>>,
    addresses: HashSet<u64>,
    /// An even choice of the others.
    reservoir: Vec<Message<'static>>,
    others: u64,
    bytes: usize,
    pub offered: u64,
}

pub fn address<'m>(message: &'m Message<'_>) -> [Option<&'m str>; 4] {
    [
        message.topic(),
        message.queue().filter(|name| !name.is_empty()),
        message.exchange(),
        message.routing_key(),
    ]
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Sample {
    /// A witness is the first message to reach a subscription that has not matched.
    pub fn offer(&mut self, message: &Message<'static>, is_witness: bool) {
        self.offered += 1;
        let fits = self.bytes + message.size() <= MOST_BYTES || self.offered == 1;
        let is_first =
            self.addresses.len() < MOST_MESSAGES && self.addresses.insert(hash(address(message)));
        if fits && (is_first || is_witness && self.firsts.len() < MOST_WITNESSES) {
            self.bytes += message.size();
            return self.firsts.push(message.clone());
        }
        self.others += 1;
        if self.reservoir.len() < MOST_MESSAGES && fits {
            self.bytes += message.size();
            self.reservoir.push(message.clone());
        } else if let Some(old) = self.reservoir.get_mut((hash(self.others) % self.others) as usize)
            && self.bytes - old.size() + message.size() <= MOST_BYTES
        {
            self.bytes = self.bytes - old.size() + message.size();
            *old = message.clone();
        }
    }

    /// In an order of which any start is a fair choice.
    pub fn shuffled(&self) -> Vec<&Message<'static>> {
        let mut all: Vec<_> = self.firsts.iter().chain(&self.reservoir).enumerate().collect();
        all.sort_by_cached_key(|(at, _)| hash(at));
        all.into_iter().map(|(_, message)| message).collect()
    }
}
