//! Declares queues and exchanges, or checks that they are there.
//!
//! Nothing here needs the `configure` permission unless it declares. Newer brokers ask for that
//! even for a passive declare, so a refusal of one proves nothing.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{Channel, ExchangeKind};
use trommel_message::internal::Escaped;

use super::connect::{Broker, Link};
use super::error::{
    ACCESS_REFUSED, NOT_FOUND, OrBroker, PRECONDITION_FAILED, REPLY_SUCCESS, RESOURCE_LOCKED,
    is_node_away, reply_code,
};
use crate::amqp::QueueType;
use crate::amqp::headers::{STREAM_OFFSET, table, text_value};
use crate::amqp::sending::address::{Address, Kind};
use crate::backoff::Backoff;
use crate::error::{Error, Result};
use crate::settings::Settings;

const SINGLE_ACTIVE: &str = "x-single-active-consumer";
const QUEUE_TYPE: &str = "x-queue-type";
/// Senders choose the names of EOIO queues, so there may be any number.
pub(crate) const MOST_REMEMBERED: usize = 100_000;
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// How long to wait for a queue that the broker does not find.
#[derive(Clone, Copy)]
enum Patience {
    For(Duration),
    /// For `queue_wait_seconds`, and for as long as the queue's node is away.
    Needed,
}

pub(crate) struct Topology<'n> {
    broker: &'n Broker,
    settings: &'n Settings,
    connection: Rc<Link>,
    /// The broker closes it with every refusal.
    channel: Option<Channel>,
    queues: HashSet<String>,
    clusters: HashSet<String>,
}

impl<'n> Topology<'n> {
    pub fn new(broker: &'n Broker, settings: &'n Settings, connection: Rc<Link>) -> Topology<'n> {
        let (queues, clusters) = Default::default();
        Topology { broker, settings, connection, channel: None, queues, clusters }
    }

    /// Makes a request on a channel that is open.
    pub async fn ask<T>(
        &mut self,
        request: impl AsyncFnOnce(&Channel) -> lapin::Result<T>,
    ) -> lapin::Result<T> {
        let channel = match self.channel.take().filter(|channel| channel.status().connected()) {
            Some(channel) => channel,
            None => self.connection.create_channel().await?,
        };
        let answer = request(&channel).await?;
        self.channel = Some(channel);
        Ok(answer)
    }

    async fn ask_patiently(
        &mut self,
        patience: Patience,
        request: impl AsyncFn(&Channel) -> lapin::Result<()>,
    ) -> lapin::Result<()> {
        let (start, mut backoff) = (Instant::now(), Backoff::default());
        for attempt in 0u64.. {
            let Err(cause) = self.ask(&request).await else { break };
            let should_wait = match patience {
                Patience::For(limit) => start.elapsed() < limit,
                Patience::Needed => {
                    is_node_away(&cause) || start.elapsed() < self.broker.settings.queue_wait()
                }
            };
            if reply_code(&cause) != Some(NOT_FOUND) || !should_wait {
                return Err(cause);
            } else if attempt == 0 {
                let level = if is_node_away(&cause) { log::Level::Warn } else { log::Level::Info };
                log::log!(level, "waiting for a queue: {}", Error::of_broker(cause));
            }
            tokio::time::sleep(backoff.next_pause().min(LONGEST_PAUSE)).await;
        }
        Ok(())
    }

    async fn declare(
        &mut self,
        queue: &str,
        with: &FieldTable,
        patience: Patience,
    ) -> lapin::Result<()> {
        let options = QueueDeclareOptions::durable();
        let request = async |on: &Channel| {
            on.queue_declare(queue.into(), options, with.clone()).await.map(drop)
        };
        self.ask_patiently(patience, request).await
    }

    async fn look_up(&mut self, queue: &str, patience: Patience) -> lapin::Result<()> {
        let options = QueueDeclareOptions { passive: true, ..Default::default() };
        let request =
            async |on: &Channel| on.queue_declare(queue.into(), options, table([])).await.map(drop);
        self.ask_patiently(patience, request).await
    }

    /// The type is always sent, or the virtual host's default would decide.
    fn usual_arguments(&self) -> FieldTable {
        let is_quorum = self.broker.settings.queue_type == QueueType::Quorum;
        table([(QUEUE_TYPE, text_value(if is_quorum { "quorum" } else { "classic" }))])
    }

    fn unavailable(&self, cause: lapin::Error) -> Error {
        let cause = Error::of_broker(cause);
        match cause.is_passing() || self.broker.settings.declare {
            true => cause,
            false => cause.about("a queue is missing or closed to the relay, and `declare` is off"),
        }
    }

    pub async fn provide_dead_letter_queue(&mut self) -> Result {
        let queue = self.settings.dead_letter_queue();
        self.provide(&Address::direct(Kind::Queue, queue), Duration::ZERO).await?;
        match self.look_up(queue, Patience::For(self.broker.settings.queue_wait())).await {
            // While its node is away, dead letters wait and all else goes on.
            Err(cause) if !is_refusal(&cause) && !is_node_away(&cause) => {
                Err(self.unavailable(cause))
            }
            _ => Ok(()),
        }
    }

    /// Declares a destination if it may, and fails if it is not there. One whose node is away, or
    /// that the relay may not ask about, gets the benefit of the doubt.
    pub async fn prove(&mut self, address: &Address, patience: Duration) -> Result<Result> {
        if let Err(cause) = address.check() {
            return Ok(Err(
                cause.about(format_args!("the destination `{}`", Escaped(&address.to_string())))
            ));
        }
        self.provide(address, patience).await?;
        let options = ExchangeDeclareOptions { passive: true, ..Default::default() };
        let look_up_exchange = async |on: &Channel| {
            on.exchange_declare(
                address.exchange.as_str().into(),
                ExchangeKind::Direct,
                options,
                table([]),
            )
            .await
        };
        let found = match address.is_queue() {
            true if self.may_declare(address) => return Ok(Ok(())),
            true => self.look_up(&address.key, Patience::For(patience)).await,
            false => self.ask_patiently(Patience::For(patience), look_up_exchange).await,
        };
        match found {
            Err(cause) if reply_code(&cause) == Some(NOT_FOUND) => {
                let is_away = address.is_queue() && is_node_away(&cause);
                Ok(if is_away {
                    Ok(())
                } else {
                    Err(Error::of_broker(cause).about("a destination is missing"))
                })
            }
            other => tolerate_refusal(other).map(Ok),
        }
    }

    /// Whether it is sure that the queue drops no message for having been delivered too often.
    pub async fn is_classic(&mut self, queue: &str) -> Result<bool> {
        let refusal = self.check_consumable(queue, Patience::For(Duration::ZERO)).await?;
        Ok(refusal.contains("of queue type rabbit_classic_queue"))
    }

    /// A queue to consume. One that is there is taken as it is, unless it would break the order.
    pub async fn provide_input(&mut self, queue: &str, may_create: bool) -> Result {
        if may_create {
            self.declare_input(queue, self.broker.settings.queue_type == QueueType::Quorum).await?;
        }
        self.check_consumable(queue, Patience::Needed).await?;
        // Declaring is the only way to learn a queue's arguments.
        if !may_create && self.settings.single_active_consumer {
            self.declare_input(queue, false).await?;
        }
        Ok(())
    }

    /// `has_limit` says that the broker drops a message that it has delivered too often.
    async fn declare_input(&mut self, queue: &str, has_limit: bool) -> Result {
        let (wants_order, name) = (self.settings.single_active_consumer, Escaped(queue));
        let mut plain = self.usual_arguments();
        if wants_order {
            plain.insert(SINGLE_ACTIVE.into(), AMQPValue::Boolean(true));
        }
        if has_limit {
            let mut guarded = plain.clone();
            for (argument, value) in [
                ("x-dead-letter-exchange", ""),
                ("x-dead-letter-routing-key", self.settings.dead_letter_queue()),
                ("x-dead-letter-strategy", "at-least-once"),
                ("x-overflow", "reject-publish"),
            ] {
                guarded.insert(argument.into(), text_value(value));
            }
            match self.declare(queue, &guarded, Patience::Needed).await {
                Err(cause) if is_refusal(&cause) => {}
                other => return other.or_broker(),
            }
        }
        match self.declare(queue, &plain, Patience::Needed).await {
            Ok(()) if has_limit => log::warn!(
                "unless a policy gives `{name}` a dead-letter exchange, the broker drops the \
                 messages that reach its delivery limit"
            ),
            Err(cause) if !is_refusal(&cause) => return Err(Error::of_broker(cause)),
            Err(cause) if wants_order && cause.to_string().contains(SINGLE_ACTIVE) => {
                return Err(Error::setting(format_args!(
                    "`single_active_consumer` is set, but `{name}` was declared without \
                     {SINGLE_ACTIVE}"
                )));
            }
            Err(cause) if wants_order => {
                let cause = Error::of_broker(cause);
                log::warn!("cannot tell whether `{name}` has {SINGLE_ACTIVE}: {cause}");
            }
            _ => {}
        }
        Ok(())
    }

    /// Takes no delivery, so that a relay that fails on one input spends none of another's.
    ///
    /// The broker checks the permission, then that the queue is there, and then the arguments. Only
    /// a stream takes an offset, and only a stream refuses a priority. Returns the refusal's text.
    async fn check_consumable(&mut self, queue: &str, patience: Patience) -> Result<String> {
        let request = async |on: &Channel| {
            on.basic_qos(1, Default::default()).await?;
            for argument in [(STREAM_OFFSET, text_value("next")), ("x-priority", 0.into())] {
                let (tag, options) = Default::default();
                on.basic_consume(queue.into(), tag, options, table([argument])).await?;
            }
            on.close(REPLY_SUCCESS, "checked".into()).await
        };
        match self.ask_patiently(patience, request).await {
            Err(cause) if reply_code(&cause) != Some(PRECONDITION_FAILED) => {
                Err(self.unavailable(cause))
            }
            Err(cause) if !cause.to_string().contains(STREAM_OFFSET) => {
                Err(Error::setting(format_args!(
                    "`{}` is a stream, in which the relay would not know where it had stopped; \
                 consume a quorum or classic queue",
                    Escaped(queue)
                )))
            }
            other => Ok(other.err().map(|cause| cause.to_string()).unwrap_or_default()),
        }
    }

    pub async fn provide_control(&mut self, queue: &str, log: &str) -> Result {
        self.provide(&Address::direct(Kind::Queue, queue), Duration::ZERO).await?;
        self.check_consumable(queue, Patience::Needed).await?;
        let stream = table([(QUEUE_TYPE, text_value("stream"))]);
        tolerate_refusal(self.declare(log, &stream, Patience::Needed).await)
    }

    pub fn may_declare(&self, address: &Address) -> bool {
        address.kind == Kind::Queue
            && self.broker.settings.declare
            && !self.broker.is_foreign(&address.key)
    }

    /// Declares what the settings allow. If it stays missing, its copies will come back.
    pub async fn provide(&mut self, address: &Address, patience: Duration) -> Result {
        let queue = &address.key;
        if address.kind == Kind::Cluster {
            return self.provide_cluster(&address.exchange).await;
        } else if self.queues.contains(queue)
            || !self.may_declare(address)
            || address.check().is_err()
        {
            return Ok(());
        }
        let mut arguments = self.usual_arguments();
        if self.broker.settings.queue_type == QueueType::Quorum
            && queue == self.settings.dead_letter_queue()
        {
            // Looking at a letter counts as a delivery. Before RabbitMQ 4, -1 is not "no limit".
            arguments.insert("x-delivery-limit".into(), i32::MAX.into());
        }
        if let Err(cause) = self.declare(queue, &arguments, Patience::For(patience)).await {
            match reply_code(&cause) {
                // Its owner may want it to go, as an auto-delete queue does.
                Some(RESOURCE_LOCKED | PRECONDITION_FAILED)
                    if !self.settings.is_own_queue(queue) =>
                {
                    self.broker.note_foreign(queue);
                }
                Some(NOT_FOUND) => {}
                _ => tolerate_refusal(Err(cause))?,
            }
        }
        if self.queues.len() >= MOST_REMEMBERED {
            self.queues.clear();
        }
        self.queues.insert(queue.into());
        Ok(())
    }

    pub fn forget(&mut self, queue: &str) {
        self.queues.remove(queue);
    }

    /// Whether a destination that took no copy has been deleted, and is not merely away.
    pub async fn is_gone(&mut self, address: &Address) -> Result<bool> {
        if !address.is_queue() {
            return Ok(true);
        }
        let Err(cause) = self.look_up(&address.key, Patience::For(Duration::ZERO)).await else {
            return Ok(false);
        };
        match reply_code(&cause) {
            Some(NOT_FOUND) => Ok(!is_node_away(&cause)),
            Some(ACCESS_REFUSED) => Ok(true),
            _ => tolerate_refusal(Err(cause)).map(|()| false),
        }
    }

    pub async fn provide_cluster(&mut self, exchange: &str) -> Result {
        if !self.clusters.contains(exchange) {
            let options = ExchangeDeclareOptions { durable: true, ..Default::default() };
            tolerate_refusal(self.declare_exchange(exchange, ExchangeKind::Topic, options).await)?;
            self.clusters.insert(exchange.into());
        }
        Ok(())
    }

    pub async fn declare_exchange(
        &mut self,
        name: &str,
        kind: ExchangeKind,
        options: ExchangeDeclareOptions,
    ) -> lapin::Result<()> {
        self.ask(async |on| on.exchange_declare(name.into(), kind, options, table([])).await).await
    }
}

/// It is there with other arguments, or is not the relay's to declare.
fn is_refusal(cause: &lapin::Error) -> bool {
    matches!(reply_code(cause), Some(ACCESS_REFUSED | RESOURCE_LOCKED | PRECONDITION_FAILED))
}

fn tolerate_refusal(result: lapin::Result<()>) -> Result {
    result.or_else(|cause| if is_refusal(&cause) { Ok(()) } else { Err(Error::of_broker(cause)) })
}
