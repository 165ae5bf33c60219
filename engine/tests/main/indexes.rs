//! The indexes give what plain walks give, and do not go through the rules one by one.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use trommel_engine::{Config, Engine, Message, Scratch, Subscription};

use crate::walks::compare;

fn assert_equals_its_walk(part: usize, cases: u32, most_rules: usize) {
    assert_for_any_bytes(cases, |bytes| compare(part, bytes, most_rules));
}

/// `compare` also counts the answers of each kind that it has seen. None may be rare.
fn assert_for_any_bytes<const KINDS: usize>(cases: u32, compare: impl Fn(&[u8]) -> [usize; KINDS]) {
    let (rng_seed, max_shrink_iters) = (RngSeed::Fixed(7), 0);
    let config = ProptestConfig {
        cases,
        rng_seed,
        max_shrink_iters,
        failure_persistence: None,
        ..Default::default()
    };
    let tally = std::cell::Cell::new([0; KINDS]);
    let result = TestRunner::new(proptest::test_runner::contextualize_config(config)).run(
        &prop::collection::vec(any::<u8>(), 2000),
        |bytes| {
            let (seen, so_far) = (compare(&bytes), tally.get());
            tally.set(std::array::from_fn(|kind| so_far[kind] + seen[kind]));
            Ok(())
        },
    );
    assert!(result.is_ok() && tally.get().iter().all(|&count| count > 20), "{tally:?}");
}

#[test]
fn rules_on_members_ids_dates_and_models_equal_their_evaluation() {
    assert_for_any_bytes(150, |bytes| crate::forms::compare(bytes, 80));
}

#[test]
fn a_warm_scratch_answers_and_fails_as_a_fresh_one_does() {
    assert_for_any_bytes(150, crate::forms::compare_scratches);
}

#[test]
fn subscriptions_equal_their_walk() {
    assert_equals_its_walk(0, 200, 800);
}

#[test]
fn priority_filters_equal_their_walk() {
    assert_equals_its_walk(1, 60, 200);
}

#[test]
fn routers_equal_their_walk() {
    assert_equals_its_walk(2, 40, 200);
}

#[test]
fn replication_rules_equal_their_walk() {
    assert_equals_its_walk(3, 40, 200);
}

/// The limit on a message's work lets about a hundred selectors be evaluated.
fn frugal_config(form: &str) -> Config {
    let mut config = Config::new();
    config.set_content_filtering(true);
    for (limit, value) in [("steps", 100), ("steps_per_node", 0), ("message_steps_factor", 3)] {
        config.set_limit(limit, value).unwrap();
    }
    for number in 1..=2000 {
        let selector = form.replace('#', &number.to_string());
        config.add_subscription(Subscription::new(number.to_string()).selector(selector));
    }
    config
}

fn frugal_engine(form: &str) -> Engine {
    Engine::new(frugal_config(form)).unwrap()
}

fn order(amount: &str) -> Message<'static> {
    let body = format!(
        "<o><a>{amount}</a><b>1</b><l><q>5000</q><s>x</s></l><l><q>701</q><s>700</s></l></o>"
    );
    Message::from_mq(Default::default(), body.into_bytes())
}

#[test]
fn these_shapes_are_filed_and_check_does_not_warn_of_them() {
    for form in [
        "FOR ANY Body.o.l[] AS L (L.q > # AND L.q < # + 2)",
        "EXISTS(SELECT * FROM Body.o.l[] AS L WHERE L.s = '#')",
        "EXISTS(SELECT L.q FROM Body.o.l[] AS L WHERE L.q > 1 AND L.s = '#')",
        "(SELECT COUNT(*) FROM Body.o.l[] AS L WHERE L.s = '#') > 0",
        "Body.o.a * # BETWEEN 491400 AND 491401",
        "(Body.o.a - #) * 2.5 = 5",
        "Body.o.a > Body.o.b + # AND Body.o.a < Body.o.b + # + 2",
        "Body.o.a - # BETWEEN Body.o.b + 0.5 AND 1.5 + Body.o.b",
        "Body.o.a + 0 > Body.o.b + 0 AND Body.o.a = # + 2",
    ] {
        let outcome = frugal_engine(form).process(&order("702"), &mut Scratch::new()).clone();
        assert_eq!(crate::support::listed(&outcome), "700", "{form} {:?}", outcome.error(0));
        let report = frugal_config(form).check();
        assert!(report.warnings().iter().all(|it| it.code() != "not-indexed"), "{form}");
    }
    let form = "Body.o.a * # > Body.o.b * Body.o.a * Body.o.b + MOD(Body.o.a, #)";
    let outcome = frugal_engine(form).process(&order("702"), &mut Scratch::new()).clone();
    assert!(outcome.error(0).unwrap().text().contains("message_steps_factor"));
}

#[test]
fn a_test_that_many_share_is_made_once() {
    let engine = frugal_engine("Body.o.a + 0 <> Body.o.b * 1 AND Body.o.b < # + 1");
    assert_eq!(engine.process(&order("702"), &mut Scratch::new()).subscribers().len(), 2000);
}

#[test]
fn one_dirty_value_is_one_cause_with_a_text_for_each_selector() {
    for form in ["Body.o.a + 0 > #", "FOR ANY Body.o.a[] AS A (A > #)"] {
        let (engine, mut scratch) = (frugal_engine(form), Scratch::new());
        let outcome = engine.process(&order("99999,5"), &mut scratch);
        let [cause] = outcome.causes()[..] else { panic!("{:?}", outcome.error(0)) };
        assert_eq!((cause.count, outcome.errors().len()), (2000, 2000), "{form}");
        let quote = if form.starts_with("FOR") { "A > 700" } else { "Body.o.a + 0" };
        let text = format!("a CHARACTER value cannot be cast to a number, in `{quote}`");
        assert_eq!(outcome.error(699).unwrap().text(), text);
    }
}

#[test]
fn a_ratio_is_filed_for_either_sign_and_with_an_added_constant() {
    for (form, a, b, expected) in [
        ("Body.o.a > Body.o.b * #", "7", "2", "1 2 3"),
        ("Body.o.a < # * Body.o.b", "-7", "-2", "1 2 3"),
        ("Body.o.b * # <= Body.o.a", "6", "2", "1 2 3"),
        ("Body.o.a > Body.o.b * -#", "7", "-2", "1 2 3"),
        ("Body.o.a > Body.o.b * # + 100", "107", "2", "1 2 3"),
        ("Body.o.a >= Body.o.b * # - 3", "1", "2", "1 2"),
    ] {
        let body = format!("<o><a>{a}</a><b>{b}</b></o>");
        let message = Message::from_mq(Default::default(), body.into_bytes());
        let outcome = frugal_engine(form).process(&message, &mut Scratch::new()).clone();
        assert_eq!(crate::support::listed(&outcome), expected, "{form} {:?}", outcome.error(0));
    }
}

#[test]
fn the_hint_for_a_date_plus_an_interval_is_indexed_and_matches_the_same() {
    let form = "CAST(Body.o.d AS DATE) = CAST(Body.o.s AS DATE) + INTERVAL '#' DAY";
    let report = frugal_config(form).check();
    assert!(report.warnings().iter().map(|it| it.code()).eq(["not-indexed"; 2000]));
    let text = report.warnings()[6].text();
    let hinted = text.split('`').find(|part| part.starts_with("CAST((")).expect(text);
    let body = b"<o><d>2026-03-08</d><s>2026-03-01</s></o>".as_slice();
    let hinted = hinted.replace("= 7", "= #");
    assert!(frugal_config(&hinted).check().warnings().is_empty(), "{hinted}");
    let message = Message::from_mq(Default::default(), body);
    let outcome = frugal_engine(&hinted).process(&message, &mut Scratch::new()).clone();
    assert_eq!(crate::support::listed(&outcome), "7");
}
