//! Retained publications, as messages with outcomes.

use trommel_message::Message;

use crate::{Engine, Error, Outcome, Put, SubscriptionId};

/// Retained publications that the host is to deliver, in the order of their topics.
///
/// Put each with [`Put::to_mq`], which adds its topic and the property `MQIsRetained`.
#[derive(Clone, Debug, Default)]
#[must_use = "the host makes the puts"]
pub struct Replay {
    copies: Vec<(Message<'static>, Outcome)>,
    emptied: trommel_topics::Replay,
}

impl Replay {
    /// Each message with its outcome, which has one put.
    pub fn copies(&self) -> impl ExactSizeIterator<Item = (&Message<'static>, &Outcome)> + Clone {
        self.copies.iter().map(|(message, outcome)| (message, outcome))
    }

    #[doc(hidden)]
    pub fn copy(&self, index: usize) -> Option<&(Message<'static>, Outcome)> {
        self.copies.get(index)
    }

    /// The puts of all.
    pub fn puts(&self) -> impl Iterator<Item = Put<'_>> + Clone {
        self.copies().flat_map(|(message, outcome)| outcome.puts(message))
    }
}

impl From<trommel_topics::Replay> for Replay {
    fn from(mut replay: trommel_topics::Replay) -> Replay {
        let copies = replay.take_copies().into_iter();
        let copies = copies.map(|(message, publication)| {
            let outcome = Outcome::of(&message, publication);
            (message, outcome)
        });
        Replay { copies: copies.collect(), emptied: replay }
    }
}

/// Retained publications.
///
/// ```
/// use trommel_engine::{Config, Engine, Message, Scratch, Subscription};
///
/// let (engine, mut scratch) = (Engine::new(Config::new())?, Scratch::new());
/// let mut price = Message::new();
/// price.set_topic("prices/eur").set_retain(true);
/// let outcome = engine.process(&price, &mut scratch);
/// // ... make its puts, and commit ...
/// engine.retain(&price, outcome)?;
/// assert_eq!(engine.replay_missed().puts().count(), 0);
///
/// let id = engine.subscribe(Subscription::new("late").topic("prices/#").destination("DESK.IN"))?;
/// assert!(engine.replay(id)?.puts().map(|put| put.queue()).eq(["DESK.IN"]));
/// # Ok::<(), trommel_engine::Error>(())
/// ```
impl Engine {
    /// As [`Topics::retain`](trommel_topics::Topics::retain). It does nothing for a message that is
    /// not to be retained, so a host may call it after every commit.
    pub fn retain(&self, message: &Message<'_>, outcome: &Outcome) -> Result<(), Error> {
        self.topics().retain(message, outcome.publication())
    }

    /// As [`Topics::replay`](trommel_topics::Topics::replay).
    pub fn replay(&self, id: SubscriptionId) -> Result<Replay, Error> {
        self.topics().replay(id).map(Replay::from)
    }

    /// As [`Topics::replay_missed`](trommel_topics::Topics::replay_missed).
    pub fn replay_missed(&self) -> Replay {
        self.topics().replay_missed().into()
    }

    /// As [`Topics::request`](trommel_topics::Topics::request).
    pub fn request(&self, id: SubscriptionId) -> Result<Replay, Error> {
        self.topics().request(id).map(Replay::from)
    }

    /// As [`Topics::abandon`](trommel_topics::Topics::abandon).
    pub fn abandon(&self, replay: &Replay) -> Error {
        self.topics().abandon(&replay.emptied)
    }
}
