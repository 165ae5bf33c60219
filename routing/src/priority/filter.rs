//! One filter, checked and ready to test messages.

use std::collections::BTreeMap;

use trommel_message::{QualityOfService, UsageSite, Xi};
use trommel_selector::internal::{Session, Wildcard};
use trommel_selector::{MatchError, Selector, Truth};

use super::address::{Addresses, Difference};
use super::name::fault_in_context;
use crate::options::{check_name, check_queue, invalid, unknown};
use crate::{
    AddressId, AddressPattern, Error, Filter, Options, Prefix, RouteError, Size, SizeOperator,
};

#[derive(Clone, Debug)]
pub(super) struct Compiled {
    /// With its site filled in.
    pub definition: Filter,
    pub site: UsageSite,
    pub prefix: Prefix,
    pub selector: Option<Selector>,
    pub sender: Addresses,
    pub receiver: Addresses,
    contexts: Option<Wildcard>,
    /// Ranks ascend along the sequence.
    pub rank: u64,
}

/// A message as filters see it.
pub(super) struct Subject<'s, 'a> {
    pub session: &'s Session<'a>,
    pub xi: &'s Xi,
    pub site: UsageSite,
    /// `None` for an EO message.
    pub context: Option<&'s str>,
    /// Stands in for the payload's size in a simulation.
    pub pretended_size: Option<u64>,
}

impl Subject<'_, '_> {
    pub fn size(&self) -> u64 {
        let view = self.session.view();
        self.pretended_size
            .unwrap_or_else(|| (view.message().buffer().len() - view.payload().start) as u64)
    }
}

/// The first criterion that a message fails.
#[derive(Clone, Copy)]
pub(super) enum Miss<'a> {
    Inactive,
    Off,
    Site,
    Type,
    Quality(QualityOfService),
    Context,
    Sender(Difference<'a>),
    Receiver(Difference<'a>),
    Size(Size),
    Selector,
}

pub(super) fn site_name(site: UsageSite) -> &'static str {
    match site {
        UsageSite::Sender => "sender",
        UsageSite::ServerOutbound => "server-outbound",
        UsageSite::Receiver => "receiver",
        _ => "server-inbound",
    }
}

fn check_size(size: Size) -> Result<(), Error> {
    match size {
        Size { kb: 10_000_000.., .. } => Err(invalid("a size in KB has at most 7 digits")),
        Size { kb: 0, operator: SizeOperator::Smaller } => {
            Err(invalid("no message is smaller than 0 KB"))
        }
        _ => Ok(()),
    }
}

fn contexts_of(pattern: &str) -> Result<Wildcard, Error> {
    use trommel_selector::internal::Token;
    let (start, is_open) = pattern.strip_suffix('*').map_or((pattern, false), |s| (s, true));
    if let Some(fault) = fault_in_context(start).filter(|_| pattern != "*") {
        let forms = "it is a context, `*`, or the start of a context and then `*`";
        return Err(invalid(format!("`eoio_queue` {fault}; {forms}")));
    }
    Ok(Wildcard::new(start.chars().map(Token::Char).chain(is_open.then_some(Token::Many))))
}

fn prefix_of(filter: &Filter, site: UsageSite) -> Result<Prefix, Error> {
    let is_ordered = filter.eoio_queue.is_some();
    let choices = Prefix::choices(site, filter.message_type, is_ordered);
    let prefix = filter.prefix.unwrap_or(choices[0]);
    if choices.contains(&prefix) {
        return Ok(prefix);
    }
    let hint = match (prefix.is_ordered(), is_ordered) {
        (true, false) => "; a filter for EOIO messages needs `eoio_queue`",
        (false, true) => "; `eoio_queue` makes it a filter for EOIO messages",
        _ => "",
    };
    let choices: Vec<_> = choices.iter().map(|choice| choice.as_str()).collect();
    Err(invalid(format!(
        "the prefix {prefix} does not fit its type and its site, {}, which take {}{hint}",
        site_name(site),
        choices.join(", ")
    )))
}

impl Compiled {
    pub fn new(
        mut definition: Filter,
        rank: u64,
        default_site: UsageSite,
        ids: &BTreeMap<String, AddressPattern>,
        options: &Options,
    ) -> Result<Compiled, Error> {
        let site = *definition.site.get_or_insert(default_site);
        let resolve = |id: &Option<AddressId>| match id {
            None => Ok(Addresses::default()),
            Some(AddressId::Inline(pattern)) => Addresses::of(pattern),
            Some(AddressId::Named(name)) => match ids.get(name) {
                Some(pattern) => Addresses::of(pattern),
                None => Err(unknown("ID", name, ids.keys().map(String::as_str))),
            },
        };
        check_name("name", &definition.name)?;
        definition.size.map(check_size).transpose()?;
        definition.destination.as_ref().map(|name| check_queue("destination", name)).transpose()?;
        if let Some(priority) = definition.priority.filter(|priority| !(0..=9).contains(priority)) {
            return Err(invalid(format!("`priority` is {priority}, not 0 to 9")));
        }
        let (sender, receiver) = (resolve(&definition.sender)?, resolve(&definition.receiver)?);
        if site == UsageSite::ServerInbound && !receiver.is_any() {
            return Err(invalid(
                "receivers are not yet determined at the site server-inbound; \
                 leave out `receiver`, or use the site server-outbound",
            ));
        }
        let text = definition.selector.as_deref();
        Ok(Compiled {
            prefix: prefix_of(&definition, site)?,
            contexts: definition.eoio_queue.as_deref().map(contexts_of).transpose()?,
            selector: options.optional_selector(text, definition.dialect, &definition.allow)?,
            definition,
            site,
            sender,
            receiver,
            rank,
        })
    }

    pub fn large_messages(kb: u32) -> Compiled {
        let (site, prefix) = (UsageSite::ServerInbound, Prefix::XBTL);
        let filter = Filter::new(Filter::LARGE_MESSAGES).site(site).prefix(prefix);
        Compiled {
            definition: filter.size(Size::larger(kb)),
            site,
            prefix,
            selector: None,
            sender: Addresses::default(),
            receiver: Addresses::default(),
            contexts: None,
            rank: 0,
        }
    }

    pub fn check_limit(kb: u32) -> Result<(), Error> {
        check_size(Size::larger(kb))
    }

    pub fn name(&self) -> &str {
        &self.definition.name
    }

    pub fn is_off(&self) -> bool {
        self.definition.size == Some(Size::larger(0)) && self.name() == Filter::LARGE_MESSAGES
    }

    pub fn uses_id(&self, name: &str) -> bool {
        let ids = [&self.definition.sender, &self.definition.receiver];
        ids.into_iter().any(|id| matches!(id, Some(AddressId::Named(used)) if used == name))
    }

    /// `None` if it matches. The selector comes last, so it cannot fail other senders' messages.
    #[inline]
    pub fn miss<'a>(&'a self, subject: &Subject<'a, '_>) -> Result<Option<Miss<'a>>, RouteError> {
        if let Err(miss) = self.test_envelope(subject) {
            return Ok(Some(miss));
        }
        let Some(selector) = &self.selector else { return Ok(None) };
        match subject.session.decide(selector) {
            Ok(is_true) => Ok((!is_true).then_some(Miss::Selector)),
            Err(cause) => Err(self.unanswered(&cause)),
        }
    }

    pub fn unanswered(&self, cause: &MatchError) -> RouteError {
        RouteError::unanswered("filter", self.name(), cause)
    }

    #[inline]
    pub fn test_envelope<'a>(&'a self, subject: &Subject<'a, '_>) -> Result<(), Miss<'a>> {
        let demand = |holds: bool, miss| if holds { Ok(()) } else { Err(miss) };
        demand(self.definition.active, Miss::Inactive)?;
        demand(!self.is_off(), Miss::Off)?;
        demand(self.site == subject.site, Miss::Site)?;
        demand(self.definition.message_type == subject.xi.message_type, Miss::Type)?;
        match (&self.contexts, subject.context) {
            (Some(pattern), Some(name)) => demand(pattern.matches(name.as_bytes()), Miss::Context)?,
            (None, None) => {}
            _ => return Err(Miss::Quality(subject.xi.qos)),
        }
        if let Some(difference) = self.sender.difference(&subject.xi.sender) {
            return Err(Miss::Sender(difference));
        }
        if let Some(difference) = self.receiver.difference(&subject.xi.receiver) {
            return Err(Miss::Receiver(difference));
        }
        let size = self.definition.size;
        size.map_or(Ok(()), |size| demand(size.holds(subject.size()), Miss::Size(size)))
    }

    /// Whether it takes every message that `later` could. Selectors count only if they are equal.
    pub fn shadows(&self, later: &Compiled) -> bool {
        let (wide, narrow) = (&self.definition, &later.definition);
        let covers_contexts = match (&wide.eoio_queue, &narrow.eoio_queue) {
            (Some(wide), Some(narrow)) => {
                wide.strip_suffix('*').map_or(wide == narrow, |start| narrow.starts_with(start))
            }
            (wide, narrow) => wide == narrow,
        };
        let covers_sizes = wide.size.is_none_or(|wide| {
            narrow.size.is_some_and(|narrow| match (wide.operator, narrow.operator) {
                (SizeOperator::Smaller, SizeOperator::Smaller) => wide.kb >= narrow.kb,
                (SizeOperator::Larger, SizeOperator::Larger) => wide.kb <= narrow.kb,
                _ => false,
            })
        });
        wide.active
            && !self.is_off()
            && (self.site, wide.message_type) == (later.site, narrow.message_type)
            && covers_contexts
            && covers_sizes
            && self.sender.covers(&later.sender)
            && self.receiver.covers(&later.receiver)
            && self.selector.as_ref().is_none_or(|selector| {
                Some(selector) == later.selector.as_ref()
                    || selector.constant() == Some(Truth::True)
                    || later.selector.as_ref().is_some_and(|later| later.implies(selector))
            })
    }
}
