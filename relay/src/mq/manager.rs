//! The way to the queue manager, and a thread for each input.

use std::cell::RefCell;
use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::mpsc;
use trommel_message::Reason;
use trommel_message::internal::Escaped;
use trommel_mqi::{ConnectOptions, Library};

use super::history::History;
use super::session::MqSession;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::node::Node;
use crate::reconnect::{overdue, stay_connected};
use crate::settings::{Settings, secret};
use crate::transport::{Session, Transport};

#[derive(Clone)]
pub(crate) struct QueueManager {
    library: Library,
    options: ConnectOptions,
}

impl QueueManager {
    pub fn new(settings: &Settings) -> Result<QueueManager> {
        let mut options = settings.mq.connect_options();
        options.password = secret("password_env", &settings.password_env)?.unwrap_or_default();
        options.key_repository_password =
            secret("key_password_env", &settings.mq.key_password_env)?.unwrap_or_default();
        options.check().map_err(|cause| Error::setting(format_args!("[relay.mq]: {cause}")))?;
        let wanted = settings.mq.library.as_deref();
        let library = Library::load(wanted).map_err(Error::of_mq)?;
        if wanted.is_some_and(|path| path != library.path()) {
            log::warn!("`library` cannot be loaded; using {}", library.path().display());
        }
        Ok(QueueManager { library, options })
    }

    pub fn address(&self) -> String {
        let name = match self.options.queue_manager.as_str() {
            "" => "the default queue manager",
            name => name,
        };
        match self.options.connection.as_str() {
            "" => Escaped(name).to_string(),
            hosts => format!("{} at {}", Escaped(name), Escaped(hosts)),
        }
    }

    /// An input that fails for good stops the others.
    pub async fn serve(&self, node: &Arc<Node>, control: &Control) -> Result {
        let (sender, mut endings) = mpsc::unbounded_channel();
        for input in 0..node.settings.input.len() {
            let (manager, node, runtime) = (self.clone(), node.clone(), Handle::current());
            let (sender, stopper) = (sender.clone(), StopOnDrop(control.clone()));
            let relay = move || {
                let attachment = Attachment { manager, input, history: RefCell::default() };
                _ = sender.send(runtime.block_on(stay_connected(&attachment, &node, &stopper.0)));
                drop(stopper);
            };
            let thread = std::thread::Builder::new().name(format!("input-{input}")).spawn(relay);
            thread.map_err(|cause| Error::new(Reason::RESOURCE_PROBLEM, cause))?;
        }
        drop(sender);
        let all_ended = async {
            let mut result = Ok(());
            for _ in &node.settings.input {
                let panicked = || Err(Error::new(Reason::UNEXPECTED_ERROR, "an input has failed"));
                result = result.and(endings.recv().await.unwrap_or_else(panicked));
            }
            result
        };
        // A call can hang for as long as the network does, and nothing interrupts it.
        tokio::select! {
            biased;
            result = all_ended => result,
            cause = overdue(node, control) => Err(cause),
        }
    }
}

/// Acts on a panic too.
struct StopOnDrop(Control);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop();
    }
}

/// What one input keeps from one connection to the next.
struct Attachment {
    manager: QueueManager,
    input: usize,
    history: RefCell<History>,
}

impl Transport for Attachment {
    fn address(&self) -> String {
        self.manager.address()
    }

    async fn connect<'n>(&'n self, node: &'n Node) -> Result<impl Session + 'n> {
        let QueueManager { library, options } = &self.manager;
        let connection =
            library.connect(options).map_err(|cause| Error::of_mq(cause).about(self.address()))?;
        Ok(MqSession::new(node, self.input, connection, self.history.borrow_mut()))
    }
}
