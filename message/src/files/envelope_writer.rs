//! Writing a message as an envelope that reads back as the same message.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};

use crate::charset::Charset;
use crate::descriptor::mqmd::FIELDS;
use crate::tape::Scalar;
use crate::text::encode_hex;
use crate::{Message, Mqmd, Property};

/// JSON has no strings but Unicode ones.
fn text_value(text: &[u8]) -> Value {
    str::from_utf8(text).map_or_else(|_| json!({ "text_hex": encode_hex(text) }), Value::from)
}

fn property_value(value: Property<'_>) -> Value {
    match value {
        Property::Null => Value::Null,
        Property::Boolean(value) => value.into(),
        Property::Integer(value) => value.into(),
        Property::Float(value) if value.is_finite() => value.into(),
        Property::Float(value) => json!({ "float": value.to_string() }),
        Property::Text(text) => text_value(text),
        Property::Bytes(bytes) => json!({ "hex": encode_hex(bytes) }),
    }
}

/// Serialises pairs as an object, in their order.
struct Members<'m>(Vec<(&'m str, Value)>);

impl Serialize for Members<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

/// The fields that differ from the default.
fn descriptor(md: &Mqmd) -> Members<'static> {
    let default = Mqmd::new();
    let changed = FIELDS.iter().filter(|field| field.read(md) != field.read(&default));
    let value = |scalar| match scalar {
        Scalar::Text(text) => text_value(text),
        Scalar::Bytes(bytes) => encode_hex(bytes).into(),
        Scalar::Integer(number) => number.into(),
        _ => Value::Null,
    };
    let mut members: Vec<_> = changed.map(|field| (field.name, value(field.read(md)))).collect();
    if md.version() == 1 && md.has_group_fields() {
        members.insert(0, ("Version", 1.into()));
    }
    Members(members)
}

impl Message<'_> {
    /// The buffer, if it is text that an envelope's `body` would give back.
    fn body_text(&self) -> Option<&str> {
        let charset = Charset::of(self.md().coded_char_set_id(), self.md().encoding());
        let is_plain = |text: &&str| {
            charset.is_none_or(|charset| charset.leaves_unchanged(text.as_bytes()))
                && !text.contains('\0')
        };
        str::from_utf8(self.buffer()).ok().filter(is_plain)
    }

    /// One line of JSON, which [`from_envelope`](Message::from_envelope) reads back as this message.
    ///
    /// ```
    /// let mut message = trommel_message::Message::new();
    /// message.set_topic("orders").set_buffer(b"<Order/>".as_slice());
    /// assert_eq!(message.to_envelope(), r#"{"topic":"orders","body":"<Order/>"}"#);
    /// ```
    pub fn to_envelope(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }
}

/// As an envelope.
impl Serialize for Message<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (key, text) in [
            ("id", self.id()),
            ("topic", self.topic()),
            ("queue", self.queue()),
            ("exchange", self.exchange()),
            ("routing_key", self.routing_key()),
            ("model", self.model()),
        ] {
            text.map(|text| map.serialize_entry(key, text)).transpose()?;
        }
        if let Some(domain) = self.domain() {
            let key = if self.domain_is_fallback() { "fallback_domain" } else { "domain" };
            map.serialize_entry(key, &domain)?;
        }
        if self.retain() {
            map.serialize_entry("retain", &true)?;
        }
        if self.pub_level() != Message::new().pub_level() {
            map.serialize_entry("pub_level", &self.pub_level())?;
        }
        self.xi().map(|xi| map.serialize_entry("xi", xi)).transpose()?;
        let properties = self.properties().map(|(name, value)| (name, property_value(value)));
        for (key, members) in
            [("md", descriptor(self.md())), ("properties", Members(properties.collect()))]
        {
            if !members.0.is_empty() {
                map.serialize_entry(key, &members)?;
            }
        }
        match self.body_text() {
            Some(text) => map.serialize_entry("body", text)?,
            None => map.serialize_entry("body_base64", &STANDARD.encode(self.buffer()))?,
        }
        map.end()
    }
}
