//! Making, resuming, altering and ending subscriptions.

use std::borrow::Cow;

use trommel_definitions::internal::{self, Allowed, Way, error};
use trommel_message::Reason;
use trommel_message::internal::Quoted;
use trommel_selector::{CompileOptions, Dialect, Selector, Truth};

use crate::matching::pattern::Pattern;
use crate::options::NO_STORE;
use crate::provider::NO_PROVIDER;
use crate::state::change::Change;
use crate::state::snapshot::Snapshot;
use crate::subscriptions::stored::LiveSubscription;
use crate::{Error, Subscription, SubscriptionId, SubscriptionInfo, Topics};

/// How many definitions are held at once when subscribing in bulk.
const CHUNK: usize = 4096;

/// What [`Topics::open`] may do, as the options of MQSUB say it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OpenMode {
    /// Make a new subscription; 2432 if the name is taken.
    Create,
    /// Take up an existing one as it is, except for any new `user_data`; 2428 if there is none.
    Resume,
    /// As `Resume`, and change the attributes that the caller has set.
    Alter,
    /// Whichever of the two applies.
    CreateOrResume,
    /// Whichever of the two applies.
    CreateOrAlter,
}

/// The result of [`Topics::open`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opened {
    id: SubscriptionId,
    is_new: bool,
    warning: Reason,
}

impl Opened {
    /// The subscription's id, which stays the same from one opening to the next.
    pub fn id(&self) -> SubscriptionId {
        self.id
    }

    /// Whether this call created it.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// 2551 if it has a content filter and no provider is active, else [`Reason::NONE`].
    pub fn warning(&self) -> Reason {
        self.warning
    }
}

/// `None` for a blank text.
pub(crate) fn compile_selector(
    wanted: &Subscription,
    options: &CompileOptions,
) -> Result<Option<Selector>, Error> {
    let text = wanted.selector.as_deref().filter(|text| !text.trim().is_empty());
    text.map(|text| internal::compile_selector(text, wanted.dialect, options)).transpose()
}

impl Snapshot {
    /// The slow half of subscribing, which needs no lock. `inspect` sees the whole selector.
    pub(crate) fn compile(
        &self,
        wanted: &Subscription,
        inspect: impl FnOnce(&Selector),
    ) -> Result<LiveSubscription, Error> {
        let compile = || {
            let topic = self.topic_of(wanted)?;
            Pattern::check(&topic, wanted.scheme.unwrap_or_default())?;
            let selector = compile_selector(wanted, &self.options.compile)
                .map_err(|cause| self.blame_provider(cause, wanted))?;
            if selector.as_ref().and_then(Selector::constant).is_some_and(|is| is != Truth::True) {
                return Err(error(Reason::SELECTOR_ALWAYS_FALSE, "the selector is never true"));
            }
            Allowed::check(&wanted.allow)?;
            wanted.destination.as_deref().map(Way::check_is_queue).transpose()?;
            if let Some(selector) = &selector {
                Allowed(&[&wanted.allow, &self.options.allow]).vet(selector, self.settings())?;
                inspect(selector);
            }
            LiveSubscription::new(
                wanted,
                &topic,
                selector.map(Selector::compact),
                &self.settings().clock,
            )
        };
        compile().map_err(|cause| cause.about("subscription", &wanted.name))
    }

    fn topic_of<'a>(&'a self, wanted: &'a Subscription) -> Result<Cow<'a, str>, Error> {
        let object = wanted.topic_object.as_deref();
        let unstated = if object.is_some() { "" } else { "#" };
        self.tree.full_string(object, wanted.topic.as_deref().unwrap_or(unstated))
    }

    /// IBM MQ cannot tell a bad selector from one that only a provider understands.
    fn blame_provider(&self, cause: Error, wanted: &Subscription) -> Error {
        if cause.reason() != Reason::SELECTOR_SYNTAX_ERROR
            || wanted.dialect == Some(Dialect::Sql92)
            || self.providers.active().is_some()
        {
            return cause;
        }
        cause.with_reason(Reason::SELECTION_NOT_AVAILABLE).noting(NO_PROVIDER)
    }

    /// Takes `items` a chunk at a time, and gives `take` each with what `work` made of it on the
    /// validation threads. It stops early if `take` returns false.
    pub(crate) fn in_chunks<I: Sync, O: Send>(
        &self,
        mut items: impl Iterator<Item = I>,
        work: impl Fn(&I) -> O + Sync,
        mut take: impl FnMut(I, O) -> bool,
    ) {
        let (mut chunk, mut results) = (Vec::new(), Vec::new());
        let mut has_more = true;
        while has_more {
            chunk.extend(items.by_ref().take(CHUNK));
            has_more = chunk.len() == CHUNK;
            results.resize_with(chunk.len(), || None);
            self.providers.validate(&mut results, |at, result| *result = Some(work(&chunk[at])));
            let mut pairs = chunk.drain(..).zip(results.drain(..).flatten());
            has_more &= pairs.all(|(item, result)| take(item, result));
        }
    }

    /// Whether the topic's attributes let a new subscription in.
    pub(crate) fn check_allowed(&self, entry: &LiveSubscription) -> Result<(), Error> {
        if self.tree.objects.is_empty() {
            return Ok(());
        }
        let attributes = self.tree.at(entry.pattern().prefix());
        let (reason, object, what) = match (&attributes.subscribe_ban, &attributes.durable_ban) {
            (Some(object), _) => (Reason::SUB_INHIBITED, object, "subscribing (SUB)"),
            (_, Some(object)) if entry.shape.is_durable => {
                (Reason::DURABILITY_NOT_ALLOWED, object, "durable subscriptions (DURSUB)")
            }
            _ => return Ok(()),
        };
        let text = format!("topic object {} forbids {what}", Quoted(object));
        Err(error(reason, text).about("subscription", entry.name()))
    }

    pub(crate) fn check_provider(&self, entry: &LiveSubscription) -> Result<(), Error> {
        if entry.is_content_filter() && self.providers.active().is_none() {
            let text = format!("its selector is an ESQL content filter, and {NO_PROVIDER}");
            let cause = error(Reason::SELECTION_NOT_AVAILABLE, text);
            return Err(cause.about("subscription", entry.name()));
        }
        Ok(())
    }

    /// `WILDCARD(BLOCK)` is read once, when a subscription is made.
    pub(crate) fn fix_blocks(&self, entry: &mut LiveSubscription) {
        if !self.tree.objects.is_empty()
            && let Some(blocks) = self.tree.blocks_for(&entry.pattern())
        {
            entry.extras_mut().blocks = Some(blocks);
        }
    }
}

pub(crate) fn name_taken(name: &str) -> Error {
    error(Reason::SUB_ALREADY_EXISTS, "the name is taken").about("subscription", name)
}

pub(crate) fn unknown(id: SubscriptionId) -> Error {
    error(Reason::NO_SUBSCRIPTION, format!("there is no subscription with the id {id}"))
}

impl Change<'_> {
    pub fn create(&mut self, mut entry: LiveSubscription) -> Result<SubscriptionId, Error> {
        self.draft.check_provider(&entry)?;
        self.draft.check_allowed(&entry)?;
        if entry.belongs_in_journal() && self.draft.options.lacks_store {
            let text = format!("it is durable, but {NO_STORE}");
            return Err(
                error(Reason::DURABILITY_NOT_ALLOWED, text).about("subscription", entry.name())
            );
        }
        if let Some(old) = self.named(entry.name()) {
            let (id, has_expired) = (old.id, old.has_expired(&self.draft.settings().clock));
            if !(has_expired && self.remove(id)) {
                return Err(name_taken(entry.name()));
            }
        }
        self.draft.fix_blocks(&mut entry);
        let id = self.new_id();
        self.add(LiveSubscription { id, ..entry });
        Ok(SubscriptionId(id))
    }

    fn reopen(
        &mut self,
        old: LiveSubscription,
        wanted: &Subscription,
        alters: bool,
    ) -> Result<Opened, Error> {
        if old.has_expired(&self.draft.settings().clock) {
            return Err(error(Reason::INVALID_SUBSCRIPTION, "it has expired"));
        }
        if self.writer.held.contains(&old.id) {
            return Err(error(Reason::SUBSCRIPTION_IN_USE, "it is open already"));
        }
        let mut new = if alters { self.altered(&old, wanted)? } else { old.clone() };
        new.user_data = wanted.user_data.unwrap_or(old.user_data);
        let warning = self.draft.check_provider(&new).err().map_or(Reason::NONE, |e| e.reason());
        if !new.same_as(&old) {
            self.replace(new);
        }
        Ok(Opened { id: SubscriptionId(old.id), is_new: false, warning })
    }

    pub fn altered(
        &self,
        old: &LiveSubscription,
        wanted: &Subscription,
    ) -> Result<LiveSubscription, Error> {
        fn differs<T: PartialEq>(wanted: Option<T>, present: T) -> bool {
            wanted.is_some_and(|wanted| wanted != present)
        }
        let names_topic = wanted.topic.is_some() || wanted.topic_object.is_some();
        let topic = names_topic.then(|| self.draft.topic_of(wanted)).transpose()?;
        let selector = wanted.selector.as_deref().map(str::trim);
        let other_dialect =
            old.selector.as_ref().is_some_and(|s| differs(wanted.dialect, s.dialect()));
        let fixed = [
            (differs(topic.as_deref(), old.topic()), Reason::TOPIC_NOT_ALTERABLE, "topic"),
            (differs(wanted.scheme, old.scheme), Reason::TOPIC_NOT_ALTERABLE, "wildcard scheme"),
            (
                differs(selector, old.selector_text().unwrap_or("").trim()),
                Reason::SELECTOR_NOT_ALTERABLE,
                "selector",
            ),
            (other_dialect, Reason::SELECTOR_NOT_ALTERABLE, "selector's dialect"),
            (
                differs(wanted.durable, old.shape.is_durable),
                Reason::DURABILITY_NOT_ALTERABLE,
                "durability",
            ),
            (differs(wanted.scope, old.scope), Reason::OPTIONS_ERROR, "scope"),
            (differs(wanted.sub_level, old.shape.level), Reason::SUBLEVEL_NOT_ALTERABLE, "level"),
        ];
        if let Some((_, reason, what)) = fixed.into_iter().find(|attribute| attribute.0) {
            return Err(error(reason, format!("its {what} cannot be altered")));
        }
        wanted.destination.as_deref().map(Way::check_is_queue).transpose()?;
        let (wanted, present) = (wanted.clone(), old.definition());
        let merged = Subscription {
            destination: wanted.destination.or(present.destination),
            queue_manager: wanted.queue_manager.or(present.queue_manager),
            priority: wanted.priority.or(present.priority),
            persistence: wanted.persistence.or(present.persistence),
            correl_id: wanted.correl_id.or(present.correl_id),
            sub_user_data: wanted.sub_user_data.or(present.sub_user_data),
            on_request: wanted.on_request.or(present.on_request),
            // It says only how the subscription began.
            new_publications_only: present
                .new_publications_only
                .filter(|_| wanted.on_request != Some(true)),
            accounting_token: wanted.accounting_token.or(present.accounting_token),
            appl_identity_data: wanted.appl_identity_data.or(present.appl_identity_data),
            pubsub_properties: wanted.pubsub_properties.or(present.pubsub_properties),
            expiry: wanted.expiry,
            ..present
        };
        let clock = &self.draft.settings().clock;
        let fresh = LiveSubscription::new(&merged, old.topic(), old.selector.clone(), clock)?;
        let renewal = fresh.lifetime().zip(fresh.expires_at());
        let mut new = LiveSubscription {
            id: old.id,
            extras: old.extras.clone(),
            is_configured: old.is_configured,
            ..fresh
        };
        if let Some((lifetime, end)) = renewal {
            let extras = new.extras_mut();
            (extras.lifetime, extras.expires_at) = (Some(lifetime), Some(end));
        }
        Ok(new)
    }
}

/// Subscriptions.
impl Topics {
    /// Makes a subscription, as `DEFINE SUB` does: nobody holds it open.
    ///
    /// With a state file, a durable one is on disk when this returns. Where publications are
    /// retained, call [`replay`](Topics::replay) next.
    pub fn subscribe(&self, subscription: Subscription) -> Result<SubscriptionId, Error> {
        let entry = self.current.load_full().compile(&subscription, |_| ())?;
        self.change(|change| change.create(entry))
    }

    /// Makes many subscriptions far faster than one by one, and returns a result for each.
    ///
    /// Selectors are compiled on the validation threads as the iterator yields them. Those that
    /// succeed take effect together.
    pub fn subscribe_all(
        &self,
        subscriptions: impl IntoIterator<Item = Subscription>,
    ) -> Vec<Result<SubscriptionId, Error>> {
        let (state, mut entries) = (self.current.load_full(), Vec::new());
        let compile = |wanted: &Subscription| state.compile(wanted, |_| ());
        state.in_chunks(subscriptions.into_iter(), compile, |_, entry| {
            entries.push(entry);
            true
        });
        let mut change = self.begin();
        let mut results: Vec<_> = entries.into_iter().map(|entry| change.create(entry?)).collect();
        results.shrink_to_fit();
        if let Err(cause) = change.commit() {
            results
                .iter_mut()
                .filter(|made| made.is_ok())
                .for_each(|made| *made = Err(cause.clone()));
        }
        results
    }

    /// Creates, resumes or alters a subscription as MQSUB does, and holds it open until
    /// [`close`](Topics::close). While it is open, opening it again fails with 2429.
    ///
    /// Altering cannot change the topic (2510), the selector (2524), durability (2509), the level
    /// (2512) or scope.
    pub fn open(&self, subscription: Subscription, mode: OpenMode) -> Result<Opened, Error> {
        use OpenMode::{Alter, Create, CreateOrAlter, Resume};
        let name = subscription.name.as_str();
        let entry = (!matches!(mode, Resume | Alter))
            .then(|| self.current.load_full().compile(&subscription, |_| ()));
        self.change(|change| {
            let clock = &change.draft.settings().clock;
            let is_wanted = |old: &&LiveSubscription| {
                entry.is_none() || (mode != Create && !old.has_expired(clock))
            };
            let opened = match (change.named(name).filter(is_wanted).cloned(), entry) {
                (Some(old), _) => change
                    .reopen(old, &subscription, matches!(mode, Alter | CreateOrAlter))
                    .map_err(|cause| cause.about("subscription", name))?,
                (None, Some(entry)) => {
                    Opened { id: change.create(entry?)?, is_new: true, warning: Reason::NONE }
                }
                (None, None) if name.is_empty() => {
                    return Err(error(Reason::SUB_NAME_ERROR, "resuming or altering needs a name"));
                }
                (None, None) => {
                    let text = format!("there is no subscription {}", Quoted(name));
                    return Err(error(Reason::NO_SUBSCRIPTION, text));
                }
            };
            change.holds.push((opened.id.0, true));
            Ok(opened)
        })
    }

    /// Lets go of a subscription, as MQCLOSE does. A durable one goes on matching; another ends.
    pub fn close(&self, id: SubscriptionId) -> Result<(), Error> {
        self.change(|change| {
            match change.draft.subscriptions.get(id.0).ok_or_else(|| unknown(id))?.shape.is_durable
            {
                true => change.holds.push((id.0, false)),
                false => drop(change.remove(id.0)),
            }
            Ok(())
        })
    }

    /// Removes a subscription, durable or not. A publication under way may still report it.
    pub fn unsubscribe(&self, id: SubscriptionId) -> Result<(), Error> {
        self.change(|change| change.remove(id.0).then_some(()).ok_or_else(|| unknown(id)))
    }

    /// Removes the subscriptions that have expired, and returns how many.
    ///
    /// They stop matching on time by themselves; this frees their memory and their proxies.
    pub fn remove_expired(&self) -> Result<usize, Error> {
        self.change(|change| {
            let Snapshot { subscriptions, options, .. } = &change.draft;
            let expired =
                subscriptions.items().filter(|entry| entry.has_expired(&options.settings.clock));
            let ids: Vec<u64> = expired.map(|entry| entry.id).collect();
            Ok(ids.into_iter().filter(|&id| change.remove(id)).count())
        })
    }

    /// The subscription with this id.
    pub fn subscription(&self, id: SubscriptionId) -> Option<SubscriptionInfo> {
        self.current.load().subscriptions.get(id.0).cloned().map(SubscriptionInfo)
    }

    /// The subscription with this name. Unlike publishing, this waits for a change under way.
    pub fn subscription_named(&self, name: &str) -> Option<SubscriptionInfo> {
        self.begin().named(name).cloned().map(SubscriptionInfo)
    }

    /// All subscriptions, in the order they subscribed.
    pub fn subscriptions(&self) -> Vec<SubscriptionInfo> {
        let state = self.current.load_full();
        state.in_order().into_iter().cloned().map(SubscriptionInfo).collect()
    }

    /// How many subscriptions there are.
    pub fn subscription_count(&self) -> usize {
        self.current.load().subscriptions.len()
    }
}

impl Snapshot {
    pub(crate) fn in_order(&self) -> Vec<&LiveSubscription> {
        let mut entries: Vec<&LiveSubscription> = self.subscriptions.items().collect();
        entries.sort_unstable_by_key(|entry| entry.id);
        entries
    }
}
