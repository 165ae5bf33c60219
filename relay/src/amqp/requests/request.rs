//! Reads a request, and refuses what its sender may not ask for.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use trommel_engine::topics::internal::{Owner, subscription_queue};
use trommel_engine::{Replay, Subscription};
use trommel_message::Reason;
use trommel_message::internal::decode_text_file;

use super::answer::{Refusal, Subject};
use super::ledger::{Definition, Event, text_of};
use super::now;
use crate::control_destinations::{Occasion, check_destination};
use crate::error::NOT_AUTHORIZED;
use crate::node::Node;
use crate::settings::Settings;

/// Room for the longest selector that any configuration allows.
const MOST_BYTES: usize = 2 << 20;
/// An id goes into a header of every copy.
const LONGEST_ID: usize = 255;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Subscribe(Definition),
    Unsubscribe(String),
    #[serde(alias = "clear_retained")]
    Request(IgnoredAny),
}

pub(crate) struct Request {
    pub subject: Subject,
    /// What to write to the log, and the retained publications to deliver before that.
    pub admitted: Result<(Event, Replay), Refusal>,
}

impl Request {
    /// `user` is the sender, as the broker vouches for it.
    pub fn read(body: &[u8], user: Option<&str>, node: &Node) -> Request {
        let action = parse(body);
        let subject = match &action {
            Ok(Action::Subscribe(definition)) => {
                Subject::Subscribe(text_of(definition, "id").into())
            }
            Ok(Action::Unsubscribe(id)) => Subject::Unsubscribe(id.clone()),
            Ok(Action::Request(_)) | Err(_) => Subject::Unknown,
        };
        let admitted = match user.filter(|user| !user.is_empty()) {
            Some(user) => action.and_then(|action| admit(action, user, node)),
            None => Err(Refusal::new(NOT_AUTHORIZED, "set the request's `user-id` to your login")),
        };
        Request { subject, admitted }
    }
}

fn malformed(cause: impl ToString) -> Refusal {
    Refusal::new(Reason::OPTIONS_ERROR, &cause.to_string())
}

fn not_offered(what: &str) -> Refusal {
    Refusal::new(Reason::FUNCTION_NOT_SUPPORTED, &format!("{what} not offered by the relay"))
}

fn parse(body: &[u8]) -> Result<Action, Refusal> {
    if body.len() > MOST_BYTES {
        return Err(Refusal::new(Reason::MSG_TOO_BIG_FOR_Q, "a request has at most 2 MiB"));
    }
    serde_json::from_str(&decode_text_file(body).map_err(malformed)?).map_err(|cause| {
        malformed(format_args!(
            r#"write {{"subscribe":{{"id":...}}}} or {{"unsubscribe":"ID"}}: {cause}"#
        ))
    })
}

fn admit(action: Action, user: &str, node: &Node) -> Result<(Event, Replay), Refusal> {
    let (requests, topics, at) = (node.requests(), node.engine.topics(), now());
    let refuse_configured = |id: &str, reason| match topics.subscription_named(id).is_some()
        && !requests.has_in_force(id)
    {
        true => Err(Refusal::new(reason, "the relay's configuration has this id")),
        false => Ok(()),
    };
    let mut replay = Replay::default();
    let event = match action {
        Action::Subscribe(definition) => {
            let subscription = permitted(&definition, user, &node.settings, Occasion::Request)?;
            refuse_configured(subscription.name(), Reason::SUB_ALREADY_EXISTS)?;
            replay = Owner(topics).replay_in_advance(&subscription)?.into();
            Event::Subscribe {
                user: user.into(),
                definition,
                limit: node.settings.control_limit,
                at,
            }
        }
        Action::Unsubscribe(id) => {
            // Its owner may still remove one that a configured subscription has displaced.
            if requests.ledger.get(&id, at).is_none() {
                refuse_configured(&id, NOT_AUTHORIZED)?;
            }
            Event::Unsubscribe { user: user.into(), id, at }
        }
        Action::Request(_) => return Err(not_offered("`request` and `clear_retained` are")),
    };
    requests.ledger.judge(&event).map(|()| (event, replay))
}

/// The subscription, if the settings let this user have it.
pub(super) fn permitted(
    definition: &Definition,
    user: &str,
    settings: &Settings,
    occasion: Occasion,
) -> Result<Subscription, Refusal> {
    let subscription =
        Subscription::deserialize(Value::Object(definition.clone())).map_err(malformed)?;
    if !(1..=LONGEST_ID).contains(&subscription.name().len()) {
        return Err(Refusal::new(Reason::SUB_NAME_ERROR, "an `id` has 1 to 255 bytes"));
    }
    if definition.get("on_request") == Some(&Value::Bool(true)) {
        return Err(not_offered("`on_request` is"));
    }
    // It would take the publications away from everybody else.
    if definition.get("sub_level").and_then(Value::as_u64) > Some(1) {
        return Err(Refusal::new(
            NOT_AUTHORIZED,
            "only the configuration may set a `sub_level` above 1",
        ));
    }
    let destination = subscription_queue(text_of(definition, "destination"), subscription.name());
    check_destination(settings, user, destination, occasion)
        .map_err(|text| Refusal::new(NOT_AUTHORIZED, &text))?;
    // The log keeps it, and no state file.
    Ok(subscription.durable(false).isolated(user))
}
