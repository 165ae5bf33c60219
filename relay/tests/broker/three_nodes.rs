//! A cluster of three brokers. `make test-relay-cluster` runs this.

use std::time::Duration;

use crate::support::*;

fn number(name: &str) -> usize {
    variable(name).parse().unwrap()
}

#[test]
fn nothing_is_lost_or_reordered_when_a_node_a_permission_and_the_relay_go() {
    let (rig, _tuning, total) = (Rig::new(), Tuning::quick_ticks(), number("MESSAGES"));
    // The test's own client is on the first node, and the relay starts on the last.
    let url = |port| format!("amqp://relay:open-sesame@127.0.0.1:{port}/{}", rig.vhost);
    let urls: Vec<_> = variable("BROKER_PORTS").split(' ').rev().map(url).collect();
    let config =
        format!("[relay]\nurl = {urls:?}\nmetrics_port = 0\nqueue_type = 'quorum'\n{IN_ORDER}");
    let config = rig.write("relay.toml", &config);
    let mut relay = Process::spawn(&config, &[]).ready();
    // Each fault meets the relay in the middle of a quarter of the messages.
    let in_quarter = |relay: &Process, quarter: usize| {
        relay.signal("STOP");
        rig.client.send("IN", (quarter * total / 4..(quarter + 1) * total / 4).map(in_context));
        relay.signal("CONT");
        let before = relay.finished();
        relay.await_finished(before + 1);
        relay.signal("STOP");
    };

    in_quarter(&relay, 0);
    on_node(3, &["crash"]);
    relay.signal("CONT");
    relay.await_log("ready, connected", 2);
    relay.await_finished(total / 8);

    in_quarter(&relay, 1);
    rig.permit([".*", "", ".*"]);
    relay.signal("CONT");
    relay.await_health(503, "not allowed to publish");
    std::thread::sleep(Duration::from_secs(number("REFUSAL_SECONDS") as u64));
    relay.await_health(503, "not allowed to publish");
    rig.permit([".*"; 3]);
    relay.await_health(200, "ok");

    in_quarter(&relay, 2);
    relay.kill();
    rig.client.send("IN", (3 * total / 4..total).map(in_context));
    let mut relay = Process::spawn(&config, &[]).ready();

    let mut all = finish(&rig, &mut relay, "ALL", total);
    println!("{total} messages, {} duplicates", all.len() - total);
    all.sort_unstable();
    all.dedup();
    assert!(all.into_iter().eq(0..total));
    assert_order(&rig, total);
    assert_eq!(rig.client.depth(DEAD), 0);
}
