//! The `[relay]` table.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use trommel_engine::Config;
use trommel_message::internal::{Escaped, check_mq_name};

use crate::control_destinations::check_pattern;
use crate::error::Error;
use crate::mq::MqSettings;
use crate::secret::secret;

/// Before a destination that is an exchange.
pub(crate) const EXCHANGE_PREFIX: &str = "exchange:";
const LOG_PREFIX: &str = "trommel.subscriptions.";
/// The starts of the names that relays use among themselves.
const RESERVED: [&str; 4] =
    [LOG_PREFIX, "trommel.node.", "trommel.lock.", "exchange:trommel.cluster."];
const QUEUE_WAIT_SECONDS: u32 = 60;
const BACKOUT_THRESHOLD: u32 = 10;

/// It has no `Debug`, which keeps the password out of logs.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of settings")]
pub(crate) struct Settings {
    #[serde(default)]
    transport: TransportKind,
    #[serde(default)]
    pub mq: MqSettings,
    url: Option<Urls>,
    password_env: Option<String>,
    password_file: Option<PathBuf>,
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
    #[serde(rename = "dead_letter_queue")]
    pub named_dead_letter_queue: Option<String>,
    #[serde(default = "number::<30>")]
    pub drain_seconds: u32,
    #[serde(default = "number::<QUEUE_WAIT_SECONDS>")]
    queue_wait_seconds: u32,
    #[serde(default = "number::<BACKOUT_THRESHOLD>")]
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
enum Urls {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum TransportKind {
    #[default]
    Amqp,
    IbmMq,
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
    /// A topic of IBM MQ whose publications are to arrive on the queue.
    pub subscribe: Option<String>,
    pub subscription: Option<String>,
    #[serde(default)]
    pub new_publications_only: bool,
    /// The queue of IBM MQ that has this one as its `STREAMQ`.
    pub streamed_from: Option<String>,
}

impl Input {
    /// The queue that routers, rules and models see.
    pub fn source(&self) -> &str {
        self.streamed_from.as_deref().unwrap_or(&self.queue)
    }
}

fn default_prefetch() -> NonZeroU16 {
    const { NonZeroU16::new(256).unwrap() }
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
        let Settings { ca_file, certificate_file, key_file, password_file, mq, .. } = &mut settings;
        // A library's bare name is the loader's to find.
        let library = mq.library.as_mut().filter(|path| path.components().count() > 1);
        let files = [
            ca_file,
            certificate_file,
            key_file,
            password_file,
            &mut mq.key_repository,
            &mut mq.key_password_file,
        ];
        for path in files.into_iter().flatten().chain(library) {
            *path = config.resolve(path);
        }
        Ok(Some(settings))
    }

    pub fn required(
        read: Result<Option<Settings>, trommel_engine::Error>,
    ) -> Result<Settings, Error> {
        let missing = || Error::setting("the configuration has no [relay] table");
        read.map_err(Error::of_engine)?.ok_or_else(missing)
    }

    pub fn password(&self) -> Result<Option<String>, Error> {
        secret("password", self.password_env.as_deref(), self.password_file.as_deref())
    }

    pub fn is_mq(&self) -> bool {
        self.transport == TransportKind::IbmMq
    }

    pub fn urls(&self) -> &[String] {
        match &self.url {
            None => &[],
            Some(Urls::One(url)) => std::slice::from_ref(url),
            Some(Urls::Several(urls)) => urls,
        }
    }

    /// On IBM MQ the default is the queue manager's own.
    pub fn dead_letter_queue(&self) -> &str {
        self.named_dead_letter_queue.as_deref().unwrap_or("trommel.dead-letter")
    }

    pub fn queue_wait(&self) -> Duration {
        Duration::from_secs(self.queue_wait_seconds.into())
    }

    /// The stream that keeps the subscriptions of the control queue.
    pub fn control_log(&self) -> Option<String> {
        self.control_queue.as_ref().map(|queue| format!("{LOG_PREFIX}{queue}"))
    }

    fn own_queues(&self) -> impl Iterator<Item = &str> {
        let inputs = self.input.iter().map(|input| input.queue.as_str());
        inputs.chain([self.dead_letter_queue()]).chain(self.control_queue.as_deref())
    }

    pub fn is_own_queue(&self, name: &str) -> bool {
        self.own_queues().any(|own| own == name) || RESERVED.iter().any(|it| name.starts_with(it))
    }

    fn check(&self) -> Result<(), String> {
        if self.is_mq() { self.check_for_mq() } else { self.check_for_amqp() }?;
        if self.control_queue.is_some() == self.control_destinations.is_empty() {
            return Err("`control_queue` and `control_destinations` go together".into());
        }
        self.control_destinations.iter().try_for_each(|pattern| check_pattern(pattern))?;
        self.check_own_queues()
    }

    fn check_for_mq(&self) -> Result<(), String> {
        let has_tls_files =
            self.ca_file.is_some() || self.certificate_file.is_some() || self.key_file.is_some();
        let has_routing_key = self.input.iter().any(|input| input.topic_from_routing_key);
        for (is_set, key, advice) in [
            (self.url.is_some(), "`url`", "give `connection` and `channel` in [relay.mq]"),
            (has_tls_files, "a PEM file", "give `cipher_spec` and `key_repository` in [relay.mq]"),
            (self.declare, "`declare`", "define the queues with MQSC"),
            (self.queue_type != QueueType::Classic, "`queue_type`", "define the queues with MQSC"),
            (self.prefetch != default_prefetch(), "`prefetch`", "give `batch` in [relay.mq]"),
            (self.queue_wait_seconds != QUEUE_WAIT_SECONDS, "`queue_wait_seconds`", "remove it"),
            (self.backout_threshold != BACKOUT_THRESHOLD, "`backout_threshold`", "set BOTHRESH"),
            (!self.control_logins.is_empty(), "`control_logins`", "remove it"),
            (has_routing_key, "`topic_from_routing_key`", "give the input a `topic`"),
        ] {
            if is_set {
                return Err(format!("{key} is for RabbitMQ; on IBM MQ, {advice}"));
            }
        }
        if (self.password_env.is_some() || self.password_file.is_some()) && self.mq.user.is_empty()
        {
            return Err("a password needs a `user` in [relay.mq]".into());
        }
        let is_adrift = |input: &Input| {
            input.subscribe.is_none()
                && (input.subscription.is_some() || input.new_publications_only)
        };
        if self.input.iter().any(is_adrift) {
            return Err("`subscription` and `new_publications_only` need `subscribe`".into());
        }
        for input in self.input.iter().filter(|input| input.streamed_from.is_some()) {
            if self.is_own_queue(input.source()) || input.subscribe.is_some() {
                return Err(
                    "`streamed_from` names an application's queue, which the relay leaves \
                    alone; such an input cannot `subscribe`"
                        .into(),
                );
            }
        }
        // A group of queue managers in a CCDT has a `*` before its name.
        let manager =
            Some(self.mq.queue_manager.trim_start_matches('*')).filter(|it| !it.is_empty());
        let inputs = self.input.iter().flat_map(|input| [input.queue.as_str(), input.source()]);
        let others =
            [self.named_dead_letter_queue.as_deref(), self.control_queue.as_deref(), manager];
        for name in inputs.chain(others.into_iter().flatten()) {
            check_mq_name(name).map_err(|cause| format!("`{}` {cause}", Escaped(name)))?;
        }
        self.mq.connect_options().check().map_err(|cause| cause.to_string())
    }

    fn check_for_amqp(&self) -> Result<(), String> {
        let is_for_mq = |input: &Input| {
            [&input.subscribe, &input.subscription, &input.streamed_from]
                .iter()
                .any(|it| it.is_some())
                || input.new_publications_only
        };
        if self.mq != MqSettings::default() || self.input.iter().any(is_for_mq) {
            return Err(
                "[relay.mq], `subscribe` and `streamed_from` need `transport = \"ibm-mq\"`".into(),
            );
        }
        let has_tls_files = self.ca_file.is_some() || self.certificate_file.is_some();
        if self.urls().is_empty() {
            return Err("`url` needs at least one address".into());
        }
        for url in self.urls() {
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

    fn check_own_queues(&self) -> Result<(), String> {
        let mut seen = BTreeSet::new();
        let log = self.control_log();
        for queue in self.own_queues().chain(log.as_deref()) {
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
