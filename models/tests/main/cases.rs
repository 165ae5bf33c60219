//! The case files, and the public samples.

use std::path::Path;

use serde_json::{Value, json};
use trommel_message::Message;
use trommel_models::Model;

use crate::support::*;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/samples/models");

fn run(path: &Path) {
    let (cases, mut failures) = (std::fs::read_to_string(path).unwrap(), Vec::new());
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let models: Option<Vec<Model>> = serde_json::from_value(case["models"].clone()).unwrap();
        let message = Message::from_envelope(&case["message"].to_string()).unwrap();
        let found = settings_of(&models.unwrap_or_default()).map_or_else(
            |error| error.to_string(),
            |settings| outcome(case["selector"].as_str().unwrap(), &settings, &message),
        );
        if found.split(':').next() != case["expect"].as_str() {
            failures.push(format!("{}: {found}, not {}", case["name"], case["expect"]));
        }
    }
    assert!(cases.lines().count() > 5 && failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn own_cases() {
    run(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../cases/models.jsonl"));
}

#[test]
fn bodies_as_people_save_them() {
    run(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../cases/saved.jsonl"));
}

#[test]
#[ignore = "needs ../shared/samples"]
fn cases_from_other_projects() {
    run(&Path::new(SAMPLES).join("cases.jsonl"));
    run(&Path::new(SAMPLES).join("../saved/cases.jsonl"));
}

#[test]
#[ignore = "needs ../shared/samples"]
fn files_from_other_projects() {
    let path = |name: &str| Path::new(SAMPLES).join(name);
    let read = |name: &str| std::fs::read(path(name)).unwrap();
    for (kind, keys, message, selector) in [
        (
            "copybook",
            json!({"file": path("CVEXPORT.cpy"), "repeat": true}),
            body_in(37, 785, read("CVEXPORT.ebcdic")),
            "CARDINALITY(Body.EXPORT_RECORD[]) = 5 AND Body.EXPORT_RECORD[2].EXPORT_SEQUENCE_NUM = 51",
        ),
        (
            "copybook",
            json!({"file": path("PurchaseData.cpy")}),
            body_in(819, 273, read("PurchaseData1.bin")),
            "CARDINALITY(Root.MRM.Invoice.Item[]) = 5",
        ),
        ("swift-mt", json!({}), body(read("mt103.fin")), "Body.MT.Block4.F32A.Amount = 1814.28"),
        ("swift-mt", json!({}), body(read("mt940-sns.sta")), "CARDINALITY(Body.MT[]) = 2"),
        (
            "fix",
            json!({"verify": true}),
            body(read("fix41-session.log")),
            "Body.FIX[16].T8 = 'FIX.4.1'",
        ),
        (
            "dfdl",
            json!({"file": path("nested-choice.dfdl.xsd"), "root": "Choice_Outer"}),
            body("iTest1:1+*Test2:amb=*Test3:3!t"),
            "Body.Choice_Outer.groupElem.Choice_inner.InnerText1 = 'm'",
        ),
    ] {
        assert_eq!(outcome(selector, &load(kind, keys), &message), "true", "{selector}");
    }
}
