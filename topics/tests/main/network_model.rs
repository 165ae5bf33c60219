//! Random networks of clusters and hierarchies, with proxies delayed on their way.

use std::collections::{BTreeSet, VecDeque};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use trommel_topics::{
    Proxy, ProxyAction, ProxySub, PublishOptions, Scheme, Scope, Scratch, SubscriptionId,
    TopicObject, Topics, WildcardRule,
};

use crate::support::*;

/// `t` is in every cluster, `t/s` is a stream, `t/b` blocks wildcards, and `u` is in no cluster.
const OBJECTS: [&str; 6] = ["t", "t/a", "t/a/a", "t/s", "t/b", "u"];
const TOPICS: [&str; 9] = ["t", "t/a", "t/a/a", "t/a/b", "t/b/a", "t/s", "t/s/a", "u/a", "v"];
const PATTERNS: [&str; 14] = [
    "#", "+", "+/a", "#/a", "t", "t/#", "t/a", "t/+/a", "t/a/#", "t/b/+", "t/s/a", "u/#", "t/a*",
    "*/a",
];

struct Node {
    name: String,
    topics: Topics,
    cluster: Option<usize>,
    links: Vec<usize>,
    subscriptions: Vec<SubscriptionId>,
    /// What its actions add up to.
    announced: BTreeSet<Proxy>,
    inbox: VecDeque<(usize, ProxyAction)>,
}

impl Node {
    fn define(&self, string: &str, mode: ProxySub) {
        let object = TopicObject::new(string, string).proxy_sub(mode);
        let object = match (string, self.cluster) {
            ("t", Some(cluster)) => object.cluster(format!("C{cluster}")),
            ("t/s", _) => object.stream(true),
            ("t/b", _) => object.wildcard(WildcardRule::Block),
            _ => object,
        };
        self.topics.define([object]).unwrap();
    }
}

struct Network(Vec<Node>);

impl Network {
    /// Each node joins an earlier one, by a link or in its cluster, so that there is no loop.
    fn new(joins: &[(Index, bool)]) -> Network {
        let mut nodes: Vec<Node> = (0..=joins.len())
            .map(|number| Node {
                name: number.to_string(),
                topics: topics_with(|options| options.node_name = number.to_string()),
                cluster: None,
                links: Vec::new(),
                subscriptions: Vec::new(),
                announced: BTreeSet::new(),
                inbox: VecDeque::new(),
            })
            .collect();
        for (&(earlier, in_cluster), new) in joins.iter().zip(1..) {
            let old = earlier.index(new);
            if in_cluster {
                nodes[new].cluster = Some(*nodes[old].cluster.get_or_insert(old));
                continue;
            }
            for (from, to) in [(old, new), (new, old)] {
                nodes[from].topics.link(&to.to_string()).unwrap();
                nodes[from].links.push(to);
            }
        }
        for node in &nodes {
            OBJECTS.iter().for_each(|string| node.define(string, ProxySub::FirstUse));
        }
        Network(nodes)
    }

    fn members_beside(&self, at: usize) -> Vec<usize> {
        let shares = |other: &usize| {
            self.0[at].cluster.is_some() && self.0[*other].cluster == self.0[at].cluster
        };
        (0..self.0.len()).filter(|&other| other != at).filter(shares).collect()
    }

    /// Lets one node read up to `count` actions, and send its own. Returns whether it did either.
    fn work(&mut self, at: usize, count: usize) -> bool {
        let node = &mut self.0[at];
        let read: Vec<_> = node.inbox.drain(..count.min(node.inbox.len())).collect();
        for run in read.chunk_by(|a, b| a.0 == b.0) {
            let actions: Vec<ProxyAction> = run.iter().map(|(_, action)| action.clone()).collect();
            node.topics.receive(&run[0].0.to_string(), &actions).unwrap();
        }
        let actions = node.topics.take_proxy_actions();
        for action in &actions {
            assert!(match action {
                ProxyAction::Subscribe(proxy) => self.0[at].announced.insert(proxy.clone()),
                ProxyAction::Cancel(proxy) => self.0[at].announced.remove(proxy),
            });
            let neighbour = action.proxy().neighbour().map(|name| vec![name.parse().unwrap()]);
            for to in neighbour.unwrap_or_else(|| self.members_beside(at)) {
                self.0[to].inbox.push_back((at, action.clone()));
            }
        }
        !read.is_empty() || !actions.is_empty()
    }

    fn settle(&mut self) {
        while (0..self.0.len()).filter(|&at| self.work(at, usize::MAX)).count() > 0 {}
    }

    /// Every node that a publication passes, with who gets it there.
    fn carry(&self, from: usize, topic: &str) -> Vec<(usize, Vec<SubscriptionId>)> {
        let (mut visits, mut scratch) = (Vec::new(), Scratch::new());
        let mut under_way = vec![(from, PublishOptions::new())];
        while let Some((at, options)) = under_way.pop() {
            let publication = self.0[at].topics.publish_with(&on(topic), &options, &mut scratch);
            visits.push((at, publication.subscribers().map(|to| to.id()).collect()));
            assert!(visits.len() <= self.0.len(), "a node gets two copies");
            under_way.extend(publication.forwards().map(|forward| {
                let options = match forward.cluster() {
                    Some(_) => PublishOptions::new().via_cluster(),
                    None => PublishOptions::new().via_neighbour(&self.0[at].name),
                };
                (forward.node().parse().unwrap(), options)
            }));
        }
        visits.sort();
        visits
    }

    /// Who should get it, found without proxies.
    fn due(&self, from: usize, topic: &str) -> Vec<(usize, SubscriptionId)> {
        let mut connected = BTreeSet::from([from]);
        for _ in &self.0 {
            for at in connected.clone() {
                connected.extend(&self.0[at].links);
                connected
                    .extend(self.members_beside(at).into_iter().filter(|_| topic.starts_with('t')));
            }
        }
        let at_node = |at: usize| {
            let publication = publish(&self.0[at].topics, &on(topic));
            let in_scope = publication.subscribers().filter(|to| at == from || to.user_data() == 0);
            in_scope.map(|to| (at, to.id())).collect::<Vec<_>>()
        };
        connected.into_iter().flat_map(at_node).collect()
    }

    fn check(&mut self) {
        self.settle();
        let is_misnested = self.0.iter().any(|node| !node.topics.warnings().is_empty());
        let journeys = || (0..self.0.len()).flat_map(|from| TOPICS.map(|topic| (from, topic)));
        let before: Vec<_> = journeys().map(|(from, topic)| self.carry(from, topic)).collect();
        for ((from, topic), visits) in journeys().zip(&before) {
            let got = visits.iter().flat_map(|(at, ids)| ids.iter().map(|id| (*at, *id)));
            // The warning says that the stream may miss publications.
            if !(is_misnested && topic.starts_with("t/s")) {
                assert_eq!(got.collect::<Vec<_>>(), self.due(from, topic), "{topic} from {from}");
            }
        }
        for (at, node) in self.0.iter().enumerate() {
            let proxies = node.topics.proxies();
            assert!(proxies.iter().eq(&node.announced));
            let (clustered, direct): (Vec<_>, Vec<_>) =
                proxies.into_iter().partition(|p| p.cluster().is_some());
            for (others, proxies) in
                [(self.members_beside(at), clustered), (node.links.clone(), direct)]
            {
                for other in others {
                    self.0[other].topics.resynchronise(&node.name, &proxies).unwrap();
                }
            }
        }
        assert!(journeys().map(|(from, topic)| self.carry(from, topic)).eq(before));
        assert!(self.0.iter().all(|node| node.topics.take_proxy_actions().is_empty()));
    }
}

#[derive(Clone, Debug)]
enum Event {
    Subscribe(&'static str, bool),
    Unsubscribe(Index),
    Force(&'static str, bool),
    Work(usize),
    Check,
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        8 => (select(&PATTERNS[..]), prop::bool::weighted(0.1)).prop_map(|(p, local)| Event::Subscribe(p, local)),
        5 => any::<Index>().prop_map(Event::Unsubscribe),
        4 => (select(&OBJECTS[..]), any::<bool>()).prop_map(|(object, is)| Event::Force(object, is)),
        8 => (0..6usize).prop_map(Event::Work),
        1 => Just(Event::Check),
    ]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn once_settled_each_subscriber_gets_each_publication_once(
        joins in vec(any::<(Index, bool)>(), 1..7),
        events in vec((any::<Index>(), event()), 1..70),
    ) {
        let mut network = Network::new(&joins);
        for (at, event) in events {
            let at = at.index(network.0.len());
            let node = &mut network.0[at];
            match event {
                Event::Subscribe(pattern, is_local) => {
                    let scheme = if pattern.contains('*') { Scheme::Char } else { Scheme::Topic };
                    let scope = if is_local { Scope::Qmgr } else { Scope::All };
                    let wanted = to("", pattern).scheme(scheme).scope(scope).user_data(is_local.into());
                    node.subscriptions.push(node.topics.subscribe(wanted).unwrap());
                }
                Event::Unsubscribe(_) if node.subscriptions.is_empty() => {}
                Event::Unsubscribe(which) => {
                    let id = node.subscriptions.swap_remove(which.index(node.subscriptions.len()));
                    node.topics.unsubscribe(id).unwrap();
                }
                Event::Force(object, true) => node.define(object, ProxySub::Force),
                Event::Force(object, false) => node.define(object, ProxySub::FirstUse),
                Event::Work(count) => drop(network.work(at, count)),
                Event::Check => network.check(),
            }
        }
        network.check();
    }
}
