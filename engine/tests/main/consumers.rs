//! Subscriptions that come while messages flow, and those that consumers make themselves.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use trommel_engine::{Config, Domain, Engine, Message, Replay, Scratch, Subscription};

use crate::support::*;

fn price(text: &'static str) -> Message<'static> {
    let mut message = Message::new();
    message.set_topic("prices/eur").set_retain(true).set_buffer(text.as_bytes());
    message
}

fn copies(replay: &Replay) -> Vec<String> {
    let copy = |(message, outcome): (&Message<'_>, _)| {
        format!("{} {}", listed(outcome), String::from_utf8_lossy(message.buffer()))
    };
    replay.copies().map(copy).collect()
}

#[test]
fn a_subscription_between_processing_and_retaining_misses_nothing() {
    for earlier in [None, Some(price("old"))] {
        let (engine, mut scratch, new) = (engine(""), Scratch::new(), price("new"));
        earlier
            .iter()
            .for_each(|old| engine.retain(old, engine.process(old, &mut scratch)).unwrap());
        let subscribe =
            |name, topic| engine.subscribe(Subscription::new(name).topic(topic)).unwrap();
        let before = subscribe("before", "prices/#");
        drop(engine.replay(before));
        let outcome = engine.process(&new, &mut scratch);
        let [late, other, slow] = [("late", "prices/+"), ("other", "+/usd"), ("slow", "#")]
            .map(|(name, topic)| subscribe(name, topic));
        assert_eq!(engine.replay(late).unwrap().copies().len(), earlier.iter().len());
        drop(engine.replay(other));
        engine.retain(&new, outcome).unwrap();
        assert_eq!(copies(&engine.replay(slow).unwrap()), ["slow new"]);
        assert_eq!(copies(&engine.replay_missed()), ["late new"]);
        assert_eq!(engine.replay_missed().copies().len(), 0);
    }
}

#[test]
fn a_consumers_content_filter_fails_nothing_once_content_filtering_is_off() {
    let engine = engine("content_filtering.enabled = true\nsubscription = [{ id = 'all' }]");
    for (name, selector) in [("esql", "Body.a = 1"), ("sql92", "n IS NULL")] {
        engine.subscribe(Subscription::new(name).selector(selector).isolated("user")).unwrap();
    }
    engine.reload(Config::from_toml("subscription = [{ id = 'all' }]").unwrap()).unwrap();
    let outcome = process(&engine, "t", "<a>1</a>");
    assert_eq!((listed(&outcome), outcome.errors().len()), ("all sql92".into(), 1));
}

#[test]
fn undeclared_bytes_are_read_as_what_they_look_like_and_stay_bytes() {
    let engine = engine(
        "content_filtering.enabled = true
        subscription = [
            { id = 'xml', selector = 'Body.a.b = 1' },
            { id = 'json', selector = 'Root.JSON.Data.b = 1' },
            { id = 'short', selector = 'LENGTH(Root.BLOB.BLOB) < 9' },
            { id = 'long', selector = 'LENGTH(Body.BLOB) > 8' },
        ]",
    );
    let mut scratch = Scratch::new();
    // Repeats are read by a learnt layout.
    let bodies = [("<a><b>1</b></a>", "xml long"), ("{\"b\":1}", "json short"), ("\x12<", "short")];
    for (body, expected) in bodies.into_iter().flat_map(|case| [case; 40]) {
        let mut message = Message::new();
        message.set_buffer(body.as_bytes()).set_fallback_domain(Domain::Blob);
        assert_eq!(listed(engine.process(&message, &mut scratch)), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_one_consumer_subscribes_all_others_get_the_same(
        theirs in prop::collection::vec((0..4usize, 0..3usize), 0..40),
        lines in 1..40usize,
    ) {
        let modest = |n| format!("FOR ANY Body.o.l[] AS L (L || '' = '{n}')");
        let config = format!(
            "content_filtering.enabled = true
            limits = {{ steps = 3000, steps_per_node = 0, message_steps_factor = 2 }}
            subscription = [{{ id = 'all' }}, {{ id = 'some', selector = \"{}\" }}]",
            modest(5)
        );
        let engine: Engine = engine(&config);
        let subscribe = |name: String, topic, selector: String, owner| {
            engine.subscribe(Subscription::new(name).topic(topic).selector(selector).isolated(owner)).unwrap();
        };
        (0..6).for_each(|n| subscribe(format!("bob{n}"), "#", modest(n * 7), "bob"));
        let body = format!("<o>{}</o>", String::from_iter((0..lines).map(|n| format!("<l>{n}</l>"))));
        let before = listed(&process(&engine, "a/b", &body));
        for (at, (kind, topic)) in theirs.into_iter().enumerate() {
            let joined = "FOR ANY Body.o.l[] AS A, Body.o.l[] AS B, Body.o.l[] AS C";
            let selector = match kind {
                0 => format!("CAST(Body.o.l || 'x' AS INTEGER) = {at}"),
                1 => format!("{joined} (A > B * {at} + C + 5000)"),
                _ => format!("{joined} (A || B || C = 'x{at}')"),
            };
            subscribe(format!("eve{at}"), ["#", "a/+", "a/b"][topic], selector, "eve");
        }
        prop_assert_eq!(listed(&process(&engine, "a/b", &body)), before);
    }
}
