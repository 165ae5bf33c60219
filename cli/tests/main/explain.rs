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
