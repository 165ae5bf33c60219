//! Rules from ini files and by serde.

use std::path::Path;

use trommel_message::MessageReader;
use trommel_replication::Flag::*;
use trommel_replication::{Context, Dialect, Replicator, Rule, Scratch, read_ini};

const TIDY: &str = "# Replies
[PAYMENTS.REPLY]
TargetQueues = AUDIT.PAYMENTS, TEST.PAYMENTS
ClearROCOA = Y
ClearROCOD = Y
Expiry = 864000

[ORDERS.*]
TargetQueues = ANALYTICS.ORDERS
ClearRO = Y
SkipCOA = Y
Persistence = N
ExcludeApplications = healthcheck*
";

fn tidy_rules() -> [Rule; 2] {
    [
        Rule::new("PAYMENTS.REPLY", ["AUDIT.PAYMENTS", "TEST.PAYMENTS"])
            .flags([ClearRoCoa, ClearRoCod])
            .expiry(864_000),
        Rule::new("ORDERS.*", ["ANALYTICS.ORDERS"])
            .flags([ClearRo, SkipCoa])
            .persistent(false)
            .exclude_applications(["healthcheck*"]),
    ]
}

#[test]
fn encodings_and_line_ends_do_not_matter() {
    let utf16 = format!("\u{FEFF}{TIDY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts =
        [TIDY.into(), format!("\u{FEFF}{}", TIDY.replace('\n', "\r\n")), TIDY.replace('\n', "\r")];
    for file in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let rules = read_ini(file).unwrap();
        assert_eq!((&rules[..], rules[1].line()), (&tidy_rules()[..], Some(8)));
    }
}

#[test]
fn it_is_read_as_people_type_it() {
    let typed = " ; Replies
 [ PAYMENTS.REPLY ]  # the busy one
\ttargetqueues=\"AUDIT.PAYMENTS\" ,TEST.PAYMENTS, ; two
CLEARROCOA=yes
clear_ro_cod = TRUE # it's counted
SkipNAN = n
Expiry = '864000'
[ORDERS.*]
targets = ANALYTICS.ORDERS
* as in MQSC
ClearRO = 1
SkipCOA = y
Persistence = No
ExcludeApplications = healthcheck*\x1A";
    assert_eq!(read_ini(typed).unwrap(), tidy_rules());
}

#[test]
fn settings_before_the_first_section_are_defaults() {
    let text =
        "Targets = X\nClearRO = Y\nExpiry = 5\n[A]\n[B]\nClearRO = N\nExpiry =\nContext = identity";
    let first = Rule::new("A", ["X"]).flags([ClearRo]).expiry(5);
    assert_eq!(read_ini(text).unwrap(), [first, Rule::new("B", ["X"]).context(Context::Identity)]);
}

#[test]
fn a_selector_keeps_its_quotes_and_what_is_inside() {
    for (typed, selector) in [
        ("a = 'x ;y #z' ; comment", "a = 'x ;y #z'"),
        ("\"a = 'it''s'\"", "a = 'it''s'"),
        ("\"my-a\" = \"my-b\"", "\"my-a\" = \"my-b\""),
        ("\"my-flag\"", "\"my-flag\""),
    ] {
        let rules = read_ini(format!("[A]\nTargets = B\nDialect = SQL92\nSelector = {typed}"));
        let expected = Rule::new("A", ["B"]).selector(selector).dialect(Dialect::Sql92);
        assert_eq!(rules.unwrap(), [expected]);
    }
}

#[test]
fn errors_have_their_line() {
    for (text, expected) in [
        ("[A]\nClearROCAO = Y", "line 2: unknown key `ClearROCAO`; did you mean `ClearROCOA`?"),
        ("[A]\r\n\r\nSkipCOA = ja", "line 3: `SkipCOA`: expected Y or N, found `ja`"),
        ("[A]\nSkipCOA =", "line 2: `SkipCOA`: expected Y or N, found nothing"),
        ("[A]\nSkipCOA = Y\nskipcoa = N", "line 3: `SkipCOA` is given twice"),
        ("[A]\nTargetQueues = B C", "line 2: `TargetQueues`: the target `B C` is not one queue"),
        ("[A]\nExpiry = 1h", "line 2: `Expiry`: expected tenths of a second"),
        ("[A]\nExpiry = -2", "line 2: `Expiry`: the expiry -2"),
        ("[A]\nContext = some", "line 2: `Context`: expected All, Identity or Default"),
        ("[A]\nSource = B", "line 2: the source is the name of the section"),
        ("[A]\nClearRO", "line 2: expected `Key = value`"),
        ("\n[A", "line 2: the section's name lacks its `]`"),
        ("[A] ClearRO = Y", "line 1: only a comment"),
        ("[]", "line 1: the source has no name"),
        ("\nTargets = B", "line 2: these settings have no `[SOURCE.QUEUE]` section"),
        ("\n[A]\nClearRO = Y", "line 2: replication rule `A`: it has no target"),
        ("[A]\nTargets = B\nSelector = a >", "line 3: replication rule `A`: "),
        ("[A]\nTargets = B\n[B]\nTargets = A", "line 1: replication rule `A`: it would copy in"),
    ] {
        let error = read_ini(text).and_then(Replicator::new).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn serde_takes_the_same_keys() {
    let json = r#"[
        {"source": "PAYMENTS.REPLY", "targets": ["AUDIT.PAYMENTS", "TEST.PAYMENTS"],
         "ClearROCOA": true, "ClearROCOD": "Y", "SkipCOD": "N", "expiry": 864000, "selector": null},
        {"source": "ORDERS.*", "TargetQueues": "ANALYTICS.ORDERS", "clear_ro": true, "SkipCOA": 1,
         "persistence": false, "exclude_applications": ["healthcheck*"]}]"#;
    assert_eq!(serde_json::from_str::<Vec<Rule>>(json).unwrap(), tidy_rules());
    for (json, expected) in [
        (r#"{"targets": []}"#, "missing field `source`"),
        (r#"{"sorce": "A"}"#, "did you mean `source`?"),
        (r#"{"ClearRO": ["Y"]}"#, "expected Y or N, found a list"),
    ] {
        assert!(serde_json::from_str::<Rule>(json).unwrap_err().to_string().contains(expected));
    }
}

#[test]
#[ignore = "needs ../shared/samples"]
fn the_sample_reply_is_copied_and_its_coa_report_is_skipped() {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/samples/mq/built-hex.dmpmqmsg");
    let bytes = std::fs::read(&path).unwrap();
    let messages: Vec<_> =
        MessageReader::new(&bytes[..], Some(&path)).map(Result::unwrap).collect();
    let rule = Rule::new("ORDERS.*", ["AUDIT"]).flags([ClearRoCoa, ClearRoCod, SkipCoa]);
    let (replicator, mut scratch) = (Replicator::new([rule]).unwrap(), Scratch::new());
    let copy = replicator.replicate(&messages[0], &mut scratch).replica(0).unwrap();
    assert_eq!((messages[0].md().report(), copy.md().report()), (0x900, 0));
    let report = replicator.replicate(&messages[1], &mut scratch);
    assert_eq!((report.replicas().len(), report.skips()), (0, 1));
}
