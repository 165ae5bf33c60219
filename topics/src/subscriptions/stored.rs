//! A subscription as it is stored: 64 bytes and one text, since there may be millions.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use trommel_definitions::internal::error;
use trommel_message::Reason;
use trommel_message::internal::hash_bytes;
use trommel_selector::{Clock, Dialect, Selector};

use crate::matching::pattern::{Pattern, is_too_long};
use crate::objects::inherited::Blocks;
use crate::subscriptions::label::{
    ACCOUNTING_TOKEN, CORREL_ID, ISOLATED, Label, NEW_ONLY, NO_PROPERTIES, ON_REQUEST, Shape,
};
use crate::{Error, Options, Priority, Scheme, Scope, Subscription, SubscriptionId};

/// What marks a subscription as made by a `psc` command.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Registration {
    /// Who alone may change it. `None` for anybody.
    pub user: Option<String>,
    /// Who made it, if anybody may change it and its host holds users to account.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub maker: Option<String>,
}

impl Registration {
    pub fn answerable_user(&self) -> Option<&str> {
        self.user.as_deref().or(self.maker.as_deref())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Extras {
    pub blocks: Option<Arc<Blocks>>,
    /// In tenths of a second.
    pub lifetime: Option<u64>,
    /// In milliseconds since 1970.
    pub expires_at: Option<u64>,
    pub registration: Option<Registration>,
    /// A hash of whose work its selector counts as, if it is a consumer's own.
    pub owner: Option<u64>,
}

pub(crate) fn milliseconds(clock: &Clock) -> u64 {
    let since = clock.now().duration_since(UNIX_EPOCH).unwrap_or(Duration::ZERO);
    since.as_millis().try_into().unwrap_or(u64::MAX)
}

#[derive(Clone)]
pub(crate) struct LiveSubscription {
    pub id: u64,
    pub user_data: u64,
    /// The label, then the topic string.
    pub text: Arc<str>,
    pub selector: Option<Selector>,
    pub extras: Option<Arc<Extras>>,
    pub shape: Shape,
    pub scheme: Scheme,
    pub scope: Scope,
    /// Defined by the configuration, so a reload replaces it and no state file keeps it.
    pub is_configured: bool,
}

impl LiveSubscription {
    /// Takes everything but the topic and the selector from `wanted`. The id is still to be set.
    pub fn new(
        wanted: &Subscription,
        topic: &str,
        selector: Option<Selector>,
        clock: &Clock,
    ) -> Result<LiveSubscription, Error> {
        let [queue, manager, data] =
            [&wanted.destination, &wanted.queue_manager, &wanted.sub_user_data]
                .map(|text| text.as_deref().unwrap_or(""));
        let is_durable = wanted.durable == Some(true);
        let priority = wanted.priority.unwrap_or_default();
        let (level, is_on_request) =
            (wanted.sub_level.unwrap_or(1), wanted.on_request == Some(true));
        let faults = [
            (
                is_too_long(&wanted.name),
                Reason::SUB_NAME_ERROR,
                "the name has more than 10,240 characters",
            ),
            (
                is_durable && wanted.name.is_empty(),
                Reason::SUB_NAME_ERROR,
                "a durable subscription needs a name",
            ),
            (
                queue.len().max(manager.len()) > 255,
                Reason::INVALID_DESTINATION,
                "the destination's name has more than 255 bytes",
            ),
            (
                is_too_long(data),
                Reason::SUB_USER_DATA_ERROR,
                "the user data has more than 10,240 characters",
            ),
            (
                matches!(priority, Priority::Fixed(10..)),
                Reason::PRIORITY_ERROR,
                "the priority must be 0 to 9",
            ),
            (wanted.expiry == Some(0), Reason::EXPIRY_ERROR, "the expiry must be more than 0"),
            (level > 9, Reason::OPTIONS_ERROR, "`sub_level` must be 0 to 9"),
            (
                is_on_request && wanted.new_publications_only == Some(true),
                Reason::OPTIONS_ERROR,
                "`on_request` and `new_publications_only` exclude each other",
            ),
            (
                is_on_request && level > 1,
                Reason::OPTIONS_ERROR,
                "`on_request` needs a `sub_level` of 0 or 1, since replays are made on level 1",
            ),
        ];
        if let Some((_, reason, text)) = faults.into_iter().find(|fault| fault.0) {
            return Err(error(reason, text));
        }
        let (shape, label) = Shape::of(wanted, [&wanted.name, queue, manager, data])?;
        let end = |tenths: u64| milliseconds(clock).saturating_add(tenths.saturating_mul(100));
        let extras = (wanted.expiry.is_some() || wanted.owner.is_some()).then(|| Extras {
            lifetime: wanted.expiry,
            expires_at: wanted.expiry.map(end),
            owner: wanted.owner,
            ..Extras::default()
        });
        Ok(LiveSubscription {
            id: 0,
            user_data: wanted.user_data.unwrap_or(0),
            text: (label + topic).into(),
            selector,
            extras: extras.map(Arc::new),
            shape,
            scheme: wanted.scheme.unwrap_or_default(),
            scope: wanted.scope.unwrap_or_default(),
            is_configured: false,
        })
    }

    #[inline]
    pub fn label(&self) -> Label<'_> {
        Label { shape: &self.shape, text: &self.text }
    }

    pub fn name(&self) -> &str {
        self.label().name()
    }

    pub fn topic(&self) -> &str {
        &self.text[self.shape.label_length()..]
    }

    pub fn pattern(&self) -> Pattern<'_> {
        Pattern::new(self.topic(), self.scheme)
    }

    pub fn selector_text(&self) -> Option<&str> {
        self.selector.as_ref().map(Selector::text)
    }

    pub fn is_content_filter(&self) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.dialect() == Dialect::Esql)
    }

    pub fn extras_mut(&mut self) -> &mut Extras {
        Arc::make_mut(self.extras.get_or_insert_default())
    }

    pub fn blocks(&self) -> Option<&Blocks> {
        self.extras.as_ref()?.blocks.as_deref()
    }

    pub fn expires_at(&self) -> Option<u64> {
        self.extras.as_ref()?.expires_at
    }

    pub fn lifetime(&self) -> Option<u64> {
        self.extras.as_ref()?.lifetime
    }

    pub fn registration(&self) -> Option<&Registration> {
        self.extras.as_ref()?.registration.as_ref()
    }

    /// Marks it as made by a `psc` command.
    pub fn register(&mut self, registration: Registration, options: &Options) {
        if options.isolates_registrations {
            let owner = registration.answerable_user().unwrap_or(self.label().queue());
            self.extras_mut().owner = Some(hash_bytes(owner.as_bytes()));
            self.shape.isolate();
        }
        self.extras_mut().registration = Some(registration);
    }

    pub fn owner(&self) -> Option<u64> {
        self.extras.as_ref()?.owner
    }

    pub fn is_isolated(&self) -> bool {
        self.shape.has(ISOLATED)
    }

    pub fn has_expired(&self, clock: &Clock) -> bool {
        self.expires_at().is_some_and(|end| end <= milliseconds(clock))
    }

    /// Whether a local publication on a matching topic might still pass it by.
    pub fn is_conditional(&self) -> bool {
        self.blocks().is_some() || self.expires_at().is_some() || self.shape.has(ON_REQUEST)
    }

    /// Whether it is owed the retained publications when it is made.
    pub fn wants_replay(&self) -> bool {
        !self.shape.has(NEW_ONLY | ON_REQUEST) && self.shape.level <= 1
    }

    pub fn belongs_in_journal(&self) -> bool {
        self.shape.is_durable && !self.is_configured
    }

    pub fn same_as(&self, other: &LiveSubscription) -> bool {
        let plain =
            |entry: &LiveSubscription| (entry.user_data, entry.shape, entry.scheme, entry.scope);
        let same_selector = match (&self.selector, &other.selector) {
            (Some(own), Some(other)) => {
                (own.text(), own.dialect(), own.options())
                    == (other.text(), other.dialect(), other.options())
            }
            (own, other) => own.is_none() && other.is_none(),
        };
        plain(self) == plain(other)
            && self.text == other.text
            && self.extras == other.extras
            && same_selector
    }

    /// What would make this entry again.
    pub fn definition(&self) -> Subscription {
        let label = self.label();
        let unless_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        Subscription {
            name: label.name().to_owned(),
            topic: Some(self.topic().to_owned()),
            topic_object: None,
            scheme: Some(self.scheme),
            selector: self.selector_text().map(str::to_owned),
            dialect: self.selector.as_ref().map(Selector::dialect),
            destination: unless_empty(label.queue()),
            queue_manager: unless_empty(label.manager()),
            durable: Some(self.shape.is_durable),
            scope: Some(self.scope),
            priority: Some(self.shape.priority),
            persistence: Some(self.shape.persistence),
            correl_id: label.digits(CORREL_ID).map(str::to_owned),
            sub_user_data: unless_empty(label.data()),
            expiry: self.lifetime(),
            user_data: Some(self.user_data),
            sub_level: Some(self.shape.level).filter(|&level| level != 1),
            new_publications_only: self.shape.has(NEW_ONLY).then_some(true),
            on_request: self.shape.has(ON_REQUEST).then_some(true),
            accounting_token: label.digits(ACCOUNTING_TOKEN).map(str::to_owned),
            appl_identity_data: label.appl_identity_data(),
            pubsub_properties: self.shape.has(NO_PROPERTIES).then_some(false),
            allow: Vec::new(),
            owner: self.owner(),
        }
    }
}

/// A subscription as it was when it was looked up.
#[derive(Clone)]
pub struct SubscriptionInfo(pub(crate) LiveSubscription);

impl SubscriptionInfo {
    /// Its id.
    pub fn id(&self) -> SubscriptionId {
        SubscriptionId(self.0.id)
    }

    /// Its name, which may be empty.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Its whole topic string, any topic object's part included.
    pub fn topic(&self) -> &str {
        self.0.topic()
    }

    /// Its compiled selector.
    pub fn selector(&self) -> Option<&Selector> {
        self.0.selector.as_ref()
    }

    /// Its destination queue, which may be empty.
    pub fn destination(&self) -> &str {
        self.0.label().queue()
    }

    /// The destination's queue manager, which may be empty.
    pub fn queue_manager(&self) -> &str {
        self.0.label().manager()
    }

    /// Whether it is durable.
    pub fn is_durable(&self) -> bool {
        self.0.shape.is_durable
    }

    /// Whether it gets only what it asks for.
    pub fn is_on_request(&self) -> bool {
        self.0.shape.has(ON_REQUEST)
    }

    /// Whether a consumer made it by a request of its own.
    #[doc(hidden)]
    pub fn is_isolated(&self) -> bool {
        self.0.is_isolated()
    }

    /// The caller's 64 bits.
    pub fn user_data(&self) -> u64 {
        self.0.user_data
    }

    /// All its attributes, to serialise or to subscribe with elsewhere.
    pub fn definition(&self) -> Subscription {
        self.0.definition()
    }
}

impl fmt::Debug for SubscriptionInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SubscriptionInfo").field(&self.id()).field(&self.definition()).finish()
    }
}
