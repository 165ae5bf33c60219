//! Consumers that subscribe themselves.

use serde_json::{Value, json};

use crate::support::*;

const CONFIGURED: &str = "[[subscription]]\nid = 'OUT'\n[content_filtering]\nenabled = true";

pub fn config(rest: &str) -> String {
    format!(
        "declare = true\ncontrol_queue = 'CONTROL'\ncontrol_destinations = ['app.{{user}}.*']
        prefetch = 5\ninput = [{{ queue = 'IN' }}]\n{rest}"
    )
}

pub struct User {
    name: &'static str,
    client: Client,
}

impl User {
    pub fn new(rig: &Rig, name: &'static str) -> User {
        let client = rig.client_of(name);
        client.declare(&[name, &format!("app.{name}.in")]);
        User { name, client }
    }

    fn ask_unsigned(&self, request: Letter) -> Value {
        let request =
            request.with(|is| is.with_reply_to(self.name.into()).with_correlation_id("c7".into()));
        self.client.send("CONTROL", [request]);
        let [answer] = self.client.take(self.name);
        assert_eq!(answer.properties.correlation_id(), &Some("c7".into()));
        serde_json::from_slice(&answer.body).unwrap()
    }

    pub fn ask(&self, request: impl ToString) -> Value {
        let request = Letter::new("", request.to_string());
        self.ask_unsigned(request.with(|is| is.with_user_id(self.name.into())))
    }

    /// Returns the reason code.
    pub fn subscribe(&self, id: &str, selector: &str, destination: &str) -> Value {
        let line = json!({"id": id, "selector": selector, "destination": destination});
        self.ask(json!({"subscribe": line}))["reason"].take()
    }

    fn unsubscribe(&self, id: &str) -> Value {
        self.ask(json!({"unsubscribe": id}))["reason"].take()
    }
}

/// Sends 40 messages, and waits until the relays have finished them.
fn pass_messages(rig: &Rig, relays: &[Process]) {
    let finished = || relays.iter().map(Process::finished).sum::<usize>();
    let before = finished();
    rig.client.send("IN", (0..40).map(numbered));
    eventually("the messages", || finished() == before + 40);
}

#[test]
fn a_new_subscription_is_replayed_what_was_retained() {
    let rig = Rig::new();
    let (relays, alice) =
        ([rig.relay("a", &config("[durable]\nin_memory = true"))], User::new(&rig, "alice"));
    let price = |id: &str, retains: bool| {
        let letter = Letter::new(id, id).with_text("x-trommel-topic", "prices/eur");
        letter.with_value("x-trommel-retain", retains).with_text("source", "ecb")
    };
    rig.client.send("IN", [price("old", true), price("kept", true), price("passing", false)]);
    eventually("the prices", || relays[0].finished() == 3);
    let line = json!({"id": "mine", "topic": "prices/#", "destination": "app.alice.in"});
    let answer = alice.ask(json!({"subscribe": line}));
    assert_eq!(answer["replayed"], json!([{"id": "kept", "topic": "prices/eur"}]));
    let [copy] = rig.client.take("app.alice.in");
    assert_eq!((copy.id(), &copy.body[..], &*copy.text("source")), ("kept", &b"kept"[..], "ecb"));
    assert_eq!(copy.value("x-trommel-retained"), Some(&true.into()));
    assert_eq!(copy.value("x-trommel-retain"), None);
    assert_eq!(alice.ask(json!({"request": "mine"}))["reason"], 2298);
}

#[test]
fn short_set_two_relays_honour_a_subscription_as_soon_as_it_is_answered_and_after_restarts() {
    let rig = Rig::new();
    let start = || ["a", "b"].map(|name| rig.relay(name, &config("")));
    let (mut relays, alice) = (start(), User::new(&rig, "alice"));
    let received = |relays: &[Process]| {
        pass_messages(&rig, relays);
        assert!(relays.iter().all(|relay| relay.finished() > 0));
        let mut numbers = numbers_in(&rig, "app.alice.in");
        numbers.sort_unstable();
        numbers
    };
    let line = json!({"id": "mine", "selector": "even", "destination": "app.alice.in"});
    let answer = alice.ask(json!({"subscribe": line}));
    assert_eq!(answer, json!({"reason": 0, "errors": [], "replayed": []}));
    assert_eq!(received(&relays), Vec::from_iter((0..40).step_by(2)));

    relays[0].kill();
    relays[1].stop();
    relays = start();
    relays[0].reload();
    assert_eq!(received(&relays), Vec::from_iter((0..40).step_by(2)));

    assert_eq!(alice.subscribe("mine", "NOT even", "app.alice.in"), 0);
    assert_eq!(received(&relays), Vec::from_iter((1..40).step_by(2)));
    assert_eq!(alice.unsubscribe("mine"), 0);
    assert_eq!(received(&relays), [0; 0]);
}

#[test]
fn a_request_is_refused_with_its_cause() {
    let rig = Rig::new();
    let relay = rig.relay("relay", &config(&format!("control_limit = 2\n{CONFIGURED}")));
    let [alice, bob] = ["alice", "bob"].map(|name| User::new(&rig, name));

    let line = json!({"id": "a", "selector": "qty == 3", "destination": "app.alice.in"});
    let answer = alice.ask(json!({"subscribe": line}));
    let error = &answer["errors"][0];
    assert_eq!((&answer["reason"], &error["position"]), (&json!(2459), &json!(4)), "{answer}");
    assert!(error["hint"].as_str().unwrap().contains('='), "{answer}");

    let anonymous = Letter::new("", r#"{"subscribe":{"id":"app.alice.in"}}"#);
    let claiming = anonymous.with_text("x-trommel-user-id", "alice");
    assert_eq!(alice.ask_unsigned(claiming)["reason"], 2035);
    for destination in
        ["app.bob.in", "app.alice.b.in", "IN", DEAD, "", "exchange:amq.topic/app.alice.in"]
    {
        assert_eq!(alice.subscribe("a", "", destination), 2035, "{destination}");
    }
    for (key, value, reason) in [("sub_level", json!(2), 2035), ("on_request", json!(true), 2298)] {
        let line = json!({"id": "a", "destination": "app.alice.in", key: value});
        assert_eq!(alice.ask(json!({"subscribe": line}))["reason"], reason, "{key}");
    }
    for text in ["", "{", "[]", r#"{"subscribe":{"idd":"a"}}"#, r#"{"publish":1}"#] {
        assert_eq!(alice.ask(text)["reason"], 2046, "{text}");
    }

    assert_eq!(["a", "b", "c"].map(|id| alice.subscribe(id, "", "app.alice.in")), [0, 0, 2102]);
    assert_eq!(["a", "OUT"].map(|id| bob.subscribe(id, "", "app.bob.in")), [2432, 2432]);
    assert_eq!(["a", "OUT", "none"].map(|id| bob.unsubscribe(id)), [2035, 2035, 2428]);
    assert_eq!(relay.metric("requests_total{reason=\"2432\"}"), 2);
    pass_messages(&rig, &[relay]);
    let depths = ["OUT", "app.alice.in", "app.bob.in", DEAD].map(|queue| rig.client.depth(queue));
    assert_eq!(depths, [40, 80, 0, 0]);
}

#[test]
fn a_record_that_no_relay_wrote_counts_for_nothing() {
    let rig = Rig::new();
    let relay = rig.relay("relay", &config(""));
    let [alice, bob] = ["alice", "bob"].map(|name| User::new(&rig, name));
    assert_eq!(alice.subscribe("mine", "", "app.alice.in"), 0);
    let event = json!({"unsubscribe": {"user": "alice", "id": "mine", "at": 0}});
    let forged = Letter::new("", json!({"relay": "r", "serial": 1, "event": event}).to_string());
    let signed = forged.clone().with(|is| is.with_user_id("bob".into()));
    bob.client.send("trommel.subscriptions.CONTROL", [forged, signed]);
    assert_eq!(bob.subscribe("later", "", "app.bob.in"), 0);
    assert_eq!(relay.metric("subscriptions"), 2);
}

#[test]
fn a_subscription_ends_with_its_queue_or_its_expiry_and_makes_no_dead_letter() {
    let rig = Rig::new();
    let mut relays = ["a", "b"].map(|name| rig.relay(name, &config("")));
    let [alice, bob] = ["alice", "bob"].map(|name| User::new(&rig, name));
    assert_eq!(alice.subscribe("mine", "", "app.alice.in"), 0);
    let brief = json!({"id": "brief", "expiry": 10, "destination": "app.bob.in"});
    assert_eq!(bob.ask(json!({"subscribe": brief}))["reason"], 0);
    rig.client.delete("app.alice.in");
    pass_messages(&rig, &relays);
    for relay in &mut relays {
        relay.await_log("`mine` has ended: its destination is gone", 1);
        eventually("both to end", || relay.metric("subscriptions") == 0);
        assert_eq!(relay.metric("ended_subscriptions_total"), 1);
    }
    assert_eq!(rig.client.depth(DEAD), 0);
    assert!(!rig.list("list_queues", &["name"]).contains(&"app.alice.in".into()));
}

#[test]
fn a_consumers_failing_selector_costs_others_nothing_and_makes_no_dead_letter() {
    let rig = Rig::new();
    let relay =
        rig.relay("relay", &config(&CONFIGURED.replace("'OUT'", "'OUT'\nselector = 'even'")));
    let alice = User::new(&rig, "alice");
    assert_eq!(alice.subscribe("mine", "1 / (Body.N - Body.N) = 1", "app.alice.in"), 0);
    rig.client.send("IN", [Letter::new("text", "no XML")]);
    relay.await_finished(1);
    pass_messages(&rig, &[relay]);
    assert_eq!(["OUT", "app.alice.in", DEAD].map(|queue| rig.client.depth(queue)), [20, 0, 0]);
}

#[test]
fn a_consumers_costly_selectors_cost_others_nothing() {
    let rig = Rig::new();
    let limits = "[limits]\nsteps = 2000\nsteps_per_node = 0\nmessage_steps_factor = 3";
    let relay = rig.relay("relay", &config(&format!("{CONFIGURED}\n{limits}")));
    let [alice, bob] = ["alice", "bob"].map(|name| User::new(&rig, name));
    for k in 0..12 {
        let loops = "Body.o.l[] AS A, Body.o.l[] AS B, Body.o.l[] AS C";
        let selector = format!("FOR ANY {loops} (A || B || C = '{k}')");
        assert_eq!(alice.subscribe(&format!("costly{k}"), &selector, "app.alice.in"), 0);
    }
    assert_eq!(
        bob.subscribe("modest", "FOR ANY Body.o.l[] AS A (A || 'x' = 'lastx')", "app.bob.in"),
        0
    );
    rig.client
        .send("IN", [Letter::new("m", format!("<o>{}<l>last</l></o>", "<l>a</l>".repeat(30)))]);
    relay.await_finished(1);
    assert_eq!(
        ["OUT", "app.bob.in", "app.alice.in", DEAD].map(|queue| rig.client.depth(queue)),
        [1, 1, 0, 0]
    );
}

#[test]
fn what_a_vanished_queue_would_have_got_goes_to_the_catch_all_in_order() {
    let rig = Rig::new();
    let config = config("[[subscription]]\nid = 'STRAYS'\nsub_level = 0").replace("= 5", "= 200");
    let mut relay = rig.relay("relay", &config);
    assert_eq!(User::new(&rig, "alice").subscribe("mine", "", "app.alice.in"), 0);
    relay.stop();
    rig.client.delete("app.alice.in");
    rig.client.send("IN", (0..300).map(numbered));
    rig.relay("relay", &config).await_finished(300);
    assert_eq!((numbers_in(&rig, "STRAYS"), rig.client.depth(DEAD)), (Vec::from_iter(0..300), 0));
}

#[test]
fn an_offset_that_a_reader_stores_in_the_log_stops_nothing() {
    let rig = Rig::new();
    let (first, alice) = (rig.relay("a", &config("")), User::new(&rig, "alice"));
    assert_eq!(alice.subscribe("even", "even", "app.alice.in"), 0);
    let code = format!(
        r#"{{ok, Q}} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"{}">>, queue, <<"trommel.subscriptions.CONTROL">>)),
        osiris:write_tracking(amqqueue:get_pid(Q), <<"reader">>, {{offset, 1}}), timer:sleep(200)."#,
        rig.vhost
    );
    broker(&["ctl", "eval", &code]);
    assert_eq!(alice.subscribe("odd", "NOT even", "app.alice.in"), 0);
    let relays = [first, rig.relay("b", &config(""))];
    assert_eq!(alice.unsubscribe("even"), 0);
    pass_messages(&rig, &relays);
    assert_eq!(rig.client.depth("app.alice.in"), 20);
    assert!(
        relays.iter().all(|it| it.metric("connections_total") == 1 && !it.log().contains("silent"))
    );
}
