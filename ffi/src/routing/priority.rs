//! The life cycle of priority filters.

use std::ffi::c_char;

use ::trommel_engine::Error;
use ::trommel_engine::routing::{AddressId, AddressPattern, Filter, PriorityFilters, Size};

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::trommel_status;
use crate::boundary::text::{new_json, new_report, trommel_format, trommel_text};
use crate::boundary::{array, call, check_flags, choose, output, required};
use crate::engine::trommel_engine;
use crate::message::trommel_message;
use crate::message::xi::{SITES, XI_TYPES, trommel_address, trommel_site, trommel_xi_type};
use crate::selector::options::{DIALECTS, trommel_dialect};

/// Which payloads a filter takes.
pub type trommel_size_test = u32;

/// Those of any size.
pub const TROMMEL_SIZE_ANY: trommel_size_test = 0;
/// Those below `size_kb`.
pub const TROMMEL_SIZE_SMALLER: trommel_size_test = 1;
/// Those above `size_kb`.
pub const TROMMEL_SIZE_LARGER: trommel_size_test = 2;

/// Switches of a priority filter, to be joined with `|`.
pub type trommel_filter_flags = u32;

/// It is added without taking part.
pub const TROMMEL_FILTER_INACTIVE: trommel_filter_flags = 1;
/// Its `priority` counts.
pub const TROMMEL_FILTER_SETS_PRIORITY: trommel_filter_flags = 2;

/// A priority filter. It matches a message for which all that it gives holds.
#[repr(C)]
pub struct trommel_filter {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// Its unique name.
    name: trommel_text,
    /// The name of the ID that the sender must fit.
    sender_id: trommel_text,
    /// Or an ID of the filter's own, in which an absent text or "*" matches anything.
    sender: *const trommel_address,
    /// As `sender_id`, for the receiver.
    receiver_id: trommel_text,
    /// As `sender`, for the receiver.
    receiver: *const trommel_address,
    /// A context, "*", or a start such as "ABC*". With this the filter takes only EOIO messages,
    /// and without it only EO messages.
    eoio_queue: trommel_text,
    /// A selector that must be true.
    selector: trommel_text,
    /// The prefix that it gives, such as "XBT1". Absent means the usual one.
    prefix: trommel_text,
    /// A real queue to put the message to.
    destination: trommel_text,
    /// Its usage site.
    site: trommel_site,
    /// Requests or acknowledgments.
    message_type: trommel_xi_type,
    /// How `size_kb` is compared with the payload.
    size_test: trommel_size_test,
    /// In units of 1,024 bytes.
    size_kb: u32,
    /// The selector's dialect.
    dialect: trommel_dialect,
    /// An MQMD priority of 0 to 9, with TROMMEL_FILTER_SETS_PRIORITY.
    priority: i32,
    /// Switches.
    flags: trommel_filter_flags,
    /// Zero.
    reserved: u32,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_filter {}

fn address_id(
    (name, parameter): (&trommel_text, &str),
    inline: Option<&trommel_address>,
) -> Result<Option<AddressId>, Failure> {
    match (name.optional(parameter)?, inline) {
        (Some(_), Some(_)) => {
            Err(trommel_error::invalid(format!("give `{parameter}` or an address, not both")))
        }
        (Some(name), None) => Ok(Some(name.into())),
        (None, inline) => Ok(inline.map(trommel_address::pattern).transpose()?.map(Into::into)),
    }
}

/// # Safety
/// `filter` is NULL or as the header describes it.
unsafe fn read_filter(filter: *const trommel_filter) -> Result<Filter, Failure> {
    // SAFETY: the caller vouches for the struct and the addresses.
    let (given, sender, receiver) = unsafe {
        let given = trommel_filter::read_required(filter, "filter")?;
        let (sender, receiver) = (given.sender.as_ref(), given.receiver.as_ref());
        (given, sender, receiver)
    };
    check_flags(given.flags, TROMMEL_FILTER_INACTIVE | TROMMEL_FILTER_SETS_PRIORITY, "flags")?;
    check_flags(given.reserved, 0, "reserved")?;
    let sets_priority = given.flags & TROMMEL_FILTER_SETS_PRIORITY != 0;
    if given.priority != 0 && !sets_priority {
        return Err(trommel_error::invalid("`priority` needs TROMMEL_FILTER_SETS_PRIORITY"));
    }
    if given.size_kb != 0 && given.size_test == TROMMEL_SIZE_ANY {
        return Err(trommel_error::invalid("`size_kb` needs a `size_test`"));
    }
    let sizes = [
        (TROMMEL_SIZE_ANY, None),
        (TROMMEL_SIZE_SMALLER, Some(Size::smaller(given.size_kb))),
        (TROMMEL_SIZE_LARGER, Some(Size::larger(given.size_kb))),
    ];
    let mut filter = Filter::new(given.name.str("name")?);
    filter.site = choose(given.site, &SITES, "site")?;
    filter.message_type = choose(given.message_type, &XI_TYPES, "message_type")?;
    filter.sender = address_id((&given.sender_id, "sender_id"), sender)?;
    filter.receiver = address_id((&given.receiver_id, "receiver_id"), receiver)?;
    filter.size = choose(given.size_test, &sizes, "size_test")?;
    filter.eoio_queue = given.eoio_queue.owned("eoio_queue")?;
    filter.selector = given.selector.owned("selector")?;
    filter.dialect = choose(given.dialect, &DIALECTS, "dialect")?;
    filter.prefix = given.prefix.optional("prefix")?.map(str::parse).transpose()?;
    filter.priority = sets_priority.then_some(given.priority);
    filter.destination = given.destination.owned("destination")?;
    Ok(filter.active(given.flags & TROMMEL_FILTER_INACTIVE == 0))
}

fn edit(
    engine: Option<&trommel_engine>,
    change: impl FnOnce(&mut PriorityFilters) -> Result<(), Error>,
) -> Result<(), Failure> {
    Ok(required(engine, "engine")?.0.edit_priority_filters(change)?)
}

fn edit_named(
    engine: Option<&trommel_engine>,
    name: trommel_text,
    change: impl FnOnce(&mut PriorityFilters, &str) -> Result<(), Error>,
) -> Result<(), Failure> {
    let name = name.str("name")?;
    edit(engine, |filters| change(filters, name))
}

/// Adds a priority filter at the end of the sequence. It stays through a reload.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_add_filter(
    engine: Option<&trommel_engine>,
    filter: *const trommel_filter,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        // SAFETY: C passes a filter as the header describes it.
        let filter = unsafe { read_filter(filter) }?;
        edit(engine, |filters| filters.add(filter))
    })
}

/// Replaces the inactive filter of the same name. It keeps its site and position, and stays
/// inactive. An active filter is refused with MQRC_OBJECT_IN_USE (2042).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_change_filter(
    engine: Option<&trommel_engine>,
    filter: *const trommel_filter,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        // SAFETY: C passes a filter as the header describes it.
        let filter = unsafe { read_filter(filter) }?;
        edit(engine, |filters| filters.change(filter))
    })
}

/// Deletes a filter, active or not.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_delete_filter(
    engine: Option<&trommel_engine>,
    name: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || edit_named(engine, name, PriorityFilters::delete))
}

/// Lets a filter take part.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_activate_filter(
    engine: Option<&trommel_engine>,
    name: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || edit_named(engine, name, PriorityFilters::activate))
}

/// Keeps a filter in its position, but passes it over.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_deactivate_filter(
    engine: Option<&trommel_engine>,
    name: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || edit_named(engine, name, PriorityFilters::deactivate))
}

/// Moves a filter. Position 1 is the first after the built-in filter EO_MSG_SIZE_LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_move_filter(
    engine: Option<&trommel_engine>,
    name: trommel_text,
    position: usize,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || edit_named(engine, name, |filters, name| filters.move_to(name, position)))
}

/// Sets the size of the built-in filter, above which inbound EO requests go to XBTL. 0 turns it off.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_set_large_message_kb(
    engine: Option<&trommel_engine>,
    kb: u32,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || edit(engine, |filters| filters.set_large_message_kb(kb)))
}

/// Undoes every change to filters and IDs since the configuration was loaded.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_reset_filters(
    engine: Option<&trommel_engine>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        edit(engine, |filters| {
            filters.reset();
            Ok(())
        })
    })
}

/// Defines a sender or receiver ID, or changes one that no active filter uses. The first of the
/// `count` addresses is the ID, and the others are its alternative identifiers. In each, an absent
/// text or "*" matches anything.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_define_id(
    engine: Option<&trommel_engine>,
    name: trommel_text,
    addresses: *const trommel_address,
    count: usize,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        // SAFETY: C passes that many addresses.
        let addresses = unsafe { array(addresses, count, "addresses") }?;
        let patterns: Result<Vec<_>, _> = addresses.iter().map(trommel_address::pattern).collect();
        let id = patterns?.into_iter().reduce(AddressPattern::alias);
        let id = id.ok_or_else(|| trommel_error::invalid("`count` is 0"))?;
        edit_named(engine, name, |filters, name| filters.define_id(name, id))
    })
}

/// Deletes an ID that no filter uses.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_delete_id(
    engine: Option<&trommel_engine>,
    name: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || edit_named(engine, name, PriorityFilters::delete_id))
}

/// Displays the filters in sequence: a JSON array of objects with the keys of
/// `[[priority.filter]]`. Free it with trommel_string_free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_filters(
    engine: Option<&trommel_engine>,
    json: Option<&mut *mut c_char>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let json = output(json, "json")?;
        let filters = required(engine, "engine")?.0.priority_filters();
        *json = new_json(&filters.iter().collect::<Vec<_>>())?;
        Ok(())
    })
}

/// Tests a simulated message: which filter wins, and why each earlier one does not. Unless it is 0,
/// `payload_bytes` stands in for the size of its payload. Free the report with trommel_string_free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_test_filters(
    engine: Option<&trommel_engine>,
    message: Option<&trommel_message>,
    payload_bytes: u64,
    format: trommel_format,
    report: Option<&mut *mut c_char>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let report = output(report, "report")?;
        let (engine, message) = (required(engine, "engine")?, required(message, "message")?);
        let size = Some(payload_bytes).filter(|&bytes| bytes != 0);
        *report = new_report(&engine.0.priority_filters().simulate(&message.inner, size), format)?;
        Ok(())
    })
}
