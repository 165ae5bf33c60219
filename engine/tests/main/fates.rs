//! Every message is delivered, discarded by a definition, or refused. One part carries it.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use trommel_engine::message::MessageReader;
use trommel_engine::{Config, Engine, Fate, Message, Part, PutKind, Scratch};

use crate::support::engine;

fn message(envelope: &Value) -> Message<'static> {
    let line = envelope.to_string();
    MessageReader::new(line.as_bytes(), Some("m.jsonl".as_ref())).next().unwrap().unwrap()
}

/// Its fate, who discards it or why it is refused, and each put's queue.
fn told(engine: &Engine, envelope: Value) -> String {
    let (message, mut scratch) = (message(&envelope), Scratch::new());
    let outcome = engine.process(&message, &mut scratch);
    let mut words = vec![outcome.fate().to_string()];
    words.extend(outcome.discarded_by().map(|by| format!("by {} {}:", by.kind(), by.name())));
    words.extend(outcome.check().err().map(|cause| cause.reason().code().to_string()));
    words.extend(outcome.puts(&message).map(|put| put.queue().to_owned()));
    words.join(" ")
}

const HUB: &str = r#"
    exchange = [{ name = "X" }]
    binding = [{ exchange = "X", key = "k", queue = "BOUND" }]
    priority.filter = [{ name = "u", selector = "urgent", destination = "CORE", priority = 9 }]
    router = [{ source = "IN", otherwise = "priority:", routes = [
        { selector = "c = 'IR'", queue = "HOLD" },
        { selector = "c = 'XX'", queue = "discard:" },
    ] }]
    replication = [{ source = "IN", targets = ["AUDIT"] }]
"#;

#[test]
fn a_held_payment_is_not_also_paid() {
    let hub = engine(HUB);
    let on = |queue, properties| told(&hub, json!({ "queue": queue, "properties": properties }));
    assert_eq!(on("IN", json!({ "urgent": true, "c": "IR" })), "delivered HOLD AUDIT");
    assert_eq!(on("IN", json!({ "urgent": true })), "delivered CORE AUDIT");
    assert_eq!(on("IN", json!({})), "delivered XBTI0000 AUDIT");
    assert_eq!(on("IN", json!({ "urgent": true, "c": "XX" })), "discarded by router IN: AUDIT");
    assert_eq!(on("OTHER", json!({ "urgent": true })), "delivered CORE");

    let to = |queue, key| {
        let properties = json!({ "urgent": true, "c": "IR" });
        told(
            &hub,
            json!({ "queue": queue, "exchange": "X", "routing_key": key, "properties": properties }),
        )
    };
    assert_eq!(to("IN", "k"), "delivered HOLD AUDIT");
    assert_eq!(to("OTHER", "k"), "delivered BOUND");
    assert_eq!(to("OTHER", "j"), "discarded by exchange X:");
    assert_eq!(told(&hub, json!({ "queue": "IN", "xi": { "qos": "BE" } })), "refused 2270");
}

#[test]
fn the_carrying_put_has_the_filter_s_priority_and_no_second_coa_or_cod() {
    for (setting, report) in [("", 0x0100_0040), ("messages.keep_coa_cod = true", 0x0100_3F40)] {
        let (hub, mut scratch) = (engine(&format!("{setting}\n{HUB}")), Scratch::new());
        for (queue, country) in [("IN", "IR"), ("IN", "DE"), ("OTHER", "DE")] {
            let message = message(&json!({
                "queue": queue, "exchange": "X", "routing_key": "k",
                "md": { "Report": 0x0100_3F40, "Priority": 2 },
                "properties": { "urgent": true, "c": country },
            }));
            let outcome = hub.process(&message, &mut scratch);
            let md = outcome.put(0, &message).unwrap().md();
            assert_eq!((md.priority(), md.report()), (9, report), "{queue} {country}");
            assert_eq!(outcome.priority().unwrap().filter(), Some("u"));
        }
    }
}

#[test]
fn nothing_vanishes_because_something_was_left_out() {
    let routed = engine(
        r#"router = [{ source = "IN", routes = [{ selector = "n = 1", queue = "ONE" }] }]
        message_filter = [{ source = "PRICES", selector = "n = 1", queue = "ONE" }]
        subscription = [{ id = "DESK", topic = "wanted" }]
        topic = [{ name = "NEWS", string = "news" }]
        replication = [{ name = "audit", source = "COPY", targets = ["AUDIT"], SkipCOA = true }]"#,
    );
    for (envelope, expected) in [
        (json!({ "queue": "IN", "topic": "wanted" }), "refused 2270"),
        (json!({ "queue": "INN" }), "refused 2270"),
        (json!({ "properties": { "n": 1 } }), "refused 2270"),
        (json!({ "topic": "news/eu" }), "refused 2270"),
        (json!({ "topic": "wanted" }), "delivered DESK"),
        (json!({ "queue": "" }), "discarded by topic object SYSTEM.BASE.TOPIC:"),
        (json!({ "queue": "", "topic": "news/eu" }), "discarded by topic object NEWS:"),
        (json!({ "queue": "PRICES" }), "discarded by router PRICES:"),
        (json!({ "queue": "COPY" }), "discarded by replication rule audit: AUDIT"),
        (
            json!({ "queue": "COPY", "md": { "Feedback": 259 } }),
            "discarded by replication rule audit:",
        ),
        (json!({ "queue": "COPY", "topic": "news" }), "discarded by topic object NEWS: AUDIT"),
    ] {
        assert_eq!(told(&routed, envelope.clone()), expected, "{envelope}");
    }
}

#[test]
fn without_a_topic_a_queue_s_message_is_a_publication_only_where_somebody_subscribes_to_all() {
    use trommel_engine::Subscription;
    let engine = engine("subscription = [{ id = 'a', topic = 'a' }]");
    let from_queue = || told(&engine, json!({ "queue": "IN" }));
    assert_eq!(from_queue(), "refused 2270");
    let made = engine.subscribe_all(["all", "b", "c", "d"].map(|name| {
        Subscription::new(name).topic(if name == "all" { "#" } else { name }).selector("n = 1")
    }));
    assert_eq!(from_queue(), "discarded by topic object SYSTEM.BASE.TOPIC:");
    engine.unsubscribe(*made[0].as_ref().unwrap()).unwrap();
    assert_eq!(from_queue(), "refused 2270");
    assert_eq!(told(&engine, json!({})), "discarded by topic object SYSTEM.BASE.TOPIC:");
}

#[test]
fn an_engine_that_only_replicates_leaves_other_queues_alone() {
    let engine = engine("replication = [{ source = 'PAY.*', targets = ['AUDIT'] }]");
    assert_eq!(told(&engine, json!({ "queue": "HR" })), "discarded by replication rule :");
    assert_eq!(told(&engine, json!({})), "refused 2270");
}

#[test]
fn an_alias_of_a_queue_is_followed() {
    let mut config = Config::from_toml(
        r#"router = [{ source = "PAY.IN", otherwise = "DESK" }, { source = "*", otherwise = "REST" }]
        replication = [
            { source = "PAY.IN", targets = ["MUST"], MustDuplicate = true },
            { source = "PAY.*", targets = ["ONCE"], ExcludeQueues = ["PAY.HR"] },
        ]"#,
    )
    .unwrap();
    let script = "DEFINE QALIAS(PAY.ALIAS) TARGET(PAY.IN)\nDEFINE QALIAS(PAY.STAFF) TARGET(PAY.HR)";
    config.import_mqsc(script).unwrap();
    let engine = Engine::new(config).unwrap();
    assert_eq!(told(&engine, json!({ "queue": "PAY.ALIAS" })), "delivered DESK MUST ONCE");
    assert_eq!(told(&engine, json!({ "queue": "PAY.STAFF" })), "delivered REST");
}

fn selector() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["n = 1", "n > 0", "n <> 2", "TRUE", "Body.a > 1"][..])
}

fn some<T: Strategy>(item: T) -> impl Strategy<Value = Vec<T::Value>> {
    prop::collection::vec(item, 0..3)
}

fn one_of(names: &'static [&'static str]) -> impl Strategy<Value = &'static str> {
    prop::sample::select(names)
}

fn router(source: &'static str) -> impl Strategy<Value = Option<Value>> {
    let to = || one_of(&["R1", "R2", "priority:", "discard:"]);
    let route = (selector(), to())
        .prop_map(|(selector, queue)| json!({ "selector": selector, "queue": queue }));
    prop::option::of((some(route), prop::option::of(to())).prop_map(move |(routes, otherwise)| {
        json!({ "source": source, "routes": routes, "otherwise": otherwise })
    }))
}

prop_compose! {
    fn configuration()(
        subscriptions in some((one_of(&["#", "a/#", "b"]), selector())),
        filters in some((selector(), prop::option::of(Just("FAST")))),
        routers in (router("A"), router("A*")),
        message_filter in prop::option::of(selector()),
        bindings in prop::option::of(some((one_of(&["k", "j"]), one_of(&["B1", "B2"]), selector()))),
        rules in some((one_of(&["A", "B", "C", "?"]), selector(), any::<bool>())),
    ) -> Value {
        let mut config = json!({
            "content_filtering": { "enabled": true },
            "subscription": Vec::from_iter(subscriptions.iter().zip(0..).map(|((topic, selector), n)| {
                json!({ "id": format!("S{n}"), "topic": topic, "selector": selector })
            })),
            "router": Vec::from_iter(routers.0.into_iter().chain(routers.1)),
            "message_filter": Vec::from_iter(message_filter.map(|selector| {
                json!({ "source": "B", "selector": selector, "queue": "PASSED" })
            })),
            "exchange": Vec::from_iter(bindings.as_ref().map(|_| json!({ "name": "X" }))),
            "binding": Vec::from_iter(bindings.iter().flatten().map(|(key, queue, selector)| {
                json!({ "exchange": "X", "key": key, "queue": queue, "selector": selector })
            })),
            "replication": Vec::from_iter(rules.iter().map(|(source, selector, must)| {
                json!({ "source": source, "targets": ["AUDIT"], "selector": selector, "MustDuplicate": must })
            })),
        });
        if !filters.is_empty() {
            config["priority"]["filter"] = filters.iter().zip(0..).map(|((selector, to), n)| {
                json!({ "name": format!("F{n}"), "selector": selector, "destination": to, "priority": 7 })
            }).collect();
        }
        config
    }
}

prop_compose! {
    fn envelope()(
        queue in prop::option::weighted(0.85, one_of(&["A", "AA", "B", "C", "OTHER", ""])),
        topic in prop::option::of(one_of(&["a/x", "b", "c"])),
        key in prop::option::weighted(0.3, one_of(&["k", "j", "i"])),
        is_best_effort in prop::bool::weighted(0.1),
        n in 0..3,
        body in one_of(&["<a>1</a>", "<a>2</a>", "<a>3</a>", "<a>1,5</a>"]),
    ) -> Value {
        let mut envelope = json!({ "properties": { "n": n }, "body": body });
        let parts = [("queue", queue), ("topic", topic), ("exchange", key.and(Some("X"))), ("routing_key", key)];
        for (name, text) in parts.into_iter().filter_map(|(name, text)| Some((name, text?))) {
            envelope[name] = text.into();
        }
        if is_best_effort {
            envelope["xi"] = json!({ "qos": "BE" });
        }
        envelope
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(23), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn each_message_is_delivered_discarded_by_a_definition_or_refused(
        config in configuration(),
        envelopes in prop::collection::vec(envelope(), 30),
    ) {
        let engine = Engine::new(Config::from_json(&config.to_string()).unwrap()).unwrap();
        let has = |table: &str| config[table].as_array().is_some_and(|all| !all.is_empty());
        let only_replicates = config.get("priority").is_none()
            && !["subscription", "router", "message_filter", "exchange"].into_iter().any(has);
        let (mut scratch, mut fates) = (Scratch::new(), Vec::new());
        for envelope in &envelopes {
            let message = message(envelope);
            let outcome = engine.process(&message, &mut scratch);
            let count = |kind| outcome.puts(&message).filter(|put| put.kind() == kind).count();
            let (routed, prioritised) = (count(PutKind::Queue), count(PutKind::Priority));
            let router = engine.routers().route(&message, &mut Default::default()).map(|to| to.map(String::from));
            let meets_router = !matches!(router, Ok(None))
                || outcome.discarded_by().is_some_and(|by| by.kind() == "router");

            prop_assert!(routed == 0 || prioritised == 0, "{envelope}");
            prop_assert!(prioritised <= 1 && (routed <= 1 || !meets_router), "{envelope}");
            if prioritised == 1 && meets_router {
                prop_assert_eq!(&router, &Ok(Some("priority:".into())));
            }
            prop_assert_eq!(outcome.discarded_by().is_some(), outcome.fate() == Fate::Discarded);
            match outcome.fate() {
                Fate::Delivered => prop_assert!(routed + prioritised + count(PutKind::Subscriber) > 0),
                Fate::Refused => {
                    prop_assert!(outcome.put_count() == 0 && outcome.check().is_err());
                    prop_assert!(outcome.errors().any(|problem| problem.is_fatal()));
                }
                Fate::Discarded => {
                    let by = outcome.discarded_by().unwrap();
                    let is_defined = match by.kind() {
                        "router" => engine.routers().counts(by.name()).is_ok() && router == Ok(None),
                        "exchange" => by.name() == "X" && has("exchange"),
                        "topic object" => by.name() == "SYSTEM.BASE.TOPIC",
                        _ => engine.counters().rules.contains_key(by.name()) || only_replicates,
                    };
                    prop_assert!(is_defined && routed + prioritised == 0, "{by} {envelope}");
                    prop_assert!(by.part() == Part::Routing || count(PutKind::Subscriber) == 0);
                }
            }
            fates.push(outcome.fate());
        }
        let (counters, count) = (engine.counters(), |fate| fates.iter().filter(|it| **it == fate).count());
        prop_assert_eq!([counters.discarded, counters.refused], [Fate::Discarded, Fate::Refused].map(|it| count(it) as u64));
    }
}
