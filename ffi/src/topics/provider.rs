//! Content-filter providers.

use ::trommel_engine::topics::Provider;

use crate::boundary::error::trommel_error;
use crate::boundary::status::trommel_status;
use crate::boundary::text::trommel_text;
use crate::boundary::{call, free, get, new_handle, output, required};
use crate::engine::trommel_engine;

/// What ESQL content filters need to run, with the threads for batches and for subscribing in bulk.
/// An engine with content filtering turned on has one of its own.
pub struct trommel_provider(Provider);

/// Makes a provider. The name is for the log. Each count is at most 32; with 0 or 1 the caller's
/// thread does the work.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_provider_new(
    name: trommel_text,
    evaluation_threads: u32,
    validation_threads: u32,
    provider: Option<&mut *mut trommel_provider>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let provider = output(provider, "provider")?;
        let [evaluation, validation] =
            [evaluation_threads, validation_threads].map(|count| count.max(1) as usize);
        let made = Provider::new(name.str("name")?, evaluation, validation);
        *provider = new_handle(trommel_provider(made.map_err(trommel_error::invalid)?));
        Ok(())
    })
}

/// Frees the handle. An engine that the provider is attached to keeps it; its threads are joined
/// when the last user lets go.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_provider_free(provider: Option<Box<trommel_provider>>) {
    free(provider);
}

/// Makes a provider the engine's active one or, if there is one already, the last standby.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_attach(
    engine: Option<&trommel_engine>,
    provider: Option<&trommel_provider>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        Ok(required(engine, "engine")?.0.topics().attach(&required(provider, "provider")?.0)?)
    })
}

/// Takes a provider away. If it was active, the first standby takes over without a gap, and the
/// change is logged. Calls under way finish on the provider they began with.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_detach(
    engine: Option<&trommel_engine>,
    provider: Option<&trommel_provider>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        Ok(required(engine, "engine")?.0.topics().detach(&required(provider, "provider")?.0)?)
    })
}

/// Whether this is the engine's active provider.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_provider_is_active(
    provider: Option<&trommel_provider>,
    engine: Option<&trommel_engine>,
) -> bool {
    get(false, || Some(*engine?.0.topics().providers().first()? == provider?.0))
}
