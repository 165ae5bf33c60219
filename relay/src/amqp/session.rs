//! One spell of being connected. A unit of work is whatever has arrived on one queue.

use std::future::pending;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::stream::{LocalBoxStream, SelectAll, StreamExt};
use tokio::time::{Interval, MissedTickBehavior};
use trommel_engine::{Put, Replay};
use trommel_message::{Message, Mqmd};

use super::cluster::NodeBindings;
use super::connection::connect::{Broker, Link};
use super::connection::error::REPLY_SUCCESS;
use super::connection::permission;
use super::connection::topology::Topology;
use super::connection::watch::Watch;
use super::headers;
use super::receiving::incoming::{InputQueue, Original, routing_key};
use super::receiving::intake::{self, Unacknowledged};
use super::requests::control::ControlQueue;
use super::sending::address::{Address, Kind};
use super::sending::outgoing::Draft;
use super::sending::outlet::Outlet;
use super::sending::publisher::{Publisher, Requested};
use super::sending::replay;
use crate::error::{Error, Result};
use crate::loaded::Target;
use crate::node::Node;
use crate::transport::Session;

const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
/// How often an idle relay looks for dead letters to try again, and for what has expired.
const TICK: Duration = Duration::from_millis(250);

/// A batch, and the number of its input.
type Arrival = (usize, Result<Vec<Rc<Original>>>);

pub(crate) struct AmqpSession<'n> {
    node: &'n Node,
    broker: &'n Broker,
    watch: Rc<Watch>,
    inputs: Vec<(Rc<InputQueue>, Unacknowledged)>,
    arrivals: SelectAll<LocalBoxStream<'static, Arrival>>,
    ticks: Interval,
    publisher: Publisher<'n>,
    bindings: NodeBindings,
    control: Option<ControlQueue<'n>>,
}

impl<'n> AmqpSession<'n> {
    pub async fn open(broker: &'n Broker, node: &'n Node) -> Result<AmqpSession<'n>> {
        let watch =
            Rc::new(Watch::new(broker.link("consuming").await?, broker.link("publishing").await?));
        let topology = Topology::new(broker, &node.settings, watch.consuming.clone());
        let outlet = Outlet::new(&node.metrics, watch.publishing.clone(), topology);
        let publisher = Publisher::new(node, broker.user(), outlet);
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (inputs, arrivals, bindings, control) = Default::default();
        Ok(AmqpSession {
            node,
            broker,
            watch,
            inputs,
            arrivals,
            ticks,
            publisher,
            bindings,
            control,
        })
    }

    async fn consume(&mut self, source: Rc<InputQueue>) -> Result {
        let (prefetch, number) = (self.broker.settings.prefetch.get(), self.inputs.len());
        let consumer =
            self.watch.consume(&source.input.queue, prefetch, headers::table([])).await?;
        let batches = intake::batches(consumer, source.clone(), prefetch.into());
        self.arrivals.push(batches.map(move |batch| (number, batch)).boxed_local());
        self.inputs.push((source, Unacknowledged::default()));
        Ok(())
    }

    /// Later on, one destination that has gone must not stop the messages of all others. Nor must
    /// the queues of a node that is down.
    async fn provide_destinations(&mut self) -> Result {
        let (deadline, topology) = (
            Instant::now() + self.broker.settings.queue_wait(),
            &mut self.publisher.outlet.topology,
        );
        for Target { queue, .. } in &self.node.targets() {
            let address = &Address::of_destination(queue, Kind::Queue, "");
            match self.node.has_been_ready() {
                true => topology.provide(address, Duration::ZERO).await?,
                false => {
                    topology
                        .prove(address, deadline.saturating_duration_since(Instant::now()))
                        .await??
                }
            }
        }
        Ok(())
    }

    /// A parked dead letter has been processed. So has what the node published itself, which the
    /// cluster's exchange also gives to it.
    fn is_news(&self, original: &Original) -> bool {
        let origin = || headers::text(&original.delivery.properties, headers::ORIGIN);
        let is_echo = original.source.is_remote && origin() == Some(&self.node.name);
        !is_echo && !original.is_parked()
    }
}

impl<'n> Session for AmqpSession<'n> {
    type Received = Rc<Original>;

    fn failure(&self) -> impl Future<Output = Error> + use<'n> {
        let (node, watch) = (self.node, self.watch.clone());
        async move { watch.failure(&node.metrics).await }
    }

    /// Consuming comes last: a failure after it counts as a delivery of all that was prefetched.
    async fn start(&mut self) -> Result {
        let node = self.node;
        let sources = InputQueue::all_of(&node.settings, &node.name, self.broker);
        permission::wait_for(&self.watch.publishing, &node.metrics).await?;
        let topology = &mut self.publisher.outlet.topology;
        for source in &sources {
            let may_create = self.broker.settings.declare || source.is_remote;
            topology.provide_input(&source.input.queue, may_create).await?;
        }
        topology.provide_dead_letter_queue().await?;
        self.provide_destinations().await?;
        let outlet = &mut self.publisher.outlet;
        self.control = ControlQueue::open(node, self.broker, &self.watch, outlet).await?;
        self.bindings.follow(node, &mut outlet.topology).await?;
        for source in sources {
            self.consume(source).await?;
        }
        Ok(())
    }

    async fn prove(&mut self, target: &Target) -> Result<Result> {
        let address = Address::of_destination(&target.queue, Kind::Queue, "");
        self.publisher.outlet.topology.prove(&address, Duration::ZERO).await
    }

    async fn follow_configuration(&mut self) -> Result {
        self.bindings.follow(self.node, &mut self.publisher.outlet.topology).await
    }

    async fn receive(&mut self) -> Result<Vec<Rc<Original>>> {
        let called = async {
            match &mut self.control {
                Some(control) => control.wait().await,
                None => pending().await,
            }
        };
        let (number, batch) = tokio::select! {
            Some(arrival) = self.arrivals.next() => arrival,
            result = called => return result.map(|()| Vec::new()),
            _ = self.ticks.tick() => return Ok(Vec::new()),
        };
        let mut batch = batch?;
        self.inputs[number].1.extend(&batch);
        for parked in batch.iter().filter(|original| original.is_parked()) {
            self.publisher.dead_letters.add_parked(parked);
        }
        batch.retain(|original| self.is_news(original));
        Ok(batch)
    }

    async fn put(&mut self, original: &Rc<Original>, md: &Mqmd, put: &Put<'_>) -> Result {
        let copy = Draft::for_put(original, self.broker.user(), md, put);
        let requested = put.subscriber().filter(|to| to.is_isolated());
        let requested = requested.map(|to| Requested { name: to.name().into(), level: to.level() });
        let kind = if requested.is_some() { Kind::ForeignQueue } else { Kind::Queue };
        let address = Address::of_destination(put.queue(), kind, routing_key(&original.delivery));
        self.publisher.add(original, address, copy, requested).await
    }

    async fn offer(&mut self, original: &Rc<Original>, cluster: &str, topic: &str) -> Result {
        let mut copy = Draft::copy(original, self.broker.user());
        copy.set_text(headers::TOPIC, topic);
        copy.set_text(headers::ORIGIN, &self.node.name);
        copy.keep_order();
        self.publisher.add(original, Address::in_cluster(cluster, topic), copy, None).await
    }

    async fn set_aside(&mut self, original: &Rc<Original>, cause: &Error) -> Result {
        self.publisher.refuse(original, cause).await
    }

    async fn stranded(&mut self) -> Result<Vec<Rc<Original>>> {
        self.publisher.flush().await?;
        for name in &self.publisher.orphans {
            self.node.requests().suspend(name, &self.node.engine);
        }
        Ok(std::mem::take(&mut self.publisher.stranded))
    }

    async fn commit(&mut self, _: bool) -> Result {
        self.publisher.flush().await?;
        for number in 0..self.inputs.len() {
            let done = self.inputs[number].1.acknowledge().await?;
            let count = done.iter().filter(|original| self.is_news(original)).count();
            self.node.metrics.count_messages(&self.inputs[number].0.input.queue, count);
        }
        let held: usize = self.inputs.iter().map(|(source, _)| source.held.get()).sum();
        self.node.metrics.held.set(held as i64);
        Ok(())
    }

    fn prepare_to_retain(&self, original: &Rc<Original>, message: &mut Message<'_>) {
        replay::keep_properties(original, self.broker.user(), message);
    }

    async fn replay(&mut self, replay: &Replay) -> Result<Result> {
        replay::send(replay, Kind::Queue, &mut self.publisher.outlet).await
    }

    async fn attend(&mut self) -> Result {
        let Publisher { outlet, orphans, .. } = &mut self.publisher;
        if let Some(control) = &mut self.control {
            control.attend(std::mem::take(orphans), outlet, &mut self.bindings).await?;
        }
        self.bindings.drop_expired(self.node, &mut outlet.topology).await
    }

    /// To give back a message whose dead letter waits would repeat its other copies.
    async fn finish(&mut self) -> Result {
        while let Some(due) = self.publisher.dead_letters.next_try() {
            tokio::time::sleep_until(due.into()).await;
            self.commit(true).await?;
        }
        if let Some(control) = &mut self.control {
            control.leave(&mut self.publisher.outlet).await;
        }
        self.watch.stop_consuming().await
    }

    async fn back_out(self) {
        let metrics = &self.node.metrics;
        for gauge in [&metrics.blocked, &metrics.refused, &metrics.stalled, &metrics.held] {
            gauge.set(0);
        }
        let close = async |connection: &Link| {
            let closed = connection.close(REPLY_SUCCESS, "stopping".into());
            // One that is lost or blocked cannot be closed politely.
            _ = tokio::time::timeout(CLOSE_TIMEOUT, closed).await;
        };
        tokio::join!(close(&self.watch.publishing), close(&self.watch.consuming));
    }
}
