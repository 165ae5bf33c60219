//! From an outcome to the copies that it asks for.

use trommel_engine::{Outcome, Part, Problem};
use trommel_message::internal::Escaped;
use trommel_message::{Mqmd, Reason};

use crate::amqp::headers;
use crate::amqp::outgoing::{Draft, Original};
use crate::amqp::publisher::{Address, Publisher};
use crate::error::{Error, Result};

/// Hands `publisher` every copy of `original`, whose descriptor is `md`, or else its dead letter.
pub(crate) async fn send<'d>(
    original: Original<'d>,
    md: &Mqmd,
    outcome: &'d Outcome,
    publisher: &mut Publisher<'d>,
) -> Result {
    let node = publisher.node();
    outcome.errors().for_each(|problem| node.metrics.count_error(problem.reason()));
    if outcome.reason() != Reason::NONE {
        return publisher.refuse(original, &refusal(outcome)).await;
    }
    let draft = || Draft::copy(original, node.broker.user());
    let before = publisher.copies();
    for subscriber in outcome.subscribers() {
        let (mut copy, mut changed) = (draft(), subscriber.md(md));
        // Receivers need the id to drop duplicates.
        changed.set_msg_id(md.msg_id()).expect("it comes from the same field");
        copy.follow(md, &changed);
        copy.set_text(headers::SUBSCRIPTION, subscriber.name());
        let queue = queue_of(subscriber.destination(), subscriber.name());
        publisher.add(original, Address::Queue(queue), copy).await?;
    }
    for (cluster, topic) in outcome.publication().clusters() {
        let mut copy = draft();
        copy.set_text(headers::TOPIC, topic);
        copy.set_text(headers::ORIGIN, &node.name);
        publisher.add(original, Address::Cluster { cluster, topic }, copy).await?;
    }
    if let Some(placement) = outcome.priority() {
        let mut copy = draft();
        copy.priority = placement.priority().and_then(|n| n.try_into().ok()).or(copy.priority);
        let queue = placement.destination().unwrap_or(placement.queue().as_str());
        publisher.add(original, Address::Queue(queue), copy).await?;
    }
    for queue in outcome.queues().iter() {
        publisher.add(original, Address::Queue(queue), draft()).await?;
    }
    let is_replica = headers::get(&original.delivery.properties, headers::REPLICA).is_some();
    for replica in outcome.replicas().filter(|_| !is_replica) {
        let mut copy = draft();
        copy.follow(md, replica.md());
        copy.set_text(headers::REPLICA, replica.rule());
        publisher.add(original, Address::Queue(replica.queue()), copy).await?;
    }
    // A message may be dropped because nothing wants it, but never because of an error.
    match (publisher.copies() > before, outcome.errors().next()) {
        (true, None) => {}
        (true, Some(skipped)) => log::warn!(
            "a message from `{}` was withheld from {} of its takers, such as {} [{}]",
            Escaped(&original.source.input.queue),
            outcome.errors().len(),
            describe(skipped),
            skipped.reason()
        ),
        (false, Some(skipped)) => publisher.refuse(original, &describe(skipped)).await?,
        (false, None) if outcome.replicas().len() > 0 => {
            let text = "only replication rules take it, and a replica is not replicated again";
            publisher.refuse(original, &Error::new(Reason::LOOPING_PUBLICATION, text)).await?;
        }
        (false, None) => _ = node.metrics.unmatched.inc(),
    }
    Ok(())
}

/// A subscription that names no destination has a queue of its own name.
pub(crate) fn queue_of<'s>(destination: &'s str, subscription: &'s str) -> &'s str {
    if destination.is_empty() { subscription } else { destination }
}

fn refusal(outcome: &Outcome) -> Error {
    let fatal = outcome.errors().find(Problem::is_fatal);
    fatal.map_or_else(|| Error::new(outcome.reason(), outcome.reason()), describe)
}

fn describe(problem: Problem<'_>) -> Error {
    let error = Error::new(problem.reason(), problem.text());
    let name = Escaped(problem.id());
    // The texts of the other parts have the name in them.
    match problem.part() {
        Part::Topics if !problem.id().is_empty() => {
            error.about(format_args!("subscription `{name}`"))
        }
        Part::Replication => error.about(format_args!("replication rule `{name}`")),
        _ => error,
    }
}
