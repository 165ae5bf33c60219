//! The MQMD and the constants, against IBM's definitions.

use std::mem::offset_of;

use libmqm_default::MQMD_DEFAULT;
use libmqm_sys as mq;
use trommel_message::internal::{FIELDS, Scalar};
use trommel_message::{Limits, Message, Mqmd, Property, Reason, Xi};

use crate::support::{property, put, value_at};

#[test]
fn reason_codes_are_those_of_ibm() {
    macro_rules! assert_named {
        ($($name:ident)*) => {$(assert_eq!(Reason::new(mq::$name).name(), Some(stringify!($name)));)*};
    }
    assert_named! {
        MQRC_NONE MQRC_BACKED_OUT MQRC_BUFFER_ERROR MQRC_BUFFER_LENGTH_ERROR MQRC_EXPIRY_ERROR
        MQRC_HCONN_ERROR MQRC_HOBJ_ERROR MQRC_MD_ERROR MQRC_MISSING_REPLY_TO_Q
        MQRC_MSG_TOO_BIG_FOR_Q MQRC_MSG_TOO_BIG_FOR_Q_MGR MQRC_NO_MSG_AVAILABLE
        MQRC_OPTIONS_ERROR MQRC_PRIORITY_ERROR MQRC_PUT_INHIBITED MQRC_Q_FULL
        MQRC_STORAGE_NOT_AVAILABLE MQRC_UNKNOWN_OBJECT_NAME MQRC_OBJECT_ALREADY_EXISTS
        MQRC_OBJECT_DAMAGED MQRC_RESOURCE_PROBLEM MQRC_FORMAT_ERROR MQRC_SOURCE_CCSID_ERROR
        MQRC_NOT_CONVERTED MQRC_DH_ERROR MQRC_DLH_ERROR MQRC_HEADER_ERROR MQRC_IIH_ERROR
        MQRC_Q_MGR_STOPPING MQRC_UNEXPECTED_ERROR MQRC_CALL_IN_PROGRESS MQRC_RMH_ERROR
        MQRC_MDE_ERROR MQRC_XQH_ERROR MQRC_WIH_ERROR MQRC_RFH_ERROR MQRC_RFH_COMMAND_ERROR
        MQRC_RFH_PARM_ERROR MQRC_RFH_DUPLICATE_PARM MQRC_RFH_PARM_MISSING MQRC_EPH_ERROR
        MQRC_RFH_FORMAT_ERROR MQRC_TOPIC_STRING_ERROR MQRC_NO_SUBSCRIPTION
        MQRC_SUBSCRIPTION_IN_USE MQRC_SUB_ALREADY_EXISTS MQRC_DURABILITY_NOT_ALLOWED
        MQRC_SUB_NAME_ERROR MQRC_PROPERTY_NAME_ERROR MQRC_SELECTOR_SYNTAX_ERROR
        MQRC_PROP_NUMBER_FORMAT_ERROR MQRC_MIXED_CONTENT_NOT_ALLOWED MQRC_PUBLICATION_FAILURE
        MQRC_SUB_INHIBITED MQRC_SELECTOR_ALWAYS_FALSE MQRC_DURABILITY_NOT_ALTERABLE
        MQRC_TOPIC_NOT_ALTERABLE MQRC_PROPERTY_NAME_LENGTH_ERR MQRC_SELECTION_STRING_ERROR
        MQRC_INVALID_DESTINATION MQRC_INVALID_SUBSCRIPTION MQRC_SELECTOR_NOT_ALTERABLE
        MQRC_LOOPING_PUBLICATION MQRC_NO_SUBS_MATCHED MQRC_SELECTION_NOT_AVAILABLE
        MQRC_CONTENT_ERROR MQRC_ADMIN_TOPIC_STRING_ERROR
    }
    assert_eq!(Reason::CONTENT_ERROR.to_string(), "MQRC_CONTENT_ERROR (2554)");
    assert_eq!(Reason::new(9).to_string(), "reason 9");
}

#[test]
fn layout_and_defaults_are_those_of_ibm() {
    let md = Mqmd::new();
    let mut fields = FIELDS.iter();
    let mut check = |name: &str, offset: usize, length: usize, default: Scalar<'_>| {
        let field = fields.next().unwrap();
        assert_eq!((field.name, field.offset, field.length), (name, offset, length));
        assert_eq!(field.read(&md), default, "{name}");
    };
    macro_rules! assert_fields {
        ($($kind:ident $name:ident)*) => {$(
            let default = &MQMD_DEFAULT.$name;
            check(stringify!($name), offset_of!(mq::MQMD, $name), size_of_val(default), $kind!(default));
        )*};
    }
    macro_rules! number {
        ($value:ident) => {
            Scalar::Integer((*$value).into())
        };
    }
    macro_rules! bytes {
        ($value:ident) => {
            Scalar::Bytes($value)
        };
    }
    macro_rules! text {
        ($value:ident) => {{
            assert!($value.iter().all(|&c| matches!(c, 0 | 32)));
            Scalar::Text(b"")
        }};
    }
    assert_fields! {
        number Version number Report number MsgType number Expiry number Feedback number Encoding
        number CodedCharSetId text Format number Priority number Persistence bytes MsgId
        bytes CorrelId number BackoutCount text ReplyToQ text ReplyToQMgr text UserIdentifier
        bytes AccountingToken text ApplIdentityData number PutApplType text PutApplName
        text PutDate text PutTime text ApplOriginData bytes GroupId number MsgSeqNumber
        number Offset number MsgFlags number OriginalLength
    }
    assert!(fields.next().is_none());
    assert!(md.as_bytes().starts_with(mq::MQMD_STRUC_ID.to_bytes()));
    assert_eq!(&md.as_bytes()[32..40], mq::MQFMT_NONE.to_bytes());
    assert_eq!((Mqmd::LENGTH_1, Mqmd::LENGTH_2), (size_of::<mq::MQMD1>(), size_of::<mq::MQMD>()));
    assert_eq!(Mqmd::NATIVE_ENCODING, mq::MQENC_NATIVE);
    assert_eq!(Limits::DEFAULT.message_bytes, 104_857_600);
}

#[test]
fn version_1_ends_at_324_bytes() {
    let mut bytes = Mqmd::new().as_bytes().to_vec();
    assert_eq!(bytes.len(), 324);
    bytes.extend([0xFF; 40]);
    assert_eq!(Mqmd::from_bytes(&bytes).unwrap(), Mqmd::new());
    put(&mut bytes, 4, &2i32.to_ne_bytes());
    let md = Mqmd::from_bytes(&bytes).unwrap();
    assert_eq!((md.as_bytes(), md.msg_flags()), (&bytes[..], -1));
}

#[test]
fn a_bad_descriptor_is_refused() {
    let good = Mqmd::new().as_bytes().to_vec();
    let with = |at: usize, value: &[u8]| {
        let mut bytes = good.clone();
        put(&mut bytes, at, value);
        bytes
    };
    let version = |number: i32| with(4, &number.to_ne_bytes());
    for bytes in
        [vec![], good[..323].to_vec(), with(0, b"RFH "), version(0), version(2), version(3)]
    {
        assert_eq!(Mqmd::from_bytes(&bytes).unwrap_err().reason(), Reason::MD_ERROR);
    }
    assert!(Mqmd::new().set_format("NINE CHAR").is_err());
}

#[test]
fn character_fields_end_at_a_nul_and_lose_their_blanks() {
    let mut md = Mqmd::new();
    md.set_reply_to_q(b" A B  \0junk").unwrap();
    assert_eq!(md.reply_to_q(), b" A B");
    md.set_format("MQSTR").unwrap();
    assert_eq!(&md.as_bytes()[32..40], b"MQSTR   ");
}

#[test]
fn the_tree_has_the_descriptor_and_what_follows_from_it() {
    let envelope = r#"{"topic":"a/b","queue":"IN","md":{"PutDate":"19700102","PutTime":"00000150",
        "Expiry":5,"Persistence":1,"CorrelId":"ab"}}"#;
    let message = Message::from_envelope(envelope).unwrap();
    for (path, value) in [
        ("MQMD.PutDate", "Date(1)"),
        ("MQMD.PutTime", "GmtTime(1500000)"),
        ("MQMD.SourceQueue", "'IN'"),
        ("MQMD.CorrelId", &format!("x{:0<48}", "ab")),
        ("Properties.CreationTime", "GmtTimestamp(86401500000)"),
        ("Properties.ExpirationTime", "GmtTimestamp(86402000000)"),
        ("Properties.Persistence", "Boolean(true)"),
        ("Properties.Topic", "'a/b'"),
    ] {
        assert_eq!(value_at(&message, path), value);
    }
    let impossible = Message::from_envelope(r#"{"md":{"PutDate":"20250230"}}"#).unwrap();
    assert_eq!(value_at(&impossible, "MQMD.PutDate"), "Null");
}

#[test]
fn the_latest_value_of_a_property_counts() {
    let mut message = Message::new();
    for round in 0..50_000 {
        message
            .set_property("usr.qty", round)
            .unwrap()
            .set_property("app.tier.name", "gold")
            .unwrap();
    }
    message.set_property("qty", 2.5).unwrap();
    let expected = [("app.tier.name", "gold".into()), ("qty", Property::Float(2.5))];
    assert_eq!(message.properties().collect::<Vec<_>>(), expected);
    assert_eq!(property(&message, "qty"), "Float(2.5)");
    assert_eq!(value_at(&message, "MQRFH2.app.tier.name"), "'gold'");
    assert_eq!(value_at(&message, "MQRFH2.usr.qty"), "'2.5'");
    assert!(message.set_property(&"n".repeat(4095), 1).is_ok());
    assert!(message.set_property(&"n".repeat(4096), 1).is_err());
    assert!(message.set_property("", 1).is_err());
}

#[test]
fn a_cleared_message_is_a_new_one() {
    let envelope = r#"{"id":"m","topic":"t","queue":"q","exchange":"e","routing_key":"k","body":"b",
        "domain":"json","md":{"Priority":1},"properties":{"p":1},
        "xi":{"qos":"EOIO","context":"C","receiver":{"service":"ERP"}}}"#;
    let mut message = Message::from_envelope(envelope).unwrap();
    message.clear();
    let texts =
        [message.id(), message.topic(), message.queue(), message.exchange(), message.routing_key()];
    assert_eq!(texts, [None; 5]);
    assert_eq!((message.md(), message.domain(), message.xi()), (&Mqmd::new(), None, None));
    assert_eq!((message.buffer().len(), message.properties().count()), (0, 0));
    assert_eq!(*message.xi_mut(), Xi::default());
}
