//! Declares queues and exchanges, or checks that they are there.

use std::collections::HashSet;
use std::rc::Rc;

use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable, is_sendable_short_string};
use lapin::{Channel, ExchangeKind};
use trommel_message::internal::Escaped;

use crate::amqp::cluster;
use crate::amqp::connect::Link;
use crate::amqp::error::{
    ACCESS_REFUSED, OrBroker, PRECONDITION_FAILED, RESOURCE_LOCKED, reply_code,
};
use crate::amqp::headers::text_value;
use crate::error::{Error, Result};
use crate::settings::{QueueType, Settings};

const SINGLE_ACTIVE: &str = "x-single-active-consumer";
/// Senders choose the names of EOIO queues, so there may be any number.
const MOST_REMEMBERED: usize = 100_000;

pub(crate) struct Topology {
    connection: Rc<Link>,
    /// The broker closes it with every refusal.
    channel: Option<Channel>,
    settings: Settings,
    queues: HashSet<String>,
    clusters: HashSet<String>,
}

impl Topology {
    pub fn new(connection: Rc<Link>, settings: &Settings) -> Topology {
        let (queues, clusters) = Default::default();
        Topology { connection, channel: None, settings: settings.clone(), queues, clusters }
    }

    /// Makes a request on a channel that is open.
    pub async fn ask<T>(
        &mut self,
        request: impl AsyncFnOnce(&Channel) -> lapin::Result<T>,
    ) -> lapin::Result<T> {
        let channel = match self.channel.take() {
            Some(channel) => channel,
            None => self.connection.create_channel().await?,
        };
        let answer = request(&channel).await?;
        self.channel = Some(channel);
        Ok(answer)
    }

    async fn declare(&mut self, queue: &str, is_consumed: bool) -> lapin::Result<()> {
        let mut arguments = FieldTable::default();
        if self.settings.queue_type == QueueType::Quorum {
            arguments.insert("x-queue-type".into(), text_value("quorum"));
        }
        if is_consumed && self.settings.single_active_consumer {
            arguments.insert(SINGLE_ACTIVE.into(), AMQPValue::Boolean(true));
        }
        let options = QueueDeclareOptions::durable();
        self.ask(async |on| on.queue_declare(queue.into(), options, arguments).await)
            .await
            .map(drop)
    }

    /// Fails unless the queue is there.
    pub async fn require(&mut self, queue: &str) -> Result {
        let options = QueueDeclareOptions { passive: true, ..Default::default() };
        let found =
            self.ask(async |on| on.queue_declare(queue.into(), options, Default::default()).await);
        found.await.map(drop).or_broker().map_err(|cause| match cause.is_passing() {
            false if !self.settings.declare => {
                cause.about("a queue is missing or closed to the relay, and `declare` is off")
            }
            _ => cause,
        })
    }

    /// A queue to consume. One that is there is taken as it is, unless it would break the order.
    pub async fn provide_input(&mut self, queue: &str, may_create: bool) -> Result {
        let wants_order = self.settings.single_active_consumer;
        if !may_create {
            self.require(queue).await?;
        }
        // Declaring is the only way to learn a queue's arguments.
        if (may_create || wants_order)
            && let Err(cause) = self.declare(queue, true).await
        {
            let name = Escaped(queue);
            if !is_refusal(&cause) {
                return Err(Error::of_broker(cause));
            } else if wants_order && cause.to_string().contains(SINGLE_ACTIVE) {
                return Err(Error::setting(format_args!(
                    "`single_active_consumer` is set, but `{name}` was declared without \
                     {SINGLE_ACTIVE}"
                )));
            } else if wants_order {
                let cause = Error::of_broker(cause);
                log::warn!("cannot tell whether `{name}` has {SINGLE_ACTIVE}: {cause}");
            }
            self.require(queue).await?;
        }
        Ok(())
    }

    /// Declares a queue if the settings allow. If it stays missing, its copies will come back.
    pub async fn provide_destination(&mut self, queue: &str) -> Result {
        if self.settings.declare && !self.queues.contains(queue) && is_queue_name(queue) {
            match self.declare(queue, false).await {
                Err(cause) if !is_refusal(&cause) => return Err(Error::of_broker(cause)),
                _ => self.remember(queue),
            }
        }
        Ok(())
    }

    fn remember(&mut self, queue: &str) {
        if self.queues.len() >= MOST_REMEMBERED {
            self.queues.clear();
        }
        self.queues.insert(queue.into());
    }

    pub fn forget(&mut self, queue: &str) {
        self.queues.remove(queue);
    }

    pub async fn provide_cluster(&mut self, cluster: &str) -> Result {
        if !self.clusters.contains(cluster) {
            let options = ExchangeDeclareOptions { durable: true, ..Default::default() };
            self.declare_exchange(&cluster::exchange(cluster), ExchangeKind::Topic, options)
                .await
                .or_broker()?;
            self.clusters.insert(cluster.into());
        }
        Ok(())
    }

    pub async fn declare_exchange(
        &mut self,
        name: &str,
        kind: ExchangeKind,
        options: ExchangeDeclareOptions,
    ) -> lapin::Result<()> {
        self.ask(async |on| {
            on.exchange_declare(name.into(), kind, options, Default::default()).await
        })
        .await
    }
}

/// To declare the empty name would ask the broker to make one up.
pub(crate) fn is_queue_name(name: &str) -> bool {
    !name.is_empty() && is_sendable_short_string(name)
}

/// The queue is there with other arguments, or is not the relay's to declare.
fn is_refusal(cause: &lapin::Error) -> bool {
    matches!(reply_code(cause), Some(ACCESS_REFUSED | RESOURCE_LOCKED | PRECONDITION_FAILED))
}
