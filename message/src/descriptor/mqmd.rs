//! The message descriptor.

use std::fmt;

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::tape::Scalar;
use crate::text::{encode_hex, trim_blanks_end};
use crate::{FieldError, Reason};

/// An MQMD of version 1 or 2, in this machine's byte order.
///
/// Character fields are read without their padding and written with blanks. It serialises as
/// the `md` object of a message envelope.
///
/// ```
/// let mut md = trommel_message::Mqmd::new();
/// md.set_priority(4);
/// md.set_format("MQSTR")?;
/// assert_eq!(trommel_message::Mqmd::from_bytes(md.as_bytes())?.format(), b"MQSTR");
/// # Ok::<(), trommel_message::FieldError>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
#[repr(transparent)] // The C interface fills its caller's in place.
pub struct Mqmd([u8; Mqmd::LENGTH_2]);

/// What a descriptor says of its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Description {
    pub(crate) encoding: i32,
    pub(crate) ccsid: i32,
    format: [u8; 8],
}

impl Description {
    /// Of the same buffer behind a new MQRFH2.
    pub(crate) fn with_rfh2(self) -> Description {
        // CCSID 0 stays, for the body inherits whatever the queue manager makes of it.
        let ccsid = if self.ccsid == 0 { 0 } else { 1208 };
        Description { encoding: Mqmd::NATIVE_ENCODING, ccsid, format: *b"MQHRF2  " }
    }

    pub(crate) fn format_with_blanks(self) -> [u8; 8] {
        let format = unpadded(&self.format);
        std::array::from_fn(|at| format.get(at).copied().unwrap_or(b' '))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum FieldKind {
    Integer,
    Text,
    Bytes,
}

/// One field of the MQMD or of a header.
#[derive(Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Field {
    pub name: &'static str,
    pub kind: FieldKind,
    pub offset: usize,
    pub length: usize,
}

impl Field {
    pub(crate) fn slice<'a>(&self, structure: &'a [u8]) -> Option<&'a [u8]> {
        structure.get(self.offset..self.offset + self.length)
    }

    pub fn named(name: &str) -> Option<&'static Field> {
        FIELDS.iter().find(|field| field.name == name)
    }

    pub fn read<'a>(&self, md: &'a Mqmd) -> Scalar<'a> {
        let bytes = &md.0[self.offset..self.offset + self.length];
        match self.kind {
            FieldKind::Integer => Scalar::Integer(md.integer(self.offset).into()),
            FieldKind::Text => Scalar::Text(unpadded(bytes)),
            FieldKind::Bytes => Scalar::Bytes(bytes),
        }
    }

    pub(crate) fn write_integer(&self, md: &mut Mqmd, value: i32) -> Result<(), FieldError> {
        if self.name == "Version" {
            return md.set_version(value);
        }
        md.put_integer(self.offset, value);
        Ok(())
    }

    /// Pads a short value: text with blanks, bytes with zeros.
    #[inline]
    pub(crate) fn write(&self, md: &mut Mqmd, value: &[u8]) -> Result<(), FieldError> {
        if value.len() > self.length {
            return Err(self.too_short_for(value));
        }
        let (used, padding) = md.0[self.offset..][..self.length].split_at_mut(value.len());
        used.copy_from_slice(value);
        padding.fill(if self.kind == FieldKind::Text { b' ' } else { 0 });
        Ok(())
    }

    #[cold]
    fn too_short_for(&self, value: &[u8]) -> FieldError {
        let text = format!("{} holds {} bytes, not {}", self.name, self.length, value.len());
        FieldError::new(Reason::MD_ERROR, text)
    }
}

/// A character field ends at its first NUL and then loses its trailing blanks.
#[inline]
pub(crate) fn unpadded(field: &[u8]) -> &[u8] {
    trim_blanks_end(&field[..field.iter().position(|&byte| byte == 0).unwrap_or(field.len())])
}

macro_rules! accessors {
    (Integer $name:ident $offset:literal $length:literal $get:ident $set:ident) => {
        #[doc = concat!("`", stringify!($name), "`.")]
        #[inline]
        pub fn $get(&self) -> i32 {
            self.integer($offset)
        }

        #[doc = concat!("Sets `", stringify!($name), "`.")]
        #[inline]
        pub fn $set(&mut self, value: i32) {
            self.put_integer($offset, value);
        }
    };
    ($kind:ident $name:ident $offset:literal $length:literal $get:ident $set:ident) => {
        #[doc = concat!("`", stringify!($name), "`.")]
        #[inline]
        pub fn $get(&self) -> &[u8] {
            let bytes = &self.0[$offset..$offset + $length];
            if FieldKind::$kind == FieldKind::Text { unpadded(bytes) } else { bytes }
        }

        #[doc = concat!("Sets `", stringify!($name), "`. Fails beyond ", $length, " bytes.")]
        #[inline]
        pub fn $set(&mut self, value: impl AsRef<[u8]>) -> Result<(), FieldError> {
            let kind = FieldKind::$kind;
            Field { name: stringify!($name), kind, offset: $offset, length: $length }
                .write(self, value.as_ref())
        }
    };
}

macro_rules! fields {
    ($($kind:ident $name:ident $offset:literal $length:literal $($get:ident $set:ident)?,)*) => {
        /// Every field after `StrucId`, in order.
        pub static FIELDS: [Field; 28] = [$(Field {
            name: stringify!($name), kind: FieldKind::$kind, offset: $offset, length: $length
        }),*];

        impl Mqmd {
            $($(accessors!($kind $name $offset $length $get $set);)?)*
        }
    };
}

fields! {
    Integer Version 4 4,
    Integer Report 8 4 report set_report,
    Integer MsgType 12 4 msg_type set_msg_type,
    Integer Expiry 16 4 expiry set_expiry,
    Integer Feedback 20 4 feedback set_feedback,
    Integer Encoding 24 4 encoding set_encoding,
    Integer CodedCharSetId 28 4 coded_char_set_id set_coded_char_set_id,
    Text Format 32 8 format set_format,
    Integer Priority 40 4 priority set_priority,
    Integer Persistence 44 4 persistence set_persistence,
    Bytes MsgId 48 24 msg_id set_msg_id,
    Bytes CorrelId 72 24 correl_id set_correl_id,
    Integer BackoutCount 96 4 backout_count set_backout_count,
    Text ReplyToQ 100 48 reply_to_q set_reply_to_q,
    Text ReplyToQMgr 148 48 reply_to_q_mgr set_reply_to_q_mgr,
    Text UserIdentifier 196 12 user_identifier set_user_identifier,
    Bytes AccountingToken 208 32 accounting_token set_accounting_token,
    Text ApplIdentityData 240 32 appl_identity_data set_appl_identity_data,
    Integer PutApplType 272 4 put_appl_type set_put_appl_type,
    Text PutApplName 276 28 put_appl_name set_put_appl_name,
    Text PutDate 304 8 put_date set_put_date,
    Text PutTime 312 8 put_time set_put_time,
    Text ApplOriginData 320 4 appl_origin_data set_appl_origin_data,
    Bytes GroupId 324 24 group_id set_group_id,
    Integer MsgSeqNumber 348 4 msg_seq_number set_msg_seq_number,
    Integer Offset 352 4 offset set_offset,
    Integer MsgFlags 356 4 msg_flags set_msg_flags,
    Integer OriginalLength 360 4 original_length set_original_length,
}

impl Mqmd {
    /// The size of a version 1 MQMD.
    pub const LENGTH_1: usize = 324;
    /// The size of a version 2 MQMD.
    pub const LENGTH_2: usize = 364;
    /// `MQENC_NATIVE`.
    pub const NATIVE_ENCODING: i32 = if cfg!(target_endian = "little") { 546 } else { 273 };

    const DEFAULT: Mqmd = {
        let mut md = Mqmd([0; Mqmd::LENGTH_2]);
        md.put_integer(0, i32::from_ne_bytes(*b"MD  "));
        md.put_integer(4, 1);
        md.put_integer(12, 8);
        md.put_integer(16, -1);
        md.put_integer(24, Mqmd::NATIVE_ENCODING);
        md.put_integer(32, i32::from_ne_bytes(*b"    "));
        md.put_integer(36, i32::from_ne_bytes(*b"    "));
        md.put_integer(40, -1);
        md.put_integer(44, 2);
        md.put_integer(348, 1);
        md.put_integer(360, -1);
        md
    };

    /// `MQMD_DEFAULT`, which is version 1.
    pub const fn new() -> Mqmd {
        Mqmd::DEFAULT
    }

    /// The size of the MQMD that starts with these eight bytes (`StrucId` and `Version`).
    #[inline]
    pub fn length_of(start: &[u8; 8]) -> Result<usize, FieldError> {
        if !start.starts_with(b"MD  ") {
            return Err(FieldError::new(Reason::MD_ERROR, "the MQMD's StrucId is not \"MD  \""));
        }
        match i32::from_ne_bytes([start[4], start[5], start[6], start[7]]) {
            1 => Ok(Mqmd::LENGTH_1),
            2 => Ok(Mqmd::LENGTH_2),
            other => Err(unknown_version(other)),
        }
    }

    /// Copies an MQMD as MQGET filled it. Of version 1 it reads 324 bytes only.
    #[inline]
    pub fn from_bytes(bytes: &[u8]) -> Result<Mqmd, FieldError> {
        let cut = || {
            FieldError::new(Reason::MD_ERROR, format!("the MQMD ends after {} bytes", bytes.len()))
        };
        let length = Mqmd::length_of(bytes.first_chunk().ok_or_else(cut)?)?;
        let mut md = Mqmd::DEFAULT;
        md.0[..length].copy_from_slice(bytes.get(..length).ok_or_else(cut)?);
        Ok(md)
    }

    /// The structure as MQPUT takes it: 324 or 364 bytes, by its version.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0[..if self.version() == 1 { Mqmd::LENGTH_1 } else { Mqmd::LENGTH_2 }]
    }

    /// `Version`: 1 or 2.
    #[inline]
    pub fn version(&self) -> i32 {
        self.integer(4)
    }

    /// Sets `Version`. Fails unless it is 1 or 2.
    #[inline]
    pub fn set_version(&mut self, version: i32) -> Result<(), FieldError> {
        if !matches!(version, 1 | 2) {
            return Err(unknown_version(version));
        }
        self.put_integer(4, version);
        Ok(())
    }

    /// Whether a field is set that only version 2 has.
    pub(crate) fn has_group_fields(&self) -> bool {
        self.0[Mqmd::LENGTH_1..] != Mqmd::DEFAULT.0[Mqmd::LENGTH_1..]
    }

    #[doc(hidden)]
    #[inline]
    pub fn description(&self) -> Description {
        let format = std::array::from_fn(|at| self.0[32 + at]);
        Description { encoding: self.encoding(), ccsid: self.coded_char_set_id(), format }
    }

    #[doc(hidden)]
    #[inline]
    pub fn describe(&mut self, description: Description) {
        self.set_encoding(description.encoding);
        self.set_coded_char_set_id(description.ccsid);
        self.0[32..40].copy_from_slice(&description.format);
    }

    pub(crate) fn whole(&self) -> &[u8] {
        &self.0
    }

    #[inline]
    fn integer(&self, at: usize) -> i32 {
        i32::from_ne_bytes([self.0[at], self.0[at + 1], self.0[at + 2], self.0[at + 3]])
    }

    #[inline]
    const fn put_integer(&mut self, at: usize, value: i32) {
        [self.0[at], self.0[at + 1], self.0[at + 2], self.0[at + 3]] = value.to_ne_bytes();
    }
}

#[cold]
fn unknown_version(version: i32) -> FieldError {
    FieldError::new(Reason::MD_ERROR, format!("the MQMD's Version is {version}, not 1 or 2"))
}

impl Default for Mqmd {
    fn default() -> Mqmd {
        Mqmd::DEFAULT
    }
}

impl fmt::Debug for Mqmd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl Mqmd {
    fn serialize_fields<'f, S: Serializer>(
        &self,
        fields: impl Iterator<Item = &'f Field> + Clone,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(fields.clone().count()))?;
        for field in fields {
            match field.read(self) {
                Scalar::Text(text) => {
                    map.serialize_entry(field.name, &String::from_utf8_lossy(text))
                }
                Scalar::Bytes(bytes) => map.serialize_entry(field.name, &encode_hex(bytes)),
                _ => map.serialize_entry(field.name, &self.integer(field.offset)),
            }?;
        }
        map.end()
    }
}

impl Serialize for Mqmd {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.serialize_fields(FIELDS.iter(), serializer)
    }
}

/// Serialises as the fields of `new` that differ from `old`.
#[doc(hidden)]
pub struct ChangedFields<'a> {
    pub old: &'a Mqmd,
    pub new: &'a Mqmd,
}

impl Serialize for ChangedFields<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let differs = |field: &&Field| field.read(self.old) != field.read(self.new);
        self.new.serialize_fields(FIELDS.iter().filter(differs), serializer)
    }
}
