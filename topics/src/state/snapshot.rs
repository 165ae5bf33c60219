//! The state that readers see.

use std::collections::BTreeSet;
use std::sync::Arc;

use ahash::AHashMap;
use trommel_selector::Settings;
use trommel_selector::internal::Segments;

use crate::matching::segment::SubscriptionSegment;
use crate::objects::inherited::ObjectTree;
use crate::provider::Providers;
use crate::retained::store::SharedStore;
use crate::{Alias, Options};

/// Everything that a publication depends on, at one moment.
#[derive(Clone, Default)]
#[doc(hidden)]
pub struct Snapshot {
    pub(crate) subscriptions: Segments<SubscriptionSegment>,
    /// The proxy subscriptions that other nodes hold here.
    pub(crate) proxies: Segments<SubscriptionSegment>,
    pub(crate) tree: Arc<ObjectTree>,
    pub(crate) options: Arc<Options>,
    pub(crate) providers: Providers,
    /// The hierarchy neighbours linked at run time.
    pub(crate) links: Arc<BTreeSet<String>>,
    /// Those of the options, by queue.
    pub(crate) aliases: Arc<AHashMap<String, Alias>>,
    /// One store for all snapshots. Only a publication that is to be retained looks at it.
    pub(crate) retained: Arc<SharedStore>,
    /// The last id that had been given out.
    pub(crate) last_id: u64,
    /// Whether the options, the objects and the configured subscriptions are those of the last
    /// configuration, so that putting it in force again would change nothing.
    pub is_as_configured: bool,
}

impl Snapshot {
    #[inline]
    pub fn settings(&self) -> &Settings {
        &self.options.settings
    }

    pub fn has_subscriptions(&self) -> bool {
        !self.subscriptions.is_empty()
    }

    /// Fills `count` outputs on the evaluation threads.
    pub fn spread<'o, W: Default + Send, O: Default + Send>(
        &self,
        count: usize,
        workers: &mut Vec<W>,
        outputs: &'o mut Vec<O>,
        job: impl Fn(&mut W, usize, &mut O) + Sync,
    ) -> &'o [O] {
        // Spare outputs keep their storage for the next batch, unless they are far too many.
        outputs.resize_with(outputs.len().clamp(count, 1024.max(count * 8)), O::default);
        self.providers.evaluate(workers, &mut outputs[..count], job);
        &outputs[..count]
    }

    pub(crate) fn neighbours(&self) -> impl Iterator<Item = &str> {
        let configured = &self.options.neighbours;
        let linked = self.links.iter().filter(|name| !configured.contains(name));
        configured.iter().chain(linked).map(String::as_str)
    }
}
