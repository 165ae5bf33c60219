//! Where an engine's configuration comes from.

use std::ffi::c_char;

use trommel_engine::{Config, ErrorPolicy};

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::sized::SizePrefixed;
use crate::boundary::text::{file_name, trommel_text};
use crate::boundary::{check_flags, choose};
use crate::message::trommel_domain;
use crate::models::trommel_parser;
use crate::selector::options::DEFAULT_DOMAINS;

/// Switches for an engine, to be joined with `|`.
pub type trommel_engine_flags = u32;

/// Subscriptions may have ESQL content filters. Without this or a provider they fail with 2551.
pub const TROMMEL_ENGINE_CONTENT_FILTERING: trommel_engine_flags = 1;
/// A message that cannot be parsed is withheld only from the subscriptions that need to parse it.
pub const TROMMEL_ENGINE_SKIP_CONTENT_ERRORS: trommel_engine_flags = 2;
/// A message is withheld only from the subscriptions whose selectors are undecided on it.
pub const TROMMEL_ENGINE_SKIP_EVAL_ERRORS: trommel_engine_flags = 4;
/// Durable subscriptions and persistent retained publications are kept in memory only. Without this
/// or a state file they are refused, with 2436 and 2479.
pub const TROMMEL_ENGINE_IN_MEMORY: trommel_engine_flags = 8;

/// An engine's configuration: a file, a text or neither, and the settings that override it.
#[repr(C)]
pub struct trommel_engine_options {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// A TOML file, or a JSON one if its name ends in `.json`.
    config_file: *const c_char,
    /// Instead of a file: the TOML or JSON itself. Its paths are relative to the current folder.
    config_text: trommel_text,
    /// Where durable subscriptions and retained publications are kept. One engine at a time can
    /// have it open.
    state_file: *const c_char,
    /// Switches to turn on.
    flags: trommel_engine_flags,
    /// The parser when neither the caller nor an `mcd` folder names one.
    default_domain: trommel_domain,
    /// Threads for a batch of messages: at most 32. With 1, the default, it is the caller's.
    evaluation_threads: u32,
    /// Threads for subscribing in bulk, likewise.
    validation_threads: u32,
    /// An array of the host's own parsers. A reload must give them again.
    parsers: *const trommel_parser,
    /// How many there are.
    parser_count: usize,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_engine_options {}

/// For a reload they must name a configuration, since the empty one would remove every definition.
///
/// # Safety
/// `options` is NULL or as the header describes it.
pub(crate) unsafe fn read_config(
    options: *const trommel_engine_options,
    is_reload: bool,
) -> Result<Config, Failure> {
    // SAFETY: the caller vouches for the struct.
    let given = unsafe { trommel_engine_options::read(options, "options") }?;
    let switches = TROMMEL_ENGINE_CONTENT_FILTERING
        | TROMMEL_ENGINE_SKIP_CONTENT_ERRORS
        | TROMMEL_ENGINE_SKIP_EVAL_ERRORS
        | TROMMEL_ENGINE_IN_MEMORY;
    check_flags(given.flags, switches, "flags")?;
    let path = |path: *const c_char, name| {
        // SAFETY: the caller vouches for the strings.
        (!path.is_null()).then(|| unsafe { file_name(path, name) }).transpose()
    };
    let read =
        match (path(given.config_file, "config_file")?, given.config_text.optional("config_text")?)
        {
            (None, None) if is_reload => {
                return Err(trommel_error::invalid(
                    "a reload needs `config_file` or `config_text`",
                ));
            }
            (None, None) => Ok(Config::new()),
            (Some(path), None) => Config::load(path),
            (None, Some(text)) if text.trim_start().starts_with('{') => Config::from_json(text),
            (None, Some(text)) => Config::from_toml(text),
            (Some(_), Some(_)) => {
                return Err(trommel_error::invalid(
                    "give `config_file` or `config_text`, not both",
                ));
            }
        };
    let mut config = read.map_err(trommel_error::of_file)?;
    match (path(given.state_file, "state_file")?, given.flags & TROMMEL_ENGINE_IN_MEMORY != 0) {
        (None, false) => {}
        (Some(_), true) => {
            return Err(trommel_error::invalid(
                "give `state_file` or TROMMEL_ENGINE_IN_MEMORY, not both",
            ));
        }
        (path, _) => _ = config.set_state_file(path),
    }
    if given.flags & TROMMEL_ENGINE_CONTENT_FILTERING != 0 {
        config.set_content_filtering(true);
    }
    if given.flags & TROMMEL_ENGINE_SKIP_CONTENT_ERRORS != 0 {
        config.set_on_content_error(ErrorPolicy::Skip);
    }
    if given.flags & TROMMEL_ENGINE_SKIP_EVAL_ERRORS != 0 {
        config.set_on_eval_error(ErrorPolicy::Skip);
    }
    if let Some(domain) = choose(given.default_domain, &DEFAULT_DOMAINS, "default_domain")? {
        config.set_default_domain(domain);
    }
    if given.evaluation_threads != 0 {
        config.set_evaluation_threads(given.evaluation_threads as usize);
    }
    if given.validation_threads != 0 {
        config.set_validation_threads(given.validation_threads as usize);
    }
    // SAFETY: the caller vouches for the array.
    let parsers =
        unsafe { trommel_parser::read_array(given.parsers, given.parser_count, "parsers") }?;
    for parser in parsers {
        let (model, parser) = parser.parser()?;
        config.set_parser(model, parser);
    }
    Ok(config)
}
