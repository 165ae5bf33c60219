//! The bare parsers, which no matcher built on them can outrun.

use std::hint::black_box;

use quick_xml::events::Event;
use serde::de::IgnoredAny;
use trommel_engine::Message;

use crate::timing::Side;

pub const QUICK_XML: &str = "quick-xml scan";
pub const SERDE_JSON: &str = "serde_json IgnoredAny";

/// Checked as UTF-8 beforehand, which favours the parsers.
fn bodies<'a>(messages: &'a [Message<'a>]) -> Vec<&'a str> {
    messages.iter().map(|message| str::from_utf8(message.buffer()).expect("UTF-8")).collect()
}

/// `read_event` to the end, with the default settings.
pub fn quick_xml<'a>(messages: &'a [Message<'a>]) -> Side<'a> {
    let bodies = bodies(messages);
    Side::new(bodies.len(), move |at, _| {
        let mut reader = quick_xml::Reader::from_str(bodies[at]);
        loop {
            match reader.read_event().expect("well-formed XML") {
                Event::Eof => break,
                event => _ = black_box(&event),
            }
        }
    })
}

pub fn serde_json<'a>(messages: &'a [Message<'a>]) -> Side<'a> {
    let bodies = bodies(messages);
    Side::new(bodies.len(), move |at, _| {
        serde_json::from_str::<IgnoredAny>(bodies[at]).expect("well-formed JSON");
    })
}
