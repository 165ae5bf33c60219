//! Sends copies in rounds, each of which ends when the broker has answered for all of it.
//!
//! lapin hands a returned message to whichever confirm completes next, which need not be its own.
//! So returns are gathered over a whole round and matched to copies by their queue.

use std::collections::HashSet;
use std::rc::Rc;

use futures_util::{StreamExt, TryStreamExt, stream};
use lapin::options::BasicPublishOptions;
use lapin::types::ShortString;
use lapin::{BasicProperties, Channel};
use trommel_message::Reason;
use trommel_message::internal::Escaped;

use crate::amqp::cluster;
use crate::amqp::connect::Link;
use crate::amqp::error::OrBroker;
use crate::amqp::frames::header_length;
use crate::amqp::headers;
use crate::amqp::incoming::Original;
use crate::amqp::keys;
use crate::amqp::outgoing::Draft;
use crate::amqp::topology::{Topology, is_queue_name};
use crate::backoff::Backoff;
use crate::error::{Error, Result};
use crate::node::Node;

/// A round ends at either, which bounds memory however wide a message fans out.
const ROUND_COPIES: usize = 2048;
const ROUND_BYTES: usize = 8 << 20;

pub(crate) enum Address {
    Queue(String),
    Cluster { cluster: String, topic: String },
}

struct Parcel {
    original: Rc<Original>,
    address: Address,
    properties: BasicProperties,
}

#[derive(Clone, Copy, PartialEq)]
enum Failure {
    NoSuchQueue,
    Refused,
}

impl Failure {
    fn error(self) -> Error {
        match self {
            Failure::NoSuchQueue => {
                Error::new(Reason::UNKNOWN_OBJECT_NAME, "there is no such queue")
            }
            Failure::Refused => Error::new(Reason::Q_FULL, "the queue is full or has failed"),
        }
    }
}

/// The originals of its copies may be acknowledged once [`flush`](Publisher::flush) returns.
pub(crate) struct Publisher<'n> {
    node: &'n Node,
    /// The relay's login.
    pub user: &'n str,
    channel: Channel,
    pub topology: Topology,
    frame_max: usize,
    round: Vec<Parcel>,
    dead_letters: Vec<Parcel>,
    bytes: usize,
}

impl<'n> Publisher<'n> {
    pub async fn new(
        node: &'n Node,
        user: &'n str,
        link: &Link,
        topology: Topology,
    ) -> Result<Publisher<'n>> {
        let channel = link.create_channel().await.or_broker()?;
        channel.confirm_select(Default::default()).await.or_broker()?;
        let frame_max = match link.configuration().frame_max() {
            0 => u32::MAX,
            limit => limit,
        } as usize;
        let (round, dead_letters) = Default::default();
        Ok(Publisher { node, user, channel, topology, frame_max, round, dead_letters, bytes: 0 })
    }

    pub async fn add(
        &mut self,
        original: &Rc<Original>,
        address: Address,
        copy: Draft<'_>,
    ) -> Result {
        let (properties, length) = header_length(copy.properties());
        if length.is_none_or(|length| length > self.frame_max) {
            let text = "with the relay's own, the headers do not fit one frame";
            self.bury(original, Some(&address), &Error::new(Reason::MSG_TOO_BIG_FOR_Q, text));
        } else if matches!(&address, Address::Queue(name) if !is_queue_name(name)) {
            let text = "a queue's name has 1 to 255 bytes, and no NUL";
            self.bury(original, Some(&address), &Error::new(Reason::OBJECT_NAME_ERROR, text));
        } else {
            self.round.push(Parcel { original: original.clone(), address, properties });
        }
        self.account(original.delivery.data.len() + length.unwrap_or(0)).await
    }

    /// Dead-letters a message of which no copy is made.
    pub async fn refuse(&mut self, original: &Rc<Original>, cause: &Error) -> Result {
        self.bury(original, None, cause);
        self.account(original.delivery.data.len()).await
    }

    async fn account(&mut self, bytes: usize) -> Result {
        self.bytes += bytes;
        if self.bytes >= ROUND_BYTES || self.round.len() + self.dead_letters.len() >= ROUND_COPIES {
            self.flush().await?;
        }
        Ok(())
    }

    fn bury(&mut self, original: &Rc<Original>, failed: Option<&Address>, cause: &Error) {
        let mut letter = Draft::dead_letter(original, self.user, cause);
        let destination = failed.map(|address| match address {
            Address::Queue(queue) => queue.to_owned(),
            Address::Cluster { cluster, .. } => cluster::exchange(cluster),
        });
        destination.iter().for_each(|name| letter.set_note(headers::DESTINATION, name));
        letter.shrink_to(self.frame_max);
        log::warn!(
            "dead letter from `{}`{}: {cause} [{}]",
            Escaped(&original.source.input.queue),
            destination.map(|name| format!(" for `{}`", Escaped(&name))).unwrap_or_default(),
            cause.reason()
        );
        self.node.metrics.count_dead_letter(cause.reason());
        let address = Address::Queue(self.node.settings.dead_letter_queue.clone());
        self.dead_letters.push(Parcel {
            original: original.clone(),
            address,
            properties: letter.properties(),
        });
    }

    /// Returns once each copy so far, or its dead letter, is confirmed.
    pub async fn flush(&mut self) -> Result {
        let round = std::mem::take(&mut self.round);
        let count = round.len();
        let failed = self.deliver(round).await?;
        self.node.metrics.copies.inc_by((count - failed.len()) as u64);
        for (parcel, failure) in failed {
            self.bury(&parcel.original, Some(&parcel.address), &failure.error());
        }
        self.bytes = 0;
        // Giving the originals back instead would make their other copies again and again.
        let (mut letters, mut backoff) =
            (std::mem::take(&mut self.dead_letters), Backoff::default());
        loop {
            let failed = self.deliver(letters).await?;
            self.node.metrics.stalled.set((!failed.is_empty()).into());
            let Some((_, failure)) = failed.first() else { return Ok(()) };
            let queue = Escaped(&self.node.settings.dead_letter_queue);
            log::error!("waiting for the dead-letter queue `{queue}`: {}", failure.error());
            tokio::time::sleep(backoff.next_pause()).await;
            letters = failed.into_iter().map(|(letter, _)| letter).collect();
        }
    }

    /// Returns the parcels that failed. A queue that has been deleted is declared again.
    async fn deliver(&mut self, parcels: Vec<Parcel>) -> Result<Vec<(Parcel, Failure)>> {
        let mut failed = self.attempt(parcels).await?;
        if self.node.settings.declare {
            let missing = failed.extract_if(.., |(_, failure)| *failure == Failure::NoSuchQueue);
            let again = missing.map(|(parcel, _)| parcel).collect();
            failed.extend(self.attempt(again).await?);
        }
        Ok(failed)
    }

    async fn attempt(&mut self, parcels: Vec<Parcel>) -> Result<Vec<(Parcel, Failure)>> {
        for parcel in &parcels {
            match &parcel.address {
                Address::Queue(queue) => self.topology.provide_destination(queue).await?,
                Address::Cluster { cluster, .. } => self.topology.provide_cluster(cluster).await?,
            }
        }
        // A publish is queued when it is first polled, and `buffered` polls them in order.
        let sent = stream::iter(&parcels).map(|parcel| self.publish(parcel)).buffered(256);
        let confirms: Vec<_> = sent.try_collect().await.or_broker()?;
        let (mut acks, mut missing) = (Vec::with_capacity(confirms.len()), HashSet::new());
        for confirm in confirms {
            let confirmation = confirm.await.or_broker()?;
            acks.push(confirmation.is_ack());
            missing
                .extend(confirmation.take_message().map(|returned| returned.delivery.routing_key));
        }
        missing.iter().for_each(|queue| self.topology.forget(queue.as_str()));
        let failure = |(parcel, is_ack): (Parcel, bool)| match &parcel.address {
            Address::Queue(queue) if missing.contains(queue.as_str()) => {
                Some((parcel, Failure::NoSuchQueue))
            }
            _ => (!is_ack).then_some((parcel, Failure::Refused)),
        };
        Ok(parcels.into_iter().zip(acks).filter_map(failure).collect())
    }

    async fn publish(&self, parcel: &Parcel) -> lapin::Result<lapin::PublisherConfirm> {
        let (exchange, key, mandatory) = match &parcel.address {
            Address::Queue(queue) => (ShortString::default(), queue.as_str().into(), true),
            // That no node is interested is no failure.
            Address::Cluster { cluster, topic } => {
                (cluster::exchange(cluster).into(), keys::routing_key(topic).into(), false)
            }
        };
        let options = BasicPublishOptions { mandatory, immediate: false };
        let body = &parcel.original.delivery.data;
        self.channel.basic_publish(exchange, key, options, body, parcel.properties.clone()).await
    }
}
