//! What docs/relay-rabbitmq.md shows, and the C consumer.

use std::process::Command;

use crate::support::*;

fn read(path: &str) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

#[test]
fn the_manual_shows_the_demo_and_its_configuration() {
    // The demo uses the default virtual host; this only waits for the broker to be free.
    let _turn = Rig::new();
    let shown = output_of(Command::new("relay/scripts/demo.sh").current_dir(root()));
    let manual = read("docs/relay-rabbitmq.md");
    assert!(manual.contains(&format!("```text\n{shown}```")), "the demo prints:\n{shown}");
    assert!(manual.contains(&format!("```toml\n{}```", read("examples-c/rabbitmq/relay.toml"))));
}

#[test]
fn every_configuration_in_the_manual_starts_and_every_metric_is_listed() {
    let (rig, manual) = (Rig::new(), read("docs/relay-rabbitmq.md"));
    let blocks: Vec<_> =
        manual.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(blocks.len() > 2);
    let operating = read("docs/relay.md");
    let address = format!("127.0.0.1:{}/{}", variable("BROKER_PORT"), rig.vhost);
    for block in blocks {
        assert!(block.contains("@localhost:5672\""), "{block}");
        let config = block
            .replace("localhost:5673", &address)
            .replace("localhost:5672", &address)
            .replace("[relay]\n", "[relay]\nmetrics_port = 0\n");
        let mut relay =
            Process::spawn(&rig.write("block.toml", &config), &[("RABBITMQ_PASSWORD", "guest")])
                .ready();
        let metrics = relay.get("/metrics");
        for line in metrics.lines().filter_map(|line| line.strip_prefix("# TYPE trommel_relay_")) {
            let name = line.replace(" counter", "_total").replace(" gauge", "");
            assert!(operating.contains(&format!("`{name}`")), "the manual lacks {name}");
        }
        relay.stop();
    }
}

#[test]
fn the_c_consumer_decides_in_process() {
    let rig = Rig::new();
    let exchange = lapin::types::AMQPValue::LongString("amq.fanout".into());
    rig.client.declare_with("IN", &[("x-dead-letter-exchange", exchange)]);
    rig.client.declare(&["REJECTED"]);
    rig.client.bind("REJECTED", "amq.fanout", "");
    let config = rig.write(
        "engine.toml",
        "subscription = [
            { id = 'risky', topic = 'cards/#', selector = 'Root.JSON.Data.score > 80' },
            { id = 'urgent', selector = 'urgent AND tries > 2 AND ratio < 0.6' },
        ]
        content_filtering.enabled = true",
    );
    let card = |id, body: &str| {
        let json = Letter::new(id, body).with(|is| is.with_content_type("application/json".into()));
        json.with_text("x-trommel-topic", "cards/gb")
    };
    let urgent = Letter::new("urgent", "")
        .with_value("urgent", true)
        .with_value("tries", 3)
        .with_value("ratio", 0.5);
    rig.client.send(
        "IN",
        [card("high", "{\"score\":87}"), urgent, card("cut", "{"), card("low\n", "{\"score\":3}")],
    );
    let mut consumer = Command::new(variable("OUT") + "/examples-c/rabbitmq/consumer");
    assert_eq!(
        output_of(consumer.args([&rig.url(), "IN"]).arg(config).arg("4")),
        "  high is for risky\n  urgent is for urgent\n  cut is rejected: MQRC_CONTENT_ERROR\n  low\\x0a is for nobody\n"
    );
    assert_eq!((rig.client.take::<1>("REJECTED")[0].id(), rig.client.depth("IN")), ("cut", 0));
}
