//! The `[relay]` table as it is written, where the keys of RabbitMQ stand among the common ones.

use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroU16;
use std::path::PathBuf;

use serde::Deserialize;

use super::{BrokerSettings, Input, Settings};
use crate::amqp::{AmqpSettings, QueueType};
use crate::mq::MqSettings;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of settings")]
pub(super) struct Table {
    transport: TransportKind,
    mq: MqSettings,
    url: Option<Urls>,
    password_env: Option<String>,
    password_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
    certificate_file: Option<PathBuf>,
    key_file: Option<PathBuf>,
    declare: bool,
    queue_type: QueueType,
    single_active_consumer: bool,
    prefetch: Option<NonZeroU16>,
    dead_letter_queue: Option<String>,
    drain_seconds: Option<u32>,
    queue_wait_seconds: Option<u32>,
    backout_threshold: Option<u32>,
    control_queue: Option<String>,
    control_destinations: Vec<String>,
    control_limit: Option<u32>,
    control_logins: Vec<String>,
    metrics_port: Option<u16>,
    metrics_address: Option<IpAddr>,
    input: Vec<Input>,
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

impl TryFrom<Table> for Settings {
    type Error = String;

    fn try_from(table: Table) -> Result<Settings, String> {
        table.into_settings().map_err(|text| format!("[relay]: {text}"))
    }
}

impl Table {
    fn into_settings(self) -> Result<Settings, String> {
        let usual = AmqpSettings::default();
        let amqp = AmqpSettings {
            urls: match self.url {
                None => Vec::new(),
                Some(Urls::One(url)) => vec![url],
                Some(Urls::Several(urls)) => urls,
            },
            ca_file: self.ca_file,
            certificate_file: self.certificate_file,
            key_file: self.key_file,
            declare: self.declare,
            queue_type: self.queue_type,
            prefetch: self.prefetch.unwrap_or(usual.prefetch),
            queue_wait_seconds: self.queue_wait_seconds.unwrap_or(usual.queue_wait_seconds),
            backout_threshold: self.backout_threshold.unwrap_or(usual.backout_threshold),
            control_logins: self.control_logins,
        };
        let broker =
            match self.transport {
                TransportKind::IbmMq => refuse_keys_of_amqp(&amqp, &self.input)
                    .map(|()| BrokerSettings::Mq(self.mq.into())),
                TransportKind::Amqp => refuse_keys_of_mq(&self.mq, &self.input)
                    .map(|()| BrokerSettings::Amqp(amqp.into())),
            }?;
        let settings = Settings {
            broker,
            password_env: self.password_env,
            password_file: self.password_file,
            single_active_consumer: self.single_active_consumer,
            named_dead_letter_queue: self.dead_letter_queue,
            drain_seconds: self.drain_seconds.unwrap_or(30),
            control_queue: self.control_queue,
            control_destinations: self.control_destinations,
            control_limit: self.control_limit.unwrap_or(100),
            metrics_port: self.metrics_port,
            metrics_address: self.metrics_address.unwrap_or(Ipv4Addr::LOCALHOST.into()),
            input: self.input,
        };
        settings.check().map(|()| settings)
    }
}

fn refuse_keys_of_amqp(amqp: &AmqpSettings, inputs: &[Input]) -> Result<(), String> {
    let usual = AmqpSettings::default();
    let has_tls_files =
        amqp.ca_file.is_some() || amqp.certificate_file.is_some() || amqp.key_file.is_some();
    let has_routing_key = inputs.iter().any(|input| input.topic_from_routing_key);
    for (is_set, key, advice) in [
        (!amqp.urls.is_empty(), "`url`", "give `connection` and `channel` in [relay.mq]"),
        (has_tls_files, "a PEM file", "give `cipher_spec` and `key_repository` in [relay.mq]"),
        (amqp.declare, "`declare`", "define the queues with MQSC"),
        (amqp.queue_type != QueueType::Classic, "`queue_type`", "define the queues with MQSC"),
        (amqp.prefetch != usual.prefetch, "`prefetch`", "give `batch` in [relay.mq]"),
        (amqp.queue_wait_seconds != usual.queue_wait_seconds, "`queue_wait_seconds`", "remove it"),
        (amqp.backout_threshold != usual.backout_threshold, "`backout_threshold`", "set BOTHRESH"),
        (!amqp.control_logins.is_empty(), "`control_logins`", "remove it"),
        (has_routing_key, "`topic_from_routing_key`", "give the input a `topic`"),
    ] {
        if is_set {
            return Err(format!("{key} is for RabbitMQ; on IBM MQ, {advice}"));
        }
    }
    Ok(())
}

fn refuse_keys_of_mq(mq: &MqSettings, inputs: &[Input]) -> Result<(), String> {
    let is_for_mq = |input: &Input| {
        [&input.subscribe, &input.subscription, &input.streamed_from].iter().any(|it| it.is_some())
            || input.new_publications_only
    };
    if *mq != MqSettings::default() || inputs.iter().any(is_for_mq) {
        return Err(
            "[relay.mq], `subscribe` and `streamed_from` need `transport = \"ibm-mq\"`".into()
        );
    }
    Ok(())
}
