//! Retained publications in a cluster, and topic hosts.

use std::cell::RefCell;

use trommel_topics::{
    ClusterRoute, Message, ProxySub, Publication, PublishOptions, Scope, Scratch, Subscription,
    TopicObject, Topics,
};

use crate::support::*;

/// The members P, N, H1 and H2, and a host that carries out all that they ask for.
struct Cluster {
    members: Vec<(&'static str, Topics)>,
    /// `subscription:body` for a delivery, and `from>to` for a forward.
    events: RefCell<Vec<String>>,
}

fn direct() -> TopicObject {
    TopicObject::new("T", "a").cluster("C")
}

fn hosted(hosts: &[&str]) -> TopicObject {
    direct().cluster_route(ClusterRoute::TopicHost).hosts(hosts.iter().copied())
}

impl Cluster {
    fn new(object: TopicObject) -> Cluster {
        let member = |name: &'static str| {
            let topics = topics_with(|options| options.node_name = name.into());
            topics.define([object.clone()]).unwrap();
            (name, topics)
        };
        let members = ["P", "N", "H1", "H2"].map(member).into();
        let cluster = Cluster { members, events: RefCell::default() };
        cluster.exchange_proxies();
        cluster
    }

    fn member(&self, name: &str) -> &Topics {
        &self.members.iter().find(|member| member.0 == name).unwrap().1
    }

    /// Returns the members that got any.
    fn exchange_proxies(&self) -> Vec<&str> {
        let mut told = Vec::new();
        for (from, sender) in &self.members {
            for action in sender.take_proxy_actions() {
                let is_meant =
                    |to: &str| to != *from && action.proxy().host().is_none_or(|it| it == to);
                for (to, receiver) in self.members.iter().filter(|member| is_meant(member.0)) {
                    receiver.receive(from, std::slice::from_ref(&action)).unwrap();
                    let replay = receiver.replay_to_node(from).unwrap();
                    replay.copies().for_each(|(copy, out)| self.carry_out(to, copy, out, &[]));
                    told.push(*to);
                }
            }
        }
        told
    }

    fn carry_out(&self, node: &str, message: &Message<'_>, out: &Publication, route: &[&str]) {
        let body = String::from_utf8_lossy(message.buffer());
        self.events.borrow_mut().extend(names(out).iter().map(|name| format!("{name}:{body}")));
        let route = [route, &[node]].concat();
        for forward in out.forwards() {
            self.events.borrow_mut().push(format!("{node}>{}", forward.node()));
            let options = PublishOptions::new().via_cluster().route(&route);
            self.publish_with(forward.node(), message, options, &route);
        }
    }

    fn publish_with(
        &self,
        node: &str,
        message: &Message<'_>,
        options: PublishOptions<'_>,
        route: &[&str],
    ) {
        let out = self.member(node).publish_with(message, &options, &mut Scratch::new()).clone();
        out.settle(&[]).unwrap();
        self.member(node).retain(message, &out).unwrap();
        self.carry_out(node, message, &out, route);
    }

    fn publish(&self, message: &Message<'_>) -> String {
        self.publish_with("P", message, PublishOptions::new(), &[]);
        self.events()
    }

    /// What arrives before the call returns, and then what arrives later.
    fn subscribe(&self, node: &str, subscription: Subscription) -> [String; 2] {
        let topics = self.member(node);
        let replay = topics.replay(topics.subscribe(subscription).unwrap()).unwrap();
        replay.copies().for_each(|(copy, out)| self.carry_out(node, copy, out, &[]));
        let at_once = self.events();
        self.exchange_proxies();
        [at_once, self.events()]
    }

    fn events(&self) -> String {
        self.events.take().join(" ")
    }

    fn holders(&self) -> Vec<&str> {
        let holding = self.members.iter().filter(|member| member.1.retained_count() > 0);
        holding.map(|member| member.0).collect()
    }
}

#[test]
fn a_first_subscription_fetches_a_retained_publication_and_a_later_one_may_find_it_stale() {
    let cluster = Cluster::new(direct());
    assert_eq!(cluster.publish(&retained("a", "A")), "");
    assert_eq!(cluster.subscribe("N", to("S", "a")), ["", "P>N S:A"]);

    let remote = cluster.member("N");
    remote.unsubscribe(remote.subscription_named("S").unwrap().id()).unwrap();
    cluster.exchange_proxies();
    assert_eq!(cluster.publish(&retained("a", "B")), "");
    assert_eq!(cluster.subscribe("N", to("S", "a")), ["S:A", "P>N S:B"]);

    cluster.member("P").clear_retained("a").unwrap();
    assert_eq!(cluster.holders(), ["N"]);
}

#[test]
fn another_nodes_replay_is_no_new_publication() {
    let cluster = Cluster::new(direct());
    cluster.publish(&retained("a", "A"));
    assert_eq!(cluster.subscribe("N", to("S", "a").new_publications_only(true)), ["", "P>N"]);
}

#[test]
fn under_force_every_member_holds_it_already() {
    let cluster = Cluster::new(direct().proxy_sub(ProxySub::Force));
    cluster.publish(&retained("a", "A"));
    assert_eq!(cluster.subscribe("N", to("S", "a")), ["S:A", ""]);
}

#[test]
fn a_local_scope_keeps_it_at_home() {
    let cluster = Cluster::new(direct().pub_scope(Scope::Qmgr));
    cluster.publish(&retained("a", "A"));
    assert_eq!(cluster.subscribe("N", to("S", "a")), ["", ""]);
}

#[test]
fn proxies_go_to_the_hosts_and_a_publication_through_one_of_them() {
    let cluster = Cluster::new(hosted(&["H1", "H2"]));
    cluster.member("N").subscribe(to("S", "a/#")).unwrap();
    assert_eq!(cluster.exchange_proxies(), ["H1", "H2"]);
    let ways: Vec<_> = (0..20).map(|n| cluster.publish(&on(&format!("a/{n}")))).collect();
    let expected = ["P>H1 H1>N S:", "P>H2 H2>N S:"].map(String::from);
    assert!(ways.iter().all(|way| expected.contains(way)), "{ways:?}");
    assert!(expected.iter().all(|way| ways.contains(way)), "both hosts share the topics");
}

#[test]
fn a_host_gets_and_holds_what_nobody_has_subscribed_to() {
    let cluster = Cluster::new(hosted(&["H1"]));
    assert_eq!(cluster.publish(&retained("a", "A")), "P>H1");
    assert_eq!(cluster.holders(), ["P", "H1"]);
    assert_eq!(cluster.subscribe("N", to("S", "a")), ["", "H1>N S:A"]);
}

#[test]
fn a_host_sends_nothing_back_to_the_publishers_node() {
    let cluster = Cluster::new(hosted(&["H1"]));
    cluster.subscribe("P", to("near", "a"));
    cluster.subscribe("N", to("far", "a"));
    assert_eq!(cluster.publish(&with_body("a", "A")), "near:A P>H1 H1>N far:A");
}

#[test]
fn a_topic_keeps_its_host_while_that_can_be_reached_and_waits_when_none_can() {
    let cluster = Cluster::new(hosted(&["H1", "H2"]));
    let without = |down: &[&str], body| {
        cluster.publish_with(
            "P",
            &retained("a", body),
            PublishOptions::new().unreachable(down),
            &[],
        );
        cluster.events().replace("P>", "")
    };
    let usual = without(&[], "A");
    assert_eq!([without(&[], "A"), without(&["H1", "H2"], "A")], [&*usual; 2]);
    let other = without(&[&usual], "B");
    let held = [&other, &usual].map(|host| {
        let topics = cluster.member(host);
        let replay = topics.replay(topics.subscribe(to("S", "a")).unwrap()).unwrap();
        replay.copies().next().unwrap().0.buffer().to_vec()
    });
    assert_eq!(held, [b"B", b"A"]);
}

#[test]
fn the_route_cannot_change_inside_a_cluster() {
    let cluster = Cluster::new(hosted(&["H1"]));
    let [host, other] = ["H1", "H2"].map(|name| cluster.member(name));
    let reason = |topics: &Topics| topics.define([direct()]).unwrap_err().reason().to_string();
    assert!(reason(other).contains("CLUSTER_TOPIC_CONFLICT"));
    assert!(reason(host).contains("CLROUTE_NOT_ALTERABLE"));
    host.define([hosted(&["H1"]).cluster("")]).unwrap();
    host.define([direct()]).unwrap();
}
