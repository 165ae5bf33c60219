//! The shared log of consumers' subscriptions, as a RabbitMQ stream.

use futures_util::StreamExt;
use lapin::message::Delivery;
use lapin::{BasicProperties, Consumer};
use trommel_message::Reason;
use trommel_message::internal::Escaped;

use crate::amqp::connection::connect::Broker;
use crate::amqp::connection::error::OrBroker;
use crate::amqp::connection::watch::{Watch, stopped_delivering};
use crate::amqp::headers::{self, PERSISTENT, STREAM_OFFSET, text_value};
use crate::amqp::receiving::claims::is_from_relay;
use crate::amqp::requests::Record;
use crate::amqp::sending::address::{Address, Kind};
use crate::amqp::sending::outlet::{Item, Outlet};
use crate::error::{Error, Result};

const PREFETCH: u16 = 1000;

/// A consumer's next delivery, which can be waited for without being taken.
pub(crate) struct Inbox {
    consumer: Consumer,
    pub arrived: Option<Delivery>,
}

impl Inbox {
    pub fn new(consumer: Consumer) -> Inbox {
        Inbox { consumer, arrived: None }
    }

    /// Dropping the wait loses nothing.
    pub async fn wait(&mut self) -> Result {
        if self.arrived.is_none() {
            let next = self.consumer.next().await;
            self.arrived =
                Some(next.ok_or_else(|| stopped_delivering(&self.consumer))?.or_broker()?);
        }
        Ok(())
    }
}

pub(crate) struct Log<'n> {
    broker: &'n Broker,
    stream: Address,
    pub inbox: Inbox,
    /// How many records have been read.
    length: u64,
    /// The broker's offset of the last of them.
    last_offset: Option<i64>,
    logins: Vec<String>,
}

impl<'n> Log<'n> {
    /// It is read from its start.
    pub async fn open(stream: &str, broker: &'n Broker, watch: &Watch) -> Result<Log<'n>> {
        let from_start = headers::table([(STREAM_OFFSET, text_value("first"))]);
        let consumer = watch.consume(stream, PREFETCH, from_start).await;
        let inbox = Inbox::new(consumer.map_err(|cause| cause.about("the log of subscriptions"))?);
        let stream = Address::direct(Kind::ForeignQueue, stream);
        Ok(Log { broker, stream, inbox, length: 0, last_offset: None, logins: broker.logins() })
    }

    /// The next position, and its record unless that is not a relay's.
    pub async fn read(&mut self) -> Result<(u64, Option<Record>)> {
        self.inbox.wait().await?;
        let delivery = self.inbox.arrived.take().expect("it has been waited for");
        delivery.ack(Default::default()).await.or_broker()?;
        let offset =
            headers::get(&delivery.properties, STREAM_OFFSET).and_then(headers::as_integer);
        // An offset that another reader stores takes one too, so positions count records instead.
        if !self.last_offset.map_or(offset == Some(0), |last| offset > Some(last)) {
            let text = format!(
                "`{}` has lost records, and so subscriptions; it must be a stream with no limit \
                 on age or length. Delete it to start with none",
                Escaped(&self.stream.key)
            );
            return Err(Error::new(Reason::OBJECT_DAMAGED, text));
        }
        (self.length, self.last_offset) = (self.length + 1, offset);
        // Whoever may publish to the control queue may publish here too.
        let is_trusted = is_from_relay(&delivery.properties, &self.logins);
        let record = is_trusted.then(|| serde_json::from_slice(&delivery.data).ok());
        Ok((self.length - 1, record.flatten()))
    }

    pub async fn append(&self, record: &Record, outlet: &mut Outlet<'_>) -> Result {
        let body = &serde_json::to_vec(record).expect("a record has only texts as keys");
        let properties = &BasicProperties::default()
            .with_content_type("application/json".into())
            .with_delivery_mode(PERSISTENT)
            .with_user_id(self.broker.user().into());
        let answers = outlet.send(&[Item { address: &self.stream, properties, body }]).await?;
        answers.into_iter().collect::<Result>().map_err(|cause| {
            Error::broken(format_args!("cannot write to `{}`: {cause}", Escaped(&self.stream.key)))
        })
    }
}
