#![doc = include_str!("../README.md")]

mod body;
mod cache;
mod chain;
mod charset;
mod code_pages;
mod descriptor_tree;
mod error;
mod files;
mod folder;
mod headers;
mod json;
mod message;
mod mqmd;
mod needs;
mod options;
mod properties;
mod reason;
mod rfh2;
mod tape;
mod text;
mod view;
mod xi;
mod xml;

pub use error::{ContentError, FieldError, FileError};
pub use files::{DumpWriter, FileFormat, MessageReader};
pub use message::{Domain, Message};
pub use mqmd::Mqmd;
pub use options::{DefaultDomain, Limits, ReadOptions};
pub use properties::Property;
pub use reason::Reason;
pub use rfh2::Rfh2;
pub use xi::{Address, MessageType, QualityOfService, UsageSite, Xi};

/// Plumbing for the other trommel crates. It may change in any release.
#[doc(hidden)]
#[allow(missing_docs)]
pub mod internal {
    pub use crate::cache::{prefetch, prefetch_all};
    pub use crate::chain::{HEADER_NAMES, Payload};
    pub use crate::charset::Charset;
    pub use crate::files::{
        JsonRecord, JsonRecords, decode_text_file, envelope_from_value, json_error_text,
    };
    pub use crate::mqmd::{FIELDS, Field, FieldKind};
    pub use crate::needs::Needs;
    pub use crate::properties::canonical_name;
    pub use crate::tape::{Children, FieldType, Node, Scalar, Shrink};
    pub use crate::text::{
        Escaped, FloatText, Quoted, Span, StableHasher, Texts, closest, decode_hex, did_you_mean,
        encode_hex, hash_bytes, hash_value, line_and_column, same_bytes, short_decimal,
        trim_blanks_end,
    };
    pub use crate::view::{Storage, View, is_body_name};
}
