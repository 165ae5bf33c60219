//! The mapping of topics to the keys of a topic exchange.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use trommel_engine::routing::{Binding, Exchange, ExchangeType};
use trommel_engine::{Config, Engine, Message, Scratch, Subscription};

use super::keys::{binding_key, routing_key};

#[test]
fn the_wire_format_stays() {
    assert_eq!(routing_key(&format!("x/{}", "y".repeat(25))), "x.%h2697e873ec0657bc");
    assert_eq!(routing_key(&"y".repeat(24)), "y".repeat(24));
    assert_eq!(routing_key("#/+/%/\0\x7F/ü"), "%23.+.%25.%00%7F.ü");
    assert_eq!(routing_key("1/2/3/4/5/6/7/8/9/10/11"), "1.2.3.4.5.6.7.8.9.10");
    assert_eq!(binding_key("1/2/3/4/5/6/7/8/9/+/11/#"), "1.2.3.4.5.6.7.8.9.*.#");
    assert_eq!(routing_key("prices/v1.2//a*"), "prices.v1%2E2.%.a%2A");
    assert_eq!(binding_key("prices/+/#/eur"), "prices.*.#");
    assert_eq!(binding_key("#/a/#"), "#");
}

fn level() -> impl Strategy<Value = String> {
    let awkward = select(&["", "a", ".", "*", "%", "a.b", "##", "\0"][..]).prop_map(String::from);
    prop_oneof![3 => awkward, 1 => "[^/+#]{0,30}"]
}

/// A pattern, and a topic that is made to match it.
fn pattern_and_topic() -> impl Strategy<Value = (String, String)> {
    let part = prop_oneof![
        4 => level().prop_map(|level| (level.clone(), vec![level])),
        2 => prop_oneof![level(), Just("#".into())].prop_map(|level| ("+".into(), vec![level])),
        1 => prop::collection::vec(level(), 0..4).prop_map(|levels| ("#".into(), levels)),
    ];
    prop::collection::vec(part, 1..14).prop_map(|parts| {
        let (pattern, topic): (Vec<String>, Vec<Vec<String>>) = parts.into_iter().unzip();
        (pattern.join("/"), topic.concat().join("/"))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default()
    })]

    /// The engine's topic exchange stands in for the broker's.
    #[test]
    fn whatever_a_pattern_matches_passes_its_binding((pattern, topic) in pattern_and_topic()) {
        prop_assume!(!pattern.is_empty() && !topic.is_empty());
        let (bound, routed) = (binding_key(&pattern), routing_key(&topic));
        prop_assert!(bound.len().max(routed.len()) <= 251);
        prop_assert!(bound.matches('#').count() <= 1 && !(bound.clone() + &routed).contains('\0'));

        let mut config = Config::new();
        config
            .add_subscription(Subscription::new("s").topic(pattern))
            .add_exchange(Exchange::new("cluster", ExchangeType::Topic))
            .add_binding(Binding::queue("cluster", "node").key(bound));
        let engine = Engine::new(config).unwrap();
        let (mut message, mut scratch) = (Message::new(), Scratch::new());
        message.set_topic(&topic).set_exchange("cluster").set_routing_key(&routed);
        let outcome = engine.process(&message, &mut scratch);
        prop_assert_eq!((outcome.subscribers().len(), outcome.queues().len()), (1, 1));
    }
}
