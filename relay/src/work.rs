//! The loop of every transport: receive, decide, put and commit.
//!
//! What was received is finished before more is. That keeps every queue's order, and leaves a
//! quiet moment for reloading and stopping.

use trommel_engine::topics::internal::owed_replays;
use trommel_engine::{Batch, Outcome, Part, Problem, PutKind};
use trommel_message::internal::Escaped;
use trommel_message::{Message, Reason};

use crate::Control;
use crate::error::{Error, Result};
use crate::node::Node;
use crate::transport::{Received, Session};

/// Relays until it is told to stop, or fails.
pub(crate) async fn run(session: &mut impl Session, node: &Node, control: &Control) -> Result {
    let mut batch = Batch::new();
    loop {
        tokio::select! {
            biased;
            () = control.stopped() => return session.finish().await,
            () = control.reload_wanted() => if node.reload() {
                session.follow_configuration().await?;
                replay_to_configured(session, node).await?;
                log::info!("reloaded");
            },
            received = session.receive() => {
                relay(session, node, &received?, &mut batch).await?;
                session.attend().await?;
            }
        }
    }
}

async fn relay<S: Session>(
    session: &mut S,
    node: &Node,
    originals: &[S::Received],
    batch: &mut Batch,
) -> Result {
    let read: Vec<_> = originals.iter().map(Received::read).collect();
    let messages: Vec<&Message<'_>> = read.iter().flatten().collect();
    let options = originals.first().map(Received::publish_options).unwrap_or_default();
    let mut outcomes = node.engine.process_batch_with(&messages, &options, batch).iter();
    let mut to_retain = Vec::new();
    for (original, message) in originals.iter().zip(&read) {
        match message {
            Ok(message) => {
                let outcome = outcomes.next().expect("each message has an outcome");
                carry_out(session, node, original, message, outcome).await?;
                let is_retained = outcome.publication().is_to_be_retained();
                to_retain.extend(is_retained.then_some((original, message, outcome)));
            }
            Err(cause) => session.set_aside(original, cause).await?,
        }
    }
    let retains = !to_retain.is_empty();
    if session.commit(retains).await? && retains {
        for (original, message, outcome) in to_retain {
            let mut message = message.borrowed();
            session.prepare_to_retain(original, &mut message);
            if let Err(cause) = node.engine.retain(&message, outcome) {
                node.metrics.count_error(cause.reason());
                log::error!(
                    "a publication was delivered, but not retained: {}",
                    Error::of_engine(cause)
                );
            }
        }
        node.metrics.retained.set(node.engine.topics().retained_count() as i64);
    }
    Ok(())
}

/// The subscriptions that a reload has added. Those that consumers make get theirs when they ask.
async fn replay_to_configured(session: &mut impl Session, node: &Node) -> Result {
    let topics = node.engine.topics();
    for added in owed_replays(topics).into_iter().filter_map(|id| topics.subscription(id)) {
        if node.requests().has_in_force(added.name()) {
            continue;
        }
        let delivered = match node.engine.replay(added.id()) {
            Ok(replay) => session.replay(&replay).await?,
            Err(cause) => Err(Error::of_engine(cause)),
        };
        if let Err(cause) = delivered {
            node.metrics.count_error(Reason::RETAINED_NOT_DELIVERED);
            log::error!(
                "subscription `{}` misses retained publications: {cause}",
                Escaped(added.name())
            );
        }
    }
    Ok(())
}

async fn carry_out<S: Session>(
    session: &mut S,
    node: &Node,
    original: &S::Received,
    message: &Message<'_>,
    outcome: &Outcome,
) -> Result {
    outcome.errors().for_each(|problem| node.metrics.count_error(problem.reason()));
    if outcome.reason() != Reason::NONE {
        return session.set_aside(original, &refusal(outcome)).await;
    }
    let mut is_taken = outcome.publication().is_to_be_retained();
    for put in outcome.puts(message) {
        if !(put.kind() == PutKind::Replica && original.is_replica()) {
            session.put(original, message.md(), &put).await?;
            is_taken = true;
        }
    }
    for (cluster, topic) in outcome.publication().clusters() {
        session.offer(original, cluster, topic).await?;
        is_taken = true;
    }
    // A message may be dropped because nothing wants it, but never because of an error.
    match (is_taken, outcome.errors().next()) {
        (true, None) => {}
        (true, Some(_)) => outcome.causes().iter().for_each(|cause| {
            log::warn!(
                "a message from `{}` was withheld from {} of its takers, such as {} [{}]",
                Escaped(original.input()),
                cause.count,
                describe(cause.first),
                cause.first.reason()
            );
        }),
        (false, Some(skipped)) => session.set_aside(original, &describe(skipped)).await?,
        (false, None) if outcome.put_count() > 0 => {
            let text = "only replication rules take it, and a replica is not replicated again";
            session.set_aside(original, &Error::new(Reason::LOOPING_PUBLICATION, text)).await?;
        }
        (false, None) if outcome.discarded_by().is_some_and(|by| by.name().is_empty()) => {
            let cause = Error::new(Reason::NO_DESTINATIONS_AVAILABLE, "no definition takes it");
            session.set_aside(original, &cause).await?;
        }
        (false, None) => _ = node.metrics.unmatched.inc(),
    }
    Ok(())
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
