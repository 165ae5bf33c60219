//! Crashes, standbys, shared inputs and alarms.

use std::collections::BTreeSet;

use crate::support::*;

const TO_TWO_QUEUES: &str = "
    declare = true
    input = [{ queue = 'IN' }]
    [[subscription]]
    id = 'ALL'
    [[subscription]]
    id = 'EVEN'
    selector = 'even'
";

fn raise_alarm() {
    broker(&["ctl", "set_vm_memory_high_watermark", "0"]);
    eventually("the alarm", || {
        broker(&["ctl", "eval", "rabbit_alarm:get_alarms()."]).contains("memory")
    });
}

#[test]
fn twenty_thousand_messages_survive_kill_9_and_restarts_of_the_broker() {
    const TOTAL: usize = 20_000;
    let mut rig = Rig::new();
    rig.client.declare(&["IN"]);
    rig.client.send("IN", (0..TOTAL).map(numbered));

    let mut killed = rig.relay("relay", TO_TWO_QUEUES);
    killed.await_finished(1500);
    killed.kill();

    // This one dies with copies that the broker never reads, so an early acknowledgement shows.
    let mut blocked = rig.relay("relay", TO_TWO_QUEUES);
    blocked.await_finished(500);
    blocked.signal("STOP");
    raise_alarm();
    blocked.signal("CONT");
    blocked.await_health(503, "blocked");
    blocked.kill();
    broker(&["stop"]);
    rig.start_broker();
    let left = rig.client.depth("IN");
    assert!(left > 0, "the relay was killed too late");

    let mut relay = rig.relay("relay", TO_TWO_QUEUES);
    relay.await_finished(1500);
    broker(&["crash"]);
    relay.await_health(503, "not connected");
    let before_the_crash = relay.finished();
    assert!(before_the_crash < left, "the broker was killed too late");
    rig.start_broker();

    relay.await_finished(before_the_crash + 1);
    broker(&["stop"]);
    rig.start_broker();
    relay.await_log("ready, connected", 3);

    let all = finish(&rig, &mut relay, "ALL", TOTAL);
    println!("{} duplicates", all.len() - TOTAL);
    assert!(BTreeSet::from_iter(all).into_iter().eq(0..TOTAL));
    assert!(BTreeSet::from_iter(numbers_in(&rig, "EVEN")).into_iter().eq((0..TOTAL).step_by(2)));
    assert_eq!(rig.client.depth("trommel.dead-letter"), 0);
}

/// Keeps relays busy when they are killed or stopped.
const BACKLOG: usize = 5000;

fn take_turns(rig: &Rig, queue_type: &str) {
    let config = format!("queue_type = '{queue_type}'\nprefetch = 50\n{IN_ORDER}");
    let [mut first, mut second, mut third] = ["a", "b", "c"].map(|name| rig.relay(name, &config));
    first.signal("STOP");
    rig.client.send("IN", (0..BACKLOG).map(in_context));
    let total = rig.while_sending("IN", BACKLOG, in_context, || {
        first.signal("CONT");
        first.await_finished(300);
        assert_eq!((second.finished(), third.finished()), (0, 0));
        first.kill();
        eventually("a standby to take over", || second.finished() + third.finished() >= 300);
        if second.finished() == 0 {
            std::mem::swap(&mut second, &mut third);
        }
        assert_eq!(third.finished(), 0);
        second.stop();
        third.await_finished(300);
    });
    finish(rig, &mut third, "ALL", total);
    assert_order(rig, total);
}

#[test]
fn a_standby_takes_over_a_classic_queue_with_eoio_order_kept() {
    take_turns(&Rig::new(), "classic");
}

#[test]
fn a_standby_takes_over_a_quorum_queue_with_eoio_order_kept() {
    let rig = Rig::new();
    take_turns(&rig, "quorum");
    let types = BTreeSet::from_iter(rig.list("list_queues", &["type"]));
    assert_eq!(Vec::from_iter(types), ["quorum"]);
}

#[test]
fn a_relay_that_gives_up_draining_is_not_overtaken_by_its_standby() {
    let rig = Rig::new();
    rig.client.declare_bounded("FULL", 0);
    let config = format!("prefetch = 10\ndrain_seconds = 1\n{IN_ORDER}");
    let mut stuck = rig.relay("stuck", &format!("dead_letter_queue = 'FULL'\n{config}"));
    let mut standby = rig.relay("standby", &config);
    rig.client.send("IN", [Letter::new("bad", "").with_text("x-xi-qos", "?")]);
    stuck.await_health(503, "dead-letter queue unavailable");
    rig.client.send("IN", (0..90).map(in_context));

    stuck.signal("TERM");
    assert_eq!(stuck.exit_status(), 1);
    assert!(stuck.log().contains("their messages stay queued"));
    finish(&rig, &mut standby, "ALL", 90);
    assert_order(&rig, 90);
    assert_eq!(rig.client.ids("trommel.dead-letter"), ["bad"]);
}

#[test]
fn relays_share_an_input_and_sigterm_neither_loses_nor_doubles() {
    let rig = Rig::new();
    let config = format!("prefetch = 50\n{TO_TWO_QUEUES}");
    let [mut leaving, mut staying] = ["a", "b"].map(|name| rig.relay(name, &config));
    [&leaving, &staying].iter().for_each(|relay| relay.signal("STOP"));
    rig.client.send("IN", (0..BACKLOG).map(numbered));
    let total = rig.while_sending("IN", BACKLOG, numbered, || {
        [&leaving, &staying].iter().for_each(|relay| relay.signal("CONT"));
        [&leaving, &staying].iter().for_each(|relay| relay.await_finished(100));
        leaving.stop();
    });
    let mut numbers = finish(&rig, &mut staying, "ALL", total);
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..total));
    assert_eq!(["IN", "EVEN"].map(|queue| rig.client.depth(queue)), [0, total / 2]);
}

#[test]
fn under_an_alarm_the_relay_waits_with_bounded_memory() {
    const MEGABYTE: usize = 1 << 20;
    let rig = Rig::new();
    rig.client.declare(&["IN"]);
    let large =
        (0..6).map(|id| Letter::new(id, vec![b'x'; MEGABYTE]).with(|is| is.with_delivery_mode(1)));
    rig.client.send("IN", large);

    // One message alone is 200 MB of copies.
    let subscribers: String = (0..200)
        .map(|id| format!("[[subscription]]\nid = '{id}'\ndestination = 'OUT'\n"))
        .collect();
    rig.client.declare_with("OUT", &[("x-max-length", 1.into())]);
    let config =
        format!("declare = true\nprefetch = 4\ninput = [{{ queue = 'IN' }}]\n{subscribers}");
    raise_alarm();
    let relay = Process::spawn(&rig.configure("relay", &config), &[]).started();
    relay.await_health(503, "blocked by a broker alarm");
    assert_eq!((relay.metric("blocked"), relay.finished(), rig.client.depth("IN")), (1, 0, 6));
    assert!(!relay.log().contains("ready"));

    broker(&["ctl", "set_vm_memory_high_watermark", "0.4"]);
    relay.await_finished(6);
    relay.await_health(200, "ok");
    assert_eq!((relay.metric("copies_total"), relay.metric("connections_total")), (1200, 1));
    let status = relay.proc("status");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak_kb: usize = peak.trim_end_matches("kB").trim().parse().unwrap();
    println!("peak memory: {peak_kb} kB");
    assert!(peak_kb << 10 < 100 * MEGABYTE);
}
