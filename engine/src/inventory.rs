//! Every definition of an engine that can take a message, and which of them an outcome names.

use std::collections::HashMap;

use trommel_definitions::internal::{Key, Kind, Standing, Survey, Taker};
use trommel_message::Message;
use trommel_message::internal::View;
use trommel_selector::internal::Session;
use trommel_selector::{MatchError, Scratch};

use crate::state::{Parts, State};
use crate::{Engine, Outcome, Part, Problem, SubscriptionId};

impl Parts {
    pub fn takers(&self) -> impl Iterator<Item = Taker> {
        let filters = self.filters.takers().filter(|_| self.places_all);
        let others = [self.exchanges.takers(), self.routers.takers(), self.rules.takers()];
        filters.chain(others.into_iter().flatten())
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
        let (parts, mut survey) = (&self.parts, Survey::default());
        self.topics.survey(&session, &mut survey);
        if parts.places(message) {
            parts.filters.survey(&session, &mut survey);
        }
        let heard_before = survey.heard.len();
        parts.exchanges.survey(&session, &mut survey);
        let bindings = heard_before..survey.heard.len();
        if parts.routers.survey(&session, &mut survey) {
            for (_, standing, why) in &mut survey.heard[bindings] {
                (*standing, *why) = (Standing::Barred, "a router carries the message".into());
            }
        }
        parts.rules.survey(message, session.view().queue_names(), &mut survey);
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

#[doc(hidden)]
pub fn survey<T>(
    engine: &Engine,
    message: &Message<'_>,
    scratch: &mut Scratch,
    read: impl FnOnce(Survey, &Session<'_>) -> T,
) -> Result<T, MatchError> {
    engine.live.state.load_full().survey(message, scratch, read)
}
