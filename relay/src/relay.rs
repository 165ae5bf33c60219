//! The relay's life: connect, reconnect, reload and stop.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, watch};
use tokio::time::sleep;
use trommel_message::Reason;

use crate::amqp::Broker;
use crate::backoff::Backoff;
use crate::error::{Error, Result};
use crate::node::Node;
use crate::transport::{Session, Transport};
use crate::{metrics, work};

/// An engine between RabbitMQ queues. It reports through the `log` crate.
pub struct Relay {
    node: Node,
    broker: Broker,
    control: Control,
    handles_signals: bool,
}

impl Relay {
    /// Loads a configuration that has a `[relay]` table. It connects to nothing yet.
    pub fn open(path: impl AsRef<Path>) -> Result<Relay, Error> {
        Relay::open_with(path.as_ref(), Control::new())
    }

    fn open_with(path: &Path, control: Control) -> Result<Relay> {
        let node = Node::open(path)?;
        Ok(Relay { broker: Broker::new(&node.settings)?, node, control, handles_signals: false })
    }

    /// Makes SIGTERM and SIGINT stop it, and SIGHUP reload it.
    ///
    /// The handlers are installed when it runs, and stay for the life of the process.
    #[must_use]
    pub fn handle_signals(self) -> Relay {
        Relay { handles_signals: true, ..self }
    }

    /// A handle with which other threads stop or reload it.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Relays until it is stopped. It blocks, and brings its own runtime, so async code calls it
    /// on a thread of its own.
    ///
    /// It waits for a broker that is away. It fails if the broker refuses its login or its queues
    /// before it has first been ready, or if copies are still unconfirmed `drain_seconds` after a
    /// stop. No message is lost either way.
    pub fn run(self) -> Result<(), Error> {
        in_runtime(async {
            if self.handles_signals {
                self.control.listen_for_signals().map_err(no_resources)?;
            }
            self.serve().await
        })
    }

    async fn serve(&self) -> Result {
        if let Some(port) = self.node.settings.metrics_port {
            let address = (self.node.settings.metrics_address, port).into();
            metrics::serve(address, self.node.metrics.clone()).await?;
        }
        self.stay_connected(&self.broker).await
    }

    async fn stay_connected(&self, transport: &impl Transport) -> Result {
        let Relay { node, control, .. } = self;
        let (mut backoff, mut was_ready) = (Backoff::default(), false);
        while let Some(opened) = control.unless_stopped(transport.connect(node)).await {
            let mut ready_since = None;
            let ended = match opened {
                Ok(session) => self.use_session(session, transport, &mut ready_since).await,
                Err(cause) => Err(cause),
            };
            let Err(cause) = ended else { break };
            was_ready |= ready_since.is_some();
            if *control.stop.borrow() || !(was_ready || cause.is_passing()) {
                return Err(cause);
            }
            ready_since.inspect(|since| backoff.note_success(since.elapsed()));
            let pause = backoff.next_pause();
            log::warn!("{cause}; trying again in {pause:?}");
            tokio::select! {
                () = sleep(pause) => {}
                () = control.stopped() => break,
                () = control.reload_wanted() => drop(node.reload()),
            }
        }
        log::info!("stopped");
        Ok(())
    }

    async fn use_session(
        &self,
        mut session: impl Session,
        transport: &impl Transport,
        ready_since: &mut Option<Instant>,
    ) -> Result {
        let (Relay { node, control, .. }, failure) = (self, session.failure());
        let work = async {
            let Some(started) = control.unless_stopped(session.start()).await else {
                return Ok(());
            };
            started?;
            *ready_since = Some(Instant::now());
            node.metrics.note_connected(true);
            log::info!("ready, connected to {}", transport.address());
            work::run(&mut session, node, control).await
        };
        let overdue = async {
            control.stopped().await;
            sleep(Duration::from_secs(node.settings.drain_seconds.into())).await;
            let text = "stopped before the broker confirmed all copies; their messages stay queued";
            Err(Error::new(Reason::BACKED_OUT, text))
        };
        let result = tokio::select! {
            biased;
            result = work => result,
            cause = failure => Err(cause),
            result = overdue => result,
        };
        node.metrics.note_connected(false);
        session.back_out().await;
        result
    }
}

/// Opens and runs a relay, and handles signals from before its configuration loads.
#[doc(hidden)]
pub fn run_until_signal(path: &Path) -> Result {
    in_runtime(async {
        let control = Control::new();
        control.listen_for_signals().map_err(no_resources)?;
        Relay::open_with(path, control)?.serve().await
    })
}

/// Messages are matched on the calling thread. The worker keeps heartbeats and the health check
/// going meanwhile.
fn in_runtime(work: impl Future<Output = Result>) -> Result {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(1).enable_all().build().map_err(no_resources)?;
    let result = runtime.block_on(work);
    // Dropping it would wait for a name look-up that hangs.
    runtime.shutdown_background();
    result
}

fn no_resources(cause: std::io::Error) -> Error {
    Error::new(Reason::RESOURCE_PROBLEM, cause)
}

impl fmt::Debug for Relay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Relay").field("broker", &self.broker.address()).finish_non_exhaustive()
    }
}

/// Steers a [`Relay`] from any thread. Its calls return at once.
#[derive(Clone, Debug)]
pub struct Control {
    stop: watch::Sender<bool>,
    reload: Arc<Notify>,
}

impl Control {
    fn new() -> Control {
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

    fn listen_for_signals(&self) -> std::io::Result<()> {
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
