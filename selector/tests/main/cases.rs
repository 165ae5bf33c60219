//! The case files, through the plain evaluator and the index.

use serde_json::Value;

use super::*;

fn run(file: &str) {
    let cases =
        std::fs::read_to_string(format!("{}/../cases/{file}.jsonl", env!("CARGO_MANIFEST_DIR")))
            .unwrap();
    let mut failures = Vec::new();
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let options = CompileOptions::new()
            .dialect(case["dialect"].as_str().map(|name| name.parse().unwrap()));
        let (text, expected) =
            (case["selector"].as_str().unwrap(), case["expect"].as_str().unwrap());
        let found = match Selector::compile_with(text, &options) {
            Ok(selector) => outcome(&selector, &message(&case["message"].to_string())),
            Err(_) if expected == "syntax-error" => continue,
            Err(error) => error.to_string(),
        };
        if found != expected
            && !(expected == "no-match" && (found == "false" || found == "unknown"))
        {
            failures.push(format!("{}: {text}: {found}, not {expected}", case["name"]));
        }
    }
    assert!(cases.lines().count() > 10 && failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn sql92() {
    run("sql92");
}

#[test]
fn esql() {
    run("esql");
}

#[test]
fn reported_bugs_of_other_brokers() {
    run("reported");
}

#[test]
fn wire_formats() {
    run("wire");
}

#[test]
fn xml_paths() {
    run("xml-paths");
}

#[test]
fn faults_found_with_public_material() {
    run("public");
}
