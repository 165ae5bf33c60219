//! One spell of being connected: consume a batch, send its copies, acknowledge it, and again.
//!
//! A batch is finished before the next begins. That keeps every queue's order, lets one
//! acknowledgement cover the batch, and leaves a quiet moment for reloading and stopping.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use futures_util::stream::{self, LocalBoxStream, StreamExt};
use lapin::message::Delivery;
use lapin::options::BasicAckOptions;
use lapin::{Channel, Consumer};
use trommel_engine::{Batch, Outcome, PublishOptions, Scratch};
use trommel_message::Message;
use trommel_message::internal::Escaped;

use crate::amqp::cluster::{self, Bindings};
use crate::amqp::connect::Link;
use crate::amqp::headers;
use crate::amqp::incoming::Source;
use crate::amqp::outgoing::Original;
use crate::amqp::publisher::Publisher;
use crate::amqp::topology::Topology;
use crate::error::{Error, OrBroker, Result};
use crate::node::Node;
use crate::{Control, copies};

const REPLY_SUCCESS: u16 = 200;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
const WATCH_INTERVAL: Duration = Duration::from_millis(250);

/// Two connections, because under an alarm the broker stops reading from one that publishes, and
/// acknowledgements must still get through.
pub(crate) struct Connections {
    consuming: Rc<Link>,
    publishing: Link,
    /// lapin cancels a consumer that is dropped. A standby would then overtake the messages that
    /// are still held here, so consumers outlive their connection.
    consumers: RefCell<Vec<Consumer>>,
}

impl Connections {
    pub async fn open(node: &Node) -> Result<Connections> {
        let consuming = Rc::new(node.broker.connect("consuming").await?);
        let publishing = node.broker.connect("publishing").await?;
        Ok(Connections { consuming, publishing, consumers: RefCell::default() })
    }

    /// Relays until it is told to stop, or fails. `on_ready` is called once it consumes.
    pub async fn relay(&self, node: &Node, control: &Control, on_ready: impl FnOnce()) -> Result {
        let work = async {
            let sources = node.sources();
            let Some(started) = control.unless_stopped(Session::start(node, self, &sources)).await
            else {
                return Ok(());
            };
            let mut session = started?;
            let batches = session.consume(self, &sources).await?;
            on_ready();
            session.run(batches, control).await
        };
        tokio::select! {
            biased;
            result = work => result,
            lost = self.watch(node) => Err(lost),
        }
    }

    /// Follows alarms, and notices the loss of a connection that is idle.
    async fn watch(&self, node: &Node) -> Error {
        while self.consuming.status().connected() && self.publishing.status().connected() {
            let is_blocked = self.publishing.status().blocked();
            match (node.metrics.blocked.set(is_blocked.into()), is_blocked) {
                (0, true) => log::warn!("the broker has an alarm and takes no messages; waiting"),
                (1, false) => log::info!("the broker's alarm has cleared"),
                _ => {}
            }
            tokio::time::sleep(WATCH_INTERVAL).await;
        }
        Error::broken("the connection to the broker is lost")
    }

    /// Whatever is not acknowledged goes back to its queue, in order.
    pub async fn close(self) {
        let close = async |connection: &Link| {
            let closed = connection.close(REPLY_SUCCESS, "stopping".into());
            // One that is lost or blocked cannot be closed politely.
            _ = tokio::time::timeout(CLOSE_TIMEOUT, closed).await;
        };
        tokio::join!(close(&self.publishing), close(&self.consuming));
    }
}

type Batches<'s> = LocalBoxStream<'s, Result<(&'s Source, Vec<Delivery>)>>;

struct Session<'n> {
    node: &'n Node,
    /// lapin closes a channel that is dropped.
    inputs: Vec<Channel>,
    output: Channel,
    frame_max: usize,
    topology: Topology,
    bindings: Option<Bindings>,
    batch: Batch,
    scratch: Scratch,
}

impl<'n> Session<'n> {
    async fn start(
        node: &'n Node,
        Connections { consuming, publishing, .. }: &Connections,
        sources: &[Source],
    ) -> Result<Session<'n>> {
        let settings = &node.settings;
        let mut topology = Topology::new(consuming.clone(), settings);
        for Source { input, is_remote } in sources {
            topology.provide_input(&input.queue, settings.declare || *is_remote).await?;
        }
        topology.provide_destination(&settings.dead_letter_queue).await?;
        topology.require(&settings.dead_letter_queue).await?;
        let output = publishing.create_channel().await.or_broker()?;
        output.confirm_select(Default::default()).await.or_broker()?;
        let frame_max = match publishing.configuration().frame_max() {
            0 => u32::MAX,
            limit => limit,
        } as usize;
        let (inputs, bindings, batch, scratch) = Default::default();
        let mut session =
            Session { node, inputs, output, frame_max, topology, bindings, batch, scratch };
        session.follow_configuration().await?;
        Ok(session)
    }

    async fn follow_configuration(&mut self) -> Result {
        let node = self.node;
        if node.settings.declare {
            for queue in node.destinations() {
                self.topology.provide_destination(&queue).await?;
            }
        }
        if !node.name.is_empty() {
            let (known, wanted) = (self.bindings.as_ref(), cluster::bindings(&node.engine));
            cluster::synchronise(&mut self.topology, &node.name, known, &wanted).await?;
            node.metrics.bindings.set(wanted.len() as i64);
            self.bindings = Some(wanted);
        }
        Ok(())
    }

    /// Whatever has arrived on a queue is its next batch, so a lone message never waits.
    async fn consume<'s>(
        &mut self,
        connections: &Connections,
        sources: &'s [Source],
    ) -> Result<Batches<'s>> {
        let (mut queues, prefetch) = (Vec::new(), self.node.settings.prefetch.get());
        for source in sources {
            let queue = source.input.queue.as_str();
            // A channel of its own, so that acknowledging a batch covers no other queue's messages.
            let channel = connections.consuming.create_channel().await.or_broker()?;
            channel.basic_qos(prefetch, Default::default()).await.or_broker()?;
            let (tag, options, arguments) = Default::default();
            let consumer = channel.basic_consume(queue.into(), tag, options, arguments).await;
            let consumer = consumer.or_broker()?;
            connections.consumers.borrow_mut().push(consumer.clone());
            self.inputs.push(channel);
            let cancelled = async move {
                Err(Error::broken(format_args!(
                    "the broker stopped delivering `{}`",
                    Escaped(queue)
                )))
            };
            let batches = consumer.ready_chunks(prefetch.into());
            let batches = batches.map(move |batch| {
                Ok((source, batch.into_iter().collect::<lapin::Result<_>>().or_broker()?))
            });
            queues.push(batches.chain(stream::once(cancelled)).boxed_local());
        }
        Ok(stream::select_all(queues).boxed_local())
    }

    async fn run(&mut self, mut batches: Batches<'_>, control: &Control) -> Result {
        loop {
            tokio::select! {
                biased;
                () = control.stopped() => return self.close_inputs().await,
                () = control.reload_wanted() => if self.node.reload() {
                    self.follow_configuration().await?;
                    log::info!("reloaded");
                },
                Some(batch) = batches.next() => {
                    let (source, deliveries) = batch?;
                    self.relay(source, &deliveries).await?;
                }
            }
        }
    }

    /// The broker acts on a channel's acknowledgements before it answers this.
    async fn close_inputs(&self) -> Result {
        for channel in &self.inputs {
            channel.close(REPLY_SUCCESS, "stopping".into()).await.or_broker()?;
        }
        Ok(())
    }

    async fn relay(&mut self, source: &Source, deliveries: &[Delivery]) -> Result {
        let node = self.node;
        // The cluster's exchange also gives a node what it published, and has delivered, itself.
        let is_own = |delivery: &Delivery| {
            let origin = headers::get(&delivery.properties, headers::ORIGIN);
            source.is_remote && origin.and_then(headers::as_text) == Some(&node.name)
        };
        let taken = deliveries.iter().filter(|delivery| !is_own(delivery));
        let read: Vec<_> = taken.map(|delivery| (delivery, source.read(delivery))).collect();
        let messages: Vec<&Message<'_>> = read.iter().flat_map(|(_, message)| message).collect();
        let from_cluster: Vec<Outcome>;
        let mut outcomes = if source.is_remote {
            let options = PublishOptions::new().via_cluster();
            let decide = |message: &&Message<'_>| {
                node.engine.process_with(message, &options, &mut self.scratch).clone()
            };
            from_cluster = messages.iter().map(decide).collect();
            from_cluster.iter()
        } else {
            node.engine.process_batch(&messages, &mut self.batch).iter()
        };
        let mut publisher = Publisher::new(node, &self.output, &mut self.topology, self.frame_max);
        for (delivery, message) in &read {
            let original = Original { delivery, source };
            match message {
                Ok(message) => {
                    let outcome = outcomes.next().expect("each message has an outcome");
                    copies::send(original, message.md(), outcome, &mut publisher).await?;
                }
                Err(cause) => publisher.refuse(original, cause).await?,
            }
        }
        publisher.flush().await?;
        if let Some(last) = deliveries.last()
            && !last.ack(BasicAckOptions { multiple: true }).await.or_broker()?
        {
            return Err(Error::broken("the channel closed before an acknowledgement"));
        }
        node.metrics.messages.inc_by(read.len() as u64);
        Ok(())
    }
}
