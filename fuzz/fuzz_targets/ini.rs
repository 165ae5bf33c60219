//! Replication rules in ini files.

#![no_main]

use trommel_replication::{Replicator, read_ini};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(error) = read_ini(bytes).and_then(Replicator::new) {
        assert!(error.line().is_some(), "{error}");
    }
});
