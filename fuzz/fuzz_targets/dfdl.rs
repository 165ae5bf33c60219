//! DFDL schemas, and bodies by them.

#![no_main]

use trommel_fuzz::models::Input;
use trommel_models::{Kind, Model};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(input) = Input::of(bytes) else { return };
    // A schema may include any file of the machine, so only the built-in format is let through.
    let built_in = "schemaLocation=\"org/apache/daffodil/xsd/DFDLGeneralFormat.dfdl.xsd\"";
    if input.schema.replace(built_in, "").contains("schemaLocation") {
        return;
    }
    let mut model = Model::new("m", Kind::Dfdl);
    model.text = Some(input.schema.clone());
    input.check(model);
});
