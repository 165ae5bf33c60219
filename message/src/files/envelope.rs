//! A message as a JSON object.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::json_error_text;
use crate::charset::Charset;
use crate::descriptor::mqmd::{FIELDS, Field, FieldKind};
use crate::text::{Escaped, decode_hex, did_you_mean};
use crate::{Domain, FileError, Message, Mqmd, Property};

pub(super) const KEYS: [&str; 12] = [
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
];

impl Message<'static> {
    /// Reads one envelope, such as `{"topic":"a/b","properties":{"qty":5},"body":"<Order/>"}`.
    pub fn from_envelope(json: &str) -> Result<Message<'static>, FileError> {
        let envelope = serde_json::from_str(json)
            .map_err(|error| FileError::new(error.line(), json_error_text(&error)))?;
        envelope_from_value(envelope).map_err(|cause| FileError::new(1, cause))
    }
}

/// The error is the cause alone; the caller knows the place.
pub fn envelope_from_value(envelope: Value) -> Result<Message<'static>, String> {
    let mut envelope = object("an envelope", envelope)?;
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
            "md" => object("`md`", value)?
                .iter()
                .try_for_each(|(name, value)| set_field(message.md_mut(), name, value))?,
            "properties" => {
                object("`properties`", value)?
                    .iter()
                    .try_for_each(|(name, value)| set_property(&mut message, name, value))?;
            }
            _ => {
                return Err(format!(
                    "unknown envelope key `{}`{}",
                    Escaped(&key),
                    did_you_mean(&key, KEYS)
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
    serde_json::from_value(value).map_err(|error| format!("`{key}`: {}", json_error_text(&error)))
}

fn set_property(message: &mut Message<'_>, name: &str, value: &Value) -> Result<(), String> {
    let property = match value {
        Value::Null => Some(Property::Null),
        Value::Bool(value) => Some(Property::Boolean(*value)),
        Value::String(text) => Some(text.as_str().into()),
        Value::Number(number) if number.is_f64() => number.as_f64().map(Property::Float),
        Value::Number(number) => number.as_i64().map(Property::Integer),
        _ => None,
    };
    let misfit = || {
        format!("property `{}` must be a string, a 64-bit number, a boolean or null", Escaped(name))
    };
    message
        .set_property(name, property.ok_or_else(misfit)?)
        .map(drop)
        .map_err(|error| error.to_string())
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
        FieldKind::Text => {
            field.write(md, value.as_str().ok_or_else(|| misfit("a string"))?.as_bytes())
        }
        FieldKind::Bytes => {
            let bytes = value.as_str().and_then(|digits| decode_hex(digits.as_bytes()));
            field.write(md, &bytes.ok_or_else(|| misfit("a string of hex digits, two a byte"))?)
        }
    };
    written.map_err(|error| error.to_string())
}
