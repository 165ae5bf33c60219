//! Retained publications.

use serde_json::json;

use crate::requests::{User, config};
use crate::support::*;

pub fn retained(topic: &str, id: &str) -> Letter {
    Letter::new(id, "").with_text("x-trommel-topic", topic).with_value("x-trommel-retain", true)
}

#[test]
fn a_backlog_does_not_pass_the_limit() {
    let rig = Rig::new();
    rig.client.declare(&["IN"]);
    rig.client.send("IN", (0..50).map(|n| retained(&format!("t/{n}"), "")));
    let limited = "[durable]\nin_memory = true\n[limits]\nretained_publications = 5";
    let relay = rig.relay("relay", &format!("declare = true\n{EVERYTHING}{limited}"));
    relay.await_finished(50);
    assert_eq!((rig.client.depth("OUT"), relay.metric("retained")), (5, 5));
    assert!(rig.client.take::<45>(DEAD).iter().all(|it| it.text("x-trommel-reason") == "2479"));
}

#[test]
fn whatever_room_is_left_a_publication_is_retained_or_refused() {
    let rig = Rig::new();
    let limited = "[durable]\nin_memory = true\n[limits]\nretained_bytes = 3000";
    let relay = rig.relay("relay", &format!("declare = true\n{EVERYTHING}{limited}"));
    let sized = |length| Letter { body: vec![b'x'; length], ..retained("t", "") };
    rig.client.send("IN", (2000..3000).step_by(25).map(sized));
    relay.await_finished(40);
    let [delivered, refused] = ["OUT", DEAD].map(|queue| rig.client.depth(queue));
    assert!(delivered > 0 && refused > 0 && delivered + refused == 40);
}

#[test]
fn while_the_disk_is_full_the_message_stays_and_the_relay_is_unhealthy() {
    let rig = Rig::new();
    let path = rig.configure("relay", &config("[durable]\nstate_file = 'state'"));
    Process::spawn(&path, &[]).ready().stop();
    rig.client.send("IN", [retained("t", "new")]);
    let faults = Faults::build(&rig.path(""));
    // The first write that does not fail the start.
    let mut relay = (1..)
        .find_map(|at| {
            let mut relay = faults.relay(&path, "full", at);
            eventually("the fault", || relay.has_ended() || relay.log().contains("trying again"));
            (!relay.has_ended()).then_some(relay)
        })
        .unwrap();
    relay.await_health(503, "cannot write the state file");
    assert_eq!((relay.finished(), relay.metric("unwritten")), (0, 1));
    relay.kill();
    let relay = Process::spawn(&path, &[]).ready();
    relay.await_finished(1);
    assert_eq!(relay.metric("retained"), 1);
}

#[test]
fn a_change_whose_replay_fails_leaves_the_former_subscription() {
    let rig = Rig::new();
    let relay = rig.relay("relay", &config("[durable]\nin_memory = true"));
    let alice = User::new(&rig, "alice");
    assert_eq!(alice.subscribe("mine", "", "app.alice.in"), 0);
    rig.client.send("IN", [retained("t", "first")]);
    relay.await_finished(1);
    rig.client.declare_bounded("app.alice.full", 0);
    for destination in ["app.alice.full", "app.alice.missing"] {
        let answer = alice.ask(json!({"subscribe": {"id": "mine", "destination": destination}}));
        assert_eq!(answer["reason"], 2526);
    }
    rig.client.send("IN", [retained("t", "second")]);
    relay.await_finished(2);
    assert_eq!(rig.client.ids("app.alice.in"), ["first", "second"]);
}
