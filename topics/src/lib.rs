#![doc = include_str!("../README.md")]

mod configure;
mod demand;
mod entry;
mod explain;
mod journal;
mod mqsc;
mod network;
mod object;
mod options;
mod pattern;
mod provider;
mod psc;
mod publication;
mod publish;
mod state;
mod subscribe;
mod subscription;
mod table;
mod topics;
mod tree;
mod trie;

pub use entry::SubscriptionInfo;
pub use explain::Explanation;
pub use network::{Proxy, ProxyAction};
pub use object::{DeliveryRule, ProxySub, TopicObject, WildcardRule};
pub use options::{ErrorPolicy, Options, PublishOptions};
pub use provider::Provider;
pub use psc::{Completion, Reply};
pub use publication::{Failure, Forward, Publication, Subscriber};
pub use subscribe::{OpenMode, Opened};
pub use subscription::{Persistence, Priority, Scheme, Scope, Subscription, SubscriptionId};
pub use topics::{Batch, Scratch, Topics};
pub use trommel_definitions::{Error, Warning};
pub use trommel_message::{Message, Mqmd, Reason};
pub use trommel_selector::Dialect;

/// Plumbing for the other trommel crates. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::configure::{Reconfiguration, reattach};
    pub use crate::journal::{Journal, Stored, restore};
    pub use crate::mqsc::{Import, Imported};
    pub use crate::publish::Work;
    pub use crate::state::Snapshot;
    pub use crate::trie::{Key, Level, Syntax, Trie, TrieBuilder, Walk};
}
