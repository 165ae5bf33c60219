#![doc = include_str!("../README.md")]

mod analysis;
mod carry;
mod config;
mod counters;
mod decide;
mod edit;
mod engine;
mod explain;
mod inventory;
mod load;
mod mqsc;
mod outcome;
mod replay;
mod state;
#[cfg(feature = "durable")]
mod store;

pub use config::{Config, read_subscriptions};
pub use counters::Counters;
pub use decide::{Batch, Scratch};
pub use engine::Engine;
pub use explain::Explanation;
pub use load::Report;
pub use outcome::{Discarder, Fate, Outcome, Part, Problem, Put, PutKind};
pub use replay::Replay;
pub use trommel_definitions::{Focus, Ruling};
pub use trommel_message::{
    self as message, DefaultDomain, Domain, FieldError, Gzip, Message, Mqmd, Property, Reason,
};
#[cfg(feature = "proptest")]
pub use trommel_selector::strategies;
pub use trommel_selector::{self as selector, Clock, Dialect, List, ListType, Selector};
pub use trommel_topics as topics;
pub use trommel_topics::{
    Alias, Error, ErrorPolicy, PublishOptions, Scheme, Subscriber, Subscription,
    SubscriptionCounts, SubscriptionId, TopicObject, Warning,
};
pub use {
    trommel_models as models, trommel_replication as replication, trommel_routing as routing,
};

/// Plumbing for the other trommel crates. It may change in any release.
#[doc(hidden)]
pub mod internal {

    pub use crate::analysis::{Answer, Census, Comparison, Fates, Step};
    pub use crate::config::{Destination, Outline, SelectorSettings};
    pub use crate::inventory::Inventory;
    pub use crate::outcome::Serial;
    #[cfg(feature = "durable")]
    pub use crate::store::{remove_stored, stored_subscriptions};
}
