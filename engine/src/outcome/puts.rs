//! The one rule that turns an outcome into puts.

use std::borrow::Cow;
use std::fmt;

use trommel_message::internal::{Description, PubSub};
use trommel_message::{FieldError, Message, Mqmd};
use trommel_replication::Replica;
use trommel_replication::internal::{MQOO_OUTPUT, MQPMO_NEW_MSG_ID, SET_ALL_CONTEXT};
use trommel_routing::Placement;
use trommel_topics::Forward;
use trommel_topics::internal::subscription_queue;

use crate::{Outcome, Subscriber};

/// Where a node takes the publications of other nodes. The NUL is for C.
const FORWARD_QUEUE: &str = "TROMMEL.FORWARDS\0";

/// Why a put is made. It displays in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PutKind {
    /// A subscription matches.
    Subscriber,
    /// A proxy subscription of another node matches.
    Forward,
    /// Its priority queue carries the message.
    Priority,
    /// A binding or a router leads to the queue.
    Queue,
    /// A replication rule asks for a copy.
    Replica,
}

impl PutKind {
    /// The name in a put's JSON.
    pub fn name(self) -> &'static str {
        match self {
            PutKind::Subscriber => "subscriber",
            PutKind::Forward => "forward",
            PutKind::Priority => "priority",
            PutKind::Queue => "queue",
            PutKind::Replica => "replica",
        }
    }
}

impl fmt::Display for PutKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Copy)]
enum Taker<'a> {
    Subscriber(Subscriber<'a>),
    Forward(Forward<'a>),
    Priority(&'a Placement),
    Queue(&'a str),
    Replica(Replica<'a>),
}

/// One message for the host to put on one queue.
///
/// It serialises as an element of the `puts` of `trommel run`.
#[derive(Clone, Copy)]
pub struct Put<'a> {
    taker: Taker<'a>,
    pub(super) message: &'a Message<'a>,
    outcome: &'a Outcome,
}

impl Outcome {
    /// All that the host must put before it commits: for subscribers, other nodes, the one
    /// part that carries the message, and replication rules, in that order. That part is a router,
    /// or else an exchange, or else the priority queue.
    ///
    /// `message` is the one that was processed. A refused message has no puts, so call
    /// [`check`](Outcome::check) first. Each put is worked out when it is read, with no allocation.
    ///
    /// ```
    /// use trommel_engine::{Config, Engine, Message, Scratch, Subscription};
    ///
    /// let (engine, mut scratch) = (Engine::new(Config::new())?, Scratch::new());
    /// engine.subscribe(Subscription::new("audit").destination("AUDIT.IN"))?;
    /// let message = Message::new();
    /// let outcome = engine.process(&message, &mut scratch);
    /// outcome.check()?;
    /// assert!(outcome.puts(&message).map(|put| put.queue()).eq(["AUDIT.IN"]));
    /// # Ok::<(), trommel_engine::Error>(())
    /// ```
    pub fn puts<'a>(
        &'a self,
        message: &'a Message<'_>,
    ) -> impl ExactSizeIterator<Item = Put<'a>> + Clone {
        let counted = |index| self.put(index, message).expect("it has been counted");
        (0..self.put_count()).map(counted)
    }

    /// One of [`puts`](Outcome::puts).
    #[inline(always)]
    pub fn put<'a>(&'a self, index: usize, message: &'a Message<'_>) -> Option<Put<'a>> {
        self.publication.read_ahead(index);
        let taker = match self.subscriber(index) {
            Some(to) => Taker::Subscriber(to),
            None => self.taker(index)?,
        };
        Some(Put { taker, message, outcome: self })
    }

    fn taker(&self, index: usize) -> Option<Taker<'_>> {
        let mut at = index;
        let mut is_among = |count: usize| at.checked_sub(count).map(|rest| at = rest).is_none();
        Some(match self.counts().into_iter().find(|(_, count)| is_among(*count))?.0 {
            PutKind::Subscriber => Taker::Subscriber(self.subscriber(at)?),
            PutKind::Forward => Taker::Forward(self.publication.forward(at)?),
            PutKind::Priority => Taker::Priority(self.priority()?),
            PutKind::Queue => Taker::Queue(self.queues.get(at)?),
            PutKind::Replica => Taker::Replica(self.replica(at)?),
        })
    }

    /// How many [`puts`](Outcome::puts) there are.
    #[inline]
    pub fn put_count(&self) -> usize {
        self.counts().iter().map(|(_, count)| count).sum()
    }

    #[inline]
    fn counts(&self) -> [(PutKind, usize); 5] {
        [
            (PutKind::Subscriber, self.subscribers().len()),
            (PutKind::Forward, self.publication.forwards().len()),
            (PutKind::Priority, self.has_priority_put.into()),
            (PutKind::Queue, self.queues.len()),
            (PutKind::Replica, self.replicas().len()),
        ]
    }
}

impl Put<'_> {
    /// The descriptor of a message that was got from one queue, for another.
    #[doc(hidden)]
    pub fn passed_on(original: &Mqmd, keeps_coa_cod: bool) -> Mqmd {
        /// With or without data.
        const COA_AND_COD: i32 = 0x3F00;
        let mut md = original.clone();
        if !keeps_coa_cod {
            md.set_report(md.report() & !COA_AND_COD);
        }
        md
    }
}

impl<'a> Put<'a> {
    /// Why it is made.
    #[inline]
    pub fn kind(&self) -> PutKind {
        match self.taker {
            Taker::Subscriber(_) => PutKind::Subscriber,
            Taker::Forward(_) => PutKind::Forward,
            Taker::Priority(_) => PutKind::Priority,
            Taker::Queue(_) => PutKind::Queue,
            Taker::Replica(_) => PutKind::Replica,
        }
    }

    /// What asks for it: the subscription, the node, the priority filter, the route or else its
    /// router's source, the exchange that the message was published to, or the rule. It is empty if that has no name.
    #[inline]
    pub fn name(&self) -> &'a str {
        match self.taker {
            Taker::Subscriber(to) => to.name(),
            Taker::Forward(to) => to.node(),
            Taker::Priority(placement) => placement.filter().unwrap_or_default(),
            Taker::Queue(_) => self.outcome.queues.route().unwrap_or(self.outcome.queues.source()),
            Taker::Replica(replica) => replica.rule(),
        }
    }

    /// The queue to put to.
    ///
    /// Without a destination, a subscription's queue has its name, and a priority queue its SAP
    /// name. A forward goes to `TROMMEL.FORWARDS` on the queue manager that has the node's name.
    #[inline]
    pub fn queue(&self) -> &'a str {
        match self.taker {
            Taker::Subscriber(to) => subscription_queue(to.destination(), to.name()),
            Taker::Forward(_) => FORWARD_QUEUE.trim_end_matches('\0'),
            Taker::Priority(placed) => placed.destination().unwrap_or(placed.queue().as_str()),
            Taker::Queue(queue) => queue,
            Taker::Replica(replica) => replica.queue(),
        }
    }

    /// The queue's queue manager. It is empty for the local one.
    #[inline]
    pub fn queue_manager(&self) -> &'a str {
        match self.taker {
            Taker::Subscriber(to) => to.queue_manager(),
            Taker::Forward(to) => to.node(),
            _ => "",
        }
    }

    /// The descriptor to put the message's own buffer with.
    ///
    /// A put that carries the message has the priority of its route, or else of its priority filter. It no longer asks for COA
    /// and COD, which the input has given, unless `keep_coa_cod` is set.
    #[inline]
    pub fn md(&self) -> Mqmd {
        let mut md = Mqmd::new();
        self.fill_md(&mut md);
        md
    }

    /// As [`md`](Put::md), in place.
    #[doc(hidden)]
    #[inline(always)]
    pub fn fill_md(&self, md: &mut Mqmd) {
        md.clone_from(self.original_md());
        match self.taker {
            Taker::Subscriber(to) => to.change(md),
            Taker::Forward(to) => *md = to.md(md),
            Taker::Replica(_) => {}
            Taker::Priority(_) | Taker::Queue(_) => {
                *md = Put::passed_on(md, self.outcome.keeps_coa_cod);
                md.set_priority(self.fixed_priority().unwrap_or(md.priority()));
            }
        }
    }

    #[inline]
    fn original_md(&self) -> &'a Mqmd {
        if let Taker::Replica(replica) = self.taker { replica.md() } else { self.message.md() }
    }

    /// The descriptor and the bytes to put, for a message with properties, a topic or a domain
    /// beside its buffer. Those go into a new MQRFH2, as in [`Message::to_mq`].
    ///
    /// A subscriber's copy also gets an alias's topic and the subscription's text there, or loses
    /// its `mqps` folder for `PSPROP(NONE)`. Any other put gives [`md`](Put::md) and the message's
    /// own buffer, with no allocation. The message keeps what is made until it changes, and lends it
    /// to every put that has the same bytes.
    pub fn to_mq(&self) -> Result<(Mqmd, Cow<'a, [u8]>), FieldError> {
        let ((description, bytes), mut md) = (self.bytes()?, self.md());
        md.describe(description);
        Ok((md, bytes))
    }

    /// Those of [`to_mq`](Put::to_mq), with what the descriptor is to say of them.
    #[doc(hidden)]
    #[inline(always)]
    pub fn bytes(&self) -> Result<(Description, Cow<'a, [u8]>), FieldError> {
        self.message.copy(self.original_md().description(), self.pubsub())
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn pubsub(&self) -> PubSub<'a> {
        match self.taker {
            Taker::Subscriber(to) => to.pubsub(),
            Taker::Forward(to) => PubSub::With { topic: to.alias_topic() },
            _ => PubSub::With { topic: None },
        }
    }

    /// The `MQPMO_*` options for its context and message id. Add `MQPMO_SYNCPOINT` to them.
    #[inline]
    pub fn put_options(&self) -> i32 {
        match self.taker {
            Taker::Subscriber(_) => SET_ALL_CONTEXT | MQPMO_NEW_MSG_ID,
            Taker::Replica(replica) => replica.put_options(),
            _ => SET_ALL_CONTEXT,
        }
    }

    /// The `MQOO_*` options with which the queue must be open.
    #[inline]
    pub fn open_options(&self) -> i32 {
        match self.taker {
            Taker::Replica(replica) => replica.open_options(),
            _ => SET_ALL_CONTEXT | MQOO_OUTPUT,
        }
    }

    /// Whether the message is to be backed out if this put fails.
    ///
    /// `PMSGDLV` or `NPMSGDLV` decides for a subscriber or a forward, and `MustDuplicate` for a
    /// replica. The other puts carry the message itself, and are always required.
    #[inline]
    pub fn is_required(&self) -> bool {
        match self.taker {
            Taker::Subscriber(to) => to.is_required(),
            Taker::Forward(to) => to.is_required(),
            Taker::Priority(_) | Taker::Queue(_) => true,
            Taker::Replica(replica) => replica.must_duplicate(),
        }
    }

    /// Whether a copy that its queue refuses may go to the dead-letter queue instead, which then
    /// counts as success. That is `USEDLQ`, so it holds only for a subscriber or a forward.
    #[inline]
    pub fn may_dead_letter(&self) -> bool {
        self.outcome.publication.uses_dead_letter_queue()
            && matches!(self.kind(), PutKind::Subscriber | PutKind::Forward)
    }

    /// The priority that its subscription, route or filter gives every message.
    #[doc(hidden)]
    pub fn fixed_priority(&self) -> Option<i32> {
        match self.taker {
            Taker::Subscriber(to) => to.fixed_priority(),
            Taker::Priority(_) | Taker::Queue(_) => {
                self.outcome.queues.priority().or_else(|| self.outcome.priority()?.priority())
            }
            _ => None,
        }
    }

    /// The other node, if the put is for one.
    #[inline]
    pub fn forward(&self) -> Option<Forward<'a>> {
        if let Taker::Forward(to) = self.taker { Some(to) } else { None }
    }

    /// The subscription, if the put is for one.
    #[inline]
    pub fn subscriber(&self) -> Option<Subscriber<'a>> {
        if let Taker::Subscriber(to) = self.taker { Some(to) } else { None }
    }
}

impl fmt::Debug for Put<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Put").field(&self.kind()).field(&self.name()).field(&self.queue()).finish()
    }
}
