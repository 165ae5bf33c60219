//! What the fuzz targets share. Beyond "no panic", each asserts something that must hold.

pub mod models;

use std::ops::ControlFlow;
use std::time::UNIX_EPOCH;

use trommel_message::{Domain, Message, Mqmd};
use trommel_selector::{Clock, CompileOptions, Dialect, Scratch, Selector, Settings, Truth};

/// A clock that stands still, and little enough work that the fuzzer stays quick.
pub fn settings() -> Settings {
    let mut settings = Settings::default();
    (settings.clock, settings.steps, settings.value_bytes) = (Clock::fixed(UNIX_EPOCH), 5000, 4096);
    settings
}

/// A selector that compiles prints to itself, and is explained as it is evaluated.
pub fn selector(text: &str, dialect: Dialect) {
    let options = CompileOptions::new().dialect(dialect);
    let selector = match Selector::compile_with(text, &options) {
        Ok(selector) => selector,
        Err(error) => {
            return assert!(text.get(error.span()).is_some() && error.render(text).contains('^'));
        }
    };
    let again = Selector::compile_with(
        &selector.to_string(),
        &options.max_length(1 << 20).max_nesting(400),
    );
    assert!(again.as_ref() == Ok(&selector), "{selector:?} printed as {selector}: {again:?}");
    let mut message = Message::from_mq(
        Mqmd::new(),
        b"<Order id='7'><Qty>12</Qty><Line><N>1.5</N></Line><Line><N>x</N></Line></Order>",
    );
    message.set_property("a", 1).and_then(|message| message.set_property("b", "é 2")).unwrap();
    let result = selector.evaluate_with(&message, &settings(), &mut Scratch::new());
    assert_eq!(selector.explain(&message, &settings()).result().map_err(Clone::clone), result);
    for warning in
        selector.warnings().into_iter().chain(selector.warnings_for(&message, &settings()))
    {
        assert!(text.get(warning.span()).is_some());
    }
}

/// Every node of a message can be walked, and its first paths find what they list.
pub fn message(message: &Message<'_>) {
    let (mut listed, settings) = (Vec::new(), settings());
    let listing = trommel_selector::paths(message, &settings, |path, value| {
        let is_in_buffer = path.starts_with("Body") || path.starts_with("Root.MQRFH2");
        if is_in_buffer
            && value != "NULL"
            && !path.contains(['\\', '\u{FFFD}'])
            && path.len() < 1000
        {
            listed.push(format!("{path} IS NOT NULL"));
        }
        ControlFlow::Continue(())
    });
    if let (Ok(()), Some(test)) = (listing, listed.last()) {
        let selector =
            Selector::compile_with(test, &CompileOptions::new().dialect(Dialect::Esql)).unwrap();
        assert_eq!(
            selector.evaluate_with(message, &settings, &mut Scratch::new()),
            Ok(Truth::True),
            "{test}"
        );
    }
}

/// A body gives one verdict, whatever its scratch read before.
pub fn body(bytes: &[u8], domain: Domain) {
    thread_local!(static USED: std::cell::RefCell<(Scratch, Selector)> = (Scratch::new(), "CARDINALITY(Body.*.*[]) > 1".parse().unwrap()).into());
    let mut body = Message::from_mq(Mqmd::new(), bytes);
    body.set_domain(domain);
    let is_readable = USED.with_borrow_mut(|(used, selector)| {
        let result = selector.evaluate(&body, used);
        assert_eq!(result, selector.evaluate(&body, &mut Scratch::new()));
        result.is_ok()
    });
    if is_readable {
        message(&body);
    }
}
