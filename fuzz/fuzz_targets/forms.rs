//! The index against the evaluator on loops, CASE, long lists, ids, dates and models, through adds
//! and removes, and a warm scratch against a fresh one. The bytes choose the rules and the messages.

#![no_main]

#[path = "../../engine/tests/main/drawn.rs"]
#[allow(dead_code, reason = "only its dice are used here")]
mod drawn;
#[path = "../../engine/tests/main/forms.rs"]
mod forms;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    forms::compare(bytes, 40);
    forms::compare_scratches(bytes);
});
