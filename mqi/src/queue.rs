//! An open queue.

use std::fmt;
use std::time::Duration;

use libmqm_default as default;
use libmqm_sys as mq;
use trommel_message::internal::Escaped;
use trommel_message::{Mqmd, Reason};

use crate::Connection;
use crate::error::{Error, Result, Status};
use crate::fields::{pointer_and_length, unpadded, varying};

/// A buffer beyond the channel's MAXMSGL can be refused, so it starts small and grows exactly.
const FIRST_BUFFER: usize = 4096;
/// A longer buffer goes to the caller, and is not kept for the next get.
const LONGEST_KEPT_BUFFER: usize = 1 << 20;
const LONGEST_TOPIC: usize = 4 * mq::MQ_TOPIC_STR_LENGTH;

/// An MQMD of version 2, aligned as the library expects.
#[repr(C, align(8))]
struct Descriptor([u8; Mqmd::LENGTH_2]);

impl Descriptor {
    #[inline]
    fn of(md: &Mqmd) -> Descriptor {
        let mut bytes = [0; Mqmd::LENGTH_2];
        bytes[..md.as_bytes().len()].copy_from_slice(md.as_bytes());
        Descriptor(bytes)
    }
}

/// An open queue. Dropping it closes it.
pub struct Queue {
    connection: Connection,
    handle: mq::MQHOBJ,
    name: String,
    resolved_name: String,
    resolved_manager: String,
    buffer: Vec<u8>,
    warning: Reason,
}

/// What is to become of a queue's messages that keep coming back. MQ leaves that to their getter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BackoutPolicy {
    /// `BOTHRESH`; 0 means never.
    pub threshold: i32,
    /// `BOQNAME`, which may be empty.
    pub queue: String,
}

impl Queue {
    pub(crate) fn open(
        connection: &Connection,
        descriptor: mq::MQOD,
        name: &str,
        options: i32,
    ) -> Result<Queue> {
        let mut descriptor = mq::MQOD { Version: 3, ..descriptor };
        let ((calls, number), mut status) = (connection.parts(), Status::default());
        let (options, mut handle) = (options | mq::MQOO_FAIL_IF_QUIESCING, mq::MQHO_UNUSABLE_HOBJ);
        let Status { code, reason } = &mut status;
        // SAFETY: the descriptor holds no pointers.
        unsafe { calls.MQOPEN(number, &mut descriptor, options, &mut handle, code, reason) };
        status.unless_failed(format_args!("MQOPEN of {name}"))?;
        Ok(Queue {
            connection: connection.clone(),
            handle,
            name: name.into(),
            resolved_name: unpadded(&descriptor.ResolvedQName),
            resolved_manager: unpadded(&descriptor.ResolvedQMgrName),
            buffer: Vec::new(),
            warning: Reason::NONE,
        })
    }

    /// The queue and the queue manager that its name leads to, through aliases and remote queues.
    pub fn resolved(&self) -> (&str, &str) {
        (&self.resolved_name, &self.resolved_manager)
    }

    /// Gets the next message, whole and unconverted, with its properties in an MQRFH2.
    /// `options` are further `MQGMO_*` options. It returns `None` once `wait` has passed.
    pub fn get(&mut self, wait: Duration, options: i32) -> Result<Option<(Mqmd, Vec<u8>)>> {
        self.receive(wait, options | mq::MQGMO_SYNCPOINT, None)
    }

    /// The reason for which the last get gave a warning, or [`Reason::NONE`]. After 2243 and 2244
    /// the message was only the first of its segments.
    pub fn warning(&self) -> Reason {
        self.warning
    }

    /// Gets any other segment of the logical message that `segment` is a part of.
    pub fn get_segment_beside(&mut self, segment: &Mqmd) -> Result<Option<(Mqmd, Vec<u8>)>> {
        self.receive(Duration::ZERO, mq::MQGMO_SYNCPOINT, Some(segment))
    }

    /// Reads the next message, and leaves it there. The queue must be open with `MQOO_BROWSE`.
    pub fn browse(&mut self) -> Result<Option<(Mqmd, Vec<u8>)>> {
        self.receive(Duration::ZERO, mq::MQGMO_BROWSE_NEXT, None)
    }

    /// Gets the message that was browsed last, unless another program has.
    pub fn get_browsed(&mut self) -> Result<Option<(Mqmd, Vec<u8>)>> {
        self.get(Duration::ZERO, mq::MQGMO_MSG_UNDER_CURSOR)
    }

    fn receive(
        &mut self,
        wait: Duration,
        options: i32,
        beside: Option<&Mqmd>,
    ) -> Result<Option<(Mqmd, Vec<u8>)>> {
        let (calls, number) = self.connection.parts();
        let mut fresh = beside.cloned().unwrap_or_else(Mqmd::new);
        fresh.set_version(2).expect("2 is a version");
        if self.buffer.is_empty() {
            self.buffer = vec![0; FIRST_BUFFER];
        }
        loop {
            let mut gmo = mq::MQGMO {
                Version: 2,
                Options: options
                    | mq::MQGMO_WAIT
                    | mq::MQGMO_FAIL_IF_QUIESCING
                    | mq::MQGMO_PROPERTIES_FORCE_MQRFH2,
                WaitInterval: wait.as_millis().try_into().unwrap_or(mq::MQLONG::MAX),
                MatchOptions: match beside {
                    Some(_) => mq::MQMO_MATCH_GROUP_ID | mq::MQMO_MATCH_MSG_SEQ_NUMBER,
                    None => mq::MQMO_NONE,
                },
                ..default::MQGMO_DEFAULT
            };
            let (mut md, mut length, mut status) = (Descriptor::of(&fresh), 0, Status::default());
            // SAFETY: the descriptor has the length of its version, and the buffer the one given,
            // which came from an `MQLONG`.
            unsafe {
                calls.MQGET(
                    number,
                    self.handle,
                    (&raw mut md).cast(),
                    &mut gmo,
                    self.buffer.len() as mq::MQLONG,
                    self.buffer.as_mut_ptr().cast(),
                    &mut length,
                    &mut status.code,
                    &mut status.reason,
                );
            }
            let length = length.max(0) as usize;
            match status.reason {
                mq::MQRC_NO_MSG_AVAILABLE | mq::MQRC_NO_MSG_UNDER_CURSOR => return Ok(None),
                // A warning, after which the message is still on the queue.
                mq::MQRC_TRUNCATED_MSG_FAILED if length > self.buffer.len() => {
                    self.buffer = vec![0; length];
                }
                _ => return self.finish_get(&status, &md, length).map(Some),
            }
        }
    }

    fn finish_get(
        &mut self,
        status: &Status,
        md: &Descriptor,
        length: usize,
    ) -> Result<(Mqmd, Vec<u8>)> {
        let mut buffer = std::mem::take(&mut self.buffer);
        let call = format_args!("MQGET from {}", self.name);
        match length > buffer.len() || status.reason == mq::MQRC_TRUNCATED_MSG_FAILED {
            true => status.unless_warned(call)?,
            false => status.unless_failed(call)?,
        }
        self.warning = Reason::new(status.reason);
        let md = Mqmd::from_bytes(&md.0).map_err(|cause| Error::new(mq::MQRC_MD_ERROR, cause))?;
        if buffer.len() > LONGEST_KEPT_BUFFER {
            buffer.truncate(length);
            return Ok((md, buffer));
        }
        let message = buffer[..length.min(buffer.len())].to_vec();
        self.buffer = buffer;
        Ok((md, message))
    }

    /// Puts with these further `MQPMO_*` options, and waits for the queue manager's answer.
    /// Context that is passed is that of the last get from `context`.
    pub fn put(&self, md: &Mqmd, buffer: &[u8], options: i32, context: Option<&Queue>) -> Result {
        let ((calls, number), mut status) = (self.connection.parts(), Status::default());
        let mut pmo = mq::MQPMO {
            Options: options
                | mq::MQPMO_SYNCPOINT
                | mq::MQPMO_SYNC_RESPONSE
                | mq::MQPMO_FAIL_IF_QUIESCING,
            Context: context.map_or(0, |input| input.handle),
            ..default::MQPMO_DEFAULT
        };
        let (mut md, (start, length)) = (Descriptor::of(md), pointer_and_length(buffer)?);
        let (md, Status { code, reason }) = ((&raw mut md).cast(), &mut status);
        // SAFETY: the descriptor is a copy that MQ may write to. It only reads the buffer.
        unsafe { calls.MQPUT(number, self.handle, md, &mut pmo, length, start, code, reason) };
        let call = format_args!("MQPUT to {}", self.name);
        match status.reason {
            mq::MQRC_BACKED_OUT => status.unless_warned(call),
            _ => status.unless_failed(call),
        }
    }

    /// Asks the queue, which must be open with `MQOO_INQUIRE`, or the one that it is an alias of.
    pub fn backout_policy(&self) -> Result<BackoutPolicy> {
        let ask = |queue: &Queue| {
            queue.inquire([mq::MQIA_BACKOUT_THRESHOLD], [mq::MQCA_BACKOUT_REQ_Q_NAME])
        };
        let ([threshold], [queue]) = match ask(self) {
            Err(cause) if cause.reason().code() == mq::MQRC_SELECTOR_NOT_FOR_TYPE => {
                ask(&self.connection.open(&self.resolved_name, "", mq::MQOO_INQUIRE)?)?
            }
            answer => answer?,
        };
        Ok(BackoutPolicy { threshold, queue: unpadded(&queue) })
    }

    /// Each of `names` must select a name of 48 characters.
    pub(crate) fn inquire<const I: usize, const N: usize>(
        &self,
        integers: [i32; I],
        names: [i32; N],
    ) -> Result<([i32; I], [mq::MQCHAR48; N])> {
        let ((calls, number), mut status) = (self.connection.parts(), Status::default());
        let mut selectors = [&integers[..], &names].concat();
        let (mut integers, mut names) = ([0; I], [[0; 48]; N]);
        // SAFETY: each array has the length that is given with it.
        unsafe {
            calls.MQINQ(
                number,
                self.handle,
                selectors.len() as mq::MQLONG,
                selectors.as_mut_ptr(),
                I as mq::MQLONG,
                integers.as_mut_ptr(),
                size_of_val(&names) as mq::MQLONG,
                names.as_mut_ptr().cast(),
                &mut status.code,
                &mut status.reason,
            );
        }
        status.unless_warned(format_args!("MQINQ of {}", self.name)).map(|()| (integers, names))
    }

    /// Makes or resumes a durable subscription that delivers to this queue, which must be open for
    /// output too. Publications keep their `CorrelId`. `options` are further `MQSO_*` options.
    ///
    /// Fails if a subscription of this name exists for another topic.
    pub fn subscribe(&self, name: &str, topic: &str, options: i32) -> Result {
        let ((calls, number), mut status) = (self.connection.parts(), Status::default());
        let mut resolved = vec![0u8; LONGEST_TOPIC];
        let mut descriptor = mq::MQSD {
            Options: options
                | mq::MQSO_CREATE
                | mq::MQSO_RESUME
                | mq::MQSO_DURABLE
                | mq::MQSO_SET_CORREL_ID
                | mq::MQSO_FAIL_IF_QUIESCING,
            ObjectString: varying(topic)?,
            SubName: varying(name)?,
            ResObjectString: mq::MQCHARV {
                VSPtr: resolved.as_mut_ptr().cast(),
                VSBufSize: LONGEST_TOPIC as mq::MQLONG,
                ..varying("")?
            },
            ..default::MQSD_DEFAULT
        };
        let (mut queue, mut handle) = (self.handle, mq::MQHO_UNUSABLE_HOBJ);
        let Status { code, reason } = &mut status;
        // SAFETY: MQ writes only to strings with a `VSBufSize`, and that is `resolved`'s length.
        unsafe {
            calls.MQSUB(number, &mut descriptor, Some(&mut queue), &mut handle, code, reason)
        };
        let name = Escaped(name);
        status.unless_failed(format_args!("MQSUB of `{name}`"))?;
        // It stays, and another process can now resume it.
        close(&self.connection, handle, mq::MQCO_KEEP_SUB);
        resolved.truncate(descriptor.ResObjectString.VSLength.max(0) as usize);
        if resolved.is_empty() || resolved == topic.as_bytes() {
            return Ok(());
        }
        let text = format!(
            "the subscription `{name}` exists for the topic `{}`; remove it with DELETE SUB",
            Escaped(&String::from_utf8_lossy(&resolved))
        );
        Err(Error::new(mq::MQRC_TOPIC_NOT_ALTERABLE, text))
    }
}

/// A failure leaves nothing to do: the handle goes with its connection.
fn close(connection: &Connection, mut handle: mq::MQHOBJ, options: i32) {
    let ((calls, number), mut status) = (connection.parts(), Status::default());
    // SAFETY: the call takes only numbers.
    unsafe { calls.MQCLOSE(number, &mut handle, options, &mut status.code, &mut status.reason) };
}

impl Drop for Queue {
    fn drop(&mut self) {
        close(&self.connection, self.handle, mq::MQCO_NONE);
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Queue").field(&self.name).finish()
    }
}
