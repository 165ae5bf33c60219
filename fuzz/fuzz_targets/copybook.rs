//! Copybooks, and records by them.

#![no_main]

use trommel_fuzz::models::Input;
use trommel_models::{Kind, Model};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(input) = Input::of(bytes) else { return };
    let mut model = Model::new("m", Kind::Copybook);
    model.text = Some(input.schema.clone());
    [model.allow_short, model.allow_long, model.repeat, model.comp_big_endian] =
        [0, 1, 2, 3].map(|bit| input.switch(bit));
    input.check(model);
});
