//! What an engine has done since it was made.

use std::ffi::c_char;

use ::trommel_engine::Reason;

use crate::boundary::error::trommel_error;
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::{trommel_reason, trommel_status};
use crate::boundary::text::{new_json, trommel_text};
use crate::boundary::{call, get, output, required};
use crate::engine::trommel_engine;

/// What an engine has done since it was made.
#[repr(C)]
pub struct trommel_counters {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// Messages processed.
    messages: u64,
    /// Messages whose verdict was not to commit.
    refused: u64,
    /// Subscribers, summed over all messages.
    matches: u64,
    /// The errors of all outcomes, fatal or not.
    errors: u64,
    /// Copies that replication rules asked for.
    copies: u64,
    /// How often a Skip flag kept a rule from copying.
    skips: u64,
    /// Messages that no route of their router or message filter took.
    unrouted: u64,
    /// Messages that were discarded on purpose.
    discarded: u64,
}

// SAFETY: it starts with `size`, and holds only integers.
unsafe impl SizePrefixed for trommel_counters {}

/// Fills `counters`, which the caller has initialised with TROMMEL_INIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_counters(
    engine: Option<&trommel_engine>,
    counters: *mut trommel_counters,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let read = required(engine, "engine")?.0.counters();
        let totals = trommel_counters {
            size: 0,
            messages: read.messages,
            refused: read.refused,
            matches: read.matches,
            errors: read.errors.values().sum(),
            copies: read.copies,
            skips: read.skips,
            unrouted: read.routers.values().map(|counts| counts.unmatched).sum(),
            discarded: read.discarded,
        };
        // SAFETY: C passes a struct as long as it says.
        unsafe { totals.write(counters, "counters") }
    })
}

/// How many errors of all outcomes had this reason.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_error_count(
    engine: Option<&trommel_engine>,
    reason: trommel_reason,
) -> u64 {
    get(0, || engine?.0.counters().errors.get(&Reason::new(reason)).copied())
}

/// How many messages the replication rule of this name has copied.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_rule_hits(
    engine: Option<&trommel_engine>,
    name: trommel_text,
) -> u64 {
    get(0, || engine?.0.counters().rules.get(name.str("name").ok()?).copied())
}

/// All counters as a JSON object, with those of each reason, replication rule, priority filter and
/// router. Free it with trommel_string_free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_counters_json(
    engine: Option<&trommel_engine>,
    json: Option<&mut *mut c_char>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let json = output(json, "json")?;
        *json = new_json(&required(engine, "engine")?.0.counters())?;
        Ok(())
    })
}
