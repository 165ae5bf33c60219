//! SWIFT MT messages and statement files.

#![no_main]

use trommel_fuzz::models::Input;
use trommel_models::{Kind, Model};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(input) = Input::of(bytes) else { return };
    input.check(Model::new("m", Kind::SwiftMt));
});
