//! Making, resuming, altering and ending subscriptions.

use ::trommel_engine::SubscriptionId;
use ::trommel_engine::topics::OpenMode;

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::{trommel_reason, trommel_status};
use crate::boundary::{array_mut, call, choose, get, required, write_optional};
use crate::engine::trommel_engine;
use crate::topics::subscription::trommel_subscription;

/// What trommel_engine_sub may do, as the options of MQSUB say it.
pub type trommel_sub_mode = u32;

/// Make a new subscription; 2432 if the name is taken.
pub const TROMMEL_SUB_CREATE: trommel_sub_mode = 0;
/// Take up an existing one as it is, except for any new `user_data`; 2428 if there is none.
pub const TROMMEL_SUB_RESUME: trommel_sub_mode = 1;
/// Resume, and change the fields that are set. Topic, selector and flags cannot change.
pub const TROMMEL_SUB_ALTER: trommel_sub_mode = 2;
/// Whichever of the two applies.
pub const TROMMEL_SUB_CREATE_OR_RESUME: trommel_sub_mode = 3;
/// Whichever of the two applies.
pub const TROMMEL_SUB_CREATE_OR_ALTER: trommel_sub_mode = 4;

const MODES: [(trommel_sub_mode, OpenMode); 5] = [
    (TROMMEL_SUB_CREATE, OpenMode::Create),
    (TROMMEL_SUB_RESUME, OpenMode::Resume),
    (TROMMEL_SUB_ALTER, OpenMode::Alter),
    (TROMMEL_SUB_CREATE_OR_RESUME, OpenMode::CreateOrResume),
    (TROMMEL_SUB_CREATE_OR_ALTER, OpenMode::CreateOrAlter),
];

/// Makes a subscription, as DEFINE SUB does. Its id is never 0 and never reused. With a state file,
/// a durable one is on disk when this returns. `id` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_subscribe(
    engine: Option<&trommel_engine>,
    subscription: *const trommel_subscription,
    mut id: Option<&mut u64>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        write_optional(id.as_deref_mut(), 0);
        let engine = &required(engine, "engine")?.0;
        // SAFETY: C passes a struct as long as it says.
        let wanted = unsafe { trommel_subscription::read_required(subscription, "subscription") }?;
        write_optional(id, engine.subscribe(wanted.to_rust()?)?.get());
        Ok(())
    })
}

/// Makes `count` subscriptions far faster than one by one, on the validation threads.
///
/// Those that are accepted take effect together, even if others are refused. A refused one has the
/// id 0, and the call returns the first refusal, with trommel_error_index. `ids` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_subscribe_all(
    engine: Option<&trommel_engine>,
    subscriptions: *const trommel_subscription,
    count: usize,
    ids: *mut u64,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        // SAFETY: C passes NULL or room for `count` ids.
        let ids = unsafe { array_mut(ids, count, "ids") }.unwrap_or_default();
        ids.fill(0);
        let engine = &required(engine, "engine")?.0;
        // SAFETY: C passes `count` structs.
        let given =
            unsafe { trommel_subscription::read_array(subscriptions, count, "subscriptions") }?;
        let wanted = given
            .into_iter()
            .enumerate()
            .map(|(index, one)| one.to_rust().map_err(|failure| failure.at_index(index)));
        let results = engine.subscribe_all(wanted.collect::<Result<Vec<_>, _>>()?);
        for (place, result) in ids.iter_mut().zip(&results) {
            *place = result.as_ref().map_or(0, |id| id.get());
        }
        results.into_iter().enumerate().try_for_each(|(index, result)| {
            result.map(drop).map_err(|cause| Failure::from(cause).at_index(index))
        })
    })
}

/// Creates, resumes or alters a subscription as MQSUB does, and holds it open until
/// trommel_engine_close. While it is open, opening it again fails with 2429.
///
/// `*warning` is 2551 if it has a content filter and no provider is active, or else 0. `warning`
/// may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_sub(
    engine: Option<&trommel_engine>,
    subscription: *const trommel_subscription,
    mode: trommel_sub_mode,
    id: Option<&mut u64>,
    mut warning: Option<&mut trommel_reason>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        write_optional(warning.as_deref_mut(), 0);
        let id = required(id, "id")?;
        *id = 0;
        let topics = required(engine, "engine")?.0.topics();
        // SAFETY: C passes a struct as long as it says.
        let wanted = unsafe { trommel_subscription::read_required(subscription, "subscription") }?;
        let opened = topics.open(wanted.to_rust()?, choose(mode, &MODES, "mode")?)?;
        *id = opened.id().get();
        write_optional(warning, opened.warning().code());
        Ok(())
    })
}

/// Lets go of a subscription, as MQCLOSE does. A durable one goes on matching; any other ends.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_close(
    engine: Option<&trommel_engine>,
    id: u64,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        Ok(required(engine, "engine")?.0.topics().close(SubscriptionId::from_raw(id))?)
    })
}

/// Removes a subscription, durable or not, or returns TROMMEL_NOT_FOUND. Only a message whose
/// processing began before this call returned can still report it.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_unsubscribe(
    engine: Option<&trommel_engine>,
    id: u64,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || Ok(required(engine, "engine")?.0.unsubscribe(SubscriptionId::from_raw(id))?))
}

/// Removes the subscriptions that have expired. They stop matching on time by themselves; this
/// frees their memory and their proxies.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_remove_expired(
    engine: Option<&trommel_engine>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || Ok(required(engine, "engine")?.0.topics().remove_expired().map(drop)?))
}

/// How many subscriptions the engine holds.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_subscription_count(engine: Option<&trommel_engine>) -> usize {
    get(0, || Some(engine?.0.topics().subscription_count()))
}
