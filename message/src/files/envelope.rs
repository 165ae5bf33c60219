//! A message as a JSON object.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::charset::Charset;
use crate::descriptor::mqmd::{FIELDS, Field, FieldKind};
use crate::files::JsonRecord;
use crate::text::{Escaped, decode_hex, did_you_mean};
use crate::{Domain, FileError, Message, Mqmd, Property};

pub(super) const KEYS: [&str; 15] = [
    "id",
    "topic",
    "md",
    "properties",
    "body",
    "body_base64",
    "domain",
    "model",
    "queue",
    "exchange",
    "routing_key",
    "xi",
    "retain",
    "pub_level",
    "fallback_domain",
];

/// Each makes a line of envelopes an action instead.
pub(super) const ACTIONS: [&str; 4] = ["subscribe", "unsubscribe", "request", "clear_retained"];

pub(super) fn is_action(object: &Map<String, Value>) -> bool {
    object.len() == 1 && object.keys().all(|key| ACTIONS.contains(&key.as_str()))
}

impl Message<'static> {
    /// Reads one envelope, such as `{"topic":"a/b","properties":{"qty":5},"body":"<Order/>"}`.
    pub fn from_envelope(json: &str) -> Result<Message<'static>, FileError> {
        let envelope = serde_json::from_str(json)
            .map_err(|error| FileError::new(error.line(), JsonRecord::error_text(&error)))?;
        Message::from_envelope_value(envelope).map_err(|cause| FileError::new(1, cause))
    }
}

impl Message<'_> {
    /// The error is the cause alone; the caller knows the place.
    #[doc(hidden)]
    pub fn from_envelope_value(envelope: Value) -> Result<Message<'static>, String> {
        let mut envelope = object("an envelope", envelope)?;
        if is_action(&envelope) {
            return Err("this is an action, which needs a configuration to act on".to_owned());
        }
        envelope.retain(|_, value| !value.is_null());
        if envelope.contains_key("body") && envelope.contains_key("body_base64") {
            return Err("an envelope has either `body` or `body_base64`, not both".to_owned());
        }
        let (mut message, mut body) = (Message::new(), None);
        for (key, value) in envelope {
            match key.as_str() {
                "id" if value.is_number() => _ = message.set_id(&value.to_string()),
                "id" => _ = message.set_id(&text(&key, value)?),
                "topic" => _ = message.set_topic(&text(&key, value)?),
                "model" => _ = message.set_model(&text(&key, value)?),
                "queue" => _ = message.set_queue(&text(&key, value)?),
                "exchange" => _ = message.set_exchange(&text(&key, value)?),
                "routing_key" => _ = message.set_routing_key(&text(&key, value)?),
                "body" => body = Some(text(&key, value)?),
                "body_base64" => {
                    let mut digits = text(&key, value)?;
                    digits.retain(|c| !c.is_ascii_whitespace());
                    message.set_buffer(
                        STANDARD
                            .decode(digits)
                            .map_err(|error| format!("`body_base64` is not Base64: {error}"))?,
                    );
                }
                "domain" => _ = message.set_domain(typed::<Domain>(&key, value)?),
                "xi" => *message.xi_mut() = typed(&key, value)?,
                "fallback_domain" => _ = message.set_fallback_domain(typed(&key, value)?),
                "retain" => _ = message.set_retain(typed(&key, value)?),
                "pub_level" => {
                    let level = value.as_u64().and_then(|level| level.try_into().ok());
                    message.set_pub_level(level.unwrap_or(u8::MAX)).map_err(|it| it.to_string())?;
                }
                "md" => set_fields(message.md_mut(), &object("`md`", value)?)?,
                "properties" => {
                    object("`properties`", value)?
                        .iter()
                        .try_for_each(|(name, value)| set_property(&mut message, name, value))?;
                }
                _ => {
                    return Err(format!(
                        "unknown envelope key `{}`{}",
                        Escaped(&key),
                        did_you_mean(&key, KEYS.iter().chain(&ACTIONS))
                    ));
                }
            }
        }
        if let Some(body) = body {
            let buffer = encoded(body, message.md())?;
            message.set_buffer(buffer);
        }
        Ok(message)
    }
}

/// `body` is text, so the buffer holds it in the character set that the descriptor names.
fn encoded(body: String, md: &Mqmd) -> Result<Vec<u8>, String> {
    let ccsid = md.coded_char_set_id();
    match Charset::of(ccsid, md.encoding()) {
        Some(charset) if !charset.leaves_unchanged(body.as_bytes()) => charset
            .encode(&body)
            .ok_or_else(|| format!("`body` holds a character that CCSID {ccsid} lacks")),
        _ => Ok(body.into_bytes()),
    }
}

fn object(what: &str, value: Value) -> Result<Map<String, Value>, String> {
    if let Value::Object(map) = value {
        Ok(map)
    } else {
        Err(format!("{what} must be a JSON object"))
    }
}

fn text(key: &str, value: Value) -> Result<String, String> {
    if let Value::String(text) = value {
        Ok(text)
    } else {
        Err(format!("`{key}` must be a string"))
    }
}

fn typed<T: DeserializeOwned>(key: &str, value: Value) -> Result<T, String> {
    serde_json::from_value(value)
        .map_err(|error| format!("`{key}`: {}", JsonRecord::error_text(&error)))
}

/// `{"KIND":"TEXT"}`, which stands for a value that JSON cannot spell.
fn spelt<'v>(value: &'v Value, kind: &str) -> Option<&'v str> {
    value.as_object().filter(|members| members.len() == 1)?.get(kind)?.as_str()
}

fn text_bytes(value: &Value) -> Option<Cow<'_, [u8]>> {
    let hex = || Some(decode_hex(spelt(value, "text_hex")?.as_bytes())?.into());
    value.as_str().map(|text| text.as_bytes().into()).or_else(hex)
}

fn set_property(message: &mut Message<'_>, name: &str, value: &Value) -> Result<(), String> {
    let (text, bytes) =
        (text_bytes(value), spelt(value, "hex").and_then(|it| decode_hex(it.as_bytes())));
    let property = (Property::try_from(value).ok().or(text.as_deref().map(Property::Text)))
        .or(bytes.as_deref().map(Property::Bytes))
        .or_else(|| spelt(value, "float")?.parse().ok().map(Property::Float));
    let misfit = || {
        format!("property `{}` must be a string, a 64-bit number, a boolean or null", Escaped(name))
    };
    message
        .set_property(name, property.ok_or_else(misfit)?)
        .map(drop)
        .map_err(|error| error.to_string())
}

fn set_fields(md: &mut Mqmd, fields: &Map<String, Value>) -> Result<(), String> {
    fields.iter().try_for_each(|(name, value)| set_field(md, name, value))?;
    // MQPUT would not read the group fields of version 1.
    if md.has_group_fields() && fields.get("Version").is_none_or(Value::is_null) {
        md.set_version(2).map_err(|error| error.to_string())?;
    }
    Ok(())
}

fn set_field(md: &mut Mqmd, name: &str, value: &Value) -> Result<(), String> {
    if name == "StrucId" {
        return Ok(());
    }
    let Some(field) = Field::named(name) else {
        let suggestion = did_you_mean(name, FIELDS.iter().map(|field| field.name));
        return Err(format!("unknown MQMD field `{}`{suggestion}", Escaped(name)));
    };
    if value.is_null() {
        return Ok(());
    }
    let misfit = |kind: &str| format!("`md.{name}` must be {kind}");
    let written = match field.kind {
        FieldKind::Integer => {
            // Tools that keep all numbers as doubles write 4.0.
            let is_whole = |number: &f64| f64::from(*number as i32) == *number;
            let number = value.as_f64().filter(is_whole).map(|number| number as i32);
            field.write_integer(
                md,
                number.ok_or_else(|| misfit("a 32-bit integer, without quotes"))?,
            )
        }
        FieldKind::Text => field.write(md, &text_bytes(value).ok_or_else(|| misfit("a string"))?),
        FieldKind::Bytes => {
            let bytes = value.as_str().and_then(|digits| decode_hex(digits.as_bytes()));
            field.write(md, &bytes.ok_or_else(|| misfit("a string of hex digits, two a byte"))?)
        }
    };
    written.map_err(|error| error.to_string())
}
