//! How selectors are compiled, and how they read messages.

use std::time::{Duration, SystemTime};

use trommel_message::{DefaultDomain, Gzip};
use trommel_selector::{Clock, CompileOptions, Dialect, Selector, Settings, TimeZone};

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::sized::SizePrefixed;
use crate::boundary::text::trommel_text;
use crate::boundary::{array, check_flags, choose};
use crate::message::{
    TROMMEL_DOMAIN_AUTO, TROMMEL_DOMAIN_BLOB, TROMMEL_DOMAIN_DEFAULT, TROMMEL_DOMAIN_JSON,
    TROMMEL_DOMAIN_XML, trommel_domain,
};
use crate::models::trommel_models;

/// The language of a selector.
pub type trommel_dialect = u32;

/// Chosen from the selector's text.
pub const TROMMEL_DIALECT_AUTO: trommel_dialect = 0;
/// The message selectors of IBM MQ and JMS.
pub const TROMMEL_DIALECT_SQL92: trommel_dialect = 1;
/// The content filters of App Connect.
pub const TROMMEL_DIALECT_ESQL: trommel_dialect = 2;

pub(crate) const DIALECTS: [(trommel_dialect, Option<Dialect>); 3] = [
    (TROMMEL_DIALECT_AUTO, None),
    (TROMMEL_DIALECT_SQL92, Some(Dialect::Sql92)),
    (TROMMEL_DIALECT_ESQL, Some(Dialect::Esql)),
];

/// Switches for compiling, to be joined with `|`.
pub type trommel_compile_flags = u32;

/// A name without a prefix matches in any XML namespace.
pub const TROMMEL_COMPILE_ANY_NAMESPACE: trommel_compile_flags = 1;

/// A prefix that ESQL paths may use. This struct never grows.
#[repr(C)]
pub struct trommel_namespace {
    /// Such as "pain".
    prefix: trommel_text,
    /// Such as "urn:iso:std:iso:20022:tech:xsd:pain.001.001.03".
    uri: trommel_text,
}

/// How a selector is compiled.
#[repr(C)]
pub struct trommel_compile_options {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// The language.
    dialect: trommel_dialect,
    /// Switches.
    flags: trommel_compile_flags,
    /// An array of prefixes.
    namespaces: *const trommel_namespace,
    /// How many there are.
    namespace_count: usize,
    /// The longest selector, in bytes: 10,240 by default, 1 MiB at most.
    selector_bytes: usize,
    /// The deepest nesting: 100 by default.
    selector_nesting: usize,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_compile_options {}

/// # Safety
/// `options` is NULL or as the header describes it.
pub(crate) unsafe fn compile_options(
    options: *const trommel_compile_options,
) -> Result<CompileOptions, Failure> {
    // SAFETY: the caller vouches for the struct.
    let given = unsafe { trommel_compile_options::read(options, "options") }?;
    check_flags(given.flags, TROMMEL_COMPILE_ANY_NAMESPACE, "flags")?;
    let mut options = CompileOptions::new()
        .dialect(choose(given.dialect, &DIALECTS, "dialect")?)
        .any_namespace(given.flags & TROMMEL_COMPILE_ANY_NAMESPACE != 0);
    // SAFETY: the caller vouches for the array.
    for namespace in unsafe { array(given.namespaces, given.namespace_count, "namespaces") }? {
        options = options.namespace(namespace.prefix.str("prefix")?, namespace.uri.str("uri")?);
    }
    if given.selector_bytes != 0 {
        options = options.max_length(given.selector_bytes);
    }
    if given.selector_nesting != 0 {
        options = options.max_nesting(given.selector_nesting);
    }
    Ok(options)
}

pub(crate) fn compile(text: &trommel_text, options: &CompileOptions) -> Result<Selector, Failure> {
    let text = text.str("text")?;
    Selector::compile_with(text, options).map_err(|error| trommel_error::of_selector(&error, text))
}

/// When a body is inflated before it is parsed.
pub type trommel_gzip = u32;

/// If it starts as gzip does.
pub const TROMMEL_GZIP_AUTO: trommel_gzip = 0;
/// Unless it is empty.
pub const TROMMEL_GZIP_ALWAYS: trommel_gzip = 1;
/// Never.
pub const TROMMEL_GZIP_NEVER: trommel_gzip = 2;

const GZIPS: [(trommel_gzip, Gzip); 3] = [
    (TROMMEL_GZIP_AUTO, Gzip::Auto),
    (TROMMEL_GZIP_ALWAYS, Gzip::Always),
    (TROMMEL_GZIP_NEVER, Gzip::Never),
];

/// How a selector or a set reads messages, and the limits on that. An engine has the same in its
/// configuration.
#[repr(C)]
pub struct trommel_settings {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// The parser when neither the caller nor an `mcd` folder names one: XML by default.
    default_domain: trommel_domain,
    /// What CCSID 0 in the MQMD means: 1208 (UTF-8) by default.
    default_ccsid: i32,
    /// Such as "Europe/Berlin": UTC by default.
    time_zone: trommel_text,
    /// Stops the clock at this many microseconds after 1970 began, for tests.
    fixed_time: u64,
    /// Bytes in a message: 100 MiB by default.
    message_bytes: usize,
    /// Nesting of a body, or of groups in a folder: 256 by default.
    depth: usize,
    /// Nodes in a body: 16 million by default.
    nodes: usize,
    /// Headers in a chain: 64 by default.
    headers: usize,
    /// Bytes that a DTD may add: 1 MiB by default.
    entity_bytes: usize,
    /// Expansions of a DTD's entities and attribute defaults: 100,000 by default.
    entity_expansions: usize,
    /// Nesting of entities: 16 by default.
    entity_depth: usize,
    /// Bytes in a computed value, beyond twice the message: 1 MiB by default.
    value_bytes: usize,
    /// Steps of work for one selector: a million by default.
    steps: u64,
    /// Further steps for each node of the message: 100 by default.
    steps_per_node: u64,
    /// Work for one message, as a multiple of that for one selector: 100 by default.
    message_steps_factor: u64,
    /// Bytes that a gzip body may inflate to: 16 MiB by default.
    max_inflated_bytes: usize,
    /// When a body is inflated.
    gzip: trommel_gzip,
    /// Must be 0.
    reserved: u32,
    /// For bodies that are neither XML nor JSON. The handle need not outlast the call.
    models: *const trommel_models,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_settings {}

pub(crate) const DEFAULT_DOMAINS: [(trommel_domain, Option<DefaultDomain>); 5] = [
    (TROMMEL_DOMAIN_DEFAULT, None),
    (TROMMEL_DOMAIN_XML, Some(DefaultDomain::Xml)),
    (TROMMEL_DOMAIN_JSON, Some(DefaultDomain::Json)),
    (TROMMEL_DOMAIN_BLOB, Some(DefaultDomain::Blob)),
    (TROMMEL_DOMAIN_AUTO, Some(DefaultDomain::Auto)),
];

fn set_unless_zero<T: Default + PartialEq>(setting: &mut T, given: T) {
    if given != T::default() {
        *setting = given;
    }
}

/// # Safety
/// `settings` is NULL or as the header describes it.
pub(crate) unsafe fn read_settings(settings: *const trommel_settings) -> Result<Settings, Failure> {
    // SAFETY: the caller vouches for the struct.
    let given = unsafe { trommel_settings::read(settings, "settings") }?;
    let mut settings = Settings::default();
    settings.read.default_domain =
        choose(given.default_domain, &DEFAULT_DOMAINS, "default_domain")?.unwrap_or_default();
    set_unless_zero(&mut settings.read.default_ccsid, given.default_ccsid);
    if let Some(name) = given.time_zone.optional("time_zone")? {
        settings.time_zone = TimeZone::named(name)?;
    }
    if given.fixed_time != 0 {
        settings.clock =
            Clock::fixed(SystemTime::UNIX_EPOCH + Duration::from_micros(given.fixed_time));
    }
    check_flags(given.reserved, 0, "reserved")?;
    settings.read.gzip = choose(given.gzip, &GZIPS, "gzip")?;
    // SAFETY: the caller vouches for the handle.
    if let Some(models) = unsafe { given.models.as_ref() } {
        settings.read.models = models.0.clone();
    }
    let limits = &mut settings.read.limits;
    set_unless_zero(&mut limits.inflated_bytes, given.max_inflated_bytes);
    set_unless_zero(&mut limits.message_bytes, given.message_bytes);
    set_unless_zero(&mut limits.depth, given.depth);
    set_unless_zero(&mut limits.nodes, given.nodes);
    set_unless_zero(&mut limits.headers, given.headers);
    set_unless_zero(&mut limits.entity_bytes, given.entity_bytes);
    set_unless_zero(&mut limits.entity_expansions, given.entity_expansions);
    set_unless_zero(&mut limits.entity_depth, given.entity_depth);
    set_unless_zero(&mut settings.value_bytes, given.value_bytes);
    set_unless_zero(&mut settings.steps, given.steps);
    set_unless_zero(&mut settings.steps_per_node, given.steps_per_node);
    set_unless_zero(&mut settings.message_steps_factor, given.message_steps_factor);
    Ok(settings)
}
