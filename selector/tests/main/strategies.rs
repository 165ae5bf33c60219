//! The strategies that users take.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use trommel_selector::strategies;

use super::*;

fn draw<S: Strategy>(strategy: S) -> Vec<S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..200).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

#[test]
fn messages_near_a_selector_both_match_and_miss() {
    for text in [
        "region IN ('EU', 'UK') AND 5 < qty AND price BETWEEN 1.5 AND 2 AND ref LIKE 'A_%'",
        "Root.MQMD.Priority > 4 AND JMSCorrelationID = 'x' AND MQTopicString = 'a/b'",
        "Body.{'urn:x'}:Order.(XMLNSC.Attribute)id = '<&\"' AND Body.{'urn:x'}:Order.Line[2].Qty >= 3",
        "FOR ANY Body.Order.Line[] AS L (L.Sku = 'a' AND CAST(L.Qty AS INTEGER) < 3)",
        "'urgent' IN (Root.JSON.Data.tags.Item[]) AND Body.Data.paid",
        "Body.Order.Due > DATE '2024-02-09'",
    ] {
        let selector = Selector::compile(text).unwrap();
        let answers: Vec<_> = draw(strategies::message_near(&selector))
            .iter()
            .map(|it| outcome(&selector, it))
            .collect();
        let matches = answers.iter().filter(|answer| *answer == "true").count();
        assert!((30..190).contains(&matches), "{text}: {matches}");
        assert!(!answers.contains(&"content-error".into()), "{text}");
    }
}

#[test]
fn messages_and_selectors_meet() {
    let pairs = draw((strategies::selector(), strategies::message()));
    let matches = pairs.iter().filter(|(selector, message)| outcome(selector, message) == "true");
    assert!((40..160).contains(&matches.count()));
}

#[test]
fn only_patterns_have_wildcards_and_no_topic_is_empty() {
    let is_wild = |topic: &String| topic.contains(['+', '#']);
    let [topics, patterns] = [draw(strategies::topic()), draw(strategies::topic_pattern())];
    assert!(!topics.iter().any(is_wild) && patterns.iter().any(is_wild));
    assert!(!topics.iter().chain(&patterns).any(String::is_empty));
}
