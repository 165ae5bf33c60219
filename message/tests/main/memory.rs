//! What reading allocates and keeps.

use allocation_counter::measure;
use trommel_message::internal::{Storage, View};
use trommel_message::{Domain, Message, ReadOptions};

use crate::support::*;

fn parse(message: &Message<'_>, storage: &mut Storage) {
    let view = View::new(message, &ReadOptions::DEFAULT, storage);
    assert!(view.check(&everything()).is_ok());
    view.property(b"qty");
}

#[test]
fn an_ordinary_message_allocates_nothing_in_steady_state() {
    let folders = ["<usr><qty dt='i4'>5</qty><who>R&amp;D</who></usr>", "<jms><Pri>4</Pri></jms>"];
    let ebcdic = Form { ccsid: 500, ..TEXT };
    let xml = "<?xml version='1.0'?><p:a xmlns:p='u' k='&lt;'>\r\n<b p:k='1'>x&amp;y</b></p:a>";
    let messages = [
        RFH2.message(&[&RFH2.rfh2(ebcdic, &folders), &ebcdic.text(xml, 0)]),
        body(Domain::Json, r#"{"a":[1.5,"\u00e9",{"b":null}]}"#),
    ];
    let (mut storage, mut reused) = (Storage::default(), Message::new());
    let mut round = || {
        messages.iter().for_each(|message| parse(message, &mut storage));
        reused.clear();
        reused.set_buffer(xml.as_bytes()).set_topic("a/b").set_property("qty", 5).unwrap();
        reused.xi_mut().sender.service.push_str("SHOP");
        parse(&reused, &mut storage);
    };
    round();
    assert_eq!(measure(round).count_total, 0);
}

#[test]
fn storage_gives_back_what_a_huge_message_took() {
    let name = "n".repeat(4 << 20);
    for huge in [
        body(Domain::Xml, format!("<a>{}</a>", "<b>&amp;1</b>".repeat(500_000))),
        body(Domain::Xml, format!("<!DOCTYPE a><{name}></{name}>")),
        Form { ccsid: 819, ..TEXT }.message(&[b"<a>", &[0xF6; 4 << 20], b"</a>"]),
        with_folders(&[format!("<usr>{}</usr>", "<p/>".repeat(500_000))]),
    ] {
        let (small, mut storage) = (body(Domain::Json, "[]"), Storage::default());
        let used = measure(|| {
            parse(&huge, &mut storage);
            parse(&small, &mut storage);
        });
        assert!(used.bytes_max > 4 << 20 && used.bytes_current < 1 << 20, "{used:?}");
    }
}
