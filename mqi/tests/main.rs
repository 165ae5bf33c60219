//! What needs no library. The relay's tests make the calls.

use std::mem::offset_of;
use std::time::{Duration, UNIX_EPOCH};

use libmqm_sys::MQDLH;
use proptest::prelude::*;
use trommel_mqi::{ConnectOptions, DeadLetter, Library, Mqmd, Reason};

#[test]
fn a_missing_library_is_named_with_every_place_and_its_source() {
    // A machine with IBM's client has nothing to refuse.
    if Library::load(None).is_ok() {
        return;
    }
    let text = Library::load(Some("/nowhere/libmqm_r.so".as_ref())).unwrap_err().to_string();
    for part in
        ["`/nowhere/libmqm_r.so` (No such file", "`libmqm_r.so`", "/opt/mqm/lib64", "ibm.biz"]
    {
        assert!(text.contains(part), "{text}");
    }
    let text = Library::load(Some("libc.so.6".as_ref())).unwrap_err().to_string();
    assert!(text.contains("MQBACK"), "{text}");
}

#[test]
fn options_that_contradict_each_other_are_refused_without_their_secrets() {
    let refusal = |change: fn(&mut ConnectOptions)| {
        let mut options = ConnectOptions::default();
        (options.connection, options.channel) = ("mq1(1414)".into(), "APP".into());
        options.check().unwrap();
        change(&mut options);
        options.check().unwrap_err().to_string()
    };
    for (text, cause) in [
        (refusal(|it| it.channel.clear()), "go together"),
        (refusal(|it| it.ccdt_url = "https://me:sesame@host/t".into()), "not both"),
        (refusal(|it| it.password = "sesame".into()), "needs a `user`"),
        (refusal(|it| it.key_repository = "keys".into()), "has no TLS"),
        (refusal(|it| it.peer_name = "CN=QM1".into()), "needs `cipher_spec`"),
        (refusal(|it| it.connection = "mq1:1414".into()), "in parentheses"),
        (refusal(|it| it.channel = "C".repeat(21)), "`channel` has at most 20 bytes"),
    ] {
        assert!(text.contains(cause) && !text.contains("sesame"), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(17),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_dead_letter_has_ibms_layout_and_keeps_the_message(
        queue in "[A-Z.]{0,60}", format in "[A-Z]{0,8}", ccsid: i32, encoding: i32, reason: i32,
        body: Vec<u8>,
    ) {
        let mut md = Mqmd::new();
        md.set_format(&format).unwrap();
        md.set_coded_char_set_id(ccsid);
        md.set_encoding(encoding);
        let time = UNIX_EPOCH + Duration::from_millis(1_709_210_096_789);
        let letter = DeadLetter::new(Reason::new(reason), &queue, "QM1");
        let whole = letter.prepend(&mut md, &body, "relay", time);
        let holds = |at: usize, bytes: &[u8]| whole[at..].starts_with(bytes);
        let (queue, format) = (format!("{queue:48.48}"), format!("{format:8}"));
        prop_assert!(holds(0, b"DLH ") && holds(offset_of!(MQDLH, Reason), &reason.to_ne_bytes()));
        prop_assert!(holds(offset_of!(MQDLH, DestQName), queue.as_bytes()));
        prop_assert!(holds(offset_of!(MQDLH, DestQMgrName), b"QM1 "));
        prop_assert!(holds(offset_of!(MQDLH, Encoding), &encoding.to_ne_bytes()));
        prop_assert!(holds(offset_of!(MQDLH, CodedCharSetId), &ccsid.to_ne_bytes()));
        prop_assert!(holds(offset_of!(MQDLH, Format), format.as_bytes()));
        prop_assert!(holds(offset_of!(MQDLH, PutApplName), b"relay "));
        prop_assert!(holds(offset_of!(MQDLH, PutDate), b"2024022912345678"));
        prop_assert_eq!(&whole[size_of::<MQDLH>()..], body);
        prop_assert_eq!((md.format(), md.encoding()), (&b"MQDEAD"[..], Mqmd::NATIVE_ENCODING));
    }
}
