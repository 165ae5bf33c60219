//! `test`

use crate::support::*;

#[test]
fn the_selector_cases_of_the_project_pass() {
    let files = ["sql92", "esql", "reported", "wire", "models", "xml-paths"]
        .map(|name| format!("cases/{name}.jsonl"));
    let count: usize = files
        .iter()
        .map(|file| std::fs::read_to_string(root().join(file)).unwrap().lines().count())
        .sum();
    let arguments: Vec<_> = ["test"].into_iter().chain(files.iter().map(String::as_str)).collect();
    trommel(&arguments).prints(&[&format!("{count} passed, 0 failed")]).exits(0);
}

#[test]
fn failing_and_unreadable_cases_are_listed_and_counted() {
    let cases = r#"{"name":"fine","selector":"a = 1","expect":"no-match","source":"a note"}
        {"name":"wrong","selector":"a = 1","message":{"properties":{"a":1}},"expect":"no-match"}
        {"name":"compiles","selector":"a = 1","expect":"syntax-error"}
        {"name":"does-not","selector":"a =","expect":true}
        {"name":"slip","selector":"a = 1","mesage":{},"expect":"unknown"}
        {"name":"odd","selector":"a = 1","expect":"maybe"}
        {"name":"cut",
        {"selector":"Body.a = 1","message":{"body":"<a"},"expect":"content-error"}"#;
    piped(&["test", "-"], cases)
        .exits(1)
        .shows("stdin: line 2 (wrong): expected no-match, got true\n")
        .shows("(compiles): expected syntax-error, got unknown\n")
        .shows("(does-not): expected true, got syntax-error")
        .shows("did you mean `message`")
        .shows("(odd): `expect` must be one of")
        .shows("stdin: line 7:")
        .shows("\n2 passed, 6 failed\n");
    trommel(&["test", "absent.jsonl"]).exits(2).complains("absent.jsonl");
}

#[test]
fn no_case_at_all_is_no_success() {
    piped(&["test", "-"], "\n").exits(2).complains("no case");
}
