//! Publish/subscribe commands in an MQRFH2 `psc` folder.

use std::ptr;

use ::trommel_engine::topics::Completion;

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::status::{TROMMEL_REFUSED, trommel_reason, trommel_status};
use crate::boundary::{call, new_handle, output, required, write_optional};
use crate::engine::trommel_engine;
use crate::message::trommel_message;
use crate::outcome::trommel_outcome;
use crate::scratch::{Lease, trommel_scratch};
use crate::topics::retained::trommel_replay;

/// Carries out the command in a message's `psc` folder.
///
/// On TROMMEL_OK and on TROMMEL_REFUSED, `*reply` is the `pscr` answer to put to the command's
/// `ReplyToQ`. Read it with trommel_message_md and trommel_message_buffer, and free it.
///
/// A Publish command also sets `*outcome`, which is otherwise NULL. Make its puts and put the reply
/// in one unit of work, and then call trommel_engine_retain.
///
/// On TROMMEL_OK, `*replay` has the retained publications that a RegSub or ReqUpdate gets. Deliver
/// them, and free it. `*warning` is the reason of a warning, or 0. `warning` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_command(
    engine: Option<&trommel_engine>,
    message: Option<&trommel_message>,
    scratch: *mut trommel_scratch,
    reply: Option<&mut *mut trommel_message>,
    outcome: Option<&mut *const trommel_outcome>,
    replay: Option<&mut *mut trommel_replay>,
    mut warning: Option<&mut trommel_reason>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        write_optional(warning.as_deref_mut(), 0);
        let outputs =
            (output(reply, "reply"), output(outcome, "outcome"), output(replay, "replay"));
        let (reply, outcome, replay) = (outputs.0?, outputs.1?, outputs.2?);
        let (engine, message) = (required(engine, "engine")?, required(message, "message")?);
        // SAFETY: C passes a scratch.
        let mut scratch = unsafe { Lease::take(scratch) }?;
        let (answer, published) = engine.0.command(&message.inner, &mut scratch.engine);
        *outcome = published.map_or(ptr::null(), |decided| ptr::from_ref(decided).cast());
        *reply = new_handle(trommel_message::new(answer.to_message()));
        if let Some(cause) = answer.cause().filter(|_| answer.completion() == Completion::Error) {
            let mut failure = Failure::from(cause.clone());
            failure.status = TROMMEL_REFUSED;
            return Err(failure);
        }
        *replay = new_handle(trommel_replay(answer.replay().clone().into()));
        write_optional(warning, answer.reason().code());
        Ok(())
    })
}
