//! One delivery of a publication: to a subscriber, or to another node.

use std::borrow::Cow;
use std::fmt;

use trommel_message::internal::PubSub;
use trommel_message::{FieldError, Message, Mqmd};

use crate::matching::segment::{Record, Roster};
use crate::subscriptions::label::{
    ACCOUNTING_TOKEN, APPL_IDENTITY_DATA, CORREL_ID, ISOLATED, Label, NO_PROPERTIES,
};
use crate::{Persistence, Priority, Publication, SubscriptionId};

/// A subscription that a publication matched, and the delivery that the host is to make.
#[derive(Clone, Copy)]
pub struct Subscriber<'a> {
    pub(super) record: &'a Record,
    pub(super) roster: &'a Roster,
    pub(super) publication: &'a Publication,
}

impl<'a> Subscriber<'a> {
    #[inline]
    fn label(&self) -> Label<'a> {
        self.roster.label(self.record)
    }

    /// The subscription's id.
    #[inline]
    pub fn id(&self) -> SubscriptionId {
        SubscriptionId(self.record.id)
    }

    /// The subscription's name.
    #[inline]
    pub fn name(&self) -> &'a str {
        self.label().name()
    }

    /// The caller's 64 bits.
    #[inline]
    pub fn user_data(&self) -> u64 {
        self.record.user_data
    }

    /// The subscription's text (`USERDATA`), which may be empty.
    #[inline]
    pub fn sub_user_data(&self) -> &'a str {
        self.label().data()
    }

    /// The queue to put the copy to. It is empty if the subscription named none.
    #[inline]
    pub fn destination(&self) -> &'a str {
        self.label().queue()
    }

    /// The destination's queue manager. It is empty for the local one.
    #[inline]
    pub fn queue_manager(&self) -> &'a str {
        self.label().manager()
    }

    /// Whether the subscription is durable.
    #[inline]
    pub fn is_durable(&self) -> bool {
        self.record.shape.is_durable
    }

    /// The subscription's level. One above 1 intercepts, and may publish again on a lower level.
    pub fn level(&self) -> u8 {
        self.record.shape.level
    }

    /// Whether a consumer made the subscription by a request of its own.
    #[doc(hidden)]
    pub fn is_isolated(&self) -> bool {
        self.record.shape.has(ISOLATED)
    }

    /// Whether the publication fails if this delivery does.
    #[inline]
    pub fn is_required(&self) -> bool {
        self.publication.terms.requires(self.is_durable())
    }

    /// The priority of its copies, if that does not depend on the message.
    #[doc(hidden)]
    pub fn fixed_priority(&self) -> Option<i32> {
        match self.record.shape.priority {
            Priority::Fixed(priority) => Some(priority.into()),
            _ => None,
        }
    }

    /// The descriptor to put the copy with, given the one that was published.
    ///
    /// Report options are cleared unless `keep_reports` is set, so that fan-out does not multiply
    /// COA and COD. So are `MsgId` (MQPUT makes a new one) and `BackoutCount`. Priority,
    /// persistence, `CorrelId`, `AccountingToken` and `ApplIdentityData` follow the subscription.
    /// The copy of a `psc` command is a datagram without a reply-to queue.
    pub fn md(&self, published: &Mqmd) -> Mqmd {
        let mut md = published.clone();
        self.change(&mut md);
        md
    }

    /// Turns the descriptor that was published into [`md`](Subscriber::md).
    #[doc(hidden)]
    #[inline]
    pub fn change(&self, md: &mut Mqmd) {
        const PRIORITY_AS_QUEUE: i32 = -1;
        const PERSISTENCE_AS_QUEUE: i32 = 2;
        let (shape, terms) = (&self.record.shape, &self.publication.terms);
        if !terms.keeps_reports || terms.is_command {
            md.set_report(0);
        }
        md.set_backout_count(0);
        md.set_expiry(terms.expiry_of(md));
        md.set_priority(match shape.priority {
            Priority::AsPublished if md.priority() < 0 => terms.default_priority.into(),
            Priority::AsPublished => md.priority(),
            Priority::AsQueue => PRIORITY_AS_QUEUE,
            Priority::Fixed(priority) => priority.into(),
        });
        md.set_persistence(match shape.persistence {
            Persistence::AsPublished => terms.is_persistent.into(),
            Persistence::AsQueue => PERSISTENCE_AS_QUEUE,
            Persistence::Persistent => 1,
            Persistence::NotPersistent => 0,
        });
        md.set_msg_id([]).expect("nothing fits any field");
        if terms.is_command || shape.has_stamps() {
            self.stamp(md).expect("each value fits its field");
        }
    }

    #[inline(never)]
    fn stamp(&self, md: &mut Mqmd) -> Result<(), FieldError> {
        const MQMT_DATAGRAM: i32 = 8;
        let label = self.label();
        if self.publication.terms.is_command {
            md.set_msg_type(MQMT_DATAGRAM);
            md.set_reply_to_q([])?;
            md.set_reply_to_q_mgr([])?;
        }
        label.bytes::<24>(CORREL_ID).map(|id| md.set_correl_id(id)).transpose()?;
        label.bytes::<32>(ACCOUNTING_TOKEN).map(|it| md.set_accounting_token(it)).transpose()?;
        if let Some(text) = label.bytes::<32>(APPL_IDENTITY_DATA) {
            md.set_appl_identity_data(text.map(|byte| if byte == 0 { b' ' } else { byte }))?;
        }
        Ok(())
    }

    /// What the copy has in its `mqps` folder.
    #[doc(hidden)]
    #[inline]
    pub fn pubsub(&self) -> PubSub<'a> {
        let user_data = Some(self.sub_user_data()).filter(|text| !text.is_empty());
        match self.record.shape.has(NO_PROPERTIES) {
            true => PubSub::Nothing,
            false => PubSub::Delivered {
                topic: self.publication.alias_topic(),
                user_data,
                is_retained: self.publication.terms.is_replay,
            },
        }
    }

    /// The descriptor and the bytes of the copy, as [`Message::to_mq`] gives them. The `mqps` folder
    /// also has the subscription's text or, for `PSPROP(NONE)`, is taken out.
    pub fn to_mq<'m>(
        &self,
        published: &'m Message<'_>,
    ) -> Result<(Mqmd, Cow<'m, [u8]>), FieldError> {
        let mut md = self.md(published.md());
        let (description, bytes) = published.copy(md.description(), self.pubsub())?;
        md.describe(description);
        Ok((md, bytes))
    }
}

impl fmt::Debug for Subscriber<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Subscriber").field(&self.id()).field(&self.name()).finish()
    }
}

/// A copy that the host is to send to another node.
#[derive(Clone, Copy, Debug)]
pub struct Forward<'a>(pub(super) Subscriber<'a>);

impl<'a> Forward<'a> {
    /// What to give [`Publication::settle`] if the copy cannot be sent.
    pub fn id(&self) -> SubscriptionId {
        self.0.id()
    }

    /// Whether the publication fails if the copy cannot be sent.
    pub fn is_required(&self) -> bool {
        self.0.is_required()
    }

    /// The descriptor to send the copy with. As for a subscriber, fan-out must not multiply reports.
    pub fn md(&self, published: &Mqmd) -> Mqmd {
        let mut md = published.clone();
        md.set_report(0);
        md.set_expiry(self.0.publication.terms.expiry_of(published));
        md
    }

    #[doc(hidden)]
    pub fn alias_topic(&self) -> Option<&'a str> {
        self.0.publication.alias_topic()
    }

    /// The node's name.
    pub fn node(&self) -> &'a str {
        self.0.name()
    }

    /// The cluster through which it goes, or `None` for a parent or child.
    pub fn cluster(&self) -> Option<&'a str> {
        Some(self.0.destination()).filter(|name| !name.is_empty())
    }
}
