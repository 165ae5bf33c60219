//! The `[relay]` table. The engine only reads and checks it; `trommel-relay` acts on it.
#![allow(missing_docs)]

use std::collections::BTreeSet;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroU16;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, de};
use trommel_message::internal::Escaped;
use trommel_routing::{PriorityConfig, Router};

use super::Config;

#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of settings")]
pub struct Relay {
    pub url: String,
    pub password_env: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub certificate_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    #[serde(default)]
    pub declare: bool,
    #[serde(default)]
    pub queue_type: QueueType,
    #[serde(default)]
    pub single_active_consumer: bool,
    #[serde(default = "default_prefetch")]
    pub prefetch: NonZeroU16,
    #[serde(default = "default_dead_letter_queue")]
    pub dead_letter_queue: String,
    #[serde(default = "default_drain_seconds")]
    pub drain_seconds: u32,
    pub metrics_port: Option<u16>,
    #[serde(default = "loopback")]
    pub metrics_address: IpAddr,
    #[serde(default)]
    pub input: Vec<Input>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QueueType {
    #[default]
    Classic,
    Quorum,
}

#[derive(Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table that names a queue")]
pub struct Input {
    pub queue: String,
    pub topic: Option<String>,
    #[serde(default)]
    pub topic_from_routing_key: bool,
    pub exchange: Option<String>,
    #[serde(default)]
    pub accepts_copies: bool,
}

fn default_prefetch() -> NonZeroU16 {
    const { NonZeroU16::new(256).unwrap() }
}

fn default_dead_letter_queue() -> String {
    "trommel.dead-letter".into()
}

fn default_drain_seconds() -> u32 {
    30
}

fn loopback() -> IpAddr {
    Ipv4Addr::LOCALHOST.into()
}

impl Relay {
    fn check(&self) -> Result<(), String> {
        let has_tls_files = self.ca_file.is_some() || self.certificate_file.is_some();
        match self.url.split_once("://") {
            Some(("amqp", _)) if has_tls_files => {
                return Err("certificates need a `url` that starts with amqps://".into());
            }
            Some(("amqp" | "amqps", _)) => {}
            _ => return Err("`url` must start with amqp:// or amqps://".into()),
        }
        if self.certificate_file.is_some() != self.key_file.is_some() {
            return Err("`certificate_file` and `key_file` go together".into());
        }
        let mut seen = BTreeSet::new();
        for queue in self.input.iter().map(|input| &input.queue).chain([&self.dead_letter_queue]) {
            if !(1..=255).contains(&queue.len()) || queue.contains('\0') {
                return Err("a queue's name has 1 to 255 bytes, and no NUL".into());
            }
            if !seen.insert(queue) {
                let queue = Escaped(queue);
                return Err(format!(
                    "`{queue}` is twice among the inputs and the dead-letter queue"
                ));
            }
        }
        Ok(())
    }
}

/// The table, if there is one, checked as it is read.
#[derive(Clone, Default)]
pub(super) struct Table(Option<Relay>);

impl<'de> Deserialize<'de> for Table {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Table, D::Error> {
        let relay = Relay::deserialize(deserializer)?;
        relay.check().map_err(|text| de::Error::custom(format_args!("[relay]: {text}")))?;
        Ok(Table(Some(relay)))
    }
}

/// Shows nothing, which keeps the password out of logs and out of the configuration's hash.
impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// What a relay must know of the rest of a configuration before it is put in force.
pub struct Outline {
    pub priority: PriorityConfig,
    /// Differs between configurations in which one selector can mean different things.
    pub selector_settings: String,
    pub exchanges: BTreeSet<String>,
    /// The queues that priority filters, bindings, routers and replication rules lead to.
    pub queues: BTreeSet<String>,
}

impl Config {
    #[doc(hidden)]
    pub fn outline(&self) -> Outline {
        let document = &self.document;
        let priority = document.priority.clone().unwrap_or_default();
        let mut queues = BTreeSet::new();
        let filters = priority.filter.iter().filter(|filter| filter.active);
        queues.extend(filters.filter_map(|filter| filter.destination.clone()));
        queues.extend(document.binding.iter().filter_map(|binding| binding.queue.clone()));
        let message_filters = document.message_filter.iter().cloned().map(Router::from);
        for router in document.router.iter().cloned().chain(message_filters) {
            queues.extend(router.routes.into_iter().map(|route| route.queue));
            queues.extend(router.otherwise);
        }
        let rules = self.replication_rules();
        queues.extend(rules.flat_map(|rule| rule.value.active_targets()).cloned());
        Outline {
            priority,
            selector_settings: format!("{:?}{:?}", document.messages, document.namespaces),
            exchanges: document.exchange.iter().map(|exchange| exchange.name.clone()).collect(),
            queues,
        }
    }

    /// The `[relay]` table, with its paths resolved.
    #[doc(hidden)]
    pub fn relay(&self) -> Option<Relay> {
        let mut relay = self.document.relay.0.clone()?;
        for path in [&mut relay.ca_file, &mut relay.certificate_file, &mut relay.key_file] {
            *path = path.take().map(|path| self.source.resolve(&path));
        }
        Some(relay)
    }
}
