//! The selector crate as its users see it.

mod cases;
mod diagnostics;
mod esql;
mod limits;
mod lists;
mod properties;
#[cfg(feature = "proptest")]
mod strategies;
mod work;

use trommel_message::Message;
use trommel_selector::{
    CompileOptions, Dialect, MatchError, Scratch, Selector, SelectorSet, Truth,
};

fn message(envelope: &str) -> Message<'static> {
    Message::from_envelope(envelope).unwrap()
}

fn compile(dialect: Dialect, text: &str) -> Selector {
    Selector::compile_with(text, &CompileOptions::new().dialect(dialect))
        .unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn word(result: &Result<Truth, MatchError>) -> String {
    match result {
        Ok(truth) => truth.to_string(),
        Err(error) if error.is_content_error() => "content-error".into(),
        Err(_) => "eval-error".into(),
    }
}

/// The plain evaluator's word, after checking that a set large enough to be indexed agrees and
/// that the selector survives printing.
fn outcome(selector: &Selector, message: &Message<'_>) -> String {
    let mut scratch = Scratch::new();
    let plain = selector.evaluate(message, &mut scratch);
    let set = SelectorSet::new();
    set.add_all(
        (0..8).map(|_| (Selector::compile_with(selector.text(), selector.options()).unwrap(), 0)),
    );
    let found = set.matches(message, &mut scratch);
    let fails = plain.as_ref().is_err_and(|error| error.is_content_error() || error.is_undecided());
    let expected = (if plain == Ok(Truth::True) { 8 } else { 0 }, if fails { 8 } else { 0 });
    assert_eq!(
        (found.matched().len(), found.failed().len()),
        expected,
        "the index on {selector:?}"
    );
    let printed = selector.to_string();
    let again = Selector::compile_with(&printed, &selector.options().clone().max_length(1 << 20));
    assert!(again.as_ref() == Ok(selector), "{selector:?} printed as {printed}: {again:?}");
    word(&plain)
}
