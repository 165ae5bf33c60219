//! Messages that cannot be processed or delivered.

use lapin::types::AMQPValue;

use crate::raw::{self, long, short};
use crate::support::*;

const LARGE_AMOUNTS: &str = "
    declare = true
    input = [{ queue = 'IN' }]
    [[subscription]]
    id = 'LARGE'
    selector = 'Body.Amount > 100'
    [content_filtering]
    enabled = true
";

fn notes(letter: &Letter) -> [String; 3] {
    [letter.id().into(), letter.text("x-trommel-reason"), letter.text("x-trommel-destination")]
}

#[test]
fn a_message_that_cannot_be_processed_is_kept_with_its_reason() {
    let rig = Rig::new();
    let relay = rig.relay("relay", LARGE_AMOUNTS);
    let fleeting =
        |is: lapin::BasicProperties| is.with_delivery_mode(1).with_expiration("600000".into());
    let good = || Letter::new("good", "<Amount>500</Amount>");
    rig.client.send(
        "IN",
        [
            Letter::new("cut", "<Amount>confidential</Amo").with(fleeting),
            Letter::new("comma", "<Amount>confidential,5</Amount>"),
            good().with_text("x-mq-Report", "confidential"),
            good().with_text("x-xi-qos", "EOIO").with_text("x-xi-context", "confidential"),
            good().with_value("x-trommel-topic", 5),
            good(),
        ],
    );
    relay.await_finished(6);
    assert_eq!(rig.client.ids("LARGE"), ["good"]);
    let letters = rig.client.take::<5>(DEAD);
    let reasons = letters.each_ref().map(|letter| letter.text("x-trommel-reason"));
    assert_eq!(reasons, ["2554", "2551", "2026", "2152", "2425"]);
    let [cut, _, bad_header, ..] = &letters;
    assert_eq!(cut.body, b"<Amount>confidential</Amo");
    assert_eq!((cut.properties.delivery_mode(), cut.properties.expiration()), (&Some(2), &None));
    assert_eq!(
        ["x-trommel-source", "x-trommel-expiration"].map(|name| cut.text(name)),
        ["IN", "600000"]
    );
    assert!(cut.text("x-trommel-reason-text").contains("subscription `LARGE`"));
    assert!(bad_header.text("x-trommel-reason-text").contains("header `x-mq-Report`"));
    assert_eq!(relay.metric("dead_letters_total{reason=\"2554\"}"), 1);
    assert!(relay.log().contains("dead letter from `IN`") && !relay.log().contains("confidential"));

    // Once the cause is mended, a dead letter can be put back.
    rig.client.send("IN", [Letter { body: good().body, ..cut.clone() }]);
    assert_eq!(rig.client.take::<1>("LARGE")[0].id(), "cut");
}

#[test]
fn a_skipped_error_makes_a_dead_letter_only_if_nothing_else_takes_the_message() {
    let rig = Rig::new();
    let more = "on_eval_error = 'skip'\n[[subscription]]\nid = 'EU'\nselector = 'eu'";
    let relay = rig.relay("relay", &format!("{LARGE_AMOUNTS}{more}"));
    let comma = |id, is_eu| Letter::new(id, "<Amount>12,5</Amount>").with_value("eu", is_eu);
    rig.client.send("IN", [comma("taken", true), comma("left", false)]);
    relay.await_finished(2);
    assert_eq!(rig.client.ids("EU"), ["taken"]);
    assert_eq!(rig.client.take(DEAD).each_ref().map(notes), [["left", "2551", ""]]);
    assert_eq!(relay.metric("errors_total{reason=\"2551\"}"), 2);
    assert!(relay.log().contains("withheld from 1 of its takers, such as subscription `LARGE`"));
}

#[test]
fn a_missing_or_full_destination_costs_only_its_own_copy() {
    let rig = Rig::new();
    rig.client.declare(&["IN", "OUT", "MISSING", DEAD]);
    rig.client.declare_bounded("FULL", 1);
    let more = "[[subscription]]\nid = 'FULL'\n[[subscription]]\nid = 'MISSING'\nselector = 'lost'";
    let relay = rig.relay("relay", &format!("{EVERYTHING}{more}"));
    rig.client.delete("MISSING");
    rig.client
        .send("IN", ["1", "2", "3"].map(|id| Letter::new(id, "").with_value("lost", id == "2")));
    relay.await_finished(3);
    assert_eq!(rig.client.ids("OUT"), ["1", "2", "3"]);
    assert_eq!(rig.client.ids("FULL"), ["1"]);
    let due = [["2", "2053", "FULL"], ["2", "2085", "MISSING"], ["3", "2053", "FULL"]];
    assert_eq!(rig.client.take(DEAD).each_ref().map(notes), due);
    assert_eq!((relay.metric("copies_total"), relay.metric("connections_total")), (4, 1));
}

#[test]
fn deleted_queues_are_declared_again() {
    let rig = Rig::new();
    let reserved = "[[subscription]]\nid = 'amq.reserved'";
    let mut relay = rig.relay("relay", &format!("declare = true\n{EVERYTHING}{reserved}"));
    ["OUT", DEAD].iter().for_each(|queue| rig.client.delete(queue));
    rig.client.send("IN", [Letter::new("1", "")]);
    relay.await_finished(1);
    assert_eq!(rig.client.take(DEAD).each_ref().map(notes), [["1", "2085", "amq.reserved"]]);
    rig.client.delete("IN");
    relay.await_log("ready, connected", 2);
    rig.client.send("IN", [Letter::new("2", "")]);
    relay.await_finished(2);
    assert_eq!(rig.client.ids("OUT"), ["1", "2"]);
}

#[test]
fn without_its_dead_letter_queue_the_relay_waits_and_repeats_no_copy() {
    let rig = Rig::new();
    rig.client.declare(&["IN", "OUT", "MISSING", DEAD]);
    let mut relay = rig.relay("relay", &format!("{EVERYTHING}[[subscription]]\nid = 'MISSING'"));
    ["MISSING", DEAD].iter().for_each(|queue| rig.client.delete(queue));
    rig.client.send("IN", [Letter::new("1", "")]);
    relay.await_log("waiting for the dead-letter queue", 3);
    relay.await_health(503, "dead-letter queue unavailable");
    assert_eq!((relay.finished(), relay.metric("stalled")), (0, 1));
    rig.client.declare(&[DEAD]);
    relay.await_finished(1);
    relay.await_health(200, "ok");
    assert_eq!((rig.client.ids("OUT"), rig.client.ids(DEAD)), (vec!["1".into()], vec!["1".into()]));
}

#[test]
fn properties_that_the_client_library_cannot_read_do_not_stop_the_queue() {
    let rig = Rig::new();
    let relay = rig.relay("relay", &format!("declare = true\n{EVERYTHING}"));
    rig.client.bind("IN", "amq.fanout", "");
    let nested =
        (0..3000).fold(Vec::new(), |inner, _| [short(b"t"), b"F".into(), long(&inner)].concat());
    let cases = [
        (&b"key"[..], [&[0x04, 0], &*short(b"\xFF\xFEbinary correlation id")].concat()),
        (b"key", [&[0, 0x80], &*short(b"an id with a \0")].concat()),
        (b"key", [&[0x20, 0], &*long(&[&*short(b"\xFF"), b"V"].concat())].concat()),
        (b"key", [&[0x20, 0], &*long(&nested)].concat()),
        (b"\xFFkey", vec![0, 0]),
    ];
    for (key, properties) in &cases {
        raw::publish(&rig, "amq.fanout", key, properties, b"body");
        let [letter] = rig.client.take(DEAD);
        assert_eq!((&*letter.text("x-trommel-reason"), &*letter.body), ("2142", &b"body"[..]));
        let kept = AMQPValue::ByteArray(properties.as_slice().into());
        assert_eq!(letter.value("x-trommel-unreadable"), Some(&kept));
    }
    rig.client.send("IN", [Letter::new("good", "")]);
    assert_eq!(rig.client.take::<1>("OUT")[0].id(), "good");
    assert_eq!(relay.metric("connections_total"), 1);
}

#[test]
fn headers_at_or_beyond_the_frame_limit_do_not_stop_the_queue() {
    let rig = Rig::new();
    let config =
        format!("[relay]\nurl = '{}?frame_max=8192'\ndeclare = true\n{EVERYTHING}", rig.url());
    let relay = Process::spawn(&rig.write("relay.toml", &config), &[]).ready();
    let padded = |id, length| {
        Letter::new(id, "body").with_text("small", "kept").with_text("pad", &"x".repeat(length))
    };
    rig.client.send("IN", [padded("at", 8120), padded("beyond", 20_000), padded("below", 8000)]);
    assert_eq!(rig.client.take::<1>("OUT")[0].id(), "below");
    let [at, beyond] = rig.client.take(DEAD);
    assert_eq!(notes(&at), ["at", "2030", "OUT"]);
    assert_eq!(
        ["small", "pad", "x-trommel-dropped-headers"].map(|name| at.text(name)),
        ["kept", "", "1"]
    );
    assert_eq!((&*beyond.text("x-trommel-reason"), &*beyond.body), ("2142", &b"body"[..]));
    assert_eq!(relay.log().matches("ready, connected").count(), 1);
}
