//! The engine's life: making, reloading, watching and freeing it.

pub(crate) mod options;

pub(crate) mod counters;

pub(crate) mod process;

pub(crate) mod explain;

use std::ffi::c_char;

use ::trommel_engine::Engine;

use crate::boundary::callback;
use crate::boundary::error::trommel_error;
use crate::boundary::status::trommel_status;
use crate::boundary::text::{file_name, trommel_text};
use crate::boundary::{array, call, free, get, new_handle, output, required};
use crate::engine::options::{read_config, trommel_engine_options};
use crate::selector::warnings::trommel_warnings;

/// Decides where messages go. Any thread may use or change it at any time. A message sees it as it
/// was at one moment, and never waits for a change.
pub struct trommel_engine(pub(crate) Engine);

/// Makes an engine. `options` may be NULL, for an empty one with content filtering off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_new(
    options: *const trommel_engine_options,
    engine: Option<&mut *mut trommel_engine>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let engine = output(engine, "engine")?;
        // SAFETY: C passes options as the header describes them.
        let made = Engine::new(unsafe { read_config(options, false) }?);
        *engine = new_handle(trommel_engine(made.map_err(trommel_error::of_file)?));
        Ok(())
    })
}

/// Makes an engine from a configuration file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_open(
    path: *const c_char,
    engine: Option<&mut *mut trommel_engine>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let engine = output(engine, "engine")?;
        // SAFETY: C passes a string.
        let made = Engine::open(unsafe { file_name(path, "path") }?);
        *engine = new_handle(trommel_engine(made.map_err(trommel_error::of_file)?));
        Ok(())
    })
}

/// Replaces what the last configuration defined, atomically. After a failure nothing has changed.
/// What was added at run time stays, and so do ids and counters. The state file cannot change.
/// `options` must have `config_file` or `config_text`, and that may not be blank.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_reload(
    engine: Option<&trommel_engine>,
    options: *const trommel_engine_options,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let engine = &required(engine, "engine")?.0;
        required((!options.is_null()).then_some(()), "options")?;
        // SAFETY: C passes options as the header describes them.
        engine.reload(unsafe { read_config(options, true) }?).map_err(trommel_error::of_file)
    })
}

/// Replaces the entries of a configured list with these `count`, atomically. Numbers are given as
/// text. No selector is compiled again, and no message waits. After a failure the old entries stay:
/// the list must exist, and needs at least one entry. A reload brings back those of its configuration.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_replace_list(
    engine: Option<&trommel_engine>,
    name: trommel_text,
    entries: *const trommel_text,
    count: usize,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let engine = &required(engine, "engine")?.0;
        // SAFETY: C passes an array of this length.
        let entries = unsafe { array(entries, count, "entries") }?.iter();
        let entries: Vec<_> = entries.map(|it| it.str("entries")).collect::<Result<_, _>>()?;
        Ok(engine.replace_list(name.str("name")?, entries)?)
    })
}

/// Frees an engine, once no call is using it, and joins its threads. Inside a callback it does
/// nothing, since the interrupted call may need the engine.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_free(engine: Option<Box<trommel_engine>>) {
    if callback::is_inside() { std::mem::forget(engine) } else { free(engine) }
}

/// The warnings that the configuration in force gave. Free the list with trommel_warnings_free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_warnings(
    engine: Option<&trommel_engine>,
    warnings: Option<&mut *mut trommel_warnings>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let warnings = output(warnings, "warnings")?;
        *warnings = trommel_warnings::of_engine(&required(engine, "engine")?.0.warnings());
        Ok(())
    })
}

/// A hash of the configuration in force, included files and lists and all. Layout and comments do
/// not count. It is the same in every process of one release on one platform.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_config_hash(engine: Option<&trommel_engine>) -> u64 {
    get(0, || Some(engine?.0.config_hash()))
}
