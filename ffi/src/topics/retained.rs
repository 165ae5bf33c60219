//! Retained publications.

use std::ptr;

use ::trommel_engine::{Engine, Error, Replay, SubscriptionId};

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::status::trommel_status;
use crate::boundary::text::trommel_text;
use crate::boundary::{call, free, get, in_range, new_handle, output, required, write_optional};
use crate::engine::trommel_engine;
use crate::message::trommel_message;
use crate::outcome::trommel_outcome;

/// Retained publications that the host is to deliver, in the order of their topics.
pub struct trommel_replay(pub(crate) Replay);

/// 1 if the message is to be retained once its puts are committed, or else 0. Tell that to the node
/// that gets a forward of it, which passes it to trommel_message_set_retain.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_retains(outcome: Option<&trommel_outcome>) -> u32 {
    get(0, || Some(outcome?.0.publication().is_to_be_retained().into()))
}

/// Stores a message as its topic's retained publication, if its outcome says so, and otherwise does
/// nothing. Call it after the commit. With a state file, a persistent one is on disk when this
/// returns. It fails with 2479 only if others have filled the store since it was processed.
/// Then deliver trommel_engine_replay_missed.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_retain(
    engine: Option<&trommel_engine>,
    message: Option<&trommel_message>,
    outcome: Option<&trommel_outcome>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let (engine, message) = (required(engine, "engine")?, required(message, "message")?);
        Ok(engine.0.retain(&message.inner, &required(outcome, "outcome")?.0)?)
    })
}

/// Removes the retained publications on the topics that `pattern` matches, as CLEAR TOPICSTR does.
/// `*count` gets how many there were. `count` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_clear_retained(
    engine: Option<&trommel_engine>,
    pattern: trommel_text,
    mut count: Option<&mut usize>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        write_optional(count.as_deref_mut(), 0);
        let topics = required(engine, "engine")?.0.topics();
        write_optional(count, topics.clear_retained(pattern.str("pattern")?)?);
        Ok(())
    })
}

fn hand_out(
    engine: Option<&trommel_engine>,
    replay: Option<&mut *mut trommel_replay>,
    make: impl FnOnce(&Engine) -> Result<Result<Replay, Error>, Failure>,
) -> Result<(), Failure> {
    let replay = output(replay, "replay")?;
    *replay = new_handle(trommel_replay(make(&required(engine, "engine")?.0)??));
    Ok(())
}

/// The retained publications that a new subscription is owed. Call it right after subscribing, and
/// free the replay with trommel_replay_free. It is empty on a second call, and after resuming.
///
/// If the selector fails on one, as with 2554, so does this, and the subscription is removed again.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_replay(
    engine: Option<&trommel_engine>,
    id: u64,
    replay: Option<&mut *mut trommel_replay>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        hand_out(engine, replay, |engine| Ok(engine.replay(SubscriptionId::from_raw(id))))
    })
}

/// The retained publications that subscriptions have missed, because they were made between the
/// processing of one and its trommel_engine_retain. If other threads subscribe, call it after that.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_replay_missed(
    engine: Option<&trommel_engine>,
    replay: Option<&mut *mut trommel_replay>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || hand_out(engine, replay, |engine| Ok(Ok(engine.replay_missed()))))
}

/// As MQSUBRQ: the retained publications of a subscription with TROMMEL_SUBSCRIPTION_ON_REQUEST.
/// It fails with 2437 if there are none.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_request(
    engine: Option<&trommel_engine>,
    id: u64,
    replay: Option<&mut *mut trommel_replay>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        hand_out(engine, replay, |engine| Ok(engine.request(SubscriptionId::from_raw(id))))
    })
}

/// The retained publications that another node is owed for the proxies that it has sent since the
/// last call. Each has a forward to that node as its one put, and is to be retained there.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_replay_to_node(
    engine: Option<&trommel_engine>,
    node: trommel_text,
    replay: Option<&mut *mut trommel_replay>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        hand_out(engine, replay, |engine| {
            Ok(engine.topics().replay_to_node(node.str("node")?).map(Replay::from))
        })
    })
}

/// For a replay of which a copy could be neither put nor dead-lettered. It removes the subscription
/// if that is new, and always fails: with 2526, the reason to give the subscriber.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_abandon(
    engine: Option<&trommel_engine>,
    replay: Option<&trommel_replay>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        Err(required(engine, "engine")?.0.abandon(&required(replay, "replay")?.0).into())
    })
}

/// How many publications it has.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_replay_count(replay: Option<&trommel_replay>) -> usize {
    get(0, || Some(replay?.0.copies().len()))
}

/// One publication, which you free, and its outcome, which belongs to the replay. Take the bytes of
/// its put from trommel_outcome_put_bytes, which adds the topic and the property MQIsRetained.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_replay_get(
    replay: Option<&trommel_replay>,
    index: usize,
    message: Option<&mut *mut trommel_message>,
    outcome: Option<&mut *const trommel_outcome>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let (message, outcome) = (output(message, "message"), output(outcome, "outcome"));
        let (message, outcome) = (message?, outcome?);
        let (copy, decided) = in_range(required(replay, "replay")?.0.copy(index), index)?;
        *message = new_handle(trommel_message::new(copy.clone()));
        *outcome = ptr::from_ref(decided).cast();
        Ok(())
    })
}

/// Frees a replay, with its outcomes.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_replay_free(replay: Option<Box<trommel_replay>>) {
    free(replay);
}
