//! A subscription as C asks for it.

use std::time::Duration;

use trommel_engine::topics::{Persistence, Priority, Scheme, Scope, Subscription};

use crate::boundary::error::Failure;
use crate::boundary::sized::SizePrefixed;
use crate::boundary::text::trommel_text;
use crate::boundary::{check_flags, choose};
use crate::selector::options::{DIALECTS, trommel_dialect};

/// Switches for a subscription, to be joined with `|`.
pub type trommel_subscription_flags = u32;

/// It outlives being closed and, with a state file, a restart. It needs a name.
pub const TROMMEL_SUBSCRIPTION_DURABLE: trommel_subscription_flags = 1;
/// It takes publications from this node only, and causes no proxy (MQSO_SCOPE_QMGR).
pub const TROMMEL_SUBSCRIPTION_LOCAL_ONLY: trommel_subscription_flags = 2;
/// In its topic `*` and `?` are the wildcards, not `#` and `+` (MQSO_WILDCARD_CHAR).
pub const TROMMEL_SUBSCRIPTION_CHAR_WILDCARDS: trommel_subscription_flags = 4;
/// It goes without the publications that were retained before it (MQSO_NEW_PUBLICATIONS_ONLY).
pub const TROMMEL_SUBSCRIPTION_NEW_ONLY: trommel_subscription_flags = 8;
/// It gets only what trommel_engine_request gives (MQSO_PUBLICATIONS_ON_REQUEST).
pub const TROMMEL_SUBSCRIPTION_ON_REQUEST: trommel_subscription_flags = 16;
/// The bytes of its copies have no `mqps` folder, as with PSPROP(NONE).
pub const TROMMEL_SUBSCRIPTION_NO_PROPERTIES: trommel_subscription_flags = 32;

/// A subscription's level: add 0 to 9 to this.
pub const TROMMEL_SUB_LEVEL: u32 = 100;

/// The priority of a subscription's copies (PUBPRTY).
pub type trommel_copy_priority = u32;

/// The publisher's or, when altering, what the subscription has.
pub const TROMMEL_PRIORITY_DEFAULT: trommel_copy_priority = 0;
/// The publisher's.
pub const TROMMEL_PRIORITY_AS_PUBLISHED: trommel_copy_priority = 1;
/// The destination queue's default.
pub const TROMMEL_PRIORITY_AS_QUEUE: trommel_copy_priority = 2;
/// A fixed priority: add 0 to 9 to this.
pub const TROMMEL_PRIORITY_FIXED: trommel_copy_priority = 100;

/// The persistence of a subscription's copies.
pub type trommel_copy_persistence = u32;

/// The publisher's or, when altering, what the subscription has.
pub const TROMMEL_PERSISTENCE_DEFAULT: trommel_copy_persistence = 0;
/// The publisher's.
pub const TROMMEL_PERSISTENCE_AS_PUBLISHED: trommel_copy_persistence = 1;
/// The destination queue's default.
pub const TROMMEL_PERSISTENCE_AS_QUEUE: trommel_copy_persistence = 2;
/// Always persistent.
pub const TROMMEL_PERSISTENCE_ALWAYS: trommel_copy_persistence = 3;
/// Never persistent.
pub const TROMMEL_PERSISTENCE_NEVER: trommel_copy_persistence = 4;

const PRIORITIES: [(trommel_copy_priority, Option<Priority>); 3] = [
    (TROMMEL_PRIORITY_DEFAULT, None),
    (TROMMEL_PRIORITY_AS_PUBLISHED, Some(Priority::AsPublished)),
    (TROMMEL_PRIORITY_AS_QUEUE, Some(Priority::AsQueue)),
];

const PERSISTENCES: [(trommel_copy_persistence, Option<Persistence>); 5] = [
    (TROMMEL_PERSISTENCE_DEFAULT, None),
    (TROMMEL_PERSISTENCE_AS_PUBLISHED, Some(Persistence::AsPublished)),
    (TROMMEL_PERSISTENCE_AS_QUEUE, Some(Persistence::AsQueue)),
    (TROMMEL_PERSISTENCE_ALWAYS, Some(Persistence::Persistent)),
    (TROMMEL_PERSISTENCE_NEVER, Some(Persistence::NotPersistent)),
];

/// A topic pattern, a selector and a destination: what MQSD holds.
#[repr(C)]
pub struct trommel_subscription {
    /// Set by TROMMEL_INIT.
    size: usize,
    /// Unique in the engine. One that is not durable needs none.
    name: trommel_text,
    /// The topic string, which may hold wildcards: `#` by default.
    topic: trommel_text,
    /// The name of a topic object, whose string goes before `topic`.
    topic_object: trommel_text,
    /// An SQL92 selector or an ESQL content filter. The engine's configuration gives its namespaces.
    selector: trommel_text,
    /// The queue that the host puts its copies to.
    destination: trommel_text,
    /// That queue's queue manager.
    queue_manager: trommel_text,
    /// A text that comes back with each delivery (USERDATA).
    sub_user_data: trommel_text,
    /// The `CorrelId` of its copies: any 24 bytes or fewer. By default they keep the publisher's.
    correl_id: trommel_text,
    /// 64 bits of the caller's that come back with each delivery.
    user_data: u64,
    /// How long it lives, in tenths of a second. By default, until it is removed.
    expiry: u64,
    /// Switches.
    flags: trommel_subscription_flags,
    /// The selector's language.
    dialect: trommel_dialect,
    /// The priority of its copies.
    priority: trommel_copy_priority,
    /// The persistence of its copies.
    persistence: trommel_copy_persistence,
    /// The `AccountingToken` of its copies: any 32 bytes or fewer (PUBACCT).
    accounting_token: trommel_text,
    /// The `ApplIdentityData` of its copies: 32 bytes at most (PUBAPPID).
    appl_identity_data: trommel_text,
    /// TROMMEL_SUB_LEVEL plus its level, which is 1 by default. Of the subscriptions that match,
    /// only those on the highest level get a publication.
    level: u32,
    /// Zero.
    reserved: u32,
}

// SAFETY: it starts with `size`, and holds only integers and raw pointers.
unsafe impl SizePrefixed for trommel_subscription {}

/// Applies a builder method if there is a value for it.
trait With: Sized {
    fn with<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl With for Subscription {}

impl trommel_subscription {
    /// What C left at zero stays unset, so that altering leaves it alone.
    pub(crate) fn to_rust(&self) -> Result<Subscription, Failure> {
        let known = TROMMEL_SUBSCRIPTION_DURABLE
            | TROMMEL_SUBSCRIPTION_LOCAL_ONLY
            | TROMMEL_SUBSCRIPTION_CHAR_WILDCARDS
            | TROMMEL_SUBSCRIPTION_NEW_ONLY
            | TROMMEL_SUBSCRIPTION_ON_REQUEST
            | TROMMEL_SUBSCRIPTION_NO_PROPERTIES;
        check_flags(self.reserved, 0, "reserved")?;
        let level = match self.level.checked_sub(TROMMEL_SUB_LEVEL) {
            Some(level @ 0..=9) => Some(level as u8),
            _ => choose(self.level, &[(0, None)], "level")?,
        };
        let token =
            Some(self.accounting_token.bytes("accounting_token")?).filter(|it| !it.is_empty());
        check_flags(self.flags, known, "flags")?;
        let has = |flag| self.flags & flag != 0;
        let priority = match self.priority.checked_sub(TROMMEL_PRIORITY_FIXED) {
            Some(fixed @ 0..=9) => Some(Priority::Fixed(fixed as u8)),
            _ => choose(self.priority, &PRIORITIES, "priority")?,
        };
        let correl_id = Some(self.correl_id.bytes("correl_id")?).filter(|id| !id.is_empty());
        let expiry = Duration::from_millis(self.expiry.saturating_mul(100));
        Ok(Subscription::new(self.name.str("name")?)
            .with(self.topic.optional("topic")?, Subscription::topic)
            .with(self.topic_object.optional("topic_object")?, Subscription::topic_object)
            .with(self.selector.optional("selector")?, Subscription::selector)
            .with(self.destination.optional("destination")?, Subscription::destination)
            .with(self.queue_manager.optional("queue_manager")?, Subscription::queue_manager)
            .with(self.sub_user_data.optional("sub_user_data")?, Subscription::sub_user_data)
            .with(token, Subscription::accounting_token)
            .with(
                self.appl_identity_data.optional("appl_identity_data")?,
                Subscription::appl_identity_data,
            )
            .with(level, Subscription::sub_level)
            .with(
                has(TROMMEL_SUBSCRIPTION_NEW_ONLY).then_some(true),
                Subscription::new_publications_only,
            )
            .with(has(TROMMEL_SUBSCRIPTION_ON_REQUEST).then_some(true), Subscription::on_request)
            .with(
                has(TROMMEL_SUBSCRIPTION_NO_PROPERTIES).then_some(false),
                Subscription::pubsub_properties,
            )
            .with(correl_id, Subscription::correl_id)
            .with(Some(self.user_data).filter(|&data| data != 0), Subscription::user_data)
            .with(Some(expiry).filter(|expiry| !expiry.is_zero()), Subscription::expiry)
            .with(has(TROMMEL_SUBSCRIPTION_DURABLE).then_some(true), Subscription::durable)
            .with(has(TROMMEL_SUBSCRIPTION_LOCAL_ONLY).then_some(Scope::Qmgr), Subscription::scope)
            .with(
                has(TROMMEL_SUBSCRIPTION_CHAR_WILDCARDS).then_some(Scheme::Char),
                Subscription::scheme,
            )
            .with(priority, Subscription::priority)
            .with(
                choose(self.persistence, &PERSISTENCES, "persistence")?,
                Subscription::persistence,
            )
            .dialect(choose(self.dialect, &DIALECTS, "dialect")?))
    }
}
