//! The properties and headers of a copy or a dead letter.

use std::collections::BTreeMap;

use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable, ShortString};
use trommel_engine::{Put, PutKind};
use trommel_message::internal::{PubSub, encode_hex};
use trommel_message::{Message, Mqmd};

use crate::amqp::cluster::keys::fnv_1a;
use crate::amqp::connection::frames::header_length;
use crate::amqp::headers::{self, text_value};
use crate::amqp::receiving::incoming::Original;
use crate::error::Error;

/// An original's properties while they are being changed. lapin's own cannot be unset.
pub(crate) struct Draft<'d> {
    unchanged: &'d BasicProperties,
    headers: BTreeMap<ShortString, AMQPValue>,
    delivery_mode: Option<u8>,
    priority: Option<u8>,
    message_id: Option<ShortString>,
    correlation_id: Option<ShortString>,
    reply_to: Option<ShortString>,
    expiration: Option<ShortString>,
    timestamp: Option<u64>,
    user_id: Option<ShortString>,
    app_id: Option<ShortString>,
}

impl<'d> Draft<'d> {
    fn of(from: &'d BasicProperties) -> Draft<'d> {
        Draft {
            unchanged: from,
            headers: from.headers().as_ref().map(|table| table.inner().clone()).unwrap_or_default(),
            delivery_mode: *from.delivery_mode(),
            priority: *from.priority(),
            message_id: from.message_id().clone(),
            correlation_id: from.correlation_id().clone(),
            reply_to: from.reply_to().clone(),
            expiration: from.expiration().clone(),
            timestamp: *from.timestamp(),
            user_id: from.user_id().clone(),
            app_id: from.app_id().clone(),
        }
    }

    /// Changes only what the broker would act on or lose. `user` is the relay's login.
    fn new(Original { delivery, source, .. }: &'d Original, user: &str) -> Draft<'d> {
        let mut draft = Draft::of(&delivery.properties);
        draft.priority = headers::priority(&delivery.properties);
        for name in [headers::PRIORITY, headers::DELIVERY_COUNT, headers::ACQUIRED_COUNT] {
            draft.headers.remove(name);
        }
        draft.unsign();
        // The broker closes the channel of whoever publishes under another's name.
        if let Some(other) = draft.user_id.take_if(|id| id.as_str() != user) {
            draft.set_text(headers::USER_ID, other.as_str());
        }
        // It would take these for further queues to deliver to.
        draft.headers.remove("BCC");
        if let Some(keys) = draft.headers.remove("CC") {
            draft.set(headers::CC, keys);
        }
        let is_keyed = !source.is_remote && delivery.routing_key.as_str() != source.input.queue;
        if is_keyed && !draft.headers.contains_key(headers::ROUTING_KEY) {
            draft.set_text(headers::ROUTING_KEY, delivery.routing_key.as_str());
        }
        if !draft.headers.contains_key(headers::TOPIC)
            && let Some(topic) = source.topic(delivery)
        {
            draft.set_text(headers::TOPIC, &topic);
        }
        draft
    }

    pub fn copy(original: &'d Original, user: &str) -> Draft<'d> {
        let mut draft = Draft::new(original, user);
        draft.note_passing(&original.source.input.queue);
        draft
    }

    fn note_passing(&mut self, input: &str) {
        let mut via = headers::via(self.unchanged).to_vec();
        via.push(text_value(input));
        self.set(headers::VIA, AMQPValue::FieldArray(via.into()));
    }

    /// `md` is the descriptor that the original was read with.
    pub fn for_put(original: &'d Original, user: &str, md: &Mqmd, put: &Put<'_>) -> Draft<'d> {
        Draft::copy(original, user).shaped_for(md, put)
    }

    /// `kept` are the properties that a copy of `message` had when it was published.
    pub fn replayed(kept: &'d BasicProperties, message: &Message<'_>, put: &Put<'_>) -> Draft<'d> {
        let (mut draft, mut md) = (Draft::of(kept), message.md().clone());
        // So that what is left of it counts as a change.
        md.set_expiry(-1);
        draft.set_text(headers::TOPIC, message.topic().unwrap_or_default());
        let mut draft = draft.shaped_for(&md, put);
        draft.set(headers::RETAINED, AMQPValue::Boolean(true));
        draft
    }

    fn shaped_for(mut self, md: &Mqmd, put: &Put<'_>) -> Draft<'d> {
        let mut changed = put.md();
        match put.kind() {
            PutKind::Subscriber => {
                // Receivers need the id to drop duplicates.
                changed.set_msg_id(md.msg_id()).expect("it comes from the same field");
                self.set_text(headers::SUBSCRIPTION, put.name());
                self.headers.remove(headers::RETAINED);
            }
            PutKind::Replica => self.set_text(headers::REPLICA, put.name()),
            _ => {}
        }
        match put.pubsub() {
            PubSub::With { topic } | PubSub::Delivered { topic, .. } => {
                topic.into_iter().for_each(|topic| self.set_text(headers::TOPIC, topic));
            }
            PubSub::Nothing => drop(self.headers.remove(headers::TOPIC)),
        }
        // An interceptor is told how to publish its copy again. Any other copy asks for nothing.
        match put.subscriber().map(|to| to.level()).filter(|&level| level > 1) {
            Some(level) => self.set(headers::PUB_LEVEL, AMQPValue::LongInt((level - 1).into())),
            None => self
                .headers
                .retain(|name, _| ![headers::RETAIN, headers::PUB_LEVEL].contains(&name.as_str())),
        }
        self.follow(md, &changed);
        match put.fixed_priority() {
            // The descriptor's 9 may stand for any higher one.
            Some(fixed) => self.priority = fixed.try_into().ok().or(self.priority),
            None => self.keep_order(),
        }
        self
    }

    /// A quorum queue lets a higher priority overtake, and so an EOIO copy has none.
    pub fn keep_order(&mut self) {
        if self.headers.get("x-xi-qos").and_then(headers::as_text) == Some("EOIO") {
            self.put_priority_aside();
        }
    }

    fn put_priority_aside(&mut self) {
        if let Some(priority) = self.priority.take() {
            self.set(headers::PRIORITY, AMQPValue::LongInt(priority.into()));
        }
    }

    /// A dead letter for the end of its input.
    pub fn parked(letter: &'d BasicProperties, user: &str) -> Draft<'d> {
        let mut draft = Draft::of(letter);
        draft.put_priority_aside();
        draft.set(headers::PARKED, AMQPValue::Boolean(true));
        draft.signed(user)
    }

    /// Makes a relay believe its own headers in it. `user` is the relay's login.
    pub fn signed(mut self, user: &str) -> Draft<'d> {
        let publisher = self.user_id.replace(user.into());
        if self.headers.insert(headers::SIGNED.into(), AMQPValue::Boolean(true)).is_none()
            && let Some(publisher) = publisher
        {
            self.set_text(headers::USER_ID, publisher.as_str());
        }
        self
    }

    fn unsign(&mut self) {
        if self.headers.remove(headers::SIGNED).is_some() {
            self.user_id = None;
        }
    }

    /// With `x-death`, a dead letter would pass for one that the broker has made.
    fn signed_if_needed(self, user: &str) -> Draft<'d> {
        if self.headers.contains_key(headers::DEATH) { self.signed(user) } else { self }
    }

    /// A message that goes to the end of the queue that it is in.
    pub fn requeued(message: &'d BasicProperties) -> Draft<'d> {
        let mut draft = Draft::of(message);
        for name in [headers::DELIVERY_COUNT, headers::ACQUIRED_COUNT, "CC", "BCC"] {
            draft.headers.remove(name);
        }
        draft
    }

    /// A dead letter as the message that it was.
    pub fn revived(letter: &'d BasicProperties) -> Draft<'d> {
        let mut draft = Draft::requeued(letter);
        let expiration = headers::text(letter, headers::EXPIRATION);
        draft.expiration =
            expiration.and_then(|text| text.parse::<u64>().ok()).map(|ms| ms.to_string().into());
        for name in
            headers::DEAD_LETTER_NOTES.into_iter().chain([headers::EXPIRATION, headers::DEATH])
        {
            draft.headers.remove(name);
        }
        draft
    }

    /// The dead letter of one copy, for that copy's queue.
    pub fn revived_copy(letter: &'d BasicProperties, source: &str) -> Draft<'d> {
        let mut draft = Draft::revived(letter);
        draft.unsign();
        draft.note_passing(source);
        draft.keep_order();
        draft
            .headers
            .retain(|name, _| ![headers::RETAIN, headers::PUB_LEVEL].contains(&name.as_str()));
        draft
    }

    pub fn unparked(original: &'d Original, user: &str) -> Draft<'d> {
        let mut draft = Draft::new(original, user);
        draft.headers.remove(headers::PARKED);
        draft.signed_if_needed(user)
    }

    /// For what a dead letter's `body`, which may be a part itself, has from `start` on.
    pub fn part(letter: &'d BasicProperties, body: &[u8], start: usize) -> Draft<'d> {
        let mut draft = Draft::of(letter);
        let offset = draft.headers.get(headers::PART_OFFSET).and_then(headers::as_integer);
        if offset.is_none() {
            draft.set(headers::WHOLE_LENGTH, AMQPValue::LongLongInt(body.len() as i64));
            draft.set_text(headers::WHOLE_HASH, &format!("{:016x}", fnv_1a(body)));
        }
        let offset = offset.unwrap_or(0).saturating_add(start as i64);
        draft.set(headers::PART_OFFSET, AMQPValue::LongLongInt(offset));
        draft
    }

    /// It neither expires nor is lost in a restart of the broker.
    pub fn dead_letter(original: &'d Original, user: &str, cause: &Error) -> Draft<'d> {
        let mut draft = Draft::new(original, user);
        draft.delivery_mode = Some(headers::PERSISTENT);
        if let Some(expiration) = draft.expiration.take() {
            draft.set_text(headers::EXPIRATION, expiration.as_str());
        }
        draft.headers.remove(headers::DESTINATION);
        draft.set(headers::REASON, AMQPValue::LongInt(cause.reason().code()));
        draft.set_note(headers::REASON_TEXT, &cause.to_string());
        draft.set_note(headers::SOURCE, &original.source.input.queue);
        draft.signed_if_needed(user)
    }

    pub fn set(&mut self, name: &str, value: AMQPValue) {
        self.headers.insert(name.into(), value);
    }

    pub fn set_text(&mut self, name: &str, text: &str) {
        self.set(name, text_value(text));
    }

    /// Short enough to leave a dead letter room in the smallest frame that AMQP allows.
    pub fn set_note(&mut self, name: &str, text: &str) {
        self.set_text(name, &text[..text.floor_char_boundary(500)]);
    }

    /// Carries over what differs between two descriptors, and leaves all else as it came.
    fn follow(&mut self, old: &Mqmd, new: &Mqmd) {
        if new.report() != old.report() {
            self.set("x-mq-Report", AMQPValue::LongInt(new.report()));
        }
        if new.msg_type() != old.msg_type() {
            self.set("x-mq-MsgType", AMQPValue::LongInt(new.msg_type()));
        }
        if new.reply_to_q_mgr() != old.reply_to_q_mgr() {
            self.headers.remove("x-mq-ReplyToQMgr");
        }
        // To the broker, no priority is priority 0.
        if new.priority().max(0) != old.priority().max(0) {
            self.priority = new.priority().try_into().ok();
        }
        if new.persistence() != old.persistence() {
            // "As the queue defines" is persistent, like the queues that the relay declares.
            self.delivery_mode = Some(if new.persistence() == 0 { 1 } else { headers::PERSISTENT });
        }
        if new.expiry() != old.expiry() {
            let milliseconds = u64::try_from(new.expiry()).map(|tenths| tenths * 100);
            self.expiration = milliseconds.ok().map(|ms| ms.to_string().into());
        }
        if new.correl_id() != old.correl_id() {
            self.correlation_id = Some(encode_hex(new.correl_id()).into());
        }
        if new.user_identifier() != old.user_identifier() {
            self.user_id = None;
            self.headers.remove(headers::USER_ID);
        }
        // The engine only ever blanks these.
        self.message_id.take_if(|_| new.msg_id() != old.msg_id());
        self.reply_to.take_if(|_| new.reply_to_q() != old.reply_to_q());
        self.app_id.take_if(|_| new.put_appl_name() != old.put_appl_name());
        self.timestamp.take_if(|_| new.put_date() != old.put_date());
    }

    /// Drops the largest headers until the rest fits a frame, and says how many in a header.
    pub fn shrink_to(&mut self, frame_max: usize) {
        const ROOM_FOR_THE_COUNT: usize = 64;
        let length = |properties| header_length(properties).1.unwrap_or(frame_max);
        let mut total = length(self.properties());
        if total <= frame_max {
            return;
        }
        let with = |table| length(BasicProperties::default().with_headers(table));
        let bare = with(FieldTable::default());
        let size = |(name, value): (&ShortString, &AMQPValue)| {
            (with(BTreeMap::from([(name.clone(), value.clone())]).into()) - bare, name.clone())
        };
        let others = self
            .headers
            .iter()
            .filter(|(name, _)| !headers::DEAD_LETTER_NOTES.contains(&name.as_str()));
        let (mut sizes, mut dropped) = (others.map(size).collect::<Vec<_>>(), 0);
        sizes.sort_unstable();
        while total + ROOM_FOR_THE_COUNT > frame_max
            && let Some((size, name)) = sizes.pop()
        {
            self.headers.remove(&name);
            (total, dropped) = (total.saturating_sub(size), dropped + 1);
        }
        self.set(headers::DROPPED_HEADERS, AMQPValue::LongInt(dropped));
    }

    pub fn properties(&self) -> BasicProperties {
        let mut out = BasicProperties::default().with_headers(self.headers.clone().into());
        macro_rules! carry {
            ($($setter:ident $value:expr,)*) => {$(
                if let Some(value) = Option::clone($value) {
                    out = out.$setter(value);
                }
            )*};
        }
        carry! {
            with_content_type self.unchanged.content_type(),
            with_content_encoding self.unchanged.content_encoding(),
            with_type self.unchanged.kind(),
            with_cluster_id self.unchanged.cluster_id(),
            with_delivery_mode &self.delivery_mode,
            with_priority &self.priority,
            with_message_id &self.message_id,
            with_correlation_id &self.correlation_id,
            with_reply_to &self.reply_to,
            with_expiration &self.expiration,
            with_timestamp &self.timestamp,
            with_user_id &self.user_id,
            with_app_id &self.app_id,
        }
        out
    }
}

#[cfg(test)]
mod tests {
    use crate::settings::Input;
    use lapin::message::Delivery;
    use lapin::types::DecimalValue;
    use proptest::prelude::*;
    use proptest::sample::select;
    use trommel_message::Reason;

    use super::*;
    use crate::amqp::receiving::incoming::InputQueue;

    fn short() -> impl Strategy<Value = ShortString> {
        let text = prop_oneof![
            "[^\\x00]{0,60}",
            "[0-9]{1,25}",
            "[0-9a-f]{48}",
            "a/xml;charset=cp[-0-9]{0,12}"
        ];
        text.prop_map(ShortString::from)
    }

    fn value() -> impl Strategy<Value = AMQPValue> {
        prop_oneof![
            any::<i64>().prop_map(AMQPValue::LongLongInt),
            any::<u64>().prop_map(AMQPValue::Timestamp),
            any::<(u8, u32)>().prop_map(|(scale, value)| DecimalValue { scale, value }.into()),
            any::<Vec<u8>>().prop_map(|bytes| AMQPValue::LongString(bytes.into())),
            ".{0,900}".prop_map(|text| text_value(&text)),
            Just(AMQPValue::Void),
        ]
    }

    /// Any that a publisher can send, with header names from `names`.
    fn delivery(names: impl Strategy<Value = ShortString>) -> impl Strategy<Value = Delivery> {
        let headers = prop::collection::btree_map(names, value(), 0..8);
        let texts = prop::array::uniform7(short());
        (headers, texts, any::<(u8, u64)>()).prop_map(|(headers, texts, (priority, time))| {
            let [media, id, correlation, reply_to, expiration, kind, application] = texts;
            let mut delivery = Delivery::mock(1, "".into(), "IN".into(), false, Vec::new());
            delivery.properties = BasicProperties::default()
                .with_headers(headers.into())
                .with_content_type(media)
                .with_message_id(id)
                .with_correlation_id(correlation)
                .with_reply_to(reply_to)
                .with_expiration(expiration)
                .with_type(kind)
                .with_app_id(application)
                .with_priority(priority)
                .with_timestamp(time >> (time % 64));
            delivery
        })
    }

    fn source() -> InputQueue {
        InputQueue {
            input: Input { queue: "IN".into(), ..Input::default() },
            ..InputQueue::default()
        }
    }

    #[test]
    fn either_of_the_brokers_counts_ends_holding() {
        for (name, is_redelivered) in [
            (headers::DELIVERY_COUNT, true),
            (headers::ACQUIRED_COUNT, true),
            (headers::ACQUIRED_COUNT, false),
        ] {
            let mut delivery =
                Delivery::mock(1, "".into(), "IN".into(), is_redelivered, Vec::new());
            delivery.properties =
                BasicProperties::default().with_headers(headers::table([(name, 1.into())]));
            assert_eq!(Original::new(delivery, source().into()).has_been_counted(), is_redelivered);
        }
    }

    const ODD_NAMES: &[&str] = &["", ".", "usr.", "usr.a", "a..b", "jms.Pri"];
    const OWN_NAMES: &[&str] = &[
        "x-mq-Format",
        "x-mq-Report",
        "x-xi-site",
        "x-xi-sender-party",
        "x-delivery-count",
        "CC",
        headers::VIA,
        headers::TOPIC,
        headers::MODEL,
        headers::USER_ID,
        headers::ROUTING_KEY,
        headers::DESTINATION,
    ];

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn ordinary_properties_are_read_and_passed_on_unchanged(
            delivery in delivery(prop_oneof![short(), select(ODD_NAMES).prop_map_into()]),
        ) {
            let source = source();
            prop_assert_eq!(source.read(&delivery).err().map(|cause| cause.to_string()), None);
            let original = Original::new(delivery, source.into());
            let mut copy = Draft::copy(&original, "relay");
            prop_assert!(copy.headers.remove(headers::VIA).is_some());
            prop_assert_eq!(&copy.properties(), &original.delivery.properties);
        }

        #[test]
        fn every_message_has_a_dead_letter_that_fits_the_smallest_frame(
            delivery in delivery(select(OWN_NAMES).prop_map(ShortString::from)),
            text in ".{0,900}",
        ) {
            let source = source();
            let cause = source.read(&delivery).err().unwrap_or(Error::new(Reason::Q_FULL, &text));
            let original = Original::new(delivery, source.into());
            let mut letter = Draft::dead_letter(&original, "relay", &cause);
            letter.set_note(headers::DESTINATION, &text);
            letter.shrink_to(4096);
            let (properties, length) = header_length(letter.properties());
            prop_assert!(length.is_some_and(|length| length <= 4096));
            let reason = headers::get(&properties, headers::REASON);
            prop_assert_eq!(reason, Some(&AMQPValue::LongInt(cause.reason().code())));
        }
    }
}
