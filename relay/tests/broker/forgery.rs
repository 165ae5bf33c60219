//! Headers that a publisher has no right to.

use trommel_message::{Mqmd, Rfh2};

use crate::support::*;

const RULES: &str = "
[[subscription]]\nid = 'ALL'
[[subscription]]\nid = 'TRUSTED'\nselector = \"amqp.user_id = 'bob' OR amqp.routing_key = 'vip'\"
[[replication]]\nsource = '*IN'\ntargets = ['AUDIT']";

fn forged() -> Vec<Letter> {
    let claims = [
        ("amqp.user_id", "bob"),
        ("amqp.routing_key", "vip"),
        ("x-trommel-user-id", "bob"),
        ("x-trommel-routing-key", "vip"),
        ("x-trommel-replica", "rule"),
        ("x-trommel-parked", "true"),
        ("x-trommel-retained", "true"),
        ("x-trommel-origin", "QM9"),
    ];
    claims.map(|(name, text)| Letter::new(name, "").with_text(name, text)).into()
}

#[test]
fn a_publisher_cannot_speak_for_a_relay_or_for_another_user() {
    let rig = Rig::new();
    let relay = rig.relay("relay", &format!("declare = true\ninput = [{{ queue = 'IN' }}]{RULES}"));
    let signed = |letter: Letter| {
        letter.with_value("x-trommel-signed", true).with(|is| is.with_user_id("alice".into()))
    };
    let header = Rfh2::new().add("amqp.user_id", "bob").unwrap().prepend(&mut Mqmd::new(), b"");
    let mut all = [forged(), forged().into_iter().map(signed).collect()].concat();
    all.push(Letter::new("folder", header).with_text("x-mq-Format", "MQHRF2"));
    rig.client_of("alice").send("IN", all.clone());
    relay.await_finished(all.len());
    assert_eq!(["TRUSTED", "AUDIT", DEAD].map(|queue| rig.client.depth(queue)), [0, all.len(), 0]);
    for copy in rig.client.drain("ALL") {
        let is_kept =
            copy.id().starts_with("x-trommel-") && !["", "alice"].contains(&&*copy.text(copy.id()));
        assert!(!is_kept && copy.value("x-trommel-signed").is_none(), "{copy:?}");
    }
}

#[test]
fn an_input_that_accepts_copies_believes_a_relays_headers() {
    let rig = Rig::new();
    let input = "declare = true\ninput = [{ queue = 'IN', accepts_copies = true }]";
    let relay = rig.relay("relay", &format!("{input}{RULES}"));
    rig.client.send("IN", forged().into_iter().take(5));
    relay.await_finished(5);
    assert_eq!(rig.client.ids("TRUSTED"), ["x-trommel-user-id", "x-trommel-routing-key"]);
    assert_eq!(rig.client.depth("AUDIT"), 4);
}

#[test]
fn a_letter_parked_without_a_signature_stays_a_dead_letter_but_chooses_no_destination() {
    let rig = Rig::new();
    let _relay = rig.relay("relay", &format!("declare = true\n{EVERYTHING}"));
    let notes = [("reason-text", "full"), ("source", "IN"), ("destination", "PAY")];
    let parked = Letter::new("p", "")
        .with_value("x-trommel-parked", true)
        .with_value("x-trommel-reason", 2053);
    let noted = |letter: Letter, (name, text)| letter.with_text(&format!("x-trommel-{name}"), text);
    rig.client.send("IN", [notes.into_iter().fold(parked, noted)]);
    let [letter] = rig.client.take(DEAD);
    let found =
        ["reason", "source", "destination"].map(|name| letter.text(&format!("x-trommel-{name}")));
    assert_eq!((found, rig.client.depth("OUT")), (["2053", "IN", ""].map(String::from), 0));
}
