//! The indexes of subscriptions, priority filters, routers and replication rules against plain
//! walks. The first byte chooses the part, and the others choose its rules, changes and messages.

#![no_main]

#[path = "../../engine/tests/main/drawn.rs"]
mod drawn;
#[path = "../../engine/tests/main/walks.rs"]
mod walks;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((&part, bytes)) = bytes.split_first() {
        // Narrow ranges are filed only among many.
        walks::compare(part.into(), bytes, if part == 0 { 800 } else { 100 });
    }
});
