//! Settings for a whole topic space, and for one publication.

use serde::Deserialize;
use trommel_selector::{CompileOptions, Settings};

use crate::Alias;

/// What a selector that cannot be answered does to a publication.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ErrorPolicy {
    /// The publication fails and nobody gets it, as in IBM MQ.
    #[default]
    Fail,
    /// Only the subscriptions concerned go without. They are still listed as failures.
    Skip,
}

/// The settings of a [`Topics`](crate::Topics).
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Whether to attach a content-filter provider with the two thread counts below: no.
    pub content_filtering: bool,
    /// Threads for a batch of publications, 1 to 32: 1, the caller's.
    pub evaluation_threads: usize,
    /// Threads for subscribing in bulk, 1 to 32: 1, the caller's.
    pub validation_threads: usize,
    /// When a selector needs a part of the message that cannot be parsed.
    pub on_content_error: ErrorPolicy,
    /// When a selector is undecided.
    pub on_eval_error: ErrorPolicy,
    /// Whether a content filter that does not match counts as a failed delivery: no.
    pub strict: bool,
    /// Whether a subscriber's copy keeps its report options, as in IBM MQ: no.
    pub keep_reports: bool,
    /// The most topics with a retained publication: two million.
    pub retained_publications: usize,
    /// The most bytes in their topics, buffers and properties together: 1 GiB.
    pub retained_bytes: usize,
    /// The queues a put to which is a publication.
    pub aliases: Vec<Alias>,
    /// This node's name, unique in its network. Hierarchies and loop detection need it.
    pub node_name: String,
    /// The node's parent and children in a hierarchy.
    pub neighbours: Vec<String>,
    /// The codes of the [faults](trommel_selector::Warning::is_fault) that any selector may have.
    pub allow: Vec<String>,
    /// Its owner could keep things across a restart, and has not been told where, or not to.
    #[doc(hidden)]
    pub lacks_store: bool,
    /// Whether `psc` registrations are consumers' own, and so never fail a publication.
    #[doc(hidden)]
    pub isolates_registrations: bool,
    /// How selectors are compiled.
    pub compile: CompileOptions,
    /// How messages are read and selectors evaluated.
    pub settings: Settings,
}

/// What to do about [`Options::lacks_store`].
pub(crate) const NO_STORE: &str = "would not outlive a restart; under `[durable]`, \
    set `state_file`, or `in_memory = true` if that is meant";

impl Default for Options {
    fn default() -> Options {
        Options {
            content_filtering: false,
            evaluation_threads: 1,
            validation_threads: 1,
            on_content_error: ErrorPolicy::Fail,
            on_eval_error: ErrorPolicy::Fail,
            strict: false,
            keep_reports: false,
            retained_publications: 2_000_000,
            retained_bytes: 1 << 30,
            aliases: Vec::new(),
            node_name: String::new(),
            neighbours: Vec::new(),
            allow: Vec::new(),
            lacks_store: false,
            isolates_registrations: false,
            compile: CompileOptions::new(),
            settings: Settings::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Publisher<'a> {
    #[default]
    Local,
    Cluster,
    Neighbour(&'a str),
}

/// Where a publication comes from and how far it may go. The default is a local publisher's.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct PublishOptions<'a> {
    pub(crate) source: Publisher<'a>,
    pub(crate) route: &'a [&'a str],
    pub(crate) unreachable: &'a [&'a str],
    pub(crate) is_local_only: bool,
    pub(crate) warns_if_unmatched: bool,
}

impl<'a> PublishOptions<'a> {
    /// The default options.
    pub fn new() -> PublishOptions<'a> {
        PublishOptions::default()
    }

    /// Another member of a cluster forwarded it.
    pub fn via_cluster(self) -> Self {
        PublishOptions { source: Publisher::Cluster, ..self }
    }

    /// This parent or child forwarded it.
    pub fn via_neighbour(self, name: &'a str) -> Self {
        PublishOptions { source: Publisher::Neighbour(name), ..self }
    }

    /// The names of the nodes it has passed. If this node is one, it fails with 2541.
    pub fn route(self, route: &'a [&'a str]) -> Self {
        PublishOptions { route, ..self }
    }

    /// The topic hosts that are down. It goes to one of them only if there is no other.
    pub fn unreachable(self, unreachable: &'a [&'a str]) -> Self {
        PublishOptions { unreachable, ..self }
    }

    /// Keeps it on this node (`MQPMO_SCOPE_QMGR`).
    pub fn local_only(self, is_local_only: bool) -> Self {
        PublishOptions { is_local_only, ..self }
    }

    /// Gives warning 2550 if it goes nowhere (`MQPMO_WARN_IF_NO_SUBS_MATCHED`).
    pub fn warn_if_unmatched(self, warns_if_unmatched: bool) -> Self {
        PublishOptions { warns_if_unmatched, ..self }
    }
}
