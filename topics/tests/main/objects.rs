//! Topic objects and what they pass down the tree.

use trommel_message::DefaultDomain;
use trommel_topics::{Scheme, Subscription, TopicObject, Topics, WildcardRule};

use crate::support::*;

#[test]
fn each_attribute_comes_from_the_nearest_object_that_sets_it() {
    let topics = Topics::new();
    topics.subscribe(to("early", "a/#")).unwrap();
    let objects = [
        TopicObject::new("A", "a").publish(false).subscribe(false),
        TopicObject::new("AB", "a/b").publish(true),
        TopicObject::new("ABC", "a/b/c").subscribe(true),
        TopicObject::new("SYSTEM.BASE.TOPIC", "").durable(false),
    ];
    topics.define(objects).unwrap();
    for (topic, reason) in [("a", 2051), ("a/bc", 2051), ("a/b", 0), ("a/b/x/y", 0), ("ab", 0)] {
        assert_eq!(publish(&topics, &on(topic)).reason().code(), reason, "{topic}");
    }
    assert_eq!(reached(&topics, "a/b"), "early");
    assert_eq!(refusal(topics.subscribe(to("", "a/b/x"))), 2503);
    assert_eq!(refusal(topics.subscribe(to("", "a/+/c"))), 2503);
    assert_eq!(refusal(topics.subscribe(to("", "a/b/c*").scheme(Scheme::Char))), 2503);
    assert_eq!(refusal(topics.subscribe(to("d", "a/b/c/#").durable(true))), 2436);
    topics.subscribe(to("", "a/b/c/#")).unwrap();
    topics.subscribe(to("", "+/b")).unwrap();
    topics.delete("A").unwrap();
    assert_eq!(reached(&topics, "a"), "early");
}

#[test]
fn an_object_and_a_string_are_joined() {
    let topics = Topics::new();
    topics.define([TopicObject::new("PRICES", "prices")]).unwrap();
    for (string, whole) in
        [("", "prices"), (" x", "prices"), ("fx", "prices/fx"), ("/b", "prices//b")]
    {
        let id = topics.subscribe(to("", string).topic_object("PRICES")).unwrap();
        assert_eq!(topics.subscription(id).unwrap().topic(), whole);
        topics.unsubscribe(id).unwrap();
    }
    topics.subscribe(Subscription::new("itself").topic_object("PRICES")).unwrap();
    topics.subscribe(to("below", "+/eur").topic_object("PRICES")).unwrap();
    assert_eq!(
        [reached(&topics, "prices"), reached(&topics, "prices/fx/eur")],
        ["itself", "below"]
    );
    let unknown = topics.subscribe(Subscription::new("").topic_object("PRICE")).unwrap_err();
    assert!(unknown.reason().code() == 2085 && unknown.text().contains("did you mean `PRICES`"));
    assert_eq!(refusal(topics.subscribe(to("", "").topic_object("SYSTEM.BASE.TOPIC"))), 2425);
}

#[test]
fn a_bad_definition_changes_nothing() {
    let topics = Topics::new();
    topics.define([TopicObject::new("A", "a")]).unwrap();
    for (object, reason) in [
        (TopicObject::new("A", "other"), 2510),
        (TopicObject::new("B", "a"), 2100),
        (TopicObject::new("B", ""), 2425),
        (TopicObject::new("B".repeat(49), "b"), 2152),
        (TopicObject::new("B", "b").default_priority(10), 2050),
    ] {
        assert_eq!(refusal(topics.define([TopicObject::new("GOOD", "good"), object])), reason);
        assert_eq!(topics.object("GOOD"), None);
    }
    assert_eq!(refusal(topics.delete("B")), 2085);
}

#[test]
fn block_hides_a_subtree_from_wildcards_made_while_it_is_set() {
    let topics = filtering();
    topics.subscribe(to("before", "#")).unwrap();
    topics.define([TopicObject::new("F", "s/f").wildcard(WildcardRule::Block)]).unwrap();
    for pattern in ["#", "s/#", "s/+/x", "s/#/x", "s/f/#", "s/f/+", "s/f/x"] {
        topics.subscribe(to(pattern, pattern)).unwrap();
    }
    topics.subscribe(to("chars", "s/f*").scheme(Scheme::Char)).unwrap();
    // Being hidden from it, the topic's empty or broken bodies are no concern of this one.
    topics.subscribe(to("body", "#").selector("Body.A = 1")).unwrap();
    let expected = "before s/f/# s/f/+ s/f/x";
    assert_eq!(names(&publish(&topics, &with_body("s/f/x", "<broken"))).join(" "), expected);
    assert_eq!(reached(&topics, "s/fg/x"), "before # s/# s/+/x s/#/x chars");
    assert!(topics.explain(&on("s/f/x")).to_string().contains("WILDCARD(BLOCK) on `s/f`"));
    topics.delete("F").unwrap();
    topics.subscribe(to("after", "#")).unwrap();
    assert_eq!(reached(&topics, "s/f/x"), format!("{expected} after"));
}

#[test]
fn a_topic_may_choose_the_parser() {
    let topics = filtering();
    topics
        .define([TopicObject::new("EVENTS", "events").default_domain(DefaultDomain::Json)])
        .unwrap();
    topics.subscribe(to("s", "#").selector("Root.JSON.Data.n = 1")).unwrap();
    assert_eq!(names(&publish(&topics, &with_body("events/card", r#"{"n":1}"#))), ["s"]);
    assert_eq!(publish(&topics, &with_body("orders", r#"{"n":1}"#)).reason().code(), 2554);
}

/// They are defined in another crate, where cargo-semver-checks does not look for them.
#[test]
fn errors_and_warnings_keep_their_released_paths_and_methods() {
    use trommel_topics::{Error, Reason, Warning};
    let refusal: Error = Topics::new().delete("NONE").unwrap_err();
    let _: &(dyn std::error::Error + Send + Sync) = &refusal.clone();
    assert!(refusal.text().contains("NONE") && refusal.reason() == Reason::UNKNOWN_OBJECT_NAME);
    assert_eq!((refusal.file(), refusal.line(), refusal.carets()), (None, None, None));
    assert!(refusal.compile_error().is_none());
    let forcing = TopicObject::new("A", "a").proxy_sub(trommel_topics::ProxySub::Force);
    let nested = [forcing.cluster("EAST"), TopicObject::new("B", "a/b").cluster("WEST")];
    let warnings: Vec<Warning> = Topics::new().define(nested).unwrap();
    assert!(warnings[0].to_string().contains(warnings[0].text()) && !warnings[0].code().is_empty());
    assert_eq!((warnings[0].file(), warnings[0].line(), warnings[0].carets()), (None, None, None));
}
