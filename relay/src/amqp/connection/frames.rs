//! Keeps frames that lapin cannot handle away from it.
//!
//! The broker accepts properties that lapin cannot parse or send on, such as a binary correlation
//! id. lapin drops the connection at such a frame, so the message would come back for ever and
//! stop its queue. Here its properties are wrapped in one header, and it can be dead-lettered.

use std::collections::HashSet;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use amq_protocol::frame::generation::serialized_len;
use amq_protocol::frame::{AMQPContentHeader, AMQPFrame, gen_frame, parse_frame};
use amq_protocol::protocol::AMQPClass;
use amq_protocol::protocol::connection::AMQPMethod;
use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::amqp::headers::{PERSISTENT, UNREADABLE};

const METHOD: u8 = 1;
const HEADER: u8 = 2;
const BODY: u8 = 3;
const HEARTBEAT: u8 = 8;
const BASIC_CLASS: u16 = 60;
const CONNECTION_TUNE: [u8; 4] = [0, 10, 0, 30];
const BASIC_DELIVER: [u8; 4] = [0, 60, 0, 60];
/// Type, channel and length come before a frame's payload, and one byte after it.
const PAYLOAD_START: usize = 7;
/// What unreadable properties must leave of a frame for a dead letter's own headers.
const ROOM_FOR_NOTES: usize = 2048;

/// The length of the frame that carries these properties, unless they cannot be sent.
pub(crate) fn header_length(properties: BasicProperties) -> (BasicProperties, Option<usize>) {
    let header = AMQPContentHeader { class_id: BASIC_CLASS, body_size: 0, properties };
    let frame = AMQPFrame::Header(1, header);
    let length = serialized_len(gen_frame(&frame)).ok().map(|length| length as usize);
    let AMQPFrame::Header(_, header) = frame else { unreachable!("it was made as a header") };
    (header.properties, length)
}

struct FrameGuard {
    /// The start of a frame.
    partial: Vec<u8>,
    /// The channels whose next header belongs to a routing key that is not UTF-8.
    spoiled: HashSet<[u8; 2]>,
    /// The broker splits bodies to fit this, but sends properties whole.
    frame_max: usize,
}

impl FrameGuard {
    fn new(frame_max: u32) -> FrameGuard {
        let mut guard =
            FrameGuard { partial: Vec::new(), spoiled: HashSet::new(), frame_max: usize::MAX };
        guard.lower_frame_max(frame_max);
        guard
    }

    /// 0 is no limit.
    fn lower_frame_max(&mut self, limit: u32) {
        if limit != 0 {
            self.frame_max = self.frame_max.min(limit as usize);
        }
    }

    fn feed(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        let mut pending = std::mem::take(&mut self.partial);
        pending.extend_from_slice(bytes);
        let mut done = 0;
        while let Some(&[kind, _, _, a, b, c, d]) = pending[done..].first_chunk() {
            if ![METHOD, HEADER, BODY, HEARTBEAT].contains(&kind) {
                return Err(io::Error::other("the server does not answer in AMQP 0-9-1"));
            }
            let length = (u32::from_be_bytes([a, b, c, d]) as usize).saturating_add(8);
            let Some(frame) = pending[done..].get_mut(..length) else { break };
            self.pass(frame, out);
            done += length;
        }
        pending.drain(..done);
        self.partial = pending;
        Ok(())
    }

    fn pass(&mut self, frame: &mut [u8], out: &mut Vec<u8>) {
        let (kind, channel) = (frame[0], [frame[1], frame[2]]);
        let method = frame[PAYLOAD_START..].first_chunk().copied().filter(|_| kind == METHOD);
        if method == Some(BASIC_DELIVER) && mend_delivery(frame) == Some(true) {
            self.spoiled.insert(channel);
        } else if method == Some(CONNECTION_TUNE)
            && let Ok((_, AMQPFrame::Method(_, AMQPClass::Connection(AMQPMethod::Tune(tune))))) =
                parse_frame(&*frame)
        {
            self.lower_frame_max(tune.frame_max);
        }
        let is_bad = kind == HEADER
            && (self.spoiled.remove(&channel) || frame.len() > self.frame_max || !is_usable(frame));
        let most_kept = self.frame_max.saturating_sub(ROOM_FOR_NOTES);
        let wrapped = is_bad.then(|| wrap_properties(frame, most_kept)).flatten();
        out.extend_from_slice(wrapped.as_deref().unwrap_or(frame));
    }
}

fn is_usable(frame: &[u8]) -> bool {
    parse_frame(frame).is_ok_and(|(_, parsed)| serialized_len(gen_frame(&parsed)).is_ok())
}

/// Makes the routing key of a `basic.deliver` UTF-8, and says whether it had to.
fn mend_delivery(frame: &mut [u8]) -> Option<bool> {
    let after_string = |at: usize| Some(at + 1 + usize::from(*frame.get(at)?));
    // Between consumer tag and exchange stand the delivery tag and a flag.
    let exchange = after_string(PAYLOAD_START + BASIC_DELIVER.len())? + 9;
    let key = after_string(exchange)?;
    let key = key + 1..after_string(key)?;
    let key = frame.get_mut(key)?;
    let is_bad = str::from_utf8(key).is_err();
    if is_bad {
        key.iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b'?');
    }
    Some(is_bad)
}

fn wrap_properties(frame: &[u8], most_kept: usize) -> Option<Vec<u8>> {
    let channel = u16::from_be_bytes(*frame[1..].first_chunk()?);
    // The payload starts with a class and a weight.
    let (body_size, raw) = frame.get(PAYLOAD_START + 4..frame.len() - 1)?.split_first_chunk()?;
    let mut headers = FieldTable::default();
    headers.insert(UNREADABLE.into(), AMQPValue::ByteArray(raw[..raw.len().min(most_kept)].into()));
    let header = AMQPContentHeader {
        class_id: BASIC_CLASS,
        body_size: u64::from_be_bytes(*body_size),
        properties: BasicProperties::default().with_headers(headers).with_delivery_mode(PERSISTENT),
    };
    gen_frame(&AMQPFrame::Header(channel, header))(Vec::new().into()).ok().map(|done| done.write)
}

/// A socket whose incoming frames pass through a [`FrameGuard`].
pub(crate) struct GuardedSocket<S> {
    socket: S,
    guard: FrameGuard,
    chunk: Box<[u8]>,
    whole: Vec<u8>,
    handed_over: usize,
}

impl<S> GuardedSocket<S> {
    pub fn new(socket: S, frame_max: u32) -> GuardedSocket<S> {
        let chunk = vec![0; 64 << 10].into();
        GuardedSocket {
            socket,
            guard: FrameGuard::new(frame_max),
            chunk,
            whole: Vec::new(),
            handed_over: 0,
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for GuardedSocket<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let GuardedSocket { socket, guard, chunk, whole, handed_over } = self.get_mut();
        while *handed_over == whole.len() {
            let mut read = ReadBuf::new(chunk);
            ready!(Pin::new(&mut *socket).poll_read(context, &mut read))?;
            if read.filled().is_empty() {
                return Poll::Ready(Ok(()));
            }
            whole.clear();
            *handed_over = 0;
            guard.feed(read.filled(), whole)?;
        }
        let length = out.remaining().min(whole.len() - *handed_over);
        out.put_slice(&whole[*handed_over..][..length]);
        *handed_over += length;
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for GuardedSocket<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn frame(kind: u8, payload: &[u8]) -> Vec<u8> {
        [&[kind, 0, 1], &(payload.len() as u32).to_be_bytes()[..], payload, &[0xCE]].concat()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_delivery_comes_out_usable_and_good_ones_unchanged(
            key in prop_oneof![any::<[u8; 3]>(), Just(*b"a.b")],
            id in prop_oneof![any::<[u8; 4]>(), Just(*b"id-1"), Just(*b"id\0\0")],
            piece in 1usize..40,
        ) {
            let deliver = [&BASIC_DELIVER[..], &[1, b't'], &[0; 9], &[0, 3], &key].concat();
            let header = [&[0, 60, 0, 0], &2u64.to_be_bytes()[..], &[4, 0, 4], &id].concat();
            let frames = [frame(METHOD, &deliver), frame(HEADER, &header), frame(BODY, b"hi")];
            let sent = frames.concat();
            let (mut guard, mut out) = (FrameGuard::new(0), Vec::new());
            sent.chunks(piece).try_for_each(|bytes| guard.feed(bytes, &mut out)).unwrap();

            let (rest, _) = parse_frame(out.as_slice()).unwrap();
            let (body, AMQPFrame::Header(1, header)) = parse_frame(rest).unwrap() else { panic!() };
            prop_assert_eq!((header.body_size, body), (2, &frame(BODY, b"hi")[..]));
            prop_assert!(header_length(header.properties).1.is_some());
            let is_text = |bytes| str::from_utf8(bytes).is_ok();
            prop_assert_eq!(out == sent, is_text(&key) && is_text(&id) && !id.contains(&0));
        }
    }
}
