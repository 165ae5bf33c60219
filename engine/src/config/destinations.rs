//! Every queue that a configuration can put to.

use trommel_definitions::internal::{Defined, Place, Way, error};
use trommel_message::Reason;
use trommel_message::internal::Quoted;
use trommel_replication::internal::{MQOO_OUTPUT, SET_ALL_CONTEXT};
use trommel_topics::internal::subscription_queue;

use super::Config;
use crate::Error;

/// A queue, and the definition that names it.
#[doc(hidden)]
pub struct Destination {
    pub queue: String,
    /// Empty for the local one.
    pub queue_manager: String,
    pub open_options: i32,
    /// The pattern of the queues whose messages can go there. `None` is any.
    pub source: Option<String>,
    /// Whether a rule with `MustDuplicate` leads there.
    pub must_duplicate: bool,
    /// Whether the queue has its subscription's name, for lack of another.
    pub is_implied: bool,
    kind: &'static str,
    owner: String,
    place: Place,
}

impl Destination {
    fn new(queue: &str, kind: &'static str, owner: &str, place: &Place) -> Destination {
        Destination {
            queue: queue.into(),
            queue_manager: String::new(),
            open_options: MQOO_OUTPUT | SET_ALL_CONTEXT,
            source: None,
            must_duplicate: false,
            is_implied: false,
            kind,
            owner: owner.into(),
            place: place.clone(),
        }
    }

    /// An error about its definition.
    pub fn refusal(&self, reason: Reason, text: &str) -> Error {
        self.place.mark(error(reason, format!("{} {}: {text}", self.kind, Quoted(&self.owner))))
    }
}

impl Config {
    /// Those of priority filters, bindings, routers and replication rules.
    pub(super) fn routed_destinations(&self) -> Vec<Destination> {
        let mut found = Vec::new();
        for Defined { value, place, .. } in &self.filters {
            let queue = value.destination.iter().filter(|_| value.active);
            found.extend(queue.map(|queue| Destination::new(queue, "filter", &value.name, place)));
        }
        for Defined { value, place, .. } in &self.bindings {
            let to = |queue: &String| Destination::new(queue, "binding of", &value.exchange, place);
            found.extend(value.queue.iter().map(to));
        }
        for Defined { value, place, .. } in &self.routers {
            let queues = value.destinations();
            found.extend(queues.filter(|queue| Way::of(queue) == Way::Queue).map(|queue| {
                Destination {
                    source: Some(value.source.clone()),
                    ..Destination::new(queue, "router", &value.source, place)
                }
            }));
        }
        for rule in self.replication_rules() {
            found.extend(rule.active_targets().iter().map(|queue| Destination {
                open_options: rule.open_options(),
                source: rule.active_source().map(String::from),
                must_duplicate: rule.must_duplicate(),
                ..Destination::new(queue, "replication rule", rule.label(), rule.place())
            }));
        }
        found
    }

    /// Those of subscriptions first. Included files are read as the iterator advances.
    #[doc(hidden)]
    pub fn destinations(&self) -> impl Iterator<Item = Destination> {
        let subscribed = self.subscriptions().flatten().map(|Defined { value, place, .. }| {
            let (destination, manager) = value.destination_and_manager();
            let queue = subscription_queue(destination, value.name());
            Destination {
                queue_manager: manager.into(),
                is_implied: destination.is_empty(),
                ..Destination::new(queue, "subscription", value.name(), &place)
            }
        });
        subscribed.chain(self.routed_destinations())
    }
}
