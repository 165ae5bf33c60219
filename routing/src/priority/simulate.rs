//! Testing a message: which filter wins, and why each earlier one does not.

use std::fmt;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::json;
use trommel_definitions::internal::{Key, Kind, Standing, Survey, Taker};
use trommel_message::internal::Quoted;
use trommel_message::{Message, MessageType, QualityOfService};
use trommel_selector::internal::Session;

use super::Turn;
use super::address::Difference;
use super::filter::{Compiled, Miss, Subject, site_name};
use crate::routes::open;
use crate::{Filter, Placement, PriorityFilters, RouteError, Size, SizeOperator};

const NEVER_QUEUED: &str = "no priority queue: a best-effort message is never queued";

/// Why a filter did not take a message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Rejection {
    filter: String,
    code: &'static str,
    text: String,
}

impl Rejection {
    /// The filter's name.
    pub fn filter(&self) -> &str {
        &self.filter
    }

    /// The first criterion that failed: `inactive`, `off`, `site`, `type`, `qos`, `eoio_queue`,
    /// `sender`, `receiver`, `size` or `selector`.
    pub fn code(&self) -> &'static str {
        self.code
    }

    /// The same for people, with the message's value.
    pub fn text(&self) -> &str {
        &self.text
    }

    fn new(filter: &Compiled, miss: Miss<'_>, subject: &Subject<'_, '_>) -> Rejection {
        let differs = |role, Difference { field, wanted, found, has_aliases }| {
            let found = if found.is_empty() { "blank".into() } else { Quoted(found).to_string() };
            let aliases = if has_aliases { ", and no alias fits" } else { "" };
            (role, format!("the {role}'s {field} is {found}, not {}{aliases}", Quoted(wanted)))
        };
        let (code, text) = match miss {
            Miss::Inactive => ("inactive", "it is inactive".into()),
            Miss::Off => ("off", "its size is 0, which turns it off".into()),
            Miss::Site => {
                let (wanted, found) = (site_name(filter.site), site_name(subject.site));
                ("site", format!("it is for the site {wanted}, not {found}"))
            }
            Miss::Type if filter.definition.message_type == MessageType::Request => {
                ("type", "it is for requests, not acknowledgments".into())
            }
            Miss::Type => ("type", "it is for acknowledgments, not requests".into()),
            Miss::Quality(QualityOfService::ExactlyOnceInOrder) => {
                ("qos", "it is for EO messages, not EOIO".into())
            }
            Miss::Quality(_) => ("qos", "it is for EOIO messages, not EO".into()),
            Miss::Context => {
                let wanted = Quoted(filter.definition.eoio_queue.as_deref().unwrap_or_default());
                let found = Quoted(subject.context.unwrap_or_default());
                ("eoio_queue", format!("the context {found} does not fit {wanted}"))
            }
            Miss::Sender(difference) => differs("sender", difference),
            Miss::Receiver(difference) => differs("receiver", difference),
            Miss::Size(Size { operator, kb }) => {
                let side = if operator == SizeOperator::Smaller { "smaller" } else { "larger" };
                let bytes = subject.size();
                ("size", format!("the payload of {bytes} bytes is not {side} than {kb} KB"))
            }
            Miss::Selector => ("selector", "its selector is not true".into()),
        };
        Rejection { filter: filter.name().into(), code, text }
    }
}

/// What the filters say of one message. It displays as text for people, which shows values from
/// the message. It serialises as `rejections`, and `priority` or `error`.
#[derive(Clone, Debug)]
pub struct Simulation {
    rejections: Vec<Rejection>,
    result: Result<Option<Placement>, RouteError>,
    lines: Vec<String>,
}

impl Simulation {
    /// The filters before the winner, in sequence.
    pub fn rejections(&self) -> &[Rejection] {
        &self.rejections
    }

    /// What [`PriorityFilters::place`] gives.
    pub fn result(&self) -> Result<Option<&Placement>, &RouteError> {
        self.result.as_ref().map(Option::as_ref)
    }

    fn conclude(
        rejections: Vec<Rejection>,
        result: Result<Option<Placement>, RouteError>,
        mut lines: Vec<String>,
    ) -> Simulation {
        lines.push(match &result {
            Err(refusal) => format!("no priority queue can be chosen: {refusal}"),
            Ok(None) => NEVER_QUEUED.into(),
            Ok(Some(placed)) => {
                let mut line = format!("priority queue {}", placed.queue());
                line.extend(placed.filter().is_none().then_some(", as no filter applies"));
                line.extend(placed.priority().map(|level| format!(", MQMD priority {level}")));
                line.extend(placed.destination().map(|to| format!(", destination {}", Quoted(to))));
                line
            }
        });
        Simulation { rejections, result, lines }
    }
}

impl Serialize for Simulation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(2))?;
        map.serialize_entry("rejections", &self.rejections)?;
        match &self.result {
            Ok(placement) => map.serialize_entry("priority", placement)?,
            Err(refusal) => map.serialize_entry("error", refusal.text())?,
        }
        map.end()
    }
}

impl fmt::Display for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines.join("\n"))?;
        f.write_str("\n")
    }
}

impl Compiled {
    fn key(&self) -> Key {
        Key(Kind::Filter, self.rank)
    }

    fn taker(&self) -> Taker {
        let Filter { message_type, sender, receiver, size, eoio_queue, destination, .. } =
            &self.definition;
        let criteria = json!({
            "site": self.site, "type": message_type, "sender": sender, "receiver": receiver,
            "size": size, "eoio_queue": eoio_queue,
        });
        let set = criteria.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        Taker {
            key: self.key(),
            id: self.name().into(),
            heading: format!("filter {}", Quoted(self.name())),
            scope: Vec::from_iter(set.map(|(name, value)| format!("{name}={value}"))).join(" "),
            destinations: vec![destination.clone().unwrap_or_else(|| self.prefix.to_string())],
            other_keys: trommel_message::internal::hash_value(&(
                self.definition.priority,
                self.definition.active,
                self.prefix,
            )),
            selector: self.selector.clone(),
            place: self.definition.place.clone(),
        }
    }
}

impl PriorityFilters {
    /// Tests a message. `payload_bytes`, if given, stands in for the size of its payload.
    pub fn simulate(&self, message: &Message<'_>, payload_bytes: Option<u64>) -> Simulation {
        match open(message, &self.options, &mut trommel_selector::Scratch::new()) {
            Ok(session) => self.simulate_in(&session, payload_bytes),
            Err(refusal) => Simulation::conclude(Vec::new(), Err(refusal), Vec::new()),
        }
    }

    #[doc(hidden)]
    pub fn takers(&self) -> impl Iterator<Item = Taker> {
        let is_unused = |it: &Compiled| {
            it.name() == Filter::LARGE_MESSAGES && it.definition.size.is_some_and(|it| it.kb == 0)
        };
        self.current.filters.iter().filter(move |it| !is_unused(it)).map(|filter| filter.taker())
    }

    #[doc(hidden)]
    pub fn survey(&self, session: &Session<'_>, survey: &mut Survey) {
        let subject = match self.subject(session, None) {
            Ok(Some(subject)) => subject,
            Ok(None) => return survey.notes.push(NEVER_QUEUED.into()),
            Err(_) => return,
        };
        let mut first: Option<&str> = None;
        for filter in &self.current.filters {
            let (standing, why) = match (filter.test_envelope(&subject), first) {
                (Err(miss), _) => {
                    let is_off = matches!(miss, Miss::Inactive | Miss::Off);
                    let standing = if is_off { Standing::Barred } else { Standing::Elsewhere };
                    (standing, Rejection::new(filter, miss, &subject).text)
                }
                (_, Some(first)) => {
                    (Standing::Barred, format!("filter {} comes first", Quoted(first)))
                }
                _ => {
                    first = (!matches!(filter.miss(&subject), Ok(Some(_)))).then(|| filter.name());
                    (
                        Standing::Asked,
                        filter.selector.as_ref().map_or("its criteria fit", |_| "").into(),
                    )
                }
            };
            survey.hear(filter.key(), standing, why);
        }
    }

    fn simulate_in(&self, session: &Session<'_>, payload_bytes: Option<u64>) -> Simulation {
        let (mut rejections, mut lines) = (Vec::new(), Vec::new());
        let mut tell = |filter: &Compiled, answer: &str, shows_selector: bool| {
            lines.push(format!("filter {}: {answer}", Quoted(filter.name())));
            let selector = filter.selector.as_ref().filter(|_| shows_selector);
            let clauses = selector.map(|it| session.explain(it).to_string()).unwrap_or_default();
            lines.extend(clauses.lines().map(|line| format!("    {line}")));
        };
        let result = self.subject(session, payload_bytes).and_then(|subject| {
            let Some(subject) = subject else { return Ok(None) };
            let mut placed = Placement::default();
            let chosen = self.walk(&subject, |filter, miss| {
                let rejection = Rejection::new(filter, miss, &subject);
                tell(filter, &format!("no, {}", rejection.text), matches!(miss, Miss::Selector));
                rejections.push(rejection);
            });
            if let Some(last) = self.current.filters.get(rejections.len()) {
                tell(last, if chosen.is_ok() { "yes" } else { "its selector has no answer" }, true);
            }
            self.name_queue(&subject, chosen?, &mut Turn::default(), &mut placed);
            Ok(Some(placed))
        });
        Simulation::conclude(rejections, result, lines)
    }
}
