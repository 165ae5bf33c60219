//! `trommel diff`

use serde_json::json;

use crate::support::*;

const OLD: &str = r#"
content_filtering.enabled = true
priority.inbound_parallel = 50
subscription = [
  { id = "eu", selector = "region = 'EU'", destination = "DESK.EU" },
  { id = "audit", destination = "AUDIT" },
]
router = [{ source = "IN", routes = [{ selector = "n > 5", queue = "BIG" }], otherwise = "REST" }]
"#;

const MESSAGES: &str = r#"{"id":"m1","queue":"IN","properties":{"region":"EU","n":9},"body":"<a>1</a>"}
{"id":"m2","queue":"IN","properties":{"region":"UK","n":3},"body":"<a>x</a>"}"#;

fn diff(from: &str, to: &str, options: &[&str]) -> Ran {
    let folder = Folder::new();
    assert!(OLD.contains(from));
    let (old, new) = (folder.file("old.toml", OLD), folder.file("new.toml", OLD.replace(from, to)));
    piped(&[&["diff", &old, &new, "-"], options].concat(), MESSAGES)
}

#[test]
fn a_change_that_moves_no_message_passes() {
    for (from, to) in [("", ""), ("\"audit\"", "\"renamed\""), ("n > 5", "n >= 6")] {
        diff(from, to, &["--threads", "2"])
            .prints(&[
                "under both: 2 delivered, 0 discarded, 0 refused",
                "no difference in 2 messages",
            ])
            .exits(0);
        diff(from, to, &["--json"]).prints(&[]).exits(0);
    }
}

#[test]
fn each_change_is_named_with_its_queues_and_cause() {
    let line = |id, [gained, lost, changed]: [&[&str]; 3], reason| json!({"id": id, "gained": gained, "lost": lost, "changed": changed, "reason": [0, reason]});
    for (from, to, first, cause) in [
        (
            "= 'EU'",
            "IN ('EU', 'UK')",
            line("m2", [&["DESK.EU"], &[], &[]], 0),
            "`eu` to `#`: its selector was `region = 'EU'`, and is",
        ),
        (
            "DESK.EU",
            "AUDIT",
            line("m1", [&["AUDIT"], &["DESK.EU"], &[]], 0),
            "its destination was `DESK.EU`, and is `AUDIT`",
        ),
        (
            "\"AUDIT\"",
            "\"AUDIT\", priority = 7",
            line("m1", [&[], &[], &["AUDIT"]], 0),
            "changes 2 messages\n    2: subscription `audit` to `#`: the copy differs in Priority",
        ),
        (
            "n > 5",
            "n > 9",
            line("m1", [&["REST"], &["BIG"], &[]], 0),
            "REST\n  gains 1 message\n    1: router `IN`, route to `BIG`: its selector",
        ),
        (
            "region = 'EU'",
            "Body.a = 1",
            json!({"id": "m2", "gained": [], "lost": ["AUDIT", "REST"], "changed": [], "reason": [0, 2551], "fate": ["delivered", "refused"]}),
            "refuses with MQRC_SELECTION_NOT_AVAILABLE (2551), at subscription `eu`",
        ),
    ] {
        assert_eq!(diff(from, to, &["--json"]).exits(1).json_lines()[0], first);
        diff(from, to, &[]).shows(cause).exits(1);
    }
}

#[test]
fn the_old_configuration_may_have_the_fault_that_the_new_one_mends() {
    let folder = Folder::new();
    let dead = folder.file("dead.toml", OLD.replace("n > 5", "n > 5 AND n < 1"));
    let mended = folder.file("mended.toml", OLD);
    piped(&["diff", &dead, &mended, "-"], MESSAGES).shows("BIG\n  gains 1 message").exits(1);
    piped(&["diff", &mended, &dead, "-"], MESSAGES).complains("can never be true").exits(2);
}

#[test]
fn a_definition_that_has_not_changed_names_what_stands_in_its_way() {
    diff("routes = [", "routes = [{ selector = 'n > 0', queue = 'NEW' }, ", &[])
        .shows("BIG\n  loses 1 message\n    1: router `IN`, route to `NEW`: it is new");
    diff("\"DESK.EU\"", "\"DESK.EU\", sub_level = 5", &[])
        .shows("`audit` to `#`: in the new configuration, a subscription on level 5 takes it");
}

#[test]
fn trouble_is_no_answer() {
    diff("n > 5", "n > > 5", &[]).complains("new.toml").exits(2);
    piped(&["diff", DESKS, DESKS, "-"], "").complains("no message to compare").exits(2);
    piped(&["diff", DESKS, DESKS, "-"], "{}\n{\"topic\":1}").complains("line 2").exits(2);
    trommel(&["diff", DESKS, DESKS, BAD_PAYMENTS]).shows("both refuse").exits(0);
}
