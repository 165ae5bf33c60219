#![doc = include_str!("../README.md")]

mod explain;
mod matching;
mod objects;
mod options;
mod outcome;
mod provider;
mod proxies;
mod psc;
mod retained;
mod state;
mod subscriptions;
mod tally;
mod topics;

pub use objects::alias::Alias;
pub use objects::definition::{ClusterRoute, DeliveryRule, ProxySub, TopicObject, WildcardRule};
pub use options::{ErrorPolicy, Options, PublishOptions};
pub use outcome::failure::Failure;
pub use outcome::publication::Publication;
pub use outcome::subscriber::{Forward, Subscriber};
pub use provider::Provider;
pub use proxies::network::{Proxy, ProxyAction};
pub use psc::{Completion, Reply};
pub use retained::replay::Replay;
pub use subscriptions::definition::{
    Persistence, Priority, Scheme, Scope, Subscription, SubscriptionId,
};
pub use subscriptions::life_cycle::{OpenMode, Opened};
pub use subscriptions::stored::SubscriptionInfo;
pub use tally::SubscriptionCounts;
pub use topics::{Scratch, Topics};
pub use trommel_definitions::{Error, Explanation, Warning};
pub use trommel_message::{self as message, DefaultDomain, FieldError, Message, Mqmd, Reason};
#[cfg(feature = "proptest")]
pub use trommel_selector::strategies;
pub use trommel_selector::{
    self as selector, CompileOptions, Dialect, MatchError, Selector, Settings,
};

/// Plumbing for the other trommel crates. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::matching::publish::PublishWork;
    pub use crate::psc::Conditions;
    pub use crate::retained::store::Held;
    pub use crate::state::reconfigure::Reconfiguration;
    pub use crate::state::snapshot::Snapshot;
    pub use crate::subscriptions::definition::subscription_queue;
    pub use crate::subscriptions::journal::{Content, Journal, Stored};
    pub use crate::tally::{Ledger, Sheets};
    pub use crate::topics::Owner;
}
