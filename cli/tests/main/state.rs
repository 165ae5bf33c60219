//! `trommel state`

use serde_json::json;
use trommel_engine::{Config, Engine, Subscription};

use crate::support::*;

#[test]
fn subscriptions_are_listed_at_any_time_and_removed_only_from_a_file_at_rest() {
    let folder = Folder::new();
    let (path, mut config) = (folder.path("trommel.state"), Config::new());
    trommel(&["state", "list", &path]).complains("cannot open").exits(2);
    config.set_state_file(Some(path.as_ref()));
    let engine = Engine::new(config.clone()).unwrap();
    for name in ["desk", "old", "older"] {
        engine
            .subscribe(Subscription::new(name).topic("a/#").selector("n = 1").durable(true))
            .unwrap();
    }
    let list = || trommel(&["state", "list", &path]).exits(0);
    assert_eq!(list().column("id"), json!(["desk", "old", "older"]));
    trommel(&["state", "remove", &path, "old"]).complains("(2042)").exits(2);
    drop(engine);

    trommel(&["state", "remove", &path, "old", "dsk"]).complains("did you mean `desk`").exits(2);
    trommel(&["state", "remove", &path, "old", "older"])
        .complains("2 subscriptions removed")
        .exits(0);
    let lines = folder.file("listed.jsonl", list().out);
    let matched =
        piped(&["match", "--subscriptions", &lines, "-"], r#"{"topic":"a","properties":{"n":1}}"#);
    assert_eq!(matched.column("subscribers"), json!([["desk"]]));
    assert_eq!(Engine::new(config).unwrap().topics().subscription_count(), 1);
}
