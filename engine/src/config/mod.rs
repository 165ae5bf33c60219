//! The configuration: read from files, set call by call, or both.

mod compile;
mod destinations;
mod document;
mod files;
mod include;
mod inputs;
mod limits;
mod list_file;
mod lists;
mod models;
mod outline;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::mqsc::Imported;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use trommel_definitions::internal::{Allowed, Defined, Findings, Place, error, warning};
use trommel_message::internal::{Quoted, StableHasher};
use trommel_message::{DefaultDomain, Gzip, Reason};
use trommel_models::{Model, Parser};
use trommel_replication::Rule;
use trommel_routing::{AddressPattern, Binding, Exchange, Filter, PriorityConfig, Router};
use trommel_selector::{Clock, List};
use trommel_topics::{Alias, Options};

pub use self::destinations::Destination;
use self::document::{Document, Durable};
use self::files::Visited;
use self::include::Includes;
pub use self::include::read_subscriptions;
use self::lists::DefinedLists;
use self::models::DefinedModels;
pub use self::outline::{Outline, SelectorSettings};
use self::text::{ConfigText, Format};
use crate::{Error, ErrorPolicy, Report, Subscription, TopicObject};

/// Everything that defines an [`Engine`](crate::Engine). The default is an empty one.
///
/// ```
/// use trommel_engine::{Config, Engine, ErrorPolicy};
///
/// let mut config = Config::from_toml("[content_filtering]\nenabled = true")?;
/// config.set_evaluation_threads(2).set_on_content_error(ErrorPolicy::Skip);
/// let engine = Engine::new(config)?;
/// # Ok::<(), trommel_engine::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Config {
    /// Only the settings. Definitions move to the fields below, where each knows its place.
    document: Document,
    source: ConfigText,
    includes: Includes,
    topics: Vec<Defined<TopicObject>>,
    aliases: Vec<Defined<Alias>>,
    subscriptions: Vec<Defined<Subscription>>,
    filters: Vec<Defined<Filter>>,
    address_ids: BTreeMap<String, Defined<AddressPattern>>,
    exchanges: Vec<Defined<Exchange>>,
    bindings: Vec<Defined<Binding>>,
    routers: Vec<Defined<Router>>,
    rules: Vec<Rule>,
    models: DefinedModels,
    lists: DefinedLists,
    clock: Option<Clock>,
    publishes_all: bool,
    wants_all_warnings: bool,
    /// The queues that its host consumes, if it has said.
    inputs: Option<Vec<String>>,
}

pub(crate) type HostChoices = (bool, bool, Option<Vec<String>>);

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($kind:ty) => $section:ident.$key:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, $key: $kind) -> &mut Config {
            self.document.$section.$key = $key.into();
            self
        }
    )*};
}

impl Config {
    /// An empty configuration: no subscriptions, and content filtering off.
    pub fn new() -> Config {
        Config::default()
    }

    /// Reads a TOML file, or a JSON one if its name ends in `.json`.
    ///
    /// Paths in it are relative to it. Included subscription files, which may be large, are only
    /// read when the configuration is checked or put in force.
    pub fn load(path: impl AsRef<Path>) -> Result<Config, Error> {
        Config::read(ConfigText::load(path.as_ref())?)
    }

    /// As [`load`](Config::load), from text. Paths are relative to the current directory.
    pub fn from_toml(text: &str) -> Result<Config, Error> {
        Config::read(ConfigText::from_text(text, Format::Toml))
    }

    /// As [`from_toml`](Config::from_toml), for the same structure in JSON.
    pub fn from_json(text: &str) -> Result<Config, Error> {
        Config::read(ConfigText::from_text(text, Format::Json))
    }

    fn read(source: ConfigText) -> Result<Config, Error> {
        let mut document: Document = source.parse()?;
        let (mut config, mut visited) = (Config::new(), Visited::starting_at(source.path()));
        config.take_definitions(&mut document, &source, &[], &mut visited)?;
        document.durable.state_file = document.durable.state_file.map(|path| source.resolve(&path));
        document.namespaces = std::mem::take(&mut config.document.namespaces);
        document.priority = document.priority.or(config.document.priority.take());
        (config.document, config.source) = (document, source);
        config.options()?;
        Ok(config)
    }

    /// Finds all errors and warnings, those about selectors too. It leaves the state file alone.
    pub fn check(&self) -> Report {
        crate::load::check(self)
    }

    /// Adds the definitions of a TOML file (`.toml`), an MQSC script (`.mqsc`), subscription lines
    /// (`.jsonl`, `.json`) or replication rules (`.ini`).
    pub fn include(&mut self, path: impl AsRef<Path>) -> Result<&mut Config, Error> {
        self.include_file(path.as_ref(), &[], &mut Visited::starting_at(self.source.path()))?;
        Ok(self)
    }

    /// Adds the topic objects, subscriptions and aliases of an MQSC script, as `dmpmqcfg` writes them.
    pub fn import_mqsc(&mut self, script: &str) -> Result<&mut Config, Error> {
        self.includes.add_mqsc(script, &Default::default())?;
        Ok(self)
    }

    /// Adds a topic object.
    pub fn add_topic(&mut self, object: TopicObject) -> &mut Config {
        self.topics.push(object.into());
        self
    }

    /// Adds an alias queue, a put to which is a publication.
    pub fn add_alias(&mut self, alias: Alias) -> &mut Config {
        self.aliases.push(alias.into());
        self
    }

    /// Makes every cluster route directly, with a warning for each object that did not.
    #[doc(hidden)]
    pub fn route_directly(&mut self) {
        let Imported { topics, warnings, .. } = &mut self.includes.imported;
        for Defined { value, place, .. } in topics.iter_mut().chain(&mut self.topics) {
            if value.route_directly() {
                let subject = format!("topic object {}", Quoted(value.name()));
                let text = "the relay has no topic hosts, and routes it directly";
                warnings.push(warning("unsupported", text, place).about(&subject));
            }
        }
    }

    /// Adds a subscription. It is durable unless it says otherwise.
    pub fn add_subscription(&mut self, subscription: Subscription) -> &mut Config {
        self.subscriptions.push(subscription.into());
        self
    }

    /// Replaces the `[priority]` table.
    pub fn set_priority(&mut self, mut priority: PriorityConfig) -> &mut Config {
        self.source.forget("priority");
        self.filters = priority.filter.drain(..).map(Defined::from).collect();
        let ids = std::mem::take(&mut priority.id).into_iter();
        self.address_ids = ids.map(|(name, id)| (name, id.into())).collect();
        self.document.priority = Some(priority);
        self
    }

    /// Adds an exchange.
    pub fn add_exchange(&mut self, exchange: Exchange) -> &mut Config {
        self.exchanges.push(exchange.into());
        self
    }

    /// Adds a binding.
    pub fn add_binding(&mut self, binding: Binding) -> &mut Config {
        self.bindings.push(binding.into());
        self
    }

    /// Adds a router or a message filter.
    pub fn add_router(&mut self, router: impl Into<Router>) -> &mut Config {
        self.routers.push(router.into().into());
        self
    }

    /// Adds a replication rule.
    pub fn add_replication_rule(&mut self, rule: Rule) -> &mut Config {
        self.rules.push(rule);
        self
    }

    /// Adds a message model. Its files are read when the configuration is first checked or used.
    pub fn add_model(&mut self, model: Model) -> &mut Config {
        self.models.add(model.into());
        self
    }

    /// Gives the model of this name, whose kind must be `host`, its parser. If there is no such
    /// model, this adds one.
    pub fn set_parser(&mut self, model: &str, parser: Parser) -> &mut Config {
        self.models.set_parser(model, parser);
        self
    }

    /// Adds a list for `IN $name`, in the place of any that has this name.
    pub fn set_list(&mut self, name: &str, list: List) -> &mut Config {
        self.lists.set(name, list);
        self
    }

    /// Only what says how messages are read and selectors compiled.
    #[doc(hidden)]
    pub fn into_settings(self) -> Config {
        let Document { messages, namespaces, limits, .. } = self.document;
        let document = Document { messages, namespaces, limits, ..Document::default() };
        let Config { source, models, lists, clock, .. } = self;
        let mut config = Config { document, source, models, lists, clock, ..Config::default() };
        // Models go by them.
        config.includes.imported.queue_aliases = self.includes.imported.queue_aliases;
        config
    }

    setters! {
        /// Whether subscriptions may have ESQL content filters.
        set_content_filtering(bool) => content_filtering.enabled;
        /// Threads for a batch of messages: 1 to 32.
        set_evaluation_threads(usize) => content_filtering.evaluation_threads;
        /// Threads for subscribing in bulk: 1 to 32.
        set_validation_threads(usize) => content_filtering.validation_threads;
        /// What a message that cannot be parsed does to a publication.
        set_on_content_error(ErrorPolicy) => content_filtering.on_content_error;
        /// What an undecided selector does to a publication.
        set_on_eval_error(ErrorPolicy) => content_filtering.on_eval_error;
        /// Whether a content filter that does not match counts as a failed delivery.
        set_strict(bool) => content_filtering.strict;
        /// The parser for a body whose message names none.
        set_default_domain(DefaultDomain) => messages.default_domain;
        /// Whether a subscriber's copy keeps its report options.
        set_keep_reports(bool) => messages.keep_reports;
        /// Whether a routed or prioritised put still asks for COA and COD.
        set_keep_coa_cod(bool) => messages.keep_coa_cod;
        /// When a body is inflated.
        set_gzip(Gzip) => messages.gzip;
        /// What CCSID 0 means.
        set_default_ccsid(i32) => messages.default_ccsid;
        /// The time zone of ESQL's dates and times, such as `Europe/Berlin`.
        set_time_zone(&str) => messages.time_zone;
        /// Whether an ESQL name without a prefix matches in every namespace.
        set_any_namespace(bool) => messages.any_namespace;
        /// Whether the engine keeps [counts for each subscription](crate::Engine::subscription_counts).
        set_subscription_counts(bool) => counters.subscriptions;
        /// This node's name in a cluster or hierarchy.
        set_node_name(&str) => node.name;
    }

    /// Declares a prefix for ESQL paths.
    pub fn set_namespace(&mut self, prefix: &str, uri: &str) -> &mut Config {
        self.document.namespaces.insert(prefix.to_owned(), uri.to_owned());
        self
    }

    /// Sets one of the keys of `[limits]`. Fails if there is none or the value is out of range.
    pub fn set_limit(&mut self, name: &str, value: u64) -> Result<&mut Config, Error> {
        limits::set(&mut Options::default(), name, value)?;
        self.document.limits.insert(name.to_owned(), value);
        Ok(self)
    }

    /// Where durable subscriptions and persistent retained publications are kept. An engine refuses
    /// both until this is called or `[durable]` says.
    ///
    /// `None` chooses memory only, as `in_memory` does. That is what a dry run wants: the file can
    /// be open in one engine at a time.
    pub fn set_state_file(&mut self, path: Option<&Path>) -> &mut Config {
        self.document.durable =
            Durable { state_file: path.map(Path::to_owned), in_memory: path.is_none() };
        self
    }

    /// Adds to `allow`: keeps every definition that has the fault with this code.
    pub fn allow(&mut self, code: &str) -> &mut Config {
        self.document.allow.push(code.to_owned());
        self
    }

    /// Makes all faults warnings, for a tool that looks at definitions as they are.
    #[doc(hidden)]
    pub fn allow_all(&mut self) -> &mut Config {
        self.document.allow = Allowed::codes().map(String::from).collect();
        self
    }

    /// Makes an engine give all the warnings of [`check`](Config::check), and load more slowly.
    #[doc(hidden)]
    pub fn want_all_warnings(&mut self) -> &mut Config {
        self.wants_all_warnings = true;
        self
    }

    /// For a host whose consumers subscribe by themselves: every message is a publication, even
    /// without a topic and while nobody wants it, and no `psc` registration can fail one.
    #[doc(hidden)]
    pub fn publish_all(&mut self) -> &mut Config {
        self.publishes_all = true;
        self
    }

    /// The clock for selectors and for the expiry of subscriptions.
    pub fn set_clock(&mut self, clock: Clock) -> &mut Config {
        self.clock = Some(clock);
        self
    }

    /// Absolute, so that two spellings of a relative path compare equal.
    pub(crate) fn state_file(&self) -> Option<PathBuf> {
        let path = self.document.durable.state_file.as_ref()?;
        Some(std::path::absolute(path).unwrap_or_else(|_| path.clone()))
    }

    /// The settings as an engine would take them. Fails if one is out of range.
    #[doc(hidden)]
    pub fn options(&self) -> Result<Options, Error> {
        let mut options = self.document.options(&self.source)?;
        options.aliases = self.aliases().map(|alias| alias.value.clone()).collect();
        options.isolates_registrations = self.publishes_all;
        options.settings.clock = self.clock.clone().unwrap_or_default();
        options.settings.lists = self.lists.lists()?;
        options.settings.read.models = self.models.compiled()?;
        let aliases = &self.includes.imported.queue_aliases;
        options.settings.read.queue_aliases =
            (!aliases.is_empty()).then(|| Arc::new(aliases.clone()));
        Ok(options)
    }

    /// The `[relay]` table, which only `trommel-relay` understands.
    #[doc(hidden)]
    pub fn relay_table<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        #[derive(Deserialize)]
        struct Only<T> {
            relay: Option<T>,
        }
        match self.document.relay.is_present {
            true => self.source.parse().map(|only: Only<T>| only.relay),
            false => Ok(None),
        }
    }

    /// A path that the configuration names, which is relative to its file.
    #[doc(hidden)]
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.source.resolve(path)
    }

    /// An error about the value that these keys lead to, for another crate that reads it.
    #[doc(hidden)]
    pub fn refusal_at(&self, keys: &[&str], text: impl Into<String>) -> Error {
        self.source.place_of(keys).mark(error(Reason::OPTIONS_ERROR, text))
    }

    pub(crate) fn place_if_blank(&self) -> Option<Place> {
        self.source.place_if_blank()
    }

    /// What reading its files has shown.
    pub(crate) fn first_findings(&self, is_check: bool) -> Findings {
        let lints_selectors = is_check || self.wants_all_warnings;
        let mut findings = Findings { lints_selectors, ..Findings::default() };
        let blank = self.place_if_blank().filter(|place| place.file.is_some());
        let empty = self.includes.empty_files.iter().cloned().chain(blank);
        findings
            .warnings
            .extend(empty.map(|file| warning("empty-file", "the file is empty", &file)));
        findings.warnings.extend(self.idle_sources());
        for found in &self.includes.imported.warnings {
            if findings.note(Allowed(&[&self.document.allow]).judge_warning(found)).is_some() {
                findings.warnings.push(found.clone());
            }
        }
        findings
    }

    pub(crate) fn topics(&self) -> impl Iterator<Item = &Defined<TopicObject>> {
        self.includes.imported.topics.iter().chain(&self.topics)
    }

    pub(crate) fn aliases(&self) -> impl Iterator<Item = &Defined<Alias>> {
        self.includes.imported.aliases.iter().chain(&self.aliases)
    }

    /// The included ones first. Files are read as the iterator advances.
    pub(crate) fn subscriptions(
        &self,
    ) -> impl Iterator<Item = Result<Defined<Subscription>, Error>> {
        self.includes.subscriptions().chain(self.subscriptions.iter().cloned().map(Ok))
    }

    /// What a hash cannot hold. `None` if that includes the host's code, which cannot be compared.
    pub(crate) fn host_choices(&self) -> Option<HostChoices> {
        let choices = (self.publishes_all, self.wants_all_warnings, self.inputs.clone());
        (self.clock.is_none() && !self.models.has_parsers()).then_some(choices)
    }

    /// Of the lists it has only the names, since their entries can change by themselves.
    pub(crate) fn hash_without_subscriptions(&self) -> StableHasher {
        let mut hasher = StableHasher::default();
        self.document.hash_settings(&mut hasher);
        self.priority(false).hash(&mut hasher);
        self.exchanges.iter().for_each(|defined| defined.value.hash(&mut hasher));
        self.bindings.iter().for_each(|defined| defined.value.hash(&mut hasher));
        self.routers.iter().for_each(|defined| defined.value.hash(&mut hasher));
        self.lists.names().collect::<BTreeSet<_>>().hash(&mut hasher);
        self.topics().for_each(|defined| defined.value.hash(&mut hasher));
        self.aliases().for_each(|defined| defined.value.hash(&mut hasher));
        self.replication_rules().for_each(|rule| rule.hash(&mut hasher));
        self.includes.imported.queue_aliases.hash(&mut hasher);
        self.models_fingerprint().hash(&mut hasher);
        hasher
    }

    fn models_fingerprint(&self) -> u64 {
        self.models.compiled().map_or(0, |models| models.fingerprint())
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config").field("file", &self.source.place().file).finish_non_exhaustive()
    }
}
