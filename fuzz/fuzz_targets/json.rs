//! JSON bodies.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| trommel_fuzz::body(
    bytes,
    trommel_message::Domain::Json
));
