//! The message handle: its descriptor, buffer and addresses.

pub(crate) mod mqmd;

pub(crate) mod properties;

pub(crate) mod values;

pub(crate) mod xi;

pub(crate) mod reader;

use std::borrow::Borrow;
use std::ffi::{c_char, c_void};
use std::{mem, ptr};

use ::trommel_engine::internal::Serial;
use ::trommel_message::{Domain, Message, Reason};

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::status::{TROMMEL_INVALID_ARGUMENT, trommel_status};
use crate::boundary::text::{lend, trommel_text};
use crate::boundary::{
    array, call, choose, free, get, new_handle, output, required, write_optional,
};
use crate::message::mqmd::{read_md, write_md};

/// An MQMD, a buffer, properties and addresses, in any combination. Each setter changes its own
/// part only, and nothing is parsed until a selector needs it. One handle serves a whole loop.
#[derive(Default)]
pub struct trommel_message {
    pub(crate) inner: Message<'static>,
    /// The id again, as C wants it, or empty.
    id_with_nul: String,
    /// What trommel_outcome_put_bytes last gave, if no other put shares it.
    pub(crate) put_bytes: Option<Vec<u8>>,
    /// The outcome for which `inner` has made the copies that it keeps.
    pub(crate) copies_for: Option<Serial>,
}

impl trommel_message {
    pub(crate) fn new(inner: Message<'static>) -> trommel_message {
        let id_with_nul = inner.id().map(|id| format!("{id}\0")).unwrap_or_default();
        trommel_message { inner, id_with_nul, put_bytes: None, copies_for: None }
    }
}

/// The parser for a message's body.
pub type trommel_domain = u32;

/// On a message: its `mcd` folder decides, or else the default domain. In settings: XML.
pub const TROMMEL_DOMAIN_DEFAULT: trommel_domain = 0;
/// XML, under `Root.XMLNSC`.
pub const TROMMEL_DOMAIN_XML: trommel_domain = 1;
/// JSON, under `Root.JSON.Data`.
pub const TROMMEL_DOMAIN_JSON: trommel_domain = 2;
/// Plain bytes, as `Root.BLOB.BLOB`.
pub const TROMMEL_DOMAIN_BLOB: trommel_domain = 3;
/// JSON if the body starts with a brace or a bracket, else XML. For settings only.
pub const TROMMEL_DOMAIN_AUTO: trommel_domain = 4;

/// One entry of the caller's array of messages.
#[repr(transparent)]
pub(crate) struct Batched<'a>(&'a trommel_message);

impl<'a> Borrow<Message<'a>> for Batched<'a> {
    #[inline]
    fn borrow(&self) -> &Message<'a> {
        &self.0.inner
    }
}

/// The caller's array of messages, read in place.
///
/// # Safety
/// `messages` is NULL or points to `count` pointers, each NULL or a message, that last for `'a`.
pub(crate) unsafe fn batch<'a>(
    messages: *const *mut trommel_message,
    count: usize,
) -> Result<&'a [Batched<'a>], Failure> {
    // SAFETY: the caller vouches for the array.
    let pointers = unsafe { array(messages, count, "messages") }?;
    if let Some(index) = pointers.iter().position(|message| message.is_null()) {
        return Err(trommel_error::invalid(format!("`messages[{index}]` is NULL")).at_index(index));
    }
    // SAFETY: a pointer that is not NULL has the layout of the reference in `Batched`.
    unsafe { array(messages.cast(), count, "messages") }
}

/// Makes an empty message with the default MQMD.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_new(
    message: Option<&mut *mut trommel_message>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let message = output(message, "message")?;
        *message = new_handle(trommel_message::default());
        Ok(())
    })
}

/// Frees a message, but not a buffer that it borrows.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_free(message: Option<Box<trommel_message>>) {
    free(message);
}

/// Makes a message as new, and keeps its memory for the next one.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_clear(message: Option<&mut trommel_message>) {
    get((), || {
        let message = message?;
        message.inner.clear();
        message.id_with_nul.clear();
        Some(())
    });
}

/// Sets what MQGET returned: the MQMD, which is copied, and the buffer, which is borrowed until the
/// message is set again, cleared or freed. `buffer` may be NULL if `length` is 0. After a failure
/// the message has no buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_message_set_mq(
    message: Option<&mut trommel_message>,
    md: *const c_void,
    buffer: *const c_void,
    length: usize,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        // The old buffer goes first: the caller may have freed it.
        let message = required(message, "message")?.inner.set_buffer(&[][..]);
        // SAFETY: C passes an MQMD.
        *message.md_mut() = unsafe { read_md(md) }?;
        // SAFETY: C lends the buffer for as long as the message has it.
        message.set_buffer(unsafe { array(buffer.cast(), length, "buffer") }?);
        Ok(())
    })
}

/// Sets the MQMD alone, which is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_message_set_md(
    message: Option<&mut trommel_message>,
    md: *const c_void,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        // SAFETY: C passes an MQMD.
        *required(message, "message")?.inner.md_mut() = unsafe { read_md(md) }?;
        Ok(())
    })
}

/// Sets the buffer alone, which is borrowed as by trommel_message_set_mq. With the default MQMD it
/// is a body in UTF-8. `body` may be NULL if `length` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_message_set_body(
    message: Option<&mut trommel_message>,
    body: *const c_void,
    length: usize,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let message = required(message, "message")?.inner.set_buffer(&[][..]);
        // SAFETY: C lends the buffer for as long as the message has it.
        message.set_buffer(unsafe { array(body.cast(), length, "body") }?);
        Ok(())
    })
}

/// Chooses the body's parser, whatever the `mcd` folder says.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_domain(
    message: Option<&mut trommel_message>,
    domain: trommel_domain,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let domains = [
            (TROMMEL_DOMAIN_DEFAULT, None),
            (TROMMEL_DOMAIN_XML, Some(Domain::Xml)),
            (TROMMEL_DOMAIN_JSON, Some(Domain::Json)),
            (TROMMEL_DOMAIN_BLOB, Some(Domain::Blob)),
        ];
        required(message, "message")?.inner.set_domain(choose(domain, &domains, "domain")?);
        Ok(())
    })
}

/// Chooses the model that reads the body, by its name. It overrides the domain and the `mcd` folder.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_model(
    message: Option<&mut trommel_message>,
    model: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        required(message, "message")?.inner.set_model(model.str("model")?);
        Ok(())
    })
}

/// Sets the topic. Without one, the buffer's is used: `mqps.Top`, or that of a `psc` command.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_topic(
    message: Option<&mut trommel_message>,
    topic: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        required(message, "message")?.inner.set_topic(topic.str("topic")?);
        Ok(())
    })
}

/// Sets a label of the caller's, which explanations repeat.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_id(
    message: Option<&mut trommel_message>,
    id: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let message = required(message, "message")?;
        // Copied first, since `id` may be what trommel_message_id returned.
        message.inner.set_id(id.str("id")?);
        message.id_with_nul.clear();
        message.id_with_nul.extend([message.inner.id().unwrap_or_default(), "\0"]);
        Ok(())
    })
}

/// Sets the queue it was put to, which replication rules and routers match. An engine that has
/// either refuses a message that nothing takes and whose queue is not set. The empty name says that
/// it was on no queue, and trommel_str(NULL) unsets it.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_queue(
    message: Option<&mut trommel_message>,
    queue: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let message = &mut required(message, "message")?.inner;
        match queue.optional("queue")? {
            Some(name) => message.set_queue(name),
            None => message.clear_queue(),
        };
        Ok(())
    })
}

/// Sets the exchange it was published to.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_exchange(
    message: Option<&mut trommel_message>,
    exchange: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        required(message, "message")?.inner.set_exchange(exchange.str("exchange")?);
        Ok(())
    })
}

/// Sets the routing key it was published with.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_routing_key(
    message: Option<&mut trommel_message>,
    routing_key: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        required(message, "message")?.inner.set_routing_key(routing_key.str("routing_key")?);
        Ok(())
    })
}

/// Replaces the whole message by a copy of a JSON envelope, such as
/// `{"topic":"orders/eu","properties":{"qty":5},"body":"<Order/>"}`. After a failure the message is
/// empty.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_envelope(
    message: Option<&mut trommel_message>,
    json: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let message = required(message, "message")?;
        // Dropped last, since `json` may be the old message's own buffer.
        let _old = mem::take(message);
        let read = Message::from_envelope(json.str("json")?).map_err(|error| {
            trommel_error::new(TROMMEL_INVALID_ARGUMENT, Reason::FORMAT_ERROR, error)
        })?;
        *message = trommel_message::new(read);
        Ok(())
    })
}

/// Copies the message's MQMD to `md`, whose `StrucId` and `Version` the caller has set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_message_md(
    message: Option<&trommel_message>,
    md: *mut c_void,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    // SAFETY: C passes an MQMD.
    call(error, || unsafe { write_md(required(message, "message")?.inner.md().clone(), md) })
}

/// The message's buffer, headers included. It lasts until the message is changed or freed.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_buffer(
    message: Option<&trommel_message>,
    length: Option<&mut usize>,
) -> *const c_void {
    let buffer = get(&[][..], || Some(message?.inner.buffer()));
    write_optional(length, buffer.len());
    if buffer.is_empty() { ptr::null() } else { buffer.as_ptr().cast() }
}

/// The message's label, or "". It lasts until the message is changed or freed.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_id(
    message: Option<&trommel_message>,
    length: Option<&mut usize>,
) -> *const c_char {
    lend(length, || message?.id_with_nul.strip_suffix('\0'))
}

/// Whether it is to be kept as its topic's retained publication, as with MQPMO_RETAIN: 1 or 0.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_retain(
    message: Option<&mut trommel_message>,
    retain: u32,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let retain = choose(retain, &[(0, false), (1, true)], "retain")?;
        required(message, "message")?.inner.set_retain(retain);
        Ok(())
    })
}

/// Sets the highest level of subscription that can get it (PubLevel): 0 to 9, and 9 by default.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_message_set_pub_level(
    message: Option<&mut trommel_message>,
    level: u32,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        required(message, "message")?.inner.set_pub_level(level.try_into().unwrap_or(u8::MAX))?;
        Ok(())
    })
}
