//! The header chain.

use proptest::prelude::*;
use trommel_message::internal::{Needs, Storage};
use trommel_message::{Domain, Message, Reason};

use crate::support::*;

const HEADERS: [(&str, &str); 9] = [
    ("MQHRF2", "MQRFH2"),
    ("MQHRF", "MQRFH"),
    ("MQDEAD", "MQDLH"),
    ("MQXMIT", "MQXQH"),
    ("MQHMDE", "MQMDE"),
    ("MQHDIST", "MQDH"),
    ("MQHWIH", "MQWIH"),
    ("MQHREF", "MQRMH"),
    ("MQHEPCF", "MQEPH"),
];

fn header_names(message: &Message<'_>) -> Vec<String> {
    with_view(message, |view| view.header_nodes().map(|header| lossy(header.name())).collect())
}

/// A message of up to five headers, each in a byte order and character set of its own.
fn chain() -> impl Strategy<Value = (Message<'static>, Vec<&'static str>)> {
    let link = (
        prop::sample::select(&HEADERS[..]),
        prop::sample::select(&[BIG, LITTLE, 785, 0x112][..]),
        prop::sample::select(&[1208, 819, 500, 37, 1047][..]),
    );
    prop::collection::vec(link, 1..7).prop_map(|links| {
        let mut forms: Vec<_> = links
            .iter()
            .map(|&((format, _), encoding, ccsid)| Form { encoding, ccsid, format })
            .collect();
        forms.last_mut().unwrap().format = "MQSTR";
        let mut buffer = Vec::new();
        for (place, pair) in forms.windows(2).enumerate() {
            buffer.extend(match pair[0].format {
                "MQHRF2" => {
                    pair[0].rfh2(pair[1], &[format!("<usr><at dt='i4'>{place}</at></usr>")])
                }
                _ => pair[0].header(pair[1]),
            });
        }
        buffer.extend(forms.last().unwrap().text("<a>[Köln]</a>", 0));
        let names = links[..links.len() - 1].iter().map(|link| link.0.1).collect();
        (forms[0].message(&[&buffer]), names)
    })
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn each_triple_describes_what_follows((message, names) in chain()) {
        prop_assert_eq!(read(&message).unwrap(), "a='[Köln]'");
        prop_assert_eq!(&header_names(&message), &names);
        let first = names.iter().position(|&name| name == "MQRFH2");
        let expected = first.map_or("Null".to_owned(), |place| format!("Integer({place})"));
        prop_assert_eq!(property(&message, "at"), expected);
    }

    #[test]
    fn a_damaged_chain_leaves_the_storage_usable(
        (message, _) in chain(),
        overwritten in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..8),
    ) {
        let mut bytes = message.buffer().to_vec();
        overwritten.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        let mut storage = Storage::default();
        visit_everything(&Message::from_mq(message.md().clone(), bytes), &mut storage);
        let fresh = visit_everything(&message, &mut Storage::default());
        prop_assert_eq!(visit_everything(&message, &mut storage), fresh);
    }
}

#[test]
fn a_header_cut_anywhere_is_an_error_that_names_it() {
    for (format, name) in HEADERS {
        let form = Form { format, ..RFH2 };
        let header = form.header(TEXT);
        for length in 0..header.len() {
            let error = read(&form.message(&[&header[..length]])).unwrap_err();
            assert_eq!(error.reason(), Reason::CONTENT_ERROR);
            assert!(error.text().starts_with(&format!("the {name} at byte 0")), "{error}");
        }
        assert_eq!(read(&form.message(&[&header])).unwrap(), "");
    }
}

#[test]
fn a_bad_frame_is_an_error_for_what_reads_past_the_descriptor() {
    for (at, value, cause) in [
        (0, 0, "StrucId"),
        (4, 1, "Version"),
        (8, 35, "StrucLength is 35"),
        (8, -1, "StrucLength is -1"),
        (8, i32::MAX, "StrucLength is 2147483647"),
        (8, 38, "NameValueLength"),
        (32, 819, "NameValueCCSID is 819"),
        (36, -4, "NameValueLength"),
        (36, 7, "NameValueLength"),
    ] {
        let mut header = RFH2.rfh2(TEXT, &["<usr/>"]);
        put(&mut header, at, &RFH2.integer(value));
        let message = RFH2.message(&[&header, b"<a/>"]);
        let error = read(&message).unwrap_err();
        assert!(error.text().contains(cause), "{error}");
        assert_eq!(error.detail(), Reason::RFH_ERROR);
        assert!(with_view(&message, |view| view.check(&Needs::default()).is_ok()));
    }
}

#[test]
fn the_declared_byte_order_is_trusted_and_an_undefined_one_is_found() {
    for encoding in [BIG, LITTLE] {
        let header = Form { encoding, ..RFH2 }.rfh2(TEXT, &["<usr><p>v</p></usr>"]);
        assert_eq!(property(&Form { encoding: 0x110, ..RFH2 }.message(&[&header]), "p"), "'v'");
        let contrary = Form { encoding: BIG + LITTLE - encoding, ..RFH2 };
        assert!(read(&contrary.message(&[&header])).is_err());
    }
}

#[test]
fn format_alone_announces_a_header() {
    let header = RFH2.rfh2(TEXT, &["<usr><p>v</p></usr>"]);
    assert_eq!(property(&TEXT.message(&[&header]), "p"), "Null");
    assert_eq!(property(&Form { format: "MQHRF2\0\0", ..RFH2 }.message(&[&header]), "p"), "'v'");
}

#[test]
fn ccsids_of_zero_and_inherit_keep_the_character_set() {
    let form = Form { ccsid: 500, encoding: 785, ..RFH2 };
    for ccsid in [0, -2] {
        let header = form.header(Form { ccsid, ..TEXT });
        assert_eq!(read(&form.message(&[&header, &form.text("<a>é</a>", 0)])).unwrap(), "a='é'");
    }
}

#[test]
fn bridge_headers_give_only_the_next_format() {
    for format in ["MQCICS", "MQIMS"] {
        let form = Form { format, ccsid: 37, encoding: 785 };
        let header = form.header(Form { ccsid: 1200, ..TEXT });
        assert_eq!(read(&form.message(&[&header, &form.text("<a>x</a>", 0)])).unwrap(), "a='x'");
    }
}

#[test]
fn the_fields_of_an_ebcdic_dead_letter_header_are_readable() {
    let form = Form { format: "MQDEAD", ccsid: 500, encoding: 785 };
    let mut header = form.header(TEXT);
    put(&mut header, 8, &form.integer(2053));
    put(&mut header, 12, &form.text("PAYMENTS.IN", 48));
    let message = form.message(&[&header]);
    assert_eq!(value_at(&message, "MQDLH.Reason"), "Integer(2053)");
    assert_eq!(value_at(&message, "MQDLH.DestQName"), "'PAYMENTS.IN'");
    assert_eq!(value_at(&message, "MQDLH.Format"), "'MQSTR'");
}

#[test]
fn an_extension_supplies_the_fields_that_version_1_lacks() {
    let form = Form { format: "MQHMDE", ..RFH2 };
    let mut header = form.header(TEXT);
    put(&mut header, 56, &form.integer(3));
    assert_eq!(value_at(&form.message(&[&header]), "MQMD.MsgSeqNumber"), "Integer(3)");
}

#[test]
fn the_last_mcd_folder_chooses_the_parser_unless_the_caller_did() {
    let with = |msd: &str, body: &str| {
        let first = RFH2.rfh2(RFH2, &["<mcd><Msd>none</Msd></mcd>"]);
        let last = RFH2.rfh2(TEXT, &[format!("<mcd><Msd>{msd}</Msd></mcd>")]);
        RFH2.message(&[&first, &last, body.as_bytes()])
    };
    for (msd, body, tree) in [
        ("XML", "<a/>", "a=''"),
        ("xmlnsc", "<a/>", "a=''"),
        ("Json", "[]", "Data"),
        ("jms_text", " []", "Data"),
        ("jms_bytes", "<a/>", "a=''"),
        ("none", "A", "BLOB=x41"),
        ("jms_object", "A", "BLOB=x41"),
    ] {
        assert_eq!(read(&with(msd, body)).unwrap(), tree, "{msd}");
    }
    let mut modelled = with("dfdl", "<a/>");
    assert!(read(&modelled).unwrap_err().text().contains("message model"));
    assert_eq!(read(modelled.set_domain(Domain::Xml)).unwrap(), "a=''");
    let unlabelled = TEXT.message(&[b"{}"]);
    assert!(read(&unlabelled).unwrap_err().text().contains("`default_domain`"));
}
