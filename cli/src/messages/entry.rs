//! One message of a file, and how output names it.

use std::fmt::Display;

use serde::Serialize;
use serde_json::Value;
use trommel_message::internal::Escaped;
use trommel_message::{Message, Reason};

use crate::console::Console;

/// A message, or the place where one should have been.
pub struct FileMessage {
    pub(super) id: String,
    /// `FILE#NUMBER`
    pub(super) place: String,
    /// An `Err` has the file, the line and the cause.
    pub message: Result<Message<'static>, String>,
    /// To a command that takes none, it is a message that cannot be read.
    pub action: Option<Value>,
}

impl FileMessage {
    /// The message's own id, or else its place.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The place and, if the message has one, its id.
    pub fn label(&self) -> String {
        match self.id == self.place {
            true => self.place.clone(),
            false => format!("{} ({})", self.place, Escaped(&self.id)),
        }
    }

    /// A JSON object with the message's id and then the members of `result`.
    pub fn with_id<T: Serialize>(&self, result: T) -> impl Serialize {
        #[derive(Serialize)]
        struct Line<'a, T> {
            id: &'a str,
            #[serde(flatten)]
            result: T,
        }
        Line { id: &self.id, result }
    }

    /// The message. If it could not be read, that is reported.
    pub fn readable(&self, console: &Console) -> Option<&Message<'static>> {
        self.message.as_ref().inspect_err(|cause| console.fail(cause)).ok()
    }

    pub fn report(&self, reason: Reason, cause: impl Display, console: &Console) {
        console.fail(format_args!("{}: {reason}: {cause}", self.label()));
    }
}
