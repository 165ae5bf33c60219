//! The `[relay]` table.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use trommel_engine::Config;
use trommel_message::internal::Escaped;

/// Before a destination that is an exchange.
pub(crate) const EXCHANGE_PREFIX: &str = "exchange:";
const LOG_PREFIX: &str = "trommel.subscriptions.";
/// The starts of the names that relays use among themselves.
const RESERVED: [&str; 4] =
    [LOG_PREFIX, "trommel.node.", "trommel.lock.", "exchange:trommel.cluster."];

/// It has no `Debug`, which keeps the password out of logs.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of settings")]
pub(crate) struct Settings {
    pub url: Urls,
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
    #[serde(default = "number::<30>")]
    pub drain_seconds: u32,
    #[serde(default = "number::<60>")]
    queue_wait_seconds: u32,
    #[serde(default = "number::<10>")]
    pub backout_threshold: u32,
    pub control_queue: Option<String>,
    #[serde(default)]
    pub control_destinations: Vec<String>,
    #[serde(default = "number::<100>")]
    pub control_limit: u32,
    #[serde(default)]
    pub control_logins: Vec<String>,
    pub metrics_port: Option<u16>,
    #[serde(default = "loopback")]
    pub metrics_address: IpAddr,
    #[serde(default)]
    pub input: Vec<Input>,
}

#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(untagged, expecting = "expected a URL or a list of URLs")]
pub(crate) enum Urls {
    One(String),
    Several(Vec<String>),
}

impl Urls {
    pub fn all(&self) -> &[String] {
        match self {
            Urls::One(url) => std::slice::from_ref(url),
            Urls::Several(urls) => urls,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum QueueType {
    #[default]
    Classic,
    Quorum,
}

#[derive(Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table that names a queue")]
pub(crate) struct Input {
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

fn number<const DEFAULT: u32>() -> u32 {
    DEFAULT
}

fn loopback() -> IpAddr {
    Ipv4Addr::LOCALHOST.into()
}

impl Settings {
    /// The table, if there is one, with its paths resolved.
    pub fn of(config: &Config) -> Result<Option<Settings>, trommel_engine::Error> {
        let Some(Checked(mut settings)) = config.relay_table()? else { return Ok(None) };
        for path in [&mut settings.ca_file, &mut settings.certificate_file, &mut settings.key_file]
        {
            *path = path.take().map(|path| config.resolve(&path));
        }
        Ok(Some(settings))
    }

    pub fn queue_wait(&self) -> Duration {
        Duration::from_secs(self.queue_wait_seconds.into())
    }

    /// The stream that keeps the subscriptions of the control queue.
    pub fn control_log(&self) -> Option<String> {
        self.control_queue.as_ref().map(|queue| format!("{LOG_PREFIX}{queue}"))
    }

    fn own_queues(&self) -> impl Iterator<Item = &String> {
        let inputs = self.input.iter().map(|input| &input.queue);
        inputs.chain([&self.dead_letter_queue]).chain(&self.control_queue)
    }

    pub fn is_own_queue(&self, name: &str) -> bool {
        self.own_queues().any(|own| own == name) || RESERVED.iter().any(|it| name.starts_with(it))
    }

    fn check(&self) -> Result<(), String> {
        let has_tls_files = self.ca_file.is_some() || self.certificate_file.is_some();
        if self.url.all().is_empty() {
            return Err("`url` needs at least one address".into());
        }
        for url in self.url.all() {
            match url.split_once("://") {
                Some(("amqp", _)) if has_tls_files => {
                    return Err("certificates need a `url` that starts with amqps://".into());
                }
                Some(("amqp" | "amqps", _)) => {}
                _ => return Err("`url` must start with amqp:// or amqps://".into()),
            }
        }
        if self.control_queue.is_some() == self.control_destinations.is_empty() {
            return Err("`control_queue` and `control_destinations` go together".into());
        }
        if self.certificate_file.is_some() != self.key_file.is_some() {
            return Err("`certificate_file` and `key_file` go together".into());
        }
        let mut seen = BTreeSet::new();
        let log = self.control_log();
        for queue in self.own_queues().chain(&log) {
            if !(1..=255).contains(&queue.len()) || queue.contains('\0') {
                return Err("a queue's name has 1 to 255 bytes, and no NUL".into());
            }
            if !seen.insert(queue) {
                let queue = Escaped(queue);
                return Err(format!(
                    "`{queue}` is twice among the inputs, the dead-letter queue and the control queue"
                ));
            }
        }
        Ok(())
    }
}

/// Checked as it is read, so that an error has the table's line.
#[derive(Deserialize)]
#[serde(try_from = "Settings")]
struct Checked(Settings);

impl TryFrom<Settings> for Checked {
    type Error = String;

    fn try_from(settings: Settings) -> Result<Checked, String> {
        settings.check().map(|()| Checked(settings)).map_err(|text| format!("[relay]: {text}"))
    }
}
