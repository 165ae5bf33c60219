//! Notices what happens to a session while it is idle or waits.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use lapin::types::FieldTable;
use lapin::{Channel, Consumer};
use tokio::time::sleep;
use trommel_message::internal::Escaped;

use super::connect::Link;
use super::error::{OrBroker, REPLY_SUCCESS};
use super::permission::{self, PROBE_INTERVAL};
use crate::error::{Error, Result};
use crate::metrics::Metrics;

const WATCH_INTERVAL: Duration = Duration::from_millis(250);

/// A session's connections and consumers.
pub(crate) struct Watch {
    /// Two connections, because under an alarm the broker stops reading from one that publishes,
    /// and acknowledgements must still get through.
    pub consuming: Rc<Link>,
    pub publishing: Rc<Link>,
    /// lapin cancels a consumer that is dropped. A standby would then overtake the messages that
    /// are still held here, so consumers outlive their connection.
    consumers: RefCell<Vec<(Channel, Consumer)>>,
}

impl Watch {
    pub fn new(consuming: Link, publishing: Link) -> Watch {
        let (consuming, publishing) = (Rc::new(consuming), Rc::new(publishing));
        Watch { consuming, publishing, consumers: RefCell::default() }
    }

    /// On a channel of its own, so that one acknowledgement covers no other queue's messages.
    pub async fn consume(&self, queue: &str, prefetch: u16, with: FieldTable) -> Result<Consumer> {
        let channel = self.consuming.create_channel().await.or_broker()?;
        channel.basic_qos(prefetch, Default::default()).await.or_broker()?;
        let (tag, options) = Default::default();
        let consumer = channel.basic_consume(queue.into(), tag, options, with).await.or_broker()?;
        self.consumers.borrow_mut().push((channel, consumer.clone()));
        Ok(consumer)
    }

    /// The broker acts on a channel's acknowledgements before it answers its closing.
    pub async fn stop_consuming(&self) -> Result {
        for (channel, _consumer) in &self.consumers.take() {
            channel.close(REPLY_SUCCESS, "stopping".into()).await.or_broker()?;
        }
        Ok(())
    }

    /// Keeps the health check true until the session fails.
    pub async fn failure(&self, metrics: &Metrics) -> Error {
        let probing = async {
            loop {
                sleep(PROBE_INTERVAL).await;
                if let Err(cause) = permission::may_put(&self.publishing, metrics).await {
                    return cause;
                }
            }
        };
        let looking = async {
            loop {
                if let Err(cause) = self.look(metrics) {
                    return cause;
                }
                sleep(WATCH_INTERVAL).await;
            }
        };
        tokio::select! {
            cause = probing => cause,
            cause = looking => cause,
        }
    }

    fn look(&self, metrics: &Metrics) -> Result {
        if !(self.consuming.status().connected() && self.publishing.status().connected()) {
            return Err(Error::broken("the connection to the broker is lost"));
        }
        let consumers = self.consumers.borrow();
        if let Some((_, consumer)) = consumers.iter().find(|(on, _)| !on.status().connected()) {
            return Err(stopped_delivering(consumer));
        }
        let is_blocked = self.publishing.status().blocked();
        match (metrics.blocked.set(is_blocked.into()), is_blocked) {
            (0, true) => log::warn!("the broker has an alarm and takes no messages; waiting"),
            (1, false) => log::info!("the broker's alarm has cleared"),
            _ => {}
        }
        Ok(())
    }
}

pub(crate) fn stopped_delivering(consumer: &Consumer) -> Error {
    Error::broken(format_args!(
        "the broker stopped delivering `{}`: the queue is gone, or its `consumer_timeout` passed",
        Escaped(consumer.queue().as_str())
    ))
}
