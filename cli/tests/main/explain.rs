//! `explain` and `paths`

use serde_json::json;

use crate::support::*;

#[test]
fn shows_the_values_that_a_selector_met() {
    trommel(&["explain", "Root.JSON.Data.risk.score > 90", EVENT]).exits(0).shows("87");
    trommel(&["explain", "Body.Document.Id = 'A'", TRANSFER]).exits(0).shows("*:Document");
    trommel(&["explain", "Body.Payment.Amount > 5", BAD_PAYMENTS])
        .exits(1)
        .shows(&format!("-- {BAD_PAYMENTS}#1 (cut-body)\n"))
        .shows("12,5");
    trommel(&["explain", "a ==", EVENT]).exits(2).prints(&[]);
}

#[test]
fn json_has_a_line_for_each_message() {
    let ran = trommel(&["explain", "--json", "region = 'EU'", PAYMENTS]).exits(0);
    assert_eq!(ran.column("id"), json!(["pay-1", "pay-2", "pay-3", "card-1"]));
    assert_eq!(ran.column("result"), json!(["true", "false", "unknown", "false"]));
}

#[test]
fn explains_each_subscription_of_a_configuration() {
    trommel(&["explain", "--config", DESKS, "--id", "pay-1", PAYMENTS])
        .exits(0)
        .shows("eu-desk")
        .shows("large")
        .shows("1250.50");
    trommel(&["explain", "--config", DESKS, BAD_PAYMENTS])
        .exits(1)
        .shows("MQRC_CONTENT_ERROR (2554)");
}

#[test]
fn every_line_of_paths_is_a_filter_that_matches() {
    let messages = [(TRANSFER, 1), (EVENT, 1), (DUMP, 2), (PAYMENTS, 1)];
    for (file, id) in messages.map(|(file, number)| (file, format!("{file}#{number}"))) {
        let lines = trommel(&["paths", "--id", &id, file]).exits(0).out;
        assert!(lines.lines().count() > 5, "{lines}");
        for line in lines.lines() {
            let ran = trommel(&["eval", "--id", &id, line, file]);
            assert_eq!(ran.out, "true\n", "{line}\n{}", ran.err);
        }
    }
    trommel(&["paths", TRANSFER]).shows("25000.00");
    trommel(&["paths", BAD_PAYMENTS]).exits(1).shows("12,5").complains("(2554)");
}

fn many_desks(options: &[&str]) -> Ran {
    let desk = |n| {
        format!(
            "{{ id = 's{n}', topic = 'a', selector = 'n = {n} AND m = {n}', destination = 'Q{n}' }},"
        )
    };
    let config = format!(
        "subscription = [{} {{ id = 'near', selector = 'n = 7 AND m = 7 AND k = 1' }}, {{ id = 'far', topic = 'b' }}]
        replication = [{{ source = 'IN', targets = ['COPY'] }}]",
        (0..500).map(desk).collect::<String>()
    );
    let messages = r#"{"id":"m1","topic":"a","md":{"MsgId":"AB"},"properties":{"n":7,"m":7}}
        {"subscribe":{"id":"late","topic":"c"}}
        {"id":"m2","topic":"c","md":{"MsgId":"CD"}}"#;
    let folder = Folder::new();
    piped(
        &[&["explain", "--config", &folder.file("c.toml", config), "-"], options].concat(),
        messages,
    )
}

#[test]
fn a_configuration_is_explained_briefly_unless_asked() {
    let brief = many_desks(&["--msg-id", "ID:ab"]).exits(0);
    assert!(brief.out.lines().count() < 20 && !brief.out.contains("n = 7"), "{}", brief.out);
    let brief =
        brief.shows("it goes to `Q7`").shows("subscription `near` to `#`: no").shows("k is absent");
    brief.shows("499 subscriptions, where the selector is not true").shows("rules are passed over");
    assert!(many_desks(&["--all", "--id", "m1"]).out.lines().count() > 2000);
    many_desks(&["--id", "m2"]).shows("subscription `late` to `c`: yes");
}

#[test]
fn an_explanation_is_narrowed_and_given_as_data() {
    let line = many_desks(&["--json", "--subscription", "far", "--destination", "Q8"])
        .json_lines()
        .remove(0);
    assert_eq!((&line["id"], &line["subscribers"][0]), (&"m1".into(), &"s7".into()));
    let [missed, far] = &line["rulings"].as_array().unwrap()[..] else { panic!("{line}") };
    assert_eq!(
        [&missed["id"], &missed["answer"], &missed["selector"]["result"]],
        ["s8", "no", "false"]
    );
    assert_eq!(far["text"], "the topic does not match");
    many_desks(&["--subscription", "naer"]).complains("did you mean `near`").exits(2);
    many_desks(&["--destination", "NOWHERE"]).complains("nothing leads to").exits(2);
    many_desks(&["--msg-id", "EF"]).complains("no message has the MsgId").exits(2);
}

#[test]
fn levels_and_retention_are_explained() {
    let folder = Folder::new();
    let lines = "{\"id\":\"high\",\"sub_level\":9}\n{\"id\":\"plain\"}\n{\"id\":\"asks\",\"on_request\":true}";
    let explain = |input| {
        piped(&["explain", "--config", &folder.file("s.jsonl", lines), "-"], input).exits(0)
    };
    explain(r#"{"topic":"a"}"#).shows("`plain` to `#`: no, a subscription on level 9 takes it");
    explain("{\"topic\":\"a\",\"retain\":true,\"pub_level\":8}\n{\"request\":\"asks\"}")
        .shows("1 subscriber, and retain it")
        .shows("`high` to `#`: no, its level is above")
        .shows("`asks` to `#`: no, it gets publications only on request");
}

#[test]
fn a_name_is_checked_again_after_an_action() {
    let folder = Folder::new();
    let lines = r#"{"subscribe":{"id":"brief","topic":"c"}}
        {"id":"m1","topic":"c"}
        {"unsubscribe":"brief"}
        {"id":"m2","topic":"c"}"#;
    let config = folder.file("c.toml", "");
    piped(&["explain", "--config", &config, "--subscription", "brief", "-"], lines)
        .shows("subscription `brief` to `c`: yes")
        .complains("there is no subscription `brief`")
        .exits(2);
}
