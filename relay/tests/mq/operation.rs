//! Starting, standing by, reloading and stopping.

use std::process::Command;

use crate::rig::*;

#[test]
fn a_standby_is_healthy_and_takes_over() {
    let (rig, config) = (Rig::new(), format!("single_active_consumer = true\n{TO_A}"));
    let mut active = rig.relay(&config);
    let mut standby = rig.relay(&config);
    standby.await_log("standing by", 1);
    standby.await_health(200, "ok");
    rig.put_texts("@IN", &["1", "2"]);
    active.await_finished(2);
    active.stop();
    rig.put_texts("@IN", &["3"]);
    assert_eq!(texts(&rig.take("@A", 3)), ["1", "2", "3"]);
    standby.await_finished(1);
    assert_eq!(standby.finished(), 1);
}

#[test]
fn a_reload_reaches_every_input_and_a_name_that_mq_cannot_open_is_refused() {
    let rig = Rig::new();
    let config = |queue| {
        format!(
            "input = [{{ queue = '@IN' }}, {{ queue = '@SECOND' }}]\n[[subscription]]\nid = '{queue}'"
        )
    };
    let send = || ["@IN", "@SECOND"].map(|queue| rig.put_texts(queue, &["x"]));
    let mut relay = rig.relay(&config("@A"));
    send();
    rig.take("@A", 2);
    rig.configure(&config("@B"));
    relay.reload();
    let path = rig.configure(&config("eu-desk"));
    relay.signal("HUP");
    relay.await_log("reload refused", 1);
    rig.configure(&config("@NONE"));
    relay.signal("HUP");
    relay.await_log("stays: a destination: MQOPEN of TROMMEL.T.NONE", 1);
    rig.configure(&config("eu-desk"));
    send();
    rig.take("@B", 2);
    relay.await_finished(4);
    assert_eq!(["copies_total", "connections_total"].map(|name| relay.metric(name)), [4, 1]);
    let by_name =
        ["input_messages_total{input=\"@SECOND\"}", "destination_copies_total{destination=\"@B\"}"];
    assert_eq!(by_name.map(|name| relay.metric(&full(name))), [2, 2]);
    let log = relay.log();
    let hash = &log.rsplit(" INFO  configuration ").next().unwrap()[..16];
    assert_eq!(relay.metric(&format!("configuration{{hash=\"{hash}\"}}")), 1);
    assert_eq!(relay.get("/metrics").matches("{hash=").count(), 1);

    let checked =
        Command::new(built("trommel")).args(["check", "--config"]).arg(path).output().unwrap();
    assert_eq!(checked.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&checked.stdout).contains("give it a `destination`"));
}

#[test]
fn a_stop_in_full_flow_loses_and_repeats_nothing() {
    let (rig, numbers): (_, Vec<_>) = (Rig::new(), (0..3000).map(|n| n.to_string()).collect());
    rig.put("@IN", numbers.iter().map(|number| letter(number)));
    rig.relay(TO_A).stop();
    let (done, left) = (rig.drain("@A"), rig.drain("@IN"));
    assert!(left.iter().all(|(md, _)| md.backout_count() == 0));
    assert!(texts(&[done, left].concat()) == numbers);
}

#[test]
fn what_is_missing_ends_the_start_with_2() {
    let rig = Rig::new();
    for (rest, cause) in [
        (
            "input = [{ queue = '@IN' }, { queue = '@NONE' }]\n[[subscription]]\nid = '@A'",
            "TROMMEL.T.NONE failed with MQRC_UNKNOWN_OBJECT_NAME",
        ),
        ("[[subscription]]\nid = '@NONE'", "a destination: MQOPEN of TROMMEL.T.NONE failed"),
        ("dead_letter_queue = '@NONE'\n[priority]", "the dead-letter queue: MQOPEN of"),
        ("[[router]]\nsource = '@INN'\notherwise = '@A'", "no definition can take the messages"),
        ("mq.queue_manager = 'NO.SUCH'\n[priority]", "MQRC_Q_MGR_NAME_ERROR (2058)"),
    ] {
        let mut relay = rig.spawn(rest);
        assert_eq!(relay.exit_status(), 2);
        assert!(relay.log().contains(cause), "{}", relay.log());
    }
}

#[test]
fn a_reload_replays_what_was_retained_and_counts_are_served() {
    let (rig, counting) = (
        Rig::new(),
        format!("{TO_A}\n[counters]\nsubscriptions = true\n[durable]\nin_memory = true\n"),
    );
    let mut relay = rig.relay(&counting);
    let ((mut md, body), mut header) = (letter("price"), Rfh2::new());
    for (name, text) in
        [("psc.Command", "Publish"), ("psc.Topic", "a"), ("psc.PubOpt", "RetainPub")]
    {
        header.add(name, text).unwrap();
    }
    let buffer = header.prepend(&mut md, &body);
    rig.put("@IN", [(md, buffer)]);
    rig.take("@A", 1);
    relay.await_finished(1);
    rig.configure(&format!("{counting}[[subscription]]\nid = 'late'\ndestination = '@B'"));
    relay.reload();
    assert!(String::from_utf8_lossy(&rig.take("@B", 1)[0].1).contains("<Ret"));
    rig.put_texts("@IN", &["live"]);
    rig.take("@B", 1);
    assert!(relay.get("/subscriptions").contains(r#"{"id":"late","matched":1,"errors":0}"#));
}
