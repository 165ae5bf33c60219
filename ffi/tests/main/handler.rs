//! There is one handler loop, and it makes the puts that `trommel run` lists.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use trommel_message::MessageReader;

use crate::support::{LIBRARY_DIR, compile, files, read, repository, run};

#[test]
fn the_manual_and_the_examples_have_one_loop() {
    let plain = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let readme = read("README.md");
    let shown = plain(readme.split("```c\n").nth(1).unwrap().split("```").next().unwrap());
    assert!(shown.contains("trommel_message_set_queue"));
    for path in [
        "examples-c/handle.h",
        "examples-c/mq/handler.c",
        "docs/first-handler.md",
        "docs/c-guide.md",
    ] {
        assert!(plain(&read(path)).contains(&shown), "{path} has another loop");
    }
    for path in files("examples-c", &["c"]) {
        assert!(!read(&path).contains("trommel_outcome_put("), "{} has its own", path.display());
    }
}

/// The lines that handler.c prints for puts and verdicts, without the lengths.
fn by_run(config: &Path, messages: &Path) -> Vec<String> {
    let mut command = Command::new(LIBRARY_DIR.join("trommel"));
    let output = command.args(["run", "--config"]).args([config, messages]).output().unwrap();
    assert_ne!(output.status.code(), Some(2), "{output:?}");
    let originals =
        MessageReader::new(BufReader::new(File::open(messages).unwrap()), Some(messages));
    let mut lines = Vec::new();
    for (line, original) in String::from_utf8(output.stdout).unwrap().lines().zip(originals) {
        let (outcome, md): (Value, _) =
            (serde_json::from_str(line).unwrap(), original.unwrap().md().clone());
        for put in outcome["puts"].as_array().unwrap() {
            let text = |key: &str| put[key].as_str().unwrap_or("-").to_owned();
            let field =
                |name: &str, original: i32| put["md"][name].as_i64().unwrap_or(original.into());
            lines.push(format!(
                "{} ({} {}), Priority {}, Report {}",
                text("queue"),
                text("kind"),
                text("for"),
                field("Priority", md.priority()),
                field("Report", md.report()),
            ));
        }
        let by = |key: &str| outcome["discarded_by"][key].as_str().unwrap_or_default();
        lines.push(match outcome["fate"].as_str().unwrap() {
            "refused" => "back out".into(),
            "discarded" => format!("commit: discarded by {} {}", by("kind"), by("id")),
            fate => format!("commit: {fate}"),
        });
    }
    lines
}

#[test]
fn the_handler_makes_the_puts_of_run_for_every_example_configuration() {
    let folder = tempfile::tempdir().unwrap();
    let handler = compile(&repository().join("examples-c/handler.c"), None, folder.path());
    let mut inputs = files("examples-c/data", &["jsonl", "dmpmqmsg", "xml", "json"]);
    // These hold other things than messages.
    inputs.retain(|it| {
        !["cases", "retained", "subscriptions"].iter().any(|name| it.file_stem().unwrap() == *name)
    });
    let mut puts = 0;
    for config in
        ["examples-c/data", "examples-c/rabbitmq"].iter().flat_map(|it| files(it, &["toml"]))
    {
        let printed = run(handler().arg(&config).args(&inputs));
        let by_handler =
            printed.lines().map(str::trim).filter_map(|line| match line.split_once(" bytes to ") {
                Some((_, put)) => Some(put),
                None => (line.starts_with("commit") || line == "back out").then_some(line),
            });
        let expected: Vec<_> =
            inputs.iter().flat_map(|messages| by_run(&config, messages)).collect();
        assert_eq!(Vec::from_iter(by_handler), expected, "{}", config.display());
        puts += expected.iter().filter(|line| line.contains("Priority")).count();
    }
    assert!(puts > 50, "{puts}");
}

#[test]
fn the_demo_carries_each_payment_once() {
    let printed = read("ffi/tests/expected/handler.txt");
    let committed: Vec<_> =
        printed.split(", message ").filter(|it| it.contains("commit")).collect();
    assert_eq!(committed.len(), 3);
    for lines in committed {
        assert_eq!(
            lines.matches("(queue ").count() + lines.matches("(priority ").count(),
            1,
            "{lines}"
        );
    }
    assert!(printed.contains("DESK.LARGE (queue PAYMENTS.IN), Priority 9, Report 0"));
}
