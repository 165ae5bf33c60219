//! What the host is told to put, and what it hears back.

use trommel_topics::{
    DeliveryRule, Persistence, Priority, PublishOptions, Scratch, SubscriptionId, TopicObject,
    Topics,
};

use crate::support::*;

#[test]
fn a_copy_has_its_own_descriptor() {
    let topics = Topics::new();
    topics
        .define([TopicObject::new("T", "t").default_priority(3).default_persistence(true)])
        .unwrap();
    topics.subscribe_all([
        to("plain", "t").destination("A.IN").queue_manager("QM2").sub_user_data("note"),
        to("fixed", "t")
            .priority(Priority::Fixed(8))
            .persistence(Persistence::NotPersistent)
            .correl_id(b"id"),
        to("queue", "t").priority(Priority::AsQueue).persistence(Persistence::AsQueue),
    ]);
    let mut message = on("t");
    let md = message.md_mut();
    md.set_report(0x3F00);
    md.set_backout_count(2);
    md.set_expiry(600);
    md.set_msg_id(b"original").unwrap();
    md.set_correl_id(b"theirs").unwrap();
    let publication = publish(&topics, &message);
    let copies: Vec<_> = publication.subscribers().map(|to| to.md(message.md())).collect();
    let varying = copies.iter().map(|md| (md.priority(), md.persistence(), &md.correl_id()[..3]));
    assert!(varying.eq([(3, 1, &b"the"[..]), (8, 0, b"id\0"), (-1, 2, b"the")]));
    for md in &copies {
        assert_eq!(
            (md.report(), md.backout_count(), md.expiry(), md.msg_id()),
            (0, 0, 600, &[0; 24][..])
        );
    }
    let first = publication.subscriber(0).unwrap();
    assert_eq!(
        [first.destination(), first.queue_manager(), first.sub_user_data()],
        ["A.IN", "QM2", "note"]
    );
    message.md_mut().set_priority(6);
    assert_eq!(first.md(message.md()).priority(), 6);
}

#[test]
fn the_delivery_rule_decides_between_commit_and_back_out() {
    use DeliveryRule::{All, AllAvailable, AllDurable};
    // The rule if one is set, the persistence, and whether each of the two failures is fatal.
    for (rule, persistence, fatal) in [
        (None, 1, [true, false]),
        (None, 0, [false, false]),
        (Some(All), 0, [true, true]),
        (Some(AllDurable), 0, [true, false]),
        (Some(AllAvailable), 1, [false, false]),
    ] {
        let (topics, object) = (Topics::new(), TopicObject::new("T", "t"));
        let ruled = rule.map(|rule| match persistence {
            1 => object.persistent_delivery(rule),
            _ => object.non_persistent_delivery(rule),
        });
        topics.define(ruled).unwrap();
        let ids =
            [true, false].map(|is| topics.subscribe(to(&is.to_string(), "t").durable(is)).unwrap());
        let mut message = on("t");
        message.md_mut().set_persistence(persistence);
        let publication = publish(&topics, &message);
        publication.settle(&[]).unwrap();
        let verdicts = ids.map(|id| publication.settle(&[id]).err().map(|e| e.reason().code()));
        assert_eq!(verdicts, fatal.map(|is| is.then_some(2502)), "{rule:?} {persistence}");
        assert_eq!(refusal(publication.settle(&[SubscriptionId::from_raw(99)])), 2428);
    }
}

#[test]
fn the_host_learns_of_the_dead_letter_queue_and_of_no_match() {
    let (topics, mut scratch) = (Topics::new(), Scratch::new());
    topics.define([TopicObject::new("T", "t").use_dlq(false)]).unwrap();
    topics.subscribe(to("s", "t")).unwrap();
    let asking = PublishOptions::new().warn_if_unmatched(true);
    for (topic, uses_queue, warning) in [("t", false, 0), ("u", true, 2550)] {
        let publication = topics.publish_with(&on(topic), &asking, &mut scratch);
        assert_eq!(
            (publication.uses_dead_letter_queue(), publication.warning().code()),
            (uses_queue, warning)
        );
    }
    assert_eq!(publish(&topics, &on("u")).warning().code(), 0);
}
