//! Every queue that a configuration can put to.

use trommel_definitions::internal::{Defined, Place, error};
use trommel_message::Reason;
use trommel_message::internal::{Quoted, check_mq_name};
use trommel_routing::Router;
use trommel_routing::internal::Way;
use trommel_topics::internal::subscription_queue;

use super::Config;
use crate::Error;

/// A queue's name, and what names it.
pub(super) struct Destination {
    pub queue: String,
    owner: String,
    place: Place,
}

impl Config {
    /// Those of priority filters, bindings, routers and replication rules.
    pub(super) fn routed_destinations(&self) -> Vec<Destination> {
        let (document, mut found) = (&self.document, Vec::new());
        let mut add = |queue: &String, kind: &str, name: &str, place: &Place| {
            let owner = format!("{kind} {}", Quoted(name));
            found.push(Destination { queue: queue.clone(), owner, place: place.clone() });
        };
        let filters = document.priority.iter().flat_map(|priority| &priority.filter).collect();
        for Defined { value, place, .. } in self.source.locate(&["priority", "filter"], filters) {
            let queue = value.destination.iter().filter(|_| value.active);
            queue.for_each(|queue| add(queue, "filter", &value.name, &place));
        }
        let bindings = self.source.locate(&["binding"], document.binding.iter().collect());
        for Defined { value, place, .. } in bindings {
            value.queue.iter().for_each(|queue| add(queue, "binding of", &value.exchange, &place));
        }
        let routers = self.source.locate(&["router"], document.router.clone());
        let filters = document.message_filter.iter().cloned().map(Router::from).collect();
        let filters = self.source.locate(&["message_filter"], filters);
        for Defined { value, place, .. } in routers.into_iter().chain(filters) {
            let queues = value.routes.iter().map(|route| &route.queue).chain(&value.otherwise);
            let queues = queues.filter(|queue| Way::of(queue) == Way::Queue);
            queues.for_each(|queue| add(queue, "router", &value.source, &place));
        }
        for rule in self.replication_rules() {
            for queue in rule.active_targets() {
                add(queue, "replication rule", rule.label(), rule.place());
            }
        }
        found
    }

    /// An error for each queue and queue manager that IBM MQ could not open.
    #[doc(hidden)]
    pub fn names_unfit_for_mq(&self) -> impl Iterator<Item = Error> {
        let refuse = |name: &str, owner: &dyn Fn() -> String, place: &Place, advice: &str| {
            let cause = check_mq_name(name).err()?;
            let text = format!("{}: {} {cause}{advice}", owner(), Quoted(name));
            Some(place.mark(error(Reason::OBJECT_NAME_ERROR, text)))
        };
        let subscriptions = self.subscriptions().flatten().filter_map(move |defined| {
            let Defined { value, place, .. } = &defined;
            let owner = || format!("subscription {}", Quoted(value.name()));
            let (destination, manager) = value.destination_and_manager();
            let advice = if destination.is_empty() { "; give it a `destination`" } else { "" };
            refuse(subscription_queue(destination, value.name()), &owner, place, advice)
                .or_else(|| refuse(Some(manager).filter(|it| !it.is_empty())?, &owner, place, ""))
        });
        let routed = self.routed_destinations().into_iter();
        subscriptions.chain(
            routed.filter_map(move |to| refuse(&to.queue, &|| to.owner.clone(), &to.place, "")),
        )
    }
}
