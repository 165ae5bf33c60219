//! Prometheus metrics and the health check.

use std::sync::Mutex;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};
use trommel_message::Reason;

use crate::node::locked;

type ByReason = Family<[(&'static str, i32); 1], Counter>;

pub(crate) struct Metrics {
    pub messages: Counter,
    pub unmatched: Counter,
    pub copies: Counter,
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

    pub fn count_dead_letter(&self, reason: Reason) {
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
