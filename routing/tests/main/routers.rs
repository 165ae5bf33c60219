//! Routers and message filters.

use serde_json::{Value, json};
use trommel_routing::{
    Interruption, MessageFilter, Reason, Router, Routers, RunningFilter, Scratch,
};

use crate::support::{message, parse};

fn route(routers: &Routers, envelope: Value) -> Result<Option<String>, Reason> {
    let mut scratch = Scratch::new();
    let queue = routers.route(&message(envelope), &mut scratch);
    queue.map(|queue| queue.map(String::from)).map_err(|refusal| refusal.reason())
}

#[test]
fn a_payment_goes_to_exactly_one_desk_or_to_repair() {
    let mut router = Router::new("PAY.*").route("urgent = TRUE", "URGENT").otherwise("REPAIR");
    for limit in [10_000, 1000, 100, 10] {
        router = router.route(format!("Body.P.Amount > {limit}"), format!("OVER.{limit}"));
    }
    let mut routers = Routers::new();
    routers.add(router).unwrap();
    routers.add(parse::<Router>(json!({"source": "PAY.TEST", "otherwise": "TEST"}))).unwrap();
    let pay = |queue, amount, urgent| {
        let body = format!("<P><Amount>{amount}</Amount></P>");
        route(&routers, json!({"queue": queue, "body": body, "properties": {"urgent": urgent}}))
    };
    assert_eq!(pay("PAY.IN", "5000", false), Ok(Some("OVER.1000".into())));
    assert_eq!(pay("PAY.IN", "5", false), Ok(Some("REPAIR".into())));
    assert_eq!(pay("PAY.IN", "12,5", false), Err(Reason::SELECTION_NOT_AVAILABLE));
    assert_eq!(pay("PAY.IN", "<", true), Ok(Some("URGENT".into())));
    assert_eq!(pay("PAY.TEST", "5000", false), Ok(Some("TEST".into())));
    assert_eq!(pay("OTHER", "5000", false), Ok(None));
    assert_eq!(
        json!(routers.counts("PAY.*").unwrap()),
        json!({"matched": 2, "unmatched": 1, "failed": 1})
    );

    assert!(routers.add(Router::new("PAY.*")).is_err());
    routers.remove("PAY.*").unwrap();
    assert_eq!(route(&routers, json!({"queue": "PAY.IN"})), Ok(None));
}

#[test]
fn a_shadowed_route_is_warned_of() {
    let mut routers = Routers::new();
    let router = Router::new("Q").route("a=1", "A").route("a = 1", "B").route("", "C");
    routers.add(router.route("a = 2", "D")).unwrap();
    let warnings = routers.warnings();
    let shadowed = warnings.iter().filter(|warning| warning.code() == "shadowed-route");
    assert_eq!(
        shadowed.map(|warning| &warning.text()[..7]).collect::<Vec<_>>(),
        ["route 2", "route 4"]
    );
}

#[test]
fn a_route_is_shadowed_by_one_that_takes_all_that_it_does() {
    for (first, second, is_shadowed) in [
        ("a > 5", "a > 10", true),
        ("a > 10", "a > 5", false),
        ("a IN ('x', 'y')", "b = 1 AND a = 'y'", true),
        ("a = 1 OR b = 1", "b = 1", true),
        ("a = 1 AND b = 1", "b = 1", false),
        ("a <> 1", "a IS NULL", false),
    ] {
        let mut routers = Routers::new();
        routers.add(Router::new("Q").route(first, "A").route(second, "B")).unwrap();
        let is_warned_of = routers.warnings().iter().any(|it| it.code() == "shadowed-route");
        assert_eq!(is_warned_of, is_shadowed, "{first}, then {second}");
    }
}

#[test]
fn a_message_filter_counts_or_diverts_the_rest_across_reloads() {
    let load = |filter: MessageFilter, previous: &Routers| {
        let mut routers = Routers::new();
        routers.add(filter).unwrap();
        assert!(routers.adopt(previous).is_empty());
        routers
    };
    let (filter, small) = (MessageFilter::new("IN", "n > 1", "OUT"), json!({"queue": "IN"}));
    let mut first = load(filter.clone(), &Routers::new());
    first.add(Router::new("MINE")).unwrap();
    assert_eq!(route(&first, small.clone()), Ok(None));
    let second = load(filter.discard("REST"), &first);
    assert_eq!(route(&second, small), Ok(Some("REST".into())));
    assert_eq!(
        route(&second, json!({"queue": "IN", "properties": {"n": 2}})),
        Ok(Some("OUT".into()))
    );
    assert_eq!((second.counts("IN").unwrap().unmatched, second.iter().count()), (2, 2));
}

#[test]
fn a_running_filter_hands_back_what_it_cannot_decide_and_goes_on() {
    let messages =
        ["9", "1", "x", "8"].map(|n| message(json!({"id": n, "body": format!("<N>{n}</N>")})));
    let (filter, mut input) = (RunningFilter::new("Body.N > 5").unwrap(), messages.iter());
    let [(output, passed), (discard, rest)] = [(); 2].map(|()| crossbeam::channel::unbounded());
    let mut run = || filter.run_with_discard(&mut input, |m| output.send(m), |m| discard.send(m));
    assert!(matches!(run(), Err(Interruption::Unanswered(stuck, _)) if stuck.id() == Some("x")));
    run().unwrap();
    assert_eq!(passed.try_iter().flat_map(|m| m.id()).collect::<String>(), "98");
    assert_eq!(rest.try_iter().flat_map(|m| m.id()).collect::<String>(), "1");
    assert_eq!(json!(filter.counts()), json!({"matched": 2, "unmatched": 1, "failed": 1}));
}
