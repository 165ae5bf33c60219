//! Messages that cannot be decided or put.

use libmqm_sys as mq;

use crate::rig::*;

/// `@A` gets its copy before the other queue does.
fn to_a_and(queue: &str, is_required: bool) -> String {
    format!(
        "{TO_A}[[replication]]\nsource = '@IN'\ntargets = ['{queue}']\nMustDuplicate = {is_required}\n"
    )
}

#[test]
fn an_undecided_message_becomes_a_true_dead_letter_and_the_rest_go_on() {
    let rig = Rig::new();
    let bad = changed(with_reports(letter("<A>12,5</A>")), |md| md.set_coded_char_set_id(819));
    rig.put("@IN", [letter("<A>7</A>"), bad, letter("<A"), letter("<A>8</A>")]);
    let mut relay = rig.relay("[[subscription]]\nid = '@A'\nselector = 'Body.A > 5'");
    assert_eq!(texts(&rig.take("@A", 2)), ["<A>7</A>", "<A>8</A>"]);
    let dead = rig.take("@DEAD", 2);
    assert_eq!(dead_letter(&dead[0]), (2551, "@IN".into(), "<A>12,5</A>".into()));
    assert_eq!(dead_letter(&dead[1]).0, 2554);
    let (md, buffer) = &dead[0];
    assert_eq!((md.user_identifier(), md.persistence()), (&b"alice"[..], 1));
    assert_eq!(buffer[112..124], [&819i32.to_ne_bytes()[..], b"MQSTR   "].concat());
    relay.await_finished(4);
    assert_eq!(relay.metric("dead_letters_total{reason=\"2551\"}"), 1);
    relay.stop();
    assert_eq!(rig.drain("@REPORTS").len(), 2);
    assert!(!relay.log().contains("12,5"));
}

#[test]
fn a_required_copy_that_can_never_be_put_takes_the_others_back() {
    let (long, rig) = ("x".repeat(1001), Rig::new());
    rig.put_texts("@IN", &["1", &long, "3"]);
    let mut relay = rig.relay(&to_a_and("@SMALL", true));
    assert_eq!(dead_letter(&rig.take("@DEAD", 1)[0]), (2030, "@IN".into(), long));
    assert_eq!([texts(&rig.take("@A", 2)), texts(&rig.take("@SMALL", 2))], [["1", "3"]; 2]);
    relay.stop();
    rig.assert_empty(&["@IN", "@A", "@SMALL", "@DEAD", "@BACKOUT"]);
}

#[test]
fn a_copy_that_is_not_required_becomes_a_dead_letter_alone() {
    let rig = Rig::new();
    rig.put_texts("@IN", &["1", "2", "3"]);
    let _relay = rig.relay(&to_a_and("@SMALL", false));
    assert_eq!(texts(&rig.take("@A", 3)), ["1", "2", "3"]);
    assert_eq!(dead_letter(&rig.take("@DEAD", 1)[0]), (2053, "@SMALL".into(), "3".into()));
}

#[test]
fn usedlq_no_drops_a_copy_that_is_not_required_unless_it_is_the_only_one() {
    let rig = Rig::new();
    let transient = |text: &str| changed(letter(text), |md| md.set_persistence(0));
    let [wanted, unwanted] =
        ["1", "2"].map(|text| format!("<N>{text}<!--{}--></N>", "x".repeat(1000)));
    rig.put("@IN", [transient(&wanted), transient(&unwanted)]);
    let relay = rig.relay(
        "input = [{ queue = '@IN', topic = 't' }]\n[[subscription]]\nid = '@SMALL'\n\
         [[subscription]]\nid = '@A'\nselector = 'Body.N = 1'\n\
         [[topic]]\nname = 'T'\nstring = 't'\nuse_dlq = false",
    );
    relay.await_finished(2);
    assert_eq!((relay.metric("dropped_copies_total"), rig.drain("@A").len()), (1, 1));
    let dead: Vec<_> = rig.drain("@DEAD").iter().map(dead_letter).collect();
    assert_eq!(dead, [(2030, "@IN".into(), unwanted)]);
}

#[test]
fn a_full_queue_is_waited_for_beyond_bothresh_and_order_is_kept() {
    let rig = Rig::new();
    rig.put_texts("@IN", &["1", "2", "3", "4"]);
    let mut relay = rig.relay(&to_a_and("@SMALL", true));
    relay.await_log("MQRC_Q_FULL", 5);
    relay.await_health(503, "MQPUT to TROMMEL.T.SMALL failed with MQRC_Q_FULL (2053)");
    assert_eq!(texts(&rig.drain("@A")), ["1", "2"]);
    assert_eq!(texts(&rig.take("@SMALL", 4)), ["1", "2", "3", "4"]);
    assert_eq!(texts(&rig.take("@A", 2)), ["3", "4"]);
    relay.await_health(200, "ok");
    relay.stop();
    rig.assert_empty(&["@IN", "@A", "@DEAD", "@BACKOUT"]);
}

pub fn back_out_first(rig: &Rig, queue: &str, times: usize) {
    let mut queue = rig.connection.open(&full(queue), "", mq::MQOO_INPUT_SHARED).unwrap();
    for _ in 0..times {
        queue.get(std::time::Duration::ZERO, 0).unwrap().unwrap();
        rig.connection.back_out().unwrap();
    }
}

#[test]
fn at_bothresh_a_message_goes_to_boqname_also_through_an_alias() {
    for (input, backouts, end) in
        [("@IN", 2, "@A"), ("@IN", 3, "@BACKOUT"), ("@ALIAS", 3, "@BACKOUT")]
    {
        let rig = Rig::new();
        rig.put_texts("@IN", &["poison", "sound"]);
        back_out_first(&rig, "@IN", backouts);
        let config = format!("input = [{{ queue = '{input}' }}]\n{}", TO_A.replace("@IN", input));
        let _relay = rig.relay(&config);
        let (md, buffer) = rig.take(end, 1).remove(0);
        assert_eq!(
            (md.format(), md.put_appl_name(), &*buffer),
            (&b"MQSTR"[..], &b"shop"[..], &b"poison"[..])
        );
        assert_eq!(texts(&rig.take("@A", 1)), ["sound"]);
    }
}
