//! Compressed bodies and files.

use std::io::Write;
use std::path::Path;

use flate2::write::GzEncoder;
use proptest::prelude::*;
use trommel_message::internal::{Charset, Storage};
use trommel_message::{Domain, FileFormat, Gzip, Message, MessageReader, ReadOptions, Rfh2};

use crate::support::*;

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn read_xml(
    bytes: impl AsRef<[u8]>,
    change: impl FnOnce(&mut ReadOptions),
) -> Result<String, String> {
    let mut options = ReadOptions::DEFAULT;
    change(&mut options);
    read_with(&body(Domain::Xml, bytes), &options, &mut Storage::default())
        .map_err(|it| it.to_string())
}

#[test]
fn the_setting_says_when_a_body_is_inflated() {
    let is_read = |bytes: &[u8], when| read_xml(bytes, |options| options.gzip = when).is_ok();
    let all =
        |bytes: &[u8]| [Gzip::Auto, Gzip::Always, Gzip::Never].map(|when| is_read(bytes, when));
    assert_eq!(all(&gzip("<a/>")), [true, true, false]);
    assert_eq!(all(b"<a/>"), [true, false, true]);
    assert_eq!(all(b""), [true; 3]);
    assert!(read(&body(Domain::Blob, gzip("<a/>"))).unwrap().starts_with("BLOB=x1f8b08"));
}

#[test]
fn the_ccsid_describes_the_inflated_body_behind_its_headers() {
    let ebcdic = Charset::of(500, 0).unwrap().encode("<a>ä</a>").unwrap();
    let mut message = Message::new();
    message.md_mut().set_coded_char_set_id(500);
    let buffer = Rfh2::new().add("n", 1).unwrap().prepend(message.md_mut(), &gzip(ebcdic));
    assert_eq!(read(message.set_buffer(buffer)).unwrap(), "a='ä'");
}

#[test]
fn inflating_stops_at_the_limit() {
    let limited = |most| read_xml(gzip("<a>1</a>"), |options| options.limits.inflated_bytes = most);
    assert_eq!(limited(8).unwrap(), "a='1'");
    assert!(limited(7).unwrap_err().contains("more than 7 bytes (limit `max_inflated_bytes`)"));
    let ten_gigabytes = gzip(vec![b' '; 1 << 20]).repeat(10_000);
    assert!(read_xml(ten_gigabytes, |_| ()).unwrap_err().contains("more than 16777216 bytes"));
}

#[test]
fn a_gzipped_file_reads_as_the_plain_one() {
    let envelopes = gzip("{\"id\":\"a\"}\n{\"id\":\"b\"}\n");
    let ids = |bytes: &[u8]| -> Vec<_> {
        let id = |message: Message<'_>| message.id().unwrap().to_owned();
        MessageReader::new(bytes, None).map(|message| message.map(id).ok()).take(9).collect()
    };
    assert_eq!(ids(&envelopes), [Some("a".into()), Some("b".into())]);
    assert_eq!(ids(&envelopes[..envelopes.len() - 3]).last(), Some(&None));
    let object = gzip("{\"id\":\"a\"}");
    let format = |name| MessageReader::new(object.as_slice(), Some(Path::new(name))).format();
    assert_eq!(["a.JSON.GZ", "a.jsonl.gz"].map(format), [FileFormat::Json, FileFormat::Envelopes]);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn members_are_joined_and_no_damage_passes_for_other_text(
        text in "[a-z]{1,300}", at: prop::sample::Index, flip in 1..=255u8,
    ) {
        let xml = format!("<a>{text}</a>");
        let (head, tail) = xml.split_at(at.index(xml.len()));
        let (mut bytes, due) = ([gzip(head), gzip(tail)].concat(), Ok(format!("a='{text}'")));
        prop_assert_eq!(&read_xml(&bytes, |_| ()), &due);
        let cut = read_xml(&bytes[..bytes.len() - 1 - at.index(12)], |_| ());
        prop_assert!(cut.is_err_and(|text| text.contains("gzip is cut or damaged")));
        *at.get_mut(&mut bytes) ^= flip;
        let damaged = read_xml(&bytes, |_| ());
        prop_assert!(damaged.is_err() || damaged == due);
    }
}
