//! What the scripts come to, and what is suspect in that.

use std::collections::BTreeMap;

use trommel_definitions::internal::{Allowed, Defined, Place, warning};
use trommel_message::internal::{Quoted, check_mq_name};

use super::Import;
use super::attributes::{QueueAlias, Sub, Topic, Unused};
use crate::{Alias, Subscription, TopicObject, Warning};

#[derive(Clone, Default)]
pub(crate) struct Imported {
    pub topics: Vec<Defined<TopicObject>>,
    pub subscriptions: Vec<Defined<Subscription>>,
    pub aliases: Vec<Defined<Alias>>,
    /// The queue that each alias of a queue leads to.
    pub queue_aliases: BTreeMap<String, String>,
    pub warnings: Vec<Warning>,
}

/// Warns about one object.
struct Critic<'c> {
    kind: &'static str,
    name: &'c str,
    place: &'c Place,
    warnings: &'c mut Vec<Warning>,
}

impl Critic<'_> {
    fn warn(&mut self, code: &'static str, text: &str) {
        let subject = format!("{} {}", self.kind, Quoted(self.name));
        self.warnings.push(warning(code, text, self.place).about(&subject));
    }

    fn warn_of(&mut self, unused: &Unused) {
        unused.0.values().for_each(|text| self.warn("unsupported", text));
    }
}

fn imported<T>(value: T, place: &Place) -> Defined<T> {
    Defined { value, place: place.clone(), is_imported: true }
}

impl Import {
    pub fn result(&self) -> Imported {
        let (mut out, mut warnings) = (Imported::default(), self.warnings.clone());
        for (name, topic, place) in self.topics.live() {
            let mut critic = Critic { kind: "topic object", name, place, warnings: &mut warnings };
            critic.warn_of(&topic.unused);
            let mut object = topic.object.clone();
            object.name.clone_from(name);
            object.stream = self.streams.contains(name).then_some(true);
            object.cap_expiry = object.cap_expiry.or(topic.custom.cap_expiry);
            if object.lacks_hosts() && object.route_directly() {
                let text = "no banner of `dmpmqcfg` names a host of it, so it is routed directly";
                critic.warn("unknown-hosts", text);
            }
            out.topics.push(imported(object, place));
        }
        for (name, sub, place) in self.subscriptions.live() {
            self.criticise(
                sub,
                Critic { kind: "subscription", name, place, warnings: &mut warnings },
            );
            let mut value = sub.subscription.clone();
            value.name.clone_from(name);
            value.topic.get_or_insert_default();
            if sub.is_dumped && value.selector.is_some() {
                value.allow = Allowed::codes().map(String::from).collect();
            }
            out.subscriptions.push(imported(value.durable(true), place));
        }
        for (name, QueueAlias { alias, is_for_topic, custom, unused }, place) in self.aliases.live()
        {
            if *is_for_topic {
                Critic { kind: "alias", name, place, warnings: &mut warnings }.warn_of(unused);
                let (queue, cap_expiry) = (name.clone(), alias.cap_expiry.or(custom.cap_expiry));
                out.aliases.push(imported(Alias { queue, cap_expiry, ..alias.clone() }, place));
            } else if !alias.topic_object.is_empty() {
                out.queue_aliases.insert(name.clone(), alias.topic_object.clone());
            }
        }
        Imported { warnings, ..out }
    }

    fn criticise(
        &self,
        Sub { subscription, is_managed, unused, .. }: &Sub,
        mut critic: Critic<'_>,
    ) {
        critic.warn_of(unused);
        let object = subscription.topic_object.as_deref().and_then(|name| self.topics.get(name));
        let string = subscription.topic.as_deref().unwrap_or("");
        if object.is_some_and(|Topic { object, .. }| starts_with_levels(string, &object.string)) {
            let text = "TOPICSTR starts with the string of TOPICOBJ, which is put before it again";
            critic.warn("repeated-prefix", text);
        }
        if subscription.destination.is_none() {
            let cause = match is_managed {
                true => "DESTCLAS(MANAGED) makes no queue here",
                false => "it has no DEST",
            };
            let text = format!("{cause}, so its copies go to a queue with the subscription's name");
            critic.warn("no-destination", &text);
        }
        let alias = subscription.destination.as_deref().and_then(|name| self.aliases.get(name));
        if alias.is_some_and(|alias| alias.is_for_topic) {
            critic.warn(
                "unsupported",
                "DEST is an alias of a topic, and a copy is not published again here",
            );
        }
        for name in [&subscription.destination, &subscription.queue_manager].into_iter().flatten() {
            if let Err(cause) = check_mq_name(name) {
                critic.warn("invalid-name", &format!("{} {cause}", Quoted(name)));
            }
        }
    }
}

fn starts_with_levels(string: &str, prefix: &str) -> bool {
    let rest = string.strip_prefix(prefix).filter(|_| !prefix.is_empty());
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
