//! Which messages are copied, and which rules are refused.

use libmqm_sys as mq;
use trommel_replication::Flag::*;
use trommel_replication::internal::Table;
use trommel_replication::{CompileOptions, Reason, Replicator, Rule, Scratch, Settings};

use crate::{on, plain, targets};

fn refusal(rules: impl IntoIterator<Item = Rule>) -> String {
    Replicator::new(rules).unwrap_err().to_string()
}

#[test]
fn every_rule_that_fits_copies_in_order() {
    let replicator = Replicator::new([
        Rule::new("PAY.EU", ["B", "A"]),
        Rule::new("PAY.*", ["C"]).exclude_queues(["*.TEST"]),
        Rule::new("PAY.??", ["D"]),
        Rule::new("*", ["E"]).active(false),
    ])
    .unwrap();
    assert_eq!(targets(&replicator, &on("PAY.EU")), ["B", "A", "C", "D"]);
    assert_eq!(targets(&replicator, &on("PAY.US      ")), ["C", "D"]);
    assert_eq!(targets(&replicator, &on("PAY.EUR")), ["C"]);
    for queue in ["PAY.TEST", "pay.eu", "PAY", ""] {
        assert_eq!(targets(&replicator, &on(queue)), [""; 0], "{queue}");
    }
}

#[test]
fn applications_and_users_are_excluded_without_their_padding() {
    let rule = plain().exclude_applications(["health*"]).exclude_user_ids(["mqm"]);
    let replicator = Replicator::new([rule]).unwrap();
    for (application, user, copies) in [("healthcheck", "a", 0), ("a", "mqm", 0), ("a", "mqm2", 1)]
    {
        let mut message = on("IN");
        message.md_mut().set_put_appl_name(application).unwrap();
        message.md_mut().set_user_identifier(user).unwrap();
        assert_eq!(targets(&replicator, &message).len(), copies);
    }
}

#[test]
fn a_skip_flag_tests_feedback_before_the_selector_meets_a_cut_body() {
    let skips = [
        (SkipExpiration, mq::MQFB_EXPIRATION),
        (SkipCoa, mq::MQFB_COA),
        (SkipCod, mq::MQFB_COD),
        (SkipPan, mq::MQFB_PAN),
        (SkipNan, mq::MQFB_NAN),
    ];
    let mut scratch = Scratch::new();
    for (flag, skipped) in skips {
        let replicator = Replicator::new([plain().flags([flag]).selector("Body.A.B = 1")]).unwrap();
        for (_, feedback) in skips {
            let mut report = on("IN");
            report.set_buffer(b"<A><B>1".as_slice()).md_mut().set_feedback(feedback);
            let copies = replicator.replicate(&report, &mut scratch);
            let expected = if feedback == skipped { (1, 0) } else { (0, 1) };
            assert_eq!((copies.skips(), copies.failures().len()), expected);
        }
    }
}

#[test]
fn a_failure_is_reported_and_fatal_only_if_the_rule_must_duplicate() {
    let selective = Rule::new("IN", ["BIG"]).name("big").selector("Body.A.B > 5");
    let mut scratch = Scratch::new();
    for (body, reason) in
        [("<A><B>", Reason::CONTENT_ERROR), ("<A><B>12,5</B></A>", Reason::SELECTION_NOT_AVAILABLE)]
    {
        let mut message = on("IN");
        message.set_buffer(body.as_bytes());
        for is_fatal in [false, true] {
            let rule = selective.clone().flags(is_fatal.then_some(MustDuplicate));
            let replicator = Replicator::new([plain(), rule, Rule::new("IN", ["LAST"])]).unwrap();
            let copies = replicator.replicate(&message, &mut scratch);
            let failure = copies.failures().next().unwrap();
            assert_eq!((failure.rule(), failure.cause().reason()), ("big", reason));
            let expected = if is_fatal { (reason, 0) } else { (Reason::NONE, 2) };
            assert_eq!((copies.reason(), copies.replicas().len()), expected);
        }
    }
}

#[test]
fn a_message_too_large_to_parse_fails_only_selectors() {
    let mut settings = Settings::default();
    settings.read.limits.message_bytes = 3;
    let rules = [plain(), Rule::new("IN", ["B"]).selector("a = 1")];
    let replicator = Replicator::with_options(rules, &CompileOptions::new(), settings).unwrap();
    let (mut message, mut scratch) = (on("IN"), Scratch::new());
    message.set_buffer(b"<Large/>".as_slice());
    let copies = replicator.replicate(&message, &mut scratch);
    assert_eq!(copies.replicas().len(), 1);
    let failure = copies.failures().next().unwrap();
    assert_eq!((failure.rule(), failure.cause().reason()), ("IN#2", Reason::MSG_TOO_BIG_FOR_Q_MGR));
    assert!(replicator.explain(&message).to_string().contains("fails with MQRC_MSG_TOO_BIG"));
}

#[test]
fn loops_are_refused_and_chains_are_not_followed() {
    assert!(refusal([Rule::new("A*", ["AUDIT"])]).contains("loop (AUDIT -> AUDIT)"));
    let ring = [Rule::new("A", ["X", "B"]), Rule::new("B", ["C"]), Rule::new("C*", ["A"])];
    assert!(refusal(ring.clone()).contains("rule `A`: it would copy in a loop (B -> C -> A -> B)"));
    let [first, second, third] = ring;
    let chain = Replicator::new([first, second, third.active(false)]).unwrap();
    assert_eq!(targets(&chain, &on("A")), ["X", "B"]);
    Replicator::new([Rule::new("*", ["AUDIT"]).exclude_queues(["AUD*"])]).unwrap();
}

#[test]
fn a_long_loop_needs_no_stack() {
    let link = |at: usize| Rule::new(&format!("Q{at}"), [format!("Q{}", (at + 1) % 20_000)]);
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let text = thread.spawn(move || refusal((0..20_000).map(link))).unwrap().join().unwrap();
    assert!(text.contains("Q12 -> ...)"), "{text}");
}

#[test]
fn invalid_rules_are_refused() {
    for (rule, expected) in [
        (Rule::new("", ["A"]), "the source has no name"),
        (Rule::new("A", [""; 0]), "it has no target"),
        (Rule::new("A", ["B", "B"]), "`B` is named twice"),
        (Rule::new("A", ["B*"]), "has a wildcard"),
        (Rule::new("A", ["B\0"]), "control character"),
        (Rule::new("A", ["B".repeat(256)]), "256 bytes"),
        (plain().expiry(0), "the expiry 0"),
        (plain().name("first"), "an earlier rule has that name"),
    ] {
        let text = refusal([plain().name("first"), rule]);
        assert!(text.contains(expected), "{text}");
    }
    let error = Replicator::new([plain().active(false).selector("a >")]).unwrap_err();
    assert_eq!(error.reason(), Reason::SELECTOR_SYNTAX_ERROR);
    assert!(error.compile_error().is_some());
}

#[test]
fn likely_slips_are_warned_of() {
    let rules = vec![
        Rule::new("PAY.*", ["AUDIT"]),
        Rule::new("PAY.EU", ["AUDIT", "NEXT"]),
        Rule::new("NEXT", ["L".repeat(49)]),
        Rule::new("ORDERS", ["AUDIT"]).selector("a = 1"),
        Rule::new("ORDERS", ["AUDIT"]).selector("a = 2"),
    ];
    let lints =
        Table::new(rules, &CompileOptions::new(), &Default::default(), &[]).unwrap().lints();
    let found: Vec<_> = lints.iter().map(|lint| (lint.rule, lint.code)).collect();
    assert_eq!(found, [(1, "double-copy"), (1, "chained-copy"), (2, "long-queue-name")]);
}

#[test]
fn an_explanation_gives_each_rule_s_reason() {
    let replicator = Replicator::new([
        plain().name("a").flags([ClearRoCoa, NewMsgId]).expiry(10),
        plain().name("b").active(false),
        Rule::new("OTHER", ["OUT"]),
        plain().name("d").exclude_queues(["I?"]),
        plain().name("e").flags([SkipCod]),
        plain().name("f").exclude_user_ids(["*"]),
        plain().name("g").selector("region = 'EU'"),
    ])
    .unwrap();
    let mut message = on("IN");
    message.md_mut().set_report(0x900);
    message.md_mut().set_feedback(260);
    message.md_mut().set_msg_id("id").unwrap();
    let text = replicator.explain(&message).to_string();
    let expected = "rule `a`: yes, it copies to OUT
    Report 0x00000900 becomes 0x00000800
    Expiry -1 becomes 10
    MsgId is cleared
rule `b`: no, the rule is not active
rule `OTHER`: no, the queue `IN` does not fit `OTHER`
rule `d`: no, the queue is in ExcludeQueues
rule `e`: no, it has SkipCOD, and this is such a report
rule `f`: no, the user is in ExcludeUserIDs
rule `g`: no, the selector is unknown
";
    assert!(text.strip_prefix(expected).is_some_and(|rest| rest.contains("region")), "{text}");
}

#[test]
fn steady_state_allocates_nothing() {
    let rules = [plain().selector("Body.A.B = 1"), Rule::new("I*", ["X", "Y"]).flags([NewMsgId])];
    let replicator = Replicator::new(rules).unwrap();
    let (mut message, mut scratch) = (on("IN"), Scratch::new());
    message.set_buffer(b"<A><B>1</B></A>".as_slice());
    let mut run = || assert_eq!(replicator.replicate(&message, &mut scratch).replicas().len(), 3);
    // The first message teaches its layout, and the second where the paths lie in that.
    (0..2).for_each(|_| run());
    assert_eq!(allocation_counter::measure(run).count_total, 0);
}
