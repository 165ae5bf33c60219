//! Replicating beside a queue that has a `STREAMQ`.

use std::process::Command;

use libmqm_sys as mq;

use crate::rig::*;

const STREAMED: &str = "input = [{ queue = '@IN', streamed_from = '@A' }]\n";
const AUDIT: &str = "[[replication]]\nsource = '@A'\ntargets = ['@B']\nMustDuplicate = true\n";

fn streaming() -> Rig {
    let rig = Rig::new();
    rig.admin("ALTER QLOCAL(@A) STREAMQ(@IN) STRMQOS(MUSTDUP)");
    rig
}

fn check(rig: &Rig, rest: &str) -> (Option<i32>, String) {
    let mut check = Command::new(built("trommel"));
    let output = check.args(["check", "--config"]).arg(rig.configure(rest)).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn rules_see_the_applications_queue_whose_message_stays_as_it_was() {
    let rig = streaming();
    let sent = changed(with_reports(letter("<N>1</N>")), |md| md.set_expiry(600_000));
    rig.put("@A", [sent.clone(), letter("<N")]);
    let selector = "selector = \"Body.N = 1 AND Root.MQMD.SourceQueue = '@A'\"";
    let relay = rig.relay(&format!("{STREAMED}{AUDIT}{selector}"));
    let (copy, body) = rig.take("@B", 1).remove(0);
    assert_eq!((&body, copy.expiry(), copy.report()), (&sent.1, -1, mq::MQRO_PASS_CORREL_ID));
    assert_eq!(dead_letter(&rig.take("@DEAD", 1)[0]), (2554, "@IN".into(), "<N".into()));
    assert!(!relay.log().contains("STREAMQ") && !relay.log().contains("STRMQOS"));

    let originals = rig.drain("@A");
    let (md, body) = &originals[0];
    assert_eq!(
        (originals.len(), body, md.report(), md.msg_id()),
        (2, &sent.1, sent.0.report(), copy.msg_id())
    );
    assert!(md.expiry() > 0 && md.backout_count() == 0);
}

#[test]
fn a_copy_for_the_applications_queue_is_a_loop() {
    let rig = streaming();
    for definition in [
        AUDIT
            .replace("source = '@A'", "source = '@?'")
            .replace("['@B']", "['@A']\nExcludeQueues = ['@A']"),
        "[[router]]\nsource = '@A*'\notherwise = '@A'".into(),
        "[[subscription]]\nid = '@A'".into(),
    ] {
        let (status, text) = check(&rig, &format!("{STREAMED}{definition}"));
        assert!(
            status == Some(2) && text.contains("is streamed to") && text.contains("(2541)"),
            "{text}"
        );
    }
    rig.admin("DEFINE QALIAS(HIDDEN) TARGET(@A)");
    let mut relay = rig.relay(&format!("{STREAMED}{}", AUDIT.replace("@B", "HIDDEN")));
    rig.put_texts("@A", &["x"]);
    assert_eq!(dead_letter(&rig.take("@DEAD", 1)[0]).0, 2541);
    relay.stop();
    assert_eq!(rig.drain("@A").len(), 1);

    let feeder = "input = [{ queue = '@SECOND' }, { queue = '@IN', streamed_from = '@A', accepts_copies = true }]
        [[router]]\nsource = '@SECOND'\notherwise = '@A'\n";
    let _relay = rig.relay(&format!("{feeder}{AUDIT}"));
    rig.put_texts("@SECOND", &["y"]);
    assert_eq!([texts(&rig.take("@B", 1)), texts(&rig.drain("@A"))], [["y"]; 2]);
}

#[test]
fn what_would_leave_a_rule_without_its_messages_is_warned_of() {
    for (change, warning) in [
        ("ALTER QLOCAL(@A) STREAMQ(@SECOND)", "has STREAMQ('TROMMEL.T.SECOND')"),
        ("ALTER QLOCAL(@A) STRMQOS(BESTEF)", "set STRMQOS(MUSTDUP)"),
        ("SET AUTHREC PROFILE(@A) AUTHRMV(INQ)", "cannot tell whether"),
    ] {
        let rig = streaming();
        rig.admin(change);
        assert!(rig.relay(&format!("{STREAMED}{AUDIT}")).log().contains(warning), "{change}");
    }
    let (rig, forgetful) = (streaming(), format!("{AUDIT}[[subscription]]\nid = '@C'"));
    let (status, text) = check(&rig, &forgetful);
    assert!(status == Some(0) && text.contains("no input fits its source"), "{text}");
    assert!(rig.relay(&forgetful).log().contains("no input fits its source"));
}

#[test]
fn under_mustdup_a_full_stream_queue_fails_the_sender() {
    let rig = Rig::new();
    rig.admin("ALTER QLOCAL(@A) STREAMQ(@SMALL)");
    rig.put_texts("@A", &["1", "2", "3"]);
    rig.admin("ALTER QLOCAL(@A) STRMQOS(MUSTDUP)");
    let queue = rig.connection.open(&full("@A"), "", mq::MQOO_OUTPUT).unwrap();
    assert_eq!(queue.put(&letter("").0, b"4", 0, None).unwrap_err().reason().code(), 2053);
    assert_eq!(["@A", "@SMALL"].map(|queue| rig.depth(queue)), [3, 2]);
}
