//! Why each subscription does or does not get a message.

use std::borrow::Cow;
use std::cell::OnceCell;

use ahash::AHashMap;
use trommel_definitions::Focus;
use trommel_definitions::internal::{Key as TakerKey, Kind, Standing, Survey, Taker};
use trommel_message::Message;
use trommel_message::internal::hash_value;
use trommel_message::internal::{Quoted, View};
use trommel_selector::Scratch;
use trommel_selector::internal::{Key, Session, Syntax, Walk};

use crate::Subscription;
use crate::matching::address::{Address, Exclusion};
use crate::provider::NO_PROVIDER;
use crate::state::snapshot::Snapshot;
use crate::subscriptions::definition::subscription_queue;
use crate::subscriptions::stored::LiveSubscription;
use crate::{Error, Explanation, Publication, PublishOptions, Scheme, SubscriptionId};

/// For each subscription whose pattern matches: why it is passed by all the same, if it is.
type Reached<'s> = AHashMap<u64, (&'s LiveSubscription, Option<Cow<'static, str>>)>;

impl LiveSubscription {
    fn key(&self) -> TakerKey {
        TakerKey(Kind::Subscription, self.id)
    }

    pub(crate) fn taker(&self) -> Taker {
        let (name, topic, queue) = (self.name(), self.topic(), self.label().queue());
        let is_by_characters = self.pattern().is_wild && self.scheme == Scheme::Char;
        let heading = format!("subscription {} to {}", Quoted(name), Quoted(topic));
        let scope = format!("{topic}{}", if is_by_characters { " (char)" } else { "" });
        let (topic, selector, dialect, destination) = Default::default();
        Taker {
            key: self.key(),
            id: name.into(),
            heading,
            scope,
            destinations: vec![subscription_queue(queue, name).into()],
            other_keys: hash_value(&Subscription {
                topic,
                selector,
                dialect,
                destination,
                ..self.definition()
            }),
            selector: self.selector.clone(),
            place: Default::default(),
        }
    }
}

impl Snapshot {
    pub(crate) fn explain(&self, message: &Message<'_>) -> Explanation {
        if let Err(refusal) = View::admit(message, &self.settings().read) {
            return Explanation::of_note(format!("the publication is refused: {refusal}"));
        }
        let (mut survey, mut scratch) = (Survey::default(), Scratch::new());
        let session = Session::new(message, self.settings(), &mut scratch);
        self.survey(&session, &mut survey);
        Explanation::new(&self.takers(), survey, Ok(&session), &Focus::all())
    }

    pub fn takers(&self) -> Vec<Taker> {
        self.in_order().into_iter().map(LiveSubscription::taker).collect()
    }

    pub fn taker(&self, id: SubscriptionId) -> Option<Taker> {
        self.subscriptions.get(id.0).map(LiveSubscription::taker)
    }

    pub fn survey(&self, session: &Session<'_>, survey: &mut Survey) {
        if !self.passes_over(session.view())
            && let Err(refusal) = self.survey_each(session, survey)
        {
            survey.notes.push(format!("the publication is refused: {refusal}"));
            for entry in self.subscriptions.items() {
                survey.hear(entry.key(), Standing::Elsewhere, "the publication is refused");
            }
        }
    }

    fn survey_each(&self, session: &Session<'_>, survey: &mut Survey) -> Result<(), Error> {
        let mut reached = Reached::new();
        self.for_each_address(session.view(), &PublishOptions::new(), |address, _| {
            let object = Quoted(&self.tree.at(address.topic).object);
            survey.notes.push(match address.topic {
                Some(topic) => format!("topic {}, under topic object {object}", Quoted(topic)),
                None => "no topic, which only `#` matches".to_owned(),
            });
            self.admit(&address, session.view())?;
            self.reach(&address, &mut reached);
            Ok(())
        })?;
        let level = self.level_that_takes(session);
        for (entry, exclusion) in reached.into_values() {
            let (standing, why) = match exclusion {
                Some(exclusion) => (Standing::Barred, exclusion),
                None if entry.shape.level < level => {
                    (Standing::Barred, format!("a subscription on level {level} takes it").into())
                }
                None if entry.selector.is_none() => (Standing::Asked, "the topic matches".into()),
                None if self.check_provider(entry).is_err() => {
                    (Standing::Unanswerable, NO_PROVIDER.into())
                }
                None => (Standing::Asked, "".into()),
            };
            survey.hear(entry.key(), standing, why);
        }
        Ok(())
    }

    fn level_that_takes(&self, session: &Session<'_>) -> u8 {
        let mut out = Publication::default();
        if self.subscriptions.parts().iter().any(|part| part.segment().has_levels) {
            self.publish(session, &PublishOptions::new(), &mut Default::default(), &mut out);
        }
        out.subscriber(0).map_or(0, |first| first.level())
    }

    /// Whether any subscription's selector would be asked.
    pub(crate) fn reaches_any(&self, address: &Address<'_>) -> bool {
        let mut reached = Reached::new();
        self.reach(address, &mut reached);
        reached.values().any(|(_, exclusion)| exclusion.is_none())
    }

    fn reach<'s>(&'s self, address: &Address<'_>, reached: &mut Reached<'s>) {
        let (mut walk, now) = (Walk::default(), OnceCell::new());
        let mut key = Key::new(Syntax::MQ, address.topic.unwrap_or("").as_bytes(), &mut walk);
        for part in self.subscriptions.parts() {
            let table = part.segment();
            table.find(&mut key, |group| {
                for (_, record) in table.members(group).filter(|(_, r)| part.is_live(r.position)) {
                    let entry = table.entry(record);
                    if reached.get(&record.id).is_none_or(|known| known.1.is_some()) {
                        let exclusion = address.excludes(entry, self, &now);
                        reached.insert(record.id, (entry, exclusion.map(|why| self.describe(why))));
                    }
                }
            });
        }
    }

    fn describe(&self, exclusion: Exclusion<'_>) -> Cow<'static, str> {
        match exclusion {
            Exclusion::Blocked(topic) => {
                format!("WILDCARD(BLOCK) on {} hides the topic from it", Quoted(topic)).into()
            }
            Exclusion::Expired => "it has expired".into(),
            Exclusion::OutOfScope => "it takes local publications only".into(),
            Exclusion::IsPublisher => "it is the publisher's own (OtherSubsOnly)".into(),
            Exclusion::AnsweredBefore => "an earlier topic has reached it".into(),
            Exclusion::AboveLevel => "its level is above the publication's".into(),
            Exclusion::OnRequest => "it gets publications only on request".into(),
            Exclusion::NewOnly => "it takes new publications only".into(),
        }
    }
}
