//! Taking the definitions out of a configuration's file, and out of the TOML files that it includes.

use std::collections::BTreeMap;
use std::mem::take;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use trommel_definitions::internal::{Allowed, Defined, error};
use trommel_message::Reason;
use trommel_message::internal::{Escaped, Quoted};
use trommel_routing::Router;

use super::Config;
use super::document::Document;
use super::text::{ConfigText, extension, unreadable};
use crate::Error;

/// They hold for the whole engine, so no team's file may set them.
const SETTINGS: [&str; 7] =
    ["messages", "content_filtering", "limits", "node", "durable", "counters", "relay"];
const DEEPEST: usize = 32;

/// Files are known by their canonical paths.
#[derive(Default)]
pub(super) struct Visited {
    /// Those that are being read, the outermost first.
    open: Vec<PathBuf>,
    /// Two teams may both include one file, whose definitions must not count twice.
    done: Vec<PathBuf>,
}

impl Visited {
    pub fn starting_at(path: Option<&Path>) -> Visited {
        let open = path.and_then(|path| path.canonicalize().ok()).into_iter().collect();
        Visited { open, done: Vec::new() }
    }
}

fn refuse_settings(source: &ConfigText) -> Result<(), Error> {
    type Table = BTreeMap<String, IgnoredAny>;
    #[derive(Deserialize)]
    struct Priority {
        #[serde(default)]
        priority: Table,
    }
    let (top, Priority { priority }): (Table, _) = (source.parse()?, source.parse()?);
    let tables = SETTINGS.into_iter().filter(|key| top.contains_key(*key)).map(|key| vec![key]);
    let of_priority = priority.keys().filter(|key| !["filter", "id"].contains(&key.as_str()));
    match tables.chain(of_priority.map(|key| vec!["priority", key])).next() {
        Some(keys) => {
            let text = format!(
                "{} holds for the whole configuration, so it belongs in the main file",
                Quoted(&keys.join("."))
            );
            Err(source.place_of(&keys).mark(error(Reason::OPTIONS_ERROR, text)))
        }
        None => Ok(()),
    }
}

impl Config {
    /// `allow` has the codes of the included files on the way here.
    pub(super) fn include_file(
        &mut self,
        path: &Path,
        allow: &[String],
        visited: &mut Visited,
    ) -> Result<(), Error> {
        let shown = path.to_string_lossy();
        let refuse = |cause: &str| {
            let text = format!("cannot include `{}`: {cause}", Escaped(&shown));
            Err(error(Reason::OPTIONS_ERROR, text))
        };
        let canonical = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if visited.open.contains(&canonical) {
            return refuse("it includes this file in turn, which makes a cycle");
        } else if visited.open.len() > DEEPEST {
            return refuse("files include each other more than 32 deep");
        } else if visited.done.contains(&canonical) {
            return Ok(());
        }
        visited.done.push(canonical.clone());
        if extension(path) != "toml" {
            return self.includes.add(path);
        }
        path.metadata().map_err(|cause| unreadable(path, &cause))?;
        let source = ConfigText::load(path)?;
        let mut document: Document = source.parse()?;
        refuse_settings(&source)?;
        Allowed::check(&document.allow).map_err(|cause| source.place_of(&["allow"]).mark(cause))?;
        self.includes.empty_files.extend(source.place_if_blank());
        let allow = [allow, &document.allow].concat();
        visited.open.push(canonical);
        self.take_definitions(&mut document, &source, &allow, visited)?;
        visited.open.pop();
        Ok(())
    }

    /// Those of the included files come first.
    pub(super) fn take_definitions(
        &mut self,
        document: &mut Document,
        source: &ConfigText,
        allow: &[String],
        visited: &mut Visited,
    ) -> Result<(), Error> {
        for Defined { value, place, .. } in source.locate(&["include"], take(&mut document.include))
        {
            let included = self.include_file(&source.resolve(&value), allow, visited);
            included.map_err(|cause| place.mark(cause))?;
        }
        for (prefix, uri) in take(&mut document.namespaces) {
            if *self.document.namespaces.entry(prefix.clone()).or_insert(uri.clone()) != uri {
                let text = format!("another file gives the prefix {} another URI", Quoted(&prefix));
                let place = source.place_of(&["namespaces", &prefix]);
                return Err(place.mark(error(Reason::OPTIONS_ERROR, text)));
            }
        }
        for mut list in source.locate(&["list"], take(&mut document.list)) {
            list.value.file = list.value.file.map(|path| source.resolve(&path));
            self.lists.add(list);
        }
        for Defined { value, place, .. } in source.locate(&["model"], take(&mut document.model)) {
            self.models.add(Defined::new(value.relative_to(source.resolve(Path::new(""))), place));
        }
        macro_rules! allowing {
            ($keys:expr, $written:expr) => {{
                let allowing = take(&mut $written).into_iter().map(|definition| {
                    allow.iter().fold(definition, |definition, code| definition.allow(code))
                });
                source.locate(&$keys, allowing.collect()).into_iter()
            }};
        }
        self.topics.extend(source.locate(&["topic"], take(&mut document.topic)));
        self.aliases.extend(source.locate(&["alias"], take(&mut document.alias)));
        self.subscriptions.extend(allowing!(["subscription"], document.subscription));
        self.exchanges.extend(source.locate(&["exchange"], take(&mut document.exchange)));
        self.bindings.extend(allowing!(["binding"], document.binding));
        self.routers.extend(allowing!(["router"], document.router));
        let filters = allowing!(["message_filter"], document.message_filter);
        self.routers.extend(filters.map(|it| Defined::new(Router::from(it.value), it.place)));
        let rules = allowing!(["replication"], document.replication);
        self.rules.extend(rules.map(|rule| rule.value.at(rule.place)));
        if let Some(priority) = &mut document.priority {
            self.filters.extend(allowing!(["priority", "filter"], priority.filter));
            let ids = take(&mut priority.id).into_iter().collect();
            for Defined { value: (name, id), place, .. } in source.locate(&["priority", "id"], ids)
            {
                if self.address_ids.insert(name.clone(), Defined::new(id, place.clone())).is_some()
                {
                    let twice = error(Reason::OBJECT_ALREADY_EXISTS, "it is defined twice");
                    return Err(place.mark(twice.about("ID", &name)));
                }
            }
            self.document.priority.get_or_insert_default();
        }
        Ok(())
    }
}
