//! The terms on which a publication's copies are made.

use trommel_message::Mqmd;

use crate::objects::inherited::Attributes;
use crate::{Alias, DeliveryRule};

/// What the topic's attributes make of this message.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Terms {
    pub rule: DeliveryRule,
    pub use_dlq: bool,
    pub is_persistent: bool,
    pub default_priority: u8,
    pub cap_expiry: Option<i32>,
    pub keeps_reports: bool,
    /// Whether it is a `psc` Publish command.
    pub is_command: bool,
    pub is_replay: bool,
}

impl Terms {
    /// Of several topics the first gives the defaults, and the strictest the rule.
    #[inline]
    pub fn take(&mut self, topic: &Attributes, alias: Option<&Alias>, md: &Mqmd, is_first: bool) {
        if is_first {
            self.is_persistent = match md.persistence() {
                stated @ (0 | 1) => stated == 1,
                _ => {
                    alias.and_then(|it| it.default_persistence).unwrap_or(topic.default_persistence)
                }
            };
            self.use_dlq = topic.use_dlq;
            self.default_priority =
                alias.and_then(|it| it.default_priority).unwrap_or(topic.default_priority);
        }
        let caps = [self.cap_expiry, topic.cap_expiry, alias.and_then(|it| it.cap_expiry)];
        self.cap_expiry = caps.into_iter().flatten().filter(|&tenths| tenths > 0).min();
        self.rule = self.rule.max(match self.is_persistent {
            true => topic.persistent_delivery,
            false => topic.non_persistent_delivery,
        });
    }

    /// The `Expiry` of a message's copies.
    #[inline]
    pub fn expiry_of(&self, md: &Mqmd) -> i32 {
        let is_lower = |&cap: &i32| md.expiry() < 0 || cap < md.expiry();
        self.cap_expiry.filter(is_lower).unwrap_or(md.expiry())
    }

    #[inline]
    pub fn requires(&self, is_durable: bool) -> bool {
        self.rule == DeliveryRule::All || (self.rule == DeliveryRule::AllDurable && is_durable)
    }
}
