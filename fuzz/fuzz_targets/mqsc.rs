//! MQSC scripts.

#![no_main]

use trommel_topics::internal::Import;

libfuzzer_sys::fuzz_target!(|script: &str| {
    let mut import = Import::default();
    match import.run(script, &Default::default()) {
        Ok(()) => drop(import.result()),
        Err(error) => assert!(error.line().is_some(), "{error}"),
    }
});
