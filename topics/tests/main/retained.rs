//! Retained publications and subscription levels, on one node.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, UNIX_EPOCH};

use proptest::prelude::*;
use trommel_selector::Clock;
use trommel_topics::{
    DeliveryRule, Message, OpenMode, Publication, PublishOptions, Replay, Scheme, Scratch,
    Subscription, TopicObject, Topics, WildcardRule,
};

use crate::support::*;

/// Publishes and commits.
fn send(topics: &Topics, message: &Message<'_>) -> Publication {
    let publication = publish(topics, message);
    topics.retain(message, &publication).unwrap();
    publication
}

fn holding(held: &[(&str, &'static str)]) -> Topics {
    let topics = filtering();
    held.iter().for_each(|(topic, body)| drop(send(&topics, &retained(topic, body))));
    topics
}

/// Each copy as `topic=body`.
fn copies(replay: &Replay) -> String {
    let show = |(copy, _): (&Message<'_>, _)| {
        format!("{}={}", copy.topic().unwrap(), String::from_utf8_lossy(copy.buffer()))
    };
    replay.copies().map(show).collect::<Vec<_>>().join(" ")
}

fn join(topics: &Topics, subscription: Subscription) -> String {
    copies(&topics.replay(topics.subscribe(subscription).unwrap()).unwrap())
}

fn is_marked(message: &Message<'_>, publication: &Publication) -> bool {
    let (_, bytes) = publication.subscriber(0).unwrap().to_mq(message).unwrap();
    String::from_utf8_lossy(&bytes).contains("<Ret")
}

fn on_level(name: &str, level: u8) -> Subscription {
    to(name, "a").sub_level(level)
}

fn at_level(mut message: Message<'static>, level: u8) -> Message<'static> {
    message.set_pub_level(level).unwrap();
    message
}

#[test]
fn a_live_copy_is_not_marked_and_a_replayed_one_is() {
    let (topics, message) = (Topics::new(), retained("a", "A"));
    topics.subscribe(to("S", "a")).unwrap();
    let live = send(&topics, &message);
    assert!(names(&live) == ["S"] && !is_marked(&message, &live));

    let replay = topics.replay(topics.subscribe(to("late", "a")).unwrap()).unwrap();
    let (copy, delivery) = replay.copies().next().unwrap();
    assert!(copies(&replay) == "a=A" && names(delivery) == ["late"] && is_marked(copy, delivery));
}

#[test]
fn only_a_retained_publication_replaces_the_last() {
    let topics = holding(&[("a", "A")]);
    send(&topics, &with_body("a", "B"));
    assert_eq!(join(&topics, to("", "a")), "a=A");
    send(&topics, &retained("a", "C"));
    assert_eq!(join(&topics, to("", "a")), "a=C");
    send(&topics, &retained("a", ""));
    assert_eq!((join(&topics, to("", "a")), topics.retained_count()), ("a=".into(), 1));
}

#[test]
fn a_replay_follows_wildcards_and_blocks() {
    let topics = holding(&[("a/x", "1"), ("a/y", "2"), ("b", "3"), ("ab", "4")]);
    assert_eq!(join(&topics, to("", "a/#")), "a/x=1 a/y=2");
    assert_eq!(join(&topics, to("", "a*").scheme(Scheme::Char)), "a/x=1 a/y=2 ab=4");
    topics.define([TopicObject::new("X", "a/x").wildcard(WildcardRule::Block)]).unwrap();
    assert_eq!(join(&topics, to("", "a/#")), "a/y=2");
}

#[test]
fn a_selector_sees_only_the_last_publication() {
    let topics = Topics::new();
    for n in [1, 2] {
        send(&topics, retained("a", "").set_property("n", n).unwrap());
    }
    assert_eq!(join(&topics, to("", "a").selector("n = 1")), "");
    assert_eq!(join(&topics, to("", "a").selector("n = 2 AND MQIsRetained")), "a=");
}

#[test]
fn a_body_that_a_filter_cannot_read_fails_the_subscription() {
    let topics = holding(&[("a", "<broken")]);
    let id = topics.subscribe(to("S", "a").selector("Body.a = 1")).unwrap();
    assert_eq!((refusal(topics.replay(id)), topics.subscription_count()), (2554, 0));
}

#[test]
fn new_publications_only_gets_no_replay() {
    let topics = holding(&[("a", "A")]);
    assert_eq!(join(&topics, to("S", "a").new_publications_only(true)), "");
    assert_eq!(names(&send(&topics, &retained("a", "B"))), ["S"]);
}

#[test]
fn resuming_and_altering_replay_nothing() {
    let (topics, durable) = (holding(&[("a", "A")]), to("S", "a").durable(true));
    assert_eq!(join(&topics, durable.clone()), "a=A");
    for mode in [OpenMode::Resume, OpenMode::Alter] {
        let id = topics.open(durable.clone().destination("Q"), mode).unwrap().id();
        assert_eq!(copies(&topics.replay(id).unwrap()), "");
        topics.close(id).unwrap();
    }
}

#[test]
fn a_subscription_on_request_gets_nothing_in_any_other_way() {
    let topics = Topics::new();
    let id = topics.subscribe(to("S", "a/#").on_request(true)).unwrap();
    assert_eq!(refusal(topics.request(id)), 2437);
    for message in [retained("a/x", "1"), retained("a/y", "2"), with_body("a/x", "3")] {
        assert_eq!(names(&send(&topics, &message)), [""; 0]);
    }
    assert_eq!(join(&topics, to("late", "a/#").on_request(true)), "");
    for _ in 0..2 {
        assert_eq!(copies(&topics.request(id).unwrap()), "a/x=1 a/y=2");
    }
    assert_eq!(refusal(topics.request(topics.subscribe(to("plain", "a/#")).unwrap())), 2046);
}

#[test]
fn on_request_excludes_new_publications_only_and_a_higher_level() {
    let (topics, asking) = (Topics::new(), to("S", "a").on_request(true));
    assert_eq!(refusal(topics.subscribe(asking.clone().new_publications_only(true))), 2046);
    assert_eq!(refusal(topics.subscribe(asking.sub_level(2))), 2046);
}

#[test]
fn a_retained_publication_ages_and_expires() {
    let seconds = Arc::new(AtomicU64::new(0));
    let read = seconds.clone();
    let clock = Clock::new(move || UNIX_EPOCH + Duration::from_secs(read.load(Relaxed)));
    let (topics, mut message) = (topics_with(|it| it.settings.clock = clock), retained("a", "A"));
    message.md_mut().set_expiry(100);
    send(&topics, &message);
    seconds.store(4, Relaxed);
    let replay = topics.replay(topics.subscribe(to("", "a")).unwrap()).unwrap();
    assert!(replay.copies().map(|(copy, _)| copy.md().expiry()).eq([60]));
    seconds.store(11, Relaxed);
    assert_eq!((join(&topics, to("", "a")), topics.retained_count()), (String::new(), 0));
}

#[test]
fn clearing_takes_wildcards() {
    let topics = holding(&[("a/b/z", "1"), ("a/b/c/z", "2"), ("a/q", "3")]);
    assert_eq!([(); 2].map(|()| topics.clear_retained("a/b/#/z").unwrap()), [2, 0]);
    assert_eq!(join(&topics, to("", "#")), "a/q=3");
}

#[test]
fn a_publication_that_nobody_gets_is_held_with_a_warning() {
    let (topics, message, mut scratch) = (Topics::new(), retained("a", "A"), Scratch::new());
    let asking = PublishOptions::new().warn_if_unmatched(true);
    let publication = topics.publish_with(&message, &asking, &mut scratch);
    topics.retain(&message, publication).unwrap();
    assert_eq!((publication.warning().code(), topics.retained_count()), (2550, 1));
}

#[test]
fn a_full_store_refuses_the_publication_but_not_a_replacement() {
    let by_count = topics_with(|options| options.retained_publications = 1);
    let by_size = topics_with(|options| options.retained_bytes = 3000);
    let large = "x".repeat(2000).leak();
    for topics in [by_count, by_size] {
        topics.subscribe(to("S", "#")).unwrap();
        send(&topics, &retained("a", large));
        let refused = send(&topics, &retained("b", large));
        assert_eq!((refused.reason().code(), names(&refused).len()), (2479, 0));
        assert_eq!(names(&send(&topics, &retained("a", large))), ["S"]);
        topics.clear_retained("a").unwrap();
        assert_eq!(names(&send(&topics, &retained("b", large))), ["S"]);
    }
}

#[test]
fn a_replay_that_cannot_be_delivered_ends_the_new_subscription() {
    let topics = holding(&[("a", "A")]);
    let replay = topics.replay(topics.subscribe(to("S", "a")).unwrap()).unwrap();
    assert_eq!((topics.abandon(&replay).reason().code(), topics.subscription_count()), (2526, 0));
}

#[test]
fn a_publication_that_is_backed_out_is_not_held() {
    let topics = holding(&[("a", "A")]);
    topics.define([TopicObject::new("T", "a").non_persistent_delivery(DeliveryRule::All)]).unwrap();
    let id = topics.subscribe(to("S", "a")).unwrap();
    assert_eq!(refusal(publish(&topics, &retained("a", "B")).settle(&[id])), 2502);
    topics.subscribe(to("filter", "a").selector("Body.a = 1")).unwrap();
    assert_eq!(send(&topics, &retained("a", "<broken")).reason().code(), 2554);
    assert_eq!(join(&topics, to("", "a")), "a=A");
}

#[test]
fn only_the_highest_level_that_is_not_above_the_publications_gets_it() {
    let topics = Topics::new();
    topics.subscribe_all([on_level("I", 9), on_level("J", 5), to("S", "a")]);
    for (level, expected) in [(9, "I"), (8, "J"), (5, "J"), (4, "S"), (1, "S"), (0, "")] {
        assert_eq!(names(&publish(&topics, &at_level(on("a"), level))).join(" "), expected);
    }
}

#[test]
fn level_0_gets_what_nobody_else_does() {
    let topics = Topics::new();
    let ids = topics.subscribe_all([to("S", "a"), to("T", "#"), on_level("Z", 0)]);
    assert_eq!(reached(&topics, "a"), "S T");
    ids.into_iter().take(2).for_each(|id| topics.unsubscribe(id.unwrap()).unwrap());
    assert_eq!(reached(&topics, "a"), "Z");
}

#[test]
fn an_interceptor_with_a_false_selector_lets_the_publication_pass() {
    let topics = Topics::new();
    topics.subscribe_all([on_level("I", 9).selector("n = 1"), to("S", "a")]);
    assert_eq!(reached(&topics, "a"), "S");
}

#[test]
fn an_intercepted_publication_is_held_once_it_reaches_level_1() {
    let topics = Topics::new();
    topics.subscribe_all([on_level("I", 9), to("S", "a")]);
    assert_eq!(names(&send(&topics, &retained("a", "A"))), ["I"]);
    assert_eq!(topics.retained_count(), 0);
    assert_eq!(names(&send(&topics, &at_level(retained("a", "A"), 8))), ["S"]);
    assert_eq!([join(&topics, on_level("J", 9)), join(&topics, to("", "a"))], ["", "a=A"]);
}

#[test]
fn a_level_cannot_be_altered() {
    let (topics, durable) = (Topics::new(), to("S", "a").durable(true));
    topics.subscribe(durable.clone()).unwrap();
    assert_eq!(refusal(topics.open(durable.sub_level(2), OpenMode::Alter)), 2512);
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_replay_has_the_topics_that_publishing_would_reach(
        held in prop::collection::btree_set("[ab.]{1,2}(/[ab.]{0,1}){0,3}", 0..12),
        pattern in "[ab+#](/[ab+#]{0,1}){0,3}",
    ) {
        let topics = Topics::new();
        held.iter().for_each(|topic| drop(send(&topics, &retained(topic, ""))));
        let replayed = join(&topics, to("S", &pattern));
        let live: Vec<_> = held.iter().filter(|topic| reached(&topics, topic) == "S").collect();
        let expected: Vec<_> = live.iter().map(|topic| format!("{topic}=")).collect();
        prop_assert_eq!(replayed, expected.join(" "));
        prop_assert_eq!(topics.clear_retained(&pattern).unwrap(), live.len());
    }
}
