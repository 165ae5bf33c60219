//! An outcome as `trommel run` prints it.

use serde::ser::{Serialize, SerializeMap, Serializer};
use trommel_message::internal::ChangedFields;

use crate::{Discarder, Message, Outcome, Problem, Put};

impl Serialize for Problem<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(4))?;
        map.serialize_entry("part", self.part().name())?;
        map.serialize_entry("id", &Some(self.id()).filter(|id| !id.is_empty()))?;
        map.serialize_entry("reason", &self.reason().code())?;
        map.serialize_entry("text", self.text())?;
        map.end()
    }
}

impl Serialize for Discarder<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(3))?;
        map.serialize_entry("part", self.part().name())?;
        map.serialize_entry("kind", self.kind())?;
        map.serialize_entry("id", &Some(self.name()).filter(|name| !name.is_empty()))?;
        map.end()
    }
}

/// Serialises an iterator as an array.
struct Array<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Array<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

impl Outcome {
    /// The keys of a line of `trommel match`.
    #[doc(hidden)]
    pub fn serialize_matches<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        map.serialize_entry("reason", &self.reason().code())?;
        map.serialize_entry("subscribers", &Array(self.subscribers().map(|to| to.name())))?;
        map.serialize_entry("errors", &Array(self.errors()))?;
        if self.publication.is_to_be_retained() {
            map.serialize_entry("retained", &true)?;
        }
        Ok(())
    }
}

impl Outcome {
    /// A line of `trommel run`, without `id`.
    #[doc(hidden)]
    pub fn with_puts(&self) -> impl Serialize {
        #[derive(serde::Serialize)]
        struct Line<'a> {
            #[serde(flatten)]
            outcome: &'a Outcome,
            #[serde(serialize_with = "puts_of")]
            puts: &'a Outcome,
        }
        Line { outcome: self, puts: self }
    }
}

fn puts_of<S: Serializer>(outcome: &&Outcome, serializer: S) -> Result<S::Ok, S::Error> {
    let message = Message::from_mq(outcome.original.clone(), [].as_slice());
    serializer.collect_seq(outcome.puts(&message))
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.serialize_matches(&mut map)?;
        map.serialize_entry("fate", &self.fate())?;
        if let Some(discarder) = self.discarded_by() {
            map.serialize_entry("discarded_by", &discarder)?;
        }
        if let Some(placement) = self.priority() {
            map.serialize_entry("priority", placement)?;
        }
        if self.shows_queues {
            map.serialize_entry("queues", &self.queues)?;
        }
        if self.shows_replicas {
            map.serialize_entry("replicas", &Array(self.replicas()))?;
        }
        map.end()
    }
}

impl Serialize for Put<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("kind", self.kind().name())?;
        map.serialize_entry("for", &Some(self.name()).filter(|name| !name.is_empty()))?;
        map.serialize_entry("queue", self.queue())?;
        if !self.queue_manager().is_empty() {
            map.serialize_entry("queue_manager", self.queue_manager())?;
        }
        map.serialize_entry("required", &self.is_required())?;
        map.serialize_entry("md", &ChangedFields { old: self.message.md(), new: &self.md() })?;
        map.end()
    }
}
