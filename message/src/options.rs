//! How messages are read, and the limits on what is accepted.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use crate::{Message, Models};

/// The parser for a body whose message names none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DefaultDomain {
    /// XML, as in App Connect.
    #[default]
    Xml,
    /// JSON.
    Json,
    /// JSON if the first character that is not white space is `{` or `[`, else XML.
    Auto,
    /// Plain bytes, as `Root.BLOB.BLOB`. It also takes `jms_text` and `jms_bytes` bodies.
    Blob,
}

/// When a body is inflated before it is parsed. Headers and `Root.BLOB` never are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Gzip {
    /// If it starts with the bytes `1F 8B 08`.
    #[default]
    Auto,
    /// Unless it is empty.
    Always,
    /// Never.
    Never,
}

/// Limits on one message. Going past one is a [`ContentError`](crate::ContentError) that names it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes in the buffer: 100 MiB. More than 1 GiB is never accepted.
    pub message_bytes: usize,
    /// Nesting of a body, or of groups in a folder: 256.
    pub depth: usize,
    /// Nodes in a body, or in the headers: 16 million.
    pub nodes: usize,
    /// Headers in a chain: 64.
    pub headers: usize,
    /// Bytes that a DTD's entities and attribute defaults may add: 1 MiB.
    pub entity_bytes: usize,
    /// Expansions of a DTD's entities and attribute defaults: 100,000.
    pub entity_expansions: usize,
    /// Nesting of entities: 16. More than 64 is never accepted.
    pub entity_depth: usize,
    /// Bytes that a gzip body inflates to: 16 MiB. More than 1 GiB is never accepted.
    pub inflated_bytes: usize,
}

impl Limits {
    /// The defaults, usable in a constant.
    pub const DEFAULT: Limits = Limits {
        message_bytes: 100 << 20,
        depth: 256,
        nodes: 16_000_000,
        headers: 64,
        entity_bytes: 1 << 20,
        entity_expansions: 100_000,
        entity_depth: 16,
        inflated_bytes: 16 << 20,
    };
}

impl Default for Limits {
    fn default() -> Limits {
        Limits::DEFAULT
    }
}

/// What a message leaves open, and the limits on it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The parser when neither the caller nor an `mcd` folder names one.
    pub default_domain: DefaultDomain,
    /// What CCSID 0 in the MQMD means: 1208 (UTF-8).
    pub default_ccsid: i32,
    /// Limits on one message.
    pub limits: Limits,
    /// When a body is inflated.
    pub gzip: Gzip,
    /// For bodies that are neither XML nor JSON.
    pub models: Models,
    /// The queue that each alias of a queue leads to.
    #[doc(hidden)]
    pub queue_aliases: Option<Arc<BTreeMap<String, String>>>,
}

/// The queue that a message names and, if that is an alias, the queue that it leads to.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct QueueNames<'a>([Option<&'a str>; 2]);

impl<'a> QueueNames<'a> {
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = &'a str> + Clone {
        self.0.into_iter().flatten()
    }

    #[inline]
    pub fn own(self) -> Option<&'a str> {
        self.0[0]
    }
}

impl ReadOptions {
    /// The defaults, usable in a constant.
    pub const DEFAULT: ReadOptions = ReadOptions {
        default_domain: DefaultDomain::Xml,
        default_ccsid: 1208,
        limits: Limits::DEFAULT,
        gzip: Gzip::Auto,
        models: Models::NONE,
        queue_aliases: None,
    };

    #[doc(hidden)]
    #[inline]
    pub fn queue_names<'a>(&'a self, message: &'a Message<'_>) -> QueueNames<'a> {
        let own = message.queue_name();
        let base = self.queue_aliases.as_ref().and_then(|aliases| aliases.get(own?));
        QueueNames([own, base.map(String::as_str)])
    }
}

impl Default for ReadOptions {
    fn default() -> ReadOptions {
        ReadOptions::DEFAULT
    }
}
