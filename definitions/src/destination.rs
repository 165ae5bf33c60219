//! The two destinations that are no queues.

use trommel_message::Reason;
use trommel_message::internal::{Quoted, closest};

use crate::Error;
use crate::error::error;

impl Way {
    pub const PRIORITY: &'static str = "priority:";
}
impl Way {
    pub const DISCARD: &'static str = "discard:";

    /// Refuses a queue's name that is one of the two, or a slip for one. A queue of that name would
    /// take the messages that were meant to go elsewhere.
    pub fn check_is_queue(name: &str) -> Result<(), Error> {
        let near = name.split_once(':').and_then(|(word, rest)| {
            let words = [Way::PRIORITY, Way::DISCARD].map(|it| it.trim_end_matches(':'));
            closest(word.trim(), words).filter(|near| rest.trim().is_empty() || *near == word)
        });
        let text = match near {
            None => return Ok(()),
            _ if [Way::PRIORITY, Way::DISCARD].contains(&name) => {
                format!("only a router or a message filter can send to `{name}`")
            }
            Some(near) => format!("{} is no destination; did you mean `{near}:`?", Quoted(name)),
        };
        Err(error(Reason::OBJECT_NAME_ERROR, text))
    }
}

/// Where a router sends a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Way {
    Queue,
    Priority,
    Discard,
}

impl Way {
    pub fn of(destination: &str) -> Way {
        match destination {
            Way::PRIORITY => Way::Priority,
            Way::DISCARD => Way::Discard,
            _ => Way::Queue,
        }
    }
}
