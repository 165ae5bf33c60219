//! The index against the plain evaluator: an envelope on the first line, then a selector a line.

#![no_main]

use trommel_message::Message;
use trommel_selector::{Scratch, Selector, SelectorSet, Truth};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines();
    let Some(Ok(message)) = lines.next().map(Message::from_envelope) else { return };
    let selectors: Vec<Selector> = lines.filter_map(|line| line.parse().ok()).collect();
    let (set, mut scratch) = (SelectorSet::with_settings(trommel_fuzz::settings()), Scratch::new());
    // Repeated until buckets split and bitsets are made.
    let copies = selectors.iter().zip(0..).cycle().take(selectors.len().max(80));
    set.add_all(copies.map(|(selector, number)| (selector.clone(), number)));
    let found = set.matches(&message, &mut scratch).clone();
    for (selector, number) in selectors.iter().zip(0..).filter(|_| found.error().is_none()) {
        let plain = selector.evaluate_with(&message, &trommel_fuzz::settings(), &mut scratch);
        if plain.as_ref().is_err_and(|error| error.text().contains("limit `steps`")) {
            continue;
        }
        let fails =
            plain.as_ref().is_err_and(|error| error.is_content_error() || error.is_undecided());
        assert_eq!(
            found.matched().iter().any(|found| found.user_data() == number),
            plain == Ok(Truth::True),
            "{selector:?}"
        );
        assert_eq!(
            found.failed().iter().any(|(found, _)| found.user_data() == number),
            fails,
            "{selector:?}"
        );
    }
});
