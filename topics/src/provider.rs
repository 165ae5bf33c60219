//! Content-filter providers: one is active, the others stand by.

use std::fmt;
use std::sync::Arc;

use trommel_definitions::internal::error;
use trommel_message::Reason;
use trommel_message::internal::Quoted;
use trommel_selector::internal::Pool;

use crate::{Error, Options, Topics};

pub(crate) const NO_PROVIDER: &str = "no content-filter provider is active; \
    set `enabled = true` under `[content_filtering]`, or attach a provider";

/// What ESQL content filters need to run. It owns the threads for batches and bulk subscribing.
///
/// A clone is the same provider. Its threads end when the last clone, the last
/// [`Topics`] it is attached to and the last call that uses it have let go.
#[derive(Clone)]
pub struct Provider(Arc<Pools>);

struct Pools {
    name: String,
    evaluation: Pool,
    validation: Pool,
}

impl Provider {
    /// Each count is 1 to 32; with 1 the caller's thread does the work. The name is for the log.
    pub fn new(
        name: impl Into<String>,
        evaluation_threads: usize,
        validation_threads: usize,
    ) -> Result<Provider, Error> {
        let pool = |what: &str, threads| {
            Pool::new(threads).map_err(|cause| error(cause.reason(), format!("`{what}`: {cause}")))
        };
        Ok(Provider(Arc::new(Pools {
            name: name.into(),
            evaluation: pool("evaluation_threads", evaluation_threads)?,
            validation: pool("validation_threads", validation_threads)?,
        })))
    }

    /// The name given to [`new`](Provider::new). The one that the settings attach is `configured`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Threads for a batch of publications.
    pub fn evaluation_threads(&self) -> usize {
        self.0.evaluation.threads()
    }

    /// Threads for subscribing in bulk.
    pub fn validation_threads(&self) -> usize {
        self.0.validation.threads()
    }
}

impl PartialEq for Provider {
    fn eq(&self, other: &Provider) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Provider {}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Provider").field(&self.name()).finish()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Providers {
    /// The active one first.
    attached: Vec<Provider>,
    /// Made from the settings. With content filtering off it only lends its threads.
    configured: Option<Provider>,
}

impl Providers {
    #[inline]
    pub fn active(&self) -> Option<&Provider> {
        self.attached.first()
    }

    pub fn for_options(&self, options: &Options) -> Result<Providers, Error> {
        let threads = (options.evaluation_threads, options.validation_threads);
        let provider = match &self.configured {
            Some(old) if (old.evaluation_threads(), old.validation_threads()) == threads => {
                old.clone()
            }
            _ => Provider::new("configured", threads.0, threads.1)?,
        };
        let mut attached = self.attached.clone();
        let at = attached.iter().position(|known| Some(known) == self.configured.as_ref());
        match (at, options.content_filtering) {
            (Some(at), true) => attached[at] = provider.clone(),
            (Some(at), false) => drop(attached.remove(at)),
            (None, true) => attached.push(provider.clone()),
            (None, false) => {}
        }
        Ok(Providers { attached, configured: Some(provider) })
    }

    pub fn evaluate<W: Default + Send, O: Send>(
        &self,
        workers: &mut Vec<W>,
        outputs: &mut [O],
        job: impl Fn(&mut W, usize, &mut O) + Sync,
    ) {
        spread(self.pools().map(|pools| &pools.evaluation), workers, outputs, job);
    }

    pub fn validate<O: Send>(&self, outputs: &mut [O], job: impl Fn(usize, &mut O) + Sync) {
        let pool = self.pools().map(|pools| &pools.validation);
        spread(pool, &mut Vec::new(), outputs, |(), at, output| job(at, output));
    }

    fn pools(&self) -> Option<&Pools> {
        self.active().or(self.configured.as_ref()).map(|provider| &*provider.0)
    }

    /// The line for the log, if the active provider is not `before`'s.
    pub fn change_since(&self, before: &Providers) -> Option<(log::Level, String)> {
        let name = |provider: &Provider| Quoted(provider.name()).to_string();
        match (before.active().map(name), self.active().map(name)) {
            _ if before.active() == self.active() => None,
            (old, None) => Some((
                log::Level::Warn,
                format!("content-filter provider {} left, and none stands by", old?),
            )),
            (None, Some(new)) => {
                Some((log::Level::Info, format!("content-filter provider {new} is active")))
            }
            (Some(old), Some(new)) => Some((
                log::Level::Warn,
                format!("content-filter provider {new} takes over from {old}"),
            )),
        }
    }
}

fn spread<W: Default + Send, O: Send>(
    pool: Option<&Pool>,
    workers: &mut Vec<W>,
    outputs: &mut [O],
    job: impl Fn(&mut W, usize, &mut O) + Sync,
) {
    match pool {
        Some(pool) => pool.for_each(workers, outputs, job),
        None => {
            workers.resize_with(workers.len().max(1), W::default);
            for (at, output) in outputs.iter_mut().enumerate() {
                job(&mut workers[0], at, output);
            }
        }
    }
}

/// Content-filter providers.
impl Topics {
    /// Makes `provider` the active one or, if there is one already, the last standby.
    pub fn attach(&self, provider: &Provider) -> Result<(), Error> {
        self.change(|change| {
            if change.draft.providers.attached.contains(provider) {
                let text = format!("provider {} is already attached", Quoted(provider.name()));
                return Err(error(Reason::OBJECT_ALREADY_EXISTS, text));
            }
            change.draft.providers.attached.push(provider.clone());
            Ok(())
        })
    }

    /// Takes `provider` away. If it was active the first standby takes over, without a gap.
    ///
    /// Calls that are under way finish on the provider they began with.
    pub fn detach(&self, provider: &Provider) -> Result<(), Error> {
        self.change(|change| {
            let attached = &mut change.draft.providers.attached;
            let at = attached.iter().position(|known| known == provider).ok_or_else(|| {
                let text = format!("provider {} is not attached", Quoted(provider.name()));
                error(Reason::UNKNOWN_OBJECT_NAME, text)
            })?;
            attached.remove(at);
            Ok(())
        })
    }

    /// The attached providers, the active one first.
    pub fn providers(&self) -> Vec<Provider> {
        self.current.load().providers.attached.clone()
    }
}
