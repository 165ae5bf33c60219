//! Message files, as programs write them and as people save them.

use std::io::BufReader;
use std::path::Path;

use proptest::prelude::*;
use trommel_message::internal::decode_text_file;
use trommel_message::{DumpWriter, FileError, FileFormat, Message, MessageReader, Mqmd, Property};

use crate::support::*;

fn messages(bytes: &[u8], name: &str) -> Vec<Result<Message<'static>, FileError>> {
    MessageReader::new(bytes, Some(Path::new(name))).collect()
}

/// Each message's body, or the line of its error.
fn trees(bytes: &[u8], name: &str, chunk: usize) -> Vec<Result<String, usize>> {
    let reader = MessageReader::new(BufReader::with_capacity(chunk, bytes), Some(Path::new(name)));
    reader
        .map(|message| message.map(|message| read(&message).unwrap()).map_err(|error| error.line()))
        .collect()
}

fn utf16(text: &str, encoding: i32) -> Vec<u8> {
    Form { ccsid: 1200, encoding, ..TEXT }.text(text, 0)
}

fn ways_to_save(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{FEFF}{text}");
    let mut files = vec![utf16(&marked, LITTLE), utf16(&marked, BIG)];
    let blank_lines = format!("\n \n{}", text.replace('\n', "\n\n"));
    let texts = [
        marked,
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.trim_end().to_owned(),
        blank_lines,
    ];
    files.extend(texts.map(String::into_bytes));
    files
}

#[test]
fn files_read_alike_however_they_are_saved() {
    let (one, two) = (Ok("a='ö'".to_owned()), Ok("b=''".to_owned()));
    let both = vec![one.clone(), two];
    for (name, text, expected) in [
        ("m.jsonl", "{\"body\":\"<a>ö</a>\"}\n{\"body\":\"<b/>\"}\n", &both),
        (
            "m.json",
            "{\n  \"md\": {\n    \"Priority\": 1\n  },\n  \"body\": \"<a>ö</a>\"\n}\n{\n\"body\": \"<b/>\"\n}\n",
            &both,
        ),
        ("m.json", "[\n{\"body\":\"<a>ö</a>\"},\n{\"body\":\"<b/>\"}\n]\n", &both),
        ("m.dmpmqmsg", "* Qmgr = QM1\nA PRI 1\nS \"<a>ö\"\nX 3c2F613E\nN\nT <b/>\n", &both),
        ("m.XML", "<a>ö</a>\n", &vec![one]),
        ("m.json", "{\n\"id\": 5, \"a\": \"ö\"\n}\n", &vec![Ok("Data(id=5 a='ö')".to_owned())]),
    ] {
        for bytes in ways_to_save(text) {
            // A pipe has no name, and may deliver a byte at a time.
            for (name, chunk) in [(name, 8192), (name, 1), ("-", 8192), ("-", 1)] {
                assert_eq!(
                    &trees(&bytes, name, chunk),
                    expected,
                    "{name} {chunk} {}",
                    bytes.escape_ascii()
                );
            }
        }
    }
}

#[test]
fn the_format_is_told_from_content_and_name() {
    for (name, text, format) in [
        ("e.json", r#"{"id":"m1","topic":"a/b"}"#, FileFormat::Envelopes),
        ("e.json", r#"{"id":"m1"}"#, FileFormat::Json),
        ("e.json", r#"{"type":"Feature","properties":{}}"#, FileFormat::Json),
        ("e.json", r#"{"topic":"a","partition":3}"#, FileFormat::Json),
        ("-", r#"{"id":"m1"}"#, FileFormat::Envelopes),
        ("-", r#"{"body":"<a/>","topc":"a"}"#, FileFormat::Envelopes),
        ("-", "[1, 2]", FileFormat::Json),
        ("-", "", FileFormat::Envelopes),
        ("-", "RFH \0\0\0\x02", FileFormat::Buffer),
    ] {
        assert_eq!(
            MessageReader::new(text.as_bytes(), Some(Path::new(name))).format(),
            format,
            "{text}"
        );
    }
    assert!(
        messages(b"id,amount\n", "m.csv")[0]
            .as_ref()
            .unwrap_err()
            .text()
            .contains("not an envelope")
    );
}

#[test]
fn a_bare_xml_file_is_in_the_encoding_it_declares() {
    for (label, ccsid) in
        [("ISO-8859-1", 819), ("windows-1252", 1252), ("IBM1047", 1047), ("UTF-16", 1208)]
    {
        let bytes = Form { ccsid, ..TEXT }
            .text(&format!("<?xml version=\"1.0\" encoding=\"{label}\"?><a>ö</a>"), 0);
        assert!(trees(&bytes, "-", 64)[0].as_ref().unwrap().ends_with("a='ö'"), "{label}");
    }
    let unknown = messages(b"<?xml version='1.0' encoding='KOI7'?><a/>", "m.xml");
    assert!(unknown[0].as_ref().unwrap_err().text().contains("`KOI7`"));
}

#[test]
fn a_bad_message_names_its_line_and_the_rest_follow() {
    let good = || Ok("a=''".to_owned());
    for bad in
        [r#"{"body":"<a"#, r#"{"md":{"#, r#"{"md":"#, "junk", "7", r#"{"body":1}"#, r#"{"a":1,}"#]
    {
        let file = format!("{{\"body\":\"<a/>\"}}\n{bad}\n{{\"body\":\"<a/>\"}}\n");
        assert_eq!(trees(file.as_bytes(), "m.jsonl", 64), [good(), Err(2), good()], "{bad}");
    }
    for bad in [
        "X 3C6",
        "S \"a~b\"",
        "S \"a",
        "S \"a\"b\"",
        "S a",
        "A XYZ 1",
        "A PRI high",
        "A VER 3",
        "A MSI 0",
        "junk",
    ] {
        let file = format!("T <a/>\nN\n{bad}\nX 00\nN\nT <a/>\n");
        assert_eq!(trees(file.as_bytes(), "m.dmpmqmsg", 64), [good(), Err(3), good()], "{bad}");
    }
    let damaged = [utf16("\u{FEFF}{}\n{}\n", LITTLE), vec![0, 0xDC, b'\n', 0]].concat();
    assert_eq!(trees(&damaged, "m.jsonl", 64), [Ok(String::new()), Ok(String::new()), Err(3)]);
    assert_eq!(decode_text_file(b"a\nK\xF6ln").unwrap_err().line(), 2);
    let blank_lines = format!("{{{}", "\n".repeat(1 << 20));
    assert!(messages(blank_lines.as_bytes(), "m.jsonl")[0].is_err());
}

#[test]
fn an_envelope_is_checked_key_by_key() {
    for (envelope, cause) in [
        (r#"{"topc":"a"}"#, "did you mean `topic`"),
        (r#"{"md":{"priority":1}}"#, "did you mean `Priority`"),
        (r#"{"md":{"Priority":4294967296}}"#, "32-bit"),
        (r#"{"md":{"Priority":4.5}}"#, "32-bit"),
        (r#"{"md":{"Format":"NINE CHAR"}}"#, "holds 8 bytes"),
        (r#"{"md":{"MsgId":"xy"}}"#, "hex digits"),
        (r#"{"properties":{"p":[]}}"#, "property `p`"),
        (r#"{"body":"","body_base64":""}"#, "not both"),
        (r#"{"body_base64":"*"}"#, "not Base64"),
        (r#"{"body":"€","md":{"CodedCharSetId":819}}"#, "CCSID 819 lacks"),
        (r#"{"domain":"csv"}"#, "`domain`"),
        (r#"{"xi":{"sendr":{}}}"#, "did you mean `sender`"),
        (r#"{"\u001b[2J":1}"#, "`\\u{1b}[2J`"),
    ] {
        let error = Message::from_envelope(envelope).unwrap_err();
        assert!(error.text().contains(cause), "{error}");
    }
}

#[test]
fn an_envelope_keeps_types_and_text() {
    let envelope = r#"{"properties":{"a":5,"b":5.0,"c":null},"md":{"CodedCharSetId":500.0,"Format":null},"body":"<a>ö</a>"}"#;
    let message = Message::from_envelope(envelope).unwrap();
    let values: Vec<_> = message.properties().map(|(_, value)| value).collect();
    assert_eq!(values, [Property::Integer(5), Property::Float(5.0), Property::Null]);
    assert_eq!((message.buffer()[0], read(&message).unwrap()), (0x4C, "a='ö'".to_owned()));
}

#[test]
fn a_dump_pads_and_cuts_values_and_cannot_be_forged() {
    let file = b"A FMT MQSTR_TOO_LONG\nA AID batch 7\nA RTQ\nX 4142   <AB>\nA PRI 3";
    let read: Vec<_> = messages(file, "-").into_iter().map(Result::unwrap).collect();
    assert_eq!(
        (read[0].md().format(), read[0].md().appl_identity_data()),
        (&b"MQSTR_TO"[..], &b"batch 7"[..])
    );
    assert_eq!(
        (read[0].buffer(), read[1].buffer(), read[1].md().format()),
        (&b"AB"[..], &b""[..], &b""[..])
    );

    let mut md = Mqmd::new();
    md.set_reply_to_q("Q\nX 41\nN").unwrap();
    let mut writer = DumpWriter::new(Vec::new(), Some("Q\nX 41")).unwrap();
    writer.write(&md, b"").unwrap();
    let [Ok(message)] = &messages(&writer.into_inner(), "-")[..] else { panic!("not one message") };
    assert_eq!((message.buffer(), message.md().reply_to_q()), (&b""[..], &b"Q?X 41?N"[..]));
}

fn descriptor() -> impl Strategy<Value = Mqmd> {
    (any::<([i32; 4], [u8; 24], [u8; 32])>(), "[ -~]{0,48}", 1..=2).prop_map(
        |((numbers, id, identity), queue, version)| {
            let mut md = Mqmd::new();
            md.set_version(version).unwrap();
            md.set_report(numbers[0]);
            md.set_expiry(numbers[1]);
            md.set_backout_count(numbers[2]);
            md.set_original_length(numbers[3]);
            md.set_msg_id(id).unwrap();
            md.set_appl_identity_data(identity.map(|byte| byte & 0x7F)).unwrap();
            md.set_reply_to_q(queue).unwrap();
            md
        },
    )
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn an_envelope_loses_nothing(
        md in descriptor(),
        [buffer, text] in [prop_oneof![any::<Vec<u8>>(), ".*".prop_map(String::into_bytes)].boxed(), any::<Vec<u8>>().boxed()],
        (number, topic, retains, level) in (prop::num::f64::ANY, prop::option::of(".+"), any::<bool>(), 0..10u8),
    ) {
        let mut message = Message::from_mq(md, buffer);
        message.set_retain(retains).set_pub_level(level).unwrap();
        topic.map(|topic| message.set_topic(&topic));
        for (name, value) in [("b", Property::Bytes(&text)), ("f", Property::Float(number)), ("t", Property::Text(&text))] {
            message.set_property(name, value).unwrap();
        }
        let whole = |it: &Message<'_>| {
            let properties: Vec<_> = it.properties().collect();
            format!("{:?}", (it.md(), it.buffer(), it.topic(), it.retain(), it.pub_level(), properties))
        };
        prop_assert_eq!(whole(&Message::from_envelope(&message.to_envelope()).unwrap()), whole(&message));
    }

    #[test]
    fn written_descriptors_and_buffers_read_back(written in prop::collection::vec((descriptor(), any::<Vec<u8>>()), 1..4)) {
        let mut writer = DumpWriter::new(Vec::new(), Some("Q.1")).unwrap();
        written.iter().for_each(|(md, buffer)| writer.write(md, buffer).unwrap());
        let read = messages(&writer.into_inner(), "-");
        prop_assert_eq!(read.len(), written.len());
        for (message, (md, buffer)) in read.into_iter().map(Result::unwrap).zip(&written) {
            let fields = serde_json::json!({ "md": md });
            prop_assert_eq!(&serde_json::json!({ "md": message.md() }), &fields);
            prop_assert_eq!((message.queue(), message.buffer()), (Some("Q.1"), &buffer[..]));
            let from_envelope = Message::from_envelope(&fields.to_string()).unwrap();
            prop_assert_eq!(serde_json::json!({ "md": from_envelope.md() }), fields);
        }
    }

    #[test]
    fn a_damaged_file_reads_alike_whole_and_in_pieces(
        file in prop::sample::select(&[
            "[{\"id\":\"a\",\"md\":{\"Priority\":1},\n\"body\":\"\\\"}\"},\r\n{\"id\":\"b\"}]\n",
            "* Queue = Q\nA PRI 1\nS \"a~~\"\r\nX 41\nN\nT b\n",
        ][..]),
        edits in edits(&["{", "}", "[", "\"", "\\", "\n", "\r", "A ", "~"]),
    ) {
        let (bytes, format) = (edited(file.as_bytes(), &edits), if file.starts_with('[') { FileFormat::Envelopes } else { FileFormat::Dump });
        let read = |chunk| {
            let reader = MessageReader::with_format(BufReader::with_capacity(chunk, &bytes[..]), format);
            format!("{:?}", reader.collect::<Vec<_>>())
        };
        prop_assert_eq!(read(1), read(8192));
    }
}
