//! Alias queues, a put to which is a publication.

use serde::Deserialize;
use trommel_definitions::internal::error;
use trommel_message::Reason;
use trommel_message::internal::Quoted;

use crate::Error;
use crate::objects::definition::check_cap;
use crate::objects::inherited::ObjectTree;
use crate::subscriptions::definition::setters;

/// `QALIAS` with `TARGTYPE(TOPIC)`. A message that was put to the queue is published on the topic
/// object's string, whatever topic it names itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Alias {
    #[doc(hidden)]
    pub queue: String,
    #[doc(hidden)]
    pub topic_object: String,
    #[doc(hidden)]
    pub put: Option<bool>,
    #[serde(rename = "def_psist")]
    #[doc(hidden)]
    pub default_persistence: Option<bool>,
    #[serde(rename = "def_prty")]
    #[doc(hidden)]
    pub default_priority: Option<u8>,
    #[doc(hidden)]
    pub cap_expiry: Option<i32>,
}

impl Alias {
    /// An alias that leaves the defaults to the topic.
    pub fn new(queue: impl Into<String>, topic_object: impl Into<String>) -> Alias {
        Alias { queue: queue.into(), topic_object: topic_object.into(), ..Alias::default() }
    }

    /// The queue's name.
    pub fn queue(&self) -> &str {
        &self.queue
    }

    setters! {
        /// Whether puts are allowed (`PUT`).
        put: bool;
        /// The persistence when the publisher leaves it open (`DEFPSIST`).
        default_persistence: bool;
        /// The priority, 0 to 9, when the publisher leaves it open (`DEFPRTY`).
        default_priority: u8;
        /// The longest `Expiry` of a copy, in tenths of a second (`CAPEXPRY`).
        cap_expiry: i32;
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.queue.trim().is_empty() || self.queue.ends_with(' ') {
            return Err(error(Reason::OBJECT_NAME_ERROR, "`queue` is empty or ends in a blank"));
        }
        if self.default_priority.is_some_and(|priority| priority > 9) {
            return Err(error(Reason::PRIORITY_ERROR, "the default priority must be 0 to 9"));
        }
        check_cap(self.cap_expiry)
    }

    pub(crate) fn topic<'t>(&self, tree: &'t ObjectTree) -> Result<&'t str, Error> {
        let object = tree.object(&self.topic_object);
        let object = object.map_err(|cause| cause.with_reason(Reason::UNKNOWN_ALIAS_BASE_Q));
        match object.map_err(|cause| cause.about("alias", &self.queue))?.string() {
            "" => Err(error(Reason::TOPIC_STRING_ERROR, "its topic object has an empty string")
                .about("alias", &self.queue)),
            string => Ok(string),
        }
    }

    pub(crate) fn admit(&self) -> Result<(), Error> {
        match self.put {
            Some(false) => {
                let text = format!("alias {} forbids puts (PUT)", Quoted(&self.queue));
                Err(error(Reason::PUT_INHIBITED, text))
            }
            _ => Ok(()),
        }
    }
}
