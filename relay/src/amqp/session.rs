//! One spell of being connected. A unit of work is whatever has arrived on one queue, and one
//! acknowledgement covers it.

use std::rc::Rc;
use std::time::Duration;

use futures_util::stream::{self, LocalBoxStream, SelectAll, StreamExt};
use lapin::options::BasicAckOptions;
use lapin::{Channel, Consumer};
use trommel_engine::Put;
use trommel_message::Mqmd;
use trommel_message::internal::Escaped;

use super::cluster::{self, Bindings};
use super::connect::{Broker, Link};
use super::error::OrBroker;
use super::headers;
use super::incoming::{Original, Source};
use super::outgoing::Draft;
use super::publisher::{Address, Publisher};
use super::topology::Topology;
use crate::error::{Error, Result};
use crate::node::Node;
use crate::transport::Session;

const REPLY_SUCCESS: u16 = 200;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
const WATCH_INTERVAL: Duration = Duration::from_millis(250);

pub(crate) struct AmqpSession<'n> {
    node: &'n Node,
    /// Two connections, because under an alarm the broker stops reading from one that publishes,
    /// and acknowledgements must still get through.
    consuming: Rc<Link>,
    publishing: Rc<Link>,
    /// lapin cancels a consumer that is dropped. A standby would then overtake the messages that
    /// are still held here, so consumers outlive their connection.
    inputs: Vec<(Channel, Consumer)>,
    batches: SelectAll<LocalBoxStream<'static, Result<Vec<Rc<Original>>>>>,
    /// The last message of the unit of work, and how many it has to count.
    open: Option<(Rc<Original>, usize)>,
    publisher: Publisher<'n>,
    bindings: Option<Bindings>,
}

impl<'n> AmqpSession<'n> {
    pub async fn open(broker: &'n Broker, node: &'n Node) -> Result<AmqpSession<'n>> {
        let consuming = Rc::new(broker.link("consuming").await?);
        let publishing = Rc::new(broker.link("publishing").await?);
        let topology = Topology::new(consuming.clone(), &node.settings);
        let publisher = Publisher::new(node, broker.user(), &publishing, topology).await?;
        let (inputs, batches, open, bindings) = Default::default();
        Ok(AmqpSession { node, consuming, publishing, inputs, batches, open, publisher, bindings })
    }

    /// Whatever has arrived on a queue is its next batch, so a lone message never waits.
    async fn consume(&mut self, source: Rc<Source>) -> Result {
        let (queue, prefetch) = (source.input.queue.as_str(), self.node.settings.prefetch.get());
        // A channel of its own, so that acknowledging a batch covers no other queue's messages.
        let channel = self.consuming.create_channel().await.or_broker()?;
        channel.basic_qos(prefetch, Default::default()).await.or_broker()?;
        let (tag, options, arguments) = Default::default();
        let consumer = channel.basic_consume(queue.into(), tag, options, arguments).await;
        let consumer = consumer.or_broker()?;
        self.inputs.push((channel, consumer.clone()));
        let cancelled =
            Error::broken(format_args!("the broker stopped delivering `{}`", Escaped(queue)));
        let originals = consumer.map(move |delivery| {
            Ok(Rc::new(Original { delivery: delivery.or_broker()?, source: source.clone() }))
        });
        let batches = originals.ready_chunks(prefetch.into()).map(Result::from_iter);
        self.batches.push(batches.chain(stream::iter([Err(cancelled)])).boxed_local());
        Ok(())
    }
}

impl<'n> Session for AmqpSession<'n> {
    type Received = Rc<Original>;

    /// It also follows the broker's alarms.
    fn failure(&self) -> impl Future<Output = Error> + use<'n> {
        let (node, consuming, publishing) =
            (self.node, self.consuming.clone(), self.publishing.clone());
        async move {
            while consuming.status().connected() && publishing.status().connected() {
                let is_blocked = publishing.status().blocked();
                match (node.metrics.blocked.set(is_blocked.into()), is_blocked) {
                    (0, true) => {
                        log::warn!("the broker has an alarm and takes no messages; waiting");
                    }
                    (1, false) => log::info!("the broker's alarm has cleared"),
                    _ => {}
                }
                tokio::time::sleep(WATCH_INTERVAL).await;
            }
            Error::broken("the connection to the broker is lost")
        }
    }

    async fn start(&mut self) -> Result {
        let (settings, sources) = (&self.node.settings, Source::all_of(self.node));
        let topology = &mut self.publisher.topology;
        for Source { input, is_remote } in sources.iter().map(Rc::as_ref) {
            topology.provide_input(&input.queue, settings.declare || *is_remote).await?;
        }
        topology.provide_destination(&settings.dead_letter_queue).await?;
        topology.require(&settings.dead_letter_queue).await?;
        self.follow_configuration().await?;
        for source in sources {
            self.consume(source).await?;
        }
        Ok(())
    }

    async fn follow_configuration(&mut self) -> Result {
        let (node, topology) = (self.node, &mut self.publisher.topology);
        if node.settings.declare {
            for queue in node.destinations() {
                topology.provide_destination(&queue).await?;
            }
        }
        if !node.name.is_empty() {
            let (known, wanted) = (self.bindings.as_ref(), cluster::bindings(&node.engine));
            cluster::synchronise(topology, &node.name, known, &wanted).await?;
            node.metrics.bindings.set(wanted.len() as i64);
            self.bindings = Some(wanted);
        }
        Ok(())
    }

    async fn receive(&mut self) -> Result<Vec<Rc<Original>>> {
        let mut batch = self.batches.next().await.expect("an input ends with an error")?;
        let last = batch.last().cloned();
        // The cluster's exchange also gives a node what it published, and has delivered, itself.
        batch.retain(|original| {
            let origin = headers::get(&original.delivery.properties, headers::ORIGIN);
            !original.source.is_remote || origin.and_then(headers::as_text) != Some(&self.node.name)
        });
        self.open = last.map(|last| (last, batch.len()));
        Ok(batch)
    }

    async fn put(&mut self, original: &Rc<Original>, md: &Mqmd, put: &Put<'_>) -> Result {
        let copy = Draft::for_put(original, self.publisher.user, md, put);
        self.publisher.add(original, Address::Queue(put.queue().into()), copy).await
    }

    async fn offer(&mut self, original: &Rc<Original>, cluster: &str, topic: &str) -> Result {
        let mut copy = Draft::copy(original, self.publisher.user);
        copy.set_text(headers::TOPIC, topic);
        copy.set_text(headers::ORIGIN, &self.node.name);
        let address = Address::Cluster { cluster: cluster.into(), topic: topic.into() };
        self.publisher.add(original, address, copy).await
    }

    async fn set_aside(&mut self, original: &Rc<Original>, cause: &Error) -> Result {
        self.publisher.refuse(original, cause).await
    }

    async fn commit(&mut self) -> Result {
        self.publisher.flush().await?;
        if let Some((last, count)) = self.open.take() {
            if !last.delivery.ack(BasicAckOptions { multiple: true }).await.or_broker()? {
                return Err(Error::broken("the channel closed before an acknowledgement"));
            }
            self.node.metrics.messages.inc_by(count as u64);
        }
        Ok(())
    }

    /// The broker acts on a channel's acknowledgements before it answers its closing.
    async fn finish(&mut self) -> Result {
        for (channel, _) in &self.inputs {
            channel.close(REPLY_SUCCESS, "stopping".into()).await.or_broker()?;
        }
        Ok(())
    }

    async fn back_out(self) {
        let close = async |connection: &Link| {
            let closed = connection.close(REPLY_SUCCESS, "stopping".into());
            // One that is lost or blocked cannot be closed politely.
            _ = tokio::time::timeout(CLOSE_TIMEOUT, closed).await;
        };
        tokio::join!(close(&self.publishing), close(&self.consuming));
    }
}
