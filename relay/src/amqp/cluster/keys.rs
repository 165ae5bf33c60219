//! MQ topics as the keys of a topic exchange. This is wire format: all nodes must agree.
//!
//! The keys are a coarse filter that errs only towards delivering. The true topic travels with
//! the message, and the receiving node matches it again.

use std::fmt::Write;
use std::hash::Hasher;

use trommel_message::internal::StableHasher;

const MOST_LEVELS: usize = 10;
const LONGEST_WORD: usize = 24;

/// The routing key with which a publication on `topic` goes to its cluster's exchange.
pub fn routing_key(topic: &str) -> String {
    topic.split('/').take(MOST_LEVELS).map(word).collect::<Vec<_>>().join(".")
}

/// The binding key of a proxy subscription, whose pattern is in the topic scheme.
///
/// It matches the [`routing_key`] of every topic that the pattern matches, and has at most one
/// `#`, because the broker takes exponential time over several.
pub fn binding_key(pattern: &str) -> String {
    let levels = pattern.split('/').take_while(|&level| level != "#").take(MOST_LEVELS);
    let words = levels.map(|level| if level == "+" { "*".into() } else { word(level) });
    let rest = pattern.split('/').find(|&level| level == "#").map(String::from);
    words.chain(rest).collect::<Vec<_>>().join(".")
}

fn word(level: &str) -> String {
    let mut word = String::new();
    for c in level.chars().take(LONGEST_WORD + 1) {
        match c {
            '%' | '.' | '*' | '#' | '\0'..' ' | '\x7F' => _ = write!(word, "%{:02X}", c as u8),
            _ => word.push(c),
        }
    }
    match word.len() {
        0 => "%".into(),
        1..=LONGEST_WORD => word,
        _ => format!("%h{:016x}", fnv_1a(level.as_bytes())),
    }
}

pub(crate) fn fnv_1a(bytes: &[u8]) -> u64 {
    let mut hasher = StableHasher::default();
    hasher.write(bytes);
    hasher.finish()
}
