//! What routers tell people: why a route does or does not take a message, and likely mistakes.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use trommel_definitions::internal::{Findings, Standing, Survey, Taker, tell_apart, warning};
use trommel_message::internal::Quoted;
use trommel_selector::Truth;
use trommel_selector::internal::{Hits, Session, implies};

use super::{CountedRouter, Router, Routers};
use crate::Warning;
use crate::options::MOST_RIVALS;

impl CountedRouter {
    fn takers(&self) -> impl Iterator<Item = Taker> {
        let Router { source, routes, .. } = &self.router.definition;
        (0..routes.len()).map(Some).chain([None]).filter_map(move |at| {
            let (queue, way) = (self.router.queue(at)?, at.map_or("otherwise", |_| "route"));
            Some(Taker {
                key: self.key(at),
                id: format!("{source}>{queue}"),
                heading: format!("router {}, {way} to {}", Quoted(source), Quoted(queue)),
                scope: source.clone(),
                destinations: vec![queue.to_owned()],
                selector: at.map(|at| self.router.index.selector(at as u32).clone()),
                place: self.router.definition.place.clone(),
            })
        })
    }
}

impl Routers {
    #[doc(hidden)]
    pub fn takers(&self) -> Vec<Taker> {
        let mut routers: Vec<_> = self.by_source.iter().collect();
        routers.sort_unstable_by_key(|(source, _)| *source);
        tell_apart(routers.into_iter().flat_map(|(_, router)| router.takers()).collect())
    }

    /// Returns whether the message meets a router.
    #[doc(hidden)]
    pub fn survey(&self, session: &Session<'_>, survey: &mut Survey) -> bool {
        let Some(entry) = self.entry_for(session, &mut Vec::new()) else {
            let note = match session.view().queue_names().own() {
                Some(queue) => format!("no router for {}", Quoted(queue)),
                None => "routers are passed over, as the message names no queue".into(),
            };
            survey.notes.extend((!self.is_empty()).then_some(note));
            return false;
        };
        let Router { source, routes, otherwise, .. } = &entry.router.definition;
        let mut others = BTreeMap::new();
        for queue in session.view().queue_names().iter() {
            others.extend(self.by_source.get(queue).map(|other| (other.id, other)));
            self.by_pattern(queue, &mut Vec::new(), |other| {
                others.insert(other.id, other);
                ControlFlow::Continue(())
            });
        }
        for other in others.into_values().filter(|other| other.id != entry.id) {
            for taker in other.takers() {
                survey.hear(
                    taker.key,
                    Standing::Barred,
                    format!("router {} comes first", Quoted(source)),
                );
            }
        }
        let first = entry.router.index.first(session, |_| true, &mut Hits::default());
        let first = first.map(|(position, _)| position as usize);
        for at in (0..routes.len()).map(Some).chain(otherwise.is_some().then_some(None)) {
            match first.filter(|&first| at.is_none_or(|at| first < at)) {
                Some(first) => {
                    let why = format!("the route to {} comes first", Quoted(&routes[first].queue));
                    survey.hear(entry.key(at), Standing::Barred, why);
                }
                None => survey.hear(
                    entry.key(at),
                    Standing::Asked,
                    at.map_or("no route takes it", |_| ""),
                ),
            }
        }
        true
    }

    /// Routes that an earlier one wholly shadows (`shadowed-route`) or that lead back to their
    /// source (`routing-loop`), and what is suspect in selectors.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings_with(true)
    }

    #[doc(hidden)]
    pub fn warnings_with(&self, lints_selectors: bool) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for router in self.in_order() {
            let Router { source, routes, place, .. } = &router.definition;
            let mut queues =
                routes.iter().map(|route| &route.queue).chain(&router.definition.otherwise);
            if queues.any(|queue| queue == source) {
                let text = format!("router {} sends messages back to its source", Quoted(source));
                warnings.push(warning("routing-loop", text, place));
            }
            let (mut seen, mut takes_all) = (BTreeMap::new(), None);
            for number in 1..=routes.len() as u32 {
                let selector = router.index.selector(number - 1);
                let owner = format!("route {number} of router {}", Quoted(source));
                let same =
                    *seen.entry(format!("{} {selector}", selector.dialect())).or_insert(number);
                let wider = || {
                    let mut earlier =
                        (1..number).rev().take(if lints_selectors { MOST_RIVALS } else { 0 });
                    earlier.find(|&earlier| implies(selector, router.index.selector(earlier - 1)))
                };
                if let Some(earlier) = takes_all.or((same < number).then_some(same)).or_else(wider)
                {
                    let text = format!("{owner} never applies: route {earlier} shadows it");
                    warnings.push(warning("shadowed-route", text, place));
                } else if selector.constant() == Some(Truth::True) {
                    takes_all = Some(number);
                }
                if lints_selectors {
                    warnings.extend(Findings::lint(
                        selector,
                        &self.options.settings,
                        &owner,
                        place,
                    ));
                }
            }
        }
        warnings
    }
}
