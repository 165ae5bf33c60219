//! Proving a change: lists, the queue and the time of a recording, and cases that expect queues.

use serde_json::json;

use crate::support::*;

const HUB: &str = "examples-c/data/hub/hub.toml";
const RECORDING: &str = "examples-c/data/hub/recording.dmpmqmsg";

fn router(source: &str, routes: &[&str]) -> String {
    let routes: Vec<_> = routes.iter().map(|keys| format!("{{{keys}}}")).collect();
    format!(
        "[[router]]\nsource = '{source}'\notherwise = 'PAY'\nroutes = [{}]\n",
        routes.join(", ")
    )
}

fn diff(old: &str, new: &str, more: &[&str], messages: &str) -> Ran {
    let folder = Folder::new();
    let (old, new) = (folder.file("old.toml", old), folder.file("new.toml", new));
    piped(&[&["diff", &old, &new, "-"], more].concat(), messages)
}

#[test]
fn diff_refuses_traffic_that_reaches_no_change_of_any_kind() {
    let (first, second) = ("selector = 'a = 1', queue = 'A'", "selector = 'b = 1', queue = 'B'");
    let rest = "[[subscription]]\nid = 'all'\n[[subscription]]\nid = 's'\ntopic = 't'\npriority = 1\n\
        [[replication]]\nsource = 'IN'\ntargets = ['C']\nselector = 'c IN $l'\nSkipCOD = true\n\
        [[list]]\nname = 'l'\nvalues = ['SECRET']\n";
    let old = router("IN", &[first, second]) + rest;
    for new in [
        old.replace("a = 1", "a = 2"),
        old.replace("queue = 'A'", "queue = 'A', priority = 1"),
        router("IN", &[second, first]) + rest,
        router("IN", &[second]) + rest,
        old.replace("priority = 1", "priority = 2"),
        old.replace("SkipCOD = true", "SkipCOD = false"),
        old.replace("SECRET", "OTHER"),
    ] {
        for json in [&[][..], &["--json"]] {
            let ran = diff(&old, &new, json, r#"{"queue":"REC"}"#).exits(2).prints(&[]);
            assert!(!ran.complains("--queue OLD=NEW").err.contains("SECRET"));
        }
        let is_same = !new.contains("priority = 2");
        let more = ["--queue", "X=Y", "--queue", "REC=IN", "--topic", "t"];
        diff(&old, &new, &more, r#"{"queue":"REC"}"#)
            .exits((!is_same).into())
            .complains("from `X`");
    }
    diff(&old, &old, &[], r#"{"queue":"REC"}"#).exits(0);
}

#[test]
fn diff_counts_a_lists_changes_and_lists_what_no_message_reached() {
    let config = |values: &str, bound: u8| {
        router("IN", &["name = 'held', selector = 'a IN $l', queue = 'HOLD'"])
            + &router("OTHER", &[&format!("name = 'far', selector = 'n > {bound}', queue = 'B'")])
            + &format!("[[list]]\nname = 'l'\nvalues = [{values}]")
    };
    let (old, new) = (config("'x', 'y'", 1), config("'y', 'z', 'w'", 2));
    diff(&old, &new, &[], r#"{"queue":"IN","properties":{"a":"z"}}"#)
        .exits(1)
        .shows("route `held` to `HOLD`: list `l` gains 2 values and loses 1")
        .shows("no message reaches 1 changed definition:\n  router `OTHER`, route `far`");
}

#[test]
fn the_time_is_given_or_each_messages_own() {
    let run = |now| {
        trommel(&[
            "run",
            "--config",
            HUB,
            "--queue",
            "RECORDED=PAYMENTS.IN",
            "--now",
            now,
            RECORDING,
        ])
    };
    let late = |now| run(now).exits(0).out.matches(r#""queues":["NEXT.DAY"]"#).count();
    assert_eq!(
        ["2026-03-30T13:59:59Z", "put-time", "2026-03-30T16:00:00+02:00"].map(late),
        [0, 1, 6]
    );
    run("2026-03-30T16:00:00").exits(2).complains("with its offset");
    piped(&["eval", "--now", "put-time", "TRUE", "-"], r#"{"id":"a"}"#)
        .exits(1)
        .complains("no PutDate");
    piped(&["eval", "--queue", "A=B", "--queue", "A=C", "TRUE", "-"], "{}")
        .exits(2)
        .complains("two new");
}

#[test]
fn cases_expect_the_queues_of_all_puts() {
    trommel(&["check", "--config", HUB]).exits(0).shows(": ok\n");
    trommel(&["test", "--config", HUB, "examples-c/data/hub/cases.jsonl"])
        .exits(0)
        .shows(", 0 failed");
    let cases = [
        json!({"message": {"queue": "PAYMENTS.IN"}, "expect": {"queues": ["REPAIR"]}}),
        json!({"message": {"queue": "OTHER"}, "expect": {"queues": []}}),
        json!({"message": {"queue": "OTHER"}, "expect": {"reason": 2270}}),
        json!({"message": {}, "expect": {"queue": ["A"]}}),
        json!({"selector": "'x' IN $watched", "expect": "false"}),
    ];
    let cases = cases.map(|case| format!("{case}\n")).concat();
    piped(&["test", "--config", HUB, "-"], &cases)
        .exits(1)
        .shows("line 1: expected REPAIR, got AUDIT and REPAIR")
        .shows("line 2: expected no put, got reason 2270")
        .shows("unknown key `queue`")
        .shows("2 passed, 3 failed");
    piped(&["test", "-"], &cases).exits(2).complains("needs --config");
}

#[test]
fn a_for_all_over_a_list_that_is_always_absent_is_flagged() {
    let folder = Folder::new();
    let selector = "FOR ANY Body.*[] AS D (FOR ALL D.Tx[] AS T (T.Ctry <> 1))";
    let route = format!("name = 'clean', selector = '{selector}', queue = 'CLEAN'");
    let config = folder.file("c.toml", router("IN", &[&route]));
    let absent = r#"{"queue":"IN","body":"<D xmlns='urn:x'><Tx><Ctry>1</Ctry></Tx></D>"}"#;
    let present = format!("{absent}\n{}", r#"{"queue":"IN","body":"<D><Tx/></D>"}"#);
    let [check, report] = [&["check", "--sample"][..], &["report"]]
        .map(|command| [&command[..1], &["--config", &config], &command[1..], &["-"]].concat());
    piped(&check, absent).exits(0).shows("c.toml, line 1: route `clean`").shows("[absent-list]");
    piped(&report, absent).exits(0).shows("always true, as no message that reaches it has D.Tx[]");
    assert!(
        !piped(&check, &present).out.contains("always")
            && !piped(&report, &present).out.contains("always")
    );
}

#[test]
fn an_absent_list_is_flagged_while_an_earlier_route_takes_every_message() {
    let late = ["--now", "2026-03-30T23:00:00+02:00", "--queue", "PAYMENTS.IN"];
    let check = ["check", "--config", "examples-c/data/hub/hub-next.toml", "--sample", RECORDING];
    piped(&[&check[..], &late].concat(), "").exits(0).shows("[absent-list]");
}

#[test]
fn the_report_totals_the_queues_and_its_page_shows_no_entry() {
    let (folder, more) =
        (Folder::new(), ["--queue", "PAYMENTS.IN", "--now", "put-time", RECORDING]);
    let page = folder.path("report.html");
    let ran =
        trommel(&[&["report", "--config", HUB, "--json", "--html", &page][..], &more].concat());
    let totals = [("AUDIT", 7), ("CORE", 4), ("HOLD", 1), ("NEXT.DAY", 1), ("REPAIR", 1)];
    let totals = totals.map(|(queue, puts)| json!({"queue": queue, "puts": puts}));
    assert_eq!(ran.exits(0).column("queues"), json!([totals]));
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains(r#""label":"route watched""#) && !page.contains("XX91"));
}
