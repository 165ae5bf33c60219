//! The topics that a message is published to, and who is passed by on them.

use std::borrow::Cow;
use std::cell::OnceCell;

use ahash::AHashSet;
use trommel_definitions::internal::error;
use trommel_message::internal::View;
use trommel_message::{ContentError, Message, Reason};

use crate::matching::pattern::join;
use crate::options::Publisher;
use crate::psc::{Publish, Recipient};
use crate::state::snapshot::Snapshot;
use crate::subscriptions::label::{NEW_ONLY, ON_REQUEST};
use crate::subscriptions::stored::{LiveSubscription, milliseconds};
use crate::{Alias, Error, PublishOptions, Scope};

/// Each costs a whole match, and the sender chooses how many there are.
const MOST_TOPICS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    Live,
    /// Another node replays a publication that it has retained.
    RemoteReplay,
    Replay,
}

/// Why a subscription whose pattern matches is passed by.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Exclusion<'a> {
    /// With the string of the object that blocks.
    Blocked(&'a str),
    Expired,
    OutOfScope,
    IsPublisher,
    AnsweredBefore,
    AboveLevel,
    OnRequest,
    NewOnly,
}

/// One of the topics that a message is published to.
pub(crate) struct Address<'a> {
    /// `None` for a message without a topic.
    pub topic: Option<&'a str>,
    pub options: &'a PublishOptions<'a>,
    /// The publisher, if it does not want its own publication.
    pub not_for: Option<&'a Recipient>,
    /// The subscriptions that the message's earlier topics reached.
    pub answered: Option<&'a AHashSet<u64>>,
    /// The queue that the message was put to, if that gave the topic.
    pub alias: Option<&'a Alias>,
    pub level: u8,
    pub retains: bool,
    pub occasion: Occasion,
}

impl<'a> Address<'a> {
    #[inline]
    pub fn new(
        topic: Option<&'a str>,
        options: &'a PublishOptions<'a>,
        message: &Message<'_>,
    ) -> Address<'a> {
        let (level, retains, occasion) = (message.pub_level(), message.retain(), Occasion::Live);
        Address {
            topic,
            options,
            not_for: None,
            answered: None,
            alias: None,
            level,
            retains,
            occasion,
        }
    }

    /// Whether even a subscription that is not conditional may be passed by.
    #[inline]
    pub fn is_choosy(&self) -> bool {
        self.options.source != Publisher::Local
            || self.level == 0
            || self.not_for.is_some()
            || self.answered.is_some()
    }

    pub fn excludes(
        &self,
        entry: &LiveSubscription,
        state: &Snapshot,
        now: &OnceCell<u64>,
    ) -> Option<Exclusion<'_>> {
        let now = || *now.get_or_init(|| milliseconds(&state.settings().clock));
        let is_local_only = || {
            entry.scope == Scope::Qmgr
                || (state.tree.has_local_scopes
                    && state.tree.at(entry.pattern().prefix()).sub_scope == Scope::Qmgr)
        };
        if let Some((blocks, topic)) = entry.blocks().zip(self.topic)
            && let Some(blocker) = blocks.hiding(topic, entry.pattern().prefix())
        {
            Some(Exclusion::Blocked(blocker))
        } else if entry.shape.level > self.level {
            Some(Exclusion::AboveLevel)
        } else if entry.shape.has(ON_REQUEST) && self.occasion != Occasion::Replay {
            Some(Exclusion::OnRequest)
        } else if entry.shape.has(NEW_ONLY) && self.occasion == Occasion::RemoteReplay {
            Some(Exclusion::NewOnly)
        } else if entry.expires_at().is_some_and(|end| end <= now()) {
            Some(Exclusion::Expired)
        } else if self.options.source != Publisher::Local && is_local_only() {
            Some(Exclusion::OutOfScope)
        } else if self.not_for.is_some_and(|publisher| publisher.owns(entry)) {
            Some(Exclusion::IsPublisher)
        } else {
            self.answered.filter(|ids| ids.contains(&entry.id)).map(|_| Exclusion::AnsweredBefore)
        }
    }
}

/// The topics that a message's buffer or properties name, and any `psc` options.
fn topics_of<'v>(
    state: &'v Snapshot,
    view: &'v View<'_>,
) -> Result<(impl Iterator<Item = Result<Cow<'v, str>, Error>>, Publish), Error> {
    let unreadable = |cause: &ContentError| {
        if cause.reason() == Reason::CONTENT_ERROR {
            log::warn!("a publication's topic cannot be read: {cause} [{}]", cause.reason());
        }
        error(cause.reason(), cause.text())
    };
    let topics = view.topics().map_err(unreadable)?;
    let (prefix, command) = match view.message().topic() {
        Some(_) => (None, Publish::default()),
        None => Publish::read(view, &state.tree)?,
    };
    let topics = topics.enumerate().map(move |(count, topic)| match str::from_utf8(topic) {
        _ if count >= MOST_TOPICS => {
            Err(error(Reason::TOPIC_STRING_ERROR, "the command has more than 256 topics"))
        }
        Ok(topic) => Ok(prefix.map_or(topic.into(), |prefix| join(prefix, topic))),
        Err(_) => Err(error(Reason::TOPIC_STRING_ERROR, "the topic string is not UTF-8")),
    });
    Ok((topics, command))
}

impl Snapshot {
    /// Visits each topic that the message is published to, and one `None` if it has none.
    #[inline]
    pub(crate) fn for_each_address(
        &self,
        view: &View<'_>,
        options: &PublishOptions<'_>,
        mut visit: impl FnMut(Address<'_>, bool) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let message = view.message();
        let alias = match self.aliases.is_empty() || options.source != Publisher::Local {
            true => None,
            false => message.queue_name().and_then(|queue| self.aliases.get(queue)),
        };
        if let Some(alias) = alias {
            alias.admit()?;
            let topic = alias.topic(&self.tree)?;
            let shared =
                Some(&self.tree.at(Some(topic)).string).filter(|string| ***string == *topic);
            view.set_alias_topic(shared.map_or_else(|| topic.into(), Clone::clone));
            let address = Address::new(Some(topic), options, message);
            return visit(Address { alias: Some(alias), ..address }, false);
        }
        if message.topic().is_some() || !view.may_hold_topic() {
            return visit(Address::new(message.topic(), options, message), false);
        }
        let (mut topics, command) = topics_of(self, view)?;
        let options = &options.local_only(options.is_local_only || command.is_local);
        let mut visit = |topic: Option<&str>| {
            let (address, not_for) =
                (Address::new(topic, options, message), command.not_for.as_ref());
            let retains = address.retains || command.retains;
            visit(Address { not_for, retains, ..address }, command.is_given)
        };
        visit(topics.next().transpose()?.as_deref())?;
        topics.try_for_each(|topic| visit(Some(&topic?)))
    }
}
