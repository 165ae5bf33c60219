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

/// Messages whose bodies lie one after another, each with the padding that simdjson needs. So
/// trommel and its peer read the same bytes in the same memory.
pub struct InARow<'a>(Vec<Message<'a>>);

impl<'a> InARow<'a> {
    pub fn new(messages: &[Message<'_>], bytes: &'a mut Vec<u8>) -> InARow<'a> {
        *bytes =
            Vec::from_iter(messages.iter().flat_map(|it| [it.buffer(), &[0; PADDING]])).concat();
        let mut rest = &bytes[..];
        let moved = messages.iter().map(|message| {
            let body = &rest[..message.buffer().len()];
            rest = &rest[body.len() + PADDING..];
            message.clone().with_buffer(body)
        });
        InARow(moved.collect())
    }

    pub fn messages(&self) -> &[Message<'a>] {
        &self.0
    }
}

pub fn simdjson<'a>(InARow(messages): &'a InARow<'a>) -> Side<'a> {
    Side::new(messages.len(), move |at, _| {
        let body = messages[at].buffer();
        // SAFETY: it reads only the body and its padding.
        assert!(unsafe { simdjson_parse(body.as_ptr(), body.len()) }, "simdjson refuses body {at}");
    })
}
