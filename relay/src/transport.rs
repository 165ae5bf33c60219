//! What the loop needs of a broker: receive, put, and commit or back out.

use trommel_engine::{Outcome, PublishOptions, Put, Replay};
use trommel_message::{Message, Mqmd, Reason};

use crate::error::{Error, Result};
use crate::loaded::Target;
use crate::node::Node;

/// The way to one kind of broker. It outlives its sessions.
pub(crate) trait Transport {
    /// Where the latest session is connected, for the log.
    fn address(&self) -> String;

    async fn connect<'n>(&'n self, node: &'n Node) -> Result<impl Session + 'n>;
}

/// A message that was received and is not yet committed.
pub(crate) trait Received {
    /// The queue that it came from.
    fn input(&self) -> &str;

    /// Where it came from, and how far it may go. It is the same for a whole input.
    fn publish_options(&self) -> PublishOptions<'static>;

    /// Whether a replication rule made it.
    fn is_replica(&self) -> bool;

    /// Fails for one that must be set aside unprocessed.
    fn read(&self) -> Result<Message<'_>>;
}

/// One spell of being connected. After an error, only [`back_out`](Session::back_out) is called.
///
/// A method that has a body is for the transports that need it.
pub(crate) trait Session {
    type Received: Received;

    /// Ends when the session fails, if the broker can say so while it is idle or waits.
    fn failure(&self) -> impl Future<Output = Error> + use<Self> {
        std::future::pending()
    }

    /// Returns once it consumes the inputs. The first time, it proves that it can put.
    async fn start(&mut self) -> Result;

    /// Makes sure that it could put to a queue that a reload adds. The inner error is the queue's.
    async fn prove(&mut self, target: &Target) -> Result<Result>;

    /// Makes the broker's side agree with a configuration that has changed.
    async fn follow_configuration(&mut self) -> Result {
        Ok(())
    }

    /// Waits for messages of one input, which begin a unit of work. Dropping the wait loses none.
    /// It returns none when it is time to [`attend`](Session::attend).
    async fn receive(&mut self) -> Result<Vec<Self::Received>>;

    /// Adds a put to the unit of work. `md` is the descriptor that `original` was read with.
    async fn put(&mut self, original: &Self::Received, md: &Mqmd, put: &Put<'_>) -> Result;

    /// Hands a publication to a broker that matches the cluster's proxy subscriptions itself.
    async fn offer(&mut self, _original: &Self::Received, _cluster: &str, _topic: &str) -> Result {
        Err(Error::new(Reason::UNEXPECTED_ERROR, "a local publication was offered to a cluster"))
    }

    /// Adds a dead letter to the unit of work, in the place of all puts.
    async fn set_aside(&mut self, original: &Self::Received, cause: &Error) -> Result;

    /// Follows the last put of a message. Returns false if the message is not to be delivered after
    /// all.
    fn conclude(&mut self, _original: &Self::Received, _outcome: &Outcome) -> bool {
        true
    }

    /// The messages since the last call that were for a consumer whose queue has gone. That
    /// consumer's subscription is then out of the engine.
    async fn stranded(&mut self) -> Result<Vec<Self::Received>> {
        Ok(Vec::new())
    }

    /// Makes the puts final, and no sooner takes the messages off their input. That may be put off
    /// for later ones, unless they `cannot_wait`.
    async fn commit(&mut self, cannot_wait: bool) -> Result;

    /// Gives a message that is to be retained all that its replay will need of the original.
    fn prepare_to_retain(&self, _original: &Self::Received, _message: &mut Message<'_>) {}

    /// Delivers retained publications, between two units of work. The inner error is a queue's.
    async fn replay(&mut self, replay: &Replay) -> Result<Result>;

    /// Between two units of work, answers requests and does what has fallen due.
    async fn attend(&mut self) -> Result;

    /// Stops consuming, and returns when the broker has acted on every commit.
    async fn finish(&mut self) -> Result;

    /// Disconnects. Whatever is not committed goes back to its input, in order.
    async fn back_out(self);
}
