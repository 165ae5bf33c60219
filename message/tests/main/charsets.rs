//! The character set of a body.

use trommel_message::internal::Storage;
use trommel_message::{ContentError, ReadOptions, Reason};

use crate::support::*;

/// The text of an element that holds these bytes.
fn decoded(ccsid: i32, bytes: &[u8]) -> Result<String, ContentError> {
    let form = Form { ccsid, ..TEXT };
    let tree = read(&form.message(&[&form.text("<a>", 0), bytes, &form.text("</a>", 0)]))?;
    Ok(tree[3..tree.len() - 1].to_owned())
}

#[test]
fn pages_differ_where_they_should() {
    for (ccsids, bytes, text) in [
        (&[37, 1140][..], &b"\xBA\xBB\xC0\xD0\x5A\xE0"[..], "[]{}!\\"),
        (&[500, 1148], b"\x4A\x5A\xC0\xD0\x4F\xE0", "[]{}!\\"),
        (&[1047], b"\xAD\xBD\xC0\xD0\x5A\xE0", "[]{}!\\"),
        (&[273, 1141], b"\x63\xFC\x43\xDC\x4F\xEC", "[]{}!\\"),
        (&[1140, 1141, 1148], b"\x9F", "€"),
        (
            &[37, 273, 277, 278, 280, 284, 285, 297, 500, 871, 1047, 1149],
            b"\xC1\x15\xF1\x25",
            "A\n1\n",
        ),
        (&[870], b"\xBA\x9A", "Łł"),
        (&[875], b"\x41\x8A", "Αα"),
        (&[1026], b"\x5B\x79", "İı"),
        (&[939, 1399], b"\xC1\x0E\x45\x62\x45\x66\x0F\x81", "A日本a"),
        (&[920], b"\xDD\xFD", "İı"),
        (&[819], b"\xF6\x80", "ö\u{80}"),
        (&[1252, 5348], b"\xF6\x80", "ö€"),
        (&[923], b"\xA4", "€"),
        (&[912, 1250], b"\xA3", "Ł"),
        (&[1251], b"\xC6", "Ж"),
        (&[866], b"\x86", "Ж"),
        (&[437, 850, 852, 858], b"\x94", "ö"),
        (&[858], b"\xD5", "€"),
        (&[932, 943], b"\x93\xFA", "日"),
        (&[1386, 5488], b"\xC8\xD5", "日"),
        (&[950], b"\xA4\xE9", "日"),
        (&[1363], b"\xC7\xD1", "한"),
        (&[1200, 13488, 17584], b"\x3D\xD8\x00\xDE", "😀"),
    ] {
        for &ccsid in ccsids {
            assert_eq!(decoded(ccsid, bytes).unwrap(), text, "{ccsid}");
        }
    }
}

#[test]
fn invalid_bytes_are_an_error_and_never_replaced() {
    for (ccsid, bytes) in [
        (1208, &b"\xF6"[..]),
        (1208, b"\xED\xA0\x80"),
        (367, b"\xF6"),
        (1252, b"\x81"),
        (1200, b"\x3D\xD8"),
        (1200, b"x"),
        (943, b"\x93"),
    ] {
        assert_eq!(decoded(ccsid, bytes).unwrap_err().reason(), Reason::CONTENT_ERROR, "{ccsid}");
    }
    let unknown = read(&Form { ccsid: 9999, ..TEXT }.message(&[b"<a/>"])).unwrap_err();
    assert_eq!(unknown.detail(), Reason::SOURCE_CCSID_ERROR);
}

#[test]
fn a_byte_order_mark_beats_the_encoding_and_is_dropped() {
    for (written, declared) in [(BIG, LITTLE), (LITTLE, BIG)] {
        let bytes = Form { ccsid: 1200, encoding: written, ..TEXT }.text("\u{FEFF}<a>ö</a>", 0);
        let message = Form { ccsid: 1200, encoding: declared, ..TEXT }.message(&[&bytes]);
        assert_eq!(read(&message).unwrap(), "a='ö'");
    }
    assert_eq!(read(&TEXT.message(&["\u{FEFF}<a>ö</a>".as_bytes()])).unwrap(), "a='ö'");
}

#[test]
fn the_ccsid_beats_the_xml_declaration_and_zero_is_a_setting() {
    let bytes = b"<?xml version='1.0' encoding='UTF-8'?><a>\xF6</a>";
    assert!(read(&Form { ccsid: 819, ..TEXT }.message(&[bytes])).unwrap().ends_with("a='ö'"));
    let (unlabelled, mut options) =
        (Form { ccsid: 0, ..TEXT }.message(&[bytes]), ReadOptions::DEFAULT);
    assert!(read(&unlabelled).unwrap_err().text().contains("CCSID"));
    options.default_ccsid = 819;
    assert!(read_with(&unlabelled, &options, &mut Storage::default()).unwrap().ends_with("a='ö'"));
}
