//! A property of your own routing: a payment with an amount reaches exactly one desk.
//!
//! Run it with `cargo test --example properties --features proptest`. In your own crate, put
//! `trommel-engine` with the feature `proptest` among the dev-dependencies.

use proptest::prelude::*;
use proptest::test_runner::{TestError, TestRunner};
use trommel_engine::strategies::message_near;
use trommel_engine::{Config, Engine, Message, Property, Scratch, Selector, Subscription};

/// A payment that no desk gets, or that two do.
fn counterexample(desks: &[&str]) -> Option<Message<'static>> {
    let engine = Engine::new(Config::new()).unwrap();
    for selector in desks {
        engine.subscribe(Subscription::new("").selector(*selector)).unwrap();
    }
    let any_desk = Selector::compile(&desks.join(" OR ")).unwrap();
    let has_amount = |payment: &Message<'_>| {
        payment.properties().any(|it| matches!(it, ("amount", Property::Integer(_))))
    };
    let payments = message_near(&any_desk).prop_filter("it has an amount", has_amount);
    let result = TestRunner::deterministic().run(&payments, |payment| {
        prop_assert_eq!(engine.process(&payment, &mut Scratch::new()).subscribers().len(), 1);
        Ok(())
    });
    match result {
        Ok(()) => None,
        Err(TestError::Fail(_, payment)) => Some(payment),
        Err(TestError::Abort(cause)) => panic!("{cause}"),
    }
}

fn main() {
    let gap = counterexample(&["amount < 1500", "amount > 1500"]).expect("there is a gap");
    println!("no desk gets {}", gap.to_envelope());
}

#[test]
fn the_gap_is_found_and_then_closed() {
    let gap = counterexample(&["amount < 1500", "amount > 1500"]).unwrap();
    assert!(gap.to_envelope().contains(r#""amount":1500"#));
    assert!(counterexample(&["amount < 1500", "amount >= 1500"]).is_none());
}
