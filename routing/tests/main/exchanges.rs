//! Exchanges against RabbitMQ's recorded answers, and the rules around them.

use proptest::prelude::*;
use serde_json::{Value, json};
use trommel_routing::ExchangeType::{Direct, Fanout, Headers, Topic};
use trommel_routing::{Argument, Binding, Exchange, Exchanges, Reason, Scratch};

use crate::support::{message, parse, seeded};

fn route(exchanges: &Exchanges, envelope: Value) -> Vec<String> {
    let mut scratch = Scratch::new();
    exchanges.route(&message(envelope), &mut scratch).unwrap().iter().map(String::from).collect()
}

fn build(exchanges: Value, bindings: Value) -> Exchanges {
    let mut built = Exchanges::new();
    parse::<Vec<Exchange>>(exchanges).into_iter().for_each(|new| built.declare(new).unwrap());
    assert!(built.bind_all(parse::<Vec<Binding>>(bindings)).is_empty());
    built
}

#[test]
fn the_recorded_cases_pass_alone_and_all_in_one_index() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../cases/exchanges.jsonl");
    let text = std::fs::read_to_string(path).unwrap();
    let cases: Vec<Value> = text.lines().map(|line| line.parse().unwrap()).collect();
    assert!(cases.len() >= 400);
    let types = ["direct", "fanout", "topic", "headers"].map(|t| json!({"name": t, "type": t}));
    let binding = |number: usize| {
        let case = &cases[number];
        json!({"exchange": case["type"], "queue": number.to_string(), "key": case["binding_key"],
               "arguments": case["binding_args"]})
    };
    let together = build(json!(types), (0..cases.len()).map(binding).collect());
    for (number, case) in cases.iter().enumerate() {
        let envelope = json!({"exchange": case["type"], "routing_key": case["routing_key"],
                              "properties": case["headers"]});
        for exchanges in [&build(json!(types), json!([binding(number)])), &together] {
            let is_routed = route(exchanges, envelope.clone()).contains(&number.to_string());
            assert_eq!(is_routed, case["expect"], "{case}");
        }
    }
}

#[test]
fn bindings_are_a_set_and_a_queue_gets_one_copy() {
    let mut exchanges = build(json!([{"name": "x", "type": "topic"}]), json!([]));
    let binding = |queue, key| Binding::queue("x", queue).key(key);
    for (queue, key) in [("b", "a.*"), ("a", "#"), ("b", "#"), ("a", "#")] {
        exchanges.bind(binding(queue, key)).unwrap();
    }
    let (before, envelope) = (exchanges.clone(), json!({"exchange": "x", "routing_key": "a.b"}));
    assert!(!exchanges.unbind(&binding("a", "#").argument("other", 1)));
    assert!(exchanges.unbind(&binding("a", "#")));
    assert!(!exchanges.unbind(&binding("a", "#")));
    assert_eq!(route(&exchanges, envelope.clone()), ["b"]);
    assert_eq!(route(&before, envelope), ["b", "a"]);
}

#[test]
fn exchanges_pass_messages_on_and_use_their_own_alternates() {
    let mut exchanges = build(
        json!([{"name": "in", "alternate": "lost"}, {"name": "lost", "type": "fanout"},
               {"name": "end", "alternate": "missing"}, {"name": "next", "alternate": "lost"}]),
        json!([{"exchange": "lost", "queue": "LOST"},
               {"exchange": "in", "to_exchange": "end", "key": "dead"},
               {"exchange": "in", "to_exchange": "next", "key": "both"},
               {"exchange": "in", "queue": "Q", "key": "both"},
               {"exchange": "in", "to_exchange": "next", "key": "loop"},
               {"exchange": "next", "to_exchange": "in", "key": "loop"},
               {"exchange": "next", "queue": "N", "key": "loop"},
               {"exchange": "in", "queue": "S", "key": "picky", "selector": "n > 1"}]),
    );
    let to = |exchanges: &Exchanges, key| {
        route(exchanges, json!({"exchange": "in", "routing_key": key}))
    };
    assert_eq!(to(&exchanges, "other"), ["LOST"]);
    assert_eq!(to(&exchanges, "dead"), [""; 0]);
    assert_eq!(to(&exchanges, "both"), ["Q", "LOST"]);
    assert_eq!(to(&exchanges, "loop"), ["N"]);
    assert_eq!(to(&exchanges, "picky"), ["LOST"]);
    assert_eq!(exchanges.warnings()[0].code(), "missing-alternate");
    exchanges.delete("end").unwrap();
    assert_eq!(to(&exchanges, "dead"), ["LOST"]);
}

#[test]
fn the_default_exchange_and_extra_keys() {
    let exchanges = build(
        json!([{"name": "x"}]),
        json!([{"exchange": "x", "queue": "A", "key": "a"}, {"exchange": "x", "queue": "B", "key": "b"}]),
    );
    assert_eq!(route(&exchanges, json!({"exchange": "", "routing_key": "Q"})), ["Q"]);
    assert!(route(&exchanges, json!({"routing_key": "a"})).is_empty());
    let (sent, mut scratch) =
        (message(json!({"exchange": "x", "routing_key": "b"})), Scratch::new());
    let routes = exchanges.route_with_keys(&sent, &["a", "b"], &mut scratch).unwrap();
    assert_eq!(json!(routes), json!(["A", "B"]));
}

#[test]
fn an_undecided_selector_or_an_unknown_exchange_fails_the_message() {
    let exchanges = build(
        json!([{"name": "prices"}]),
        json!([{"exchange": "prices", "queue": "Q", "key": "k", "selector": "Body.P.Amount > 5"}]),
    );
    let refusal = |exchange, key, body| {
        let sent = message(json!({"exchange": exchange, "routing_key": key, "body": body}));
        exchanges.route(&sent, &mut Scratch::new()).err()
    };
    let undecided = refusal("prices", "k", "<P><Amount>12,5</Amount></P>").unwrap();
    assert_eq!((undecided.reason(), undecided.id()), (Reason::SELECTION_NOT_AVAILABLE, "Q"));
    assert_eq!(refusal("prices", "k", "<P>").unwrap().reason(), Reason::CONTENT_ERROR);
    assert_eq!(refusal("prices", "other", "<P>"), None);
    assert!(refusal("price", "k", "").unwrap().text().contains("did you mean `prices`"));
}

#[test]
fn bad_definitions_are_refused() {
    let mut exchanges = build(json!([{"name": "h", "type": "headers"}]), json!([]));
    exchanges.declare(Exchange::new("h", Headers)).unwrap();
    assert!(exchanges.declare(Exchange::new("h", Topic)).is_err());
    assert!(exchanges.declare(Exchange::new("", Direct)).is_err());
    for (binding, cause) in [
        (Binding::queue("h", "q").argument("x-match", "ALL"), "`x-match` must be"),
        (Binding::queue("", "q"), "default exchange"),
        (Binding::queue("h", ""), "`queue` is empty"),
        (Binding::exchange("h", "nowhere"), "no exchange `nowhere`"),
        (Binding::queue("h", "q").key("k".repeat(256)), "255 bytes"),
        (Binding::queue("h", "q").selector("a >"), "binding to `q`"),
        (parse(json!({"exchange": "h"})), "either `queue` or `to_exchange`"),
    ] {
        let text = exchanges.bind(binding).unwrap_err().to_string();
        assert!(text.contains(cause), "{text}");
    }
    assert_eq!(exchanges.bindings().count(), 0);
    assert_eq!(parse::<Argument>(json!({})), Argument::Void);
}

#[test]
fn a_reload_keeps_only_what_was_added_at_run_time() {
    let load = |queue, previous: &Exchanges| {
        let mut loaded = build(json!([{"name": "x"}]), json!([{"exchange": "x", "queue": queue}]));
        assert!(loaded.adopt(previous).is_empty());
        loaded
    };
    let mut first = load("OLD", &Exchanges::new());
    first.declare(Exchange::new("y", Fanout)).unwrap();
    assert!(first.bind_all([Binding::exchange("x", "y"), Binding::queue("y", "MINE")]).is_empty());
    let third = load("NEWER", &load("NEW", &first));
    assert_eq!(route(&third, json!({"exchange": "x"})), ["NEWER", "MINE"]);
}

fn binding() -> impl Strategy<Value = Value> {
    let arguments = prop::collection::btree_map("[ab]", prop::option::of(0..2_i32), 0..3);
    let parts =
        (0..20_i32, "[ab*#](\\.[ab*#]){0,2}", arguments, "all|any", prop::option::of(0..3_i32));
    parts.prop_map(|(queue, key, arguments, mode, least)| {
        let mut arguments = json!(arguments);
        arguments["x-match"] = json!(mode);
        json!({"exchange": "x", "queue": queue.to_string(), "key": key, "arguments": arguments,
               "selector": least.map(|least| format!("a >= {least}"))})
    })
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn many_bindings_route_as_each_does_alone(
        kind in prop::sample::select(vec![Direct, Fanout, Topic, Headers]),
        bindings in prop::collection::vec(binding(), 1..40),
        changes in prop::collection::vec((any::<prop::sample::Index>(), 0..3), 1..100),
        key in "[ab](\\.[ab]){0,2}",
        properties in prop::collection::btree_map("[ab]", 0..3, 0..3),
    ) {
        let declared = json!([{"name": "x", "type": kind}]);
        let (mut exchanges, mut live) = (build(declared.clone(), json!([])), Vec::new());
        for (index, deed) in changes {
            let binding = index.get(&bindings);
            if deed == 0 {
                prop_assert_eq!(exchanges.unbind(&parse(binding.clone())), live.contains(&binding));
                live.retain(|known| *known != binding);
            } else {
                exchanges.bind(parse(binding.clone())).unwrap();
                live.extend(Some(binding).filter(|new| !live.contains(new)));
            }
        }
        let envelope = json!({"exchange": "x", "routing_key": key, "properties": properties});
        let mut expected = Vec::new();
        for binding in live {
            let alone = route(&build(declared.clone(), json!([binding])), envelope.clone());
            expected.extend(alone.into_iter().find(|queue| !expected.contains(queue)));
        }
        prop_assert_eq!(route(&exchanges, envelope), expected);
    }
}
