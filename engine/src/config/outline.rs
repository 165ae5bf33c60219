//! What a relay must know of a configuration before it is put in force.

use std::collections::{BTreeMap, BTreeSet};

use trommel_routing::{PriorityConfig, Router};

use super::Config;
use super::document::Messages;

/// Differs between configurations in which one selector can mean different things.
#[derive(PartialEq, Eq)]
#[doc(hidden)]
pub struct SelectorSettings(Messages, BTreeMap<String, String>, u64);

#[doc(hidden)]
pub struct Outline {
    pub priority: PriorityConfig,
    pub selector_settings: SelectorSettings,
    pub exchanges: BTreeSet<String>,
    /// The queues that priority filters, bindings, routers and replication rules lead to.
    pub queues: BTreeSet<String>,
}

impl Config {
    #[doc(hidden)]
    pub fn outline(&self) -> Outline {
        let document = &self.document;
        let priority = document.priority.clone().unwrap_or_default();
        let mut queues = BTreeSet::new();
        let filters = priority.filter.iter().filter(|filter| filter.active);
        queues.extend(filters.filter_map(|filter| filter.destination.clone()));
        queues.extend(document.binding.iter().filter_map(|binding| binding.queue.clone()));
        let message_filters = document.message_filter.iter().cloned().map(Router::from);
        for router in document.router.iter().cloned().chain(message_filters) {
            queues.extend(router.routes.into_iter().map(|route| route.queue));
            queues.extend(router.otherwise);
        }
        let rules = self.replication_rules();
        queues.extend(rules.flat_map(|rule| rule.value.active_targets()).cloned());
        Outline {
            priority,
            selector_settings: SelectorSettings(
                document.messages.clone(),
                document.namespaces.clone(),
                self.models_fingerprint(),
            ),
            exchanges: document.exchange.iter().map(|exchange| exchange.name.clone()).collect(),
            queues,
        }
    }
}
