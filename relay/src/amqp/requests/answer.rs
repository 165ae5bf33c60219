//! What a request is answered with.

use serde_json::{Value, json};
use trommel_engine::Replay;
use trommel_message::internal::Escaped;
use trommel_message::{Property, Reason};

pub(crate) struct Refusal {
    reason: Reason,
    pub(super) text: String,
    /// Where a selector is wrong, as an object.
    details: Value,
}

impl Refusal {
    pub fn new(reason: Reason, text: &str) -> Refusal {
        Refusal { reason, text: text.into(), details: json!({}) }
    }
}

impl From<trommel_engine::Error> for Refusal {
    fn from(cause: trommel_engine::Error) -> Refusal {
        let mut refusal = Refusal::new(cause.reason(), cause.text());
        if let Some(fault) = cause.compile_error() {
            refusal.details = json!({
                "position": fault.span().start,
                "line": fault.line(),
                "column": fault.column(),
                "hint": fault.hint(),
                "carets": cause.carets(),
            });
        }
        refusal
    }
}

/// What was asked, with the subscription's id.
pub(crate) enum Subject {
    Subscribe(String),
    Unsubscribe(String),
    Unknown,
}

pub(crate) struct Answer {
    subject: Subject,
    refusal: Option<Refusal>,
    replay: Replay,
}

impl Answer {
    pub fn new(subject: Subject, verdict: Result<Replay, Refusal>) -> Answer {
        match verdict {
            Ok(replay) => Answer { subject, refusal: None, replay },
            Err(refusal) => Answer { subject, refusal: Some(refusal), replay: Replay::default() },
        }
    }

    pub fn reason(&self) -> Reason {
        self.refusal.as_ref().map_or(Reason::NONE, |refusal| refusal.reason)
    }

    /// The text may quote the request, so only its sender gets that.
    pub fn log_refusal(&self, user: Option<&str>) {
        if self.refusal.is_some() {
            let sender =
                user.map_or("without a `user-id`".into(), |it| format!("of `{}`", Escaped(it)));
            log::warn!("a request {sender} is refused: {}", self.reason());
        }
    }

    pub fn to_json(&self) -> Vec<u8> {
        let id = match &self.subject {
            Subject::Subscribe(id) | Subject::Unsubscribe(id) => Some(id),
            Subject::Unknown => None,
        };
        let error = self.refusal.iter().map(|Refusal { reason, text, details }| {
            let mut error = details.clone();
            (error["part"], error["id"]) = (json!(trommel_engine::Part::Topics.name()), json!(id));
            (error["reason"], error["text"]) = (json!(reason.code()), json!(text));
            error
        });
        let mut answer = json!({"reason": self.reason().code(), "errors": Value::from_iter(error)});
        if matches!(self.subject, Subject::Subscribe(_)) {
            let replayed = self.replay.copies().map(|(message, _)| {
                let id = message.properties().find_map(|property| match property {
                    ("amqp.message_id", Property::Text(id)) => str::from_utf8(id).ok(),
                    _ => None,
                });
                json!({"id": id, "topic": message.topic()})
            });
            answer["replayed"] = replayed.collect();
        }
        answer.to_string().into_bytes()
    }
}
