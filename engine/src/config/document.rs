//! The structure of a configuration file.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;
use trommel_definitions::internal::{Allowed, error};
use trommel_message::internal::{Charset, Escaped};
use trommel_message::{DefaultDomain, Gzip, Mqmd, ReadOptions, Reason};
use trommel_models::Model;
use trommel_replication::Rule;
use trommel_routing::{Binding, Exchange, MessageFilter, PriorityConfig, Router};
use trommel_selector::TimeZone;
use trommel_topics::{Alias, Options};

use super::limits;
use super::lists::ListTable;
use super::text::ConfigText;
use crate::{Error, ErrorPolicy, Subscription, TopicObject};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of settings")]
pub(super) struct Document {
    pub include: Vec<PathBuf>,
    pub allow: Vec<String>,
    pub messages: Messages,
    pub namespaces: BTreeMap<String, String>,
    pub content_filtering: ContentFiltering,
    pub limits: BTreeMap<String, u64>,
    pub node: NodeSettings,
    pub durable: Durable,
    pub counters: CounterSettings,
    pub list: Vec<ListTable>,
    pub model: Vec<Model>,
    pub topic: Vec<TopicObject>,
    pub alias: Vec<Alias>,
    pub subscription: Vec<Subscription>,
    pub priority: Option<PriorityConfig>,
    pub exchange: Vec<Exchange>,
    pub binding: Vec<Binding>,
    pub router: Vec<Router>,
    pub message_filter: Vec<MessageFilter>,
    pub replication: Vec<Rule>,
    pub relay: Opaque,
}

#[derive(Clone, Default, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of settings")]
pub(super) struct CounterSettings {
    pub subscriptions: bool,
}

/// A table that another crate reads.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "IgnoredAny")]
pub(super) struct Opaque {
    pub is_present: bool,
}

impl From<IgnoredAny> for Opaque {
    fn from(_: IgnoredAny) -> Opaque {
        Opaque { is_present: true }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of settings")]
pub(super) struct Messages {
    pub default_domain: DefaultDomain,
    pub default_ccsid: i32,
    pub time_zone: String,
    pub any_namespace: bool,
    pub gzip: Gzip,
    pub keep_reports: bool,
    pub keep_coa_cod: bool,
    /// It may also stand in `[limits]`, which wins.
    pub max_inflated_bytes: Option<u64>,
}

impl Default for Messages {
    fn default() -> Messages {
        let ReadOptions { default_domain, default_ccsid, gzip, .. } = ReadOptions::DEFAULT;
        Messages {
            default_domain,
            default_ccsid,
            time_zone: "UTC".into(),
            any_namespace: false,
            gzip,
            keep_reports: false,
            keep_coa_cod: false,
            max_inflated_bytes: None,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of settings")]
pub(super) struct ContentFiltering {
    pub enabled: bool,
    pub evaluation_threads: usize,
    pub validation_threads: usize,
    pub on_content_error: ErrorPolicy,
    pub on_eval_error: ErrorPolicy,
    pub strict: bool,
}

impl Default for ContentFiltering {
    fn default() -> ContentFiltering {
        let options = Options::default();
        ContentFiltering {
            enabled: options.content_filtering,
            evaluation_threads: options.evaluation_threads,
            validation_threads: options.validation_threads,
            on_content_error: options.on_content_error,
            on_eval_error: options.on_eval_error,
            strict: options.strict,
        }
    }
}

#[derive(Clone, Default, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of settings")]
pub(super) struct NodeSettings {
    pub name: String,
    pub parent: Option<String>,
    pub children: Vec<String>,
}

#[derive(Clone, Default, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of settings")]
pub(super) struct Durable {
    pub state_file: Option<PathBuf>,
    pub in_memory: bool,
}

impl Document {
    /// Without `[durable]` and `[relay]`, which say nothing about where a message goes.
    pub fn hash_settings(&self, hasher: &mut impl Hasher) {
        let Document { allow, messages, namespaces, content_filtering, limits, node, .. } = self;
        (allow, messages, namespaces, content_filtering, limits, node).hash(hasher);
        (&self.counters, self.priority.is_some()).hash(hasher);
    }

    /// Checks the settings' values. `source` gives an error its line.
    pub fn options(&self, source: &ConfigText) -> Result<Options, Error> {
        let Document { messages, content_filtering: filtering, node, .. } = self;
        let refuse = |path: [&str; 2], cause: String| {
            let text = format!("`{}`: {cause}", Escaped(path[1]));
            source.place_of(&path).mark(error(Reason::OPTIONS_ERROR, text))
        };
        for (key, threads) in [
            ("evaluation_threads", filtering.evaluation_threads),
            ("validation_threads", filtering.validation_threads),
        ] {
            if !(1..=32).contains(&threads) {
                return Err(refuse(
                    ["content_filtering", key],
                    format!("{threads} is not 1 to 32"),
                ));
            }
        }
        if Charset::of(messages.default_ccsid, Mqmd::NATIVE_ENCODING).is_none() {
            let cause = format!("CCSID {} is not supported", messages.default_ccsid);
            return Err(refuse(["messages", "default_ccsid"], cause));
        }
        if self.durable.in_memory && self.durable.state_file.is_some() {
            return Err(refuse(["durable", "in_memory"], "it excludes `state_file`".into()));
        }
        Allowed::check(&self.allow).map_err(|cause| source.place_of(&["allow"]).mark(cause))?;
        let mut options = Options::default();
        options.allow = self.allow.clone();
        options.lacks_store = !self.durable.in_memory && self.durable.state_file.is_none();
        options.content_filtering = filtering.enabled;
        options.evaluation_threads = filtering.evaluation_threads;
        options.validation_threads = filtering.validation_threads;
        options.on_content_error = filtering.on_content_error;
        options.on_eval_error = filtering.on_eval_error;
        options.strict = filtering.strict;
        options.keep_reports = messages.keep_reports;
        options.node_name = node.name.clone();
        options.neighbours = node.parent.iter().chain(&node.children).cloned().collect();
        options.check_names().map_err(|cause| source.place_of(&["node"]).mark(cause))?;
        options.settings.read.default_domain = messages.default_domain;
        options.settings.read.default_ccsid = messages.default_ccsid;
        options.settings.read.gzip = messages.gzip;
        options.settings.time_zone = TimeZone::named(&messages.time_zone)
            .map_err(|cause| refuse(["messages", "time_zone"], cause.to_string()))?;
        options.compile = options.compile.any_namespace(messages.any_namespace);
        for (prefix, uri) in &self.namespaces {
            options.compile = options.compile.namespace(prefix, uri);
        }
        let inflated =
            messages.max_inflated_bytes.map(|most| ("messages", "max_inflated_bytes", most));
        let listed = self.limits.iter().map(|(name, &value)| ("limits", name.as_str(), value));
        for (table, name, value) in inflated.into_iter().chain(listed) {
            limits::set(&mut options, name, value)
                .map_err(|cause| source.place_of(&[table, name]).mark(cause))?;
        }
        Ok(options)
    }
}
