//! Configuration files, good and bad.

use tempfile::tempdir;
use trommel_engine::{Config, Engine, Error, read_subscriptions};

use crate::support::*;

const TOML: &str = r#"
[messages]
default_domain = "auto"

[namespaces]
p = "urn:prices"

[content_filtering]
enabled = true

[[topic]]
name = "PRICES"
string = "prices"
cluster = "EAST"
proxy_sub = "force"

[[subscription]]
id = "eu-desk"
topic = "prices/#"
selector = "Body.p:Price.p:Currency = 'EUR'"
priority = 7
"#;

const JSON: &str = r#"{
  "subscription": [
    {"id": "eu-desk", "topic": "prices/#", "selector": "Body.p:Price.p:Currency = 'EUR'", "priority": 7}
  ],
  "topic": [{"name": "PRICES", "string": "prices", "cluster": "EAST", "proxy_sub": "force"}],
  "content_filtering": {"enabled": true, "evaluation_threads": 1},
  "namespaces": {"p": "urn:prices"},
  "messages": {"default_domain": "auto"}
}"#;

const PRICE: &str = "<Price xmlns='urn:prices'><Currency>EUR</Currency></Price>";

#[test]
fn the_same_configuration_in_any_form_gives_the_same_engine() {
    let folder = tempdir().unwrap();
    let as_saved = format!("\u{FEFF}{}", TOML.replace('\n', "\r\n"));
    let utf16: Vec<u8> = as_saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = [("a.toml", as_saved.as_bytes()), ("b.toml", &utf16), ("c.JSON", JSON.as_bytes())];
    for (name, content) in files {
        let opened = Engine::open(write(&folder, name, content)).unwrap();
        assert_eq!(listed(&process(&opened, "prices/fx", PRICE)), "eu-desk");
        let proxies = serde_json::to_string(&opened.topics().proxies()).unwrap();
        assert_eq!(proxies, r#"[{"cluster":"EAST","topic":"prices/#"}]"#);
        assert_eq!(opened.config_hash(), engine(TOML).config_hash());
    }
    for (old, new) in [("EUR", "USD"), ("EAST", "WEST"), ("auto", "xml")] {
        assert_ne!(engine(&TOML.replace(old, new)).config_hash(), engine(TOML).config_hash());
    }
}

fn refusal(config: Result<Config, Error>) -> String {
    config.and_then(Engine::new).err().expect("it is refused").to_string()
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (toml, expected) in [
        (
            "\n[content_filtering]\nenabeld = true",
            "line 3: unknown key `enabeld`; did you mean `enabled`?",
        ),
        (
            "[[subscriptions]]\nid = 'a'",
            "line 1: unknown key `subscriptions`; did you mean `subscription`?",
        ),
        (
            "[[topic]]\nname = 'A'\nstring = 'a'\nproxysub = 'force'",
            "line 4: unknown key `proxysub`; did you mean `proxy_sub`?",
        ),
        ("[limits]\ndepth = 5\nnode = 1", "line 3: unknown key `node`; did you mean `nodes`?"),
        ("[limits]\nselector_bytes = 2000000", "line 2: `selector_bytes`: 2000000 is more than"),
        (
            "[content_filtering]\nevaluation_threads = 33",
            "line 2: `evaluation_threads`: 33 is not 1 to 32",
        ),
        (
            "[content_filtering]\non_eval_error = 'ignore'",
            "line 2: unknown variant `ignore`, expected `fail` or `skip`",
        ),
        ("[messages]\ntime_zone = 'Mars/Olympus'", "line 2: `time_zone`: "),
        ("[messages]\ndefault_ccsid = 7", "line 2: `default_ccsid`: CCSID 7 is not supported"),
        ("[node]\nparent = 'QM1'", "line 1: a node with a parent or children needs a name"),
        ("[[subscription]]\nid = 'a'\npriority = 'high'", "line 3: expected 0 to 9"),
        (
            "[[subscription]]\nid = 'a'\n[[subscription]]\nid = 'a'",
            "line 3: subscription `a`: the name is taken",
        ),
        (
            "[[subscription]]\nid = 'a'\nselector = 'Body.A = 1'",
            "line 1: subscription `a`: its selector is an ESQL content filter",
        ),
        (
            "topic = [\n{ name = 'A', string = 'a' },\n{ name = 'B', string = 'a' }]",
            "line 3: topic object `B`: `A` has the same",
        ),
        ("\ninclude = ['missing.jsonl']", "line 2: cannot read `missing.jsonl`"),
        ("include = ['notes.txt']", "line 1: cannot include `notes.txt`"),
        ("[messages", "line 1: "),
    ] {
        let text = refusal(Config::from_toml(toml));
        assert!(text.starts_with(expected), "{text}");
    }
    for (old, new, expected) in [
        ("\"enabled\"", "\"enable\"", "line 6: unknown key `enable`; did you mean `enabled`?"),
        ("threads\": 1", "threads\": 0", "line 6: `evaluation_threads`"),
        ("= 'EUR'", "= = 'EUR'", "line 3: subscription `eu-desk`: "),
    ] {
        let text = refusal(Config::from_json(&JSON.replace(old, new)));
        assert!(text.starts_with(expected), "{text}");
    }
}

#[test]
fn includes_are_relative_and_check_finds_every_fault() {
    let folder = tempdir().unwrap();
    write(
        &folder,
        "qm.mqsc",
        "DEFINE TOPIC(A) TOPICSTR('a')\nDEFINE SUB('script') TOPICOBJ(A) DEST(Q)",
    );
    write(&folder, "subs.jsonl", "{\"id\":\"line\",\"topic_object\":\"A\"}\n");
    let path = write(
        &folder,
        "main.toml",
        "include = ['qm.mqsc', 'subs.jsonl']\n[[subscription]]\nid = 'inline'",
    );
    assert_eq!(listed(&process(&Engine::open(&path).unwrap(), "a", "")), "script line inline");

    let faulty = [
        r#"{"id":"a","selector":"x = = 1","dialect":"sql92"}"#,
        r#"{"id":"b","selecter":""}"#,
        r#"{"id":"c","selector":"order-id = 5","allow":["hyphenated-name"]}"#,
    ];
    let lines = write(&folder, "subs.jsonl", faulty.join("\n"));
    let report = Config::load(&path).unwrap().check();
    let errors: Vec<_> =
        report.errors().iter().map(|e| (e.file(), e.line(), e.carets().is_some())).collect();
    assert_eq!(errors, [(lines.to_str(), Some(1), true), (lines.to_str(), Some(2), false)]);
    let warnings: Vec<_> =
        report.warnings().iter().map(|w| (w.line(), w.carets().is_some())).collect();
    assert_eq!(warnings, [(Some(3), true)]);
    let text = faulty.join("\n");
    let read = read_subscriptions(text.as_bytes())
        .map(|line| line.map(|(number, _)| number).map_err(|e| e.line()));
    assert!(read.eq([Ok(1), Err(Some(2)), Ok(3)]));
}

#[test]
fn each_limit_takes_effect_and_is_named_when_passed() {
    let entities = "<!DOCTYPE A [<!ENTITY a '12345'><!ENTITY b '&a;&a;'>]><A>&b;</A>";
    let (plain, looping) =
        ("Body.A = 'x'", "FOR ANY Body.A.B[] AS b (b || b = REPLICATE('x', 200))");
    let wide = format!("<A>{}</A>", "<B>y</B>".repeat(8));
    for (limits, named, selector, body) in [
        ("message_bytes = 3", "message_bytes", plain, "<A/>"),
        ("depth = 2", "depth", plain, "<A><B><C><D/></C></B></A>"),
        ("nodes = 4", "nodes", plain, &wide),
        ("entity_bytes = 6", "entity_bytes", plain, entities),
        ("entity_expansions = 2", "entity_expansions", plain, entities),
        ("entity_depth = 1", "entity_depth", plain, entities),
        ("selector_bytes = 5", "selector_bytes", plain, ""),
        ("selector_nesting = 2", "selector_nesting", "((((a = 1))))", ""),
        ("steps = 3\nsteps_per_node = 0", "steps", looping, &wide),
        ("value_bytes = 1", "value_bytes", looping, &wide),
    ] {
        let trouble = |limits: &str| {
            let toml = format!(
                "content_filtering.enabled = true\nsubscription = [{{ id = 's', selector = \"{selector}\" }}]\n[limits]\n{limits}"
            );
            match Engine::new(Config::from_toml(&toml).unwrap()) {
                Ok(engine) => process(&engine, "t", body).error(0).map(|e| e.text().to_owned()),
                Err(cause) => Some(cause.to_string()),
            }
        };
        assert_eq!(trouble(""), None);
        assert!(
            trouble(limits).is_some_and(|text| text.contains(named)),
            "{limits}: {:?}",
            trouble(limits)
        );
    }
}

#[test]
fn any_namespace_lets_plain_names_match() {
    let toml = TOML.replace("p:", "").replace("[messages]", "[messages]\nany_namespace = true");
    assert_eq!(listed(&process(&engine(&toml), "prices", PRICE)), "eu-desk");
    assert_eq!(listed(&process(&engine(&TOML.replace("p:", "")), "prices", PRICE)), "");
}
