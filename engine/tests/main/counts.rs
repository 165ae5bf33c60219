//! Counts for each subscription.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use trommel_engine::{Config, Engine, Message, Scratch, Subscription};

use crate::support::*;

const COUNTING: &str = "counters.subscriptions = true
content_filtering = { enabled = true, on_eval_error = 'skip' }
subscription = [{ id = 'all' }, { id = 'large', selector = 'Body.a > 5' }]";

fn counts(engine: &Engine) -> Vec<(String, u64, u64)> {
    let all = engine.subscription_counts().unwrap().into_iter();
    all.map(|it| (it.name, it.matched, it.errors)).collect()
}

#[test]
fn they_are_off_unless_asked_for_and_survive_a_reload() {
    assert_eq!(engine("").subscription_counts(), None);
    let engine = engine(COUNTING);
    std::thread::scope(|scope| {
        for body in ["<a>9</a>", "<a>1</a>", "<a>x</a>", "<broken"] {
            scope.spawn(|| (0..50).for_each(|_| drop(process(&engine, "t", body))));
        }
    });
    engine.explain(&Message::new());
    engine.reload(Config::from_toml(&COUNTING.replace("> 5", "> 6")).unwrap()).unwrap();
    process(&engine, "t", "<a>9</a>");
    assert_eq!(counts(&engine), [("all".into(), 151, 0), ("large".into(), 51, 100)]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn they_equal_the_outcomes_while_subscriptions_come_and_go(steps in prop::collection::vec((0..4, 0..3usize), 0..300)) {
        let (engine, mut scratches) = (engine("counters.subscriptions = true"), [(); 3].map(|()| Scratch::new()));
        let mut expected = BTreeMap::new();
        for (kind, n) in steps {
            let mut message = Message::new();
            match kind {
                0 => _ = expected.insert(engine.subscribe(Subscription::new("").topic(n.to_string())).unwrap(), 0),
                1 if let Some(id) = expected.keys().nth(n * 3).copied() => {
                    engine.unsubscribe(id).unwrap();
                    expected.remove(&id);
                }
                _ => {
                    let outcome = engine.process(message.set_topic(&n.to_string()), &mut scratches[(n + kind as usize) % 3]);
                    outcome.subscribers().for_each(|to| *expected.get_mut(&to.id()).unwrap() += 1);
                }
            }
        }
        prop_assert!(engine.subscription_counts().unwrap().iter().map(|it| (it.id, it.matched)).eq(expected));
    }
}
