//! The content-based router: of several selectors, the first match alone wins.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ahash::AHashMap;
use serde::{Deserialize, Serialize};
use trommel_definitions::internal::{Findings, Place, error, warning};
use trommel_message::internal::Quoted;
use trommel_message::{Message, Reason};
use trommel_selector::Truth;
use trommel_selector::internal::{
    Hits, Index, Segment, Segments, Session, Wildcard, WildcardSet, implies,
};

use crate::options::{MOST_RIVALS, builders, check_name, explain_selector, unknown};
use crate::routes::RoutingWork;
use crate::{Dialect, Error, Options, RouteError, Routes, Scratch, Warning};

/// One choice of a [`Router`].
#[derive(Clone, Debug, PartialEq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table with `selector` and `queue`")]
#[non_exhaustive]
pub struct Route {
    /// What must be true of the message.
    pub selector: String,
    /// The selector's dialect, if it is not to be chosen automatically.
    pub dialect: Option<Dialect>,
    /// Where the message then goes.
    pub queue: String,
}

impl Route {
    /// A route to `queue` for the messages that `selector` takes.
    pub fn new(selector: impl Into<String>, queue: impl Into<String>) -> Route {
        Route { selector: selector.into(), dialect: None, queue: queue.into() }
    }
}

/// Sends each message of a source queue along the first route that matches, and only that one.
#[derive(Clone, Debug, PartialEq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table that defines a router")]
#[non_exhaustive]
pub struct Router {
    /// The queue whose messages it routes, or a pattern with `*` and `?`.
    pub source: String,
    /// The routes, in order.
    #[serde(default)]
    pub routes: Vec<Route>,
    /// Where a message goes that matches no route. Without this it goes nowhere, and is counted.
    pub otherwise: Option<String>,
    #[serde(skip)]
    pub(crate) place: Place,
}

impl Router {
    /// A router without routes.
    pub fn new(source: impl Into<String>) -> Router {
        let (routes, otherwise, place) = Default::default();
        Router { source: source.into(), routes, otherwise, place }
    }

    /// Adds a route at the end.
    #[must_use]
    pub fn route(mut self, selector: impl Into<String>, queue: impl Into<String>) -> Router {
        self.routes.push(Route::new(selector, queue));
        self
    }

    builders!(otherwise: String);
}

/// What a router or a message filter has decided so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RouterCounts {
    /// Messages that a route took, or that passed the filter.
    pub matched: u64,
    /// Messages that were discarded, or went to the `otherwise` or `discard` queue.
    pub unmatched: u64,
    /// Messages on which a selector gave no answer.
    pub failed: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Counters([AtomicU64; 3]);

impl Counters {
    /// `None` is a failure.
    pub fn count(&self, is_match: Option<bool>) {
        self.0[is_match.map_or(2, |is_match| usize::from(!is_match))]
            .fetch_add(1, Ordering::Relaxed);
    }

    pub fn read(&self) -> RouterCounts {
        let [matched, unmatched, failed] = self.0.each_ref().map(|n| n.load(Ordering::Relaxed));
        RouterCounts { matched, unmatched, failed }
    }
}

struct Compiled {
    definition: Router,
    index: Index,
}

#[derive(Clone)]
struct CountedRouter {
    router: Arc<Compiled>,
    counters: Arc<Counters>,
    is_configured: bool,
    /// They ascend in the order of adding.
    id: u64,
}

/// Some of the sources that have wildcards, each with its router's id.
struct Patterns {
    sources: Vec<(u64, Arc<str>)>,
    set: WildcardSet,
}

impl Segment for Patterns {
    type Item = (u64, Arc<str>);

    fn id(item: &Self::Item) -> u64 {
        item.0
    }

    fn build(sources: Vec<Self::Item>) -> Patterns {
        let patterns = sources.iter().map(|(_, source)| Wildcard::glob(source)).collect();
        Patterns { set: WildcardSet::new(patterns), sources }
    }

    fn items(&self) -> &[Self::Item] {
        &self.sources
    }
}

impl Compiled {
    fn new(definition: Router, options: &Options) -> Result<Compiled, Error> {
        check_name("source", &definition.source)?;
        definition.otherwise.iter().try_for_each(|queue| check_name("otherwise", queue))?;
        let selectors = definition.routes.iter().map(|route| {
            check_name("queue", &route.queue)?;
            let selector = options.selector(&route.selector, route.dialect);
            selector.map_err(|cause| cause.about("route to", &route.queue))
        });
        Ok(Compiled { index: Index::build(selectors.collect::<Result<_, _>>()?), definition })
    }

    /// The position of the route that wins.
    fn choose(&self, session: &Session<'_>, hits: &mut Hits) -> Result<Option<usize>, RouteError> {
        match self.index.first(session, |_| true, hits) {
            Some((position, Some(cause))) => {
                let kind = format!("route {} of router", position + 1);
                Err(RouteError::unanswered(&kind, &self.definition.source, &cause))
            }
            first => Ok(first.map(|(position, _)| position as usize)),
        }
    }

    fn queue(&self, route: Option<usize>) -> Option<&str> {
        let Router { routes, otherwise, .. } = &self.definition;
        route.map(|route| routes[route].queue.as_str()).or(otherwise.as_deref())
    }
}

/// Routers and message filters, one for each source. A message meets the one whose source is its
/// [`queue`](Message::queue), or else the first added whose pattern fits that.
///
/// A clone is a cheap snapshot, which threads can share. It shares the counts.
#[derive(Clone, Default)]
pub struct Routers {
    options: Arc<Options>,
    by_source: Arc<AHashMap<Arc<str>, CountedRouter>>,
    patterns: Segments<Patterns>,
    last_id: u64,
}

impl Routers {
    /// No routers.
    pub fn new() -> Routers {
        Routers::default()
    }

    /// No routers, and these options for those to come.
    pub fn with_options(options: Options) -> Routers {
        Routers { options: Arc::new(options), ..Routers::default() }
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.by_source.is_empty()
    }

    /// Adds a [`Router`] or a [`MessageFilter`](crate::MessageFilter) for a source that has none.
    pub fn add(&mut self, router: impl Into<Router>) -> Result<(), Error> {
        self.add_all([router.into()]).pop().map_or(Ok(()), Err)
    }

    /// Adds those that it can, and returns the errors of the others.
    #[doc(hidden)]
    pub fn add_all(&mut self, routers: impl IntoIterator<Item = Router>) -> Vec<Error> {
        let (mut patterns, mut errors) = (Vec::new(), Vec::new());
        for router in routers {
            let (source, place) = (Arc::<str>::from(&*router.source), router.place.clone());
            let compiled = match self.by_source.contains_key(&source) {
                true => Err(error(Reason::OBJECT_ALREADY_EXISTS, "the source has one already")),
                false => Compiled::new(router, &self.options),
            };
            let blame = |cause: Error| errors.push(place.mark(cause.about("router", &source)));
            let Ok(router) = compiled.map(Arc::new).map_err(blame) else { continue };
            self.last_id += 1;
            let (id, counters) = (self.last_id, Arc::default());
            patterns.extend(source.contains(['*', '?']).then(|| (id, source.clone())));
            let entry = CountedRouter { router, counters, is_configured: false, id };
            Arc::make_mut(&mut self.by_source).insert(source, entry);
        }
        self.patterns.insert(patterns);
        errors
    }

    /// Removes the router or message filter of this source.
    pub fn remove(&mut self, source: &str) -> Result<(), Error> {
        self.counts(source)?;
        let removed = Arc::make_mut(&mut self.by_source).remove(source);
        removed.and_then(|entry| self.patterns.remove(entry.id));
        Ok(())
    }

    fn in_order(&self) -> impl Iterator<Item = &Compiled> {
        let mut routers: Vec<_> = self.by_source.values().map(|entry| &*entry.router).collect();
        routers.sort_unstable_by_key(|router| &router.definition.source);
        routers.into_iter()
    }

    /// The routers, ordered by source.
    pub fn iter(&self) -> impl Iterator<Item = &Router> {
        self.in_order().map(|router| &router.definition)
    }

    /// What the router of this source has decided so far.
    pub fn counts(&self, source: &str) -> Result<RouterCounts, Error> {
        let counts = self.by_source.get(source).map(|entry| entry.counters.read());
        counts.ok_or_else(|| unknown("router", source, self.iter().map(|router| &*router.source)))
    }

    /// Returns what could not be carried over. A source keeps its counts.
    #[doc(hidden)]
    pub fn adopt(&mut self, previous: &Routers) -> Vec<Error> {
        Arc::make_mut(&mut self.by_source).values_mut().for_each(|new| new.is_configured = true);
        let is_lost = |(source, old): &(&Arc<str>, &CountedRouter)| {
            !old.is_configured && !self.by_source.contains_key(*source)
        };
        let mut added: Vec<_> = previous.by_source.iter().filter(is_lost).collect();
        added.sort_unstable_by_key(|(_, old)| old.id);
        let errors = self.add_all(added.into_iter().map(|(_, old)| old.router.definition.clone()));
        for (source, new) in Arc::make_mut(&mut self.by_source).iter_mut() {
            if let Some(old) = previous.by_source.get(source) {
                new.counters = old.counters.clone();
            }
        }
        errors
    }

    #[inline]
    fn entry_for(&self, session: &Session<'_>, work: &mut Vec<u32>) -> Option<&CountedRouter> {
        let queue = session.view().message().queue_name()?;
        self.by_source.get(queue).or_else(|| {
            let source = self.patterns.parts().iter().find_map(|part| {
                let Patterns { sources, set } = part.segment();
                set.find(queue.as_bytes(), work)
                    .find(|&at| part.is_live(at as u32))
                    .map(|at| &sources[at].1)
            });
            self.by_source.get(source?)
        })
    }

    /// The one queue that a message goes to, or `None` if it is discarded or meets no router.
    ///
    /// It fails if the selector of a route before the winner gives no answer.
    pub fn route<'s>(
        &self,
        message: &Message<'_>,
        scratch: &'s mut Scratch,
    ) -> Result<Option<&'s str>, RouteError> {
        let route = |session: &Session<'_>, work: &mut RoutingWork, routes: &mut Routes| {
            self.route_in(session, work, routes)
        };
        Ok(scratch.routes_from(message, &self.options, route)?.get(0))
    }

    #[doc(hidden)]
    #[inline]
    pub fn route_in(
        &self,
        session: &Session<'_>,
        work: &mut RoutingWork,
        routes: &mut Routes,
    ) -> Result<(), RouteError> {
        let Some(CountedRouter { router, counters, .. }) =
            self.entry_for(session, &mut work.candidates)
        else {
            return Ok(());
        };
        let chosen = router.choose(session, &mut work.hits);
        if !work.is_rehearsal {
            counters.count(chosen.as_ref().ok().map(Option::is_some));
        }
        if let Some(queue) = router.queue(chosen?) {
            routes.add_for_router(queue, &router.definition.source);
        }
        Ok(())
    }

    #[doc(hidden)]
    pub fn explain_in(&self, session: &Session<'_>, lines: &mut Vec<String>) {
        let Some(CountedRouter { router, .. }) = self.entry_for(session, &mut Vec::new()) else {
            let queue = session.view().message().queue().filter(|_| !self.is_empty());
            return lines.extend(queue.map(|queue| format!("no router for {}", Quoted(queue))));
        };
        let owner = format!("router {}", Quoted(&router.definition.source));
        for (position, route) in (0..).zip(&router.definition.routes) {
            let selector = router.index.selector(position);
            let answer = session.decide(selector);
            let said = answer.as_ref().map_or("no answer", |&yes| if yes { "yes" } else { "no" });
            lines.push(format!("{owner}, route to {}: {said}", Quoted(&route.queue)));
            lines.extend(explain_selector(session, selector));
            if answer != Ok(false) {
                break;
            }
        }
        lines.push(match router.choose(session, &mut Hits::default()).map(|at| router.queue(at)) {
            Ok(Some(queue)) => format!("{owner} sends it to {}", Quoted(queue)),
            Ok(None) => format!("{owner} discards it"),
            Err(refusal) => format!("it cannot be routed: {refusal}"),
        });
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

impl std::fmt::Debug for Routers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
