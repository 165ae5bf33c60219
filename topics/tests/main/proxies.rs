//! The proxy subscriptions of one node, and of a few.

use trommel_topics::{
    Proxy, ProxyAction, ProxySub, PublishOptions, Scheme, Scope, Scratch, TopicObject, Topics,
    WildcardRule,
};

use crate::support::*;

fn node(name: &str, neighbours: &[&str]) -> Topics {
    topics_with(|options| {
        options.node_name = name.into();
        options.neighbours = neighbours.iter().map(|name| name.to_string()).collect();
    })
}

fn prices(mode: ProxySub) -> TopicObject {
    TopicObject::new("PRICES", "prices").cluster("EAST").proxy_sub(mode)
}

/// Takes the actions and writes them as `+topic` or `-topic`.
fn actions(topics: &Topics) -> String {
    let show = |action: ProxyAction| match action {
        ProxyAction::Subscribe(proxy) => format!("+{}", proxy.topic()),
        ProxyAction::Cancel(proxy) => format!("-{}", proxy.topic()),
    };
    topics.take_proxy_actions().into_iter().map(show).collect::<Vec<_>>().join(" ")
}

fn forwards(topics: &Topics, topic: &str, options: PublishOptions<'_>) -> String {
    let mut scratch = Scratch::new();
    let nodes =
        topics.publish_with(&on(topic), &options, &mut scratch).forwards().map(|to| to.node());
    nodes.collect::<Vec<_>>().join(" ")
}

#[test]
fn first_use_sends_and_last_cancel_withdraws() {
    let topics = Topics::new();
    topics.define([prices(ProxySub::FirstUse)]).unwrap();
    let first = topics.subscribe(to("", "prices/fx").selector("n = 1")).unwrap();
    assert_eq!(actions(&topics), "+prices/fx");
    let second = topics.subscribe(to("", "prices/fx")).unwrap();
    topics.subscribe(to("", "unclustered")).unwrap();
    topics.subscribe(to("", "prices/local").scope(Scope::Qmgr)).unwrap();
    topics.unsubscribe(first).unwrap();
    topics.unsubscribe(topics.subscribe(to("", "prices/brief")).unwrap()).unwrap();
    assert_eq!(actions(&topics), "");
    topics.unsubscribe(second).unwrap();
    assert_eq!(actions(&topics), "-prices/fx");

    topics.subscribe(to("", "prices/10%%/r*s").scheme(Scheme::Char)).unwrap();
    topics.subscribe_all([to("", "+/fx"), to("", "+")]);
    assert_eq!(actions(&topics), "++ ++/fx +prices/10%/#");
    topics.define([prices(ProxySub::FirstUse).wildcard(WildcardRule::Block)]).unwrap();
    topics.subscribe(to("", "#")).unwrap();
    assert_eq!(actions(&topics), "");
    topics.define([prices(ProxySub::FirstUse).sub_scope(Scope::Qmgr)]).unwrap();
    assert_eq!(actions(&topics), "-prices/10%/#");
}

#[test]
fn force_sends_one_proxy_for_100_000_subscriptions_and_switches_without_a_gap() {
    let topics = Topics::new();
    topics.define([prices(ProxySub::Force)]).unwrap();
    assert_eq!(
        topics.take_proxy_actions(),
        [ProxyAction::Subscribe(Proxy::in_cluster("EAST", "prices/#"))]
    );
    topics.subscribe_all((0..100_000).map(|n| to("", &format!("prices/{}", n % 60_000))));
    assert_eq!(
        (topics.subscription_count(), actions(&topics), topics.proxies().len()),
        (100_000, "".into(), 1)
    );

    topics.define([prices(ProxySub::FirstUse)]).unwrap();
    let switch = actions(&topics);
    assert!(switch.matches('+').count() == 60_000 && switch.ends_with(" -prices/#"));
    assert_eq!(topics.proxies().len(), 60_000);
    topics.define([prices(ProxySub::Force)]).unwrap();
    let switch = actions(&topics);
    assert!(switch.matches('-').count() == 60_000 && switch.starts_with("+prices/# "));
}

#[test]
fn either_cure_clears_the_nesting_warning_and_restores_the_flow() {
    let cluster = TopicObject::new("FX", "prices/fx").cluster("WEST");
    let stream = TopicObject::new("FX", "prices/fx").stream(true);
    for (lower, ids) in [(cluster, ["AMQ5968", "CSQT968I"]), (stream, ["AMQ5824", "CSQT824I"])] {
        for cure in 0..3 {
            let is_hierarchy = ids[0] == "AMQ5824";
            let [here, there] = [("A", "B"), ("B", "A")]
                .map(|(name, other)| node(name, &[other][..usize::from(is_hierarchy)]));
            let outer = |mode| if is_hierarchy { prices(mode).cluster("") } else { prices(mode) };
            for topics in [&here, &there] {
                topics.define([lower.clone()]).unwrap();
                let warnings = topics.define([outer(ProxySub::Force)]).unwrap();
                assert_eq!(warnings.iter().map(|w| w.code()).collect::<Vec<_>>(), [ids[0]]);
                for part in [ids[1], "`FX`", "`PRICES`", "remove the nesting", "the same PROXYSUB"]
                {
                    assert!(warnings[0].text().contains(part), "{part}");
                }
            }
            here.subscribe(to("s", "prices/fx/eur")).unwrap();
            there.receive("A", &here.take_proxy_actions()).unwrap();
            assert_eq!(forwards(&there, "prices/fx/eur", PublishOptions::new()), "");
            for topics in [&here, &there] {
                match cure {
                    0 => topics.delete("PRICES"),
                    1 => topics.define([outer(ProxySub::FirstUse)]),
                    _ => topics.define([lower.clone().proxy_sub(ProxySub::Force)]),
                }
                .unwrap();
                assert_eq!(topics.warnings(), []);
            }
            there.receive("A", &here.take_proxy_actions()).unwrap();
            assert_eq!(forwards(&there, "prices/fx/eur", PublishOptions::new()), "A");
        }
    }
}

#[test]
fn scopes_keep_publications_and_subscriptions_at_home() {
    let topics = node("HUB", &["LEAF"]);
    let objects = [
        prices(ProxySub::FirstUse),
        TopicObject::new("OWN", "prices/own").pub_scope(Scope::Qmgr).sub_scope(Scope::Qmgr),
    ];
    topics.define(objects).unwrap();
    let wide = [Proxy::in_cluster("EAST", "#"), Proxy::in_cluster("EAST", "prices/+")];
    topics.resynchronise("PEER", &wide).unwrap();
    topics.resynchronise("LEAF", &[Proxy::in_hierarchy("HUB", None, "#")]).unwrap();
    let local = PublishOptions::new();
    assert_eq!(forwards(&topics, "prices/fx", local), "LEAF PEER");
    assert_eq!(forwards(&topics, "prices/fx", local.via_cluster()), "LEAF");
    assert_eq!(forwards(&topics, "prices/fx", local.via_neighbour("LEAF")), "PEER");
    assert_eq!(forwards(&topics, "news", local), "LEAF");
    assert_eq!(
        forwards(&topics, "prices/own", local) + &forwards(&topics, "news", local.local_only(true)),
        ""
    );

    let mut persistent = on("prices/fx");
    persistent.md_mut().set_persistence(1);
    let publication = publish(&topics, &persistent);
    assert!(publication.clusters().eq([("EAST", "prices/fx")]));
    assert_eq!(refusal(publication.settle(&[publication.forwards().next().unwrap().id()])), 2502);

    topics.subscribe_all([
        to("all", "#"),
        to("narrowed", "#").scope(Scope::Qmgr),
        to("own", "prices/own"),
    ]);
    assert_eq!(reached(&topics, "prices/own"), "all narrowed own");
    assert_eq!(
        names(topics.publish_with(&on("prices/own"), &local.via_cluster(), &mut Scratch::new())),
        ["all"]
    );
    topics.resynchronise("PEER", &[]).unwrap();
    assert_eq!(forwards(&topics, "prices/fx", local), "LEAF");
}

#[test]
fn links_come_and_go_and_a_loop_is_logged() {
    log_lines();
    let topics = node("A", &[]);
    topics.subscribe(to("s", "t")).unwrap();
    let theirs = [ProxyAction::Subscribe(Proxy::in_hierarchy("A", None, "u"))];
    assert_eq!([refusal(topics.receive("B", &theirs)), refusal(topics.link("A"))], [2085, 2100]);
    assert_eq!(refusal(Topics::new().link("B")), 2046);
    ["B", "C"].into_iter().for_each(|name| topics.link(name).unwrap());
    topics.receive("B", &theirs).unwrap();
    assert_eq!(actions(&topics), "+t +t +u");
    topics.unlink("B").unwrap();
    assert_eq!(
        (actions(&topics), forwards(&topics, "u", PublishOptions::new())),
        ("-t -u".into(), "".into())
    );

    let (back, mut scratch) =
        (PublishOptions::new().via_neighbour("C").route(&["A", "B", "C"]), Scratch::new());
    let looped = topics.publish_with(&on("t"), &back, &mut scratch);
    assert_eq!((looped.reason().code(), names(looped).len()), (2541, 0));
    assert!(log_lines().contains("come back to node `A`"));
}
