//! Retained publications and subscriptions, with a kill or a failure at each step in turn.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::retained::retained;
use crate::support::*;

/// After a kill the next request waits for the dead relay, so steps run side by side.
const AT_ONCE: usize = 10;

/// One step's own queues.
struct Lane {
    client: Client,
    step: usize,
}

impl Lane {
    fn queue(&self, name: &str) -> String {
        format!("{name}.{}", self.step)
    }

    fn request(&self, name: &str, action: Value) {
        let request = Letter::new("", action.to_string()).with(|is| {
            is.with_user_id("guest".into())
                .with_reply_to(self.queue("answers").into())
                .with_correlation_id(name.into())
        });
        self.client.send(&self.queue("control"), [request]);
    }

    fn subscribe(&self, name: &str) {
        let line =
            json!({"id": name, "topic": "p/#", "destination": self.queue(&format!("app.{name}"))});
        self.request(name, json!({"subscribe": line}));
    }

    /// Calls `tend` until the answer has come.
    fn await_answer(&self, name: &str, mut tend: impl FnMut()) -> Value {
        let mut found = None;
        eventually("an answer", || {
            tend();
            let is_it = |it: &Letter| *it.properties.correlation_id() == Some(name.into());
            found = self.client.drain(&self.queue("answers")).into_iter().find(is_it);
            found.is_some()
        });
        serde_json::from_slice(&found.unwrap().body).unwrap()
    }

    /// Returns whether the relay came as far as its fault.
    fn run(&self, config: &Path, faults: &Faults, fault: &str) -> bool {
        let (step, queues) =
            (self.step, ["in", "out", "control", "answers", "app.early", "app.late"]);
        self.client.declare(&queues.map(|name| self.queue(name)).each_ref().map(String::as_str));
        self.client.send(
            &self.queue("in"),
            [("p/a", "a1"), ("p/b", "b1"), ("p/a", "a2")].map(|(topic, id)| retained(topic, id)),
        );
        let (mut relay, mut delivered) = (faults.relay(config, fault, step), BTreeSet::new());
        let mut tend = || {
            if relay.has_ended() {
                relay = Process::spawn(config, &[]);
            }
        };
        eventually("the copies", || {
            tend();
            delivered.extend(self.client.ids(&self.queue("out")));
            delivered.len() == 3
        });
        self.subscribe("early");
        assert_eq!(self.await_answer("early", tend)["reason"], 0, "{step}");
        relay.signal("TERM");
        eventually("the end", || relay.has_ended());

        let _relay = Process::spawn(config, &[]).ready();
        self.client
            .send(&self.queue("in"), [Letter::new("live", "").with_text("x-trommel-topic", "p/c")]);
        let mut got = Vec::new();
        eventually("the live one", || {
            got.extend(self.client.ids(&self.queue("app.early")));
            got.contains(&"live".into())
        });
        let last_of = |topic| got.iter().rfind(|id| id.starts_with(topic)).map(String::as_str);
        assert_eq!(["a", "b"].map(last_of), ["a2", "b1"].map(Some), "{step}: {got:?}");
        self.subscribe("late");
        let replayed = json!([{"id": "a2", "topic": "p/a"}, {"id": "b1", "topic": "p/b"}]);
        assert_eq!(self.await_answer("late", || ())["replayed"], replayed, "{step}");
        Faults::has_struck(config)
    }
}

fn sweep(fault: &str) {
    let rig = Rig::new();
    let faults = &Faults::build(&rig.path(""));
    rig.client.declare(&[DEAD]);
    for first in (1..).step_by(AT_ONCE) {
        let struck = std::thread::scope(|scope| {
            let lanes = (first..first + AT_ONCE).map(|step| {
                let config = format!(
                    "control_queue = 'control.{step}'\ncontrol_destinations = ['app.*']
                    input = [{{ queue = 'in.{step}' }}]
                    [durable]\nstate_file = 'state.{step}'\n[[subscription]]\nid = 'out.{step}'"
                );
                let (config, url) = (rig.configure(&step.to_string(), &config), rig.url());
                scope.spawn(move || {
                    Lane { client: Client::connect(&url), step }.run(&config, faults, fault)
                })
            });
            let lanes: Vec<_> = lanes.collect();
            lanes
                .into_iter()
                .map(|lane| lane.join().unwrap())
                .filter(|&has_struck| has_struck)
                .count()
        });
        if struck < AT_ONCE {
            assert!(first > 20, "only {} steps", first + struck);
            return assert_eq!(rig.client.depth(DEAD), 0);
        }
    }
}

#[test]
fn killed_before_it_sends() {
    sweep("hang-up");
}

#[test]
fn killed_before_a_write() {
    sweep("kill");
}

#[test]
fn with_a_write_that_fails() {
    sweep("fail");
}
