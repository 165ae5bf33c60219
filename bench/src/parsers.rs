//! The fastest bare parsers, through `parsers.cpp`. They match nothing.

use trommel_engine::Message;

use crate::timing::Side;

pub const PUGIXML: &str = "pugixml parse";
pub const SIMDJSON: &str = "simdjson DOM parse";
const PADDING: usize = 64;

unsafe extern "C" {
    fn pugixml_parse(body: *const u8, length: usize) -> bool;
    fn simdjson_parse(body: *const u8, length: usize) -> bool;
}

pub fn pugixml<'a>(messages: &'a [Message<'a>]) -> Side<'a> {
    Side::new(messages.len(), move |at, _| {
        let body = messages[at].buffer();
        // SAFETY: it reads only the body.
        assert!(unsafe { pugixml_parse(body.as_ptr(), body.len()) }, "pugixml refuses body {at}");
    })
}

pub fn simdjson<'a>(messages: &[Message<'_>]) -> Side<'a> {
    let padded = messages.iter().map(|message| [message.buffer(), &[0; PADDING]].concat());
    let padded: Vec<Vec<u8>> = padded.collect();
    Side::new(padded.len(), move |at, _| {
        // SAFETY: it reads only the body and its padding.
        let is_read = unsafe { simdjson_parse(padded[at].as_ptr(), padded[at].len() - PADDING) };
        assert!(is_read, "simdjson refuses body {at}");
    })
}
