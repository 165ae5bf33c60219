//! Proves that the relay may publish, without publishing anything.

use std::time::Duration;

use lapin::ErrorKind;

use super::connect::Link;
use super::error::{ACCESS_REFUSED, OrBroker, REPLY_SUCCESS, reply_code};
use crate::backoff::Backoff;
use crate::error::{Error, Result};
use crate::metrics::Metrics;

/// The broker logs each refusal, so it is not asked more often while it refuses.
pub(crate) const PROBE_INTERVAL: Duration = Duration::from_secs(5);

/// It takes a new channel, because an open one remembers a permission that has been withdrawn.
/// Under an alarm it waits.
pub(crate) async fn may_put(link: &Link, metrics: &Metrics) -> Result<bool> {
    let channel = link.create_channel().await.or_broker()?;
    let tried = async {
        channel.tx_select().await?;
        let (exchange, key, options, properties) = Default::default();
        channel.basic_publish(exchange, key, options, &[], properties).await?;
        channel.tx_rollback().await?;
        channel.close(REPLY_SUCCESS, "tried".into()).await
    };
    // A channel that the broker has closed already no longer says why.
    let is_refusal = |cause: &lapin::Error| match cause.kind() {
        ErrorKind::InvalidChannelState(..) => link.status().connected(),
        _ => reply_code(cause) == Some(ACCESS_REFUSED),
    };
    let is_refused = match tried.await {
        Ok(()) => false,
        Err(cause) if is_refusal(&cause) => true,
        Err(cause) => return Err(Error::of_broker(cause)),
    };
    match (metrics.refused.set(is_refused.into()), is_refused) {
        (0, true) => log::error!(
            "the broker refuses to let the relay publish: its user needs the `write` permission \
             on `amq.default`; waiting"
        ),
        (1, false) => log::info!("the broker lets the relay publish again"),
        _ => {}
    }
    Ok(!is_refused)
}

/// Returns once the relay may publish, and says whether it had to wait.
pub(crate) async fn wait_for(link: &Link, metrics: &Metrics) -> Result<bool> {
    let (mut backoff, mut has_waited) = (Backoff::default(), false);
    while !may_put(link, metrics).await? {
        tokio::time::sleep(backoff.next_pause().min(PROBE_INTERVAL)).await;
        has_waited = true;
    }
    Ok(has_waited)
}
