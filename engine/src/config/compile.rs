//! Compiling the priority filters, exchanges, routers and replication rules of a configuration.

use std::sync::Arc;

use trommel_definitions::internal::{Findings, Place, warning};
use trommel_message::internal::Quoted;
use trommel_replication::Rule;
use trommel_replication::internal::Table;
use trommel_routing::{Exchanges, PriorityFilters, Router, Routers};
use trommel_topics::Options;

use super::Config;
use crate::state::Parts;

impl Config {
    /// After an error the result is only good for its warnings.
    pub(crate) fn parts(&self, options: &Options, findings: &mut Findings) -> Parts {
        let mut routing =
            trommel_routing::Options::new(options.compile.clone(), options.settings.clone());
        routing.allow.clone_from(&options.allow);
        let parts = Parts {
            configures_priority: self.document.priority.is_some(),
            counts_subscriptions: self.document.counters.subscriptions,
            keeps_coa_cod: self.document.messages.keep_coa_cod,
            publishes_all: self.publishes_all,
            filters: self.filters(routing.clone(), findings),
            exchanges: self.exchanges(routing.clone(), findings),
            routers: self.routers(routing, findings),
            rules: Arc::new(self.rules(options, findings)),
            ..Parts::default()
        };
        let lints = findings.lints_selectors;
        findings.warnings.extend(self.models.warnings());
        findings.warnings.extend(parts.filters.warnings_with(lints));
        findings.warnings.extend(parts.exchanges.warnings_with(lints));
        findings.warnings.extend(parts.routers.warnings_with(lints));
        parts
    }

    /// The definitions under `keys`, each told where it stands.
    fn placed<T: Clone>(&self, keys: &[&str], written: &[T], at: fn(T, Place) -> T) -> Vec<T> {
        let located = self.source.locate(keys, written.to_vec());
        located.into_iter().map(|defined| at(defined.value, defined.place)).collect()
    }

    fn filters(
        &self,
        options: trommel_routing::Options,
        findings: &mut Findings,
    ) -> PriorityFilters {
        let (mut priority, mut errors) =
            (self.document.priority.clone().unwrap_or_default(), Vec::new());
        priority.filter = self.placed(&["priority", "filter"], &priority.filter, |f, at| f.at(at));
        let ids: Vec<_> = std::mem::take(&mut priority.id).into_iter().collect();
        priority
            .id
            .extend(self.placed(&["priority", "id"], &ids, |(name, id), at| (name, id.at(at))));
        let filters = PriorityFilters::load_noting(priority, options, &mut errors);
        if !errors.is_empty() {
            let table = self.source.place_of(&["priority"]);
            findings.errors.extend(errors.into_iter().map(|cause| table.mark(cause)));
        }
        filters
    }

    fn exchanges(&self, options: trommel_routing::Options, findings: &mut Findings) -> Exchanges {
        let mut exchanges = Exchanges::with_options(options);
        for exchange in self.placed(&["exchange"], &self.document.exchange, |e, at| e.at(at)) {
            findings.note(exchanges.declare(exchange));
        }
        let bindings = self.placed(&["binding"], &self.document.binding, |b, at| b.at(at));
        findings.errors.extend(exchanges.bind_all(bindings));
        exchanges
    }

    fn routers(&self, options: trommel_routing::Options, findings: &mut Findings) -> Routers {
        let mut routers = Routers::with_options(options);
        let written = self.placed(&["router"], &self.document.router, |r, at| r.at(at));
        let filters =
            self.placed(&["message_filter"], &self.document.message_filter, |f, at| f.at(at));
        let all = written.into_iter().chain(filters.into_iter().map(Router::from));
        findings.errors.extend(routers.add_all(all));
        routers
    }

    /// The included ones first.
    pub(super) fn replication_rules(&self) -> impl Iterator<Item = &Rule> {
        self.includes.rules.iter().chain(&self.rules)
    }

    fn rules(&self, options: &Options, findings: &mut Findings) -> Table {
        let rules = self.replication_rules().cloned().collect();
        let places: Vec<&Place> = self.replication_rules().map(Rule::place).collect();
        let table = Table::new(rules, &options.compile, &options.settings, &options.allow);
        let table = table.unwrap_or_else(|errors| {
            findings.errors.extend(errors);
            Table::default()
        });
        let lints = table.lints().into_iter();
        findings
            .warnings
            .extend(lints.map(|lint| warning(lint.code, lint.text, places[lint.rule])));
        for (at, place) in places.iter().enumerate().take(table.len()) {
            if let Some(selector) = table.selector(at).filter(|_| findings.lints_selectors) {
                let owner = format!("replication rule {}", Quoted(table.name(at)));
                findings.warnings.extend(Findings::lint(
                    selector,
                    &options.settings,
                    &owner,
                    place,
                ));
            }
        }
        table
    }
}
