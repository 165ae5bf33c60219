//! Exchanges, bindings, routers and message filters that are defined at run time.

use ::trommel_engine::routing::{Binding, Exchange, ExchangeType, Router};
use trommel_message::internal::JsonRecord;

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::trommel_status;
use crate::boundary::text::trommel_text;
use crate::boundary::{array, call, check_flags, choose, required};
use crate::engine::trommel_engine;
use crate::selector::options::{DIALECTS, trommel_dialect};

/// How an exchange compares a message with its bindings.
pub type trommel_exchange_type = u32;

/// The binding's key equals the routing key.
pub const TROMMEL_EXCHANGE_DIRECT: trommel_exchange_type = 0;
/// Every binding matches.
pub const TROMMEL_EXCHANGE_FANOUT: trommel_exchange_type = 1;
/// The binding's key is a pattern of words between dots: `*` takes one, `#` any number.
pub const TROMMEL_EXCHANGE_TOPIC: trommel_exchange_type = 2;
/// The binding's arguments are compared with the message's properties.
pub const TROMMEL_EXCHANGE_HEADERS: trommel_exchange_type = 3;

const EXCHANGE_TYPES: [(trommel_exchange_type, ExchangeType); 4] = [
    (TROMMEL_EXCHANGE_DIRECT, ExchangeType::Direct),
    (TROMMEL_EXCHANGE_FANOUT, ExchangeType::Fanout),
    (TROMMEL_EXCHANGE_TOPIC, ExchangeType::Topic),
    (TROMMEL_EXCHANGE_HEADERS, ExchangeType::Headers),
];

/// A binding from an exchange to a queue or to another exchange.
#[repr(C)]
pub struct trommel_binding {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// The source.
    exchange: trommel_text,
    /// The queue that it leads to.
    queue: trommel_text,
    /// Or else the exchange that it leads to.
    to_exchange: trommel_text,
    /// The binding key of a direct or topic exchange.
    key: trommel_text,
    /// For a headers exchange, a JSON object such as `{"x-match":"any","region":"EU"}`.
    arguments: trommel_text,
    /// A selector that must be true as well.
    selector: trommel_text,
    /// The selector's dialect.
    dialect: trommel_dialect,
    /// Zero.
    reserved: u32,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_binding {}

/// One choice of a router. This struct never grows.
#[repr(C)]
pub struct trommel_route {
    /// What must be true of the message, in either dialect.
    selector: trommel_text,
    /// Where the message then goes.
    queue: trommel_text,
}

/// # Safety
/// `binding` is NULL or as the header describes it.
unsafe fn read_binding(binding: *const trommel_binding) -> Result<Binding, Failure> {
    // SAFETY: the caller vouches for the struct.
    let given = unsafe { trommel_binding::read_required(binding, "binding") }?;
    check_flags(given.reserved, 0, "reserved")?;
    let mut binding =
        Binding::queue(given.exchange.str("exchange")?, "").key(given.key.str("key")?);
    binding.queue = given.queue.owned("queue")?;
    binding.to_exchange = given.to_exchange.owned("to_exchange")?;
    binding.selector = given.selector.owned("selector")?;
    binding.dialect = choose(given.dialect, &DIALECTS, "dialect")?;
    if let Some(json) = Some(given.arguments.str("arguments")?).filter(|json| !json.is_empty()) {
        binding.arguments = serde_json::from_str(json).map_err(|cause| {
            trommel_error::invalid(format!("`arguments`: {}", JsonRecord::error_text(&cause)))
        })?;
    }
    Ok(binding)
}

/// Declares an exchange. `alternate`, unless absent, takes what none of its bindings match.
/// Declaring it again just as it is changes nothing.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_declare_exchange(
    engine: Option<&trommel_engine>,
    name: trommel_text,
    exchange_type: trommel_exchange_type,
    alternate: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let exchange_type = choose(exchange_type, &EXCHANGE_TYPES, "exchange_type")?;
        let mut exchange = Exchange::new(name.str("name")?, exchange_type);
        exchange.alternate = alternate.owned("alternate")?;
        Ok(required(engine, "engine")?.0.edit_exchanges(|all| all.declare(exchange))?)
    })
}

/// Deletes an exchange, with the bindings from it and to it.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_delete_exchange(
    engine: Option<&trommel_engine>,
    name: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let name = name.str("name")?;
        Ok(required(engine, "engine")?.0.edit_exchanges(|all| all.delete(name))?)
    })
}

/// Makes a binding. Making it again changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_bind(
    engine: Option<&trommel_engine>,
    binding: *const trommel_binding,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        // SAFETY: C passes a binding as the header describes it.
        let binding = unsafe { read_binding(binding) }?;
        Ok(required(engine, "engine")?.0.edit_exchanges(|all| all.bind(binding))?)
    })
}

/// Removes the binding that agrees with this one in every field. As in RabbitMQ, it succeeds even
/// if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_unbind(
    engine: Option<&trommel_engine>,
    binding: *const trommel_binding,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        // SAFETY: C passes a binding as the header describes it.
        let binding = unsafe { read_binding(binding) }?;
        required(engine, "engine")?.0.edit_exchanges(|all| Ok(all.unbind(&binding)))?;
        Ok(())
    })
}

/// Sends each message of the queue `source`, which may have `*` and `?`, along the first of `count`
/// routes that matches. The others go to `otherwise` or, if that is absent, are refused.
///
/// A destination is a queue, "priority:" for the message's priority queue, or "discard:". With one
/// route and "discard:" for the rest, this is a message filter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_engine_add_router(
    engine: Option<&trommel_engine>,
    source: trommel_text,
    routes: *const trommel_route,
    count: usize,
    otherwise: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let mut router = Router::new(source.str("source")?);
        router.otherwise = otherwise.owned("otherwise")?;
        // SAFETY: C passes that many routes.
        for route in unsafe { array(routes, count, "routes") }? {
            router = router.route(route.selector.str("selector")?, route.queue.str("queue")?);
        }
        Ok(required(engine, "engine")?.0.edit_routers(|all| all.add(router))?)
    })
}

/// Removes the router or message filter of this source.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_remove_router(
    engine: Option<&trommel_engine>,
    source: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let source = source.str("source")?;
        Ok(required(engine, "engine")?.0.edit_routers(|all| all.remove(source))?)
    })
}
