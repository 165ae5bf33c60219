//! Prometheus metrics and the health check.

use std::collections::HashMap;
use std::sync::Mutex;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};
use trommel_message::Reason;

use crate::node::locked;

type ByReason = Family<[(&'static str, i32); 1], Counter>;
type ByText<M> = Family<[(&'static str, String); 1], M>;

/// Senders and consumers choose some names, so there may be any number.
const MOST_NAMES: usize = 1000;
const ALL_OTHER_NAMES: &str = "(other)";

/// A counter for each queue.
pub(crate) struct ByName {
    label: &'static str,
    family: ByText<Counter>,
    known: Mutex<HashMap<String, Counter>>,
}

impl ByName {
    fn new(label: &'static str, family: ByText<Counter>) -> ByName {
        ByName { label, family, known: Mutex::default() }
    }

    pub fn of(&self, name: &str) -> Counter {
        let mut known = locked(&self.known);
        let name = if known.len() < MOST_NAMES || known.contains_key(name) {
            name
        } else {
            ALL_OTHER_NAMES
        };
        if let Some(counter) = known.get(name) {
            return counter.clone();
        }
        let counter = self.family.get_or_create(&[(self.label, name.into())]).clone();
        known.entry(name.into()).or_insert(counter).clone()
    }
}

pub(crate) struct Metrics {
    messages: Counter,
    input_messages: ByName,
    input_dead_letters: ByName,
    pub destination_copies: ByName,
    pub destination_failures: ByName,
    configuration: ByText<Gauge>,
    pub unmatched: Counter,
    copies: Counter,
    pub dropped_copies: Counter,
    dead_letters: ByReason,
    errors: ByReason,
    pub split_messages: Counter,
    requests: ByReason,
    pub ended_subscriptions: Counter,
    pub connections: Counter,
    pub reloads: Counter,
    pub refused_reloads: Counter,
    connected: Gauge,
    pub blocked: Gauge,
    pub refused: Gauge,
    pub stalled: Gauge,
    pub held: Gauge,
    pub unwritten: Gauge,
    pub subscriptions: Gauge,
    pub bindings: Gauge,
    pub retained: Gauge,
    registry: Registry,
    /// How many more sessions must be ready before the relay is.
    missing_sessions: Mutex<usize>,
    troubles: Mutex<Vec<String>>,
}

/// Keeps a gauge raised, and the health check failing with its text.
pub(crate) struct Trouble<'m> {
    metrics: &'m Metrics,
    gauge: &'m Gauge,
    text: String,
}

impl Drop for Trouble<'_> {
    fn drop(&mut self) {
        let mut troubles = locked(&self.metrics.troubles);
        troubles.iter().position(|text| *text == self.text).map(|at| troubles.remove(at));
        self.gauge.dec();
    }
}

impl Metrics {
    pub fn new(sessions: usize) -> Metrics {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("trommel_relay");
        let to = &mut registry;
        Metrics {
            messages: add(to, "messages", "Messages finished and acknowledged"),
            input_messages: ByName::new(
                "input",
                add(to, "input_messages", "Messages finished, by input"),
            ),
            input_dead_letters: ByName::new(
                "input",
                add(to, "input_dead_letters", "Dead letters, by input"),
            ),
            destination_copies: ByName::new(
                "destination",
                add(to, "destination_copies", "Copies confirmed, by destination"),
            ),
            destination_failures: ByName::new(
                "destination",
                add(to, "destination_failures", "Puts that failed, by destination"),
            ),
            configuration: add(to, "configuration", "1 for the hash of the configuration in force"),
            unwritten: add(to, "unwritten", "Above 0 while the state file cannot be written"),
            unmatched: add(to, "unmatched", "Messages that nothing took"),
            copies: add(to, "copies", "Copies that the broker confirmed"),
            dropped_copies: add(to, "dropped_copies", "Copies, not required, that no queue took"),
            dead_letters: add(to, "dead_letters", "Dead letters, by MQ reason code"),
            errors: add(to, "errors", "The engine's errors, fatal or not, by MQ reason code"),
            split_messages: add(to, "split_messages", "Oversized messages dead-lettered in parts"),
            requests: add(to, "requests", "Answers on the control queue, by MQ reason code"),
            ended_subscriptions: add(to, "ended_subscriptions", "Ended as their queues had gone"),
            connections: add(to, "connections", "Times that the relay became ready"),
            reloads: add(to, "reloads", "Reloads put in force"),
            refused_reloads: add(to, "refused_reloads", "Reloads refused"),
            connected: add(to, "connected", "1 while consuming or standing by"),
            blocked: add(to, "blocked", "Above 0 while the broker makes the relay wait"),
            refused: add(to, "refused", "1 while the broker does not let the relay publish"),
            held: add(to, "held", "Messages that can be neither put nor dead-lettered"),
            subscriptions: add(to, "subscriptions", "Subscriptions made on the control queue"),
            stalled: add(to, "stalled", "Above 0 while the dead-letter queue takes nothing"),
            bindings: add(to, "bindings", "Bindings for this node's proxy subscriptions"),
            retained: add(to, "retained", "Topics with a retained publication"),
            registry,
            missing_sessions: Mutex::new(sessions),
            troubles: Mutex::default(),
        }
    }

    pub fn count_messages(&self, input: &str, count: usize) {
        self.input_messages.of(input).inc_by(count as u64);
        self.messages.inc_by(count as u64);
    }

    /// `destination` is from `destination_copies`.
    pub fn count_copy(&self, destination: &Counter) {
        destination.inc();
        self.copies.inc();
    }

    pub fn note_configuration(&self, hash: u64) {
        self.configuration.clear();
        self.configuration.get_or_create(&[("hash", format!("{hash:016x}"))]).set(1);
    }

    pub fn count_dead_letter(&self, input: &str, reason: Reason) {
        self.input_dead_letters.of(input).inc();
        self.dead_letters.get_or_create(&[("reason", reason.code())]).inc();
    }

    pub fn count_error(&self, reason: Reason) {
        self.errors.get_or_create(&[("reason", reason.code())]).inc();
    }

    pub fn count_request(&self, reason: Reason) {
        self.requests.get_or_create(&[("reason", reason.code())]).inc();
    }

    /// A session has become ready, or has ended. Returns whether all are ready.
    pub fn note_session(&self, is_ready: bool) -> bool {
        let mut missing = locked(&self.missing_sessions);
        *missing = if is_ready { *missing - 1 } else { *missing + 1 };
        let is_connected = *missing == 0;
        self.connections.inc_by(is_connected.into());
        self.connected.set(is_connected.into());
        is_connected
    }

    pub fn trouble<'m>(&'m self, gauge: &'m Gauge, text: String) -> Trouble<'m> {
        locked(&self.troubles).push(text.clone());
        gauge.inc();
        Trouble { metrics: self, gauge, text }
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }

    /// The first reason why the relay cannot put.
    pub fn ailment(&self) -> Option<String> {
        let gauged = [
            (self.blocked.get() == 1, "blocked by a broker alarm"),
            (self.refused.get() == 1, "not allowed to publish"),
            (self.connected.get() == 0, "not connected"),
            (self.stalled.get() == 1, "dead-letter queue unavailable"),
        ];
        let first_gauged = gauged.into_iter().find(|it| it.0).map(|it| it.1.into());
        locked(&self.troubles).first().cloned().or(first_gauged)
    }
}

#[test]
fn names_stay_text_and_their_number_is_bounded() {
    let metrics = Metrics::new(1);
    metrics.destination_copies.of("a\"} 9\nforged{b=\"\\").inc();
    (0..3000).for_each(|number| _ = metrics.destination_copies.of(&number.to_string()).inc());
    let text = metrics.to_text();
    assert!(text.contains(r#"{destination="a\"} 9\nforged{b=\"\\"} 1"#), "{text}");
    assert!(text.contains(r#"{destination="(other)"} 2001"#));
    assert_eq!(text.matches("{destination=").count(), MOST_NAMES + 1);
}
