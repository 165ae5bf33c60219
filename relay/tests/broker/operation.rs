//! Reloading, metrics and the health check.

use crate::support::*;

fn subscribed(id: &str, rest: &str) -> String {
    format!("declare = true\ninput = [{{ queue = 'IN' }}]\n[[subscription]]\nid = '{id}'\n{rest}")
}

#[test]
fn sighup_switches_between_two_messages() {
    let rig = Rig::new();
    let mut relay = rig.relay("relay", &subscribed("OLD", ""));
    let letter = |id| Letter::new(id, "");
    let total = rig.while_sending("IN", 0, letter, || {
        relay.await_finished(50);
        rig.configure("relay", &subscribed("NEW", ""));
        relay.reload();
        relay.await_finished(relay.finished() + 50);
    });
    relay.await_finished(total);
    let (old, new) = (rig.client.ids("OLD"), rig.client.ids("NEW"));
    assert!(old.len() >= 50 && new.len() >= 50);
    assert_eq!([old, new].concat(), (0..total).map(|id| id.to_string()).collect::<Vec<_>>());
    assert_eq!((relay.metric("reloads_total"), relay.metric("connections_total")), (1, 1));
}

#[test]
fn sighup_refuses_what_is_bad_or_would_move_an_eoio_context() {
    let rig = Rig::new();
    let filter = |name, keys| format!("[[priority.filter]]\nname = '{name}'\n{keys}\n");
    let orders = filter("orders", "eoio_queue = 'ORD*'\nprefix = 'XBQ1'");
    let mut relay = rig.relay("relay", &subscribed("OLD", &orders));
    for (config, cause) in [
        (subscribed("NEW", ""), "EOIO context `ORD*` from XBQ1 to XBQI"),
        (
            subscribed("NEW", &format!("{orders}destination = 'ELSEWHERE'")),
            "from XBQ1 to ELSEWHERE",
        ),
        (subscribed("NEW", &format!("selector = 'a >'\n{orders}")), "relay.toml, line 6"),
        (format!("prefetch = 1\n{}", subscribed("NEW", &orders)), "needs a restart"),
    ] {
        rig.configure("relay", &config);
        relay.signal("HUP");
        relay.await_log(cause, 1);
    }
    let in_order =
        Letter::new("1", "").with_text("x-xi-qos", "EOIO").with_text("x-xi-context", "ORDERS");
    rig.client.send("IN", [in_order.clone()]);
    relay.await_finished(1);
    assert_eq!((relay.metric("refused_reloads_total"), rig.client.depth("OLD")), (4, 1));

    let harmless = filter("eo", "prefix = 'XBT9'") + &orders.replace("'orders'", "'renamed'");
    rig.configure("relay", &subscribed("NEW", &harmless));
    relay.reload();
    rig.client.send("IN", [in_order, Letter::new("2", "")]);
    relay.await_finished(3);
    assert_eq!(
        ["OLD", "NEW", "XBQ1ORDERS", "XBT90000"].map(|queue| rig.client.depth(queue)),
        [1, 2, 2, 1]
    );
}

/// The local addresses, as `/proc` writes them, on which the process listens.
fn listeners(relay: &Process) -> Vec<String> {
    let sockets = relay.open_files();
    let tables = relay.proc("net/tcp") + &relay.proc("net/tcp6");
    let rows = tables.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let own =
        rows.filter(|row| row[3] == "0A" && sockets.contains(&format!("socket:[{}]", row[9])));
    own.map(|row| row[1].split(':').next().unwrap().into()).collect()
}

#[test]
fn metrics_are_off_by_default_and_else_on_loopback() {
    let rig = Rig::new();
    let config = subscribed("OUT", "selector = 'wanted'");
    let plain = rig.write("plain.toml", &format!("[relay]\nurl = '{}'\n{config}", rig.url()));
    let mut silent = Process::spawn(&plain, &[]).ready();
    assert_eq!(listeners(&silent), [""; 0]);
    silent.signal("INT");
    assert_eq!(silent.exit_status(), 0);

    let relay = rig.relay("relay", &config);
    assert_eq!(listeners(&relay), [format!("{:08X}", u32::from_ne_bytes([127, 0, 0, 1]))]);
    rig.client.send(
        "IN",
        [true, false, true].map(|wanted| Letter::new("m", "").with_value("wanted", wanted)),
    );
    relay.await_finished(3);
    let names = ["messages_total", "copies_total", "unmatched_total", "connected", "blocked"];
    assert_eq!(names.map(|name| relay.metric(name)), [3, 2, 1, 1, 0]);
    let metrics = relay.get("/metrics");
    assert!(metrics.contains("application/openmetrics-text") && metrics.ends_with("# EOF\n"));
    assert!(relay.get("/other").starts_with("HTTP/1.1 404"));
    relay.await_health(200, "ok");
}

#[test]
fn a_relay_waits_for_a_broker_that_is_away() {
    let mut rig = Rig::new();
    broker(&["stop"]);
    let config = rig.configure("relay", &subscribed("OLD", ""));
    let [mut patient, mut impatient] = [(); 2].map(|()| Process::spawn(&config, &[]));
    for pause in ["100ms", "200ms", "400ms"] {
        patient.await_log(&format!("trying again in {pause}"), 1);
    }
    patient.await_health(503, "not connected");
    impatient.await_log("trying again", 1);
    impatient.stop();

    rig.configure("relay", &subscribed("NEW", ""));
    patient.signal("HUP");
    rig.start_broker();
    patient.await_health(200, "ok");
    rig.client.send("IN", [Letter::new("1", "")]);
    assert_eq!(rig.client.take::<1>("NEW")[0].id(), "1");
}

#[test]
fn heartbeats_reveal_a_broker_that_has_fallen_silent() {
    let rig = Rig::new();
    let config = format!("[relay]\nurl = '{}?heartbeat=2'\n{}", rig.url(), subscribed("OUT", ""));
    let mut relay = Process::spawn(&rig.write("relay.toml", &config), &[]).ready();
    broker(&["freeze"]);
    relay.await_log("trying again", 1);
    broker(&["thaw"]);
    relay.await_log("ready, connected", 2);
    rig.client.send("IN", [Letter::new("1", "")]);
    assert_eq!(rig.client.take::<1>("OUT")[0].id(), "1");
}
