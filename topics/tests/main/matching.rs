//! Patterns: the recorded cases, and the trie against plain recursion.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde::Deserialize;
use trommel_message::Rfh2;
use trommel_selector::internal::{Key, Syntax, TrieBuilder, Walk};
use trommel_selector::{Selector, Truth};
use trommel_topics::{Message, Mqmd, Scheme, Scratch, Subscription, Topics};

use crate::support::*;

#[test]
fn recorded_cases_pass() {
    #[derive(Deserialize)]
    struct Case {
        scheme: Scheme,
        pattern: String,
        topic: String,
        expect: bool,
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../cases/topics.jsonl");
    let lines = std::fs::read_to_string(path).unwrap();
    assert!(lines.lines().count() >= 120);
    for line in lines.lines() {
        let (case, topics): (Case, _) = (serde_json::from_str(line).unwrap(), Topics::new());
        topics.subscribe(to("s", &case.pattern).scheme(case.scheme)).unwrap();
        assert_eq!(reached(&topics, &case.topic) == "s", case.expect, "{line}");
    }
}

fn fits<T: PartialEq>(pattern: &[T], text: &[T], [one, many]: &[T; 2]) -> bool {
    fn from<T: PartialEq>(pattern: &[T], text: &[T], one: &T, many: &T) -> bool {
        match pattern.split_first() {
            None => text.is_empty(),
            Some((first, rest)) if first == many => {
                (0..=text.len()).any(|taken| from(rest, &text[taken..], one, many))
            }
            Some((first, rest)) => text.split_first().is_some_and(|(head, tail)| {
                (first == one || first == head) && from(rest, tail, one, many)
            }),
        }
    }
    from(pattern, text, one, many)
}

fn split(text: &str, separator: char) -> Vec<&str> {
    if text.is_empty() { Vec::new() } else { text.split(separator).collect() }
}

fn plainly_matches(pattern: &str, scheme: Scheme, topic: &str) -> bool {
    let chars = |text: &str| text.chars().collect::<Vec<char>>();
    match scheme {
        Scheme::Char => fits(&chars(pattern), &chars(topic), &['?', '*']),
        _ => fits(&split(pattern, '/'), &split(topic, '/'), &["+", "#"]),
    }
}

fn joined(words: &'static [&'static str], with: &'static str) -> impl Strategy<Value = String> {
    vec(select(words), 1..6).prop_map(move |words| words.join(with))
}

fn topic_of(words: &'static [&'static str]) -> impl Strategy<Value = String> {
    joined(words, "/").prop_filter("not empty", |topic| !topic.is_empty())
}

#[derive(Clone, Debug)]
enum Step {
    Add(Vec<(String, Scheme, &'static str)>),
    Remove(Index),
    Publish(String, i64),
}

fn step() -> impl Strategy<Value = Step> {
    let pattern = prop_oneof![
        3 => (topic_of(&["a", "b", "", "+", "#", "#", "é"]), Just(Scheme::Topic)),
        1 => (joined(&["a", "b", "/", "/", "*", "?", "#", "é"], ""), Just(Scheme::Char)),
    ];
    let wanted = (pattern, select(&["", "", "n = 1", "n > 0", "n <> 2 OR m = 1"][..]))
        .prop_map(|((pattern, scheme), selector)| (pattern, scheme, selector));
    prop_oneof![
        vec(wanted, 1..8).prop_map(Step::Add),
        any::<Index>().prop_map(Step::Remove),
        (topic_of(&["a", "a", "b", "", "#", "é"]), 0..3i64).prop_map(|(t, n)| Step::Publish(t, n)),
    ]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn publishing_equals_trying_every_subscription(steps in vec(step(), 1..80)) {
        let (topics, mut scratch, mut model) = (Topics::new(), Scratch::new(), Vec::new());
        for step in steps {
            match step {
                Step::Add(wanted) => {
                    let made = topics.subscribe_all(wanted.iter().map(|(pattern, scheme, selector)| {
                        to("", pattern).scheme(*scheme).selector(*selector)
                    }));
                    model.extend(made.into_iter().map(Result::unwrap).zip(wanted));
                }
                Step::Remove(_) if model.is_empty() => {}
                Step::Remove(at) => topics.unsubscribe(model.remove(at.index(model.len())).0).unwrap(),
                Step::Publish(topic, n) => {
                    let mut message = on(&topic);
                    message.set_property("n", n).unwrap();
                    let is_true = |text: &str| {
                        let selector = Selector::compile(text).unwrap();
                        selector.evaluate(&message, &mut Default::default()).unwrap() == Truth::True
                    };
                    let expected = model.iter().filter(|(_, (pattern, scheme, selector))| {
                        plainly_matches(pattern, *scheme, &topic) && is_true(selector)
                    });
                    let found = topics.publish(&message, &mut scratch).subscribers().map(|to| to.id());
                    prop_assert_eq!(found.collect::<Vec<_>>(), expected.map(|s| s.0).collect::<Vec<_>>());
                }
            }
            prop_assert_eq!(topics.subscription_count(), model.len());
        }
    }

    #[test]
    fn the_trie_follows_amqp_rules(
        patterns in vec(joined(&["a", "b", "", "*", "#", "a*"], "."), 1..30),
        keys in vec(joined(&["a", "b", "", "*"], "."), 1..10),
    ) {
        let (mut trie, mut walk) = (TrieBuilder::default(), Walk::default());
        let ends: Vec<u32> = patterns.iter().map(|p| trie.insert(Syntax::AMQP.levels(p.as_bytes()))).collect();
        let trie = trie.finish();
        for text in keys {
            let mut key = Key::new(Syntax::AMQP, text.as_bytes(), &mut walk);
            let found = trie.find(&mut key);
            for (pattern, end) in patterns.iter().zip(&ends) {
                let expected = fits(&split(pattern, '.'), &split(&text, '.'), &["*", "#"]);
                let times = found.iter().filter(|known| *known == end).count();
                prop_assert_eq!(times, usize::from(expected), "{} on {}", pattern, text);
            }
        }
    }
}

#[test]
fn the_longest_patterns_finish_on_a_small_stack() {
    let run = || {
        let topics = Topics::new();
        topics.subscribe(to("levels", &("#/a/".repeat(2559) + "b"))).unwrap();
        topics.subscribe(to("chars", &("*a".repeat(5000) + "b")).scheme(Scheme::Char)).unwrap();
        assert_eq!(reached(&topics, &("a/".repeat(5119) + "c")), "");
        assert_eq!(reached(&topics, &("a/".repeat(5119) + "b")), "levels");
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(run).unwrap().join().unwrap();
}

#[test]
fn bad_topic_strings_are_refused() {
    let topics = Topics::new();
    topics.subscribe(to("longest", &"é".repeat(10_240))).unwrap();
    assert_eq!(reached(&topics, &"é".repeat(10_240)), "longest");
    assert_eq!(refusal(topics.subscribe(to("", &"é".repeat(10_241)))), 2425);
    assert_eq!(refusal(topics.subscribe(to("", ""))), 2085);
    assert_eq!(refusal(topics.subscribe(to("", "100%").scheme(Scheme::Char))), 2425);
    for (topic, reason) in [(&*"a".repeat(10_241), 2425), ("", 2085), ("$SYS/MQ/INFO", 2598)] {
        assert_eq!(publish(&topics, &on(topic)).reason().code(), reason);
    }
}

#[test]
fn the_topic_may_be_in_the_buffer_or_missing() {
    let topics = Topics::new();
    topics.subscribe_all([Subscription::new("all"), to("one", "+"), to("eu", "orders/eu")]);
    assert_eq!(names(&publish(&topics, &Message::new())), ["all"]);
    let mut md = Mqmd::new();
    let buffer = Rfh2::new().add("mqps.Top", "orders/eu").unwrap().prepend(&mut md, b"");
    assert_eq!(names(&publish(&topics, &Message::from_mq(md.clone(), &buffer))), ["all", "eu"]);
    let cut = Message::from_mq(md, &buffer[..20]);
    assert_eq!(publish(&topics, &cut).reason().code(), 2554);
    assert_eq!(publish(&Topics::new(), &cut).reason().code(), 0);
}
