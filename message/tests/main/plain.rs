//! Bodies that need no model, and are no ordinary XML or JSON.

use trommel_message::internal::Storage;
use trommel_message::{DefaultDomain, ReadOptions};

use crate::support::*;

fn labelled(msd: &str, body: &str) -> trommel_message::Message<'static> {
    let folder = format!("<mcd><Msd>{msd}</Msd></mcd>");
    RFH2.message(&[&RFH2.rfh2(TEXT, &[folder]), body.as_bytes()])
}

#[test]
fn the_default_domain_blob_yields_to_a_label_that_names_a_parser() {
    let mut options = ReadOptions::default();
    options.default_domain = DefaultDomain::Blob;
    let tree = |message| read_with(&message, &options, &mut Storage::default()).unwrap();
    assert_eq!(tree(TEXT.message(&[b"Hi"])), "BLOB=x4869");
    assert_eq!(tree(labelled("jms_text", "Hi")), "BLOB=x4869");
    assert_eq!(tree(labelled("xmlnsc", "<a>1</a>")), "a='1'");
}

#[test]
fn maps_and_streams_are_xml_and_bytes() {
    let map = labelled("jms_map", r#"<map><elt name="a" dt='i4'>1</elt><b xsi:nil="true"/></map>"#);
    assert_eq!(value_at(&map, "XMLNSC.map.elt"), "'1'");
    assert!(value_at(&map, "BLOB.BLOB").starts_with("x3"));
    let stream = labelled("jms_stream", "<stream><elt>x</elt></stream>");
    assert_eq!(value_at(&stream, "XMLNSC.stream.elt"), "'x'");
    assert_eq!(value_at(&labelled("jms_map", "<"), "BLOB.BLOB").to_lowercase(), "x3c");
}

#[test]
fn a_header_in_an_unknown_ebcdic_page_gives_its_properties() {
    let unknown = Form { encoding: BIG, ccsid: 1025, ..TEXT };
    let header = Form { encoding: BIG, ccsid: 500, ..RFH2 }.rfh2(unknown, &["<usr><a>1</a></usr>"]);
    let message = Form { format: "MQHRF2", ..unknown }.message(&[&header, b"\x4C"]);
    assert_eq!(property(&message, "a"), "'1'");
    assert!(read(&message).unwrap_err().to_string().contains("1025"));
}
