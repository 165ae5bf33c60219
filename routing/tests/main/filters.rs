//! Priority filters: matching, queue names, the life cycle, simulation and warnings.

use proptest::prelude::*;
use serde_json::{Value, json};
use trommel_routing::{
    AddressPattern, Filter, Options, Prefix, PriorityConfig, PriorityFilters, Reason, Scratch,
    UsageSite,
};

use crate::support::{message, parse, seeded};

fn load(config: Value) -> PriorityFilters {
    PriorityFilters::load(parse(config), Options::default()).unwrap()
}

fn place(filters: &PriorityFilters, envelope: Value) -> Value {
    json!(filters.place(&message(envelope), &mut Scratch::new()).unwrap())
}

fn queue(filters: &PriorityFilters, envelope: Value) -> String {
    parse(place(filters, envelope)["queue"].take())
}

fn names(filters: &PriorityFilters) -> Vec<&str> {
    filters.iter().skip(1).map(|filter| filter.name.as_str()).collect()
}

#[test]
fn without_a_filter_the_usual_prefix_applies() {
    let filters = PriorityFilters::new();
    for (site, letter) in
        [("sender", "S"), ("server-inbound", "I"), ("server-outbound", "O"), ("receiver", "R")]
    {
        for (kind, letter) in [("request", letter), ("acknowledgment", "B")] {
            for (qos, start) in [("EO", "XBT"), ("EOIO", "XBQ")] {
                let xi = json!({"site": site, "type": kind, "qos": qos, "context": "C"});
                assert_eq!(place(&filters, json!({"xi": xi}))["prefix"], [start, letter].concat());
            }
        }
    }
    let plain = json!({"filter": null, "prefix": "XBTI", "queue": "XBTI0000"});
    assert_eq!(place(&filters, json!({})), plain);
    assert_eq!(place(&filters, json!({"xi": {"qos": "BE"}})), Value::Null);
}

#[test]
fn queues_are_named_by_number_receiver_and_context() {
    let outbound = |filters: &PriorityFilters, qos, service| {
        let xi = json!({"site": "server-outbound", "qos": qos, "context": "SIXTEEN_LETTERS_",
                        "receiver": {"service": service}});
        queue(filters, json!({"xi": xi}))
    };
    let (plain, parallel) =
        (load(json!({})), load(json!({"inbound_parallel": 3, "outbound_parallel": 1})));
    let name = outbound(&plain, "EO", "ERP");
    assert_eq!(name.len(), 8);
    assert_ne!(name, outbound(&plain, "EO", "CRM"));
    assert_eq!(outbound(&parallel, "EO", "ERP"), format!("{name}0000"));
    assert_eq!(outbound(&parallel, "EOIO", "ERP"), format!("XBQO{}SIXTEEN_LETTERS_", &name[4..]));

    let (sent, mut scratch) = (message(json!({})), Scratch::new());
    let mut next = || parallel.place(&sent, &mut scratch).unwrap().unwrap().queue().to_string();
    let seen: std::collections::BTreeSet<_> = (0..100).map(|_| next()).collect();
    assert_eq!(Vec::from_iter(seen), ["XBTI0000", "XBTI0001", "XBTI0002"]);

    for context in ["", "orders", "A*", " A", "SEVENTEEN_LETTERS", "Ä"] {
        let sent = message(json!({"xi": {"qos": "EOIO", "context": context}}));
        assert_eq!(plain.place(&sent, &mut scratch).unwrap_err().reason().code(), 2152);
    }
}

fn shop() -> PriorityFilters {
    load(json!({
        "large_message_kb": 2,
        "id": {"SHOP": {"service": "SHOP", "interface": "Order",
                        "aliases": [{"agency": "SAP", "scheme": "ALE#LS", "party": "CLNT100"}]}},
        "filter": [
            {"name": "off", "prefix": "XBT9", "active": false},
            {"name": "out", "site": "server-outbound", "receiver": {"service": "ERP"},
             "size": {"operator": "larger", "kb": 1}, "prefix": "XBTM"},
            {"name": "acks", "type": "acknowledgment", "prefix": "XBTX"},
            {"name": "ordered", "eoio_queue": "ORD*", "prefix": "XBQ1"},
            {"name": "shop", "sender": "SHOP", "size": {"operator": "smaller", "kb": 1}, "prefix": "XBT1"},
            {"name": "rich", "selector": "Body.O.Total > 1000", "priority": 8, "destination": "FAST"},
        ],
    }))
}

#[test]
fn the_first_active_filter_that_matches_wins() {
    let filters = shop();
    let winner = |xi: &Value, bytes: usize| {
        let body = format!("<O>{}</O>", " ".repeat(bytes - 7));
        place(&filters, json!({"xi": xi, "body": body}))["filter"].take()
    };
    let main = json!({"sender": {"service": "SHOP", "interface": "Order"}});
    let mut alias = json!({"sender": {"agency": "SAP", "scheme": "ALE#LS", "party": "CLNT100"}});
    assert_eq!([winner(&main, 1023), winner(&main, 1024)], [json!("shop"), Value::Null]);
    assert_eq!(
        [winner(&main, 2048), winner(&main, 2049)],
        [Value::Null, json!("EO_MSG_SIZE_LIMIT")]
    );
    assert_eq!(winner(&alias, 10), Value::Null);
    alias["sender"]["interface"] = json!("Order");
    assert_eq!(winner(&alias, 10), "shop");
    assert_eq!(winner(&json!({"qos": "EOIO", "context": "ORDERS"}), 5000), "ordered");
    assert_eq!(winner(&json!({"qos": "EOIO", "context": "OR"}), 5000), Value::Null);
    assert_eq!(winner(&json!({"type": "acknowledgment"}), 10), "acks");
    assert_eq!(
        winner(&json!({"site": "server-outbound", "receiver": {"service": "ERP"}}), 5000),
        "out"
    );
    assert_eq!(
        place(&filters, json!({"body": "<O><Total>1001</Total></O>"})),
        json!({"filter": "rich", "prefix": "XBTI", "queue": "XBTI0000", "priority": 8, "destination": "FAST"})
    );
}

#[test]
fn an_undecided_selector_is_an_error_unless_an_earlier_filter_wins() {
    let mut envelope = json!({"body": "<O><Total>12,5</Total></O>"});
    let refusal = shop().place(&message(envelope.clone()), &mut Scratch::new()).unwrap_err();
    assert_eq!((refusal.reason(), refusal.id()), (Reason::SELECTION_NOT_AVAILABLE, "rich"));
    envelope["xi"] = json!({"type": "acknowledgment"});
    assert_eq!(queue(&shop(), envelope), "XBTX0000");
}

#[test]
fn a_simulation_says_why_each_earlier_filter_failed() {
    let sent = message(
        json!({"xi": {"sender": {"service": "WEB"}}, "body": "<O><Total>2000</Total></O>"}),
    );
    let simulation = shop().simulate(&sent, None);
    let codes: Vec<_> = simulation.rejections().iter().map(|rejection| rejection.code()).collect();
    assert_eq!(codes, ["size", "inactive", "site", "type", "qos", "sender"]);
    assert_eq!(simulation.result().unwrap().unwrap().filter(), Some("rich"));
    let text = simulation.to_string();
    assert!(
        text.contains("filter `shop`: no, the sender's service is `WEB`, not `SHOP`"),
        "{text}"
    );
    assert_eq!(
        shop().simulate(&sent, Some(3000)).result().unwrap().unwrap().prefix(),
        Prefix::XBTL
    );
}

#[test]
fn the_life_cycle() {
    let mut filters = load(json!({"filter": [{"name": "a", "prefix": "XBT9"}]}));
    filters.define_id("ANY", AddressPattern::new()).unwrap();
    filters.add(Filter::new("b").sender("ANY").prefix(Prefix::XBT1)).unwrap();
    assert_eq!(filters.add(Filter::new("b")).unwrap_err().reason(), Reason::OBJECT_ALREADY_EXISTS);
    let snapshot = filters.clone();
    filters.move_to("b", 1).unwrap();
    assert_eq!([queue(&filters, json!({})), queue(&snapshot, json!({}))], ["XBT10000", "XBT90000"]);
    assert!(filters.move_to("b", 0).is_err() && filters.move_to("b", 3).is_err());

    let narrow = AddressPattern::new().service("S");
    assert!(filters.change(Filter::new("b")).unwrap_err().text().contains("deactivate"));
    assert!(filters.define_id("ANY", narrow.clone()).is_err());
    filters.deactivate("b").unwrap();
    assert!(filters.delete_id("ANY").is_err());
    filters.define_id("ANY", narrow).unwrap();
    filters.activate("b").unwrap();
    assert_eq!(queue(&filters, json!({})), "XBT90000");

    filters.deactivate("b").unwrap();
    assert!(filters.change(Filter::new("b").site(UsageSite::Sender)).is_err());
    filters.change(Filter::new("b").priority(3)).unwrap();
    assert!(!filters.get("b").unwrap().active);
    filters.activate("b").unwrap();
    assert_eq!(place(&filters, json!({}))["priority"], 3);

    let built_in = Filter::LARGE_MESSAGES;
    assert!(filters.delete(built_in).is_err() && filters.deactivate(built_in).is_err());
    assert!(
        filters.move_to(built_in, 1).is_err() && filters.change(Filter::new(built_in)).is_err()
    );
    filters.set_large_message_kb(1).unwrap();
    let large = json!({"body": "x".repeat(1025)});
    assert_eq!(queue(&filters, large.clone()), "XBTL0000");

    filters.delete("a").unwrap();
    let mut reloaded = load(json!({"filter": [{"name": "c"}]}));
    assert!(reloaded.adopt(&filters).is_empty());
    assert_eq!(names(&reloaded), ["c", "b"]);
    filters.reset();
    assert_eq!((names(&filters), queue(&filters, large).as_str()), (vec!["a"], "XBT90000"));
}

#[test]
fn bad_definitions_are_refused_with_their_cause() {
    for (mut filter, cause) in [
        (json!({"prefix": "XBTA"}), "take XBTI, XBT1, XBT9, XBTL"),
        (json!({"prefix": "XBQ1"}), "needs `eoio_queue`"),
        (json!({"eoio_queue": "A*B"}), "`eoio_queue` may hold only"),
        (json!({"receiver": {"service": "ERP"}}), "not yet determined"),
        (json!({"sender": {"service": "SH*"}}), "no partial wildcard"),
        (json!({"sender": {"party": "p".repeat(61)}}), "longer than 60"),
        (json!({"sender": "SHOPP"}), "did you mean `SHOP`"),
        (json!({"size": {"operator": "larger", "kb": 10_000_000}}), "7 digits"),
        (json!({"priority": 10}), "not 0 to 9"),
        (json!({"selector": "a ="}), "filter `f`"),
    ] {
        filter["name"] = json!("f");
        let text = shop().add(parse(filter)).unwrap_err().to_string();
        assert!(text.contains(cause), "{text}");
    }
    let misspelt = json!({"filter": [{"name": "f", "sender": {"servce": "S"}}]});
    let text = serde_json::from_value::<PriorityConfig>(misspelt).unwrap_err().to_string();
    assert!(text.contains("unknown field `servce`"), "{text}");
    for settings in [json!({"inbound_parallel": 0}), json!({"weights": {"XBT9": 0}})] {
        assert!(PriorityFilters::load(parse(settings), Options::default()).is_err());
    }
}

#[test]
fn shadowed_filters_and_sizes_on_eoio_filters_are_warned_of() {
    assert_eq!(shop().warnings().iter().filter(|w| w.code() == "shadowed-filter").count(), 0);
    let size = |operator, kb| json!({"operator": operator, "kb": kb});
    for (filter, codes) in [
        (json!({"eoio_queue": "ORDERS"}), &["shadowed-filter"][..]),
        (json!({"eoio_queue": "O*", "size": size("larger", 1)}), &["eoio-size"]),
        (json!({"size": size("larger", 3)}), &["shadowed-filter"]),
        (json!({"size": size("larger", 1)}), &[]),
        (
            json!({"sender": {"service": "SHOP", "interface": "Order"}, "size": size("smaller", 1)}),
            &["shadowed-filter"],
        ),
        (json!({"sender": {"service": "SHOP"}, "size": size("smaller", 1)}), &[]),
        (json!({"selector": "Body.O.Total>1000"}), &["shadowed-filter"]),
        (json!({"selector": "Body.O.Total > 5000 AND a = 1"}), &["shadowed-filter"]),
    ] {
        let (mut filters, mut filter) = (shop(), filter);
        filter["name"] = json!("late");
        filters.add(parse(filter.clone())).unwrap();
        let warnings = filters.warnings();
        let late = warnings.iter().filter(|warning| warning.text().starts_with("filter `late`"));
        assert_eq!(late.map(|warning| warning.code()).collect::<Vec<_>>(), codes, "{filter}");
    }
}

fn filter() -> impl Strategy<Value = Value> {
    use prop::option::of;
    (of("A|B|\\*"), of("P"), of(("smaller|larger", 1..3)), of("\\*|A|A\\*|AB\\*"), any::<bool>()).prop_map(
        |(service, alias, size, contexts, active)| {
            let aliases = Vec::from_iter(alias.map(|party| json!({"party": party})));
            json!({"sender": {"service": service, "aliases": aliases}, "eoio_queue": contexts, "active": active,
                   "size": size.map(|(operator, kb)| json!({"operator": operator, "kb": kb}))})
        },
    )
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_filter_is_called_shadowed_exactly_if_it_can_never_win(mut early in filter(), mut late in filter()) {
        (early["name"], late["name"], late["active"]) = (json!("early"), json!("late"), json!(true));
        let filters = load(json!({"filter": [early, late]}));
        let mut can_win = false;
        for (qos, context) in [("EO", ""), ("EOIO", "A"), ("EOIO", "AB"), ("EOIO", "AC"), ("EOIO", "Z")] {
            for (service, party) in [("A", ""), ("B", ""), ("Z", "P"), ("Z", "")] {
                let sender = json!({"service": service, "party": party});
                let sent = message(json!({"xi": {"qos": qos, "context": context, "sender": sender}}));
                can_win |= [0, 1500, 3000].into_iter().any(|size| {
                    filters.simulate(&sent, Some(size)).result().unwrap().unwrap().filter() == Some("late")
                });
            }
        }
        let is_warned_of = filters.warnings().iter().any(|warning| warning.code() == "shadowed-filter");
        prop_assert_eq!(is_warned_of, !can_win);
    }
}
