//! MQRFH2 folders and the properties in them.

use proptest::prelude::*;
use trommel_message::internal::{Charset, Needs, Storage};
use trommel_message::{Message, Mqmd, Property, Reason, Rfh2};

use crate::support::*;

#[test]
fn values_have_the_type_that_dt_gives() {
    for (element, value) in [
        ("<p>007</p>", "'007'"),
        ("<p> a </p>", "' a '"),
        ("<p></p>", "''"),
        ("<p/>", "''"),
        ("<p dt='odd' copy=\"all\">5</p>", "'5'"),
        ("<p>&amp;lt;&lt;&gt;&quot;&apos;&#65;&#x20AC;></p>", "'&lt;<>\"'A€>'"),
        ("<p xsi:nil='true' dt='i4'></p>", "Null"),
        ("<p dt='i1'>-128</p>", "Integer(-128)"),
        ("<p dt=\"i2\">+32767</p>", "Integer(32767)"),
        ("<p  dt = 'i8' >9007199254740993</p >", "Integer(9007199254740993)"),
        ("<p dt='r4'>0.5</p>", "Float(0.5)"),
        ("<p dt='r8'>1.25E3</p>", "Float(1250.0)"),
        ("<p dt='boolean'>1</p>", "Boolean(true)"),
        ("<p dt='boolean'>false</p>", "Boolean(false)"),
        ("<p dt='bin.hex'>0aFF</p>", "x0aff"),
    ] {
        let message = with_folders(&[format!("<usr> {element}\n</usr>  \0junk")]);
        assert_eq!(read(&message).unwrap(), "a=''", "{element}");
        assert_eq!(property(&message, "p"), value, "{element}");
    }
    let jms = with_folders(&["<jms><Pri>4</Pri><Cid>7</Cid><Exp></Exp></jms>"]);
    let values = ["jms.Pri", "jms.Cid", "jms.Exp"].map(|name| property(&jms, name));
    assert_eq!(values, ["Integer(4)", "'7'", "''"]);
}

#[test]
fn a_broken_folder_fails_only_what_reads_it() {
    for broken in [
        &b"<usr><ok>1</ok><p>1</p>"[..],
        b"<usr><p>1</q></usr>",
        b"<usr><p>1</pp></usr>",
        b"<usr>x<p>1</p></usr>",
        b"<usr><p>x<q>1</q></p></usr>",
        b"<usr><p>R&D</p></usr>",
        b"<usr><p dt=i4>1</p></usr>",
        b"<usr><p dt='i1'>128</p></usr>",
        b"<usr><p dt='i4'>1.5</p></usr>",
        b"<usr><p dt='boolean'>yes</p></usr>",
        b"<usr><p dt='bin.hex'>0</p></usr>",
        b"<usr><ok>1</ok><p>K\xF6ln</p></usr>",
        b"<usr></usr><usr></usr>",
    ] {
        let message = with_folders(&[broken, b"<jms><Dst>q</Dst></jms>"]);
        let check = |folder: &[u8]| {
            let mut needs = Needs::default();
            needs.add_folder(folder);
            needs.add_body();
            with_view(&message, |view| view.check(&needs).map_err(Clone::clone))
        };
        assert_eq!(check(b"usr").expect_err(&lossy(broken)).reason(), Reason::CONTENT_ERROR);
        assert_eq!(check(b"jms"), Ok(()));
        assert_eq!([property(&message, "ok"), property(&message, "jms.Dst")], ["Null", "'q'"]);
    }
}

#[test]
fn only_some_elements_are_properties() {
    let first = [
        "<usr><a$b>1</a$b><x.y>1</x.y><JMSx>1</JMSx><Like>1</Like><g><p>1</p></g></usr>",
        "<mq_usr><g><h><p>1</p></h></g></mq_usr>",
        "<app content='properties'><p>1</p></app>",
        "<plain><p>1</p></plain>",
        "<mq><first>1</first></mq>",
        "<sib><first>1</first></sib>",
    ];
    let second = ["<mq><later>1</later></mq>", "<sib><later>1</later></sib>"];
    let message = RFH2.message(&[&RFH2.rfh2(RFH2, &first), &RFH2.rfh2(TEXT, &second)]);
    let mut names = Vec::new();
    with_view(&message, |view| view.for_each_property(|name, _| names.push(lossy(name))));
    assert_eq!(names, ["a$b", "mq_usr.g.h.p", "app.p", "mq.first", "sib.first"]);
    assert_eq!(value_at(&message, "MQRFH2.plain.p"), "'1'");
}

#[test]
fn the_caller_wins_and_then_the_first_in_the_buffer() {
    // Few properties are searched, and many are hashed.
    for others in [0, 100] {
        let others: String = (0..others).map(|n| format!("<o{n}/>")).collect();
        let mut message = with_folders(&[format!("<usr>{others}<p>1</p><p>2</p></usr>")]);
        assert_eq!(property(&message, "p"), "'1'");
        assert_eq!(property(message.set_property("usr.p", "3").unwrap(), "p"), "'3'");
    }
}

#[test]
fn utf16_folders_are_in_the_byte_order_of_their_header() {
    for (encoding, ccsid) in [(BIG, 1200), (LITTLE, 13488), (LITTLE, 17584)] {
        let form = Form { encoding, ..RFH2 };
        let folder = Charset::of(ccsid, encoding).unwrap().encode("<usr><p>Łódź 😀</p></usr>\0");
        let mut header = form.rfh2(TEXT, &[folder.unwrap()]);
        put(&mut header, 32, &form.integer(ccsid));
        assert_eq!(property(&form.message(&[&header]), "p"), "'Łódź 😀'");
    }
}

#[test]
fn the_topic_comes_from_the_caller_then_mqps_then_a_publish_command() {
    let topics = |message: &Message<'_>| {
        with_view(message, |view| view.topics().unwrap().map(lossy).collect::<Vec<_>>())
    };
    let publish = "<psc><Command>Publish</Command><Topic> a </Topic><Topic>b</Topic></psc>";
    assert_eq!(topics(&with_folders(&[publish])), ["a", "b"]);
    assert!(topics(&with_folders(&[publish.replace("Publish", "RegSub")])).is_empty());
    let mut delivered = with_folders(&[publish, "<mqps><Top>c</Top></mqps>"]);
    assert_eq!(topics(&delivered), ["c"]);
    assert_eq!(topics(delivered.set_topic("d")), ["d"]);
}

#[test]
fn the_writer_refuses_what_no_folder_can_hold() {
    for name in ["", "a b", "a><b", "1a", "a..b"] {
        assert!(Rfh2::new().add(name, 1).is_err(), "{name}");
    }
    assert!(Rfh2::new().add("p", Property::Text(b"\xFF")).is_err());
}

#[test]
fn what_was_set_beside_the_buffer_travels_in_a_header() {
    let envelope = r#"{"topic":"a/b","domain":"json","properties":{"qty":5},"body":"[]"}"#;
    let (loose, mut md) = (Message::from_envelope(envelope).unwrap(), Mqmd::new());
    let buffer = loose.to_mq(&mut md).unwrap();
    let message = Message::from_mq(md.clone(), buffer);
    assert_eq!(
        [property(&message, "mqps.Top"), property(&message, "qty")],
        ["'a/b'", "Integer(5)"]
    );
    assert_eq!(read(&message).unwrap(), "Data");
    assert_eq!((&*message.to_mq(&mut md).unwrap(), &md), (message.buffer(), message.md()));
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn written_properties_read_back(
        text in "(?s).{0,12}|[<>&;/'\"\0 a]{0,12}",
        (integer, flag, bytes) in any::<(i64, bool, Vec<u8>)>(),
        float in prop::num::f64::NORMAL | prop::num::f64::ZERO,
        ccsid in prop::sample::select(&[0, 1208, 1200, 500][..]),
    ) {
        let properties = [
            ("text", text.as_str().into()),
            ("mq_usr.g.integer", integer.into()),
            ("app.flag", flag.into()),
            ("bytes", Property::Bytes(&bytes)),
            ("float", float.into()),
            ("nothing", Property::Null),
        ];
        let (mut header, mut md) = (Rfh2::new(), Mqmd::new());
        for (name, value) in properties {
            header.add(name, value).unwrap();
        }
        md.set_coded_char_set_id(ccsid);
        let form = Form { ccsid: if ccsid == 0 { 1208 } else { ccsid }, encoding: md.encoding(), ..TEXT };
        let buffer = header.prepend(&mut md, &form.text("<a>é</a>", 0));
        let message = Message::from_mq(md, buffer);
        prop_assert_eq!(read(&message).unwrap(), "a='é'");
        for (name, value) in properties {
            prop_assert_eq!(property(&message, name), show_value(value.into()));
        }
    }

    #[test]
    fn a_damaged_folder_spares_the_next(edits in edits(&["<", ">", "</", "/>", "&", ";", "'", "=", "\0", "<g>"])) {
        let folder = b"<mq_usr><g><p dt='i4'>5</p><q xsi:nil='true'/></g><r>a&amp;b</r></mq_usr>";
        let message = with_folders(&[&edited(folder, &edits)[..], b"<usr><p>v</p></usr>"]);
        visit_everything(&message, &mut Storage::default());
        prop_assert_eq!(property(&message, "p"), "'v'");
    }
}
