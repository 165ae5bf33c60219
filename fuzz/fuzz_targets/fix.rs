//! FIX messages, and QuickFIX dictionaries.

#![no_main]

use trommel_fuzz::models::Input;
use trommel_models::{Kind, Model};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(input) = Input::of(bytes) else { return };
    let mut model = Model::new("m", Kind::Fix);
    model.text = Some(input.schema.clone()).filter(|text| !text.is_empty());
    model.verify = input.switch(0);
    input.check(model);
});
