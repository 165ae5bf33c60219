#![doc = include_str!("../README.md")]

mod body;
mod charset;
mod descriptor;
mod error;
mod files;
mod headers;
mod layout;
mod message;
mod needs;
mod options;
mod prefetch;
mod properties;
mod reason;
mod tape;
mod text;
mod vector;
mod view;
mod xi;

pub use body::model::Models;
pub use descriptor::mqmd::Mqmd;
pub use error::{ContentError, FieldError, FileError};
pub use files::{DumpWriter, FileFormat, MessageReader};
pub use headers::write::Rfh2;
pub use message::{Domain, Message};
pub use options::{DefaultDomain, Gzip, Limits, ReadOptions};
pub use properties::Property;
pub use reason::Reason;
pub use xi::{Address, MessageType, QualityOfService, UsageSite, Xi};

/// Plumbing for the other trommel crates. It may change in any release.
#[doc(hidden)]
#[allow(missing_docs)]
pub mod internal {
    pub use crate::body::model::Outline;
    pub use crate::charset::Charset;
    pub use crate::descriptor::mqmd::{ChangedFields, Description, FIELDS, Field, FieldKind};
    pub use crate::files::{Entry, JsonRecord, JsonRecords, decode_text_file};
    pub use crate::headers::copies::PubSub;
    pub use crate::layout::{Readers, Replayed};
    pub use crate::needs::Needs;
    pub use crate::options::QueueNames;
    pub use crate::prefetch::{prefetch, prefetch_all, prefetch_whole};
    pub use crate::tape::{FieldType, Node, Scalar, Shrink, Stored, TextType};
    pub use crate::text::{
        Escaped, FloatText, Quoted, Span, StableHasher, Texts, check_mq_name, closest, counted,
        decode_hex, did_you_mean, encode_hex, hash_bytes, hash_value, is_one_slip_from,
        line_and_column, same_bytes, short_decimal, short_number, trim_blanks_end,
    };
    pub use crate::view::{Part, Storage, View};

    /// What a message model is written against.
    pub mod model {
        pub use crate::body::BodyStart;
        pub use crate::body::model::{
            BodyModel, Form, ModelInput, ModelLabel, ModelReader, ModelSet, ModelWork, NextMessage,
        };
        pub use crate::tape::{Encoded, Span, Stamp, Stored, Writer};
    }
}
