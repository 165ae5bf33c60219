//! One session after another, for as long as the relay runs.

use std::time::{Duration, Instant};

use tokio::time::sleep;
use trommel_message::Reason;

use crate::backoff::Backoff;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::node::Node;
use crate::transport::{Session, Transport};
use crate::work;

pub(crate) async fn stay_connected(
    transport: &impl Transport,
    node: &Node,
    control: &Control,
) -> Result {
    let mut backoff = Backoff::default();
    while let Some(opened) = control.unless_stopped(transport.connect(node)).await {
        let ended = match opened {
            Ok(session) => use_session(session, transport, node, control, &mut backoff).await,
            Err(cause) => Err(cause),
        };
        let Err(cause) = ended else { break };
        if control.is_stopped() || !(node.has_been_ready() || cause.is_passing()) {
            return Err(cause);
        }
        let pause = backoff.next_pause();
        log::warn!("{cause}; trying again in {pause:?}");
        // A reload waits for the next session, which can try its destinations.
        control.unless_stopped(sleep(pause)).await;
    }
    Ok(())
}

async fn use_session(
    mut session: impl Session,
    transport: &impl Transport,
    node: &Node,
    control: &Control,
    backoff: &mut Backoff,
) -> Result {
    let (failure, mut ready_since) = (session.failure(), None);
    let work = async {
        let Some(started) = control.unless_stopped(session.start()).await else { return Ok(()) };
        started?;
        ready_since = Some(Instant::now());
        if node.metrics.note_session(true) {
            log::info!("ready, connected to {}", transport.address());
        }
        work::run(&mut session, node, control).await
    };
    let result = tokio::select! {
        biased;
        result = work => result,
        cause = failure => Err(cause),
        cause = overdue(node, control) => Err(cause),
    };
    if let Some(since) = ready_since {
        node.metrics.note_session(false);
        backoff.note_success(since.elapsed());
    }
    session.back_out().await;
    result
}

/// Ends `drain_seconds` after a stop.
pub(crate) async fn overdue(node: &Node, control: &Control) -> Error {
    control.stopped().await;
    sleep(Duration::from_secs(node.settings.drain_seconds.into())).await;
    let text = "stopped before the broker confirmed all copies; their messages stay queued";
    Error::new(Reason::BACKED_OUT, text)
}
