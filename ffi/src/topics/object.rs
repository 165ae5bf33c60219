//! Topic objects that are defined at run time.

use ::trommel_engine::TopicObject;
use serde_json::{Map, Value};
use trommel_message::internal::JsonRecord;

use crate::boundary::error::trommel_error;
use crate::boundary::status::trommel_status;
use crate::boundary::text::trommel_text;
use crate::boundary::{call, output, required};
use crate::engine::trommel_engine;
use crate::selector::warnings::trommel_warnings;

/// Adds a topic object, or replaces the one of that name, whose topic string cannot change.
///
/// `attributes` is empty, or a JSON object with the other keys of a configuration's `[[topic]]`,
/// such as `{"cluster":"EAST","proxy_sub":"force"}`. `*warnings` gets those that the change gives
/// rise to, such as AMQ5968; free it with trommel_warnings_free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_define_topic(
    engine: Option<&trommel_engine>,
    name: trommel_text,
    topic: trommel_text,
    attributes: trommel_text,
    warnings: Option<&mut *mut trommel_warnings>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let warnings = output(warnings, "warnings")?;
        let topics = required(engine, "engine")?.0.topics();
        let misfit = |cause| {
            trommel_error::invalid(format!("`attributes`: {}", JsonRecord::error_text(&cause)))
        };
        let mut keys: Map<String, Value> = match attributes.str("attributes")? {
            "" => Map::new(),
            json => serde_json::from_str(json).map_err(misfit)?,
        };
        keys.insert("name".into(), name.str("name")?.into());
        keys.insert("string".into(), topic.str("topic")?.into());
        let object: TopicObject = serde_json::from_value(keys.into()).map_err(misfit)?;
        *warnings = trommel_warnings::of_engine(&topics.define([object])?);
        Ok(())
    })
}

/// Deletes a topic object. Subscriptions made through it stay, and any new warning is logged.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_delete_topic(
    engine: Option<&trommel_engine>,
    name: trommel_text,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        Ok(required(engine, "engine")?.0.topics().delete(name.str("name")?).map(drop)?)
    })
}
