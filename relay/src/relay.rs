//! A relay, from its configuration to its end.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use trommel_engine::{Config, Engine};
use trommel_message::Reason;

use crate::control::Control;
use crate::error::{Error, Result};
use crate::loaded::Loaded;
use crate::node::Node;
use crate::reconnect::stay_connected;
use crate::settings::BrokerSettings;
use crate::transport::Transport;
use crate::{amqp, http, mq};

/// An engine between the queues of IBM MQ or RabbitMQ. It reports through the `log` crate.
pub struct Relay {
    node: Arc<Node>,
    broker: Broker,
    control: Control,
}

enum Broker {
    Amqp(Box<amqp::Broker>),
    Mq(Box<mq::QueueManager>),
}

impl Relay {
    /// Loads a configuration that has a `[relay]` table. It connects to nothing yet, but for
    /// IBM MQ it loads the client library.
    pub fn open(path: impl AsRef<Path>) -> Result<Relay, Error> {
        Relay::open_with(path.as_ref(), Control::new())
    }

    fn open_with(path: &Path, control: Control) -> Result<Relay> {
        Relay::new(Node::new(path, Loaded::read(path)?, Engine::new)?, control)
    }

    fn new(node: Node, control: Control) -> Result<Relay> {
        let settings = &node.settings;
        let broker = match &settings.broker {
            BrokerSettings::Mq(own) => Broker::Mq(mq::QueueManager::new(settings, own)?.into()),
            BrokerSettings::Amqp(own) => Broker::Amqp(amqp::Broker::new(settings, own)?.into()),
        };
        Ok(Relay { node: Arc::new(node), broker, control })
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
        in_runtime(self.serve())
    }

    async fn serve(&self) -> Result {
        tokio::spawn(self.node.clone().read_for_reloads(self.control.clone()));
        if let Some(port) = self.node.settings.metrics_port {
            let address = (self.node.settings.metrics_address, port).into();
            http::serve(address, self.node.clone()).await?;
        }
        match &self.broker {
            Broker::Amqp(broker) => stay_connected(&**broker, &self.node, &self.control).await?,
            Broker::Mq(manager) => manager.serve(&self.node, &self.control).await?,
        }
        log::info!("stopped");
        Ok(())
    }
}

/// Opens a relay without writing to its state file, which another may be using.
///
/// A machine that has no MQ client says nothing about a configuration that names none. That gives
/// the error that a relay would meet here, inside `Ok`.
#[doc(hidden)]
pub fn rehearse(config: Config) -> Result<Option<Error>> {
    let node = Node::new(Path::new(""), Loaded::of(config)?, Engine::rehearse)?;
    let names_library =
        matches!(&node.settings.broker, BrokerSettings::Mq(mq) if mq.library.is_some());
    match Relay::new(node, Control::new()) {
        Err(cause) if cause.is_missing_client() && !names_library => Ok(Some(cause)),
        opened => opened.map(|_| None),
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

/// The worker matches no messages, and so keeps heartbeats and the health check going.
pub(crate) fn in_runtime<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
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
        let address = match &self.broker {
            Broker::Amqp(broker) => broker.address(),
            Broker::Mq(manager) => manager.address(),
        };
        f.debug_struct("Relay").field("broker", &address).finish_non_exhaustive()
    }
}
