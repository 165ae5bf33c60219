//! Stepping over the headers at the start of a buffer.

use crate::charset::Charset;
use crate::descriptor::mqmd::{Field, FieldKind, unpadded};
use crate::view::View;
use crate::{ContentError, Mqmd, ReadOptions, Reason};

/// The layout of one kind of header.
#[derive(Debug)]
pub(crate) struct Layout {
    pub name: &'static str,
    format: &'static [u8],
    struc_id: &'static [u8; 4],
    versions: &'static [i32],
    /// The whole length if the header has no `StrucLength`, else the least.
    length: usize,
    has_struc_length: bool,
    /// Where `Encoding`, `CodedCharSetId` and `Format` start.
    triple: usize,
    /// False where the first two of those are reserved.
    sets_encoding: bool,
    reason: Reason,
    pub fields: &'static [Field],
}

macro_rules! fields {
    ($($kind:ident $name:ident $offset:literal $length:literal),*) => {
        &[$(Field { name: stringify!($name), kind: FieldKind::$kind, offset: $offset, length: $length }),*]
    };
}

/// The start that most headers share, and then their own fields.
macro_rules! usual_fields {
    ($($rest:tt)*) => {
        fields![Integer Version 4 4, Integer Encoding 12 4, Integer CodedCharSetId 16 4,
            Text Format 20 8, Integer Flags 28 4 $($rest)*]
    };
}

const USUAL: Layout = Layout {
    name: "MQRFH",
    format: b"MQHRF",
    struc_id: b"RFH ",
    versions: &[1],
    length: 32,
    has_struc_length: true,
    triple: 12,
    sets_encoding: true,
    reason: Reason::RFH_ERROR,
    fields: usual_fields![],
};

pub(crate) const RFH2_FIXED_LENGTH: usize = 36;
pub(crate) const XQH_DESCRIPTOR_OFFSET: usize = 104;

#[rustfmt::skip]
static LAYOUTS: [Layout; 11] = [
    Layout {
        name: "MQRFH2", format: b"MQHRF2", versions: &[2], length: RFH2_FIXED_LENGTH,
        fields: usual_fields![, Integer NameValueCCSID 32 4], ..USUAL
    },
    USUAL,
    Layout {
        name: "MQDLH", format: b"MQDEAD", struc_id: b"DLH ", length: 172, has_struc_length: false,
        triple: 108, reason: Reason::DLH_ERROR,
        fields: fields![Integer Version 4 4, Integer Reason 8 4, Text DestQName 12 48,
            Text DestQMgrName 60 48, Integer Encoding 108 4, Integer CodedCharSetId 112 4,
            Text Format 116 8, Integer PutApplType 124 4, Text PutApplName 128 28,
            Text PutDate 156 8, Text PutTime 164 8],
        ..USUAL
    },
    Layout {
        name: "MQXQH", format: b"MQXMIT", struc_id: b"XQH ", length: 428, has_struc_length: false,
        triple: 128, reason: Reason::XQH_ERROR,
        fields: fields![Integer Version 4 4, Text RemoteQName 8 48, Text RemoteQMgrName 56 48],
        ..USUAL
    },
    Layout {
        name: "MQMDE", format: b"MQHMDE", struc_id: b"MDE ", versions: &[2], length: 72,
        reason: Reason::MDE_ERROR,
        fields: usual_fields![, Bytes GroupId 32 24, Integer MsgSeqNumber 56 4, Integer Offset 60 4,
            Integer MsgFlags 64 4, Integer OriginalLength 68 4],
        ..USUAL
    },
    Layout {
        name: "MQDH", format: b"MQHDIST", struc_id: b"DH  ", length: 48, reason: Reason::DH_ERROR,
        fields: usual_fields![, Integer PutMsgRecFields 32 4, Integer RecsPresent 36 4],
        ..USUAL
    },
    Layout {
        name: "MQWIH", format: b"MQHWIH", struc_id: b"WIH ", length: 120, reason: Reason::WIH_ERROR,
        fields: usual_fields![, Text ServiceName 32 32, Text ServiceStep 64 8, Bytes MsgToken 72 16],
        ..USUAL
    },
    Layout {
        name: "MQRMH", format: b"MQHREF", struc_id: b"RMH ", length: 108, reason: Reason::RMH_ERROR,
        fields: usual_fields![, Text ObjectType 32 8, Bytes ObjectInstanceId 40 24,
            Integer DataLogicalLength 96 4, Integer DataLogicalOffset 100 4,
            Integer DataLogicalOffset2 104 4],
        ..USUAL
    },
    Layout {
        name: "MQEPH", format: b"MQHEPCF", struc_id: b"EPH ", length: 68, reason: Reason::EPH_ERROR,
        ..USUAL
    },
    Layout {
        name: "MQCIH", format: b"MQCICS", struc_id: b"CIH ", versions: &[1, 2], length: 164,
        sets_encoding: false, reason: Reason::HEADER_ERROR,
        fields: usual_fields![, Integer ReturnCode 32 4, Integer CompCode 36 4, Integer Reason 40 4,
            Integer UOWControl 44 4, Integer GetWaitInterval 48 4, Integer LinkType 52 4,
            Integer OutputDataLength 56 4, Bytes Facility 76 8, Text Function 84 4,
            Text AbendCode 88 4, Text ReplyToFormat 108 8, Text TransactionId 124 4,
            Text NextTransactionId 144 4],
        ..USUAL
    },
    Layout {
        name: "MQIIH", format: b"MQIMS", struc_id: b"IIH ", length: 84, sets_encoding: false,
        reason: Reason::IIH_ERROR,
        fields: usual_fields![, Text LTermOverride 32 8, Text MFSMapName 40 8,
            Text ReplyToFormat 48 8, Bytes TranInstanceId 64 16, Text TranState 80 1,
            Text CommitMode 81 1, Text SecurityScope 82 1],
        ..USUAL
    },
];

impl View<'_> {
    /// The names under which headers are children of `Root`.
    pub const HEADER_NAMES: [&'static str; 11] = [
        "MQRFH2", "MQRFH", "MQDLH", "MQXQH", "MQMDE", "MQDH", "MQWIH", "MQRMH", "MQEPH", "MQCIH",
        "MQIIH",
    ];
}

pub(crate) fn rfh2_layout() -> &'static Layout {
    &LAYOUTS[0]
}

#[inline]
pub(crate) fn layout_of(format: &[u8]) -> Option<&'static Layout> {
    // Most formats are `MQSTR` or blank.
    if !matches!(format, [b'M', b'Q', b'H' | b'D' | b'X' | b'C' | b'I', ..]) {
        return None;
    }
    LAYOUTS.iter().find(|layout| layout.format == format)
}

/// What follows the MQMD or a header: where it starts and how it is written.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Payload {
    pub start: usize,
    pub encoding: i32,
    /// Never 0 or "inherit": those are resolved.
    pub ccsid: i32,
    format: [u8; 8],
}

impl Payload {
    #[inline]
    pub(crate) fn after_descriptor(md: &Mqmd, options: &ReadOptions) -> Payload {
        let mut format = [0; 8];
        format.copy_from_slice(&md.whole()[32..40]);
        let ccsid = resolve_ccsid(md.coded_char_set_id(), options.default_ccsid);
        Payload { start: 0, encoding: md.encoding(), ccsid, format }
    }

    #[inline]
    pub fn format(&self) -> &[u8] {
        unpadded(&self.format)
    }
}

fn resolve_ccsid(ccsid: i32, current: i32) -> i32 {
    if matches!(ccsid, 0 | -2) { current } else { ccsid }
}

/// One header whose frame has been checked.
#[derive(Clone, Copy)]
pub(crate) struct Header<'a> {
    pub layout: &'static Layout,
    pub bytes: &'a [u8],
    pub start: usize,
    pub little_endian: bool,
    /// For character fields that are not plain ASCII.
    pub charset: Option<Charset>,
}

impl<'a> Header<'a> {
    /// Reads the header that `payload` announces, and moves `payload` past it.
    pub fn read(
        layout: &'static Layout,
        buffer: &'a [u8],
        payload: &mut Payload,
    ) -> Result<Header<'a>, ContentError> {
        let bytes = &buffer[payload.start..];
        let charset = match Charset::of(payload.ccsid, payload.encoding) {
            Some(Charset::Utf16 { .. }) => None,
            // The capitals and digits of a header's fields are the same in every EBCDIC page.
            None if bytes.first().is_some_and(|byte| !byte.is_ascii()) => Charset::of(500, 0),
            other => other,
        };
        let mut header =
            Header { layout, bytes, start: payload.start, little_endian: false, charset };
        if bytes.len() < layout.length {
            let (needed, left) = (layout.length, bytes.len());
            return Err(
                header.error(&format!("it takes {needed} bytes, but the buffer ends after {left}"))
            );
        }
        if header.ascii::<4>(0) != *layout.struc_id {
            return Err(
                header.error(&format!("its StrucId is wrong (read as CCSID {})", payload.ccsid))
            );
        }
        header.little_endian = match payload.encoding & 0xF {
            0 => bytes[4] != 0,
            order => order == 2,
        };
        if !layout.versions.contains(&header.integer(4)) {
            return Err(header
                .error(&format!("its Version is wrong (read in Encoding {})", payload.encoding)));
        }
        let length =
            if layout.has_struc_length { header.integer(8).into() } else { layout.length as i64 };
        if !(layout.length as i64..=bytes.len() as i64).contains(&length) {
            let (least, left) = (layout.length, bytes.len());
            let text = format!(
                "its StrucLength is {length}; the least is {least}, and {left} bytes are left"
            );
            return Err(header.error(&text));
        }
        header.bytes = &bytes[..length as usize];
        payload.start += header.bytes.len();
        payload.format = header.ascii(layout.triple + 8);
        if layout.sets_encoding {
            payload.encoding = header.integer(layout.triple);
            payload.ccsid = resolve_ccsid(header.integer(layout.triple + 4), payload.ccsid);
        }
        Ok(header)
    }

    /// The caller has checked that the four bytes are there.
    pub fn integer(&self, at: usize) -> i32 {
        let bytes = [self.bytes[at], self.bytes[at + 1], self.bytes[at + 2], self.bytes[at + 3]];
        if self.little_endian { i32::from_le_bytes(bytes) } else { i32::from_be_bytes(bytes) }
    }

    fn ascii<const N: usize>(&self, at: usize) -> [u8; N] {
        let table = self.charset.and_then(Charset::single_bytes);
        std::array::from_fn(|index| match table {
            Some(table) => u8::try_from(table[usize::from(self.bytes[at + index])]).unwrap_or(b'?'),
            _ => self.bytes[at + index],
        })
    }

    #[cold]
    pub fn error(&self, cause: &str) -> ContentError {
        let (name, reason, start) = (self.layout.name, self.layout.reason, self.start);
        ContentError::new(
            reason,
            format!("the {name} at byte {start} is broken: {cause} [{reason}]"),
        )
    }
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use libmqm_sys as mq;

    use super::*;

    macro_rules! assert_layout {
        ($structure:ident, $length:expr, $format:ident, $id:ident: $($field:ident)*) => {
            let layout = LAYOUTS.iter().find(|layout| layout.name == stringify!($structure)).unwrap();
            assert_eq!(layout.length, $length);
            assert_eq!(layout.format, unpadded(mq::$format.to_bytes()));
            assert_eq!(layout.struc_id, mq::$id.to_bytes());
            let ours: Vec<_> = layout.fields.iter().map(|field| (field.name, field.offset)).collect();
            assert_eq!(ours, [$((stringify!($field), offset_of!(mq::$structure, $field))),*]);
        };
    }

    #[test]
    fn layouts_are_those_of_ibm() {
        assert_eq!(LAYOUTS.each_ref().map(|layout| layout.name), View::HEADER_NAMES);
        assert_layout!(MQRFH2, size_of::<mq::MQRFH2>(), MQFMT_RF_HEADER_2, MQRFH_STRUC_ID:
            Version Encoding CodedCharSetId Format Flags NameValueCCSID);
        assert_layout!(MQRFH, size_of::<mq::MQRFH>(), MQFMT_RF_HEADER, MQRFH_STRUC_ID:
            Version Encoding CodedCharSetId Format Flags);
        assert_layout!(MQDLH, size_of::<mq::MQDLH>(), MQFMT_DEAD_LETTER_HEADER, MQDLH_STRUC_ID:
            Version Reason DestQName DestQMgrName Encoding CodedCharSetId Format PutApplType
            PutApplName PutDate PutTime);
        assert_layout!(MQXQH, size_of::<mq::MQXQH>(), MQFMT_XMIT_Q_HEADER, MQXQH_STRUC_ID:
            Version RemoteQName RemoteQMgrName);
        assert_eq!(XQH_DESCRIPTOR_OFFSET, offset_of!(mq::MQXQH, MsgDesc));
        assert_layout!(MQMDE, size_of::<mq::MQMDE>(), MQFMT_MD_EXTENSION, MQMDE_STRUC_ID:
            Version Encoding CodedCharSetId Format Flags GroupId MsgSeqNumber Offset MsgFlags
            OriginalLength);
        assert_layout!(MQDH, size_of::<mq::MQDH>(), MQFMT_DIST_HEADER, MQDH_STRUC_ID:
            Version Encoding CodedCharSetId Format Flags PutMsgRecFields RecsPresent);
        assert_layout!(MQWIH, size_of::<mq::MQWIH>(), MQFMT_WORK_INFO_HEADER, MQWIH_STRUC_ID:
            Version Encoding CodedCharSetId Format Flags ServiceName ServiceStep MsgToken);
        assert_layout!(MQRMH, size_of::<mq::MQRMH>(), MQFMT_REF_MSG_HEADER, MQRMH_STRUC_ID:
            Version Encoding CodedCharSetId Format Flags ObjectType ObjectInstanceId
            DataLogicalLength DataLogicalOffset DataLogicalOffset2);
        assert_layout!(MQCIH, mq::MQCIH_LENGTH_1, MQFMT_CICS, MQCIH_STRUC_ID:
            Version Encoding CodedCharSetId Format Flags ReturnCode CompCode Reason UOWControl
            GetWaitInterval LinkType OutputDataLength Facility Function AbendCode ReplyToFormat
            TransactionId NextTransactionId);
        assert_layout!(MQIIH, size_of::<mq::MQIIH>(), MQFMT_IMS, MQIIH_STRUC_ID:
            Version Encoding CodedCharSetId Format Flags LTermOverride MFSMapName ReplyToFormat
            TranInstanceId TranState CommitMode SecurityScope);
    }
}
