//! The headers that the relay reads and writes. Their names are wire format.

use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable};

/// AMQP's `delivery-mode` of a persistent message.
pub const PERSISTENT: u8 = 2;

pub const TOPIC: &str = "x-trommel-topic";
/// The name of the model that reads the body.
pub const MODEL: &str = "x-trommel-model";
/// A publisher asks for its message to be retained, and gives it a level.
pub const RETAIN: &str = "x-trommel-retain";
pub const PUB_LEVEL: &str = "x-trommel-pub-level";
/// Marks a copy that is replayed.
pub const RETAINED: &str = "x-trommel-retained";
pub const ROUTING_KEY: &str = "x-trommel-routing-key";
/// The input queues that a copy and its ancestors were taken from.
pub const VIA: &str = "x-trommel-via";
/// The rule that made a replica.
pub const REPLICA: &str = "x-trommel-replica";
pub const SUBSCRIPTION: &str = "x-trommel-subscription";
/// The node that sent a publication to its cluster.
pub const ORIGIN: &str = "x-trommel-origin";
pub const USER_ID: &str = "x-trommel-user-id";
pub const CC: &str = "x-trommel-cc";
pub const EXPIRATION: &str = "x-trommel-expiration";
pub const REASON: &str = "x-trommel-reason";
pub const REASON_TEXT: &str = "x-trommel-reason-text";
pub const SOURCE: &str = "x-trommel-source";
pub const DESTINATION: &str = "x-trommel-destination";
pub const DROPPED_HEADERS: &str = "x-trommel-dropped-headers";
pub const UNREADABLE: &str = "x-trommel-unreadable";
/// The priority of a message that must not overtake others.
pub const PRIORITY: &str = "x-trommel-priority";
/// Marks a dead letter that waits on an input for the dead-letter queue.
pub const PARKED: &str = "x-trommel-parked";
/// Beside a `user-id` that is a relay's login, says that the relay's own headers are true. The first
/// publisher's login is then in `x-trommel-user-id`.
pub const SIGNED: &str = "x-trommel-signed";
/// Of a dead letter in parts: where this one starts, and the whole body's length and hash.
pub const PART_OFFSET: &str = "x-trommel-part-offset";
pub const WHOLE_LENGTH: &str = "x-trommel-whole-length";
pub const WHOLE_HASH: &str = "x-trommel-whole-hash";
/// The broker's own.
pub const DELIVERY_COUNT: &str = "x-delivery-count";
pub const ACQUIRED_COUNT: &str = "x-acquired-count";
pub const DEATH: &str = "x-death";
pub const STREAM_OFFSET: &str = "x-stream-offset";
pub const OWN_PREFIX: &str = "x-trommel-";
/// Before the name of an MQMD field.
pub const MQ_PREFIX: &str = "x-mq-";
/// Before the name of an SAP XI attribute.
pub const XI_PREFIX: &str = "x-xi-";

/// What the relay adds to say why a message is a dead letter.
pub const DEAD_LETTER_NOTES: [&str; 4] = [REASON, REASON_TEXT, SOURCE, DESTINATION];

pub fn get<'p>(properties: &'p BasicProperties, name: &str) -> Option<&'p AMQPValue> {
    properties.headers().as_ref()?.inner().get(name)
}

pub fn text<'p>(properties: &'p BasicProperties, name: &str) -> Option<&'p str> {
    get(properties, name).and_then(as_text)
}

pub fn table<const COUNT: usize>(entries: [(&str, AMQPValue); COUNT]) -> FieldTable {
    std::collections::BTreeMap::from(entries.map(|(name, value)| (name.into(), value))).into()
}

/// The message's own, or the one that a relay has put aside.
pub fn priority(properties: &BasicProperties) -> Option<u8> {
    let kept = || as_integer(get(properties, PRIORITY)?)?.try_into().ok();
    properties.priority().or_else(kept)
}

pub fn text_value(text: &str) -> AMQPValue {
    AMQPValue::LongString(text.into())
}

pub fn as_text(value: &AMQPValue) -> Option<&str> {
    match value {
        AMQPValue::LongString(text) => str::from_utf8(text.as_bytes()).ok(),
        AMQPValue::ShortString(text) => Some(text.as_str()),
        _ => None,
    }
}

pub fn as_integer(value: &AMQPValue) -> Option<i64> {
    Some(match *value {
        AMQPValue::ShortShortInt(number) => number.into(),
        AMQPValue::ShortShortUInt(number) => number.into(),
        AMQPValue::ShortInt(number) => number.into(),
        AMQPValue::ShortUInt(number) => number.into(),
        AMQPValue::LongInt(number) => number.into(),
        AMQPValue::LongUInt(number) => number.into(),
        AMQPValue::LongLongInt(number) => number,
        AMQPValue::Timestamp(seconds) => seconds.try_into().ok()?,
        _ => return None,
    })
}

pub fn via(properties: &BasicProperties) -> &[AMQPValue] {
    get(properties, VIA).and_then(AMQPValue::as_array).map_or(&[], |queues| queues.as_slice())
}
