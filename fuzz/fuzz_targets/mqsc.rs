//! MQSC scripts.

#![no_main]

use trommel_engine::Config;

libfuzzer_sys::fuzz_target!(|script: &str| {
    if let Err(error) = Config::new().import_mqsc(script) {
        assert!(error.line().is_some(), "{error}");
    }
});
