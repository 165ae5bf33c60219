//! Compiling the priority filters, exchanges, routers and replication rules of a configuration.

use std::sync::Arc;

use trommel_definitions::internal::{Defined, Findings, Place, warning};
use trommel_message::internal::Quoted;
use trommel_replication::Rule;
use trommel_replication::internal::Table;
use trommel_routing::{Exchanges, PriorityConfig, PriorityFilters, Routers};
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

    /// The whole `[priority]` table. A hash wants it without places.
    pub(super) fn priority(&self, has_places: bool) -> PriorityConfig {
        let place = |place: &Place| if has_places { place.clone() } else { Place::default() };
        let mut priority = self.document.priority.clone().unwrap_or_default();
        priority.filter.extend(self.filters.iter().map(|it| it.value.clone().at(place(&it.place))));
        for (name, id) in &self.address_ids {
            priority.id.insert(name.clone(), id.value.clone().at(place(&id.place)));
        }
        priority
    }

    fn filters(
        &self,
        options: trommel_routing::Options,
        findings: &mut Findings,
    ) -> PriorityFilters {
        let mut errors = Vec::new();
        let filters = PriorityFilters::load_noting(self.priority(true), options, &mut errors);
        if !errors.is_empty() {
            let table = self.source.place_of(&["priority"]);
            findings.errors.extend(errors.into_iter().map(|cause| table.mark(cause)));
        }
        filters
    }

    fn exchanges(&self, options: trommel_routing::Options, findings: &mut Findings) -> Exchanges {
        let mut exchanges = Exchanges::with_options(options);
        for Defined { value, place, .. } in self.exchanges.iter().cloned() {
            findings.note(exchanges.declare(value.at(place)));
        }
        let bindings = self.bindings.iter().cloned().map(|it| it.value.at(it.place));
        findings.errors.extend(exchanges.bind_all(bindings));
        exchanges
    }

    fn routers(&self, options: trommel_routing::Options, findings: &mut Findings) -> Routers {
        let mut routers = Routers::with_options(options);
        let all = self.routers.iter().cloned().map(|it| it.value.at(it.place));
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
        let owner = |at| format!("replication rule {}", Quoted(table.name(at)));
        let lints = table.lints().into_iter();
        findings.warnings.extend(
            lints.map(|it| warning(it.code, it.text, places[it.rule]).about(&owner(it.rule))),
        );
        for (at, place) in places.iter().enumerate().take(table.len()) {
            if let Some(selector) = table.selector(at).filter(|_| findings.lints_selectors) {
                findings.warnings.extend(Findings::lint(
                    selector,
                    &options.settings,
                    &owner(at),
                    place,
                ));
            }
        }
        table
    }
}
