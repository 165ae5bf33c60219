//! The sequence of filters and its life cycle.

use std::sync::Arc;

use trommel_definitions::internal::{Findings, error, warning};
use trommel_message::Reason;
use trommel_message::internal::Quoted;
use trommel_selector::internal::Segment;

use super::address::Addresses;
use super::filter::Compiled;
use super::index::FilterSegment;
use super::list::Sequence;
use crate::options::{MOST_RIVALS, check_name, invalid, unknown};
use crate::{AddressPattern, Error, Filter, Options, PriorityConfig, QueueOptions, Warning};

/// A sequence of priority filters, of which the first active one that matches wins.
///
/// A clone is a cheap snapshot, which threads can share. A change that fails changes nothing.
/// The built-in filter [`Filter::LARGE_MESSAGES`] is always at position 0.
#[derive(Clone, Debug)]
pub struct PriorityFilters {
    pub(super) options: Arc<Options>,
    /// Without its IDs and filters.
    pub(super) settings: Arc<PriorityConfig>,
    pub(super) current: Arc<Sequence>,
    loaded: Arc<Sequence>,
}

impl Default for PriorityFilters {
    fn default() -> PriorityFilters {
        PriorityFilters::bare(PriorityConfig::default(), Options::default())
    }
}

impl PriorityFilters {
    /// Only the built-in filter, turned off, at the inbound site.
    pub fn new() -> PriorityFilters {
        PriorityFilters::default()
    }

    fn bare(settings: PriorityConfig, options: Options) -> PriorityFilters {
        let mut loaded = Sequence::default();
        loaded.arrange(vec![Arc::new(Compiled::large_messages(settings.large_message_kb))]);
        let loaded = Arc::new(loaded);
        let (options, settings) = (Arc::new(options), Arc::new(settings));
        PriorityFilters { options, settings, current: loaded.clone(), loaded }
    }

    /// The filters of a configuration, which [`reset`](PriorityFilters::reset) returns to.
    pub fn load(config: PriorityConfig, options: Options) -> Result<PriorityFilters, Error> {
        let mut errors = Vec::new();
        let filters = PriorityFilters::load_noting(config, options, &mut errors);
        errors.into_iter().next().map_or(Ok(filters), Err)
    }

    /// Goes on after an error, so that all can be reported. If there is any, the result is only
    /// good for its warnings. Errors in the settings have no place.
    #[doc(hidden)]
    pub fn load_noting(
        mut config: PriorityConfig,
        options: Options,
        errors: &mut Vec<Error>,
    ) -> PriorityFilters {
        for (key, count) in [
            ("inbound_parallel", config.inbound_parallel),
            ("outbound_parallel", config.outbound_parallel.unwrap_or(1)),
        ] {
            if !(1..=10_000).contains(&count) {
                errors.push(invalid(format!("`{key}` is {count}, not 1 to 10000")));
            }
        }
        errors.extend(config.queue_options().check().err());
        let limit = Compiled::check_limit(config.large_message_kb);
        errors.extend(limit.err().map(|cause| cause.about("setting", "large_message_kb")));
        let (ids, filters) = (std::mem::take(&mut config.id), std::mem::take(&mut config.filter));
        let mut loaded = PriorityFilters::bare(config, options);
        errors.extend(ids.into_iter().filter_map(|(name, id)| loaded.define_id(&name, id).err()));
        errors.extend(filters.into_iter().filter_map(|filter| loaded.push(filter).err()));
        loaded.sequence_mut().index_from(1);
        loaded.loaded = loaded.current.clone();
        loaded
    }

    /// Returns what could not be carried over. A name that is now configured is no longer added.
    #[doc(hidden)]
    pub fn adopt(&mut self, previous: &PriorityFilters) -> Vec<Error> {
        let (was, mut errors) = (&previous.loaded, Vec::new());
        for (name, id) in &previous.current.ids {
            if !was.ids.contains_key(name) && self.id(name).is_none() {
                errors.extend(self.define_id(name, id.clone()).err());
            }
        }
        // From the end, so that each keeps its place before the filter that followed it.
        let (mut place, mut added) = (self.iter().len(), Vec::new());
        for filter in previous.current.filters[1..].iter().rev().map(|filter| &filter.definition) {
            match self.current.position(&filter.name) {
                Some(position) => place = position,
                None if was.position(&filter.name).is_some() => {}
                None => match self.compile(filter.clone(), 0, &self.current) {
                    Ok(compiled) => added.push(((place, false), Arc::new(compiled))),
                    Err(cause) => errors.push(cause),
                },
            }
        }
        if !added.is_empty() {
            added.reverse();
            added
                .extend((0..).map(|place| (place, true)).zip(self.current.filters.iter().cloned()));
            added.sort_by_key(|(place, _)| *place);
            self.sequence_mut().arrange(added.into_iter().map(|(_, filter)| filter).collect());
        }
        errors
    }

    /// The configured settings for [`PriorityQueues`](crate::PriorityQueues).
    pub fn queue_options(&self) -> QueueOptions {
        self.settings.queue_options()
    }

    /// Whether there is a filter other than the built-in one turned off.
    #[doc(hidden)]
    pub fn can_apply(&self) -> bool {
        self.current.filters.iter().any(|filter| !filter.is_off())
    }

    /// The filters in sequence, the built-in one first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Filter> {
        self.current.filters.iter().map(|filter| &filter.definition)
    }

    /// The filter of this name.
    pub fn get(&self, name: &str) -> Option<&Filter> {
        Some(&self.current.filters[self.current.position(name)?].definition)
    }

    /// The named sender or receiver ID.
    pub fn id(&self, name: &str) -> Option<&AddressPattern> {
        self.current.ids.get(name)
    }

    /// The position of a filter that its user may change.
    fn position(&self, name: &str, deed: &str) -> Result<usize, Error> {
        match self.current.position(name) {
            Some(0) => Err(invalid(format!(
                "the built-in filter {name} cannot be {deed}; only its size changes, and 0 turns \
                 it off"
            ))),
            Some(position) => Ok(position),
            None => Err(unknown("filter", name, self.iter().map(|filter| filter.name.as_str()))),
        }
    }

    fn compile(&self, filter: Filter, rank: u64, sequence: &Sequence) -> Result<Compiled, Error> {
        let (name, place) = (filter.name.clone(), filter.place.clone());
        Compiled::new(filter, rank, self.settings.site, &sequence.ids, &self.options)
            .map_err(|cause| place.mark(cause.about("filter", &name)))
    }

    fn sequence_mut(&mut self) -> &mut Sequence {
        Arc::make_mut(&mut self.current)
    }

    /// Adds a filter at the end.
    pub fn add(&mut self, filter: Filter) -> Result<(), Error> {
        let position = self.iter().len();
        self.push(filter).map(|()| self.sequence_mut().index_from(position))
    }

    fn push(&mut self, filter: Filter) -> Result<(), Error> {
        if self.get(&filter.name).is_some() {
            let text = format!("there is already a filter {}", Quoted(&filter.name));
            return Err(filter.place.mark(error(Reason::OBJECT_ALREADY_EXISTS, text)));
        }
        let compiled = self.compile(filter, self.current.next_rank(), &self.current)?;
        self.sequence_mut().push(Arc::new(compiled));
        Ok(())
    }

    /// Replaces the inactive filter of the same name. It keeps its site and its position, and
    /// stays inactive.
    pub fn change(&mut self, mut filter: Filter) -> Result<(), Error> {
        let position = self.position(&filter.name, "changed")?;
        let old = &self.current.filters[position];
        if old.definition.active {
            let text = "it is active; deactivate it, change it, and activate it again";
            return Err(error(Reason::OBJECT_IN_USE, text).about("filter", &filter.name));
        }
        if *filter.site.get_or_insert(old.site) != old.site {
            let text = "its usage site cannot change; add another filter for the other site";
            return Err(invalid(text).about("filter", &filter.name));
        }
        let compiled = self.compile(filter.active(false), old.rank, &self.current)?;
        self.sequence_mut().replace(position, compiled);
        Ok(())
    }

    /// Deletes a filter, active or not.
    pub fn delete(&mut self, name: &str) -> Result<(), Error> {
        let position = self.position(name, "deleted")?;
        self.sequence_mut().remove(position);
        Ok(())
    }

    /// Lets a filter take part.
    pub fn activate(&mut self, name: &str) -> Result<(), Error> {
        match name {
            Filter::LARGE_MESSAGES => Ok(()),
            _ => self.set_active(name, true),
        }
    }

    /// Keeps a filter in its position, but passes it over.
    pub fn deactivate(&mut self, name: &str) -> Result<(), Error> {
        self.set_active(name, false)
    }

    fn set_active(&mut self, name: &str, active: bool) -> Result<(), Error> {
        let position = self.position(name, "deactivated")?;
        let mut filter = Compiled::clone(&self.current.filters[position]);
        filter.definition.active = active;
        self.sequence_mut().replace(position, filter);
        Ok(())
    }

    /// Moves a filter. Position 1 is the first after the built-in filter.
    pub fn move_to(&mut self, name: &str, position: usize) -> Result<(), Error> {
        let (from, last) = (self.position(name, "moved")?, self.iter().len() - 1);
        if !(1..=last).contains(&position) {
            let text = format!("position {position} is not 1 to {last}");
            return Err(invalid(text).about("filter", name));
        }
        let mut filters = self.current.filters.clone();
        let moved = filters.remove(from);
        filters.insert(position, moved);
        self.sequence_mut().arrange(filters);
        Ok(())
    }

    /// Sets the size of the built-in filter. 0 turns it off.
    pub fn set_large_message_kb(&mut self, kb: u32) -> Result<(), Error> {
        Compiled::check_limit(kb)?;
        self.sequence_mut().replace(0, Compiled::large_messages(kb));
        Ok(())
    }

    /// Undoes every change since the configuration was loaded.
    pub fn reset(&mut self) {
        self.current = self.loaded.clone();
    }

    fn check_unused(&self, name: &str, counts: impl Fn(&Filter) -> bool) -> Result<(), Error> {
        let mut users = self.current.filters.iter().filter(|filter| filter.uses_id(name));
        users.find(|user| counts(&user.definition)).map_or(Ok(()), |user| {
            let state = if user.definition.active { "active" } else { "inactive" };
            let text = format!("the {state} filter {} uses it", Quoted(user.name()));
            Err(error(Reason::OBJECT_IN_USE, text).about("ID", name))
        })
    }

    /// Defines a sender or receiver ID, or changes one that no active filter uses.
    pub fn define_id(&mut self, name: &str, id: AddressPattern) -> Result<(), Error> {
        let checked = check_name("name", name).and_then(|()| match name.chars().count() {
            ..=30 => Addresses::of(&id),
            _ => Err(invalid("its name is longer than 30 characters")),
        });
        checked.map_err(|cause| id.place.mark(cause.about("ID", name)))?;
        self.check_unused(name, |user| user.active)?;
        if !self.current.ids.contains_key(name) {
            Arc::make_mut(&mut self.current).ids.insert(name.into(), id);
            return Ok(());
        }
        let mut next = Sequence::clone(&self.current);
        next.ids.insert(name.into(), id);
        for (position, filter) in self.current.filters.iter().enumerate() {
            if filter.uses_id(name) {
                next.replace(
                    position,
                    self.compile(filter.definition.clone(), filter.rank, &next)?,
                );
            }
        }
        self.current = Arc::new(next);
        Ok(())
    }

    /// Deletes an ID that no filter uses.
    pub fn delete_id(&mut self, name: &str) -> Result<(), Error> {
        self.check_unused(name, |_| true)?;
        match Arc::make_mut(&mut self.current).ids.remove(name) {
            Some(_) => Ok(()),
            None => Err(unknown("ID", name, self.current.ids.keys().map(String::as_str))),
        }
    }

    /// Filters that an earlier active one wholly shadows (`shadowed-filter`), EOIO filters with a
    /// size (`eoio-size`), and what is suspect in selectors.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings_with(true)
    }

    #[doc(hidden)]
    pub fn warnings_with(&self, lints_selectors: bool) -> Vec<Warning> {
        let (filters, mut warnings) = (&self.current.filters, Vec::new());
        let segment = FilterSegment::build(filters.clone());
        for (position, (filter, shadow)) in filters.iter().zip(segment.shadows()).enumerate() {
            let compares = lints_selectors && filter.selector.is_some();
            let mut earlier =
                filters[..position].iter().rev().take(if compares { MOST_RIVALS } else { 0 });
            let shadow = shadow.or_else(|| earlier.find(|it| it.shadows(filter)).map(|it| &**it));
            let Filter { name, place, size, eoio_queue, .. } = &filter.definition;
            let owner = format!("filter {}", Quoted(name));
            if let Some(earlier) = shadow {
                let text = format!(
                    "{owner} never applies: the earlier filter {} shadows it, taking every \
                     message that it matches",
                    Quoted(earlier.name())
                );
                warnings.push(warning("shadowed-filter", text, place));
            }
            if size.is_some() && eoio_queue.is_some() {
                let text = format!(
                    "{owner} has a size, which spreads an EOIO context over two queues that must \
                     then wait for each other"
                );
                warnings.push(warning("eoio-size", text, place));
            }
            if lints_selectors && let Some(selector) = &filter.selector {
                warnings.extend(Findings::lint(selector, &self.options.settings, &owner, place));
            }
        }
        warnings
    }
}
