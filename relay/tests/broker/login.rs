//! Passwords, TLS, and what stops a relay from starting.

use crate::support::*;

fn spawn(rig: &Rig, url: &str, keys: &str, password: &str) -> Process {
    let text = format!("[relay]\nurl = '{url}/{}'\n{keys}\n{EVERYTHING}", rig.vhost);
    Process::spawn(
        &rig.write("relay.toml", &text),
        &[("PASSWORD", password), ("RUST_LOG", "trace")],
    )
}

#[track_caller]
fn assert_refused(mut relay: Process, cause: &str) {
    assert_eq!(relay.exit_status(), 2);
    assert!(relay.log().contains(cause) && !relay.log().contains("sesame"));
}

#[test]
fn amqps_checks_the_broker_and_shows_a_client_certificate() {
    let (rig, folder, port) = (Rig::new(), variable("BROKER_DIR"), variable("BROKER_TLS_PORT"));
    let url = format!("amqps://relay@127.0.0.1:{port}");
    let keys =
        |ca| format!("declare = true\npassword_env = 'PASSWORD'\nca_file = '{folder}/{ca}.pem'");
    let client =
        format!("\ncertificate_file = '{folder}/client.pem'\nkey_file = '{folder}/client.key'");
    let mut relays = [keys("ca"), keys("ca") + &client]
        .map(|keys| spawn(&rig, &url, &keys, "open-sesame").ready());
    let listed = broker(&["ctl", "list_connections", "user", "ssl", "peer_cert_subject"]);
    let mut listed: Vec<_> =
        listed.lines().filter(|line| line.starts_with("relay")).map(str::trim).collect();
    listed.sort_unstable();
    assert_eq!(listed, [["relay\ttrue"; 2], ["relay\ttrue\tCN=client"; 2]].concat());

    let body: Vec<u8> = (0..3_000_000u32).map(|at| (at % 251) as u8).collect();
    rig.client.send("IN", [Letter::new("1", body.clone()), Letter::new("2", body.clone())]);
    assert!(rig.client.take::<2>("OUT").iter().all(|copy| copy.body == body));
    relays.iter_mut().for_each(Process::stop);
    assert!(relays.iter().all(|relay| !relay.log().contains("sesame")));

    assert_refused(spawn(&rig, &url, &keys("stranger"), "open-sesame"), "UnknownIssuer");
    assert_refused(spawn(&rig, &url, "password_env = 'PASSWORD'", "open-sesame"), "UnknownIssuer");
    let other_name = url.replace("127.0.0.1", "localhost");
    assert_refused(spawn(&rig, &other_name, &keys("ca"), "open-sesame"), "not valid for name");
}

#[test]
fn what_no_waiting_would_mend_ends_the_relay_at_its_start() {
    let (rig, port) = (Rig::new(), variable("BROKER_PORT"));
    let url = format!("amqp://relay:open-sesame@127.0.0.1:{port}");
    assert_refused(spawn(&rig, &url, "password_env = 'PASSWORD'", "shut-sesame"), "ACCESS_REFUSED");
    assert_refused(spawn(&rig, &url.replace("open", "shut"), "", ""), "ACCESS_REFUSED");
    assert_refused(
        spawn(&rig, &url, "queue_wait_seconds = 1", ""),
        "`declare` is off: the broker says: NOT_FOUND - no queue 'IN'",
    );
    rig.client.declare(&["IN"]);
    assert_refused(
        spawn(&rig, &url, "queue_wait_seconds = 0", ""),
        "no queue 'trommel.dead-letter'",
    );
    let in_order = "declare = true\nsingle_active_consumer = true";
    assert_refused(spawn(&rig, &url, in_order, ""), "`IN` was declared without x-single-active");
    assert_refused(
        spawn(&rig, &url, &format!("metrics_port = {port}"), ""),
        "`metrics_port`: cannot listen",
    );
}

#[test]
fn quiet_leaves_only_the_complaint() {
    let rig = Rig::new();
    let log = |options: &[&str]| {
        let mut command = std::process::Command::new(variable("OUT") + "/trommel");
        let config = rig.configure("relay", &format!("queue_wait_seconds = 0\n{EVERYTHING}"));
        command.args(["relay", "--config"]).arg(config).args(options);
        String::from_utf8(command.output().unwrap().stderr).unwrap()
    };
    assert!(log(&[]).contains(" INFO "));
    assert!(log(&["--quiet"]).starts_with("error: a queue is missing"));
    let parse = |line: &str| serde_json::from_str::<serde_json::Value>(line).unwrap();
    let last = log(&["--log-format", "json"]).lines().map(parse).collect::<Vec<_>>().pop().unwrap();
    assert!(
        last["level"] == "error" && last["message"].as_str().unwrap().starts_with("a queue is")
    );
}

#[test]
fn a_queue_that_is_not_found_at_first_is_waited_for() {
    let rig = Rig::new();
    let mut relay = Process::spawn(&rig.configure("relay", EVERYTHING), &[]);
    relay.await_log("waiting for a queue", 1);
    relay.await_health(503, "not connected");
    rig.client.declare(&["OUT", DEAD, "IN"]);
    rig.client.send("IN", [Letter::new("1", "")]);
    assert_eq!(rig.client.take::<1>("OUT")[0].id(), "1");
}

#[test]
fn sighup_while_the_first_configuration_loads_does_not_end_the_relay() {
    use std::io::Write;

    let rig = Rig::new();
    let plain = rig.configure("plain", &format!("declare = true\n{EVERYTHING}"));
    let slow = rig.path("slow.toml");
    output_of(std::process::Command::new("mkfifo").arg(&slow));
    let relay = Process::spawn(&slow, &[]);
    // Opening returns once the relay reads.
    let mut pipe = std::fs::File::options().write(true).open(&slow).unwrap();
    relay.signal("HUP");
    pipe.write_all(&std::fs::read(&plain).unwrap()).unwrap();
    std::fs::rename(plain, slow).unwrap();
    drop(pipe);
    relay.ready().stop();
}

#[test]
fn the_permissions_in_the_manual_are_enough() {
    let rig = Rig::new();
    rig.client.declare(&["IN", "OUT", DEAD, "CONTROL", "app.alice.in", "AUDIT"]);
    let stream = lapin::types::AMQPValue::LongString("stream".into());
    rig.client.declare_with("trommel.subscriptions.CONTROL", &[("x-queue-type", stream)]);
    rig.client.bind("AUDIT", "amq.fanout", "");
    rig.permit([
        "^$",
        r"^(amq\.default|amq\.fanout)$",
        r"^(IN|CONTROL|trommel\.subscriptions\.CONTROL)$",
    ]);
    let config = format!(
        "control_queue = 'CONTROL'\ncontrol_destinations = ['app.{{user}}.*']\n{EVERYTHING}
        [[subscription]]\nid = 'exchange:amq.fanout'"
    );
    let relay = rig.restricted_relay(&config).ready();
    let alice = crate::requests::User::new(&rig, "alice");
    assert_eq!(alice.subscribe("mine", "", "app.alice.in"), 0);
    rig.client
        .send("IN", [Letter::new("1", ""), Letter::new("bad", "").with_text("x-xi-qos", "?")]);
    relay.await_finished(2);
    let queues = ["OUT", "AUDIT", "app.alice.in", DEAD];
    assert_eq!(queues.map(|queue| rig.client.ids(queue)), [["1"], ["1"], ["1"], ["bad"]]);
    assert_eq!(relay.metric("connections_total"), 1);
}
