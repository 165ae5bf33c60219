//! Topics, priority filters, exchanges, routers and replication in one call.

use std::io::BufReader;
use std::path::Path;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tempfile::tempdir;
use trommel_engine::replication::{Flag, Rule};
use trommel_engine::routing::{
    Binding, Exchange, ExchangeType, Filter, Prefix, PriorityConfig, QueueState, Router,
};
use trommel_engine::{Config, Engine, Message, Scratch};
use trommel_message::MessageReader;

use crate::support::{engine, write};

const HUB: &str = r#"
content_filtering.enabled = true
subscription = [{ id = "watch", selector = "Body.P.Watch > 0" }]
priority.filter = [{ name = "urgent", selector = "Body.P.Rank > 5", prefix = "XBT1", priority = 9 }]
exchange = [{ name = "x", type = "fanout" }]
binding = [{ exchange = "x", queue = "BOUND", selector = "Body.P.Bound > 0" }]
router = [{ source = "IN", routes = [{ selector = "Body.P.Desk > 0", queue = "DESK" }], otherwise = "REPAIR" }]
replication = [
    { name = "audit", source = "IN", targets = ["A", "B"], selector = "Body.P.Audit > 0", SkipCOD = "Y" },
    { name = "must", source = "I?", targets = ["C"], selector = "Body.P.Must > 0", MustDuplicate = true },
]
"#;

const FIELDS: [&str; 6] = ["Watch", "Rank", "Bound", "Desk", "Audit", "Must"];

fn message(envelope: Value) -> Message<'static> {
    let line = envelope.to_string();
    MessageReader::new(line.as_bytes(), Some(Path::new("m.jsonl"))).next().unwrap().unwrap()
}

fn payment(values: [&str; 6]) -> Message<'static> {
    let fields = FIELDS.iter().zip(values).map(|(name, value)| format!("<{name}>{value}</{name}>"));
    let body = format!("<P>{}</P>", fields.collect::<String>());
    message(json!({"queue": "IN", "exchange": "x", "body": body}))
}

fn run(engine: &Engine, message: &Message<'_>) -> Value {
    serde_json::to_value(engine.process(message, &mut Scratch::new())).unwrap()
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// `12,5` leaves the selector that reads it undecided.
    #[test]
    fn each_part_answers_and_there_is_one_verdict(
        values in prop::array::uniform6(prop_oneof![3 => Just("9"), 3 => Just("0"), 1 => Just("12,5")]),
        meets_router: bool,
    ) {
        let queue = if meets_router { "IN" } else { "IM" };
        let hub = engine(&HUB.replace("source = \"IN\", targets", "source = \"I?\", targets"));
        let outcome = run(&hub, payment(values).set_queue(queue));
        let unread = [if meets_router { "Bound" } else { "Desk" }, "Audit"];
        let [watch, rank, bound, desk, audit, must] = values.map(|value| value == "9");
        let parts = ["topics", "priority", "routing", "routing", "", "replication"];
        let fatal = (0..6).find(|&at| values[at] == "12,5" && !unread.contains(&FIELDS[at]));
        let those = |all: &[(bool, &str)]| -> Value {
            all.iter().filter(|(holds, _)| *holds && fatal.is_none()).map(|one| one.1).collect()
        };
        prop_assert_eq!(&outcome["reason"], fatal.map_or(0, |_| 2551));
        prop_assert_eq!(&outcome["subscribers"], &those(&[(watch, "watch")]));
        let routed = (meets_router, if desk { "DESK" } else { "REPAIR" });
        prop_assert_eq!(&outcome["queues"], &those(&[(bound && !meets_router, "BOUND"), routed]));
        prop_assert_eq!(column(&outcome["replicas"], "queue"), those(&[(audit, "A"), (audit, "B"), (must, "C")]));
        let errors = outcome["errors"].as_array().unwrap();
        if let Some(at) = fatal {
            prop_assert!(outcome.get("priority").is_none());
            prop_assert_eq!(&errors.last().unwrap()["part"], parts[at]);
        } else {
            prop_assert_eq!(&outcome["priority"]["queue"], if rank { "XBT10000" } else { "XBTI0000" });
            prop_assert_eq!(errors.len(), usize::from(values[4] == "12,5"));
        }
    }
}

#[test]
fn parts_that_are_not_configured_are_left_out() {
    let bare = engine("");
    let plain = message(json!({"queue": "IN", "exchange": "x"}));
    let outcome = run(&bare, &plain);
    assert_eq!(["priority", "queues", "replicas"].map(|key| outcome.get(key)), [None; 3]);
    assert_eq!((&outcome["reason"], &outcome["fate"]), (&json!(0), &json!("discarded")));
    let ordered = message(json!({"xi": {"qos": "EOIO", "context": "ORDERS1"}}));
    let usual = json!({"filter": null, "prefix": "XBQI", "queue": "XBQIORDERS1"});
    assert_eq!(run(&bare, &ordered)["priority"], usual);
    assert_eq!(run(&engine("[priority]"), &plain)["priority"]["prefix"], "XBTI");
}

#[test]
fn counters_survive_a_reload_and_an_explanation_counts_nothing() {
    let hub = engine(HUB);
    let all = payment(["9"; 6]);
    run(&hub, &all);
    hub.reload(Config::from_toml(HUB).unwrap()).unwrap();
    run(&hub, &all);
    run(&hub, &payment(["9", "9", "9", "0", "9", "12,5"]));
    run(&hub, &message(json!({"queue": "IN", "md": {"Feedback": 260}})));
    let text = hub.explain(&all).to_string();
    for part in ["subscription `watch`", "filter `urgent`", "router `IN`", "rule `must`"] {
        assert!(text.contains(part), "{text}");
    }
    assert!(
        text.starts_with("verdict: delivered, so commit, with 1 subscriber, 1 queue, 3 copies\n"),
        "{text}"
    );
    let expected = json!({
        "messages": 4, "refused": 1, "discarded": 0, "matches": 2, "errors": {"2551": 1}, "copies": 6, "skips": 1,
        "rules": {"audit": 2, "must": 2}, "filters": {"EO_MSG_SIZE_LIMIT": 0, "urgent": 2},
        "routers": {"IN": {"matched": 2, "unmatched": 2, "failed": 0}},
    });
    assert_eq!(serde_json::to_value(hub.counters()).unwrap(), expected);
}

#[test]
fn a_reload_keeps_what_was_added_at_run_time_or_is_refused() {
    let hub = engine(HUB);
    hub.edit_priority_filters(|filters| {
        filters.delete("urgent")?;
        filters.add(Filter::new("mine").prefix(Prefix::XBT9))
    })
    .unwrap();
    hub.edit_exchanges(|all| all.bind(Binding::queue("x", "MINE"))).unwrap();
    hub.edit_routers(|all| all.add(Router::new("OTHER").otherwise("ELSEWHERE"))).unwrap();
    let half =
        hub.edit_priority_filters(|all| all.delete("mine").and_then(|()| all.delete("none")));
    assert_eq!(half.unwrap_err().reason().code(), 2085);

    let hash = hub.config_hash();
    let refusal = hub.reload(Config::new()).unwrap_err().to_string();
    assert!(refusal.contains("`MINE`") && refusal.contains("added at run time"), "{refusal}");
    assert_eq!(hub.config_hash(), hash);
    hub.reload(Config::from_toml(&HUB.replace("\"A\"", "\"Z\"")).unwrap()).unwrap();
    assert_ne!(hub.config_hash(), hash);
    let outcome = run(&hub, &payment(["0"; 6]));
    assert_eq!(
        (&outcome["priority"]["filter"], &outcome["queues"]),
        (&json!("mine"), &json!(["REPAIR"]))
    );
    assert_eq!(run(&hub, payment(["0"; 6]).set_queue(""))["queues"], json!(["MINE"]));
    assert_eq!(run(&hub, &payment(["9"; 6]))["priority"]["filter"], "urgent");
    assert_eq!(run(&hub, &message(json!({"queue": "OTHER"})))["queues"], json!(["ELSEWHERE"]));
}

#[test]
fn a_reload_that_moves_a_context_keeps_its_messages_and_their_order() {
    let (hub, mut scratch) = (engine("priority.max_messages = 1"), Scratch::new());
    let order = message(json!({"xi": {"qos": "EOIO", "context": "ORDERS"}}));
    let mut put = |token| {
        let queue = *hub.process(&order, &mut scratch).priority().unwrap().queue();
        hub.queues().put(&queue, token, Duration::ZERO).map_err(|full| full.reason().code())
    };
    assert_eq!([put(1), put(2)], [Ok(()), Err(2053)]);
    let moved = "priority.filter = [{ name = 'f', eoio_queue = '*', prefix = 'XBQ1' }]";
    hub.reload(Config::from_toml(moved).unwrap()).unwrap();
    put(2).unwrap();
    assert_eq!(hub.queues().status(&"XBQ1ORDERS".parse().unwrap()).state, QueueState::Stopped);
    let take = || hub.queues().take(Duration::ZERO).unwrap().acknowledge();
    assert_eq!([take(), take()], [1, 2]);
}

#[test]
fn a_configuration_can_be_built_call_by_call() {
    let (mut config, mut priority) = (Config::new(), PriorityConfig::default());
    priority.filter.push(Filter::new("all").destination("REAL"));
    config
        .set_priority(priority)
        .add_exchange(Exchange::new("x", ExchangeType::Fanout))
        .add_binding(Binding::queue("x", "BOUND"))
        .add_router(Router::new("IN").otherwise("BOUND"))
        .add_replication_rule(Rule::streaming("IN", "COPY"));
    let outcome = run(&Engine::new(config).unwrap(), &payment(["0"; 6]));
    assert_eq!(
        (&outcome["priority"]["destination"], &outcome["queues"]),
        (&json!("REAL"), &json!(["BOUND"]))
    );
    assert_eq!(outcome["replicas"][0]["queue"], "COPY");
}

#[test]
fn check_gives_every_error_and_warning_its_file_and_line() {
    let folder = tempdir().unwrap();
    write(&folder, "rules.ini", "\u{FEFF}[A]\r\ntargetqueues = B\r\n\r\nSelector = a ==\r\n");
    let toml = "include = ['rules.ini']
        [priority.id.Z]
        service = 'S*'
        [priority.id.A]
        service = 'OK'
        [[priority.filter]]
        name = 'all'
        [[priority.filter]]
        name = 'shadowed'
        selector = 'ship = 1'
        [[priority.filter]]
        name = 'outbound'
        prefix = 'XBTA'
        [[binding]]
        exchange = 'none'
        queue = 'Q'
        [[message_filter]]
        source = 'IN'
        selector = 'a &&'
        queue = 'OUT'
        [[replication]]
        source = 'B'
        targets = ['A']";
    let report = Config::load(write(&folder, "c.toml", toml)).unwrap().check();
    let place = |file: Option<&str>, line: Option<usize>| {
        format!("{}:{}", file.unwrap().rsplit('/').next().unwrap(), line.unwrap())
    };
    let errors: Vec<_> =
        report.errors().iter().map(|error| place(error.file(), error.line())).collect();
    assert_eq!(
        errors,
        ["c.toml:2", "c.toml:11", "c.toml:14", "c.toml:17", "rules.ini:1", "rules.ini:4"]
    );
    assert!(report.errors()[4].text().contains("loop") && report.errors()[5].carets().is_some());
    let warnings: Vec<_> =
        report.warnings().iter().map(|found| (found.code(), found.line())).collect();
    assert_eq!(warnings, [("shadowed-filter", Some(8))]);

    write(&folder, "rules.ini", "[A]\nTargetQueues = B\nClearROCAO = Y");
    let misspelt = Config::load(folder.path().join("c.toml")).unwrap_err();
    assert_eq!(place(misspelt.file(), misspelt.line()), "rules.ini:3");
    assert!(misspelt.text().contains("ClearROCOA"), "{misspelt}");
}

#[test]
#[ignore = "needs ../shared/samples"]
fn a_recorded_reply_is_copied_without_reports_and_its_coa_is_skipped() {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/samples/mq/built-hex.dmpmqmsg");
    let file = std::fs::File::open(&path).unwrap();
    let flags = [Flag::ClearRoCoa, Flag::ClearRoCod, Flag::SkipCoa];
    let mut config = Config::new();
    config.add_replication_rule(Rule::new("*", ["AUDIT"]).exclude_queues(["AUDIT"]).flags(flags));
    let (hub, mut scratch) = (Engine::new(config).unwrap(), Scratch::new());
    let mut seen = Vec::new();
    for message in MessageReader::new(BufReader::new(file), Some(&path)) {
        let message = message.unwrap();
        let copy = hub.process(&message, &mut scratch).replica(0).map(|copy| copy.md().report());
        seen.push((message.md().msg_type(), message.md().report() & 0x3F00, copy));
    }
    assert!(seen.contains(&(2, 0x900, Some(0))) && seen.contains(&(4, 0, None)), "{seen:?}");
}

#[test]
fn a_queue_name_may_keep_its_padding() {
    let (hub, mut padded) = (engine(HUB), payment(["9"; 6]));
    let expected = run(&hub, &padded);
    for name in ["IN      ", "IN\0\0\0\0", "IN  \0rest"] {
        assert_eq!(run(&hub, padded.set_queue(name)), expected);
    }
}

#[test]
fn a_filter_added_at_run_time_keeps_its_place_through_a_reload() {
    let with = |names: &[&str]| {
        let filters: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
        Config::from_json(&json!({"priority": {"filter": filters}}).to_string()).unwrap()
    };
    let hub = Engine::new(with(&["a", "b"])).unwrap();
    hub.edit_priority_filters(|filters| {
        ["x", "y", "z"].into_iter().try_for_each(|name| filters.add(Filter::new(name)))?;
        filters.move_to("x", 1).and_then(|()| filters.move_to("y", 3))
    })
    .unwrap();
    for (configured, expected) in [(["a", "b"], "xaybz"), (["b", "c"], "xybcz")] {
        hub.reload(with(&configured)).unwrap();
        let names: String = hub.priority_filters().iter().skip(1).map(|one| &*one.name).collect();
        assert_eq!(names, expected);
    }
}

#[test]
fn an_outbound_context_is_found_by_name_even_if_its_queue_came_as_text() {
    let hub = engine("priority.site = 'server-outbound'");
    let outcome = run(&hub, &message(json!({"xi": {"qos": "EOIO", "context": "ORDERS"}})));
    let queue = outcome["priority"]["queue"].as_str().unwrap().parse().unwrap();
    hub.queues().put(&queue, 1, Duration::ZERO).unwrap();
    assert_eq!(hub.queues().find_context("ORDERS")[0].name, queue);
}

#[test]
fn a_ban_on_publishing_leaves_messages_without_a_topic_alone() {
    let mut config = Config::from_toml("router = [{ source = 'IN', otherwise = 'OUT' }]").unwrap();
    config.import_mqsc("ALTER TOPIC('SYSTEM.BASE.TOPIC') PUB(DISABLED)").unwrap();
    let hub = Engine::new(config).unwrap();
    assert_eq!(run(&hub, &message(json!({"queue": "IN"})))["queues"], json!(["OUT"]));
    assert_eq!(run(&hub, &message(json!({"queue": "IN", "topic": "a"})))["reason"], 2051);
}

#[test]
fn common_slips_get_a_hint_or_a_warning() {
    for (toml, hint) in
        [("[replication]", "double brackets"), ("[node]\ninclude = []", "first section")]
    {
        assert!(Config::from_toml(toml).unwrap_err().text().contains(hint), "{toml}");
    }
    assert!(Config::load("qm1.mqsc").unwrap_err().text().contains("`include`"));
    let slips = "exchange = [{ name = 't', type = 'topic' }, { name = 'h', type = 'headers' }]
        binding = [{ exchange = 't', queue = 'Q', routing_key = 'a/#' },
                   { exchange = 'h', queue = 'Q', arguments = { x_match = 'any' } }]
        router = [{ source = 'IN', otherwise = 'IN' }]";
    let codes: Vec<_> = engine(slips).warnings().iter().map(|found| found.code()).collect();
    assert_eq!(codes, ["ineffective-binding", "ineffective-binding", "routing-loop"]);
}
