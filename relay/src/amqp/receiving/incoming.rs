//! An AMQP delivery as the engine's message.

use std::cell::Cell;
use std::rc::Rc;

use lapin::BasicProperties;
use lapin::message::Delivery;
use lapin::types::{AMQPValue, ShortString};
use trommel_engine::PublishOptions;
use trommel_message::internal::model::Form;
use trommel_message::internal::{Charset, Escaped, decode_hex};
use trommel_message::{Domain, FieldError, Message, Mqmd, Property, QualityOfService, Reason};

use crate::amqp::headers::{self, as_integer, as_text};
use crate::amqp::receiving::claims;
use crate::amqp::{Broker, cluster};
use crate::error::{Error, Result};
use crate::settings::{Input, Settings};
use crate::transport::Received;
use crate::xi::read_attribute;

/// Before the properties that the relay makes of AMQP's own. No header stands in for them.
const AMQP_PREFIX: &str = "amqp.";
const USER_ID: &str = "amqp.user_id";

/// A queue that the relay consumes.
#[derive(Default)]
pub(crate) struct InputQueue {
    pub input: Input,
    /// Whether it is the node's inbound queue, where other nodes' publications arrive.
    pub is_remote: bool,
    pub backout_threshold: u32,
    pub prefetch: u16,
    /// Those under which relays publish.
    pub logins: Vec<String>,
    /// How many of its messages dead letters hold back.
    pub held: Cell<usize>,
}

/// A delivery, and where it came from.
pub(crate) struct Original {
    pub delivery: Delivery,
    pub source: Rc<InputQueue>,
    /// How many dead letters hold it back.
    pub holds: Cell<usize>,
    /// Whether the broker has refused a copy for its size.
    pub is_oversized: Cell<bool>,
}

impl Original {
    pub fn new(mut delivery: Delivery, source: Rc<InputQueue>) -> Original {
        let Input { queue, accepts_copies, .. } = &source.input;
        claims::drop_unproven(&mut delivery.properties, queue, *accepts_copies, &source.logins);
        Original { delivery, source, holds: Cell::new(0), is_oversized: Cell::new(false) }
    }

    pub fn is_held(&self) -> bool {
        self.holds.get() > 0
    }

    pub fn is_parked(&self) -> bool {
        headers::get(&self.delivery.properties, headers::PARKED).is_some()
    }

    /// The earlier deliveries that the broker has counted towards its limit.
    pub fn backouts(&self) -> u64 {
        counted_backouts(&self.delivery).unwrap_or(0)
    }

    /// From RabbitMQ 4.3, a delivery that ends by a consumer's timeout counts only in its own header.
    pub fn has_been_counted(&self) -> bool {
        let acquired =
            headers::get(&self.delivery.properties, headers::ACQUIRED_COUNT).and_then(as_integer);
        self.backouts() > 0 || (self.delivery.redelivered && acquired > Some(0))
    }

    /// A message that ends the relay is the first to come back, and those behind it share its
    /// count. They get half as many tries again, in case it was the only one.
    fn check_backouts(&self) -> Result {
        let threshold = u64::from(self.source.backout_threshold);
        let grace = if self.delivery.delivery_tag == 1 { 0 } else { threshold.div_ceil(2) };
        if threshold == 0 || self.backouts() < threshold + grace {
            return Ok(());
        }
        let text =
            format!("{} deliveries of it were not finished (`backout_threshold`)", self.backouts());
        Err(Error::new(Reason::BACKOUT_THRESHOLD_REACHED, text))
    }
}

/// On a first delivery the header is the publisher's, and says nothing.
fn counted_backouts(delivery: &Delivery) -> Option<u64> {
    let count =
        delivery.redelivered.then(|| headers::get(&delivery.properties, headers::DELIVERY_COUNT));
    as_integer(count??)?.try_into().ok()
}

impl Received for Rc<Original> {
    fn input(&self) -> &str {
        &self.source.input.queue
    }

    fn publish_options(&self) -> PublishOptions<'static> {
        match self.source.is_remote {
            true => PublishOptions::new().via_cluster(),
            false => PublishOptions::new(),
        }
    }

    fn is_replica(&self) -> bool {
        headers::get(&self.delivery.properties, headers::REPLICA).is_some()
    }

    fn read(&self) -> Result<Message<'_>> {
        self.check_backouts()?;
        self.source.read(&self.delivery)
    }
}

impl InputQueue {
    /// `node` is empty for a relay that is in no cluster.
    pub fn all_of(settings: &Settings, node: &str, broker: &Broker) -> Vec<Rc<InputQueue>> {
        let inbound = (!node.is_empty()).then(|| Input {
            queue: cluster::inbound_queue(node),
            accepts_copies: true,
            ..Input::default()
        });
        let local = settings.input.iter().map(|input| (input.clone(), false));
        let source = |(input, is_remote)| InputQueue {
            input,
            is_remote,
            backout_threshold: broker.settings.backout_threshold,
            prefetch: broker.settings.prefetch.get(),
            logins: broker.logins(),
            held: Cell::new(0),
        };
        local.chain(inbound.map(|input| (input, true))).map(source).map(Rc::new).collect()
    }

    /// The topic that the relay gives the engine, which otherwise looks in an MQRFH2.
    pub fn topic(&self, delivery: &Delivery) -> Option<String> {
        if let Some(topic) = headers::text(&delivery.properties, headers::TOPIC) {
            // That is how a publication without a topic crosses a cluster.
            return (!(self.is_remote && topic.is_empty())).then(|| topic.into());
        }
        let key = routing_key(delivery);
        let is_keyed = self.input.topic_from_routing_key && !key.is_empty();
        is_keyed.then(|| key.replace('.', "/")).or_else(|| self.input.topic.clone())
    }

    /// Fails for a message that must go to the dead-letter queue unprocessed.
    pub fn read<'d>(&self, delivery: &'d Delivery) -> Result<Message<'d>> {
        let properties = &delivery.properties;
        if headers::get(properties, headers::UNREADABLE).is_some() {
            let text = "a property, a header's name or the routing key is not text, \
                        or the headers nest more than 64 deep or do not fit a frame";
            return Err(Error::new(Reason::HEADER_ERROR, text));
        }
        let queue = self.input.queue.as_str();
        if headers::via(properties).iter().any(|passed| as_text(passed) == Some(queue)) {
            let text = format!("a copy has come back to `{}`; remove the loop", Escaped(queue));
            return Err(Error::new(Reason::LOOPING_PUBLICATION, text));
        }
        if !(self.input.accepts_copies || headers::via(properties).is_empty()) {
            let text = "it is a relay's copy, and its input does not set `accepts_copies`";
            return Err(Error::new(Reason::LOOPING_PUBLICATION, text));
        }
        let mut message = Message::new();
        message.set_buffer(delivery.data.as_slice());
        if let Some(topic) = self.topic(delivery) {
            message.set_topic(&topic);
        }
        if !self.is_remote {
            message.set_queue(queue);
        }
        if let Some(exchange) = &self.input.exchange {
            message.set_exchange(exchange).set_routing_key(routing_key(delivery));
        }
        read_properties(delivery, &mut message)
            .map_err(|cause| Error::new(cause.reason(), cause))?;
        for (name, value) in properties.headers().iter().flatten() {
            read_header(name.as_str(), value, &mut message).map_err(|cause| {
                cause.about(format_args!("header `{}`", Escaped(name.as_str())))
            })?;
        }
        // Else an MQRFH2 in the body could supply it.
        if user_id(properties).is_none() && !message.md().format().is_empty() {
            _ = message.set_property(USER_ID, Property::Null);
        }
        if self.is_remote {
            // The node that it entered by has given it its priority queue.
            message.xi_mut().qos = QualityOfService::BestEffort;
        }
        Ok(message)
    }
}

/// The key that the message was first published with.
pub(crate) fn routing_key(delivery: &Delivery) -> &str {
    let kept = headers::text(&delivery.properties, headers::ROUTING_KEY);
    kept.unwrap_or(delivery.routing_key.as_str())
}

fn text(property: &Option<ShortString>) -> Option<&str> {
    property.as_ref().map(ShortString::as_str)
}

fn read_properties(delivery: &Delivery, message: &mut Message<'_>) -> Result<(), FieldError> {
    let properties = &delivery.properties;
    let (domain, ccsid) = text(properties.content_type()).map_or((None, None), content_type);
    let md = match domain {
        // Publishers call a record that, since there is no better media type.
        Some(Domain::Blob) => message.set_fallback_domain(Domain::Blob).md_mut(),
        _ => message.set_domain(domain).md_mut(),
    };
    md.set_coded_char_set_id(ccsid.unwrap_or(0));
    // Only `x-mq-Encoding` can state a byte order. UTF-16 without a mark is read in this machine's.
    let stated = headers::get(properties, "x-mq-CodedCharSetId").and_then(as_mq_integer);
    let ccsid = stated.or(ccsid);
    if !matches!(ccsid.and_then(|it| Charset::of(it, 0)), Some(Charset::Utf16 { .. })) {
        md.set_encoding(Form::NO_ENCODING);
    }
    let backouts = counted_backouts(delivery).unwrap_or(delivery.redelivered.into());
    md.set_backout_count(backouts.try_into().unwrap_or(i32::MAX));
    describe(properties, md)?;
    for (name, value) in [
        ("amqp.content_type", text(properties.content_type())),
        ("amqp.message_id", text(properties.message_id())),
        ("amqp.correlation_id", text(properties.correlation_id())),
        ("amqp.reply_to", text(properties.reply_to())),
        (USER_ID, user_id(properties)),
        ("amqp.app_id", text(properties.app_id())),
        ("amqp.routing_key", Some(routing_key(delivery))),
        ("jms.Cid", text(properties.correlation_id())),
        ("mcd.Type", text(properties.kind())),
    ] {
        value.map(|value| message.set_property(name, value)).transpose()?;
    }
    Ok(())
}

fn user_id(properties: &BasicProperties) -> Option<&str> {
    let kept = || headers::text(properties, headers::USER_ID);
    let is_relays = headers::get(properties, headers::SIGNED).is_some();
    text(properties.user_id()).filter(|_| !is_relays).or_else(kept)
}

fn describe(properties: &BasicProperties, md: &mut Mqmd) -> Result<(), FieldError> {
    fn cut(text: Option<&str>, length: usize) -> &str {
        text.map_or("", |text| &text[..text.floor_char_boundary(length)])
    }
    let id = |id: Option<&str>| {
        let digits = id.filter(|id| id.len() == 48).and_then(|id| decode_hex(id.as_bytes()));
        digits.unwrap_or_else(|| cut(id, 24).into())
    };
    md.set_persistence((*properties.delivery_mode() == Some(headers::PERSISTENT)).into());
    md.set_priority(headers::priority(properties).map_or(-1, |priority| priority.min(9).into()));
    if let Some(milliseconds) = text(properties.expiration()).and_then(|ms| ms.parse::<u64>().ok())
    {
        md.set_expiry(milliseconds.div_ceil(100).max(1).try_into().unwrap_or(i32::MAX));
    }
    md.set_msg_id(id(text(properties.message_id())))?;
    md.set_correl_id(id(text(properties.correlation_id())))?;
    md.set_reply_to_q(cut(text(properties.reply_to()), 48))?;
    md.set_user_identifier(cut(user_id(properties), 12))?;
    md.set_put_appl_name(cut(text(properties.app_id()), 28))?;
    let seconds = properties.timestamp().and_then(|seconds| seconds.try_into().ok());
    if let Some(time) = seconds.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok()) {
        md.set_put_date(time.strftime("%Y%m%d").to_string())?;
        md.set_put_time(time.strftime("%H%M%S00").to_string())?;
    }
    Ok(())
}

/// The parser and the CCSID that a media type names.
fn content_type(text: &str) -> (Option<Domain>, Option<i32>) {
    /// No character set has it, so a selector that reads the body gets a content error.
    const UNKNOWN_CCSID: i32 = 65535;
    let text = text.to_ascii_lowercase();
    let mut parts = text.split(';').map(str::trim);
    let domain = match parts.next().and_then(|media| media.rsplit(['/', '+']).next()) {
        Some("xml") => Some(Domain::Xml),
        Some("json") => Some(Domain::Json),
        Some("octet-stream") => Some(Domain::Blob),
        _ => None,
    };
    let charset = parts.find_map(|part| part.strip_prefix("charset="));
    let ccsid = charset.map(|name| match Charset::ccsid_named(name.trim_matches('"')) {
        // Senders say ASCII when they have not looked.
        Some(367) => 1208,
        named => named.unwrap_or(UNKNOWN_CCSID),
    });
    (domain, ccsid)
}

fn read_header(name: &str, value: &AMQPValue, message: &mut Message<'_>) -> Result {
    if let Some(field) = name.strip_prefix(headers::MQ_PREFIX) {
        read_field(field, value, message.md_mut())?;
    } else if let Some(attribute) = name.strip_prefix(headers::XI_PREFIX) {
        read_attribute(attribute, as_text(value), message.xi_mut())?;
    } else if name == headers::MODEL {
        let wrong = || Error::new(Reason::HEADER_ERROR, "it is not text in UTF-8");
        message.set_model(as_text(value).ok_or_else(wrong)?);
    } else if name == headers::RETAIN {
        message.set_retain(match (value, as_text(value), as_integer(value)) {
            (AMQPValue::Boolean(true), ..) | (_, Some("true" | "1"), _) | (.., Some(1)) => true,
            (AMQPValue::Boolean(false), ..) | (_, Some("false" | "0"), _) | (.., Some(0)) => false,
            _ => return Err(Error::new(Reason::HEADER_ERROR, "it is neither true nor false")),
        });
    } else if name == headers::PUB_LEVEL {
        let level = as_integer(value).or_else(|| as_text(value)?.parse().ok());
        let level = level.and_then(|level| level.try_into().ok()).unwrap_or(u8::MAX);
        message.set_pub_level(level).map_err(|cause| Error::new(Reason::HEADER_ERROR, cause))?;
    } else if name == headers::TOPIC && as_text(value).is_none() {
        return Err(Error::new(Reason::TOPIC_STRING_ERROR, "it is not text in UTF-8"));
    }
    match property(value)
        .filter(|_| !(matches!(name, "" | "usr.") || name.starts_with(AMQP_PREFIX)))
    {
        Some(value) => message.set_property(name, value).map(drop),
        None => Ok(()),
    }
    .map_err(|cause| Error::new(cause.reason(), cause))
}

fn property(value: &AMQPValue) -> Option<Property<'_>> {
    Some(match value {
        AMQPValue::Void => Property::Null,
        AMQPValue::Boolean(flag) => Property::Boolean(*flag),
        AMQPValue::Float(number) => Property::Float((*number).into()),
        AMQPValue::Double(number) => Property::Float(*number),
        AMQPValue::DecimalValue(number) => {
            let digits = format!("{}e-{}", number.value.cast_signed(), number.scale);
            Property::Float(digits.parse().ok()?)
        }
        AMQPValue::ShortString(text) => text.as_str().into(),
        AMQPValue::LongString(text) => Property::Text(text.as_bytes()),
        AMQPValue::ByteArray(bytes) => Property::Bytes(bytes.as_slice()),
        _ => Property::Integer(as_integer(value)?),
    })
}

fn as_mq_integer(value: &AMQPValue) -> Option<i32> {
    as_integer(value).or_else(|| as_text(value)?.parse().ok())?.try_into().ok()
}

/// The MQMD fields that AMQP has no property for.
fn read_field(field: &str, value: &AMQPValue, md: &mut Mqmd) -> Result {
    let wrong = |text| Error::new(Reason::MD_ERROR, text);
    let integer = || as_mq_integer(value).ok_or_else(|| wrong("it is not a 32-bit integer"));
    let text = || as_text(value).ok_or_else(|| wrong("it is not text"));
    let too_long = |cause: FieldError| Error::new(cause.reason(), cause);
    match field {
        "Report" => md.set_report(integer()?),
        "MsgType" => md.set_msg_type(integer()?),
        "Feedback" => md.set_feedback(integer()?),
        "Encoding" => md.set_encoding(integer()?),
        "CodedCharSetId" => md.set_coded_char_set_id(integer()?),
        "Format" => md.set_format(text()?).map_err(too_long)?,
        "ReplyToQMgr" => md.set_reply_to_q_mgr(text()?).map_err(too_long)?,
        _ => {}
    }
    Ok(())
}
