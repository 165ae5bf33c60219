//! Exchanges and bindings, with RabbitMQ's rules.

mod definition;
mod explain;
mod headers;
mod route;
mod table;

use std::collections::BTreeMap;
use std::sync::Arc;

use ahash::AHashSet;
use trommel_definitions::internal::{Findings, error, warning};
use trommel_message::Reason;
use trommel_message::internal::{Quoted, hash_value};
use trommel_selector::Selector;
use trommel_selector::internal::Segments;

pub use self::definition::{Argument, Binding, Exchange, ExchangeType};
pub(crate) use self::route::Search;
use self::table::{BindingSegment, Bound, find_identical};
use crate::options::{LONGEST_NAME, check_name, check_queue, invalid, unknown};
use crate::{Error, Options, Warning};

#[derive(Clone)]
struct DeclaredExchange {
    /// From the same sequence as bindings' ids.
    id: u64,
    definition: Exchange,
    bindings: Segments<BindingSegment>,
}

impl DeclaredExchange {
    fn identical(&self, binding: &Binding) -> Option<&Bound> {
        self.bindings.parts().iter().find_map(|part| find_identical(part, binding))
    }
}

/// Exchanges and their bindings. Queues are only names, and need no declaring.
///
/// A clone is a cheap snapshot, which threads can share. A change that fails changes nothing.
#[derive(Clone, Default)]
pub struct Exchanges {
    options: Arc<Options>,
    /// Ordered by name.
    nodes: Arc<Vec<Arc<DeclaredExchange>>>,
    next_id: u64,
    /// Exchanges and bindings with lower ids came from a configuration.
    first_added_id: u64,
}

impl Exchanges {
    /// Only the nameless default exchange, which routes to the queue named by the routing key.
    pub fn new() -> Exchanges {
        Exchanges::default()
    }

    /// As [`new`](Exchanges::new), with these options for the selectors of bindings.
    pub fn with_options(options: Options) -> Exchanges {
        Exchanges { options: Arc::new(options), ..Exchanges::default() }
    }

    /// Whether no exchange is declared.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The declared exchanges, ordered by name.
    pub fn iter(&self) -> impl Iterator<Item = &Exchange> {
        self.nodes.iter().map(|node| &node.definition)
    }

    /// The bindings, by exchange and then in the order they were made.
    pub fn bindings(&self) -> impl Iterator<Item = &Binding> {
        self.all_bound().map(|bound| &bound.definition)
    }

    fn all_bound(&self) -> impl Iterator<Item = &Arc<Bound>> {
        self.nodes.iter().flat_map(|node| node.bindings.items())
    }

    fn search(&self, name: &str) -> Result<usize, usize> {
        self.nodes.binary_search_by(|node| node.definition.name.as_str().cmp(name))
    }

    fn position(&self, name: &str) -> Result<usize, Error> {
        self.search(name).map_err(|_| match name {
            "" => invalid("the nameless default exchange cannot be bound or deleted"),
            _ => unknown("exchange", name, self.iter().map(|exchange| exchange.name.as_str())),
        })
    }

    fn bindings_mut(&mut self, position: usize) -> &mut Segments<BindingSegment> {
        &mut Arc::make_mut(&mut Arc::make_mut(&mut self.nodes)[position]).bindings
    }

    fn new_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Declares an exchange. Declaring it again just as it is changes nothing.
    pub fn declare(&mut self, exchange: Exchange) -> Result<(), Error> {
        let Exchange { name, exchange_type, alternate, place } = &exchange;
        let refuse = |cause: Error| place.mark(cause.about("exchange", name));
        check_name("name", name).map_err(refuse)?;
        alternate.iter().try_for_each(|name| check_name("alternate", name)).map_err(refuse)?;
        match self.search(name) {
            Ok(position) => {
                let known = &self.nodes[position].definition;
                if (&known.exchange_type, &known.alternate) != (exchange_type, alternate) {
                    let text = "it is already declared, with another type or alternate";
                    return Err(refuse(error(Reason::OBJECT_ALREADY_EXISTS, text)));
                }
            }
            Err(position) => {
                let (id, bindings) = (self.new_id(), Segments::default());
                let node = DeclaredExchange { id, definition: exchange, bindings };
                Arc::make_mut(&mut self.nodes).insert(position, Arc::new(node));
            }
        }
        Ok(())
    }

    /// Deletes an exchange, with the bindings from it and to it.
    pub fn delete(&mut self, name: &str) -> Result<(), Error> {
        let position = self.position(name)?;
        Arc::make_mut(&mut self.nodes).remove(position);
        for position in 0..self.nodes.len() {
            let leading_there = self.nodes[position]
                .bindings
                .items()
                .filter(|bound| bound.definition.to_exchange.as_deref() == Some(name));
            for id in leading_there.map(|bound| bound.id).collect::<Vec<_>>() {
                self.bindings_mut(position).remove(id);
            }
        }
        Ok(())
    }

    /// Returns the position of its exchange too.
    fn compile(&mut self, definition: Binding) -> Result<(usize, Bound), Error> {
        let position = self.position(&definition.exchange)?;
        let exchange_type = self.nodes[position].definition.exchange_type;
        match (&definition.queue, &definition.to_exchange) {
            (Some(queue), None) => check_queue("queue", queue)?,
            (None, Some(exchange)) => drop(self.position(exchange)?),
            _ => return Err(invalid("a binding needs either `queue` or `to_exchange`")),
        }
        let is_too_long = |name: &String| name.len() > LONGEST_NAME;
        if is_too_long(&definition.key) || definition.arguments.keys().any(is_too_long) {
            return Err(invalid("its key or an argument's name is longer than 255 bytes"));
        }
        if exchange_type == ExchangeType::Headers {
            headers::mode_of(&definition.arguments)?;
        }
        let text = definition.selector.as_deref();
        let selector =
            self.options.optional_selector(text, definition.dialect, &definition.allow)?;
        let selector = selector.map(Selector::compact);
        let (id, identity_hash) = (self.new_id(), hash_value(&definition.identity()));
        Ok((position, Bound { id, exchange_type, definition, identity_hash, selector }))
    }

    /// Makes a binding. Making it again changes nothing.
    pub fn bind(&mut self, binding: Binding) -> Result<(), Error> {
        self.bind_all([binding]).pop().map_or(Ok(()), Err)
    }

    /// Makes many bindings, faster than one by one. Returns the errors of those it left out.
    #[must_use]
    pub fn bind_all(&mut self, bindings: impl IntoIterator<Item = Binding>) -> Vec<Error> {
        let (mut compiled, mut errors) = (Vec::new(), Vec::new());
        for binding in bindings {
            let (destination, place) = (binding.destination().to_owned(), binding.place.clone());
            match self.compile(binding) {
                Err(cause) => errors.push(place.mark(cause.about("binding to", &destination))),
                Ok((position, bound)) => compiled.push((position, Arc::new(bound))),
            }
        }
        let (mut added, mut seen) = (BTreeMap::<usize, Vec<_>>::new(), AHashSet::new());
        for (position, bound) in &compiled {
            if self.nodes[*position].identical(&bound.definition).is_none()
                && seen.insert((position, bound.definition.identity()))
            {
                added.entry(*position).or_default().push(bound.clone());
            }
        }
        added.into_iter().for_each(|(position, bound)| self.bindings_mut(position).insert(bound));
        errors
    }

    /// Removes the binding that agrees with this one in every field, and says if there was one.
    pub fn unbind(&mut self, binding: &Binding) -> bool {
        let Ok(position) = self.search(&binding.exchange) else { return false };
        let id = self.nodes[position].identical(binding).map(|bound| bound.id);
        id.and_then(|id| self.bindings_mut(position).remove(id)).is_some()
    }

    /// Returns what could not be carried over. A name that is now configured is no longer added.
    #[doc(hidden)]
    pub fn adopt(&mut self, previous: &Exchanges) -> Vec<Error> {
        self.first_added_id = self.next_id;
        let mut errors = Vec::new();
        for node in previous.nodes.iter().filter(|node| node.id >= previous.first_added_id) {
            if self.search(&node.definition.name).is_err() {
                errors.extend(self.declare(node.definition.clone()).err());
            }
        }
        let added = previous.all_bound().filter(|bound| bound.id >= previous.first_added_id);
        errors.extend(self.bind_all(added.map(|bound| bound.definition.clone())));
        errors
    }

    /// Alternates that do not exist (`missing-alternate`), keys and arguments that their exchange
    /// does not read as they seem meant (`ineffective-binding`), and what is suspect in selectors.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings_with(true)
    }

    #[doc(hidden)]
    pub fn warnings_with(&self, lints_selectors: bool) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for Exchange { name, alternate, place, .. } in self.iter() {
            if let Some(Err(cause)) = alternate.as_ref().map(|name| self.position(name)) {
                let text =
                    format!("the alternate of exchange {} is missing: {cause}", Quoted(name));
                warnings.push(warning("missing-alternate", text, place));
            }
        }
        for bound in self.all_bound() {
            let Binding { key, arguments, place, .. } = &bound.definition;
            let owner = || format!("binding to {}", Quoted(bound.definition.destination()));
            let flaw = match bound.exchange_type {
                ExchangeType::Fanout | ExchangeType::Headers if !key.is_empty() => {
                    Some("only direct and topic exchanges read `key`")
                }
                ExchangeType::Headers => arguments
                    .contains_key("x_match")
                    .then_some("`x_match` is a header; write `x-match`"),
                _ if !arguments.is_empty() => Some("only a headers exchange reads `arguments`"),
                ExchangeType::Direct if key.split('.').any(|word| matches!(word, "*" | "#")) => {
                    Some("a direct exchange takes `*` and `#` literally")
                }
                ExchangeType::Topic
                    if key.ends_with("/#") || key.split(['.', '/']).any(|word| word == "+") =>
                {
                    Some("a topic exchange has `.` between words, and `*` for one word")
                }
                _ => None,
            };

            warnings.extend(
                flaw.map(|text| warning("ineffective-binding", text, place).about(&owner())),
            );
            if lints_selectors && let Some(selector) = &bound.selector {
                warnings.extend(Findings::lint(selector, &self.options.settings, &owner(), place));
            }
        }
        warnings
    }
}

impl std::fmt::Debug for Exchanges {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter()).entries(self.bindings()).finish()
    }
}
