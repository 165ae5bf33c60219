//! Several nodes, and proxy subscriptions as bindings.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use trommel_engine::{Config, Engine, Message, Reason, Scratch};

use crate::support::*;

/// Levels that a naive mapping to AMQP's words would lose or confuse.
const LEVELS: &[&str] =
    &["a", "b", "", "v1.2", "a*", "%", "Zürich", "a-level-that-is-too-long-for-one-word"];
const SELECTORS: &[&str] =
    &["", "", "size > 4", "Body.Order.Qty < 3", "size = 1 OR Body.Order.Qty = 7"];
const TOPICS: &str = "
    [content_filtering]
    enabled = true
    [[topic]]
    name = 'PRICES'
    string = 'prices'
    cluster = 'EAST'
    [[topic]]
    name = 'SECRET'
    string = 'prices/b'
    wildcard = 'block'
    [[topic]]
    name = 'ORDERS'
    string = 'orders'
    cluster = 'WEST'
    proxy_sub = 'force'
";

fn path(level: impl Strategy<Value = &'static str>) -> impl Strategy<Value = String> {
    let start = select(&["prices", "prices", "orders", "prices/1/2/3/4/5/6/7/8"][..]);
    (start, prop::collection::vec(level, 0..4))
        .prop_map(|(start, rest)| [vec![start], rest].concat().join("/"))
}

/// The keys of a subscription, but for its id and destination.
fn subscription() -> impl Strategy<Value = String> {
    let pattern = path(prop_oneof![4 => select(LEVELS), 2 => Just("+"), 1 => Just("#")]);
    let by_character = select(&["prices/v1.?", "prices/Z*h/*", "orders/*a", "prices/a%*"][..]);
    let topic = prop_oneof![
        8 => pattern.prop_map(|pattern| format!("topic = '{pattern}'")),
        1 => by_character.prop_map(|pattern| format!("topic = '{pattern}'\nscheme = 'char'")),
    ];
    (topic, select(SELECTORS)).prop_map(|(topic, selector)| match selector {
        "" => topic,
        _ => format!("{topic}\nselector = '{selector}'"),
    })
}

fn node(name: &str, rest: &str) -> String {
    format!("declare = true\ninput = [{{ queue = '{name}.IN' }}]\n[node]\nname = '{name}'\n{rest}")
}

fn subscribe(id: &str, keys: &str, destination: &str) -> String {
    format!("[[subscription]]\nid = '{id}'\ndestination = '{destination}'\n{keys}\n")
}

fn on_topic(id: &str, topic: &str) -> Letter {
    Letter::new(id, "").with_text("x-trommel-topic", topic)
}

/// The keys with which anything is bound to the cluster's exchange.
fn binding_keys(rig: &Rig) -> Vec<String> {
    let listed = rig.list("list_bindings", &["source_name", "routing_key"]);
    let keys = listed.iter().filter_map(|line| line.strip_prefix("trommel.cluster.EAST\t"));
    let mut keys: Vec<String> = keys.map(String::from).collect();
    keys.sort();
    keys
}

#[test]
fn three_relays_deliver_to_exactly_the_subscribers_of_one_engine() {
    let (rig, mut random) = (Rig::new(), TestRunner::deterministic());
    let (names, mut all) = (["QM1", "QM2", "QM3"], TOPICS.to_owned());
    let mut relays = names.map(|name| {
        let mut own = String::new();
        for number in 0..40 {
            let keys = subscription().new_tree(&mut random).unwrap().current();
            own += &subscribe(&format!("{name}-{number}"), &keys, &format!("{name}.OUT"));
        }
        if name == "QM3" {
            own += &subscribe("QM3-above", "topic = '#/a'", "QM3.OUT");
        }
        all += &own;
        rig.relay(name, &node(name, &format!("{TOPICS}{own}")))
    });

    let (engine, mut scratch) =
        (Engine::new(Config::from_toml(&all).unwrap()).unwrap(), Scratch::new());
    let (mut expected, mut remote) = (Vec::new(), 0);
    for name in names {
        let mut letters = Vec::new();
        for number in 0..200 {
            let publication = (path(select(LEVELS)), 0..9, 0..9);
            let (topic, size, quantity) = publication.new_tree(&mut random).unwrap().current();
            let (id, body) =
                (format!("{name}-{number}"), format!("<Order><Qty>{quantity}</Qty></Order>"));
            let mut message = Message::new();
            message
                .set_topic(&topic)
                .set_buffer(body.as_bytes())
                .set_property("size", size)
                .unwrap();
            let outcome = engine.process(&message, &mut scratch);
            assert_eq!(outcome.reason(), Reason::NONE);
            for to in outcome.subscribers() {
                remote += usize::from(!to.name().starts_with(name));
                expected.push([to.destination(), to.name(), &id, &topic].map(String::from));
            }
            letters.push(
                Letter::new(&id, &*body)
                    .with_text("x-trommel-topic", &topic)
                    .with_value("size", size),
            );
        }
        rig.client.send(&format!("{name}.IN"), letters);
    }
    assert!(remote > 1000 && expected.len() < 600 * 121 / 4, "{remote} of {}", expected.len());

    // Queues keep order, so a node that has a last publication from each has everything else too.
    for (relay, name) in relays.iter_mut().zip(names) {
        let config = std::fs::read_to_string(rig.path(&format!("{name}.toml"))).unwrap();
        rig.write(
            &format!("{name}.toml"),
            &(config + &subscribe("last", "topic = 'orders/last'", "LAST")),
        );
        relay.reload();
    }
    for name in names {
        let last = Letter::new("last", "<Order/>").with_text("x-trommel-topic", "orders/last");
        rig.client.send(&format!("{name}.IN"), [last]);
    }
    rig.client.take::<9>("LAST");
    relays.iter_mut().for_each(Process::stop);

    let mut delivered = Vec::new();
    for queue in names.map(|name| format!("{name}.OUT")) {
        for copy in rig.client.drain(&queue).iter().filter(|copy| copy.id() != "last") {
            let [to, topic] =
                ["x-trommel-subscription", "x-trommel-topic"].map(|name| copy.text(name));
            delivered.push([queue.clone(), to, copy.id().into(), topic]);
        }
    }
    expected.sort();
    delivered.sort();
    assert_eq!(delivered.iter().zip(&expected).find(|(got, due)| got != due), None);
    assert_eq!(delivered.len(), expected.len());
    assert_eq!(rig.client.depth("trommel.dead-letter"), 0);
    println!("{} deliveries, {remote} of them on another node", delivered.len());
}

fn prices(proxy_sub: &str) -> String {
    format!(
        "[[topic]]\nname = 'P'\nstring = 'prices'\ncluster = 'EAST'\nproxy_sub = '{proxy_sub}'\n"
    )
}

#[test]
fn ten_thousand_subscriptions_under_force_make_one_binding() {
    let (rig, mut config) = (Rig::new(), prices("force"));
    for number in 0..10_000 {
        config += &subscribe(&format!("s{number}"), &format!("topic = 'prices/{number}/+'"), "OUT");
    }
    let subscriber = rig.relay("QM1", &node("QM1", &config));
    assert_eq!(binding_keys(&rig), ["prices.#"]);
    assert_eq!(subscriber.metric("bindings"), 1);

    let _publisher = rig.relay("QM2", &node("QM2", &prices("first-use")));
    rig.client
        .send("QM2.IN", [on_topic("none", "prices/x/eur"), on_topic("one", "prices/9876/eur")]);
    let [copy] = rig.client.take("OUT");
    assert_eq!((copy.id(), &*copy.text("x-trommel-subscription")), ("one", "s9876"));
}

#[test]
fn bindings_follow_reloads_and_stale_ones_go_at_a_restart() {
    let rig = Rig::new();
    let config = |proxy_sub, topics: &[&str]| {
        let each = |topic: &&str| subscribe(topic, &format!("topic = '{topic}'"), "OUT");
        node("QM1", &(prices(proxy_sub) + &topics.iter().map(each).collect::<String>()))
    };
    let mut relay =
        rig.relay("QM1", &config("first-use", &["prices/#/a", "prices/#/b", "prices/v1.2"]));
    assert_eq!(binding_keys(&rig), ["prices.#", "prices.v1%2E2"]);

    // The key that two patterns shared stays for the one that is left.
    rig.configure("QM1", &config("first-use", &["prices/#/b", "prices/+"]));
    relay.reload();
    assert_eq!(binding_keys(&rig), ["prices.#", "prices.*"]);

    // What is published while a node is away waits for it.
    relay.kill();
    let publisher = rig.relay("QM2", &node("QM2", &prices("first-use")));
    rig.client.send("QM2.IN", [on_topic("meanwhile", "prices/eur")]);
    publisher.await_finished(1);
    let mut relay = rig.relay("QM1", &config("first-use", &["prices/eur"]));
    assert_eq!(binding_keys(&rig), ["prices.eur"]);
    assert_eq!(rig.client.take::<1>("OUT")[0].id(), "meanwhile");

    // A relay that dies while it resynchronises leaves both generations behind.
    relay.kill();
    for generation in ["trommel.generation.QM1.0", "trommel.generation.QM1.1"] {
        rig.client.bind_internal(generation, "trommel.cluster.EAST", "stale");
    }
    let _relay = rig.relay("QM1", &config("first-use", &["prices/usd"]));
    assert_eq!(binding_keys(&rig), ["prices.usd"]);
}

#[test]
fn switching_force_and_resynchronising_lose_and_double_nothing() {
    let rig = Rig::new();
    let config = |proxy_sub| {
        node("QM1", &(prices(proxy_sub) + &subscribe("s", "topic = 'prices/+'", "OUT")))
    };
    let mut relay = rig.relay("QM1", &config("first-use"));
    let _publisher = rig.relay("QM2", &node("QM2", &prices("first-use")));
    let price = |id: usize| on_topic(&id.to_string(), "prices/eur");
    let sent = rig.while_sending("QM2.IN", 0, price, || {
        for proxy_sub in ["force", "first-use"].repeat(3) {
            relay.await_finished(relay.finished() + 10);
            rig.configure("QM1", &config(proxy_sub));
            relay.reload();
            // A second relay of the node builds its bindings anew.
            rig.relay("QM1", &config(proxy_sub)).stop();
        }
    });
    eventually("all publications", || rig.client.depth("OUT") >= sent);
    relay.stop();
    let mut ids: Vec<usize> = rig.client.ids("OUT").iter().map(|id| id.parse().unwrap()).collect();
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(0..sent));
}

#[test]
fn only_the_first_node_places_and_replicates_and_local_scopes_stay_local() {
    let rig = Rig::new();
    let parts = "[priority]\n[[replication]]\nsource = '*.IN'\ntargets = ['AUDIT']\n";
    let local = subscribe("local", "topic = 'prices/#'\nscope = 'qmgr'", "LOCAL");
    let all = subscribe("all", "topic = '#'", "OUT");
    let mut far = rig.relay("QM1", &node("QM1", &(prices("first-use") + parts + &local + &all)));
    let mut near = rig.relay("QM2", &node("QM2", &(prices("first-use") + parts)));
    rig.client
        .send("QM2.IN", [on_topic("unclustered", "news"), on_topic("clustered", "prices/eur")]);
    let [copy] = rig.client.take("OUT");
    assert_eq!((copy.id(), &*copy.text("x-trommel-origin")), ("clustered", "QM2"));
    near.stop();
    far.stop();
    assert_eq!(["LOCAL", "AUDIT", "XBTI0000"].map(|queue| rig.client.depth(queue)), [0, 2, 2]);
}

#[test]
fn an_expired_subscription_loses_its_binding() {
    let rig = Rig::new();
    let brief = subscribe("brief", "topic = 'prices/a'\nexpiry = 50", "OUT");
    let lasting = subscribe("lasting", "topic = 'prices/c'", "OUT");
    let relay = rig.relay("relay", &node("A", &format!("{}{brief}{lasting}", prices("first-use"))));
    assert_eq!(relay.metric("bindings"), 2);
    eventually("the binding to go", || relay.metric("bindings") == 1);
    assert_eq!(binding_keys(&rig), ["prices.c"]);
}
