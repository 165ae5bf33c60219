//! `trommel report`

use serde_json::{Value, json};

use crate::support::*;

const CONFIG: &str = r#"
content_filtering = { enabled = true, on_eval_error = "skip" }
subscription = [
  { id = "eu", topic = "a", selector = "region = 'EU' AND n > 0" },
  { id = "twin", topic = "a", selector = "0<n and (region='EU')" },
  { id = "elsewhere", topic = "b", selector = "region = 'EU' AND n > 0" },
  { id = "typo", topic = "a", selector = "n > 0 AND Body.O.Totl > 1" },
  { id = "never", topic = "a", selector = "n > 0 AND region = 'XX'" },
  { id = "apart", topic = "a", selector = "n = 2 AND region = 'EU'" },
  { id = "typed", topic = "a", selector = "region > 3" },
  { id = "first", topic = "a", selector = "Body.O.I = 2" },
  { id = "far", topic = "a", selector = "Body.O.Absent = 2" },
  { id = "slip", topic = "SECRE" },
  { id = "dirty", topic = "a", selector = "Body.O.Total > 1" },
  { id = "</script><b>", topic = "a", selector = "n < m" },
]
priority.filter = [{ name = "off", active = false }]
exchange = [{ name = "x", type = "direct" }]
binding = [{ exchange = "x", queue = "B", key = "k" }, { exchange = "x", queue = "B", key = "other" }]
router = [{ source = "IN", routes = [{ selector = "n > 0", queue = "R" }, { selector = "n = 1", queue = "S" }] }]
replication = [{ source = "IN", targets = ["C", "D"] }, { source = "OUT", targets = ["C"] }]
"#;

const MESSAGES: &str = r#"{"topic":"a","queue":"IN","properties":{"region":"EU","n":1,"m":1},"body":"<O><Total>5</Total><I>1</I><I>2</I><SECRETKEY/></O>"}
{"topic":"a","exchange":"x","routing_key":"k","properties":{"region":"US","n":2},"body":"<O><Total>SECRET</Total></O>"}
{"id":"SECRET-1","topic":"SECRET","queue":"","xi":{"qos":"BE"},"body":"SECRET"}
{"topic":"a","body":"<SECRET"}"#;

fn report(options: &[&str]) -> Ran {
    let folder = Folder::new();
    piped(
        &[&["report", "--config", &folder.file("c.toml", CONFIG), "-"], options].concat(),
        MESSAGES,
    )
    .exits(1)
}

#[test]
fn every_definition_has_its_counts_and_a_dead_one_its_reason() {
    let found = report(&["--json", "--threads", "2"]).json_lines().remove(0);
    assert_eq!(["messages", "unmatched", "failed"].map(|key| &found[key]), [4, 1, 1]);
    let item =
        |id: &str| found["items"].as_array().unwrap().iter().find(|it| it["id"] == id).expect(id);
    for (id, part, matched, errors, reason) in [
        ("eu", "subscription", 1, 0, ""),
        ("elsewhere", "subscription", 0, 0, "no message has a topic that matches"),
        (
            "typo",
            "subscription",
            0,
            1,
            "no message that reaches it has Body.O.Totl: the path stops at Body.O: it has no Totl; did you mean Total?",
        ),
        ("never", "subscription", 0, 0, "no message that reaches it has region = 'XX'"),
        ("apart", "subscription", 0, 0, "each clause holds at times"),
        ("dirty", "subscription", 1, 1, ""),
        ("typed", "subscription", 0, 0, "(this is a string where a number is needed"),
        ("first", "subscription", 0, 0, "only the first of 2 is read"),
        ("slip", "subscription", 0, 0, "no message has a topic that matches: some have `SECRET`"),
        ("x>B", "binding", 1, 0, ""),
        ("x>B#2", "binding", 0, 0, "exchange and key"),
        ("IN>R", "route", 1, 0, ""),
        ("IN>S", "route", 0, 0, "where it would match, the route to `R` comes first"),
        ("IN", "rule", 1, 0, ""),
        ("OUT", "rule", 0, 0, "no message comes from its source"),
    ] {
        let it = item(id);
        assert_eq!(
            json!([it["part"], it["matched"], it["errors"]]),
            json!([part, matched, errors]),
            "{it}"
        );
        assert!(
            it["likely_reason"].as_str().map_or(reason.is_empty(), |it| it.contains(reason)),
            "{it}"
        );
    }
    assert_eq!(
        ["eu", "twin", "elsewhere"].map(|id| &item(id)["same_as"]),
        [&Value::Null, &json!("eu"), &Value::Null]
    );
    let slow = item("</script><b>");
    assert!(
        slow["indexed"] == false && slow["time_share"].is_number() && item("eu")["indexed"] == true
    );
    report(&[]).shows("`twin`: the same as `eu`").shows("1 with topic `SECRET`: SECRET-1");
}

#[test]
fn the_page_keeps_names_as_text_and_has_content_only_if_asked() {
    let folder = Folder::new();
    let page = |options: &[&str]| {
        report(&[&["--html", &folder.path("r.html")], options].concat());
        std::fs::read_to_string(folder.path("r.html")).unwrap()
    };
    let plain = page(&[]);
    assert!(
        !plain.contains("SECRET")
            && plain.contains(r"\u003c/script>\u003cb>")
            && !plain.contains("<b>")
    );
    assert!(plain.contains("has Body.O.Totl") && !plain.contains("did you mean Total?"));
    assert!(page(&["--content"]).contains("did you mean Total?"));
    let traffic = folder.file("day1.jsonl", "{}");
    trommel(&["report", "--config", DESKS, "--html", &traffic, PAYMENTS])
        .complains("no .html")
        .exits(2);
    assert!(page(&["--content"]).contains("SECRET-1"));
}

#[test]
fn beyond_the_sample_a_reason_says_so_and_a_rare_topic_is_still_seen() {
    let folder = Folder::new();
    let config = folder.file("s.jsonl", r#"{"id":"s","topic":"rare","selector":"n = 2"}"#);
    let messages = (0..3000).map(|n| format!("{{\"topic\":\"t/{n}\"}}\n")).collect::<String>()
        + r#"{"topic":"rare","properties":{"n":1}}"#;
    piped(&["report", "--config", &config, "-"], messages)
        .shows("`s`: no sampled message that reaches it has n = 2");
}

#[test]
fn many_selectors_that_each_compute_a_value_of_their_own_are_not_indexed() {
    let (folder, line) = (
        Folder::new(),
        |k| json!({"id": format!("s{k}"), "selector": format!("a > b * b * {k} + a / {k}")}),
    );
    let config =
        folder.file("s.jsonl", (2..102).map(|k| format!("{}\n", line(k))).collect::<String>());
    piped(&["report", "--config", &config, "-"], "{}").shows("of the time (100 of 100)");
}

fn config_of(selectors: impl Iterator<Item = (&'static str, String)>) -> String {
    let lines = selectors.enumerate().map(|(at, (topic, selector))| {
        format!("[[subscription]]\nid = 's{at}'\ntopic = '{topic}'\nselector = '{selector}'\n")
    });
    lines.collect()
}

#[test]
fn check_warns_of_the_unindexed_where_there_are_enough_selectors() {
    let selector = |n: usize| match n % 20 {
        3 => format!("n < m{n}"),
        4 => format!("n > m * {n}"),
        _ => format!("n = {n}"),
    };
    let many_and_few = (0..105).map(|n| (if n < 100 { "many" } else { "few" }, selector(n)));
    let folder = Folder::new();
    let config = folder.file("c.toml", config_of(many_and_few));
    let found = piped(&["report", "--json", "--config", &config, "-"], r#"{"topic":"many"}"#);
    let found = found.exits(0).json_lines().remove(0);
    let items = found["items"].as_array().unwrap().iter();
    let unindexed = Vec::from_iter(items.filter(|it| it["indexed"] == false).map(|it| &it["id"]));
    assert_eq!(unindexed[..6], ["s3", "s23", "s43", "s63", "s83", "s103"]);

    let config = trommel_engine::Config::load(&config).unwrap();
    let warned = config.check().warnings().to_vec();
    assert_eq!(Vec::from_iter(warned.iter().map(|it| it.code())), ["not-indexed"; 5]);
    for (warning, number) in warned.iter().zip([3, 23, 43, 63, 83]) {
        let (text, place) = (warning.to_string(), format!("c.toml, line {}:", 4 * number + 1));
        assert!(text.contains(&format!("`s{number}`")) && text.contains(&place), "{text}");
    }
}

#[test]
fn it_says_how_many_it_has_not_looked_into() {
    let folder = Folder::new();
    let selectors = (0..2010).map(|n| (if n < 5 { "other" } else { "t" }, format!("n = {n}")));
    let config = folder.file("c.toml", config_of(selectors));
    let report = |options: &[&str]| {
        let arguments = [&["report", "--config", &config, "-"], options].concat();
        piped(&arguments, r#"{"topic":"t","properties":{"n":7}}"#).exits(0)
    };
    report(&[]).shows("4 of them were not looked into; --all does that");
    for (options, unexplained, reason) in [
        (&["--json"][..], 4, "not looked into; --all does that"),
        (&["--json", "--all"], 0, "no message that reaches it has n = 2009"),
    ] {
        let found = report(options).json_lines().remove(0);
        assert_eq!(found["unexplained"], unexplained);
        assert_eq!(found["items"][2009]["likely_reason"], reason);
    }
}
