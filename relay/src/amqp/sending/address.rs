//! Where a message is published to.

use std::borrow::Cow;
use std::fmt;

use lapin::types::is_sendable_short_string;
use trommel_message::Reason;

use crate::amqp::cluster;
use crate::amqp::cluster::keys;
use crate::error::{Error, Result};
use crate::settings::EXCHANGE_PREFIX;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// A queue that the relay may declare.
    Queue,
    /// A queue that it never declares.
    ForeignQueue,
    /// A client's `reply-to`, which may be gone or be no queue.
    Reply,
    Exchange,
    Cluster,
}

pub(crate) struct Address {
    pub kind: Kind,
    pub exchange: String,
    pub key: String,
}

impl Address {
    pub fn direct(kind: Kind, queue: &str) -> Address {
        Address { kind, exchange: String::new(), key: queue.into() }
    }

    /// A destination as users write it. `kind` is for one that is a queue.
    pub fn of_destination(destination: &str, kind: Kind, own_key: &str) -> Address {
        let Some(named) = destination.strip_prefix(EXCHANGE_PREFIX) else {
            return Address::direct(kind, destination);
        };
        let (exchange, key) = named.split_once('/').unwrap_or((named, own_key));
        Address { kind: Kind::Exchange, exchange: exchange.into(), key: key.into() }
    }

    pub fn in_cluster(name: &str, topic: &str) -> Address {
        let (exchange, key) = (cluster::exchange(name), keys::routing_key(topic));
        Address { kind: Kind::Cluster, exchange, key }
    }

    /// Whether it is a failure that nothing takes the message.
    pub fn needs_taker(&self) -> bool {
        self.is_queue() || self.kind == Kind::Exchange
    }

    pub fn is_queue(&self) -> bool {
        matches!(self.kind, Kind::Queue | Kind::ForeignQueue)
    }

    /// For metrics. It has no routing key, which may be a message's own.
    pub fn label(&self) -> Cow<'_, str> {
        match self.exchange.as_str() {
            "" => self.key.as_str().into(),
            exchange => format!("{EXCHANGE_PREFIX}{exchange}").into(),
        }
    }

    /// To declare the empty name would ask the broker to make one up, and the exchange with that
    /// name leads to every queue.
    pub fn check(&self) -> Result {
        let name = if self.kind == Kind::Exchange { &self.exchange } else { &self.key };
        let is_named = !name.is_empty() || self.kind == Kind::Cluster;
        if is_named && [&self.exchange, &self.key].iter().all(|text| is_sendable_short_string(text))
        {
            return Ok(());
        }
        let text = "a name has 1 to 255 bytes, a routing key at most 255, and neither has a NUL";
        Err(Error::new(Reason::OBJECT_NAME_ERROR, text))
    }
}

/// As a dead letter names it.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Exchange => write!(f, "{EXCHANGE_PREFIX}{}/{}", self.exchange, self.key),
            Kind::Cluster => f.write_str(&self.exchange),
            _ => f.write_str(&self.key),
        }
    }
}
