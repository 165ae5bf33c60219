//! The topic objects in force, with what each inherits worked out.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use ahash::AHashMap;
use trommel_definitions::internal::{Place, error, warning};
use trommel_message::internal::{Quoted, did_you_mean};
use trommel_message::{DefaultDomain, Reason};

use crate::matching::pattern::{Pattern, join, lineage};
use crate::objects::definition::BASE_TOPIC;
use crate::proxies::hosts::Hosts;
use crate::{
    ClusterRoute, DeliveryRule, Error, ProxySub, Scope, TopicObject, Warning, WildcardRule,
};

/// The attributes at one point of the tree.
#[derive(Clone, Debug)]
pub(crate) struct Attributes {
    /// The nearest object at or above the point.
    pub object: Arc<str>,
    /// That object's string.
    pub string: Arc<str>,
    /// Each of these three names the object that forbids it.
    pub publish_ban: Option<Arc<str>>,
    pub subscribe_ban: Option<Arc<str>>,
    pub durable_ban: Option<Arc<str>>,
    pub pub_scope: Scope,
    pub sub_scope: Scope,
    pub persistent_delivery: DeliveryRule,
    pub non_persistent_delivery: DeliveryRule,
    pub use_dlq: bool,
    pub default_persistence: bool,
    pub default_priority: u8,
    pub cap_expiry: Option<i32>,
    pub default_domain: Option<DefaultDomain>,
    pub cluster: Option<Arc<str>>,
    /// Unless the cluster routes directly.
    pub hosts: Option<Arc<Hosts>>,
    /// Whether the cluster routes through hosts.
    pub is_hosted: bool,
    pub stream: Option<Arc<str>>,
    /// The nearest object that sends a forced proxy, as a position in [`Tree::forces`].
    pub force: Option<usize>,
}

impl Default for Attributes {
    fn default() -> Attributes {
        Attributes {
            object: BASE_TOPIC.into(),
            string: "".into(),
            publish_ban: None,
            subscribe_ban: None,
            durable_ban: None,
            pub_scope: Scope::All,
            sub_scope: Scope::All,
            persistent_delivery: DeliveryRule::AllDurable,
            non_persistent_delivery: DeliveryRule::AllAvailable,
            use_dlq: true,
            default_persistence: false,
            default_priority: 0,
            cap_expiry: None,
            default_domain: None,
            cluster: None,
            hosts: None,
            is_hosted: false,
            stream: None,
            force: None,
        }
    }
}

impl Attributes {
    fn overlaid(&self, own: &TopicObject) -> Attributes {
        let object: Arc<str> = own.name.as_str().into();
        let ban = |allows: Option<bool>, inherited: &Option<Arc<str>>| {
            allows.map_or_else(|| inherited.clone(), |allows| (!allows).then(|| object.clone()))
        };
        Attributes {
            publish_ban: ban(own.publish, &self.publish_ban),
            subscribe_ban: ban(own.subscribe, &self.subscribe_ban),
            durable_ban: ban(own.durable, &self.durable_ban),
            pub_scope: own.pub_scope.unwrap_or(self.pub_scope),
            sub_scope: own.sub_scope.unwrap_or(self.sub_scope),
            persistent_delivery: own.persistent_delivery.unwrap_or(self.persistent_delivery),
            non_persistent_delivery: (own.non_persistent_delivery)
                .unwrap_or(self.non_persistent_delivery),
            use_dlq: own.use_dlq.unwrap_or(self.use_dlq),
            default_persistence: own.default_persistence.unwrap_or(self.default_persistence),
            default_priority: own.default_priority.unwrap_or(self.default_priority),
            cap_expiry: own.cap_expiry.or(self.cap_expiry),
            default_domain: own.default_domain.or(self.default_domain),
            cluster: own.own_cluster().map(Arc::from).or_else(|| self.cluster.clone()),
            hosts: own
                .own_cluster()
                .map_or_else(|| self.hosts.clone(), |_| Hosts::of(own).map(Arc::new)),
            is_hosted: own
                .own_cluster()
                .map_or(self.is_hosted, |_| own.route() == ClusterRoute::TopicHost),
            stream: own.is_stream().then(|| object.clone()).or_else(|| self.stream.clone()),
            force: self.force,
            string: own.string.as_str().into(),
            object,
        }
    }
}

/// An object with `PROXYSUB(FORCE)` whose subscriptions may leave the node.
#[derive(Debug)]
pub(crate) struct Force {
    pub string: String,
    /// Here `force` is the next one up.
    pub attributes: Attributes,
}

/// The strings of the objects that had `WILDCARD(BLOCK)` at some moment.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Blocks {
    strings: BTreeSet<String>,
    longest: usize,
}

impl Blocks {
    /// The blocked topic at or above `topic` that is deeper than a pattern's literal prefix.
    pub fn hiding<'t>(&self, topic: &'t str, prefix: Option<&str>) -> Option<&'t str> {
        let mut deeper = lineage(topic, self.longest)
            .take_while(|ancestor| prefix.is_none_or(|prefix| ancestor.len() > prefix.len()));
        deeper.find(|ancestor| self.strings.contains(*ancestor))
    }
}

/// The members of `strings` that lie strictly below `prefix`.
fn below<'s>(strings: &'s BTreeSet<String>, prefix: Option<&str>) -> impl Iterator<Item = &'s str> {
    let start = prefix.map_or_else(String::new, |prefix| format!("{prefix}/"));
    let from = strings.range::<str, _>((Bound::Included(start.as_str()), Bound::Unbounded));
    from.map(String::as_str).take_while(move |string| string.starts_with(&start))
}

#[derive(Debug, Default)]
pub(crate) struct ObjectTree {
    pub objects: BTreeMap<String, TopicObject>,
    root: Attributes,
    by_string: AHashMap<String, Attributes>,
    longest: usize,
    blocks: Arc<Blocks>,
    /// The strings of the objects that name a cluster or are a stream.
    borders: BTreeSet<String>,
    pub forces: Vec<Force>,
    /// Whether `SUBSCOPE(QMGR)` is set anywhere.
    pub has_local_scopes: bool,
    /// Each with the name of the lower object.
    pub nesting_warnings: Vec<(String, Warning)>,
}

impl ObjectTree {
    /// Fails, with the name of one of them, if two objects have the same string.
    pub fn new(objects: BTreeMap<String, TopicObject>) -> Result<ObjectTree, (String, Error)> {
        let mut tree = ObjectTree::default();
        let mut blocks = Blocks::default();
        let is_placed = |own: &&TopicObject| !own.string.is_empty() || own.name == BASE_TOPIC;
        let mut parents_first: Vec<&TopicObject> = objects.values().filter(is_placed).collect();
        parents_first.sort_by_key(|own| &own.string);
        for own in parents_first {
            if let Some(other) = tree.by_string.get(&own.string) {
                let text = format!("{} has the same topic string", Quoted(&other.object));
                let clash = error(Reason::OBJECT_ALREADY_EXISTS, text);
                return Err((own.name.clone(), clash.about("topic object", &own.name)));
            }
            tree.place(own);
            if own.wildcard == Some(WildcardRule::Block) && !own.string.is_empty() {
                blocks.longest = blocks.longest.max(own.string.len());
                blocks.strings.insert(own.string.clone());
            }
        }
        Ok(ObjectTree { objects, blocks: Arc::new(blocks), ..tree })
    }

    fn place(&mut self, own: &TopicObject) {
        let mut attributes = self.at(Some(&own.string)).overlaid(own);
        if own.proxy_sub != Some(ProxySub::Force) {
            self.check_nesting(own, &attributes);
        } else if attributes.sub_scope == Scope::All {
            self.forces.push(Force { string: own.string.clone(), attributes: attributes.clone() });
            attributes.force = Some(self.forces.len() - 1);
        }
        self.has_local_scopes |= attributes.sub_scope == Scope::Qmgr;
        if own.string.is_empty() {
            self.root = attributes;
            return;
        }
        if own.own_cluster().is_some() || own.is_stream() {
            self.borders.insert(own.string.clone());
        }
        self.longest = self.longest.max(own.string.len());
        self.by_string.insert(own.string.clone(), attributes);
    }

    fn check_nesting(&mut self, own: &TopicObject, lower: &Attributes) {
        let Some(upper) = lower.force.map(|at| &self.forces[at].attributes) else { return };
        let cluster = own.own_cluster().is_some() && lower.cluster != upper.cluster;
        let kinds = [
            (cluster, "AMQ5968", "CSQT968I", "cluster", &lower.cluster, &upper.cluster),
            (own.is_stream(), "AMQ5824", "CSQT824I", "stream", &lower.stream, &upper.stream),
        ];
        for (_, code, on_zos, kind, inner, outer) in kinds.into_iter().filter(|kind| kind.0) {
            let within = |space: &Option<Arc<str>>| match space {
                Some(name) => format!("in {kind} {}", Quoted(name)),
                None => format!("in no {kind}"),
            };
            let text = format!(
                "{code} ({on_zos} on z/OS): topic object {} ({}) lies under {} ({}), which has \
                 PROXYSUB(FORCE), so its subscribers can miss publications from other nodes; \
                 remove the nesting, or give both objects the same PROXYSUB",
                Quoted(&own.name),
                within(inner),
                Quoted(&upper.object),
                within(outer),
            );
            self.nesting_warnings.push((own.name.clone(), warning(code, text, &Place::default())));
        }
    }

    /// The attributes of a topic or a literal prefix. `None` is the root.
    #[inline]
    pub fn at(&self, topic: Option<&str>) -> &Attributes {
        let nearest = |topic| lineage(topic, self.longest).find_map(|up| self.by_string.get(up));
        topic.and_then(nearest).unwrap_or(&self.root)
    }

    /// The blocks that a subscription made now must keep to, if any can concern it.
    pub fn blocks_for(&self, pattern: &Pattern<'_>) -> Option<Arc<Blocks>> {
        let applies = pattern.is_wild
            && !self.blocks.strings.is_empty()
            && below(&self.blocks.strings, pattern.prefix()).next().is_some();
        applies.then(|| self.blocks.clone())
    }

    /// The topics below `prefix` at which a cluster or a stream begins.
    pub fn borders_below(&self, prefix: Option<&str>) -> impl Iterator<Item = &str> {
        below(&self.borders, prefix)
    }

    pub fn object(&self, name: &str) -> Result<&TopicObject, Error> {
        self.objects.get(name).or_else(|| TopicObject::supplied(name)).ok_or_else(|| {
            let hint = did_you_mean(name, self.objects.keys());
            let text = format!("there is no topic object {}{hint}", Quoted(name));
            error(Reason::UNKNOWN_OBJECT_NAME, text)
        })
    }

    /// The topic string that an object's name, a string or both stand for.
    pub fn full_string<'a>(
        &'a self,
        object: Option<&str>,
        string: &'a str,
    ) -> Result<Cow<'a, str>, Error> {
        let (full, reason) = match object.map(str::trim).filter(|name| !name.is_empty()) {
            None => (string.into(), Reason::UNKNOWN_OBJECT_NAME),
            Some(name) => (join(&self.object(name)?.string, string), Reason::TOPIC_STRING_ERROR),
        };
        if full.is_empty() {
            return Err(error(reason, "the topic string is empty"));
        }
        Ok(full)
    }
}
