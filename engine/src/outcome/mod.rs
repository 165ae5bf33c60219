//! What the engine decided about one message.

mod fate;
mod json;
mod problem;
mod puts;

use std::sync::atomic::{AtomicU64, Ordering};

use trommel_definitions::internal::{Key, error};
use trommel_message::internal::{Span, Texts};
use trommel_message::{Message, Mqmd, Reason};
use trommel_replication::{Replica, Replicas};
use trommel_routing::{Placement, RouteError, Routes};
use trommel_topics::Publication;

pub(crate) use self::fate::DiscarderKind;
pub use self::fate::{Discarder, Fate};
use self::problem::Origin;
pub use self::problem::{Part, Problem};
pub use self::puts::{Put, PutKind};
use crate::{Error, Subscriber};

/// An error of a part other than topics and replication, which keep their own.
#[derive(Clone, Debug)]
struct Refusal {
    part: Part,
    id: Span,
    reason: Reason,
    text: Span,
    /// False if a router's `on_error` takes the message.
    is_fatal: bool,
}

/// Tells one filling of an outcome from every other in the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Serial {
    outcome: u64,
    filling: u64,
}

impl Default for Serial {
    fn default() -> Serial {
        static OUTCOMES: AtomicU64 = AtomicU64::new(0);
        Serial { outcome: OUTCOMES.fetch_add(1, Ordering::Relaxed), filling: 0 }
    }
}

/// Where a message goes, and whether to commit it.
///
/// It holds all it shows, so no unsubscribe or reload affects it. Every text that it returns is
/// followed by a NUL in its storage. It serialises as a line of `trommel run`, without `id` and
/// `puts`.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    reason: Reason,
    /// With the name, if that is a rule's.
    discarder: Option<(DiscarderKind, Span)>,
    /// The message's, for a caller who wants the puts as JSON and gives no message.
    pub(crate) original: Mqmd,
    pub(crate) publication: Publication,
    pub(crate) placement: Placement,
    pub(crate) is_placed: bool,
    /// Whether the priority queue carries the message.
    pub(crate) has_priority_put: bool,
    pub(crate) keeps_coa_cod: bool,
    pub(crate) queues: Routes,
    pub(crate) replicas: Replicas,
    /// Whether these parts are configured, so that the JSON has them even if empty.
    pub(crate) shows_queues: bool,
    pub(crate) shows_replicas: bool,
    refusal: Option<Refusal>,
    /// The binding or route that caused the refusal, if that is of routing.
    pub(crate) failed_taker: Option<Key>,
    texts: Texts,
    serial: Serial,
}

impl Outcome {
    pub(crate) fn of(message: &Message<'_>, publication: Publication) -> Outcome {
        Outcome { original: message.md().clone(), publication, ..Outcome::default() }
    }

    #[doc(hidden)]
    #[inline]
    pub fn serial(&self) -> Serial {
        self.serial
    }

    /// The one verdict: [`Reason::NONE`] to commit, or the reason of the first fatal error.
    /// After one, nothing is to be delivered or copied.
    #[inline]
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// Whether the message is delivered, discarded on purpose or refused.
    #[inline]
    pub fn fate(&self) -> Fate {
        match (self.reason, &self.discarder) {
            (Reason::NONE, None) => Fate::Delivered,
            (Reason::NONE, Some(_)) => Fate::Discarded,
            _ => Fate::Refused,
        }
    }

    /// The definition that discards it, if one does.
    pub fn discarded_by(&self) -> Option<Discarder<'_>> {
        let (kind, rule) = self.discarder.as_ref()?;
        let name = match kind {
            DiscarderKind::Router | DiscarderKind::Exchange => self.queues.source(),
            DiscarderKind::TopicObject => self.publication.topic_object(),
            DiscarderKind::Rule => self.texts.get(rule),
        };
        Some(Discarder { kind: *kind, name })
    }

    /// The verdict as a result: the first fatal error, after which the message is to be backed out.
    #[inline]
    pub fn check(&self) -> Result<(), Error> {
        if self.reason == Reason::NONE {
            return Ok(());
        }
        let cause = self.errors().find(Problem::is_fatal);
        Err(error(self.reason, cause.map_or("the message was refused", |cause| cause.text())))
    }

    /// The subscriptions that get a copy, in the order they subscribed.
    #[inline]
    pub fn subscribers(&self) -> impl ExactSizeIterator<Item = Subscriber<'_>> + Clone {
        self.publication.subscribers()
    }

    /// One of [`subscribers`](Outcome::subscribers).
    #[inline]
    pub fn subscriber(&self, index: usize) -> Option<Subscriber<'_>> {
        self.publication.subscriber(index)
    }

    /// The rest of what publish/subscribe decided, such as the copies for other nodes.
    pub fn publication(&self) -> &Publication {
        &self.publication
    }

    /// What the priority filters made of it, whether or not its priority queue gets a put. There is
    /// none for a best-effort message, nor for one without XI attributes in an engine without
    /// priority filters or a `[priority]` table.
    #[inline]
    pub fn priority(&self) -> Option<&Placement> {
        self.is_placed.then_some(&self.placement)
    }

    /// The queue that a router sends it to, or else those of bindings, each once.
    #[inline]
    pub fn queues(&self) -> &Routes {
        &self.queues
    }

    /// The copies to make, in the order of the rules and their targets.
    #[inline]
    pub fn replicas(&self) -> impl ExactSizeIterator<Item = Replica<'_>> + Clone {
        self.replicas.replicas()
    }

    /// One of [`replicas`](Outcome::replicas).
    pub fn replica(&self, index: usize) -> Option<Replica<'_>> {
        self.replicas.replica(index)
    }

    /// What went wrong, whether or not it was fatal.
    #[inline]
    pub fn errors(&self) -> impl ExactSizeIterator<Item = Problem<'_>> + Clone {
        (0..self.error_count()).map(|index| self.problem(index))
    }

    /// One of [`errors`](Outcome::errors).
    pub fn error(&self, index: usize) -> Option<Problem<'_>> {
        (index < self.error_count()).then(|| self.problem(index))
    }

    #[inline]
    fn error_count(&self) -> usize {
        let others = usize::from(self.refusal.is_some()) + self.replicas.failures().len();
        self.publication.failures().len() + others
    }

    #[inline]
    fn problem(&self, index: usize) -> Problem<'_> {
        if let Some(failure) = self.publication.failure(index) {
            return Problem(Origin::Topics(failure));
        }
        Problem(match (index - self.publication.failures().len(), &self.refusal) {
            (0, &Some(Refusal { part, ref id, reason, ref text, is_fatal })) => {
                let (id, text) = (self.texts.get(id), self.texts.get(text));
                Origin::Refusal { part, id, reason, text, is_fatal }
            }
            (at, refusal) => {
                Origin::Rule(self.replicas.failure(at - usize::from(refusal.is_some())))
            }
        })
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        (self.reason, self.discarder) = (Reason::NONE, None);
        self.serial.filling += 1;
        self.publication.clear();
        (self.is_placed, self.has_priority_put) = (false, false);
        self.queues.clear();
        self.replicas.clear();
        (self.refusal, self.failed_taker) = (None, None);
        self.texts.clear();
    }

    /// Records a fatal error, and takes back what the parts have decided.
    #[cold]
    pub(crate) fn fail(&mut self, part: Part, id: &str, reason: Reason, text: &str) {
        let (id, text) = (self.texts.add(id), self.texts.add(text));
        self.refusal = Some(Refusal { part, id, reason, text, is_fatal: true });
        self.withdraw(reason);
    }

    /// Records why a router's `on_error` takes the message.
    #[cold]
    pub(crate) fn divert(&mut self, cause: &RouteError) {
        let (id, text) = (self.texts.add(cause.id()), self.texts.add(cause.text()));
        let (part, reason) = (Part::Routing, cause.reason());
        self.refusal = Some(Refusal { part, id, reason, text, is_fatal: false });
        self.failed_taker = cause.taker();
    }

    #[inline]
    pub(crate) fn discard(&mut self, kind: DiscarderKind) {
        self.discarder = Some((kind, Span::default()));
    }

    pub(crate) fn discard_by_rule(&mut self, name: &str) {
        self.discarder = Some((DiscarderKind::Rule, self.texts.add(name)));
    }

    /// Takes back what the parts have decided, so that none delivers a message that another refuses.
    #[cold]
    pub(crate) fn withdraw(&mut self, reason: Reason) {
        (self.reason, self.discarder) = (reason, None);
        self.publication.withdraw(reason);
        (self.is_placed, self.has_priority_put) = (false, false);
        self.queues.clear();
        self.replicas.withdraw();
    }
}
