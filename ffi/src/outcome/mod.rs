//! What the engine decided about a message: the verdict, the errors and the deliveries.

pub(crate) mod puts;
pub(crate) mod routes;

use std::ffi::{c_char, c_void};

use trommel_engine::{Outcome, Problem, Reason, SubscriptionId};

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::{TROMMEL_REFUSED, trommel_reason, trommel_status};
use crate::boundary::text::{lend, new_json, trommel_text};
use crate::boundary::{array, call, get, in_range, output, required};
use crate::message::mqmd::write_md;
use crate::message::trommel_message;

/// Where a message goes, and whether to commit it. It and its texts last until the next use of the
/// scratch that holds it, whatever happens to the engine or the message.
#[cfg_attr(true, repr(transparent))] // Out of cbindgen's sight, so that C sees an opaque type.
pub struct trommel_outcome(pub(crate) Outcome);

/// What is known of a delivery. Expect new bits.
pub type trommel_delivery_flags = u32;

/// The subscription is durable.
pub const TROMMEL_DELIVERY_DURABLE: trommel_delivery_flags = 1;
/// If this delivery fails, so does the publication (PMSGDLV, NPMSGDLV).
pub const TROMMEL_DELIVERY_REQUIRED: trommel_delivery_flags = 2;
/// A copy that its queue refuses may go to the dead-letter queue, which counts as delivered.
pub const TROMMEL_DELIVERY_USE_DLQ: trommel_delivery_flags = 4;

/// A copy that the host is to put for one subscriber.
#[repr(C)]
pub struct trommel_delivery {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// The subscription's id, for trommel_outcome_settle.
    id: u64,
    /// The caller's own 64 bits.
    user_data: u64,
    /// The subscription's name.
    name: trommel_text,
    /// The queue to put the copy to. It is empty if the subscription named none.
    destination: trommel_text,
    /// Its queue manager. It is empty for the local one.
    queue_manager: trommel_text,
    /// The subscription's USERDATA.
    sub_user_data: trommel_text,
    /// What is known of it.
    flags: trommel_delivery_flags,
    /// Zero.
    reserved: u32,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_delivery {}

/// A copy that the host is to send to another node, whose proxy subscription matches.
#[repr(C)]
pub struct trommel_forward {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// Its id, for trommel_outcome_settle.
    id: u64,
    /// The node's name.
    node: trommel_text,
    /// The cluster through which it goes. It is empty for a parent or child.
    cluster: trommel_text,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_forward {}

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

/// Fills `delivery`, which the caller has initialised with TROMMEL_INIT, for one subscriber.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_outcome_delivery(
    outcome: Option<&trommel_outcome>,
    index: usize,
    delivery: *mut trommel_delivery,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let outcome = &required(outcome, "outcome")?.0;
        let to = in_range(outcome.subscriber(index), index)?;
        let flag = |holds, flag| if holds { flag } else { 0 };
        let filled = trommel_delivery {
            size: 0,
            id: to.id().get(),
            user_data: to.user_data(),
            name: trommel_text::lent(to.name()),
            destination: trommel_text::lent(to.destination()),
            queue_manager: trommel_text::lent(to.queue_manager()),
            sub_user_data: trommel_text::lent(to.sub_user_data()),
            flags: flag(to.is_durable(), TROMMEL_DELIVERY_DURABLE)
                | flag(to.is_required(), TROMMEL_DELIVERY_REQUIRED)
                | flag(outcome.publication().uses_dead_letter_queue(), TROMMEL_DELIVERY_USE_DLQ),
            reserved: 0,
        };
        // SAFETY: C passes a struct as long as it says.
        unsafe { filled.write(delivery, "delivery") }
    })
}

/// Fills `md`, whose `StrucId` and `Version` the caller has set, with the descriptor to put one
/// subscriber's copy with. `message` is the one that was processed; the copy has its buffer.
///
/// Report options are cleared, so that fan-out does not multiply COA and COD, and so are `MsgId`
/// and `BackoutCount`. Priority, persistence and `CorrelId` follow the subscription.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_outcome_delivery_md(
    outcome: Option<&trommel_outcome>,
    index: usize,
    message: Option<&trommel_message>,
    md: *mut c_void,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let to = in_range(required(outcome, "outcome")?.0.subscriber(index), index)?;
        // SAFETY: C passes an MQMD.
        unsafe { write_md(to.md(required(message, "message")?.inner.md()), md) }
    })
}

/// How many other nodes get a copy.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_forward_count(outcome: Option<&trommel_outcome>) -> usize {
    get(0, || Some(outcome?.0.publication().forwards().len()))
}

/// Fills `forward`, which the caller has initialised with TROMMEL_INIT, for one other node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_outcome_forward(
    outcome: Option<&trommel_outcome>,
    index: usize,
    forward: *mut trommel_forward,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let to = in_range(required(outcome, "outcome")?.0.publication().forward(index), index)?;
        let filled = trommel_forward {
            size: 0,
            id: to.id().get(),
            node: trommel_text::lent(to.node()),
            cluster: trommel_text::lent(to.cluster().unwrap_or_default()),
        };
        // SAFETY: C passes a struct as long as it says.
        unsafe { filled.write(forward, "forward") }
    })
}

/// Takes the ids of the deliveries and forwards that could not be put. TROMMEL_OK means commit.
/// Anything else means back out; the reason is 2502 if the topic demands one of those deliveries.
/// `failed` may be NULL if `count` is 0.
///
/// It judges subscribers and forwards only. A trommel_put has `required`, whatever its kind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_outcome_settle(
    outcome: Option<&trommel_outcome>,
    failed: *const u64,
    count: usize,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        // SAFETY: C passes that many ids, and a `SubscriptionId` is transparently its number.
        let failed = unsafe { array(failed.cast::<SubscriptionId>(), count, "failed") }?;
        Ok(required(outcome, "outcome")?.0.settle(failed)?)
    })
}

/// The outcome as a line of `trommel run`, without `id` and `puts`. Free it with
/// trommel_string_free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_json(
    outcome: Option<&trommel_outcome>,
    json: Option<&mut *mut c_char>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let json = output(json, "json")?;
        *json = new_json(&required(outcome, "outcome")?.0)?;
        Ok(())
    })
}
