//! A subscription as its owner asks for it.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use trommel_message::internal::{encode_hex, hash_bytes};
use trommel_selector::Dialect;

/// Names one subscription. It is never 0 and never reused, so a stale one is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct SubscriptionId(pub(crate) u64);

impl SubscriptionId {
    /// The number.
    pub const fn get(self) -> u64 {
        self.0
    }

    /// The id that [`get`](SubscriptionId::get) gave this number for.
    pub const fn from_raw(number: u64) -> SubscriptionId {
        SubscriptionId(number)
    }
}

impl fmt::Display for SubscriptionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Which characters of a subscription's topic are wildcards (`WSCHEMA`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Scheme {
    /// A level `+` takes one level, and a level `#` any number.
    #[default]
    Topic,
    /// `?` takes one character and `*` any number; `%` escapes them and itself.
    Char,
}

/// Whether publications cross between nodes (`PUBSCOPE`, `SUBSCOPE`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Scope {
    /// They do.
    #[default]
    All,
    /// This node only.
    Qmgr,
}

/// The priority of a subscription's copies (`PUBPRTY`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case", expecting = "expected 0 to 9, `as-published` or `as-queue`")]
#[non_exhaustive]
pub enum Priority {
    /// The publisher's.
    #[default]
    AsPublished,
    /// The destination queue's default.
    AsQueue,
    /// 0 to 9.
    #[serde(untagged)]
    Fixed(u8),
}

/// The persistence of a subscription's copies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Persistence {
    /// The publisher's.
    #[default]
    AsPublished,
    /// The destination queue's default.
    AsQueue,
    /// Always persistent.
    Persistent,
    /// Never persistent.
    NotPersistent,
}

/// A topic pattern, a selector and a destination. It deserialises from a subscription line.
///
/// ```
/// use trommel_topics::Subscription;
///
/// let subscription = Subscription::new("eu-desk")
///     .topic("prices/#")
///     .selector("region = 'EU'")
///     .destination("DESK.IN");
/// assert_eq!(subscription.name(), "eu-desk");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Subscription {
    #[serde(rename = "id")]
    #[doc(hidden)]
    pub name: String,
    #[doc(hidden)]
    pub topic: Option<String>,
    #[doc(hidden)]
    pub topic_object: Option<String>,
    #[doc(hidden)]
    pub scheme: Option<Scheme>,
    #[doc(hidden)]
    pub selector: Option<String>,
    pub(crate) dialect: Option<Dialect>,
    #[doc(hidden)]
    pub destination: Option<String>,
    #[doc(hidden)]
    pub queue_manager: Option<String>,
    pub(crate) durable: Option<bool>,
    #[doc(hidden)]
    pub scope: Option<Scope>,
    #[doc(hidden)]
    pub priority: Option<Priority>,
    pub(crate) persistence: Option<Persistence>,
    /// In hexadecimal.
    #[doc(hidden)]
    pub correl_id: Option<String>,
    #[doc(hidden)]
    pub sub_user_data: Option<String>,
    /// In tenths of a second.
    #[doc(hidden)]
    pub expiry: Option<u64>,
    pub(crate) user_data: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub sub_level: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) new_publications_only: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub on_request: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub accounting_token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub appl_identity_data: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub pubsub_properties: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub allow: Vec<String>,
    #[serde(skip)]
    pub(crate) owner: Option<u64>,
}

/// A subscription that names no destination has a queue of its own name.
#[doc(hidden)]
#[inline]
pub fn subscription_queue<'s>(destination: &'s str, name: &'s str) -> &'s str {
    if destination.is_empty() { name } else { destination }
}

impl Subscription {
    /// Makes it a consumer's own. Its errors withhold a publication from it alone, whatever the options
    /// say, and its work is counted with that of `owner`'s others. No state file keeps that.
    #[doc(hidden)]
    pub fn isolated(self, owner: &str) -> Subscription {
        Subscription { owner: Some(hash_bytes(owner.as_bytes())), ..self }
    }
}

/// Writes builder methods that each set one optional field.
macro_rules! setters {
    ($($(#[$doc:meta])* $field:ident: $kind:ty;)*) => {$(
        $(#[$doc])*
        pub fn $field(mut self, $field: $kind) -> Self {
            self.$field = Some($field.into());
            self
        }
    )*};
}
pub(crate) use setters;

impl Subscription {
    /// A subscription to `#` without a selector.
    ///
    /// The name must be unique. One that is not durable may have the empty name.
    pub fn new(name: impl Into<String>) -> Subscription {
        Subscription { name: name.into(), ..Subscription::default() }
    }

    /// The name given to [`new`](Subscription::new).
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Either is empty if it is not given.
    #[doc(hidden)]
    pub fn destination_and_manager(&self) -> (&str, &str) {
        let [queue, manager] = [&self.destination, &self.queue_manager].map(Option::as_deref);
        (queue.unwrap_or_default(), manager.unwrap_or_default())
    }

    setters! {
        /// The topic string, which may hold wildcards.
        topic: impl Into<String>;
        /// The name of a topic object, whose string goes before [`topic`](Subscription::topic).
        topic_object: impl Into<String>;
        /// The wildcard scheme.
        scheme: Scheme;
        /// An SQL92 selector or an ESQL content filter. A blank one takes everything.
        selector: impl Into<String>;
        /// The queue that the host puts this subscription's copies to: 255 bytes at most.
        destination: impl Into<String>;
        /// The destination's queue manager.
        queue_manager: impl Into<String>;
        /// Whether it outlives [`close`](crate::Topics::close) and, with a state file, a restart.
        durable: bool;
        /// Whether it takes publications from other nodes.
        scope: Scope;
        /// The priority of its copies.
        priority: Priority;
        /// The persistence of its copies.
        persistence: Persistence;
        /// A text that comes back with each match (`USERDATA`).
        sub_user_data: impl Into<String>;
        /// 64 bits of the caller's that come back with each match.
        user_data: u64;
        /// Its level, 0 to 9 (`SUBLEVEL`). Of those that match, only the highest get a publication.
        sub_level: u8;
        /// Whether it goes without the publications that were retained before it.
        new_publications_only: bool;
        /// Whether it gets only what it [asks for](crate::Topics::request) (`REQONLY`).
        on_request: bool;
        /// The `ApplIdentityData` of its copies: 32 bytes at most (`PUBAPPID`).
        appl_identity_data: impl Into<String>;
        /// Whether its copies have the `mqps` folder, with the topic. `false` is `PSPROP(NONE)`.
        pubsub_properties: bool;
    }

    /// Keeps it although its selector has the [fault](trommel_selector::Warning::is_fault) with
    /// this code.
    pub fn allow(mut self, code: impl Into<String>) -> Subscription {
        self.allow.push(code.into());
        self
    }

    /// The selector's dialect. `None`, the default, chooses it from the text.
    pub fn dialect(mut self, dialect: impl Into<Option<Dialect>>) -> Subscription {
        self.dialect = dialect.into();
        self
    }

    /// The `CorrelId` of its copies: 24 bytes at most. Without it they keep the publisher's.
    pub fn correl_id(mut self, bytes: &[u8]) -> Subscription {
        self.correl_id = Some(encode_hex(bytes));
        self
    }

    /// The `AccountingToken` of its copies: 32 bytes at most (`PUBACCT`).
    pub fn accounting_token(mut self, bytes: &[u8]) -> Subscription {
        self.accounting_token = Some(encode_hex(bytes));
        self
    }

    /// How long it lives, rounded up to tenths of a second. Without it, until it is removed.
    pub fn expiry(mut self, lifetime: Duration) -> Subscription {
        self.expiry =
            Some(lifetime.as_nanos().div_ceil(100_000_000).try_into().unwrap_or(u64::MAX));
        self
    }
}
