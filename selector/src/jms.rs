//! The names that stand for something other than a plain property.

use std::fmt;

use trommel_message::internal::{Charset, Field, Scalar, View, encode_hex};

use crate::value::Value;

pub(crate) struct JmsName {
    pub name: &'static str,
    /// The folders it reads; an empty name stands for the header chain alone.
    pub folders: &'static [&'static str],
    read: for<'v> fn(&'v View<'_>) -> Option<Value<'v>>,
    /// Whether it is an id in the one spelling that [`padded_id`] gives.
    pub is_padded_id: bool,
}

impl JmsName {
    pub fn named(name: &str) -> Option<&'static JmsName> {
        (name.starts_with("JMS") || name.starts_with("MQ"))
            .then(|| JMS_NAMES.iter().find(|known| known.name == name))?
    }

    /// A property that the caller set under this very name comes first, as with MQSETMP.
    pub fn read<'v>(&self, view: &'v View<'_>) -> Value<'v> {
        let set_by_caller =
            self.name.starts_with("JMS").then(|| property(view, self.name)).flatten();
        let value = set_by_caller.or_else(|| (self.read)(view));
        let id = value.as_ref().filter(|_| self.is_padded_id).and_then(Value::as_text);
        id.map(|text| self.bytes_of(text, view)).or(value).unwrap_or(Value::Null)
    }

    /// For the two ids: the name as it is read beside a literal `ID:` and digits.
    pub fn as_bytes(&self) -> Option<&'static JmsName> {
        PADDED_IDS.iter().find(|id| id.name == self.name)
    }

    /// JMS keeps an application's own text in a folder, and its first 24 bytes in the descriptor.
    fn bytes_of(&self, text: &[u8], view: &View<'_>) -> Value<'static> {
        let in_descriptor =
            || id(view, if self.name == "JMSMessageID" { "MsgId" } else { "CorrelId" });
        let start =
            || format!("ID:{:0<ID_DIGITS$}", encode_hex(&text[..text.len().min(ID_DIGITS / 2)]));
        padded_id(text)
            .map(Value::owned_text)
            .or_else(in_descriptor)
            .unwrap_or_else(|| Value::owned_text(start()))
    }
}

impl PartialEq for JmsName {
    fn eq(&self, other: &JmsName) -> bool {
        (self.name, self.is_padded_id) == (other.name, other.is_padded_id)
    }
}

impl fmt::Debug for JmsName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

const fn name(
    name: &'static str,
    folders: &'static [&'static str],
    read: for<'v> fn(&'v View<'_>) -> Option<Value<'v>>,
) -> JmsName {
    JmsName { name, folders, read, is_padded_id: false }
}

const JMS: &[&str] = &["jms"];
const CHAIN: &[&str] = &[""];

const MQPS: &[&str] = &["mqps"];
const ID_DIGITS: usize = 48;

/// `ID:` and hexadecimal digits, in lower case and padded with zeros.
pub(crate) fn padded_id(text: &[u8]) -> Option<String> {
    let digits = str::from_utf8(text.strip_prefix(b"ID:")?).ok()?;
    let is_id =
        (1..=ID_DIGITS).contains(&digits.len()) && digits.bytes().all(|c| c.is_ascii_hexdigit());
    is_id.then(|| format!("ID:{:0<ID_DIGITS$}", digits.to_ascii_lowercase()))
}

const MESSAGE_ID: JmsName = name("JMSMessageID", &[], |view| id(view, "MsgId"));
const CORRELATION_ID: JmsName = name("JMSCorrelationID", JMS, |view| {
    property(view, "jms.Cid").or_else(|| id(view, "CorrelId"))
});
static PADDED_IDS: [JmsName; 2] = [
    JmsName { is_padded_id: true, ..MESSAGE_ID },
    JmsName { is_padded_id: true, ..CORRELATION_ID },
];

/// `PutDate` or `PutTime` as text to be ordered. A blank one is NULL, as it is as a datetime.
pub(crate) fn put_stamp(field: &Field) -> &'static JmsName {
    fn stated<'v>(view: &'v View<'_>, name: &str) -> Option<Value<'v>> {
        self::field(view, name).filter(|value| value.size() > 0)
    }
    static DATE: JmsName = name("Root.MQMD.PutDate", &[], |view| stated(view, "PutDate"));
    static TIME: JmsName = name("Root.MQMD.PutTime", &[], |view| stated(view, "PutTime"));
    if field.name == "PutDate" { &DATE } else { &TIME }
}

/// The list, and then `JMS_IBM_MQMD_` before each field.
macro_rules! with_descriptor {
    ($($field:ident)*; $($other:expr,)*) => {&[
        $($other,)*
        $(name(concat!("JMS_IBM_MQMD_", stringify!($field)), &[], |view| field(view, stringify!($field))),)*
    ]};
}

pub(crate) static JMS_NAMES: &[JmsName] = with_descriptor![
    Report MsgType Expiry Feedback Encoding CodedCharSetId Format Priority Persistence MsgId CorrelId
    BackoutCount ReplyToQ ReplyToQMgr UserIdentifier AccountingToken ApplIdentityData PutApplType
    PutApplName PutDate PutTime ApplOriginData GroupId MsgSeqNumber Offset MsgFlags OriginalLength;
    name("JMSPriority", JMS, |view| number(view, "jms.Pri").or_else(|| field(view, "Priority"))),
    name("JMSDeliveryMode", JMS, delivery_mode),
    MESSAGE_ID,
    CORRELATION_ID,
    name("JMSTimestamp", JMS, |view| {
        number(view, "jms.Tms").or_else(|| Some(Value::Integer(view.put_timestamp()? / 1000)))
    }),
    name("JMSType", &["mcd"], message_type),
    name("JMSExpiration", JMS, |view| number(view, "jms.Exp").or(Some(Value::Integer(0)))),
    name("JMSRedelivered", &[], |view| {
        Some(Value::Boolean(view.message().md().backout_count() > 0))
    }),
    name("JMSDestination", &["jms", "mqps"], |view| {
        property(view, "jms.Dst")
            .or_else(|| Some(Value::text([b"topic://", text(view, "mqps.Top")?].concat())))
    }),
    name("JMSReplyTo", JMS, |view| property(view, "jms.Rto").or_else(|| reply_to(view))),
    name("JMSXUserID", &[], |view| field(view, "UserIdentifier")),
    name("JMSXAppID", &[], |view| field(view, "PutApplName")),
    name("JMSXDeliveryCount", &[], |view| {
        Some(Value::Integer(i64::from(view.message().md().backout_count()) + 1))
    }),
    name("JMSXGroupID", JMS, |view| {
        property(view, "jms.Gid").or_else(|| id(view, "GroupId").filter(|_| has_flag(view, 8 | 16)))
    }),
    name("JMSXGroupSeq", JMS, |view| {
        number(view, "jms.Seq")
            .or_else(|| field(view, "MsgSeqNumber").filter(|_| has_flag(view, 8 | 16)))
    }),
    name("JMS_IBM_MsgType", &[], |view| field(view, "MsgType")),
    name("JMS_IBM_Feedback", &[], |view| field(view, "Feedback")),
    name("JMS_IBM_PutApplType", &[], |view| field(view, "PutApplType")),
    name("JMS_IBM_PutDate", &[], |view| field(view, "PutDate")),
    name("JMS_IBM_PutTime", &[], |view| field(view, "PutTime")),
    name("JMS_IBM_Encoding", CHAIN, |view| Some(Value::Integer(view.payload().encoding.into()))),
    name("JMS_IBM_Format", CHAIN, |view| Some(Value::text(view.payload_format()))),
    name("JMS_IBM_Character_Set", CHAIN, |view| {
        Some(Value::owned_text(Charset::java_name(view.payload().ccsid)))
    }),
    name("JMS_IBM_Last_Msg_In_Group", &[], |view| Some(Value::Boolean(has_flag(view, 16)))),
    name("JMS_IBM_Report_Exception", &[], |view| report(view, 0x0700_0000)),
    name("JMS_IBM_Report_Expiration", &[], |view| report(view, 0x00E0_0000)),
    name("JMS_IBM_Report_COA", &[], |view| report(view, 0x700)),
    name("JMS_IBM_Report_COD", &[], |view| report(view, 0x3800)),
    name("JMS_IBM_Report_PAN", &[], |view| report(view, 1)),
    name("JMS_IBM_Report_NAN", &[], |view| report(view, 2)),
    name("JMS_IBM_Report_Pass_Correl_ID", &[], |view| report(view, 0x40)),
    name("JMS_IBM_Report_Pass_Msg_ID", &[], |view| report(view, 0x80)),
    name("JMS_IBM_Report_Discard_Msg", &[], |view| report(view, 0x0800_0000)),
    name("MQTopicString", &["mqps"], |view| {
        view.topic().ok()?.map(Value::text).or_else(|| property(view, "MQTopicString"))
    }),
    name("MQIsRetained", MQPS, |view| flag(view, "mqps.Ret").or_else(|| property(view, "MQIsRetained"))),
    name("MQSubUserData", MQPS, |view| property(view, "mqps.Sud").or_else(|| property(view, "MQSubUserData"))),
    name("MQPubOptions", MQPS, |view| number(view, "mqps.Pub").or_else(|| property(view, "MQPubOptions"))),
    name("MQPubLevel", MQPS, |view| number(view, "mqps.Pbl").or_else(|| property(view, "MQPubLevel"))),
    name("MQPubTime", MQPS, |view| property(view, "mqps.Pts").or_else(|| property(view, "MQPubTime"))),
    name("MQPubSeqNum", MQPS, |view| number(view, "mqps.Seq").or_else(|| property(view, "MQPubSeqNum"))),
];

fn present(scalar: Scalar<'_>) -> Option<Value<'_>> {
    Value::from_scalar(scalar).ok().filter(|value| !value.is_null())
}

fn property<'v>(view: &'v View<'_>, name: &str) -> Option<Value<'v>> {
    present(view.property(name.as_bytes()))
}

fn text<'v>(view: &'v View<'_>, name: &str) -> Option<&'v [u8]> {
    if let Scalar::Text(text) = view.property(name.as_bytes()) { Some(text) } else { None }
}

fn number<'v>(view: &'v View<'_>, name: &str) -> Option<Value<'v>> {
    text(view, name).and_then(crate::value::cast::exact_number).or_else(|| property(view, name))
}

fn flag<'v>(view: &'v View<'_>, name: &str) -> Option<Value<'v>> {
    match text(view, name) {
        Some(b"1" | b"true") => Some(Value::Boolean(true)),
        Some(b"0" | b"false") => Some(Value::Boolean(false)),
        _ => property(view, name),
    }
}

fn field<'v>(view: &'v View<'_>, name: &str) -> Option<Value<'v>> {
    present(view.descriptor_field(Field::named(name)?))
}

fn id(view: &View<'_>, name: &str) -> Option<Value<'static>> {
    let Value::String(_, bytes) = field(view, name)? else { return None };
    bytes
        .iter()
        .any(|&byte| byte != 0)
        .then(|| Value::owned_text(format!("ID:{}", encode_hex(&bytes))))
}

fn has_flag(view: &View<'_>, mask: i64) -> bool {
    matches!(field(view, "MsgFlags"), Some(Value::Integer(flags)) if flags & mask != 0)
}

fn report(view: &View<'_>, mask: i32) -> Option<Value<'static>> {
    Some(Value::Integer((view.message().md().report() & mask).into()))
}

fn delivery_mode<'v>(view: &'v View<'_>) -> Option<Value<'v>> {
    let is_persistent = number(view, "jms.Dlv")
        .map_or(view.message().md().persistence() == 1, |mode| mode == Value::Integer(2));
    Some(Value::text(if is_persistent { "PERSISTENT" } else { "NON_PERSISTENT" }.as_bytes()))
}

fn message_type<'v>(view: &'v View<'_>) -> Option<Value<'v>> {
    let [domain, set, kind, format] =
        ["mcd.Msd", "mcd.Set", "mcd.Type", "mcd.Fmt"].map(|name| text(view, name));
    let [set, format] = [set, format].map(|text| text.filter(|text| !text.is_empty()));
    if set.is_none() && format.is_none() {
        return kind.map(Value::text);
    }
    let query: &[u8] = if format.is_some() { b"?format=" } else { b"" };
    let [domain, set, kind, format] = [domain, set, kind, format].map(Option::unwrap_or_default);
    Some(Value::text([b"mcd://", domain, b"/", set, b"/", kind, query, format].concat()))
}

fn reply_to(view: &View<'_>) -> Option<Value<'static>> {
    let md = view.message().md();
    (!md.reply_to_q().is_empty())
        .then(|| Value::text([b"queue://", md.reply_to_q_mgr(), b"/", md.reply_to_q()].concat()))
}
