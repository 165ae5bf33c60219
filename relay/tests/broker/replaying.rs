//! `trommel dead-letters`

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use lapin::types::AMQPValue;

use crate::support::*;

const PICKY: &str = "declare = true\ninput = [{ queue = 'IN', topic_from_routing_key = true }]
    [content_filtering]\nenabled = true
    [[subscription]]\nid = 'OUT'\nselector = 'Body.N > 0'\n";

fn dead_letters(rig: &Rig, arguments: &[&str]) -> Command {
    let mut command = Command::new(Path::new(&variable("OUT")).join("trommel"));
    command.arg("dead-letters").args(arguments).arg("--config").arg(rig.path("relay.toml"));
    command
}

#[test]
fn letters_are_counted_and_go_back_as_they_came() {
    let rig = Rig::new();
    rig.client.declare_bounded("FULL", 0);
    let mut relay = rig.relay("relay", &format!("{PICKY}[[subscription]]\nid = 'FULL'"));
    rig.client.bind("IN", "amq.topic", "#");
    let signed = |id, body| {
        Letter::new(id, body)
            .with(|is| is.with_user_id("alice".into()).with_expiration("600000".into()))
    };
    let letters = [
        signed("a", "<N>1,5</N>"),
        signed("b", "<N>2,5</N>"),
        signed("c", "<N"),
        signed("d", "<N>1</N>"),
    ];
    rig.client_of("alice").publish("amq.topic", "pay.eu", letters);
    relay.await_finished(4);
    rig.client.send(DEAD, [Letter::new("stranger", "")]);
    let listed = "      1  not a relay's
      1  MQRC_Q_FULL (2053) from IN for FULL
      2  MQRC_SELECTION_NOT_AVAILABLE (2551) from IN
      1  MQRC_CONTENT_ERROR (2554) from IN\n";
    assert_eq!(output_of(&mut dead_letters(&rig, &["list"])), listed);

    // Three fail again at once, and the fourth's queue is still full.
    let again = dead_letters(&rig, &["replay"]).output().unwrap();
    assert_eq!((again.status.code(), &*again.stdout), (Some(1), &b"3 dead letters replayed\n"[..]));
    relay.await_finished(7);
    assert_eq!(output_of(&mut dead_letters(&rig, &["list"])), listed);

    rig.client.delete("FULL");
    rig.client.declare(&["FULL"]);
    output_of(&mut dead_letters(&rig, &["replay", "--reason", "2053"]));
    let [copy] = rig.client.take("FULL");
    assert_eq!((copy.id(), copy.value("x-trommel-reason")), ("d", None));

    let mended =
        "topic = 'pay/eu'\nselector = \"amqp.user_id = 'alice' AND amqp.routing_key = 'pay.eu'\"";
    rig.configure("relay", &PICKY.replace("selector = 'Body.N > 0'", mended));
    relay.reload();
    output_of(&mut dead_letters(&rig, &["replay", "--reason", "2551", "--limit", "1"]));
    let [_, mended] = rig.client.take("OUT");
    assert_eq!((mended.id(), mended.properties.expiration()), ("a", &Some("600000".into())));
    assert_eq!((mended.properties.user_id(), mended.value("x-trommel-signed")), (&None, None));
    assert_eq!(rig.client.ids(DEAD), ["stranger", "b", "c"]);
}

#[test]
fn listing_again_and_again_drops_nothing_from_a_quorum_queue() {
    let rig = Rig::new();
    rig.client.declare_quorum(DEAD, 2);
    let relay = rig.relay("relay", PICKY);
    rig.client.send("IN", ["a", "b", "c"].map(|id| Letter::new(id, "<N")));
    relay.await_finished(3);
    for _ in 0..6 {
        let listed = output_of(&mut dead_letters(&rig, &["list", "--json"]));
        assert_eq!(listed.trim(), r#"{"count":3,"destination":null,"reason":2554,"source":"IN"}"#);
    }
    assert_eq!(rig.client.take::<3>(DEAD).each_ref().map(Letter::id), ["a", "b", "c"]);
}

#[test]
fn a_letter_that_the_broker_made_goes_back_to_its_input_whatever_its_publisher_wrote() {
    let rig = Rig::new();
    let text = |text: &str| AMQPValue::LongString(text.into());
    rig.client.declare(&[DEAD, "PAY"]);
    rig.client.declare_with(
        "IN",
        &[("x-dead-letter-exchange", text("")), ("x-dead-letter-routing-key", text(DEAD))],
    );
    let claiming = Letter::new("m", "")
        .with_text("x-trommel-source", "IN")
        .with_text("x-trommel-destination", "PAY");
    rig.client.send(
        "IN",
        [claiming.with_value("x-trommel-reason", 2053).with(|is| is.with_expiration("0".into()))],
    );
    eventually("it to expire", || rig.client.depth(DEAD) == 1);
    rig.configure("relay", PICKY);
    output_of(&mut dead_letters(&rig, &["replay", "--reason", "258"]));
    assert_eq!(["IN", "PAY", DEAD].map(|queue| rig.client.depth(queue)), [1, 0, 0]);
}

#[test]
fn a_letter_cannot_name_an_exchange_that_the_configuration_does_not() {
    let rig = Rig::new();
    rig.client.declare(&[DEAD, "OUT"]);
    ["amq.fanout", "amq.topic"].iter().for_each(|exchange| rig.client.bind("OUT", exchange, "#"));
    let letter = |id| {
        let noted = Letter::new(id, "")
            .with_value("x-trommel-reason", 2270)
            .with_text("x-trommel-source", "IN");
        noted.with_text("x-trommel-destination", id)
    };
    rig.client.send(DEAD, ["exchange:amq.fanout/k", "exchange:amq.topic/k"].map(letter));
    rig.configure("relay", &format!("{PICKY}destination = 'exchange:amq.topic'"));
    assert_eq!(dead_letters(&rig, &["replay"]).output().unwrap().status.code(), Some(1));
    assert_eq!(
        ["OUT", DEAD].map(|queue| rig.client.ids(queue)),
        [["exchange:amq.topic/k"], ["exchange:amq.fanout/k"]]
    );
}

#[test]
fn a_replay_that_is_killed_at_any_step_loses_nothing() {
    let rig = Rig::new();
    let faults = Faults::build(&rig.path(""));
    rig.client.declare_quorum(DEAD, 20);
    rig.client.declare(&["IN"]);
    rig.configure("relay", PICKY);
    let letter = |(id, reason)| {
        Letter::new(id, "")
            .with_value("x-trommel-reason", reason)
            .with_text("x-trommel-source", "IN")
    };
    for step in 1.. {
        rig.client.send(DEAD, [("a", 2554), ("b", 2551), ("c", 2554)].map(letter));
        let mut replay = dead_letters(&rig, &["replay", "--reason", "2554"]);
        let is_past_the_end =
            faults.arm(&mut replay, "hang-up", step).output().unwrap().status.success();
        let mut found = BTreeSet::new();
        eventually("all three", || {
            found.extend(["IN", DEAD].into_iter().flat_map(|queue| rig.client.ids(queue)));
            found.len() == 3
        });
        ["IN", DEAD].iter().for_each(|queue| rig.client.delete(queue));
        rig.client.declare_quorum(DEAD, 20);
        rig.client.declare(&["IN"]);
        if is_past_the_end {
            return assert!(step > 12, "only {step} steps");
        }
    }
}
