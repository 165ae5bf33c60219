//! Ways in which a queue manager could make the relay lose or multiply a message.

use libmqm_sys as mq;

use crate::commands::{CONTROL, STATE, ask, command, unasked};
use crate::dead_letters::PICKY;
use crate::rig::*;

const TO_B: &str = "[[replication]]\nsource = '@IN'\ntargets = ['@B']\n";

#[test]
fn without_setall_it_does_not_start_and_says_what_to_do() {
    for queue in ["@B", "@DEAD"] {
        let rig = Rig::new();
        rig.admin(&format!("SET AUTHREC PROFILE({queue}) AUTHRMV(SETALL)"));
        rig.put_texts("@IN", &["x"]);
        let mut relay = rig.spawn(TO_B);
        assert_eq!((relay.exit_status(), rig.depth("@IN")), (2, 1));
        let log = relay.log();
        assert!(
            log.contains("+setall") && log.contains("`context`") && !log.contains("ready"),
            "{log}"
        );
        let _relay = rig.relay(&format!("mq.context = 'default'\n{TO_B}"));
        rig.take("@B", 1);
    }
}

#[test]
fn a_message_whose_every_put_fails_is_never_committed() {
    let rig = Rig::new();
    let relay = rig.relay(TO_B);
    for queue in ["@B", "@DEAD", "@BACKOUT"] {
        rig.admin(&format!("SET AUTHREC PROFILE({queue}) AUTHRMV(SETALL)"));
    }
    rig.put_texts("@IN", &["1", "2"]);
    relay.await_health(503, "cannot be set aside");
    assert_eq!((rig.depth("@IN"), relay.metric("dropped_copies_total")), (2, 0));
    rig.admin("SET AUTHREC PROFILE(@B) AUTHADD(ALL)");
    assert_eq!(texts(&rig.take("@B", 2)), ["1", "2"]);
}

#[test]
fn a_required_queue_that_goes_takes_the_other_copies_back() {
    let rig = Rig::new();
    let _relay = rig.relay(&format!("{TO_A}{TO_B}MustDuplicate = true"));
    rig.admin("DELETE QLOCAL(@B)");
    rig.put_texts("@IN", &["x"]);
    assert_eq!(dead_letter(&rig.take("@DEAD", 1)[0]), (2085, "@IN".into(), "x".into()));
    rig.assert_empty(&["@A"]);
}

#[test]
fn inputs_that_are_aliases_make_no_loop() {
    let rig = Rig::new();
    let _relay = rig.relay(
        "input = [{ queue = '@ALIAS' }, { queue = '@SECOND', accepts_copies = true }]
        [[router]]\nsource = '@ALIAS'\notherwise = '@SECOND'
        [[router]]\nsource = '@SECOND'\notherwise = '@IN'",
    );
    rig.put_texts("@IN", &["x"]);
    assert_eq!(dead_letter(&rig.take("@DEAD", 1)[0]), (2541, "@SECOND".into(), "x".into()));
}

#[test]
fn a_malformed_header_is_set_aside_as_bytes() {
    for (dead_letter_queue, end) in [("", "@DEAD"), ("# no dead_letter_queue", "@BACKOUT")] {
        let rig = Rig::new();
        rig.admin("ALTER QMGR RFHCHECK(NO)");
        rig.put(
            "@IN",
            [
                changed(letter("RFH no header"), |md| md.set_format("MQHRF2").unwrap()),
                letter("sound"),
            ],
        );
        rig.admin("ALTER QMGR RFHCHECK(YES)");
        let relay = rig.relay(&format!("{dead_letter_queue}\n{TO_A}"));
        assert_eq!(texts(&rig.take("@A", 1)), ["sound"]);
        assert!(rig.take(end, 1)[0].1.ends_with(b"RFH no header"));
        assert!(relay.log().contains("MQFMT_NONE") && !relay.log().contains("trying again"));
    }
}

#[test]
fn a_topic_whose_subscriber_is_full_is_waited_for_and_a_group_is_set_aside_at_once() {
    let rig = Rig::new();
    let small = rig.connection.open(&full("@SMALL"), "", mq::MQOO_OUTPUT).unwrap();
    small.subscribe("small", "trommel/#", 0).unwrap();
    let grouped = changed(letter("in a group"), |md| md.set_msg_flags(mq::MQMF_MSG_IN_GROUP));
    rig.put("@IN", [grouped, letter("1"), letter("2"), letter("3")]);
    let mut relay = rig.relay(&TO_A.replace("@A", "@PUBLISH"));
    relay.await_log("(2502)", 5);
    assert_eq!(rig.take("@SMALL", 3).len(), 3);
    let dead: Vec<_> = rig.drain("@DEAD").iter().map(|it| dead_letter(it).0).collect();
    assert!(dead == [2417] && !relay.log().contains("(2417); trying"));

    rig.admin("FAIL CALLS('MQPUT') REASON(2443)");
    rig.put_texts("@IN", &["segment"]);
    assert_eq!(dead_letter(&rig.take("@DEAD", 1)[0]).0, 2443);
}

#[test]
fn segments_that_cannot_be_joined_are_all_set_aside() {
    let rig = Rig::new();
    let parts = [("ab", 0, 1208), ("cd", 2, 1208), ("ef", 4, 819), ("gh", 6, 1208)];
    rig.put(
        "@IN",
        parts.map(|(text, offset, ccsid)| {
            changed(letter(text), |md| {
                md.set_group_id("group").unwrap();
                md.set_offset(offset);
                md.set_coded_char_set_id(ccsid);
                md.set_msg_flags(if offset == 6 {
                    mq::MQMF_LAST_SEGMENT
                } else {
                    mq::MQMF_SEGMENT
                });
            })
        }),
    );
    rig.put_texts("@IN", &["sound"]);
    let _relay = rig.relay(&format!("mq.complete_messages = true\nmq.batch = 1\n{TO_A}"));
    assert_eq!(texts(&rig.take("@A", 1)), ["sound"]);
    let dead: Vec<_> = rig.drain("@DEAD").iter().map(dead_letter).collect();
    assert_eq!(dead, ["abcd", "ef", "gh"].map(|text| (2243, "@IN".into(), text.into())));
    assert_eq!(rig.depth("@IN"), 0);
}

#[test]
fn a_replay_beyond_maxumsgs_comes_whole_and_once() {
    let rig = Rig::new();
    rig.admin("ALTER QMGR MAXUMSGS(20)");
    let retained =
        |n| unasked(command(&format!("Command=Publish|Topic=p/{n}|PubOpt=RetainPub"), ""));
    rig.put("@IN", (0..30).map(retained));
    let relay = rig.relay(&format!("{CONTROL}{STATE}"));
    relay.await_finished(30);
    assert_eq!(ask(&rig, "@CONTROL", command("Topic=p/#|QName=@SMALL", "")), "error 2526");
    assert_eq!(ask(&rig, "@CONTROL", command("Topic=p/#|QName=@A", "")), "ok");
    eventually("the count", || relay.metric("subscriptions") == 1);
    assert_eq!(rig.depth("@A"), 30);
}

#[test]
fn a_replay_of_dead_letters_that_is_killed_at_any_call_loses_and_doubles_none() {
    let rig = Rig::new();
    let bodies = ["<1", "<2", "<3"];
    for fault in ["KILL", "KILL AFTER"] {
        for position in 0.. {
            rig.put_texts("@IN", &bodies);
            let mut relay = rig.relay(PICKY);
            relay.await_finished(3);
            relay.stop();
            rig.admin(&format!("FAIL {fault} SKIP({position})"));
            let is_past_the_end = rig.dead_letters(&["replay"]).output().unwrap().status.success();
            rig.admin("FAIL TIMES(0)");
            output_of(&mut rig.dead_letters(&["replay"]));
            assert_eq!(
                (texts(&rig.drain("@IN")), rig.depth("@DEAD")),
                (bodies.map(String::from).into(), 0)
            );
            if is_past_the_end {
                assert!(position > 20);
                break;
            }
        }
    }
}
