//! What the priority filters made of a message.

use trommel_engine::routing::Placement;

use crate::boundary::error::trommel_error;
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::trommel_status;
use crate::boundary::text::trommel_text;
use crate::boundary::{call, required};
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

/// Fills `placement`, which the caller has initialised with TROMMEL_INIT. Where a router or an
/// exchange carries the message, its priority queue gets no put.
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
