//! Taking a folder out of a buffer's MQRFH2 headers.

use std::borrow::Cow;

use crate::descriptor::mqmd::Description;
use crate::headers::chain::{Header, Payload, RFH2_FIXED_LENGTH, layout_of, rfh2_layout};
use crate::{Mqmd, ReadOptions};

/// In UTF-8, or in UTF-16 of either byte order.
fn is_folder(text: &[u8], name: &str) -> bool {
    let mut start =
        text.iter().copied().filter(|&byte| byte != 0).skip_while(u8::is_ascii_whitespace);
    "<".bytes().chain(name.bytes()).all(|wanted| start.next() == Some(wanted))
        && start
            .next()
            .is_some_and(|next| matches!(next, b'>' | b'/') || next.is_ascii_whitespace())
}

/// `None` if it has no such folder, or its lengths make no sense.
fn header_without(header: &Header<'_>, name: &str) -> Option<Vec<u8>> {
    let (mut kept, mut at) = (header.bytes[..RFH2_FIXED_LENGTH].to_vec(), RFH2_FIXED_LENGTH);
    while at + 4 <= header.bytes.len() {
        let pair = header.bytes[at..].get(..4 + usize::try_from(header.integer(at)).ok()?)?;
        if !is_folder(&pair[4..], name) {
            kept.extend_from_slice(pair);
        }
        at += pair.len();
    }
    let length = kept.len() as i32;
    let length = if header.little_endian { length.to_le_bytes() } else { length.to_be_bytes() };
    kept[8..12].copy_from_slice(&length);
    (kept.len() < at).then_some(kept)
}

/// Whether a tag starts with one of `names`. It is a quick test of the bytes, of any folder.
pub(crate) fn headers_mention(md: &Mqmd, buffer: &[u8], names: [&[u8; 3]; 2]) -> bool {
    let mut payload = Payload::after_descriptor(md, &ReadOptions::DEFAULT);
    while layout_of(payload.format())
        .is_some_and(|it| Header::read(it, buffer, &mut payload).is_ok())
    {}
    let headers = buffer.get(..payload.start).unwrap_or_default();
    memchr::memchr2_iter(names[0][0], names[1][0], headers).any(|at| {
        headers[..at].ends_with(b"<") && names.iter().any(|name| headers[at..].starts_with(*name))
    })
}

/// With what the descriptor is then to say: a first header that has nothing else goes too.
/// What is broken is left as it is. Borrowed bytes are the end of `buffer`.
pub(crate) fn without_folder<'b>(
    description: Description,
    buffer: &'b [u8],
    name: &str,
) -> (Description, Cow<'b, [u8]>) {
    let mut md = Mqmd::new();
    md.describe(description);
    let mut payload = Payload::after_descriptor(&md, &ReadOptions::DEFAULT);
    let (mut out, mut copied) = (Vec::new(), 0);
    while let Some(layout) = layout_of(payload.format())
        && let Ok(header) = Header::read(layout, buffer, &mut payload)
    {
        let is_rfh2 = layout.name == rfh2_layout().name;
        let Some(kept) = is_rfh2.then(|| header_without(&header, name)).flatten() else { continue };
        out.extend_from_slice(&buffer[copied..header.start]);
        copied = payload.start;
        if out.is_empty() && kept.len() == RFH2_FIXED_LENGTH {
            md.set_format(payload.format()).expect("it comes from a field as long");
            md.set_encoding(payload.encoding);
            if !matches!(header.integer(16), 0 | -2) {
                md.set_coded_char_set_id(payload.ccsid);
            }
        } else {
            out.extend(kept);
        }
    }
    match out.is_empty() {
        true => (md.description(), buffer[copied..].into()),
        false => (md.description(), [&out, &buffer[copied..]].concat().into()),
    }
}
