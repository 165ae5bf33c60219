//! A count of messages, with a few of their ids.

use std::fmt::Display;

use serde::Serialize;
use trommel_message::internal::Escaped;

/// It displays as the ids.
#[derive(Default, Serialize)]
pub struct Examples {
    pub count: u64,
    examples: Vec<String>,
}

impl Examples {
    pub fn add(&mut self, id: &str) {
        self.count += 1;
        if self.examples.len() < 3 && self.examples.last().is_none_or(|last| last != id) {
            self.examples.push(id.into());
        }
    }
}

impl Display for Examples {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let rest = if self.count > self.examples.len() as u64 { ", ..." } else { "" };
        write!(f, "{}{rest}", Escaped(&self.examples.join(", ")))
    }
}
