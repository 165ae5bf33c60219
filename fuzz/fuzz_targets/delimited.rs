//! Delimited text. The schema is its separator, its quote and its decimal separator, a line each.

#![no_main]

use trommel_fuzz::models::Input;
use trommel_models::{Column, ColumnType, Kind, Model};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(input) = Input::of(bytes) else { return };
    let mut model = Model::new("m", Kind::Delimited);
    let mut lines = input.schema.lines().map(str::to_owned);
    [model.separator, model.quote, model.decimal_separator] = [(); 3].map(|()| lines.next());
    [model.header, model.trim] = [0, 1].map(|bit| input.switch(bit));
    if input.switch(2) == Some(true) {
        use ColumnType::{Boolean, Character, Date, Decimal, Float, Integer, Timestamp};
        let types = [Character, Integer, Decimal, Float, Boolean, Date, Timestamp];
        let named = ["a", "b", "c", "d", "e", "f", "g"].into_iter().zip(types);
        model.columns = named.map(|(name, column_type)| Column::new(name, column_type)).collect();
    }
    input.check(model);
});
