//! Exchanges as destinations, and the queues that `declare` makes.

use crate::support::*;

fn to(destinations: &[&str]) -> String {
    let subscribe = |name| format!("[[subscription]]\nid = '{name}'\n");
    format!(
        "input = [{{ queue = 'IN' }}]\n{}",
        String::from_iter(destinations.iter().map(subscribe))
    )
}

#[test]
fn short_set_an_exchange_gets_the_given_key_or_the_messages_own() {
    let rig = Rig::new();
    rig.client.declare(&["IN", DEAD, "GIVEN", "OWN"]);
    rig.client.bind("IN", "amq.fanout", "");
    rig.client.bind("GIVEN", "amq.topic", "payments.eu");
    rig.client.bind("OWN", "amq.topic", "own.*");
    let unbound = "exchange:amq.direct/nobody";
    let relay =
        rig.relay("relay", &to(&["exchange:amq.topic/payments.eu", "exchange:amq.topic", unbound]));
    rig.client.publish("amq.fanout", "own.key", [Letter::new("1", "")]);
    relay.await_finished(1);
    assert_eq!(["GIVEN", "OWN"].map(|queue| rig.client.depth(queue)), [1, 1]);
    let [letter] = rig.client.take(DEAD);
    assert_eq!(
        ["x-trommel-reason", "x-trommel-destination"].map(|name| letter.text(name)),
        ["2270", unbound]
    );
}

#[test]
fn of_copies_with_one_key_only_those_that_no_binding_takes_are_dead_letters() {
    let rig = Rig::new();
    rig.client.declare(&["IN", DEAD, "EVEN"]);
    rig.client.bind_with("EVEN", "amq.headers", "", &[("even", true.into())]);
    rig.client.send("IN", (0..100).map(|n| Letter::new(n, "").with_value("even", n % 2 == 0)));
    rig.relay("relay", &to(&["exchange:amq.headers"])).await_finished(100);
    for (queue, first) in [("EVEN", 0), (DEAD, 1)] {
        assert_eq!(
            rig.client.ids(queue),
            Vec::from_iter((first..100).step_by(2).map(|n| n.to_string()))
        );
    }
}

#[test]
fn a_missing_destination_refuses_a_start_and_a_reload() {
    let rig = Rig::new();
    rig.client.declare(&["IN", DEAD, "OUT"]);
    let config = |destination| format!("queue_wait_seconds = 0\n{}", to(&[destination]));
    let mut running = rig.relay("running", &config("OUT"));
    for (destination, cause) in
        [("OTU", "no queue 'OTU'"), ("exchange:none/k", "no exchange 'none'")]
    {
        let mut relay = Process::spawn(&rig.configure("running", &config(destination)), &[]);
        assert!(relay.exit_status() == 2 && relay.log().contains(cause), "{}", relay.log());
        running.signal("HUP");
        running.await_log(cause, 1);
    }
    rig.client.send("IN", [Letter::new("1", "")]);
    running.await_finished(1);
    let by_name =
        ["input_messages_total{input=\"IN\"}", "destination_copies_total{destination=\"OUT\"}"];
    assert_eq!(by_name.map(|name| running.metric(name)), [1, 1]);
}

#[test]
fn a_missing_or_forbidden_exchange_costs_only_its_own_copies() {
    let rig = Rig::new();
    rig.client.declare(&["IN", DEAD, "OUT"]);
    rig.client.bind_internal("missing", "amq.fanout", "");
    rig.permit(["", "^(amq.default|missing)$", ".*"]);
    let destinations = ["exchange:amq.topic/k", "OUT", "exchange:missing/k"];
    let relay = rig.restricted_relay(&to(&destinations)).ready();
    rig.client.delete_exchange("missing");
    rig.client.send("IN", (0..50).map(numbered));
    relay.await_finished(50);
    assert_eq!(numbers_in(&rig, "OUT"), Vec::from_iter(0..50));
    let letters = rig.client.take::<100>(DEAD);
    for due in [["2035", destinations[0]], ["2085", destinations[2]]] {
        let notes = |letter: &Letter| {
            ["reason", "destination"].map(|name| letter.text(&format!("x-trommel-{name}")))
        };
        assert_eq!(letters.iter().filter(|letter| notes(letter) == due).count(), 50);
    }
    assert_eq!(relay.metric("connections_total"), 1);
    relay.await_health(200, "ok");
}

#[test]
fn classic_means_classic_whatever_the_virtual_hosts_default() {
    let rig = Rig::new();
    broker(&["ctl", "update_vhost_metadata", &rig.vhost, "--default-queue-type", "quorum"]);
    let _relay = rig.relay("relay", &format!("declare = true\n{EVERYTHING}"));
    assert_eq!(rig.list("list_queues", &["type"]), ["classic"; 3]);
}

#[test]
fn an_auto_delete_queue_that_has_gone_stays_gone() {
    let rig = Rig::new();
    rig.client.declare_auto_delete("OUT");
    let relay = rig.relay("relay", &format!("declare = true\n{EVERYTHING}"));
    rig.client.send("IN", [Letter::new("1", "")]);
    assert_eq!(rig.client.take::<1>("OUT")[0].id(), "1");
    let is_there = || rig.list("list_queues", &["name"]).contains(&"OUT".into());
    eventually("the queue to go", || !is_there());
    rig.client.send("IN", [Letter::new("2", "")]);
    relay.await_finished(2);
    assert!(!is_there());
    assert_eq!(rig.client.take::<1>(DEAD)[0].text("x-trommel-reason"), "2085");
}
