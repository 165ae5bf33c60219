//! The one call, and what it counts.

use trommel_engine::{Batch, Message, Mqmd, Reason, Scratch};
use trommel_message::Rfh2;

use crate::support::*;

const CONFIG: &str = r#"
content_filtering = { enabled = true, evaluation_threads = 2 }
limits.message_bytes = 200
durable.in_memory = true
subscription = [
  { id = "all" },
  { id = "large", topic = "orders", selector = "Body.Order.Qty > 3" },
  { id = "news", topic = "news" },
]
"#;

#[test]
fn an_outcome_serialises_as_a_line_of_run() {
    let engine = engine(CONFIG);
    let line = |body: &str| serde_json::to_string(&process(&engine, "orders", body)).unwrap();
    assert_eq!(
        line("<Order><Qty>5</Qty></Order>"),
        r#"{"reason":0,"subscribers":["all","large"],"errors":[],"fate":"delivered"}"#
    );
    let start = r#"{"reason":2554,"subscribers":[],"errors":[{"part":"topics","id":"large","reason":2554,"text":""#;
    assert!(line("<Order>").starts_with(start));
    let start =
        r#"{"reason":2031,"subscribers":[],"errors":[{"part":"message","id":null,"reason":2031,"#;
    assert!(line(&" ".repeat(201)).starts_with(start));
    assert_eq!(
        process(&engine, "orders", &" ".repeat(201)).check().unwrap_err().reason().code(),
        2031
    );
}

#[test]
fn counters_add_up_over_threads() {
    let (engine, mut batch) = (engine(CONFIG), Batch::new());
    let message = |body: &&'static str| {
        let mut message = Message::new();
        message.set_topic("orders").set_buffer(body.as_bytes());
        message
    };
    let bodies = ["<Order><Qty>5</Qty></Order>", "<Order/>", "<Order>"];
    let messages: Vec<Message<'_>> = bodies.iter().cycle().take(300).map(message).collect();
    let found = engine.process_batch(&messages, &mut batch).iter().map(listed);
    assert!(found.eq(["all large", "all", ""].into_iter().cycle().take(300)));
    engine.explain(&messages[0]);
    let counters = engine.counters();
    assert_eq!((counters.messages, counters.matches, counters.refused), (300, 300, 100));
    assert_eq!(Vec::from_iter(counters.errors), [(Reason::CONTENT_ERROR, 100)]);
}

#[test]
fn an_explanation_covers_every_subscription() {
    let mut message = Message::new();
    message.set_topic("orders").set_buffer(b"<Order><Qty>2</Qty></Order>".as_slice());
    let text = engine(CONFIG).explain(&message).to_string();
    for line in [
        "subscription `all` to `#`: yes, the topic matches\n",
        "subscription `large` to `orders`: no, the selector is false\n    ",
        "subscription `news` to `news`: no, the topic does not match\n",
        "verdict: delivered, so commit, with 1 subscriber\n",
    ] {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn only_a_publish_command_has_an_outcome() {
    let (engine, mut scratch) = (engine(CONFIG), Scratch::new());
    for (command, subscribers) in [("RegSub", None), ("Publish", Some(3))] {
        let (mut md, mut header) = (Mqmd::new(), Rfh2::new());
        header.add("psc.Command", command).unwrap().add("psc.Topic", "news").unwrap();
        let buffer = header.prepend(&mut md, b"");
        let (reply, outcome) = engine.command(&Message::from_mq(md, buffer), &mut scratch);
        assert_eq!(
            (reply.reason(), outcome.map(|o| o.subscribers().len())),
            (Reason::NONE, subscribers)
        );
    }
}

#[test]
fn a_batch_keeps_the_order_of_its_messages() {
    use trommel_engine::{Batch, Message, Subscription};
    let engine = engine("content_filtering = { evaluation_threads = 3, validation_threads = 2 }");
    let topic = |n: u64| format!("t/{}", n % 50);
    let wanted =
        |n| Subscription::new("").topic(topic(n)).selector(format!("n = {n}")).user_data(n);
    assert!(engine.subscribe_all((0..5000).map(wanted)).iter().all(Result::is_ok));
    let message = |n: u64| {
        let mut message = Message::new();
        message.set_topic(&topic(n)).set_property("n", n as i64).unwrap();
        message
    };
    let mut batch = Batch::new();
    for count in [5000, 0, 7] {
        let messages: Vec<_> = (0..count).map(message).collect();
        let outcomes = engine.process_batch(&messages, &mut batch);
        let found = outcomes.iter().flat_map(|it| it.subscribers()).map(|to| to.user_data());
        assert!(outcomes.len() == messages.len() && found.eq(0..count));
    }
}
