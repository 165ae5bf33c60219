//! A relay's settings: those that every transport has, and those of its own.

mod table;

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::path::PathBuf;

use serde::Deserialize;
use trommel_engine::Config;
use trommel_message::internal::Escaped;

use crate::amqp::AmqpSettings;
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

/// They are checked as they are read, so that an error has the table's line.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "table::Table")]
pub(crate) struct Settings {
    pub broker: BrokerSettings,
    password_env: Option<String>,
    password_file: Option<PathBuf>,
    pub single_active_consumer: bool,
    pub named_dead_letter_queue: Option<String>,
    pub drain_seconds: u32,
    pub control_queue: Option<String>,
    pub control_destinations: Vec<String>,
    pub control_limit: u32,
    pub metrics_port: Option<u16>,
    pub metrics_address: IpAddr,
    pub input: Vec<Input>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum BrokerSettings {
    Amqp(Box<AmqpSettings>),
    Mq(Box<MqSettings>),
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

impl Settings {
    /// The table, if there is one, with its paths resolved.
    pub fn of(config: &Config) -> Result<Option<Settings>, trommel_engine::Error> {
        let Some(mut settings) = config.relay_table::<Settings>()? else { return Ok(None) };
        let files = match &mut settings.broker {
            BrokerSettings::Amqp(amqp) => amqp.files(),
            BrokerSettings::Mq(mq) => mq.files(),
        };
        for path in files.into_iter().chain(&mut settings.password_file) {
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

    pub fn has_password(&self) -> bool {
        self.password_env.is_some() || self.password_file.is_some()
    }

    pub fn is_mq(&self) -> bool {
        matches!(self.broker, BrokerSettings::Mq(_))
    }

    /// On IBM MQ the default is the queue manager's own.
    pub fn dead_letter_queue(&self) -> &str {
        self.named_dead_letter_queue.as_deref().unwrap_or("trommel.dead-letter")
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
        match &self.broker {
            BrokerSettings::Amqp(amqp) => amqp.check(),
            BrokerSettings::Mq(mq) => mq.check(self),
        }?;
        if self.control_queue.is_some() == self.control_destinations.is_empty() {
            return Err("`control_queue` and `control_destinations` go together".into());
        }
        self.control_destinations.iter().try_for_each(|pattern| check_pattern(pattern))?;
        self.check_own_queues()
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
