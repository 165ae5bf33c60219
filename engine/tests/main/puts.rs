//! The puts of an outcome.

use std::borrow::Cow;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::json;
use trommel_engine::topics::Proxy;
use trommel_engine::{
    Batch, Message, Mqmd, Outcome, PublishOptions, PutKind, Reason, Scratch, SubscriptionId,
};

use crate::support::{engine, listed};

const DEFINITIONS: [&str; 11] = [
    "[[subscription]]\nid = 'plain'",
    "[[subscription]]\nid = 'far'\ndestination = 'Q'\nqueue_manager = 'QM2'\npriority = 7\ndurable = false",
    "[[subscription]]\nid = 'some'\nselector = 'n > 1'\ndestination = 'Q'\ncorrel_id = '0a'",
    "[[subscription]]\nid = 'body'\nselector = 'Body.N > 1'\npersistence = 'persistent'",
    "[[priority.filter]]\nname = 'fast'\nselector = 'n > 2'\npriority = 9\ndestination = 'FAST'",
    "[[priority.filter]]\nname = 'slow'\nselector = 'n = 1'\nprefix = 'XBT9'",
    "[[binding]]\nexchange = 'x'\nqueue = 'BOUND'",
    "[[binding]]\nexchange = 'x'\nqueue = 'DESK'\nselector = 'n = 3'",
    "[[router]]\nsource = 'I*'\nroutes = [{ selector = 'n > 1', queue = 'DESK' }]\notherwise = 'priority:'",
    "[[replication]]\nname = 'audit'\nsource = 'IN'\ntargets = ['A', 'B']\nClearROCOA = true",
    "[[replication]]\nname = 'must'\nsource = 'IN'\ntargets = ['C']\nMustDuplicate = true",
];

/// Kind, name, queue, queue manager, descriptor, and whether it is required.
type Expected<'a> = (PutKind, &'a str, &'a str, &'a str, Mqmd, bool);

fn implied<'a>(
    outcome: &'a Outcome,
    message: &Message<'_>,
    router: Option<&'a str>,
    has_priority_put: bool,
) -> Vec<Expected<'a>> {
    let (mut all, md) = (Vec::new(), message.md());
    let is_required = |id: SubscriptionId| outcome.publication().settle(&[id]).is_err();
    for to in outcome.subscribers() {
        let queue = if to.destination().is_empty() { to.name() } else { to.destination() };
        let (manager, required) = (to.queue_manager(), is_required(to.id()));
        all.push((PutKind::Subscriber, to.name(), queue, manager, to.md(md), required));
    }
    for to in outcome.publication().forwards() {
        let (node, mut md) = (to.node(), md.clone());
        md.set_report(0);
        all.push((PutKind::Forward, node, "TROMMEL.FORWARDS", node, md, is_required(to.id())));
    }
    let mut carried = md.clone();
    carried.set_report(0);
    if let Some(placed) = outcome.priority() {
        placed.priority().into_iter().for_each(|priority| carried.set_priority(priority));
        let (name, queue) = (placed.filter().unwrap_or(""), placed.queue().as_str());
        let queue = placed.destination().unwrap_or(queue);
        all.extend(
            has_priority_put.then(|| (PutKind::Priority, name, queue, "", carried.clone(), true)),
        );
    }
    for queue in outcome.queues().iter() {
        all.push((PutKind::Queue, router.unwrap_or("x"), queue, "", carried.clone(), true));
    }
    for copy in outcome.replicas() {
        let md = copy.md().clone();
        all.push((PutKind::Replica, copy.rule(), copy.queue(), "", md, copy.must_duplicate()));
    }
    all
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_puts_are_what_each_part_answers(
        definitions in subsequence(&DEFINITIONS[..], 0..=DEFINITIONS.len()),
        nodes in subsequence(&["PARIS", "ROME"][..], 0..=2),
        rule in select(&["all", "all-dur", "all-avail"][..]),
        (n, body) in (0..4, select(&["<N>1</N>", "<N>2</N>", "<N>2</N>", "<N"][..])),
        (report, priority, persistence) in (select(&[0, 0x900][..]), -1..10, 0..3),
        uses_dlq: bool,
    ) {
        let hub = engine(&format!(
            "content_filtering.enabled = true\nexchange = [{{ name = 'x', type = 'fanout' }}]\n\
             [[topic]]\nname = 'T'\nstring = 't'\ncluster = 'C'\nuse_dlq = {uses_dlq}\n\
             pmsg_dlv = '{rule}'\nnpmsg_dlv = '{rule}'\n{}",
            definitions.join("\n")
        ));
        for node in nodes {
            hub.topics().resynchronise(node, &[Proxy::in_cluster("C", "t/#")]).unwrap();
        }
        let md = json!({"Report": report, "Priority": priority, "Persistence": persistence, "MsgId": "01"});
        let envelope = json!({
            "topic": "t/a", "queue": "IN", "exchange": "x", "properties": {"n": n}, "body": body, "md": md
        });
        let (message, mut scratch) = (Message::from_envelope(&envelope.to_string()).unwrap(), Scratch::new());
        let outcome = hub.process(&message, &mut scratch);

        let puts = outcome.puts(&message);
        let found: Vec<Expected<'_>> = (puts.clone())
            .map(|put| (put.kind(), put.name(), put.queue(), put.queue_manager(), put.md(), put.is_required()))
            .collect();
        let router = definitions.contains(&DEFINITIONS[8]).then_some("I*");
        prop_assert_eq!(&found, &implied(outcome, &message, router, router.is_some() && n <= 1));
        prop_assert!(outcome.put(found.len(), &message).is_none());
        let refusal = outcome.check().err().map(|cause| cause.reason());
        prop_assert_eq!(refusal.unwrap_or(Reason::NONE), outcome.reason());
        prop_assert!(refusal.is_none() || found.is_empty());

        let mut replicas = outcome.replicas().map(|copy| (copy.open_options(), copy.put_options(), false));
        for put in puts {
            let expected = match put.kind() {
                PutKind::Subscriber => (0x810, 0x840, uses_dlq),
                PutKind::Forward => (0x810, 0x800, uses_dlq),
                PutKind::Replica => replicas.next().unwrap(),
                _ => (0x810, 0x800, false),
            };
            prop_assert_eq!((put.open_options(), put.put_options(), put.may_dead_letter()), expected);
        }
    }
}

#[test]
fn a_put_gains_a_header_only_for_what_stands_beside_the_buffer() {
    let hub = engine("subscription = [{ id = 's', topic = '#', priority = 7 }]");
    let next = engine("subscription = [{ id = 'next', topic = 't', selector = 'n = 5' }]");
    let (mut message, mut scratch) = (Message::new(), Scratch::new());
    message.set_buffer(b"<N/>".as_slice());
    let (md, bytes) =
        hub.process(&message, &mut scratch).put(0, &message).unwrap().to_mq().unwrap();
    assert!(matches!(bytes, Cow::Borrowed(b"<N/>")) && md.format().is_empty());

    message.set_topic("t").set_property("n", 5).unwrap();
    let (md, bytes) =
        hub.process(&message, &mut scratch).put(0, &message).unwrap().to_mq().unwrap();
    assert_eq!((md.format(), md.priority()), (&b"MQHRF2"[..], 7));
    assert_eq!(listed(next.process(&Message::from_mq(md, bytes), &mut Scratch::new())), "next");
}

#[test]
fn a_batch_takes_options() {
    let hub = engine("subscription = [{ id = 'near', scope = 'qmgr' }, { id = 'any' }]");
    let (messages, mut batch) = ([Message::new(), Message::new()], Batch::new());
    let remote =
        hub.process_batch_with(&messages, &PublishOptions::new().via_cluster(), &mut batch);
    assert!(remote.iter().map(listed).eq(["any", "any"]));
    assert!(hub.process_batch(&messages, &mut batch).iter().map(listed).eq(["near any"; 2]));
}
