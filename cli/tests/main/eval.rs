//! `eval`, and through it the files and options that all commands share.

use std::io::{BufRead, BufReader, Write};

use crate::support::*;

#[test]
fn prints_a_line_for_each_message_of_every_kind_of_file() {
    let ran = trommel(&["eval", "region = 'EU'", PAYMENTS, DUMP, TRANSFER]).exits(0);
    assert_eq!(ran.err, "");
    ran.prints(&["true", "false", "unknown", "false", "true", "false", "false", "unknown"]);
    trommel(&["eval", "Root.JSON.Data.risk.score = 87", EVENT]).exits(0).prints(&["true"]);
    piped(&["eval", "-qty < 0", "-"], r#"{"properties":{"qty":1}}"#).prints(&["true"]);
}

#[test]
fn a_bad_message_is_reported_and_the_rest_follow() {
    let input = "{\"body\":\n{\"body\":\"<Payment><Amount>7</Amount></Payment>\"}\n";
    piped(&["eval", "Body.Payment.Amount > 5", BAD_PAYMENTS, "-"], input)
        .exits(1)
        .prints(&["content-error", "eval-error", "content-error", "true"])
        .complains("bad-payments.jsonl#1 (cut-body): MQRC_CONTENT_ERROR (2554)")
        .complains("MQRC_SELECTION_NOT_AVAILABLE (2551)")
        .complains("stdin: line 1");
}

#[test]
fn a_bad_call_exits_with_2() {
    for (arguments, cause) in [
        (&["a == 1", PAYMENTS][..], "MQRC_SELECTOR_SYNTAX_ERROR (2459)"),
        (&[], "no selector"),
        (&["a = 1"], "no message file"),
        (&["--dialct", "a = 1", PAYMENTS], "--dialct"),
        (&["--dialect", "xpath", "a = 1", PAYMENTS], "sql92, esql"),
        (&["--limit", "dept=1", "a = 1", PAYMENTS], "did you mean `depth`"),
        (&["--namespace", "urn:x", "a = 1", PAYMENTS], "PREFIX=URI"),
        (&["--time-zone", "Mars/Base", "a = 1", PAYMENTS], "Mars/Base"),
        (&["--default-ccsid", "9", "a = 1", PAYMENTS], "CCSID 9 is not supported"),
        (&["--id", "pay-9", "a = 1", PAYMENTS], "`pay-9`"),
        (&["--selector-file", "-", PAYMENTS], "holds no selector"),
    ] {
        trommel(&[&["eval"], arguments].concat()).exits(2).prints(&[]).complains(cause);
    }
    piped(&["eval", "--selector-file", "-", "-"], "TRUE").exits(2).complains("`-` is given twice");
    piped(&["grep", "--selector-file", "-", PAYMENTS], "\u{FEFF} \r\n").exits(2).prints(&[]);
    trommel(&["eval", "TRUE", "absent.xml", EVENT])
        .exits(2)
        .prints(&["true"])
        .complains("absent.xml");
}

#[test]
fn a_folder_gives_its_message_files_in_order() {
    let folder = Folder::new();
    folder.file("b/deep.xml", "<n>2</n>");
    folder.file("a.xml", "<n>1</n>");
    folder.file("c.txt", "A FMT MQSTR\nT <n>1</n>\n");
    folder.file(".hidden.xml", "<");
    folder.file("README.md", "* a list\n* of notes\nand more");
    folder.file("notes.txt", "hello");
    trommel(&["eval", "Body.n = 1", &folder.path("")])
        .exits(0)
        .prints(&["true", "false", "true"])
        .complains("notes.txt is skipped");
    trommel(&["eval", "TRUE", &folder.path("notes.txt")]).exits(1).complains("not an envelope");
    trommel(&["eval", "TRUE", &folder.file("empty.jsonl", "")])
        .exits(0)
        .complains("holds no message");
}

#[test]
fn a_selector_file_may_be_saved_on_windows() {
    let (folder, text) = (Folder::new(), "\u{FEFF}region = 'EU'\r\nAND amount > 5\r\n");
    let file = folder
        .file("filter.txt", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    trommel(&["eval", "--selector-file", &file, DUMP, EVENT])
        .prints(&["true", "false", "false", "unknown"]);
}

#[test]
fn each_option_changes_the_result() {
    let json = r#"{"body":"{\"n\":1}"}"#;
    for (option, selector, input, without, with) in [
        ("--dialect=esql", "p = 'a'", r#"{"properties":{"p":"a "}}"#, "false", "true"),
        ("--any-namespace", "Body.a = 1", "<a xmlns='u'>1</a>", "unknown", "true"),
        ("--namespace=p=u", "Body.p:a = 1", "<a xmlns='u'>1</a>", "unknown", "true"),
        ("--default-domain=auto", "Root.JSON.Data.n = 1", json, "content-error", "true"),
        (
            "--default-ccsid=819",
            "Body.a = 'ö'",
            r#"{"body_base64":"PGE+9jwvYT4="}"#,
            "content-error",
            "true",
        ),
        ("--limit=depth=1", "Body.a.b = 1", "<a><b>1</b></a>", "true", "content-error"),
        ("--limit=selector-bytes=5", "Body.a = 1", "<a>1</a>", "true", ""),
        ("--format=json", "Root.JSON.Data.id = 'm'", r#"{"id":"m"}"#, "unknown", "true"),
        ("--topic=a/b", "Root.Properties.Topic = 'a/b'", "<a/>", "unknown", "true"),
        ("--queue=IN", "Root.MQMD.SourceQueue = 'IN'", "<a/>", "false", "true"),
        ("--time-zone=Asia/Tokyo", "LOCAL_TIMEZONE = INTERVAL '9' HOUR", "<a/>", "false", "true"),
    ] {
        let result = |arguments: &[&str]| piped(arguments, input).out.trim().to_owned();
        let results = [result(&["eval", selector, "-"]), result(&["eval", option, selector, "-"])];
        assert_eq!(results, [without, with], "{option}");
    }
}

#[test]
fn answers_each_message_of_a_pipe_and_ends_quietly_when_nobody_reads() {
    let mut child = command(&["eval", "TRUE", "-"]).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(b"{\"id\":\"m\"}\n").unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "true\n");
    while input.write_all(b"{\"id\":\"m\"}\n").is_ok() {}
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
