//! `run` and `proxies`

use std::collections::BTreeMap;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use trommel_engine::{Config, Engine, Subscription};
use trommel_message::{Message, MessageReader};

use crate::support::*;

fn dumps_in(folder: &str) -> BTreeMap<String, Vec<Message<'static>>> {
    let read = |path: std::path::PathBuf| {
        let messages = MessageReader::new(&std::fs::read(&path).unwrap()[..], None)
            .map(Result::unwrap)
            .collect();
        (path.file_stem().unwrap().to_str().unwrap().to_owned(), messages)
    };
    files_in(folder, "dmpmqmsg").into_iter().map(read).collect()
}

#[test]
fn prints_an_outcome_for_each_message() {
    let ran = trommel(&["run", "--config", DESKS, PAYMENTS, BAD_PAYMENTS]).exits(1);
    assert_eq!(
        ran.column("subscribers"),
        json!([["eu-desk"], ["large"], [], ["fraud-review"], [], []])
    );
    assert_eq!(ran.column("reason"), json!([0, 0, 0, 0, 2554, 2551]));
}

#[test]
fn prints_what_to_put_with_the_fields_that_change() {
    let folder = Folder::new();
    let config = "
        subscription = [{ id = 's1', destination = 'DESK.IN', queue_manager = 'QM2' }]
        router = [{ source = 'IN', otherwise = 'REST' }]
        [priority]";
    let messages = r#"{"queue":"IN","md":{"Report":256,"Priority":4,"Persistence":1}}
        {"topic":""}
        {"md":5}"#;
    let ran = piped(&["run", "--config", &folder.file("c.toml", config), "-"], messages).exits(1);
    let puts = json!([
        {"kind": "subscriber", "for": "s1", "queue": "DESK.IN", "queue_manager": "QM2", "required": true, "md": {"Report": 0}},
        {"kind": "queue", "for": "IN", "queue": "REST", "required": true, "md": {"Report": 0}},
    ]);
    assert_eq!(ran.column("puts"), json!([puts, [], []]));
}

#[test]
#[cfg(feature = "relay")]
fn the_relay_table_is_checked_too() {
    let config = "\n[relay]\nurl = 'amqp://host'\ndeclar = true";
    let ran = piped(&["check", "--config", "-"], config).exits(2);
    assert!(ran.out.contains("line 4") && ran.out.contains("`declare`"), "{}", ran.out);
}

#[test]
fn options_override_the_configuration_which_may_come_from_a_pipe() {
    let selector = "Body.Document.CstmrCdtTrfInitn.GrpHdr.NbOfTxs = 3";
    let config = json!({ "content_filtering": { "enabled": true }, "subscription": [{ "id": "s", "selector": selector }] });
    let with = |option| {
        piped(&["run", "--config", "-", option, TRANSFER], config.to_string())
            .exits(0)
            .column("subscribers")
    };
    assert_eq!([with("--threads=2"), with("--any-namespace")], [json!([[]]), json!([["s"]])]);
}

#[test]
fn a_bad_configuration_exits_with_2() {
    let ungated = "[[subscription]]\nid = 's'\nselector = 'Body.a = 1'\n";
    for command in [&["run", PAYMENTS][..], &["proxies"], &["explain", PAYMENTS]] {
        let with = |config| [command, &["--config", config]].concat();
        piped(&with("-"), ungated)
            .exits(2)
            .prints(&[])
            .complains("MQRC_SELECTION_NOT_AVAILABLE (2551)");
        trommel(&with("absent.toml")).exits(2).complains("absent.toml");
    }
}

#[test]
fn writes_what_each_destination_would_get() {
    let folder = Folder::new();
    let out = folder.path("queues");
    let call = ["run", "--config", DESKS, "--out", &out, DUMP, PAYMENTS, BAD_PAYMENTS];
    trommel(&call).exits(1);
    let dumps = dumps_in(&out);
    let counts: Vec<_> =
        dumps.iter().map(|(name, messages)| (name.as_str(), messages.len())).collect();
    assert_eq!(counts, [("DESK.EU", 2), ("DESK.FRAUD", 2), ("DESK.LARGE", 2)]);

    let dumped = std::fs::read(root().join(DUMP)).unwrap();
    let (original, copy) =
        (MessageReader::new(&dumped[..], None).nth(1).unwrap().unwrap(), &dumps["DESK.LARGE"][0]);
    assert_eq!((copy.buffer(), copy.queue()), (original.buffer(), Some("DESK.LARGE")));
    assert_eq!((original.md().report(), copy.md().report()), (2304, 0));
    // An envelope's topic, properties and domain travel in a header.
    let again = trommel(&["run", "--config", DESKS, &out]).exits(0).column("subscribers");
    assert_eq!(
        again,
        json!([["eu-desk"], ["eu-desk"], ["fraud-review"], ["fraud-review"], ["large"], ["large"]])
    );

    trommel(&call).exits(2).prints(&[]).complains("exists");
    assert_eq!(dumps_in(&out)["DESK.EU"].len(), 2);
}

#[test]
fn the_files_are_finished_when_nobody_reads_the_outcomes() {
    let folder = Folder::new();
    let envelope = json!({ "topic": "payments/sepa/de", "properties": { "region": "EU" } });
    let (messages, out) =
        (folder.file("m.jsonl", format!("{envelope}\n").repeat(3000)), folder.path("out"));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = command(&["run", "--config", DESKS, "--out", &out, &messages])
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    assert_eq!(dumps_in(&out)["DESK.EU"].len(), 3000);
}

#[test]
fn a_state_file_is_used_only_when_asked_for_and_never_changed() {
    let folder = Folder::new();
    let config = folder.file("c.toml", "[durable]\nstate_file = 'state.db'\n");
    let (state, run) = (folder.path("state.db"), ["run", "--config", &config, TRANSFER]);
    trommel(&run).exits(0);
    assert!(!Path::new(&state).exists());
    trommel(&[&run[..], &["--state", &state]].concat()).exits(2).complains("state.db");

    let running = Engine::new(Config::load(&config).unwrap()).unwrap();
    running.subscribe(Subscription::new("kept").durable(true)).unwrap();
    let before = std::fs::read(&state).unwrap();
    assert_eq!(trommel(&run).column("subscribers"), json!([[]]));
    assert_eq!(
        trommel(&[&run[..], &["--state", &state]].concat()).exits(0).column("subscribers"),
        json!([["kept"]])
    );
    assert!(std::fs::read(&state).unwrap() == before);
}

#[test]
fn proxies_lists_each_topic_string_or_one_forced_wildcard() {
    let topics = trommel(&["proxies", "--config", DESKS]).exits(0).column("topic");
    assert_eq!(topics, json!(["payments/#", "payments/card/#", "payments/sepa/+"]));
    let config = std::fs::read_to_string(root().join(DESKS)).unwrap();
    let forced = config.replace("cluster = \"EAST\"", "cluster = \"EAST\"\nproxy_sub = \"force\"");
    piped(&["proxies", "--config", "-"], forced)
        .exits(0)
        .prints(&[r#"{"cluster":"EAST","topic":"payments/#"}"#]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_names_get_a_plain_file_each_inside_the_folder(
        names in prop::collection::btree_set(r"(\.\./|/|%2F|[a.@+*\\é-]){1,4}|/{90}[ab]", 1..20),
    ) {
        let (folder, subscriptions) = (Folder::new(), names.iter().map(|name| json!({ "id": name })).collect::<Vec<_>>());
        let (out, config) = (folder.path("a/b/out"), json!({ "subscription": subscriptions }));
        piped(&["run", "--config", "-", "--out", &out, TRANSFER], config.to_string()).exits(0);
        let dumps = dumps_in(&out);
        prop_assert!(dumps.keys().all(|name| !name.starts_with(['.', '-']) && name.is_ascii()));
        let mut queues: Vec<_> = dumps.values().flatten().map(|message| message.queue().unwrap()).collect();
        queues.sort_unstable();
        prop_assert_eq!(queues, Vec::from_iter(&names));
    }
}

#[test]
fn writes_each_routed_message_once_and_its_copies() {
    let (folder, config) = (Folder::new(), "examples-c/data/payments.toml");
    let out = folder.path("out");
    let input = "examples-c/data/payments.dmpmqmsg";
    let ran = trommel(&["run", "--config", config, "--out", &out, input]).exits(0);
    assert_eq!(ran.column("queues"), json!([["DESK.SEPA"], ["DESK.LARGE"], ["DESK.REPAIR"]]));
    let dumps = dumps_in(&out);
    let reports =
        |queue: &str| dumps[queue].iter().map(|one| one.md().report()).collect::<Vec<_>>();
    assert!(!dumps.contains_key("PAYMENTS.FAST") && !dumps.contains_key("XBTI0000"));
    assert_eq!((reports("DESK.LARGE"), dumps["DESK.LARGE"][0].md().priority()), (vec![0], 9));
    assert_eq!(reports("AUDIT.PAYMENTS"), [0, 0, 0]);
    assert_eq!(dumps["AUDIT.PAYMENTS"][1].buffer(), dumps["DESK.LARGE"][0].buffer());
}

#[test]
fn actions_stand_between_messages() {
    let folder = Folder::new();
    let config = folder.file("qm.mqsc", "DEFINE SUB(ASKS) TOPICSTR('a/#') DEST(Q) REQONLY(YES)");
    let lines = [
        r#"{"id":"m1","topic":"a/x","retain":true}"#,
        r#"{"subscribe":{"id":"s1","topic":"a/#","destination":"DESK"}}"#,
        r#"{"id":"m2","topic":"a/y"}"#,
        r#"{"request":"ASKS"}"#,
        r#"{"unsubscribe":"s1"}"#,
        r#"{"clear_retained":"a/#"}"#,
        r#"{"request":"ASKS"}"#,
        r#"{"unsubscribe":"s1"}"#,
    ];
    for threads in ["1", "2"] {
        let ran = piped(&["run", "--threads", threads, "--config", &config, "-"], lines.join("\n"));
        assert_eq!(ran.column("reason"), json!([0, 0, 0, 0, 0, 0, 2437, 2428]));
        let (out, replayed) = (ran.exits(1).json_lines(), json!([{"id": "m1", "topic": "a/x"}]));
        assert_eq!([&out[1]["replayed"], &out[3]["replayed"]], [&replayed; 2]);
        assert_eq!(
            (&out[1]["puts"][0]["queue"], &out[2]["subscribers"]),
            (&json!("DESK"), &json!(["s1"]))
        );
    }
}
