//! What the engine decided about a message: the verdict, the errors and the subscribers.

pub(crate) mod placement;
pub(crate) mod puts;

use std::ffi::c_char;

use trommel_engine::{Fate, Outcome, Problem, Reason};

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::{TROMMEL_REFUSED, trommel_reason, trommel_status};
use crate::boundary::text::{lend, new_json, trommel_text};
use crate::boundary::{call, get, output, required};

/// Where a message goes, and whether to commit it. It and its texts last until the next use of the
/// scratch that holds it, whatever happens to the engine or the message.
#[cfg_attr(true, repr(transparent))] // Out of cbindgen's sight, so that C sees an opaque type.
pub struct trommel_outcome(pub(crate) Outcome);

/// What becomes of the message itself, whatever copies are made of it.
pub type trommel_fate = u32;

/// It has no puts, and is to be backed out.
pub const TROMMEL_FATE_REFUSED: trommel_fate = 0;
/// A router, an exchange or a priority queue carries it. Or none of them applies, and a subscriber
/// or another node gets it, or it is retained.
pub const TROMMEL_FATE_DELIVERED: trommel_fate = 1;
/// It goes nowhere, and a definition says so. There may still be copies to put.
pub const TROMMEL_FATE_DISCARDED: trommel_fate = 2;

/// The definition that discards a message. Both texts are empty if none does.
#[repr(C)]
pub struct trommel_discarder {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// "router", "exchange", "topic object" or "replication rule". A message filter is a router.
    kind: trommel_text,
    /// Its name, which for a router is its source.
    name: trommel_text,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_discarder {}

#[inline]
pub(crate) fn verdict(outcome: &Outcome) -> Result<(), Failure> {
    if outcome.reason() == Reason::NONE { Ok(()) } else { Err(refusal(outcome)) }
}

#[cold]
fn refusal(outcome: &Outcome) -> Failure {
    let is_the_cause =
        |problem: &Problem<'_>| problem.is_fatal() && problem.reason() == outcome.reason();
    outcome.errors().find(is_the_cause).map_or_else(
        || trommel_error::new(TROMMEL_REFUSED, outcome.reason(), "the message was refused"),
        trommel_error::of_problem,
    )
}

/// What trommel_engine_process would have returned for this message of a batch.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_status(
    outcome: Option<&trommel_outcome>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || verdict(&required(outcome, "outcome")?.0))
}

/// The verdict: 0 to commit, or else the reason of the first fatal error. For NULL, which is what a
/// call that never reached a verdict leaves, it is MQRC_UNEXPECTED_ERROR (2195).
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_reason(outcome: Option<&trommel_outcome>) -> trommel_reason {
    get(Reason::UNEXPECTED_ERROR, || Some(outcome?.0.reason())).code()
}

/// Whether the message is delivered, discarded on purpose or refused. NULL counts as refused.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_fate(outcome: Option<&trommel_outcome>) -> trommel_fate {
    get(TROMMEL_FATE_REFUSED, || {
        Some(match outcome?.0.fate() {
            Fate::Delivered => TROMMEL_FATE_DELIVERED,
            Fate::Discarded => TROMMEL_FATE_DISCARDED,
            Fate::Refused => TROMMEL_FATE_REFUSED,
        })
    })
}

/// Fills `discarder`, which the caller has initialised with TROMMEL_INIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_outcome_discarded_by(
    outcome: Option<&trommel_outcome>,
    discarder: *mut trommel_discarder,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let by = required(outcome, "outcome")?.0.discarded_by();
        let filled = trommel_discarder {
            size: 0,
            kind: trommel_text::lent(by.map_or("", |by| by.kind())),
            name: trommel_text::lent(by.map_or("", |by| by.name())),
        };
        // SAFETY: C passes a struct as long as it says.
        unsafe { filled.write(discarder, "discarder") }
    })
}

/// MQRC_NO_SUBS_MATCHED (2550) if that warning was asked for and applies, or else 0.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_warning(outcome: Option<&trommel_outcome>) -> trommel_reason {
    get(0, || Some(outcome?.0.publication().warning().code()))
}

/// How many errors the message met. With the verdict 0 they were skipped, and are still listed.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_error_count(outcome: Option<&trommel_outcome>) -> usize {
    get(0, || Some(outcome?.0.errors().len()))
}

/// A copy of one error, for the caller to free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_error(
    outcome: Option<&trommel_outcome>,
    index: usize,
) -> Option<Box<trommel_error>> {
    get(None, || Some(outcome?.0.error(index).map(trommel_error::of_problem)))
}

/// How many subscriptions get a copy. They are in the order they subscribed.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_subscriber_count(outcome: Option<&trommel_outcome>) -> usize {
    get(0, || Some(outcome?.0.subscribers().len()))
}

/// One subscriber's id.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_subscriber_id(
    outcome: Option<&trommel_outcome>,
    index: usize,
) -> u64 {
    get(0, || Some(outcome?.0.subscriber(index)?.id().get()))
}

/// The caller's own 64 bits of one subscriber.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_subscriber_user_data(
    outcome: Option<&trommel_outcome>,
    index: usize,
) -> u64 {
    get(0, || Some(outcome?.0.subscriber(index)?.user_data()))
}

/// One subscriber's name.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_subscriber_name(
    outcome: Option<&trommel_outcome>,
    index: usize,
    length: Option<&mut usize>,
) -> *const c_char {
    lend(length, || Some(outcome?.0.subscriber(index)?.name()))
}

/// The outcome as a line of `trommel run`, with its `puts` and without `id`. Free it with
/// trommel_string_free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_json(
    outcome: Option<&trommel_outcome>,
    json: Option<&mut *mut c_char>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let json = output(json, "json")?;
        *json = new_json(&required(outcome, "outcome")?.0.with_puts())?;
        Ok(())
    })
}
