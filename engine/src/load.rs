//! Putting a configuration in force, or only finding what is wrong with it.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use trommel_definitions::internal::{Digest, Findings, Taker};
use trommel_message::internal::Quoted;
use trommel_selector::List;
use trommel_topics::internal::{Owner, Reconfiguration};

use crate::state::{Live, Parts, State};
use crate::{Config, Error, Warning};

/// What [`Config::check`] found.
#[derive(Clone, Debug)]
pub struct Report(Findings);

impl Report {
    /// What would make an engine refuse the configuration. Of subscriptions' errors, the first
    /// 1,000 are listed.
    pub fn errors(&self) -> &[Error] {
        &self.0.errors
    }

    /// What an engine would accept, but is probably not what was meant.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }
}

/// Compiles everything without changing anything.
fn prepare<'t>(
    live: &'t Live,
    config: &Config,
    findings: &mut Findings,
) -> Option<(Reconfiguration<'t>, Parts)> {
    let options = findings.note(config.options())?;
    let mut parts = config.parts(&options, findings);
    let mut change = Reconfiguration::begin(&live.topics, options, config.topics(), findings)?;
    config.aliases().for_each(|alias| change.check_alias(alias, findings));
    let mut hasher = config.hash_without_subscriptions();
    let subscriptions = config.subscriptions().inspect(|defined| {
        defined.iter().for_each(|defined| defined.value.hash(&mut hasher));
    });
    let mut takers = change.subscribe(subscriptions, findings);
    (parts.hash, parts.host_choices) = (hasher.finish(), config.host_choices());

    // `change` holds the lock, so these are the ones that will be replaced.
    let previous = live.parts();
    let mut orphans = parts.filters.adopt(&previous.filters);
    orphans.extend(parts.exchanges.adopt(&previous.exchanges));
    orphans.extend(parts.routers.adopt(&previous.routers));
    let note = "it was added at run time, and would be lost; remove it first";
    findings.errors.extend(orphans.into_iter().map(|orphan| orphan.noting(note)));
    let parts = parts.follow(&previous);
    if findings.lints_selectors {
        takers.extend(parts.takers());
        findings.warnings.extend(Taker::unindexed_warnings(&takers));
    }
    Some((change, parts))
}

pub(crate) fn check(config: &Config) -> Report {
    let mut findings = config.first_findings(true);
    prepare(&Live::new(), config, &mut findings);
    Report(findings)
}

pub(crate) fn apply(live: &Live, config: &Config) -> Result<(), Error> {
    let mut findings = config.first_findings(false);
    let prepared = prepare(live, config, &mut findings);
    let Findings { mut errors, warnings, .. } = findings;
    let Some((change, parts)) = prepared.filter(|_| errors.is_empty()) else {
        return Err(errors.swap_remove(0));
    };
    let parts = Arc::new(Parts { warnings: warnings.as_slice().into(), ..parts });
    // The former parts may be large, and are freed once the lock is.
    let _former = live.parts();
    change.commit(|topics| live.state.store(Arc::new(State { topics, parts })))?;
    for alike in Digest::from_iter(warnings).groups {
        match alike.others() {
            Some(others) => log::warn!("{} ({others})", alike.first),
            None => log::warn!("{}", alike.first),
        }
    }
    log::info!("configuration {:016x} is in force", live.state.load().hash());
    Ok(())
}

/// If nothing but the entries of lists would change, replaces those and compiles nothing.
pub(crate) fn apply_lists_alone(live: &Live, config: &Config) -> Result<bool, Error> {
    let lists = config.options()?.settings.lists;
    let is_same_otherwise = |state: &State| {
        let hash = || {
            let mut hasher = config.hash_without_subscriptions();
            config
                .subscriptions()
                .try_for_each(|it| it.map(|it| it.value.hash(&mut hasher)))
                .ok()?;
            Some(hasher.finish())
        };
        state.topics.is_as_configured
            && state.parts.host_choices.is_some()
            && state.parts.host_choices == config.host_choices()
            && hash() == Some(state.parts.hash)
    };
    let former = Owner(&live.topics).while_unchanged(|| {
        let state = live.state.load_full();
        let has_changed = state.lists().fingerprint() != lists.fingerprint();
        (has_changed && is_same_otherwise(&state)).then(|| {
            let fingerprints = state.lists().all().into_values().map(|list| list.fingerprint());
            let fingerprints: Vec<_> = fingerprints.collect();
            state.lists().replace_all(&lists);
            fingerprints
        })
    });
    for ((name, list), former) in lists.all().iter().zip(former.iter().flatten()) {
        if list.fingerprint() != *former {
            log_replacement(name, list);
        }
    }
    if former.is_some() {
        log::info!("configuration {:016x} is in force", live.state.load().hash());
    }
    Ok(former.is_some())
}

pub(crate) fn log_replacement(name: &str, list: &List) {
    log::info!("list {} is replaced; its count of entries is {}", Quoted(name), list.count());
}
