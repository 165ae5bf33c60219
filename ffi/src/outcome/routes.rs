//! The rest of an outcome: the priority queue, the bound queues and the copies.

use std::ffi::{c_char, c_void};

use trommel_engine::routing::Placement;

use crate::boundary::error::trommel_error;
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::trommel_status;
use crate::boundary::text::{lend, trommel_text};
use crate::boundary::{call, get, in_range, required};
use crate::message::mqmd::write_md;
use crate::message::trommel_message;
use crate::outcome::trommel_outcome;

/// What the priority filters made of a message. A text that does not apply is empty.
#[repr(C)]
pub struct trommel_placement {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// The priority queue, such as "XBT10000". It is empty for a message that is not queued.
    queue: trommel_text,
    /// The queue's first four characters.
    prefix: trommel_text,
    /// The filter that won.
    filter: trommel_text,
    /// The real queue that this filter names.
    destination: trommel_text,
    /// The MQMD priority that this filter names, or -1.
    priority: i32,
    /// Zero.
    reserved: u32,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_placement {}

/// A copy that a replication rule asks for, ready for MQPUT.
#[repr(C)]
pub struct trommel_replica {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// The queue to put it to.
    queue: trommel_text,
    /// The rule's name.
    rule: trommel_text,
    /// The original's own buffer.
    buffer: *const c_void,
    /// Its length.
    length: usize,
    /// The MQOO_* options with which the queue must be open.
    open_options: i32,
    /// The MQPMO_* options for its context and message id. Add MQPMO_SYNCPOINT to them.
    put_options: i32,
    /// 1 if the original is to be backed out when this put fails, or else 0.
    must_duplicate: u32,
    /// Zero.
    reserved: u32,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_replica {}

/// Fills `placement`, which the caller has initialised with TROMMEL_INIT.
///
/// A best-effort message is not queued. Nor is one without XI attributes, in an engine that has
/// neither priority filters nor a `[priority]` table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_outcome_placement(
    outcome: Option<&trommel_outcome>,
    placement: *mut trommel_placement,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let placed = required(outcome, "outcome")?.0.priority();
        let text = |read: fn(&Placement) -> Option<&str>| {
            trommel_text::lent(placed.and_then(read).unwrap_or_default())
        };
        let filled = trommel_placement {
            size: 0,
            queue: text(|placed| Some(placed.queue().as_str())),
            prefix: text(|placed| Some(placed.prefix().as_str())),
            filter: text(Placement::filter),
            destination: text(Placement::destination),
            priority: placed.and_then(Placement::priority).unwrap_or(-1),
            reserved: 0,
        };
        // SAFETY: C passes a struct as long as it says.
        unsafe { filled.write(placement, "placement") }
    })
}

/// How many queues bindings and routers send the message to.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_queue_count(outcome: Option<&trommel_outcome>) -> usize {
    get(0, || Some(outcome?.0.queues().len()))
}

/// One of those queues. The message goes there unchanged.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_queue(
    outcome: Option<&trommel_outcome>,
    index: usize,
    length: Option<&mut usize>,
) -> *const c_char {
    lend(length, || outcome?.0.queues().get(index))
}

/// How many copies replication rules ask for.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_replica_count(outcome: Option<&trommel_outcome>) -> usize {
    get(0, || Some(outcome?.0.replicas().len()))
}

/// Describes one copy of `message`, which is the one that was processed. The caller has
/// initialised `replica` with TROMMEL_INIT, and has set `StrucId` and `Version` in `md`, which gets
/// the copy's descriptor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_outcome_replica(
    outcome: Option<&trommel_outcome>,
    index: usize,
    message: Option<&trommel_message>,
    replica: *mut trommel_replica,
    md: *mut c_void,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let copy = in_range(required(outcome, "outcome")?.0.replica(index), index)?;
        let buffer = required(message, "message")?.inner.buffer();
        let filled = trommel_replica {
            size: 0,
            queue: trommel_text::lent(copy.queue()),
            rule: trommel_text::lent(copy.rule()),
            buffer: buffer.as_ptr().cast(),
            length: buffer.len(),
            open_options: copy.open_options(),
            put_options: copy.put_options(),
            must_duplicate: copy.must_duplicate().into(),
            reserved: 0,
        };
        // SAFETY: C passes a struct as long as it says, and an MQMD.
        unsafe { filled.write(replica, "replica").and_then(|()| write_md(copy.md().clone(), md)) }
    })
}
