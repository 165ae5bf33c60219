//! A topic object as an administrator defines it.

use serde::Deserialize;
use trommel_definitions::internal::error;
use trommel_message::{DefaultDomain, Reason};

use crate::Error;
use crate::matching::pattern::{check_length, join};
use crate::subscriptions::definition::{Scope, setters};

pub(crate) const BASE_TOPIC: &str = "SYSTEM.BASE.TOPIC";

/// Which failed deliveries fail the whole publication (`PMSGDLV`, `NPMSGDLV`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[non_exhaustive]
pub enum DeliveryRule {
    /// None.
    #[default]
    #[serde(rename = "all-avail")]
    AllAvailable,
    /// Those to durable subscriptions and to other nodes.
    #[serde(rename = "all-dur")]
    AllDurable,
    /// Any.
    #[serde(rename = "all")]
    All,
}

/// When proxy subscriptions are sent (`PROXYSUB`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ProxySub {
    /// One for each topic string, while somebody subscribes to it.
    #[default]
    FirstUse,
    /// One for the whole subtree, always, and no others beneath it.
    Force,
}

/// How a cluster carries a subtree's publications (`CLROUTE`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ClusterRoute {
    /// Straight to each member that has subscribers.
    #[default]
    Direct,
    /// Through one of the members that define the object.
    #[serde(alias = "topichost")]
    TopicHost,
}

/// Whether less specific wildcards reach a subtree (`WILDCARD`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum WildcardRule {
    /// They do.
    #[default]
    Passthru,
    /// They do not, if they subscribe while this is set.
    Block,
}

/// Attributes for one topic and all below it. What is not set is inherited from above.
///
/// `SYSTEM.BASE.TOPIC`, with the empty string, sets the root of the tree.
///
/// ```
/// use trommel_topics::{ProxySub, TopicObject, Topics};
///
/// let topics = Topics::new();
/// topics.define([TopicObject::new("PRICES", "prices").cluster("EAST").proxy_sub(ProxySub::Force)])?;
/// assert_eq!(topics.proxies()[0].topic(), "prices/#");
/// # Ok::<(), trommel_topics::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct TopicObject {
    #[doc(hidden)]
    pub name: String,
    #[doc(hidden)]
    pub string: String,
    #[serde(rename = "pub")]
    #[doc(hidden)]
    pub publish: Option<bool>,
    #[serde(rename = "sub")]
    #[doc(hidden)]
    pub subscribe: Option<bool>,
    #[serde(rename = "dur_sub")]
    #[doc(hidden)]
    pub durable: Option<bool>,
    #[doc(hidden)]
    pub pub_scope: Option<Scope>,
    #[doc(hidden)]
    pub sub_scope: Option<Scope>,
    #[serde(rename = "pmsg_dlv")]
    #[doc(hidden)]
    pub persistent_delivery: Option<DeliveryRule>,
    #[serde(rename = "npmsg_dlv")]
    #[doc(hidden)]
    pub non_persistent_delivery: Option<DeliveryRule>,
    #[doc(hidden)]
    pub use_dlq: Option<bool>,
    #[serde(rename = "def_psist")]
    #[doc(hidden)]
    pub default_persistence: Option<bool>,
    #[serde(rename = "def_prty")]
    #[doc(hidden)]
    pub default_priority: Option<u8>,
    #[doc(hidden)]
    pub cap_expiry: Option<i32>,
    pub(crate) default_domain: Option<DefaultDomain>,
    #[doc(hidden)]
    pub cluster: Option<String>,
    #[serde(rename = "cl_route")]
    #[doc(hidden)]
    pub cluster_route: Option<ClusterRoute>,
    #[serde(default)]
    #[doc(hidden)]
    pub hosts: Vec<String>,
    #[doc(hidden)]
    pub stream: Option<bool>,
    #[doc(hidden)]
    pub proxy_sub: Option<ProxySub>,
    #[doc(hidden)]
    pub wildcard: Option<WildcardRule>,
}

impl TopicObject {
    /// The topic string of a subscription that names this object and `rest`.
    #[doc(hidden)]
    pub fn string_before(&self, rest: &str) -> String {
        join(&self.string, rest).into()
    }

    /// An object that inherits everything. The name has 48 characters at most.
    pub fn new(name: impl Into<String>, string: impl Into<String>) -> TopicObject {
        TopicObject { name: name.into(), string: string.into(), ..TopicObject::default() }
    }

    /// The object's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its topic string (`TOPICSTR`).
    pub fn string(&self) -> &str {
        &self.string
    }

    setters! {
        /// Whether publishing is allowed (`PUB`).
        publish: bool;
        /// Whether new subscriptions are allowed (`SUB`).
        subscribe: bool;
        /// Whether durable subscriptions are allowed (`DURSUB`).
        durable: bool;
        /// Whether publications leave this node (`PUBSCOPE`).
        pub_scope: Scope;
        /// Whether subscriptions take publications from other nodes (`SUBSCOPE`).
        sub_scope: Scope;
        /// The rule for persistent messages (`PMSGDLV`).
        persistent_delivery: DeliveryRule;
        /// The rule for other messages (`NPMSGDLV`).
        non_persistent_delivery: DeliveryRule;
        /// Whether a dead-letter queue may take what cannot be delivered (`USEDLQ`).
        use_dlq: bool;
        /// The persistence when the publisher leaves it open (`DEFPSIST`).
        default_persistence: bool;
        /// The priority, 0 to 9, when the publisher leaves it open (`DEFPRTY`).
        default_priority: u8;
        /// The longest `Expiry` of a copy, in tenths of a second, or -1 for no limit (`CAPEXPRY`).
        cap_expiry: i32;
        /// The parser for bodies whose message names none.
        default_domain: DefaultDomain;
        /// The cluster in which the subtree is shared (`CLUSTER`). A blank one inherits.
        cluster: impl Into<String>;
        /// How that cluster carries it (`CLROUTE`). Without a cluster of its own it means nothing.
        cluster_route: ClusterRoute;
        /// Whether the subtree is a hierarchy stream, named as the object is.
        stream: bool;
        /// When proxy subscriptions are sent (`PROXYSUB`).
        proxy_sub: ProxySub;
        /// Whether less specific wildcards reach the subtree (`WILDCARD`).
        wildcard: WildcardRule;
    }

    /// The nodes that are its topic hosts. [`ClusterRoute::TopicHost`] needs at least one.
    pub fn hosts(self, nodes: impl IntoIterator<Item = impl Into<String>>) -> TopicObject {
        TopicObject { hosts: nodes.into_iter().map(Into::into).collect(), ..self }
    }

    /// Makes it direct. Returns whether it was routed through hosts.
    #[doc(hidden)]
    pub fn route_directly(&mut self) -> bool {
        let was_hosted = self.own_cluster().is_some() && self.route() == ClusterRoute::TopicHost;
        (self.cluster_route, self.hosts) = Default::default();
        was_hosted
    }

    /// No proxy could be sent, and so nothing would arrive from other nodes.
    #[doc(hidden)]
    pub fn lacks_hosts(&self) -> bool {
        self.own_cluster().is_some()
            && self.route() == ClusterRoute::TopicHost
            && self.hosts.is_empty()
    }

    pub(crate) fn route(&self) -> ClusterRoute {
        self.cluster_route.unwrap_or_default()
    }

    #[doc(hidden)]
    pub fn own_cluster(&self) -> Option<&str> {
        self.cluster.as_deref().map(str::trim).filter(|name| !name.is_empty())
    }

    pub(crate) fn is_stream(&self) -> bool {
        self.stream == Some(true) && !self.string.is_empty()
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        check_object_name("its name", &self.name)?;
        self.own_cluster().map_or(Ok(()), |name| check_object_name("its cluster's name", name))?;
        self.hosts.iter().try_for_each(|name| check_object_name("a host's name", name))?;
        if !self.hosts.is_empty() && self.route() != ClusterRoute::TopicHost {
            return Err(error(Reason::OPTIONS_ERROR, "`hosts` needs `cl_route = \"topic-host\"`"));
        }
        if self.lacks_hosts() {
            let text = "`cl_route = \"topic-host\"` needs `hosts`; name every host, even this node";
            return Err(error(Reason::OPTIONS_ERROR, text));
        }
        check_cap(self.cap_expiry)?;
        check_length(&self.string)?;
        if self.string.is_empty() && !self.name.starts_with("SYSTEM.") {
            let text = format!("the empty topic string belongs to {BASE_TOPIC}");
            return Err(error(Reason::TOPIC_STRING_ERROR, text));
        }
        if self.name == BASE_TOPIC && !self.string.is_empty() {
            return Err(error(Reason::TOPIC_STRING_ERROR, "its topic string must be empty"));
        }
        if self.default_priority.is_some_and(|priority| priority > 9) {
            return Err(error(Reason::PRIORITY_ERROR, "the default priority must be 0 to 9"));
        }
        Ok(())
    }
}

pub(crate) fn check_cap(tenths: Option<i32>) -> Result<(), Error> {
    match tenths {
        None | Some(-1 | 1..=999_999_999) => Ok(()),
        Some(_) => {
            let text = "`cap_expiry` is 1 to 999999999 tenths of a second, or -1 for no limit";
            Err(error(Reason::EXPIRY_ERROR, text))
        }
    }
}

/// The rule for the names of topic objects, clusters and nodes.
pub(crate) fn check_object_name(what: &str, name: &str) -> Result<(), Error> {
    if name.trim().is_empty() || name.chars().count() > 48 || name.contains(char::is_control) {
        let text = format!("{what} must have 1 to 48 printable characters");
        return Err(error(Reason::OBJECT_NAME_ERROR, text));
    }
    Ok(())
}
