//! [proptest] strategies, for properties of your own routing. They need the feature `proptest`.
//!
//! [`message`] and [`selector`] use the same few names and values, so that they often match.
//!
//! ```
//! use proptest::prelude::*;
//! use trommel_selector::strategies::message_near;
//! use trommel_selector::{Scratch, Selector, Truth};
//!
//! let narrow = Selector::compile("Body.Order.Qty >= 100 AND region = 'EU'")?;
//! let wide = Selector::compile("Body.Order.Qty > 99")?;
//! proptest!(|(message in message_near(&narrow))| {
//!     let takes = |it: &Selector| it.evaluate(&message, &mut Scratch::new()) == Ok(Truth::True);
//!     prop_assert!(takes(&wide) || !takes(&narrow));
//! });
//! # Ok::<(), trommel_selector::CompileError>(())
//! ```

mod assembly;
mod probes;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::Union;
use trommel_message::Message;

use crate::Selector;

const LEVELS: &[&str] = &["orders", "prices", "eu", "us", "new", ""];

/// Together they name every field and value of [`message`] and [`selector`].
const TESTS: &[&str] = &[
    "region = 'EU'",
    "region IN ('UK', 'US')",
    "qty > 5",
    "qty BETWEEN 1 AND 100",
    "price <= 9.5",
    "vip",
    "note LIKE 'rush%'",
    "note IS NULL",
    "JMSPriority >= 4",
    "Body.Order.Total > 1000",
    "Body.Order.Currency = 'EUR'",
    "FOR ANY Body.Order.Line[] AS L (L.Sku = 'A-1')",
];

fn compiled(text: &str) -> Selector {
    Selector::compile(text).expect("it is made of valid tests")
}

fn levels(choices: Vec<&'static str>) -> impl Strategy<Value = String> {
    let joined = prop::collection::vec(select(choices), 1..5).prop_map(|levels| levels.join("/"));
    joined.prop_map(|topic| if topic.is_empty() { LEVELS[0].to_owned() } else { topic })
}

/// Topic strings to publish to, some with empty levels.
pub fn topic() -> impl Strategy<Value = String> {
    levels(LEVELS.to_vec())
}

/// Topic strings to subscribe to, with `+` and `#`.
pub fn topic_pattern() -> impl Strategy<Value = String> {
    levels([LEVELS, &["+", "+", "#", "#"]].concat())
}

/// Selectors of both dialects, with `AND`, `OR` and `NOT`.
pub fn selector() -> impl Strategy<Value = Selector> {
    let texts = select(TESTS).prop_map(String::from).prop_recursive(3, 8, 2, |inner| {
        let joined = (inner.clone(), select(&["AND", "OR"][..]), inner.clone());
        prop_oneof![
            4 => joined.prop_map(|(left, word, right)| format!("({left}) {word} ({right})")),
            1 => inner.prop_map(|test| format!("NOT ({test})")),
        ]
    });
    texts.prop_map(|text| compiled(&text))
}

/// Messages with a topic, some properties and an XML body.
pub fn message() -> impl Strategy<Value = Message<'static>> {
    (message_near(&compiled(&TESTS.join(" OR "))), topic()).prop_map(|(mut message, topic)| {
        message.set_topic(&topic);
        message
    })
}

/// Messages with the fields that `selector` reads. Each has a value that the selector names, one
/// just beside that, one of another type, or none. So they match or miss narrowly.
///
/// It makes properties, MQMD fields, and XML or JSON bodies. It does not make computed paths, nor
/// solve arithmetic and functions.
pub fn message_near(selector: &Selector) -> impl Strategy<Value = Message<'static>> + use<> {
    let (fields, choices): (Vec<_>, Vec<_>) = probes::of(selector).into_iter().unzip();
    let one_of = |choices: Vec<(u32, _)>| {
        Union::new_weighted(choices.into_iter().map(|(weight, it)| (weight, Just(it))).collect())
    };
    let values: Vec<_> = choices.into_iter().map(one_of).collect();
    values.prop_map(move |values| assembly::message(fields.iter().zip(values)))
}
