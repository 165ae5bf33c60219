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

/// Carries out the command in a message's `psc` folder, for a host that retains nothing: RetainPub
/// gets the warning 2298.
///
/// On TROMMEL_OK and on TROMMEL_REFUSED, `*reply` is the `pscr` answer to put to the command's
/// `ReplyToQ`. Read it with trommel_message_md and trommel_message_buffer, and free it.
///
/// A Publish command also sets `*outcome`, which is otherwise NULL. Put its deliveries and the
/// reply in one unit of work. `*warning` is the reason of a warning, or 0. `warning` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_command(
    engine: Option<&trommel_engine>,
    message: Option<&trommel_message>,
    scratch: *mut trommel_scratch,
    reply: Option<&mut *mut trommel_message>,
    outcome: Option<&mut *const trommel_outcome>,
    warning: Option<&mut trommel_reason>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    // SAFETY: C passes a scratch.
    call(error, || unsafe { command(engine, message, scratch, reply, outcome, None, warning) })
}

/// As trommel_engine_command, for a host that calls trommel_engine_retain after a Publish command.
/// On TROMMEL_OK, `*replay` has the retained publications that a RegSub or ReqUpdate gets; free it.
/// `warning` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_command_retaining(
    engine: Option<&trommel_engine>,
    message: Option<&trommel_message>,
    scratch: *mut trommel_scratch,
    reply: Option<&mut *mut trommel_message>,
    outcome: Option<&mut *const trommel_outcome>,
    replay: Option<&mut *mut trommel_replay>,
    warning: Option<&mut trommel_reason>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let replay = Some(output(replay, "replay")?);
        // SAFETY: C passes a scratch.
        unsafe { command(engine, message, scratch, reply, outcome, replay, warning) }
    })
}

/// # Safety
/// `scratch` is NULL or a scratch.
unsafe fn command(
    engine: Option<&trommel_engine>,
    message: Option<&trommel_message>,
    scratch: *mut trommel_scratch,
    reply: Option<&mut *mut trommel_message>,
    outcome: Option<&mut *const trommel_outcome>,
    replay: Option<&mut *mut trommel_replay>,
    mut warning: Option<&mut trommel_reason>,
) -> Result<(), Failure> {
    write_optional(warning.as_deref_mut(), 0);
    let (reply, outcome) = (output(reply, "reply"), output(outcome, "outcome"));
    let (reply, outcome) = (reply?, outcome?);
    let (engine, message) = (required(engine, "engine")?, required(message, "message")?);
    // SAFETY: the caller's promise is the same.
    let mut scratch = unsafe { Lease::take(scratch) }?;
    let (answer, published) = match replay.is_some() {
        true => engine.0.command_retaining(&message.inner, &mut scratch.engine),
        false => engine.0.command(&message.inner, &mut scratch.engine),
    };
    *outcome = published.map_or(ptr::null(), |decided| ptr::from_ref(decided).cast());
    *reply = new_handle(trommel_message::new(answer.to_message()));
    if let Some(cause) = answer.cause().filter(|_| answer.completion() == Completion::Error) {
        let mut failure = Failure::from(cause.clone());
        failure.status = TROMMEL_REFUSED;
        return Err(failure);
    }
    if let Some(replay) = replay {
        *replay = new_handle(trommel_replay(answer.replay().clone().into()));
    }
    write_optional(warning, answer.reason().code());
    Ok(())
}
