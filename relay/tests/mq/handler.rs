//! examples-c/mq/handler.c

use crate::rig::*;

#[test]
fn it_routes_keeps_context_doubles_no_report_and_sets_poison_aside() {
    let rig = Rig::new();
    let long = format!("<A>9<!--{}--></A>", "x".repeat(100_000));
    rig.put("@IN", [with_reports(letter("<A>1</A>")), letter("<A>12,5</A>"), letter(&long)]);
    let mut handler =
        rig.handler(&format!("{TO_A}[[subscription]]\nid = '@B'\nselector = 'Body.A > 5'"));
    let routed = rig.take("@A", 2);
    assert!(texts(&routed) == ["<A>1</A>", &long] && routed[0].0.user_identifier() == b"alice");
    handler.stop();
    assert!(texts(&rig.drain("@B")) == [long]);
    assert_eq!(texts(&rig.drain("@BACKOUT")), ["<A>12,5</A>"]);
    assert_eq!(rig.drain("@REPORTS").len(), 2);
}
