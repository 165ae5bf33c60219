//! Keeping durable subscriptions and retained publications across restarts. The storage itself is the owner's.

use serde::{Deserialize, Serialize};
use trommel_definitions::internal::error;
use trommel_selector::{CompileOptions, Selector};

use crate::matching::pattern::Pattern;
use crate::retained::store::Held;
use crate::state::snapshot::Snapshot;
use crate::subscriptions::life_cycle::{compile_selector, name_taken};
use crate::subscriptions::stored::{LiveSubscription, Registration};
use crate::topics::Owner;
use crate::{Error, Subscription};

/// A durable subscription in a state file. Every later release must read what this serialises to.
///
/// It has the whole topic string, and the selector's text, dialect and options, so that it means
/// the same whatever the configuration has become.
#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
#[doc(hidden)]
pub struct Stored {
    subscription: Subscription,
    compile_options: Option<CompileOptions>,
    /// In milliseconds since 1970.
    expires_at: Option<u64>,
    registration: Option<Registration>,
}

/// What a journal holds.
#[derive(Default)]
#[doc(hidden)]
pub struct Content {
    /// The last id given out.
    pub last_id: u64,
    pub subscriptions: Vec<(u64, Stored)>,
    pub retained: Vec<(String, Held)>,
}

impl Stored {
    pub fn subscription(&self) -> &Subscription {
        &self.subscription
    }

    pub(crate) fn of(entry: &LiveSubscription) -> Stored {
        Stored {
            subscription: entry.definition(),
            compile_options: entry.selector.as_ref().map(|selector| selector.options().clone()),
            expires_at: entry.expires_at(),
            registration: entry.registration().cloned(),
        }
    }

    fn entry(&self, id: u64, state: &Snapshot) -> Result<LiveSubscription, Error> {
        let (wanted, options) = (&self.subscription, self.compile_options.clone());
        let topic = state.tree.full_string(None, wanted.topic.as_deref().unwrap_or(""))?;
        Pattern::check(&topic, wanted.scheme.unwrap_or_default())?;
        let selector =
            compile_selector(wanted, &options.unwrap_or_default())?.map(Selector::compact);
        if let Some(Err(cause)) =
            selector.as_ref().map(|it| it.check_lists(&state.settings().lists))
        {
            let cure = "define it again, or drop the subscription with `trommel state remove`";
            return Err(error(cause.reason(), cause.text()).noting(cure));
        }
        let mut entry = LiveSubscription {
            id,
            ..LiveSubscription::new(wanted, &topic, selector, &state.settings().clock)?
        };
        if self.expires_at.is_some() {
            entry.extras_mut().expires_at = self.expires_at;
        }
        if let Some(registration) = &self.registration {
            entry.register(registration.clone(), &state.options);
        }
        state.fix_blocks(&mut entry);
        Ok(entry)
    }
}

#[doc(hidden)]
pub trait Journal: Send {
    /// Removes, then adds. When it returns, all of it is on disk or, after an error, none.
    fn write(
        &mut self,
        removed: &mut dyn Iterator<Item = u64>,
        added: &mut dyn Iterator<Item = (u64, Stored)>,
        last_id: u64,
    ) -> Result<(), Error>;

    /// The same for retained publications, by topic.
    fn write_retained(&mut self, removed: &[&str], added: &[(&str, &Held)]) -> Result<(), Error>;
}

impl Owner<'_> {
    /// Starts an unused `topics` from what a journal holds.
    ///
    /// `configure` runs before the subscriptions return, since they read `WILDCARD` afresh, and
    /// `open_journal` runs last, so that nothing is written unless all went well.
    pub fn restore(
        self,
        Content { last_id, subscriptions: stored, retained }: Content,
        configure: impl FnOnce() -> Result<(), Error>,
        open_journal: impl FnOnce() -> Result<Option<Box<dyn Journal>>, Error>,
    ) -> Result<(), Error> {
        self.0.lock().last_id = stored.iter().map(|(id, _)| *id).fold(last_id, u64::max);
        configure()?;
        self.0.change(|change| {
            let (state, mut result) = (change.draft.clone(), Ok(()));
            let compile = |(id, stored): &(u64, Stored)| stored.entry(*id, &state);
            state.in_chunks(stored.into_iter(), compile, |(_, stored), entry| {
                let name = stored.subscription.name();
                result = match entry {
                    Ok(_) if change.named(name).is_some() => Err(name_taken(name)
                        .noting("both the configuration and the state file define it")),
                    Ok(entry) => {
                        change.add(entry);
                        Ok(())
                    }
                    Err(cause) => Err(cause.about("the state file's subscription", name)),
                };
                result.is_ok()
            });
            result
        })?;
        // Only now, so that no subscription so far counts as new.
        let store = self.0.current.load().retained.clone();
        retained
            .into_iter()
            .for_each(|(topic, held)| store.write().insert(topic.into(), held.into()));
        let journal = open_journal()?;
        self.0.lock().journal = journal;
        Ok(())
    }
}
