//! Why each subscription does or does not get a message.

use std::cell::OnceCell;
use std::fmt;

use ahash::AHashMap;
use trommel_message::Message;
use trommel_message::internal::{Quoted, View};
use trommel_selector::internal::{Key, Session, Syntax, Walk};
use trommel_selector::{Scratch, Truth};

use crate::matching::address::{Address, Exclusion};
use crate::provider::NO_PROVIDER;
use crate::state::snapshot::Snapshot;
use crate::subscriptions::stored::LiveSubscription;
use crate::{Error, PublishOptions};

/// Each subscription's answer to one message. It displays as text for people, which shows
/// values from the message.
#[derive(Clone, Debug)]
pub struct Explanation(Vec<String>);

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

/// For each subscription whose pattern matches: why it is passed by all the same, if it is.
type Reached = AHashMap<u64, Option<String>>;

impl Snapshot {
    pub(crate) fn explain(&self, message: &Message<'_>) -> Explanation {
        let (mut lines, mut scratch) = (Vec::new(), Scratch::new());
        match View::admit(message, &self.settings().read) {
            Ok(()) => {
                self.explain_in(&Session::new(message, self.settings(), &mut scratch), &mut lines)
            }
            Err(refusal) => lines.push(format!("the publication is refused: {refusal}")),
        }
        Explanation(lines)
    }

    pub fn explain_in(&self, session: &Session<'_>, lines: &mut Vec<String>) {
        if !self.passes_over(session.view())
            && let Err(refusal) = self.explain_each(session, lines)
        {
            lines.push(format!("the publication is refused: {refusal}"));
        }
    }

    fn explain_each(&self, session: &Session<'_>, lines: &mut Vec<String>) -> Result<(), Error> {
        let mut reached = Reached::new();
        self.for_each_address(session.view(), &PublishOptions::new(), |address, _| {
            let object = Quoted(&self.tree.at(address.topic).object);
            lines.push(match address.topic {
                Some(topic) => format!("topic {}, under topic object {object}", Quoted(topic)),
                None => "no topic, which only `#` matches".to_owned(),
            });
            self.admit(&address, session.view())?;
            self.reach(&address, &mut reached);
            Ok(())
        })?;
        for entry in self.in_order() {
            let (answer, details) = match reached.remove(&entry.id) {
                None => ("no, the topic does not match".to_owned(), String::new()),
                Some(Some(exclusion)) => (format!("no, {exclusion}"), String::new()),
                Some(None) => self.explain_selector(entry, session),
            };
            let (name, topic) = (Quoted(entry.name()), Quoted(entry.topic()));
            lines.push(format!("subscription {name} to {topic}: {answer}"));
            lines.extend(details.lines().map(|line| format!("    {line}")));
        }
        Ok(())
    }

    /// Whether any subscription's selector would be asked.
    pub(crate) fn reaches_any(&self, address: &Address<'_>) -> bool {
        let mut reached = Reached::new();
        self.reach(address, &mut reached);
        reached.values().any(Option::is_none)
    }

    fn reach(&self, address: &Address<'_>, reached: &mut Reached) {
        let (mut walk, now) = (Walk::default(), OnceCell::new());
        let mut key = Key::new(Syntax::MQ, address.topic.unwrap_or("").as_bytes(), &mut walk);
        for part in self.subscriptions.parts() {
            let table = part.segment();
            table.find(&mut key, |group| {
                for (_, record) in table.members(group).filter(|(_, r)| part.is_live(r.position)) {
                    let exclusion = address.excludes(table.entry(record), self, &now);
                    if reached.get(&record.id) != Some(&None) {
                        reached.insert(record.id, exclusion.map(|why| self.describe(why)));
                    }
                }
            });
        }
    }

    fn describe(&self, exclusion: Exclusion<'_>) -> String {
        match exclusion {
            Exclusion::Blocked(topic) => {
                format!("WILDCARD(BLOCK) on {} hides the topic from it", Quoted(topic))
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

    fn explain_selector(
        &self,
        entry: &LiveSubscription,
        session: &Session<'_>,
    ) -> (String, String) {
        let Some(selector) = &entry.selector else {
            return ("yes, the topic matches".into(), String::new());
        };
        if self.check_provider(entry).is_err() {
            return (format!("no answer, {NO_PROVIDER}"), String::new());
        }
        let answer = match (session.decide(selector), session.evaluate(selector)) {
            (Ok(true), _) => "yes, the selector is true".into(),
            (Ok(false), Ok(truth @ (Truth::False | Truth::Unknown))) => {
                format!("no, the selector is {truth}")
            }
            (Ok(false), _) => "no, the selector cannot be true".into(),
            (Err(cause), _) => format!("no answer, {}", cause.reason()),
        };
        (answer, session.explain(selector).to_string())
    }
}
