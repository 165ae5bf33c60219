//! What a relay must know of a configuration before it is put in force.

use std::collections::{BTreeMap, BTreeSet};

use trommel_routing::PriorityConfig;

use super::document::Messages;
use super::{Config, Destination};

/// Differs between configurations in which one selector can mean different things.
#[derive(PartialEq, Eq)]
#[doc(hidden)]
pub struct SelectorSettings(Messages, BTreeMap<String, String>, u64);

#[doc(hidden)]
pub struct Outline {
    pub priority: PriorityConfig,
    pub has_priority_table: bool,
    pub selector_settings: SelectorSettings,
    pub exchanges: BTreeSet<String>,
    pub keeps_coa_cod: bool,
    /// The queues that priority filters, bindings, routers and replication rules lead to.
    pub destinations: Vec<Destination>,
}

impl Config {
    #[doc(hidden)]
    pub fn outline(&self) -> Outline {
        let document = &self.document;
        let priority = document.priority.clone().unwrap_or_default();
        Outline {
            priority,
            has_priority_table: document.priority.is_some(),
            keeps_coa_cod: document.messages.keep_coa_cod,
            selector_settings: SelectorSettings(
                Messages { keep_reports: false, keep_coa_cod: false, ..document.messages.clone() },
                document.namespaces.clone(),
                self.models_fingerprint(),
            ),
            exchanges: document.exchange.iter().map(|exchange| exchange.name.clone()).collect(),
            destinations: self.routed_destinations(),
        }
    }
}
