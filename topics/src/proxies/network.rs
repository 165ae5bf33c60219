//! Proxy subscriptions: what a node sends, receives and forwards. The host carries all of it.

use std::sync::Arc;

use ahash::AHashSet;
use serde::{Deserialize, Serialize};
use trommel_definitions::internal::error;
use trommel_message::Reason;
use trommel_message::internal::Quoted;
use trommel_selector::internal::Key;

use crate::matching::address::{Address, Occasion};
use crate::matching::pattern::check_length;
use crate::objects::definition::check_object_name;
use crate::objects::inherited::Attributes;
use crate::options::Publisher;
use crate::outcome::publication::Listed;
use crate::proxies::demand::{Demand, count};
use crate::proxies::hosts::Hosts;
use crate::state::change::Change;
use crate::state::snapshot::Snapshot;
use crate::subscriptions::stored::LiveSubscription;
use crate::{Error, Options, Publication, Subscription, Topics};

/// A node's request that others forward the publications on a topic.
///
/// It is meant for every other member of a cluster, for one of its topic hosts, or for one parent or child. It serialises as
/// a line of `trommel proxies`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
pub struct Proxy {
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    neighbour: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream: Option<Box<str>>,
    topic: Box<str>,
}

impl Proxy {
    /// One for the members of a cluster.
    pub fn in_cluster(cluster: &str, topic: &str) -> Proxy {
        let (host, neighbour, stream) = Default::default();
        Proxy { cluster: Some(cluster.into()), host, neighbour, stream, topic: topic.into() }
    }

    /// One for a topic host of a cluster.
    pub fn for_host(cluster: &str, host: &str, topic: &str) -> Proxy {
        Proxy { host: Some(host.into()), ..Proxy::in_cluster(cluster, topic) }
    }

    /// One for a parent or child. Without a stream it is on the default one.
    pub fn in_hierarchy(neighbour: &str, stream: Option<&str>, topic: &str) -> Proxy {
        let (neighbour, stream) = (Some(neighbour.into()), stream.map(Box::from));
        Proxy { cluster: None, host: None, neighbour, stream, topic: topic.into() }
    }

    /// The cluster to whose other members it goes.
    pub fn cluster(&self) -> Option<&str> {
        self.cluster.as_deref()
    }

    /// The one member of that cluster to which it goes, if the topic is routed through hosts.
    pub fn host(&self) -> Option<&str> {
        self.host.as_deref()
    }

    /// The parent or child to which it goes.
    pub fn neighbour(&self) -> Option<&str> {
        self.neighbour.as_deref()
    }

    /// The hierarchy stream, unless it is the default one.
    pub fn stream(&self) -> Option<&str> {
        self.stream.as_deref()
    }

    /// A pattern in the topic scheme. Selectors never travel.
    pub fn topic(&self) -> &str {
        &self.topic
    }
}

/// A change that the host is to carry to other nodes, keeping the order.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ProxyAction {
    /// The node needs this proxy from now on.
    Subscribe(Proxy),
    /// It needs it no longer.
    Cancel(Proxy),
}

impl ProxyAction {
    /// The proxy that it is about.
    pub fn proxy(&self) -> &Proxy {
        match self {
            ProxyAction::Subscribe(proxy) | ProxyAction::Cancel(proxy) => proxy,
        }
    }
}

impl Options {
    #[doc(hidden)]
    pub fn check_names(&self) -> Result<(), Error> {
        if !self.node_name.is_empty() {
            check_object_name("the node's name", &self.node_name)?;
        }
        let mut known = AHashSet::new();
        self.neighbours.iter().try_for_each(|name| self.check_neighbour(name, !known.insert(name)))
    }

    fn check_neighbour(&self, name: &str, is_linked: bool) -> Result<(), Error> {
        check_object_name("a neighbour's name", name)?;
        if self.node_name.is_empty() {
            return Err(error(
                Reason::OPTIONS_ERROR,
                "a node with a parent or children needs a name",
            ));
        }
        if is_linked || name == self.node_name {
            let text = format!("node {} is in the hierarchy already", Quoted(name));
            return Err(error(Reason::OBJECT_ALREADY_EXISTS, text));
        }
        Ok(())
    }
}

impl Snapshot {
    fn has_neighbour(&self, node: &str) -> bool {
        self.neighbours().any(|name| name == node)
    }

    /// A proxy is held as a durable subscription that is named for its node, and has its cluster
    /// for a queue and its stream or host for a queue manager. `None` if it is for another node.
    fn hold(&self, node: &str, proxy: &Proxy) -> Result<Option<LiveSubscription>, Error> {
        check_object_name("the sender's name", node)?;
        check_length(proxy.topic.strip_suffix("/#").unwrap_or(&proxy.topic))?;
        for name in [proxy.cluster(), proxy.stream()].into_iter().flatten() {
            check_object_name("the name of a proxy's cluster or stream", name)?;
        }
        match (proxy.cluster(), proxy.neighbour()) {
            (Some(_), None) if node == self.options.node_name => return Ok(None),
            (Some(_), None) if proxy.host().is_some_and(|host| host != self.options.node_name) => {
                return Ok(None);
            }
            (Some(_), None) => {}
            (None, Some(addressee)) if addressee != self.options.node_name => return Ok(None),
            (None, Some(_)) if self.has_neighbour(node) => {}
            (None, Some(_)) => return Err(not_linked(node)),
            _ => {
                return Err(error(Reason::OPTIONS_ERROR, "a proxy names a cluster or a neighbour"));
            }
        }
        let wanted = Subscription::new(node)
            .durable(true)
            .destination(proxy.cluster().unwrap_or(""))
            .queue_manager(proxy.host().or(proxy.stream()).unwrap_or(""));
        LiveSubscription::new(&wanted, &proxy.topic, None, &self.settings().clock).map(Some)
    }

    pub(crate) fn forward(
        &self,
        key: &mut Key<'_>,
        address: &Address<'_>,
        attributes: &Attributes,
        out: &mut Publication,
    ) -> Result<(), Error> {
        let (source, route) = (address.options.source, address.options.route);
        let cluster = self.cluster_to_serve(address, attributes, out)?;
        let stream = attributes.stream.as_deref().unwrap_or("");
        for part in self.proxies.parts() {
            let (table, roster) = (part.segment(), out.enrol(&part.segment().roster));
            table.find(key, |group| {
                for (record, held) in table.members(group).filter(|(_, r)| part.is_live(r.position))
                {
                    let label = table.roster.label(held);
                    let is_in_reach = match label.queue() {
                        "" => label.manager() == stream,
                        // A host sends nothing back to the member that has sent it.
                        name => {
                            Some(name) == cluster
                                && (source != Publisher::Cluster
                                    || route.last() != Some(&label.name()))
                        }
                    };
                    if is_in_reach && source != Publisher::Neighbour(label.name()) {
                        out.add_forward(Listed { roster, record });
                    }
                }
            });
        }
        Ok(())
    }

    /// The cluster whose members' proxies this node is to match. Where a topic host does that
    /// instead, this adds the forward to it.
    fn cluster_to_serve<'a>(
        &self,
        address: &Address<'_>,
        attributes: &'a Attributes,
        out: &mut Publication,
    ) -> Result<Option<&'a str>, Error> {
        let (topic, options) = (address.topic.unwrap_or(""), address.options);
        let Some(cluster) = attributes.cluster.as_deref() else { return Ok(None) };
        let others = self.hosts_elsewhere(attributes);
        if options.source != Publisher::Cluster {
            match others {
                Some(_) if address.occasion == Occasion::Replay => {}
                Some(hosts) => hosts.forward_to_one(topic, options.unreachable, out),
                None => out.add_cluster(cluster, topic),
            }
            return Ok(others.is_none().then_some(cluster));
        }
        if !attributes.is_hosted || others.is_some() {
            return Ok(None);
        }
        let Some(sender) = options.route.last() else {
            let text = "a topic host needs the `route` of a publication from its cluster";
            return Err(error(Reason::OPTIONS_ERROR, text));
        };
        // What comes from another host has been routed.
        Ok(Some(cluster)
            .filter(|_| !attributes.hosts.as_ref().is_some_and(|it| it.include(sender))))
    }

    /// The topic hosts, unless this node is one. A node without a name is taken for one.
    fn hosts_elsewhere<'a>(&self, attributes: &'a Attributes) -> Option<&'a Hosts> {
        let node = &self.options.node_name;
        attributes.hosts.as_deref().filter(|hosts| !(node.is_empty() || hosts.include(node)))
    }
}

fn not_linked(node: &str) -> Error {
    error(Reason::UNKNOWN_OBJECT_NAME, format!("node {} is not linked to this one", Quoted(node)))
}

impl Change<'_> {
    fn add_proxy(&mut self, entry: LiveSubscription) {
        if !self.writer.received.contains_key(&entry.text) {
            let id = self.new_id();
            self.writer.received.insert(entry.text.clone(), id);
            self.proxies.added.push(LiveSubscription { id, ..entry });
        }
    }

    fn drop_proxies(&mut self, is_unwanted: impl Fn(&Snapshot, &LiveSubscription) -> bool) {
        let unwanted = self.draft.proxies.items().filter(|held| is_unwanted(&self.draft, held));
        let texts: Vec<Arc<str>> = unwanted.map(|held| held.text.clone()).collect();
        texts.iter().for_each(|text| self.drop_proxy(text));
    }

    fn drop_proxy(&mut self, text: &str) {
        let id = self.writer.received.remove(text);
        self.proxies.removed.extend(id.and_then(|id| self.draft.proxies.remove(id)));
    }

    pub fn drop_proxies_of_strangers(&mut self) {
        self.drop_proxies(|state, held| {
            held.label().queue().is_empty() && !state.has_neighbour(held.name())
        });
    }
}

/// Clusters and hierarchies.
impl Topics {
    /// All the proxy subscriptions that this node needs now, sorted.
    ///
    /// Give them to [`resynchronise`](Topics::resynchronise) on a node that is new or was away.
    pub fn proxies(&self) -> Vec<Proxy> {
        let counts = count(&self.current.load_full());
        let mut proxies: Vec<Proxy> = counts.into_iter().map(|(proxy, _)| proxy).collect();
        proxies.sort_unstable();
        proxies
    }

    /// How the node's needs have changed since the last call; on the first call, all of them.
    ///
    /// New proxies come before cancellations, so that switching `PROXYSUB` leaves no gap. A proxy
    /// that came and went between two calls is left out.
    pub fn take_proxy_actions(&self) -> Vec<ProxyAction> {
        let mut writer = self.lock();
        let demand = writer.demand.get_or_insert_with(|| {
            let mut demand = Demand::default();
            demand.recount(&self.current.load());
            demand
        });
        demand.take_actions()
    }

    /// Applies the actions of another node: all of them or, on an error, none.
    ///
    /// Those for some other neighbour of its are ignored, and so are repeats.
    pub fn receive(&self, node: &str, actions: &[ProxyAction]) -> Result<(), Error> {
        self.change(|change| {
            let (mut latest, mut seen) = (Vec::new(), AHashSet::new());
            for action in actions.iter().rev() {
                let entry = change.draft.hold(node, action.proxy())?;
                latest.extend(
                    entry.filter(|entry| seen.insert(entry.text.clone())).zip(Some(action)),
                );
            }
            for (entry, action) in latest {
                match action {
                    ProxyAction::Subscribe(_) => change.add_proxy(entry),
                    ProxyAction::Cancel(_) => change.drop_proxy(&entry.text),
                }
            }
            Ok(())
        })
    }

    /// Makes the proxies held for another node equal to `proxies`, in one step.
    ///
    /// With none, it forgets a node that has left.
    pub fn resynchronise(&self, node: &str, proxies: &[Proxy]) -> Result<(), Error> {
        self.change(|change| {
            let held =
                proxies.iter().filter_map(|proxy| change.draft.hold(node, proxy).transpose());
            let entries = held.collect::<Result<Vec<LiveSubscription>, Error>>()?;
            let kept: AHashSet<&str> = entries.iter().map(|entry| &*entry.text).collect();
            change.drop_proxies(|_, held| held.name() == node && !kept.contains(&*held.text));
            entries.into_iter().for_each(|entry| change.add_proxy(entry));
            Ok(())
        })
    }

    /// Makes another node this one's parent or child. That node must do the same.
    pub fn link(&self, node: &str) -> Result<(), Error> {
        self.change(|change| {
            change.draft.options.check_neighbour(node, change.draft.has_neighbour(node))?;
            Arc::make_mut(&mut change.draft.links).insert(node.to_owned());
            change.is_reshaped = true;
            Ok(())
        })
    }

    /// Ends a link that [`link`](Topics::link) made, and drops the proxies that came over it.
    pub fn unlink(&self, node: &str) -> Result<(), Error> {
        self.change(|change| {
            change.is_reshaped = true;
            let was_linked = Arc::make_mut(&mut change.draft.links).remove(node);
            was_linked.then_some(()).ok_or_else(|| not_linked(node))
        })
    }
}
