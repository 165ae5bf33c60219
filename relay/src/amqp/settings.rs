//! The settings that only RabbitMQ has.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

/// It has no `Debug`, since a URL can hold a password.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct AmqpSettings {
    pub urls: Vec<String>,
    pub ca_file: Option<PathBuf>,
    pub certificate_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub declare: bool,
    pub queue_type: QueueType,
    pub prefetch: NonZeroU16,
    pub queue_wait_seconds: u32,
    pub backout_threshold: u32,
    pub control_logins: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum QueueType {
    #[default]
    Classic,
    Quorum,
}

impl Default for AmqpSettings {
    fn default() -> AmqpSettings {
        AmqpSettings {
            urls: Vec::new(),
            ca_file: None,
            certificate_file: None,
            key_file: None,
            declare: false,
            queue_type: QueueType::Classic,
            prefetch: const { NonZeroU16::new(256).unwrap() },
            queue_wait_seconds: 60,
            backout_threshold: 10,
            control_logins: Vec::new(),
        }
    }
}

impl AmqpSettings {
    pub fn queue_wait(&self) -> Duration {
        Duration::from_secs(self.queue_wait_seconds.into())
    }

    pub fn files(&mut self) -> Vec<&mut PathBuf> {
        [&mut self.ca_file, &mut self.certificate_file, &mut self.key_file]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn check(&self) -> Result<(), String> {
        let has_tls_files = self.ca_file.is_some() || self.certificate_file.is_some();
        if self.urls.is_empty() {
            return Err("`url` needs at least one address".into());
        }
        for url in &self.urls {
            match url.split_once("://") {
                Some(("amqp", _)) if has_tls_files => {
                    return Err("certificates need a `url` that starts with amqps://".into());
                }
                Some(("amqp" | "amqps", _)) => {}
                _ => return Err("`url` must start with amqp:// or amqps://".into()),
            }
        }
        if self.certificate_file.is_some() != self.key_file.is_some() {
            return Err("`certificate_file` and `key_file` go together".into());
        }
        Ok(())
    }
}
