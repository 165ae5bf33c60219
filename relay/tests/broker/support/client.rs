//! A blocking AMQP client.

use futures_util::{StreamExt, TryStreamExt};
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, Channel, Connection, ExchangeKind};
use tokio::runtime::Runtime;

use super::{PATIENCE, eventually};

/// A message to send, or one that was received.
#[derive(Clone, Debug, PartialEq)]
pub struct Letter {
    pub properties: BasicProperties,
    pub body: Vec<u8>,
}

impl Letter {
    /// A persistent message.
    pub fn new(id: impl ToString, body: impl Into<Vec<u8>>) -> Letter {
        let properties = BasicProperties::default().with_message_id(id.to_string().into());
        Letter { properties: properties.with_delivery_mode(2), body: body.into() }
    }

    pub fn with(self, change: impl FnOnce(BasicProperties) -> BasicProperties) -> Letter {
        Letter { properties: change(self.properties), ..self }
    }

    pub fn with_value(self, name: &str, value: impl Into<AMQPValue>) -> Letter {
        let mut headers = self.properties.headers().clone().unwrap_or_default();
        headers.insert(name.into(), value.into());
        self.with(|properties| properties.with_headers(headers))
    }

    pub fn with_text(self, name: &str, text: &str) -> Letter {
        self.with_value(name, AMQPValue::LongString(text.into()))
    }

    pub fn id(&self) -> &str {
        self.properties.message_id().as_ref().map_or("", |id| id.as_str())
    }

    pub fn value(&self, name: &str) -> Option<&AMQPValue> {
        self.properties.headers().as_ref()?.inner().get(name)
    }

    /// A header that is a text or a 32-bit integer. It is empty if there is none.
    pub fn text(&self, name: &str) -> String {
        match self.value(name) {
            None => String::new(),
            Some(AMQPValue::LongInt(number)) => number.to_string(),
            Some(value) => value.as_long_string().unwrap().to_string(),
        }
    }
}

fn table(arguments: &[(&str, AMQPValue)]) -> FieldTable {
    let mut table = FieldTable::default();
    arguments.iter().for_each(|(name, value)| _ = table.insert((*name).into(), value.clone()));
    table
}

pub struct Client {
    channel: Channel,
    connection: Connection,
    runtime: Runtime,
}

impl Client {
    pub fn connect(url: &str) -> Client {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).enable_all().build().unwrap();
        let (connection, channel) = runtime.block_on(async {
            let connection = Connection::connect(url, Default::default()).await.unwrap();
            let channel = connection.create_channel().await.unwrap();
            channel.confirm_select(Default::default()).await.unwrap();
            (connection, channel)
        });
        Client { channel, connection, runtime }
    }

    #[track_caller]
    fn wait<T>(&self, work: impl Future<Output = lapin::Result<T>>) -> T {
        let done = self.runtime.block_on(async { tokio::time::timeout(PATIENCE, work).await });
        done.expect("the broker answers").unwrap()
    }

    pub fn declare(&self, queues: &[&str]) {
        queues.iter().for_each(|queue| self.declare_with(queue, &[]));
    }

    pub fn declare_with(&self, queue: &str, arguments: &[(&str, AMQPValue)]) {
        self.wait(self.channel.queue_declare(
            queue.into(),
            QueueDeclareOptions::durable(),
            table(arguments),
        ));
    }

    /// A queue that refuses messages beyond `most`.
    pub fn declare_bounded(&self, queue: &str, most: i32) {
        let overflow = AMQPValue::LongString("reject-publish".into());
        self.declare_with(queue, &[("x-max-length", most.into()), ("x-overflow", overflow)]);
    }

    /// A quorum queue that drops a message after so many deliveries.
    pub fn declare_quorum(&self, queue: &str, delivery_limit: i32) {
        let quorum = ("x-queue-type", AMQPValue::LongString("quorum".into()));
        self.declare_with(queue, &[quorum, ("x-delivery-limit", delivery_limit.into())]);
    }

    pub fn declare_auto_delete(&self, queue: &str) {
        let options = QueueDeclareOptions { auto_delete: true, ..QueueDeclareOptions::durable() };
        self.wait(self.channel.queue_declare(queue.into(), options, Default::default()));
    }

    /// Has the broker deliver all that a queue holds, and take it back unacknowledged.
    pub fn spend_a_delivery(&self, queue: &str) {
        let depth = self.depth(queue);
        self.take_some(queue, depth, false);
        eventually("the messages to come back", || self.depth(queue) >= depth);
    }

    pub fn delete(&self, queue: &str) {
        self.wait(self.channel.queue_delete(queue.into(), Default::default()));
    }

    pub fn delete_exchange(&self, name: &str) {
        self.wait(self.channel.exchange_delete(name.into(), Default::default()));
    }

    pub fn bind(&self, queue: &str, exchange: &str, key: &str) {
        self.bind_with(queue, exchange, key, &[]);
    }

    pub fn bind_with(
        &self,
        queue: &str,
        exchange: &str,
        key: &str,
        arguments: &[(&str, AMQPValue)],
    ) {
        let (queue, exchange, options) = (queue.into(), exchange.into(), Default::default());
        self.wait(self.channel.queue_bind(queue, exchange, key.into(), options, table(arguments)));
    }

    /// Declares an internal fanout exchange, and binds it to `source`.
    pub fn bind_internal(&self, name: &str, source: &str, key: &str) {
        let internal =
            ExchangeDeclareOptions { durable: true, internal: true, ..Default::default() };
        self.wait(self.channel.exchange_declare(
            name.into(),
            ExchangeKind::Fanout,
            internal,
            Default::default(),
        ));
        let (options, arguments) = Default::default();
        self.wait(self.channel.exchange_bind(
            name.into(),
            source.into(),
            key.into(),
            options,
            arguments,
        ));
    }

    pub fn send(&self, queue: &str, letters: impl IntoIterator<Item = Letter>) {
        self.publish("", queue, letters);
    }

    /// Returns when the broker has confirmed them all.
    pub fn publish(&self, exchange: &str, key: &str, letters: impl IntoIterator<Item = Letter>) {
        self.wait(async {
            let sent =
                futures_util::stream::iter(letters).map(async |Letter { properties, body }| {
                    let (exchange, key, options) =
                        (exchange.into(), key.into(), Default::default());
                    self.channel
                        .basic_publish(exchange, key, options, &body, properties)
                        .await?
                        .await
                });
            let mut confirms = sent.buffered(500);
            while let Some(confirm) = confirms.next().await {
                assert!(confirm?.is_ack());
            }
            Ok(())
        });
    }

    /// The messages that wait in a queue, and its consumers.
    pub fn state(&self, queue: &str) -> (u32, u32) {
        let options = QueueDeclareOptions { passive: true, ..Default::default() };
        let found =
            self.wait(self.channel.queue_declare(queue.into(), options, Default::default()));
        (found.message_count(), found.consumer_count())
    }

    pub fn depth(&self, queue: &str) -> usize {
        self.state(queue).0 as usize
    }

    /// Takes the messages that are in a queue now. Later ones stay.
    pub fn drain(&self, queue: &str) -> Vec<Letter> {
        self.take_some(queue, self.depth(queue), true)
    }

    pub fn take_some(&self, queue: &str, depth: usize, acknowledges: bool) -> Vec<Letter> {
        self.wait(async {
            let channel = self.connection.create_channel().await?;
            // Without it, a quorum queue hands out only 2,000.
            channel.basic_qos(u16::MAX, Default::default()).await?;
            let (tag, options, arguments) = Default::default();
            let mut consumer = channel.basic_consume(queue.into(), tag, options, arguments).await?;
            let taken: Vec<Delivery> = consumer.by_ref().take(depth).try_collect().await?;
            if let Some(last) = taken.last().filter(|_| acknowledges) {
                last.ack(BasicAckOptions { multiple: true }).await?;
            }
            channel.close(200, "".into()).await?;
            let letter = |Delivery { properties, data, .. }| Letter { properties, body: data };
            Ok(taken.into_iter().map(letter).collect())
        })
    }

    pub fn ids(&self, queue: &str) -> Vec<String> {
        self.drain(queue).iter().map(|letter| letter.id().into()).collect()
    }

    /// Waits for this many messages, and takes them. There must be no more.
    #[track_caller]
    pub fn take<const COUNT: usize>(&self, queue: &str) -> [Letter; COUNT] {
        eventually(&format!("{COUNT} messages in {queue}"), || self.depth(queue) >= COUNT);
        self.drain(queue).try_into().unwrap_or_else(|more| panic!("{queue} has {more:#?}"))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let closed = self.connection.close(200, "".into());
        _ = self.runtime.block_on(async { tokio::time::timeout(PATIENCE / 30, closed).await });
    }
}
