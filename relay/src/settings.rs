//! The `[relay]` table.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroU16;
use std::path::PathBuf;

use serde::Deserialize;
use trommel_engine::Config;
use trommel_message::internal::Escaped;

/// It has no `Debug`, which keeps the password out of logs.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of settings")]
pub(crate) struct Settings {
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

fn default_drain_seconds() -> u32 {
    30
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
