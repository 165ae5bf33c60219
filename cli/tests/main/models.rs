//! `--model` and `--config` on the commands. `docs/models.md` shows more of them.

use crate::support::*;

const CUSTOMERS: &str = "examples-c/data/customers.toml";
const ROWS: &str = "[[model]]\nname = 'rows'\nkind = 'delimited'\nheader = true\n";

#[test]
fn a_file_is_one_body_of_the_model() {
    let folder = Folder::new();
    let (config, rows) = (folder.file("c.toml", ROWS), folder.file("a.csv", "a,b\r\n1,<x\r\n"));
    let modelled = |arguments: &[&str]| {
        trommel(&[arguments, &["--config", &config, "--model", "rows", &rows]].concat()).exits(0)
    };
    modelled(&["eval", "Body.rows.record.b = '<x'"]).prints(&["true"]);
    modelled(&["paths"]).shows("Body.rows.record.a = '1'\n");
    modelled(&["explain", "Body.rows.record.a = '2'"]).shows("Body.rows.record.a is '1'");
    let wanted = folder.file("s.jsonl", r#"{"id":"one","selector":"Body.rows.record.a = 1"}"#);
    modelled(&["match", "--subscriptions", &wanted]).shows(r#""subscribers":["one"]"#);
}

#[test]
fn an_unknown_model_is_refused_before_any_message() {
    for command in [&["eval", "a = 1"][..], &["paths"], &["run"]] {
        trommel(&[command, &["--config", CUSTOMERS, "--model", "costumer", PAYMENTS]].concat())
            .exits(2)
            .prints(&[])
            .complains("did you mean `customer`");
    }
}

#[test]
fn check_names_the_line_of_a_faulty_copybook_and_a_path_that_no_model_has() {
    let folder = Folder::new();
    let config = "content_filtering.enabled = true
        model = [{ name = 'm', kind = 'copybook', file = 'sub/r.cpy' }]
        subscription = [{ id = 's', selector = 'Body.R.AMONUT > 1' }]";
    let config = folder.file("c.toml", config);
    folder.file("sub/r.cpy", "01 R.\n  05 AMOUNT PIC 9.\n  05 B USAGE NATIONAL.\n");
    trommel(&["check", "--config", &config])
        .exits(2)
        .shows("r.cpy")
        .shows("line 3")
        .shows("NATIONAL");
    folder.file("sub/r.cpy", "01 R.\n  05 AMOUNT PIC 9.\n");
    trommel(&["check", "--config", &config]).exits(2).shows("AMONUT").shows("AMOUNT");
}

#[test]
fn plain_text_is_read_as_a_blob() {
    let envelope = r#"{"body":"HELLO"}"#;
    let eval = |more: &[&str]| {
        piped(&[&["eval", "Body.BLOB = X'48454C4C4F'", "-"], more].concat(), envelope)
    };
    eval(&["--default-domain", "blob"]).exits(0).prints(&["true"]);
    eval(&[]).exits(1).complains("neither XML nor JSON");
}

#[test]
fn a_log_gives_one_message_for_each_in_it() {
    let folder = Folder::new();
    let config = folder.file("fix.toml", "[[model]]\nname = 'fix'\nkind = 'fix'\n");
    let log = folder.file("a.log", "1 : 8=FIX.4.4|35=A|10=0|\n2 : 8=FIX.4.4|35=D|10=0|\n");
    let on_log = |command: &[&str]| {
        trommel(
            &[command, &["--config", &config, "--model", "fix", "Body.FIX.MsgType = 'D'", &log]]
                .concat(),
        )
    };
    on_log(&["eval"]).exits(0).prints(&["false", "true"]);
    on_log(&["eval", "--format", "buffer"]).exits(0).prints(&["false"]);
    assert_eq!(on_log(&["grep"]).column("body"), serde_json::json!(["8=FIX.4.4|35=D|10=0|"]));
}

#[test]
fn a_file_of_no_known_format_goes_to_the_model_that_claims_it() {
    let folder = Folder::new();
    let models = "[[model]]\nname = 'mt'\nkind = 'swift-mt'\nqueues = ['MT']\n\
                  [[model]]\nname = 'fix'\nkind = 'fix'\nstarts_with = '8=FIX'\n";
    let config = folder.file("models.toml", models);
    let eval = |more: &[&str]| trommel(&[&["eval", "--config", &config], more].concat());
    let log = folder.file("a.log", "8=FIX.4.4|35=A|10=0|\n8=FIX.4.4|35=D|10=0|\n");
    eval(&["Body.FIX.MsgType = 'D'", &log]).exits(0).prints(&["false", "true"]);
    let statements = folder.file("a.sta", ":940:\n:20:A\n:25:1\n:940:\n:20:B\n:25:1\n");
    let is_second = "Body.MT.Block4.F20 = 'B'";
    eval(&["--queue", "MT", is_second, &statements]).exits(0).prints(&["false", "true"]);
    eval(&["--queue", "OTHER", is_second, &statements]).exits(1);
}
