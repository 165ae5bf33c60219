//! Listing an engine's subscriptions.

use std::collections::HashMap;

use crate::boundary::error::trommel_error;
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::trommel_status;
use crate::boundary::text::trommel_text;
use crate::boundary::{call, free, get, in_range, new_handle, output, required};
use crate::engine::trommel_engine;

/// An engine's subscriptions at one moment, in the order they subscribed.
pub struct trommel_subscriptions(Vec<Listed>);

struct Listed {
    id: u64,
    user_data: u64,
    is_durable: bool,
    counts: [u64; 2],
    /// Each ends in a NUL.
    texts: [String; 5],
}

/// One subscription of a list. Its texts belong to the list, and those that it lacks are empty.
#[repr(C)]
pub struct trommel_subscription_info {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// Its id.
    id: u64,
    /// Its name.
    name: trommel_text,
    /// Its whole topic string.
    topic: trommel_text,
    /// Its selector, as it was given.
    selector: trommel_text,
    /// Its destination queue.
    destination: trommel_text,
    /// That queue's queue manager.
    queue_manager: trommel_text,
    /// The caller's 64 bits.
    user_data: u64,
    /// The messages for which it was a subscriber. It is 0 unless the configuration has
    /// `subscriptions = true` under `[counters]`.
    matched: u64,
    /// Likewise, the errors that outcomes listed for it.
    errors: u64,
    /// 1 if it is durable, or else 0.
    durable: u32,
    /// Zero.
    reserved: u32,
}

// SAFETY: it starts with `size`, and holds only integers and texts.
unsafe impl SizePrefixed for trommel_subscription_info {}

/// Lists the subscriptions. Free the list with trommel_subscriptions_free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_subscriptions(
    engine: Option<&trommel_engine>,
    subscriptions: Option<&mut *mut trommel_subscriptions>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let subscriptions = output(subscriptions, "subscriptions")?;
        let engine = &required(engine, "engine")?.0;
        let counted = engine.subscription_counts().into_iter().flatten();
        let counts: HashMap<_, _> = counted.map(|it| (it.id, [it.matched, it.errors])).collect();
        let listed = engine.topics().subscriptions().into_iter().map(|it| {
            let selector = it.selector().map_or("", |selector| selector.text());
            let texts = [it.name(), it.topic(), selector, it.destination(), it.queue_manager()];
            Listed {
                id: it.id().get(),
                user_data: it.user_data(),
                is_durable: it.is_durable(),
                counts: counts.get(&it.id()).copied().unwrap_or_default(),
                texts: texts.map(|text| format!("{text}\0")),
            }
        });
        *subscriptions = new_handle(trommel_subscriptions(listed.collect()));
        Ok(())
    })
}

/// How many subscriptions the list holds.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_subscriptions_count(
    subscriptions: Option<&trommel_subscriptions>,
) -> usize {
    get(0, || Some(subscriptions?.0.len()))
}

/// Fills `info`, which the caller has initialised with TROMMEL_INIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_subscriptions_get(
    subscriptions: Option<&trommel_subscriptions>,
    index: usize,
    info: *mut trommel_subscription_info,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let listed = in_range(required(subscriptions, "subscriptions")?.0.get(index), index)?;
        let [name, topic, selector, destination, queue_manager] =
            listed.texts.each_ref().map(|text| trommel_text::lent(&text[..text.len() - 1]));
        let Listed { id, user_data, counts: [matched, errors], is_durable, .. } = *listed;
        let filled = trommel_subscription_info {
            size: 0,
            id,
            name,
            topic,
            selector,
            destination,
            queue_manager,
            user_data,
            matched,
            errors,
            durable: is_durable.into(),
            reserved: 0,
        };
        // SAFETY: C passes a struct as long as it says.
        unsafe { filled.write(info, "info") }
    })
}

/// Frees a list of subscriptions.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_subscriptions_free(subscriptions: Option<Box<trommel_subscriptions>>) {
    free(subscriptions);
}
