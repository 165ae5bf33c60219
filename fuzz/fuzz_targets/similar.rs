//! A sequence of similar messages in one scratch, through the fast and the general readers.
//!
//! The byte FF parts the input. The first part is a body or, if it starts with `<usr`, a folder.
//! Each later part changes the message before it: two bytes for a place, one for how much to remove,
//! then what to insert. With the top bit of the third byte, it changes the first message instead.

#![no_main]

#[path = "../../message/tests/main/rivals.rs"]
mod rivals;

use trommel_message::{Message, Mqmd, ReadOptions, Rfh2};

/// Its buffer is an allocation of just its size, so that a sanitizer sees any read past it.
fn message_of(text: &[u8]) -> Message<'static> {
    let mut md = Mqmd::new();
    if !text.starts_with(b"<usr") {
        return Message::from_mq(md, text.to_vec());
    }
    let mut buffer = Rfh2::new().prepend(&mut md, b"");
    buffer.extend((text.len() as i32).to_ne_bytes().iter().chain(text));
    let length = (buffer.len() as i32).to_ne_bytes();
    buffer[8..12].copy_from_slice(&length);
    Message::from_mq(md, buffer.as_slice().to_vec())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.split(|&byte| byte == 0xFF);
    let first = parts.next().unwrap_or_default();
    let (mut rivals, mut text) = (rivals::Rivals::new(), first.to_vec());
    let mut options = ReadOptions::default();
    options.default_domain = trommel_message::DefaultDomain::Auto;
    rivals.agree(&message_of(first), &options);
    for (&[high, low, removed], inserted) in parts.take(12).filter_map(<[u8]>::split_first_chunk) {
        if removed >= 0x80 {
            text = first.to_vec();
        }
        let start = usize::from(u16::from_be_bytes([high, low])) % (text.len() + 1);
        let end = text.len().min(start + usize::from(removed % 32));
        text.splice(start..end, inserted.iter().copied());
        rivals.agree(&message_of(&text), &options);
    }
});
