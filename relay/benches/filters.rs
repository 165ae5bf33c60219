//! The relay's rate with 10,000 content filters, against one that makes the same deliveries by
//! topic alone. `make bench-relay` runs it.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/broker/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use support::{Letter, Process, Rig, sorted};

const CUSTOMERS: usize = 5000;
const QUEUES: usize = 10;
const MESSAGES: usize = 20_000;
const ROUNDS: usize = 5;

/// Two subscriptions for each customer, both of which each of the customer's orders reaches.
fn configuration(has_filters: bool) -> String {
    let mut text = "input = [{ queue = 'IN' }]\n[content_filtering]\nenabled = true\n".to_owned();
    for customer in 0..CUSTOMERS {
        let (total, account) = (customer % 100, customer * 10);
        let by_name =
            format!("Body.Order.Customer.Id = 'C{customer}' AND Body.Order.Total > {total}");
        let by_range = format!(
            "Body.Order.Account BETWEEN {account} AND {} AND Body.Order.Currency IN ('EUR', 'USD')",
            account + 9
        );
        for (number, filter) in (2 * customer..).zip([by_name, by_range]) {
            let choice = match has_filters {
                true => format!("topic = 'orders/#'\nselector = \"{filter}\""),
                false => format!("topic = 'orders/C{customer}'"),
            };
            let queue = number % QUEUES;
            text += &format!(
                "[[subscription]]\nid = 's{number}'\ndestination = 'OUT.{queue}'\n{choice}\n"
            );
        }
    }
    text
}

/// About 1 KB of XML.
fn order(number: usize, delivery_mode: u8) -> Letter {
    let customer = number * 7919 % CUSTOMERS;
    let line = |at| {
        let part = number + at;
        format!(
            "<Line no=\"{at}\"><Sku>SKU-{part:06}</Sku><Name>Spare part</Name><Qty>2</Qty><Price>19.99</Price></Line>"
        )
    };
    let body = format!(
        "<Order id=\"{number}\"><Customer><Id>C{customer}</Id><Name>Example Tools GmbH</Name></Customer>\
         <Account>{}</Account>{}<Currency>EUR</Currency><Total>{}.50</Total></Order>",
        customer * 10 + number % 10,
        (0..8).map(line).collect::<String>(),
        100 + number % 900
    );
    Letter::new(number, body)
        .with(|is| is.with_delivery_mode(delivery_mode).with_content_type("application/xml".into()))
        .with_text("x-trommel-topic", &format!("orders/C{customer}"))
}

/// Of all its threads.
fn processor_seconds(relay: &Process) -> f64 {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = relay.proc("stat");
    let times = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2);
    times.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_A_SECOND
}

/// Messages a second, and the relay's microseconds of processor for each, on a full input queue.
fn measure(rig: &Rig, has_filters: bool, delivery_mode: u8) -> [f64; 2] {
    let outputs: Vec<String> = (0..QUEUES).map(|queue| format!("OUT.{queue}")).collect();
    outputs.iter().for_each(|queue| rig.client.declare(&[queue]));
    rig.client.send("IN", (0..MESSAGES).map(|number| order(number, delivery_mode)));
    let mut relay = rig.relay("relay", &configuration(has_filters));
    let (before, start, used) = (relay.finished(), Instant::now(), processor_seconds(&relay));
    while relay.finished() < MESSAGES {
        std::thread::sleep(Duration::from_millis(25));
    }
    let (seconds, used) = (start.elapsed().as_secs_f64(), processor_seconds(&relay) - used);
    relay.stop();
    for queue in &outputs {
        assert_eq!(rig.client.depth(queue), 2 * MESSAGES / QUEUES, "both make the same deliveries");
        rig.client.delete(queue);
    }
    let messages = (MESSAGES - before) as f64;
    [messages / seconds, used * 1e6 / messages]
}

fn main() {
    let rig = Rig::new();
    rig.client.declare(&["IN", "trommel.dead-letter"]);
    let bytes = order(MESSAGES / 2, 1).body.len();
    println!("{MESSAGES} messages of {bytes} bytes, 2 copies each; medians of {ROUNDS} rounds");
    for (kind, delivery_mode) in [("transient", 1), ("persistent", 2)] {
        let round = |number: usize| {
            let mut pair = [[0.0; 2]; 2];
            // Each goes first in turn.
            for side in [number % 2, 1 - number % 2] {
                pair[side] = measure(&rig, side == 1, delivery_mode);
            }
            pair
        };
        let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
        for (side, name) in ["no filters", "10,000 filters"].into_iter().enumerate() {
            let [rate, cost] = [0, 1]
                .map(|figure| sorted(rounds.iter().map(|pair| pair[side][figure]))[ROUNDS / 2]);
            println!(
                "{kind:10}  {name:14}  {rate:6.0} messages/s  {cost:4.0} µs of the relay's CPU each"
            );
        }
        let ratios = sorted(rounds.iter().map(|[plain, filtered]| filtered[0] / plain[0]));
        let (least, median, most) = (ratios[0], ratios[ROUNDS / 2], ratios[ROUNDS - 1]);
        println!("{kind:10}  ratio {median:.2} ({least:.2} to {most:.2})");
    }
}
