//! Sets of rules in which message `k` is for rule `k` alone. In a form, `#` stands for `k`.

use trommel_engine::replication::Rule;
use trommel_engine::routing::{AddressPattern, Filter, PriorityConfig, Router};
use trommel_engine::{Config, Message, Scheme, Subscription};

#[derive(Clone, Copy)]
pub enum Form {
    Selector(&'static str),
    CharacterTopic(&'static str),
    FilterBySelector,
    FilterBySender,
    FilterByContext,
    ReplicationBySelector,
    ReplicationSource(&'static str),
    RouterSource(&'static str),
}

pub const CLIFFS: [(&str, Form); 17] = [
    (
        "ranges inside FOR ANY",
        Form::Selector("FOR ANY Body.O.Line[] AS L (L.Qty > # AND L.Qty < # + 2)"),
    ),
    (
        "EXISTS with WHERE",
        Form::Selector("EXISTS(SELECT * FROM Body.O.Line[] AS L WHERE L.Sku = '#')"),
    ),
    (
        "COUNT with WHERE",
        Form::Selector(
            "(SELECT COUNT(*) FROM Body.O.Line[] AS L WHERE L.Qty > 0 AND L.Sku = '#') > 0",
        ),
    ),
    ("a scaled field", Form::Selector("rate * # BETWEEN 999999 AND 1000001")),
    ("a shifted field", Form::Selector("Body.O.Total - # BETWEEN 0 AND 0.5")),
    ("field against field", Form::Selector("a > b + # AND a < b + # + 2")),
    (
        "the same in a body",
        Form::Selector("Body.O.Total > Body.O.Paid + # - 1 AND Body.O.Total < Body.O.Paid + # + 1"),
    ),
    ("character topics", Form::CharacterTopic("x/zone#-*")),
    ("the same, open at the start", Form::CharacterTopic("*/zone#-?")),
    ("priority by selector", Form::FilterBySelector),
    ("priority by sender", Form::FilterBySender),
    ("priority by context", Form::FilterByContext),
    ("replication by selector", Form::ReplicationBySelector),
    ("replication by source", Form::ReplicationSource("APP#.*")),
    ("the same, by its end", Form::ReplicationSource("*.IN#")),
    ("routers by source", Form::RouterSource("APP#.*")),
    ("the same, by its middle", Form::RouterSource("APP*.IN#")),
];

impl Form {
    /// Rule `k` puts to the queue `Q<k>`, and they count from 1.
    pub fn configuration(self, rules: usize) -> Config {
        let (mut config, mut priority) = (Config::new(), PriorityConfig::default());
        config.set_content_filtering(true);
        for k in 1..=rules {
            let (queue, spelt) = (format!("Q{k}"), |form: &str| form.replace('#', &k.to_string()));
            let subscription = Subscription::new(&queue).destination(&queue);
            let filter = Filter::new(&queue).destination(&queue);
            match self {
                Form::Selector(form) => {
                    _ = config.add_subscription(subscription.selector(spelt(form)))
                }
                Form::CharacterTopic(form) => {
                    config.add_subscription(subscription.topic(spelt(form)).scheme(Scheme::Char));
                }
                Form::FilterBySelector => priority.filter.push(filter.selector(spelt("acct = #"))),
                Form::FilterBySender => {
                    priority.filter.push(filter.sender(AddressPattern::new().service(spelt("S#"))));
                }
                Form::FilterByContext => priority.filter.push(filter.eoio_queue(spelt("C#_*"))),
                Form::ReplicationBySelector => {
                    config.add_replication_rule(
                        Rule::new("APP*", [queue]).selector(&spelt("acct = #")),
                    );
                }
                Form::ReplicationSource(form) => {
                    _ = config.add_replication_rule(Rule::new(&spelt(form), [queue]))
                }
                Form::RouterSource(form) => {
                    _ = config.add_router(Router::new(spelt(form)).route("acct > 0", queue))
                }
            }
        }
        if !priority.filter.is_empty() {
            config.set_priority(priority);
        }
        config
    }

    pub fn message(self, k: usize) -> anyhow::Result<Message<'static>> {
        let (mut message, number) = (Message::new(), k as i64);
        let other = "<Line><Sku>none</Sku><Qty>0</Qty></Line>";
        let line = format!("<Line><Sku>{k}</Sku><Qty>{}</Qty></Line>", k + 1);
        let body = format!("<O><Total>{k}.25</Total><Paid>0.25</Paid>{other}{line}{other}</O>");
        message.set_buffer(body.into_bytes()).set_topic(&format!("x/zone{k}-7"));
        message.set_queue(&format!("APP{k}.IN{k}")).set_property("acct", number)?;
        message
            .set_property("a", number + 8)?
            .set_property("b", 7)?
            .set_property("rate", 1e6 / k as f64)?;
        match self {
            Form::FilterBySender => message.xi_mut().sender.service = format!("S{k}"),
            Form::FilterByContext => {
                let xi = message.xi_mut();
                (xi.qos, xi.context) =
                    (trommel_message::QualityOfService::ExactlyOnceInOrder, format!("C{k}_1"));
            }
            _ => {}
        }
        Ok(message)
    }
}
