//! What the relay remembers of the messages that it has backed out.
//!
//! MQ counts every backout alike, and one copy cannot be taken back alone. So a message comes back
//! with a count that may be no fault of its own, or only in order to be set aside.

use std::collections::HashMap;

use trommel_message::Mqmd;
use trommel_message::internal::{hash_bytes, hash_value};

use crate::error::Error;

/// Other relays may finish the messages that this one has backed out.
const MOST_REMEMBERED: usize = 1 << 17;

/// A `MsgId` alone need not be unique.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Identity(u64);

impl Identity {
    pub fn of(md: &Mqmd, buffer: &[u8]) -> Identity {
        Identity(hash_value(&(md.msg_id(), md.correl_id(), md.put_time(), hash_bytes(buffer))))
    }
}

#[derive(Default)]
pub(super) struct Past {
    /// Backouts that do not count towards `BOTHRESH`.
    pub excused: i32,
    /// Units of work that failed with this message alone in them.
    pub lone_failures: u32,
    /// Why it is to be set aside when it comes back.
    pub verdict: Option<Error>,
    /// For a command: whether its retained publications have been delivered ahead of it.
    pub is_replayed: bool,
}

#[derive(Default)]
pub(super) struct History(HashMap<Identity, Past>);

impl History {
    pub fn of(&mut self, message: Identity) -> &mut Past {
        if self.0.len() >= MOST_REMEMBERED {
            self.0.retain(|known, _| *known == message);
        }
        self.0.entry(message).or_default()
    }

    pub fn excuse(&mut self, messages: &[Identity]) {
        for &message in messages {
            let past = self.of(message);
            past.excused = past.excused.saturating_add(1);
        }
    }

    pub fn forget(&mut self, messages: &[Identity]) {
        if !self.0.is_empty() {
            messages.iter().for_each(|message| drop(self.0.remove(message)));
        }
    }
}
