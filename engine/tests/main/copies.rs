//! The bytes that puts share.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use trommel_engine::{Message, Mqmd, Scratch};
use trommel_message::{Domain, Rfh2};
use trommel_selector::{Selector, Truth};

use crate::support::engine;

const DEFINITIONS: [&str; 9] = [
    "[[subscription]]\nid = 'plain'",
    "[[subscription]]\nid = 'text'\nsub_user_data = 'one'",
    "[[subscription]]\nid = 'bare'\npubsub_properties = false",
    "[[subscription]]\nid = 'other text'\nsub_user_data = '<two> & more'\npriority = 7",
    "[[subscription]]\nid = 'same text'\nsub_user_data = 'one'\ncorrel_id = '0a'",
    "[[subscription]]\nid = 'plain too'\npersistence = 'persistent'",
    "[[subscription]]\nid = 'short text'\nsub_user_data = 'é'",
    "[[router]]\nsource = 'IN'\notherwise = 'DESK'",
    "[[replication]]\nsource = 'IN'\ntargets = ['A', 'B']",
];

type Change = fn(&mut Message<'static>);

fn with_header(message: &mut Message<'static>, elements: &[(&str, &str)]) {
    let (mut header, mut md) = (Rfh2::new(), message.md().clone());
    elements.iter().for_each(|&(name, text)| _ = header.add(name, text).unwrap());
    let buffer = header.prepend(&mut md, message.buffer());
    *message.set_buffer(buffer).md_mut() = md;
}

/// Every way to change what goes into a copy.
const CHANGES: [Change; 13] = [
    |it| _ = it.set_topic("t"),
    |it| _ = it.set_topic("another/topic"),
    |it| _ = it.set_property("n", it.properties().count() as i64).unwrap(),
    |it| _ = it.set_property("mqps.Sud", "forged").unwrap(),
    |it| _ = it.set_domain(Domain::Json),
    |it| _ = it.set_fallback_domain(Domain::Blob),
    |it| _ = it.set_model("m"),
    |it| _ = it.set_buffer([it.buffer(), b"more"].concat()),
    |it| it.md_mut().set_coded_char_set_id(819),
    |it| with_header(it, &[("mqps.Top", "in/buffer"), ("region", "EU")]),
    |it| with_header(it, &[("mqps.Sud", "earlier"), ("mqps.Lvl", "3")]),
    |it| {
        it.clear();
        it.set_queue("IN");
    },
    |it| *it = it.clone().into_owned(),
];

fn has_user_data(md: Mqmd, bytes: &[u8], text: &str) -> bool {
    let test = if text.is_empty() { "IS NULL".into() } else { format!("= '{text}'") };
    let selector = Selector::compile(&format!("MQSubUserData {test}")).unwrap();
    selector.evaluate(&Message::from_mq(md, bytes), &mut Default::default()) == Ok(Truth::True)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_put_is_what_it_would_be_if_made_afresh(
        definitions in subsequence(&DEFINITIONS[..], 1..=9).prop_shuffle(),
        changes in prop::collection::vec(select(Vec::from_iter(0..CHANGES.len())), 1..8),
    ) {
        let (hub, mut scratch) = (engine(&definitions.join("\n")), Scratch::new());
        let mut message = Message::new();
        message.set_queue("IN").set_buffer(b"<a/>".as_slice());
        for change in changes {
            CHANGES[change](&mut message);
            let outcome = hub.process(&message, &mut scratch);
            for (at, put) in outcome.puts(&message).enumerate() {
                let (shared, alone) = (put.to_mq().unwrap(), message.clone());
                prop_assert_eq!(&shared, &outcome.put(at, &alone).unwrap().to_mq().unwrap());
                if let Some(to) = put.subscriber() {
                    prop_assert_eq!(&shared, &to.to_mq(&message).unwrap());
                    prop_assert!(has_user_data(shared.0, &shared.1, to.sub_user_data()), "{to:?}");
                }
            }
        }
    }
}

#[test]
fn puts_with_the_same_bytes_get_the_same_memory() {
    let (hub, mut scratch) = (engine(&DEFINITIONS.join("\n")), Scratch::new());
    let mut message = Message::new();
    message.set_queue("IN").set_topic("t").set_property("n", 5).unwrap();
    let copies: Vec<_> = hub
        .process(&message, &mut scratch)
        .puts(&message)
        .map(|it| it.to_mq().unwrap().1)
        .collect();
    let first_at_its_address = copies
        .iter()
        .map(|copy| copies.iter().position(|it| it.as_ptr() == copy.as_ptr()).unwrap());
    assert_eq!(Vec::from_iter(first_at_its_address), [0, 1, 2, 3, 1, 0, 6, 7, 7, 7]);
}
