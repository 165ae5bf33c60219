//! Stopping and reloading a relay, by call or by signal.

use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, watch};

/// Steers a [`Relay`](crate::Relay) from any thread. Its calls return at once.
#[derive(Clone, Debug)]
pub struct Control {
    stop: watch::Sender<bool>,
    reload: Arc<Notify>,
}

impl Control {
    pub(crate) fn new() -> Control {
        Control { stop: watch::Sender::new(false), reload: Arc::default() }
    }

    /// Makes the relay finish the messages that it has begun, give the others back, and return.
    pub fn stop(&self) {
        self.stop.send_replace(true);
    }

    /// Makes the relay read its configuration again. One that it refuses is logged, and the former
    /// one stays.
    pub fn reload(&self) {
        self.reload.notify_one();
    }

    pub(crate) fn is_stopped(&self) -> bool {
        *self.stop.borrow()
    }

    pub(crate) async fn stopped(&self) {
        _ = self.stop.subscribe().wait_for(|&is_stopped| is_stopped).await;
    }

    pub(crate) async fn reload_wanted(&self) {
        self.reload.notified().await;
    }

    pub(crate) async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.stopped() => None,
            done = work => Some(done),
        }
    }

    pub(crate) fn listen_for_signals(&self) -> std::io::Result<()> {
        for (kind, act) in [
            (SignalKind::terminate(), Control::stop as fn(&Control)),
            (SignalKind::interrupt(), Control::stop),
            (SignalKind::hangup(), Control::reload),
        ] {
            let (mut signals, control) = (signal(kind)?, self.clone());
            tokio::spawn(async move {
                while signals.recv().await.is_some() {
                    act(&control);
                }
            });
        }
        Ok(())
    }
}
