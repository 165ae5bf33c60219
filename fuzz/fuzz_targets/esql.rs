//! ESQL filters.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| trommel_fuzz::selector(
    text,
    trommel_selector::Dialect::Esql
));
