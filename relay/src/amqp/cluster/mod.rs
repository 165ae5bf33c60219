//! A node's proxy subscriptions as bindings.
//!
//! AMQP cannot list bindings, so stale ones cannot be found. They are therefore made not to the
//! node's queue but to a fanout exchange that feeds it, a *generation*. To resynchronise, the node
//! fills a fresh generation and deletes the old one with all its bindings. While both exist the
//! queue still gets one copy. Two names take turns.

pub(crate) mod keys;
#[cfg(test)]
mod keys_tests;

use std::collections::BTreeSet;
use std::time::SystemTime;

use lapin::ExchangeKind;
use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use trommel_engine::topics::Proxy;
use trommel_engine::topics::internal::Owner;

use crate::amqp::cluster::keys::binding_key;
use crate::amqp::connection::error::{NOT_FOUND, OrBroker, RESOURCE_LOCKED, reply_code};
use crate::amqp::connection::topology::Topology;
use crate::backoff::Backoff;
use crate::error::{Error, Result};
use crate::node::Node;

/// Pairs of cluster and binding key. Proxies whose keys are equal share one.
type Bindings = BTreeSet<(String, String)>;

pub(crate) const CLUSTER_PREFIX: &str = "trommel.cluster.";

pub(crate) fn exchange(cluster: &str) -> String {
    format!("{CLUSTER_PREFIX}{cluster}")
}

pub(crate) fn inbound_queue(node: &str) -> String {
    format!("trommel.node.{node}")
}

/// What this connection has made of the node's bindings.
#[derive(Default)]
pub(crate) struct NodeBindings {
    known: Option<Bindings>,
    next_expiry: Option<SystemTime>,
}

impl NodeBindings {
    /// Makes them agree with the node's subscriptions.
    pub async fn follow(&mut self, node: &Node, topology: &mut Topology<'_>) -> Result {
        if node.name.is_empty() {
            return Ok(());
        }
        let (proxies, next_expiry) = Owner(node.engine.topics()).unexpired_proxies();
        let binding = |proxy: &Proxy| Some((proxy.cluster()?.into(), binding_key(proxy.topic())));
        let wanted: Bindings = proxies.iter().filter_map(binding).collect();
        if self.known.as_ref() != Some(&wanted) {
            synchronise(topology, &node.name, self.known.as_ref(), &wanted).await?;
        }
        node.metrics.bindings.set(wanted.len() as i64);
        *self = NodeBindings { known: Some(wanted), next_expiry };
        Ok(())
    }

    pub async fn drop_expired(&mut self, node: &Node, topology: &mut Topology<'_>) -> Result {
        match self.next_expiry {
            Some(end) if end <= SystemTime::now() => self.follow(node, topology).await,
            _ => Ok(()),
        }
    }
}

/// Makes the node's bindings `wanted`, without a gap. With `known`, the bindings that this
/// connection made, it changes only what differs.
async fn synchronise(
    topology: &mut Topology<'_>,
    node: &str,
    known: Option<&Bindings>,
    wanted: &Bindings,
) -> Result {
    let mut broker = Binder { topology, node };
    broker.lock().await?;
    let [first, second] = [0, 1].map(|number| format!("trommel.generation.{node}.{number}"));
    match (broker.exists(&first).await?, broker.exists(&second).await?, known) {
        (true, false, Some(known)) => broker.update(&first, known, wanted).await?,
        (false, true, Some(known)) => broker.update(&second, known, wanted).await?,
        (false, ..) => broker.replace(&second, &first, wanted).await?,
        (true, false, None) => broker.replace(&first, &second, wanted).await?,
        // A relay died half way, so either may be incomplete, and either may be stale.
        (true, true, _) => {
            broker.replace(&second, &first, wanted).await?;
            broker.replace(&first, &second, wanted).await?;
        }
    }
    broker.unlock().await
}

struct Binder<'t, 'n> {
    topology: &'t mut Topology<'n>,
    node: &'t str,
}

impl Binder<'_, '_> {
    fn lock_name(&self) -> String {
        format!("trommel.lock.{}", self.node)
    }

    /// Relays that share a node could otherwise delete each other's generation. An exclusive queue
    /// is the lock, because it goes with its connection.
    async fn lock(&mut self) -> Result {
        let (name, mut backoff) = (self.lock_name(), Backoff::default());
        loop {
            let (name, options) = (name.as_str().into(), QueueDeclareOptions::exclusive());
            let taken = self
                .topology
                .ask(async |on| on.queue_declare(name, options, Default::default()).await);
            match taken.await {
                Err(cause) if reply_code(&cause) == Some(RESOURCE_LOCKED) => {
                    log::info!("waiting for another relay of this node to finish its bindings");
                    tokio::time::sleep(backoff.next_pause()).await;
                }
                other => return other.map(drop).or_broker(),
            }
        }
    }

    async fn unlock(&mut self) -> Result {
        let name = self.lock_name().into();
        let deleted = self.topology.ask(async |on| on.queue_delete(name, Default::default()).await);
        deleted.await.map(drop).or_broker()
    }

    async fn exists(&mut self, generation: &str) -> Result<bool> {
        let options = ExchangeDeclareOptions { passive: true, ..Default::default() };
        match self.topology.declare_exchange(generation, ExchangeKind::Fanout, options).await {
            Ok(()) => Ok(true),
            Err(cause) if reply_code(&cause) == Some(NOT_FOUND) => Ok(false),
            Err(cause) => Err(Error::of_broker(cause)),
        }
    }

    async fn replace(&mut self, old: &str, new: &str, wanted: &Bindings) -> Result {
        let options =
            ExchangeDeclareOptions { durable: true, internal: true, ..Default::default() };
        self.topology.declare_exchange(new, ExchangeKind::Fanout, options).await.or_broker()?;
        let (queue, (key, options, arguments)) = (inbound_queue(self.node), Default::default());
        let fed = self
            .topology
            .ask(async |on| on.queue_bind(queue.into(), new.into(), key, options, arguments).await);
        fed.await.or_broker()?;
        self.update(new, &Bindings::new(), wanted).await?;
        let deleted =
            self.topology.ask(async |on| on.exchange_delete(old.into(), Default::default()).await);
        deleted.await.or_broker()
    }

    /// Binds before it unbinds, so that switching to or from FORCE leaves no gap.
    async fn update(&mut self, generation: &str, known: &Bindings, wanted: &Bindings) -> Result {
        let added = wanted.difference(known).map(|binding| (binding, true));
        let removed = known.difference(wanted).map(|binding| (binding, false));
        for ((cluster, key), is_wanted) in added.chain(removed) {
            self.topology.provide_cluster(&exchange(cluster)).await?;
            let (to, from, key) =
                (generation.into(), exchange(cluster).into(), key.as_str().into());
            let changed = self.topology.ask(async |on| match is_wanted {
                true => {
                    on.exchange_bind(to, from, key, Default::default(), Default::default()).await
                }
                false => {
                    on.exchange_unbind(to, from, key, Default::default(), Default::default()).await
                }
            });
            changed.await.or_broker()?;
        }
        Ok(())
    }
}
