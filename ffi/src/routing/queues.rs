//! An engine's in-memory priority queues: putting, watching and shutting down.

use std::ffi::c_char;
use std::time::Duration;

use ::trommel_engine::Reason;
use ::trommel_engine::routing::{Leftovers, PriorityQueues, QueueName, QueueState, QueueStatus};

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::{TROMMEL_NO_MESSAGE, TROMMEL_REFUSED, trommel_status};
use crate::boundary::text::{lend, trommel_text};
use crate::boundary::{call, free, get, in_range, new_handle, output, required, write_optional};
use crate::engine::trommel_engine;

/// What a priority queue is doing. Expect new states.
pub type trommel_queue_state = u32;

/// It has no unfinished message.
pub const TROMMEL_QUEUE_EMPTY: trommel_queue_state = 0;
/// Its messages wait for a worker.
pub const TROMMEL_QUEUE_READY: trommel_queue_state = 1;
/// A message is in flight.
pub const TROMMEL_QUEUE_RUNNING: trommel_queue_state = 2;
/// It waits until earlier messages of its EOIO context, in another queue, have finished.
pub const TROMMEL_QUEUE_STOPPED: trommel_queue_state = 3;
/// A message has failed. That blocks an EOIO queue, but no other.
pub const TROMMEL_QUEUE_FAILED: trommel_queue_state = 4;

/// A priority queue's depth, state and counts. EO queues that share a prefix count as one.
#[repr(C)]
pub struct trommel_queue_status {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// The queue, or only a prefix. It is NUL-terminated.
    name: [c_char; 28],
    /// What it is doing.
    state: trommel_queue_state,
    /// Its unfinished messages: waiting, in flight or failed.
    depth: u64,
    /// How many of those workers hold.
    in_flight: u64,
    /// How many of those have failed.
    failed: u64,
    /// How many messages it has accepted. An EOIO queue's counts end when its context empties.
    accepted: u64,
    /// How many were acknowledged.
    acknowledged: u64,
    /// How many were cancelled, or handed back at shutdown.
    cancelled: u64,
    /// How many retries there were.
    retried: u64,
}

// SAFETY: it starts with `size`, and holds only integers.
unsafe impl SizePrefixed for trommel_queue_status {}

impl From<&QueueStatus> for trommel_queue_status {
    fn from(status: &QueueStatus) -> trommel_queue_status {
        let name = status.name.as_str().as_bytes();
        trommel_queue_status {
            size: 0,
            name: std::array::from_fn(|at| name.get(at).map_or(0, |&byte| byte as c_char)),
            state: match status.state {
                QueueState::Ready => TROMMEL_QUEUE_READY,
                QueueState::Running => TROMMEL_QUEUE_RUNNING,
                QueueState::Stopped => TROMMEL_QUEUE_STOPPED,
                QueueState::Failed => TROMMEL_QUEUE_FAILED,
                _ => TROMMEL_QUEUE_EMPTY,
            },
            depth: status.depth,
            in_flight: status.in_flight,
            failed: status.failed,
            accepted: status.accepted,
            acknowledged: status.acknowledged,
            cancelled: status.cancelled,
            retried: status.retried,
        }
    }
}

/// The statuses of some priority queues, at one moment.
pub struct trommel_queue_list(Vec<QueueStatus>);

/// The messages that a shutdown hands back.
pub struct trommel_leftovers(Leftovers<u64>);

/// Negative means for ever, as MQWI_UNLIMITED does.
pub(crate) fn timeout(milliseconds: i32) -> Duration {
    u64::try_from(milliseconds).map_or(Duration::MAX, Duration::from_millis)
}

fn queues(engine: Option<&trommel_engine>) -> Result<&PriorityQueues<u64>, Failure> {
    Ok(required(engine, "engine")?.0.queues())
}

fn queue_name(queue: trommel_text) -> Result<QueueName, Failure> {
    Ok(queue.str("queue")?.parse()?)
}

/// Adds a token of the caller's to the end of a priority queue, such as a trommel_placement's.
/// The queues are in memory and are not durable.
///
/// If there is no room it waits for `timeout_ms`, or for ever if that is negative, and then refuses
/// with MQRC_Q_FULL. Closed queues refuse with MQRC_Q_MGR_STOPPING. The order of an EOIO context is
/// the order of these calls.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_enqueue(
    engine: Option<&trommel_engine>,
    queue: trommel_text,
    token: u64,
    timeout_ms: i32,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let put = queues(engine)?.put(&queue_name(queue)?, token, timeout(timeout_ms));
        put.map_err(|cause| trommel_error::new(TROMMEL_REFUSED, cause.reason(), cause))
    })
}

/// Fills `status`, which the caller has initialised with TROMMEL_INIT, for one queue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_queue_status(
    engine: Option<&trommel_engine>,
    queue: trommel_text,
    status: *mut trommel_queue_status,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let found = queues(engine)?.status(&queue_name(queue)?);
        // SAFETY: C passes a struct as long as it says.
        unsafe { trommel_queue_status::from(&found).write(status, "status") }
    })
}

/// Lists the queues that hold messages of one EOIO context. If `eoio_context` is absent, it lists
/// each prefix that has had a message and then each EOIO queue that has one now.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_list_queues(
    engine: Option<&trommel_engine>,
    eoio_context: trommel_text,
    list: Option<&mut *mut trommel_queue_list>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let (list, queues) = (output(list, "list")?, queues(engine)?);
        let context = eoio_context.optional("eoio_context")?;
        let found = context.map_or_else(|| queues.statuses(), |name| queues.find_context(name));
        *list = new_handle(trommel_queue_list(found));
        Ok(())
    })
}

/// How many queues a list has.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_queue_list_count(list: Option<&trommel_queue_list>) -> usize {
    get(0, || Some(list?.0.len()))
}

/// Fills `status`, which the caller has initialised with TROMMEL_INIT, for one queue of a list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_queue_list_get(
    list: Option<&trommel_queue_list>,
    index: usize,
    status: *mut trommel_queue_status,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let found = in_range(required(list, "list")?.0.get(index), index)?;
        // SAFETY: C passes a struct as long as it says.
        unsafe { trommel_queue_status::from(found).write(status, "status") }
    })
}

/// Frees a list.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_queue_list_free(list: Option<Box<trommel_queue_list>>) {
    free(list);
}

fn first_failed(token: Option<u64>, place: &mut u64) -> Result<(), Failure> {
    let none = || {
        let text = "the queue has no failed message";
        trommel_error::new(TROMMEL_NO_MESSAGE, Reason::NO_MSG_AVAILABLE, text)
    };
    *place = token.ok_or_else(none)?;
    Ok(())
}

/// Gives the token of a queue's oldest failed message, or returns TROMMEL_NO_MESSAGE.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_find_failed(
    engine: Option<&trommel_engine>,
    queue: trommel_text,
    token: Option<&mut u64>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let token = required(token, "token")?;
        first_failed(queues(engine)?.failed(&queue_name(queue)?).first().copied(), token)
    })
}

/// As trommel_engine_find_failed, and cancels that message, so that its context goes on.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_cancel_failed(
    engine: Option<&trommel_engine>,
    queue: trommel_text,
    token: Option<&mut u64>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let token = required(token, "token")?;
        first_failed(queues(engine)?.cancel_failed(&queue_name(queue)?), token)
    })
}

/// Lets the failed messages of a queue be taken again. `retried` may be NULL. It gets their number.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_retry_failed(
    engine: Option<&trommel_engine>,
    queue: trommel_text,
    retried: Option<&mut usize>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        write_optional(retried, queues(engine)?.retry_failed(&queue_name(queue)?));
        Ok(())
    })
}

/// Refuses further messages, for good. Workers go on with those accepted, and get TROMMEL_CLOSED
/// when there is none for them. Freeing the engine does this too.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_close_queues(engine: Option<&trommel_engine>) {
    get(None, || Some(engine.map(|engine| engine.0.queues().close())));
}

/// Closes the queues, lets no more messages be taken, waits up to `timeout_ms` for those in flight,
/// and hands back all that is unfinished. Free the list with trommel_leftovers_free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_shut_down_queues(
    engine: Option<&trommel_engine>,
    timeout_ms: i32,
    leftovers: Option<&mut *mut trommel_leftovers>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let leftovers = output(leftovers, "leftovers")?;
        *leftovers = new_handle(trommel_leftovers(queues(engine)?.shutdown(timeout(timeout_ms))));
        Ok(())
    })
}

/// How many messages were waiting or had failed. Those of each context are in order.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_leftovers_count(leftovers: Option<&trommel_leftovers>) -> usize {
    get(0, || Some(leftovers?.0.messages.len()))
}

/// The token of one of them.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_leftovers_token(
    leftovers: Option<&trommel_leftovers>,
    index: usize,
) -> u64 {
    get(0, || Some(leftovers?.0.messages.get(index)?.1))
}

/// The queue of one of them. The text belongs to the list.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_leftovers_queue(
    leftovers: Option<&trommel_leftovers>,
    index: usize,
) -> *const c_char {
    lend(None, || Some(leftovers?.0.messages.get(index)?.0.as_str()))
}

/// How many messages were still in flight, or behind one that was. If any, shut down again later.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_leftovers_outstanding(leftovers: Option<&trommel_leftovers>) -> usize {
    get(0, || Some(leftovers?.0.outstanding))
}

/// Frees a list.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_leftovers_free(leftovers: Option<Box<trommel_leftovers>>) {
    free(leftovers);
}
