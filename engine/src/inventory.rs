//! Every definition of an engine that can take a message, and which of them an outcome names.

use std::collections::HashMap;

use trommel_definitions::internal::{Key, Kind, Standing, Survey, Taker};
use trommel_message::Message;
use trommel_message::internal::View;
use trommel_selector::internal::Session;
use trommel_selector::{MatchError, Scratch};

use crate::state::{Parts, State};
use crate::{Engine, Outcome, Part, Problem, Put, PutKind, SubscriptionId};

impl Parts {
    pub fn takers(&self) -> impl Iterator<Item = Taker> {
        let filters = self.filters.takers().filter(|_| self.places_all);
        let others = [self.exchanges.takers(), self.routers.takers(), self.rules.takers()];
        filters.chain(others.into_iter().flatten())
    }

    fn survey(&self, session: &Session<'_>, survey: &mut Survey) {
        let message = session.view().message();
        if self.places(message) {
            self.filters.survey(session, survey);
        }
        let heard_before = survey.heard.len();
        self.exchanges.survey(session, survey);
        let bindings = heard_before..survey.heard.len();
        if self.routers.survey(session, survey) {
            for (_, standing, why) in &mut survey.heard[bindings] {
                (*standing, *why) = (Standing::Barred, "a router carries the message".into());
            }
        }
        self.rules.survey(message, session.view().queue_names(), survey);
    }
}

impl State {
    pub fn takers(&self) -> Vec<Taker> {
        self.topics.takers().into_iter().chain(self.parts.takers()).collect()
    }

    /// In the order of the pipeline, and on one parse, since a topic may choose the body's parser.
    pub fn survey<T>(
        &self,
        message: &Message<'_>,
        scratch: &mut Scratch,
        read: impl FnOnce(Survey, &Session<'_>) -> T,
    ) -> Result<T, MatchError> {
        View::admit(message, &self.topics.settings().read)?;
        let session = Session::new(message, self.topics.settings(), scratch);
        let mut survey = Survey::default();
        self.topics.survey(&session, &mut survey);
        self.parts.survey(&session, &mut survey);
        Ok(read(survey, &session))
    }
}

/// Takers are known by their positions in it.
#[doc(hidden)]
pub struct Inventory {
    pub takers: Vec<Taker>,
    by_key: HashMap<Key, usize, ahash::RandomState>,
    by_id: HashMap<(Kind, String), usize>,
}

impl Inventory {
    pub fn of(engine: &Engine) -> Inventory {
        let (takers, by_key, by_id) = Default::default();
        let mut inventory = Inventory { takers, by_key, by_id };
        engine.live.state.load().takers().into_iter().for_each(|taker| inventory.add(taker));
        inventory
    }

    fn add(&mut self, taker: Taker) {
        self.by_key.insert(taker.key, self.takers.len());
        self.by_id.insert((taker.key.0, taker.id.clone()), self.takers.len());
        self.takers.push(taker);
    }

    /// Adds one that was made since.
    pub fn add_subscription(&mut self, engine: &Engine, id: SubscriptionId) {
        engine.live.state.load().topics.taker(id).into_iter().for_each(|taker| self.add(taker));
    }

    pub fn position(&self, key: Key) -> Option<usize> {
        self.by_key.get(&key).copied()
    }

    pub fn named(&self, kind: Kind, id: &str) -> Option<usize> {
        self.by_id.get(&(kind, id.to_owned())).copied()
    }

    /// The filters, bindings, routes and rules whose selectors the message is put to.
    pub fn asked(
        &self,
        engine: &Engine,
        message: &Message<'_>,
        scratch: &mut Scratch,
    ) -> Vec<usize> {
        let (state, mut survey) = (engine.live.state.load_full(), Survey::default());
        if View::admit(message, &state.topics.settings().read).is_ok() {
            let session = Session::new(message, state.topics.settings(), scratch);
            // A topic may choose the body's parser.
            let (options, mut work, mut publication) = Default::default();
            state.topics.publish(&session, &options, &mut work, &mut publication);
            state.parts.survey(&session, &mut survey);
        }
        let is_asked = |standing| matches!(standing, Standing::Asked | Standing::Unanswerable);
        let asked = survey.heard.into_iter().filter(|heard| is_asked(heard.1));
        asked.filter_map(|heard| self.position(heard.0)).collect()
    }

    /// Those that take the message.
    pub fn hits(&self, outcome: &Outcome) -> impl Iterator<Item = usize> {
        let subscriptions = outcome.subscribers().map(|to| Key(Kind::Subscription, to.id().get()));
        let keys = subscriptions.chain(outcome.queues.takers().iter().copied());
        let filter =
            outcome.priority().and_then(|placed| self.named(Kind::Filter, placed.filter()?));
        let mut rules: Vec<_> = outcome.replicas().map(|replica| replica.rule()).collect();
        rules.dedup();
        let rules = rules.into_iter().filter_map(|rule| self.named(Kind::Rule, rule));
        keys.filter_map(|key| self.position(key)).chain(filter).chain(rules)
    }

    /// The one that asks for a put.
    pub fn owner(&self, outcome: &Outcome, put: &Put<'_>) -> Option<usize> {
        let routed = || outcome.queues.takers().iter().filter_map(|&key| self.position(key));
        match put.kind() {
            PutKind::Subscriber => {
                self.position(Key(Kind::Subscription, put.subscriber()?.id().get()))
            }
            PutKind::Priority => self.named(Kind::Filter, put.name()).or(routed().next()),
            PutKind::Replica => self.named(Kind::Rule, put.name()),
            PutKind::Queue => routed().find(|&at| self.takers[at].leads_to(put.queue())),
            PutKind::Forward => None,
        }
    }

    /// The route that discards the message.
    pub fn discarder(&self, outcome: &Outcome) -> Option<usize> {
        outcome.discarded_by().and(self.position(*outcome.queues.takers().first()?))
    }

    /// The one that met an error of the outcome.
    pub fn culprit(&self, outcome: &Outcome, problem: &Problem<'_>) -> Option<usize> {
        match problem.part() {
            Part::Topics => {
                self.position(Key(Kind::Subscription, problem.subscriber()?.id().get()))
            }
            Part::Priority => self.named(Kind::Filter, problem.id()),
            Part::Routing => self.position(outcome.failed_taker?),
            Part::Replication => self.named(Kind::Rule, problem.id()),
            Part::Message => None,
        }
    }
}

pub(crate) fn survey<T>(
    engine: &Engine,
    message: &Message<'_>,
    scratch: &mut Scratch,
    read: impl FnOnce(Survey, &Session<'_>) -> T,
) -> Result<T, MatchError> {
    engine.live.state.load_full().survey(message, scratch, read)
}
