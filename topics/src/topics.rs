//! A topic space: publishing to it, and its topic objects.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use ahash::AHashMap;
use arc_swap::ArcSwap;
use trommel_definitions::internal::{Allowed, error};
use trommel_message::internal::{Quoted, View};
use trommel_message::{Message, Reason};
use trommel_selector::internal::Session;

use crate::matching::publish::PublishWork;
use crate::objects::inherited::ObjectTree;
use crate::state::change::{Change, Writer};
use crate::state::snapshot::Snapshot;
use crate::{Error, Explanation, Options, Publication, PublishOptions, TopicObject, Warning};

/// One node's topic objects and subscriptions. It does no I/O: the host makes the deliveries.
///
/// Any number of threads may publish while others subscribe. A publication sees the state of
/// one moment and never waits for a change; one that starts after a change has returned sees it.
#[derive(Default)]
pub struct Topics {
    pub(crate) current: ArcSwap<Snapshot>,
    pub(crate) writer: Mutex<Writer>,
}

/// One thread's working storage, which also holds its last result. It grows as needed.
#[derive(Default)]
pub struct Scratch {
    parse: trommel_selector::Scratch,
    work: PublishWork,
    publication: Publication,
}

impl Scratch {
    /// An empty scratch. It works with any [`Topics`].
    pub fn new() -> Scratch {
        Scratch::default()
    }
}

impl Topics {
    /// An empty topic space with the default [`Options`], and so without content filtering.
    pub fn new() -> Topics {
        Topics::default()
    }

    /// An empty topic space. Fails if a thread count or a node's name is out of range.
    pub fn with_options(options: Options) -> Result<Topics, Error> {
        let topics = Topics::new();
        topics.change(|change| change.set_options(options))?;
        Ok(topics)
    }

    /// Finds who gets `message`, on the caller's thread.
    pub fn publish<'s>(&self, message: &Message<'_>, scratch: &'s mut Scratch) -> &'s Publication {
        self.publish_with(message, &PublishOptions::new(), scratch)
    }

    /// As [`publish`](Topics::publish), for a publication from another node or with options.
    pub fn publish_with<'s>(
        &self,
        message: &Message<'_>,
        options: &PublishOptions<'_>,
        scratch: &'s mut Scratch,
    ) -> &'s Publication {
        let (state, Scratch { parse, work, publication }) = (self.current.load(), scratch);
        publication.clear();
        match View::admit(message, &state.settings().read) {
            Ok(()) => {
                let session = Session::new(message, state.settings(), parse);
                state.publish(&session, options, work, publication);
            }
            Err(refusal) => publication.refuse(refusal.reason(), refusal.text()),
        }
        publication
    }

    /// Says, for people, why each subscription would or would not get `message`.
    pub fn explain(&self, message: &Message<'_>) -> Explanation {
        self.current.load_full().explain(message)
    }

    /// Adds topic objects, or replaces those of the same names: all of them or, on an error, none.
    ///
    /// An object's topic string cannot change, nor its route while it is in a cluster. Returns the warnings that this gives rise to,
    /// which are also logged.
    pub fn define(
        &self,
        objects: impl IntoIterator<Item = TopicObject>,
    ) -> Result<Vec<Warning>, Error> {
        let objects: Vec<TopicObject> = objects.into_iter().collect();
        let node = self.current.load().options.node_name.clone();
        self.edit_objects(|_, all| {
            for object in objects {
                let about = |cause: Error| cause.about("topic object", &object.name);
                object.check().map_err(about)?;
                if let Some(old) = all.get(&object.name).filter(|old| old.string != object.string) {
                    let text = format!("its topic string is {} for good", Quoted(&old.string));
                    return Err(about(error(Reason::TOPIC_NOT_ALTERABLE, text)));
                }
                if let Some(old) = all.get(&object.name) {
                    old.check_route_kept(&object, &node).map_err(about)?;
                }
                all.insert(object.name.clone(), object);
            }
            Ok(())
        })
    }

    /// Deletes a topic object. Subscriptions made through it stay. Returns any new warnings.
    pub fn delete(&self, name: &str) -> Result<Vec<Warning>, Error> {
        self.edit_objects(|tree, all| tree.object(name).map(|_| drop(all.remove(name))))
    }

    fn edit_objects(
        &self,
        edit: impl FnOnce(&ObjectTree, &mut BTreeMap<String, TopicObject>) -> Result<(), Error>,
    ) -> Result<Vec<Warning>, Error> {
        let warnings: Vec<Warning> = self.change(|change| {
            let before = change.draft.tree.clone();
            let mut objects = before.objects.clone();
            edit(&before, &mut objects)?;
            change.set_tree(ObjectTree::new(objects).map_err(|(_, clash)| clash)?);
            let all = change.draft.tree.nesting_warnings.iter();
            let new = all.filter(|warning| !before.nesting_warnings.contains(warning));
            Ok(new.map(|(_, warning)| warning.clone()).collect())
        })?;
        warnings.iter().for_each(|warning| log::warn!("{warning}"));
        Ok(warnings)
    }

    /// The topic object with this name, as it was defined.
    pub fn object(&self, name: &str) -> Option<TopicObject> {
        self.current.load().tree.objects.get(name).cloned()
    }

    /// The warnings about topic objects that hold now.
    pub fn warnings(&self) -> Vec<Warning> {
        let state = self.current.load();
        state.tree.nesting_warnings.iter().map(|(_, warning)| warning.clone()).collect()
    }
}

impl Change<'_> {
    pub fn set_options(&mut self, options: Options) -> Result<(), Error> {
        options.check_names()?;
        Allowed::check(&options.allow)?;
        self.draft.providers = self.draft.providers.for_options(&options)?;
        let mut aliases = AHashMap::new();
        for alias in &options.aliases {
            let checked = match aliases.insert(alias.queue.clone(), alias.clone()) {
                Some(_) => Err(error(Reason::OBJECT_ALREADY_EXISTS, "it is defined twice")),
                None => alias.check(),
            };
            checked.map_err(|cause| cause.about("alias", &alias.queue))?;
        }
        self.draft.aliases = Arc::new(aliases);
        self.draft.options = Arc::new(options);
        self.is_reshaped = true;
        Ok(())
    }

    pub fn set_tree(&mut self, tree: ObjectTree) {
        self.draft.tree = Arc::new(tree);
        self.is_reshaped = true;
    }
}

/// What only the engine or relay that owns some [`Topics`] may do with them.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Owner<'t>(pub &'t Topics);

impl fmt::Debug for Topics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Topics");
        out.field("subscriptions", &self.subscription_count()).finish_non_exhaustive()
    }
}
