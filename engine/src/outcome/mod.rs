//! What the engine decided about one message.

mod json;
mod problem;
mod puts;

use trommel_definitions::internal::{Key, error};
use trommel_message::Reason;
use trommel_message::internal::{Span, Texts};
use trommel_replication::{Replica, Replicas};
use trommel_routing::{Placement, Routes};
use trommel_topics::Publication;

use self::problem::Source;
pub use self::problem::{Part, Problem};
pub use self::puts::{Put, PutKind, subscription_queue};
use crate::{Error, Subscriber, SubscriptionId};

/// A fatal error of a part other than topics and replication, which keep their own.
#[derive(Clone, Debug)]
struct Refusal {
    part: Part,
    id: Span,
    reason: Reason,
    text: Span,
}

/// Where a message goes, and whether to commit it.
///
/// It holds all it shows, so no unsubscribe or reload affects it. Every text that it returns is
/// followed by a NUL in its storage. It serialises as a line of `trommel run`, without `id` and
/// `puts`.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Also holds the verdict, so that no part can refuse a message that another delivers.
    pub(crate) publication: Publication,
    pub(crate) placement: Placement,
    pub(crate) is_placed: bool,
    pub(crate) queues: Routes,
    pub(crate) replicas: Replicas,
    /// Whether these parts are configured, so that the JSON has them even if empty.
    pub(crate) shows_queues: bool,
    pub(crate) shows_replicas: bool,
    refusal: Option<Refusal>,
    /// The binding or route that caused the refusal, if that is of routing.
    pub(crate) failed_taker: Option<Key>,
    texts: Texts,
}

impl Outcome {
    pub(crate) fn of(publication: Publication) -> Outcome {
        Outcome { publication, ..Outcome::default() }
    }

    /// The one verdict: [`Reason::NONE`] to commit, or the reason of the first fatal error.
    /// After one, nothing is to be delivered or copied.
    #[inline]
    pub fn reason(&self) -> Reason {
        self.publication.reason()
    }

    /// The verdict as a result: the first fatal error, after which the message is to be backed out.
    #[inline]
    pub fn check(&self) -> Result<(), Error> {
        if self.reason() == Reason::NONE { Ok(()) } else { self.settle(&[]) }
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

    /// The priority queue. There is none for a best-effort message, nor for one without XI
    /// attributes in an engine without priority filters or a `[priority]` table.
    #[inline]
    pub fn priority(&self) -> Option<&Placement> {
        self.is_placed.then_some(&self.placement)
    }

    /// The queues of bindings and then of routers, each once.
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

    /// Takes the deliveries that failed, and says whether to commit, as
    /// [`Publication::settle`] does. It judges subscribers and forwards only:
    /// [`Put::is_required`] answers for every put.
    pub fn settle(&self, failed: &[SubscriptionId]) -> Result<(), Error> {
        match self.errors().find(Problem::is_fatal) {
            Some(problem) => Err(error(problem.reason(), problem.text())),
            None => self.publication.settle(failed),
        }
    }

    #[inline]
    fn error_count(&self) -> usize {
        let others = usize::from(self.refusal.is_some()) + self.replicas.failures().len();
        self.publication.failures().len() + others
    }

    #[inline]
    fn problem(&self, index: usize) -> Problem<'_> {
        Problem(match (self.publication.failure(index), &self.refusal) {
            (Some(failure), _) => Source::Topics(failure),
            // A refused message is not replicated.
            (None, &Some(Refusal { part, ref id, reason, ref text })) => {
                Source::Refusal { part, id: self.texts.get(id), reason, text: self.texts.get(text) }
            }
            (None, None) => {
                Source::Rule(self.replicas.failure(index - self.publication.failures().len()))
            }
        })
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.publication.clear();
        self.is_placed = false;
        self.queues.clear();
        self.replicas.clear();
        self.refusal = None;
        self.texts.clear();
    }

    /// Records a fatal error, and takes back what the parts have decided.
    #[cold]
    pub(crate) fn fail(&mut self, part: Part, id: &str, reason: Reason, text: &str) {
        let (id, text) = (self.texts.add(id), self.texts.add(text));
        self.refusal = Some(Refusal { part, id, reason, text });
        self.withdraw(reason);
    }

    #[inline]
    pub(crate) fn note_failed_rules(&mut self) {
        if self.replicas.reason() != Reason::NONE {
            self.withdraw(self.replicas.reason());
        }
    }

    fn withdraw(&mut self, reason: Reason) {
        self.publication.withdraw(reason);
        self.is_placed = false;
        self.queues.clear();
        self.replicas.withdraw();
    }
}
