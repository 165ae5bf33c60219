//! The queue manager's limits, authorities and changing definitions.

use crate::failures::back_out_first;
use crate::rig::*;

fn numbered(count: usize) -> impl Iterator<Item = Letter> {
    (0..count).map(|number| letter(&number.to_string()))
}

fn subscribers(rig: &Rig, count: usize) -> String {
    let define = |number| {
        rig.admin(&format!("DEFINE QLOCAL(OUT.{number})"));
        format!("[[subscription]]\nid = 'OUT.{number}'\n")
    };
    (0..count).map(define).collect()
}

#[test]
fn messages_are_committed_fifty_at_a_time() {
    let rig = Rig::new();
    rig.put("@IN", numbered(120));
    rig.relay(TO_A).await_finished(120);
    assert!(rig.admin("DISPLAY BUSY").ends_with(" 3"));
}

#[test]
fn a_fan_out_beyond_maxhands_is_delivered_and_one_beyond_maxumsgs_is_set_aside() {
    let rig = Rig::new();
    rig.admin("ALTER QMGR MAXUMSGS(400)");
    rig.put("@IN", numbered(3));
    let relay = rig.relay(&subscribers(&rig, 300));
    relay.await_finished(3);
    assert!((0..300).all(|number| rig.depth(&format!("OUT.{number}")) == 3));
    rig.admin("ALTER QMGR MAXUMSGS(300)");
    rig.put_texts("@IN", &["wide"]);
    assert_eq!(dead_letter(&rig.take("@DEAD", 1)[0]), (2024, "@IN".into(), "wide".into()));
    assert_eq!(rig.depth("OUT.0"), 3);
}

#[test]
fn with_nowhere_to_set_a_message_aside_it_stalls_until_there_is() {
    let rig = Rig::new();
    rig.admin("ALTER QLOCAL(@IN) BOQNAME('')");
    rig.put_texts("@IN", &["poison", "sound"]);
    back_out_first(&rig, "@IN", 3);
    let relay = rig.relay(&format!("# no dead_letter_queue\n{TO_A}"));
    relay.await_health(503, "no BOQNAME, and the queue manager has no DEADQ");
    assert_eq!([relay.metric("stalled"), rig.depth("@IN")], [1, 2]);
    rig.admin("ALTER QMGR DEADQ(@DEAD)");
    assert_eq!(dead_letter(&rig.take("@DEAD", 1)[0]), (2362, "@IN".into(), "poison".into()));
    assert_eq!(texts(&rig.take("@A", 1)), ["sound"]);
    relay.await_health(200, "ok");
}

#[test]
fn a_message_that_kills_the_relay_is_the_only_one_condemned() {
    let rig = Rig::new();
    rig.put("@IN", numbered(5));
    // The third message is the killer. After the first death, the two before it get through.
    for puts_before in [2, 2, 0] {
        rig.admin(&format!("FAIL CALLS('MQPUT') SKIP({puts_before}) KILL"));
        let mut relay = rig.spawn(TO_A);
        eventually("the kill", || relay.has_ended());
    }
    let _relay = rig.relay(TO_A);
    assert_eq!(texts(&rig.take("@A", 4)), ["0", "1", "3", "4"]);
    assert_eq!(texts(&rig.drain("@BACKOUT")), ["2"]);
}

#[test]
fn a_message_beyond_the_channel_or_an_inhibited_queue_makes_it_wait() {
    let rig = Rig::new();
    rig.admin("ALTER QMGR CHLMAXML(50000)");
    rig.put_texts("@IN", &[&"x".repeat(50_000), &"x".repeat(50_001)]);
    let relay = rig.relay(&format!("mq.connection = 'host(1)'\nmq.channel = 'C'\n{TO_A}"));
    relay.await_health(503, "longer than the channel's MAXMSGL");
    assert_eq!([rig.drain("@A").len(), rig.drain("@IN").len()], [1, 1]);
    for (queue, verb, cause) in [("@IN", "GET", "(2016)"), ("@A", "PUT", "(2051)")] {
        rig.admin(&format!("ALTER QLOCAL({queue}) {verb}(DISABLED)"));
        rig.put_texts("@IN", &["x"]);
        relay.await_health(503, cause);
        rig.admin(&format!("ALTER QLOCAL({queue}) {verb}(ENABLED)"));
        rig.take("@A", 1);
        relay.await_health(200, "ok");
    }
}

#[test]
fn the_longest_message_passes_a_client_channel() {
    let (rig, longest) = (Rig::new(), 100 << 20);
    rig.admin(&format!("ALTER QMGR MAXMSGL({longest}) CHLMAXML({longest})"));
    for queue in ["@IN", "@A"] {
        rig.admin(&format!("ALTER QLOCAL({queue}) MAXMSGL({longest})"));
    }
    rig.put_texts("@IN", &[&"x".repeat(longest)]);
    let _relay = rig.relay(&format!("mq.connection = 'host(1)'\nmq.channel = 'C'\n{TO_A}"));
    assert_eq!(rig.take("@A", 1)[0].1.len(), longest);
}

#[test]
fn passing_context_needs_no_setall_and_a_target_defined_anew_is_opened_anew() {
    let rig = Rig::new();
    rig.admin("SET AUTHREC PROFILE(@A) AUTHRMV(SETALL)");
    let _relay = rig.relay(&format!("mq.context = 'pass'\n{TO_A}"));
    for _ in 0..2 {
        rig.put_texts("@IN", &["2"]);
        assert_eq!(rig.take("@A", 1)[0].0.user_identifier(), b"alice");
        rig.admin("DELETE QLOCAL(@A)");
        rig.admin("DEFINE QLOCAL(@A)");
    }
}

#[test]
fn a_subscriber_on_another_queue_manager_is_reached_through_its_transmission_queue() {
    let rig = Rig::new();
    rig.admin("DEFINE QLOCAL(QM.FAR)");
    rig.put_texts("@IN", &["x"]);
    let _relay = rig.relay("[[subscription]]\nid = '@IN'\nqueue_manager = 'QM.FAR'");
    assert_eq!(texts(&rig.take("QM.FAR", 1)), ["x"]);
}
