//! The way of one message from exchange to exchange.

use ahash::AHashSet;
use trommel_message::{Message, Reason};
use trommel_selector::internal::{Segment, Session};

use super::table::{TableWork, find_matches};
use super::{DeclaredExchange, Exchanges};
use crate::options::{LONGEST_NAME, check_name};
use crate::routes::{BAD_NAME, RoutingWork};
use crate::{RouteError, Routes, Scratch};

#[derive(Debug, Default)]
pub(crate) struct Search {
    table: TableWork,
    matched: Vec<u32>,
    /// The exchanges reached, in order, and for each whether it is reached as an alternate.
    pub(super) reached: Vec<(usize, bool)>,
    /// All of those but the first.
    known: AHashSet<usize>,
}

impl Search {
    fn reach(&mut self, position: usize, is_alternate: bool) {
        if position != self.reached[0].0 && self.known.insert(position) {
            self.reached.push((position, is_alternate));
        }
    }
}

impl Exchanges {
    /// The queues that take a message, by its [`exchange`](Message::exchange), its
    /// [`routing_key`](Message::routing_key) and its properties. Without an exchange, none.
    ///
    /// It fails if the exchange does not exist, or if a binding whose key or arguments match has
    /// a selector that gives no answer.
    pub fn route<'s>(
        &self,
        message: &Message<'_>,
        scratch: &'s mut Scratch,
    ) -> Result<&'s Routes, RouteError> {
        self.route_with_keys(message, &[], scratch)
    }

    /// As [`route`](Exchanges::route), with further routing keys: AMQP's `CC` and `BCC`.
    pub fn route_with_keys<'s>(
        &self,
        message: &Message<'_>,
        extra_keys: &[&str],
        scratch: &'s mut Scratch,
    ) -> Result<&'s Routes, RouteError> {
        scratch.routes_from(message, &self.options, |session, work, routes| {
            self.route_keys_in(session, extra_keys, work, routes)
        })
    }

    #[doc(hidden)]
    #[inline]
    pub fn route_in(
        &self,
        session: &Session<'_>,
        work: &mut RoutingWork,
        routes: &mut Routes,
    ) -> Result<(), RouteError> {
        self.route_keys_in(session, &[], work, routes)
    }

    #[doc(hidden)]
    pub fn route_keys_in(
        &self,
        session: &Session<'_>,
        extra_keys: &[&str],
        RoutingWork { search, hits, .. }: &mut RoutingWork,
        routes: &mut Routes,
    ) -> Result<(), RouteError> {
        let message = session.view().message();
        let Some(name) = message.exchange() else { return Ok(()) };
        let key = message.routing_key().unwrap_or_default();
        let keys = std::iter::once(key).chain(extra_keys.iter().copied());
        if keys.clone().any(|key| key.len() > LONGEST_NAME) {
            return Err(RouteError::new(BAD_NAME, "", "a routing key is longer than 255 bytes"));
        }
        routes.note_source(name);
        if name.is_empty() {
            keys.filter(|key| check_name("", key).is_ok()).for_each(|key| routes.add(key));
            return Ok(());
        }
        let first = self
            .position(name)
            .map_err(|cause| RouteError::new(Reason::UNKNOWN_OBJECT_NAME, "", cause.text()))?;
        search.reached.clear();
        search.reached.push((first, false));
        search.known.clear();
        let mut done = 0;
        while let Some(&(position, _)) = search.reached.get(done) {
            let (DeclaredExchange { definition, bindings, .. }, mut is_routed) =
                (&*self.nodes[position], false);
            for part in bindings.parts() {
                let storage = (&mut search.table, &mut *hits);
                find_matches(part, session, keys.clone(), storage, &mut search.matched).map_err(
                    |(bound, cause)| match bound {
                        Some(it) => RouteError::unanswered(
                            "binding to",
                            it.definition.destination(),
                            &cause,
                        )
                        .of(it.key()),
                        None => RouteError::unanswered("exchange", &definition.name, &cause),
                    },
                )?;
                is_routed |= !search.matched.is_empty();
                for at in 0..search.matched.len() {
                    let bound = &part.segment().items()[search.matched[at] as usize];
                    let binding = &bound.definition;
                    routes.note_taker(bound.key());
                    match &binding.queue {
                        Some(queue) => routes.add(queue),
                        None => self.pass_on(binding.destination(), false, search),
                    }
                }
            }
            if !is_routed && let Some(alternate) = &definition.alternate {
                self.pass_on(alternate, true, search);
            }
            done += 1;
        }
        Ok(())
    }

    fn pass_on(&self, name: &str, is_alternate: bool, search: &mut Search) {
        if let Ok(position) = self.search(name) {
            search.reach(position, is_alternate);
        }
    }
}
