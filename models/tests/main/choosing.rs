//! A model's keys, which model a message gets, and what `check` says of paths.

use serde_json::json;
use trommel_message::{Domain, Message, Mqmd};
use trommel_models::Model;
use trommel_selector::{Selector, Settings};

use crate::support::*;

#[test]
fn faulty_keys_are_refused_by_name() {
    for (kind, keys, cause) in [
        ("fix", json!({"header": true}), "`header` is no key of the kind `fix`"),
        ("swift-mt", json!({"root": "A"}), "`root` is no key of the kind `swift-mt`"),
        ("delimited", json!({"repeat": false}), "`repeat` is no key"),
        ("copybook", json!({}), "needs a `file` or a `text`"),
        ("dfdl", json!({"file": "a", "text": "b"}), "not both"),
        ("copybook", json!({"file": "no-such.cpy"}), "cannot read `no-such.cpy`"),
        ("fix", json!({"ccsid": 9}), "CCSID 9 is not supported"),
        ("fix", json!({"encoding": 1208}), "no MQ encoding"),
        ("delimited", json!({"separator": "\\t"}), "a tab is"),
        ("delimited", json!({"separator": "\""}), "are the same"),
        ("delimited", json!({"header": true, "columns": [{"type": "date"}]}), "needs a `name`"),
    ] {
        assert_holds(&refusal(kind, keys), cause);
    }
    let twice = settings_of(&[model("fix", json!({})), model("swift-mt", json!({}))]).unwrap_err();
    assert_eq!((twice.position(), twice.text()), (1, "model `m`: an earlier model has this name"));
}

fn three() -> Settings {
    let models: Vec<Model> = serde_json::from_value(json!([
        {"name": "a", "kind": "delimited", "topics": ["x/+/1"], "formats": ["REC*"]},
        {"name": "b", "kind": "delimited", "topics": ["x/#"], "queues": ["B.?"], "mcd": {"fmt": "F"}},
        {"name": "c", "kind": "copybook", "text": "01 C-REC. 05 CUST-ID PIC X. 05 G OCCURS 1. 09 N PIC 9."},
    ]))
    .unwrap();
    settings_of(&models).unwrap()
}

#[test]
fn the_first_step_that_decides_wins() {
    let settings = three();
    for (envelope, root) in [
        (json!({"topic": "x/y/1", "queue": "B.1"}), "a"),
        (json!({"topic": "x/y/2", "md": {"Format": "REC1"}}), "b"),
        (json!({"topic": "z", "queue": "B.1  ", "md": {"Format": "REC1"}}), "b"),
        (json!({"queue": "B.12", "md": {"Format": "REC1"}}), "a"),
        (json!({"properties": {"mqps.Top": "x"}}), "b"),
        (json!({"topic": "x", "properties": {"mcd.Msd": "jms_bytes", "mcd.Set": "a"}}), "b"),
        (json!({"topic": "x", "properties": {"mcd.Msd": "DFDL", "mcd.Set": "a"}}), "a"),
        (json!({"properties": {"mcd.Msd": "dfdl", "mcd.Set": "a", "mcd.Fmt": "F"}}), "b"),
        (json!({"properties": {"mcd.Msd": "dfdl", "mcd.Type": "{u}C_REC"}}), "C_REC"),
        (json!({"topic": "x", "properties": {"mcd.Msd": "mrm"}}), "b"),
        (json!({"model": "c", "domain": "xml", "topic": "x"}), "C_REC"),
        (json!({"domain": "blob", "topic": "x"}), "BLOB"),
    ] {
        let mut message = Message::from_envelope(&envelope.to_string()).unwrap();
        let test = format!("FIELDNAME(Root.*[<].*[1]) = '{root}'");
        assert_eq!(
            outcome(&test, &settings, message.set_buffer(b"11".as_slice())),
            "true",
            "{envelope}"
        );
    }
}

#[test]
fn a_fallback_domain_yields_to_a_model() {
    let mut message = Message::new();
    message.set_buffer(b"11".as_slice()).set_fallback_domain(Domain::Blob);
    assert_eq!(outcome("Body.BLOB = X'3131'", &three(), &message), "true");
    assert_eq!(outcome("Body.b.record.field1 = 11", &three(), message.set_queue("B.1")), "true");
}

#[test]
fn a_copy_keeps_its_model() {
    let (mut message, mut md) = (body("A1"), Mqmd::new());
    let bytes = message.set_model("c").to_mq(&mut md).unwrap().into_owned();
    assert_eq!(outcome("Body.C_REC.G.N = 1", &three(), &Message::from_mq(md, bytes)), "true");
    assert_holds(&outcome("Body.a = 1", &three(), message.set_model("C")), "did you mean `c`?");
}

#[test]
fn a_path_that_no_model_has_is_warned_of() {
    let hints = |text: &str, settings: &Settings| {
        let found = Selector::compile(text).unwrap().warnings_with(settings);
        found
            .iter()
            .map(|warning| warning.hint().unwrap_or("").to_owned())
            .collect::<Vec<_>>()
            .join("; ")
    };
    for (text, hint) in [
        ("Body.C_REC.CUST_IT = 'a'", "did you mean CUST_ID?"),
        ("Body.C_REC.CUST = 'a'", "did you mean CUST_ID?"),
        ("Body.c_rec.CUST_ID = 'a'", "did you mean C_REC?"),
        ("Root.DFDL.C_REC.N = 1", "did you mean G.N?"),
        ("Body.CUST_ID = 'a'", "write Body.C_REC.CUST_ID, or Root.MRM.CUST_ID"),
        ("FOR ANY Body.C_REC.G[] AS G (G.n = 1)", "did you mean N?"),
        ("Body.a.record.fieldx = 1", "`trommel paths --model` lists a model's fields"),
        ("Root.MRM.G.N > Body.C_REC.G[1].N AND Body.a.record.field9 = 1", ""),
        ("Body.Order.Qty = 1 AND Body.Data.x = 1", ""),
    ] {
        assert_eq!(hints(text, &three()), hint, "{text}");
    }
    let fix = load("fix", json!({}));
    assert_eq!(hints("Body.FIX.T453.T448 = 'a' AND Body.FIX.T9001 = 'b'", &fix), "");
    assert_eq!(hints("Body.FIX.NoPartyIDs.PartyId = 'a'", &fix), "did you mean PartyID?");
    assert_eq!(hints("Root.DFDL.A = 1", &Settings::default()), "add a `[[model]]`");
}
