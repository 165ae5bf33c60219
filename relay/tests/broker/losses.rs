//! Failures that repeat. None may use up an input's delivery limit, or hold up sound messages.

use std::time::Duration;

use lapin::types::AMQPValue;

use crate::support::*;

const LIMIT: i32 = 3;

fn with_quorum_input(rig: &Rig) {
    rig.client.declare_quorum("IN", LIMIT);
    rig.client.declare(&["OUT", DEAD]);
}

fn bad(id: usize) -> Letter {
    Letter::new(id, "").with_text("x-xi-qos", "?")
}

/// Longer than a relay that reconnects would need to use up the limit.
fn let_it_repeat() {
    std::thread::sleep(Duration::from_secs(3));
}

#[test]
fn short_set_a_relay_that_may_not_publish_takes_nothing_and_is_not_ready() {
    let rig = Rig::new();
    with_quorum_input(&rig);
    rig.client.send("IN", (0..10).map(numbered));
    rig.permit(["", "", ".*"]);
    let mut relay = rig.restricted_relay(EVERYTHING).started();
    relay.await_health(503, "not allowed to publish");
    let_it_repeat();
    assert_eq!(rig.client.state("IN"), (10, 0));
    assert!(relay.log().contains("`write` permission") && !relay.log().contains("ready"));
    rig.permit(["", ".*", ".*"]);
    relay.await_health(200, "ok");
    assert_eq!(finish(&rig, &mut relay, "OUT", 10), Vec::from_iter(0..10));
}

#[test]
fn a_permission_that_is_withdrawn_costs_no_delivery() {
    let (rig, _tuning) = (Rig::new(), Tuning::quick_ticks());
    with_quorum_input(&rig);
    let mut relay = rig.restricted_relay(EVERYTHING).ready();
    rig.permit(["", "", ".*"]);
    relay.await_health(503, "not allowed to publish");
    rig.client.send("IN", (0..10).map(numbered));
    let_it_repeat();
    assert_eq!((relay.finished(), relay.metric("refused")), (0, 1));
    rig.permit(["", ".*", ".*"]);
    relay.await_health(200, "ok");
    assert_eq!(relay.metric("connections_total"), 1);
    assert_eq!(finish(&rig, &mut relay, "OUT", 10), Vec::from_iter(0..10));
    assert_eq!(rig.client.depth(DEAD), 0);
}

#[test]
fn short_set_a_stream_is_refused_as_an_input() {
    let rig = Rig::new();
    rig.client.declare_with("IN", &[("x-queue-type", AMQPValue::LongString("stream".into()))]);
    for declare in [true, false] {
        let config = rig.configure("relay", &format!("declare = {declare}\n{EVERYTHING}"));
        let mut relay = Process::spawn(&config, &[]);
        assert_eq!(relay.exit_status(), 2);
        assert!(relay.log().contains("`IN` is a stream"));
    }
}

/// The input holds a message that the broker no longer takes, and then a small one.
fn after_an_oversized_message(rig: &Rig) -> (Vec<u8>, Tuning) {
    with_quorum_input(rig);
    let body: Vec<u8> = (0..300_000u32).map(|at| (at % 251) as u8).collect();
    rig.client.send("IN", [Letter::new("large", body.clone()), Letter::new("small", "")]);
    (body, Tuning::new(100_000, USUAL_TIMEOUT))
}

#[test]
fn short_set_an_oversized_message_is_kept_and_the_next_passes() {
    let rig = Rig::new();
    let (body, tuning) = after_an_oversized_message(&rig);
    let mut relay = rig.relay("relay", EVERYTHING);
    assert_eq!(rig.client.take::<1>("OUT")[0].id(), "small");
    relay.await_log("too large to put, and is kept", 1);
    eventually("the count", || relay.metric("held") == 1);
    relay.await_health(200, "ok");
    relay.stop();

    drop(tuning);
    let _relay = rig.relay("relay", EVERYTHING);
    assert!(rig.client.take::<1>("OUT")[0].body == body);
}

#[test]
fn an_oversized_message_that_comes_again_is_dead_lettered_in_parts() {
    let rig = Rig::new();
    let (body, _tuning) = after_an_oversized_message(&rig);
    rig.client.spend_a_delivery("IN");
    let relay = rig.relay("relay", EVERYTHING);
    relay.await_finished(2);
    let mut parts = rig.client.drain(DEAD);
    parts.sort_by_key(|part| part.value("x-trommel-part-offset").unwrap().as_long_long_int());
    assert!(parts.iter().flat_map(|part| &part.body).eq(&body));
    for part in &parts {
        assert_eq!((part.id(), &*part.text("x-trommel-reason")), ("large", "2031"));
        assert_eq!(part.value("x-trommel-whole-length"), Some(&AMQPValue::LongLongInt(300_000)));
    }
    assert_eq!(
        (rig.client.ids("OUT"), relay.metric("split_messages_total")),
        (vec!["small".into()], 1)
    );
}

fn with_full_dead_letter_queue(rig: &Rig) {
    with_quorum_input(rig);
    rig.client.delete(DEAD);
    rig.client.declare_bounded(DEAD, 0);
}

fn make_room_and_count(rig: &Rig, relay: &Process, count: usize) {
    rig.client.delete(DEAD);
    rig.client.declare(&[DEAD]);
    eventually("the dead letters", || rig.client.depth(DEAD) >= count);
    relay.await_health(200, "ok");
    let letters = rig.client.drain(DEAD);
    let mut numbers = Vec::from_iter(letters.iter().map(|it| it.id().parse::<usize>().unwrap()));
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..count));
    assert!(letters.iter().all(|letter| letter.value("x-trommel-parked").is_none()));
}

#[test]
fn more_bad_messages_than_the_prefetch_hold_up_no_sound_one() {
    let rig = Rig::new();
    with_full_dead_letter_queue(&rig);
    rig.client.send("IN", (0..30).map(bad).chain([Letter::new("sound", "")]));
    let relay = rig.relay("relay", &format!("prefetch = 8\n{EVERYTHING}"));
    assert_eq!(rig.client.take::<1>("OUT")[0].id(), "sound");
    relay.await_health(503, "dead-letter queue unavailable");
    make_room_and_count(&rig, &relay, 30);
}

#[test]
fn a_consumer_timeout_is_noticed_and_does_not_use_up_the_limit() {
    let (rig, _tuning) = (Rig::new(), Tuning::new(USUAL_SIZE, Duration::from_millis(700)));
    with_full_dead_letter_queue(&rig);
    rig.client.send("IN", (0..2).map(bad));
    let mut relay = rig.relay("relay", EVERYTHING);
    relay.await_log("timed out", LIMIT as usize + 2);
    relay.await_health(503, "not connected");
    rig.client.send("IN", [Letter::new("sound", "")]);
    assert_eq!(rig.client.take::<1>("OUT")[0].id(), "sound");
    make_room_and_count(&rig, &relay, 2);
}

#[test]
fn after_a_crash_loop_the_first_message_is_set_aside_and_the_others_pass() {
    let rig = Rig::new();
    with_quorum_input(&rig);
    rig.client.send("IN", (0..5).map(numbered));
    (0..2).for_each(|_| rig.client.spend_a_delivery("IN"));
    let relay = rig.relay("relay", &format!("backout_threshold = 2\n{EVERYTHING}"));
    relay.await_finished(5);
    let [first] = rig.client.take(DEAD);
    assert_eq!((first.id(), &*first.text("x-trommel-reason")), ("0", "2362"));
    assert_eq!(numbers_in(&rig, "OUT"), [1, 2, 3, 4]);
}

#[test]
fn what_the_broker_would_drop_from_a_declared_input_is_dead_lettered() {
    let rig = Rig::new();
    let policy = ["limit", "^IN$", r#"{"delivery-limit":1}"#];
    broker(&[&["ctl", "set_policy", "-p", &rig.vhost], &policy[..]].concat());
    rig.relay("relay", &format!("declare = true\nqueue_type = 'quorum'\n{EVERYTHING}")).stop();
    rig.client.send("IN", [Letter::new("1", "")]);
    rig.client.spend_a_delivery("IN");
    rig.client.take_some("IN", 1, false);
    let [letter] = rig.client.take(DEAD);
    assert_eq!((letter.id(), &*letter.text("x-first-death-reason")), ("1", "delivery_limit"));
}
