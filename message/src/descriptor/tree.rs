//! The parts of the tree that no bytes of the buffer hold: `Root.MQMD`, `Root.Properties`, and
//! the MQRFH2 that shows properties which came without one.

use jiff::civil::{Date, Time};

use crate::descriptor::mqmd::{FIELDS, FieldKind};
use crate::headers::chain::rfh2_layout;
use crate::tape::{Scalar, Writer};
use crate::text::{FloatText, encode_hex};
use crate::view::View;
use crate::{ContentError, Mqmd, Property};

const MICROS_A_DAY: i64 = 86_400_000_000;

fn two_digit_numbers(text: &[u8]) -> Option<[i8; 4]> {
    let text =
        <&[u8; 8]>::try_from(text).ok().filter(|text| text.iter().all(u8::is_ascii_digit))?;
    Some(std::array::from_fn(|at| ((text[2 * at] - b'0') * 10 + text[2 * at + 1] - b'0') as i8))
}

/// `YYYYMMDD` as days since 1970.
fn put_date(text: &[u8]) -> Option<i64> {
    let [century, year, month, day] = two_digit_numbers(text)?;
    let date = Date::new(i16::from(century) * 100 + i16::from(year), month, day).ok()?;
    (date.year() > 0).then(|| date.duration_since(jiff::civil::date(1970, 1, 1)).as_hours() / 24)
}

/// `HHMMSSTH` as microseconds since midnight.
fn put_time(text: &[u8]) -> Option<i64> {
    let [hour, minute, second, hundredths] = two_digit_numbers(text)?;
    let time = Time::new(hour, minute, second, i32::from(hundredths) * 10_000_000).ok()?;
    Some(time.duration_since(Time::MIN).as_micros() as i64)
}

impl Mqmd {
    /// When the message was put, in microseconds since 1970.
    pub fn put_timestamp(&self) -> Option<i64> {
        let time = if self.put_time().is_empty() { 0 } else { put_time(self.put_time())? };
        Some(put_date(self.put_date())? * MICROS_A_DAY + time)
    }
}

/// A character field as ESQL sees it.
pub(crate) fn typed_text<'a>(name: &str, text: &'a [u8]) -> Scalar<'a> {
    match name {
        "PutDate" => put_date(text).map_or(Scalar::Null, Scalar::Date),
        "PutTime" => put_time(text).map_or(Scalar::Null, Scalar::GmtTime),
        _ => Scalar::Text(text),
    }
}

pub(crate) fn write_mqmd(view: &View<'_>, out: &mut Writer<'_>) -> Result<(), ContentError> {
    let node = out.open(b"MQMD")?;
    out.leaf(b"SourceQueue", Scalar::Text(view.message().queue().unwrap_or("").as_bytes()))?;
    out.leaf(b"Transactional", Scalar::Boolean(false))?;
    for field in &FIELDS {
        let value = match view.descriptor_field(field) {
            Scalar::Text(text) => typed_text(field.name, text),
            other => other,
        };
        out.leaf(field.name.as_bytes(), value)?;
    }
    out.close(node);
    Ok(())
}

pub(crate) fn write_properties(view: &View<'_>, out: &mut Writer<'_>) -> Result<(), ContentError> {
    let (md, payload) = (view.message().md(), view.payload());
    let mcd = |name: &[u8]| match view.property(name) {
        text @ Scalar::Text(_) => text,
        _ => Scalar::Text(b""),
    };
    let created = md.put_timestamp();
    let expires =
        created.filter(|_| md.expiry() >= 0).map(|put| put + i64::from(md.expiry()) * 100_000);
    let node = out.open(b"Properties")?;
    for (name, value) in [
        ("MessageSet", mcd(b"mcd.Set")),
        ("MessageType", mcd(b"mcd.Type")),
        ("MessageFormat", mcd(b"mcd.Fmt")),
        ("Encoding", Scalar::Integer(payload.encoding.into())),
        ("CodedCharSetId", Scalar::Integer(payload.ccsid.into())),
        ("Transactional", Scalar::Boolean(false)),
        ("Persistence", Scalar::Boolean(md.persistence() == 1)),
        ("CreationTime", created.map_or(Scalar::Null, Scalar::GmtTimestamp)),
        ("ExpirationTime", expires.map_or(Scalar::Null, Scalar::GmtTimestamp)),
        ("Priority", Scalar::Integer(md.priority().into())),
        ("ReplyIdentifier", Scalar::Bytes(md.correl_id())),
        ("ReplyProtocol", Scalar::Text(b"MQ")),
        ("Topic", view.topic().ok().flatten().map_or(Scalar::Null, Scalar::Text)),
    ] {
        out.leaf(name.as_bytes(), value)?;
    }
    for name in [
        "ContentType",
        "IdentitySourceType",
        "IdentitySourceToken",
        "IdentitySourcePassword",
        "IdentitySourceIssuedBy",
        "IdentityMappedType",
        "IdentityMappedToken",
        "IdentityMappedPassword",
        "IdentityMappedIssuedBy",
    ] {
        out.leaf(name.as_bytes(), Scalar::Text(b""))?;
    }
    out.close(node);
    Ok(())
}

pub(crate) fn write_loose_properties(
    view: &View<'_>,
    most_depth: usize,
    out: &mut Writer<'_>,
) -> Result<(), ContentError> {
    let payload = view.payload();
    let header = out.open(b"MQRFH2")?;
    let mut integers = [2, payload.encoding, payload.ccsid, 0, 1208].into_iter();
    for field in rfh2_layout().fields {
        let value = match field.kind {
            FieldKind::Integer => Scalar::Integer(integers.next().unwrap_or(0).into()),
            _ => Scalar::Text(payload.format()),
        };
        out.leaf(field.name.as_bytes(), value)?;
    }
    let mut properties: Vec<_> = view
        .message()
        .properties()
        .map(|(name, value)| {
            let (groups, leaf) = name.rsplit_once('.').unwrap_or(("usr", name));
            (groups, leaf, value)
        })
        .collect();
    properties.sort_by(|a, b| a.0.split('.').cmp(b.0.split('.')));
    let mut open: Vec<(&str, u32)> = Vec::new();
    for (groups, leaf, value) in properties {
        let groups = groups.splitn(most_depth.max(1), '.');
        let shared =
            groups.clone().zip(&open).take_while(|(group, (name, _))| group == name).count();
        open.drain(shared..).for_each(|(_, node)| out.close(node));
        for group in groups.skip(shared) {
            open.push((group, out.open(group.as_bytes())?));
        }
        let spelled = match value {
            Property::Boolean(value) => u8::from(value).to_string(),
            Property::Integer(value) => value.to_string(),
            Property::Float(value) => FloatText(value).to_string(),
            Property::Bytes(bytes) => encode_hex(bytes).to_uppercase(),
            Property::Null | Property::Text(_) => {
                out.leaf(leaf.as_bytes(), value.into())?;
                continue;
            }
        };
        out.leaf(leaf.as_bytes(), Scalar::Text(spelled.as_bytes()))?;
    }
    open.into_iter().for_each(|(_, node)| out.close(node));
    out.close(header);
    Ok(())
}
