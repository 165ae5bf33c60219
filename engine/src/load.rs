//! Putting a configuration in force, or only finding what is wrong with it.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use trommel_topics::Topics;
use trommel_topics::internal::{Findings, Reconfiguration, Snapshot};

use crate::{Config, Error, Warning};

/// What a configuration defines beside topics. It is swapped in together with them.
pub(crate) struct Loaded {
    pub hash: u64,
    pub warnings: Vec<Warning>,
}

impl Loaded {
    #[inline]
    pub fn of(state: &Snapshot) -> &Loaded {
        state.attachment().expect("an engine is configured before anybody can use it")
    }
}

/// What [`Config::check`] found.
#[derive(Clone, Debug)]
pub struct Report(Findings);

impl Report {
    /// What would make an engine refuse the configuration. The list ends after 1,000.
    pub fn errors(&self) -> &[Error] {
        &self.0.errors
    }

    /// What an engine would accept, but is probably not what was meant.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }
}

/// Compiles everything without changing anything. Returns the change and the hash.
fn prepare<'t>(
    topics: &'t Topics,
    config: &Config,
    findings: &mut Findings,
) -> Option<(Reconfiguration<'t>, u64)> {
    findings.warnings.extend_from_slice(config.import_warnings());
    let options = findings.note(config.options())?;
    let mut change = Reconfiguration::begin(topics, options, config.topics(), findings)?;
    let mut hasher = config.hash_without_subscriptions();
    let subscriptions = config.subscriptions().inspect(|defined| {
        defined.iter().for_each(|defined| defined.value.hash(&mut hasher));
    });
    change.subscribe(subscriptions, findings);
    Some((change, hasher.finish()))
}

pub(crate) fn check(config: &Config) -> Report {
    let mut findings = Findings { lints_selectors: true, ..Findings::default() };
    prepare(&Topics::new(), config, &mut findings);
    Report(findings)
}

pub(crate) fn apply(topics: &Topics, config: &Config) -> Result<(), Error> {
    let mut findings = Findings::default();
    let prepared = prepare(topics, config, &mut findings);
    let Findings { mut errors, warnings, .. } = findings;
    let Some((change, hash)) = prepared.filter(|_| errors.is_empty()) else {
        return Err(errors.swap_remove(0));
    };
    change.commit(Arc::new(Loaded { hash, warnings: warnings.clone() }))?;
    warnings.iter().for_each(|warning| log::warn!("{warning}"));
    log::info!("configuration {hash:016x} is in force");
    Ok(())
}
