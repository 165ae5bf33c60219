//! The lines between messages that subscribe, unsubscribe, request and clear.

use crate::{Engine, Part, Replay, Subscription, SubscriptionId};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};
use trommel_message::Reason;
use trommel_message::internal::{JsonRecord, Quoted};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Subscribe(Box<Subscription>),
    Unsubscribe(String),
    Request(String),
    ClearRetained(String),
}

/// It serialises as the action's line of output, without `id` and `puts`.
#[derive(Default)]
#[doc(hidden)]
pub struct Answer {
    /// The subscription concerned.
    name: Option<String>,
    pub subscribed: Option<SubscriptionId>,
    pub refusal: Option<(Reason, String)>,
    /// For the actions that can have one, even if they fail.
    pub replay: Option<Replay>,
    cleared: Option<usize>,
}

fn refusal(cause: crate::Error) -> (Reason, String) {
    (cause.reason(), cause.text().to_owned())
}

impl Answer {
    /// Carries out the action.
    pub fn to(action: &Value, engine: &Engine) -> Answer {
        let mut answer = Answer::default();
        let parsed = Action::deserialize(action)
            .map_err(|it| (Reason::OPTIONS_ERROR, JsonRecord::error_text(&it)));
        answer.refusal = parsed.and_then(|action| answer.carry_out(action, engine)).err();
        answer
    }

    fn carry_out(&mut self, action: Action, engine: &Engine) -> Result<(), (Reason, String)> {
        let id_of = |name: &str| {
            let unknown =
                || (Reason::NO_SUBSCRIPTION, format!("there is no subscription {}", Quoted(name)));
            engine.topics().subscription_named(name).map(|found| found.id()).ok_or_else(unknown)
        };
        match action {
            Action::Subscribe(subscription) => {
                (self.name, self.replay) =
                    (Some(subscription.name().into()), Some(Replay::default()));
                let id = engine.subscribe(*subscription).map_err(refusal)?;
                self.replay = Some(engine.replay(id).map_err(refusal)?);
                self.subscribed = Some(id);
            }
            Action::Unsubscribe(name) => {
                engine.unsubscribe(id_of(self.name.insert(name))?).map_err(refusal)?;
            }
            Action::Request(name) => {
                self.replay = Some(Replay::default());
                self.replay =
                    Some(engine.request(id_of(self.name.insert(name))?).map_err(refusal)?);
            }
            Action::ClearRetained(pattern) => {
                self.cleared = Some(engine.topics().clear_retained(&pattern).map_err(refusal)?);
            }
        }
        Ok(())
    }
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let error = self.refusal.iter().map(|(reason, text)| {
            json!({"part": Part::Topics.name(), "id": self.name, "reason": reason.code(), "text": text})
        });
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("reason", &self.refusal.as_ref().map_or(0, |it| it.0.code()))?;
        map.serialize_entry("errors", &Value::from_iter(error))?;
        if let Some(replay) = &self.replay {
            let copies = replay.copies().map(|(it, _)| json!({"id": it.id(), "topic": it.topic()}));
            map.serialize_entry("replayed", &Value::from_iter(copies))?;
        }
        self.cleared.map(|count| map.serialize_entry("cleared", &count)).transpose()?;
        map.end()
    }
}
