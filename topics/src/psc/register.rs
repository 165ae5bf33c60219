//! `RegSub`, `DeregSub` and `ReqUpdate`.

use std::hash::Hasher;

use trommel_definitions::internal::error;
use trommel_message::internal::StableHasher;
use trommel_message::{Mqmd, Reason};

use super::folder::{Folder, Recipient};
use super::{Conditions, missing};
use crate::matching::pattern::join;
use crate::objects::inherited::ObjectTree;
use crate::state::change::Change;
use crate::subscriptions::stored::{LiveSubscription, Registration};
use crate::{Error, Persistence, Replay, Scope, Subscription, SubscriptionId, Topics};

/// Left out are those for sets of identities.
const OPTIONS: [&str; 16] = [
    "AddName",
    "CorrelAsId",
    "DeregAll",
    "DupsOK",
    "FullResp",
    "InformIfRet",
    "Local",
    "NewPubsOnly",
    "NoAlter",
    "PubOnReqOnly",
    "VariableUserId",
    "None",
    "NonPers",
    "Pers",
    "PersAsPub",
    "PersAsQueue",
];

const PERSISTENCE: [(&str, Persistence); 4] = [
    ("NonPers", Persistence::NotPersistent),
    ("Pers", Persistence::Persistent),
    ("PersAsPub", Persistence::AsPublished),
    ("PersAsQueue", Persistence::AsQueue),
];

/// The queued interface has reason codes of its own for the same mistakes.
pub(super) fn in_command_terms(cause: Error) -> Error {
    let reason = match cause.reason() {
        Reason::TOPIC_STRING_ERROR | Reason::UNKNOWN_OBJECT_NAME => Reason::TOPIC_ERROR,
        Reason::SELECTOR_SYNTAX_ERROR
        | Reason::SELECTION_STRING_ERROR
        | Reason::SELECTOR_ALWAYS_FALSE => Reason::FILTER_ERROR,
        Reason::INVALID_DESTINATION => Reason::Q_NAME_ERROR,
        other => other,
    };
    cause.with_reason(reason)
}

/// What both commands have.
struct Request<'v> {
    folder: Folder<'v>,
    recipient: Recipient,
    user: String,
    /// Whole, sorted and distinct.
    topics: Vec<String>,
}

impl<'v> Request<'v> {
    fn read(folder: Folder<'v>, md: &Mqmd, tree: &ObjectTree) -> Result<Request<'v>, Error> {
        folder.check_options("RegOpt", &OPTIONS, Reason::REG_OPTIONS_ERROR)?;
        let prefix = folder.sub_point(tree)?.unwrap_or("");
        let mut topics: Vec<String> = folder.all("Topic").map(|t| join(prefix, t).into()).collect();
        topics.sort_unstable();
        topics.dedup();
        let user = String::from_utf8_lossy(md.user_identifier()).into();
        Ok(Request { folder, recipient: folder.recipient(md, "RegOpt"), user, topics })
    }

    /// The same registration always gets the same name, so a repeat finds it at once.
    fn name_for(&self, topic: &str) -> String {
        let Recipient { queue, manager, correl_id } = &self.recipient;
        let mut hasher = StableHasher::default();
        for part in [manager, correl_id.as_deref().unwrap_or(""), topic, self.filter()] {
            hasher.write(part.as_bytes());
            hasher.write(&[0xFF]);
        }
        format!("psc:{queue}:{:016x}", hasher.finish())
    }

    fn filter(&self) -> &str {
        self.folder.get("Filter").unwrap_or("")
    }

    fn check_user(&self, entry: &LiveSubscription) -> Result<(), Error> {
        match entry.registration().and_then(|registration| registration.user.as_ref()) {
            Some(user) if *user != self.user => {
                Err(error(Reason::NOT_AUTHORIZED, "another user registered the subscription"))
            }
            _ => Ok(()),
        }
    }

    fn subscription(&self, topic: &str) -> Result<Subscription, Error> {
        let (folder, Recipient { queue, manager, correl_id }) = (self.folder, &self.recipient);
        let mut persistence = PERSISTENCE.iter().filter(|known| folder.has("RegOpt", known.0));
        let name = folder.get("SubName").map_or_else(|| self.name_for(topic), str::to_owned);
        let subscription = Subscription {
            correl_id: correl_id.clone(),
            persistence: persistence.next().map(|known| known.1),
            scope: folder.has("RegOpt", "Local").then_some(Scope::Qmgr),
            on_request: folder.has("RegOpt", "PubOnReqOnly").then_some(true),
            // The queued interface allows both, and then nothing is replayed unasked anyway.
            new_publications_only: (folder.has("RegOpt", "NewPubsOnly")
                && !folder.has("RegOpt", "PubOnReqOnly"))
            .then_some(true),
            sub_user_data: folder.get("SubUserData").map(str::to_owned),
            ..Subscription::new(name).topic(topic).selector(self.filter()).durable(true)
        };
        if persistence.next().is_some() || folder.has("RegOpt", "DeregAll") {
            return Err(error(Reason::REG_OPTIONS_ERROR, "the `RegOpt` elements conflict"));
        }
        Ok(subscription.destination(queue).queue_manager(manager))
    }

    fn check_count(
        &self,
        wanted: &[LiveSubscription],
        change: &Change<'_>,
        most: usize,
    ) -> Result<(), Error> {
        let new = wanted.iter().filter(|entry| change.named(entry.name()).is_none()).count();
        let is_own = |entry: &&LiveSubscription| {
            entry.registration().and_then(Registration::answerable_user) == Some(&self.user)
        };
        if new > 0 && new + change.draft.subscriptions.items().filter(is_own).count() > most {
            let text = format!("a user may have {most} registrations (limit `control_limit`)");
            return Err(error(Reason::NOT_AUTHORIZED, text));
        }
        Ok(())
    }

    fn register(
        &self,
        mut entry: LiveSubscription,
        change: &mut Change<'_>,
    ) -> Result<SubscriptionId, Error> {
        let user = (!self.folder.has("RegOpt", "VariableUserId")).then(|| self.user.clone());
        let options = &change.draft.options;
        let maker = (user.is_none() && options.isolates_registrations).then(|| self.user.clone());
        entry.register(Registration { user, maker }, options);
        let Some(old) = change.named(entry.name()).cloned() else { return change.create(entry) };
        if old.registration().is_none()
            || !self.recipient.owns(&old)
            || (old.topic(), old.selector_text()) != (entry.topic(), entry.selector_text())
        {
            let text = "another subscription has this `SubName`";
            return Err(error(Reason::DUPLICATE_SUBSCRIPTION, text));
        }
        self.check_user(&old)?;
        entry.extras_mut().blocks = old.extras.as_ref().and_then(|extras| extras.blocks.clone());
        let entry = LiveSubscription {
            id: old.id,
            user_data: old.user_data,
            selector: old.selector.clone(),
            ..entry
        };
        if !self.folder.has("RegOpt", "NoAlter") && !entry.same_as(&old) {
            change.replace(entry);
        }
        Ok(SubscriptionId(old.id))
    }

    /// The registrations that the command means. If it `is_loose`, what it leaves out is anything.
    fn find<'c>(
        &self,
        change: &'c Change<'_>,
        is_loose: bool,
    ) -> Result<Vec<&'c LiveSubscription>, Error> {
        let is_loose = is_loose
            || self.folder.has("RegOpt", "DeregAll")
            || self.folder.get("SubName").is_some();
        let point = self.folder.sub_point(&change.draft.tree)?;
        let is_meant = |entry: &&LiveSubscription| {
            let is_below =
                |point| entry.topic().strip_prefix(point).is_some_and(|rest| rest.starts_with('/'));
            let has_topic = match self.topics.is_empty() {
                true => point.is_none_or(is_below),
                false => self.topics.iter().any(|topic| topic == entry.topic()),
            };
            let has_filter = (is_loose && self.filter().is_empty())
                || self.filter() == entry.selector_text().unwrap_or("");
            entry.registration().is_some() && has_topic && has_filter
        };
        let scan = || {
            let own = change.draft.subscriptions.items().filter(|entry| self.recipient.owns(entry));
            own.filter(is_meant).collect()
        };
        let found: Vec<&LiveSubscription> = match self.folder.get("SubName") {
            Some(name) => change.named(name).filter(is_meant).into_iter().collect(),
            None if is_loose => scan(),
            None if self.topics.is_empty() => return Err(missing("Topic")),
            None => {
                let unnamed = |topic: &String| change.named(&self.name_for(topic)).filter(is_meant);
                self.topics.iter().map(unnamed).collect::<Option<_>>().unwrap_or_else(scan)
            }
        };
        let is_found = |topic: &String| found.iter().any(|entry| entry.topic() == topic);
        if found.is_empty() || !self.topics.iter().all(is_found) {
            return Err(error(Reason::NOT_REGISTERED, "there is no such registration"));
        }
        Ok(found)
    }
}

impl Topics {
    pub(super) fn register(
        &self,
        folder: Folder<'_>,
        md: &Mqmd,
        conditions: &Conditions<'_>,
    ) -> Result<Vec<SubscriptionId>, Error> {
        let state = self.current.load_full();
        let request = Request::read(folder, md, &state.tree)?;
        match request.topics.len() {
            0 => return Err(missing("Topic")),
            2.. if folder.get("SubName").is_some() => {
                let text = "a registration with a `SubName` has one `Topic`";
                return Err(error(Reason::SUB_NAME_ERROR, text));
            }
            _ => {}
        }
        (conditions.check_destination)(&request.recipient.queue, &request.recipient.manager)?;
        let compile = |topic: &String| state.compile(&request.subscription(topic)?, |_| ());
        let entries =
            request.topics.iter().map(compile).collect::<Result<Vec<LiveSubscription>, Error>>();
        let entries = entries.map_err(in_command_terms)?;
        self.change(|change| {
            if let Some(most) = conditions.most_registrations {
                request.check_count(&entries, change, most)?;
            }
            entries.into_iter().map(|entry| request.register(entry, change)).collect()
        })
    }

    /// If one fails, none of the new ones stays.
    pub(super) fn replay_registrations(
        &self,
        ids: &[SubscriptionId],
        is_repeat: bool,
    ) -> Result<Replay, Error> {
        let (mut all, writer) = (Replay::default(), self.lock());
        let new: Vec<_> = ids.iter().copied().filter(|id| writer.owed.contains(&id.0)).collect();
        drop(writer);
        for &id in &new {
            let undo = |_: &Error| new.iter().for_each(|&id| _ = self.unsubscribe(id));
            all.append(self.replay(id).inspect_err(undo)?);
        }
        let state = self.current.load_full();
        let repeated = ids.iter().filter(|id| is_repeat && !new.contains(id));
        for entry in repeated.filter_map(|id| state.subscriptions.get(id.0)) {
            if entry.wants_replay() {
                all.append(state.replay_for(entry)?);
            }
        }
        Ok(all)
    }

    pub(super) fn request_update(&self, folder: Folder<'_>, md: &Mqmd) -> Result<Replay, Error> {
        const MQRCCF_NO_RETAINED_MSG: Reason = Reason::new(3077);
        let change = self.begin();
        let request = Request::read(folder, md, &change.draft.tree)?;
        let entries: Vec<_> = request.find(&change, true)?.into_iter().cloned().collect();
        let (state, mut all) = (change.draft.clone(), Replay::default());
        drop(change);
        for entry in &entries {
            request.check_user(entry)?;
            all.append(state.replay_for(entry)?);
        }
        if all.copies().len() == 0 {
            return Err(error(MQRCCF_NO_RETAINED_MSG, "no retained publication matches"));
        }
        Ok(all)
    }

    pub(super) fn deregister(
        &self,
        folder: Folder<'_>,
        md: &Mqmd,
    ) -> Result<Vec<SubscriptionId>, Error> {
        self.change(|change| {
            let request = Request::read(folder, md, &change.draft.tree)?;
            let allowed = |entry: &LiveSubscription| {
                request.check_user(entry).map(|()| SubscriptionId(entry.id))
            };
            let mut ids = request
                .find(change, false)?
                .into_iter()
                .map(allowed)
                .collect::<Result<Vec<_>, _>>()?;
            ids.sort_unstable();
            for id in &ids {
                change.remove(id.0);
            }
            Ok(ids)
        })
    }
}
