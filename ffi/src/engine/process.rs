//! Handing messages to the engine.

use std::ptr;

use ::trommel_engine::PublishOptions;

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::trommel_status;
use crate::boundary::text::trommel_text;
use crate::boundary::{array, array_mut, call, check_flags, output, required};
use crate::engine::trommel_engine;
use crate::message::{batch, trommel_message};
use crate::outcome::{trommel_outcome, verdict};
use crate::scratch::{Lease, trommel_scratch};

/// Switches for one publication, to be joined with `|`.
pub type trommel_publish_flags = u32;

/// It stays on this node, as with MQPMO_SCOPE_QMGR.
pub const TROMMEL_PUBLISH_LOCAL_ONLY: trommel_publish_flags = 1;
/// If it goes nowhere, trommel_outcome_warning is 2550, as with MQPMO_WARN_IF_NO_SUBS_MATCHED.
pub const TROMMEL_PUBLISH_WARN_IF_UNMATCHED: trommel_publish_flags = 2;
/// Another member of a cluster forwarded it.
pub const TROMMEL_PUBLISH_VIA_CLUSTER: trommel_publish_flags = 4;

/// Where a publication comes from, and how far it may go.
#[repr(C)]
pub struct trommel_publish_options {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// Switches.
    flags: trommel_publish_flags,
    /// Zero.
    reserved: u32,
    /// The parent or child that forwarded it.
    neighbour: trommel_text,
    /// The names of the nodes it has passed. If this node is one, it fails with 2541.
    route: *const trommel_text,
    /// How many there are.
    route_count: usize,
    /// The topic hosts that are down. It goes to one of them only if there is no other.
    unreachable: *const trommel_text,
    /// How many there are.
    unreachable_count: usize,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_publish_options {}

/// # Safety
/// `options` is NULL or a struct as long as it says.
unsafe fn with_options(
    options: *const trommel_publish_options,
    work: impl FnOnce(&PublishOptions<'_>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    // SAFETY: the caller's promise is the same.
    let given = unsafe { trommel_publish_options::read(options, "options") }?;
    let known = TROMMEL_PUBLISH_LOCAL_ONLY
        | TROMMEL_PUBLISH_WARN_IF_UNMATCHED
        | TROMMEL_PUBLISH_VIA_CLUSTER;
    check_flags(given.flags, known, "flags")?;
    check_flags(given.reserved, 0, "reserved")?;

    // SAFETY: C passes that many names.
    let nodes = unsafe { array(given.route, given.route_count, "route") }?;
    // Only a route of unusual length allocates.
    let (mut short, mut long) = ([""; 16], Vec::new());
    let route = short.get_mut(..nodes.len()).unwrap_or_else(|| {
        long.resize(nodes.len(), "");
        &mut long
    });
    for (place, node) in route.iter_mut().zip(nodes) {
        *place = node.str("route")?;
    }

    // SAFETY: C passes that many names.
    let down = unsafe { array(given.unreachable, given.unreachable_count, "unreachable") }?;
    let down = down.iter().map(|node| node.str("unreachable")).collect::<Result<Vec<_>, _>>()?;

    let options = PublishOptions::new()
        .unreachable(&down)
        .route(route)
        .local_only(given.flags & TROMMEL_PUBLISH_LOCAL_ONLY != 0)
        .warn_if_unmatched(given.flags & TROMMEL_PUBLISH_WARN_IF_UNMATCHED != 0);
    let options =
        match (given.neighbour.optional("neighbour")?, given.flags & TROMMEL_PUBLISH_VIA_CLUSTER) {
            (None, 0) => options,
            (None, _) => options.via_cluster(),
            (Some(name), 0) => options.via_neighbour(name),
            (Some(_), _) => {
                return Err(trommel_error::invalid(
                    "a publication comes from a `neighbour` or a cluster, not both",
                ));
            }
        };
    work(&options)
}

/// # Safety
/// `scratch` is NULL or a scratch.
#[inline]
unsafe fn process(
    engine: Option<&trommel_engine>,
    message: Option<&trommel_message>,
    options: &PublishOptions<'_>,
    scratch: *mut trommel_scratch,
    outcome: &mut *const trommel_outcome,
) -> Result<(), Failure> {
    let (engine, message) = (required(engine, "engine")?, required(message, "message")?);
    // SAFETY: the caller's promise is the same.
    let mut scratch = unsafe { Lease::take(scratch) }?;
    let decided = engine.0.process_with(&message.inner, options, &mut scratch.engine);
    *outcome = ptr::from_ref(decided).cast();
    verdict(decided)
}

/// Decides where a message goes, on the caller's thread. It does no I/O.
///
/// TROMMEL_OK means make the outcome's puts and commit. TROMMEL_REFUSED means back out: there are
/// no puts, the error is the first fatal one, and `*outcome` is set and lists every error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_process(
    engine: Option<&trommel_engine>,
    message: Option<&trommel_message>,
    scratch: *mut trommel_scratch,
    outcome: Option<&mut *const trommel_outcome>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let outcome = output(outcome, "outcome")?;
        // SAFETY: C passes a scratch.
        unsafe { process(engine, message, &PublishOptions::new(), scratch, outcome) }
    })
}

/// As trommel_engine_process, with options. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_process_with(
    engine: Option<&trommel_engine>,
    message: Option<&trommel_message>,
    options: *const trommel_publish_options,
    scratch: *mut trommel_scratch,
    outcome: Option<&mut *const trommel_outcome>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let outcome = output(outcome, "outcome")?;
        // SAFETY: C passes a struct as long as it says, and a scratch.
        unsafe {
            with_options(options, |options| process(engine, message, options, scratch, outcome))
        }
    })
}

/// Processes `count` messages on the engine's evaluation threads, and fills `outcomes` in their
/// order. A refused message does not fail the call: see trommel_outcome_status.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_process_batch(
    engine: Option<&trommel_engine>,
    messages: *const *mut trommel_message,
    count: usize,
    scratch: *mut trommel_scratch,
    outcomes: *mut *const trommel_outcome,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    // SAFETY: the caller's promises are the same.
    unsafe {
        trommel_engine_process_batch_with(
            engine,
            messages,
            count,
            ptr::null(),
            scratch,
            outcomes,
            error,
        )
    }
}

/// As trommel_engine_process_batch, with the same options for every message. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_process_batch_with(
    engine: Option<&trommel_engine>,
    messages: *const *mut trommel_message,
    count: usize,
    options: *const trommel_publish_options,
    scratch: *mut trommel_scratch,
    outcomes: *mut *const trommel_outcome,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        // SAFETY: C passes room for `count` outcomes.
        let outcomes = unsafe { array_mut(outcomes, count, "outcomes") }?;
        outcomes.fill(ptr::null());
        let engine = &required(engine, "engine")?.0;
        // SAFETY: C passes a scratch and `count` messages.
        let (messages, mut scratch) = unsafe { (batch(messages, count)?, Lease::take(scratch)?) };
        let process = |options: &PublishOptions<'_>| {
            let decided = engine.process_batch_with(messages, options, &mut scratch.engine_batch);
            for (place, one) in outcomes.iter_mut().zip(decided) {
                *place = ptr::from_ref(one).cast();
            }
            Ok(())
        };
        // SAFETY: C passes a struct as long as it says.
        unsafe { with_options(options, process) }
    })
}
