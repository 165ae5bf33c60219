//! Prometheus metrics and the health check.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use trommel_message::Reason;

use crate::error::{Error, Result};
use crate::node::locked;

const MOST_CLIENTS: usize = 64;
const LONGEST_REQUEST: u64 = 16 << 10;
const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);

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

    /// The status, media type and body for a request line.
    fn respond(&self, request: &str) -> (&'static str, &'static str, String) {
        let plain = |status, text: &str| (status, "text/plain", format!("{text}\n"));
        let trouble = locked(&self.troubles).first().cloned();
        let unwell = |text| plain("503 Service Unavailable", text);
        match request.split([' ', '?']).take(2).collect::<Vec<_>>()[..] {
            ["GET", "/metrics"] => {
                let mut text = String::new();
                _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
                ("200 OK", "application/openmetrics-text; version=1.0.0; charset=utf-8", text)
            }
            ["GET", "/health"] if let Some(text) = &trouble => unwell(text.as_str()),
            ["GET", "/health"] if self.blocked.get() == 1 => unwell("blocked by a broker alarm"),
            ["GET", "/health"] if self.refused.get() == 1 => unwell("not allowed to publish"),
            ["GET", "/health"] if self.connected.get() == 0 => unwell("not connected"),
            ["GET", "/health"] if self.stalled.get() == 1 => {
                unwell("dead-letter queue unavailable")
            }
            ["GET", "/health"] => plain("200 OK", "ok"),
            _ => plain("404 Not Found", "try GET /metrics or GET /health"),
        }
    }

    async fn answer(&self, mut client: TcpStream) -> io::Result<()> {
        let mut lines = BufReader::new((&mut client).take(LONGEST_REQUEST)).lines();
        let request = lines.next_line().await?.unwrap_or_default();
        // Closing with headers unread would reset the connection.
        while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
        let (status, media, body) = self.respond(&request);
        let length = body.len();
        let response = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {media}\r\nContent-Length: {length}\r\n\
             Connection: close\r\n\r\n{body}"
        );
        client.write_all(response.as_bytes()).await
    }
}

/// Starts to listen, and serves for as long as the runtime lives.
pub(crate) async fn serve(address: SocketAddr, metrics: Arc<Metrics>) -> Result {
    let listener = TcpListener::bind(address).await.map_err(|cause| {
        Error::setting(format_args!("[relay] `metrics_port`: cannot listen on {address}: {cause}"))
    })?;
    log::info!("metrics at http://{}/metrics", listener.local_addr().unwrap_or(address));
    let seats = Arc::new(Semaphore::new(MOST_CLIENTS));
    tokio::spawn(async move {
        while let Ok(seat) = seats.clone().acquire_owned().await {
            let Ok((client, _)) = listener.accept().await else {
                // Out of descriptors, most likely; trying again at once would spin.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let metrics = metrics.clone();
            tokio::spawn(async move {
                _ = tokio::time::timeout(CLIENT_TIMEOUT, metrics.answer(client)).await;
                drop(seat);
            });
        }
    });
    Ok(())
}
