//! Named lists answer as the same lists do when they are written out.

use proptest::prelude::*;
use proptest::sample::select;
use trommel_selector::{List, ListType, Lists, Settings};

use super::properties::seeded;
use super::*;

const TEXTS: &[&str] = &[
    "a",
    "a ",
    "b",
    "5",
    "05",
    "5.0",
    "1e2",
    "1.5",
    "NaN",
    "true",
    "2026-03-31",
    "12345678901234567",
];
const INTEGERS: &[&str] = &["0", "5", "-5", "100", "12345678901234567", "12345678901234568"];
const DECIMALS: &[&str] = &["0.0", "5.00", "1.5", "0.1", "100.0", "12345678901234567.1", "-0.25"];
const VALUES: &[&str] = &[
    "null",
    "true",
    "5",
    "0",
    "-0.0",
    "5.0",
    "100",
    "1.5",
    "0.1",
    "12345678901234567",
    "1.2345678901234568e16",
    r#""a""#,
    r#""a  ""#,
    r#""5""#,
    r#"" 5.000""#,
    r#""1.50""#,
    r#""12345678901234567.10""#,
    r#""c""#,
];
const SUBJECTS: &[&str] =
    &["v", "Body.Data.v", "CAST(v AS DECIMAL)", "DATE '2026-03-31'", "(v = 5)"];

fn settings_with(list_type: ListType, entries: &[&str]) -> Settings {
    let mut settings = Settings::default();
    settings.lists = Lists::new([("l", List::new(list_type, entries).unwrap())]).unwrap();
    settings
}

fn list() -> impl Strategy<Value = (ListType, Vec<&'static str>)> {
    let of = |kind, pool: &'static [&str]| (Just(kind), prop::collection::vec(select(pool), 1..6));
    prop_oneof![
        of(ListType::Character, TEXTS),
        of(ListType::Integer, INTEGERS),
        of(ListType::Decimal, DECIMALS)
    ]
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn a_named_list_answers_as_a_written_one(
        (list_type, entries) in list(),
        (value, subject, not) in (select(VALUES), select(SUBJECTS), select(&["", "NOT "])),
        dialect in select(&[None, Some(Dialect::Esql)]),
    ) {
        let quote = if list_type == ListType::Integer { "" } else { "'" };
        let word_before = if list_type == ListType::Decimal { "DECIMAL " } else { "" };
        let literals: Vec<_> = entries.iter().map(|it| format!("{word_before}{quote}{it}{quote}")).collect();
        let [named, written] = ["$l".to_owned(), format!("({})", literals.join(", "))].map(|list| {
            let options = CompileOptions::new().dialect(dialect);
            Selector::compile_with(&format!("{subject} {not}IN {list}"), &options).unwrap()
        });
        let mut message = message(&format!(r#"{{"domain":"json","properties":{{"v":{value}}}}}"#));
        message.set_buffer(format!(r#"{{"v":{value}}}"#).into_bytes());
        let (settings, mut scratch) = (settings_with(list_type, &entries), Scratch::new());
        let expected = outcome(&written, &message);
        prop_assert_eq!(word(&named.evaluate_with(&message, &settings, &mut scratch)), &*expected);
        prop_assert_eq!(&Selector::compile_with(&named.to_string(), named.options()).unwrap(), &named);

        let set = SelectorSet::with_settings(settings);
        set.add_all((0..8).map(|_| (named.clone(), 0)));
        let found = set.matches(&message, &mut scratch);
        let due = ["true", "eval-error"].map(|it| if expected == it { 8 } else { 0 });
        prop_assert_eq!([found.matched().len(), found.failed().len()], due);
    }
}

#[test]
fn a_set_follows_a_replacement_also_inside_loops() {
    let settings = settings_with(ListType::Character, &["x"]);
    let set = SelectorSet::with_settings(settings.clone());
    let text = |n| format!("FOR ANY Body.a.t[] AS T (T.i IN $l AND T.n = {n})");
    set.add_all((0..40).map(|n| (Selector::compile(&text(n)).unwrap(), n)));
    let message = message(r#"{"body":"<a><t><i>x</i><n>1</n></t><t><i>y</i><n>2</n></t></a>"}"#);
    let mut scratch = Scratch::new();
    let mut matched = || -> Vec<_> {
        set.matches(&message, &mut scratch).matched().iter().map(|it| it.user_data()).collect()
    };
    assert_eq!([matched(), matched(), matched()], [[1]; 3]);
    settings.lists.replace("l", List::new(ListType::Character, ["y"]).unwrap()).unwrap();
    assert_eq!(matched(), [2]);
}

#[test]
fn an_unknown_list_is_an_error_and_never_no_match() {
    let (selector, settings) =
        (compile(Dialect::Sql92, "a NOT IN $ll"), settings_with(ListType::Integer, &["1"]));
    assert_eq!(outcome(&selector, &Message::new()), "eval-error");
    assert_eq!(selector.check_lists(&settings.lists).unwrap_err().span(), 9..12);
    assert_eq!(Selector::compile("'a' IN $l").unwrap().constant(), None);
    assert_eq!(Selector::compile("a IN ($l)").unwrap_err().hint(), Some("write IN $name"));
}

#[test]
fn an_explanation_says_whether_the_value_is_listed_and_shows_no_entry() {
    let settings = settings_with(ListType::Character, &["x", "secret"]);
    for (value, verdict) in [("x", "is listed in $l, which has 2"), ("y", "is not listed in $l")] {
        let message = message(&format!(r#"{{"properties":{{"a":"{value}"}}}}"#));
        let told = compile(Dialect::Sql92, "a NOT IN $l").explain(&message, &settings).to_string();
        assert!(told.contains(verdict) && !told.contains("secret"), "{told}");
    }
    assert!(!format!("{settings:?}").contains("secret"));
}

#[test]
fn a_timestamp_can_be_cast_to_its_local_date_and_time() {
    let mut settings = Settings::default();
    settings.time_zone = trommel_selector::TimeZone::named("+02:00").unwrap();
    let text =
        "CAST(Body.t AS DATE) = DATE '2026-07-02' AND CAST(Body.t AS TIME) = TIME '01:30:00'";
    let message = message(r#"{"body":"<t>2026-07-01T23:30:00Z</t>"}"#);
    let answer =
        compile(Dialect::Esql, text).evaluate_with(&message, &settings, &mut Scratch::new());
    assert_eq!(word(&answer), "true");
}
