//! What routers tell people: why a route does or does not take a message, and likely mistakes.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use trommel_definitions::internal::{Findings, Standing, Survey, Taker, warning};
use trommel_message::internal::{Quoted, hash_value};
use trommel_selector::Truth;
use trommel_selector::internal::{Hits, Session};

use super::{CountedRouter, Exit, Router, Routers, route_label};
use crate::Warning;
use crate::options::MOST_RIVALS;

impl CountedRouter {
    /// Those that lead somewhere.
    fn exits(&self) -> impl Iterator<Item = (Exit, &str)> {
        let routes = (0..self.router.definition.routes.len()).map(Exit::Route);
        let all = routes.chain([Exit::Otherwise, Exit::OnError]);
        all.filter_map(|exit| Some((exit, self.router.queue(exit)?)))
    }

    fn takers(&self) -> impl Iterator<Item = Taker> {
        let Router { source, routes, place, .. } = &self.router.definition;
        self.exits().map(move |(exit, queue)| {
            let (key, at) =
                (self.key(exit), if let Exit::Route(at) = exit { Some(at) } else { None });
            let name = at.and_then(|at| routes[at].name.clone());
            let (kind, shown) = (key.0.name(), name.as_ref().map(|it| format!(" {}", Quoted(it))));
            Taker {
                key,
                id: name.unwrap_or_else(|| format!("{source}>{queue}")),
                heading: format!(
                    "router {}, {kind}{} to {}",
                    Quoted(source),
                    shown.unwrap_or_default(),
                    Quoted(queue)
                ),
                scope: source.clone(),
                destinations: vec![queue.to_owned()],
                other_keys: at.and_then(|at| routes[at].priority).map_or(0, |it| hash_value(&it)),
                selector: at.map(|at| self.router.index.selector(at as u32).clone()),
                place: place.clone(),
            }
        })
    }
}

impl Routers {
    #[doc(hidden)]
    pub fn takers(&self) -> Vec<Taker> {
        let mut routers: Vec<_> = self.by_source.iter().collect();
        routers.sort_unstable_by_key(|(source, _)| *source);
        Taker::tell_apart(routers.into_iter().flat_map(|(_, router)| router.takers()).collect())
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
        let Router { source, routes, .. } = &entry.router.definition;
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
        let has_failed = matches!(first, Some((_, Some(_))));
        let first = first.map(|(position, _)| position as usize);
        for (exit, _) in entry.exits() {
            let comes_first = |first: usize| {
                (
                    Standing::Barred,
                    format!("the route to {} comes first", Quoted(&routes[first].queue)),
                )
            };
            let (standing, why) = match (exit, first) {
                (Exit::OnError, _) if has_failed => {
                    (Standing::Asked, "a route's selector fails".into())
                }
                (Exit::OnError, _) => (Standing::Barred, "no route's selector fails".into()),
                (Exit::Route(at), Some(first)) if first < at => comes_first(first),
                (Exit::Route(_), _) => (Standing::Asked, String::new()),
                (Exit::Otherwise, Some(first)) => comes_first(first),
                (Exit::Otherwise, None) => (Standing::Asked, "no route takes it".into()),
            };
            survey.hear(entry.key(exit), standing, why);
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
            if router.definition.destinations().any(|queue| queue == source) {
                let text = format!("router {} sends messages back to its source", Quoted(source));
                warnings.push(warning("routing-loop", text, place));
            }
            let (mut seen, mut takes_all) = (BTreeMap::new(), None);
            for number in 1..=routes.len() as u32 {
                let selector = router.index.selector(number - 1);
                let owner = format!(
                    "{} of router {}",
                    route_label(&router.definition, number as usize - 1),
                    Quoted(source)
                );
                let same =
                    *seen.entry(format!("{} {selector}", selector.dialect())).or_insert(number);
                let wider = || {
                    let mut earlier =
                        (1..number).rev().take(if lints_selectors { MOST_RIVALS } else { 0 });
                    earlier.find(|&earlier| selector.implies(router.index.selector(earlier - 1)))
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
