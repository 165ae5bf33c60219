//! Exactly once, with a failure at each call in turn.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};

use crate::rig::*;

/// With four messages in a batch, that is from MQCONNX to well beyond the second MQCMIT.
const POSITIONS: usize = 72;
const MESSAGES_EACH: usize = 300;

const RULES: &str = "
[[subscription]]
id = 'large'
selector = 'Body.Order.Total > 30'
destination = '@A'
[[router]]
source = '@IN'
routes = [{ selector = \"Body.Order.Region = 'EU'\", queue = '@B' }]
otherwise = 'discard:'
[[replication]]
source = '@IN'
targets = ['@C']
selector = 'MOD(CAST(Body.Order.Id AS INTEGER), 7) <> 3'
MustDuplicate = true
";

fn order(id: usize) -> String {
    let (total, region) = (id * 37 % 100, ["EU", "US", "EU"][id % 3]);
    format!("<Order><Id>{id}</Id><Total>{total}</Total><Region>{region}</Region></Order>")
}

/// The bodies that `trommel run` lists for each queue, in order.
fn dry_run(rig: &Rig, orders: &[String]) -> BTreeMap<String, Vec<String>> {
    let line =
        |body| format!("{}\n", json!({"queue": "@IN", "md": {"Persistence": 1}, "body": body}));
    let file = rig.write("orders.jsonl", &orders.iter().map(line).collect::<String>());
    let mut run = Command::new(built("trommel"));
    let outcomes = output_of(run.args(["run", "--config"]).arg(rig.configure(RULES)).arg(file));
    let mut queues = BTreeMap::<_, Vec<_>>::new();
    for (outcome, body) in outcomes.lines().zip(orders) {
        for put in serde_json::from_str::<Value>(outcome).unwrap()["puts"].as_array().unwrap() {
            queues.entry(put["queue"].as_str().unwrap().into()).or_default().push(body.clone());
        }
    }
    queues
}

/// Each position has a new process, which is started again if it ends.
fn sweep(fault: &str, start: impl Fn(&Rig) -> Process) {
    let (rig, orders): (_, Vec<_>) =
        (Rig::new(), (0..POSITIONS * MESSAGES_EACH).map(order).collect());
    for (position, orders) in orders.chunks(MESSAGES_EACH).enumerate() {
        rig.put("@IN", orders.iter().map(|body| letter(body)));
        rig.admin(&format!("FAIL {fault} SKIP({position})"));
        let mut process = start(&rig);
        eventually("the input to empty", || {
            if process.has_ended() {
                process = start(&rig);
            }
            rig.depth("@IN") == 0
        });
        assert_eq!(rig.admin("DISPLAY FAULTS"), "0", "{fault} at {position} never happened");
    }
    let expected = dry_run(&rig, &orders);
    assert_eq!(expected.len(), 3);
    for (queue, bodies) in expected {
        let arrived = texts(&rig.drain(&queue));
        assert!(arrived == bodies, "{fault}: {queue} has {}, not {}", arrived.len(), bodies.len());
    }
    rig.assert_empty(&["@DEAD", "@BACKOUT"]);
}

macro_rules! sweeps {
    ($($name:ident: $fault:literal,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn relay() {
                sweep($fault, |rig| rig.spawn(&format!("mq.batch = 4\n{RULES}")));
            }

            #[test]
            fn handler() {
                sweep($fault, |rig| rig.handler(RULES));
            }
        }
    )*};
}

sweeps! {
    broken_before: "REASON(2009)",
    broken_after: "REASON(2009) AFTER",
    killed_before: "KILL",
    killed_after: "KILL AFTER",
    backed_out: "CALLS('MQGET MQPUT') REASON(2003)",
    commit_warns: "CALLS('MQCMIT') REASON(2003) WARNING",
    full_queue: "CALLS('MQPUT') REASON(2053)",
}
