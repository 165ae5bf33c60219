//! Numbered messages, which show a loss or a change of order.

use std::collections::BTreeSet;

use super::{Letter, Process, Rig, eventually};

pub fn numbered(number: usize) -> Letter {
    Letter::new(number, format!("<N>{number}</N>")).with_value("even", number.is_multiple_of(2))
}

/// Empties a queue of [`numbered`] messages.
pub fn numbers_in(rig: &Rig, queue: &str) -> Vec<usize> {
    let number = |letter: &Letter| {
        assert_eq!(letter.body, format!("<N>{}</N>", letter.id()).as_bytes());
        letter.id().parse().unwrap()
    };
    rig.client.drain(queue).iter().map(number).collect()
}

/// Takes from `queue` until every message has come, and then stops the relay.
pub fn finish(rig: &Rig, relay: &mut Process, queue: &str, total: usize) -> Vec<usize> {
    let (mut numbers, mut distinct) = (Vec::new(), BTreeSet::new());
    eventually(&format!("{total} different messages in {queue}"), || {
        let more = numbers_in(rig, queue).into_iter();
        numbers.extend(more.inspect(|&number| _ = distinct.insert(number)));
        distinct.len() >= total
    });
    relay.stop();
    numbers.extend(numbers_in(rig, queue));
    numbers
}

pub const IN_ORDER: &str = "
    declare = true
    single_active_consumer = true
    input = [{ queue = 'IN' }]
    [[priority.filter]]
    name = 'urgent'
    eoio_queue = 'ORDERS'
    prefix = 'XBQ1'
    [[subscription]]
    id = 'ALL'
";
const CONTEXTS: [(&str, &str); 3] =
    [("ORDERS", "XBQ1ORDERS"), ("STOCK", "XBQISTOCK"), ("MAIL", "XBQIMAIL")];

pub fn in_context(number: usize) -> Letter {
    numbered(number).with_text("x-xi-qos", "EOIO").with_text("x-xi-context", CONTEXTS[number % 3].0)
}

/// A consumer that drops the ids it has seen must get each context whole and in order.
pub fn assert_order(rig: &Rig, total: usize) {
    for (first, (_, queue)) in CONTEXTS.into_iter().enumerate() {
        let (mut numbers, mut seen) = (numbers_in(rig, queue), BTreeSet::new());
        numbers.retain(|&number| seen.insert(number));
        let due = Vec::from_iter((first..total).step_by(3));
        assert_eq!(numbers.iter().zip(&due).find(|(got, due)| got != due), None, "in {queue}");
        assert_eq!(numbers.len(), due.len(), "in {queue}");
    }
}
