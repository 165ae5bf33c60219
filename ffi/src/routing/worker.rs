//! A worker thread's end of the priority queues.

use std::ffi::c_char;
use std::sync::Arc;

use ::trommel_engine::Reason;
use ::trommel_engine::routing::internal::Detached;
use ::trommel_engine::routing::{Delivery, PriorityQueues, TakeError};

use crate::boundary::error::trommel_error;
use crate::boundary::status::{TROMMEL_CLOSED, TROMMEL_IN_USE, TROMMEL_NO_MESSAGE, trommel_status};
use crate::boundary::text::lend;
use crate::boundary::{call, choose, free, get, new_handle, output, required};
use crate::engine::trommel_engine;
use crate::routing::queues::timeout;

/// Takes messages from an engine's priority queues, one at a time. Each thread has its own.
pub struct trommel_worker {
    queues: Arc<PriorityQueues<u64>>,
    held: Option<Detached<u64>>,
}

impl Drop for trommel_worker {
    fn drop(&mut self) {
        if let Some(held) = self.held.take() {
            held.attach(&self.queues).fail();
        }
    }
}

/// How a worker is done with a message.
pub type trommel_ending = u32;

/// It is finished, and the next message of its context can start.
pub const TROMMEL_ACKNOWLEDGE: trommel_ending = 0;
/// It can be taken again at once. An EOIO message stays first, and an EO message goes to the end.
pub const TROMMEL_RETRY: trommel_ending = 1;
/// It is given up, and the next message of its context can start.
pub const TROMMEL_CANCEL: trommel_ending = 2;
/// It is set aside until trommel_engine_retry_failed or trommel_engine_cancel_failed. An EOIO
/// message blocks its own context meanwhile.
pub const TROMMEL_FAIL: trommel_ending = 3;

type End = fn(Delivery<'_, u64>);

const ENDINGS: [(trommel_ending, End); 4] = [
    (TROMMEL_ACKNOWLEDGE, |delivery| _ = delivery.acknowledge()),
    (TROMMEL_RETRY, |delivery| delivery.retry()),
    (TROMMEL_CANCEL, |delivery| _ = delivery.cancel()),
    (TROMMEL_FAIL, |delivery| delivery.fail()),
];

/// Makes a worker. It starts no thread.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_worker_new(
    engine: Option<&trommel_engine>,
    worker: Option<&mut *mut trommel_worker>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let worker = output(worker, "worker")?;
        let queues = required(engine, "engine")?.0.queues().clone();
        *worker = new_handle(trommel_worker { queues, held: None });
        Ok(())
    })
}

/// Takes the message whose turn it is, and gives its token. It waits for `timeout_ms`, or for ever
/// if that is negative, and then returns TROMMEL_NO_MESSAGE. TROMMEL_CLOSED means that the worker
/// should end. One that still holds a message gets TROMMEL_IN_USE.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_worker_take(
    worker: Option<&mut trommel_worker>,
    timeout_ms: i32,
    token: Option<&mut u64>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let (worker, token) = (required(worker, "worker")?, required(token, "token")?);
        if worker.held.is_some() {
            let text = "the worker still holds a message; call trommel_worker_finish first";
            return Err(trommel_error::new(TROMMEL_IN_USE, Reason::CALL_IN_PROGRESS, text));
        }
        let taken = worker.queues.take(timeout(timeout_ms)).map_err(|cause| {
            let status =
                if cause == TakeError::Closed { TROMMEL_CLOSED } else { TROMMEL_NO_MESSAGE };
            trommel_error::new(status, cause.reason(), cause)
        })?;
        *token = *taken.token();
        worker.held = Some(taken.detach());
        Ok(())
    })
}

/// The queue of the message that a worker holds. The text lasts until it is finished.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_worker_queue(worker: Option<&trommel_worker>) -> *const c_char {
    lend(None, || Some(worker?.held.as_ref()?.queue().as_str()))
}

/// How often the message that a worker holds has been taken, this time included.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_worker_attempt(worker: Option<&trommel_worker>) -> u32 {
    get(0, || Some(worker?.held.as_ref()?.attempt()))
}

/// Lets go of the message that a worker holds. Without one it returns TROMMEL_NO_MESSAGE.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_worker_finish(
    worker: Option<&mut trommel_worker>,
    ending: trommel_ending,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let (worker, end) = (required(worker, "worker")?, choose(ending, &ENDINGS, "ending")?);
        let held = worker.held.take().ok_or_else(|| {
            let text = "the worker holds no message";
            trommel_error::new(TROMMEL_NO_MESSAGE, Reason::NO_MSG_AVAILABLE, text)
        })?;
        end(held.attach(&worker.queues));
        Ok(())
    })
}

/// Frees a worker. A message that it still holds has failed, as with TROMMEL_FAIL.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_worker_free(worker: Option<Box<trommel_worker>>) {
    free(worker);
}
