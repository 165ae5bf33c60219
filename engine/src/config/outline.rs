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
    /// The fingerprint of each list, by its name.
    pub lists: BTreeMap<String, u64>,
    pub exchanges: BTreeSet<String>,
    pub keeps_coa_cod: bool,
    /// The queues that priority filters, bindings, routers and replication rules lead to.
    pub destinations: Vec<Destination>,
}

impl Config {
    #[doc(hidden)]
    pub fn outline(&self) -> Outline {
        let document = &self.document;
        let lists = self.lists.lists().unwrap_or_default().all();
        Outline {
            priority: self.priority(false),
            has_priority_table: document.priority.is_some(),
            keeps_coa_cod: document.messages.keep_coa_cod,
            selector_settings: SelectorSettings(
                Messages { keep_reports: false, keep_coa_cod: false, ..document.messages.clone() },
                document.namespaces.clone(),
                self.models_fingerprint(),
            ),
            lists: lists.into_iter().map(|(name, list)| (name, list.fingerprint())).collect(),
            exchanges: self.exchanges.iter().map(|exchange| exchange.value.name.clone()).collect(),
            destinations: self.routed_destinations(),
        }
    }
}
