//! The relay's own cost on IBM MQ: its time for a message, less that of a bare loop in C that makes
//! the same calls on the same fake. `make bench-mq` runs it.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/mq/rig.rs"]
mod rig;

use std::process::Command;
use std::time::Duration;

use rig::*;

const MESSAGES: usize = 100_000;
const ROUNDS: usize = 7;

fn rules(selector: &str) -> String {
    let subscription =
        |queue| format!("[[subscription]]\nid = '{queue}'\nselector = \"{selector}\"\n");
    subscription("@A") + &subscription("@B")
}

/// 1,024 bytes with its MQRFH2.
fn order() -> Letter {
    let item = "<Item><Sku>A-100</Sku><Qty>2</Qty><Price>19.99</Price></Item>";
    let (mut md, body) = letter(&format!("<Order><Total>42</Total>{}</Order>", item.repeat(15)));
    let mut buffer = Rfh2::new().add("region", "EU").unwrap().prepend(&mut md, &body);
    assert!(buffer.len() <= 1024);
    buffer.resize(1024, b' ');
    (md, buffer)
}

/// Microseconds for a message, by the fake's clock.
fn measure(rig: &Rig, selector: Option<&str>) -> f64 {
    rig.put("@IN", std::iter::repeat_n(order(), MESSAGES));
    let _process = match selector {
        Some(selector) => rig.spawn(&rules(selector)),
        None => {
            let mut bare = Command::new(built("fake-mq/bare"));
            Process::of(bare.arg(&rig.manager).args(["@IN", "@A", "@B"].map(full)))
        }
    };
    while rig.depth("@IN") > 0 {
        std::thread::sleep(Duration::from_millis(200));
    }
    assert_eq!(["@A", "@B"].map(|queue| rig.drain(queue).len()), [MESSAGES; 2]);
    let nanoseconds: f64 = rig.admin("DISPLAY BUSY").split(' ').next().unwrap().parse().unwrap();
    nanoseconds / 1000.0 / MESSAGES as f64
}

fn main() {
    let rig = Rig::new();
    let subjects = [
        ("bare loop", None),
        ("relay, SQL92 on a property", Some("region = 'EU'")),
        ("relay, ESQL on the body", Some("Body.Order.Total > 10")),
    ];
    // The first pass pays for the fake's memory.
    measure(&rig, None);
    let rounds: Vec<_> = (0..ROUNDS).map(|_| subjects.map(|it| measure(&rig, it.1))).collect();
    println!("{MESSAGES} messages of 1 KB, two puts each; medians of {ROUNDS} rounds");
    for (at, (name, _)) in subjects.iter().enumerate() {
        let [time, own, ratio] = [|it, _| it, |it, bare| it - bare, |it, bare| it / bare].map(
            |figure: fn(f64, f64) -> f64| sorted(rounds.iter().map(|it| figure(it[at], it[0]))),
        );
        let (middle, last) = (ROUNDS / 2, ROUNDS - 1);
        println!(
            "{name:28} {:5.2} µs, {:.1} times the bare loop; its own {:5.2} µs ({:.2} to {:.2})",
            time[middle], ratio[middle], own[middle], own[0], own[last]
        );
    }
}
