//! The content-based router: of several selectors, the first match alone wins.

mod definition;
mod explain;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ahash::{AHashMap, AHashSet};
use serde::Serialize;
use trommel_definitions::internal::{Allowed, Key, Kind, Way, error};
use trommel_message::internal::Quoted;
use trommel_message::{Message, Reason};
use trommel_selector::internal::{Hits, Index, Segment, Segments, Session, Wildcard, WildcardSet};

pub use self::definition::{Route, Router};
use crate::options::{check_name, check_queue, invalid, unknown};
use crate::routes::RoutingWork;
use crate::{Error, Options, RouteError, Routes, Scratch};

/// What a router or a message filter has decided so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RouterCounts {
    /// Messages that a route took, or that passed the filter.
    pub matched: u64,
    /// Messages that no route took, or that did not pass the filter.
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

fn check_destination(key: &str, name: &str) -> Result<(), Error> {
    if Way::of(name) == Way::Queue { check_queue(key, name) } else { Ok(()) }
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

/// One of the ways out of a router.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Route(usize),
    Otherwise,
    OnError,
}

impl CountedRouter {
    fn key(&self, exit: Exit) -> Key {
        match exit {
            Exit::Route(at) => Key(Kind::Route, self.id << 32 | at as u64),
            Exit::Otherwise => Key(Kind::Otherwise, self.id),
            Exit::OnError => Key(Kind::OnError, self.id),
        }
    }

    /// The first route that matches, or else `otherwise`.
    fn choose(&self, session: &Session<'_>, hits: &mut Hits) -> Result<Exit, RouteError> {
        match self.router.index.first(session, |_| true, hits) {
            Some((position, Some(cause))) => {
                let (at, router) = (position as usize, &self.router.definition);
                let kind = format!("{} of router", route_label(router, at));
                Err(RouteError::unanswered(&kind, &router.source, &cause)
                    .of(self.key(Exit::Route(at))))
            }
            Some((position, None)) => Ok(Exit::Route(position as usize)),
            None => Ok(Exit::Otherwise),
        }
    }
}

/// By its name, or else by its number.
fn route_label(router: &Router, at: usize) -> String {
    match &router.routes[at].name {
        Some(name) => format!("route {}", Quoted(name)),
        None => format!("route {}", at + 1),
    }
}

impl Compiled {
    fn new(definition: Router, options: &Options) -> Result<Compiled, Error> {
        check_name("source", &definition.source)?;
        Allowed::check(&definition.allow)?;
        definition.otherwise.iter().try_for_each(|queue| check_destination("otherwise", queue))?;
        definition.on_error.iter().try_for_each(|queue| check_destination("on_error", queue))?;
        let mut names = AHashSet::new();
        let selectors = definition.routes.iter().map(|route| {
            check_destination("queue", &route.queue)?;
            route.name.iter().try_for_each(|name| check_name("name", name))?;
            let mut compile = || {
                if route.name.as_ref().is_some_and(|name| !names.insert(name)) {
                    return Err(error(
                        Reason::OBJECT_ALREADY_EXISTS,
                        "an earlier route has the name",
                    ));
                }
                if let Some(priority @ (..0 | 10..)) = route.priority {
                    return Err(invalid(format!("`priority`: {priority} is not 0 to 9")));
                }
                Allowed::check(&route.allow)?;
                options.selector(&route.selector, route.dialect, [&route.allow, &definition.allow])
            };
            compile().map_err(|cause| match &route.name {
                Some(name) => cause.about("route", name),
                None => cause.about("route to", &route.queue),
            })
        });
        Ok(Compiled { index: Index::build(selectors.collect::<Result<_, _>>()?), definition })
    }

    fn queue(&self, exit: Exit) -> Option<&str> {
        match exit {
            Exit::Route(at) => Some(&self.definition.routes[at].queue),
            Exit::Otherwise => self.definition.otherwise.as_deref(),
            Exit::OnError => self.definition.on_error.as_deref(),
        }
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

    /// Those whose wildcards fit, in the order they were added.
    fn by_pattern<'r>(
        &'r self,
        queue: &str,
        work: &mut Vec<u32>,
        mut visit: impl FnMut(&'r CountedRouter) -> ControlFlow<&'r CountedRouter>,
    ) -> Option<&'r CountedRouter> {
        self.patterns.parts().iter().find_map(|part| {
            let Patterns { sources, set } = part.segment();
            let live = set.find(queue.as_bytes(), work).filter(|&at| part.is_live(at as u32));
            let mut routers = live.filter_map(|at| self.by_source.get(&sources[at].1));
            routers.try_for_each(&mut visit).break_value()
        })
    }

    #[inline]
    fn entry_for(&self, session: &Session<'_>, work: &mut Vec<u32>) -> Option<&CountedRouter> {
        let mut queues = session.view().queue_names().iter();
        let exact = queues.clone().find_map(|queue| self.by_source.get(queue));
        exact.or_else(|| queues.find_map(|queue| self.by_pattern(queue, work, ControlFlow::Break)))
    }

    /// The one queue that a message goes to, which may be [`Route::PRIORITY`]. `None` if it goes to
    /// [`Route::DISCARD`], or meets no router.
    ///
    /// It fails if the selector of a route before the winner gives no answer and there is no
    /// `on_error`, or if no route fits and there is no `otherwise`.
    pub fn route<'s>(
        &self,
        message: &Message<'_>,
        scratch: &'s mut Scratch,
    ) -> Result<Option<&'s str>, RouteError> {
        let mut way = None;
        let route = |session: &Session<'_>, work: &mut RoutingWork, routes: &mut Routes| {
            self.route_in(session, work, routes).map(|chosen| way = chosen)
        };
        let routes = scratch.routes_from(message, &self.options, route)?;
        Ok(if way == Some(Way::Priority) { Some(Route::PRIORITY) } else { routes.get(0) })
    }

    /// `None` if the message meets no router.
    #[doc(hidden)]
    #[inline]
    pub fn route_in(
        &self,
        session: &Session<'_>,
        work: &mut RoutingWork,
        routes: &mut Routes,
    ) -> Result<Option<Way>, RouteError> {
        let Some(entry) = self.entry_for(session, &mut work.candidates) else { return Ok(None) };
        let CountedRouter { router, counters, .. } = entry;
        let chosen = entry.choose(session, &mut work.hits);
        if !work.is_rehearsal {
            counters.count(chosen.as_ref().ok().map(|exit| *exit != Exit::Otherwise));
        }
        let Router { source, on_error, .. } = &router.definition;
        let exit = match chosen {
            Err(cause) if on_error.is_some() => {
                routes.cause = Some(cause);
                Exit::OnError
            }
            chosen => chosen?,
        };
        let destination = router.queue(exit).ok_or_else(|| no_route(source))?;
        routes.note_taker(entry.key(exit));
        if let Exit::Route(at) = exit {
            routes.note_route(&router.definition.routes[at]);
        }
        routes.note_source(source);
        let way = Way::of(destination);
        if way == Way::Queue {
            routes.add(destination);
        }
        Ok(Some(way))
    }
}

#[cold]
fn no_route(source: &str) -> RouteError {
    let text = format!(
        "router {}: the message fits no route; set `otherwise` to a queue, `{}` or `{}`",
        Quoted(source),
        Route::PRIORITY,
        Route::DISCARD
    );
    RouteError::new(Reason::NO_DESTINATIONS_AVAILABLE, source, text)
}

impl std::fmt::Debug for Routers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
