//! `match`

use serde_json::json;

use crate::support::*;

#[test]
fn prints_the_subscribers_of_each_message_in_order() {
    let ran = trommel(&["match", "--subscriptions", SUBSCRIPTIONS, PAYMENTS, DUMP]).exits(0);
    let (first, second) =
        (json!(["audit", "eu-desk", "french-creditor"]), json!(["audit", "urgent", "large"]));
    let card = json!(["audit", "fraud-review"]);
    assert_eq!(
        ran.column("subscribers"),
        json!([first, second, ["audit"], card, first, second, card])
    );
    assert_eq!(
        ran.json_lines()[0],
        json!({ "id": "pay-1", "reason": 0, "subscribers": first, "errors": [] })
    );
    assert_eq!(ran.column("id")[6], format!("{DUMP}#3"));
}

#[test]
fn a_failed_message_has_its_reason_unless_errors_are_skipped() {
    let call = ["match", "--subscriptions", SUBSCRIPTIONS, BAD_PAYMENTS];
    let failed = trommel(&call).exits(1).complains("(cut-body): MQRC_CONTENT_ERROR (2554)");
    assert_eq!(
        (failed.column("reason"), failed.column("subscribers")),
        (json!([2554, 2551]), json!([[], []]))
    );
    let skipped =
        trommel(&[&call[..], &["--on-content-error=skip", "--on-eval-error=skip"]].concat())
            .exits(0);
    assert_eq!(skipped.column("subscribers"), json!([["audit", "eu-desk"], ["audit", "eu-desk"]]));
    assert_eq!(skipped.column("errors")[1][0]["id"], "large");
}

#[test]
fn threads_change_nothing_and_unreadable_messages_keep_their_lines() {
    let folder = Folder::new();
    let subscription =
        |n| format!("{}\n", json!({ "id": format!("s{n}"), "selector": format!("n = {n}") }));
    let subscriptions = folder.file("s.jsonl", (0..3000).map(subscription).collect::<String>());
    let message = |n| {
        if n % 1000 == 7 {
            "{junk}\n".to_owned()
        } else {
            format!("{}\n", json!({ "properties": { "n": n } }))
        }
    };
    let messages: String = (0..2500).map(message).collect();
    let with = |threads| {
        piped(&["match", "--subscriptions", &subscriptions, "--threads", threads, "-"], &messages)
            .exits(1)
    };
    let expected =
        (0..2500).map(|n| if n % 1000 == 7 { json!([]) } else { json!([format!("s{n}")]) });
    assert_eq!(with("1").column("subscribers"), expected.collect::<serde_json::Value>());
    assert_eq!(with("3").out, with("1").out);
    trommel(&["match", "--subscriptions", &subscriptions, "--threads", "33", PAYMENTS]).exits(2);
}

#[test]
fn every_bad_subscription_is_named_by_its_line_and_nothing_is_matched() {
    let lines = "{\"id\":\"a\"}\n\n{\"id\":\"b\",\"selector\":\"x == 1\"}\n{\"id\":\"c\",\"topc\":\"t\"}\n{\"id\":\"a\"}\n";
    piped(&["match", "--subscriptions", "-", PAYMENTS], lines)
        .exits(2)
        .prints(&[])
        .complains("stdin, line 3: ")
        .complains("MQRC_SELECTOR_SYNTAX_ERROR (2459)")
        .complains("stdin, line 4: unknown key `topc`; did you mean `topic`?")
        .complains("stdin, line 5: ");
    piped(&["match", "--subscriptions", "-", PAYMENTS], "junk\n".repeat(25))
        .complains("and 5 more errors");
    trommel(&["match", "--subscriptions", "absent.jsonl", PAYMENTS]).exits(2).prints(&[]);
}

#[test]
fn text_from_messages_cannot_steer_a_terminal() {
    let text = "a\u{1B}[2J\u{9B}\u{202E}\u{7F}\nerror: forged";
    let folder = Folder::new();
    let messages = [
        json!({ "id": text, "topic": text, "properties": { "p": text, text: 1 }, "domain": "json", "body": json!({ text: text }).to_string() }),
        json!({ "id": text, "topic": "payments/a", "body": text }),
        json!({ text: 1 }),
    ];
    let file =
        folder.file("m\u{1B}[2J.jsonl", messages.map(|message| format!("{message}\n")).concat());
    let selector = "p = 'x' OR Root.JSON.Data.a = 1 OR Root.JSON.Data.* = 2";
    for call in [
        &["match", "--subscriptions", SUBSCRIPTIONS][..],
        &["eval", selector],
        &["explain", selector],
        &["explain", "--json", selector],
        &["explain", "--config", DESKS],
        &["check", selector, "--sample"],
        &["paths"],
    ] {
        let ran = trommel(&[call, &[&file]].concat()).exits(1);
        let shown = format!("{}{}", ran.out, ran.err);
        assert!(!shown.contains(['\u{1B}', '\u{9B}', '\u{202E}', '\u{7F}']), "{call:?}: {shown:?}");
        assert!(!shown.contains("\nerror: forged"), "{call:?}: {shown}");
    }
    assert_eq!(trommel(&["match", "--subscriptions", SUBSCRIPTIONS, &file]).column("id")[0], text);
}
