//! The loop of every transport: receive, decide, put and commit.
//!
//! What was received is finished before more is. That keeps every queue's order, and leaves a
//! quiet moment for reloading and stopping.

use trommel_engine::topics::internal::Owner;
use trommel_engine::{Batch, Outcome, Part, Problem, PutKind};
use trommel_message::internal::Escaped;
use trommel_message::{Message, Reason};

use crate::Control;
use crate::error::{Error, Result};
use crate::loaded::Loaded;
use crate::node::Node;
use crate::transport::{Received, Session};

/// Relays until it is told to stop, or fails.
pub(crate) async fn run(session: &mut impl Session, node: &Node, control: &Control) -> Result {
    let mut batch = Batch::new();
    // The last connection may have broken in the middle of it.
    let turn = node.retaining.lock().await;
    replay_to_configured(session, node).await?;
    drop(turn);
    loop {
        tokio::select! {
            biased;
            () = control.stopped() => return session.finish().await,
            (loaded, _turn) = node.next_configuration() => reload(session, node, loaded).await?,
            received = session.receive() => {
                relay(session, node, &received?, &mut batch).await?;
                session.attend().await?;
            }
        }
    }
}

async fn reload(session: &mut impl Session, node: &Node, mut loaded: Result<Loaded>) -> Result {
    let wanted = loaded.as_ref().map(|loaded| loaded.targets.clone()).unwrap_or_default();
    for target in wanted.difference(&node.targets()) {
        let proof =
            session.prove(target).await.inspect_err(|cause| _ = node.reload(Err(cause.clone())));
        if let Err(cause) = proof? {
            loaded = Err(cause);
            break;
        }
    }
    let _turn = node.retaining.lock().await;
    if node.reload(loaded) {
        session.follow_configuration().await?;
        replay_to_configured(session, node).await?;
        log::info!("reloaded");
    }
    Ok(())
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
    let mut turn = None;
    for (original, message) in originals.iter().zip(&read) {
        let message = match message {
            Ok(message) => message,
            Err(cause) => {
                session.set_aside(original, cause).await?;
                continue;
            }
        };
        let outcome = outcomes.next().expect("each message has an outcome");
        if !outcome.publication().is_to_be_retained() {
            carry_out(session, node, original, message, outcome).await?;
            continue;
        }
        if turn.is_none() {
            turn = Some(node.retaining.lock().await);
        }
        let mut kept = message.borrowed();
        session.prepare_to_retain(original, &mut kept);
        // Earlier messages may have taken its room, and a subscription may have come.
        let outcome = &node.engine.reconsider(&kept, &options);
        if carry_out(session, node, original, message, outcome).await? {
            node.until_written(|| node.engine.retain(&kept, outcome)).await?;
            node.metrics.retained.set(node.engine.topics().retained_count() as i64);
        }
    }
    for original in session.stranded().await? {
        fall_through(session, node, &original).await?;
    }
    session.commit(turn.is_some()).await
}

/// Without the subscription that has ended, a message may be for those on level 0.
async fn fall_through<S: Session>(session: &mut S, node: &Node, original: &S::Received) -> Result {
    let message = original.read()?;
    let outcome = node.engine.reconsider(&message, &original.publish_options());
    if outcome.reason() != Reason::NONE {
        return session.set_aside(original, &refusal(&outcome)).await;
    }
    for put in
        outcome.puts(&message).filter(|put| put.subscriber().is_some_and(|to| to.level() == 0))
    {
        session.put(original, message.md(), &put).await?;
    }
    match (outcome.put_count(), why_not_discarded(&outcome)) {
        (0, Some(cause)) => session.set_aside(original, &cause).await?,
        (0, None) => _ = node.metrics.unmatched.inc(),
        _ => {}
    }
    Ok(())
}

/// The subscriptions that a reload has added. Those that consumers make get theirs when they ask.
async fn replay_to_configured(session: &mut impl Session, node: &Node) -> Result {
    let topics = node.engine.topics();
    for added in Owner(topics).owed_replays().into_iter().filter_map(|id| topics.subscription(id)) {
        if added.is_isolated() {
            continue;
        }
        let delivered = match Owner(topics).owed_replay(added.id()) {
            Ok(replay) => session.replay(&replay.into()).await?,
            Err(cause) => Err(Error::of_engine(cause)),
        };
        Owner(topics).settle_replay(added.id());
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

/// Returns false if the message is set aside or backed out.
async fn carry_out<S: Session>(
    session: &mut S,
    node: &Node,
    original: &S::Received,
    message: &Message<'_>,
    outcome: &Outcome,
) -> Result<bool> {
    outcome.errors().for_each(|problem| node.metrics.count_error(problem.reason()));
    if outcome.reason() != Reason::NONE {
        return session.set_aside(original, &refusal(outcome)).await.map(|()| false);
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
    if let Some(cause) = (!is_taken).then(|| why_not_discarded(outcome)).flatten() {
        return session.set_aside(original, &cause).await.map(|()| false);
    }
    node.metrics.unmatched.inc_by((!is_taken).into());
    if outcome.errors().len() > 0 {
        for cause in outcome.causes() {
            let fate = match cause.first.part() {
                Part::Routing => "went to `on_error`, because of".into(),
                _ => format!("was withheld from {} of its takers, such as", cause.count),
            };
            let (input, reason) = (Escaped(original.input()), cause.first.reason());
            log::warn!("a message from `{input}` {fate} {} [{reason}]", describe(cause.first));
        }
    }
    Ok(session.conclude(original, outcome))
}

/// A message may be dropped because nothing wants it, but never because of an error. That of a
/// consumer's own filter is that consumer's alone.
fn why_not_discarded(outcome: &Outcome) -> Option<Error> {
    let is_consumers =
        |problem: &Problem<'_>| problem.subscriber().is_some_and(|to| to.is_isolated());
    if let Some(skipped) = outcome.errors().find(|problem| !is_consumers(problem)) {
        Some(describe(skipped))
    } else if outcome.put_count() > 0 {
        let text = "only replication rules take it, and a replica is not replicated again";
        Some(Error::new(Reason::LOOPING_PUBLICATION, text))
    } else {
        let is_unnamed = outcome.discarded_by().is_some_and(|by| by.name().is_empty());
        is_unnamed.then(|| Error::new(Reason::NO_DESTINATIONS_AVAILABLE, "no definition takes it"))
    }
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
