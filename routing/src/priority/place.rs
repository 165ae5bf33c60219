//! From a message to the name of its queue.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use serde::ser::{Serialize, SerializeMap, Serializer};
use trommel_message::{Message, QualityOfService, UsageSite, Xi};
use trommel_selector::internal::Session;

use super::filter::{Compiled, Miss, Subject};
use super::index::first_match;
use super::name::fault_in_context;
use crate::routes::{BAD_NAME, RoutingWork, open};
use crate::{Prefix, PriorityFilters, QueueName, RouteError, Scratch};

/// The priority queue of a message, and what else the winning filter says.
///
/// It serialises as `filter`, `prefix` and `queue`, and `priority` and `destination` if set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    queue: QueueName,
    /// Whether the name ends in the number of one of several parallel queues.
    is_numbered: bool,
    priority: Option<i32>,
    /// These two are empty, or end in a NUL so that C needs no copy.
    filter: String,
    destination: String,
}

impl Default for Placement {
    fn default() -> Placement {
        let (filter, destination) = Default::default();
        Placement {
            queue: QueueName::of(Prefix::XBTI),
            is_numbered: false,
            priority: None,
            filter,
            destination,
        }
    }
}

impl Placement {
    /// The name of the filter that won, if any did.
    pub fn filter(&self) -> Option<&str> {
        self.filter.strip_suffix('\0')
    }

    /// The queue's prefix.
    pub fn prefix(&self) -> Prefix {
        self.queue.prefix()
    }

    /// The queue.
    pub fn queue(&self) -> &QueueName {
        &self.queue
    }

    /// The MQMD priority that the filter names.
    pub fn priority(&self) -> Option<i32> {
        self.priority
    }

    /// The real queue that the filter names.
    pub fn destination(&self) -> Option<&str> {
        self.destination.strip_suffix('\0')
    }

    /// The first of the parallel queues, if the message is put to one of them.
    #[doc(hidden)]
    pub fn first_in_turn(&self) -> Option<String> {
        let name = self.queue.as_str();
        (self.is_numbered && self.destination.is_empty())
            .then(|| format!("{}0000", &name[..name.len() - 4]))
    }

    fn set(&mut self, queue: QueueName, winner: Option<&Compiled>) {
        let filter = winner.map(|winner| &winner.definition);
        (self.queue, self.priority) = (queue, filter.and_then(|filter| filter.priority));
        for (slot, text) in [
            (&mut self.filter, filter.map(|filter| &filter.name)),
            (&mut self.destination, filter.and_then(|filter| filter.destination.as_ref())),
        ] {
            slot.clear();
            slot.extend(text.into_iter().flat_map(|text| [text, "\0"]));
        }
    }
}

impl Serialize for Placement {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("filter", &self.filter())?;
        map.serialize_entry("prefix", &self.prefix())?;
        map.serialize_entry("queue", &self.queue)?;
        if let Some(priority) = self.priority {
            map.serialize_entry("priority", &priority)?;
        }
        if let Some(destination) = self.destination() {
            map.serialize_entry("destination", destination)?;
        }
        map.end()
    }
}

/// Picks one of several parallel queues. It is random enough to stay even when senders take
/// turns too, and repeats from run to run.
#[derive(Debug, Default)]
pub(crate) struct Turn(Option<u64>);

impl Turn {
    fn below(&mut self, count: u32) -> u32 {
        static STREAMS: AtomicU32 = AtomicU32::new(0);
        if count <= 1 {
            return 0;
        }
        let state = self.0.get_or_insert_with(|| STREAMS.fetch_add(1, Ordering::Relaxed).into());
        // Knuth's 64-bit linear congruential generator; only its high bits are good.
        *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (((*state >> 32) * u64::from(count)) >> 32) as u32
    }
}

impl PriorityFilters {
    /// The queue for a message, or `None` for a best-effort message, which is never queued. A
    /// message without XI attributes is an EO request with blank addresses.
    ///
    /// It fails if the selector of a filter before the winner gives no answer, or if the context
    /// of an EOIO message cannot be part of a queue's name.
    pub fn place<'s>(
        &self,
        message: &Message<'_>,
        scratch: &'s mut Scratch,
    ) -> Result<Option<&'s Placement>, RouteError> {
        let Scratch { parse, work, placement, .. } = scratch;
        let is_queued = self.place_in(&open(message, &self.options, parse)?, work, placement)?;
        Ok(is_queued.then_some(placement))
    }

    /// Returns whether the message is queued, and `placement` therefore set.
    #[doc(hidden)]
    pub fn place_in(
        &self,
        session: &Session<'_>,
        work: &mut RoutingWork,
        placement: &mut Placement,
    ) -> Result<bool, RouteError> {
        let Some(subject) = self.subject(session, None)? else { return Ok(false) };
        let winner = match self.current.filters.len() {
            // Trying so few in turn is as quick, and parses only what the winner needs.
            ..=8 => self.walk(&subject, |_, _| {})?,
            _ => first_match(&self.current.index, &subject, &mut work.filters, &mut work.hits)?,
        };
        self.name_queue(&subject, winner, &mut work.turn, placement);
        Ok(true)
    }

    pub(super) fn subject<'s, 'a>(
        &self,
        session: &'s Session<'a>,
        pretended_size: Option<u64>,
    ) -> Result<Option<Subject<'s, 'a>>, RouteError> {
        static PLAIN: LazyLock<Xi> = LazyLock::new(Xi::default);
        let xi = session.view().message().xi().unwrap_or_else(|| &PLAIN);
        let context = match xi.qos {
            QualityOfService::BestEffort => return Ok(None),
            QualityOfService::ExactlyOnceInOrder => Some(xi.context.trim_end_matches(' ')),
            _ => None,
        };
        if let Some(fault) = context.and_then(fault_in_context) {
            let text = format!("the context of an EOIO message (`xi.context`) {fault}");
            return Err(RouteError::new(BAD_NAME, "", text));
        }
        let site = xi.site.unwrap_or(self.settings.site);
        Ok(Some(Subject { session, xi, site, context, pretended_size }))
    }

    /// The definition of who wins. Calls `missed` for each filter before the winner.
    pub(super) fn walk(
        &self,
        subject: &Subject<'_, '_>,
        mut missed: impl FnMut(&Compiled, Miss<'_>),
    ) -> Result<Option<&Compiled>, RouteError> {
        for filter in &self.current.filters {
            let Some(miss) = filter.miss(subject)? else { return Ok(Some(filter)) };
            missed(filter, miss);
        }
        Ok(None)
    }

    pub(super) fn name_queue(
        &self,
        subject: &Subject<'_, '_>,
        winner: Option<&Compiled>,
        turn: &mut Turn,
        placement: &mut Placement,
    ) {
        let Subject { site, xi, context, .. } = *subject;
        let usual = Prefix::choices(site, xi.message_type, context.is_some())[0];
        let mut queue = QueueName::of(winner.map_or(usual, |winner| winner.prefix));
        let parallel = if site == UsageSite::ServerOutbound {
            queue.push_receiver(&xi.receiver);
            self.settings.outbound_parallel
        } else if queue.prefix().is_large() {
            Some(self.settings.large_message_parallel)
        } else {
            Some(self.settings.inbound_parallel)
        };
        match (context, parallel) {
            (Some(context), _) => queue.push_context(context),
            (None, Some(count)) => queue.push_number(turn.below(count)),
            (None, None) => {}
        }
        placement.is_numbered = context.is_none() && parallel.is_some();
        placement.set(queue, winner);
    }
}
