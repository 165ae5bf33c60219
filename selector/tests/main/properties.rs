//! The index against the plain evaluator, printing against parsing, and DECIMAL and LIKE against
//! simpler definitions.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use bigdecimal::{BigDecimal, RoundingMode};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use trommel_message::{Domain, Property, Rfh2};
use trommel_selector::{Batch, Settings};

use super::*;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_time: 20_000,
        ..ProptestConfig::with_cases(cases)
    }
}

const COMPARISONS: &[&str] = &["=", "=", "=", "<>", "<", "<=", ">", ">="];
const NUMBERS: &[&str] =
    &["0", "1", "2", "3", "-1", "2.5", "0.1", "9007199254740993", "9007199254740992.0"];
const TEXTS: &[&str] = &["'a'", "'ab'", "'a '", "'b'", "''", "'2'", "'true'"];
const PATTERNS: &[&str] =
    &["'a%'", "'%b'", "'%b%'", "'%ab%'", "'a'", "'%'", "'a_'", "'a%b'", "'_'", "'%2%'"];
const OTHERS: &[&str] = &[
    "TRUE",
    "FALSE",
    "NULL",
    "DECIMAL '2.50'",
    "DECIMAL '0.10000000000000000001'",
    "DATE '2024-02-09'",
    "X'ab'",
    "1 + 1",
    "1 / 0",
];
const VALUES: &[&str] = &[
    "0",
    "1",
    "2",
    "3",
    "1",
    "2",
    "2.5",
    "2.50",
    "-0",
    " 2 ",
    "0.1",
    "0.10000000000000000001",
    "9007199254740993",
    "9007199254740992",
    "1e999",
    "a",
    "ab",
    "a ",
    "b",
    "aab",
    "",
    "true",
    "unknown",
    "2024-02-09",
    "12,5",
];

fn test(fields: &'static [&'static str], is_esql: bool) -> impl Strategy<Value = String> {
    let (field, not) = (move || select(fields), || select(&["", "", "NOT "][..]));
    let literal = move || prop_oneof![4 => select(NUMBERS), 3 => select(TEXTS), 1 => select(if is_esql { OTHERS } else { &OTHERS[..2] })];
    let list = move || {
        prop::collection::vec(select(TEXTS), 1..4)
            .prop_union(prop::collection::vec(select(if is_esql { NUMBERS } else { TEXTS }), 1..4))
    };
    prop_oneof![
        6 => (field(), select(COMPARISONS), literal()).prop_map(move |(field, comparison, literal)| {
            let is_ordered = is_esql || NUMBERS.contains(&literal);
            format!("{field} {} {literal}", if is_ordered || comparison == "<>" { comparison } else { "=" })
        }),
        1 => (select(NUMBERS), select(COMPARISONS), field()).prop_map(|(literal, comparison, field)| format!("{literal} {comparison} {field}")),
        1 => (field(), select(COMPARISONS), field()).prop_map(|(left, comparison, right)| format!("{left} {comparison} {right}")),
        1 => (field(), select(NUMBERS), select(NUMBERS)).prop_map(|(field, added, sum)| format!("{field} + {added} > {sum}")),
        2 => (field(), not(), select(NUMBERS), select(NUMBERS)).prop_map(|(field, not, low, high)| format!("{field} {not}BETWEEN {low} AND {high}")),
        2 => (field(), not(), list()).prop_map(|(field, not, list)| format!("{field} {not}IN ({})", list.join(", "))),
        2 => (field(), not(), select(PATTERNS)).prop_map(|(field, not, pattern)| format!("{field} {not}LIKE {pattern}")),
        1 => (field(), not()).prop_map(|(field, not)| format!("{field} IS {not}NULL")),
        1 => field().prop_filter("a call is no condition", |field| !field.contains('(')).prop_map(str::to_owned),
    ]
}

fn logic(test: impl Strategy<Value = String> + 'static) -> BoxedStrategy<String> {
    let combined = test.prop_recursive(3, 8, 3, |inner| {
        let joined = |word: &'static str| prop::collection::vec(inner.clone(), 2..4).prop_map(move |parts| format!("({})", parts.join(word)));
        prop_oneof![4 => joined(" AND "), 2 => joined(" OR "), 1 => inner.clone().prop_map(|operand| format!("NOT ({operand})"))]
    });
    combined.boxed()
}

fn selector() -> impl Strategy<Value = (Dialect, String)> {
    const FIELDS: &[&str] = &[
        "a",
        "b",
        "Body.Data.a",
        "Body.Data.b",
        "Body.Data.a",
        "Root.JSON.Data.b",
        "Root.XMLNSC.Data.a",
        "Body.Data.l.Item[2]",
        "Body.Data.l.*:Item[<]",
        "UPPER(Body.Data.a)",
        "CAST(Body.Data.b AS INTEGER)",
        "Root.MQRFH2.usr.a",
    ];
    let quantified =
        (select(&["ANY", "ANY", "ALL"][..]), logic(test(&["X", "X", "Body.Data.a"], true)));
    let esql = prop_oneof![
        10 => test(FIELDS, true),
        2 => quantified.prop_map(|(quantifier, test)| format!("FOR {quantifier} Body.Data.l.Item[] AS X ({test})")),
        1 => (select(NUMBERS), select(&["", "NOT "][..])).prop_map(|(number, not)| format!("{number} {not}IN (Body.Data.l.Item[])")),
        1 => select(&["EXISTS(Body.Data.a[])", "CONTAINS(Body.Data.a, 'b')", "STARTSWITH(a, 'a')", "TRUE", "1 = 2"][..]).prop_map(str::to_owned),
    ];
    let sql92 = logic(test(&["a", "b", "c", "usr.a", "app.d"], false));
    prop_oneof![
        sql92.prop_map(|text| (Dialect::Sql92, text)),
        logic(esql).prop_map(|text| (Dialect::Esql, text))
    ]
}

fn random_message() -> impl Strategy<Value = Message<'static>> {
    let fields = |count| {
        prop::collection::vec(prop::option::weighted(0.85, (select(VALUES), any::<bool>())), count)
    };
    (fields(4..5), fields(2..3), fields(0..4), 0..40_usize).prop_map(
        |(properties, fields, items, shape)| {
            let element = |name: &str, field: &Option<(&str, bool)>| {
                field.map(|(text, _)| format!("<{name}>{text}</{name}>")).unwrap_or_default()
            };
            let json = |field: &Option<(&str, bool)>| match field {
                Some((text, true))
                    if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() =>
                {
                    text.to_string()
                }
                Some((text, _)) => format!("{text:?}"),
                None => "null".to_owned(),
            };
            let (domain, mut body) = if shape % 2 == 0 {
                let items: String = items.iter().map(|item| element("Item", item)).collect();
                (
                    Domain::Xml,
                    format!(
                        "<Data>{}{}<l>{items}</l></Data>",
                        element("a", &fields[0]),
                        element("b", &fields[1])
                    ),
                )
            } else {
                let items: Vec<_> = items.iter().map(json).collect();
                (
                    Domain::Json,
                    format!(
                        r#"{{"a":{},"b":{},"l":[{}]}}"#,
                        json(&fields[0]),
                        json(&fields[1]),
                        items.join(",")
                    ),
                )
            };
            if shape < 2 {
                body.pop();
            }
            let (mut message, mut header) = (Message::new(), Rfh2::new());
            for (name, (text, is_typed)) in ["a", "b", "c", "app.d"]
                .into_iter()
                .zip(properties)
                .filter_map(|(name, field)| Some((name, field?)))
            {
                let typed = text
                    .parse()
                    .map(Property::Integer)
                    .ok()
                    .or(text.parse().map(Property::Float).ok())
                    .or(text.parse().map(Property::Boolean).ok());
                let value = typed.filter(|_| is_typed).unwrap_or(text.into());
                if shape < 20 {
                    _ = header.add(name, value).unwrap()
                } else {
                    _ = message.set_property(name, value).unwrap()
                }
            }
            let mut buffer = if shape < 20 {
                header.prepend(message.md_mut(), body.as_bytes())
            } else {
                body.into_bytes()
            };
            match (shape, buffer.windows(6).position(|window| window == b"</usr>")) {
                (2, _) => buffer.truncate(20),
                (3 | 4, Some(at)) => buffer[at + 2] = b'x',
                _ => {}
            }
            message.set_buffer(buffer).set_domain(domain);
            message
        },
    )
}

fn assert_set_is_plain(
    set: &SelectorSet,
    live: &[(trommel_selector::SelectorId, Selector)],
    messages: &[Message<'_>],
) {
    let (mut scratch, mut batch) = (Scratch::new(), Batch::new(2).unwrap());
    for (message, in_batch) in messages.iter().zip(set.match_batch(messages, &mut batch)) {
        let found = set.matches(message, &mut scratch).clone();
        assert_eq!((found.matched(), found.failed()), (in_batch.matched(), in_batch.failed()));
        let (mut matched, mut failed) =
            (found.matched().iter().peekable(), found.failed().iter().peekable());
        for (id, selector) in live {
            let plain = selector.evaluate(message, &mut scratch);
            let expected = (
                plain == Ok(Truth::True),
                plain.err().filter(|error| error.is_content_error() || error.is_undecided()),
            );
            let got = (
                matched.next_if(|found| found.id() == *id).is_some(),
                failed.next_if(|found| found.0.id() == *id).map(|found| found.1.clone()),
            );
            assert_eq!(
                got,
                expected,
                "{selector:?} on {} {:?}",
                message.buffer().escape_ascii(),
                message.properties().collect::<Vec<_>>()
            );
        }
        assert_eq!((matched.next(), failed.next(), set.len()), (None, None, live.len()));
    }
}

proptest! {
    #![proptest_config(seeded(32))]

    /// Large enough for buckets to split and for bitsets to be made.
    #[test]
    fn the_index_equals_the_evaluator(
        rounds in prop::collection::vec((prop::collection::vec(selector(), 1..700), 0..5_usize, any::<bool>()), 1..4),
        messages in prop::collection::vec(random_message(), 20),
    ) {
        let (set, mut live) = (SelectorSet::new(), Vec::new());
        for (texts, removed_one_in, one_by_one) in rounds {
            let compiled = || texts.iter().map(|(dialect, text)| compile(*dialect, text));
            let ids = match one_by_one && texts.len() < 200 {
                true => compiled().map(|selector| set.add(selector, 0)).collect(),
                false => set.add_all(compiled().map(|selector| (selector, 0))),
            };
            live.extend(ids.into_iter().zip(compiled()));
            for (id, _) in live.extract_if(.., |(id, _)| removed_one_in > 0 && id.get() % (removed_one_in as u64 * 3) == 0) {
                prop_assert!(set.remove(id).is_ok());
            }
            assert_set_is_plain(&set, &live, &messages);
        }
    }
}

fn like(pattern: &[char], text: &[char]) -> bool {
    match (pattern, text) {
        (['%', rest @ ..], _) => (0..=text.len()).any(|skipped| like(rest, &text[skipped..])),
        ([wanted, pattern @ ..], [found, text @ ..]) => {
            (*wanted == '_' || wanted == found) && like(pattern, text)
        }
        _ => pattern.is_empty() && text.is_empty(),
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    /// `outcome` prints it, parses that, and also tries it alone in an index.
    #[test]
    fn a_selector_prints_to_itself_and_is_explained_truly((dialect, text) in selector(), message in random_message()) {
        let selector = compile(dialect, &text);
        let result = outcome(&selector, &message);
        prop_assert_eq!(&word(&selector.explain(&message, &Settings::default()).result().map_err(Clone::clone)), &result);
        let is_impossible = |warning: &trommel_selector::Warning| warning.text() == "this can never be true" && warning.span().len() + 2 >= text.len();
        prop_assert!(result != "true" || dialect == Dialect::Esql || !selector.warnings().iter().any(is_impossible));
    }

    #[test]
    fn damaged_text_is_refused_or_works((_, text) in selector(), at in any::<prop::sample::Index>(), cut in 0..4_usize, added in "[ -~‘ä]{0,2}", message in random_message()) {
        let start = at.index(text.len());
        let text = format!("{}{added}{}", &text[..start], &text[(start + cut).min(text.len())..]);
        match Selector::compile(&text) {
            Ok(selector) => drop((outcome(&selector, &message), selector.warnings())),
            Err(error) => prop_assert!(text.get(error.span()).is_some() && error.render(&text).contains('^')),
        }
    }

    #[test]
    fn like_equals_its_definition(pattern in "[aä%_]{0,7}", text in "[aäb]{0,8}") {
        let expected = like(&pattern.chars().collect::<Vec<_>>(), &text.chars().collect::<Vec<_>>());
        let message = message(&format!(r#"{{"properties":{{"a":"{text}"}}}}"#));
        prop_assert_eq!(outcome(&compile(Dialect::Sql92, &format!("a LIKE '{pattern}'")), &message), expected.to_string());
    }

    #[test]
    fn decimals_agree_with_bigdecimal(left in "-?[0-9]{1,34}e-?[0-9]{1,2}", right in "-?[1-9][059]{0,33}e-?[0-9]{1,2}") {
        let (a, b) = (BigDecimal::from_str(&left).unwrap(), BigDecimal::from_str(&right).unwrap());
        for (operator, exact) in [("+", &a + &b), ("-", &a - &b), ("*", &a * &b), ("/", &a / &b)] {
            let rounded = exact.with_precision_round(34.try_into().unwrap(), RoundingMode::HalfEven).to_scientific_notation();
            let text = format!("DECIMAL '{left}' {operator} DECIMAL '{right}' = DECIMAL '{rounded}' AND (DECIMAL '{left}' < DECIMAL '{right}') = {}", a < b);
            prop_assert_eq!(compile(Dialect::Esql, &text).constant(), Some(Truth::True), "{}", text);
        }
    }
}

/// The writer removes 2 before 3, so only a torn `add_all` could show 2 alone.
#[test]
fn readers_see_whole_changes_while_a_writer_works() {
    let (set, order) = (SelectorSet::new(), message(r#"{"properties":{"a":1}}"#));
    set.add_all((0..50).map(|number| (compile(Dialect::Sql92, &format!("a > {number}")), 1)));
    let reads = AtomicUsize::new(0);
    let mut seen = BTreeSet::new();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for _ in 0..300 {
                let ids = set
                    .add_all([2, 3].map(|user_data| (compile(Dialect::Sql92, "a = 1"), user_data)));
                // The second of these reads began after the change.
                let before = reads.load(SeqCst);
                while reads.load(SeqCst) < before + 2 {
                    std::thread::yield_now();
                }
                set.remove(ids[0]).and(set.remove(ids[1])).unwrap();
                assert!(set.remove(ids[0]).unwrap_err().to_string().contains("removed"));
            }
        });
        let mut scratch = Scratch::new();
        while !writer.is_finished() {
            let found = set.matches(&order, &mut scratch).matched();
            seen.insert(found.iter().map(|found| found.user_data()).collect::<Vec<_>>());
            reads.fetch_add(1, SeqCst);
        }
    });
    seen.retain(|found| *found != [1] && *found != [1, 3]);
    assert_eq!(seen, BTreeSet::from([vec![1, 2, 3]]));
}
