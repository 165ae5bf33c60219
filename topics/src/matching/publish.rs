//! Matching one publication against a snapshot.

use std::cell::OnceCell;

use ahash::AHashSet;
use trommel_definitions::internal::error;
use trommel_message::Reason;
use trommel_message::internal::{Quoted, Scalar, Shrink, View};
use trommel_selector::internal::{Key, Session, Syntax, Walk};

use crate::matching::address::{Address, Occasion};
use crate::matching::pattern::check_length;
use crate::matching::search::{Search, SelectionWork};
use crate::objects::inherited::Attributes;
use crate::options::Publisher;
use crate::psc::Publish;
use crate::retained::replay::IS_RETAINED;
use crate::retained::store::Arrival;
use crate::state::snapshot::Snapshot;
use crate::{Error, Publication, PublishOptions, Scope};

/// Reusable storage for [`Snapshot::publish`].
#[derive(Default)]
#[doc(hidden)]
pub struct PublishWork {
    walk: Walk,
    selection: SelectionWork,
    plain: Vec<u64>,
}

impl Snapshot {
    /// Fills `out`, which must be clear. It runs before anything else reads the body.
    #[inline]
    pub fn publish(
        &self,
        session: &Session<'_>,
        options: &PublishOptions<'_>,
        work: &mut PublishWork,
        out: &mut Publication,
    ) {
        let (view, mut is_first) = (session.view(), true);
        work.selection.begin_message();
        let publish = |address: Address<'_>, is_command| {
            let answered: Option<AHashSet<u64>> = (!is_first).then(|| out.answered().collect());
            (is_first, out.terms.is_command) = (false, is_command);
            self.publish_to(Address { answered: answered.as_ref(), ..address }, session, work, out)
        };
        let result = match self.passes_over(view) {
            true => Ok(()),
            false => self.for_each_address(view, options, publish),
        };
        conclude(result, session, out);
        if out.is_to_be_retained() {
            out.last_id_seen = self.last_id;
            if let Err(refusal) = self.check_room(out, view.size()) {
                out.refuse(refusal.reason(), refusal.text());
            }
        }
        if options.warns_if_unmatched && out.reason() == Reason::NONE && out.goes_nowhere() {
            out.warning = Reason::NO_SUBS_MATCHED;
        }
    }

    /// Where topics are not used, a broken header is no business of theirs.
    #[inline]
    pub(crate) fn passes_over(&self, view: &View<'_>) -> bool {
        let message = view.message();
        message.topic().is_none()
            && self.subscriptions.parts().is_empty()
            && self.proxies.parts().is_empty()
            && self.tree.objects.is_empty()
            && self.aliases.is_empty()
            && !(message.retain() || Publish::asks_to_retain(view))
    }

    /// Checks that the topic may be published to, and lets it choose the body's parser.
    #[inline]
    pub(crate) fn admit(
        &self,
        address: &Address<'_>,
        view: &View<'_>,
    ) -> Result<&Attributes, Error> {
        if let Some(topic) = address.topic {
            check_length(topic)?;
            if topic.is_empty() {
                return Err(error(Reason::UNKNOWN_OBJECT_NAME, "the topic string is empty"));
            }
            if topic.starts_with("$SYS/MQ/") {
                let text = "topics under `$SYS/MQ/` are the queue manager's own";
                return Err(error(Reason::ADMIN_TOPIC_STRING_ERROR, text));
            }
        }
        if address.options.route.contains(&self.options.node_name.as_str()) {
            return Err(self.looped());
        }
        let attributes = self.tree.at(address.topic);
        // A message without a topic may be ordinary queue traffic, which no topic object governs.
        if let (Some(object), Some(_), Publisher::Local) =
            (&attributes.publish_ban, address.topic, address.options.source)
        {
            let text = format!("topic object {} forbids publishing (PUB)", Quoted(object));
            return Err(error(Reason::PUT_INHIBITED, text));
        }
        if let Some(domain) = attributes.default_domain {
            view.set_default_domain(domain);
        }
        Ok(attributes)
    }

    #[cold]
    fn looped(&self) -> Error {
        let text = format!(
            "a publication has come back to node {}; remove the loop from the network",
            Quoted(&self.options.node_name)
        );
        log::error!("{text} [{}]", Reason::LOOPING_PUBLICATION);
        error(Reason::LOOPING_PUBLICATION, text)
    }

    #[inline]
    fn publish_to(
        &self,
        mut address: Address<'_>,
        session: &Session<'_>,
        work: &mut PublishWork,
        out: &mut Publication,
    ) -> Result<(), Error> {
        let attributes = self.admit(&address, session.view())?;
        if let Some(topic) = address.topic.filter(|_| address.alias.is_some()) {
            out.set_alias_topic(topic);
        }
        if address.retains {
            note_retention(&mut address, attributes, session.view(), out)?;
        }
        self.find_takers(&address, attributes, session, work, out)?;
        if !self.tree.objects.is_empty() && out.goes_nowhere() {
            out.set_unwanted_under(&attributes.object);
        }
        Ok(())
    }

    /// A retained publication was admitted when it was published.
    pub(crate) fn replay_to(
        &self,
        address: &Address<'_>,
        session: &Session<'_>,
        work: &mut PublishWork,
        out: &mut Publication,
    ) {
        let (attributes, view) = (self.tree.at(address.topic), session.view());
        work.selection.begin_message();
        attributes.default_domain.inspect(|&domain| view.set_default_domain(domain));
        out.terms.is_command = Publish::is_in(view);
        conclude(self.find_takers(address, attributes, session, work, out), session, out);
    }

    fn find_takers(
        &self,
        address: &Address<'_>,
        attributes: &Attributes,
        session: &Session<'_>,
        work: &mut PublishWork,
        out: &mut Publication,
    ) -> Result<(), Error> {
        let md = session.view().message().md();
        out.terms.take(attributes, address.alias, md, address.answered.is_none());
        out.terms.is_replay = address.occasion != Occasion::Live;
        out.terms.keeps_reports = self.options.keep_reports;
        let topic = address.topic.unwrap_or("");
        let mut key = Key::new(Syntax::MQ, topic.as_bytes(), &mut work.walk);
        let now = OnceCell::new();
        out.is_published |= address.topic.is_some();
        for part in self.subscriptions.parts() {
            let table = part.segment();
            let is_choosy = table.has_conditions
                || address.is_choosy()
                || (table.has_levels && address.level < 9);
            out.has_levels |= table.has_levels;
            let roster = out.enrol(&table.roster);
            let search = Search { state: self, address, part, table, roster, now: &now, is_choosy };
            work.plain.clear_and_shrink();
            table.find(&mut key, |group| {
                out.is_published = out.is_published
                    || table.members(group).any(|(_, record)| part.is_live(record.position));
                table.list_without_selector(group, &mut work.plain);
                table.for_each_index(group, |index, records| {
                    search.select(index, records, session, &mut work.selection, out)
                });
            });
            let plain = table.in_order(&mut work.plain);
            match search.admits_all() {
                true => out.add_subscribers(roster, plain),
                false => out
                    .add_subscribers(roster, plain.filter(|&at| search.admits(search.record(at)))),
            }
        }
        let may_leave = attributes.pub_scope == Scope::All && !address.options.is_local_only;
        let has_way_out = attributes.cluster.is_some() || !self.proxies.parts().is_empty();
        match may_leave && has_way_out && address.level > 0 {
            true => self.forward(&mut key, address, attributes, out),
            false => Ok(()),
        }
    }
}

#[inline]
fn conclude(result: Result<(), Error>, session: &Session<'_>, out: &mut Publication) {
    match (result, session.exhausted()) {
        (Ok(()), None) => out.finish(),
        (Err(refusal), _) => out.refuse(refusal.reason(), refusal.text()),
        (_, Some(limit)) => out.refuse(limit.reason(), limit.text()),
    }
}

#[cold]
fn note_retention(
    address: &mut Address<'_>,
    attributes: &Attributes,
    view: &View<'_>,
    out: &mut Publication,
) -> Result<(), Error> {
    let missing = || error(Reason::TOPIC_STRING_ERROR, "a retained publication needs a topic");
    let (topic, options) = (address.topic.ok_or_else(missing)?, address.options);
    let arrival = Arrival {
        via_cluster: options.source == Publisher::Cluster,
        neighbour: if let Publisher::Neighbour(name) = options.source {
            Some(name.into())
        } else {
            None
        },
        route: options.route.iter().map(|&node| node.into()).collect(),
        is_local_only: options.is_local_only || attributes.pub_scope == Scope::Qmgr,
    };
    out.add_retained(topic, arrival);
    if options.source != Publisher::Local
        && view.property(IS_RETAINED.as_bytes()) == Scalar::Boolean(true)
    {
        address.occasion = Occasion::RemoteReplay;
    }
    Ok(())
}
