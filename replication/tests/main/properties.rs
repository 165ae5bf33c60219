//! What holds for every rule and message.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use proptest::{collection, option, sample};
use trommel_message::internal::FIELDS;
use trommel_replication::Flag::*;
use trommel_replication::{Context, Flag, Message, Mqmd, Replicator, Rule, Scratch, read_ini};

use crate::{on, plain, targets};

/// Each flag, the mask for `Report`, and the other fields that it may change.
const EFFECTS: [(Flag, u32, &[&str]); 11] = [
    (ClearRo, 0, &[]),
    (ClearRoException, 0xF8FF_FFFF, &[]),
    (ClearRoExpiration, 0xFF1F_FFFF, &[]),
    (ClearRoCoa, 0xFFFF_F8FF, &[]),
    (ClearRoCod, 0xFFFF_C7FF, &[]),
    (ClearRoPan, 0xFFFF_FFFE, &[]),
    (ClearRoNan, 0xFFFF_FFFD, &[]),
    (Streaming, 0xF81F_C0FB, &["Expiry"]),
    (ClearReplyToQ, 0xF81F_C0F8, &["ReplyToQ", "ReplyToQMgr", "MsgType"]),
    (NewMsgId, u32::MAX, &["MsgId"]),
    (MustDuplicate, u32::MAX, &[]),
];
const CONTEXT: [&str; 8] = [
    "PutApplType",
    "PutApplName",
    "PutDate",
    "PutTime",
    "ApplOriginData",
    "UserIdentifier",
    "AccountingToken",
    "ApplIdentityData",
];

fn any_md() -> impl Strategy<Value = Mqmd> {
    (1..=2i32, collection::vec(any::<u8>(), Mqmd::LENGTH_2 - 8)).prop_map(|(version, rest)| {
        Mqmd::from_bytes(&[b"MD  ", &version.to_ne_bytes()[..], &rest].concat()).unwrap()
    })
}

fn fits(pattern: &[u8], name: &[u8]) -> bool {
    match pattern {
        [] => name.is_empty(),
        [b'*', rest @ ..] => (0..=name.len()).any(|at| fits(rest, &name[at..])),
        [first, rest @ ..] => {
            name.first().is_some_and(|c| *first == b'?' || c == first) && fits(rest, &name[1..])
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_copy_differs_only_as_asked_and_the_original_not_at_all(
        md in any_md(),
        buffer in collection::vec(any::<u8>(), 1..64),
        effects in sample::subsequence(&EFFECTS[..], 0..=4),
        (context, context_fields) in
            sample::select(&[(Context::All, 0), (Context::Identity, 5), (Context::Default, 8)]),
        expiry in option::of(1..999_999_999),
        is_persistent in option::of(any::<bool>()),
    ) {
        let mut rule = plain().flags(effects.iter().map(|effect| effect.0)).context(context);
        let mut asked: Vec<&str> = effects.iter().flat_map(|effect| effect.2.to_vec()).collect();
        asked.extend(&CONTEXT[..context_fields]);
        if let Some(tenths) = expiry {
            rule = rule.expiry(tenths);
            asked.push("Expiry");
        }
        if let Some(is_persistent) = is_persistent {
            rule = rule.persistent(is_persistent);
            asked.push("Persistence");
        }
        let mut message = Message::from_mq(md.clone(), buffer.clone());
        message.set_queue("IN").set_property("region", "EU").unwrap();
        let replicator = Replicator::new([rule, Rule::new("IN", ["SAME"])]).unwrap();
        let mut scratch = Scratch::new();
        let copies = replicator.replicate(&message, &mut scratch);
        let copy = copies.replica(0).unwrap().to_message(&message);

        prop_assert_eq!((message.md(), message.buffer()), (&md, &buffer[..]));
        prop_assert_eq!(copies.replica(1).unwrap().md(), &md);
        prop_assert!(std::ptr::eq(copy.buffer(), message.buffer()));
        prop_assert!(copy.properties().eq(message.properties()));
        let mask = effects.iter().fold(u32::MAX, |mask, effect| mask & effect.1);
        prop_assert_eq!(copy.md().report(), md.report() & mask.cast_signed());
        prop_assert!(expiry.is_none_or(|tenths| copy.md().expiry() == tenths));
        prop_assert!(is_persistent.is_none_or(|is| copy.md().persistence() == i32::from(is)));
        for field in FIELDS.iter().filter(|field| field.name != "Report") {
            let bytes = |md: &Mqmd| {
                md.as_bytes().get(field.offset..field.offset + field.length).map(<[u8]>::to_vec)
            };
            prop_assert!(asked.contains(&field.name) || bytes(copy.md()) == bytes(&md), "{field:?}");
        }
    }

    #[test]
    fn lookup_and_loops_agree_with_trying_every_rule(
        links in collection::vec(("[AB*?]{1,3}", "[ABC]{1,3}", "[AB*]{0,2}"), 1..5),
        queue in "[AB]{1,3}",
    ) {
        let copies = |queue: &String| -> Vec<String> {
            let fit = |pattern: &String| fits(pattern.as_bytes(), queue.as_bytes());
            let watching = links.iter().filter(|(source, _, excluded)| fit(source) && !fit(excluded));
            watching.map(|link| link.1.clone()).collect()
        };
        // Without a loop, copies of copies die out within as many rounds as there are rules.
        let first: Vec<String> = links.iter().map(|link| link.1.clone()).collect();
        let left = links.iter().fold(first, |round, _| round.iter().flat_map(copies).collect());
        let rules = links.iter().map(|(source, target, excluded)| {
            Rule::new(source, [target]).exclude_queues([excluded]).allow("dead-exclusion")
        });
        let replicator = Replicator::new(rules);
        prop_assert_eq!(replicator.is_ok(), left.is_empty());
        if let Ok(replicator) = replicator {
            prop_assert_eq!(targets(&replicator, &on(&queue)), copies(&queue));
        }
    }

    #[test]
    fn any_text_gives_rules_or_an_error_on_one_of_its_lines(
        text in "((\\[A.?\\]|Targets ?=|selector=|Expiry=|[\\]\\[=#;'\" ,Bé*-]|\\PC){0,6}\n){0,6}",
    ) {
        if let Err(error) = read_ini(&text).and_then(Replicator::new) {
            prop_assert!(error.line().is_some_and(|line| line <= text.lines().count()));
        }
    }
}
