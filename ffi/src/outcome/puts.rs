//! An outcome as one list of puts.

use std::borrow::Cow;
use std::ffi::c_void;

use trommel_engine::PutKind;

use crate::boundary::error::trommel_error;
use crate::boundary::sized::SizePrefixed;
use crate::boundary::status::trommel_status;
use crate::boundary::text::trommel_text;
use crate::boundary::{call, get, in_range, output, required};
use crate::message::mqmd::CallersMd;
use crate::message::trommel_message;
use crate::outcome::trommel_outcome;

/// Why a put is made. Expect new kinds, and carry them out like the others.
pub type trommel_put_kind = u32;

/// A subscription matches.
pub const TROMMEL_PUT_SUBSCRIBER: trommel_put_kind = 1;
/// A proxy subscription of another node matches.
pub const TROMMEL_PUT_FORWARD: trommel_put_kind = 2;
/// Its priority queue carries the message.
pub const TROMMEL_PUT_PRIORITY: trommel_put_kind = 3;
/// A binding or a router leads to the queue.
pub const TROMMEL_PUT_QUEUE: trommel_put_kind = 4;
/// A replication rule asks for a copy.
pub const TROMMEL_PUT_REPLICA: trommel_put_kind = 5;

/// One message for the host to put on one queue, ready for MQPUT1.
#[repr(C)]
pub struct trommel_put {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// The queue to put to. Without a destination, a subscription's queue has its name, and a
    /// priority queue its SAP name. A forward goes to TROMMEL.FORWARDS.
    queue: trommel_text,
    /// Its queue manager. It is empty for the local one, and is the node's name for a forward.
    queue_manager: trommel_text,
    /// The subscription, node, filter, route or its router's source, exchange or rule that asks for it.
    name: trommel_text,
    /// The message's own buffer. See also trommel_outcome_put_bytes.
    buffer: *const c_void,
    /// Its length.
    length: usize,
    /// The caller's own 64 bits of a subscription, or else 0.
    user_data: u64,
    /// Why it is made.
    kind: trommel_put_kind,
    /// The MQOO_* options with which the queue must be open.
    open_options: i32,
    /// The MQPMO_* options for its context and message id. Add MQPMO_SYNCPOINT to them.
    put_options: i32,
    /// 1 if the message is to be backed out when this put fails, or else 0.
    required: u32,
    /// 1 if a copy that its queue refuses may go to the dead-letter queue, which then counts as
    /// success (USEDLQ), or else 0.
    may_dead_letter: u32,
    /// 1 if it is for a durable subscription, or else 0.
    durable: u32,
    /// The subscription's id, or else 0.
    id: u64,
    /// The subscription's USERDATA.
    sub_user_data: trommel_text,
    /// The cluster through which a forward goes. It is empty for a parent or child.
    cluster: trommel_text,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_put {}

/// How many puts the host must make before it commits: for subscribers, other nodes, the one part
/// that carries the message, and replication rules, in that order. That part is a router, or else
/// an exchange, or else the priority queue.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_outcome_put_count(outcome: Option<&trommel_outcome>) -> usize {
    get(0, || Some(outcome?.0.put_count()))
}

/// Describes one put of `message`, which is the one that was processed and is unchanged. The caller
/// has initialised `put` with TROMMEL_INIT, and has set `StrucId` and `Version` in `md`, which gets
/// the descriptor to put with. It allocates nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_outcome_put(
    outcome: Option<&trommel_outcome>,
    index: usize,
    message: Option<&trommel_message>,
    put: *mut trommel_put,
    md: *mut c_void,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let (outcome, message) = (required(outcome, "outcome")?, required(message, "message")?);
        let one = in_range(outcome.0.put(index, &message.inner), index)?;
        let subscriber = one.subscriber();
        let filled = trommel_put {
            size: 0,
            queue: trommel_text::lent(one.queue()),
            queue_manager: trommel_text::lent(one.queue_manager()),
            name: trommel_text::lent(one.name()),
            buffer: message.inner.buffer().as_ptr().cast(),
            length: message.inner.buffer().len(),
            user_data: subscriber.map_or(0, |to| to.user_data()),
            kind: match one.kind() {
                PutKind::Subscriber => TROMMEL_PUT_SUBSCRIBER,
                PutKind::Forward => TROMMEL_PUT_FORWARD,
                PutKind::Priority => TROMMEL_PUT_PRIORITY,
                PutKind::Replica => TROMMEL_PUT_REPLICA,
                _ => TROMMEL_PUT_QUEUE,
            },
            open_options: one.open_options(),
            put_options: one.put_options(),
            required: one.is_required().into(),
            may_dead_letter: one.may_dead_letter().into(),
            durable: subscriber.is_some_and(|to| to.is_durable()).into(),
            id: subscriber.map_or(0, |to| to.id().get()),
            sub_user_data: trommel_text::lent(subscriber.map_or("", |to| to.sub_user_data())),
            cluster: trommel_text::lent(one.forward().and_then(|to| to.cluster()).unwrap_or("")),
        };
        // SAFETY: C passes an MQMD.
        let md = unsafe { CallersMd::new(md) }?;
        // SAFETY: C passes a struct as long as it says.
        unsafe { filled.write(put, "put") }?;
        md.fill(|md| one.fill_md(md));
        Ok(())
    })
}

/// The bytes of one put, for a message with properties, a topic or a domain that were set beside
/// its buffer. Those go into a new MQRFH2 before the buffer, and `md` gets the descriptor of the
/// result. A subscriber's copy also gets an alias's topic and the subscription's text there, or loses
/// its `mqps` folder for PSPROP(NONE). Any other put gives the message's own buffer, with no copy.
///
/// Bytes that several puts share are made once. A call that fails leaves `md` alone.
/// The bytes last until this is called again for `message`, or that is changed or freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_outcome_put_bytes(
    outcome: Option<&trommel_outcome>,
    index: usize,
    message: Option<&mut trommel_message>,
    md: *mut c_void,
    buffer: Option<&mut *const c_void>,
    length: Option<&mut usize>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let (buffer, length) = (output(buffer, "buffer")?, required(length, "length")?);
        let (outcome, message) = (required(outcome, "outcome")?, required(message, "message")?);
        // C can change a borrowed buffer unseen, and process the message again.
        if message.copies_for.replace(outcome.0.serial()) != Some(outcome.0.serial()) {
            message.inner.forget_copies();
        }
        let one = in_range(outcome.0.put(index, &message.inner), index)?;
        let (description, bytes) = one.bytes()?;
        // SAFETY: C passes an MQMD.
        unsafe { CallersMd::new(md) }?.fill(|md| {
            one.fill_md(md);
            md.describe(description);
        });
        let bytes = match bytes {
            Cow::Borrowed(own) => own,
            Cow::Owned(with_header) => message.put_bytes.insert(with_header),
        };
        (*buffer, *length) = (bytes.as_ptr().cast(), bytes.len());
        Ok(())
    })
}
