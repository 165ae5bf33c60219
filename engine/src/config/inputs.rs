//! Whether a configuration and the queues that its host consumes belong together.

use trommel_definitions::internal::{Place, warning};
use trommel_message::internal::{Quoted, did_you_mean};
use trommel_selector::internal::Wildcard;

use super::{Config, Destination};
use crate::Warning;

impl Destination {
    /// Whether the `source` of a router or a rule takes this queue.
    pub fn source_fits(source: &str, queue: &str) -> bool {
        Wildcard::glob(source).matches(queue.as_bytes())
    }
}

impl Config {
    /// For a host that consumes only these queues. A router or rule for none of them gets a warning.
    #[doc(hidden)]
    pub fn set_inputs(&mut self, queues: Vec<String>) -> &mut Config {
        self.inputs = Some(queues);
        self
    }

    /// Whether any definition can take a message from this queue. Exchanges are the host's to know.
    #[doc(hidden)]
    pub fn reaches(&self, queue: &str) -> bool {
        self.publishes_all
            || self.document.priority.is_some()
            || self.subscriptions().next().is_some()
            || self.topics().any(|topic| topic.value.own_cluster().is_some())
            || self.sources().any(|(_, source, _)| self.is_source_of(&source, queue))
            || self.has_stored_subscriptions()
    }

    pub(super) fn idle_sources(&self) -> Vec<Warning> {
        let Some(inputs) = &self.inputs else { return Vec::new() };
        let is_idle = |source: &str| !inputs.iter().any(|input| self.is_source_of(source, input));
        let warn = |(kind, source, place): (&str, String, Place)| {
            let hint = did_you_mean(&source, inputs);
            let text = format!(
                "this {kind} gets no message: no input fits its source {}{hint}",
                Quoted(&source)
            );
            warning("idle-source", text, &place)
        };
        self.sources().filter(|(_, source, _)| is_idle(source)).map(warn).collect()
    }

    fn sources(&self) -> impl Iterator<Item = (&'static str, String, Place)> {
        let routers = self
            .routers
            .iter()
            .cloned()
            .map(|router| ("router", router.value.source, router.place));
        routers.chain(self.replication_rules().filter_map(|rule| {
            Some(("replication rule", rule.active_source()?.into(), rule.place().clone()))
        }))
    }

    fn is_source_of(&self, source: &str, queue: &str) -> bool {
        let base = self.includes.imported.queue_aliases.get(queue);
        Destination::source_fits(source, queue)
            || base.is_some_and(|base| Destination::source_fits(source, base))
    }

    fn has_stored_subscriptions(&self) -> bool {
        #[cfg(feature = "durable")]
        if let Some(path) = self.state_file() {
            return crate::store::stored_subscriptions(&path).is_ok_and(|all| !all.is_empty());
        }
        false
    }
}
