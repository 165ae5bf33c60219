//! The way to the queue manager, and a thread for each input.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tokio::runtime::Handle;
use tokio::sync::mpsc;
use trommel_message::Reason;
use trommel_message::internal::Escaped;
use trommel_mqi::{ConnectOptions, Connection, Library};

use super::history::History;
use super::session::{MqSession, Post};
use super::settings::MqSettings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::node::Node;
use crate::reconnect::{overdue, stay_connected};
use crate::secret::secret;
use crate::settings::{Input, Settings};
use crate::transport::{Session, Transport};

#[derive(Clone)]
pub(crate) struct QueueManager {
    library: Library,
    options: ConnectOptions,
    settings: MqSettings,
}

impl QueueManager {
    pub fn new(common: &Settings, settings: &MqSettings) -> Result<QueueManager> {
        let mut options = settings.connect_options();
        options.password = common.password()?.unwrap_or_default();
        let MqSettings { key_password_env: variable, key_password_file: file, .. } = settings;
        options.key_repository_password =
            secret("key_password", variable.as_deref(), file.as_deref())?.unwrap_or_default();
        options.check().map_err(|cause| Error::setting(format_args!("[relay.mq]: {cause}")))?;
        let wanted = settings.library.as_deref();
        let library = Library::load(wanted).map_err(Error::of_mq)?;
        if wanted.is_some_and(|path| path != library.path()) {
            log::warn!("`library` cannot be loaded; using {}", library.path().display());
        }
        Ok(QueueManager { library, options, settings: settings.clone() })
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

    pub(super) fn connect(&self) -> Result<Connection> {
        self.library
            .connect(&self.options)
            .map_err(|cause| Error::of_mq(cause).about(self.address()))
    }

    /// An input that fails for good stops the others.
    pub async fn serve(&self, node: &Arc<Node>, control: &Control) -> Result {
        let (sender, mut endings) = mpsc::unbounded_channel();
        let commands =
            node.settings.control_queue.clone().map(|queue| Input { queue, ..Input::default() });
        let has_control = Arc::new(AtomicBool::new(commands.is_none()));
        let inputs: Vec<_> = node.settings.input.iter().cloned().chain(commands).collect();
        let count = inputs.len();
        for (number, input) in inputs.into_iter().enumerate() {
            let post = Post {
                number,
                input,
                settings: self.settings.clone(),
                has_control: has_control.clone(),
            };
            let (manager, node, runtime) = (self.clone(), node.clone(), Handle::current());
            let (sender, stopper) = (sender.clone(), StopOnDrop(control.clone()));
            let relay = move || {
                let attachment = Attachment { manager, post, history: RefCell::default() };
                _ = sender.send(runtime.block_on(stay_connected(&attachment, &node, &stopper.0)));
                drop(stopper);
            };
            let thread = std::thread::Builder::new().name(format!("input-{number}")).spawn(relay);
            thread.map_err(|cause| Error::new(Reason::RESOURCE_PROBLEM, cause))?;
        }
        drop(sender);
        let all_ended = async {
            let mut result = Ok(());
            for _ in 0..count {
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
    post: Post,
    history: RefCell<History>,
}

impl Transport for Attachment {
    fn address(&self) -> String {
        self.manager.address()
    }

    async fn connect<'n>(&'n self, node: &'n Node) -> Result<impl Session + 'n> {
        Ok(MqSession::new(node, &self.post, self.manager.connect()?, self.history.borrow_mut()))
    }
}
