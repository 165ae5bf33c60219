//! Replacing all that a configuration defines, in one step.

use std::collections::BTreeMap;
use std::sync::Arc;

use ahash::AHashSet;
use trommel_definitions::internal::{Defined, Findings, Place, Taker, error, warning};
use trommel_message::Reason;
use trommel_message::internal::Quoted;
use trommel_selector::Lists;

use crate::objects::inherited::ObjectTree;
use crate::state::change::Change;
use crate::state::snapshot::Snapshot;
use crate::subscriptions::life_cycle::name_taken;
use crate::subscriptions::stored::LiveSubscription;
use crate::{Alias, Error, Options, Subscription, TopicObject, Topics, Warning};

const MOST_ERRORS: usize = 1000;

/// It holds the writers' lock, so its owner must not log. Dropping it changes nothing.
#[doc(hidden)]
pub struct Reconfiguration<'t> {
    change: Change<'t>,
    /// The last configuration's subscriptions that this one has not named yet.
    stale: AHashSet<u64>,
}

impl<'t> Reconfiguration<'t> {
    /// `None` after an error that would make all that follows look wrong too.
    pub fn begin<'d>(
        topics: &'t Topics,
        options: Options,
        objects: impl Iterator<Item = &'d Defined<TopicObject>>,
        findings: &mut Findings,
    ) -> Option<Reconfiguration<'t>> {
        let mut change = topics.begin();
        findings.note(change.draft.check_lists_stay(&options.settings.lists));
        findings.note(change.set_options(options))?;
        let mut all = change.draft.tree.objects.clone();
        all.retain(|name, _| !change.writer.configured_objects.contains(name));
        let mut places = BTreeMap::new();
        for Defined { value: object, place, .. } in objects {
            let checked = match places.insert(object.name.clone(), place) {
                Some(_) => Err(error(Reason::OBJECT_ALREADY_EXISTS, "it is defined twice")),
                None => object.check(),
            };
            let about = |cause: Error| place.mark(cause.about("topic object", &object.name));
            if findings.note(checked.map_err(about)).is_some() {
                all.insert(object.name.clone(), object.clone());
            }
        }
        let place_of = |name: &str| places.get(name).map_or_else(Place::default, |&at| at.clone());
        let tree = findings
            .note(ObjectTree::new(all).map_err(|(name, clash)| place_of(&name).mark(clash)))?;
        for (name, nesting) in &tree.nesting_warnings {
            findings.warnings.push(warning(nesting.code(), nesting.text(), &place_of(name)));
        }
        change.set_tree(tree);
        change.configured_objects = Some(places.into_keys().collect());
        let configured = change.draft.subscriptions.items().filter(|entry| entry.is_configured);
        let stale = configured.map(|entry| entry.id).collect();
        Some(Reconfiguration { change, stale })
    }

    /// An imported alias may lead to an object that another member of a cluster defines.
    pub fn check_alias(&self, alias: &Defined<Alias>, findings: &mut Findings) {
        match alias.value.topic(&self.change.draft.tree) {
            Ok(_) => {}
            Err(cause) if alias.is_imported => {
                let sequel = format!("; puts to it fail with {}", cause.reason());
                findings.warnings.push(cause.to_warning("unknown-target", &sequel, &alias.place));
            }
            Err(cause) => findings.errors.push(alias.place.mark(cause)),
        }
    }

    /// Returns them as takers, if selectors' warnings are wanted.
    pub fn subscribe(
        &mut self,
        definitions: impl Iterator<Item = Result<Defined<Subscription>, Error>>,
        findings: &mut Findings,
    ) -> Vec<Taker> {
        let (state, lints) = (self.change.draft.clone(), findings.lints_selectors);
        let definitions = definitions.map(|defined| {
            let mut defined = defined?;
            defined.value.durable.get_or_insert(true);
            Ok(defined)
        });
        let compile = |defined: &Result<Defined<Subscription>, Error>| {
            compile(&state, defined.as_ref().map_err(Error::clone)?, lints)
        };
        let mut takers = Vec::new();
        state.in_chunks(definitions, compile, |defined, compiled| {
            let place = defined.map(|defined| defined.place).unwrap_or_default();
            let taken = compiled.and_then(|(entry, warnings)| {
                findings.warnings.extend(warnings);
                takers.extend(lints.then(|| Taker { place: place.clone(), ..entry.taker() }));
                self.take(entry)
            });
            findings.note(taken.map_err(|cause| place.mark(cause)));
            findings.errors.len() < MOST_ERRORS
        });
        takers
    }

    fn take(&mut self, mut entry: LiveSubscription) -> Result<(), Error> {
        let Some(old) = self.change.named(entry.name()) else {
            entry.id = self.change.new_id();
            self.change.add(entry);
            return Ok(());
        };
        if !self.stale.remove(&old.id) {
            let by = if old.is_configured { "an earlier one" } else { "one made at run time" };
            return Err(name_taken(entry.name()).noting(&format!("{by} has it")));
        }
        entry.id = old.id;
        if entry.lifetime().is_some() && entry.lifetime() == old.lifetime() {
            entry.extras_mut().expires_at = old.expires_at();
        }
        if !entry.same_as(old) {
            self.change.replace(entry);
        }
        Ok(())
    }

    /// `announce` gets the new snapshot in the follower's place, so that the owner can swap in
    /// its own part of the configuration in the same instant.
    pub fn commit(mut self, announce: impl FnOnce(Arc<Snapshot>)) -> Result<(), Error> {
        for id in self.stale {
            self.change.remove(id);
        }
        self.change.commit_to(|_, snapshot| announce(snapshot))
    }
}

impl Snapshot {
    /// Refuses lists that lack one which a subscription made at run time uses.
    pub fn check_lists_stay(&self, lists: &Lists) -> Result<(), Error> {
        if self.settings().lists.all().keys().all(|name| lists.get(name).is_ok()) {
            return Ok(());
        }
        for entry in self.subscriptions.items().filter(|entry| !entry.is_configured) {
            if let Some(Err(cause)) = entry.selector.as_ref().map(|it| it.check_lists(lists)) {
                let refusal =
                    error(cause.reason(), cause.text()).about("subscription", entry.name());
                return Err(refusal
                    .noting("it was made at run time; keep the list, or unsubscribe it first"));
            }
        }
        Ok(())
    }
}

fn compile(
    state: &Snapshot,
    Defined { value: wanted, place, is_imported }: &Defined<Subscription>,
    lints: bool,
) -> Result<(LiveSubscription, Vec<Warning>), Error> {
    let mut warnings = Vec::new();
    let mut entry = state.compile(wanted, |selector| {
        // A fault that is allowed is still worth a warning.
        if lints || !wanted.allow.is_empty() {
            let owner = format!("subscription {}", Quoted(&wanted.name));
            warnings = Findings::lint(selector, &state.options.settings, &owner, place);
        }
    })?;
    state.check_provider(&entry)?;
    match state.check_allowed(&entry) {
        Err(ban) if *is_imported => {
            let sequel = ", but it is kept as one that exists already";
            warnings.push(ban.to_warning("forbidden-subscription", sequel, place));
        }
        other => other?,
    }
    state.fix_blocks(&mut entry);
    entry.is_configured = true;
    Ok((entry, warnings))
}
