//! The names that stand for something other than a plain property.

use std::fmt;

use trommel_message::internal::{Field, Scalar, View, encode_hex};

use crate::value::Value;

pub(crate) struct JmsName {
    pub name: &'static str,
    /// The folders it reads; an empty name stands for the header chain alone.
    pub folders: &'static [&'static str],
    read: for<'v> fn(&'v View<'_>) -> Option<Value<'v>>,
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
        set_by_caller.or_else(|| (self.read)(view)).unwrap_or(Value::Null)
    }
}

impl PartialEq for JmsName {
    fn eq(&self, other: &JmsName) -> bool {
        self.name == other.name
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
    JmsName { name, folders, read }
}

const JMS: &[&str] = &["jms"];
const CHAIN: &[&str] = &[""];

pub(crate) static JMS_NAMES: &[JmsName] = &[
    name("JMSPriority", JMS, |view| number(view, "jms.Pri").or_else(|| field(view, "Priority"))),
    name("JMSDeliveryMode", JMS, delivery_mode),
    name("JMSMessageID", &[], |view| id(view, "MsgId")),
    name("JMSCorrelationID", JMS, |view| {
        property(view, "jms.Cid").or_else(|| id(view, "CorrelId"))
    }),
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
        Some(Value::owned_text(java_charset(view.payload().ccsid)))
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

fn java_charset(ccsid: i32) -> String {
    match ccsid {
        1208 => "UTF-8".to_owned(),
        1200 | 13488 | 17584 => "UTF-16".to_owned(),
        367 => "US-ASCII".to_owned(),
        819 => "ISO-8859-1".to_owned(),
        912 => "ISO-8859-2".to_owned(),
        923 => "ISO-8859-15".to_owned(),
        1250..=1258 => format!("windows-{ccsid}"),
        1140..=1149 => format!("IBM0{ccsid}"),
        _ => format!("IBM{ccsid:03}"),
    }
}
